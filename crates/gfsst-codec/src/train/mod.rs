//! Chooses where segments end, what to sample from them, and their symbols.
//!
//! This is the CPU's trainer, and the plain twin of the one in `kernels/train/`. Positions
//! depend on lengths alone, and every step is a sum of integers or a maximum in a total order, so
//! the result is the same whichever way the work is shared out.

mod buckets;
mod candidates;
mod claims;
mod costs;
mod cut;
mod draft;
mod effort;
mod entropy;
mod host;
mod sample;
mod slot;
mod standing;
mod survey;
#[cfg(test)]
mod tests;

use bytemuck::Zeroable;

use self::candidates::{Challenger, Finder, add_single_bytes};
use self::claims::Claims;
use self::cut::Cutter;
pub use self::cut::{may_cut, piece_len, probe_ranges};
use self::draft::{Draft, Entry};
pub use self::effort::Effort;
pub use self::host::HostPlanner;
pub use self::sample::{CHUNK_LEN, RowChunk, sample_ranges};
use self::sample::{RowSampler, Sample};
use self::standing::Standing;
use self::survey::{Parse, Survey};
use crate::Level;
use crate::arch::vectorised;
use crate::codebook::Codebook;

/// The constants of the method, which the GPU's kernels share.
pub mod constants {
    pub use super::buckets::MIN_BUCKETS;
    pub use super::candidates::MAX_ESTIMATE;
    pub use super::claims::MAX_PRIORITY;
    pub use super::cut::{CLUSTER_PIECES, MAX_PIECES, PROBE_LEN};
    pub use super::effort::MIN_ROUND_CHUNKS;
    pub use super::entropy::LOG_BITS;
    pub use super::sample::WHOLE_LEN;
    pub use super::slot::{
        FIRST_LONG_SLOT, FIRST_PAIR_SLOT, ROW_STARTS, ROW_STEP, SLOT_BITS, SLOTS,
    };
    pub use super::standing::MAX_RANKED_WORTH;
    pub use super::{RANDOM_SINGLES, RANDOM_TOKENS};
}

/// Fewer tokens than this cannot show that input is random.
pub const RANDOM_TOKENS: usize = 2000;
/// Random input has more symbols of one byte than this.
pub const RANDOM_SINGLES: usize = 192;

/// One in each byte.
const ONES: u64 = u64::MAX / 255;

/// Working memory for training, reused from table to table. It is allocated on first use.
#[derive(Default)]
pub struct Trainer {
    cutter: Cutter,
    rows: RowSampler,
    sample: Sample,
    draft: Option<Box<Draft>>,
    survey: Survey,
    finder: Option<Box<Finder>>,
    claims: Claims,
    challengers: Vec<Challenger>,
    elected: Vec<Entry>,
}

impl Trainer {
    /// Pushes the end of each segment of a window of `len` bytes, the last being `len`.
    ///
    /// Cuts are multiples of `BLOCK_LEN` and leave at least `MIN_CUT_LEN` on both sides.
    pub fn cut(&mut self, probes: &[u8], len: usize, level: Level, ends: &mut Vec<usize>) {
        self.cutter.cut(probes, len, level, ends);
    }

    /// Trains on the `sample` of a segment of `len` bytes.
    ///
    /// The symbols are distinct and shortest first, no two share a slot, and some
    /// byte value occurs in none of them. There are none if the sample does not compress.
    pub fn train(&mut self, sample: &[u8], len: usize, level: Level) -> Codebook {
        self.sample.load_bytes(sample, len);
        self.learn(level, true)
    }

    /// Trains as [`Self::train`] does on `count` rows, of which `row` returns any one.
    ///
    /// Rows cannot be stored raw, so those that do not compress still get symbols.
    pub fn train_rows<'a>(
        &mut self,
        count: usize,
        row: impl Fn(usize) -> &'a [u8],
        level: Level,
    ) -> Codebook {
        let (chunks, len) = self.rows.gather(count, row, level);
        self.sample.load_rows(chunks, len, level);
        self.learn(level, false)
    }

    /// As [`Self::train_rows`], from the `chunks` at the [`sample_ranges`] of rows of `len` bytes.
    pub fn train_row_chunks(&mut self, chunks: &[RowChunk], len: usize, level: Level) -> Codebook {
        self.sample.load_rows(chunks, len, level);
        self.learn(level, false)
    }

    fn learn(&mut self, level: Level, may_give_up: bool) -> Codebook {
        let Self { sample, draft, survey, finder, claims, challengers, elected, .. } = self;
        let draft = draft.get_or_insert_with(Draft::new);
        let finder = finder.get_or_insert_with(bytemuck::zeroed_box);
        let room = scratch(elected, slot::SLOTS + 1);
        draft.refill(&[]);
        let effort = sample.effort(level);
        for (round, text) in sample.texts(effort).enumerate() {
            let parse = survey.take(draft, text, round < effort.leaning_rounds);
            if may_give_up && looks_random(draft, &parse) {
                return Codebook::EMPTY;
            }
            vectorised(
                #[inline(always)]
                || {
                    let standing = Standing::new(draft, text, &parse.savings, effort.bar_rank);
                    finder.find(&standing, &parse, (round, effort), challengers);
                    claims.settle(&standing, &parse, challengers);
                    add_single_bytes(&standing, &parse, challengers);
                    let elected = standing.elect(challengers, room);
                    draft.refill(elected);
                },
            );
        }
        draft.codebook()
    }
}

/// Whether single bytes fill `draft`, and hardly anything longer matched in `parse`.
fn looks_random(draft: &Draft, parse: &Parse) -> bool {
    let tokens = parse.tokens.len();
    tokens >= RANDOM_TOKENS
        && 128 * (tokens - parse.one_byte.len()) < tokens
        && draft.single_count() > RANDOM_SINGLES
}

/// The eight bytes from `at`, the first being the lowest.
#[inline(always)]
fn word_at(bytes: &[u8], at: usize) -> u64 {
    u64::from_le(bytemuck::pod_read_unaligned(&bytes[at..at + 8]))
}

/// The first `len` items of `buffer`, which hold junk. It is replaced if it is too short.
///
/// Callers ask for their worst case, so that memory depends on lengths and not on content.
fn scratch<T: Zeroable>(buffer: &mut Vec<T>, len: usize) -> &mut [T] {
    if buffer.len() < len {
        *buffer = bytemuck::zeroed_vec(len);
    }
    &mut buffer[..len]
}
