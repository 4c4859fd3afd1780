//! Moves rows and columns between host memory and the GPU, with the public calls of `gfsst-gpu`.

use std::ops::Range;

use gfsst_codec::error::check_limit;
use gfsst_codec::memory::reserve;
use gfsst_gpu::{
    DeviceBuffer, DeviceBuilder, DeviceMaskMut, DeviceReader, DeviceRows, DeviceRowsMut,
    DeviceStrings, Gpu, Selection, Stream,
};
use gfsst_strings::backend::{PART_LEN, PART_ROWS, PartEncoder, unpacked};
use gfsst_strings::{Bitmap, Options, Predicate, Strings, Unpacked};

use crate::{Error, Result};

type Visit<'a> = &'a mut dyn FnMut(Unpacked) -> Result<()>;

pub struct GpuStrings {
    gpu: Gpu,
    reader: DeviceReader,
}

impl GpuStrings {
    pub fn new(device: usize) -> Result<Self> {
        let gpu = Gpu::new(device)?;
        Ok(Self { gpu, reader: DeviceReader::new(gpu)? })
    }

    pub fn encoder(&self, options: &Options) -> Result<Box<dyn PartEncoder>> {
        Ok(Box::new(GpuEncoder { gpu: self.gpu, builder: DeviceBuilder::new(self.gpu, options)? }))
    }

    pub fn upload<'a>(&'a mut self, strings: &'a Strings) -> Result<Uploaded<'a>> {
        let on_device = DeviceStrings::upload(self.gpu, strings)?;
        Ok(Uploaded { gpu: self.gpu, reader: &mut self.reader, on_host: strings, on_device })
    }
}

struct GpuEncoder {
    gpu: Gpu,
    builder: DeviceBuilder,
}

impl PartEncoder for GpuEncoder {
    fn encode(
        &mut self,
        bytes: &[u8],
        offsets: &[i32],
        validity: Option<&[u8]>,
    ) -> Result<Strings> {
        let bytes = DeviceBuffer::from_host(self.gpu, bytes)?;
        let offsets = DeviceBuffer::from_host(self.gpu, offsets)?;
        let validity = validity.map(|bits| DeviceBuffer::from_host(self.gpu, bits)).transpose()?;
        let mut rows = DeviceRows::new(bytes.slice(..)?, offsets.slice(..)?);
        if let Some(validity) = &validity {
            rows = rows.with_validity(validity.slice(..)?, 0);
        }
        self.builder.encode(Stream::DEFAULT, rows)?.download()
    }
}

/// A column with a copy in device memory, and the reader for it.
pub struct Uploaded<'a> {
    gpu: Gpu,
    reader: &'a mut DeviceReader,
    on_host: &'a Strings,
    on_device: DeviceStrings,
}

impl Uploaded<'_> {
    pub fn supports(&self, predicate: &Predicate) -> bool {
        DeviceReader::supports(predicate)
    }

    pub fn matches(&mut self, predicate: Predicate, among: Option<&Bitmap>) -> Result<Bitmap> {
        let rows = self.on_device.len();
        check_limit(rows.div_ceil(8) as u64, self.on_device.limit())?;
        let mut mask = DeviceBuffer::new(self.gpu, rows.div_ceil(8))?;
        let among =
            among.map(|bits| DeviceBuffer::from_host(self.gpu, bits.as_bytes())).transpose()?;
        let among = match &among {
            Some(bits) => Selection::filter(bits.slice(..)?),
            None => Selection::ALL,
        };
        let output = DeviceMaskMut::bits(mask.slice_mut(..)?);
        self.reader.matches_among(Stream::DEFAULT, &self.on_device, predicate, among, output)?;
        Bitmap::from_bytes(&mask.to_host(..)?, rows)
    }

    /// Decodes the rows that `mask` selects, in batches no larger than a part that has no repeats.
    /// A part with repeats can decode to any size, so its rows cannot all be taken at once.
    pub fn unpack(&mut self, mask: Option<&Bitmap>, visit: Visit) -> Result<()> {
        let (rows, len) = (self.on_device.len(), self.on_device.decoded_len());
        match mask {
            Some(mask) => self.gather(mask.ones(), visit),
            None if rows == 0 => Ok(()),
            None if rows <= PART_ROWS && len <= self.batch_len() => {
                visit(self.decode(Selection::ALL, rows, len as usize)?)
            }
            None => {
                // Decoding a range never adds up a part's rows, so it would miss a false total length.
                self.on_host.check()?;
                let mut batches =
                    (0..rows).step_by(PART_ROWS).map(|first| first..rows.min(first + PART_ROWS));
                batches.try_for_each(|batch| self.decode_batch(None, batch, visit))
            }
        }
    }

    /// The most bytes in a batch of several rows.
    fn batch_len(&self) -> u64 {
        self.on_device.limit().min(PART_LEN as u64)
    }

    fn gather(&mut self, mut rows: impl Iterator<Item = usize>, visit: Visit) -> Result<()> {
        let mut indices = Vec::new();
        reserve(&mut indices, PART_ROWS.min(self.on_device.len()))?;
        loop {
            indices.clear();
            indices.extend(rows.by_ref().take(PART_ROWS).map(|row| row as i64));
            if indices.is_empty() {
                return Ok(());
            }
            let on_device = DeviceBuffer::from_host(self.gpu, &indices)?;
            self.decode_batch(Some(&on_device), 0..indices.len(), visit)?;
        }
    }

    /// Decodes a `range` of the `indices`, or with none of the column's rows: as one batch if they fit
    /// in one, and otherwise by halves.
    fn decode_batch(
        &mut self,
        indices: Option<&DeviceBuffer<i64>>,
        range: Range<usize>,
        visit: Visit,
    ) -> Result<()> {
        let selection = match indices {
            Some(indices) => Selection::gather(indices.slice(range.clone())?),
            None => Selection::range(range.clone()),
        };
        // With no room for bytes, the error tells how many are needed.
        let needed = match self.decode(selection, range.len(), 0) {
            Err(Error::OutputTooSmall { needed, .. } | Error::OffsetOverflow { needed, .. }) => {
                needed
            }
            empty_rows => return visit(empty_rows?),
        };
        if needed <= self.batch_len() || range.len() == 1 {
            check_limit(needed, self.on_device.limit())?;
            return visit(self.decode(selection, range.len(), needed as usize)?);
        }
        let middle = range.start.midpoint(range.end);
        self.decode_batch(indices, range.start..middle, visit)?;
        self.decode_batch(indices, middle..range.end, visit)
    }

    /// Decodes `selection`, which has that many `rows` and `len` bytes, and copies it to the host.
    fn decode(&mut self, selection: Selection, rows: usize, len: usize) -> Result<Unpacked> {
        let mut bytes = DeviceBuffer::new(self.gpu, len)?;
        let mut offsets = DeviceBuffer::<i32>::new(self.gpu, rows + 1)?;
        let mut validity = DeviceBuffer::new(self.gpu, rows.div_ceil(8))?;
        let output = DeviceRowsMut::new(bytes.slice_mut(..)?, offsets.slice_mut(..)?)
            .with_validity(validity.slice_mut(..)?);
        self.reader.decode(Stream::DEFAULT, &self.on_device, selection, output)?;
        let offsets = offsets.to_host(..)?.into_iter().map(i32::cast_unsigned).collect();
        unpacked(bytes.to_host(..)?, offsets, &Bitmap::from_bytes(&validity.to_host(..)?, rows)?)
    }
}
