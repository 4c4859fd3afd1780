//! The choice between the CPU and the GPU.

use gfsst_core::internal::context::Stopwatch;

use crate::gpu::Gpu;
use crate::{Error, Result, Stats};

/// Where work on host memory runs. The output is the same on all.
///
/// [`CompressOptions::with_device`](crate::CompressOptions::with_device) chooses among several GPUs.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Backend {
    /// The GPU where it should save more time than the transfer costs, and otherwise the CPU.
    /// If the GPU is missing or fails, the CPU does the work.
    #[default]
    Auto,
    /// The CPU. The CUDA driver is never loaded.
    Cpu,
    /// The GPU. Making a context fails if there is none.
    Gpu,
}

// Estimates for `Auto`, in seconds and bytes. They need only be right within a factor of two.
/// What one CPU thread compresses in a second.
pub(crate) const COMPRESS_RATE: f64 = 1.5e9;
/// What one CPU thread decompresses in a second.
pub(crate) const DECOMPRESS_RATE: f64 = 5e9;
/// Raw bytes that one thread moves through pinned memory in a second, their stored form included.
const STAGING_RATE: f64 = 6e9;
/// PCIe 4.0 with 16 lanes.
const BUS_RATE: f64 = 20e9;
const CALL_TIME: f64 = 200e-6;
/// Starting the driver and pinning buffers.
const START_TIME: f64 = 0.5;

/// The time that the GPU should save on `len` raw bytes. It is negative where it would lose.
pub(crate) fn time_saved(len: usize, cpu_rate: f64, threads: usize) -> f64 {
    let (len, threads) = (len as f64, threads as f64);
    len / (cpu_rate * threads) - len / BUS_RATE.min(STAGING_RATE * threads) - CALL_TIME
}

/// A backend with its GPU context, which `Auto` opens once that has become worth it.
pub(crate) struct Offload<Context, Options> {
    backend: Backend,
    device: usize,
    options: Options,
    open: fn(Gpu, &Options) -> Result<Context>,
    context: Option<Context>,
    /// What the GPU would have saved so far, had it been open.
    forgone: f64,
    results: Vec<Result<usize>>,
    stats: Option<Stats>,
}

impl<Context: AsMut<Stopwatch>, Options> Offload<Context, Options> {
    pub fn new(
        backend: Backend,
        device: usize,
        options: Options,
        open: fn(Gpu, &Options) -> Result<Context>,
    ) -> Result<Self> {
        let context = match backend {
            Backend::Gpu => Some(open(Gpu::new(device)?, &options)?),
            Backend::Auto | Backend::Cpu => None,
        };
        Ok(Self {
            backend,
            device,
            options,
            open,
            context,
            forgone: 0.0,
            results: Vec::new(),
            stats: None,
        })
    }

    pub fn backend(&self) -> Backend {
        self.backend
    }

    /// Whether calls may go to the GPU from now on.
    pub fn is_open(&self) -> bool {
        self.context.is_some()
    }

    /// Those of the last call, if the GPU made it.
    pub fn stats(&self) -> Option<&Stats> {
        self.stats.as_ref()
    }

    /// Those of the last batch that the GPU ran.
    pub fn results(&self) -> &[Result<usize>] {
        &self.results
    }

    /// Starts a call on which the GPU would save `time_saved` seconds. Returns whether it takes it.
    pub fn takes(&mut self, time_saved: f64) -> bool {
        self.stats = None;
        if self.backend != Backend::Auto || time_saved <= 0.0 {
            return self.backend == Backend::Gpu;
        }
        self.forgone += time_saved;
        if self.context.is_none() && self.forgone >= START_TIME {
            match Gpu::new(self.device).and_then(|gpu| (self.open)(gpu, &self.options)) {
                Ok(context) => self.context = Some(context),
                Err(error) => self.give_up(&error),
            }
        }
        self.is_open()
    }

    /// Runs a call that [`Self::takes`] took. Returns `None` if it is left to the CPU after all.
    pub fn run<T>(&mut self, work: impl FnOnce(&mut Context) -> Result<T>) -> Option<Result<T>> {
        let context = self.context.as_mut()?;
        let result = work(context);
        self.stats = Some(context.as_mut().take());
        match result {
            Err(error) if self.backend == Backend::Auto && is_gpu_failure(&error) => {
                self.give_up(&error);
                None
            }
            result => Some(result),
        }
    }

    /// As [`Self::run`], for a batch that pushes its results. Returns whether the GPU ran it.
    pub fn run_batch(&mut self, work: impl FnOnce(&mut Context, &mut Vec<Result<usize>>)) -> bool {
        let mut results = std::mem::take(&mut self.results);
        results.clear();
        let outcome = self.run(|context| {
            work(context, &mut results);
            let failure = results.iter().find(|result| result.as_ref().is_err_and(is_gpu_failure));
            failure.cloned().unwrap_or(Ok(0))
        });
        self.results = results;
        outcome.is_some()
    }

    fn give_up(&mut self, error: &Error) {
        tracing::debug!(%error, "using the CPU from now on");
        (self.backend, self.context, self.stats) = (Backend::Cpu, None, None);
    }
}

fn is_gpu_failure(error: &Error) -> bool {
    matches!(
        error,
        Error::Gpu(_)
            | Error::GpuUnavailable(_)
            | Error::OutOfDeviceMemory { .. }
            | Error::OutOfMemory { .. }
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_gpu_pays_only_for_large_input_on_few_threads() {
        assert!(time_saved(1 << 30, COMPRESS_RATE, 2) > 0.0);
        assert!(time_saved(64 << 10, COMPRESS_RATE, 1) < 0.0);
        assert!(time_saved(1 << 30, COMPRESS_RATE, 32) < 0.0);
        assert!(time_saved(1 << 30, DECOMPRESS_RATE, 8) < 0.0);
    }

    #[cfg(feature = "gpu")]
    #[test]
    fn auto_opens_the_gpu_once_it_pays_and_leaves_it_when_it_fails() {
        gfsst_emulator::install();
        let mut offload =
            Offload::new(Backend::Auto, 0, (), |_, ()| Ok(Box::<Stopwatch>::default())).unwrap();
        assert!(!offload.takes(0.6 * START_TIME));
        assert!(offload.takes(0.6 * START_TIME));
        assert!(!offload.takes(-1e-6));

        let damage = Error::Truncated { offset: 0 };
        assert_eq!(offload.run(|_| Err::<(), _>(damage.clone())), Some(Err(damage)));
        assert!(offload.takes(1e-6));
        assert_eq!(offload.run(|_| Err::<(), _>(Error::OutOfDeviceMemory { requested: 1 })), None);
        assert!(!offload.takes(START_TIME));
    }
}
