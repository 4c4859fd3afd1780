//! Spreads jobs over threads, each with working memory of its own.
//!
//! A forked child has its parent's pools but not their threads. There all contexts share a new pool.

use std::cmp::Ordering;
use std::error::Error as _;
use std::sync::atomic::{AtomicU32, Ordering::SeqCst};
use std::sync::{LazyLock, Mutex, MutexGuard, PoisonError};
use std::{io, process};

use once_cell::race::OnceBox;
use rayon::prelude::*;
use rayon::{ThreadPool, ThreadPoolBuilder};

use crate::{Error, Result};

const MAX_THREADS: usize = 1024;
/// Fewer items than this are sorted sooner than other threads wake.
const MIN_PARALLEL_SORT: usize = 32 << 10;

/// The threads of a context.
pub enum Pool {
    /// Only the thread that calls.
    Caller,
    /// Whichever rayon pool is current at each call, or the calling thread if none can start.
    Current,
    /// A pool of the context's own.
    Own(OwnPool),
}

/// A rayon pool, with the id of the process that started its threads.
pub struct OwnPool(Option<ThreadPool>, u32);

impl Drop for OwnPool {
    fn drop(&mut self) {
        if self.1 != process::id() {
            // This is a forked child. Dropping the pool would take locks that the parent's threads
            // may have held at the fork.
            std::mem::forget(self.0.take());
        }
    }
}

/// Where work can run in this process, after allowing for forks and for threads that failed to
/// start.
enum Threads<'a> {
    Caller,
    Current,
    Of(&'a ThreadPool),
}

impl Pool {
    /// The pool for a `with_threads` option.
    pub fn new(threads: usize) -> Result<Self> {
        Self::check(threads)?;
        match threads {
            0 => Ok(Self::Current),
            1 => Ok(Self::Caller),
            _ => match ThreadPoolBuilder::new().num_threads(threads).build() {
                Ok(pool) => Ok(Self::Own(OwnPool(Some(pool), process::id()))),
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
        let most = match self {
            Self::Own(OwnPool(Some(pool), _)) => jobs.min(pool.current_num_threads()),
            _ => jobs,
        };
        match if most > 1 { self.threads() } else { Threads::Caller } {
            Threads::Caller => 1,
            Threads::Current => most.min(rayon::current_num_threads()),
            Threads::Of(pool) => most.min(pool.current_num_threads()),
        }
    }

    /// Runs `work` on each of `jobs`, of which there are about `count`, growing `workers` to suit.
    ///
    /// Jobs start in order, and each started job has a thread to itself, so a job may wait for an
    /// earlier one without deadlock.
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
        match self.threads() {
            Threads::Of(pool) => pool.install(drain),
            _ => drain(),
        }
    }

    /// Sorts `items` as [`slice::sort_unstable_by`] does, on all threads if there are enough of them.
    pub fn sort_unstable_by<T: Send>(
        &self,
        items: &mut [T],
        compare: impl Fn(&T, &T) -> Ordering + Send + Sync,
    ) {
        match if items.len() < MIN_PARALLEL_SORT { Threads::Caller } else { self.threads() } {
            Threads::Caller => items.sort_unstable_by(compare),
            Threads::Current => items.par_sort_unstable_by(compare),
            Threads::Of(pool) => pool.install(|| items.par_sort_unstable_by(compare)),
        }
    }

    /// Whether this thread belongs to a pool.
    pub fn is_worker() -> bool {
        rayon::current_thread_index().is_some()
    }

    fn threads(&self) -> Threads<'_> {
        match self {
            Self::Caller => Threads::Caller,
            Self::Current if Self::is_worker() => Threads::Current,
            Self::Current => global_threads(),
            Self::Own(OwnPool(Some(pool), owner)) if *owner == process::id() => Threads::Of(pool),
            Self::Own(_) => threads_after_fork(),
        }
    }
}

/// Starts rayon's global pool if it is needed. Left to itself, rayon panics when threads are refused.
fn global_threads() -> Threads<'static> {
    static OWNER: AtomicU32 = AtomicU32::new(0);
    static HAS_STARTED: LazyLock<bool> = LazyLock::new(|| {
        // rayon also returns an error if the pool was already running, and that error has no
        // source.
        let refusal = ThreadPoolBuilder::new().build_global().err();
        refusal.is_none_or(|error| error.source().is_none())
    });
    // A process claims the pool before starting it, so a child that is forked meanwhile never
    // waits for a start that no thread of its own will finish.
    let process = process::id();
    match OWNER.compare_exchange(0, process, SeqCst, SeqCst) {
        Err(owner) if owner != process => threads_after_fork(),
        _ if *HAS_STARTED => Threads::Current,
        _ => Threads::Caller,
    }
}

/// The pool of a forked process. It is found without a lock, which the next fork could catch held.
fn threads_after_fork() -> Threads<'static> {
    struct Generation {
        pool: OwnPool,
        child: OnceBox<Generation>,
    }
    static FIRST: OnceBox<Generation> = OnceBox::new();
    let start = || {
        let pool = OwnPool(ThreadPoolBuilder::new().build().ok(), process::id());
        Box::new(Generation { pool, child: OnceBox::new() })
    };
    let mut generation = FIRST.get_or_init(start);
    while generation.pool.1 != process::id() {
        generation = generation.child.get_or_init(start);
    }
    generation.pool.0.as_ref().map_or(Threads::Caller, Threads::Of)
}

/// Locks `mutex`. Poison is ignored, since rayon passes the panic behind it on to the caller.
pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
