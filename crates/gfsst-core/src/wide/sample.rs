//! The rows on which a wide table is trained.
//!
//! The text is divided into *slots* of equal length, and a piece belongs to the slot where it
//! starts. Slots are taken in a scattered order that depends only on their number.

use crate::geometry::ROW_PIECE_LEN;

const SLOT_LEN: usize = 512;

/// Pieces of rows, none of them empty, end to end.
#[derive(Default)]
pub struct Sample {
    /// The pieces.
    pub bytes: Vec<u8>,
    /// Zero, and then where each ends.
    pub bounds: Vec<usize>,
}

/// A source of samples, each as unlike the ones before as the text allows.
pub struct Sampler<'a> {
    bytes: &'a [u8],
    offsets: &'a [u32],
    total_len: usize,
    slots: usize,
    stride: usize,
    slot: usize,
    sample: Sample,
}

impl<'a> Sampler<'a> {
    /// Samples the rows between consecutive `offsets`, which rise within `bytes`.
    pub fn new(bytes: &'a [u8], offsets: &'a [u32]) -> Self {
        let total_len = offsets.last().map_or(0, |last| last - offsets[0]) as usize;
        let slots = total_len.div_ceil(SLOT_LEN).max(1);
        // Steps of the golden ratio spread evenly, and visit every slot if they share no factor.
        let golden = (slots as u64 * 618 / 1000) as usize;
        let stride = (golden..).find(|&stride| common_factor(stride, slots) == 1).unwrap_or(1);
        Self { bytes, offsets, total_len, slots, stride, slot: 0, sample: Sample::default() }
    }

    /// The bytes in all rows.
    pub fn total_len(&self) -> usize {
        self.total_len
    }

    /// The next `len` bytes or a little more, or all of the text if it is no longer.
    pub fn next(&mut self, len: usize) -> &Sample {
        self.sample.bytes.clear();
        self.sample.bounds.clear();
        self.sample.bounds.push(0);
        while self.sample.bytes.len() < len.min(self.total_len) {
            self.take_slot();
            self.slot = (self.slot + self.stride) % self.slots;
        }
        &self.sample
    }

    fn take_slot(&mut self) {
        let from = self.offsets[0] as usize + self.slot * SLOT_LEN;
        let row = self.offsets.partition_point(|&start| start as usize <= from) - 1;
        let [start, end] = [row, row + 1].map(|at| self.offsets[at] as usize);
        let first = end.min(start + (from - start).next_multiple_of(ROW_PIECE_LEN));
        let (mut piece, sample) = (first, &mut self.sample);
        for end in self.offsets[row + 1..].iter().map(|&end| end as usize) {
            if piece >= from + SLOT_LEN {
                break;
            }
            if end > piece {
                piece = end.min(piece + ROW_PIECE_LEN);
                sample.bounds.push(sample.bytes.len() + piece - first);
            }
        }
        sample.bytes.extend_from_slice(&self.bytes[first..piece]);
    }
}

fn common_factor(a: usize, b: usize) -> usize {
    if b == 0 { a } else { common_factor(b, a % b) }
}
