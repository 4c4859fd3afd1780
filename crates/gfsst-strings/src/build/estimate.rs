//! Guesses how much of a part repeats, for far less than it costs to find out.
//!
//! Each row gets a *print* from its length and a few of its bytes. Only rows whose prints fall in
//! a small range are kept, and that keeps all copies of a value or none, so the distinct prints
//! scale to the whole. Rows that differ elsewhere look alike, which can only waste an exact count.

use gfsst_codec::arch::prefetch;
use gfsst_codec::arch::vectorised;
use gfsst_codec::memory::refused;
use hashbrown::HashSet;

use super::PART_ROWS;
use super::distinct::Repeats;
use super::text::Text;
use crate::{Level, Result};

/// Prints that are kept if all differ: so many, or one in so many if that is more. The error is then
/// about 1.5%, and less in a large part, where a needless exact count costs the most.
const KEPT_PRINTS: usize = 4096;
const MOST_SCALE: usize = 64;
/// Twice what chance keeps of the largest part. Only rows that were made to can pass it.
pub const MOST_PRINTS: usize = 2 * PART_ROWS / MOST_SCALE;
/// Rows that level fast looks at, or passes over, together.
pub const BLOCK_ROWS: usize = 512;
/// It looks at all blocks of up to this many rows, and at one in so many of more.
const FAST_ROWS: usize = 16 << 10;
const FAST_STRIDE: usize = 8;

/// How far ahead the text is fetched.
const AHEAD: usize = 4096;

/// Which rows are looked at, and which of their prints are kept.
#[derive(Clone, Copy)]
pub struct Glance {
    /// One block in so many is looked at.
    pub stride: usize,
    /// One print in so many is kept.
    pub scale: usize,
    /// The highest of those.
    pub highest: u64,
}

impl Glance {
    /// For `count` rows.
    pub fn at(count: usize, level: Level) -> Self {
        let stride =
            if level == Level::Fast { (count / FAST_ROWS).clamp(1, FAST_STRIDE) } else { 1 };
        let scale = (count / stride / KEPT_PRINTS).clamp(1, MOST_SCALE);
        Self { stride, scale, highest: u64::MAX / scale as u64 }
    }

    /// The guess from the rows that were `seen`, whose values are the distinct prints that were kept.
    pub fn scaled(self, seen: Repeats) -> Repeats {
        let runs = seen.runs.max(1);
        if seen.values > MOST_PRINTS {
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
        || count_prints(text, Glance::at(text.count(), level)),
    )
}

#[inline(always)]
fn count_prints(text: Text, glance: Glance) -> Result<Repeats> {
    let Glance { stride, scale, highest } = glance;
    let mut repeats = Repeats::default();
    let mut kept = HashSet::with_capacity((text.count() / stride / scale).min(KEPT_PRINTS));
    let (mut last, mut found) = (0, [(0, 0); BLOCK_ROWS]);
    for first in (0..text.count()).step_by(stride * BLOCK_ROWS) {
        let offsets = &text.offsets[first..text.offsets.len().min(first + BLOCK_ROWS + 1)];
        let mut count = 0;
        for (&start, &end) in offsets.iter().zip(&offsets[1..]) {
            prefetch(text.bytes.as_ptr().wrapping_add(start as usize + AHEAD), 1);
            let print = print(&text.bytes[start as usize..], (end - start) as usize);
            found[count % BLOCK_ROWS] = (print, end - start);
            count += usize::from(print <= highest && print != last);
            (repeats.runs, last) = (repeats.runs + usize::from(print != last), print);
        }
        kept.try_reserve(count).map_err(|_| refused::<u64>(2 * kept.len() as u64))?;
        for &(print, len) in &found[..count] {
            // With the length in the key, it does not matter which row of a print comes first.
            if kept.insert((print >> 26 << 32) | u64::from(len + 1)) {
                (repeats.values, repeats.values_len) =
                    (kept.len(), repeats.values_len + len as usize);
            }
        }
        repeats.rows += offsets.len() - 1;
        repeats.rows_len += (offsets[offsets.len() - 1] - offsets[0]) as usize;
    }
    Ok(glance.scaled(repeats))
}

/// Mixes `len` with the first, middle and last eight of that many `bytes`.
#[inline(always)]
fn print(bytes: &[u8], len: usize) -> u64 {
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
