//! Decompresses what is read through it.

use std::borrow::BorrowMut;
use std::fmt;
use std::io::{self, BufRead, Read};
use std::ops::Range;

use gfsst_codec::frame::Scanner;
use gfsst_codec::memory::zeroed;
use gfsst_codec::stats::Stopwatch;

use crate::{Decompressor, Phase, Result, Stats};

const FIRST_BATCH_LEN: usize = 64 << 10;
/// A batch may be this many times as long as all before it.
const BATCH_GROWTH: usize = 64;

/// Decompresses a source of one frame or several, up to its end.
///
/// It takes a context, or borrows one that is to be used again. Memory does not depend on the length
/// of the input or of its segments and records, and grows only as bytes arrive.
///
/// Every block is checked before its bytes are given out, but only a read that returns zero proves
/// that none was missing or out of place. A source that is cut, damaged or failing gives every
/// intact block before the fault, and then the error. After that, every read fails with that error;
/// [`Error::from`](crate::Error::from) recovers it from the [`io::Error`].
///
/// ```
/// use std::io::BufRead;
/// use gfsst_pipeline::{Backend, DecompressOptions, Decompressor, Reader};
///
/// let frame = gfsst_pipeline::compress(b"north gate\nnorth pier\n")?;
/// let decompressor = Decompressor::new(Backend::Auto, &DecompressOptions::default())?;
/// let lines = Reader::new(decompressor, &frame[..]).lines();
/// assert_eq!(lines.collect::<Result<Vec<_>, _>>()?, ["north gate", "north pier"]);
/// # Ok::<(), gfsst_pipeline::Error>(())
/// ```
pub struct Reader<R, D = Decompressor> {
    batches: Batches<R, D>,
    decoded: Vec<u8>,
    unread: Range<usize>,
}

/// The source on its way through the context.
struct Batches<R, D> {
    decompressor: D,
    scanner: Scanner<R>,
    stopwatch: Stopwatch,
    /// The decoded bytes of the batches so far.
    scanned_len: usize,
}

impl<R: Read, D: BorrowMut<Decompressor>> Reader<R, D> {
    /// Starts reading `source`. Reads from it are large, so it needs no buffer.
    pub fn new(decompressor: D, source: R) -> Self {
        let scanner = Scanner::new(source, decompressor.borrow().table());
        let stopwatch = Stopwatch::default();
        let batches = Batches { decompressor, scanner, stopwatch, scanned_len: 0 };
        Self { batches, decoded: Vec::new(), unread: 0..0 }
    }

    /// Where the time has gone so far. Waiting for the source is not counted.
    pub fn stats(&self) -> &Stats {
        self.batches.stopwatch.stats()
    }

    /// The source.
    pub fn get_ref(&self) -> &R {
        self.batches.scanner.source()
    }

    /// Gives back the source. Whatever was taken from it and not yet read is lost.
    pub fn into_inner(self) -> R {
        self.batches.scanner.into_source()
    }

    /// Decodes the batch of `len` bytes that has just been scanned into the buffer.
    fn buffer_batch(&mut self, len: usize) -> Result<()> {
        if self.decoded.len() < len {
            (self.decoded, self.unread) = (Vec::new(), 0..0);
            let grown = zeroed(len as u64);
            self.decoded =
                grown.inspect_err(|error| _ = self.batches.scanner.fail(error.clone()))?;
        }
        self.unread = 0..self.batches.decode(&mut self.decoded[..len])?;
        Ok(())
    }
}

impl<R: Read, D: BorrowMut<Decompressor>> Batches<R, D> {
    /// Reads the next batch, for a caller that has room for `wanted` bytes.
    ///
    /// Batches start small and grow, so that one who wants only the first line pays for one block.
    fn scan(&mut self, wanted: usize) -> Result<usize> {
        let limit = wanted.max(FIRST_BATCH_LEN).max(self.scanned_len.saturating_mul(BATCH_GROWTH));
        let len = self.scanner.next_batch(limit.min(self.decompressor.borrow().run_len()))?;
        self.scanned_len = self.scanned_len.saturating_add(len);
        Ok(len)
    }

    /// Decodes the batch, or its blocks before a damaged one, and returns their length.
    fn decode(&mut self, output: &mut [u8]) -> Result<usize> {
        if output.is_empty() {
            return Ok(0);
        }
        let decompressor = self.decompressor.borrow_mut();
        let decode = || decompressor.decode_runs(|| self.scanner.runs().map(Ok), output);
        let Err(error) = self.stopwatch.time(Phase::Decoding, decode) else {
            return Ok(output.len());
        };
        // A failed call promises nothing about its output, so the intact blocks are decoded again.
        match self.scanner.fail(error.clone()) {
            intact if (1..output.len()).contains(&intact) => self.decode(&mut output[..intact]),
            _ => Err(error),
        }
    }
}

impl<R: Read, D: BorrowMut<Decompressor>> Read for Reader<R, D> {
    fn read(&mut self, output: &mut [u8]) -> io::Result<usize> {
        if self.unread.is_empty() && !output.is_empty() {
            let len = self.batches.scan(output.len())?;
            // A buffer that holds the whole batch saves a copy.
            if let Some(output) = output.get_mut(..len) {
                return Ok(self.batches.decode(output)?);
            }
            self.buffer_batch(len)?;
        }
        let len = (&self.decoded[self.unread.clone()]).read(output)?;
        self.consume(len);
        Ok(len)
    }
}

impl<R: Read, D: BorrowMut<Decompressor>> BufRead for Reader<R, D> {
    fn fill_buf(&mut self) -> io::Result<&[u8]> {
        if self.unread.is_empty() {
            let len = self.batches.scan(0)?;
            self.buffer_batch(len)?;
        }
        Ok(&self.decoded[self.unread.clone()])
    }

    fn consume(&mut self, len: usize) {
        self.unread.start += len.min(self.unread.len());
    }
}

impl<R, D> fmt::Debug for Reader<R, D> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Reader").field("unread", &self.unread.len()).finish_non_exhaustive()
    }
}
