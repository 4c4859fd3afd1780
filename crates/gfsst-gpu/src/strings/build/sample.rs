//! Downloads the samples that the host trains wide tables on.
//!
//! A text is cut into *slots*. The trainer takes them in a fixed order, one in each *turn*, so the device
//! can copy just those that it will ask for.

use gfsst_codec::bits;
use gfsst_codec::geometry::ROW_PIECE_LEN;
use gfsst_codec::wide::{SLOT_LEN, Sample, SlotOrder};
use gfsst_core::Result;

use super::kernels::SAMPLE_SLOTS;
use super::layout::{SampleJob, SampleParams, SampledSlot, Text};
use crate::driver::{Mirror, Pinned};
use crate::{Gpu, Stream};

/// Samples of several texts. The kernel writes them over the bus, which spares a copy.
pub struct Samples {
    jobs: Mirror<SampleJob>,
    records: Pinned<SampledSlot>,
    bytes: Pinned<u8>,
}

/// The slots of a text's first turns.
pub struct Turns<'a> {
    records: &'a [SampledSlot],
    bytes: &'a [u8],
}

impl SampleJob {
    /// Takes enough slots of `text` for `len` bytes, with a margin. Rarely, long rows make it fall short.
    pub fn new(text: Text, len: usize) -> Self {
        let SlotOrder { slots, stride } = SlotOrder::of(text.len as usize);
        let turns = slots.min(len / SLOT_LEN / 8 * 9 + 64);
        let room = (turns * SLOT_LEN / 8 * 9 + 8 * ROW_PIECE_LEN).min(text.len as usize);
        let [room, turns, slots, stride] = [room, turns, slots, stride].map(|n| n as u32);
        Self { text, records: 0, bytes: 0, room, used: 0, first_warp: 0, turns, slots, stride }
    }
}

impl Samples {
    pub fn new(gpu: Gpu) -> Self {
        Self { jobs: Mirror::new(gpu), records: Pinned::new(gpu), bytes: Pinned::new(gpu) }
    }

    /// Does `jobs`, and waits.
    ///
    /// # Safety
    ///
    /// Their texts must be readable until the stream has been waited for.
    pub unsafe fn take(&mut self, stream: Stream, jobs: &[SampleJob]) -> Result<Vec<Turns<'_>>> {
        let sum = |size: fn(&SampleJob) -> u32| jobs.iter().map(|job| size(job) as usize).sum();
        self.records.resize(sum(|job| job.turns))?;
        self.bytes.resize(sum(|job| job.room))?;
        self.jobs.resize(stream, jobs.len())?;
        let (mut turns, mut room, mut starts) = (0, 0, Vec::new());
        for (sent, job) in self.jobs.iter_mut().zip(jobs) {
            let (records, bytes) = (self.records.address(turns), self.bytes.address(room));
            *sent = SampleJob { records, bytes, first_warp: turns as u32, ..*job };
            starts.push((turns, room));
            (turns, room) = (turns + job.turns as usize, room + job.room as usize);
        }
        self.jobs.upload(stream, 0..jobs.len())?;
        let params = SampleParams { jobs: self.jobs.address(0), count: jobs.len() as u64 };
        // SAFETY: each job has its records and keeps to its room, and the rest is the caller's promise.
        unsafe { stream.launch(&SAMPLE_SLOTS, turns, &params) }?;
        stream.wait()?;
        let taken = jobs.iter().zip(starts).map(|(job, (first, start))| Turns {
            records: &self.records[first..][..job.turns as usize],
            bytes: &self.bytes[start..][..job.room as usize],
        });
        Ok(taken.collect())
    }
}

impl Turns<'_> {
    /// The bytes in the turns before the first for which there was no room.
    pub fn len(&self) -> usize {
        self.records.iter().map_while(|record| self.pieces(record)).map(<[u8]>::len).sum()
    }

    /// Adds the pieces of `turn`, which is among those that [`Self::len`] counts.
    pub fn add(&self, turn: usize, sample: &mut Sample) {
        let (record, start) = (&self.records[turn], sample.bytes.len());
        let pieces = self.pieces(record).expect("the turn was counted");
        let starts: [u64; SLOT_LEN / 64] = bytemuck::cast(record.piece_starts);
        let ends = bits::all_places(&starts).chain([pieces.len()]).skip(1);
        sample.bounds.extend(ends.map(|end| start + end));
        sample.bytes.extend_from_slice(pieces);
    }

    fn pieces(&self, record: &SampledSlot) -> Option<&[u8]> {
        let start = if record.len == 0 { 0 } else { record.start as usize };
        self.bytes.get(start..start + record.len as usize)
    }
}
