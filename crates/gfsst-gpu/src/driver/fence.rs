//! Keeps calls that never wait safe, even if the caller forgets them.
//!
//! A context records its [`Completion`] after each call, and leaves it in the [`Fence`] of each
//! buffer that the call used. Whoever uses such a buffer next waits for that: a stream without
//! holding up the host, and the host before it touches the contents. A context's calls run in
//! order, so a later record of its completion covers the earlier ones.

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::{Arc, Mutex};

use gfsst_core::Result;
use gfsst_core::internal::context::lock;

use super::{Event, Gpu, Loan, OnExit, Owner, Stream};

/// The end of a context's latest call. Clones are the same completion.
#[derive(Clone)]
pub struct Completion(Arc<Mark>);

struct Mark {
    event: Event,
    /// The pass of the event's latest record, and the latest whose end the host has seen.
    recorded: AtomicU64,
    ended: AtomicU64,
    visited: Visited,
}

impl Completion {
    pub fn new(gpu: Gpu) -> Result<Self> {
        let (recorded, ended, visited) = Default::default();
        Ok(Self(Arc::new(Mark { event: Event::new(gpu)?, recorded, ended, visited })))
    }

    /// Waits for the call, unless its end has been seen already.
    pub fn wait(&self) -> Result<()> {
        self.observe(|event| event.wait().map(|()| true)).map(drop)
    }

    /// Runs `work`, and then waits for the call however that ends.
    pub fn wait_after<T>(&self, work: impl FnOnce() -> Result<T>) -> Result<T> {
        let _on_failure = OnExit(|| drop(self.wait()));
        work().and_then(|value| self.wait().map(|()| value))
    }

    /// Whether the call has ended.
    pub fn is_done(&self) -> Result<bool> {
        self.observe(Event::is_done)
    }

    fn observe(&self, has_ended: impl FnOnce(&Event) -> Result<bool>) -> Result<bool> {
        let recorded = self.0.recorded.load(Acquire);
        let is_done = recorded <= self.0.ended.load(Acquire) || has_ended(&self.0.event)?;
        if is_done {
            self.0.ended.fetch_max(recorded, Release);
        }
        Ok(is_done)
    }

    /// Makes `stream` wait for the call, once in each `pass`.
    fn precede(&self, stream: Stream, pass: u64) -> Result<()> {
        let Mark { event, recorded, ended, visited } = &*self.0;
        if recorded.load(Acquire) > ended.load(Acquire) && visited.first_in(pass) {
            stream.wait_for(event)?;
        }
        Ok(())
    }
}

/// The end of the last queued call that used a buffer.
pub struct Fence {
    gpu: Gpu,
    last: Mutex<Option<Completion>>,
    visited: Visited,
}

impl Fence {
    pub fn new(gpu: Gpu) -> Self {
        Self { gpu, last: Mutex::new(None), visited: Visited::default() }
    }

    pub fn gpu(&self) -> Gpu {
        self.gpu
    }

    /// Waits for every call that has been queued on the buffer.
    pub fn wait(&self) -> Result<()> {
        let last = {
            let _between_passes = self.gpu.passes();
            lock(&self.last).clone()
        };
        last.as_ref().map_or(Ok(()), Completion::wait)
    }
}

impl std::fmt::Debug for Fence {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.gpu.fmt(f)
    }
}

/// The last pass that came by, so that a thousand slices of one buffer cost no more than one.
#[derive(Default)]
struct Visited(AtomicU64);

impl Visited {
    fn first_in(&self, pass: u64) -> bool {
        // The device's lock on passes orders these.
        let is_first = self.0.load(Relaxed) != pass;
        self.0.store(pass, Relaxed);
        is_first
    }
}

impl Stream<'_> {
    /// Runs a call's `work`, which queues on this stream what may still be running on return.
    ///
    /// `loans` are all of the caller's memory that it uses, and are checked first. The work follows
    /// the last call of `done`'s context and every call queued on those loans, and `done` then marks
    /// its end. The host waits for it only after an error or a panic, or for memory of cudarc.
    pub(crate) fn queue<'a, T>(
        self,
        done: &Completion,
        loans: impl IntoIterator<Item = Loan<'a>, IntoIter: Clone>,
        work: impl FnOnce() -> Result<T>,
    ) -> Result<T> {
        let (gpu, loans) = (done.0.event.gpu(), loans.into_iter());
        let fences = |pass| {
            loans.clone().filter_map(move |loan| match loan.owner {
                Owner::Buffer(fence) | Owner::Pinned(fence) if fence.visited.first_in(pass) => {
                    Some(fence)
                }
                _ => None,
            })
        };
        let follow_fences = |pass| {
            let follow = |last: &Completion| last.precede(self, pass);
            fences(pass).try_for_each(|fence| lock(&fence.last).as_ref().map_or(Ok(()), follow))
        };
        loans.clone().try_for_each(|loan| loan.check(gpu, self))?;
        self.run(gpu, || {
            let opening = {
                let mut passes = gpu.passes();
                let pass = passes.next();
                done.precede(self, pass).and_then(|()| follow_fences(pass))?;
                pass
            };
            let value = work()?;

            let mut passes = gpu.passes();
            // Another thread may have queued a read of the same memory meanwhile. Our completion
            // takes the place of its own in the fence, and so must come after it.
            let pass = passes.next();
            if pass != opening + 1 {
                follow_fences(pass)?;
            }
            done.0.event.record(self)?;
            done.0.recorded.store(pass, Release);
            fences(passes.next()).for_each(|fence| *lock(&fence.last) = Some(done.clone()));
            drop(passes);

            if loans.clone().any(|loan| matches!(loan.owner, Owner::Cudarc { .. })) {
                done.wait()?;
            }
            Ok(value)
        })
    }
}

/// Numbers the passes over a device's fences. Its lock lets one happen at a time.
#[derive(Default)]
pub(super) struct Passes(u64);

impl Passes {
    fn next(&mut self) -> u64 {
        self.0 += 1;
        self.0
    }
}

#[cfg(test)]
mod tests {
    use std::panic::{AssertUnwindSafe, catch_unwind};

    use super::*;
    use crate::driver::device::current_context;
    use crate::driver::{Pinned, StreamHandle};
    use crate::{DeviceBuffer, OwnedStream};

    #[test]
    fn a_panic_waits_for_queued_work_and_restores_the_context() {
        gfsst_emulator::install();
        let gpu = Gpu::new(0).unwrap();
        let (stream, done) = (StreamHandle::new(gpu).unwrap(), Completion::new(gpu).unwrap());
        let (device, mut host) =
            (DeviceBuffer::from_host(gpu, b"north").unwrap(), Pinned::new(gpu));
        host.resize(5).unwrap();
        let work = || -> Result<()> {
            // SAFETY: both sides have five bytes, and `queue` waits after a panic.
            unsafe { stream.get().copy_to_host::<u8>(&mut host, device.address()) }?;
            panic!("on purpose");
        };
        assert!(catch_unwind(AssertUnwindSafe(|| stream.get().queue(&done, [], work))).is_err());
        assert_eq!(&*host, b"north");
        assert!(current_context().unwrap().is_null());
    }

    #[test]
    fn a_fence_keeps_a_read_that_was_queued_while_another_call_was_open() {
        gfsst_emulator::run_alone(|| {
            let gpu = Gpu::new(0).unwrap();
            let [outer, inner, writer] = [(); 3].map(|()| OwnedStream::new(gpu).unwrap());
            let [mut shared, mut copy, new] = [b"north", b"-----", b"south"]
                .map(|word| DeviceBuffer::from_host(gpu, word).unwrap());
            let (source, done) = (shared.slice(..).unwrap(), Completion::new(gpu).unwrap());
            let meanwhile = || inner.copy(source, copy.slice_mut(..)?);
            outer.as_stream().queue(&done, [source.loan()], meanwhile).unwrap();
            assert!(!done.is_done().unwrap());
            writer.copy(new.slice(..).unwrap(), shared.slice_mut(..).unwrap()).unwrap();
            assert_eq!(
                [shared, copy].map(|buffer| buffer.to_host(..).unwrap()),
                [b"south", b"north"]
            );
            assert!(done.is_done().unwrap());
        });
    }
}
