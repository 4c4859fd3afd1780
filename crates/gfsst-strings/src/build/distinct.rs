//! Finds a part's distinct values, and numbers them in order of first appearance.

use std::hash::BuildHasher;

use gfsst_codec::memory::{refused, reserve};
use hashbrown::{DefaultHashBuilder, HashTable};

use super::text::{Text, TextBuffer};
use crate::Result;
use crate::part::{marks, numbers};

/// How much of some rows repeats.
#[allow(missing_docs)]
#[derive(Clone, Copy, Default)]
pub struct Repeats {
    pub rows: usize,
    pub rows_len: usize,
    /// Rows that differ from the one before, or are first.
    pub runs: usize,
    pub values: usize,
    pub values_len: usize,
}

/// A way to store which value each row has.
#[derive(Clone, Copy)]
pub struct MapShape {
    /// Either the true runs, or one for each row.
    pub runs: usize,
    /// Either one for each value, or none.
    pub firsts: usize,
    /// The bytes that it takes.
    pub len: usize,
}

impl Repeats {
    /// The smallest way, and of equal ones the quickest to read.
    pub fn map_shape(self) -> MapShape {
        let Self { rows, runs, values, .. } = self;
        let shapes =
            [(rows, 0), (rows, values), (runs, 0), (runs, values)].map(|(runs, firsts)| {
                let marks = marks::stored_len(rows, runs) + marks::stored_len(runs, firsts);
                MapShape { runs, firsts, len: marks + numbers::stored_len(runs - firsts, values) }
            });
        shapes
            .into_iter()
            .fold(shapes[0], |best, shape| if shape.len < best.len { shape } else { best })
    }

    /// Whether a dictionary would save a byte in so `many`, if codes were a third of their text and
    /// lengths took half a byte.
    pub fn save_one_in(self, many: usize) -> bool {
        let stored = |count: usize, len: usize| len / 3 + count / 2;
        let without = stored(self.rows, self.rows_len);
        stored(self.values, self.values_len) + self.map_shape().len < without - without / many
    }
}

pub struct Dictionary {
    pub values: TextBuffer,
    /// The number of each row's value.
    pub numbers: Vec<u32>,
    pub repeats: Repeats,
}

impl Dictionary {
    /// The dictionary of `text`, with room at first for `expected` values.
    pub fn of(text: Text, expected: usize) -> Result<Self> {
        let (mut values, mut numbers, mut runs) = (TextBuffer::default(), Vec::new(), 0);
        reserve(&mut numbers, text.count())?;
        // The hashes differ from run to run, but the numbers do not depend on them.
        let (hasher, mut known) = (DefaultHashBuilder::default(), HashTable::<(u32, u32)>::new());
        let widen = |hash: u32| u64::from(hash) << 32 | u64::from(hash);
        let rehash = |entry: &(u32, u32)| widen(entry.0);
        known.try_reserve(expected, rehash).map_err(|_| refused::<u64>(expected as u64))?;
        for row in (0..text.count()).map(|row| text.row(row)) {
            let hash = hasher.hash_one(row) as u32;
            let is_it =
                |entry: &(u32, u32)| entry.0 == hash && values.text().row(entry.1 as usize) == row;
            let number = match known.find(widen(hash), is_it) {
                Some(&(_, number)) => number,
                None => {
                    let number = known.len();
                    known.try_reserve(1, rehash).map_err(|_| refused::<u64>(2 * number as u64))?;
                    known.insert_unique(widen(hash), (hash, number as u32), rehash);
                    values.push(row)?;
                    number as u32
                }
            };
            runs += usize::from(numbers.last() != Some(&number));
            numbers.push(number);
        }
        let (rows, rows_len) = (text.count(), text.len());
        let repeats =
            Repeats { rows, rows_len, runs, values: known.len(), values_len: values.len() };
        Ok(Self { values, numbers, repeats })
    }
}
