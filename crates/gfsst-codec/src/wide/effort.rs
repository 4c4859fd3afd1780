//! How hard each level trains a wide table.

use super::parse::Parse;
use crate::Level;

/// Sample sizes are given in shares, of which the whole text has this many.
const SHARES: usize = 256;
/// Shorter text is sampled as if it had this length.
const LEAST_LEN: usize = 64 << 10;

/// One pass of parsing, counting and choosing.
pub struct Round {
    /// The size of its sample, in shares.
    pub shares: usize,
    pub parse: Parse,
    /// A reward for each use of a symbol that a join avoids, in 256ths of a byte. Joining two short
    /// codes into one long code saves nothing by itself. The reward keeps such a symbol in the
    /// draft until later rounds have grown it into one that does save.
    pub bonus: i64,
    /// Whether the round adds symbols by joining pairs. If not, it only drops symbols.
    pub grows: bool,
}

/// A plan for training.
pub struct Effort {
    /// The size of the first draft's sample, in shares.
    pub seed_shares: usize,
    pub rounds: &'static [Round],
    /// The most symbols, with the single bytes.
    pub most_symbols: usize,
    /// Longer text is sampled as if it had this length.
    most_len: usize,
}

impl Effort {
    pub fn of(level: Level) -> Self {
        const fn round(shares: usize, parse: Parse, bonus: i64, grows: bool) -> Round {
            Round { shares, parse, bonus, grows }
        }
        const QUICK: &[Round] =
            &[round(20, Parse::Greedy, 32, true), round(40, Parse::Greedy, 0, true)];
        const THOROUGH: &[Round] = &[
            round(SHARES, Parse::Greedy, 64, true),
            round(SHARES, Parse::Shortest, 64, true),
            round(SHARES, Parse::Shortest, 32, true),
            round(SHARES, Parse::Shortest, 16, true),
            round(SHARES, Parse::Shortest, 0, true),
            round(SHARES, Parse::Shortest, 0, false),
        ];
        match level {
            // The decoder of a table with sixteen pages takes 68 KiB, which fits the shared memory
            // of most GPUs.
            Level::Fast | Level::Default => {
                Self { seed_shares: 28, rounds: QUICK, most_symbols: 255 * 16, most_len: 3 << 20 }
            }
            Level::Best => Self {
                seed_shares: SHARES,
                rounds: THOROUGH,
                most_symbols: 255 * 96,
                most_len: 5 << 20,
            },
        }
    }

    /// The bytes in a sample of `shares` from a text of `len` bytes.
    pub fn sample_len(&self, shares: usize, len: usize) -> usize {
        len.clamp(LEAST_LEN, self.most_len).div_ceil(SHARES) * shares
    }
}
