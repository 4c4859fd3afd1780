//! Writes the map from a part's rows to its values, in the form that suits it.

use gfsst_codec::memory::reserve;

use super::assemble::next_section;
use super::text::Validity;
use crate::Result;
use crate::part::{Outline, indices, rank_bitmap};

/// A compact form of the map is slower to follow, so it is used only if it saves one byte of the part
/// in this many.
const WORTH_COMPACTING: usize = 64;

/// What the map of a part with a dictionary stores.
pub struct Map<'a> {
    /// The index of the value of each row that is not null.
    of_rows: &'a [u32],
    /// Whether each run is the first to use its value, and the index of each run that is not.
    is_first: Vec<bool>,
    stored: Vec<u32>,
}

impl<'a> Map<'a> {
    /// The map of the part with `outline`, whose rows that are not null have the values `of_rows`.
    pub fn new(outline: &Outline, of_rows: &'a [u32]) -> Result<Self> {
        let mut map = Self { of_rows, is_first: Vec::new(), stored: Vec::new() };
        reserve(&mut map.is_first, outline.runs)?;
        reserve(&mut map.stored, outline.runs - outline.firsts)?;
        let mut new = 0;
        for (row, &index) in of_rows.iter().enumerate() {
            if outline.runs == outline.valid || map.starts_run(row) {
                let is_first = outline.firsts > 0 && index == new;
                map.is_first.push(is_first);
                map.stored.extend((!is_first).then_some(index));
                new += u32::from(is_first);
            }
        }
        Ok(map)
    }

    /// `outline` with each compact form of the map that pays.
    pub fn compacted(&self, outline: Outline) -> Outline {
        outline.compacted(indices::planes_in_groups(&self.stored))
    }

    fn starts_run(&self, row: usize) -> bool {
        row == 0 || self.of_rows[row] != self.of_rows[row - 1]
    }
}

impl Outline {
    /// This outline with each compact form of the map that pays. In groups, its dictionary indices would
    /// have widths that add up to `index_planes`.
    #[must_use]
    pub fn compacted(self, index_planes: usize) -> Self {
        let most_len = self.data_len() - self.data_len().div_ceil(WORTH_COMPACTING);
        let pays = |changed: Self| changed.data_len() <= most_len;
        let has_sparse_bitmaps = pays(Self { has_sparse_bitmaps: true, ..self.clone() });
        let has_groups = pays(Self { index_planes: Some(index_planes), ..self.clone() });
        Self { has_sparse_bitmaps, index_planes: has_groups.then_some(index_planes), ..self }
    }
}

/// Appends the sections of the map. With no dictionary, and so no `map`, only the nulls are stored.
pub fn write_map(
    outline: &Outline,
    validity: &Validity,
    map: Option<&Map>,
    data: &mut Vec<u8>,
) -> Result<()> {
    let [valid, runs, firsts] = outline.bitmaps();
    rank_bitmap::write(valid, |row| validity.is_set(row), next_section(data)?)?;
    let Some(map) = map else { return Ok(()) };
    rank_bitmap::write(runs, |row| map.starts_run(row), next_section(data)?)?;
    rank_bitmap::write(firsts, |run| map.is_first[run], next_section(data)?)?;
    if outline.index_planes.is_none() {
        return indices::write(&map.stored, outline.values, next_section(data)?);
    }
    let entries = indices::write_in_groups(&map.stored, next_section(data)?)?;
    gfsst_codec::memory::append(next_section(data)?, &entries)
}
