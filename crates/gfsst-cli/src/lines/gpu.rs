//! Lines through the GPU, a part at a time. The host splits and joins them.

use std::io::{BufRead, Write};
use std::ops::Range;

use anyhow::Result;
use gfsst_pipeline::device::{
    DeviceBuffer, DeviceBuilder, DeviceReader, DeviceRows, DeviceRowsMut, DeviceStrings, Gpu,
    Selection, Stream,
};
use gfsst_strings::internal::build::{PART_LEN, PART_ROWS};
use gfsst_strings::internal::{compress_lines, write_lines};
use gfsst_strings::{Bitmap, Error, Options, Predicate, Strings, Unpacked};

use super::{lacks_newline, patterns};

/// The fields of an [`Unpacked`].
type Rows = (Vec<u8>, Vec<u32>, Vec<u32>);

pub struct GpuLines {
    gpu: Gpu,
    reader: DeviceReader,
}

impl GpuLines {
    pub fn new(device: usize) -> Result<Self> {
        let gpu = Gpu::new(device)?;
        Ok(Self { gpu, reader: DeviceReader::new(gpu)? })
    }

    pub fn compress(self, source: impl BufRead, sink: impl Write, options: &Options) -> Result<()> {
        let (gpu, mut builder) = (self.gpu, DeviceBuilder::new(self.gpu, options)?);
        let encode = move |bytes: &[u8], offsets: &[u32]| {
            // A part has at most 1 GiB.
            let offsets = DeviceBuffer::<i32>::from_host(gpu, bytemuck::cast_slice(offsets))?;
            let bytes = DeviceBuffer::from_host(gpu, bytes)?;
            builder
                .encode(Stream::DEFAULT, DeviceRows::new(bytes.slice(..)?, offsets.slice(..)?))?
                .download()
        };
        Ok(compress_lines(source, sink, Box::new(encode)).map(drop)?)
    }

    /// Writes the lines of one `part`, or with no `sink` only checks its rows.
    pub fn decompress(&mut self, part: &Strings, mut sink: Option<&mut impl Write>) -> Result<()> {
        let lacks_newline = lacks_newline(part);
        let (strings, mut left) = (DeviceStrings::upload(self.gpu, part)?, part.len());
        let mut write = |rows: Rows| {
            left -= rows.2.len();
            sink.as_mut().map_or(Ok(()), |sink| write_lines(rows, lacks_newline && left == 0, sink))
        };
        if part.len() <= PART_ROWS && part.decoded_len() <= PART_LEN as u64 {
            return Ok(write(self.decode(
                &strings,
                Selection::ALL,
                part.len(),
                part.decoded_len() as usize,
            )?)?);
        }
        // Only decoding all rows would show a false length.
        part.check()?;
        self.take(&strings, &Vec::from_iter(0..part.len() as i32), &mut write)
    }

    /// Writes those `rows` of one `part` that match any of `patterns`, or all if there are none, each
    /// with a newline. Returns how many it wrote.
    pub fn print(
        &mut self,
        part: &Strings,
        rows: Range<usize>,
        patterns: &[String],
        sink: &mut impl Write,
    ) -> Result<usize> {
        let strings = DeviceStrings::upload(self.gpu, part)?;
        let find = || patterns::find(patterns, part.len(), |test| self.matches(&strings, test));
        let found = (!patterns.is_empty()).then(find).transpose()?;
        let rows = rows.filter(|&row| found.as_ref().is_none_or(|found| found.is_set(row)));
        let rows = Vec::from_iter(rows.map(|row| row as i32));
        self.take(&strings, &rows, &mut |rows| write_lines(rows, false, sink))?;
        Ok(rows.len())
    }

    fn matches(&mut self, strings: &DeviceStrings, test: Predicate) -> Result<Bitmap, Error> {
        let mut mask = DeviceBuffer::new(self.gpu, strings.len().div_ceil(8))?;
        self.reader.matches(Stream::DEFAULT, strings, test, mask.slice_mut(..)?)?;
        Bitmap::from_bytes(&mask.to_host(..)?, strings.len())
    }

    /// Passes on the rows at `indices` in batches, since a part may stand for any number of copies of a value.
    fn take(
        &mut self,
        strings: &DeviceStrings,
        indices: &[i32],
        write: &mut dyn FnMut(Rows) -> Result<(), Error>,
    ) -> Result<()> {
        for batch in indices.chunks(PART_ROWS) {
            let on_device = DeviceBuffer::from_host(self.gpu, batch)?;
            let selection = Selection::gather(on_device.slice(..)?);
            match self.decode(strings, selection, batch.len(), 0) {
                Err(Error::OutputTooSmall { needed, .. })
                    if needed <= PART_LEN as u64 || batch.len() == 1 =>
                {
                    write(self.decode(strings, selection, batch.len(), needed as usize)?)?;
                }
                Err(Error::OutputTooSmall { .. } | Error::OffsetOverflow { .. }) => {
                    batch
                        .chunks(batch.len().div_ceil(2))
                        .try_for_each(|half| self.take(strings, half, write))?;
                }
                rows => write(rows?)?,
            }
        }
        Ok(())
    }

    /// The `rows` rows of `selection`, in `len` bytes.
    fn decode(
        &mut self,
        strings: &DeviceStrings,
        selection: Selection,
        rows: usize,
        len: usize,
    ) -> Result<Rows, Error> {
        let (mut bytes, mut validity) =
            (DeviceBuffer::new(self.gpu, len)?, DeviceBuffer::new(self.gpu, rows.div_ceil(8))?);
        let mut offsets = DeviceBuffer::<i32>::new(self.gpu, rows + 1)?;
        let output = DeviceRowsMut::new(bytes.slice_mut(..)?, offsets.slice_mut(..)?);
        self.reader.decode(
            Stream::DEFAULT,
            strings,
            selection,
            output.with_validity(validity.slice_mut(..)?),
        )?;
        let validity = Bitmap::from_bytes(&validity.to_host(..)?, rows)?;
        let numbers =
            (0..rows).map(|row| if validity.is_set(row) { row as u32 } else { Unpacked::NULL });
        let offsets = offsets.to_host(..)?.into_iter().map(i32::cast_unsigned);
        Ok((bytes.to_host(..)?, offsets.collect(), numbers.collect()))
    }
}
