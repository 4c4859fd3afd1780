//! Arrays to and from [`Strings`], the column that chooses its own encoding.
//!
//! These types go in and come out, in any combination: `Utf8`, `LargeUtf8`, `Utf8View`, `Binary`,
//! `LargeBinary`, `BinaryView`, `FixedSizeBinary`, and a `Dictionary` of any of those. `Null` and
//! `RunEndEncoded` arrays also go in.

mod batch;
mod decode;
mod dictionary;
mod encode;
mod layout;
mod query;

pub use gfsst_strings::{Builder, Codec, Encoding, Options, Predicate, SortOrder, Strings, Writer};

pub use self::batch::to_array;
pub use self::decode::decode;
pub use self::encode::{encode, for_each_row};
pub use self::query::{filter, matches, take};
use crate::Error;

fn unsupported(data_type: &arrow_schema::DataType) -> Error {
    Error::InvalidArgument(format!(
        "{data_type} is not a string or binary type, or a dictionary of one"
    ))
}
