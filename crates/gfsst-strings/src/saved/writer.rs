//! Writes the saved form, from start to end.

use std::fmt;
use std::io::Write;
use std::path::Path;

use gfsst_codec::error::during;
use gfsst_codec::frame::{HEADER_LEN, STRINGS_VERSION};
use gfsst_codec::geometry::padded;
use gfsst_codec::memory::{append, reserve};
use gfsst_codec::output::replace_file;

use super::index::Index;
use crate::build::each_row;
use crate::part::{Outline, Part};
use crate::slice::PartSlice;
use crate::{Bitmap, Builder, Offset, Options, Result, Strings};

/// Saving a column.
impl Strings {
    /// The length of the saved form. A column in memory takes about as much.
    ///
    /// For a slice this reads its rows, as [`Self::parts`] does.
    pub fn compressed_len(&self) -> u64 {
        let (mut parts_len, mut index_len) = (0, 0);
        for part in self.slices.iter().map(PartSlice::as_saved) {
            parts_len += (part.outline.new_head_len() + part.outline.data_len()) as u64;
            index_len += part.outline.new_index_entry_len();
        }
        parts_len + (padded(index_len) + 2 * HEADER_LEN) as u64
    }

    /// Writes the saved form, which is versioned and checksummed, to `sink`.
    ///
    /// # Errors
    ///
    /// Whatever `sink` reports.
    pub fn write_to(&self, sink: impl Write) -> Result<()> {
        let mut records = Records::new(sink);
        for slice in &*self.slices {
            self.check_interrupt()?;
            records.write_part(&*slice.to_part()?)?;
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
    /// Only those of reading.
    pub fn to_bytes(&self) -> Result<Vec<u8>> {
        let (compact, mut bytes) = (self.compact()?, Vec::new());
        reserve(&mut bytes, compact.compressed_len().try_into().unwrap_or(usize::MAX))?;
        compact.write_to(&mut bytes).map(|()| bytes)
    }
}

/// A [`Builder`] that writes each part when it is done, so that its memory stays bounded.
///
/// It writes what [`Strings::write_to`] would, and never seeks. What it leaves without
/// [`Self::finish`] reads as truncated.
pub struct Writer<W> {
    builder: Builder,
    records: Records<W>,
}

impl<W: Write> Writer<W> {
    /// Starts a column with no rows.
    ///
    /// # Errors
    ///
    /// As [`Builder::new`].
    pub fn new(sink: W, options: &Options) -> Result<Self> {
        Ok(Self::from_builder(sink, Builder::new(options)?))
    }

    pub(crate) fn from_builder(sink: W, builder: Builder) -> Self {
        Self { builder, records: Records::new(sink) }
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
        self.builder.close_last_part(lacks_newline)?;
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

/// Writes the records of one column.
struct Records<W> {
    sink: W,
    /// The index of the parts so far, or the error that lost one. Nothing may be written after that.
    index: Result<Index>,
}

impl<W: Write> Records<W> {
    fn new(sink: W) -> Self {
        Self { sink, index: Ok(Index::default()) }
    }

    fn write_part(&mut self, part: &Part) -> Result<()> {
        let index = self.index.as_mut().map_err(|error| error.clone())?;
        let written = write_record(part, index, &mut self.sink);
        written.inspect_err(|error| self.index = Err(error.clone()))
    }

    fn finish(mut self) -> Result<W> {
        let (index, entries, end) = self.index?.finish(STRINGS_VERSION)?;
        [&index[..], &entries, &end].iter().try_for_each(|bytes| self.sink.write_all(bytes))?;
        self.sink.flush()?;
        Ok(self.sink)
    }
}

/// The saved form of the parts with these `outlines`, with their data left out: the head of each,
/// and then the index. The checksums of the pages are zeros, so those that cover them are wrong.
///
/// # Errors
///
/// If memory runs out, or the index would be too long.
pub fn saved_without_data<'a>(outlines: impl Iterator<Item = &'a Outline>) -> Result<Vec<u8>> {
    let (mut heads, mut index) = (Vec::new(), Index::default());
    for outline in outlines {
        let head = outline.new_head_of(std::iter::repeat_n(0, outline.page_count()));
        index.add(&head)?;
        append(&mut heads, &head)?;
    }
    Records { sink: heads, index: Ok(index) }.finish()
}

fn write_record(part: &Part, index: &mut Index, sink: &mut impl Write) -> Result<()> {
    let data = part.store.read(&part.outline, 0..part.outline.data_len())?;
    let head = part.outline.new_head(&data);
    index.add(&head)?;
    sink.write_all(&head)?;
    Ok(sink.write_all(&data)?)
}
