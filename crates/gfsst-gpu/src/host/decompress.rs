//! Decompression of host memory on the device.

use gfsst_core::internal::context::{Pool, Stopwatch, decode_settings};
use gfsst_core::internal::format::{BlockRun, block_runs, exact_output};
use gfsst_core::{DecompressOptions, Error, Result};

use super::{CHUNK_LEN, Lane, copy};
use crate::decompress::queue::RunQueue;
use crate::driver::{Gpu, Timer};

/// Bounds a chunk's tables when segments are tiny.
const MAX_CHUNK_RUNS: usize = 1 << 15;

/// Where a run's bytes belong.
#[derive(Clone, Copy)]
struct Target {
    stream: usize,
    start: usize,
    len: usize,
}

/// Takes each run's bytes or its error, in order. An error from it ends the call.
type Sink<'a> = dyn FnMut(&Pool, Target, Result<&[u8]>) -> Result<()> + 'a;

struct Chunk {
    lane: Lane,
    queue: RunQueue,
    timer: Timer,
    targets: Vec<Target>,
    stored_len: usize,
    raw_len: usize,
}

impl Chunk {
    fn new(gpu: Gpu, verify: bool) -> Result<Self> {
        let (lane, queue, timer) = (Lane::new(gpu)?, RunQueue::new(gpu, verify), Timer::new(gpu));
        Ok(Self { lane, queue, timer, targets: Vec::new(), stored_len: 0, raw_len: 0 })
    }

    fn clear(&mut self) {
        self.queue.clear();
        self.timer.reset();
        self.targets.clear();
        (self.stored_len, self.raw_len) = (0, 0);
    }

    /// Makes room for up to `raw_len` decoded bytes, however poorly they were compressed.
    fn reserve(&mut self, raw_len: usize) -> Result<()> {
        // Tile sizes and padding add under 1/64 to a long run, and under 32 bytes to a short one.
        self.lane.input.resize(raw_len + raw_len / 64 + 32 * raw_len.min(MAX_CHUNK_RUNS))?;
        self.lane.output.resize(raw_len)
    }

    fn has_room_for(&self, run: &BlockRun) -> bool {
        self.targets.len() < MAX_CHUNK_RUNS
            && self.stored_len + run.stored.len() <= self.lane.input.len()
            && self.raw_len + run.raw_len() <= self.lane.output.len()
    }

    fn push(&mut self, pool: &Pool, run: &BlockRun, target: Target) {
        let Lane { input, output, .. } = &mut self.lane;
        copy(pool, &mut input[self.stored_len..][..run.stored.len()], run.stored);
        let (from, to) = (input.address(self.stored_len), output.address(self.raw_len));
        self.queue.push(&run.segment, run.blocks.clone(), from, to);
        self.targets.push(target);
        self.stored_len += run.stored.len();
        self.raw_len += target.len;
    }

    fn send(&mut self) -> Result<()> {
        if self.targets.is_empty() {
            return Ok(());
        }
        let stream = self.lane.stream.get();
        self.lane.input.upload(stream, 0..self.stored_len)?;
        // SAFETY: `push` placed every run within the lane's own buffers.
        unsafe { self.queue.launch(stream, &mut self.timer) }?;
        self.lane.output.download(stream, 0..self.raw_len)
    }

    fn collect(&mut self, pool: &Pool, stopwatch: &mut Stopwatch, sink: &mut Sink) -> Result<()> {
        if self.targets.is_empty() {
            return Ok(());
        }
        let stream = self.lane.stream.get();
        stream.wait()?;
        self.timer.collect()?;
        stopwatch.absorb(&mut self.timer.stopwatch);
        let mut rest = &self.lane.output[..];
        for (run, &target) in self.targets.iter().enumerate() {
            let bytes;
            (bytes, rest) = rest.split_at(target.len);
            // SAFETY: the lane's input is as it was sent.
            sink(pool, target, unsafe { self.queue.verdict(stream, run) }.map(|()| bytes))?;
        }
        self.clear();
        Ok(())
    }
}

/// Decompresses host memory on a device.
pub struct HostDecompressor {
    gpu: Gpu,
    pool: Pool,
    /// The first is being filled, while the second may be on the device.
    chunks: [Chunk; 2],
    /// The capacity of a chunk in this call.
    chunk_len: usize,
    /// At least a block.
    max_chunk_len: usize,
    stopwatch: Stopwatch,
}

/// The time spent since its owner last took it.
impl AsMut<Stopwatch> for HostDecompressor {
    fn as_mut(&mut self) -> &mut Stopwatch {
        &mut self.stopwatch
    }
}

impl HostDecompressor {
    /// Makes a context.
    pub fn new(gpu: Gpu, options: &DecompressOptions) -> Result<Self> {
        let (verify, pool) = decode_settings(options)?;
        let chunks = gpu.enter(|| Ok([Chunk::new(gpu, verify)?, Chunk::new(gpu, verify)?]))?;
        Ok(Self {
            gpu,
            pool,
            chunks,
            chunk_len: 0,
            max_chunk_len: CHUNK_LEN,
            stopwatch: Stopwatch::default(),
        })
    }

    /// Decodes `runs` one after another into `output`, which has exactly their total length.
    pub fn decode_runs<'a>(
        &mut self,
        runs: impl Iterator<Item = Result<BlockRun<'a>>>,
        output: &mut [u8],
    ) -> Result<()> {
        let len = output.len();
        let sink: &mut Sink = &mut |pool, target, bytes| {
            bytes.map(|bytes| copy(pool, &mut output[target.start..][..target.len], bytes))
        };
        self.run(len, |this| {
            let records = this.feed(0, runs, sink)?;
            this.drain(sink).and(records)
        })
    }

    /// Pushes a result for each of `streams`. One launch decodes up to a chunk of them.
    pub fn decompress_batch(
        &mut self,
        streams: &mut [(&[u8], &mut [u8])],
        results: &mut Vec<Result<usize>>,
    ) {
        results.extend(
            streams.iter_mut().map(|(input, output)| Ok(exact_output(input, output)?.len())),
        );
        let outcome = self.run(results.iter().flatten().sum(), |this| {
            for index in 0..streams.len() {
                if results[index].is_err() {
                    continue;
                }
                let runs = block_runs(streams[index].0);
                let records = this.feed(index, runs, &mut batch_sink(streams, results))?;
                if let Err(error) = records {
                    results[index] = earlier(&results[index], error);
                }
            }
            this.drain(&mut batch_sink(streams, results))
        });
        if let Err(error) = outcome {
            results.fill(Err(error));
        }
    }

    fn run(&mut self, raw_len: usize, work: impl FnOnce(&mut Self) -> Result<()>) -> Result<()> {
        self.chunk_len = raw_len.min(self.max_chunk_len);
        let gpu = self.gpu;
        gpu.enter(|| {
            work(self).inspect_err(|_| {
                for chunk in &mut self.chunks {
                    chunk.lane.settle();
                    chunk.clear();
                }
            })
        })
    }

    /// Adds the runs of one stream. The inner error is its first bad record.
    fn feed<'a>(
        &mut self,
        stream: usize,
        runs: impl Iterator<Item = Result<BlockRun<'a>>>,
        sink: &mut Sink,
    ) -> Result<Result<()>> {
        let mut start = 0;
        for run in runs {
            let parts = match run {
                // Long segments are split, so that chunks fill evenly.
                Ok(run) => run.split(self.max_chunk_len / 4),
                Err(error) => return Ok(Err(error)),
            };
            for run in parts {
                if !self.chunks[0].targets.is_empty() && !self.chunks[0].has_room_for(&run) {
                    self.chunks[0].send()?;
                    self.chunks.swap(0, 1);
                    self.chunks[0].collect(&self.pool, &mut self.stopwatch, sink)?;
                }
                let chunk = &mut self.chunks[0];
                if chunk.targets.is_empty() {
                    chunk.reserve(self.chunk_len)?;
                }
                chunk.push(&self.pool, &run, Target { stream, start, len: run.raw_len() });
                start += run.raw_len();
            }
        }
        Ok(Ok(()))
    }

    fn drain(&mut self, sink: &mut Sink) -> Result<()> {
        self.chunks[0].send()?;
        let mut oldest_first = self.chunks.iter_mut().rev();
        oldest_first.try_for_each(|chunk| chunk.collect(&self.pool, &mut self.stopwatch, sink))
    }
}

fn batch_sink<'a>(
    streams: &'a mut [(&[u8], &mut [u8])],
    results: &'a mut [Result<usize>],
) -> impl FnMut(&Pool, Target, Result<&[u8]>) -> Result<()> {
    |pool, Target { stream, start, len }, bytes| {
        match bytes {
            Ok(bytes) => copy(pool, &mut streams[stream].1[start..][..len], bytes),
            Err(error) => results[stream] = earlier(&results[stream], error),
        }
        Ok(())
    }
}

/// Of a stream's result so far and a new error, the fault that comes first in the stream.
fn earlier(result: &Result<usize>, error: Error) -> Result<usize> {
    let offset = |error: &Error| match error {
        Error::Corrupt { offset, .. } => *offset,
        _ => 0,
    };
    match result {
        Err(known) if offset(known) <= offset(&error) => Err(known.clone()),
        _ => Err(error),
    }
}

#[cfg(test)]
mod tests {
    use gfsst_core::{CompressOptions, Compressor, decompress};

    use super::*;

    #[test]
    fn many_chunks_give_the_cpus_bytes_and_first_error() {
        gfsst_emulator::install();
        let mut decompressor =
            HostDecompressor::new(Gpu::new(0).unwrap(), &DecompressOptions::default()).unwrap();
        decompressor.max_chunk_len = 128 << 10;
        let text: Vec<u8> =
            (0..50_000u64).flat_map(|n| format!("{} ", n * n).into_bytes()).collect();
        let options = CompressOptions::default().with_segment_size(200_000);
        let good = Compressor::new(&options).unwrap().compress(&text).unwrap();
        // Blocks in the middle and near the end, and the index.
        let (middle, late, index) = (good.len() / 2, good.len() - 1000, good.len() - 40);
        for flips in [&[middle, late, index][..], &[late, index], &[index], &[]] {
            let mut file = good.clone();
            flips.iter().for_each(|&at| file[at] ^= 1);
            let (mut output, mut other) = (vec![0; text.len()], vec![0; text.len()]);
            let result = decompressor.decode_runs(block_runs(&file), &mut output);
            assert!(result.clone().map(|()| output.clone()) == decompress(&file));

            let mut results = Vec::new();
            decompressor
                .decompress_batch(&mut [(&file, &mut output), (&good, &mut other)], &mut results);
            assert_eq!(results, [result.map(|()| text.len()), Ok(text.len())]);
            assert!(other == text);
        }
    }
}
