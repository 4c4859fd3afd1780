//! Queues the kernels of a reading call. Decoding, gathering and matching share these steps.

use bytemuck::{Pod, Zeroable};
use gfsst_core::{Phase, Result};

use super::layout::{FinishParams, Reading, WarpSums};
use super::scope::Scope;
use crate::call::{Call, Carver};
use crate::common::layout::{GROUP_THREADS, GROUP_WARPS, SCAN_THREADS, Stamps};
use crate::driver::{Kernel, Module, module};
use crate::strings::layout::{Part, STRIPE_VALUES};
use crate::{Gpu, tuning};

static FINISH: Module = module!("finish_reading");
static SCAN_WARP_SUMS: Kernel<WarpSums> = Kernel::new(&FINISH, "scan_warp_sums");
static FINISH_READING: Kernel<FinishParams> = Kernel::new(&FINISH, "finish_reading");

/// Lays out the scratch for a sum over `rows` rows, which also fixes how many warps share them.
pub fn carve_sums(gpu: Gpu, carver: &mut Carver, rows: usize) -> WarpSums {
    let warps = tuning::string_reading_warps(gpu, rows);
    WarpSums { address: carver.take::<u64>(warps + 1), count: warps as u32, unused: 0 }
}

/// A call on one column, while its kernels are being queued.
///
/// Each launch is unsafe for the same reason: all memory that the kernel's parameters name must be
/// as large as they say, and must be lent to the call or outlast it.
pub struct Launcher<'a, 'b> {
    pub call: &'a mut Call<'b>,
    pub scope: &'a Scope<'a>,
    /// The address of the context's `ReadState`.
    pub state: u64,
    /// The address of the scope's parts, once [`Self::scratch`] has listed them.
    parts: u64,
    /// Whether a kernel has been told to record the time at which the call starts.
    is_clock_started: bool,
}

impl<'a, 'b> Launcher<'a, 'b> {
    pub fn new(call: &'a mut Call<'b>, scope: &'a Scope, state: u64) -> Self {
        Self { call, scope, state, parts: 0, is_clock_started: false }
    }

    /// Lays out the call's scratch with `carve`, and lists the scope's parts there if the column's own
    /// list will not do. Call it once, before any launch.
    pub fn scratch<T>(&mut self, carve: impl Fn(&mut Carver) -> T) -> Result<T> {
        let (scope, stream) = (self.scope, self.call.stream);
        let (parts, carved) =
            self.call.scratch(|carver| (scope.carve_parts(carver), carve(carver)))?;
        self.parts = parts;
        if let Some(relisted) = scope.relisted() {
            let staged = self.call.stage(relisted.len() * size_of::<Part>())?.put(relisted);
            // SAFETY: the scratch has room for the parts, and the stage lasts until the call ends.
            unsafe { stream.copy_to_device(parts, staged) }?;
        }
        Ok(carved)
    }

    /// What to tell a launch of `groups` groups. Only the first kernel that runs starts the clock.
    pub fn reading(&mut self, groups: usize) -> Reading {
        let mut stamps = Stamps::zeroed();
        if !self.is_clock_started && groups > 0 {
            self.is_clock_started = true;
            stamps.start = self.call.clock.start(Phase::Decoding);
        }
        Reading {
            stamps,
            state: self.state,
            parts: self.parts,
            first_row: self.scope.first_row as u64,
            rows: self.scope.rows as u64,
            part_count: self.scope.parts.len() as u32,
            unused: 0,
        }
    }

    /// Launches `kernel` with at least `warps` warps, and the parameters that `params` makes.
    pub unsafe fn launch<P: Pod>(
        &mut self,
        kernel: &Kernel<P>,
        warps: usize,
        params: impl FnOnce(Reading) -> P,
    ) -> Result<()> {
        // SAFETY: the caller's promise.
        unsafe { self.launch_groups(kernel, (warps.div_ceil(GROUP_WARPS), GROUP_THREADS), params) }
    }

    /// Launches `groups` of `threads`.
    pub unsafe fn launch_groups<P: Pod>(
        &mut self,
        kernel: &Kernel<P>,
        (groups, threads): (usize, usize),
        params: impl FnOnce(Reading) -> P,
    ) -> Result<()> {
        let params = params(self.reading(groups));
        // SAFETY: the caller's promise.
        unsafe { self.call.stream.launch_groups(kernel, groups, threads, &params) }
    }

    /// Launches `groups` of `threads`, each with `shared_len` bytes of dynamic shared memory.
    pub unsafe fn launch_with_shared<P: Pod>(
        &mut self,
        kernel: &Kernel<P>,
        (groups, threads): (usize, usize),
        shared_len: usize,
        params: impl FnOnce(Reading) -> P,
    ) -> Result<()> {
        let params = params(self.reading(groups));
        let Call { gpu, stream, .. } = *self.call;
        // SAFETY: the caller's promise.
        unsafe { stream.launch_with_shared(gpu, kernel, (groups, threads), shared_len, &params) }
    }

    /// Launches `kernel`, whose warps each write one of `sums`, and then the prefix sum over those.
    pub unsafe fn launch_and_scan<P: Pod>(
        &mut self,
        kernel: &Kernel<P>,
        sums: WarpSums,
        params: impl FnOnce(Reading) -> P,
    ) -> Result<()> {
        // SAFETY: the caller's promise, and the scan touches only the sums.
        unsafe {
            self.launch(kernel, sums.count as usize, params)?;
            self.call.stream.launch_groups(&SCAN_WARP_SUMS, 1, SCAN_THREADS, &sums)
        }
    }

    /// Launches the kernel that reports the call's outcomes. `result` describes what was written.
    pub unsafe fn finish(&mut self, result: FinishParams) -> Result<()> {
        let mut call = self.reading(1);
        call.stamps.end = self.call.clock.end();
        let params = FinishParams { call, reports: self.call.reports, ..result };
        // SAFETY: the caller's promise.
        unsafe { self.call.stream.launch_groups(&FINISH_READING, 1, STRIPE_VALUES, &params) }
    }
}
