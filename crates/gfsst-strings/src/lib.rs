#![doc = include_str!("../README.md")]
#![forbid(unsafe_code)]

pub mod backend;
mod build;
mod encoding;
pub mod format;
mod jobs;
pub mod lines;
mod options;
mod part;
mod predicate;
mod query;
mod read;
mod reshape;
mod saved;
pub mod scan;
mod slice;
mod strings;

pub use build::Builder;
pub use encoding::{Codec, Encoding, PartInfo};
pub use gfsst_core::{Bitmap, Corruption, Error, Level, Offset, ReadAt, Result, WideTable};
pub use options::Options;
pub use part::{Cached, PageCache};
pub use predicate::Predicate;
pub use query::{Groups, SortOrder, ValueCounts};
pub use read::{Decoded, Unpacked};
pub use saved::{Reader, Writer};
pub use strings::Strings;
