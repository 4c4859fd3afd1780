//! A stream with the memory for one round, and the ways across the bus.
//!
//! Bytes are *staged*, which is copied through pinned memory of our own, unless they are pinned
//! already and long enough to be worth a transfer to themselves.

use std::ops::Range;

use gfsst_codec::pool::Pool;
use gfsst_gpu::{DeviceBuffer, DeviceSlice, Gpu, OwnedStream, PinnedBuffer};

use super::ROUND_LEN;
use crate::Result;

/// Staging this much takes about as long as starting a transfer and waiting for it.
const MIN_DIRECT_LEN: usize = ROUND_LEN / 128;

/// Whether `bytes` should cross the bus from where they are.
pub fn goes_directly(gpu: Gpu, bytes: &[u8]) -> bool {
    bytes.len() >= MIN_DIRECT_LEN && gpu.is_pinned(bytes)
}

/// Copies `len` bytes in all on the threads of `pool`, since one alone is slower than the bus.
pub fn copy_all<'to, 'from>(
    pool: &Pool,
    len: usize,
    copies: impl Iterator<Item = (&'to mut [u8], &'from [u8])> + Send,
) {
    const JOB_LEN: usize = 1 << 20;
    let jobs = copies.flat_map(|(to, from)| to.chunks_mut(JOB_LEN).zip(from.chunks(JOB_LEN)));
    pool.run(&mut Vec::<()>::new(), len / JOB_LEN, jobs, |(), (to, from)| to.copy_from_slice(from));
}

/// Device memory, and pinned memory to stage it in. Each grows when it must.
pub struct Area {
    pub gpu: Gpu,
    pub device: DeviceBuffer,
    pub staging: PinnedBuffer,
}

impl Area {
    fn new(gpu: Gpu) -> Result<Self> {
        Ok(Self { gpu, device: DeviceBuffer::new(gpu, 0)?, staging: PinnedBuffer::new(gpu, 0)? })
    }

    pub fn reserve_device(&mut self, len: usize) -> Result<()> {
        reserve_device(&mut self.device, len)
    }

    pub fn reserve_staging(&mut self, len: usize) -> Result<()> {
        if self.staging.len() < len {
            self.staging = PinnedBuffer::new(self.gpu, 0)?;
            self.staging = PinnedBuffer::new(self.gpu, with_slack(len))?;
        }
        Ok(())
    }

    /// Queues a copy of `range` of the device's memory to the same place in staging.
    pub fn fetch(&mut self, stream: &OwnedStream, range: Range<usize>) -> Result<()> {
        stream.copy(self.device.slice(range.clone())?, self.staging.slice_mut(range)?)
    }
}

/// Makes `buffer` at least `len` long. Growing loses the contents.
pub fn reserve_device(buffer: &mut DeviceBuffer, len: usize) -> Result<()> {
    if buffer.len() < len {
        // The old buffer goes first, to make room.
        *buffer = DeviceBuffer::new(buffer.gpu(), 0)?;
        *buffer = DeviceBuffer::new(buffer.gpu(), with_slack(len))?;
    }
    Ok(())
}

/// Lengths vary from round to round, and a warm context should not grow for each.
fn with_slack(len: usize) -> usize {
    len + len / 16
}

pub struct Slot {
    pub stream: OwnedStream,
    pub input: Area,
    pub output: Area,
    /// For each part of the last upload.
    is_direct: Vec<bool>,
}

impl Slot {
    pub fn new(gpu: Gpu) -> Result<Self> {
        let (input, output) = (Area::new(gpu)?, Area::new(gpu)?);
        Ok(Self { stream: OwnedStream::new(gpu)?, input, output, is_direct: Vec::new() })
    }

    /// Lays `parts` end to end on the device, and runs `work` while they are on their way.
    ///
    /// Those that are staged lie end to end in staging too. With `must_stage` that is all of them.
    pub fn upload<'a>(
        &mut self,
        pool: &Pool,
        parts: impl Iterator<Item = &'a [u8]> + Clone + Send,
        must_stage: bool,
        work: impl FnOnce(&OwnedStream, DeviceSlice, &mut Area) -> Result<()>,
    ) -> Result<()> {
        let Self { stream, input, output, is_direct } = self;
        is_direct.clear();
        is_direct.extend(parts.clone().map(|part| !must_stage && goes_directly(input.gpu, part)));
        let len = parts.clone().map(<[u8]>::len).sum();
        let parts = parts.zip(is_direct.iter().copied());
        let staged = parts.clone().filter_map(|(part, is_direct)| (!is_direct).then_some(part));
        let staged_len = staged.clone().map(<[u8]>::len).sum();
        input.reserve_device(len)?;
        input.reserve_staging(staged_len)?;

        let mut room = input.staging.bytes_mut()?;
        let copies = staged.map_while(|part| Some((room.split_off_mut(..part.len())?, part)));
        copy_all(pool, staged_len, copies);

        // One transfer takes each stretch of staged parts, which a direct part or the end closes.
        let (mut stretch, mut offset) = (0..0, 0);
        for (part, is_direct) in parts.clone().chain([(&[][..], true)]) {
            if !is_direct {
                stretch.end += part.len();
            } else if !stretch.is_empty() {
                let place = input.device.slice_mut(offset - stretch.len()..offset)?;
                stream.copy(input.staging.slice(stretch.clone())?, place)?;
                stretch.start = stretch.end;
            }
            offset += part.len();
        }

        let mut end = 0;
        let direct = parts.filter_map(|(part, is_direct)| {
            end += part.len();
            is_direct.then_some((end - part.len(), part))
        });
        stream.upload_while(direct, input.device.slice_mut(..len)?, |all| work(stream, all, output))
    }
}
