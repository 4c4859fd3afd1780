//! Decodes the rows that a search has found, on all threads, and prints them in order.

use std::io::Write;
use std::sync::{Condvar, Mutex, PoisonError};

use anyhow::{Result, ensure};
use gfsst_codec::pool::{Pool, lock};
use gfsst_strings::format::STRIPE_VALUES;
use gfsst_strings::scan::{Batch, ScanOptions};
use gfsst_strings::{Bitmap, Strings};

use super::listing::Listing;

/// A thread takes a *share* of the rows at a time, with about this much text to print. That stays in the second-level cache.
const SHARE_LEN: u64 = 256 << 10;
/// A thread with more text than this waits for its turn, since a share's rows may be far above the average.
const MOST_HELD: usize = 1 << 20;

/// Adds to `listing` the `found` among `rows`, of which the first is the line with that `number`.
pub fn list_rows(
    (rows, found): (&Strings, &Bitmap),
    number: u64,
    listing: &mut Listing<impl Write + Send>,
    pool: &Pool,
) -> Result<()> {
    let count = found.count_ones();
    listing.count += count as u64;
    if count == 0 || !listing.style.shows_lines() {
        return Ok(());
    }
    let found_len = (rows.decoded_len() / rows.len() as u64 + 1) * count as u64;
    let shares = found_len.div_ceil(SHARE_LEN) as usize;
    // Shares of whole stripes seldom decode the same block of edits twice.
    let share_rows = rows.len().div_ceil(shares).next_multiple_of(STRIPE_VALUES);

    let Listing { label, style, .. } = *listing;
    let turn = Mutex::new(Turn { first_row: 0, sink: &mut *listing.sink, outcome: Ok(()) });
    let has_moved = Condvar::new();
    // Waits until the shares before the one at row `first` are printed, and then prints and clears `text`.
    let print = |first: usize, text: &mut Vec<u8>| {
        let own = has_moved.wait_while(lock(&turn), |turn| turn.first_row != first);
        let mut own = own.unwrap_or_else(PoisonError::into_inner);
        if own.outcome.is_ok() {
            own.outcome = own.sink.write_all(text).map_err(Into::into);
        }
        text.clear();
        own
    };
    let decode = |(batch, text): &mut (Batch, Vec<u8>), first: usize| {
        let share = first..rows.len().min(first + share_rows);
        let options = ScanOptions::default().with_ranges(std::slice::from_ref(&share));
        let mut batches = rows.batches(&options.with_selection(found))?;
        while batches.next_into(batch)? {
            let has_newline = memchr::memchr(b'\n', &batch.values().bytes).is_some();
            ensure!(!has_newline, "the column has a newline within a row, so it is not lines");
            let mut listing = Listing { sink: &mut *text, label, style, count: 0 };
            for (line, row) in batch.rows().zip(batch.row_numbers()) {
                listing.add(number + row as u64, line.unwrap_or_default())?;
            }
            if text.len() > MOST_HELD && print(first, text).outcome.is_err() {
                break;
            }
        }
        Ok(())
    };
    pool.run(&mut Vec::new(), shares, (0..rows.len()).step_by(share_rows), |room, first| {
        // The lines before a fault are printed too.
        let (decoded, mut own) = (decode(room, first), print(first, &mut room.1));
        if own.outcome.is_ok() {
            own.outcome = decoded;
        }
        own.first_row += share_rows;
        has_moved.notify_all();
    });
    turn.into_inner().unwrap_or_else(PoisonError::into_inner).outcome
}

/// Which share is printed next, and how those before it have fared.
struct Turn<'a, W> {
    first_row: usize,
    sink: &'a mut W,
    outcome: Result<()>,
}
