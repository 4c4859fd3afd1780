//! Decodes the rows at some indices, or those that a mask selects.

use bytemuck::Zeroable;
use gfsst_core::Result;

use super::launch::{Launcher, carve_sums};
use super::layout::{Count, FinishParams, GatherParams, MaskParams, Pick, RowsOutput, WarpSums};
use super::new_rows::RowsAllocator;
use crate::Gpu;
use crate::call::Carver;
use crate::common::layout::Offsets;
use crate::driver::{Kernel, Module, module};
use crate::strings::directory::Totals;
use crate::strings::layout::Bits;

static GATHER: Module = module!("gather");
static COUNT_SELECTED: Kernel<MaskParams> = Kernel::new(&GATHER, "count_selected");
static LIST_SELECTED: Kernel<MaskParams> = Kernel::new(&GATHER, "list_selected");
static MEASURE_PICKS: Kernel<GatherParams> = Kernel::new(&GATHER, "measure_picks");
static DECODE_PICKS: Kernel<GatherParams> = Kernel::new(&GATHER, "decode_picks");

/// Lays out the scratch for gathering `rows` rows, and returns parameters that name only that.
pub fn carve(gpu: Gpu, carver: &mut Carver, rows: usize) -> GatherParams {
    let lens = carve_sums(gpu, carver, rows);
    GatherParams { lens, picks: carver.take::<Pick>(rows), ..Zeroable::zeroed() }
}

/// As [`carve`], with room for the indices too.
fn carve_with_indices(gpu: Gpu, carver: &mut Carver, rows: usize) -> GatherParams {
    let indices = Offsets { address: carver.take::<u64>(rows), width: 8, unused: 0 };
    GatherParams { indices, ..carve(gpu, carver, rows) }
}

/// Lays out the scratch for a mask that selects up to `rows` rows of a column of `totals`.
pub fn carve_for_mask(
    gpu: Gpu,
    totals: &Totals,
    carver: &mut Carver,
    rows: usize,
) -> (WarpSums, GatherParams) {
    // A lane counts a byte of the mask at a time.
    (carve_sums(gpu, carver, totals.rows.div_ceil(8)), carve_with_indices(gpu, carver, rows))
}

/// Gathers a row for each of `indices`. With an `allocator`, it waits to learn their length, and
/// allocates the output's bytes and offsets.
///
/// # Safety
///
/// `indices` and `output` must have `output.rows` rows, and be lent to the call or outlast it.
pub unsafe fn launch(
    launcher: &mut Launcher,
    indices: Offsets,
    index_validity: Bits,
    output: RowsOutput,
    allocator: Option<&mut RowsAllocator>,
) -> Result<()> {
    let gpu = launcher.call.gpu;
    let scratch = launcher.call.scratch(|carver| carve(gpu, carver, output.rows as usize))?;
    let index_count = Count::known(output.rows);
    let params = GatherParams { indices, index_validity, index_count, output, ..scratch };
    // SAFETY: the caller's promise.
    unsafe { gather(launcher, params, allocator) }
}

/// Gathers the rows that `mask` selects. With an `allocator`, it also waits to learn their number,
/// and allocates all of the output.
///
/// # Safety
///
/// `mask` must have a bit for each row of the column, and `output` room for `output.rows` rows. Both
/// must be lent to the call or outlast it.
pub unsafe fn launch_for_mask(
    launcher: &mut Launcher,
    mask: Bits,
    mask_validity: Bits,
    mut output: RowsOutput,
    mut allocator: Option<&mut RowsAllocator>,
) -> Result<()> {
    let (gpu, totals) = (launcher.call.gpu, launcher.totals);
    let (counts, mut scratch) = launcher
        .call
        .scratch(|carver| carve_for_mask(gpu, totals, carver, output.rows as usize))?;
    let column_rows = totals.rows as u64;
    let counting = MaskParams { mask, mask_validity, column_rows, counts, ..Zeroable::zeroed() };
    // SAFETY: it reads the mask, and writes only the counts.
    unsafe {
        launcher
            .launch_and_scan(&COUNT_SELECTED, counts, |stamps| MaskParams { stamps, ..counting })
    }?;

    if let Some(allocator) = &mut allocator {
        let rows = allocator.wait_for_total(counts)? as usize;
        allocator.allocate_rows(&mut output, rows)?;
        scratch = allocator.scratch(|carver| carve_with_indices(gpu, carver, rows))?;
    }
    let listing = MaskParams { indices: scratch.indices, max_indices: output.rows, ..counting };
    let params = GatherParams { index_count: counts.total(), output, ..scratch };
    // SAFETY: no row is listed or gathered unless there is room for all.
    unsafe {
        launcher.launch(&LIST_SELECTED, counts.count as usize, |_| listing)?;
        gather(launcher, params, allocator)
    }
}

/// # Safety
///
/// `params` must have its indices, its output and its scratch, all for `output.rows` rows.
unsafe fn gather(
    launcher: &mut Launcher,
    params: GatherParams,
    allocator: Option<&mut RowsAllocator>,
) -> Result<()> {
    let mut params = GatherParams { state: launcher.state, column: launcher.column, ..params };
    let lens = params.lens;
    // SAFETY: it checks each index and each code, and writes only scratch and validity.
    unsafe {
        launcher.launch_and_scan(&MEASURE_PICKS, lens, |stamps| GatherParams { stamps, ..params })
    }?;
    if let Some(allocator) = allocator {
        let len = allocator.wait_for_total(lens)?;
        allocator.allocate_bytes(&mut params.output, len)?;
    }
    let result = FinishParams {
        indices: params.indices,
        output: params.output,
        rows: params.index_count,
        len: lens.total(),
        ..Zeroable::zeroed()
    };
    // SAFETY: rows are written only if all have passed those checks and the result fits.
    unsafe {
        let warps = lens.count as usize;
        launcher.launch(&DECODE_PICKS, warps, |stamps| GatherParams { stamps, ..params })?;
        launcher.finish(result)
    }
}
