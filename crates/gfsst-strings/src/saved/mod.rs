//! The saved form: each part as a record, an index of their outlines, and an end.

mod open;
mod reader;
mod writer;

use gfsst_codec::frame::{HEADER_LEN, Header, Kind};

pub use self::reader::Reader;
pub use self::writer::Writer;
use crate::part::OUTLINE_LEN;

/// The most parts that an index's record can list.
const MAX_PARTS: usize = u32::MAX as usize / OUTLINE_LEN;

/// The headers before and after an index of `outlines`. They follow from it alone.
fn index_headers(outlines: &[u8]) -> [[u8; HEADER_LEN]; 2] {
    let index =
        Header { raw_len: (outlines.len() / OUTLINE_LEN) as u32, ..Header::new(Kind::PART_INDEX) };
    // A chain over whole headers would be blind to what they say.
    let chain = |chain, outline: &[u8]| {
        let chain = crc32c::crc32c_append(chain, &outline[..HEADER_LEN - 4]);
        crc32c::crc32c_append(chain, &outline[HEADER_LEN..])
    };
    let index = Header { meta_crc: outlines.chunks(OUTLINE_LEN).fold(0, chain), ..index };
    [Header { body_len: outlines.len() as u32, ..index }, Header { kind: Kind::PART_END, ..index }]
        .map(|header| header.to_bytes())
}
