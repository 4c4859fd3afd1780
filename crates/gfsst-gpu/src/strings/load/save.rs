//! Saves a column to device memory.
//!
//! The host lays out each part's head and the index with the CPU's own code, and leaves their checksums
//! blank. The device fills those in, so the host has nothing to wait for.

use gfsst_codec::frame::HEADER_LEN;
use gfsst_core::{Error, Result};
use gfsst_strings::format::{Outline, saved_without_data};

use super::layout::{Seal, SealParams};
use super::moves::{MODULE, Moves};
use crate::call::reserve;
use crate::common::layout::GROUP_THREADS;
use crate::common::transfer::{copy_list, queue_copies};
use crate::driver::{Completion, Kernel, Mirror};
use crate::strings::directory::PlacedPart;
use crate::{DeviceBuffer, DeviceSliceMut, DeviceStrings, Stream};

static SEAL_HEADERS: Kernel<SealParams> = Kernel::new(&MODULE, "seal_headers");

/// Saving to device memory.
impl DeviceStrings {
    /// The length of the saved form.
    ///
    /// # Errors
    ///
    /// If memory runs out, or the column has more parts than a saved one can.
    pub fn saved_len(&self) -> Result<usize> {
        Ok(self.data_len() + saved_without_data(self.outlines())?.len())
    }

    /// As [`Self::queue_save`], to new device memory that is complete on return.
    ///
    /// # Errors
    ///
    /// As that method, and if device memory runs out.
    pub fn save(&self, stream: Stream<'_>) -> Result<DeviceBuffer> {
        let mut saved = DeviceBuffer::new_on(self.gpu(), stream, self.saved_len()?)?;
        let done = Completion::new(self.gpu())?;
        done.wait_after(|| self.save_as_call(stream, &done, saved.slice_mut(..)?))?;
        Ok(saved)
    }

    /// Queues the writing of the bytes that [`Strings::to_bytes`](gfsst_strings::Strings::to_bytes) gives
    /// to the start of `output`, at any alignment, and returns their length. It never waits.
    ///
    /// With a [`PinnedBuffer`](crate::PinnedBuffer) as the output, this is a download that never waits.
    ///
    /// # Errors
    ///
    /// [`Error::OutputTooSmall`] if `output` is shorter than [`Self::saved_len`].
    pub fn queue_save(&self, stream: Stream<'_>, output: DeviceSliceMut<'_>) -> Result<usize> {
        stream.check(self.gpu())?;
        self.save_as_call(stream, &Completion::new(self.gpu())?, output)
    }

    fn save_as_call(
        &self,
        stream: Stream,
        done: &Completion,
        output: DeviceSliceMut,
    ) -> Result<usize> {
        let (placed, blank) = (&self.directory.placed, saved_without_data(self.outlines())?);
        let len = self.data_len() + blank.len();
        if len > output.len() {
            let (needed, available) = (len as u64, output.len() as u64);
            return Err(Error::OutputTooSmall { needed, available });
        }
        let (data, output) = (self.data.slice(..)?.loan(), output.loan());
        let (mut heads, mut moves) = (Mirror::new(done), Moves::new(done));
        let (mut seals, mut copies) = (Mirror::new(done), Mirror::new(done));
        stream.queue(done, [data, output], || {
            let heads = heads.send(stream, &blank)?;
            let at = |place: usize| heads + place as u64;
            let seal = |header, body: std::ops::Range<usize>, copy| Seal {
                header: at(header),
                body: at(body.start),
                body_len: body.len() as u64,
                copy,
            };
            let index: usize = self.outlines().map(Outline::new_head_len).sum();
            let (mut sealed, mut copied) = (Vec::new(), Vec::new());
            reserve(&mut sealed, placed.len() + 2)?;
            reserve(&mut copied, placed.len() + 1)?;
            // Where the next part's head and index entry lie among the heads, and its record in the output.
            let (mut head, mut entry, mut record) = (0, index + HEADER_LEN, 0);
            for PlacedPart { outline, start, .. } in placed {
                let (head_len, from) = (outline.new_head_len(), data.address + *start as u64);
                let to = output.address + (record + head_len) as u64;
                moves.add(outline, [from, to], at(head + outline.new_checksums_start()))?;
                sealed.push(seal(head, head + HEADER_LEN..head + head_len, at(entry)));
                copied.extend(copy_list(heads, head..head + head_len, record));
                head += head_len;
                entry += outline.new_index_entry_len();
                record += head_len + outline.data_len();
            }
            let end = blank.len() - HEADER_LEN;
            sealed.extend([index, end].map(|header| seal(header, index + HEADER_LEN..end, 0)));
            copied.extend(copy_list(heads, index..blank.len(), record));

            let seals = seals.send(stream, &sealed)?;
            // SAFETY: the data and the output are lent, and the output has room for the saved form. All else
            // lies within the heads, which like the lists are kept until the call has ended.
            unsafe {
                moves.queue(stream, false)?;
                // The index holds the checksums of the heads, so it is sealed after them.
                for (first, count) in [(0, placed.len()), (placed.len(), 2)] {
                    let params = SealParams { seals: seals + (first * size_of::<Seal>()) as u64 };
                    stream.launch_groups(&SEAL_HEADERS, count, GROUP_THREADS, &params)?;
                }
                queue_copies(stream, copies.send(stream, &copied)?, copied.len(), output.address)?;
            }
            Ok(len)
        })
    }

    fn outlines(&self) -> impl Iterator<Item = &Outline> {
        self.directory.placed.iter().map(|part| &part.outline)
    }

    fn data_len(&self) -> usize {
        self.outlines().map(Outline::data_len).sum()
    }
}
