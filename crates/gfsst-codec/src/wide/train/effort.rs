//! How hard each level trains a wide table.

use crate::Level;
use crate::wide::Parse;

/// Sample sizes are given in shares, of which the whole text has this many.
pub const SHARES: usize = 256;
/// Shorter text is sampled as if it had this length.
pub const LEAST_LEN: usize = 64 << 10;

/// One pass of parsing, counting and choosing.
pub struct Round {
    /// The size of its sample, in shares.
    pub shares: usize,
    /// How the sample is cut into symbols.
    pub parse: Parse,
    /// A reward for each use of a symbol that a join avoids, in 256ths of a byte. Joining two short
    /// codes into one long code saves nothing by itself. The reward keeps such a symbol in the
    /// draft until later rounds have grown it into one that does save.
    pub bonus: i64,
    /// Whether the round adds symbols by joining pairs. If not, it only drops symbols.
    pub grows: bool,
}

/// A plan for training a wide table.
pub struct Effort {
    /// The size of the first draft's sample, in shares.
    pub seed_shares: usize,
    /// The rounds of merging that make the first draft. Four can reach 16 bytes.
    pub merge_rounds: usize,
    /// How many of those keep to the edges of words. The shortest parse needs that less.
    pub word_rounds: usize,
    /// The rounds that follow.
    pub rounds: &'static [Round],
    /// The most symbols, with the single bytes: as a rule, and where the further ones clearly pay.
    pub symbol_limits: [usize; 2],
    /// Longer text is sampled as if it had this length.
    pub most_len: usize,
}

impl Effort {
    /// The effort of `level`.
    pub const fn of(level: Level) -> Self {
        const fn round(shares: usize, parse: Parse, bonus: i64, grows: bool) -> Round {
            Round { shares, parse, bonus, grows }
        }
        const QUICK: &[Round] =
            &[round(24, Parse::Greedy, 16, true), round(40, Parse::Greedy, 0, true)];
        const THOROUGH: &[Round] = &[
            round(SHARES / 2, Parse::Greedy, 64, true),
            round(SHARES / 2, Parse::Shortest, 32, true),
            round(SHARES, Parse::Shortest, 16, true),
            round(SHARES, Parse::Shortest, 0, true),
            round(SHARES, Parse::Shortest, 0, false),
        ];
        match level {
            // The decoder of a table with 16 pages takes 72 KiB, which fits the shared memory of
            // most GPUs. With 32 pages it still fits an H100's.
            Level::Fast | Level::Default => Self {
                seed_shares: 16,
                merge_rounds: 5,
                word_rounds: 5,
                rounds: QUICK,
                symbol_limits: [255 * 16, 255 * 32],
                most_len: 6 << 20,
            },
            Level::Best => Self {
                seed_shares: 64,
                merge_rounds: 7,
                word_rounds: 3,
                rounds: THOROUGH,
                symbol_limits: [255 * 120; 2],
                most_len: 6 << 20,
            },
        }
    }

    /// The bytes in a sample of `shares` from a text of `len` bytes.
    pub fn sample_len(&self, shares: usize, len: usize) -> usize {
        len.clamp(LEAST_LEN, self.most_len).div_ceil(SHARES) * shares
    }
}
