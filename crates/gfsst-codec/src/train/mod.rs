//! Chooses where segments end, what to sample from them, and their symbols.
//!
//! This is the CPU's trainer. The one in `kernels/train/` uses the same names, and tests hold it
//! to the same result. Sample positions depend on lengths alone, and every step is a sum of integers
//! or a maximum in a total order, so the result is the same however the work is shared out.
//!
//! The FSST paper keeps the symbols that cover the most bytes. But a symbol is only as good as its
//! lead over the parse that would happen without it, so this trainer measures that lead.
//!
//! Training starts from an empty table, the *draft*, and improves it in rounds. Each round takes
//! the next stretch of the sample and does four things:
//!
//! 1. `survey` parses that text greedily into *tokens*, and measures how many bytes of output each
//!    symbol saves, and each other string would save.
//! 2. `candidates` picks the most promising new string for each slot of the encoder's look-up
//!    table. That string is the slot's *challenger*, and the symbol now in the slot is its
//!    *holder*.
//! 3. `claims` counts the challengers' savings exactly, giving text that several cover to only one
//!    of them.
//! 4. `standing` lets the winners replace the holders, and keeps the best 255 symbols.
//!
//! All amounts are bytes of output. A string's *worth* is its saving, less its *price* (the bytes
//! that it takes in the stored table) and, for a challenger, less the *doubt* (an allowance for
//! sampling error). The *bar* is the worth that a challenger needs to get into a full table. Its
//! *gain* is its worth above that of the symbol which it would displace.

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
pub use self::effort::{CHUNK_LEN, Effort};
pub use self::host::HostPlanner;
pub use self::sample::{RowChunk, sample_ranges};
use self::sample::{RowSampler, Sample};
use self::standing::Standing;
use self::survey::{GreedyParse, Survey};
use crate::Level;
use crate::arch::vectorised;
use crate::codebook::{Codebook, MAX_SYMBOLS};

/// The constants of the method, which the GPU's kernels share.
pub mod constants {
    pub use super::buckets::MIN_BUCKETS;
    pub use super::candidates::MAX_ESTIMATE;
    pub use super::claims::MAX_PRIORITY;
    pub use super::cut::{CLUSTER_PIECES, MAX_PIECES, PROBE_LEN};
    pub use super::effort::MIN_ROUND_CHUNKS;
    pub use super::entropy::LOG_BITS;
    pub use super::slot::{
        FIRST_LONG_SLOT, FIRST_PAIR_SLOT, ROW_STARTS, ROW_STEP, SLOT_BITS, SLOTS,
    };
    pub use super::standing::MAX_RANKED_WORTH;
    pub use super::{RANDOM_SINGLES, RANDOM_TOKENS};
}

/// A round needs at least this many tokens before it may conclude that the input is random.
pub const RANDOM_TOKENS: usize = 2000;
/// Input counts as random only if the draft has more one-byte symbols than this.
pub const RANDOM_SINGLES: usize = 192;

/// A word with 1 in each byte. Multiplying a byte by it copies that byte to all eight.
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
    /// Cuts a window of `len` bytes into segments, and pushes the end of each to `ends`. The last
    /// is `len`. `probes` are the window's bytes at its [`probe_ranges`].
    ///
    /// Cuts are multiples of `BLOCK_LEN` and leave at least `MIN_CUT_LEN` on both sides.
    pub fn cut(&mut self, probes: &[u8], len: usize, level: Level, ends: &mut Vec<usize>) {
        self.cutter.cut(probes, len, level, ends);
    }

    /// Trains on the `sample` of a segment of `len` bytes.
    ///
    /// The symbols are distinct and shortest first, no two share a slot, and some byte value occurs
    /// in none of them. The table is empty if the sample does not compress.
    pub fn train(&mut self, sample: &[u8], len: usize, level: Level) -> Codebook {
        self.sample.load_bytes(sample, len);
        self.learn(level, true)
    }

    /// Trains as [`Self::train`] does on `count` rows, of which `row` returns any one.
    ///
    /// Rows cannot be stored raw, so those that do not compress still get symbols. Any codes
    /// that are left over go to the single bytes that have none, so that short columns never grow.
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

    /// Runs all rounds on the loaded sample. If its input `may_stay_raw`, random input gets an empty
    /// table, and rare bytes get no symbols.
    fn learn(&mut self, level: Level, may_stay_raw: bool) -> Codebook {
        let Self { sample, draft, survey, finder, claims, challengers, elected, .. } = self;
        let draft = draft.get_or_insert_with(Draft::new);
        let finder = finder.get_or_insert_with(bytemuck::zeroed_box);
        let room = scratch(elected, slot::SLOTS + 1);
        draft.refill(&[]);
        let effort = Effort::of(level);
        for (round, text) in sample.texts(effort).enumerate() {
            let parse = survey.run(draft, text, round < effort.leaning_rounds);
            if may_stay_raw && looks_random(draft, &parse) {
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
        if !may_stay_raw && draft.ids().len() < MAX_SYMBOLS {
            draft.fill_with_bytes(sample.byte_values(), room);
        }
        draft.codebook()
    }
}

/// Whether the input seems incompressible: the draft is mostly single bytes, and under 1 in 128
/// tokens is longer.
fn looks_random(draft: &Draft, parse: &GreedyParse) -> bool {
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

/// Working memory of `len` items with unspecified contents. `buffer` is reallocated if it is too
/// short.
///
/// Callers ask for their worst case, so that memory depends on lengths and not on content.
fn scratch<T: Zeroable>(buffer: &mut Vec<T>, len: usize) -> &mut [T] {
    if buffer.len() < len {
        *buffer = bytemuck::zeroed_vec(len);
    }
    &mut buffer[..len]
}
