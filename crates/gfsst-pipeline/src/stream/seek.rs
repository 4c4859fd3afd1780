//! Decompresses from any offset on, by the file's index.

use std::fmt;
use std::ops::Range;

use gfsst_codec::memory::resize;
use gfsst_codec::range::with_blocks;

use crate::{Decompressor, Error, RangeReader, ReadAt, Result};

/// Reads at any offset as a [`RangeReader`] does, but on a context's threads or GPU.
///
/// While reads follow one another it reads ever further ahead, so that slow storage gets few accesses.
pub struct SeekReader<S> {
    decompressor: Decompressor,
    file: RangeReader<S>,
    stored: Vec<u8>,
    decoded: Vec<u8>,
    /// The place of `decoded` in the data.
    held: Range<u64>,
}

impl<S: ReadAt> SeekReader<S> {
    /// Reads the indexes of `source`, or [its headers](RangeReader::open_with_table) if the context has a table.
    ///
    /// # Errors
    ///
    /// As [`RangeReader::open`].
    pub fn open(decompressor: Decompressor, source: S) -> Result<Self> {
        let file = match decompressor.table() {
            Some(table) => RangeReader::open_with_table(source, table)?,
            None => RangeReader::open(source)?,
        };
        Ok(Self { decompressor, file, stored: Vec::new(), decoded: Vec::new(), held: 0..0 })
    }

    /// The length of the decompressed data.
    pub fn decompressed_len(&self) -> u64 {
        self.file.decompressed_len()
    }

    /// Up to `len` bytes from `offset` on, and at least one unless the data ends there.
    ///
    /// # Errors
    ///
    /// If the block at `offset` is damaged, or the source or the backend fails.
    pub fn read_at(&mut self, offset: u64, len: usize) -> Result<&[u8]> {
        if len == 0 || offset >= self.decompressed_len() {
            return Ok(&[]);
        }
        if !self.held.contains(&offset) {
            let ahead = if offset == self.held.end { 2 * self.decoded.len() } else { 0 };
            let wanted = len.max(ahead).min(self.decompressor.run_len());
            // Damage further on must not hide the block that is asked for.
            self.hold(offset..offset + wanted as u64).or_else(|error| match error {
                Error::Corrupt { .. } => self.hold(offset..offset + 1),
                _ => Err(error),
            })?;
        }
        let rest = &self.decoded[(offset - self.held.start) as usize..];
        Ok(&rest[..len.min(rest.len())])
    }

    fn hold(&mut self, wanted: Range<u64>) -> Result<()> {
        self.held = 0..0;
        self.held = with_blocks(&self.file, wanted, &mut self.stored, |start, run| {
            resize(&mut self.decoded, run.raw_len(), 0)?;
            self.decompressor.decode_runs(|| [Ok(run.clone())].into_iter(), &mut self.decoded)?;
            Ok(start..start + self.decoded.len() as u64)
        })?;
        Ok(())
    }
}

impl<S> fmt::Debug for SeekReader<S> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("SeekReader").field("held", &self.held).finish_non_exhaustive()
    }
}
