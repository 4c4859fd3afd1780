#![doc = include_str!("../README.md")]
#![deny(unsafe_code)]

mod decode;
mod encode;
mod filter;
#[doc(hidden)]
pub mod shared;
pub mod strings;

use arrow_schema::DataType;
pub use decode::decode;
pub use encode::{compress, encode, train};
pub use filter::{contains, equals, like, starts_with};
pub use gfsst_core::{Bitmap, Column, Error, Level, Result, SymbolTable};

/// The error for arguments that Arrow refuses.
fn invalid(error: impl std::fmt::Display) -> Error {
    Error::InvalidArgument(error.to_string())
}

fn unsupported(data_type: &DataType) -> Error {
    Error::InvalidArgument(format!("{data_type} is not a string or binary type of varying length"))
}

/// Asks for `len` bytes and gives them back, before a call to Arrow that would abort without them.
fn check_room(len: usize) -> Result<()> {
    let mut room = Vec::<u8>::new();
    gfsst_codec::memory::reserve(&mut room, len)?;
    std::hint::black_box(room);
    Ok(())
}
