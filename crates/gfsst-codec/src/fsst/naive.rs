//! The plain encoder and decoder that define the right answer for every fast path.

use crate::Corruption;
use crate::codebook::{Codebook, ESCAPE};

/// Appends the greedy parse of `input`: at each place the longest symbol, and of equal ones the
/// lowest code.
pub fn encode(book: &Codebook, mut input: &[u8], codes: &mut Vec<u8>) {
    while let Some(&first) = input.first() {
        let (mut best_code, mut best_len) = (ESCAPE, 0);
        for (code, symbol) in book.symbols().enumerate() {
            let len = symbol.len();
            if len > best_len && symbol.bytes().eq(input.iter().copied().take(len)) {
                (best_code, best_len) = (code as u8, len);
            }
        }
        codes.push(best_code);
        if best_code == ESCAPE {
            codes.push(first);
        }
        input = &input[best_len.max(1)..];
    }
}

/// Appends the expansion of `codes`, up to the first fault.
pub fn decode(book: &Codebook, codes: &[u8], output: &mut Vec<u8>) -> Result<(), Corruption> {
    let mut codes = codes.iter().copied();
    while let Some(code) = codes.next() {
        match code {
            ESCAPE => output.push(codes.next().ok_or(Corruption::DanglingEscape)?),
            _ => output.extend(book.get(code).ok_or(Corruption::UnknownCode(code))?.bytes()),
        }
    }
    Ok(())
}
