//! The stored format, as `docs/format.md` specifies it. Every backend writes and checks it here.

mod block;
mod builder;
mod file_kind;
mod header;
mod scanner;
mod segment;
mod sequence;
mod stored_table;

pub use block::{BLOCK_ROOM, Block, write_block};
pub use builder::{FrameBuilder, Output};
pub use file_kind::FileKind;
pub use header::{HEADER_LEN, Header, Kind, MAGIC, STRINGS_VERSION, VERSION};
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
