//! Shares parts and stripes among threads, as jobs that can fail.

use std::ops::Range;
use std::sync::Mutex;
use std::time::{Duration, Instant};

use gfsst_codec::pool::{Pool, lock};

use crate::part::{STRIPE_VALUES, Values, View};
use crate::{Result, Strings};

/// Bytes of codes that a thread takes at a time.
const JOB_LEN: usize = 128 << 10;

/// How long the parts of a column are handed out before the calling thread looks for an interrupt.
const INTERRUPT_INTERVAL: Duration = Duration::from_millis(100);

impl Strings {
    /// As [`try_map`], for jobs that each read one part from the column's sources.
    ///
    /// This is the only place where a read can move to another thread, so a source that needs the
    /// calling thread gets it. Jobs that `work` starts must use only what has been read.
    pub(crate) fn read_parts<J: Send, T: Send>(
        &self,
        jobs: Vec<J>,
        work: impl Fn(J) -> Result<T> + Sync,
    ) -> Result<Vec<T>> {
        let pool = if self.needs_calling_thread { &Pool::Caller } else { &self.pool };
        if self.interrupt.is_none() {
            return try_map(pool, jobs, |(), job| work(job));
        }
        let mut jobs = jobs.into_iter();
        let mut results = Vec::new();
        while jobs.len() > 0 {
            self.check_interrupt()?;
            let count = jobs.len();
            let mut started = None;
            let in_time = std::iter::from_fn(|| {
                let elapsed = started.get_or_insert_with(Instant::now).elapsed();
                if elapsed < INTERRUPT_INTERVAL { jobs.next() } else { None }
            });
            results.extend(try_map_some(pool, count, in_time, |(), job| work(job))?);
        }
        Ok(results)
    }
}

/// The results of `work` on each of `jobs`, or the error of the first that fails.
///
/// Each thread has working memory of type `W`.
pub fn try_map<W: Default + Send, J: Send, T: Send>(
    pool: &Pool,
    jobs: Vec<J>,
    work: impl Fn(&mut W, J) -> Result<T> + Sync,
) -> Result<Vec<T>> {
    try_map_some(pool, jobs.len(), jobs.into_iter(), work)
}

/// As [`try_map`], for at most `count` jobs.
fn try_map_some<W: Default + Send, J: Send, T: Send>(
    pool: &Pool,
    count: usize,
    jobs: impl Iterator<Item = J> + Send,
    work: impl Fn(&mut W, J) -> Result<T> + Sync,
) -> Result<Vec<T>> {
    let results = Mutex::new(Vec::new());
    // Jobs start in order, so once one has failed, none that has yet to start matters.
    let jobs = jobs.enumerate().take_while(|_| !matches!(lock(&results).last(), Some((_, Err(_)))));
    pool.run(&mut Vec::new(), count, jobs, |memory, (number, job)| {
        let result = work(memory, job);
        lock(&results).push((number, result));
    });
    let mut results = std::mem::take(&mut *lock(&results));
    results.sort_unstable_by_key(|&(number, _)| number);
    results.into_iter().map(|(_, result)| result).collect()
}

/// The number of each stripe of a job, and its items.
pub type Stripes<'a, I> = std::iter::Zip<std::ops::RangeFrom<usize>, std::slice::ChunksMut<'a, I>>;

/// Shares the stripes of the values in `window` among threads, and returns what `work` makes of each job.
///
/// The window starts with a stripe. Each stripe comes with its own `per_stripe` of the `items`.
pub fn map_stripes<I: Send, W: Default + Send, T: Send>(
    pool: &Pool,
    view: &View,
    window: Range<usize>,
    (items, per_stripe): (&mut [I], usize),
    work: impl Fn(&mut W, &mut Values, Stripes<I>) -> Result<T> + Sync,
) -> Result<Vec<T>> {
    let outline = view.outline();
    let stripes =
        outline.values.div_ceil(STRIPE_VALUES).div_ceil(outline.code_len / JOB_LEN + 1).max(1);
    let firsts = (window.start / STRIPE_VALUES..).step_by(stripes);
    try_map(
        pool,
        items.chunks_mut(stripes * per_stripe).zip(firsts).collect(),
        |memory, (items, first)| {
            work(memory, &mut Values::new(view), (first..).zip(items.chunks_mut(per_stripe)))
        },
    )
}

/// Groups consecutive stripes into jobs of about `len` bytes. `starts` has where each starts and the last ends.
pub fn cut_by_len(starts: &[u32], len: usize) -> Vec<Range<usize>> {
    let (mut runs, mut first) = (Vec::new(), 0);
    for next in 1..starts.len() {
        if (starts[next] - starts[first]) as usize >= len || next + 1 == starts.len() {
            runs.push(first..next);
            first = next;
        }
    }
    runs
}
