#![doc = include_str!("../README.md")]
#![forbid(unsafe_code)]

mod check;
mod file;
mod filter;
mod index;
mod info;
mod ipc;
mod numbers;
mod page;
mod scan;
mod source;
mod strings;
mod table;
mod take;
mod writer;

pub use filter::{Comparison, Filter, Value};
pub use gfsst_strings::{Corruption, Error, Level, Predicate, ReadAt, Result, Strings};
pub use info::ColumnInfo;
pub use scan::{Batches, GroupBatches, Scan, ScanOptions};
pub use source::{Fetch, Fetching};
pub use table::Table;
pub use writer::{Options, Writer};

/// The error for arrays that Arrow or Parquet's encoders refuse.
fn invalid(error: impl std::fmt::Display) -> Error {
    Error::InvalidArgument(error.to_string())
}
