//! Encodes a segment's blocks on many threads, and packs them end to end.

use std::sync::{Condvar, Mutex, PoisonError};

use crate::codec::{EncodeScratch, Encoder};
use crate::frame::{BLOCK_ROOM, DIRECTORY_ENTRY_LEN, write_block};
use crate::geometry::BLOCK_LEN;
use crate::pool::{Pool, lock};

/// Blocks that a thread takes at a time: enough to hide the hand-over, few enough to stay in cache.
const JOB_BLOCKS: usize = 4;

#[derive(Default)]
pub(super) struct BlockWorker {
    scratch: EncodeScratch,
    stored: Vec<u8>,
}

/// The output not yet given to a job. Jobs take their share in order.
struct Cursor<'a> {
    next_job: usize,
    len: usize,
    spare: &'a mut [u8],
}

/// Writes the blocks of `input` to `output` as far as they fit, and all their `directory` entries.
/// Returns their total length.
pub(super) fn write_blocks(
    pool: &Pool,
    workers: &mut Vec<BlockWorker>,
    encoder: Option<&Encoder>,
    input: &[u8],
    directory: &mut [u8],
    output: &mut [u8],
) -> usize {
    let cursor = Mutex::new(Cursor { next_job: 0, len: 0, spare: output });
    let turn = Condvar::new();
    let inputs = input.chunks(JOB_BLOCKS * BLOCK_LEN);
    let count = inputs.len();
    let jobs = inputs.zip(directory.chunks_mut(JOB_BLOCKS * DIRECTORY_ENTRY_LEN)).enumerate();
    let is_shared = pool.width(count) > 1;
    pool.run(workers, count, jobs, |worker, (job, (input, entries))| {
        let blocks = input.len().div_ceil(BLOCK_LEN);
        if worker.stored.len() < blocks * BLOCK_ROOM {
            worker.stored = vec![0; blocks * BLOCK_ROOM];
        }
        let mut ends_and_crcs = [(0, 0); JOB_BLOCKS];
        let mut len = 0;
        for (block, end_and_crc) in input.chunks(BLOCK_LEN).zip(&mut ends_and_crcs) {
            let room = &mut worker.stored[len..];
            let stored_len = write_block(encoder, &mut worker.scratch, block, room);
            len += stored_len;
            *end_and_crc = (len, crc32c::crc32c(&room[..stored_len]));
        }

        let waited = turn.wait_while(lock(&cursor), |cursor| cursor.next_job != job);
        let mut cursor = waited.unwrap_or_else(PoisonError::into_inner);
        let (start, fits) = (cursor.len, len.min(cursor.spare.len()));
        let place = cursor.spare.split_off_mut(..fits).unwrap_or_default();
        cursor.len += len;
        cursor.next_job += 1;
        drop(cursor);
        if is_shared {
            turn.notify_all();
        }

        place.copy_from_slice(&worker.stored[..fits]);
        for (entry, (end, crc)) in
            entries.as_chunks_mut().0.iter_mut().zip(&ends_and_crcs[..blocks])
        {
            *entry = ((start + end) as u64 | u64::from(*crc) << 32).to_le_bytes();
        }
    });
    lock(&cursor).len
}
