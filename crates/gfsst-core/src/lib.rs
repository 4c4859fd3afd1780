#![doc = include_str!("../README.md")]

mod bits;
mod codebook;
mod codec;
mod column;
mod compress;
mod container;
mod decompress;
mod error;
mod filter;
mod frame;
mod geometry;
#[doc(hidden)]
pub mod internal;
mod level;
mod memory;
mod options;
mod output;
mod pool;
mod prefetch;
mod range;
mod stats;
mod table;
mod train;
mod wide;

pub use column::Column;
pub use compress::{Compressor, compress};
pub use container::{Bitmap, Offset};
pub use decompress::{Decompressor, decompress, decompressed_len};
pub use error::{Corruption, Error, Result};
pub use level::Level;
pub use options::{CompressOptions, DecompressOptions};
pub use range::{RangeReader, ReadAt, SegmentInfo};
pub use stats::{Phase, Stats};
pub use table::SymbolTable;
pub use wide::WideTable;
