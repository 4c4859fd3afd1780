//! Encodes, searches and decodes [`Strings`] in host memory on either backend.

#[cfg_attr(not(feature = "gpu"), path = "no_gpu.rs")]
mod gpu;

use std::fmt;
use std::io::{BufRead, Write};

use gfsst_strings::backend::{compress_lines, write_lines, writer_of};
use gfsst_strings::{Bitmap, Builder, Options, Predicate, Strings, Unpacked, Writer, lines};

use self::gpu::{GpuStrings, Uploaded};
use crate::{Backend, Error, Result};

/// A context that encodes, searches and decodes [`Strings`] in host memory, on the CPU or a GPU.
///
/// Both give the same bytes and the same rows. With [`Backend::Gpu`], rows cross the bus a part at a
/// time. [`Backend::Auto`] always uses the CPU, because the host must still copy every row to or from
/// its place. A GPU pays where rows stay in its memory, which `DeviceStrings` is for.
///
/// ```
/// use gfsst_pipeline::{Backend, StringsContext};
/// use gfsst_strings::{Options, Predicate, Strings};
///
/// let mut context = StringsContext::new(Backend::Auto, 0)?;
/// let text = b"north gate\nsouth pier\nnorth pier\n";
/// let saved = context.compress_lines(&text[..], Vec::new(), &Options::default())?;
///
/// let strings = Strings::from_bytes(saved)?;
/// let mut loaded = context.load(&strings)?;
/// let piers = loaded.matches(Predicate::EndsWith(b"pier"))?;
/// let mut found = Vec::new();
/// loaded.write_lines(Some(&piers), &mut found)?;
/// assert_eq!(found, b"south pier\nnorth pier\n");
/// # Ok::<(), gfsst_pipeline::Error>(())
/// ```
pub struct StringsContext {
    /// `None` on the CPU.
    gpu: Option<GpuStrings>,
}

impl StringsContext {
    /// Makes a context. `device` is the number of the GPU, if `backend` uses one.
    ///
    /// # Errors
    ///
    /// Rejects [`Backend::Gpu`] if there is no such GPU, or it is not usable.
    pub fn new(backend: Backend, device: usize) -> Result<Self> {
        Ok(Self { gpu: (backend == Backend::Gpu).then(|| GpuStrings::new(device)).transpose()? })
    }

    /// A [`Builder`] that encodes its parts on the context's backend.
    ///
    /// # Errors
    ///
    /// As [`Builder::new`], and if the GPU fails.
    pub fn builder(&self, options: &Options) -> Result<Builder> {
        let builder = Builder::new(options)?;
        Ok(match &self.gpu {
            Some(gpu) => builder.with_encoder(gpu.encoder(options)?),
            None => builder,
        })
    }

    /// A [`Writer`] that encodes its parts on the context's backend.
    ///
    /// # Errors
    ///
    /// As [`Self::builder`].
    pub fn writer<W: Write>(&self, sink: W, options: &Options) -> Result<Writer<W>> {
        Ok(writer_of(sink, self.builder(options)?))
    }

    /// As [`lines::compress`]: saves the lines of `source` to `sink` as a column, and returns `sink`.
    ///
    /// # Errors
    ///
    /// As that function, and if the GPU fails.
    pub fn compress_lines<W: Write>(
        &self,
        source: impl BufRead,
        sink: W,
        options: &Options,
    ) -> Result<W> {
        compress_lines(source, self.writer(sink, options)?)
    }

    /// As [`lines::write`]: writes the rows of `strings` to `sink` as lines, a part at a time.
    ///
    /// # Errors
    ///
    /// As that function, and if the GPU fails.
    pub fn write_lines(&mut self, strings: &Strings, mut sink: impl Write) -> Result<()> {
        if self.gpu.is_none() {
            return lines::write(strings, sink);
        }
        self.unpack_parts(strings, |rows, lacks_newline| {
            write_lines(rows, lacks_newline, &mut sink)
        })
    }

    /// As [`Strings::check`]: reads and decodes everything, a part at a time, and keeps nothing.
    ///
    /// # Errors
    ///
    /// The first fault that decoding meets, and if the GPU fails.
    pub fn check(&mut self, strings: &Strings) -> Result<()> {
        if self.gpu.is_none() {
            return strings.check();
        }
        self.unpack_parts(strings, |_, _| Ok(()))
    }

    /// Makes `strings` ready for any number of queries.
    ///
    /// A GPU gets a copy of the whole compressed column, which it keeps until the result is dropped.
    /// On the CPU this does nothing.
    ///
    /// # Errors
    ///
    /// If the copy meets damage, or the GPU fails or runs out of memory.
    pub fn load<'a>(&'a mut self, strings: &'a Strings) -> Result<LoadedStrings<'a>> {
        let uploaded = self.gpu.as_mut().map(|gpu| gpu.upload(strings)).transpose()?;
        Ok(LoadedStrings { strings, uploaded })
    }

    /// Loads one part at a time, and calls `visit` with each batch of its rows. The flag tells
    /// whether the batch's last row is a line with no newline after it.
    fn unpack_parts(
        &mut self,
        strings: &Strings,
        mut visit: impl FnMut(&Unpacked, bool) -> Result<()>,
    ) -> Result<()> {
        let mut first_row = 0;
        for info in strings.parts() {
            let part = strings.slice(first_row..first_row + info.rows)?;
            first_row += info.rows;
            let lacks_newline = info.lines_len < info.decoded_len + info.rows as u64;
            let mut rows_left = info.rows;
            self.load(&part)?.unpack(None, |rows| {
                rows_left -= rows.numbers.len();
                visit(&rows, lacks_newline && rows_left == 0)
            })?;
        }
        Ok(())
    }
}

/// A column that [`StringsContext::load`] has made ready for queries on its backend.
pub struct LoadedStrings<'a> {
    strings: &'a Strings,
    /// `None` on the CPU.
    uploaded: Option<Uploaded<'a>>,
}

impl LoadedStrings<'_> {
    /// As [`Strings::matches`]: a bit for each row, which is set if `predicate` holds.
    ///
    /// # Errors
    ///
    /// As that method. A GPU gives [`Error::Unsupported`] for a regular expression, which
    /// [`Self::supports`] tells beforehand.
    pub fn matches(&mut self, predicate: Predicate<'_>) -> Result<Bitmap> {
        match &mut self.uploaded {
            Some(uploaded) => uploaded.matches(predicate, None),
            None => self.strings.matches(predicate),
        }
    }

    /// As [`Strings::matches_among`]: tests only the rows whose bits are set in `rows`.
    ///
    /// # Errors
    ///
    /// As [`Self::matches`], and unless `rows` has one bit for each row.
    pub fn matches_among(&mut self, predicate: Predicate<'_>, rows: &Bitmap) -> Result<Bitmap> {
        self.check_mask(rows)?;
        match &mut self.uploaded {
            Some(uploaded) => uploaded.matches(predicate, Some(rows)),
            None => self.strings.matches_among(predicate, rows),
        }
    }

    /// Whether [`Self::matches`] can test `predicate` on this backend.
    pub fn supports(&self, predicate: &Predicate<'_>) -> bool {
        self.uploaded.as_ref().is_none_or(|uploaded| uploaded.supports(predicate))
    }

    /// Decodes the rows whose bits are set in `mask`, or with `None` all rows, and calls `visit`
    /// with them in order, a batch at a time.
    ///
    /// Memory stays bounded. The backends give the same rows, but may divide them differently into
    /// batches and values.
    ///
    /// # Errors
    ///
    /// [`Error::InvalidArgument`] unless `mask` has one bit for each row. Also whatever decoding meets,
    /// or `visit` returns.
    pub fn unpack(
        &mut self,
        mask: Option<&Bitmap>,
        mut visit: impl FnMut(Unpacked) -> Result<()>,
    ) -> Result<()> {
        mask.map_or(Ok(()), |mask| self.check_mask(mask))?;
        if let Some(uploaded) = &mut self.uploaded {
            return uploaded.unpack(mask, &mut visit);
        }
        let selected = mask.map(|mask| self.strings.filter(mask)).transpose()?;
        let selected = selected.as_ref().unwrap_or(self.strings);
        (0..selected.parts().len()).try_for_each(|part| visit(selected.unpack(part)?))
    }

    /// Writes the rows that [`Self::unpack`] gives to `sink`, each followed by a newline.
    ///
    /// # Errors
    ///
    /// As that method, and as [`lines::write`].
    pub fn write_lines(&mut self, mask: Option<&Bitmap>, mut sink: impl Write) -> Result<()> {
        self.unpack(mask, |rows| write_lines(&rows, false, &mut sink))
    }

    fn check_mask(&self, mask: &Bitmap) -> Result<()> {
        let (bits, rows) = (mask.len(), self.strings.len());
        if bits != rows {
            return Err(Error::InvalidArgument(format!("a mask of {bits} bits for {rows} rows")));
        }
        Ok(())
    }
}

impl fmt::Debug for StringsContext {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("StringsContext").field("is_on_gpu", &self.gpu.is_some()).finish()
    }
}

impl fmt::Debug for LoadedStrings<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("LoadedStrings").field("strings", self.strings).finish_non_exhaustive()
    }
}
