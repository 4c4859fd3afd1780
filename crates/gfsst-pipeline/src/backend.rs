//! The choice between the CPU and the GPU.

use gfsst_codec::stats::Stopwatch;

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

/// A backend with its GPU context, which `Auto` opens once that has become worth it.
pub(crate) struct Offload<Context, Options> {
    backend: Backend,
    device: usize,
    options: Options,
    open: fn(Gpu, &Options) -> Result<Context>,
    context: Option<Context>,
    /// What opening the context and its first call cost, in seconds.
    start_time: f64,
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
        start_time: f64,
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
            start_time,
            forgone: 0.0,
            results: Vec::new(),
            stats: None,
        })
    }

    pub fn backend(&self) -> Backend {
        self.backend
    }

    /// Turns [`Backend::Gpu`] into an `Auto` that has opened its GPU.
    #[cfg(all(test, feature = "gpu"))]
    pub fn become_auto(&mut self) {
        self.backend = Backend::Auto;
    }

    /// Whether calls may go to the GPU from now on.
    pub fn is_open(&self) -> bool {
        self.context.is_some()
    }

    pub fn context(&mut self) -> Option<&mut Context> {
        self.context.as_mut()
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
    pub fn takes(&mut self, time_saved: impl FnOnce() -> f64) -> bool {
        self.stats = None;
        let time_saved = if self.backend == Backend::Auto { time_saved() } else { 0.0 };
        if time_saved <= 0.0 {
            return self.backend == Backend::Gpu;
        }
        self.forgone += time_saved;
        if self.context.is_none() && self.forgone >= self.start_time {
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

pub(crate) fn is_gpu_failure(error: &Error) -> bool {
    matches!(
        error,
        Error::Gpu(_)
            | Error::GpuUnavailable(_)
            | Error::OutOfDeviceMemory { .. }
            | Error::OutOfMemory { .. }
    )
}

#[cfg(all(test, feature = "gpu"))]
mod tests {
    use super::*;

    const START_TIME: f64 = 2.0;

    #[test]
    fn auto_opens_the_gpu_once_it_pays_and_leaves_it_when_it_fails() {
        gfsst_emulator::install();
        let mut offload =
            Offload::new(Backend::Auto, 0, (), |_, ()| Ok(Box::<Stopwatch>::default()), START_TIME)
                .unwrap();
        assert!(!offload.takes(|| 0.6 * START_TIME));
        assert!(offload.takes(|| 0.6 * START_TIME));
        assert!(!offload.takes(|| -1e-6));

        let damage = Error::Truncated { offset: 0 };
        assert_eq!(offload.run(|_| Err::<(), _>(damage.clone())), Some(Err(damage)));
        assert!(offload.takes(|| 1e-6));
        assert_eq!(offload.run(|_| Err::<(), _>(Error::OutOfDeviceMemory { requested: 1 })), None);
        assert!(!offload.takes(|| START_TIME));
    }
}
