//! Lays out the scratch of each way to read strings, and queues its kernels.

use bytemuck::Zeroable;
use gfsst_codec::memory::{append, resize};
use gfsst_codec::stats::Stopwatch;
use gfsst_core::{Phase, Result};

use super::automaton::Pattern;
use super::layout::{
    Automaton, FIRST_OPEN_STATE, MAX_STRIPE_WARPS, Pick, ReadParams, STRIPE_SLICES,
    STRIPE_WARP_LEN, Shares, TASK_DECODE, TASK_MATCH, TASK_TAKE,
};
use crate::call::{Call, Carver};
use crate::driver::{Kernel, Module, module};
use crate::layout::{GROUP_THREADS, GROUP_WARPS, Offsets, SCAN_THREADS, Stamps, WARP_LANES};
use crate::strings::directory::{ENTRY_LEN, Totals};
use crate::strings::layout::{GROUP_VALUES, STRIPE_VALUES};
use crate::{Gpu, tuning};

static STRIPES: Module = module!("decode_stripes");
static MEASURE_SLICES: Kernel<ReadParams> = Kernel::new(&STRIPES, "measure_slices");
static DECODE_STRIPES: Kernel<ReadParams> = Kernel::new(&STRIPES, "decode_stripes");
static SPREAD: Module = module!("spread_values");
static MEASURE_SPREAD: Kernel<ReadParams> = Kernel::new(&SPREAD, "measure_spread");
static SPREAD_VALUES: Kernel<ReadParams> = Kernel::new(&SPREAD, "spread_values");
static TAKE: Module = module!("take");
static COUNT_SELECTED: Kernel<ReadParams> = Kernel::new(&TAKE, "count_selected");
static LIST_SELECTED: Kernel<ReadParams> = Kernel::new(&TAKE, "list_selected");
static MEASURE_PICKS: Kernel<ReadParams> = Kernel::new(&TAKE, "measure_picks");
static DECODE_PICKS: Kernel<ReadParams> = Kernel::new(&TAKE, "decode_picks");
static MATCHES: Module = module!("matches");
static STEP_SYMBOLS: Kernel<ReadParams> = Kernel::new(&MATCHES, "step_symbols");
static MATCH_VALUES: Kernel<ReadParams> = Kernel::new(&MATCHES, "match_values");
static MATCH_ROWS: Kernel<ReadParams> = Kernel::new(&MATCHES, "match_rows");
static FINISH: Module = module!("finish_reading");
static SCAN_SHARES: Kernel<Shares> = Kernel::new(&FINISH, "scan_shares");
static FINISH_READING: Kernel<ReadParams> = Kernel::new(&FINISH, "finish_reading");

/// `load_sixteen` reads up to this far before the first spare value, and after the last.
const SPARE_PADDING: usize = 32;

/// Runs once the sum of some shares is queued, and may change the parameters of the later kernels.
pub type AfterSum<'a> = &'a mut dyn FnMut(&mut ReadParams, Shares) -> Result<()>;

#[derive(Clone, Copy)]
pub enum Task<'a> {
    Decode,
    Take,
    Filter,
    Match(&'a Pattern),
}

impl Task<'_> {
    /// Lays out the scratch for a column of `totals`, and a result of the rows that `params` has.
    pub fn carve(
        self,
        gpu: Gpu,
        totals: &Totals,
        carver: &mut Carver,
        mut params: ReadParams,
    ) -> ReadParams {
        let mut shares = |rows| {
            let warps = tuning::string_reading_warps(gpu, rows);
            Shares { address: carver.take::<u64>(warps + 1), count: warps as u32, unused: 0 }
        };
        let (rows, slots) = (params.rows as usize, totals.stripes * STRIPE_VALUES);
        params.shares = shares(rows);
        match self {
            Self::Decode => {
                if tuning::slices_stripes(gpu, totals.stripes) {
                    params.slice_lens = carver.take::<u64>(totals.stripes * STRIPE_SLICES);
                }
                if totals.maps_rows {
                    params.picks = carver.take::<u32>(rows);
                    params.value_ends = carver.take::<u32>(slots);
                    let padded = carver.take::<u8>(totals.spare_len + 2 * SPARE_PADDING);
                    params.spare = padded.saturating_add(SPARE_PADDING as u64);
                }
            }
            Self::Take => params.picks = carver.take::<Pick>(rows),
            Self::Filter => {
                params.mask_shares = shares(totals.rows.div_ceil(u8::BITS as usize));
                params.indices = Offsets { address: carver.take::<u64>(rows), width: 8, unused: 0 };
                params.picks = carver.take::<Pick>(rows);
            }
            Self::Match(pattern) => {
                let open_states = pattern.steps.len() - FIRST_OPEN_STATE;
                let byte_steps = carver.take::<u8>(uploaded_len(pattern));
                params.automaton = Automaton {
                    byte_steps,
                    symbol_steps: carver.take::<u8>(open_states * totals.entries),
                    tokens: byte_steps + size_of_val(&pattern.steps[..]) as u64,
                    token_count: pattern.tokens.len() as u64,
                    passing: pattern.passing,
                    is_negated: pattern.is_negated.into(),
                    open_states: open_states as u32,
                };
                params.verdicts = carver.take::<u8>(slots / 8);
            }
        }
        params
    }

    /// # Safety
    ///
    /// `params` must describe a column of `totals` and a result with room for its `rows`, its
    /// `capacity` and any `known_len`. All that it names must be lent to `call`, or outlast it.
    pub unsafe fn launch(
        self,
        call: &mut Call,
        totals: &Totals,
        params: ReadParams,
        after_sum: AfterSum,
    ) -> Result<()> {
        let gpu = call.gpu;
        let mut params = call.scratch(|carver| self.carve(gpu, totals, carver, params))?;
        params.task = match self {
            Self::Decode => TASK_DECODE,
            Self::Take | Self::Filter => TASK_TAKE,
            Self::Match(_) => TASK_MATCH,
        } as u32;
        params.stamps.start = call.clock.start(Phase::Decoding);
        let mut launches = Launches { call, params, after_sum };
        // SAFETY: the caller's promise, and the scratch is laid out for the task.
        Stopwatch::in_span(Phase::Decoding, || unsafe {
            match self {
                Self::Decode => launches.decode(totals),
                Self::Take => launches.take(),
                Self::Filter => launches.list_selected().and_then(|()| launches.take()),
                Self::Match(pattern) => launches.matches(pattern),
            }?;
            launches.params.stamps.end = launches.call.clock.end();
            launches.groups(&FINISH_READING, 1, STRIPE_VALUES)
        })
    }
}

/// The steps and then the tokens, in whole words.
fn uploaded_len(pattern: &Pattern) -> usize {
    (size_of_val(&pattern.steps[..]) + size_of_val(&pattern.tokens[..]))
        .next_multiple_of(size_of::<u64>())
}

/// A call's launches. The safety of each is that of [`Task::launch`], for the task that it belongs to.
struct Launches<'a, 'b> {
    call: &'a mut Call<'b>,
    params: ReadParams,
    after_sum: AfterSum<'a>,
}

impl Launches<'_, '_> {
    unsafe fn decode(&mut self, totals: &Totals) -> Result<()> {
        let gpu = self.call.gpu;
        let mut pieces = totals.stripes;
        if self.params.slice_lens != 0 {
            pieces *= STRIPE_SLICES;
            // SAFETY: it writes a length for each slice.
            unsafe { self.groups(&MEASURE_SLICES, pieces / GROUP_WARPS, GROUP_THREADS) }?;
        }
        let (groups, (warps, entries)) =
            (tuning::stripe_groups(gpu, pieces), share_out_shared_memory(gpu, totals));
        self.params.shared_entries = entries as u32;
        let (shape, shared_len) =
            ((groups, warps * WARP_LANES), warps * STRIPE_WARP_LEN + entries * ENTRY_LEN);
        // SAFETY: the layout was checked on upload, and no stripe is written past its stated length.
        unsafe {
            self.call.stream.launch_with_shared(
                gpu,
                &DECODE_STRIPES,
                shape,
                shared_len,
                &self.params,
            )
        }?;
        self.note_launch(groups);
        if !totals.maps_rows {
            return Ok(());
        }
        // SAFETY: these do nothing after a bad stripe, and write no part past its stated length.
        unsafe {
            self.measure(&MEASURE_SPREAD, self.params.shares)?;
            self.over(&SPREAD_VALUES, self.params.shares)
        }
    }

    unsafe fn list_selected(&mut self) -> Result<()> {
        // SAFETY: nothing is listed unless there is room for all.
        unsafe {
            self.measure(&COUNT_SELECTED, self.params.mask_shares)?;
            self.over(&LIST_SELECTED, self.params.mask_shares)
        }
    }

    unsafe fn take(&mut self) -> Result<()> {
        // SAFETY: the first checks indices and codes, and the second writes only a sound result that fits.
        unsafe {
            self.measure(&MEASURE_PICKS, self.params.shares)?;
            self.over(&DECODE_PICKS, self.params.shares)
        }
    }

    unsafe fn matches(&mut self, pattern: &Pattern) -> Result<()> {
        let ReadParams { automaton, entries, stripes, shares, rows, .. } = self.params;
        if rows == 0 {
            return Ok(());
        }
        let mut bytes = Vec::new();
        append(&mut bytes, pattern.steps.as_flattened())?;
        append(&mut bytes, bytemuck::cast_slice(&pattern.tokens))?;
        resize(&mut bytes, uploaded_len(pattern), 0)?;
        let (gpu, stream) = (self.call.gpu, self.call.stream);
        let staged = self.call.stage(bytes.len())?.put(bytes.as_chunks::<8>().0.iter().copied());
        let steps = automaton.open_states as usize * entries as usize;
        let is_sliced = tuning::slices_stripes(gpu, stripes as usize);
        let warp_values = if is_sliced { WARP_LANES } else { GROUP_VALUES };
        self.params.warp_values = warp_values as u32;
        let groups = stripes as usize * (STRIPE_VALUES / warp_values / GROUP_WARPS);
        // SAFETY: the stage lasts until the call ends, and the steps lead only to states that exist.
        unsafe {
            stream.copy_to_device(automaton.byte_steps, staged)?;
            self.groups(&STEP_SYMBOLS, steps / GROUP_THREADS, GROUP_THREADS)?;
            self.groups(&MATCH_VALUES, groups, GROUP_THREADS)?;
            self.over(&MATCH_ROWS, shares)
        }
    }

    /// Has `kernel` fill `shares`, and adds them up.
    unsafe fn measure(&mut self, kernel: &Kernel<ReadParams>, shares: Shares) -> Result<()> {
        // SAFETY: the scan touches only the shares.
        unsafe {
            self.over(kernel, shares)?;
            self.call.stream.launch_groups(&SCAN_SHARES, 1, SCAN_THREADS, &shares)?;
        }
        (self.after_sum)(&mut self.params, shares)
    }

    /// Gives `kernel` a warp for each of `shares`.
    unsafe fn over(&mut self, kernel: &Kernel<ReadParams>, shares: Shares) -> Result<()> {
        // SAFETY: the caller's.
        unsafe { self.groups(kernel, shares.count as usize / GROUP_WARPS, GROUP_THREADS) }
    }

    unsafe fn groups(
        &mut self,
        kernel: &Kernel<ReadParams>,
        groups: usize,
        threads: usize,
    ) -> Result<()> {
        // SAFETY: the caller's.
        unsafe { self.call.stream.launch_groups(kernel, groups, threads, &self.params) }?;
        self.note_launch(groups);
        Ok(())
    }

    /// Only the first kernel that runs notes the call's start.
    fn note_launch(&mut self, groups: usize) {
        if groups > 0 {
            self.params.stamps = Stamps::zeroed();
        }
    }
}

/// The warps of a group that decodes stripes, and the entries that it keeps in shared memory.
fn share_out_shared_memory(gpu: Gpu, totals: &Totals) -> (usize, usize) {
    /// With fewer, a table in shared memory would not make up for the idle time.
    const LEAST_WARPS: usize = 10;
    let shared_len = tuning::shared_len(gpu);
    let fitting = (shared_len - LEAST_WARPS * STRIPE_WARP_LEN) / ENTRY_LEN;
    // If the largest table stays out, the cache needs the room more than any but FSST's.
    let entries = if totals.most_entries <= fitting { totals.most_entries } else { 512 };
    (((shared_len - entries * ENTRY_LEN) / STRIPE_WARP_LEN).min(MAX_STRIPE_WARPS), entries)
}
