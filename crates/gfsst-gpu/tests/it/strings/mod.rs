//! Strings in device memory, against the CPU's.

mod arrow;
mod decode;
mod faults;
mod forms;
mod matches;
mod queued;
mod saved;
mod shapes;

use fastrand::Rng;
use gfsst_gpu::{
    DeviceBuffer, DeviceOffset, DeviceReader, DeviceRowsMut, DeviceStrings, Extent, Result,
    Selection, Stream,
};
use gfsst_strings::{Bitmap, Codec, Options, Predicate, Strings};
use gfsst_testkit::Rows;

pub use self::arrow::Foreign;
use self::shapes::rows_for;
use crate::{UNTOUCHED, gpu, upload};

const CODECS: [Codec; 5] = [Codec::Plain, Codec::Fsst, Codec::Wide, Codec::Edits, Codec::Packed];

fn encode(rows: &Rows, options: &Options) -> Strings {
    Strings::encode_iter(rows.iter().map(Option::as_ref), options).unwrap()
}

/// A column of up to five parts in any encodings, and its rows.
fn random_column(rng: &mut Rng) -> (Rows, Strings) {
    let (mut all, mut columns) = (Rows::new(), Vec::new());
    for _ in 0..[1, 1, 2, 5][rng.usize(..4)] {
        let count = [1, 31, 128, 513, 1500][rng.usize(..5)];
        let codec = CODECS[rng.usize(..CODECS.len())];
        let rows = rows_for(codec, rng, count);
        let options = Options::default().with_dictionary(rng.bool()).with_codec(codec);
        columns.push(encode(&rows, &options));
        all.extend(rows);
    }
    (all, Strings::concat(&columns).unwrap())
}

fn bytes_in(rows: &Rows) -> usize {
    rows.iter().flatten().map(Vec::len).sum()
}

/// Room for rows in allocations that end where they do, with the bytes after `skew` others.
struct Output<O> {
    bytes: DeviceBuffer,
    offsets: DeviceBuffer<O>,
    validity: DeviceBuffer,
    skew: usize,
}

impl<O: DeviceOffset + From<i32>> Output<O> {
    fn new(rows: usize, len: usize, skew: usize) -> Self {
        Self {
            bytes: upload(&vec![UNTOUCHED; len], skew),
            offsets: DeviceBuffer::from_host(gpu(), &vec![(-1).into(); rows + 1]).unwrap(),
            validity: upload(&vec![UNTOUCHED; rows.div_ceil(8)], 1),
            skew,
        }
    }

    fn lend(&mut self) -> DeviceRowsMut<'_> {
        let (bytes, offsets) = (self.bytes.slice_mut(self.skew..), self.offsets.slice_mut(..));
        DeviceRowsMut::new(bytes.unwrap(), offsets.unwrap())
            .with_validity(self.validity.slice_mut(1..).unwrap())
    }

    /// The rows, once it is clear that nothing else was written.
    fn rows(&self, extent: Extent) -> Rows {
        let bytes = self.bytes.to_host(..).unwrap();
        let (before, bytes) = bytes.split_at(self.skew);
        assert!(before.iter().chain(&bytes[extent.len..]).all(|&byte| byte == UNTOUCHED));
        let offsets: Vec<i64> =
            self.offsets.to_host(..).unwrap().into_iter().map(Into::into).collect();
        assert!(offsets[extent.rows + 1..].iter().all(|&offset| offset == -1));
        let validity = self.validity.to_host(1..1 + extent.rows.div_ceil(8)).unwrap();
        rows_of(&bytes[..extent.len], &offsets[..=extent.rows], Some(&validity))
    }
}

/// Rows whose offsets span `bytes`, whose nulls are empty, and whose spare bits are clear.
fn rows_of(bytes: &[u8], offsets: &[i64], validity: Option<&[u8]>) -> Rows {
    assert_eq!((offsets[0], offsets[offsets.len() - 1]), (0, bytes.len() as i64));
    let validity = validity.map(|bits| bitmap(bits, offsets.len() - 1));
    let row = |(row, span): (usize, &[i64])| {
        let (bytes, is_valid) = (
            &bytes[span[0] as usize..span[1] as usize],
            validity.as_ref().is_none_or(|bits| bits.is_set(row)),
        );
        assert!(is_valid || bytes.is_empty());
        is_valid.then(|| bytes.to_vec())
    };
    offsets.windows(2).enumerate().map(row).collect()
}

fn bitmap(bytes: &[u8], len: usize) -> Bitmap {
    let bitmap = Bitmap::from_bytes(bytes, len).unwrap();
    assert_eq!(bitmap.as_bytes(), bytes, "spare bits are set");
    bitmap
}

/// A column on the device, and a context to read it with.
struct Uploaded {
    strings: DeviceStrings,
    reader: DeviceReader,
}

impl Uploaded {
    fn new(strings: &Strings) -> Result<Self> {
        Ok(Self {
            strings: DeviceStrings::upload(gpu(), strings)?,
            reader: DeviceReader::new(gpu())?,
        })
    }

    fn decode<O: DeviceOffset + From<i32>>(
        &mut self,
        selection: Selection,
        mut output: Output<O>,
    ) -> Result<Rows> {
        let extent =
            self.reader.decode(Stream::DEFAULT, &self.strings, selection, output.lend())?;
        Ok(output.rows(extent))
    }

    fn decode_all(&mut self) -> Result<Rows> {
        let output = Output::<i32>::new(self.strings.len(), self.strings.decoded_len() as usize, 0);
        self.decode(Selection::ALL, output)
    }

    /// The rows at `indices`, in `room` bytes.
    fn take(&mut self, indices: &[i64], room: usize) -> Result<Rows> {
        let on_device = DeviceBuffer::from_host(gpu(), indices)?;
        self.decode(
            Selection::gather(on_device.slice(..)?),
            Output::<i32>::new(indices.len(), room, 0),
        )
    }

    fn matches(&mut self, predicate: Predicate) -> Result<Bitmap> {
        let mut mask = upload(&vec![UNTOUCHED; self.strings.len().div_ceil(8)], 1);
        let extent =
            self.reader.matches(Stream::DEFAULT, &self.strings, predicate, mask.slice_mut(1..)?)?;
        let found = bitmap(&mask.to_host(1..)?, self.strings.len());
        assert_eq!((extent.len, extent.rows), (found.as_bytes().len(), found.count_ones()));
        Ok(found)
    }
}
