//! Finds a part's distinct values, and numbers them in order of first appearance.

use gfsst_codec::memory::reserve;
use gfsst_codec::numbering::Numbering;

use super::text::{Text, TextBuffer};
use crate::Result;
use crate::part::indices;
use crate::part::rank_bitmap::Shape;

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

/// A form of the map from rows to values: the ones in its *runs* and *firsts* bitmaps.
#[derive(Clone, Copy)]
pub struct MapShape {
    /// Either the true runs, or one for each row, which leaves that bitmap empty.
    pub runs: usize,
    /// Either one for each value, or none, which gives every run a dictionary index.
    pub firsts: usize,
    /// The bytes of both bitmaps and the dictionary indices.
    pub len: usize,
}

impl Repeats {
    /// The smallest form of the map, and among equals the quickest to read.
    pub fn map_shape(self) -> MapShape {
        let Self { rows, runs, values, .. } = self;
        let shapes =
            [(rows, 0), (rows, values), (runs, 0), (runs, values)].map(|(runs, firsts)| {
                let len_of = |len, ones| Shape { len, ones, may_be_sparse: false }.stored_len();
                let bitmaps = len_of(rows, runs) + len_of(runs, firsts);
                MapShape { runs, firsts, len: bitmaps + indices::stored_len(runs - firsts, values) }
            });
        shapes
            .into_iter()
            .fold(shapes[0], |best, shape| if shape.len < best.len { shape } else { best })
    }

    /// Whether a dictionary would save one byte in every `many`. It assumes that codes are a third of
    /// their text, and that a length takes half a byte.
    pub fn save_one_in(self, many: usize) -> bool {
        let stored = |count: usize, len: usize| len / 3 + count / 2;
        let without = stored(self.rows, self.rows_len);
        stored(self.values, self.values_len) + self.map_shape().len < without - without / many
    }

    /// As [`Self::save_one_in`], where the values take `edited_len` bytes as edits. A row that repeats a value
    /// is assumed to take as much for its length as they do.
    pub fn save_one_in_edits(self, many: usize, edited_len: usize) -> bool {
        let without =
            (edited_len as u64 * self.rows_len as u64 / self.values_len.max(1) as u64) as usize;
        edited_len + self.map_shape().len < without - without / many
    }
}

pub struct Dictionary {
    pub values: TextBuffer,
    /// The index of each row's value.
    pub indices: Vec<u32>,
    pub repeats: Repeats,
}

impl Dictionary {
    /// The dictionary of `text`, with room at first for `expected` values.
    pub fn of(text: Text, expected: usize) -> Result<Self> {
        let mut values = TextBuffer::default();
        let mut indices = Vec::new();
        let mut runs = 0;
        reserve(&mut indices, text.count())?;
        let mut known = Numbering::default();
        known.reserve(expected)?;
        for row in (0..text.count()).map(|row| text.row(row)) {
            let hash = known.hash(row);
            let index = match known.find(hash, |index| values.text().row(index as usize) == row) {
                Some(index) => index,
                None => {
                    let index = values.text().count() as u32;
                    known.insert(hash, index)?;
                    values.push(row)?;
                    index
                }
            };
            runs += usize::from(indices.last() != Some(&index));
            indices.push(index);
        }
        let (rows, rows_len) = (text.count(), text.len());
        let repeats = Repeats {
            rows,
            rows_len,
            runs,
            values: values.text().count(),
            values_len: values.len(),
        };
        Ok(Self { values, indices, repeats })
    }
}
