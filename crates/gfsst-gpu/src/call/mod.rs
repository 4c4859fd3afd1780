//! What all calls that never wait have in common: their scratch, the jobs that go to the device,
//! and the outcomes and times that come back.

mod clock;
pub mod outcome;
mod queue;
mod scratch;
mod staging;

use gfsst_core::{Error, Result, Stats};

use self::clock::Clock;
pub use self::queue::Queue;
pub use self::scratch::Carver;
use self::staging::{Stage, Staging};
use crate::common::layout::Reports;
use crate::driver::{Allocation, Completion, Loan, Pinned};
use crate::{Gpu, Outcome, Stream};

/// What a context keeps from call to call.
pub struct Calls {
    pub gpu: Gpu,
    pub done: Completion,
    scratch: Allocation,
    staging: Staging,
    clock: Clock,
    /// Kernels write these over the bus, which spares a copy.
    outcomes: Pinned<Outcome>,
    results: Vec<Result<usize>>,
}

/// One call, while its work is being queued.
pub struct Call<'a> {
    pub gpu: Gpu,
    pub stream: Stream<'a>,
    pub reports: Reports,
    pub clock: &'a mut Clock,
    staging: &'a mut Staging,
    own_scratch: &'a mut Allocation,
    lent_scratch: Option<Loan<'a>>,
}

impl Calls {
    pub fn new(gpu: Gpu) -> Result<Self> {
        let done = Completion::new(gpu)?;
        Ok(Self {
            gpu,
            scratch: Allocation::new(&done),
            staging: Staging::new(&done),
            clock: Clock::new(&done),
            outcomes: Pinned::new(&done),
            results: Vec::new(),
            done,
        })
    }

    /// Has `work` queue a call of `jobs` jobs on `loans`. Its kernels report an outcome for each.
    pub fn queue<'a>(
        &mut self,
        queue: &'a Queue,
        jobs: usize,
        loans: impl Iterator<Item = Loan<'a>> + Clone,
        work: impl FnOnce(&mut Call) -> Result<()>,
    ) -> Result<()> {
        let queued = self.try_queue(queue, jobs, loans, work);
        if queued.is_err() {
            self.clock.clear();
            self.outcomes.resize(0)?;
        }
        queued
    }

    fn try_queue<'a>(
        &mut self,
        queue: &'a Queue,
        jobs: usize,
        loans: impl Iterator<Item = Loan<'a>> + Clone,
        work: impl FnOnce(&mut Call) -> Result<()>,
    ) -> Result<()> {
        let Queue { stream, scratch, outcomes } = queue;
        if let Some(room) = outcomes.as_ref().map(|all| all.len()).filter(|&room| room < jobs) {
            return Err(Error::InvalidArgument(format!("{room} outcomes for {jobs} jobs")));
        }
        stream.check(self.gpu)?;
        self.clock.reset()?;
        self.outcomes.resize(jobs)?;
        if self.done.is_done()? {
            self.staging.clear();
        }
        let (lent_scratch, outcomes) =
            (scratch.as_ref().map(|lent| lent.loan()), outcomes.as_ref().map(|lent| lent.loan()));
        let mut call = Call {
            gpu: self.gpu,
            stream: *stream,
            reports: Reports {
                for_host: self.outcomes.address(0),
                for_device: outcomes.map_or(0, |lent| lent.address),
            },
            clock: &mut self.clock,
            staging: &mut self.staging,
            own_scratch: &mut self.scratch,
            lent_scratch,
        };
        let loans = loans.chain(lent_scratch).chain(outcomes);
        stream.queue(&self.done, loans, || if jobs == 0 { Ok(()) } else { work(&mut call) })
    }

    /// Waits for the last call, and returns the outcome of each of its jobs.
    pub fn outcomes(&mut self) -> Result<&[Outcome]> {
        self.done.wait()?;
        self.clock.collect();
        Ok(&self.outcomes)
    }

    /// As [`Self::outcomes`], in the form of results.
    pub fn results(&mut self) -> Result<&[Result<usize>]> {
        self.outcomes()?;
        self.results.clear();
        reserve(&mut self.results, self.outcomes.len())?;
        self.results.extend(self.outcomes.iter().map(Outcome::result));
        Ok(&self.results)
    }

    /// Waits for the last call, which has one job at most.
    pub fn result(&mut self) -> Result<usize> {
        let none = || Error::InvalidArgument("no call has been queued".into());
        self.outcomes()?.first().ok_or_else(none)?.result()
    }

    pub fn stats(&self) -> &Stats {
        self.clock.stats()
    }
}

impl Call<'_> {
    /// Lays out the call's scratch with `carve`, in the caller's memory or the context's. Once a call.
    pub fn scratch<T>(&mut self, carve: impl Fn(&mut Carver) -> T) -> Result<T> {
        let needed = Carver::measure(&carve);
        let address = match self.lent_scratch {
            None => self.own_scratch.reserve(self.stream, needed)?,
            Some(lent) if lent.len >= needed => lent.address,
            Some(Loan { len, .. }) => {
                let reason = format!("the call needs {needed} bytes of scratch, and has {len}");
                return Err(Error::InvalidArgument(reason));
            }
        };
        Ok(carve(&mut Carver::at(address)))
    }

    /// Room for arrays of `len` bytes in all, which the device can read until the call ends. Once a call.
    pub fn stage(&mut self, len: usize) -> Result<Stage<'_>> {
        self.staging.take(self.stream, len)
    }
}

/// Makes room for `additional` more items, or says that there is none.
pub fn reserve<T>(items: &mut Vec<T>, additional: usize) -> Result<()> {
    let requested = additional.saturating_mul(size_of::<T>()) as u64;
    items.try_reserve(additional).or(Err(Error::OutOfMemory { requested }))
}
