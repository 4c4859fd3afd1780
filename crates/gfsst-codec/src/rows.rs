//! The codecs of rows, behind one type.
//!
//! [`Table`] covers the codecs in which each row has codes of its own. Everything above it encodes,
//! decodes and filters those through it, a batch of rows at a time, so one `match` serves many rows.
//!
//! A batch is a slice of bytes or codes with *bounds*: rising positions in the slice, one more than
//! there are rows. Each row encodes to whole bytes that decode alone, and an empty row has no codes.

use std::fmt;

use crate::filter::{Batch, Filter, Plain, Probe, Scratch};
use crate::memory::{append, reserve};
use crate::table::{check_rows, encode_rows};
use crate::wide::{Parse, WideEncoder, decoder_of, encoder_of};
use crate::{Corruption, Error, Result, SymbolTable, WideTable};

/// How the bytes of values are stored.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Codec {
    /// As they are.
    Plain,
    /// As FSST codes: up to 255 symbols of up to eight bytes.
    Fsst,
    /// As codes of a [`WideTable`]: thousands of symbols of up to 16 bytes.
    Wide,
    /// In just the bits that a small alphabet needs, as suits identifiers, digests and tokens.
    Packed,
    /// As edits of nearby values, which then go through a [`WideTable`]. This suits logs, JSON and paths.
    Edits,
}

impl fmt::Display for Codec {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Plain => "plain",
            Self::Fsst => "fsst",
            Self::Wide => "wide",
            Self::Packed => "packed",
            Self::Edits => "edits",
        })
    }
}

/// A codec with its symbols. Clones are cheap.
///
/// Codes need not have been checked: bad ones give [`Error::InvalidCodes`].
#[derive(Clone, Debug, PartialEq)]
pub enum Table {
    /// Each byte is its own code.
    Plain,
    /// FSST codes.
    Fsst(SymbolTable),
    /// Codes of one or two bytes.
    Wide(WideTable),
}

impl Table {
    /// The saved form, which is empty for [`Self::Plain`].
    pub fn to_bytes(&self) -> Vec<u8> {
        match self {
            Self::Plain => Vec::new(),
            Self::Fsst(table) => table.to_bytes(),
            Self::Wide(table) => table.to_bytes(),
        }
    }

    /// Which codec this is a table of.
    #[inline]
    pub fn codec(&self) -> Codec {
        match self {
            Self::Plain => Codec::Plain,
            Self::Fsst(_) => Codec::Fsst,
            Self::Wide(_) => Codec::Wide,
        }
    }

    /// Appends the bytes of the rows between `bounds`, and pushes the length of `bytes` after each.
    pub fn decode_rows(
        &self,
        codes: &[u8],
        bounds: &[usize],
        bytes: &mut Vec<u8>,
        ends: &mut Vec<usize>,
    ) -> Result<()> {
        match self {
            Self::Plain => copy_rows(codes, bounds, bytes, ends),
            Self::Fsst(table) => table.decoder().decode_rows(codes, bounds, bytes, ends),
            Self::Wide(table) => decoder_of(table).decode_rows(codes, bounds, bytes, ends),
        }
    }

    /// As [`Self::decode_rows`], but to the start of `output`, where the rows must take `len` bytes.
    ///
    /// `bounds` span all of `codes`. The rest of `output` is left with junk.
    pub fn decode_rows_over(
        &self,
        codes: &[u8],
        bounds: &[usize],
        (output, len): (&mut [u8], usize),
        ends: &mut Vec<usize>,
    ) -> Result<()> {
        reserve(ends, bounds.len())?;
        let written = match self {
            Self::Plain => output.get_mut(..codes.len()).map(|output| {
                ends.extend(&bounds[1..]);
                output.copy_from_slice(codes);
                codes.len()
            }),
            Self::Fsst(table) => {
                let written = table.decoder().decode_rows_over(codes, bounds, output, ends);
                if written.is_none() {
                    check_rows(table, codes, bounds).map_err(Error::InvalidCodes)?;
                }
                written
            }
            Self::Wide(table) => {
                Some(decoder_of(table).decode_rows_over(codes, bounds, output, ends)?)
            }
        };
        if written == Some(len) {
            Ok(())
        } else {
            Err(Error::InvalidCodes(Corruption::DecodedLength))
        }
    }

    /// Appends the bytes of one row.
    #[inline]
    pub fn decode_row(&self, codes: &[u8], bytes: &mut Vec<u8>) -> Result<()> {
        match self {
            Self::Plain => append(bytes, codes),
            Self::Fsst(table) => table.decode(codes, bytes),
            Self::Wide(table) => decoder_of(table).decode_row(codes, bytes),
        }
    }

    /// Replaces the ends of `batch` with those that decoding would give. Its bytes are left with junk.
    pub fn measure_rows(&self, codes: &[u8], bounds: &[usize], batch: &mut Batch) -> Result<()> {
        batch.clear();
        match self {
            Self::Plain => append(&mut batch.ends, &bounds[1..]),
            Self::Fsst(table) => {
                table.decoder().decode_rows(codes, bounds, &mut batch.bytes, &mut batch.ends)
            }
            Self::Wide(table) => decoder_of(table).measure_rows(codes, bounds, &mut batch.ends),
        }
    }

    /// Prepares `filter` for about `rows` rows in this table's codes.
    ///
    /// The result borrows nothing, so a caller can keep it for all its calls to [`Self::narrow`].
    pub fn probe(&self, filter: &Filter, rows: usize) -> Probe {
        match self {
            Self::Plain => filter.probe(&Plain, rows),
            Self::Fsst(table) => filter.probe(table, rows),
            Self::Wide(table) => filter.probe(decoder_of(table), rows),
        }
    }

    /// Clears the bit in `rows` of each row between `bounds` that fails `filter`.
    ///
    /// `rows` has one bit for each row, and rows whose bits are already clear are not tested. `probe`
    /// must come from [`Self::probe`] with the same filter and an equal table. Bad codes may go
    /// unnoticed in a row that need not be decoded.
    pub fn narrow(
        &self,
        filter: &Filter,
        probe: &Probe,
        codes: &[u8],
        bounds: &[usize],
        rows: &mut [u64],
        scratch: &mut Scratch,
    ) -> Result<()> {
        let batch = (codes, bounds);
        match self {
            Self::Plain => filter.test_codes(&Plain, probe, batch, rows, scratch),
            Self::Fsst(table) => filter.test_codes(table, probe, batch, rows, scratch),
            Self::Wide(table) => filter.test_codes(decoder_of(table), probe, batch, rows, scratch),
        }?;
        filter.test_decoded(self, batch, rows, scratch)
    }

    /// An encoder for this table. Only a wide table has a choice of `parse`.
    pub fn encoder(self, parse: Parse) -> Encoder {
        let wide = if let Self::Wide(table) = &self { Some(encoder_of(table)) } else { None };
        Encoder { table: self, wide, parse }
    }
}

/// A [`Table`] that is ready to encode.
///
/// The trie of a wide table is large, and readers never need it, so it lives here and not in the table.
pub struct Encoder {
    table: Table,
    wide: Option<WideEncoder>,
    parse: Parse,
}

impl Encoder {
    /// The encoder that copies rows as they are.
    pub const PLAIN: Self = Self { table: Table::Plain, wide: None, parse: Parse::Greedy };

    /// The encoder of an FSST table.
    pub fn fsst(table: SymbolTable) -> Self {
        Table::Fsst(table).encoder(Parse::Greedy)
    }

    /// The table that the codes belong to.
    pub fn table(&self) -> Table {
        self.table.clone()
    }

    /// The trie, if the table is wide. The GPU encodes with a copy of it.
    pub fn trie(&self) -> Option<&WideEncoder> {
        self.wide.as_ref()
    }

    /// Appends the codes of the rows between `bounds`, and pushes the length of `codes` after each.
    pub fn encode_rows(
        &self,
        bytes: &[u8],
        bounds: &[usize],
        codes: &mut Vec<u8>,
        ends: &mut Vec<usize>,
    ) -> Result<()> {
        match (&self.wide, &self.table) {
            (Some(wide), _) => wide.encode_rows(self.parse, bytes, bounds, codes, ends),
            (None, Table::Fsst(table)) => encode_rows(table, bytes, bounds, codes, ends),
            (None, _) => copy_rows(bytes, bounds, codes, ends),
        }
    }
}

/// Appends the rows between `bounds` to `output`, and pushes the length of `output` after each.
fn copy_rows(
    input: &[u8],
    bounds: &[usize],
    output: &mut Vec<u8>,
    ends: &mut Vec<usize>,
) -> Result<()> {
    let (first, base) = (bounds[0], output.len());
    reserve(ends, bounds.len())?;
    ends.extend(bounds[1..].iter().map(|end| end - first + base));
    append(output, &input[first..bounds[bounds.len() - 1]])
}
