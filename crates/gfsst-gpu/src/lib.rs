#![doc = include_str!("../README.md")]

mod buffer;
mod call;
mod compress;
#[cfg(feature = "cudarc-0-19")]
mod cudarc_interop;
mod decompress;
mod driver;
mod encode_table;
mod layout;
mod memory;
mod outcome;
mod owned_stream;
mod pinned;
mod rows;
mod shared;
mod strings;
mod tables;
mod train;
mod transfer;
mod tuning;

pub use buffer::DeviceBuffer;
pub use call::Queue;
pub use compress::DeviceCompressor;
pub use decompress::DeviceDecompressor;
pub use driver::{DeviceAllocator, Gpu, Stream};
pub use gfsst_core::{
    CompressOptions, Corruption, DecompressOptions, Error, Level, Phase, Result, Stats, SymbolTable,
};
pub use memory::{DeviceOffset, DeviceSlice, DeviceSliceMut, Element};
pub use outcome::Outcome;
pub use owned_stream::OwnedStream;
pub use pinned::PinnedBuffer;
pub use rows::DeviceRowCodec;
pub use strings::{
    ArrowDeviceArray, DeviceBuilder, DeviceReader, DeviceRows, DeviceRowsMut, DeviceStrings,
    Extent, Selection,
};

/// What tests and benchmarks count, and what the bindings ask. Not part of the API: it changes without notice.
#[doc(hidden)]
pub mod internal {
    pub use crate::driver::{CallCounts, count_calls, foreign};
    pub use crate::tuning::{Spread, force_spread};
}
