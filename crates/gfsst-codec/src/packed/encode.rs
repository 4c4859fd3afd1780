//! Tells which values fit a packing, and packs their symbols into a stream.

use super::pattern::Pattern;
use super::{PADDED_GROUP, PADDING, Packing, Shape};
use crate::Result;
use crate::memory::{append, reserve};

/// The digit of a byte that is not in an alphabet. No real digit has this bit.
const FOREIGN: u8 = 0x80;

/// Writes the stream of some values, one after another.
pub struct Packer<'a> {
    shape: &'a Shape,
    /// For each alphabet, the digit of each byte.
    digits_by_alphabet: Vec<[u8; 256]>,
    /// The alphabet and the radix of each position.
    positions: Vec<(usize, u32)>,
    /// For each field, the factor that turns its number into a fraction with 32 bits to spare.
    scales: Vec<u64>,
    /// Digits that are not yet in the stream, from the start of a pattern.
    pending: Vec<u8>,
    /// Bits that are not yet in the stream, and how many.
    word: (u64, u32),
}

impl<'a> Packer<'a> {
    /// Starts a stream.
    pub fn new(packing: &'a Packing) -> Self {
        let (shape, mut alphabets, mut digits_by_alphabet) = (packing.shape(), vec![], vec![]);
        let pattern = &shape.pattern;
        let positions = pattern.positions.iter().map(|&position| {
            let alphabet = pattern.alphabet(position);
            let known = alphabets.iter().position(|&known| known == alphabet);
            let number = known.unwrap_or_else(|| {
                let mut digits = [FOREIGN; 256];
                alphabet.iter().zip(0..).for_each(|(&byte, at)| digits[usize::from(byte)] = at);
                alphabets.push(alphabet);
                digits_by_alphabet.push(digits);
                alphabets.len() - 1
            });
            (number, position.radix.into())
        });
        let positions = positions.collect();
        let scales = (pattern.fields.iter())
            .map(|field| (1 << (32 + field.width)) / u64::from(field.combinations))
            .collect();
        Self { shape, digits_by_alphabet, positions, scales, pending: Vec::new(), word: (0, 0) }
    }

    /// Takes the symbols of `value` if it fits, and returns its units: 0 if it does not, or is empty.
    #[inline]
    pub fn push(&mut self, value: &[u8]) -> Result<usize> {
        let Some(symbols) = self.symbols_of(value) else { return Ok(0) };
        reserve(&mut self.pending, symbols.len())?;
        let (before, tables) = (self.pending.len(), &self.digits_by_alphabet[..]);
        let units = if self.shape.has_one_length {
            let digit =
                |(&byte, &(alphabet, _)): (&u8, &(usize, u32))| tables[alphabet][usize::from(byte)];
            self.pending.extend(symbols.iter().zip(&self.positions).map(digit));
            1
        } else {
            self.pending.extend(symbols.iter().map(|&byte| tables[0][usize::from(byte)]));
            symbols.len()
        };
        if self.pending[before..].iter().fold(0, |bits, digit| bits | digit) & FOREIGN != 0 {
            self.pending.truncate(before);
            return Ok(0);
        }
        Ok(units)
    }

    /// Appends to `stream` as much as is complete. The rest waits for more values.
    pub fn flush(&mut self, stream: &mut Vec<u8>) -> Result<()> {
        let Pattern { fields, bits, .. } = &self.shape.pattern;
        let repeats = self.pending.chunks_exact(self.positions.len());
        let (taken, (mut word, mut filled)) = (repeats.len() * self.positions.len(), self.word);
        reserve(stream, repeats.len() * bits / 8 + 8)?;
        for digits in repeats {
            for (field, &scale) in fields.iter().zip(&self.scales) {
                let own = digits[field.positions.clone()].iter();
                let number = (own.zip(&self.positions[field.positions.clone()]))
                    .fold(0, |number, (&digit, &(_, radix))| number * radix + u32::from(digit));
                // The fraction is rounded up, so that it is the least one that has these digits.
                word |= (u64::from(number) * scale).div_ceil(1 << 32) << filled;
                filled += field.width;
                if filled >= 32 {
                    stream.extend((word as u32).to_le_bytes());
                    (word, filled) = (word >> 32, filled - 32);
                }
            }
        }
        self.word = (word, filled);
        self.pending.drain(..taken);
        Ok(())
    }

    /// Appends the rest to `stream`, with zero digits to the end of the pattern.
    pub fn finish(mut self, stream: &mut Vec<u8>) -> Result<()> {
        let missing =
            self.pending.len().next_multiple_of(self.positions.len()) - self.pending.len();
        append(&mut self.pending, &vec![0; missing])?;
        self.flush(stream)?;
        append(stream, &self.word.0.to_le_bytes()[..self.word.1.div_ceil(8) as usize])
    }

    /// What is left of `value` without its prefix and padding, if it has those and a length that fits.
    #[inline]
    fn symbols_of<'v>(&self, value: &'v [u8]) -> Option<&'v [u8]> {
        let Shape { prefix, has_one_length, is_padded, .. } = self.shape;
        let rest = if prefix.is_empty() { value } else { value.strip_prefix(&prefix[..])? };
        let symbols = if *is_padded { without_padding(rest)? } else { rest };
        (!has_one_length || symbols.len() == self.positions.len()).then_some(symbols)
    }
}

/// `text` without the padding at its end, if that leaves it in whole groups as base64 does.
pub fn without_padding(text: &[u8]) -> Option<&[u8]> {
    let last = text.iter().rev().take(PADDED_GROUP - 1);
    let padding = last.take_while(|&&byte| byte == PADDING).count();
    text.len().is_multiple_of(PADDED_GROUP).then(|| &text[..text.len() - padding])
}
