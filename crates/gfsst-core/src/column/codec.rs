//! Plain FSST as the codec of a container.

use crate::codebook::{ESCAPE, MAX_SYMBOL_LEN};
use crate::container::RowCodec;
use crate::frame::Kind;
use crate::{Corruption, Result, SymbolTable};

impl RowCodec for SymbolTable {
    const MAX_EXPANSION: usize = MAX_SYMBOL_LEN;
    const SAVED_KIND: Kind = Kind::COLUMN;

    fn encode_rows(
        &self,
        bytes: &[u8],
        bounds: &[usize],
        codes: &mut Vec<u8>,
        ends: &mut Vec<usize>,
    ) -> Result<()> {
        SymbolTable::encode_rows(self, bytes, bounds, codes, ends)
    }

    fn decode_rows(
        &self,
        codes: &[u8],
        bounds: &[usize],
        bytes: &mut Vec<u8>,
        ends: &mut Vec<usize>,
    ) -> Result<()> {
        self.decoder().decode_rows(codes, bounds, bytes, ends)
    }

    #[inline]
    fn decode_row(&self, codes: &[u8], bytes: &mut Vec<u8>) -> Result<()> {
        self.decode(codes, bytes)
    }

    fn check_rows(&self, codes: &[u8], bounds: &[usize]) -> Result<u64, Corruption> {
        for span in bounds.windows(2) {
            // A run of 255s starts with a marker, so the last is a marker if their number is odd.
            let run = codes[span[0]..span[1]].iter().rev().take_while(|&&code| code == ESCAPE);
            if run.count() % 2 == 1 {
                return Err(Corruption::DanglingEscape);
            }
        }
        measure(self.codebook().lens(), &codes[bounds[0]..bounds[bounds.len() - 1]])
    }

    fn to_record(&self) -> Vec<u8> {
        self.to_bytes()
    }

    fn read_record(bytes: &[u8], start: usize) -> Result<(Self, usize)> {
        SymbolTable::read_record(bytes, start)
    }
}

/// The decoded length of `codes` whose symbols have `lens`, found with no memory to decode into.
fn measure(lens: &[u8; 256], codes: &[u8]) -> Result<u64, Corruption> {
    let (mut total, mut codes) = (0, codes.iter());
    while let Some(&code) = codes.next() {
        total += match lens[usize::from(code)] {
            0 if code == ESCAPE => codes.next().map(|_| 1).ok_or(Corruption::DanglingEscape)?,
            0 => return Err(Corruption::UnknownCode(code)),
            len => u64::from(len),
        };
    }
    Ok(total)
}
