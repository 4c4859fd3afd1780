#![doc = include_str!("../README.md")]

mod backend;
mod compress;
mod decompress;
mod estimate;
#[cfg_attr(not(feature = "gpu"), path = "no_gpu.rs")]
mod gpu;
mod stream;
mod strings;

pub use backend::Backend;
pub use compress::{Compressor, compress};
pub use decompress::{Decompressor, decompress};
pub use gfsst_core::{
    CompressOptions, Corruption, DecompressOptions, Error, Level, Phase, RangeReader, ReadAt,
    Result, SegmentInfo, Stats, SymbolTable, decompressed_len,
};
pub use stream::{Reader, SeekReader, Writer};
pub use strings::{LoadedStrings, StringsContext};

/// Calls on device memory, which never copy the payload to the host.
#[cfg(feature = "gpu")]
pub mod device {
    pub use gfsst_gpu::{
        ArrowDeviceArray, DeviceAllocator, DeviceBuffer, DeviceBuilder, DeviceCompressor,
        DeviceDecompressor, DeviceOffset, DeviceReader, DeviceRowCodec, DeviceRows, DeviceRowsMut,
        DeviceSlice, DeviceSliceMut, DeviceStrings, Element, Extent, Gpu, Outcome, OwnedStream,
        PinnedBuffer, Queue, Selection, Stream,
    };
}
