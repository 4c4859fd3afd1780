//! Queues copies of ordinary host memory to the device. The driver may wait for the stream before it
//! copies such memory, so the bytes pass through pinned buffers.

use gfsst_core::Result;

use crate::driver::{Completion, Pinned};
use crate::{DeviceBuffer, Stream};

/// The length of a pinned buffer. The host fills one while the one before is copied.
const STAGED_LEN: usize = 4 << 20;
/// The most buffers that wait for the stream, which bounds the memory that is pinned.
const MOST_BEHIND: usize = 64;

/// Fills the first `len` bytes of a device buffer, in order.
pub struct Upload<'a> {
    stream: Stream<'a>,
    done: &'a Completion,
    target: &'a mut DeviceBuffer,
    len: usize,
    written: usize,
    staged: Pinned<u8>,
    /// The copies that were queued since the stream was last seen to have caught up.
    behind: usize,
}

impl<'a> Upload<'a> {
    /// The copies count as calls of the context whose calls end with `done`.
    pub fn new(
        stream: Stream<'a>,
        done: &'a Completion,
        target: &'a mut DeviceBuffer,
        len: usize,
    ) -> Self {
        Self { stream, done, target, len, written: 0, staged: Pinned::new(done), behind: 0 }
    }

    pub fn written(&self) -> usize {
        self.written
    }

    /// Appends `bytes`, which must fit. All copies have been queued once the last byte is written.
    pub fn write(&mut self, mut bytes: &[u8]) -> Result<()> {
        assert!(bytes.len() <= self.len - self.written);
        while !bytes.is_empty() {
            let filled = self.written % STAGED_LEN;
            if filled == 0 {
                self.staged.resize(STAGED_LEN.min(self.len - self.written))?;
            }
            let room = &mut self.staged[filled..];
            let len = bytes.len().min(room.len());
            room[..len].copy_from_slice(&bytes[..len]);
            (self.written, bytes) = (self.written + len, &bytes[len..]);
            if filled + len == self.staged.len() {
                self.queue_staged()?;
            }
        }
        Ok(())
    }

    fn queue_staged(&mut self) -> Result<()> {
        let Self { stream, done, written, .. } = *self;
        if self.behind == MOST_BEHIND {
            done.wait()?;
        }
        // Asking also tells the cache of pinned memory which earlier buffers are free again.
        self.behind = if done.is_done()? { 1 } else { self.behind + 1 };
        let staged = std::mem::replace(&mut self.staged, Pinned::new(done));
        let place = self.target.slice_mut(written - staged.len()..written)?;
        // SAFETY: the place has the length of the buffer, whose memory is reused only after this call.
        let copy = || unsafe { stream.copy_to_device(place.address(), &staged) };
        stream.queue(done, [place.loan()], copy)
    }
}
