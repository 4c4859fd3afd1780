//! Decompression of whole files on the CPU.

pub mod engine;

use std::fmt;

use self::engine::{RunDecoder, decode_runs};
use crate::frame::{BlockRun, Kind, Record, Segment, check_body, check_capacity, records};
use crate::memory::{or_panic, resize, write_to_vec};
use crate::pool::Pool;
use crate::stats::Stopwatch;
use crate::{DecompressOptions, Phase, Result, Stats};

/// Decompresses `input`, which is one frame or several joined.
///
/// # Errors
///
/// Rejects damaged, truncated, foreign and empty input, naming the cause and its offset.
pub fn decompress(input: &[u8]) -> Result<Vec<u8>> {
    Decompressor::new(&DecompressOptions::default())?.decompress(input)
}

/// The length that `input` decompresses to, which is at most eight times its own.
///
/// # Errors
///
/// Reads only record headers, and reports what is wrong with those.
pub fn decompressed_len(input: &[u8]) -> Result<u64> {
    records(input).try_fold(0, |len, record| {
        let header = record?.header;
        Ok(len + if header.kind == Kind::DATA { u64::from(header.raw_len) } else { 0 })
    })
}

/// The blocks of `file`, a segment at a time. Checks everything else on the way.
pub fn block_runs(file: &[u8]) -> impl Iterator<Item = Result<BlockRun<'_>>> {
    let run = |record| {
        let Record { header, offset, body } = record?;
        if header.kind != Kind::DATA {
            return check_body(&header, offset, body).map(|()| None);
        }
        Ok(Some(BlockRun::whole(Segment::parse(header, offset, body)?, body)))
    };
    records(file).filter_map(move |record: Result<Record>| run(record).transpose())
}

/// The start of `output` that `input` will fill.
pub fn exact_output<'a>(input: &[u8], output: &'a mut [u8]) -> Result<&'a mut [u8]> {
    let len = decompressed_len(input)?;
    check_capacity(len, output.len() as u64)?;
    Ok(&mut output[..len as usize])
}

/// Whether `options` verify block checksums, and the threads that they ask for.
pub fn settings(options: &DecompressOptions) -> Result<(bool, Pool)> {
    Ok((options.block_checksums, Pool::new(options.threads)?))
}

/// A context that decompresses on the CPU, and keeps its working memory from call to call.
///
/// Once warm, and on one thread, it allocates nothing when writing to the caller's buffer.
pub struct Decompressor {
    verify: bool,
    pool: Pool,
    decoders: Vec<RunDecoder>,
    /// The decoders of a batch, for each thread.
    batch_decoders: Vec<Vec<RunDecoder>>,
    results: Vec<Result<usize>>,
    stopwatch: Stopwatch,
}

impl Decompressor {
    /// Makes a context.
    ///
    /// # Errors
    ///
    /// Rejects options that are out of range.
    pub fn new(options: &DecompressOptions) -> Result<Self> {
        let (verify, pool) = settings(options)?;
        Ok(Self {
            verify,
            pool,
            decoders: Vec::new(),
            batch_decoders: Vec::new(),
            results: Vec::new(),
            stopwatch: Stopwatch::default(),
        })
    }

    /// Decompresses `input`, which is one frame or several joined.
    ///
    /// # Errors
    ///
    /// As [`decompress`].
    pub fn decompress(&mut self, input: &[u8]) -> Result<Vec<u8>> {
        write_to_vec(decompressed_len(input)?, |output| self.decompress_into(input, output))
    }

    /// Decompresses `input` to the start of `output`, and returns the length. Writes nothing beyond.
    ///
    /// # Errors
    ///
    /// As [`decompress`], and if `output` is shorter than [`decompressed_len`]. After an error its
    /// contents are unspecified.
    pub fn decompress_into(&mut self, input: &[u8], output: &mut [u8]) -> Result<usize> {
        self.stopwatch.reset();
        self.stopwatch.time(Phase::Decoding, || {
            decode_file(&self.pool, &mut self.decoders, self.verify, input, output)
        })
    }

    /// Does [`Self::decompress_into`] for each pair of input and output, a stream to a thread.
    ///
    /// Returns a result for each stream; a damaged one spoils no other.
    ///
    /// # Panics
    ///
    /// If memory for the list of results is refused.
    pub fn decompress_batch(&mut self, streams: &mut [(&[u8], &mut [u8])]) -> &[Result<usize>] {
        self.results.clear();
        or_panic(resize(&mut self.results, streams.len(), Ok(0)));
        let (count, jobs) = (streams.len(), streams.iter_mut().zip(&mut self.results));
        self.stopwatch.reset();
        self.stopwatch.time(Phase::Decoding, || {
            self.pool.run(
                &mut self.batch_decoders,
                count,
                jobs,
                |decoders, ((input, output), result)| {
                    *result = decode_file(&Pool::Caller, decoders, self.verify, input, output);
                },
            );
        });
        &self.results
    }

    /// Where the last call spent its time.
    pub fn stats(&self) -> &Stats {
        self.stopwatch.stats()
    }
}

impl fmt::Debug for Decompressor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Decompressor").field("verify", &self.verify).finish_non_exhaustive()
    }
}

fn decode_file(
    pool: &Pool,
    decoders: &mut Vec<RunDecoder>,
    verify: bool,
    input: &[u8],
    output: &mut [u8],
) -> Result<usize> {
    let output = exact_output(input, output)?;
    decode_runs(pool, decoders, verify, block_runs(input), output)?;
    Ok(output.len())
}

/// Decodes `runs` on the threads of `decompressor`, for a stream reader that parses records itself.
pub fn decode_with<'a>(
    decompressor: &mut Decompressor,
    runs: impl Iterator<Item = Result<BlockRun<'a>>> + Send,
    output: &mut [u8],
) -> Result<()> {
    let Decompressor { pool, decoders, verify, .. } = decompressor;
    decode_runs(pool, decoders, *verify, runs, output)
}

/// The threads of `decompressor`.
pub fn decompressor_pool(decompressor: &Decompressor) -> &Pool {
    &decompressor.pool
}
