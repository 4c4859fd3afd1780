#![doc = include_str!("../README.md")]

pub mod arch;
pub mod bitmap;
pub mod bits;
pub mod codebook;
pub mod column;
pub mod compress;
pub mod decompress;
mod error;
pub mod filter;
pub mod frame;
pub mod fsst;
pub mod geometry;
mod level;
pub mod memory;
pub mod numbering;
pub mod offset;
pub mod options;
pub mod output;
pub mod pool;
pub mod range;
pub mod rows;
pub mod stats;
pub mod table;
pub mod train;
pub mod wide;

pub use bitmap::Bitmap;
pub use compress::Compressor;
pub use decompress::Decompressor;
pub use error::{Corruption, Error, Result};
pub use level::Level;
pub use offset::Offset;
pub use options::{CompressOptions, DecompressOptions};
pub use range::{RangeReader, ReadAt, SegmentInfo};
pub use stats::{Phase, Stats};
pub use table::SymbolTable;
pub use wide::WideTable;
