//! A file read where it lies, in a way that survives the loss of its pages.

use std::fs::File;
use std::io;
use std::ops::Deref;

use memmap2::{Mmap, MmapOptions};

/// Shorter files are read, as are those in /proc and /sys, whose lengths mean nothing.
pub const MIN_MAPPED_LEN: u64 = 1 << 20;

/// Part of a file. There is one at a time.
///
/// If the file is shortened or its disk fails, it reads as zeros: nothing made from it may be used
/// before [`Self::check_none_lost`].
pub struct Mapped(Mmap);

impl Mapped {
    /// Maps `len` bytes of `file` from `offset` on.
    pub fn new(file: &File, offset: u64, len: usize) -> io::Result<Self> {
        // SAFETY: the map is only read. No program that maps a file can keep others from changing
        // it, so callers check for that afterwards, and throw away what they made of it.
        let map = unsafe { MmapOptions::new().offset(offset).len(len).map(file)? };
        #[cfg(unix)]
        crate::signals::bus::watch(&map);
        Ok(Self(map))
    }

    /// Fails if a page of the present map could not be read.
    pub fn check_none_lost() -> io::Result<()> {
        #[cfg(unix)]
        if crate::signals::bus::has_faulted() {
            return Err(io::Error::other("the file was shortened, or its storage failed"));
        }
        Ok(())
    }
}

impl Deref for Mapped {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        &self.0
    }
}

#[cfg(unix)]
impl Drop for Mapped {
    fn drop(&mut self) {
        crate::signals::bus::unwatch();
    }
}
