//! The symbols of a codec as a filter sees them. The trait exists so that the filters' inner loops
//! are compiled for each codec.

use crate::SymbolTable;
use crate::codebook::{ESCAPE, MAX_SYMBOL_LEN};

/// The bytes that a code stands for.
#[derive(Clone, Copy)]
pub struct Symbol {
    /// The bytes in little-endian order, padded with zeros.
    pub word: u128,
    /// Zero for a code that has no symbol.
    pub len: usize,
}

/// A codec's symbols, numbered by *entry*. A code has one or two bytes, and its last byte is the
/// low byte of its entry.
pub trait Alphabet {
    /// The most bytes in a symbol.
    const MAX_LEN: usize;

    /// How many entries there are.
    fn entries(&self) -> usize;

    /// The entry of the code that starts with these bytes, and the code's length.
    fn entry(&self, first: u8, second: u8) -> (usize, usize);

    /// The symbol of `entry`.
    fn symbol(&self, entry: usize) -> Symbol;

    /// Takes the first code off `codes`, if there is one.
    #[inline(always)]
    fn take_symbol(&self, codes: &mut &[u8]) -> Option<Symbol> {
        let (entry, code_len) = match **codes {
            [first, second, ..] => self.entry(first, second),
            [last] => (self.entry(last, 0).0, 1),
            [] => return None,
        };
        *codes = &codes[code_len..];
        Some(self.symbol(entry))
    }

    /// Whether `fits` holds for a symbol that `codes` might end with. Seen from the end, the last
    /// code could be one byte or two, so both are tried.
    #[inline(always)]
    fn may_end(&self, codes: &[u8], fits: impl Fn(Symbol) -> bool) -> bool {
        let could_be = |first, second, len| {
            let (entry, code_len) = self.entry(first, second);
            let symbol = self.symbol(entry);
            (code_len == len) & (symbol.len == 0 || fits(symbol))
        };
        match *codes {
            [] => false,
            [last] => could_be(last, 0, 1),
            [.., before, last] => could_be(last, 0, 1) | could_be(before, last, 2),
        }
    }
}

/// The codec in which each byte is its own code.
pub struct Plain;

impl Alphabet for Plain {
    const MAX_LEN: usize = 1;

    fn entries(&self) -> usize {
        256
    }

    #[inline(always)]
    fn entry(&self, first: u8, _: u8) -> (usize, usize) {
        (first.into(), 1)
    }

    #[inline(always)]
    fn symbol(&self, entry: usize) -> Symbol {
        Symbol { word: entry as u128, len: 1 }
    }
}

/// Entries below 256 are FSST codes, and entry `256 + b` is the escaped byte `b`.
impl Alphabet for SymbolTable {
    const MAX_LEN: usize = MAX_SYMBOL_LEN;

    fn entries(&self) -> usize {
        512
    }

    #[inline(always)]
    fn entry(&self, first: u8, second: u8) -> (usize, usize) {
        if first == ESCAPE { escaped(second) } else { (first.into(), 1) }
    }

    #[inline(always)]
    fn symbol(&self, entry: usize) -> Symbol {
        let book = self.codebook();
        match entry {
            ..256 => Symbol { word: book.words()[entry].into(), len: book.lens()[entry].into() },
            _ => Symbol { word: entry as u128 % 256, len: 1 },
        }
    }
}

/// Marking this cold makes the caller branch on escapes, so that it can find the next code without
/// waiting for this one to load.
#[cold]
#[inline(always)]
fn escaped(literal: u8) -> (usize, usize) {
    (256 + usize::from(literal), 2)
}
