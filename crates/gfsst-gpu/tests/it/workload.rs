//! Every kind of call on one small input, for the tests of what calls ask of the driver.

use gfsst_gpu::{
    CompressOptions, DecompressOptions, DeviceBuffer, DeviceBuilder, DeviceCompressor,
    DeviceDecompressor, DeviceReader, DeviceRowCodec, DeviceRows, DeviceStrings, Gpu, Level, Queue,
    Result, Selection, Stream,
};
use gfsst_strings::{Options, Predicate};

use crate::{table, text};

/// Whatever a call has made: its contexts, which may have work queued, and its results.
pub type Leftovers = Box<dyn Send>;

/// A call that makes its own context, as the functions of the bindings do.
pub type Call = fn(&Inputs, Stream) -> Result<Leftovers>;

const ROWS: usize = 200;

pub struct Inputs {
    gpu: Gpu,
    text: DeviceBuffer,
    frame: DeviceBuffer,
    offsets: DeviceBuffer<i32>,
    indices: DeviceBuffer<i64>,
    mask: DeviceBuffer,
    strings: DeviceStrings,
}

impl Inputs {
    pub fn new(gpu: Gpu) -> Result<Self> {
        let bytes = text(1, 30 * ROWS);
        let rows = bytes.chunks(30).map(Some);
        let strings = gfsst_strings::Strings::encode_iter(rows, &Options::default())?;
        Ok(Self {
            gpu,
            text: DeviceBuffer::from_host(gpu, &bytes)?,
            frame: DeviceBuffer::from_host(gpu, &gfsst_core::compress(&bytes)?)?,
            offsets: DeviceBuffer::from_host(gpu, &Vec::from_iter((0..=6000).step_by(30)))?,
            indices: DeviceBuffer::from_host(gpu, &[7, 199, 7])?,
            mask: DeviceBuffer::from_host(gpu, &[0b0010_0110; ROWS / 8])?,
            strings: DeviceStrings::upload(gpu, &strings)?,
        })
    }

    fn rows(&self) -> Result<DeviceRows<'_>> {
        Ok(DeviceRows::new(self.text.slice(..)?, self.offsets.slice(..)?))
    }

    fn decode(&self, stream: Stream, selection: Selection) -> Result<Leftovers> {
        let mut reader = DeviceReader::new(self.gpu)?;
        let array = reader.decode_to_arrow::<i32>(stream, &self.strings, selection)?;
        Ok(Box::new((reader, array)))
    }
}

pub const CALLS: [(&str, Call); 11] = [
    ("compress", |inputs, stream| {
        let mut compressor = DeviceCompressor::new(inputs.gpu, &CompressOptions::default())?;
        let frame = compressor.compress(stream, inputs.text.slice(..)?)?;
        Ok(Box::new((compressor, frame)))
    }),
    ("decompress", |inputs, stream| {
        let mut decompressor = DeviceDecompressor::new(inputs.gpu, &DecompressOptions::default())?;
        let output = decompressor.decompress(stream, inputs.frame.slice(..)?, u64::MAX)?;
        Ok(Box::new((decompressor, output)))
    }),
    ("queue", |inputs, stream| {
        let options = CompressOptions::default().with_table(table(["north "]));
        let mut compressor = DeviceCompressor::new(inputs.gpu, &options)?;
        // With no room for a frame, nothing is allocated before the call itself.
        let mut output = DeviceBuffer::new(inputs.gpu, 0)?;
        let job = (inputs.text.slice(..)?, output.slice_mut(..)?);
        compressor.queue(Queue::new(stream), &mut [job])?;
        Ok(Box::new(compressor))
    }),
    ("train", |inputs, stream| {
        let (text, offsets) = (inputs.text.slice(..)?, inputs.offsets.slice(..)?);
        Ok(Box::new(DeviceRowCodec::train(inputs.gpu, stream, text, offsets, Level::Fast)?))
    }),
    ("encode rows", |inputs, stream| {
        let mut codec = DeviceRowCodec::new(inputs.gpu, &table(["north "]))?;
        let mut codes = DeviceBuffer::new_on(inputs.gpu, stream, 2 * inputs.text.len())?;
        let mut ends = DeviceBuffer::<i32>::new_on(inputs.gpu, stream, ROWS + 1)?;
        let (text, offsets) = (inputs.text.slice(..)?, inputs.offsets.slice(..)?);
        let queue = Queue::new(stream);
        codec.queue_encode(queue, text, offsets, codes.slice_mut(..)?, ends.slice_mut(..)?)?;
        Ok(Box::new((codec, codes, ends)))
    }),
    ("build", |inputs, stream| {
        let mut builder = DeviceBuilder::new(inputs.gpu, &Options::default())?;
        let strings = builder.encode(stream, inputs.rows()?)?;
        Ok(Box::new((builder, strings)))
    }),
    ("queue a build", |inputs, stream| {
        let options =
            Options::default().with_dictionary(false).with_codec(gfsst_strings::Codec::Plain);
        let mut builder = DeviceBuilder::new(inputs.gpu, &options)?;
        builder.queue(stream, inputs.rows()?)?;
        Ok(Box::new(builder))
    }),
    ("decode", |inputs, stream| inputs.decode(stream, Selection::ALL)),
    ("take", |inputs, stream| inputs.decode(stream, Selection::gather(inputs.indices.slice(..)?))),
    ("filter", |inputs, stream| inputs.decode(stream, Selection::filter(inputs.mask.slice(..)?))),
    ("match", |inputs, stream| {
        let mut reader = DeviceReader::new(inputs.gpu)?;
        let mask = reader.matches_to_arrow(stream, &inputs.strings, Predicate::Like("%north%"))?;
        Ok(Box::new((reader, mask)))
    }),
];
