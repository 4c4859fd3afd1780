//! What a queued call leaves in device memory.

use bytemuck::{Pod, Zeroable};
use gfsst_core::{Corruption, Error, Result};

use crate::common::layout::{self, JobOutcome};

/// How one job of a queued call ended.
///
/// Your own kernels can read it as `struct { uint64_t len; uint32_t status; char rest[12]; }`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Pod, Zeroable)]
#[repr(C)]
pub struct Outcome {
    /// The length of the result, if the job succeeded.
    pub len: u64,
    /// Zero if the job succeeded. Other values may change between releases.
    pub status: u32,
    detail: u32,
    limit: u64,
}

const _: () = assert!(size_of::<Outcome>() == size_of::<JobOutcome>());

impl Outcome {
    /// The length of the result.
    ///
    /// # Errors
    ///
    /// Gives the error that the call would have returned, had it waited.
    pub fn result(&self) -> Result<usize> {
        let Self { len, status, detail, limit } = *self;
        let unknown = || Error::Gpu(format!("a job ended with status {status}, detail {detail}"));
        Err(match status as usize {
            layout::SUCCEEDED => return Ok(len as usize),
            layout::OUTPUT_TOO_SMALL => Error::OutputTooSmall { needed: len, available: limit },
            layout::OFFSET_OVERFLOW => Error::OffsetOverflow { needed: len, limit },
            layout::BAD_OFFSETS => bad_offsets(limit),
            layout::ROW_OUT_OF_RANGE => Error::RowOutOfRange { row: len, rows: limit },
            layout::TOO_MANY_ROWS => too_many_rows(len, limit),
            layout::INVALID_CODES => Error::InvalidCodes(self.cause().ok_or_else(unknown)?),
            layout::NOT_GFSST => Error::NotGfsst { offset: len },
            layout::TRUNCATED => Error::Truncated { offset: len },
            layout::UNSUPPORTED_VERSION => {
                Error::UnsupportedVersion { offset: len, version: detail as u8 }
            }
            layout::UNSUPPORTED_RECORD => {
                Error::UnsupportedRecord { offset: len, kind: detail as u8 }
            }
            layout::WRONG_TABLE => {
                Error::WrongTable { offset: len, needed: detail, given: limit.try_into().ok() }
            }
            layout::CORRUPT => {
                Error::Corrupt { offset: len, cause: self.cause().ok_or_else(unknown)? }
            }
            _ => unknown(),
        })
    }

    /// What a job that succeeded has counted besides its length.
    pub(crate) fn count(&self) -> u64 {
        self.limit
    }

    fn cause(&self) -> Option<Corruption> {
        Some(match self.detail as usize >> 8 {
            layout::BAD_HEADER_CHECKSUM => Corruption::HeaderChecksum,
            layout::BAD_HEADER => Corruption::Header,
            layout::BAD_SEQUENCE => Corruption::Sequence,
            layout::BAD_INDEX => Corruption::Index,
            layout::BAD_TABLE => Corruption::Table,
            layout::BAD_RECORD_CHECKSUM => Corruption::RecordChecksum,
            layout::BAD_RECORD_PADDING | layout::BAD_BLOCK_PADDING => Corruption::Padding,
            layout::BAD_DIRECTORY => Corruption::Offsets,
            layout::BAD_BLOCK_CHECKSUM => Corruption::BlockChecksum,
            layout::BAD_TILE_SIZES => Corruption::TileSizes,
            layout::UNKNOWN_CODE => Corruption::UnknownCode(self.detail as u8),
            layout::DANGLING_ESCAPE => Corruption::DanglingEscape,
            layout::BAD_DECODED_LENGTH => Corruption::DecodedLength,
            layout::BAD_SCRIPT => Corruption::Script,
            _ => return None,
        })
    }
}

pub(crate) fn bad_offsets(len: u64) -> Error {
    Error::InvalidArgument(format!("offsets must rise within the {len} bytes given"))
}

pub(crate) fn too_many_rows(rows: u64, room: u64) -> Error {
    Error::InvalidArgument(format!("{rows} rows are selected, and the output has room for {room}"))
}
