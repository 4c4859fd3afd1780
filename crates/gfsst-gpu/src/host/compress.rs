//! Compression of host memory on the device.

use gfsst_core::internal::context::Stopwatch;
use gfsst_core::internal::format::{
    ALIGNMENT, FrameBuilder, HEADER_LEN, MAX_INDEX_ENTRIES, Output, check_capacity,
};
use gfsst_core::{CompressOptions, Result};

use super::{CHUNK_LEN, Lane, copy};
use crate::compress::engine::{Engine, Frame};
use crate::driver::{Event, Gpu};
use crate::layout::{EncodeTable, SECTOR_LEN};

/// Bounds a chunk's tables when segments are tiny.
const MAX_CHUNK_WINDOWS: usize = 4096;
/// The most input and tables that one round of a batch takes.
const BATCH_LEN: usize = 256 << 20;

/// Compresses host memory on a device.
pub struct HostCompressor {
    engine: Engine,
    lanes: [Lane; 2],
    /// Marks the end of each lane's download.
    downloaded: [Event; 2],
    frames: Vec<Frame>,
    builder: FrameBuilder,
}

/// The time spent since its owner last took it.
impl AsMut<Stopwatch> for HostCompressor {
    fn as_mut(&mut self) -> &mut Stopwatch {
        &mut self.engine.timer.stopwatch
    }
}

impl HostCompressor {
    /// Makes a context.
    pub fn new(gpu: Gpu, options: &CompressOptions) -> Result<Self> {
        gpu.enter(|| {
            Ok(Self {
                engine: Engine::new(gpu, options)?,
                lanes: [Lane::new(gpu)?, Lane::new(gpu)?],
                downloaded: [Event::new(gpu)?, Event::new(gpu)?],
                frames: Vec::new(),
                builder: FrameBuilder::default(),
            })
        })
    }

    /// Adds the segments of `input` to `frame`. All but a frame's last input are whole windows.
    pub fn append(
        &mut self,
        frame: &mut FrameBuilder,
        input: &[u8],
        output: &mut Output,
    ) -> Result<()> {
        self.run(|this| this.append_chunks(frame, input, output))
    }

    /// Compresses `input` to one frame at the start of `output`, and returns its length.
    pub fn compress_into(&mut self, input: &[u8], output: &mut [u8]) -> Result<usize> {
        let (mut frame, mut output) = (std::mem::take(&mut self.builder), Output::new(output));
        let appended = self.append(&mut frame, input, &mut output);
        frame.finish(|bytes| output.put(bytes));
        self.builder = frame;
        appended.and_then(|()| output.finish())
    }

    /// Pushes a result for each of `streams`. Launches depend on their total size alone.
    pub fn compress_batch(
        &mut self,
        mut streams: &mut [(&[u8], &mut [u8])],
        results: &mut Vec<Result<usize>>,
    ) {
        let recipe = &self.engine.recipe;
        let window_len = recipe.window_len;
        let table_len = if recipe.table.is_some() { 0 } else { size_of::<EncodeTable>() };
        while !streams.is_empty() {
            let mut total = 0;
            let fits = |(input, _): &&(&[u8], _)| {
                total += input.len() + input.len().div_ceil(window_len) * table_len;
                total <= BATCH_LEN
            };
            let count = streams.iter().take_while(fits).count();
            let round = streams.split_off_mut(..count.max(1)).unwrap_or_default();
            let end = results.len() + round.len();
            if count == 0 {
                results.push(self.compress_into(round[0].0, round[0].1));
            } else if let Err(error) = self.run(|this| this.compress_round(round, results)) {
                results.resize(end, Err(error));
            }
        }
    }

    fn run(&mut self, work: impl FnOnce(&mut Self) -> Result<()>) -> Result<()> {
        let gpu = self.engine.gpu;
        gpu.enter(|| {
            work(self).inspect_err(|_| {
                self.lanes.iter().for_each(Lane::settle);
                self.engine.timer.reset();
            })
        })
    }

    fn append_chunks(
        &mut self,
        frame: &mut FrameBuilder,
        input: &[u8],
        output: &mut Output,
    ) -> Result<()> {
        let window_len = self.engine.recipe.window_len;
        let chunk_len = window_len * (CHUNK_LEN / window_len).clamp(1, MAX_CHUNK_WINDOWS);
        let chunks = input.chunks(chunk_len);
        let (count, mut unsent) = (chunks.len(), chunks);
        // Step `n` sends chunk `n`, compresses the one before, and collects the one before that.
        let mut uncollected = 0;
        for step in 0..count + 2 {
            let [lane, other] =
                self.lanes.get_disjoint_mut([step % 2, 1 - step % 2]).expect("two lanes");
            if let Some(chunk) = unsent.next() {
                lane.input.resize(chunk.len())?;
                copy(&self.engine.pool, &mut lane.input, chunk);
                lane.input.upload(lane.stream.get(), 0..chunk.len())?;
            }
            let collect = std::mem::take(&mut uncollected);
            if (1..=count).contains(&step) {
                let (stream, len) = (other.stream.get(), other.input.len());
                // An index may fill up within any chunk.
                let index_len = MAX_INDEX_ENTRIES * HEADER_LEN;
                let capacity = self.engine.recipe.max_compressed_len(len) + index_len;
                other.output.resize(capacity)?;
                let job = Frame {
                    input: other.input.address(0),
                    len,
                    output: other.output.address(0),
                    capacity,
                };
                // SAFETY: both buffers are the lane's own, and have these lengths.
                uncollected =
                    unsafe { self.engine.compress(stream, &[job], Some(frame)) }?[0].clone()?;
                other.output.download(stream, 0..uncollected)?;
                self.downloaded[1 - step % 2].record(stream)?;
            }
            if collect > 0 {
                self.downloaded[step % 2].wait()?;
                if let Some(place) = output.advance(collect) {
                    copy(&self.engine.pool, place, &lane.output[..collect]);
                }
            }
        }
        Ok(())
    }

    fn compress_round(
        &mut self,
        streams: &mut [(&[u8], &mut [u8])],
        results: &mut Vec<Result<usize>>,
    ) -> Result<()> {
        let Self { engine, lanes: [lane, _], frames, .. } = self;
        let (mut input_len, mut output_len) = (0, 0);
        frames.clear();
        for (input, _) in streams.iter() {
            let (len, capacity) = (input.len(), engine.recipe.max_compressed_len(input.len()));
            frames.push(Frame {
                input: input_len as u64,
                len,
                output: output_len as u64,
                capacity,
            });
            input_len += len.next_multiple_of(SECTOR_LEN);
            output_len += capacity.next_multiple_of(ALIGNMENT);
        }
        lane.input.resize(input_len)?;
        lane.output.resize(output_len)?;
        for (frame, (input, _)) in frames.iter_mut().zip(streams.iter()) {
            copy(&engine.pool, &mut lane.input[frame.input as usize..][..frame.len], input);
            frame.input += lane.input.address(0);
            frame.output += lane.output.address(0);
        }
        let stream = lane.stream.get();
        lane.input.upload(stream, 0..input_len)?;
        // SAFETY: the frames share out the lane's own buffers.
        let lens = unsafe { engine.compress(stream, frames, None) }?;
        lane.output.fetch(stream)?;
        stream.wait()?;
        for ((frame, len), (_, output)) in frames.iter().zip(lens).zip(streams) {
            results.push(len.clone().and_then(|len| {
                check_capacity(len as u64, output.len() as u64)?;
                let start = (frame.output - lane.output.address(0)) as usize;
                output[..len].copy_from_slice(&lane.output[start..][..len]);
                Ok(len)
            }));
        }
        Ok(())
    }
}
