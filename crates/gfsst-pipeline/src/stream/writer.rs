//! Compresses what is written to it.

use std::borrow::BorrowMut;
use std::fmt;
use std::io::{self, Write};

use gfsst_codec::frame::{FrameBuilder, Output};
use gfsst_codec::memory::zeroed;
use gfsst_codec::stats::Stopwatch;

use crate::{Compressor, Error, Result, Stats};

/// Small segments are gathered up to this length, so that threads have enough to share. Unit
/// tests want many short batches.
const MIN_BATCH_LEN: usize = if cfg!(test) { 1 << 10 } else { 4 << 20 };

/// Compresses what is written to it into one frame, which [`Self::finish`] ends.
///
/// The frame is byte for byte what [`Compressor::compress`] makes of the same input, however writes
/// are split and flushed; only [`Self::end_frame`] makes several frames of it. It takes a context, or borrows one that is to be used again. Memory is at
/// most twice the segment size plus 20 MiB, beyond what the context holds.
///
/// A writer dropped without `finish` writes nothing more, so readers reject its output as
/// truncated. After an error, every call fails with that error.
///
/// ```
/// use std::io::Write;
/// use gfsst_pipeline::{Backend, CompressOptions, Compressor, Writer};
///
/// let compressor = Compressor::new(Backend::Auto, &CompressOptions::default())?;
/// let mut writer = Writer::new(compressor, Vec::new());
/// writer.write_all(b"north gate, ")?;
/// writer.write_all(b"north pier")?;
/// let (frame, _stats) = writer.finish()?;
/// assert_eq!(frame, gfsst_pipeline::compress(b"north gate, north pier")?);
/// # Ok::<(), gfsst_pipeline::Error>(())
/// ```
#[must_use = "the frame is incomplete until `finish` is called"]
pub struct Writer<W, C = Compressor> {
    /// Input that has not been compressed yet: less than a batch.
    pending: Vec<u8>,
    batch_len: usize,
    frame: Frame<W, C>,
    /// Whether a frame was ended, and nothing has been written since.
    is_between_frames: bool,
}

/// What follows some input. A GPU's records lag behind it, unless it is flushed or the last.
#[derive(Clone, Copy, PartialEq)]
enum Then {
    Continue,
    Flush,
    Finish,
}

/// The frame on its way to the sink.
struct Frame<W, C> {
    compressor: C,
    sink: W,
    window_len: usize,
    builder: FrameBuilder,
    stored: Vec<u8>,
    stopwatch: Stopwatch,
    failure: Option<Error>,
}

impl<W: Write, C: BorrowMut<Compressor>> Writer<W, C> {
    /// Starts a frame that goes to `sink`. Writes to it are large, so it needs no buffer.
    pub fn new(mut compressor: C, sink: W) -> Self {
        let (window_len, builder) = compressor.borrow_mut().start_stream();
        let (stored, stopwatch, failure) = Default::default();
        Self {
            pending: Vec::new(),
            batch_len: MIN_BATCH_LEN.next_multiple_of(window_len),
            frame: Frame { compressor, sink, window_len, builder, stored, stopwatch, failure },
            is_between_frames: false,
        }
    }

    /// Ends the frame and flushes the sink. Returns the sink, and where the time went.
    ///
    /// # Errors
    ///
    /// Reports a failure of the sink or the backend, now or earlier.
    pub fn finish(mut self) -> Result<(W, Stats)> {
        self.end_frame()?;
        Ok((self.frame.sink, self.frame.stopwatch.stats().clone()))
    }

    /// Ends the frame and flushes the sink, which then holds a valid file of all that was written.
    ///
    /// Later input goes to another frame. Each costs about 160 bytes and a table of its own, or 32
    /// bytes if it names its table. If there has been no input since the last one, nothing is written.
    ///
    /// # Errors
    ///
    /// As [`Self::finish`].
    pub fn end_frame(&mut self) -> Result<()> {
        if self.is_between_frames {
            return self.frame.check();
        }
        self.write_pending(Then::Finish)?;
        self.frame.compressor.borrow_mut().start_stream();
        self.is_between_frames = true;
        Ok(())
    }

    /// Writes out all input so far, but does not end the frame. Use it when the source has failed:
    /// a [`Reader`](crate::Reader) then gives that input, and reports the file as truncated.
    ///
    /// # Errors
    ///
    /// As [`Self::finish`].
    pub fn cut_short(mut self) -> Result<()> {
        self.write_pending(Then::Flush)?;
        let Frame { sink, builder, .. } = &mut self.frame;
        sink.write_all(builder.truncation_mark())?;
        Ok(sink.flush()?)
    }

    fn write_pending(&mut self, then: Then) -> Result<()> {
        self.frame.attempt(|frame| {
            frame.append(&self.pending, then)?;
            Ok(frame.sink.flush()?)
        })?;
        self.pending.clear();
        Ok(())
    }

    /// The sink.
    pub fn get_ref(&self) -> &W {
        &self.frame.sink
    }

    /// Compresses as many whole windows as are pending.
    fn drain(&mut self, then: Then) -> Result<()> {
        let len = self.pending.len() - self.pending.len() % self.frame.window_len;
        self.frame.attempt(|frame| frame.append(&self.pending[..len], then))?;
        self.pending.drain(..len);
        Ok(())
    }

    /// Takes what the batch has room for. The buffer grows with the input, and not past a batch.
    fn gather(&mut self, input: &[u8]) -> Result<usize> {
        let taken = input.len().min(self.batch_len - self.pending.len());
        let needed = self.pending.len() + taken;
        if needed > self.pending.capacity() {
            let capacity = needed.max(2 * self.pending.capacity()).min(self.batch_len);
            let grown = self.pending.try_reserve_exact(capacity - self.pending.len());
            self.frame
                .attempt(|_| grown.or(Err(Error::OutOfMemory { requested: capacity as u64 })))?;
        }
        self.pending.extend_from_slice(&input[..taken]);
        Ok(taken)
    }
}

impl<W: Write, C: BorrowMut<Compressor>> Write for Writer<W, C> {
    fn write(&mut self, input: &[u8]) -> io::Result<usize> {
        self.frame.check()?;
        self.is_between_frames &= input.is_empty();
        // Whole batches, as from a mapped file, are compressed where they lie.
        if let Some(batch) = input.get(..self.batch_len).filter(|_| self.pending.is_empty()) {
            self.frame.attempt(|frame| frame.append(batch, Then::Continue))?;
            return Ok(batch.len());
        }
        let taken = self.gather(input)?;
        if self.pending.len() == self.batch_len {
            self.drain(Then::Continue)?;
        }
        Ok(taken)
    }

    /// Writes out each whole segment size of input, and flushes the sink.
    ///
    /// The rest stays here, since ending a segment early would change the output. To make all of it
    /// readable, call [`end_frame`](Self::end_frame).
    fn flush(&mut self) -> io::Result<()> {
        self.drain(Then::Flush)?;
        Ok(self.frame.attempt(|frame| Ok(frame.sink.flush()?))?)
    }
}

impl<W: Write, C: BorrowMut<Compressor>> Frame<W, C> {
    fn check(&self) -> Result<()> {
        self.failure.clone().map_or(Ok(()), Err)
    }

    /// Runs `step` unless one has failed: the sink may then have part of a record.
    fn attempt(&mut self, step: impl FnOnce(&mut Self) -> Result<()>) -> Result<()> {
        self.check()?;
        step(self).inspect_err(|error| self.failure = Some(error.clone()))
    }

    fn append(&mut self, input: &[u8], then: Then) -> Result<()> {
        let Self { compressor, sink, builder, stopwatch, .. } = self;
        // The sink's error is kept apart, so that it is never taken for a failure of the GPU.
        let mut written = Ok(());
        let mut put = |bytes: &[u8]| {
            if written.is_ok() {
                written = sink.write_all(bytes);
            }
        };
        let must_drain = then != Then::Continue;
        let left = compressor.borrow_mut().offer(builder, input, must_drain, stopwatch, &mut put);
        written?;
        let (recovered, input) = left?;
        for window in recovered.chunks(self.window_len) {
            self.append_on_cpu(window, false)?;
        }
        if input.is_empty() && then != Then::Finish {
            return Ok(());
        }
        self.append_on_cpu(input, then == Then::Finish)
    }

    fn append_on_cpu(&mut self, input: &[u8], is_last: bool) -> Result<()> {
        let max_len = self.builder.max_len(input.len(), self.window_len);
        if self.stored.len() < max_len {
            self.stored = Vec::new();
            // The bound creeps up with the index, which should not cost a buffer each time.
            self.stored = zeroed((max_len + (max_len / 8).min(MIN_BATCH_LEN)) as u64)?;
        }
        let mut output = Output::new(&mut self.stored);
        self.compressor.borrow_mut().append(
            &mut self.builder,
            input,
            &mut output,
            &mut self.stopwatch,
        );
        if is_last {
            self.builder.finish(|bytes| output.put(bytes));
        }
        let len = output.finish()?;
        Ok(self.sink.write_all(&self.stored[..len])?)
    }
}

impl<W, C> fmt::Debug for Writer<W, C> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Writer").field("pending", &self.pending.len()).finish_non_exhaustive()
    }
}
