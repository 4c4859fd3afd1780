//! Where a part's bytes are, and the checks that they pass on their way out.

use std::borrow::Cow;
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use bytes::Bytes;
use gfsst_codec::memory::zeroed;
use once_cell::race::OnceBox;

use super::{CachedPages, Outline, PAGE_LEN, PageCache};
use crate::{Corruption, Error, ReadAt, Result};

/// Where the bytes of a saved column come from.
#[derive(Clone)]
pub enum Source {
    /// Bytes in memory, and where the first of them lay in the input.
    Shared(Bytes, u64),
    /// Storage that is read only as its bytes are needed.
    Lazy(Arc<dyn ReadAt + Send + Sync>),
}

impl Source {
    /// The `len` bytes from `offset`, which the caller has seen to be there.
    pub fn read(&self, offset: u64, len: usize) -> Result<Cow<'_, [u8]>> {
        match self {
            Self::Shared(bytes, first) => Ok(bytes[(offset - first) as usize..][..len].into()),
            Self::Lazy(source) => {
                let mut bytes = zeroed(len as u64)?;
                source.fill_at(offset, &mut bytes)?;
                Ok(bytes.into())
            }
        }
    }
}

pub enum Store {
    /// The data of a part that was made here, and needs no checks.
    Built(Vec<u8>),
    Saved(Saved),
}

pub struct Saved {
    source: Source,
    /// Where the record starts.
    offset: u64,
    pages: OnceBox<Vec<Page>>,
    /// Whether the source is memory, and all pages have passed.
    is_checked: AtomicBool,
    /// What random reads have fetched from a lazy source, if the column was given a cache.
    cached: OnceBox<CachedPages>,
}

struct Page {
    checksum: u32,
    /// As [`Saved::is_checked`]. What is read again from a lazy source is checked again.
    is_checked: AtomicBool,
}

impl Store {
    /// The record at `offset` in `source`, which must be there in full.
    pub fn saved(source: Source, offset: u64) -> Self {
        let (pages, cached) = (OnceBox::new(), OnceBox::new());
        Self::Saved(Saved { source, offset, pages, is_checked: false.into(), cached })
    }

    /// Lets random reads of a lazy source keep their pages in `cache`, unless they have a cache.
    pub fn use_cache(&self, cache: &PageCache) {
        if let Self::Saved(saved @ Saved { source: Source::Lazy(_), .. }) = self {
            saved.cached.get_or_init(|| Box::new(CachedPages::new(cache.clone())));
        }
    }

    pub fn cached_pages(&self) -> Option<&CachedPages> {
        match self {
            Self::Built(_) => None,
            Self::Saved(saved) => saved.cached.get(),
        }
    }

    /// The same record with no cache, if this store has one.
    pub fn without_cache(&self) -> Option<Self> {
        let Self::Saved(saved) = self else { return None };
        saved.cached.get().map(|_| Self::saved(saved.source.clone(), saved.offset))
    }

    /// All data of a lazy source, once its cache has that.
    fn cached_data(&self) -> Option<&[u8]> {
        self.cached_pages()?.whole()
    }

    /// Where errors say that the part is.
    pub fn offset(&self) -> u64 {
        match self {
            Self::Built(_) => 0,
            Self::Saved(saved) => saved.offset,
        }
    }

    /// Whether all data can be had without reading or checking any.
    pub fn is_at_hand(&self) -> bool {
        match self {
            Self::Built(_) => true,
            Self::Saved(saved) => saved.is_checked.load(Relaxed) || self.cached_data().is_some(),
        }
    }

    /// The source of a part that was not opened in memory.
    pub fn lazy_source(&self) -> Option<&Arc<dyn ReadAt + Send + Sync>> {
        match self {
            Self::Saved(Saved { source: Source::Lazy(source), .. }) => Some(source),
            _ => None,
        }
    }

    /// Whether its bytes must be fetched. Another thread may end that at any time, by filling the cache.
    pub fn is_lazy(&self) -> bool {
        self.lazy_source().is_some() && self.cached_data().is_none()
    }

    /// Whether its source allows no worker of a pool to read it.
    pub fn needs_calling_thread(&self) -> bool {
        self.lazy_source().is_some_and(|source| source.needs_calling_thread())
    }

    /// Whether the checksums of the pages are known, so that the head need not be read.
    pub fn has_head(&self) -> bool {
        !matches!(self, Self::Saved(saved) if saved.pages.get().is_none())
    }

    /// Checks the `head` of the record, which someone else has read, and keeps its checksums.
    pub fn accept_head(&self, outline: &Outline, head: &[u8]) -> Result<()> {
        match self {
            Self::Built(_) => Ok(()),
            Self::Saved(saved) => saved.accept_head(outline, head).map(drop),
        }
    }

    /// Checks `bytes`, which are whole pages of the data from `start` on.
    pub fn check_pages(&self, outline: &Outline, start: usize, bytes: &[u8]) -> Result<()> {
        let Self::Saved(saved) = self else { return Ok(()) };
        let offsets = (saved.offset + (outline.head_len() + start) as u64..).step_by(PAGE_LEN);
        let pages = &saved.pages(outline)?[start / PAGE_LEN..];
        let is_in_memory = self.lazy_source().is_none();
        for ((bytes, page), offset) in bytes.chunks(PAGE_LEN).zip(pages).zip(offsets) {
            if !page.is_checked.load(Relaxed) && crc32c::crc32c(bytes) != page.checksum {
                return Err(Error::Corrupt { offset, cause: Corruption::BlockChecksum });
            }
            page.is_checked.store(is_in_memory, Relaxed);
        }
        saved.is_checked.fetch_or(is_in_memory && bytes.len() == outline.data_len(), Relaxed);
        Ok(())
    }

    /// Makes each page pass its checksum again on its next use, as mapped memory may have changed.
    pub fn forget_checks(&self) {
        if let Self::Saved(saved) = self {
            saved.is_checked.store(false, Relaxed);
            for page in saved.pages.get().into_iter().flatten() {
                page.is_checked.store(false, Relaxed);
            }
        }
    }

    /// Checks the outline and the list of checksums again, if an earlier call has read them.
    pub fn check_head_again(&self, outline: &Outline) -> Result<()> {
        match self {
            Self::Saved(saved) if saved.pages.get().is_some() => {
                outline.check_head(&saved.read_head(outline)?, saved.offset).map(drop)
            }
            _ => Ok(()),
        }
    }

    /// The checked data in `range`, which starts at a page and ends at one or with the data.
    pub fn read(&self, outline: &Outline, range: Range<usize>) -> Result<Cow<'_, [u8]>> {
        let saved = match self {
            Self::Built(data) => return Ok(data[range].into()),
            Self::Saved(saved) => saved,
        };
        if let Some(data) = self.cached_data() {
            return Ok(data[range].into());
        }
        let offset = saved.offset + (outline.head_len() + range.start) as u64;
        // The head comes first, so that a damaged outline is reported before it leads a read astray.
        saved.pages(outline)?;
        let bytes = saved.source.read(offset, range.len())?;
        if !saved.is_checked.load(Relaxed) {
            self.check_pages(outline, range.start, &bytes)?;
        }
        Ok(bytes)
    }
}

impl Saved {
    fn pages(&self, outline: &Outline) -> Result<&[Page]> {
        match self.pages.get() {
            Some(pages) => Ok(pages),
            None => self.accept_head(outline, &self.read_head(outline)?),
        }
    }

    fn accept_head(&self, outline: &Outline, head: &[u8]) -> Result<&[Page]> {
        let checksums = outline.check_head(head, self.offset)?.into_iter();
        let pages = checksums.map(|checksum| Page { checksum, is_checked: false.into() });
        Ok(self.pages.get_or_init(|| Box::new(pages.collect())))
    }

    /// What comes before the data: the outline and the checksums of the pages.
    fn read_head(&self, outline: &Outline) -> Result<Cow<'_, [u8]>> {
        self.source.read(self.offset, outline.head_len())
    }
}
