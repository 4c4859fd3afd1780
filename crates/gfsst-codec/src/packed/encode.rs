//! Tells which values fit a packing, and packs their symbols into a stream.

use super::digits::{CHUNK, Digits, FOREIGN};
use super::fields::Fields;
use super::{PADDED_GROUP, PADDING, Packing, Shape};
use crate::Result;
use crate::arch::vectorised;
use crate::memory::{reserve, resize};

/// Writes the stream of some values, one after another.
pub struct Packer<'a> {
    shape: &'a Shape,
    digits: Digits,
    fields: Fields,
    /// Digits that are not yet in the stream, from the start of a cycle.
    pending: Vec<u8>,
}

impl<'a> Packer<'a> {
    /// Starts a stream.
    pub fn new(packing: &'a Packing) -> Self {
        let shape = packing.shape();
        let (digits, fields) = (Digits::new(&shape.pattern), Fields::new(&shape.pattern));
        Self { shape, digits, fields, pending: Vec::new() }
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
        let unit_len = self.shape.unit_len() as u32;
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
        reserve(&mut self.pending, symbols.len() + CHUNK)?;
        let before = self.pending.len();
        self.pending.extend_from_slice(symbols);
        self.pending.extend_from_slice(&[0; CHUNK]);
        let (digits, new) = (&self.digits, &mut self.pending[before..]);
        let fits = vectorised(
            #[inline(always)]
            || {
                digits.convert(&mut new.as_chunks_mut().0[..symbols.len().div_ceil(CHUNK)]);
                new[..symbols.len()].iter().fold(0, |bits, digit| bits | digit) & FOREIGN == 0
            },
        );
        self.pending.truncate(if fits { before + symbols.len() } else { before });
        Ok(fits)
    }

    /// Appends to `stream` as much as is complete. The rest waits for more values.
    pub fn flush(&mut self, stream: &mut Vec<u8>) -> Result<()> {
        let (cycle_len, stored_len) = self.fields.cycle_lens();
        let (cycles, start) = (self.pending.chunks_exact(cycle_len), stream.len());
        let count = cycles.len();
        resize(stream, start + count * stored_len + Fields::SLACK, 0)?;
        vectorised(
            #[inline(always)]
            || {
                for (digits, at) in cycles.zip((start..).step_by(stored_len)) {
                    self.fields.write(digits, &mut stream[at..]);
                }
            },
        );
        stream.truncate(start + count * stored_len);
        self.pending.drain(..count * cycle_len);
        Ok(())
    }

    /// Appends the rest to `stream`, with zero digits to the end of the pattern.
    pub fn finish(mut self, stream: &mut Vec<u8>) -> Result<()> {
        let end = stream.len() + self.shape.pattern.stream_len(self.pending.len()) as usize;
        let whole_cycles = self.pending.len().next_multiple_of(self.fields.cycle_lens().0);
        resize(&mut self.pending, whole_cycles, 0)?;
        self.flush(stream).map(|()| stream.truncate(end))
    }

    /// What is left of `value` without its prefix and padding, if it has those and a length that fits.
    #[inline]
    fn symbols_of<'v>(&self, value: &'v [u8]) -> Option<&'v [u8]> {
        let Shape { prefix, has_one_length, is_padded, .. } = self.shape;
        let rest = if prefix.is_empty() { value } else { value.strip_prefix(&prefix[..])? };
        let symbols = if *is_padded { without_padding(rest)? } else { rest };
        (!has_one_length || symbols.len() == self.shape.unit_len()).then_some(symbols)
    }
}

/// `text` without the padding at its end, if that leaves it in whole groups as base64 does.
pub fn without_padding(text: &[u8]) -> Option<&[u8]> {
    let last = text.iter().rev().take(PADDED_GROUP - 1);
    let padding = last.take_while(|&&byte| byte == PADDING).count();
    text.len().is_multiple_of(PADDED_GROUP).then(|| &text[..text.len() - padding])
}
