//! Writes the saved form, from start to end.

use std::fmt;
use std::io::Write;
use std::path::Path;

use gfsst_codec::error::during;
use gfsst_codec::frame::HEADER_LEN;
use gfsst_codec::memory::{append, reserve};
use gfsst_codec::output::replace_file;

use super::{MAX_PARTS, index_headers};
use crate::build::each_row;
use crate::part::{OUTLINE_LEN, PAGE_LEN, Part};
use crate::{Bitmap, Builder, Error, Offset, Options, Result, Strings};

/// Saving a column.
impl Strings {
    /// The length of the saved form. A column in memory takes about as much.
    pub fn compressed_len(&self) -> u64 {
        let parts = self.parts().map(|part| part.compressed_len + OUTLINE_LEN as u64);
        parts.sum::<u64>() + 2 * HEADER_LEN as u64
    }

    /// Writes the saved form, which is versioned and checksummed, to `sink`.
    ///
    /// # Errors
    ///
    /// Whatever `sink` reports.
    pub fn write_to(&self, sink: impl Write) -> Result<()> {
        let mut records = Records::new(sink);
        for part in &*self.parts {
            self.check_interrupt()?;
            records.write_part(part)?;
        }
        records.finish().map(drop)
    }

    /// Writes the saved form to the file at `path`, and syncs it to disk.
    ///
    /// A file that is there is replaced only once the new one is whole, so it may be the one that
    /// this column reads. The new file gets its owner where allowed, and no permission that it
    /// lacked. A link is followed. A pipe, a device or `/dev/stdout` is written in place.
    ///
    /// # Errors
    ///
    /// Whatever the file system reports, or reading the column meets.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<()> {
        let path = path.as_ref();
        replace_file(path, |file| Ok(self.write_to(file)?))
            .map_err(|error| during(format_args!("cannot save {}", path.display()), error))
    }

    /// What [`Self::write_to`] writes.
    ///
    /// # Errors
    ///
    /// [`Error::OutOfMemory`].
    pub fn to_bytes(&self) -> Result<Vec<u8>> {
        let mut bytes = Vec::new();
        reserve(&mut bytes, self.compressed_len().try_into().unwrap_or(usize::MAX))?;
        self.write_to(&mut bytes).map(|()| bytes)
    }
}

/// A [`Builder`] that writes each part when it is done, so that its memory stays bounded.
///
/// It writes what [`Strings::write_to`] would, and never seeks. What it leaves without
/// [`Self::finish`] reads as truncated.
pub struct Writer<W> {
    pub(crate) builder: Builder,
    records: Records<W>,
}

impl<W: Write> Writer<W> {
    /// Starts a column with no rows.
    ///
    /// # Errors
    ///
    /// As [`Builder::new`].
    pub fn new(sink: W, options: &Options) -> Result<Self> {
        Ok(Self { builder: Builder::new(options)?, records: Records::new(sink) })
    }

    /// As [`Builder::push`].
    ///
    /// # Errors
    ///
    /// Also whatever the sink reports, which every later write then gives too.
    #[inline]
    pub fn push(&mut self, row: Option<&[u8]>) -> Result<()> {
        self.builder.push(row)?;
        // The last part stays, since the next may join it.
        if self.builder.parts.len() > 1 { self.write_parts(1) } else { Ok(()) }
    }

    /// As [`Builder::extend`].
    ///
    /// # Errors
    ///
    /// Also as [`Self::push`].
    pub fn extend<O: Offset>(
        &mut self,
        bytes: &[u8],
        offsets: &[O],
        validity: Option<&Bitmap>,
    ) -> Result<()> {
        each_row(bytes, offsets, validity)?.try_for_each(|row| self.push(row))
    }

    /// Writes the rest and the index, flushes the sink, and returns it.
    ///
    /// # Errors
    ///
    /// As [`Self::push`].
    pub fn finish(self) -> Result<W> {
        self.finish_lines(false)
    }

    pub(crate) fn finish_lines(mut self, lacks_newline: bool) -> Result<W> {
        self.write_last_rows(lacks_newline)?;
        self.records.finish()
    }

    /// Writes all rows but no index, so that the file gives them and then reads as truncated.
    pub(crate) fn cut_short(mut self, lacks_newline: bool) -> Result<()> {
        self.write_last_rows(lacks_newline)?;
        Ok(self.records.sink.flush()?)
    }

    fn write_last_rows(&mut self, lacks_newline: bool) -> Result<()> {
        self.builder.close_part(0)?;
        if let Some(last) = self.builder.parts.last_mut() {
            last.outline.lacks_newline = lacks_newline;
        }
        self.write_parts(0)
    }

    pub(crate) fn rows(&self) -> u64 {
        self.builder.rows
    }

    #[cold]
    fn write_parts(&mut self, kept: usize) -> Result<()> {
        let parts = &mut self.builder.parts;
        parts.drain(..parts.len() - kept).try_for_each(|part| self.records.write_part(&part))
    }
}

impl<W> fmt::Debug for Writer<W> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Writer").field("rows", &self.builder.rows).finish_non_exhaustive()
    }
}

struct Records<W> {
    sink: W,
    /// Those of the parts so far; or why one is missing, after which nothing more may be written.
    outlines: Result<Vec<u8>>,
}

impl<W: Write> Records<W> {
    fn new(sink: W) -> Self {
        Self { sink, outlines: Ok(Vec::new()) }
    }

    fn write_part(&mut self, part: &Part) -> Result<()> {
        let outlines = self.outlines.as_mut().map_err(|error| error.clone())?;
        let written = if outlines.len() < MAX_PARTS * OUTLINE_LEN {
            write_record(part, &mut self.sink).and_then(|outline| append(outlines, &outline))
        } else {
            Err(Error::InvalidArgument(format!("a saved column is limited to {MAX_PARTS} parts")))
        };
        written.inspect_err(|error| self.outlines = Err(error.clone()))
    }

    fn finish(mut self) -> Result<W> {
        let outlines = self.outlines?;
        let [index, end] = index_headers(&outlines);
        [&index[..], &outlines, &end].iter().try_for_each(|bytes| self.sink.write_all(bytes))?;
        self.sink.flush()?;
        Ok(self.sink)
    }
}

/// Writes the record of `part`, and returns the outline that it starts with.
fn write_record(
    Part { outline, store, .. }: &Part,
    sink: &mut impl Write,
) -> Result<[u8; OUTLINE_LEN]> {
    let data = store.read(outline, 0..outline.data_len())?;
    let mut head = outline.to_bytes(0).to_vec();
    head.extend(data.chunks(PAGE_LEN).flat_map(|page| crc32c::crc32c(page).to_le_bytes()));
    head.resize(outline.head_len(), 0);
    let stored = outline.to_bytes(crc32c::crc32c(&head[HEADER_LEN..]));
    head[..OUTLINE_LEN].copy_from_slice(&stored);
    sink.write_all(&head)?;
    sink.write_all(&data)?;
    Ok(stored)
}
