//! Tells which values fit a packing, and packs their symbols into a stream.

use super::cycle::MAX_SYMBOLS;
use super::{PADDED_GROUP, PADDING, Packing, Shape};
use crate::Result;
use crate::memory::{reserve, resize};

/// The digit of a byte that is not in an alphabet. No real digit has this bit.
const FOREIGN: u8 = 0x80;

/// Writes the stream of some values, one after another.
pub struct Packer<'a> {
    shape: &'a Shape,
    /// For each alphabet, the digit of each byte.
    digits_by_alphabet: Vec<[u8; 256]>,
    /// The number of each position's alphabet.
    alphabets: Vec<u8>,
    /// For each symbol of a cycle, what its digit is worth in the number of its field.
    place_values: Vec<u32>,
    /// Those fields of a cycle that take any bits.
    fields: Vec<FieldEnd>,
    /// Digits that are not yet in the stream, from the start of a cycle.
    pending: Vec<u8>,
}

struct FieldEnd {
    /// Its last symbol in the cycle.
    last: usize,
    width: u32,
    /// The factor that turns its number into a fraction, with 32 bits to spare.
    scale: u64,
}

impl<'a> Packer<'a> {
    /// Starts a stream.
    pub fn new(packing: &'a Packing) -> Self {
        let (shape, mut known) = (packing.shape(), Vec::new());
        let pattern = &shape.pattern;
        let number_of = |&position| {
            let alphabet = pattern.alphabet(position);
            let number = known.iter().position(|&known| known == alphabet).unwrap_or(known.len());
            known.extend((number == known.len()).then_some(alphabet));
            number as u8
        };
        let alphabets = pattern.positions.iter().map(number_of).collect();
        let digits_in = |alphabet: &[u8]| {
            let mut digits = [FOREIGN; 256];
            alphabet.iter().zip(0..).for_each(|(&byte, digit)| digits[usize::from(byte)] = digit);
            digits
        };
        let digits_by_alphabet = known.into_iter().map(digits_in).collect();

        let (mut place_values, mut fields) = (Vec::new(), Vec::new());
        for field in (0..pattern.cycle_repeats()).flat_map(|_| &pattern.fields) {
            let mut worth = field.combinations;
            place_values.extend(pattern.positions[field.positions.clone()].iter().map(
                |position| {
                    worth /= u32::from(position.radix);
                    worth
                },
            ));
            let (last, width) = (place_values.len() - 1, field.width);
            let scale = (1 << (32 + width)) / u64::from(field.combinations);
            fields.extend((width > 0).then_some(FieldEnd { last, width, scale }));
        }
        Self { shape, digits_by_alphabet, alphabets, place_values, fields, pending: Vec::new() }
    }

    /// Takes the symbols of `value` if it fits, and returns its units: 0 if it does not, or is empty.
    #[inline]
    pub fn push(&mut self, value: &[u8]) -> Result<usize> {
        let Some(symbols) = self.symbols_of(value) else { return Ok(0) };
        Ok(if self.take_symbols(symbols)? { self.units_in(symbols.len()) } else { 0 })
    }

    /// Takes all values between `offsets` in `bytes`, if each is nothing but symbols that fit. That is
    /// far quicker than [`Self::push`], which the caller must turn to if this returns false.
    pub fn push_all(&mut self, bytes: &[u8], offsets: &[u32]) -> Result<bool> {
        let Shape { prefix, has_one_length, is_padded, .. } = self.shape;
        let unit_len = self.alphabets.len() as u32;
        let lens = offsets.iter().zip(&offsets[1..]).map(|(start, end)| end - start);
        if !prefix.is_empty()
            || *is_padded
            || *has_one_length && lens.fold(false, |is_odd, len| is_odd | (len != unit_len))
        {
            return Ok(false);
        }
        self.take_symbols(&bytes[offsets[0] as usize..offsets[offsets.len() - 1] as usize])
    }

    /// The units of a value that fits and has that many `symbols`.
    #[inline]
    pub fn units_in(&self, symbols: usize) -> usize {
        if self.shape.has_one_length { 1 } else { symbols }
    }

    /// Takes whole units of `symbols`, unless one is not in its alphabet. Returns whether it did.
    #[inline]
    fn take_symbols(&mut self, symbols: &[u8]) -> Result<bool> {
        reserve(&mut self.pending, symbols.len())?;
        let (before, tables) = (self.pending.len(), &self.digits_by_alphabet[..]);
        if let [digits] = tables {
            self.pending.extend(symbols.iter().map(|&byte| digits[usize::from(byte)]));
        } else {
            let digit =
                |(&byte, &alphabet): (&u8, &u8)| tables[usize::from(alphabet)][usize::from(byte)];
            for unit in symbols.chunks(self.alphabets.len()) {
                self.pending.extend(unit.iter().zip(&self.alphabets).map(digit));
            }
        }
        let fits = self.pending[before..].iter().fold(0, |bits, digit| bits | digit) & FOREIGN == 0;
        if !fits {
            self.pending.truncate(before);
        }
        Ok(fits)
    }

    /// Appends to `stream` as much as is complete. The rest waits for more values.
    pub fn flush(&mut self, stream: &mut Vec<u8>) -> Result<()> {
        let cycles = self.pending.chunks_exact(self.place_values.len());
        let (taken, mut at) = (cycles.len() * self.place_values.len(), stream.len());
        let end = at + self.shape.pattern.stream_len(taken) as usize;
        // Eight bytes are stored after each field, however few of them are complete.
        resize(stream, end + 8, 0)?;
        // A field's number is a difference of two running sums, so no loop depends on the field's length.
        let (mut sums, bytes) = ([0; MAX_SYMBOLS], &mut stream[..]);
        for digits in cycles {
            let mut sum = 0;
            for ((to, &digit), worth) in sums.iter_mut().zip(digits).zip(&self.place_values) {
                sum += u32::from(digit) * worth;
                *to = sum;
            }
            let (mut before, mut word, mut filled) = (0, 0, 0);
            for &FieldEnd { last, width, scale } in &self.fields {
                let sum = sums[last % MAX_SYMBOLS];
                // The fraction is rounded up, so that it is the least one that has these digits.
                word |= ((u64::from(sum - before) * scale + u64::from(u32::MAX)) >> 32) << filled;
                bytes[at..at + 8].copy_from_slice(&word.to_le_bytes());
                (before, filled) = (sum, filled + width);
                (at, word, filled) = (at + filled as usize / 8, word >> (filled & !7), filled % 8);
            }
        }
        stream.truncate(end);
        self.pending.drain(..taken);
        Ok(())
    }

    /// Appends the rest to `stream`, with zero digits to the end of the pattern.
    pub fn finish(mut self, stream: &mut Vec<u8>) -> Result<()> {
        let end = stream.len() + self.shape.pattern.stream_len(self.pending.len()) as usize;
        let whole_cycles = self.pending.len().next_multiple_of(self.place_values.len());
        resize(&mut self.pending, whole_cycles, 0)?;
        self.flush(stream).map(|()| stream.truncate(end))
    }

    /// What is left of `value` without its prefix and padding, if it has those and a length that fits.
    #[inline]
    fn symbols_of<'v>(&self, value: &'v [u8]) -> Option<&'v [u8]> {
        let Shape { prefix, has_one_length, is_padded, .. } = self.shape;
        let rest = if prefix.is_empty() { value } else { value.strip_prefix(&prefix[..])? };
        let symbols = if *is_padded { without_padding(rest)? } else { rest };
        (!has_one_length || symbols.len() == self.alphabets.len()).then_some(symbols)
    }
}

/// `text` without the padding at its end, if that leaves it in whole groups as base64 does.
pub fn without_padding(text: &[u8]) -> Option<&[u8]> {
    let last = text.iter().rev().take(PADDED_GROUP - 1);
    let padding = last.take_while(|&&byte| byte == PADDING).count();
    text.len().is_multiple_of(PADDED_GROUP).then(|| &text[..text.len() - padding])
}
