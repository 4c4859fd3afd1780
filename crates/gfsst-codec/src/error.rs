//! The one error type of all gfsst crates.

use std::ops::{Deref, Range};
use std::sync::Arc;
use std::{fmt, io};

/// A result whose error is gfsst's [`Error`].
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a call failed. Offsets count bytes of the compressed input.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The input is in another format, or has junk after its last frame.
    #[error("not gfsst data at byte {offset}")]
    NotGfsst {
        /// Where a record was expected.
        offset: u64,
    },
    /// The input is empty or stops before its end record.
    #[error("compressed data is truncated at byte {offset}")]
    Truncated {
        /// Where the input stops.
        offset: u64,
    },
    /// The input is damaged.
    #[error("corrupt data at byte {offset}: {cause}")]
    Corrupt {
        /// The start of the damaged record or block.
        offset: u64,
        /// What is wrong with it.
        cause: Corruption,
    },
    /// The input is intact, but of a format version that this release does not know.
    #[error("unsupported format version {version} at byte {offset}")]
    UnsupportedVersion {
        /// The start of the record.
        offset: u64,
        /// The version found.
        version: u8,
    },
    /// The input is intact, but holds a kind of record that this call does not read.
    #[error("unsupported record kind {kind} at byte {offset}")]
    UnsupportedRecord {
        /// The start of the record.
        offset: u64,
        /// The kind found.
        kind: u8,
    },
    /// A frame names a table, and the call was given another or none.
    #[error("the frame at byte {offset} needs the table {needed:08x}, but {}", describe_given(*.given))]
    WrongTable {
        /// The start of the record.
        offset: u64,
        /// The [identity](crate::SymbolTable::id) of the table that it names.
        needed: u32,
        /// That of the table which the call was given.
        given: Option<u32>,
    },
    /// The input is intact or the request is valid, but this release or this backend cannot handle it.
    ///
    /// A file may need a later release, and a call that a GPU lacks may still run on the CPU.
    #[error("unsupported: {what}")]
    Unsupported {
        /// What is not supported.
        what: String,
    },
    /// Codes given outside a frame do not decode under the table.
    #[error("invalid codes: {0}")]
    InvalidCodes(Corruption),
    /// Symbols, or another library's serialized table, do not form a table.
    #[error("invalid symbol table: {0}")]
    InvalidTable(String),
    /// An option or argument is outside its documented range.
    #[error("invalid argument: {0}")]
    InvalidArgument(String),
    /// The caller's output buffer cannot hold the result.
    #[error("the output needs {needed} bytes, but its buffer holds {available}")]
    OutputTooSmall {
        /// The size that would have been enough.
        needed: u64,
        /// The size given.
        available: u64,
    },
    /// A row index is past the end of a column.
    #[error("row {row} is out of range for a column of {rows} rows")]
    RowOutOfRange {
        /// The index given.
        row: u64,
        /// The column's length.
        rows: u64,
    },
    /// The result is too long for the offset type asked for.
    #[error("{needed} bytes do not fit offsets limited to {limit}; use 64-bit offsets")]
    OffsetOverflow {
        /// The last offset of the result.
        needed: u64,
        /// The largest value of the offset type.
        limit: u64,
    },
    /// A row that should be text is not.
    #[error("row {row} is not valid UTF-8")]
    InvalidUtf8 {
        /// The first such row.
        row: u64,
    },
    /// The host could not provide memory for the result.
    #[error("out of memory: could not allocate {requested} bytes")]
    OutOfMemory {
        /// The size of the failed allocation.
        requested: u64,
    },
    /// The result would be larger than the caller allows.
    #[error("the result needs {needed} bytes, which is over the limit of {limit}")]
    LimitExceeded {
        /// The size of the result, or of as much as was known.
        needed: u64,
        /// The most that is allowed.
        limit: u64,
    },
    /// A source or a sink failed, or the operating system refused a thread.
    #[error("{message}")]
    Io {
        /// The kind of the underlying error.
        kind: io::ErrorKind,
        /// Its text, after any note of what was being done.
        message: String,
        /// The underlying error, which [`source`](std::error::Error::source) also gives.
        source: IoSource,
    },
    /// A GPU was asked for, and the driver or the device is missing.
    #[error("no usable GPU: {0}")]
    GpuUnavailable(String),
    /// The GPU could not provide memory. The context stays usable.
    #[error("out of device memory: could not allocate {requested} bytes")]
    OutOfDeviceMemory {
        /// The size of the failed allocation.
        requested: u64,
    },
    /// A call to the CUDA driver failed.
    #[error("GPU failure: {0}")]
    Gpu(String),
}

fn describe_given(table_id: Option<u32>) -> String {
    table_id.map_or("no table was given".into(), |id| format!("the table {id:08x} was given"))
}

/// The [`io::Error`] behind an [`Error::Io`], with its OS code and any error that it wraps.
///
/// Clones share it. Two are equal if their kinds and OS codes are.
#[derive(Clone, Debug)]
pub struct IoSource(Arc<io::Error>);

impl Deref for IoSource {
    type Target = io::Error;

    fn deref(&self) -> &io::Error {
        &self.0
    }
}

impl PartialEq for IoSource {
    fn eq(&self, other: &Self) -> bool {
        self.kind() == other.kind() && self.raw_os_error() == other.raw_os_error()
    }
}

impl Eq for IoSource {}

/// Puts `action`, as in "cannot save out.gfsst", before the message of an [`Error::Io`].
///
/// Other errors already say what went wrong, and are returned as they are.
pub fn during(action: fmt::Arguments, error: impl Into<Error>) -> Error {
    match error.into() {
        Error::Io { kind, message, source } => {
            Error::Io { kind, message: format!("{action}: {message}"), source }
        }
        other => other,
    }
}

/// Fails if a result of `needed` bytes is over `limit`.
#[inline]
pub fn check_limit(needed: u64, limit: u64) -> Result<()> {
    if needed > limit { Err(Error::LimitExceeded { needed, limit }) } else { Ok(()) }
}

/// Fails unless `row` is one of that many `rows`.
#[inline]
pub fn check_row(row: usize, rows: usize) -> Result<()> {
    if row < rows {
        Ok(())
    } else {
        Err(Error::RowOutOfRange { row: row as u64, rows: rows as u64 })
    }
}

/// Fails unless `range` lies within that many `rows`.
pub fn check_range(range: &Range<usize>, rows: usize) -> Result<()> {
    if range.start > range.end {
        return Err(Error::InvalidArgument(format!("the range {range:?} starts after its end")));
    }
    range.end.checked_sub(1).map_or(Ok(()), |last| check_row(last, rows))
}

/// What is wrong with damaged data.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Corruption {
    /// A record header fails its checksum.
    #[error("header checksum mismatch")]
    HeaderChecksum,
    /// A header's fields are out of range or contradict each other.
    #[error("header fields are out of range")]
    Header,
    /// A record's table, directory or other body fails its checksum.
    #[error("record checksum mismatch")]
    RecordChecksum,
    /// A record was dropped, repeated, moved or taken from another file.
    #[error("records are missing, repeated, reordered or foreign")]
    Sequence,
    /// An index disagrees with the records that it lists.
    #[error("the index does not match the records")]
    Index,
    /// A stored symbol table is malformed.
    #[error("malformed symbol table")]
    Table,
    /// Block or row offsets fall, or point outside their data.
    #[error("offsets are out of order or out of range")]
    Offsets,
    /// A block fails its checksum.
    #[error("block checksum mismatch")]
    BlockChecksum,
    /// A block's tile sizes do not add up to its length.
    #[error("tile sizes do not fit the block")]
    TileSizes,
    /// Padding is not zero.
    #[error("padding is not zero")]
    Padding,
    /// A code has no symbol.
    #[error("code {0} is not in the symbol table")]
    UnknownCode(u8),
    /// A tile or row ends after an escape marker.
    #[error("codes end after an escape marker")]
    DanglingEscape,
    /// Codes decode to more or fewer bytes than were recorded.
    #[error("codes decode to the wrong length")]
    DecodedLength,
    /// The least or greatest row that a part records is not that of its rows.
    #[error("the recorded least or greatest row is wrong")]
    Bounds,
    /// A page of a table passes its checksum, but does not hold the rows that the index describes.
    #[error("a page does not decode to its rows")]
    Page,
    /// An edit script has a step that is cut short, or that copies from outside its base.
    #[error("malformed edit script")]
    Script,
}

impl Corruption {
    /// The error for this damage at byte `offset` of the input.
    pub fn at(self, offset: u64) -> Error {
        Error::Corrupt { offset, cause: self }
    }
}

impl From<io::Error> for Error {
    /// Recovers the `Error` inside `error`, if there is one.
    fn from(error: io::Error) -> Self {
        error.downcast().unwrap_or_else(|error| Self::Io {
            kind: error.kind(),
            message: error.to_string(),
            source: IoSource(Arc::new(error)),
        })
    }
}

impl From<Error> for io::Error {
    fn from(error: Error) -> Self {
        let kind = match error {
            Error::Io { kind, .. } => kind,
            Error::Truncated { .. } => io::ErrorKind::UnexpectedEof,
            Error::InvalidArgument(_) => io::ErrorKind::InvalidInput,
            Error::Unsupported { .. } => io::ErrorKind::Unsupported,
            Error::OutOfMemory { .. } | Error::OutOfDeviceMemory { .. } => {
                io::ErrorKind::OutOfMemory
            }
            Error::GpuUnavailable(_) | Error::Gpu(_) => io::ErrorKind::Other,
            _ => io::ErrorKind::InvalidData,
        };
        Self::new(kind, error)
    }
}

#[cfg(test)]
mod tests {
    use std::error::Error as _;

    use super::*;

    #[test]
    fn an_io_error_stays_reachable_through_clones_notes_and_conversions() {
        let error = during(format_args!("cannot save"), io::Error::from_raw_os_error(28));
        let error = Error::from(io::Error::from(error.clone()));
        let source = error.source().unwrap().downcast_ref::<io::Error>().unwrap();
        assert_eq!(source.raw_os_error(), Some(28));
        assert_eq!(error.to_string(), format!("cannot save: {source}"));

        let Error::Io { source, .. } = io::Error::other(fmt::Error).into() else { panic!() };
        assert!(source.get_ref().unwrap().is::<fmt::Error>());
    }
}
