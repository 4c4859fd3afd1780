//! FSST compression on the GPU or the CPU.

mod backend;
mod compress;
mod decompress;
mod stream;

pub use backend::Backend;
pub use compress::{Compressor, compress};
pub use decompress::{Decompressor, decompress};
pub use gfsst_core::{
    CompressOptions, Corruption, DecompressOptions, Error, Level, Phase, RangeReader, ReadAt,
    Result, SegmentInfo, Stats, SymbolTable, decompressed_len,
};
pub use stream::{Reader, Writer};
