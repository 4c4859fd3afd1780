//! Where values are decoded to, by decoders that leave some junk after what they write.

use gfsst_codec::memory::{append, resize, zeroed};

use crate::{Corruption, Error, Result};

const WRONG_LENGTH: Error = Error::InvalidCodes(Corruption::DecodedLength);

pub trait Output {
    /// The bytes that have been written.
    fn written(&self) -> usize;

    /// Has `fill` write `len` more bytes at the start of a buffer that is `slack` longer.
    fn write(
        &mut self,
        len: usize,
        slack: usize,
        fill: impl FnOnce(&mut [u8]) -> Result<()>,
    ) -> Result<()>;

    /// Appends `bytes`.
    #[inline(always)]
    fn append(&mut self, bytes: &[u8]) -> Result<()> {
        self.write(bytes.len(), 0, |room| {
            room.copy_from_slice(bytes);
            Ok(())
        })
    }
}

impl Output for Vec<u8> {
    #[inline(always)]
    fn written(&self) -> usize {
        self.len()
    }

    #[inline(always)]
    fn append(&mut self, bytes: &[u8]) -> Result<()> {
        append(self, bytes)
    }

    #[inline(always)]
    fn write(
        &mut self,
        len: usize,
        slack: usize,
        fill: impl FnOnce(&mut [u8]) -> Result<()>,
    ) -> Result<()> {
        let start = self.len();
        resize(self, start + len + slack, 0)?;
        let filled = fill(&mut self[start..]);
        self.truncate(start + len);
        filled
    }
}

/// Memory that is written over from its start again and again, and so is cleared only as it grows.
#[derive(Default)]
pub struct Reused {
    bytes: Vec<u8>,
    written: usize,
}

impl Reused {
    pub fn clear(&mut self) {
        self.written = 0;
    }

    pub fn bytes(&self) -> &[u8] {
        &self.bytes[..self.written]
    }
}

impl Output for Reused {
    fn written(&self) -> usize {
        self.written
    }

    #[inline(always)]
    fn write(
        &mut self,
        len: usize,
        slack: usize,
        fill: impl FnOnce(&mut [u8]) -> Result<()>,
    ) -> Result<()> {
        let room = self.written..self.written + len + slack;
        if self.bytes.len() < room.end {
            resize(&mut self.bytes, room.end, 0)?;
        }
        self.written += len;
        fill(&mut self.bytes[room])
    }
}

/// The start of a buffer, where a known number of bytes must go. The rest of it may take junk.
pub struct Place<'a> {
    bytes: &'a mut [u8],
    written: usize,
    len: usize,
}

impl<'a> Place<'a> {
    pub fn new(bytes: &'a mut [u8], len: usize) -> Self {
        Self { bytes, written: 0, len }
    }

    /// Fails unless it is full.
    pub fn finish(self) -> Result<()> {
        if self.written == self.len { Ok(()) } else { Err(WRONG_LENGTH) }
    }
}

impl Output for Place<'_> {
    fn written(&self) -> usize {
        self.written
    }

    #[inline(always)]
    fn write(
        &mut self,
        len: usize,
        slack: usize,
        fill: impl FnOnce(&mut [u8]) -> Result<()>,
    ) -> Result<()> {
        if len > self.len - self.written {
            return Err(WRONG_LENGTH);
        }
        let rest = &mut self.bytes[self.written..];
        self.written += len;
        if let Some(room) = rest.get_mut(..len + slack) {
            return fill(room);
        }
        let mut aside = zeroed((len + slack) as u64)?;
        fill(&mut aside).map(|()| rest[..len].copy_from_slice(&aside[..len]))
    }
}
