//! What the host makes of a part's draft, once the device has encoded it.

use gfsst_strings::Codec;
use gfsst_strings::backend::{Repeats, Sizes, is_plain_smaller};
use gfsst_strings::format::{Extremes, Outline};

use super::layout::{COPY, Draft, FSST, PLANES, RUNS, STAGE_OPEN, Text, ValuePrefix};
use super::shapes::layout::{SHAPE_EDITS, SHAPE_PACKED, Shape};

impl Draft {
    /// The part's counts, sizes and bounds.
    pub fn outline(&self) -> Outline {
        let repeats = (self.job.has_dictionary != 0).then(|| self.repeats());
        let mut extremes = Extremes::default();
        extremes
            .add((self.text.count > 0).then(|| self.extremes.each_ref().map(ValuePrefix::bytes)));
        let mut outline = self.sizes().outline(self.rows as usize, repeats);
        let Shape { block_values, code_len, misfits, misfit_len, index_planes, .. } = self.shape;
        match self.shape.kind as usize {
            SHAPE_EDITS => {
                (outline.codec, outline.block_values) = (Codec::Edits, block_values as usize)
            }
            SHAPE_PACKED => {
                (outline.codec, outline.code_len) = (Codec::Packed, code_len as usize);
                (outline.misfits, outline.misfit_len) = (misfits as usize, misfit_len as usize);
            }
            _ => {}
        }
        if self.shape.has_index_groups != 0 {
            outline = outline.compacted(index_planes as usize);
        }
        outline.with_bounds(&extremes)
    }

    /// Whether its codec was the builder's choice, and its values have proved smaller as they are.
    pub fn is_better_plain(&self) -> bool {
        let plain_planes = self.tallies[PLANES].len as usize;
        self.stage as usize == STAGE_OPEN && is_plain_smaller(&self.outline(), plain_planes)
    }

    fn values(&self) -> Text {
        if self.job.has_dictionary != 0 { self.dictionary } else { self.text }
    }

    fn sizes(&self) -> Sizes {
        Sizes {
            codec: match self.job.method as usize {
                COPY => Codec::Plain,
                FSST => Codec::Fsst,
                _ => Codec::Wide,
            },
            values: self.values().count as usize,
            values_len: self.values().len as usize,
            table_len: self.job.saved_len as usize,
            code_len: self.code_len as usize,
            planes: self.tallies[PLANES].count as usize,
        }
    }

    fn repeats(&self) -> Repeats {
        Repeats {
            rows: self.text.count as usize,
            rows_len: self.text.len as usize,
            runs: self.tallies[RUNS].count as usize,
            values: self.dictionary.count as usize,
            values_len: self.dictionary.len as usize,
        }
    }
}

impl ValuePrefix {
    fn bytes(&self) -> &[u8] {
        &bytemuck::bytes_of(&self.words)[..self.len as usize]
    }
}
