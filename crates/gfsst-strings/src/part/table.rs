//! The three codecs of values, behind one type.

use gfsst_codec::filter::{Alphabet, Batch, Plain};
use gfsst_codec::memory::{append, reserve};
use gfsst_codec::table as fsst;
use gfsst_codec::wide::decoder_of;
use gfsst_core::SymbolTable;

use crate::{Codec, Corruption, Error, Result, WideTable};

/// A codec with its symbols.
#[derive(Clone, PartialEq)]
pub enum Table {
    Plain,
    Fsst(SymbolTable),
    Wide(WideTable),
}

impl Table {
    pub fn from_bytes(codec: Codec, bytes: &[u8]) -> Option<Self> {
        match codec {
            Codec::Plain => Some(Self::Plain),
            Codec::Fsst => SymbolTable::from_bytes(bytes).ok().map(Self::Fsst),
            Codec::Wide => WideTable::from_bytes(bytes).ok().map(Self::Wide),
        }
    }

    pub fn to_bytes(&self) -> Vec<u8> {
        match self {
            Self::Plain => Vec::new(),
            Self::Fsst(table) => table.to_bytes(),
            Self::Wide(table) => table.to_bytes(),
        }
    }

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
            Self::Plain => Plain.expand(codes, bounds, bytes, ends),
            Self::Fsst(table) => fsst::decoder_of(table).decode_rows(codes, bounds, bytes, ends),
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
                let written = fsst::decoder_of(table).decode_rows_over(codes, bounds, output, ends);
                if written.is_none() {
                    fsst::check_rows(table, codes, bounds).map_err(Error::InvalidCodes)?;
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

    /// Appends the bytes of one value.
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
            Self::Fsst(table) => fsst::decoder_of(table).decode_rows(
                codes,
                bounds,
                &mut batch.bytes,
                &mut batch.ends,
            ),
            Self::Wide(table) => decoder_of(table).measure_rows(codes, bounds, &mut batch.ends),
        }
    }
}

/// Evaluates `$body` with `$alphabet` as the `Alphabet` of `$table`, compiled for each codec.
macro_rules! with_alphabet {
    ($table:expr, |$alphabet:ident| $body:expr) => {
        match $table {
            $crate::part::Table::Plain => {
                let $alphabet = &gfsst_codec::filter::Plain;
                $body
            }
            $crate::part::Table::Fsst($alphabet) => $body,
            $crate::part::Table::Wide(table) => {
                let $alphabet = gfsst_codec::wide::decoder_of(table);
                $body
            }
        }
    };
}
pub(crate) use with_alphabet;
