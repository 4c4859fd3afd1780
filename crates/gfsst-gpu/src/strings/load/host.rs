//! Copies a column from the host to the device, and back.

use gfsst_codec::memory::zeroed;
use gfsst_core::Result;
use gfsst_strings::Strings;
use gfsst_strings::format::{CheckedPart, checked_part, outlines, strings_of};

use super::upload::Upload;
use crate::call::reserve;
use crate::driver::Completion;
use crate::strings::directory::{PlacedPart, RecentTables};
use crate::{DeviceStrings, Gpu, Stream};

/// Copies to and from the host.
impl DeviceStrings {
    /// Copies `strings` to the device as they are, and waits for that.
    ///
    /// For a saved column, pass what [`Strings::from_bytes`] or [`Strings::open`] gives. Checksums and
    /// the layout are checked here, and codes whenever they are decoded.
    ///
    /// # Errors
    ///
    /// If the column is damaged, its source fails, or memory runs out.
    pub fn upload(gpu: Gpu, strings: &Strings) -> Result<Self> {
        let (mut this, done) = (Self::empty(gpu), Completion::new(gpu)?);
        done.wait_after(|| this.replace_with(gpu.resources()?.copying.get(), &done, strings))?;
        Ok(this)
    }

    /// As [`Self::upload`], with the allocation and the copies queued on `stream`. It waits only if the
    /// stream falls 256 MiB behind, and `strings` are not used after it returns.
    ///
    /// Calls on the column follow the copies, on any stream. The first that reads rows waits for them.
    ///
    /// # Errors
    ///
    /// As that method.
    pub fn queue_upload(gpu: Gpu, stream: Stream<'_>, strings: &Strings) -> Result<Self> {
        stream.check(gpu)?;
        let mut this = Self::empty(gpu);
        this.replace_with(stream, &Completion::new(gpu)?, strings).map(|()| this)
    }

    /// Queues the work that makes it a copy of `strings`, in its own memory if that is large enough.
    pub(in crate::strings) fn replace_with(
        &mut self,
        stream: Stream,
        done: &Completion,
        strings: &Strings,
    ) -> Result<()> {
        let strings = &strings.compact()?;
        self.limit = strings.limit();
        let len = outlines(strings).map(|outline| outline.data_len()).sum();
        self.clear(stream, len)?;
        let (mut parts, mut tables) = (Vec::new(), RecentTables::default());
        reserve(&mut parts, outlines(strings).len())?;
        let mut upload = Upload::new(stream, done, &mut self.data, len);
        for (number, outline) in outlines(strings).enumerate() {
            let CheckedPart { table, data, offset } = checked_part(strings, number)?;
            let (table, start) = (tables.note(number, &table), upload.written());
            parts.push(PlacedPart { outline: outline.clone(), table, start, offset });
            upload.write(&data)?;
        }
        // SAFETY: the parts have been checked, and their copies are queued.
        unsafe { self.adopt(stream, done, parts) }
    }

    /// Copies the column to the host as it is, with its limit.
    ///
    /// # Errors
    ///
    /// If memory runs out.
    pub fn download(&self) -> Result<Strings> {
        // Threads share the stream, so the host waits for the column to be made and the stream does not.
        self.directory.unevenness()?;
        self.download_on(self.gpu().resources()?.copying.get())
    }

    /// As [`Self::download`], with the copies queued on `stream`. It waits once, for all of them.
    ///
    /// For a download that never waits, see [`Self::queue_save`].
    ///
    /// # Errors
    ///
    /// As that method.
    pub fn download_on(&self, stream: Stream<'_>) -> Result<Strings> {
        let (placed, mut parts) = (&self.directory.placed, Vec::new());
        reserve(&mut parts, placed.len())?;
        for PlacedPart { outline, .. } in placed {
            parts.push((outline.clone(), zeroed(outline.data_len() as u64)?));
        }
        stream.check(self.gpu())?;
        let (done, data) = (Completion::new(self.gpu())?, self.data.slice(..)?.loan());
        stream.queue(&done, [data], || {
            placed.iter().zip(&mut parts).try_for_each(|(part, (_, bytes))| {
                // SAFETY: the part's data has the length of `bytes`, and the wait follows at once.
                unsafe { stream.copy_to_host(bytes, data.address + part.start as u64) }
            })
        })?;
        done.wait()?;
        Ok(strings_of(parts)?.with_limit(self.limit))
    }
}
