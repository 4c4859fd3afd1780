//! Decodes the rows that a search has found, on all threads, and prints them in order.

use std::io::Write;
use std::ops::ControlFlow;

use anyhow::{Error, Result, ensure};
use gfsst_codec::in_order::InOrder;
use gfsst_codec::pool::Pool;
use gfsst_strings::format::STRIPE_VALUES;
use gfsst_strings::scan::{Batch, ScanOptions};
use gfsst_strings::{Bitmap, Strings};

use super::listing::Listing;

/// A thread takes a *share* of the rows at a time, with about this much text to print. That stays in the second-level cache.
const SHARE_LEN: u64 = 256 << 10;
/// A thread with more text than this waits for its turn, since a share's rows may be far above the average.
const MOST_HELD: usize = 1 << 20;
/// How many shares for each thread may wait for an earlier one.
const SHARES_AHEAD: usize = 2;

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
    let (mut early, lead) = (Vec::new(), SHARES_AHEAD * pool.width(shares));
    let order = InOrder::new(&mut *listing.sink, lead, &mut early);
    let decode = |batch: &mut Batch, share: usize, text: &mut Vec<u8>| {
        let own = share * share_rows..rows.len().min((share + 1) * share_rows);
        let options = ScanOptions::default().with_ranges(std::slice::from_ref(&own));
        let mut batches = rows.batches(&options.with_selection(found))?;
        while batches.next_into(batch)? {
            let has_newline = memchr::memchr(b'\n', &batch.values().bytes).is_some();
            ensure!(!has_newline, "the column has a newline within a row, so it is not lines");
            let mut listing = Listing { sink: &mut *text, label, style, count: 0 };
            for (line, row) in batch.rows().zip(batch.row_numbers()) {
                listing.add(number + row as u64, line.unwrap_or_default())?;
            }
            if text.len() > MOST_HELD {
                let held = (std::mem::take(text), Ok(()));
                if !order.write_early(share as u64, |sink| print(sink, held)) {
                    break;
                }
            }
        }
        Ok(())
    };
    let all =
        (0..rows.len().div_ceil(share_rows)).take_while(|&share| order.may_start(share as u64));
    pool.run(&mut Vec::new(), shares, all, |batch, share| {
        let mut text = Vec::with_capacity(found_len.min(2 * SHARE_LEN) as usize);
        let decoded = decode(batch, share, &mut text);
        order.finish(share as u64, (text, decoded), print, drop);
    });
    order.into_sink().1.map_or(Ok(()), Err)
}

/// Prints a share's `text`, even if its decoding then met a fault.
fn print(sink: &mut impl Write, (text, decoded): (Vec<u8>, Result<()>)) -> ControlFlow<Error> {
    match sink.write_all(&text).map_err(Error::from).and(decoded) {
        Ok(()) => ControlFlow::Continue(()),
        Err(error) => ControlFlow::Break(error),
    }
}
