#![doc = include_str!("../README.md")]

mod compress;
#[cfg(feature = "cudarc-0-19")]
mod cudarc_interop;
mod decompress;
mod driver;
mod encode_table;
mod host;
mod layout;
mod memory;
mod outcome;
mod rows;
mod shared;
mod transfer;

pub use compress::DeviceCompressor;
pub use decompress::DeviceDecompressor;
pub use driver::{Gpu, Stream};
pub use gfsst_core::{
    CompressOptions, Corruption, DecompressOptions, Error, Level, Phase, Result, Stats, SymbolTable,
};
pub use memory::{DeviceBuffer, DeviceOffset, DeviceSlice, DeviceSliceMut, Element};
pub use outcome::Outcome;
pub use rows::DeviceRowCodec;

/// What the other gfsst crates build on. Not part of the API: it changes without notice.
#[doc(hidden)]
pub mod internal {
    pub use crate::driver::{CallCounts, count_calls};
    pub use crate::host::{HostCompressor, HostDecompressor};
}
