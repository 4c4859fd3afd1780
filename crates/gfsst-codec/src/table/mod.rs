//! The symbol table as users hold it.
//!
//! What only the other gfsst crates need is in free functions, so that it stays out of the stable API
//! of [`SymbolTable`].

mod libfsst;
mod rows;
mod saved;
mod words;

use std::fmt;
use std::sync::Arc;

use once_cell::race::OnceBox;

pub use self::rows::{check_rows, encode_rows};
use crate::codebook::{Codebook, MAX_SYMBOL_LEN, Symbol};
use crate::frame::NamedTable;
use crate::fsst::{Decoder, Encoder};
use crate::memory::or_panic;
use crate::train::{HostPlanner, Trainer};
use crate::{Error, Level, Result};

/// Up to 255 symbols of one to eight bytes, each standing for a one-byte code.
///
/// Code 255 marks the next byte as a literal, so any table encodes any bytes. Clones are cheap and
/// share their look-up structures. Tables are equal when they have the same symbols in the same order.
///
/// ```
/// # use gfsst_codec as gfsst;
/// use gfsst::{Level, SymbolTable};
///
/// let table = SymbolTable::train("north gate, north pier, ".repeat(50).as_bytes(), Level::Default);
/// let (mut codes, mut text) = (Vec::new(), Vec::new());
/// table.encode(b"north road", &mut codes);
/// SymbolTable::from_bytes(&table.to_bytes())?.decode(&codes, &mut text)?;
/// assert_eq!(text, b"north road");
/// # Ok::<(), gfsst::Error>(())
/// ```
#[derive(Clone)]
pub struct SymbolTable(Arc<Shared>);

struct Shared {
    book: Codebook,
    /// The book's words in byte order, for lending out.
    bytes: [[u8; MAX_SYMBOL_LEN]; 256],
    decoder: Decoder,
    /// Threads that need it first race to make it, since a lock could stay held in a forked child.
    encoder: OnceBox<Encoder>,
    named: OnceBox<NamedTable>,
}

impl SymbolTable {
    /// Trains on a sample of `input`, taken as one string. The same input gives the same table.
    pub fn train(input: &[u8], level: Level) -> Self {
        Self::from_codebook(HostPlanner::default().train(input, level))
    }

    /// Trains on a sample of `count` rows, of which `row` returns any one by its index.
    ///
    /// Prefer this for columns: it spends no codes on text that spans two rows.
    pub fn train_rows<'a>(count: usize, row: impl Fn(usize) -> &'a [u8], level: Level) -> Self {
        Self::from_codebook(Trainer::default().train_rows(count, row, level))
    }

    /// The table in which `symbols` have the codes 0, 1, 2 and so on.
    ///
    /// # Errors
    ///
    /// [`Error::InvalidTable`] if there are over 255, or one is empty or over eight bytes long.
    pub fn from_symbols(symbols: impl IntoIterator<Item = impl AsRef<[u8]>>) -> Result<Self> {
        let symbols = symbols.into_iter().map(|bytes| {
            let bytes = bytes.as_ref();
            Symbol::from_bytes(bytes).ok_or(bytes.len())
        });
        Self::from_checked(symbols)
    }

    /// The checksum by which [frames name this table](crate::CompressOptions::with_named_table).
    ///
    /// It is the same on every platform and in every release.
    pub fn id(&self) -> u32 {
        self.named().id
    }

    /// How many symbols there are.
    pub fn len(&self) -> usize {
        self.codebook().len()
    }

    /// Whether there are no symbols, so that every byte is escaped.
    pub fn is_empty(&self) -> bool {
        self.codebook().is_empty()
    }

    /// The symbols, in the order of their codes.
    pub fn symbols(&self) -> impl ExactSizeIterator<Item = &[u8]> + Clone {
        let symbols = self.0.bytes.iter().zip(self.codebook().lens()).take(self.len());
        symbols.map(|(bytes, &len)| &bytes[..usize::from(len)])
    }

    /// Appends the codes of `input`, at most twice its length. They are a column's codes for that row.
    ///
    /// # Panics
    ///
    /// If memory for them is refused. None is asked for if `codes` has the room.
    pub fn encode(&self, input: &[u8], codes: &mut Vec<u8>) {
        or_panic(encode_rows(self, input, &[0, input.len()], codes, &mut Vec::new()));
    }

    /// Appends the expansion of `codes`, at most eight times their length.
    ///
    /// # Errors
    ///
    /// [`Error::InvalidCodes`] for a code with no symbol or a last escape with no byte after it,
    /// and [`Error::OutOfMemory`]. Nothing is appended then.
    #[inline]
    pub fn decode(&self, codes: &[u8], output: &mut Vec<u8>) -> Result<()> {
        self.decoder().decode(codes, output)
    }

    /// The length of `sample` divided by that of its codes: from 0.5 to 8, and 1 if it is empty.
    ///
    /// A figure that falls over time shows that the data has drifted from the table. All of `sample`
    /// is encoded, and the size of the table itself is not counted.
    pub fn estimate_ratio(&self, sample: &[u8]) -> f64 {
        let (mut codes, mut total) = (Vec::new(), 0);
        for part in sample.chunks(1 << 20) {
            codes.clear();
            self.encode(part, &mut codes);
            total += codes.len();
        }
        if total == 0 { 1.0 } else { sample.len() as f64 / total as f64 }
    }

    /// Numbers `symbols`, in which an error is a length that no symbol can have.
    fn from_checked(symbols: impl Iterator<Item = Result<Symbol, usize>>) -> Result<Self> {
        let mut book = Codebook::EMPTY;
        for (code, symbol) in symbols.enumerate() {
            let symbol = symbol.map_err(|len| {
                Error::InvalidTable(format!("symbol {code} has {len} bytes, not 1 to 8"))
            })?;
            if !book.push(symbol) {
                return Err(Error::InvalidTable("more than 255 symbols".into()));
            }
        }
        Ok(Self::from_codebook(book))
    }

    pub(crate) fn from_codebook(book: Codebook) -> Self {
        let (bytes, decoder) = (book.words().map(u64::to_le_bytes), Decoder::new(&book));
        Self(Arc::new(Shared {
            book,
            bytes,
            decoder,
            encoder: OnceBox::new(),
            named: OnceBox::new(),
        }))
    }

    #[inline]
    pub(crate) fn codebook(&self) -> &Codebook {
        &self.0.book
    }

    pub(crate) fn encoder(&self) -> &Encoder {
        self.0.encoder.get_or_init(|| Box::new(Encoder::new(&self.0.book)))
    }

    #[inline]
    pub(crate) fn named(&self) -> &NamedTable {
        self.0.named.get_or_init(|| Box::new(NamedTable::new(&self.0.book)))
    }

    #[inline]
    pub(crate) fn decoder(&self) -> &Decoder {
        &self.0.decoder
    }
}

/// The symbols of `table`.
#[inline]
pub fn codebook_of(table: &SymbolTable) -> &Codebook {
    table.codebook()
}

/// The decoder that `table` holds.
#[inline]
pub fn decoder_of(table: &SymbolTable) -> &Decoder {
    table.decoder()
}

/// The form of `table` that frames name.
pub fn named_form_of(table: &SymbolTable) -> &NamedTable {
    table.named()
}

/// The table with the symbols of `book`.
pub fn table_of(book: Codebook) -> SymbolTable {
    SymbolTable::from_codebook(book)
}

impl PartialEq for SymbolTable {
    fn eq(&self, other: &Self) -> bool {
        self.codebook() == other.codebook()
    }
}

impl Eq for SymbolTable {}

impl fmt::Debug for SymbolTable {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("SymbolTable").field("symbols", &self.codebook().len()).finish()
    }
}
