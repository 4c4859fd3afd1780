//! Decodes runs of blocks on the CPU.

use std::sync::Mutex;

use crate::frame::{Block, BlockRun, MAX_TABLE_LEN};
use crate::fsst::Decoder;
use crate::pool::{Pool, lock};
use crate::{Error, Result};

/// Decoded bytes that a thread takes at a time.
const JOB_LEN: usize = 256 << 10;
/// A shorter run does not repay the memory of the fastest decoder.
const LONG_RUN_LEN: usize = 1 << 10;

/// One thread's decoder.
#[derive(Default)]
pub struct RunDecoder {
    table_bytes: Vec<u8>,
    decoder: Option<Decoder>,
    has_had_long_run: bool,
}

impl RunDecoder {
    /// Checks `run` and decodes it to `output`, which has exactly its length.
    pub fn decode(&mut self, run: &BlockRun, verify: bool, mut output: &mut [u8]) -> Result<()> {
        // Runs of one segment, and small frames under one table, prepare it only once.
        if self.table_bytes != run.segment.table_bytes() {
            self.table_bytes.clear();
            self.table_bytes.reserve(MAX_TABLE_LEN);
            self.table_bytes.extend(run.segment.table_bytes());
            if let Some(decoder) = &mut self.decoder {
                decoder.load(&run.segment.codebook());
            }
        }
        if output.len() >= LONG_RUN_LEN && !std::mem::replace(&mut self.has_had_long_run, true) {
            self.decoder = Some(Decoder::new(&run.segment.codebook()));
        }
        let decoder = self.decoder.get_or_insert_with(|| Decoder::compact(&run.segment.codebook()));
        let mut rest = run.stored;
        for entry in run.blocks.clone().map(|block| run.segment.block(block)) {
            let (stored, decoded);
            (stored, rest) = rest.split_at(entry.stored_len);
            (decoded, output) = output.split_at_mut(entry.raw.len());
            Block::parse(entry, stored, verify)?.decode(decoder, 0, decoded)?;
        }
        Ok(())
    }
}

/// Decodes `runs` one after another into `output`, which has exactly their total length.
///
/// The error is the first in file order, whichever thread meets it.
pub fn decode_runs<'a>(
    pool: &Pool,
    decoders: &mut Vec<RunDecoder>,
    verify: bool,
    runs: impl Iterator<Item = Result<BlockRun<'a>>> + Send,
    mut output: &mut [u8],
) -> Result<()> {
    let first_error: Mutex<Option<(usize, Error)>> = Mutex::new(None);
    let fail = |job: usize, error: Error| {
        let mut first = lock(&first_error);
        if first.as_ref().is_none_or(|(earlier, _)| job < *earlier) {
            *first = Some((job, error));
        }
    };
    let count = output.len().div_ceil(JOB_LEN);
    // A bad record comes after every job made before it.
    let jobs = runs
        .map_while(|run| run.map_err(|error| fail(usize::MAX, error)).ok())
        .flat_map(|run| run.split(JOB_LEN))
        .map_while(move |run| Some((output.split_off_mut(..run.raw_len())?, run)))
        .enumerate()
        .take_while(|_| lock(&first_error).is_none())
        .fuse();
    pool.run(decoders, count, jobs, |decoder, (job, (output, run))| {
        decoder.decode(&run, verify, output).unwrap_or_else(|error| fail(job, error));
    });
    lock(&first_error).take().map_or(Ok(()), |(_, error)| Err(error))
}
