//! Spreads jobs over threads, each with working memory of its own.

use std::error::Error as _;
use std::io;
use std::sync::{LazyLock, Mutex, MutexGuard, PoisonError};

use rayon::prelude::*;

use crate::{Error, Result};

const MAX_THREADS: usize = 1024;

/// The threads of a context.
pub enum Pool {
    /// Only the thread that calls.
    Caller,
    /// Whichever rayon pool is current at each call, or the calling thread if none can start.
    Current,
    /// A pool of the context's own.
    Own(rayon::ThreadPool),
}

impl Pool {
    /// The pool for a `with_threads` option.
    pub fn new(threads: usize) -> Result<Self> {
        Self::check(threads)?;
        match threads {
            0 => Ok(Self::Current),
            1 => Ok(Self::Caller),
            _ => match rayon::ThreadPoolBuilder::new().num_threads(threads).build() {
                Ok(pool) => Ok(Self::Own(pool)),
                Err(error) => {
                    Err(io::Error::other(format!("cannot start {threads} threads: {error}")).into())
                }
            },
        }
    }

    /// Rejects a `with_threads` option that is out of range.
    pub fn check(threads: usize) -> Result<()> {
        if threads > MAX_THREADS {
            let reason = format!("{threads} threads is over the limit of {MAX_THREADS}");
            return Err(Error::InvalidArgument(reason));
        }
        Ok(())
    }

    /// How many threads can share `jobs` jobs. A single job never starts rayon's pool.
    pub fn width(&self, jobs: usize) -> usize {
        match self {
            Self::Current if jobs > 1 && has_current_pool() => {
                rayon::current_num_threads().min(jobs)
            }
            Self::Own(pool) => pool.current_num_threads().min(jobs.max(1)),
            _ => 1,
        }
    }

    /// Runs `work` on each of `jobs`, of which there are about `count`, growing `workers` to suit.
    ///
    /// Jobs start in order, and a started job has a thread, so one may wait for an earlier one.
    pub fn run<W: Default + Send, J>(
        &self,
        workers: &mut Vec<W>,
        count: usize,
        jobs: impl Iterator<Item = J> + Send,
        work: impl Fn(&mut W, J) + Sync,
    ) {
        let width = self.width(count);
        if workers.len() < width {
            workers.resize_with(width, W::default);
        }
        if width == 1 {
            return jobs.for_each(|job| work(&mut workers[0], job));
        }
        let queue = Mutex::new(jobs);
        let next = || lock(&queue).next();
        let mut drain = || {
            workers[..width].par_iter_mut().with_max_len(1).for_each(|worker| {
                while let Some(job) = next() {
                    work(worker, job);
                }
            });
        };
        match self {
            Self::Own(pool) => pool.install(drain),
            _ => drain(),
        }
    }
}

/// Starts rayon's global pool if it is needed. Left to itself, rayon panics when threads are refused.
fn has_current_pool() -> bool {
    static HAS_GLOBAL: LazyLock<bool> = LazyLock::new(|| {
        // The error for a pool that was started earlier has no source.
        let refusal = rayon::ThreadPoolBuilder::new().build_global().err();
        refusal.is_none_or(|error| error.source().is_none())
    });
    rayon::current_thread_index().is_some() || *HAS_GLOBAL
}

/// Locks `mutex`. Poison is ignored, since rayon passes the panic behind it on to the caller.
pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
