//! Encodes a segment's blocks on many threads, and packs them end to end.

use std::convert::Infallible;
use std::ops::ControlFlow;
use std::sync::Mutex;

use crate::frame::{BLOCK_ROOM, DIRECTORY_ENTRY_LEN, Label, write_block, write_named_record};
use crate::fsst::{EncodeScratch, Encoder};
use crate::geometry::BLOCK_LEN;
use crate::in_order::InOrder;
use crate::pool::{Pool, lock};

/// Blocks that a thread takes at a time: enough to hide the hand-over, few enough to stay in cache.
const JOB_BLOCKS: usize = 4;
/// How far work may run ahead of the output, so that a slow thread does not set the pace for all.
const LEAD_JOBS_PER_THREAD: usize = 3;

/// Where the lengths and checksums of blocks go.
pub(super) enum Framing<'a> {
    /// To the entries of their segment's directory.
    Directory(&'a mut [u8]),
    /// To the header of a `NAMED` record for each. The first has this label.
    Records(Label),
}

#[derive(Default)]
pub(super) struct BlockWriter {
    workers: Vec<EncodeScratch>,
    /// Results of jobs that finished before an earlier job did, and so do not yet know their offset
    /// in the output.
    early: Vec<(u64, EncodedBlocks)>,
    /// Buffers that are free for the next jobs.
    idle: Vec<EncodedBlocks>,
}

impl BlockWriter {
    /// Writes the blocks of `input` to `output` as far as they fit, and all entries of any
    /// directory. Returns their total length.
    pub fn write(
        &mut self,
        pool: &Pool,
        encoder: Option<&Encoder>,
        input: &[u8],
        framing: Framing,
        output: &mut [u8],
    ) -> usize {
        let Self { workers, early, idle } = self;
        let (directory, label) = match framing {
            Framing::Directory(directory) => (directory, None),
            Framing::Records(label) => (Default::default(), Some(label)),
        };
        let entries = directory.as_chunks_mut().0.iter_mut();
        let inputs = input.chunks(JOB_BLOCKS * BLOCK_LEN);
        let (count, idle) = (inputs.len(), Mutex::new(idle));
        let packer = Packer { len: 0, spare: output, entries };
        let order = InOrder::new(packer, pool.width(count) * LEAD_JOBS_PER_THREAD, early);
        pool.run(workers, count, inputs.enumerate(), |scratch, (number, input)| {
            order.may_start(number as u64);
            let mut job = lock(&idle).pop().unwrap_or_default();
            job.encode(number, label, encoder, scratch, input);
            order.finish(number as u64, job, Packer::place, |(job, place)| {
                place.copy_from_slice(&job.stored[..place.len()]);
                lock(&idle).push(job);
            });
        });
        order.into_sink().0.len
    }
}

/// The result of one job: a few encoded blocks, end to end.
#[derive(Default)]
struct EncodedBlocks {
    stored: Vec<u8>,
    lens_and_crcs: [(usize, u32); JOB_BLOCKS],
    blocks: usize,
}

impl EncodedBlocks {
    fn encode(
        &mut self,
        number: usize,
        first_label: Option<Label>,
        encoder: Option<&Encoder>,
        scratch: &mut EncodeScratch,
        input: &[u8],
    ) {
        self.blocks = input.len().div_ceil(BLOCK_LEN);
        if self.stored.len() < self.blocks * BLOCK_ROOM {
            self.stored = vec![0; self.blocks * BLOCK_ROOM];
        }
        let mut room = &mut self.stored[..];
        let blocks = input.chunks(BLOCK_LEN).zip(number * JOB_BLOCKS..);
        for ((block, index), len_and_crc) in blocks.zip(&mut self.lens_and_crcs) {
            *len_and_crc = if let Some(first) = first_label {
                (write_named_record(first.after(index), encoder, scratch, block, room), 0)
            } else {
                let len = write_block(encoder, scratch, block, room);
                (len, crc32c::crc32c(&room[..len]))
            };
            room = &mut room[len_and_crc.0..];
        }
    }
}

/// Assigns each job's blocks their range of the output and their directory entries, in the order of
/// the input.
struct Packer<'a> {
    len: usize,
    spare: &'a mut [u8],
    entries: std::slice::IterMut<'a, [u8; DIRECTORY_ENTRY_LEN]>,
}

impl<'a> Packer<'a> {
    /// The next `job`, and its place in the output. The place is cut short if the output is too small.
    fn place(
        &mut self,
        job: EncodedBlocks,
    ) -> ControlFlow<Infallible, (EncodedBlocks, &'a mut [u8])> {
        let start = self.len;
        for &(len, crc) in &job.lens_and_crcs[..job.blocks] {
            self.len += len;
            if let Some(entry) = self.entries.next() {
                *entry = (self.len as u64 | u64::from(crc) << 32).to_le_bytes();
            }
        }
        let fits = (self.len - start).min(self.spare.len());
        ControlFlow::Continue((job, self.spare.split_off_mut(..fits).unwrap_or_default()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn jobs_are_placed_in_order_however_they_end() {
        let (mut output, mut directory) = ([0; 35], [[0; DIRECTORY_ENTRY_LEN]; 4]);
        let packer = Packer { len: 0, spare: &mut output, entries: directory.iter_mut() };
        let mut early = Vec::new();
        let order = InOrder::new(packer, 4, &mut early);
        // A job's checksum is its number.
        let end = |number: u32| {
            let lens_and_crcs = [(10, number); JOB_BLOCKS];
            let job = EncodedBlocks { stored: Vec::new(), lens_and_crcs, blocks: 1 };
            let mut placed = Vec::new();
            order.finish(number.into(), job, Packer::place, |(job, place)| {
                placed.push((job.lens_and_crcs[0].1, place.len()));
            });
            placed
        };
        assert_eq!(end(3), []);
        assert_eq!(end(1), []);
        assert_eq!(end(0), [(0, 10), (1, 10)]);
        assert_eq!(end(2), [(2, 10), (3, 5)]);
        let entries = [10, 20 | 1 << 32, 30 | 2 << 32, 40 | 3 << 32];
        assert_eq!(directory.map(u64::from_le_bytes), entries);
    }
}
