//! Encodes and checks batches of rows under a symbol table.

use std::cell::RefCell;

use crate::codebook::ESCAPE;
use crate::fsst::EncodeScratch;
use crate::{Corruption, Result, SymbolTable};

thread_local! {
    /// Setting this up would cost more than encoding a short string.
    static SCRATCH: RefCell<EncodeScratch> = RefCell::default();
}

/// Appends the codes of the rows between `bounds`, and pushes the length of `codes` after each.
pub fn encode_rows(
    table: &SymbolTable,
    bytes: &[u8],
    bounds: &[usize],
    codes: &mut Vec<u8>,
    ends: &mut Vec<usize>,
) -> Result<()> {
    let mut encode = |scratch: &mut EncodeScratch| {
        table.encoder().encode_rows(scratch, bytes, bounds, codes, ends)
    };
    // A thread that is ending may have dropped its scratch already.
    let encoded = SCRATCH.try_with(|scratch| encode(&mut scratch.borrow_mut()));
    encoded.unwrap_or_else(|_| encode(&mut EncodeScratch::default()))
}

/// Checks that each row between `bounds` decodes alone, and returns the decoded length of them all.
pub fn check_rows(table: &SymbolTable, codes: &[u8], bounds: &[usize]) -> Result<u64, Corruption> {
    for span in bounds.windows(2) {
        // A run of 255s starts with a marker, so the last is a marker if their number is odd.
        let run = codes[span[0]..span[1]].iter().rev().take_while(|&&code| code == ESCAPE);
        if run.count() % 2 == 1 {
            return Err(Corruption::DanglingEscape);
        }
    }
    measure(table.codebook().lens(), &codes[bounds[0]..bounds[bounds.len() - 1]])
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
