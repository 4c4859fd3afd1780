//! Elias–Fano coding of a few rising positions among many, in about `3 + log2(len / count)` bits each.
//!
//! The high bits of a position name its *bucket*, and there are one or two buckets for each position. A
//! *chunk* of 64 buckets stores how many members each has, in unary, and then the members' low bits. A
//! directory has the members before each chunk, from which follows where the chunk starts.

use std::ops::Range;

use gfsst_codec::bits::places;
use gfsst_codec::memory::resize;

use super::{Cursor, u32_at};
use crate::Result;

const CHUNK_BUCKETS: usize = 64;
/// Zeros at the end, which let any bits be read by a load of eight bytes.
const SPARE_LEN: usize = 8;
/// Such a load has at least this many bits from any bit on.
const WORD_BITS: usize = 56;

/// The layout for some count of positions below some length.
#[derive(Clone, Copy)]
pub struct EliasFano {
    count: usize,
    low_bits: usize,
    chunks: usize,
}

/// One stored chunk.
struct Chunk<'a> {
    bytes: &'a [u8],
    /// Where the unary counts start in `bytes`, and where the low bits do.
    counts_start: usize,
    lows_start: usize,
    low_bits: usize,
    /// Its members, by their numbers among all.
    members: Range<usize>,
}

impl EliasFano {
    /// For `count` positions, at least one, below `len`.
    #[inline]
    pub fn new(len: usize, count: usize) -> Self {
        let low_bits = (len / count).ilog2() as usize;
        Self { count, low_bits, chunks: ((len - 1) >> low_bits) / CHUNK_BUCKETS + 1 }
    }

    #[inline]
    pub fn stored_len(self) -> usize {
        self.chunk_start(self.chunks, self.count).div_ceil(8) + SPARE_LEN
    }

    /// Appends the stored form of the rising `positions`.
    pub fn write(self, positions: &[u32], data: &mut Vec<u8>) -> Result<()> {
        let start = data.len();
        resize(data, start + self.stored_len(), 0)?;
        let stored = &mut data[start..];
        let mut put = |bit: usize, bits: u64| {
            let word = stored[bit / 8..].first_chunk_mut().expect("spare bytes follow");
            *word = (u64::from_le_bytes(*word) | bits << (bit % 8)).to_le_bytes();
        };
        let mut before = 0;
        for chunk in 0..self.chunks {
            let bucket_of = |position: u32| position as usize >> self.low_bits;
            let own = positions[before..].iter();
            let count = own.take_while(|&&at| bucket_of(at) / CHUNK_BUCKETS == chunk).count();
            let counts_start = self.chunk_start(chunk, before);
            let lows_start = counts_start + CHUNK_BUCKETS + count;
            for (member, &position) in positions[before..][..count].iter().enumerate() {
                put(counts_start + bucket_of(position) % CHUNK_BUCKETS + member, 1);
                put(
                    lows_start + member * self.low_bits,
                    u64::from(position) % (1 << self.low_bits),
                );
            }
            before += count;
            put(32 * (chunk + 1), before as u64);
        }
        Ok(())
    }

    /// How many positions lie below `position`, and whether it is one itself.
    #[inline]
    pub fn find(self, cursor: &mut Cursor, position: usize) -> Result<(usize, bool)> {
        let (bucket, low) = (position >> self.low_bits, position % (1 << self.low_bits));
        let chunk = self.chunk(cursor, bucket / CHUNK_BUCKETS)?;
        // The members before a bucket are the ones that come before as many zeros as there are buckets.
        let bucket = bucket % CHUNK_BUCKETS;
        let start = chunk.after_zeros(chunk.counts_start, bucket);
        let members = start.and_then(|start| {
            let first = start - chunk.counts_start - bucket;
            Some(first..first + chunk.after_zeros(start, 1)? - 1 - start)
        });
        let Some(members) = members.filter(|members| members.end <= chunk.members.len()) else {
            return Err(cursor.out_of_range());
        };
        let (mut below, mut high) = (members.start, members.end);
        while below < high {
            let middle = below.midpoint(high);
            (below, high) =
                if chunk.low(middle) < low { (middle + 1, high) } else { (below, middle) };
        }
        Ok((chunk.members.start + below, below < members.end && chunk.low(below) == low))
    }

    /// Whether `holds` for each position in the chunks that `range` touches, and those are sound.
    pub fn all(
        self,
        cursor: &mut Cursor,
        range: Range<usize>,
        mut holds: impl FnMut(usize) -> bool,
    ) -> Result<bool> {
        let chunk_len = CHUNK_BUCKETS << self.low_bits;
        for number in range.start / chunk_len..range.end.div_ceil(chunk_len) {
            let (chunk, mut member) = (self.chunk(cursor, number)?, 0);
            for first in (chunk.counts_start..chunk.lows_start).step_by(WORD_BITS) {
                for place in places(chunk.bits(first, WORD_BITS.min(chunk.lows_start - first))) {
                    let bucket = first + place - chunk.counts_start - member;
                    let start = number * chunk_len + (bucket << self.low_bits);
                    if bucket >= CHUNK_BUCKETS
                        || member == chunk.members.len()
                        || !holds(start + chunk.low(member))
                    {
                        return Ok(false);
                    }
                    member += 1;
                }
            }
            if member != chunk.members.len() {
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// The bit where `chunk` starts, if `before` positions lie in earlier ones.
    #[inline]
    fn chunk_start(self, chunk: usize, before: usize) -> usize {
        32 * (self.chunks + 1) + CHUNK_BUCKETS * chunk + (self.low_bits + 1) * before
    }

    #[inline(always)]
    fn chunk<'c>(self, cursor: &'c mut Cursor, number: usize) -> Result<Chunk<'c>> {
        let entries = cursor.get(4 * number..4 * number + 8)?;
        let members = u32_at(entries, 0) as usize..u32_at(entries, 1) as usize;
        let is_sound = [members.start, members.end, self.count].is_sorted()
            && (number > 0 || members.start == 0)
            && (number + 1 < self.chunks || members.end == self.count);
        if !is_sound {
            return Err(cursor.out_of_range());
        }
        let (start, end) =
            (self.chunk_start(number, members.start), self.chunk_start(number + 1, members.end));
        Ok(Chunk {
            bytes: cursor.get(start / 8..end.div_ceil(8) + SPARE_LEN)?,
            counts_start: start % 8,
            lows_start: start % 8 + CHUNK_BUCKETS + members.len(),
            low_bits: self.low_bits,
            members,
        })
    }
}

impl Chunk<'_> {
    #[inline(always)]
    fn bits(&self, start: usize, count: usize) -> u64 {
        let word = u64::from_le(bytemuck::pod_read_unaligned(&self.bytes[start / 8..][..8]));
        word >> (start % 8) & ((1 << count) - 1)
    }

    #[inline(always)]
    fn low(&self, member: usize) -> usize {
        self.bits(self.lows_start + member * self.low_bits, self.low_bits) as usize
    }

    /// The bit that follows the first `count` zeros from `start` on, if the unary counts have that many.
    #[inline(always)]
    fn after_zeros(&self, mut start: usize, mut count: usize) -> Option<usize> {
        if count == 0 {
            return Some(start);
        }
        while start < self.lows_start {
            let mut zeros = self.bits(start, WORD_BITS) ^ ((1 << WORD_BITS) - 1);
            if count <= zeros.count_ones() as usize {
                // Each round keeps the half of the word that has the zero, with no branch.
                for half in [32, 16, 8, 4, 2, 1] {
                    let in_lower = (zeros & ((1 << half) - 1)).count_ones() as usize;
                    let is_upper = usize::from(count > in_lower);
                    (count, start) = (count - is_upper * in_lower, start + is_upper * half);
                    zeros >>= is_upper * half;
                }
                return Some(start + 1).filter(|&after| after <= self.lows_start);
            }
            (start, count) = (start + WORD_BITS, count - zeros.count_ones() as usize);
        }
        None
    }
}
