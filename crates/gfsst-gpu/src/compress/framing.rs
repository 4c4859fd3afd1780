//! Writes what lies between the blocks that the device has placed: headers, tables, directories
//! and indexes. The host builds them with the CPU's own code, and one launch scatters them.

use gfsst_core::Result;
use gfsst_core::internal::format::{
    BLOCK_LEN, FrameBuilder, HEADER_LEN, check_capacity, directory_len, write_table,
};
use gfsst_core::internal::symbols::Codebook;

use super::engine::Frame;
use crate::driver::{Gpu, Stream};
use crate::layout::{DirectoryEntry, FrameJob, SegmentJob, SegmentLayout};
use crate::transfer::Transfer;

/// What the kernels were given, and what they reported.
pub struct Encoded<'a> {
    /// One for each segment, or one for all.
    pub books: &'a [Codebook],
    pub segments: &'a [SegmentJob],
    pub layouts: &'a [SegmentLayout],
    pub directory: &'a [DirectoryEntry],
}

pub struct Framer {
    builder: FrameBuilder,
    bytes: Vec<u8>,
    transfer: Transfer,
    pub results: Vec<Result<usize>>,
}

impl Framer {
    pub fn new(gpu: Gpu) -> Self {
        let (builder, bytes, results) = Default::default();
        Self { builder, bytes, transfer: Transfer::new(gpu), results }
    }

    /// Completes every frame that fits, waits, and sets `results`.
    ///
    /// # Safety
    ///
    /// The frames' outputs must be writable device memory.
    pub unsafe fn finish(
        &mut self,
        stream: Stream,
        frames: &[Frame],
        jobs: &[FrameJob],
        encoded: &Encoded,
        open: Option<&mut FrameBuilder>,
    ) -> Result<()> {
        let Self { builder, bytes, transfer, results } = self;
        let ends_frames = open.is_none();
        let builder = open.unwrap_or(builder);
        bytes.clear();
        transfer.clear();
        results.clear();
        for (frame, job) in frames.iter().zip(jobs) {
            let mut len = 0;
            // What does not fit is only counted.
            let mut place = |bytes: &mut Vec<u8>, start: usize, blocks_len: usize| {
                let range = len..len + bytes.len() - start;
                len = range.end + blocks_len;
                if len <= frame.capacity {
                    transfer.add(frame.output, [range]);
                } else {
                    bytes.truncate(start);
                }
            };
            for index in (job.first_segment as usize..).take(job.segment_count as usize) {
                let start = bytes.len();
                encoded.write_meta(index, builder, bytes);
                place(bytes, start, encoded.layouts[index].blocks_len as usize);
            }
            if ends_frames {
                let start = bytes.len();
                builder.finish(|part| bytes.extend(part));
                place(bytes, start, 0);
            }
            results.push(check_capacity(len as u64, frame.capacity as u64).map(|()| len));
        }
        // SAFETY: only ranges within an output's capacity are listed.
        unsafe { transfer.scatter(stream, bytes) }
    }
}

impl Encoded<'_> {
    /// Appends all that comes before the blocks of segment `index`.
    fn write_meta(&self, index: usize, builder: &mut FrameBuilder, bytes: &mut Vec<u8>) {
        let (segment, layout) = (&self.segments[index], &self.layouts[index]);
        builder.make_room(|part| bytes.extend(part));
        bytes.extend([0; HEADER_LEN]);
        let body = bytes.len();
        let is_raw = layout.is_raw != 0;
        let book =
            if is_raw { &Codebook::EMPTY } else { &self.books[index.min(self.books.len() - 1)] };
        write_table(book, bytes);
        let blocks = (segment.raw_len as usize).div_ceil(BLOCK_LEN);
        let end = bytes.len() + directory_len(blocks);
        bytes.extend(bytemuck::cast_slice(
            &self.directory[segment.first_block as usize..][..blocks],
        ));
        bytes.resize(end, 0);
        let body_len = end - body + layout.blocks_len as usize;
        let header =
            builder.add_segment(segment.raw_len as usize, body_len, crc32c::crc32c(&bytes[body..]));
        bytes[body - HEADER_LEN..body].copy_from_slice(&header);
    }
}
