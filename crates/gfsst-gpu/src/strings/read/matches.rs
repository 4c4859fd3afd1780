//! Finds the rows that pass a predicate. Each value is tested once, and each row takes its value's verdict.

use std::mem::offset_of;

use bytemuck::Zeroable;
use gfsst_core::Result;

use super::launch::Launcher;
use super::layout::{
    CHUNK_LEN, Count, DecodeParams, FIRST_OPEN_STATE, FinishParams, MAX_STATES, MatchParams,
    ReadState, RowsOutput, VALUE_WORK,
};
use super::program::CompiledPredicate;
use super::scope::Scope;
use super::{DeviceMaskMut, Selection, decode};
use crate::call::Carver;
use crate::common::layout::{GROUP_THREADS, GROUP_WARPS, WARP_LANES};
use crate::driver::{Kernel, Module, module};
use crate::strings::layout::{GROUP_VALUES, STRIPE_VALUES};
use crate::tuning;

static MATCHES: Module = module!("matches");
static CLEAR_VERDICTS: Kernel<MatchParams> = Kernel::new(&MATCHES, "clear_verdicts");
static WANT_VALUES: Kernel<MatchParams> = Kernel::new(&MATCHES, "want_values");
static STEP_SYMBOLS: Kernel<MatchParams> = Kernel::new(&MATCHES, "step_symbols");
static MATCH_CODES: Kernel<MatchParams> = Kernel::new(&MATCHES, "match_codes");
static MATCH_ROWS: Kernel<MatchParams> = Kernel::new(&MATCHES, "match_rows");
static TEXT: Module = module!("match_text");
static MAP_CHUNKS: Kernel<MatchParams> = Kernel::new(&TEXT, "map_chunks");
static MATCH_TEXT: Kernel<MatchParams> = Kernel::new(&TEXT, "match_text");

/// The verdicts that a thread of `clear_verdicts` clears.
const CLEARED_VERDICTS: usize = 16;

/// Lays out the scratch for `predicate` on `scope`, and returns parameters that name it. The second
/// are for decoding the values, if they are not tested as codes.
pub fn carve(
    scope: &Scope,
    predicate: &CompiledPredicate,
    carver: &mut Carver,
) -> (MatchParams, Option<DecodeParams>) {
    let (totals, longest) = (&scope.totals, scope.longest_value());
    let mut params = MatchParams {
        program: predicate.program,
        verdicts: carver.take::<u8>(totals.values.next_multiple_of(CLEARED_VERDICTS)),
        value_count: totals.values as u64,
        ..Zeroable::zeroed()
    };
    params.program.address = carver.take::<u64>(predicate.words.len());
    let open_states = params.program.states as usize - FIRST_OPEN_STATE;
    // Only an automaton gains from decoded values, since the other tests stop at the first difference.
    let is_uneven = open_states > 0 && tuning::is_too_long_for_a_lane(longest, totals.code_len);
    if totals.are_values_coded() && !is_uneven {
        params.symbol_steps = carver.take::<u8>(open_states * totals.entries);
        params.entries = totals.entries as u64;
        return (params, None);
    }
    (params.values, params.values_len) = (decode::carve_values(scope, carver), totals.values_len);
    if open_states > 0 && tuning::may_be_huge(longest) {
        params.chunk_maps = carver.take::<[u8; MAX_STATES]>(totals.values_len as usize / CHUNK_LEN);
    }
    (params, Some(DecodeParams { values: params.values, ..decode::carve(scope, carver) }))
}

/// # Safety
///
/// The launcher's scope must be that of `among`, and `mask` must have room for the rows that it
/// tests. Both must be lent to the call.
pub unsafe fn launch(
    launcher: &mut Launcher,
    predicate: &CompiledPredicate,
    among: &Selection,
    mask: &DeviceMaskMut,
) -> Result<()> {
    let (scope, stream) = (launcher.scope, launcher.call.stream);
    let (rows, values) = (among.most_rows(scope, usize::MAX), scope.totals.values);
    let (scratch, decoding) = launcher.scratch(|carver| carve(scope, predicate, carver))?;
    let row_warps = tuning::string_reading_warps(scope.gpu(), rows);
    // Where rows far outnumber values, finding the wanted values costs more than testing all.
    let skips_values = !among.is_whole(scope) && values > rows / 8;
    let params = MatchParams {
        picker: among.row_picker(rows as u64),
        among: among.mask().unwrap_or(Zeroable::zeroed()),
        mask_bits: if mask.is_bytes { 0 } else { mask.loan.address },
        mask_bytes: if mask.is_bytes { mask.loan.address } else { 0 },
        row_warps: row_warps as u32,
        skips_values: skips_values.into(),
        packs_verdicts: (among.is_whole(scope) && scope.totals.rows_are_values() && !mask.is_bytes)
            .into(),
        ..scratch
    };

    if rows > 0 {
        let words = predicate.words.iter().copied();
        let staged = launcher.call.stage(size_of_val(&predicate.words[..]))?.put(words);
        let with_call = |call| MatchParams { call, ..params };
        // SAFETY: the stage lasts until the call ends, and the program leads only to its own states,
        // tests and operands. Indices are checked, and the rest is scratch that `carve` has sized.
        unsafe {
            stream.copy_to_device(params.program.address, staged)?;
            if skips_values {
                launcher.launch(
                    &CLEAR_VERDICTS,
                    values.div_ceil(CLEARED_VERDICTS * WARP_LANES),
                    with_call,
                )?;
                launcher.launch(&WANT_VALUES, row_warps, with_call)?;
            }
            match decoding {
                Some(decoding) => test_decoded(launcher, params, decoding)?,
                None => test_codes(launcher, params)?,
            }
            launcher.launch(&MATCH_ROWS, row_warps, with_call)?;
        }
    }

    let len = mask.len_of(rows);
    let result = FinishParams {
        indices: params.picker.indices,
        output: RowsOutput {
            rows: rows as u64,
            capacity: len,
            max_offset: u64::MAX,
            ..Zeroable::zeroed()
        },
        rows: Count::at(launcher.state + offset_of!(ReadState, count) as u64),
        len: Count::known(len),
        ..Zeroable::zeroed()
    };
    // SAFETY: with no offsets, it writes only the state and the outcomes.
    unsafe { launcher.finish(result) }
}

/// # Safety
///
/// `params` must be from [`carve`], with its program uploaded.
unsafe fn test_codes(launcher: &mut Launcher, params: MatchParams) -> Result<()> {
    let totals = &launcher.scope.totals;
    let has_few = tuning::has_few_stripes(launcher.call.gpu, totals.stripes);
    let warp_values = if has_few { WARP_LANES } else { GROUP_VALUES };
    let steps = (params.program.states as usize - FIRST_OPEN_STATE) * totals.entries;
    let with_call = |call| MatchParams { call, warp_values: warp_values as u32, ..params };
    // SAFETY: the caller's promise.
    unsafe {
        launcher.launch(&STEP_SYMBOLS, steps / WARP_LANES, with_call)?;
        launcher.launch(&MATCH_CODES, totals.stripes * (STRIPE_VALUES / warp_values), with_call)
    }
}

/// # Safety
///
/// As [`test_codes`], and `decoding` must have come with `params`.
unsafe fn test_decoded(
    launcher: &mut Launcher,
    params: MatchParams,
    decoding: DecodeParams,
) -> Result<()> {
    let work = params.values_len + params.value_count * VALUE_WORK as u64;
    let warp_work = tuning::text_work(launcher.call.gpu, work);
    let chunks = if params.chunk_maps == 0 { 0 } else { params.values_len / CHUNK_LEN as u64 };
    let shape = |warps: u64| ((warps as usize).div_ceil(GROUP_WARPS), GROUP_THREADS);
    let shared_len = 256 * params.program.states as usize;
    let with_call = |call| MatchParams { call, warp_work, ..params };
    // SAFETY: the caller's promise, and the last two do nothing after bad codes.
    unsafe {
        decode::launch(launcher, decoding)?;
        launcher.launch_with_shared(&MAP_CHUNKS, shape(chunks), shared_len, with_call)?;
        launcher.launch_with_shared(
            &MATCH_TEXT,
            shape(work.div_ceil(warp_work)),
            shared_len,
            with_call,
        )
    }
}
