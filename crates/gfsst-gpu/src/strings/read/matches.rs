//! Finds the rows that match a pattern, without decoding them.

use std::mem::offset_of;

use bytemuck::Zeroable;
use gfsst_codec::memory::{append, resize};
use gfsst_core::Result;

use super::automaton::Pattern;
use super::launch::Launcher;
use super::layout::{
    Automaton, Count, FIRST_OPEN_STATE, FinishParams, MatchParams, ReadState, RowsOutput,
};
use crate::call::Carver;
use crate::common::layout::WARP_LANES;
use crate::driver::{Kernel, Module, module};
use crate::strings::directory::Totals;
use crate::strings::layout::{GROUP_VALUES, STRIPE_VALUES};
use crate::tuning;

static MATCHES: Module = module!("matches");
static STEP_SYMBOLS: Kernel<MatchParams> = Kernel::new(&MATCHES, "step_symbols");
static MATCH_VALUES: Kernel<MatchParams> = Kernel::new(&MATCHES, "match_values");
static MATCH_ROWS: Kernel<MatchParams> = Kernel::new(&MATCHES, "match_rows");

/// Lays out the scratch for `pattern` on a column of `totals`, and returns parameters that name it.
pub fn carve(totals: &Totals, pattern: &Pattern, carver: &mut Carver) -> MatchParams {
    let open_states = pattern.steps.len() - FIRST_OPEN_STATE;
    let byte_steps = carver.take::<u8>(uploaded_len(pattern));
    let automaton = Automaton {
        byte_steps,
        symbol_steps: carver.take::<u8>(open_states * totals.entries),
        tokens: byte_steps + size_of_val(&pattern.steps[..]) as u64,
        token_count: pattern.tokens.len() as u64,
        passing: pattern.passing,
        is_negated: pattern.is_negated.into(),
        open_states: open_states as u32,
    };
    let value_matches = carver.take::<u8>(totals.stripes * STRIPE_VALUES / 8);
    MatchParams { automaton, value_matches, ..Zeroable::zeroed() }
}

/// # Safety
///
/// The memory at `mask` must have a bit for each row of the column, and be lent to the call.
pub unsafe fn launch(launcher: &mut Launcher, pattern: &Pattern, mask: u64) -> Result<()> {
    let (gpu, totals) = (launcher.call.gpu, launcher.totals);
    let is_sliced = tuning::slices_stripes(gpu, totals.stripes);
    let warp_values = if is_sliced { WARP_LANES } else { GROUP_VALUES };
    let row_warps = tuning::string_reading_warps(gpu, totals.rows);
    let params = MatchParams {
        state: launcher.state,
        column: launcher.column,
        entries: totals.entries as u64,
        mask,
        warp_values: warp_values as u32,
        row_warps: row_warps as u32,
        ..launcher.call.scratch(|carver| carve(totals, pattern, carver))?
    };

    if totals.rows > 0 {
        let mut bytes = Vec::new();
        append(&mut bytes, pattern.steps.as_flattened())?;
        append(&mut bytes, bytemuck::cast_slice(&pattern.tokens))?;
        resize(&mut bytes, uploaded_len(pattern), 0)?;
        let stream = launcher.call.stream;
        let words = bytes.as_chunks::<8>().0.iter().copied();
        let staged = launcher.call.stage(bytes.len())?.put(words);
        let steps = params.automaton.open_states as usize * totals.entries;
        let value_warps = totals.stripes * (STRIPE_VALUES / warp_values);
        let stamped = |stamps| MatchParams { stamps, ..params };
        // SAFETY: the stage lasts until the call ends, and the steps lead only to states that exist.
        unsafe {
            stream.copy_to_device(params.automaton.byte_steps, staged)?;
            launcher.launch(&STEP_SYMBOLS, steps / WARP_LANES, stamped)?;
            launcher.launch(&MATCH_VALUES, value_warps, stamped)?;
            launcher.launch(&MATCH_ROWS, row_warps, stamped)?;
        }
    }

    let rows = totals.rows as u64;
    let len = rows.div_ceil(8);
    let result = FinishParams {
        output: RowsOutput { rows, capacity: len, max_offset: u64::MAX, ..Zeroable::zeroed() },
        rows: Count::at(launcher.state + offset_of!(ReadState, count) as u64),
        len: Count::known(len),
        ..Zeroable::zeroed()
    };
    // SAFETY: with no offsets, it writes only the state and the outcomes.
    unsafe { launcher.finish(result) }
}

/// The bytes that are copied to the device for `pattern`: its steps and then its tokens, padded to
/// whole words.
fn uploaded_len(pattern: &Pattern) -> usize {
    (size_of_val(&pattern.steps[..]) + size_of_val(&pattern.tokens[..]))
        .next_multiple_of(size_of::<u64>())
}
