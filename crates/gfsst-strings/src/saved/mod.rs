//! The saved form: each part as a record, an index of their outlines, and an end.

mod index;
mod open;
mod reader;
mod writer;

pub use self::reader::Reader;
pub use self::writer::{Writer, saved_without_data};
