//! Keeps calls that never wait safe, even if the caller forgets them.
//!
//! A context records its [`Completion`] after each call, and leaves it in the [`Fence`] of each
//! buffer that the call used. A later call that reads the buffer follows its last writer, and one that
//! writes it also follows the readers since then. A stream waits without holding up the host, and the
//! host waits before it touches the contents. A context's calls run in order, so a later record of its
//! completion covers the earlier ones.

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::{Arc, Mutex};

use gfsst_codec::pool::lock;
use gfsst_core::Result;

use super::device::check_process;
use super::{Event, Gpu, Loan, OnExit, Owner, Stream};

/// More contexts than a device runs side by side.
const MANY_READERS: usize = 128;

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

    pub fn gpu(&self) -> Gpu {
        self.0.event.gpu()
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
        check_process()?;
        let recorded = self.0.recorded.load(Acquire);
        let is_done = recorded <= self.0.ended.load(Acquire) || has_ended(&self.0.event)?;
        if is_done {
            self.0.ended.fetch_max(recorded, Release);
        }
        Ok(is_done)
    }

    /// The ticket of the latest call.
    fn ticket(&self) -> Ticket {
        Ticket { completion: self.clone(), pass: self.0.recorded.load(Acquire) }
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

/// The end of one call of a context. Waiting for it may also wait for the context's later calls.
#[derive(Clone)]
pub struct Ticket {
    completion: Completion,
    /// The pass in which the call was recorded. The largest number stands for the latest call.
    pass: u64,
}

impl Ticket {
    /// Whether the host has seen the call end. It does not ask the driver.
    pub fn is_known_to_have_ended(&self) -> bool {
        let Mark { recorded, ended, .. } = &*self.completion.0;
        self.pass.min(recorded.load(Acquire)) <= ended.load(Acquire)
    }

    pub fn has_ended(&self) -> Result<bool> {
        Ok(self.is_known_to_have_ended() || self.completion.is_done()?)
    }

    pub fn wait(&self) -> Result<()> {
        if self.is_known_to_have_ended() { Ok(()) } else { self.completion.wait() }
    }

    /// An event that follows the call.
    pub fn event(&self) -> &Event {
        &self.completion.0.event
    }
}

/// The queued calls that may be using a buffer.
pub struct Fence {
    gpu: Gpu,
    users: Mutex<Users>,
    visited_to_read: Visited,
    visited_to_write: Visited,
}

#[derive(Default)]
struct Users {
    writer: Option<Ticket>,
    /// Those since the writer, with one for each context at most.
    readers: Vec<Ticket>,
}

impl Users {
    /// The calls that may still be running, and that a read or a write must follow.
    fn before(&self, is_write: bool) -> impl Iterator<Item = &Ticket> {
        let readers = if is_write { &self.readers[..] } else { &[] };
        self.writer.iter().chain(readers).filter(|call| !call.is_known_to_have_ended())
    }

    /// Adds `call`, which follows all that [`Self::before`] gives for it.
    fn add(&mut self, call: Ticket, is_write: bool) {
        if is_write {
            self.readers.clear();
            self.writer = Some(call);
        } else {
            // Contexts that were dropped without a wait would pile up, unless the driver is asked.
            let is_crowded = self.readers.len() >= MANY_READERS;
            self.readers.retain(|reader| {
                let has_ended =
                    reader.is_known_to_have_ended() || is_crowded && reader.has_ended() == Ok(true);
                !has_ended && !Arc::ptr_eq(&reader.completion.0, &call.completion.0)
            });
            self.readers.push(call);
        }
    }
}

/// The fence of a buffer that no call has used.
impl From<Gpu> for Fence {
    fn from(gpu: Gpu) -> Self {
        Self {
            gpu,
            users: Mutex::default(),
            visited_to_read: Visited::default(),
            visited_to_write: Visited::default(),
        }
    }
}

/// The fence of a context's own buffer, which any of its calls may use.
impl From<&Completion> for Fence {
    fn from(completion: &Completion) -> Self {
        let fence = Self::from(completion.gpu());
        lock(&fence.users).writer = Some(Ticket { completion: completion.clone(), pass: u64::MAX });
        fence
    }
}

impl Fence {
    pub fn gpu(&self) -> Gpu {
        self.gpu
    }

    /// Waits until the host may read the buffer.
    pub fn wait_to_read(&self) -> Result<()> {
        self.wait(false)
    }

    /// Waits until the host may write the buffer.
    pub fn wait_to_write(&self) -> Result<()> {
        self.wait(true)
    }

    fn wait(&self, is_write: bool) -> Result<()> {
        check_process()?;
        let next = || {
            let _between_passes = self.gpu.passes();
            lock(&self.users).before(is_write).next().cloned()
        };
        std::iter::from_fn(next).try_for_each(|call| call.wait())
    }

    /// The calls that may still be using the buffer, which is being freed.
    pub(super) fn pending(&self) -> Vec<Ticket> {
        let fixed = |call: &Ticket| match call.pass {
            u64::MAX => call.completion.ticket(),
            _ => call.clone(),
        };
        lock(&self.users).before(true).map(fixed).collect()
    }

    fn visited(&self, is_write: bool) -> &Visited {
        if is_write { &self.visited_to_write } else { &self.visited_to_read }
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
    /// the last call of `done`'s context and the calls that the loans' fences name, and `done` then
    /// marks its end. The host waits for it only after an error or a panic, or for memory of cudarc.
    pub(crate) fn queue<'a, T>(
        self,
        done: &Completion,
        loans: impl IntoIterator<Item = Loan<'a>, IntoIter: Clone>,
        work: impl FnOnce() -> Result<T>,
    ) -> Result<T> {
        let (gpu, loans) = (done.gpu(), loans.into_iter());
        let fences = |pass| {
            loans.clone().filter_map(move |Loan { owner, is_written, .. }| match owner {
                Owner::Buffer(fence) | Owner::Pinned(fence)
                    if fence.visited(is_written).first_in(pass) =>
                {
                    Some((fence, is_written))
                }
                _ => None,
            })
        };
        let follow_fences = |pass| {
            fences(pass).try_for_each(|(fence, is_written)| {
                let follow = |call: &Ticket| call.completion.precede(self, pass);
                lock(&fence.users).before(is_written).try_for_each(follow)
            })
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
            // Another thread may have queued a call on another part of a buffer meanwhile. If ours
            // writes, it takes that call's place in the fence, and so must come after it.
            let pass = passes.next();
            if pass != opening + 1 {
                follow_fences(pass)?;
            }
            done.0.event.record(self)?;
            done.0.recorded.store(pass, Release);
            for (fence, is_written) in fences(passes.next()) {
                lock(&fence.users).add(done.ticket(), is_written);
            }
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
    fn a_write_keeps_the_call_that_was_queued_while_another_call_was_open() {
        gfsst_emulator::run_alone(|| {
            let gpu = Gpu::new(0).unwrap();
            let [outer, inner] = [(); 2].map(|()| OwnedStream::new(gpu).unwrap());
            let [mut halves, new] = [&b"north -----"[..], b"south"]
                .map(|words| DeviceBuffer::from_host(gpu, words).unwrap());
            let (first, second) = halves.slice_mut(..).unwrap().split_at(6).unwrap();
            let meanwhile = || inner.copy(new.slice(..)?, second);
            outer
                .as_stream()
                .queue(&Completion::new(gpu).unwrap(), [first.loan()], meanwhile)
                .unwrap();
            assert_eq!(halves.to_host(..).unwrap(), b"north south");
        });
    }
}
