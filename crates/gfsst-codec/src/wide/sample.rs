//! Draws the samples on which a wide table is trained.
//!
//! The text is divided into *slots* of equal length, and each piece of a row belongs to the slot in
//! which it starts. A sample takes one slot at each *turn*, in a scattered order that depends only
//! on the number of slots, so the CPU and the GPU draw the same samples.

use crate::geometry::ROW_PIECE_LEN;

/// The bytes in a slot.
pub const SLOT_LEN: usize = 512;

/// Pieces of rows, none of them empty, end to end.
#[derive(Default)]
pub struct Sample {
    /// The pieces.
    pub bytes: Vec<u8>,
    /// Zero, and then where each ends.
    pub bounds: Vec<usize>,
}

/// The order in which slots are sampled: turn `t` takes slot `t * stride % slots`.
#[derive(Clone, Copy)]
pub struct SlotOrder {
    /// How many there are.
    pub slots: usize,
    /// The step from one to the next.
    pub stride: usize,
}

impl SlotOrder {
    /// For a text of `len` bytes.
    pub fn of(len: usize) -> Self {
        let slots = len.div_ceil(SLOT_LEN).max(1);
        // A stride near the golden ratio of the count spreads the turns evenly. It visits every
        // slot if it is coprime to the count.
        let golden = (slots as u64 * 618 / 1000) as usize;
        let stride = (golden..).find(|&stride| gcd(stride, slots) == 1).unwrap_or(1);
        Self { slots, stride }
    }
}

/// Where the sampled bytes come from: rows in host memory, or a function that adds the slot of a
/// given turn.
enum Origin<'a> {
    Rows(&'a [u8], &'a [u32]),
    Fetched(&'a dyn Fn(usize, &mut Sample)),
}

/// Gives sample after sample. None repeats any text until all of it has been used.
pub struct Sampler<'a> {
    origin: Origin<'a>,
    total_len: usize,
    order: SlotOrder,
    turn: usize,
    sample: Sample,
}

impl<'a> Sampler<'a> {
    /// Samples the rows between consecutive `offsets`, which rise within `bytes`.
    pub fn new(bytes: &'a [u8], offsets: &'a [u32]) -> Self {
        let total_len = offsets.last().map_or(0, |last| last - offsets[0]) as usize;
        Self::of(Origin::Rows(bytes, offsets), total_len)
    }

    /// Samples a text of `total_len` bytes that is not in host memory. `add` appends to a sample
    /// the pieces of the slot for a given turn.
    pub fn of_turns(total_len: usize, add: &'a dyn Fn(usize, &mut Sample)) -> Self {
        Self::of(Origin::Fetched(add), total_len)
    }

    fn of(origin: Origin<'a>, total_len: usize) -> Self {
        let order = SlotOrder::of(total_len);
        Self { origin, total_len, order, turn: 0, sample: Sample::default() }
    }

    /// The most bytes that [`Self::next`] takes when it is asked for `len`.
    pub fn most_taken(len: usize) -> usize {
        len + SLOT_LEN + ROW_PIECE_LEN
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
            let SlotOrder { slots, stride } = self.order;
            match self.origin {
                Origin::Fetched(add) => add(self.turn, &mut self.sample),
                Origin::Rows(bytes, offsets) => {
                    let slot = self.turn as u64 * stride as u64 % slots as u64;
                    add_slot(bytes, offsets, slot as usize, &mut self.sample);
                }
            }
            self.turn = (self.turn + 1) % slots;
        }
        &self.sample
    }
}

/// Appends to `sample` the pieces that start in `slot`.
fn add_slot(bytes: &[u8], offsets: &[u32], slot: usize, sample: &mut Sample) {
    let from = offsets[0] as usize + slot * SLOT_LEN;
    let row = offsets.partition_point(|&start| start as usize <= from) - 1;
    let [start, end] = [row, row + 1].map(|at| offsets[at] as usize);
    let first = end.min(start + (from - start).next_multiple_of(ROW_PIECE_LEN));
    let mut piece = first;
    for end in offsets[row + 1..].iter().map(|&end| end as usize) {
        if piece >= from + SLOT_LEN {
            break;
        }
        if end > piece {
            piece = end.min(piece + ROW_PIECE_LEN);
            sample.bounds.push(sample.bytes.len() + piece - first);
        }
    }
    sample.bytes.extend_from_slice(&bytes[first..piece]);
}

fn gcd(a: usize, b: usize) -> usize {
    if b == 0 { a } else { gcd(b, a % b) }
}
