//! Estimates how much of a part repeats, for far less than it costs to build its dictionary.
//!
//! Each row is hashed by its length and 24 of its bytes, and only hashes in a small range are kept.
//! That samples all copies of a value or none, so the count of distinct hashes scales to the whole
//! part. Rows that differ only in other bytes look alike, which at worst costs a needless dictionary.

use gfsst_codec::arch::prefetch;
use gfsst_codec::arch::vectorised;
use gfsst_codec::memory::refused;
use hashbrown::HashSet;

use super::PART_ROWS;
use super::distinct::Repeats;
use super::text::Text;
use crate::{Level, Result};

/// The hashes that are kept if all rows differ, which gives an error of about 1.5%.
pub const KEPT_HASHES: usize = 4096;
/// At least one hash in this many is kept, so the error is smaller still in a large part, where a
/// needless dictionary costs the most.
pub const MOST_SCALE: usize = 64;
/// Room for the sampled hashes of one part: twice the expected count, so only crafted input overflows it.
pub const MOST_HASHES: usize = 2 * PART_ROWS / MOST_SCALE;
/// Level fast reads or skips rows in blocks of this many.
pub const BLOCK_ROWS: usize = 512;
/// Level fast reads about this many rows of a part, or all of a smaller one.
pub const FAST_ROWS: usize = 16 << 10;
/// It still reads at least one block in this many.
pub const FAST_STRIDE: usize = 8;

/// How many bytes ahead the text is prefetched.
const AHEAD: usize = 4096;

/// Which rows are hashed, and which of their hashes are kept.
#[derive(Clone, Copy)]
pub struct Sampling {
    /// One block of rows in this many is hashed.
    pub stride: usize,
    /// One hash in this many is kept.
    pub scale: usize,
    /// The highest hash that is kept.
    pub highest: u64,
}

impl Sampling {
    /// The sampling for a part of `count` rows.
    pub fn at(count: usize, level: Level) -> Self {
        let stride =
            if level == Level::Fast { (count / FAST_ROWS).clamp(1, FAST_STRIDE) } else { 1 };
        let scale = (count / stride / KEPT_HASHES).clamp(1, MOST_SCALE);
        Self { stride, scale, highest: u64::MAX / scale as u64 }
    }

    /// The estimate that follows from the sample `seen`, whose `values` count the distinct kept hashes.
    pub fn scaled(self, seen: Repeats) -> Repeats {
        let runs = seen.runs.max(1);
        if seen.values > MOST_HASHES {
            return Repeats { runs, values: runs, values_len: seen.rows_len, ..seen };
        }
        let values = (self.scale * seen.values).clamp(1, runs);
        Repeats { runs, values, values_len: self.scale.saturating_mul(seen.values_len), ..seen }
    }
}

/// The repeats among all rows of `text`, or at level fast among some.
pub fn estimate(text: Text, level: Level) -> Result<Repeats> {
    vectorised(
        #[inline(always)]
        || count_hashes(text, Sampling::at(text.count(), level)),
    )
}

#[inline(always)]
fn count_hashes(text: Text, sampling: Sampling) -> Result<Repeats> {
    let Sampling { stride, scale, highest } = sampling;
    let mut repeats = Repeats::default();
    let mut kept = HashSet::with_capacity((text.count() / stride / scale).min(2 * KEPT_HASHES));
    let mut last = 0;
    let mut found = [(0, 0); BLOCK_ROWS];
    for first in (0..text.count()).step_by(stride * BLOCK_ROWS) {
        let offsets = &text.offsets[first..text.offsets.len().min(first + BLOCK_ROWS + 1)];
        let mut count = 0;
        for (&start, &end) in offsets.iter().zip(&offsets[1..]) {
            prefetch(text.bytes.as_ptr().wrapping_add(start as usize + AHEAD), 1);
            let hash = hash_row(&text.bytes[start as usize..], (end - start) as usize);
            found[count % BLOCK_ROWS] = (hash, end - start);
            count += usize::from(hash <= highest && hash != last);
            (repeats.runs, last) = (repeats.runs + usize::from(hash != last), hash);
        }
        kept.try_reserve(count).map_err(|_| refused::<u64>(2 * kept.len() as u64))?;
        for &(hash, len) in &found[..count] {
            // With the length in the key, it does not matter which row of a hash comes first.
            if kept.insert((hash >> 26 << 32) | u64::from(len + 1)) {
                (repeats.values, repeats.values_len) =
                    (kept.len(), repeats.values_len + len as usize);
            }
        }
        repeats.rows += offsets.len() - 1;
        repeats.rows_len += (offsets[offsets.len() - 1] - offsets[0]) as usize;
    }
    Ok(sampling.scaled(repeats))
}

/// Hashes the row of `len` that starts `bytes`, by its length and its first, middle and last eight bytes.
#[inline(always)]
fn hash_row(bytes: &[u8], len: usize) -> u64 {
    let word = |bytes: &[u8]| u64::from_le(bytemuck::pod_read_unaligned(&bytes[..8]));
    let (last, mask) = (len.saturating_sub(8), u64::MAX.unbounded_shr(64 - 8 * len.min(8) as u32));
    let [first, middle, last] = match bytes.get(..last + 8) {
        Some(bytes) => [word(bytes), word(&bytes[last / 2..]), word(&bytes[last..])],
        None => [bytes.iter().rfold(0, |word, &byte| word << 8 | u64::from(byte)); 3],
    };
    let mix =
        |mixed: u64, word: u64| (mixed.rotate_left(29) ^ word).wrapping_mul(0x9E37_79B9_7F4A_7C15);
    mix(mix(mix(len as u64 + 1, first & mask), middle & mask), last & mask)
}
