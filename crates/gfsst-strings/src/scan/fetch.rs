//! Fetches what readers need from their parts' own sources, for the calls that wait for it.

use std::io;
use std::ops::Range;
use std::sync::{Arc, Mutex};
use std::thread;
use std::time::{Duration, Instant};

use bytes::Bytes;
use gfsst_codec::memory::zeroed;
use gfsst_codec::pool::lock;

use super::PartReader;
use crate::{ReadAt, Result};

/// Scattered rows whose pages are requested together, and so are in memory at once.
pub const FETCHED_ROWS: usize = 1 << 10;
/// A request that takes this long, and more for its bytes, has waited for a network or a disk. The
/// wait is then worth far more than starting a thread.
const SLOW_REQUEST: Duration = Duration::from_millis(1);
const SLOW_BYTE: Duration = Duration::from_nanos(10);
/// The most requests that are made at once to a slow source.
const MOST_IN_FLIGHT: usize = 256;

type SharedReadAt = dyn ReadAt + Send + Sync;
type Request<'a> = (u64, &'a mut [u8]);

/// Gives `readers` all that they need. They go through their rounds together, and neighbours that
/// have the same source share their calls to it.
pub fn fetch(readers: &mut [PartReader]) -> Result<()> {
    let is_same_source = |a: &PartReader, b: &PartReader| {
        a.source().zip(b.source()).is_some_and(|(a, b)| Arc::ptr_eq(a, b))
    };
    let mut is_slow = false;
    loop {
        let mut rounds = Vec::new();
        for readers in readers.chunk_by_mut(is_same_source) {
            rounds.extend(Round::plan(readers)?);
        }
        if rounds.is_empty() {
            return Ok(());
        }
        if rounds.len() > 1 {
            rounds.iter().try_for_each(|round| round.source.prefetch(&round.ranges))?;
        }
        rounds.into_iter().try_for_each(|round| round.fetch(&mut is_slow))?;
    }
}

/// What some readers need next from the source that they share.
struct Round<'a> {
    source: Arc<SharedReadAt>,
    readers: &'a mut [PartReader],
    ranges: Vec<Range<u64>>,
    /// How many of the ranges are each reader's.
    counts: Vec<usize>,
}

impl<'a> Round<'a> {
    /// Gives `None` if they need nothing.
    fn plan(readers: &'a mut [PartReader]) -> Result<Option<Self>> {
        let Some(source) = readers[0].source().cloned() else { return Ok(None) };
        let mut ranges = Vec::new();
        let mut counts = Vec::new();
        for reader in &mut *readers {
            let needs = reader.needs()?;
            counts.push(needs.len());
            ranges.extend(needs);
        }
        Ok((!ranges.is_empty()).then_some(Self { source, readers, ranges, counts }))
    }

    fn fetch(self, is_slow: &mut bool) -> Result<()> {
        let buffers = self.ranges.iter().map(|range| zeroed(range.end - range.start));
        let mut buffers = buffers.collect::<Result<Vec<_>>>()?;
        let starts = self.ranges.iter().map(|range| range.start);
        let mut requests: Vec<_> = starts.zip(buffers.iter_mut().map(Vec::as_mut_slice)).collect();
        fill_all(&*self.source, &mut requests, is_slow)?;
        let mut filled = buffers.into_iter().map(Bytes::from);
        for (reader, count) in self.readers.iter_mut().zip(self.counts) {
            reader.supply(filled.by_ref().take(count).collect())?;
        }
        Ok(())
    }
}

/// Lets `source` take as many requests at a time as it will. If it takes only some and proves slow,
/// the rest wait side by side.
fn fill_all(
    source: &SharedReadAt,
    mut requests: &mut [Request],
    is_slow: &mut bool,
) -> io::Result<()> {
    while !requests.is_empty() {
        if *is_slow && !source.needs_calling_thread() {
            return fill_on_threads(source, requests);
        }
        let start = Instant::now();
        let count = source.fill_some_at(requests)?.clamp(1, requests.len());
        let filled = requests.split_off_mut(..count).unwrap_or_default();
        let bytes: usize = filled.iter().map(|(_, buffer)| buffer.len()).sum();
        let allowed = SLOW_REQUEST + SLOW_BYTE * bytes.try_into().unwrap_or(u32::MAX);
        *is_slow = !requests.is_empty() && start.elapsed() > allowed;
    }
    Ok(())
}

/// These threads only wait, so they are not those of a pool, which has one for each core.
fn fill_on_threads(source: &SharedReadAt, requests: &mut [Request]) -> io::Result<()> {
    let helpers = requests.len().min(MOST_IN_FLIGHT) - 1;
    let (left, failure) = (Mutex::new(requests.iter_mut()), Mutex::new(None));
    let next = || lock(&failure).is_none().then(|| lock(&left).next()).flatten();
    let work = || {
        while let Some((offset, buffer)) = next() {
            if let Err(error) = source.fill_at(*offset, buffer) {
                lock(&failure).get_or_insert(error);
            }
        }
    };
    thread::scope(|scope| {
        // If the system refuses a thread, those that have started do its share.
        _ = (0..helpers)
            .try_for_each(|_| thread::Builder::new().spawn_scoped(scope, work).map(drop));
        work();
    });
    lock(&failure).take().map_or(Ok(()), Err)
}

/// Fills all `requests` from `source` in one round, as a column does for its own scans.
///
/// # Errors
///
/// Whatever `source` reports.
pub fn fill_together(
    source: &(dyn ReadAt + Send + Sync + 'static),
    requests: &mut [(u64, &mut [u8])],
) -> io::Result<()> {
    fill_all(source, requests, &mut false)
}
