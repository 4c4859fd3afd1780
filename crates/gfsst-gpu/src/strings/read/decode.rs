//! Decodes all rows of a column: first its values, and then, if it has nulls or repeats, its rows.

use bytemuck::Zeroable;
use gfsst_core::Result;

use super::launch::{Launcher, carve_sums};
use super::layout::{
    Count, DecodeParams, FinishParams, MAX_STRIPE_WARPS, RowsOutput, STRIPE_SLICES, STRIPE_WARP_LEN,
};
use crate::call::Carver;
use crate::common::layout::WARP_LANES;
use crate::driver::{Kernel, Module, module};
use crate::strings::directory::{ENTRY_LEN, Totals};
use crate::strings::layout::STRIPE_VALUES;
use crate::{Gpu, tuning};

static STRIPES: Module = module!("decode_stripes");
static MEASURE_SLICES: Kernel<DecodeParams> = Kernel::new(&STRIPES, "measure_slices");
static DECODE_STRIPES: Kernel<DecodeParams> = Kernel::new(&STRIPES, "decode_stripes");
static EXPAND: Module = module!("expand_values");
static MEASURE_EXPANSION: Kernel<DecodeParams> = Kernel::new(&EXPAND, "measure_expansion");
static EXPAND_VALUES: Kernel<DecodeParams> = Kernel::new(&EXPAND, "expand_values");

/// The kernels' `load_sixteen` reads up to this far before the first decoded value, and after the last.
const VALUE_PADDING: usize = 32;
/// The entries in an FSST table: one for each code, and one for each escaped byte.
const FSST_ENTRIES: usize = 512;

/// Lays out the scratch for a column of `totals`, and returns parameters that name only that.
pub fn carve(gpu: Gpu, totals: &Totals, carver: &mut Carver) -> DecodeParams {
    let mut params = DecodeParams::zeroed();
    if tuning::slices_stripes(gpu, totals.stripes) {
        params.slice_lens = carver.take::<u64>(totals.stripes * STRIPE_SLICES);
    }
    if totals.maps_rows {
        params.lens = carve_sums(gpu, carver, totals.rows);
        params.row_values = carver.take::<u32>(totals.rows);
        params.value_ends = carver.take::<u32>(totals.stripes * STRIPE_VALUES);
        let padded = carver.take::<u8>(totals.scratch_values_len + 2 * VALUE_PADDING);
        params.value_bytes = padded.saturating_add(VALUE_PADDING as u64);
    }
    params
}

/// # Safety
///
/// `output` must have room for all rows of the column, and be lent to the call or outlast it.
pub unsafe fn launch(launcher: &mut Launcher, output: RowsOutput) -> Result<()> {
    let (gpu, totals) = (launcher.call.gpu, launcher.totals);
    let (warps, entries) = divide_shared_memory(gpu, totals);
    let params = DecodeParams {
        state: launcher.state,
        column: launcher.column,
        output,
        shared_entries: entries as u32,
        ..launcher.call.scratch(|carver| carve(gpu, totals, carver))?
    };
    let stamped = |stamps| DecodeParams { stamps, ..params };

    let mut pieces = totals.stripes;
    if params.slice_lens != 0 {
        pieces *= STRIPE_SLICES;
        // SAFETY: it writes one length for each slice, which the scratch has room for.
        unsafe { launcher.launch(&MEASURE_SLICES, pieces, stamped) }?;
    }

    let groups = tuning::stripe_groups(gpu, pieces);
    let shape = (groups, warps * WARP_LANES);
    let shared_len = warps * STRIPE_WARP_LEN + entries * ENTRY_LEN;
    let stripes = stamped(launcher.stamps(groups));
    let stream = launcher.call.stream;
    // SAFETY: the layout was checked on upload, and no stripe is written past its stated length.
    unsafe { stream.launch_with_shared(gpu, &DECODE_STRIPES, shape, shared_len, &stripes) }?;

    if totals.maps_rows {
        // SAFETY: these do nothing after a bad stripe, and write no part past its stated length.
        unsafe {
            launcher.launch_and_scan(&MEASURE_EXPANSION, params.lens, stamped)?;
            launcher.launch(&EXPAND_VALUES, params.lens.count as usize, stamped)?;
        }
    }
    let result = FinishParams {
        output,
        rows: Count::known(output.rows),
        len: Count::known(totals.decoded_len),
        ..Zeroable::zeroed()
    };
    // SAFETY: it writes only the first offset.
    unsafe { launcher.finish(result) }
}

/// Divides a group's shared memory between its warps and a table. Returns the warps, and the entries
/// that the table may have.
fn divide_shared_memory(gpu: Gpu, totals: &Totals) -> (usize, usize) {
    /// With fewer warps, the multiprocessor idles for longer than a table in shared memory saves.
    const LEAST_WARPS: usize = 10;
    let shared_len = tuning::shared_len(gpu);
    let fitting = (shared_len - LEAST_WARPS * STRIPE_WARP_LEN) / ENTRY_LEN;
    // A table that does not fit is read through L1, which shares its memory with shared memory. So
    // if the largest does not fit, only the small tables of FSST get any.
    let entries = if totals.most_entries <= fitting { totals.most_entries } else { FSST_ENTRIES };
    (((shared_len - entries * ENTRY_LEN) / STRIPE_WARP_LEN).min(MAX_STRIPE_WARPS), entries)
}
