//! Decompression of whole files on the CPU.

pub mod engine;

use std::fmt;

use self::engine::{RunDecoder, decode_runs};
use crate::frame::{BlockRun, Record, Segment, check_body, check_capacity, records};
use crate::memory::{or_panic, resize, write_to_vec};
use crate::pool::Pool;
use crate::stats::Stopwatch;
use crate::{DecompressOptions, Phase, Result, Stats, SymbolTable};

/// Decompresses `input`, which is one frame or several joined.
///
/// # Errors
///
/// Rejects damaged, truncated, foreign and empty input, naming the cause and its offset, and a
/// frame that names its table, which needs a [`Decompressor`] with that table.
pub fn decompress(input: &[u8]) -> Result<Vec<u8>> {
    Decompressor::new(&DecompressOptions::default())?.decompress(input)
}

/// The length that `input` decompresses to, which is at most eight times its own.
///
/// # Errors
///
/// Reads only record headers, and reports what is wrong with those.
pub fn decompressed_len(input: &[u8]) -> Result<u64> {
    records(input).try_fold(0, |len, record| Ok(len + record?.raw_len()))
}

/// As [`decompressed_len`], and fails if a frame names another table than `table`.
pub fn decodable_len(input: &[u8], table: Option<&SymbolTable>) -> Result<u64> {
    records(input).try_fold(0, |len, record| {
        let record = record?;
        record.header.named_table(record.offset, table)?;
        Ok(len + record.raw_len())
    })
}

/// The blocks of `file`, a segment at a time. Checks everything else on the way.
pub fn block_runs<'a>(
    file: &'a [u8],
    table: Option<&'a SymbolTable>,
) -> impl Iterator<Item = Result<BlockRun<'a>>> {
    let run = move |record| {
        let Record { header, offset, body } = record?;
        if !header.has_data() {
            return check_body(&header, offset, body).map(|()| None);
        }
        Ok(Some(BlockRun::whole(Segment::parse(header, offset, body, table)?, body)))
    };
    records(file).filter_map(move |record: Result<Record>| run(record).transpose())
}

/// The start of `output` that `input` will fill.
pub fn exact_output<'a>(
    input: &[u8],
    table: Option<&SymbolTable>,
    output: &'a mut [u8],
) -> Result<&'a mut [u8]> {
    let len = decodable_len(input, table)?;
    check_capacity(len, output.len() as u64)?;
    Ok(&mut output[..len as usize])
}

/// A context that decompresses on the CPU, and keeps its working memory from call to call.
///
/// Once warm, and on one thread, it allocates nothing when writing to the caller's buffer.
pub struct Decompressor {
    verify: bool,
    table: Option<SymbolTable>,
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
        Ok(Self {
            verify: options.block_checksums,
            table: options.table.clone(),
            pool: Pool::new(options.threads)?,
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
    /// As [`decompress`], but a frame may name the table of the context's options.
    pub fn decompress(&mut self, input: &[u8]) -> Result<Vec<u8>> {
        let len = decodable_len(input, self.table.as_ref())?;
        write_to_vec(len, |output| self.decompress_into(input, output))
    }

    /// Decompresses `input` to the start of `output`, and returns the length. Writes nothing beyond.
    ///
    /// # Errors
    ///
    /// As [`decompress`], and if `output` is shorter than [`decompressed_len`]. After an error its
    /// contents are unspecified.
    pub fn decompress_into(&mut self, input: &[u8], output: &mut [u8]) -> Result<usize> {
        self.stopwatch.reset();
        // Reading the clock twice would add half to this.
        if let Some(len) = decode_one_tile(self.table.as_ref(), self.verify, input, output) {
            return Ok(len);
        }
        self.stopwatch.time(Phase::Decoding, || {
            decode_file(
                &self.pool,
                &mut self.decoders,
                self.verify,
                self.table.as_ref(),
                input,
                output,
            )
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
                    let (table, verify) = (self.table.as_ref(), self.verify);
                    *result = match decode_one_tile(table, verify, input, output) {
                        Some(len) => Ok(len),
                        None => decode_file(&Pool::Caller, decoders, verify, table, input, output),
                    };
                },
            );
        });
        &self.results
    }

    /// Where the last call spent its time. One frame of up to 2 KiB that names its table is too
    /// quick to be timed.
    pub fn stats(&self) -> &Stats {
        self.stopwatch.stats()
    }
}

impl fmt::Debug for Decompressor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Decompressor").field("verify", &self.verify).finish_non_exhaustive()
    }
}

#[inline]
fn decode_one_tile(
    table: Option<&SymbolTable>,
    verify: bool,
    input: &[u8],
    output: &mut [u8],
) -> Option<usize> {
    table?.named().decode_one_tile(input, verify, output)
}

fn decode_file(
    pool: &Pool,
    decoders: &mut Vec<RunDecoder>,
    verify: bool,
    table: Option<&SymbolTable>,
    input: &[u8],
    output: &mut [u8],
) -> Result<usize> {
    let output = exact_output(input, table, output)?;
    decode_runs(pool, decoders, verify, block_runs(input, table), output)?;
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

/// The table that `decompressor` gives to frames which name one.
pub fn decompressor_table(decompressor: &Decompressor) -> Option<&SymbolTable> {
    decompressor.table.as_ref()
}

/// The threads of `decompressor`.
pub fn decompressor_pool(decompressor: &Decompressor) -> &Pool {
    &decompressor.pool
}
