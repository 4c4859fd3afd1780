//! Turns a bit for each value into a bit for each row, and back, as filters need.

use std::ops::Range;

use gfsst_codec::arch::vectorised;
use gfsst_codec::bits;

use super::RowMap;
use crate::Result;

/// Words of bits for the rows whose values are found at a time.
const STEP_WORDS: usize = 16;

impl RowMap<'_> {
    /// A bit for each row: that of its value in `of_values`, or clear if it is null.
    pub fn spread(&mut self, of_values: Vec<u64>) -> Result<Vec<u64>> {
        let outline = self.view.outline();
        if of_values.iter().all(|&word| word == 0) {
            return bits::zeros(outline.rows);
        }
        if of_values == bits::ones(outline.values)? {
            return self.valid.words();
        }
        let mut found =
            if self.firsts.is_full() { of_values } else { self.spread_to_runs(&of_values)? };
        if !self.runs.is_full() {
            // A row's bit changes where a run starts whose bit differs from the last run's.
            found = from_changes(deposited(&to_changes(found), self.runs.words()?));
        }
        Ok(deposited(&found, self.valid.words()?))
    }

    /// A bit for each run: that of its value in `of_values`.
    fn spread_to_runs(&mut self, of_values: &[u64]) -> Result<Vec<u64>> {
        let outline = self.view.outline();
        let stored = outline.runs - outline.firsts;
        let of_stored = vectorised(
            #[inline(always)]
            || self.indices.look_up(stored, of_values),
        )?;
        let (firsts, mut others) = (self.firsts.words()?, bits::ones(outline.runs)?);
        others.iter_mut().zip(&firsts).for_each(|(other, first)| *other ^= first);
        let mut found = deposited(of_values, firsts);
        found
            .iter_mut()
            .zip(deposited(&of_stored, others))
            .for_each(|(word, other)| *word |= other);
        Ok(found)
    }

    /// As [`Self::spread`], for the rows of `span`, where `of_values` starts with the value `first`.
    pub fn look_up(
        &mut self,
        span: Range<usize>,
        (of_values, first): (&[u64], usize),
    ) -> Result<Vec<u64>> {
        let (mut found, mut indices) = (bits::zeros(span.len())?, Vec::new());
        for (words, start) in
            found.chunks_mut(STEP_WORDS).zip(span.clone().step_by(64 * STEP_WORDS))
        {
            self.read(start..span.end.min(start + 64 * STEP_WORDS), &mut indices)?;
            for (word, indices) in words.iter_mut().zip(indices.chunks(64)) {
                *word = indices.iter().rfold(0, |word, &index| {
                    // A null row's index is past the end.
                    let bit = (index as usize).wrapping_sub(first);
                    word << 1 | of_values.get(bit / 64).map_or(0, |bits| bits >> (bit % 64) & 1)
                });
            }
        }
        Ok(found)
    }

    /// Sets the bit of each value that a row of `span` has, if that row's own is set in `rows`.
    ///
    /// The bits of `used` start with the value `first`.
    pub fn mark_values(
        &mut self,
        span: Range<usize>,
        rows: &[u64],
        (used, first): (&mut [u64], usize),
    ) -> Result<()> {
        let mut mark = |bit: usize, bits: u64| {
            if let Some(word) = used.get_mut(bit / 64) {
                *word |= bits << (bit % 64);
            }
        };
        if self.view.outline().rows_are_values() {
            for (&word, bit) in rows.iter().zip((span.start - first..).step_by(64)) {
                mark(bit, word);
                mark((bit + 64) / 64 * 64, word.unbounded_shr(64 - (bit % 64) as u32));
            }
            return Ok(());
        }
        let mut indices = Vec::new();
        for (rows, start) in rows.chunks(STEP_WORDS).zip(span.clone().step_by(64 * STEP_WORDS)) {
            if rows.iter().any(|&word| word != 0) {
                self.read(start..span.end.min(start + 64 * STEP_WORDS), &mut indices)?;
                // A null row's index is past the end.
                bits::all_places(rows)
                    .for_each(|row| mark((indices[row] as usize).wrapping_sub(first), 1));
            }
        }
        Ok(())
    }
}

/// Replaces each set bit of `mask` with the next bit of `found`.
fn deposited(found: &[u64], mut mask: Vec<u64>) -> Vec<u64> {
    bits::deposit(found, &mut mask);
    mask
}

/// Sets the bits that differ from the one before.
fn to_changes(mut words: Vec<u64>) -> Vec<u64> {
    let mut carry = 0;
    for word in &mut words {
        (*word, carry) = (*word ^ (*word << 1 | carry), *word >> 63);
    }
    words
}

/// Undoes [`to_changes`].
fn from_changes(mut words: Vec<u64>) -> Vec<u64> {
    let mut carry = 0;
    for word in &mut words {
        *word ^= carry;
        for shift in [1, 2, 4, 8, 16, 32] {
            *word ^= *word << shift;
        }
        carry = *word >> 63;
    }
    words
}
