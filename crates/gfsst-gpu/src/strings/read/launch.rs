//! Queues the kernels of a reading call. Decoding, gathering and matching share these steps.

use bytemuck::{Pod, Zeroable};
use gfsst_core::{Phase, Result};

use super::layout::{FinishParams, StringsView, WarpSums};
use crate::call::{Call, Carver};
use crate::common::layout::{GROUP_THREADS, GROUP_WARPS, SCAN_THREADS, Stamps};
use crate::driver::{Kernel, Module, module};
use crate::strings::directory::Totals;
use crate::strings::layout::STRIPE_VALUES;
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
    pub totals: &'a Totals,
    pub column: StringsView,
    /// The address of the context's `ReadState`.
    pub state: u64,
    /// Whether a kernel has been told to record the time at which the call starts.
    pub is_clock_started: bool,
}

impl Launcher<'_, '_> {
    /// The stamps for a launch of `groups` groups. Only the first kernel that runs starts the clock.
    pub fn stamps(&mut self, groups: usize) -> Stamps {
        if self.is_clock_started || groups == 0 {
            return Stamps::zeroed();
        }
        self.is_clock_started = true;
        Stamps { start: self.call.clock.start(Phase::Decoding), end: 0 }
    }

    /// Launches `kernel` with at least `warps` warps, and the parameters that `params` makes.
    pub unsafe fn launch<P: Pod>(
        &mut self,
        kernel: &Kernel<P>,
        warps: usize,
        params: impl FnOnce(Stamps) -> P,
    ) -> Result<()> {
        let groups = warps.div_ceil(GROUP_WARPS);
        let params = params(self.stamps(groups));
        // SAFETY: the caller's promise.
        unsafe { self.call.stream.launch_groups(kernel, groups, GROUP_THREADS, &params) }
    }

    /// Launches `kernel`, whose warps each write one of `sums`, and then the prefix sum over those.
    pub unsafe fn launch_and_scan<P: Pod>(
        &mut self,
        kernel: &Kernel<P>,
        sums: WarpSums,
        params: impl FnOnce(Stamps) -> P,
    ) -> Result<()> {
        // SAFETY: the caller's promise, and the scan touches only the sums.
        unsafe {
            self.launch(kernel, sums.count as usize, params)?;
            self.call.stream.launch_groups(&SCAN_WARP_SUMS, 1, SCAN_THREADS, &sums)
        }
    }

    /// Launches the kernel that reports the call's outcomes. `result` describes what was written.
    pub unsafe fn finish(&mut self, result: FinishParams) -> Result<()> {
        let start = self.stamps(1).start;
        let params = FinishParams {
            reports: self.call.reports,
            stamps: Stamps { start, end: self.call.clock.end() },
            state: self.state,
            column: self.column,
            ..result
        };
        // SAFETY: the caller's promise.
        unsafe { self.call.stream.launch_groups(&FINISH_READING, 1, STRIPE_VALUES, &params) }
    }
}
