//! Checks of a whole part: that its layout is sound, and that its bounds are true.

use gfsst_codec::memory::zeroed;

use super::extremes::least_and_greatest;
use super::indices::{self, Indices};
use super::lengths::{GROUP_VALUES, Lengths};
use super::rank_bitmap::RankBitmap;
use super::{Blocks, Misfits, Part, Section, ValueTable, Values, View, symbols_of};
use crate::{Corruption, Error, Result, Unpacked};

/// Dictionary indices that are unpacked at a time.
const BATCH_INDICES: usize = 4096;

/// Fails unless each row leads to a value, each value to its own stretch of the codes, and each stripe
/// to its own of the decoded bytes. What the codes say is not checked.
///
/// The GPU's kernels follow a layout that has passed without checking it again.
pub fn check_layout(view: &View) -> Result<()> {
    let outline = view.outline();
    let require =
        |holds: bool| holds.then_some(()).ok_or_else(|| view.corrupt(Corruption::Offsets));
    Values::stripe_starts(view)?;

    match view.value_table() {
        ValueTable::Rows(_) => check_lengths(view, |end| end <= outline.code_len)?,
        ValueTable::Packed(packing) => {
            check_lengths(view, |end| {
                let symbols = symbols_of(packing, 0..end).end;
                symbols <= outline.values_len
                    && packing.stream_len(symbols) <= outline.code_len as u64
            })?;
            Misfits::new(view).check(outline.values, outline.misfit_len)?;
        }
        ValueTable::Edits(_) => {
            let (mut blocks, mut firsts) =
                (Blocks::new(view), (0..outline.values).step_by(outline.block_values));
            firsts.try_for_each(|first| blocks.of_value(first).map(drop))?;
        }
    }

    let [valid, runs, firsts] = outline.bitmaps();
    RankBitmap::new(view.cursor(Section::Valid), valid).check()?;
    RankBitmap::new(view.cursor(Section::Firsts), firsts).check()?;
    let mut runs = RankBitmap::new(view.cursor(Section::Runs), runs);
    runs.check()?;
    require(outline.valid == 0 || runs.find(0)?.1)?;

    let (mut stored, mut batch) = (Indices::new(view), Vec::new());
    let takes_no_bits = indices::width(outline.values) == 0 && outline.index_planes.is_none();
    let count = if takes_no_bits { 0 } else { outline.runs - outline.firsts };
    for first in (0..count).step_by(BATCH_INDICES) {
        batch.clear();
        stored.read(first..count.min(first + BATCH_INDICES), &mut batch)?;
        require(
            (batch.iter().fold(0, |most, &number| number.max(most)) as usize) < outline.values,
        )?;
    }
    Ok(())
}

/// Fails unless the lengths of each group add up to its end, and `is_in_codes` holds for that.
fn check_lengths(view: &View, is_in_codes: impl Fn(usize) -> bool) -> Result<()> {
    let (mut lengths, values) = (Lengths::new(view), view.outline().values);
    for first in (0..values).step_by(GROUP_VALUES) {
        let group = lengths.group_of(first)?;
        let (start, len) = lengths.span(group, values.min(first + GROUP_VALUES) - 1)?;
        if start.checked_add(len) != Some(group.end()) || !is_in_codes(group.end()) {
            return Err(view.corrupt(Corruption::Offsets));
        }
    }
    Ok(())
}

/// Fails if `part` records bounds that are not those of its `rows`.
pub fn check_bounds(part: &Part, rows: &Unpacked) -> Result<()> {
    let Some(bounds) = part.outline.bounds() else { return Ok(()) };
    // Another writer may store values that no row has, and those do not count.
    let mut is_used = zeroed(part.outline.values as u64)?;
    for &index in &rows.numbers {
        if let Some(is_used) = is_used.get_mut(index as usize) {
            *is_used = 1;
        }
    }
    let mut offsets = Vec::new();
    let mut extremes: Option<[&[u8]; 2]> = None;
    let mut first = 0;
    for run in is_used.chunks(BATCH_INDICES).flat_map(|batch| batch.chunk_by(PartialEq::eq)) {
        if run[0] != 0 {
            offsets.clear();
            offsets.extend(rows.offsets[first..=first + run.len()].iter().map(|&end| end as usize));
            let found = least_and_greatest(&rows.bytes, &offsets);
            extremes =
                extremes.into_iter().chain(found).reduce(|a, b| [a[0].min(b[0]), a[1].max(b[1])]);
        }
        first += run.len();
    }
    match extremes {
        Some(extremes) if bounds.describe(extremes) => Ok(()),
        _ => Err(Error::Corrupt { offset: part.store.offset(), cause: Corruption::Bounds }),
    }
}
