//! Keeps the pages that random reads have fetched from a file, so that none is fetched twice.
//!
//! Nothing is evicted. Shuffled reads make every page equally likely to be needed next, so the pages
//! that are here are as good as any that could replace them.

use std::ops::{Deref, Range};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, RwLock};

use bytes::Bytes;
use gfsst_codec::memory::{concat, reserve};
use once_cell::race::OnceBox;

use super::{Outline, PAGE_LEN, Pages, Part, Section};
use crate::{Codec, Result};

/// Codes may not use the last eighth of a cache. It is left for the pages that lead to the codes,
/// each of which serves many more rows.
const RESERVED_FRACTION: usize = 8;
/// Once no more than a quarter of a part is missing, the next read fetches that too.
const MISSING_FRACTION: usize = 4;
/// A loader that has read this fraction of a part's rows at random is likely to read the others too.
/// They have cost about a tenth of what encoding the part anew does.
const REREAD_FRACTION: usize = 32;

/// A limit on the memory in which opened columns keep what their random reads have fetched.
///
/// Clones share the limit. Pages are kept until it is reached, and are freed with their column. See
/// [`Strings::cache_pages`](crate::Strings::cache_pages).
#[derive(Clone, Debug)]
pub struct PageCache {
    capacity: usize,
    used: Arc<AtomicUsize>,
}

impl PageCache {
    /// A cache of at most `capacity` bytes.
    pub fn new(capacity: usize) -> Self {
        Self { capacity, used: Arc::default() }
    }

    /// The bytes that are kept now.
    pub fn used(&self) -> usize {
        self.used.load(Relaxed)
    }

    /// Keeps what `make` gives, if that fits: a copy of some rows that is quicker to read than their file.
    ///
    /// `make` returns the copy and its bytes. It is called only if `decoded_len` bytes would fit. Such
    /// copies are large, so they may fill only half of the cache.
    pub fn keep_copy<T>(
        &self,
        decoded_len: u64,
        make: impl FnOnce() -> Option<(T, usize)>,
    ) -> Option<Cached<T>> {
        let limit = self.capacity / 2;
        let fits = decoded_len <= limit.saturating_sub(self.used()) as u64;
        let (copy, len) = fits.then(make).flatten()?;
        self.claim(len, limit).then(|| Cached { copy, len, cache: self.clone() })
    }

    fn capacity_for_codes(&self) -> usize {
        self.capacity - self.capacity / RESERVED_FRACTION
    }

    /// Counts `len` more bytes as used, unless that would pass `limit`.
    fn claim(&self, len: usize, limit: usize) -> bool {
        let add = |used: usize| used.checked_add(len).filter(|&used| used <= limit);
        self.used.fetch_update(Relaxed, Relaxed, add).is_ok()
    }
}

/// A copy that counts against a [`PageCache`] until it is dropped.
#[derive(Debug)]
pub struct Cached<T> {
    copy: T,
    len: usize,
    cache: PageCache,
}

impl<T> Deref for Cached<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.copy
    }
}

impl<T> Drop for Cached<T> {
    fn drop(&mut self) {
        self.cache.used.fetch_sub(self.len, Relaxed);
    }
}

/// The cached pages of one part. All have passed their checksums.
pub struct CachedPages {
    cache: PageCache,
    /// No thread ever waits for this lock, since a fork could leave it held. One that cannot have it
    /// at once does without the cache.
    pages: RwLock<Vec<Option<Bytes>>>,
    /// The bytes that are counted in `cache`.
    len: AtomicUsize,
    /// All of the part's data, which replaces `pages` once none is missing.
    whole: OnceBox<Vec<u8>>,
    /// The rows that random reads have taken from `whole`.
    rows_read: AtomicUsize,
    /// The same rows in an encoding that is quicker to read at random, or `None` if that did not fit.
    quick_copy: OnceBox<Option<Cached<Arc<Part>>>>,
}

impl CachedPages {
    pub fn new(cache: PageCache) -> Self {
        Self {
            cache,
            pages: RwLock::default(),
            len: 0.into(),
            whole: OnceBox::new(),
            rows_read: 0.into(),
            quick_copy: OnceBox::new(),
        }
    }

    pub fn whole(&self) -> Option<&[u8]> {
        self.whole.get().map(Vec::as_slice)
    }

    /// The copy from which to read `rows` random rows of the whole part with `outline`, if it has one.
    ///
    /// A row of edits takes ten times as long as others, since it is rebuilt from the rows before it.
    /// Once many have been read, `encode` makes a copy.
    pub fn quick_copy(
        &self,
        outline: &Outline,
        rows: usize,
        encode: impl FnOnce() -> Option<Arc<Part>>,
    ) -> Option<&Arc<Part>> {
        let is_due = || {
            outline.codec == Codec::Edits
                && self.whole().is_some()
                && self.rows_read.fetch_add(rows, Relaxed) >= outline.rows / REREAD_FRACTION
        };
        let measured = || encode().map(|part| (part.clone(), part.outline.data_len()));
        let make = || self.cache.keep_copy(outline.decoded_len, measured);
        let copy = match self.quick_copy.get() {
            Some(copy) => copy,
            None if is_due() => self.quick_copy.get_or_init(|| Box::new(make())),
            None => return None,
        };
        copy.as_deref()
    }

    /// Whether the pages that are missing are few, and would fit. A whole part is read as fast as one
    /// that was built in memory, but no row ever asks for some of its pages.
    pub fn is_worth_completing(&self, outline: &Outline) -> bool {
        let missing = outline.data_len() - self.len.load(Relaxed);
        (1..=outline.data_len() / MISSING_FRACTION).contains(&missing)
            && self.cache.used() + missing <= self.cache.capacity_for_codes()
    }

    /// Adds to `given` the cached pages of `wanted`, and returns the ranges that are left to fetch.
    pub fn lend(&self, wanted: Vec<Range<usize>>, given: &mut Pages) -> Vec<Range<usize>> {
        let Ok(pages) = self.pages.try_read() else { return wanted };
        let mut found = Vec::new();
        let mut missing = Vec::<Range<usize>>::new();
        for range in wanted {
            for start in range.clone().step_by(PAGE_LEN) {
                let end = range.end.min(start + PAGE_LEN);
                match (pages.get(start / PAGE_LEN), missing.last_mut()) {
                    (Some(Some(page)), _) => found.push((start, page.clone())),
                    (_, Some(last)) if last.end == start => last.end = end,
                    _ => missing.push(start..end),
                }
            }
        }
        given.extend(found.into_iter());
        missing
    }

    /// Keeps as many as fit of the checked pages in `bytes`, which lie at `start` in the part's data.
    pub fn keep(&self, outline: &Outline, start: usize, bytes: &[u8]) -> Result<()> {
        let Ok(mut pages) = self.pages.try_write() else { return Ok(()) };
        if self.whole().is_some() {
            return Ok(());
        }
        pages.resize(outline.data_len().div_ceil(PAGE_LEN), None);
        let codes = &outline.sections()[Section::Codes as usize];
        for (page, start) in bytes.chunks(PAGE_LEN).zip((start..).step_by(PAGE_LEN)) {
            let is_codes = codes.start <= start && start + page.len() <= codes.end;
            let limit =
                if is_codes { self.cache.capacity_for_codes() } else { self.cache.capacity };
            let slot = &mut pages[start / PAGE_LEN];
            if slot.is_none() && self.cache.claim(page.len(), limit) {
                let copy = concat(&[page]);
                let copy = copy.inspect_err(|_| _ = self.cache.used.fetch_sub(page.len(), Relaxed));
                *slot = Some(copy?.into());
                self.len.fetch_add(page.len(), Relaxed);
            }
        }
        if self.len.load(Relaxed) == outline.data_len() {
            let mut whole = Vec::new();
            reserve(&mut whole, outline.data_len())?;
            std::mem::take(&mut *pages).into_iter().flatten().for_each(|page| whole.extend(&*page));
            self.whole.get_or_init(|| Box::new(whole));
        }
        Ok(())
    }
}

impl Drop for CachedPages {
    fn drop(&mut self) {
        self.cache.used.fetch_sub(*self.len.get_mut(), Relaxed);
    }
}
