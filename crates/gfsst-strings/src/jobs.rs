//! Jobs that can fail, on a pool.

use std::sync::Mutex;

use gfsst_core::internal::context::{Pool, lock};

use crate::Result;

/// The results of `work` on each of `jobs`, or the error of the first that fails.
///
/// Each thread has working memory of type `W`.
pub fn try_map<W: Default + Send, J: Send, T: Send>(
    pool: &Pool,
    jobs: Vec<J>,
    work: impl Fn(&mut W, J) -> Result<T> + Sync,
) -> Result<Vec<T>> {
    let results = Mutex::new(Vec::new());
    let (count, jobs) = (jobs.len(), jobs.into_iter().enumerate());
    // Jobs start in order, so once one has failed, none that has yet to start matters.
    let jobs = jobs.take_while(|_| !matches!(lock(&results).last(), Some((_, Err(_)))));
    pool.run(&mut Vec::new(), count, jobs, |memory, (number, job)| {
        let result = work(memory, job);
        lock(&results).push((number, result));
    });
    let mut results = std::mem::take(&mut *lock(&results));
    results.sort_unstable_by_key(|&(number, _)| number);
    results.into_iter().map(|(_, result)| result).collect()
}

/// Cuts stripes into runs of about `len` bytes each, given where each starts and the last ends.
pub fn cut_by_len(starts: &[u32], len: usize) -> Vec<std::ops::Range<usize>> {
    let (mut runs, mut first) = (Vec::new(), 0);
    for next in 1..starts.len() {
        if (starts[next] - starts[first]) as usize >= len || next + 1 == starts.len() {
            runs.push(first..next);
            first = next;
        }
    }
    runs
}
