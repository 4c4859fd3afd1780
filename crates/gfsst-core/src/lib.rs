#![doc = include_str!("../README.md")]
#![forbid(unsafe_code)]

mod column;

pub use column::Column;
pub use gfsst_codec::compress::compress;
pub use gfsst_codec::decompress::{decompress, decompressed_len};
pub use gfsst_codec::{
    Bitmap, CompressOptions, Compressor, Corruption, DecompressOptions, Decompressor, Error,
    FileKind, IoSource, Level, Offset, Phase, RangeReader, ReadAt, Result, SegmentInfo, Stats,
    SymbolTable, WideTable,
};
