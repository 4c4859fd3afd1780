//! Storage that can be read at any offset.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::ops::Range;
use std::sync::Arc;

/// Bytes that can be read at any offset through a shared reference: a file, memory, an object store.
///
/// They must not change while a [`RangeReader`](crate::RangeReader) uses them.
pub trait ReadAt {
    /// How many bytes there are.
    ///
    /// # Errors
    ///
    /// Whatever the storage reports.
    fn size(&self) -> io::Result<u64>;

    /// Fills all of `buffer` with the bytes from `offset` on.
    ///
    /// # Errors
    ///
    /// Whatever the storage reports, and [`io::ErrorKind::UnexpectedEof`] if there are too few.
    fn fill_at(&self, offset: u64, buffer: &mut [u8]) -> io::Result<()>;

    /// As [`Self::fill_at`], for the first of `requests` and any number of the next. Returns how many.
    ///
    /// The requests do not depend on each other, so storage that can make many at once should fill all.
    /// By default only one is filled. If that is slow, a column makes the others from threads of their own.
    ///
    /// # Errors
    ///
    /// As [`Self::fill_at`].
    fn fill_some_at(&self, requests: &mut [(u64, &mut [u8])]) -> io::Result<usize> {
        let Some((offset, buffer)) = requests.first_mut() else { return Ok(0) };
        self.fill_at(*offset, buffer).map(|()| 1)
    }

    /// Says that this thread is about to ask [`Self::fill_some_at`] for `ranges`, after it has read
    /// from other sources. Remote storage can start on them now, so that the waits overlap.
    ///
    /// # Errors
    ///
    /// Whatever the storage reports. By default it does nothing.
    fn prefetch(&self, _ranges: &[Range<u64>]) -> io::Result<()> {
        Ok(())
    }

    /// Whether only the thread that makes a call may read for it, and no worker of a pool.
    ///
    /// Say so if a read can wait for something that itself waits for the pool, such as the lock of
    /// an interpreter. Workers still share the decoding.
    fn needs_calling_thread(&self) -> bool {
        false
    }
}

impl ReadAt for [u8] {
    fn size(&self) -> io::Result<u64> {
        Ok(self.len() as u64)
    }

    fn fill_at(&self, offset: u64, buffer: &mut [u8]) -> io::Result<()> {
        let rest = usize::try_from(offset).ok().and_then(|offset| self.get(offset..));
        rest.unwrap_or_default().read_exact(buffer)
    }
}

/// The cursor stays where it is on Unix. On Windows every read moves it.
#[cfg(any(unix, windows))]
impl ReadAt for File {
    fn size(&self) -> io::Result<u64> {
        let metadata = self.metadata()?;
        if metadata.is_file() {
            return Ok(metadata.len());
        }
        // Unlike the metadata, this measures block devices and fails on pipes.
        let mut file = self;
        let (cursor, len) = (file.stream_position()?, file.seek(SeekFrom::End(0))?);
        file.seek(SeekFrom::Start(cursor)).map(|_| len)
    }

    #[cfg(unix)]
    fn fill_at(&self, offset: u64, buffer: &mut [u8]) -> io::Result<()> {
        std::os::unix::fs::FileExt::read_exact_at(self, buffer, offset)
    }

    #[cfg(windows)]
    fn fill_at(&self, offset: u64, buffer: &mut [u8]) -> io::Result<()> {
        let mut filled = 0;
        while filled < buffer.len() {
            let (rest, at) = (&mut buffer[filled..], offset + filled as u64);
            match std::os::windows::fs::FileExt::seek_read(self, rest, at)? {
                0 => return Err(io::ErrorKind::UnexpectedEof.into()),
                read => filled += read,
            }
        }
        Ok(())
    }
}

macro_rules! read_at_through_deref {
    ($([$($generics:tt)*] $holder:ty),*) => {$(
        impl<$($generics)*> ReadAt for $holder {
            fn size(&self) -> io::Result<u64> {
                (**self).size()
            }

            fn fill_at(&self, offset: u64, buffer: &mut [u8]) -> io::Result<()> {
                (**self).fill_at(offset, buffer)
            }

            fn fill_some_at(&self, requests: &mut [(u64, &mut [u8])]) -> io::Result<usize> {
                (**self).fill_some_at(requests)
            }

            fn prefetch(&self, ranges: &[Range<u64>]) -> io::Result<()> {
                (**self).prefetch(ranges)
            }

            fn needs_calling_thread(&self) -> bool {
                (**self).needs_calling_thread()
            }
        }
    )*};
}

read_at_through_deref!(
    [] Vec<u8>,
    [T: ReadAt + ?Sized] &T,
    [T: ReadAt + ?Sized] Box<T>,
    [T: ReadAt + ?Sized] Arc<T>
);

/// Reads the first `len` bytes of a source in order.
pub(super) struct InOrder<'a, S> {
    pub source: &'a S,
    pub offset: u64,
    pub len: u64,
}

impl<S: ReadAt> Read for InOrder<'_, S> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let len = (self.len - self.offset).min(buffer.len() as u64) as usize;
        if len > 0 {
            self.source.fill_at(self.offset, &mut buffer[..len])?;
        }
        self.offset += len as u64;
        Ok(len)
    }
}
