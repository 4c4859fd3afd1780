//! Dresses a run of blocks as a frame of its own, which is what the device reads.
//!
//! So a segment can be longer than a round, and records that hold no data stay on the host.

use std::ops::Range;

use gfsst_codec::frame::{
    BlockRun, DIRECTORY_ENTRY_LEN, FrameBuilder, HEADER_LEN, Header, Kind, directory_len,
};
use gfsst_codec::geometry::padded;

/// What comes before and after the blocks of a run, as places in the bytes that [`dress`] extends.
pub struct Dress {
    pub before: Range<usize>,
    pub after: Range<usize>,
}

/// Appends to `framing` the header, table and directory of `run` alone, and its index and end.
pub fn dress(run: &BlockRun, framing: &mut Vec<u8>) -> Dress {
    if let Some(label) = run.segment.header().label() {
        return dress_named(run, FrameBuilder::new(Some(label.table_id)), framing);
    }
    let (start, table) = (framing.len(), run.segment.table_bytes());
    let meta_start = start + HEADER_LEN;
    framing.resize(meta_start, 0);
    framing.extend_from_slice(table);
    framing.resize(meta_start + padded(table.len()), 0);
    let (meta_end, mut end) = (framing.len() + directory_len(run.blocks.len()), 0);
    for block in run.blocks.clone().map(|block| run.segment.block(block)) {
        end += block.stored_len as u64;
        let entry: [u8; DIRECTORY_ENTRY_LEN] = (end | u64::from(block.crc) << 32).to_le_bytes();
        framing.extend(entry);
    }
    framing.resize(meta_end, 0);

    let header = Header {
        body_len: (meta_end - meta_start + run.stored.len()) as u32,
        raw_len: run.raw_len() as u32,
        raw_pos: 0,
        meta_crc: crc32c::crc32c(&framing[meta_start..]),
        ..*run.segment.header()
    };
    framing[start..meta_start].copy_from_slice(&header.to_bytes());

    let chain = header.chain(0);
    let closer =
        |kind| Header { raw_pos: header.raw_len.into(), meta_crc: chain, ..Header::new(kind) };
    let index = Header { body_len: HEADER_LEN as u32, ..closer(Kind::INDEX) };
    for record in [index, header, Header { raw_len: 1, ..closer(Kind::END) }] {
        framing.extend(record.to_bytes());
    }
    Dress { before: start..meta_end, after: meta_end..framing.len() }
}

/// As [`dress`], for the one block of a `NAMED` record, which becomes the first of `frame`.
fn dress_named(run: &BlockRun, mut frame: FrameBuilder, framing: &mut Vec<u8>) -> Dress {
    let before = framing.len()..framing.len() + HEADER_LEN;
    framing.extend(frame.add_segment(
        run.raw_len(),
        run.stored.len(),
        run.segment.header().meta_crc,
    ));
    frame.finish(|end| framing.extend(end));
    Dress { after: before.end..framing.len(), before }
}
