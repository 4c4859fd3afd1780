//! The stored format, as `docs/format.md` specifies it. Every backend writes and checks it here.
//!
//! # Why the format is as it is
//!
//! - Codes are plain FSST, so given the table any FSST decoder can read a tile.
//! - A block's sizes come before its tiles. One prefix sum over 32 sizes tells each lane of a warp where
//!   its codes start, and fixed decoded lengths tell it where to write.
//! - Symbols are in order of length, so a code's length follows from seven comparisons, which vector
//!   instructions do for many codes at once.
//! - Checksums cover stored bytes. There are about a third as many of those as decoded ones, and they
//!   can be checked before decoding starts.
//! - A header's checksum is verified before its version, so a flipped version byte is reported as damage.
//! - Chains leave out each header's checksum. A message followed by its own CRC always leaves the same
//!   remainder, so a chain over whole headers would be blind to what they say.
//! - Indexes follow the data and have a bounded size, so a writer on a pipe never seeks, and never
//!   remembers more than 1 MiB of headers.
//! - `tile_log` is in the header, so that a later release can choose another tile size.
//! - Everything is aligned to 16 bytes, so a GPU can move any block with its widest loads.

mod block;
mod builder;
mod file_kind;
mod header;
mod named;
mod scanner;
mod segment;
mod sequence;
mod stored_table;

pub use block::{BLOCK_ROOM, Block, write_block, write_named_record};
pub use builder::{FrameBuilder, Output};
pub use file_kind::FileKind;
pub use header::{HEADER_LEN, Header, Kind, MAGIC, NAMED_VERSION, STRINGS_VERSION, VERSION};
pub use named::{Label, NamedTable};
pub use scanner::Scanner;
pub use segment::{
    BlockEntry, BlockRun, DIRECTORY_ENTRY_LEN, OwnedSegment, Segment, directory_len,
    raw_segment_len,
};
pub use sequence::{MAX_INDEX_ENTRIES, Record, Sequence, check_body, records};
pub use stored_table::{EMPTY_TABLE_LEN, MAX_TABLE_LEN, read_table, table_len, write_table};

/// Fails unless a result of `needed` bytes fits a buffer of `available`.
pub fn check_capacity(needed: u64, available: u64) -> crate::Result<()> {
    if needed > available {
        return Err(crate::Error::OutputTooSmall { needed, available });
    }
    Ok(())
}
