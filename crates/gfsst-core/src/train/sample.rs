//! Draws the sample, and deals it out to the rounds of training.

use std::ops::Range;

use super::effort::{Effort, round_len};
use super::word_at;
use crate::Level;
use crate::codebook::MAX_SYMBOL_LEN;

/// The most bytes in one range of [`sample_ranges`] or [`probe_ranges`](super::probe_ranges).
pub const CHUNK_LEN: usize = 128;
/// Input up to this length is its own sample, in its own order.
const WHOLE_LEN: usize = 16 << 10;
/// Rows per entry of the index that finds a byte position's row.
const GROUP_ROWS: usize = 32;
/// Separators after the sample, so that a word loads wherever a symbol may end.
const PADDING: usize = 2 * MAX_SYMBOL_LEN;

/// The parts of a segment of `len` bytes which, joined in this order, are its sample.
///
/// There is a chunk from each equal stratum of the segment. Strata come in bit-reversed order,
/// which spreads any stretch of the sample over the whole segment.
pub fn sample_ranges(len: usize, level: Level) -> impl Iterator<Item = Range<usize>> {
    let sample_len = Effort::of(level).sample_len;
    let strata = len.min(sample_len).div_ceil(CHUNK_LEN);
    let slots = strata.next_power_of_two();
    let shuffle = move |slot: usize| match len {
        ..=WHOLE_LEN => slot,
        _ => slot.reverse_bits() >> (usize::BITS - slots.ilog2()),
    };
    (0..slots).map(shuffle).filter(move |&stratum| stratum < strata).map(move |stratum| {
        if len <= sample_len {
            return stratum * CHUNK_LEN..len.min((stratum + 1) * CHUNK_LEN);
        }
        let edge = |stratum: usize| stratum * (len / strata) + stratum.min(len % strata);
        chunk_within(edge(stratum)..edge(stratum + 1), CHUNK_LEN)
    })
}

/// Up to `len` bytes at a pseudo-random place in `stratum`, so no record length can alias.
pub(super) fn chunk_within(stratum: Range<usize>, len: usize) -> Range<usize> {
    let len = len.min(stratum.len());
    let mixed = (stratum.end as u64).wrapping_mul(0x9E37_79B9_7F4A_7C15);
    let fraction = (mixed ^ mixed >> 32).wrapping_mul(0xD6E8_FEB8_6659_FD93);
    let places = (stratum.len() - len + 1) as u128;
    let start = stratum.start + ((u128::from(fraction) * places) >> 64) as usize;
    start..start + len
}

/// Sampled text, in which the rarest byte value serves as a separator.
///
/// No symbol may contain the separator, so none is learned or matched across a row's edge.
#[derive(Default)]
pub(super) struct Sample {
    text: Vec<u8>,
    separator: u8,
    /// The length of the input that the sample stands for.
    input_len: usize,
    /// Where each row's separator is in `text`.
    row_ends: Vec<u32>,
    /// The bytes before each group of rows.
    group_starts: Vec<usize>,
}

impl Sample {
    pub fn load_bytes(&mut self, sample: &[u8], input_len: usize) {
        self.text.clear();
        self.text.reserve(sample.len() + PADDING);
        self.text.extend(sample);
        self.row_ends.clear();
        self.finish(input_len);
    }

    /// Samples by bytes and not by rows, so that skewed lengths cannot mislead.
    ///
    /// Rows are split into chunks from their starts. With the rows laid end to end, a chunk is
    /// taken if it starts in one of the [`sample_ranges`].
    pub fn load_rows<'a>(&mut self, count: usize, row: impl Fn(usize) -> &'a [u8], level: Level) {
        let mut input_len = 0usize;
        self.group_starts.clear();
        self.group_starts.extend((0..count).step_by(GROUP_ROWS).map(|first| {
            let start = input_len;
            let rows = first..count.min(first + GROUP_ROWS);
            input_len = rows.fold(start, |len, index| len.saturating_add(row(index).len()));
            start
        }));

        // A range can take in a chunk that starts at its last byte, and a separator per byte.
        let sample_len = input_len.min(Effort::of(level).sample_len);
        self.text.clear();
        self.text.reserve(3 * sample_len + PADDING);
        self.row_ends.clear();
        self.row_ends.reserve(sample_len);
        for range in sample_ranges(input_len, level) {
            let group = self.group_starts.partition_point(|&start| start <= range.start) - 1;
            let mut row_start = self.group_starts[group];
            for row in (group * GROUP_ROWS..count).map(&row) {
                let chunk_edge = |position: usize| {
                    let within = position.saturating_sub(row_start).min(row.len());
                    within.next_multiple_of(CHUNK_LEN).min(row.len())
                };
                let taken = &row[chunk_edge(range.start)..chunk_edge(range.end)];
                if !taken.is_empty() {
                    self.text.extend(taken);
                    self.row_ends.push(self.text.len() as u32);
                    self.text.push(0);
                }
                row_start = row_start.saturating_add(row.len());
                if row_start >= range.end {
                    break;
                }
            }
        }
        self.finish(input_len.saturating_add(self.row_ends.len()));
    }

    /// Chooses the separator, and writes it after each row and after the whole.
    fn finish(&mut self, input_len: usize) {
        self.separator = rarest_byte(&self.text, self.row_ends.len());
        self.row_ends.iter().for_each(|&end| self.text[end as usize] = self.separator);
        self.input_len = input_len.max(self.text.len());
        self.text.extend([self.separator; PADDING]);
    }

    fn len(&self) -> usize {
        self.text.len() - PADDING
    }

    pub fn rounds(&self) -> Rounds<'_> {
        Rounds { sample: self, next: 0 }
    }
}

/// The highest of the byte values that occur least in `text`, of which `filler` zeros are no part.
fn rarest_byte(text: &[u8], filler: usize) -> u8 {
    if !text.contains(&u8::MAX) {
        return u8::MAX;
    }
    let mut counts = [0; 256];
    text.iter().for_each(|&byte| counts[usize::from(byte)] += 1);
    counts[0] -= filler;
    (0..=u8::MAX).rev().min_by_key(|&byte| counts[usize::from(byte)]).unwrap_or(0)
}

/// Gives each round text that the last one did not see, as far as the sample allows.
pub(super) struct Rounds<'a> {
    sample: &'a Sample,
    next: usize,
}

impl<'a> Rounds<'a> {
    /// The text for a round of `kib`.
    pub fn next(&mut self, kib: usize) -> Text<'a> {
        let len = round_len(kib, self.sample.len());
        let Sample { text, separator, input_len, .. } = self.sample;
        let start = if self.next == self.sample.len() { 0 } else { self.next };
        let start = start.min(self.sample.len() - len);
        self.next = start + len;
        Text {
            bytes: &text[start..self.next + PADDING],
            separator: *separator,
            share: ((len as u64) << 8).checked_div(*input_len as u64).unwrap_or(0) as usize,
        }
    }
}

/// One round's part of the sample.
#[derive(Clone, Copy)]
pub(super) struct Text<'a> {
    bytes: &'a [u8],
    pub separator: u8,
    /// How much of the input this is, in 256ths.
    share: usize,
}

impl Text<'_> {
    pub fn len(self) -> usize {
        self.bytes.len() - PADDING
    }

    /// The eight bytes from `at`.
    #[inline(always)]
    pub fn word(self, at: usize) -> u64 {
        word_at(self.bytes, at)
    }

    /// The word at each place.
    #[inline(always)]
    pub fn words(self) -> impl DoubleEndedIterator<Item = u64> + ExactSizeIterator {
        self.bytes[..self.len() + 7].windows(8).map(|bytes| word_at(bytes, 0))
    }

    /// How many of the first bytes of `word` come before a separator.
    #[inline(always)]
    pub fn room(self, word: u64) -> usize {
        const ONES: u64 = u64::MAX / 255;
        let other = word ^ (ONES * u64::from(self.separator));
        (other.wrapping_sub(ONES) & !other & (ONES << 7)).trailing_zeros() as usize / 8
    }

    /// The part of a sampling `error` that remains: none if this text is the whole input.
    pub fn doubt(self, error: i32) -> i32 {
        (error * (256 - self.share as i32) + 128) >> 8
    }

    /// This text's part of the cost of storing a symbol of `len` bytes in the table.
    pub fn price(self, len: usize) -> i32 {
        ((len * self.share + 127) >> 8) as i32
    }
}
