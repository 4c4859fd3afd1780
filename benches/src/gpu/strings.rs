//! The `Strings` that the CPU makes of some rows, and the calls that read them in device memory.

use std::collections::BTreeSet;
use std::ops::Range;
use std::rc::Rc;

use anyhow::{Result, ensure};
use cudarc::driver::CudaSlice;
use gfsst_gpu::{DeviceMaskMut, DeviceReader, DeviceRowsMut, DeviceStrings, Form, Selection};
use gfsst_strings::{Bitmap, Options, Predicate, Strings};

use super::building::{Build, BuildCall};
use super::columns::{Offset, RowBuffers, Rows, narrow};
use super::{Call, Device, Loader, Task, forms, saved};

/// One row in this many is taken, or kept by the filter.
const ROWS_PER_PICK: usize = 10;

/// What can be done with a [`Column`].
#[derive(Clone, Copy, Debug)]
pub enum StringsOperation {
    Encode,
    Decode,
    Like,
    Take,
    Filter,
    /// The middle tenth of the rows.
    Range,
    /// The predicate on a random tenth of the rows, from and to masks of bytes.
    LikeAmong,
    Views,
    Dictionary,
    Lengths,
    Hashes,
    Load,
    Save,
}

impl StringsOperation {
    pub const ALL: [Self; 13] = [
        Self::Encode,
        Self::Decode,
        Self::Like,
        Self::Take,
        Self::Filter,
        Self::Range,
        Self::LikeAmong,
        Self::Views,
        Self::Dictionary,
        Self::Lengths,
        Self::Hashes,
        Self::Load,
        Self::Save,
    ];
}

/// A column that the CPU has encoded. Tasks share it, since that may have taken long.
pub struct Column {
    pub(super) strings: Strings,
    pub(super) options: Options,
    pub(super) predicate: Predicate<'static>,
    /// Whether offsets have 64 bits even where 32 would do.
    pub(super) wide_offsets: bool,
}

impl Column {
    pub fn task<'a>(&self, operation: StringsOperation) -> Result<Task<'a>> {
        // Rows that are taken twice may come to more than the whole column.
        if self.wide_offsets || self.strings.decoded_len() > i32::MAX as u64 / 2 {
            self.task_with::<i64>(operation)
        } else {
            self.task_with::<i32>(operation)
        }
    }

    fn task_with<'a, O: Offset>(&self, operation: StringsOperation) -> Result<Task<'a>> {
        let strings = &self.strings;
        let plain_len = strings.decoded_len() as usize;
        let mut rng = fastrand::Rng::with_seed(0);
        let mut random_tenth =
            || (0..strings.len()).map(|_| rng.usize(..ROWS_PER_PICK) == 0).collect();
        let (len, loader) = match operation {
            StringsOperation::Encode => (plain_len, self.building::<O>()?),
            StringsOperation::Like => (plain_len, self.matching(None)?),
            StringsOperation::LikeAmong => (plain_len, self.matching(Some(random_tenth()))?),
            StringsOperation::Views => (plain_len, forms::loader::<O>(strings, Form::Views)?),
            StringsOperation::Dictionary => {
                (plain_len, forms::loader::<O>(strings, Form::Dictionary)?)
            }
            StringsOperation::Lengths => (plain_len, forms::loader::<O>(strings, Form::Lengths)?),
            StringsOperation::Hashes => {
                (plain_len, forms::loader::<O>(strings, Form::Hashes { seed: 1 })?)
            }
            StringsOperation::Load => (plain_len, saved::loading(strings)?),
            StringsOperation::Save => (plain_len, saved::saving(strings)?),
            StringsOperation::Range => {
                let count = strings.len().div_ceil(ROWS_PER_PICK);
                let start = (strings.len() - count) / 2;
                self.reading::<O>(Picks::Range(start..start + count))?
            }
            StringsOperation::Decode => self.reading::<O>(Picks::All)?,
            StringsOperation::Take => {
                let count = strings.len().div_ceil(ROWS_PER_PICK);
                let indices = (0..count).map(|_| rng.usize(..strings.len())).collect();
                self.reading::<O>(Picks::Indices(indices))?
            }
            StringsOperation::Filter => self.reading::<O>(Picks::Mask(random_tenth()))?,
        };
        let encodings: BTreeSet<_> =
            strings.parts().map(|part| part.encoding.to_string()).collect();
        let encodings = Vec::from_iter(encodings).join(" and ");
        Ok(Task {
            len,
            sizes: (plain_len, strings.compressed_len() as usize),
            layout: format!("{} rows, as {encodings}", strings.len()),
            loader,
        })
    }

    fn building<'a, O: Offset>(&self) -> Result<Loader<'a>> {
        let build = Rc::new(Build {
            rows: self.strings.decode()?.into(),
            options: self.options.clone(),
            saved: self.strings.to_bytes()?,
        });
        Ok(Box::new(move |device| Ok(Box::new(BuildCall::<O>::new(device, build.clone())?))))
    }

    /// With a mask to start from, both masks have a byte for each row.
    fn matching<'a>(&self, among: Option<Bitmap>) -> Result<Loader<'a>> {
        let (strings, predicate) = (self.strings.clone(), self.predicate);
        let bytes_of =
            |mask: &Bitmap| Vec::from_iter((0..mask.len()).map(|row| u8::from(mask.is_set(row))));
        let expected = Rc::new(match &among {
            Some(among) => bytes_of(&strings.matches_among(predicate, among)?),
            None => strings.matches(predicate)?.as_bytes().to_vec(),
        });
        let among = among.as_ref().map(bytes_of);
        Ok(Box::new(move |device| {
            Ok(Box::new(MatchCall {
                source: UploadedColumn::new(device, &strings)?,
                predicate,
                among: among.as_ref().map(|among| device.upload(among)).transpose()?,
                mask: device.junk(expected.len())?,
                expected: expected.clone(),
            }))
        }))
    }

    /// Also returns the length of the rows that are read.
    fn reading<'a, O: Offset>(&self, picks: Picks) -> Result<(usize, Loader<'a>)> {
        let strings = self.strings.clone();
        let expected = Rc::new(Rows::from(match &picks {
            Picks::All => strings.decode()?,
            Picks::Range(range) => strings.slice(range.clone())?.decode()?,
            Picks::Indices(indices) => strings.gather(indices)?,
            Picks::Mask(mask) => strings.gather(&Vec::from_iter(mask.ones()))?,
        }));
        let len = expected.bytes.len();
        let loader = move |device: &Device| -> Result<Box<dyn Call + 'a>> {
            Ok(Box::new(ReadCall::<O> {
                source: UploadedColumn::new(device, &strings)?,
                picks: match &picks {
                    Picks::All => Picks::All,
                    Picks::Range(range) => Picks::Range(range.clone()),
                    Picks::Indices(indices) => Picks::Indices(device.upload(&narrow(indices)?)?),
                    Picks::Mask(mask) => Picks::Mask(device.upload(mask.as_bytes())?),
                },
                output: RowBuffers::room_for(device, &expected, strings.null_count() > 0)?,
                written: (0, 0),
                expected: expected.clone(),
            }))
        };
        Ok((len, Box::new(loader)))
    }
}

/// Which rows are read. By default the indices and the mask are on the host.
enum Picks<Indices = Vec<usize>, Mask = Bitmap> {
    All,
    Range(Range<usize>),
    Indices(Indices),
    Mask(Mask),
}

/// A column on the device, and a context to read it.
pub(super) struct UploadedColumn {
    pub device: Device,
    pub strings: DeviceStrings,
    pub reader: DeviceReader,
}

impl UploadedColumn {
    pub fn new(device: &Device, strings: &Strings) -> Result<Self> {
        Ok(Self {
            device: device.clone(),
            strings: DeviceStrings::upload(device.gpu, strings)?,
            reader: DeviceReader::new(device.gpu)?,
        })
    }
}

struct MatchCall {
    source: UploadedColumn,
    predicate: Predicate<'static>,
    among: Option<CudaSlice<u8>>,
    mask: CudaSlice<u8>,
    expected: Rc<Vec<u8>>,
}

impl Call for MatchCall {
    fn run(&mut self) -> Result<()> {
        let UploadedColumn { device, strings, reader } = &mut self.source;
        let mask = device.lend_mut(&mut self.mask);
        let (among, mask) = match &self.among {
            Some(among) => {
                (Selection::filter_bytes(device.lend(among)), DeviceMaskMut::bytes(mask))
            }
            None => (Selection::ALL, DeviceMaskMut::bits(mask)),
        };
        reader.matches_among(device.stream(), strings, self.predicate, among, mask)?;
        Ok(())
    }

    fn check(&mut self) -> Result<()> {
        self.source.device.check_output(&self.expected, &mut self.mask)
    }
}

struct ReadCall<O> {
    source: UploadedColumn,
    picks: Picks<CudaSlice<O>, CudaSlice<u8>>,
    output: RowBuffers<O>,
    /// The rows and the bytes that the last call said it wrote.
    written: (usize, usize),
    expected: Rc<Rows>,
}

impl<O: Offset> Call for ReadCall<O> {
    fn run(&mut self) -> Result<()> {
        let UploadedColumn { device, strings, reader } = &mut self.source;
        let selection = match &self.picks {
            Picks::All => Selection::ALL,
            Picks::Range(range) => Selection::range(range.clone()),
            Picks::Indices(indices) => Selection::gather(device.lend(indices)),
            Picks::Mask(mask) => Selection::filter(device.lend(mask)),
        };
        let RowBuffers { bytes, offsets, validity } = &mut self.output;
        let mut output = DeviceRowsMut::new(device.lend_mut(bytes), device.lend_mut(offsets));
        if let Some(validity) = validity {
            output = output.with_validity(device.lend_mut(validity));
        }
        let extent = reader.decode(device.stream(), strings, selection, output)?;
        self.written = (extent.rows, extent.len);
        Ok(())
    }

    fn check(&mut self) -> Result<()> {
        let (found, expected) = (self.written, (self.expected.count(), self.expected.bytes.len()));
        ensure!(found == expected, "the call wrote {found:?} rows and bytes, not {expected:?}");
        self.output.check(&self.source.device, &self.expected)
    }
}
