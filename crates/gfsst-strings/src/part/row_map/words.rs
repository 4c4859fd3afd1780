//! The same steps for a bit of each value, 64 places at a time.

use gfsst_codec::arch::vectorised;
use gfsst_codec::bits;

use super::RowMap;
use crate::Result;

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

    fn spread_to_runs(&mut self, of_values: &[u64]) -> Result<Vec<u64>> {
        let outline = self.view.outline();
        let stored = outline.runs - outline.firsts;
        let of_stored = vectorised(
            #[inline(always)]
            || self.numbers.look_up(stored, of_values, outline.values),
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

    /// A bit for each value, set if one of the rows that are set in `rows` has it.
    pub fn values_of(&mut self, rows: &[u64]) -> Result<Vec<u64>> {
        let outline = self.view.outline();
        let (mut used, mut numbers) = (bits::zeros(outline.values)?, Vec::new());
        if outline.rows_are_values() {
            used.copy_from_slice(rows);
            return Ok(used);
        }
        for (rows, first) in rows.chunks(16).zip((0..).step_by(16 * 64)) {
            if rows.iter().any(|&word| word != 0) {
                self.read(first..outline.rows.min(first + 16 * 64), &mut numbers)?;
                for number in bits::all_places(rows).map(|row| numbers[row] as usize) {
                    // A null row's number is past the end.
                    if let Some(word) = used.get_mut(number / 64) {
                        *word |= 1 << (number % 64);
                    }
                }
            }
        }
        Ok(used)
    }
}

fn deposited(found: &[u64], mut marks: Vec<u64>) -> Vec<u64> {
    bits::deposit(found, &mut marks);
    marks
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
