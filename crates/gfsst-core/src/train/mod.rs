//! Chooses where segments end, what to sample from them, and their symbols.
//!
//! Positions depend on lengths alone, so a GPU gathers the same bytes as the CPU.

use std::ops::Range;

use crate::Level;
use crate::codebook::{Codebook, Symbol};

/// The most bytes in one range of [`sample_ranges`] or [`probe_ranges`].
pub const CHUNK_LEN: usize = 128;

/// The parts of a segment of `len` bytes which, joined in this order, are its sample.
pub fn sample_ranges(len: usize, _level: Level) -> impl Iterator<Item = Range<usize>> {
    let stride = (len / 128).max(CHUNK_LEN);
    (0..len).step_by(stride).map(move |start| start..len.min(start + CHUNK_LEN))
}

/// The parts of a window of `len` bytes which, joined in this order, are its probes.
///
/// There are none if the window is never cut.
pub fn probe_ranges(_len: usize, _level: Level) -> impl Iterator<Item = Range<usize>> {
    std::iter::empty()
}

/// Working memory for training, reused from table to table.
#[derive(Default)]
pub struct Trainer {}

impl Trainer {
    /// Pushes the end of each segment of a window of `len` bytes, the last being `len`.
    ///
    /// Cuts are multiples of `BLOCK_LEN` and leave at least `MIN_CUT_LEN` on both sides.
    pub fn cut(&mut self, _probes: &[u8], len: usize, _level: Level, ends: &mut Vec<usize>) {
        ends.push(len);
    }

    /// Trains on the `sample` of a segment of `len` bytes.
    ///
    /// The symbols are distinct and shortest first, and no two long ones share a hash slot.
    pub fn train(&mut self, sample: &[u8], _len: usize, _level: Level) -> Codebook {
        let mut book = Codebook::EMPTY;
        for byte in (0..=u8::MAX).filter(|byte| sample.contains(byte)) {
            book.push(Symbol::new(byte.into(), 1).expect("one byte is a symbol"));
        }
        book
    }

    /// Trains as [`Self::train`] does on `count` rows, of which `row` returns any one.
    pub fn train_rows<'a>(
        &mut self,
        count: usize,
        row: impl Fn(usize) -> &'a [u8],
        level: Level,
    ) -> Codebook {
        let sample: Vec<u8> = (0..count.min(512)).flat_map(row).copied().collect();
        self.train(&sample, sample.len(), level)
    }
}
