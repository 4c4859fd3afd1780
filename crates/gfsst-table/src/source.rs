//! Where a file's bytes come from: memory, a source that waits, or one that is asynchronous.
//!
//! Reading is written once, as `async` code. Only a [`Fetch`] ever makes it wait, so the other
//! sources need no runtime.

use std::collections::BTreeMap;
use std::io;
use std::ops::Range;
use std::pin::{Pin, pin};
use std::sync::Arc;
use std::task::{Context, Poll, Waker};

use bytes::Bytes;
use gfsst_codec::memory::zeroed;
use gfsst_strings::backend::fill_together;

use crate::{Error, ReadAt, Result, invalid};

/// Ranges that lie no further apart than this are read as one.
const MOST_GAP: u64 = 1 << 10;

/// Asynchronous storage, such as an object store, for [`Table::open_async`](crate::Table::open_async).
pub trait Fetch: Send + Sync {
    /// The bytes of each of `ranges`, in their order. They do not depend on each other.
    fn fetch<'a>(&'a self, ranges: &'a [Range<u64>]) -> Fetching<'a>;
}

/// What [`Fetch::fetch`] returns.
pub type Fetching<'a> = Pin<Box<dyn Future<Output = io::Result<Vec<Bytes>>> + Send + 'a>>;

#[derive(Clone)]
pub enum Source {
    Memory(Bytes),
    Blocking(Arc<dyn ReadAt + Send + Sync>),
    Async(Arc<dyn Fetch>),
}

impl Source {
    /// Reads `ranges`, which lie within the file, in one round of requests.
    pub async fn read(&self, ranges: &[Range<u64>]) -> Result<Vec<Bytes>> {
        match self {
            _ if ranges.is_empty() => Ok(Vec::new()),
            Self::Memory(bytes) => {
                Ok(ranges.iter().map(|range| part_of(0, bytes, range)).collect())
            }
            Self::Blocking(source) => {
                let buffers = ranges.iter().map(|range| zeroed(range.end - range.start));
                let mut buffers = buffers.collect::<Result<Vec<_>>>()?;
                let starts = ranges.iter().map(|range| range.start);
                let requests = starts.zip(buffers.iter_mut().map(Vec::as_mut_slice));
                fill_together(&**source, &mut requests.collect::<Vec<_>>())?;
                Ok(buffers.into_iter().map(Bytes::from).collect())
            }
            Self::Async(source) => {
                let fetched = source.fetch(ranges).await?;
                let lens = fetched.iter().map(|bytes| bytes.len() as u64);
                if !lens.eq(ranges.iter().map(|range| range.end - range.start)) {
                    let fault = "the storage did not give the bytes that were asked for";
                    return Err(io::Error::new(io::ErrorKind::UnexpectedEof, fault).into());
                }
                Ok(fetched)
            }
        }
    }
}

/// Runs `reading`, which uses no asynchronous source and so never waits.
pub fn now<T>(reading: impl Future<Output = Result<T>>) -> Result<T> {
    match pin!(reading).poll(&mut Context::from_waker(Waker::noop())) {
        Poll::Ready(result) => result,
        Poll::Pending => Err(needs_async()),
    }
}

pub fn needs_async() -> Error {
    invalid("a table from `open_async` can be read only with `Scan::read_group`")
}

/// Joins neighbouring requests, and keeps what it has read, so that a column which is both tested
/// and returned is read once.
pub struct Reader<'a> {
    source: &'a Source,
    held: BTreeMap<u64, Bytes>,
}

impl<'a> Reader<'a> {
    pub fn new(source: &'a Source) -> Self {
        Self { source, held: BTreeMap::new() }
    }

    /// As [`Source::read`].
    pub async fn read(&mut self, ranges: &[Range<u64>]) -> Result<Vec<Bytes>> {
        if let Source::Memory(_) = self.source {
            return self.source.read(ranges).await;
        }
        let known: Vec<_> = ranges.iter().map(|range| self.find(range)).collect();
        let missing = ranges.iter().zip(&known).filter(|(_, known)| known.is_none());
        let requests = joined(missing.map(|(range, _)| range.clone()).collect());
        let fetched = self.source.read(&requests).await?;
        let from_fetched = |range: &Range<u64>| {
            let request = requests.partition_point(|request| request.start <= range.start) - 1;
            part_of(requests[request].start, &fetched[request], range)
        };
        let each = ranges.iter().zip(known);
        let all = each.map(|(range, known)| known.unwrap_or_else(|| from_fetched(range))).collect();
        self.held.extend(requests.iter().map(|request| request.start).zip(fetched));
        Ok(all)
    }

    fn find(&self, range: &Range<u64>) -> Option<Bytes> {
        let (&start, bytes) = self.held.range(..=range.start).next_back()?;
        (range.end <= start + bytes.len() as u64).then(|| part_of(start, bytes, range))
    }
}

/// `range` of the file, from `bytes` that lie at `start` in it.
fn part_of(start: u64, bytes: &Bytes, range: &Range<u64>) -> Bytes {
    bytes.slice((range.start - start) as usize..(range.end - start) as usize)
}

/// The fewest rising ranges that cover `ranges` and no long gap.
fn joined(mut ranges: Vec<Range<u64>>) -> Vec<Range<u64>> {
    ranges.sort_unstable_by_key(|range| range.start);
    ranges.dedup_by(|next, last| {
        let is_near = next.start <= last.end.saturating_add(MOST_GAP);
        if is_near {
            last.end = last.end.max(next.end);
        }
        is_near
    });
    ranges
}
