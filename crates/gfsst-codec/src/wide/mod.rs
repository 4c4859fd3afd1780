//! Wide tables: thousands of symbols of up to 16 bytes, with codes of one or two bytes.

mod book;
mod decode;
mod encode;
mod naive;
mod parse;
mod saved;
mod shortest;
mod split;
mod suffixes;
#[cfg(test)]
mod tests;
mod train;
mod trie;
mod walk;

use std::fmt;
use std::sync::Arc;

use once_cell::race::OnceBox;

use self::book::WideBook;
pub use self::decode::WideDecoder;
pub use self::encode::{ByteCell, WideEncoder};
pub use self::naive::NaiveWide;
pub use self::parse::Parse;
pub use self::train::{Effort, Sample, Sampler, constants};
pub use self::trie::UNUSED_BASE;
use crate::Level;
use crate::arch::Isa;

/// The most text that [`WideTable::train_rows`] copies.
const GATHER_LEN: usize = 32 << 20;

/// Thousands of symbols of one to sixteen bytes, for the columns of `gfsst-strings`.
///
/// The most used symbols have codes of one byte, and the others of two. Any table encodes any bytes.
/// Clones are cheap and share their look-up structures.
///
/// ```
/// # use gfsst_codec as gfsst;
/// use gfsst::{Level, WideTable};
///
/// let rows = ["north gate", "south gate", "north pier"].repeat(100);
/// let table = WideTable::train_rows(rows.len(), |row| rows[row].as_bytes(), Level::Default);
/// assert_eq!(WideTable::from_bytes(&table.to_bytes())?, table);
/// # Ok::<(), gfsst::Error>(())
/// ```
#[derive(Clone)]
pub struct WideTable(Arc<Shared>);

struct Shared {
    book: WideBook,
    /// Threads that need it first race to make it, since a lock could stay held in a forked child.
    decoder: OnceBox<WideDecoder>,
}

impl WideTable {
    /// Trains on a sample of `count` rows, of which `row` returns any one by its index.
    ///
    /// The same rows give the same table. It is as large as pays for those rows, or for 32 MiB.
    pub fn train_rows<'a>(count: usize, row: impl Fn(usize) -> &'a [u8], level: Level) -> Self {
        let total = (0..count).map(|index| row(index).len()).fold(0, usize::saturating_add);
        let (mut bytes, mut offsets) = (Vec::new(), vec![0]);
        for row in (0..count).step_by(total.div_ceil(GATHER_LEN).max(1)).map(row) {
            let row = &row[..row.len().min(GATHER_LEN - bytes.len())];
            if !row.is_empty() {
                bytes.extend_from_slice(row);
                offsets.push(bytes.len() as u32);
            }
        }
        train_wide(&mut Sampler::new(&bytes, &offsets), level)
    }

    /// How many symbols there are, besides the single bytes that every table has.
    pub fn len(&self) -> usize {
        self.book().lists().iter().map(|list| list.len()).sum()
    }

    /// Whether there are no symbols, so that every byte takes two.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    fn from_book(book: WideBook) -> Self {
        Self(Arc::new(Shared { book, decoder: OnceBox::new() }))
    }

    fn book(&self) -> &WideBook {
        &self.0.book
    }
}

/// Trains on the next samples of `sampler`.
pub fn train_wide(sampler: &mut Sampler, level: Level) -> WideTable {
    WideTable::from_book(train::train(sampler, level))
}

/// A new encoder for `table`. It is not kept with the table, which most readers only decode with.
pub fn encoder_of(table: &WideTable) -> WideEncoder {
    WideEncoder::new(table.book(), Isa::current())
}

/// The decoder of `table`, which is made on first use.
pub fn decoder_of(table: &WideTable) -> &WideDecoder {
    table.0.decoder.get_or_init(|| Box::new(WideDecoder::new(table.book(), Isa::current())))
}

/// A new encoder and decoder for `table`, on a chosen path.
pub fn codec_with_isa(table: &WideTable, isa: Isa) -> (WideEncoder, WideDecoder) {
    (WideEncoder::new(table.book(), isa), WideDecoder::new(table.book(), isa))
}

impl PartialEq for WideTable {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0) || self.book() == other.book()
    }
}

impl Eq for WideTable {}

impl fmt::Debug for WideTable {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("WideTable").field("symbols", &self.len()).finish()
    }
}
