#![doc = include_str!("../README.md")]

mod call;
mod common;
pub mod diagnostics;
mod driver;
mod frames;
mod memory;
mod rows;
mod strings;
mod train;
mod tuning;

pub use call::Queue;
pub use call::outcome::Outcome;
pub use driver::{DeviceAllocator, Gpu, Stream, interop};
pub use frames::compress::DeviceCompressor;
pub use frames::decompress::DeviceDecompressor;
pub use gfsst_core::{
    CompressOptions, Corruption, DecompressOptions, Error, Level, Phase, Result, Stats, SymbolTable,
};
pub use memory::{
    DeviceBuffer, DeviceOffset, DeviceSlice, DeviceSliceMut, Element, OwnedStream, PinnedBuffer,
};
pub use rows::DeviceRowCodec;
pub use strings::{
    ArrowDeviceArray, DeviceBuilder, DeviceMaskMut, DeviceReader, DeviceRows, DeviceRowsMut,
    DeviceStrings, Extent, Form, Selection,
};
