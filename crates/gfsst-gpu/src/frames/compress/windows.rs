//! The pieces of input that the host hands to the device, and the memory that they need.

use bytemuck::Zeroable;
use gfsst_codec::frame::HEADER_LEN;
use gfsst_codec::geometry::{BLOCK_LEN, BLOCK_TILES, MIN_CUT_LEN};
use gfsst_codec::train::may_cut;
use gfsst_core::{Level, Result};

use super::layout::{CUT_WORDS, CompressParams, FrameJob, SegmentJob, SegmentLayout, SlowTiles};
use crate::call::{Carver, reserve};
use crate::common::layout::{DirectoryEntry, SECTOR_LEN, SegmentTable, Span};
use crate::train::Training;
use crate::{DeviceSlice, DeviceSliceMut, Gpu, tuning};

/// An input, and the room for its frame.
pub type Buffers<'a> = (DeviceSlice<'a>, DeviceSliceMut<'a>);

/// A window of a job's input, or a segment that the host has cut from one.
#[derive(Clone, Copy)]
pub struct Window {
    pub job: usize,
    pub address: u64,
    pub len: usize,
}

/// Lists the windows of `jobs`.
pub fn list(jobs: &[Buffers], window_len: usize, windows: &mut Vec<Window>) -> Result<()> {
    windows.clear();
    for (job, (input, _)) in jobs.iter().enumerate() {
        reserve(windows, input.len.div_ceil(window_len))?;
        windows.extend((0..input.len).step_by(window_len).map(|start| Window {
            job,
            address: input.address + start as u64,
            len: window_len.min(input.len - start),
        }));
    }
    Ok(())
}

/// The sizes that decide a call's scratch and launches. They saturate.
#[derive(Clone, Copy, Default)]
pub struct Totals {
    pub frames: usize,
    pub windows: usize,
    /// The most that cuts can make.
    pub segments: usize,
    pub blocks: usize,
    pub len: usize,
    /// Of a window.
    pub longest: usize,
    slots_len: usize,
}

/// The parts of the scratch that the kernels' parameters do not name.
pub struct Scratch {
    pub params: CompressParams,
    /// Cuts and training work there too, before anything is encoded.
    pub slots: u64,
}

impl Totals {
    /// Counts `count` windows of `len` bytes, which may be cut if they are trained at a `level`.
    pub fn add(&mut self, count: usize, len: usize, level: Option<Level>) {
        let may_cut = level.is_some_and(|level| may_cut(len, level));
        for (total, each) in [
            (&mut self.windows, usize::from(len > 0)),
            (&mut self.segments, if may_cut { len / MIN_CUT_LEN } else { usize::from(len > 0) }),
            (&mut self.blocks, len.div_ceil(BLOCK_LEN)),
            (&mut self.len, len),
            (&mut self.slots_len, len.next_multiple_of(SECTOR_LEN)),
        ] {
            *total = total.saturating_add(count.saturating_mul(each));
        }
        self.longest = self.longest.max(if count > 0 { len } else { 0 });
    }

    /// How `gpu` trains the tables at `level`.
    pub fn training(&self, gpu: Gpu, level: Level) -> Training {
        Training::of_segments(gpu, level, [self.segments, self.windows, self.longest, self.len])
    }

    /// Lays out the scratch, with room for `tables`, and for the device's `training`.
    pub fn carve(
        &self,
        gpu: Gpu,
        carver: &mut Carver,
        tables: usize,
        training: Option<Training>,
    ) -> Scratch {
        let Self { frames, windows, segments, blocks, slots_len, .. } = *self;
        let slow_capacity = tuning::finishing_groups(gpu, blocks);
        let params = CompressParams {
            cuts: if segments > windows { carver.take::<[u32; CUT_WORDS]>(windows) } else { 0 },
            frames: carver.take::<FrameJob>(frames),
            first_segments: carver.take::<u32>(windows.saturating_add(1)),
            spans: carver.take::<Span>(segments),
            tables: carver.take::<SegmentTable>(tables),
            segments: carver.take::<SegmentJob>(segments),
            layouts: carver.take::<SegmentLayout>(segments),
            headers: carver.take::<[u8; HEADER_LEN]>(segments),
            directory: carver.take::<DirectoryEntry>(blocks),
            tile_sizes: carver.take::<[u16; BLOCK_TILES]>(blocks),
            slow_tiles: carver.take::<SlowTiles>(slow_capacity),
            slow_count: carver.take::<u32>(1),
            slow_capacity: slow_capacity as u32,
            frame_count: frames as u32,
            window_count: windows as u32,
            block_count: blocks as u32,
            ..Zeroable::zeroed()
        };
        let training_len = training.map_or(0, |training| training.scratch_len());
        Scratch { params, slots: carver.take::<u8>(slots_len.max(training_len)) }
    }
}
