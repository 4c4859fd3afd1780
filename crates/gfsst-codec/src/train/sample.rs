//! Draws the sample from the input, and hands each round of training its stretch of it.

use std::ops::Range;

use bytemuck::{Pod, Zeroable};

use super::ONES;
use super::effort::{CHUNK_LEN, Effort};
use crate::Level;
use crate::codebook::MAX_SYMBOL_LEN;

/// The row sampler notes the byte position of one row in this many, and scans from there.
const GROUP_ROWS: usize = 32;
/// A chunk with the eight bytes that follow it, since a symbol that starts in the chunk may end
/// there.
pub(super) type Chunk = [u8; CHUNK_LEN + MAX_SYMBOL_LEN];

/// The byte ranges of a segment of `len` bytes that make up its sample, in the sample's order.
///
/// The segment is divided into equal strata, and each gives one chunk. Strata come in bit-reversed
/// order, so any stretch of the sample is spread over the whole segment. Only the last range can be
/// shorter than a chunk.
pub fn sample_ranges(len: usize, level: Level) -> impl Iterator<Item = Range<usize>> + Clone {
    let sample_len = Effort::of(level).sample_len;
    let strata = len.min(sample_len) / CHUNK_LEN;
    let slots = strata.next_power_of_two();
    let shuffle = move |slot: usize| slot.reverse_bits().rotate_left(slots.ilog2());
    let chunks =
        (0..slots).map(shuffle).filter(move |&stratum| stratum < strata).map(move |stratum| {
            if len <= sample_len {
                return stratum * CHUNK_LEN..(stratum + 1) * CHUNK_LEN;
            }
            let edge = |stratum: usize| stratum * (len / strata) + stratum.min(len % strata);
            chunk_within(edge(stratum)..edge(stratum + 1), CHUNK_LEN)
        });
    chunks.chain(Some(strata * CHUNK_LEN..len.min(sample_len)).filter(|rest| !rest.is_empty()))
}

/// A range of up to `len` bytes within `stratum`. Its position is pseudo-random, because a fixed
/// stride could hit the same field of every fixed-length record.
pub(super) fn chunk_within(stratum: Range<usize>, len: usize) -> Range<usize> {
    let len = len.min(stratum.len());
    let mixed = (stratum.end as u64).wrapping_mul(0x9E37_79B9_7F4A_7C15);
    let fraction = (mixed ^ mixed >> 32).wrapping_mul(0xD6E8_FEB8_6659_FD93);
    let places = (stratum.len() - len + 1) as u128;
    let start = stratum.start + ((u128::from(fraction) * places) >> 64) as usize;
    start..start + len
}

/// One chunk of a column's sample. It may hold pieces of several rows, end to end.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct RowChunk {
    /// The chunk's bytes. If the chunk is short, the rest is unspecified.
    pub bytes: [u8; CHUNK_LEN],
    /// Bit `i`, counted from the lowest, is set if byte `i` is the last of a row.
    pub row_ends: [u32; CHUNK_LEN / 32],
}

/// Samples a column by byte position, not by row number, so that each row counts in proportion to
/// its length.
#[derive(Default)]
pub(super) struct RowSampler {
    /// The total length of the rows before each group of [`GROUP_ROWS`].
    group_starts: Vec<usize>,
    chunks: Vec<RowChunk>,
}

impl RowSampler {
    /// The chunk for each of the [`sample_ranges`] of `count` rows, and the rows' total length.
    pub fn gather<'a>(
        &mut self,
        count: usize,
        row: impl Fn(usize) -> &'a [u8],
        level: Level,
    ) -> (&[RowChunk], usize) {
        let mut len = 0usize;
        self.group_starts.clear();
        self.group_starts.extend((0..count).step_by(GROUP_ROWS).map(|first| {
            let (start, rows) = (len, first..count.min(first + GROUP_ROWS));
            len = rows.fold(start, |len, index| len.saturating_add(row(index).len()));
            start
        }));

        self.chunks.clear();
        self.chunks.extend(sample_ranges(len, level).map(|range| {
            let group = self.group_starts.partition_point(|&start| start <= range.start) - 1;
            let mut skip = range.start - self.group_starts[group];
            let (mut chunk, mut filled) = (RowChunk::zeroed(), 0);
            for row in (group * GROUP_ROWS..count).map(&row) {
                let rest = row.get(skip..).unwrap_or_default();
                skip = skip.saturating_sub(row.len());
                let taken = rest.len().min(range.len() - filled);
                chunk.bytes[filled..][..taken].copy_from_slice(&rest[..taken]);
                filled += taken;
                if taken > 0 && taken == rest.len() {
                    chunk.row_ends[(filled - 1) / 32] |= 1 << ((filled - 1) % 32);
                }
                if filled == range.len() {
                    break;
                }
            }
            chunk
        }));
        (&self.chunks, len)
    }
}

/// The sample, with its rarest byte value serving as a separator between rows.
///
/// No symbol may contain the separator, so none is learned or matched across a row's edge.
#[derive(Default)]
pub(super) struct Sample {
    /// The sampled bytes, padded with separators to whole chunks and eight bytes more.
    text: Vec<u8>,
    /// The length of `text` without that padding.
    len: usize,
    separator: u8,
    /// The length of the input that the sample stands for.
    input_len: usize,
}

impl Sample {
    /// Takes `sample`, which was drawn from one string of `input_len` bytes.
    pub fn load_bytes(&mut self, sample: &[u8], input_len: usize) {
        self.separator = rarest_byte(std::iter::once(sample));
        self.text.clear();
        self.text.reserve(sample.len() + size_of::<Chunk>());
        self.text.extend(sample);
        self.finish(input_len);
    }

    /// Joins the `chunks` of rows that have `input_len` bytes, with a separator after each row.
    pub fn load_rows(&mut self, chunks: &[RowChunk], input_len: usize, level: Level) {
        let parts = || {
            let chunks = chunks.iter().zip(sample_ranges(input_len, level));
            chunks.map(|(chunk, range)| &chunk.bytes[..range.len()])
        };
        self.separator = rarest_byte(parts());
        self.text.clear();
        self.text.reserve(2 * chunks.len() * CHUNK_LEN + size_of::<Chunk>());
        let mut separators = 0;
        for (bytes, chunk) in parts().zip(chunks) {
            let mut ends =
                chunk.row_ends.iter().rfold(0, |ends, &word| ends << 32 | u128::from(word));
            // Consecutive chunks were not neighbours in the input, so they are separated too.
            ends |= 1 << (bytes.len() - 1);
            let mut start = 0;
            while let Some(row) = bytes.get(start..=ends.trailing_zeros() as usize) {
                self.text.extend(row);
                self.text.push(self.separator);
                (start, ends, separators) = (start + row.len(), ends & (ends - 1), separators + 1);
            }
        }
        self.finish(input_len.saturating_add(separators));
    }

    fn finish(&mut self, input_len: usize) {
        self.len = self.text.len();
        self.input_len = input_len.max(self.len);
        self.text.resize(self.len.next_multiple_of(CHUNK_LEN) + MAX_SYMBOL_LEN, self.separator);
    }

    /// The byte values that occur, in order, without the separator.
    pub fn byte_values(&self) -> impl Iterator<Item = u8> {
        let mut occurs = [false; 256];
        self.text.iter().for_each(|&byte| occurs[usize::from(byte)] = true);
        (0..=u8::MAX).filter(move |&byte| occurs[usize::from(byte)] && byte != self.separator)
    }

    /// The text of each round. Each starts where the one before stopped, and wraps around at the
    /// end of the sample.
    pub fn texts(&self, effort: Effort) -> impl Iterator<Item = RoundText<'_>> {
        let (available, mut next) = (self.len.div_ceil(CHUNK_LEN), 0);
        effort.round_chunks(available).filter(|&chunks| chunks > 0).map(move |chunks| {
            let first = next;
            next = (first + chunks) % available;
            let coverage = ((chunks * CHUNK_LEN).min(self.len) << 8) / self.input_len;
            RoundText { sample: &self.text, first, chunks, separator: self.separator, coverage }
        })
    }
}

/// The highest of the byte values that occur least in `parts`.
fn rarest_byte<'a>(parts: impl Iterator<Item = &'a [u8]> + Clone) -> u8 {
    if !parts.clone().any(|part| memchr::memchr(u8::MAX, part).is_some()) {
        return u8::MAX;
    }
    let mut counts = [0; 256];
    parts.flatten().for_each(|&byte| counts[usize::from(byte)] += 1);
    (0..=u8::MAX).rev().min_by_key(|&byte| counts[usize::from(byte)]).unwrap_or(0)
}

/// The chunks of the sample that one round parses.
#[derive(Clone, Copy)]
pub(super) struct RoundText<'a> {
    sample: &'a [u8],
    first: usize,
    chunks: usize,
    pub separator: u8,
    /// The fraction of the whole input that these chunks make up, in 256ths.
    coverage: usize,
}

impl<'a> RoundText<'a> {
    /// The length in bytes, with any padding.
    pub fn len(self) -> usize {
        self.chunks * CHUNK_LEN
    }

    pub fn chunks(self) -> impl Iterator<Item = &'a Chunk> {
        let available = self.sample.len() / CHUNK_LEN;
        (self.first..self.first + self.chunks).filter_map(move |index| {
            let index = if index < available { index } else { index - available };
            self.sample[index * CHUNK_LEN..].first_chunk()
        })
    }

    /// Whether there is a separator among the bytes of `word` under `mask`.
    #[inline(always)]
    pub fn has_separator(self, word: u64, mask: u64) -> bool {
        let other = word ^ (ONES * u64::from(self.separator));
        other.wrapping_sub(ONES) & !other & (ONES << 7) & mask != 0
    }

    /// The allowance for a sampling `error`. It shrinks as this text covers more of the input, to
    /// zero if it covers all.
    pub fn doubt(self, error: i32) -> i32 {
        (error * (256 - self.coverage as i32) + 128) >> 8
    }

    /// The cost of storing a symbol of `len` bytes in the table, scaled down to this text's
    /// fraction of the input so that it can be set against savings on this text.
    pub fn price(self, len: usize) -> i32 {
        ((len * self.coverage + 127) >> 8) as i32
    }
}
