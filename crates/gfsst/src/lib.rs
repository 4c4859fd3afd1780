#![doc = include_str!("../README.md")]
#![forbid(unsafe_code)]

pub use gfsst_core::*;
// Its modules `backend` and `format` are for the GPU crate, and are not stable.
pub use gfsst_strings::{
    Builder, Cached, Codec, Decoded, Encoding, Groups, Options, PageCache, PartInfo, Predicate,
    Reader, SortOrder, Strings, Unpacked, ValueCounts, Writer, lines, scan,
};

/// Columns to and from the arrays of arrow-rs. Needs the feature `arrow`.
///
/// [`strings`](arrow::strings) converts [`Strings`], and the functions beside it convert a [`Column`].
#[cfg(feature = "arrow")]
pub mod arrow {
    pub use gfsst_arrow::*;
}

/// Frames through `std::io`, on the CPU or a GPU. Needs the feature `streams`.
///
/// The contexts here take a [`Backend`](streams::Backend), and write the same bytes as [`Compressor`].
/// Without the feature `gpu` they all run on the CPU.
///
/// ```
/// use std::io::{Read, Write};
///
/// use gfsst::streams::{Backend, Compressor, Decompressor, Reader, Writer};
///
/// let compressor = Compressor::new(Backend::Auto, &Default::default())?;
/// let mut writer = Writer::new(compressor, Vec::new());
/// writer.write_all(b"north gate")?;
/// let (frame, _stats) = writer.finish()?;
///
/// let mut text = String::new();
/// let decompressor = Decompressor::new(Backend::Auto, &Default::default())?;
/// Reader::new(decompressor, &frame[..]).read_to_string(&mut text)?;
/// assert_eq!(text, "north gate");
/// # Ok::<(), gfsst::Error>(())
/// ```
#[cfg(feature = "streams")]
pub mod streams {
    pub use gfsst_pipeline::*;
}

/// Frames and columns that live in device memory. Needs the feature `gpu`.
///
/// Building needs no CUDA toolkit. The driver is loaded when a [`Gpu`](gpu::Gpu) is first opened.
#[cfg(feature = "gpu")]
pub mod gpu {
    pub use gfsst_gpu::*;
}

/// Tables of any Arrow schema, whose strings are filtered while they are compressed. Needs the feature `table`.
#[cfg(feature = "table")]
pub mod table {
    pub use gfsst_table::*;
}
