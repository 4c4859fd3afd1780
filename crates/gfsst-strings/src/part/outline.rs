//! What the index knows of a part: the counts that fix where everything in it lies, and its bounds.

use std::ops::Range;

use gfsst_codec::edits::{MAX_BLOCK_LEN, MAX_BLOCK_VALUES, max_scripts_len};
use gfsst_codec::geometry::padded;

use super::head::SavedHead;
use super::rank_bitmap::Shape;
use super::stored::Skippable;
use super::{BLOCK_ENTRY_LEN, MISFIT_ENTRY_LEN, STRIPE_VALUES, indices, lengths};
use crate::{Codec, Encoding, PartInfo};

/// Bytes of data under one checksum.
pub const PAGE_LEN: usize = 8 << 10;
pub const MAX_PART_ROWS: usize = 1 << 24;
/// The most decoded bytes in a part's values, and so in a row.
pub const MAX_VALUES_LEN: usize = 1 << 30;
/// More than any saved table.
const MAX_TABLE_LEN: usize = 1 << 20;
/// The fewest values in a block of edits, but for the last.
pub const MIN_BLOCK_VALUES: usize = 32;
pub const SECTION_COUNT: usize = 13;

/// The required sections of a part's data, in order. The number of each is its tag in the format.
#[derive(Clone, Copy)]
pub enum Section {
    /// The saved table, unless the values are plain.
    Table,
    /// The codes of all values, end to end.
    Codes,
    /// For each group of 128 values, where its codes start and the least of their lengths.
    Groups,
    /// The rest of those lengths, as bit planes.
    Planes,
    /// The decoded bytes before every 512th value.
    Stripes,
    /// A rank bitmap of the rows that are not null.
    Valid,
    /// A rank bitmap of those of them that start a run.
    Runs,
    /// A rank bitmap of the runs that are the first to use their value.
    Firsts,
    /// The dictionary index of each other run.
    Indices,
    /// For each group of 128 of those, its least index and its width, unless all have one width.
    IndexGroups,
    /// For each block of edits, where its codes and its values start. This replaces groups, planes and stripes.
    Blocks,
    /// For each value that does not fit the packing, its index and where its bytes end.
    Misfits,
    /// The bytes of those values.
    MisfitBytes,
}

/// The counts that describe a part, and fix where each of its sections lies.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Outline {
    /// All rows, null or not.
    pub rows: usize,
    /// Rows that are not null.
    pub valid: usize,
    /// Those of them that start a run of rows with one value.
    pub runs: usize,
    /// Runs that are the first to use their value, and so need no dictionary index.
    pub firsts: usize,
    /// The values that are stored.
    pub values: usize,
    /// Decoded bytes of the values.
    pub values_len: usize,
    /// Decoded bytes of the rows.
    pub decoded_len: u64,
    /// Bytes of the saved table.
    pub table_len: usize,
    /// Bytes of codes.
    pub code_len: usize,
    /// The bit planes of all groups.
    pub planes: usize,
    /// The values in a block, if they are stored as edits, and otherwise 0.
    pub block_values: usize,
    /// Values that do not fit the packing.
    pub misfits: usize,
    /// Their bytes.
    pub misfit_len: usize,
    /// Whether each rank bitmap is Elias–Fano coded where that is smaller.
    pub has_sparse_bitmaps: bool,
    /// The sum of the widths of the groups of dictionary indices, if each group has its own.
    pub index_planes: Option<usize>,
    /// How the values are stored.
    pub codec: Codec,
    /// Whether the rows were lines, and no newline followed the last. It counts only in the last
    /// part of a saved column, so readers clear it in the others.
    pub lacks_newline: bool,
    pub(crate) skippable: Skippable,
    /// `None` unless the part was opened from its saved form.
    pub(crate) saved_head: Option<SavedHead>,
}

impl Outline {
    /// Whether the counts are in range and agree. All sizes then fit 32 bits.
    pub(super) fn is_consistent(&self) -> bool {
        let decoded_lens = match self.values_len as u64 {
            len if self.is_direct() => len..=len,
            len => 0..=len * self.valid as u64,
        };
        [self.firsts, self.runs, self.valid, self.rows, MAX_PART_ROWS].is_sorted()
            && [self.firsts, self.values, MAX_PART_ROWS].is_sorted()
            && self.rows > 0
            && (self.valid == 0 || self.runs > 0 && self.values > 0)
            && self.values_len <= MAX_VALUES_LEN
            && decoded_lens.contains(&self.decoded_len)
            && self.has_consistent_values()
            && (self.table_len == 0) == (self.codec == Codec::Plain)
            && self.table_len <= MAX_TABLE_LEN
            && self.planes <= lengths::MAX_WIDTH * self.values.div_ceil(lengths::GROUP_VALUES)
            && self
                .index_planes
                .is_none_or(|planes| planes <= indices::width(self.values) * self.index_groups())
    }

    /// Whether the codes are as many as the codec allows for the values, which keeps a few bytes from
    /// claiming very many.
    fn has_consistent_values(&self) -> bool {
        let Self { values, values_len, code_len, block_values, misfits, misfit_len, .. } = *self;
        let are_codes_in_range = match self.codec {
            Codec::Plain => code_len == values_len,
            Codec::Packed => code_len <= values_len + PAGE_LEN && misfit_len <= values_len,
            Codec::Edits => {
                (MIN_BLOCK_VALUES..=MAX_BLOCK_VALUES).contains(&block_values)
                    && values_len.div_ceil(MAX_BLOCK_LEN) <= values.div_ceil(block_values)
                    && (values.div_ceil(16)
                        ..=max_scripts_len(values, values_len)
                            .saturating_mul(2)
                            .min(2 * MAX_VALUES_LEN))
                        .contains(&code_len)
                    && self.planes == 0
            }
            _ => (values_len.div_ceil(16)..=2 * values_len).contains(&code_len),
        };
        are_codes_in_range
            && misfits <= values
            && (self.codec == Codec::Packed || misfits + misfit_len == 0)
    }

    /// Whether the stored lengths show which values are empty.
    pub fn shows_empty_values(&self) -> bool {
        self.codec != Codec::Edits && self.misfits == 0
    }

    /// The rank bitmaps of the rows that are not null, of the starts of runs, and of the first uses of values.
    #[inline]
    pub fn bitmaps(&self) -> [Shape; 3] {
        let shape = |len, ones| Shape { len, ones, may_be_sparse: self.has_sparse_bitmaps };
        [shape(self.rows, self.valid), shape(self.valid, self.runs), shape(self.runs, self.firsts)]
    }

    fn index_groups(&self) -> usize {
        (self.runs - self.firsts).div_ceil(indices::GROUP_INDICES)
    }

    /// Whether the rows that are not null are the values, in order.
    pub fn is_direct(&self) -> bool {
        self.firsts == self.valid && self.values == self.valid
    }

    /// Whether each row is the value of its own number.
    pub fn rows_are_values(&self) -> bool {
        self.is_direct() && self.valid == self.rows
    }

    /// The bytes of each section, without its padding.
    pub(super) fn section_lens(&self) -> [usize; SECTION_COUNT] {
        let entries = |values_in_one: usize| self.values.div_ceil(values_in_one) + 1;
        let [groups, stripes, blocks] = match self.codec {
            Codec::Edits => [0, 0, entries(self.block_values)],
            _ => [entries(lengths::GROUP_VALUES), entries(STRIPE_VALUES), 0],
        };
        let [indices, index_groups] = match self.index_planes {
            None => [indices::stored_len(self.runs - self.firsts, self.values), 0],
            Some(planes) => {
                [lengths::PLANE_LEN * planes + indices::SPARE_LEN, self.index_groups() + 1]
            }
        };
        let [valid, runs, firsts] = self.bitmaps();
        [
            self.table_len,
            self.code_len,
            lengths::ENTRY_LEN * groups,
            lengths::PLANE_LEN * self.planes,
            4 * stripes,
            valid.stored_len(),
            runs.stored_len(),
            firsts.stored_len(),
            indices,
            indices::ENTRY_LEN * index_groups,
            BLOCK_ENTRY_LEN * blocks,
            MISFIT_ENTRY_LEN * self.misfits,
            self.misfit_len,
        ]
    }

    /// Where each [`Section`] lies in the data.
    pub fn sections(&self) -> [Range<usize>; SECTION_COUNT] {
        let mut end = 0;
        self.section_lens().map(|len| {
            end += padded(len);
            end - padded(len)..end - padded(len) + len
        })
    }

    /// The bytes of all sections in the data, with their padding.
    pub fn data_len(&self) -> usize {
        self.section_lens().into_iter().map(padded).sum::<usize>() + self.skippable.data_len
    }

    /// What users are told of the part.
    pub fn info(&self) -> PartInfo {
        let encoding = match self.values {
            _ if self.valid == 0 => Encoding::AllNull,
            1 if self.valid > 1 => Encoding::Constant,
            _ if self.is_direct() => Encoding::Direct(self.codec),
            _ if self.runs == self.valid => Encoding::Dictionary(self.codec),
            _ => Encoding::Runs(self.codec),
        };
        PartInfo {
            encoding,
            rows: self.rows,
            nulls: self.rows - self.valid,
            values: self.values,
            decoded_len: self.decoded_len,
            lines_len: self.decoded_len + self.rows as u64 - u64::from(self.lacks_newline),
            compressed_len: self.record_len() as u64,
        }
    }
}
