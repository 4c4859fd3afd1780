//! Dictionary indices, packed in as few bits as the largest can need.

use std::ops::Range;

use gfsst_codec::bits;
use gfsst_codec::memory::{append, reserve, resize};

use super::{Cursor, u32_at};
use crate::Result;

/// The bits in an index below `values`: at most 24.
pub fn width(values: usize) -> usize {
    (usize::BITS - values.saturating_sub(1).leading_zeros()) as usize
}

/// The bytes that `count` indices below `values` take. Three spare bytes let any one be read by a load of four.
pub fn stored_len(count: usize, values: usize) -> usize {
    match count * width(values) {
        0 => 0,
        bits => bits.div_ceil(8) + 3,
    }
}

/// Appends the stored form of `count` `indices` below `values`.
pub fn write(
    indices: impl Iterator<Item = u32>,
    count: usize,
    values: usize,
    data: &mut Vec<u8>,
) -> Result<()> {
    let (end, width) = (data.len() + stored_len(count, values), width(values));
    let (mut word, mut bits) = (0u64, 0);
    for index in indices {
        (word, bits) = (word | u64::from(index) << bits, bits + width);
        if bits >= 32 {
            append(data, &(word as u32).to_le_bytes())?;
            (word, bits) = (word >> 32, bits - 32);
        }
    }
    append(data, &word.to_le_bytes()[..end - data.len()])
}

/// Reads stored dictionary indices. They are not checked against the number of values.
pub struct Indices<'a> {
    cursor: Cursor<'a>,
    width: usize,
}

impl<'a> Indices<'a> {
    #[inline]
    pub fn new(cursor: Cursor<'a>, values: usize) -> Self {
        Self { cursor, width: width(values) }
    }

    #[inline(always)]
    pub fn get(&mut self, at: usize) -> Result<u32> {
        let (bit, width) = (at.saturating_mul(self.width), self.width);
        if width == 0 {
            Ok(0)
        } else {
            Ok(unpack(self.cursor.at_least(bit / 8, 4)?, bit % 8, width))
        }
    }

    /// The stored bytes that [`Self::get`] reads for `at`.
    pub fn bytes_of(&self, at: usize) -> Range<usize> {
        let start = at.saturating_mul(self.width) / 8;
        start..start + 4
    }

    /// Appends the indices that are stored in `range`.
    pub fn read(&mut self, range: Range<usize>, indices: &mut Vec<u32>) -> Result<()> {
        reserve(indices, range.len())?;
        let (first, width) = (range.start * self.width, self.width);
        if width == 0 || range.is_empty() {
            indices.extend(range.map(|_| 0));
            return Ok(());
        }
        let bytes = self.cursor.get(first / 8..(range.end - 1) * width / 8 + 4)?;
        indices.extend((0..range.len()).map(|at| unpack(bytes, first % 8 + at * width, width)));
        Ok(())
    }

    /// A bit for each of the first `count` indices: the bit of its value in `of_values`, which has `values`.
    #[inline(always)]
    pub fn look_up(&mut self, count: usize, of_values: &[u64], values: usize) -> Result<Vec<u64>> {
        // A byte for each index there could be, so that one load both checks it and finds its bit.
        const TOO_LARGE: u8 = 2;
        let (width, mut table) = (self.width, Vec::new());
        resize(&mut table, (1usize << width).max(64), 0)?;
        for (bytes, word) in table.as_chunks_mut::<64>().0.iter_mut().zip(of_values) {
            *bytes = bits::unpack(*word);
        }
        table[values..].fill(TOO_LARGE);

        let (mut found, mut too_large) = (bits::zeros(count)?, 0);
        let stored = self.cursor.get(0..stored_len(count, values))?;
        for (word, at) in found.iter_mut().zip(0..) {
            // Sixty-four indices fill whole bytes. The copy lets the last of them load without a check.
            let (own, mut window, mut bytes) = (&stored[8 * width * at..], [0; 256 + 8], [0; 64]);
            let window = own.first_chunk().unwrap_or_else(|| {
                window[..own.len()].copy_from_slice(own);
                &window
            });
            let mask = table.len().min(1 << width) - 1;
            let table = &table[..=mask];
            for (pair, first) in bytes.as_chunks_mut::<2>().0.iter_mut().zip((0..).step_by(2)) {
                let bit = first * width;
                let both =
                    u64::from_le(bytemuck::pod_read_unaligned(&window[bit / 8 % 256..][..8]))
                        >> (bit % 8);
                *pair = [both, both >> width].map(|index| table[index as usize & mask]);
            }
            let used = u64::MAX >> (64 - (count - 64 * at).min(64));
            (*word, too_large) = (
                bits::pack(&bytes, 0) & used,
                too_large | bits::pack(&bytes, TOO_LARGE.ilog2()) & used,
            );
        }
        if too_large == 0 { Ok(found) } else { Err(self.cursor.out_of_range()) }
    }
}

#[inline(always)]
fn unpack(bytes: &[u8], bit: usize, width: usize) -> u32 {
    u32_at(&bytes[bit / 8..], 0) >> (bit % 8) & ((1 << width) - 1)
}
