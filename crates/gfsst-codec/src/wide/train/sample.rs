//! Draws the samples on which a wide table is trained.
//!
//! The text is divided into *slots* of equal length. Rows are cut into *pieces* of at most that
//! length, and each piece belongs to the slot in which it starts. A sample takes one slot at each
//! *turn*, in a scattered order that depends only on the number of slots. So any sample can be drawn
//! without those before it, which lets a GPU draw them all at once.

use std::hint::select_unpredictable;

use crate::arch::prefetch;

/// The bytes in a slot.
pub const SLOT_LEN: usize = 512;
/// Slots whose rows are looked for together.
const SOUGHT_SLOTS: usize = 8;

/// Pieces of rows, none of them empty, end to end.
#[derive(Default)]
pub struct Sample {
    /// The pieces.
    pub bytes: Vec<u8>,
    /// Zero, and then where each ends.
    pub bounds: Vec<usize>,
    /// How many slots they come from.
    pub slots: usize,
    total_len: usize,
}

impl Sample {
    /// The bytes of text that the sample stands for. Its pieces come to about as many.
    pub fn nominal_len(&self) -> usize {
        (self.slots * SLOT_LEN).min(self.total_len)
    }
}

/// Gives sample after sample. None repeats any text until all of it has been used.
pub struct Sampler<'a> {
    bytes: &'a [u8],
    offsets: &'a [u32],
    slots: usize,
    /// Turn `t` takes slot `t * stride % slots`.
    stride: usize,
    /// The slot of the next turn.
    slot: usize,
    effort_len: usize,
    sample: Sample,
}

impl<'a> Sampler<'a> {
    /// Samples the rows between consecutive `offsets`, which rise within `bytes`.
    pub fn new(bytes: &'a [u8], offsets: &'a [u32]) -> Self {
        let total_len = offsets.last().map_or(0, |last| last - offsets[0]) as usize;
        let slots = total_len.div_ceil(SLOT_LEN);
        // A stride near the golden ratio of the count spreads the turns evenly. It visits every
        // slot if it is coprime to the count.
        let golden = (slots as u64 * 618 / 1000) as usize;
        let stride = (golden..slots).find(|&stride| gcd(stride, slots) == 1).unwrap_or(1);
        let sample = Sample { total_len, ..Sample::default() };
        Self { bytes, offsets, slots, stride, slot: 0, effort_len: total_len, sample }
    }

    /// The bytes in all rows.
    pub fn total_len(&self) -> usize {
        self.sample.total_len
    }

    /// Has tables trained as hard as a text of `len` bytes would, for rows that stand for such a text.
    #[must_use]
    pub fn with_effort_len(self, len: usize) -> Self {
        Self { effort_len: len, ..self }
    }

    /// The length that sizes the samples for training.
    pub(super) fn effort_len(&self) -> usize {
        self.effort_len
    }

    /// The next slots that make up `len` bytes, or all of the text if it is no longer.
    pub fn next(&mut self, len: usize) -> &Sample {
        let slots = len.div_ceil(SLOT_LEN).min(self.slots);
        if slots == self.slots && slots == self.sample.slots && slots > 0 {
            return &self.sample;
        }
        self.sample.slots = slots;
        self.sample.bytes.clear();
        self.sample.bounds.clear();
        self.sample.bounds.push(0);
        self.sample.bytes.reserve((slots + 1) * SLOT_LEN);
        for first in (0..slots).step_by(SOUGHT_SLOTS) {
            let starts = [(); SOUGHT_SLOTS].map(|()| self.take_turn());
            let count = SOUGHT_SLOTS.min(slots - first);
            if let Some(unused) = starts.get(count) {
                self.slot = (unused - self.offsets[0] as usize) / SLOT_LEN;
            }
            for (start, row) in starts.into_iter().zip(self.rows_at(starts)).take(count) {
                self.add_slot(start, row);
            }
        }
        &self.sample
    }

    /// A sample of `len` bytes to compare tables on. It has the last turns, which training reaches last.
    pub fn trial(&mut self, len: usize) -> &Sample {
        let first_turn = self.slots.saturating_sub(len.div_ceil(SLOT_LEN));
        self.slot = (first_turn as u64 * self.stride as u64 % self.slots.max(1) as u64) as usize;
        self.next(len)
    }

    /// Where the next slot starts. Its text is prefetched.
    fn take_turn(&mut self) -> usize {
        let start = self.offsets[0] as usize + self.slot * SLOT_LEN;
        prefetch(self.bytes.as_ptr().wrapping_add(start), SLOT_LEN);
        self.slot += self.stride;
        self.slot -= if self.slot >= self.slots { self.slots } else { 0 };
        start
    }

    /// The row that holds each of `places`. The searches take turns, so that their cache misses overlap.
    fn rows_at(&self, places: [usize; SOUGHT_SLOTS]) -> [usize; SOUGHT_SLOTS] {
        let (mut rows, mut left) = ([0; SOUGHT_SLOTS], self.offsets.len());
        while left > 1 {
            for (row, place) in rows.iter_mut().zip(places) {
                let middle = *row + left / 2;
                *row = select_unpredictable(self.offsets[middle] as usize <= place, middle, *row);
            }
            left -= left / 2;
        }
        rows
    }

    /// Appends to the sample the pieces that start in the slot at `from`, which lies in `row`.
    fn add_slot(&mut self, from: usize, row: usize) {
        let Self { bytes, offsets, sample, .. } = self;
        let [start, end] = [row, row + 1].map(|at| offsets[at] as usize);
        let first = end.min(start + (from - start).next_multiple_of(SLOT_LEN));
        let mut piece = first;
        for end in offsets[row + 1..].iter().map(|&end| end as usize) {
            if piece >= from + SLOT_LEN {
                break;
            }
            if end > piece {
                piece = end.min(piece + SLOT_LEN);
                sample.bounds.push(sample.bytes.len() + piece - first);
            }
        }
        sample.bytes.extend_from_slice(&bytes[first..piece]);
    }
}

fn gcd(a: usize, b: usize) -> usize {
    if b == 0 { a } else { gcd(b, a % b) }
}
