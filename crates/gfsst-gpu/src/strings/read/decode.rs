//! Decodes all values of a call's parts, end to end. Every other way to read many rows starts here.

use bytemuck::Zeroable;
use gfsst_codec::edits::max_scripts_len;
use gfsst_core::Result;

use super::launch::Launcher;
use super::layout::{
    Cut, DecodeParams, EDITS_WARPS, MAX_STRIPE_WARPS, RowsParams, SCRATCH_PADDING, STRIPE_WARP_LEN,
    Values,
};
use super::scope::Scope;
use crate::call::Carver;
use crate::common::layout::{Offsets, WARP_LANES};
use crate::driver::{Kernel, Module, module};
use crate::strings::directory::{ENTRY_LEN, Totals};
use crate::strings::layout::STRIPE_VALUES;
use crate::{Gpu, tuning};

static STRIPES: Module = module!("decode_stripes");
static MEASURE_CUTS: Kernel<DecodeParams> = Kernel::new(&STRIPES, "measure_cuts");
static DECODE_STRIPES: Kernel<DecodeParams> = Kernel::new(&STRIPES, "decode_stripes");
static OTHERS: Module = module!("decode_others");
static APPLY_EDITS: Kernel<DecodeParams> = Kernel::new(&OTHERS, "apply_edits");
static UNPACK_STRIPES: Kernel<DecodeParams> = Kernel::new(&OTHERS, "unpack_stripes");
pub static DECODE_TO_SLOTS: Kernel<RowsParams> = Kernel::new(&OTHERS, "decode_to_slots");

/// The entries in an FSST table: one for each code, and one for each escaped byte.
const FSST_ENTRIES: usize = 512;
/// A `cut_log` that no position in the codes reaches.
const NO_CUTS: u32 = 63;

/// Lays out the scratch for decoding the values of `scope`, and returns parameters that name only that.
pub fn carve(scope: &Scope, carver: &mut Carver) -> DecodeParams {
    let Totals { stripes, code_len, has_edits, values, values_len, .. } = scope.totals;
    let longest = scope.unevenness.longest_stripe.into();
    let cut_log = tuning::cut_log(scope.gpu(), stripes, code_len, longest).unwrap_or(NO_CUTS);
    let pieces = stripes + (code_len >> cut_log) as usize;
    let mut params = DecodeParams {
        pieces: pieces as u64,
        stripes: stripes as u64,
        cut_log,
        ..Zeroable::zeroed()
    };
    params.is_uneven = tuning::are_stripes_uneven(stripes, code_len, longest).into();
    if cut_log != NO_CUTS {
        params.cuts = carver.take::<Cut>(pieces);
        params.cut_lens = carver.take::<u32>(pieces);
    }
    if has_edits {
        params.scripts = carve_padded(carver, max_scripts_len(values, values_len as usize));
        params.script_lens = carver.take::<u32>(stripes);
    }
    params
}

/// Lays out scratch for `len` decoded bytes.
pub fn carve_padded(carver: &mut Carver, len: usize) -> u64 {
    carver
        .take::<u8>(len.saturating_add(2 * SCRATCH_PADDING))
        .saturating_add(SCRATCH_PADDING as u64)
}

/// Lays out scratch for the offsets of the values of `scope`.
pub fn carve_offsets(scope: &Scope, carver: &mut Carver) -> Offsets {
    let is_narrow = scope.totals.values_len <= i32::MAX as u64;
    let width = if is_narrow { size_of::<i32>() } else { size_of::<i64>() };
    let address = carver.take::<u8>((scope.totals.values + 1) * width);
    Offsets { address, width: width as u32, unused: 0 }
}

/// Lays out scratch for the values of `scope`, with their offsets.
pub fn carve_values(scope: &Scope, carver: &mut Carver) -> Values {
    let bytes = carve_padded(carver, scope.totals.values_len as usize);
    Values { bytes, offsets: carve_offsets(scope, carver) }
}

/// # Safety
///
/// `params` must be from [`carve`]. The memory that has been added to it must have room for all
/// values, or rows, of the scope's parts, and be lent to the call or outlast it.
pub unsafe fn launch(launcher: &mut Launcher, params: DecodeParams) -> Result<()> {
    let (gpu, scope) = (launcher.call.gpu, launcher.scope);
    let Totals { stripes, has_codes, has_edits, has_packed, .. } = scope.totals;
    let (warps, entries) = divide_shared_memory(gpu, &scope.totals);
    let unpacking_groups =
        tuning::unpacking_groups(gpu, stripes, scope.unevenness.longest_unpacked as usize);
    let long_block_len = tuning::long_block_len(scope.totals.values_len as usize);
    let long_block_groups =
        if scope.unevenness.longest_block as usize >= long_block_len { stripes } else { 0 };
    let with_call = |call| DecodeParams {
        long_block_len: long_block_len as u32,
        long_block_groups: long_block_groups as u32,
        call,
        shared_entries: entries as u32,
        unpacking_groups: unpacking_groups as u32,
        ..params
    };
    // SAFETY: the layout has been checked, the scratch has room for each piece and for any scripts,
    // and no stripe is written past its stated length.
    unsafe {
        // Packed parts alone would leave `decode_stripes` nothing to do but set the validity.
        if has_codes || params.all_valid != 0 {
            let pieces = params.pieces as usize;
            launcher.launch(&MEASURE_CUTS, if params.cuts == 0 { 0 } else { pieces }, with_call)?;
            let shape = (tuning::stripe_groups(gpu, pieces), warps * WARP_LANES);
            let shared_len = warps * STRIPE_WARP_LEN + entries * ENTRY_LEN;
            launcher.launch_with_shared(&DECODE_STRIPES, shape, shared_len, with_call)?;
        }
        if has_edits {
            let groups = long_block_groups + stripes.div_ceil(EDITS_WARPS);
            launcher.launch_groups(&APPLY_EDITS, (groups, EDITS_WARPS * WARP_LANES), with_call)?;
        }
        if has_packed {
            launcher.launch_groups(
                &UNPACK_STRIPES,
                (stripes * unpacking_groups, STRIPE_VALUES),
                with_call,
            )?;
        }
    }
    Ok(())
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
