//! How much sample each level takes, and how it spends it.

use super::sample::CHUNK_LEN;
use crate::Level;

const KIB: usize = 1 << 10;
/// No round shrinks to fewer chunks than this.
pub const MIN_ROUND_CHUNKS: usize = 4;

/// What a level spends on a table, and on the cuts of a window.
#[derive(Clone, Copy)]
pub struct Effort {
    /// The most bytes sampled.
    pub sample_len: usize,
    /// The chunks of sample that each round parses.
    pub rounds: &'static [usize],
    /// How many of the rounds favour longer symbols. The rest weigh them exactly.
    pub leaning_rounds: usize,
    /// Whether, after the first, a round tries only every other length from four bytes on.
    pub alternates: bool,
    /// With fewer chunks of sample than this, rounds shrink in proportion.
    pub full_chunks: usize,
    /// A challenger must beat the symbol this far from the weakest. Short efforts aim higher, since
    /// fewer challengers then get in each other's way.
    pub bar_rank: usize,
    /// The most buckets in which a round sums savings.
    pub max_buckets: usize,
    /// Zero if windows are never cut.
    pub probes_per_piece: usize,
    /// The bits that coding the probes on either side of a cut apart must save.
    pub least_cut_saving: usize,
}

impl Effort {
    /// The effort of `level`.
    pub const fn of(level: Level) -> Self {
        // Chance alone lets a cut save up to a few hundred bits. The default level asks for more,
        // as each table takes as long to train as megabytes do to encode.
        match level {
            Level::Fast => Self {
                sample_len: 16 * KIB,
                rounds: &[4, 12, 24, 64],
                leaning_rounds: 3,
                alternates: false,
                full_chunks: 64,
                bar_rank: 48,
                max_buckets: 1 << 12,
                probes_per_piece: 0,
                least_cut_saving: 0,
            },
            Level::Default => Self {
                sample_len: 64 * KIB,
                rounds: &[4, 8, 16, 32, 48, 64, 128, 192],
                leaning_rounds: 7,
                alternates: false,
                full_chunks: 160,
                bar_rank: 48,
                max_buckets: 1 << 12,
                probes_per_piece: 4,
                least_cut_saving: 800,
            },
            Level::Best => Self {
                sample_len: 1024 * KIB,
                rounds: &[
                    8, 16, 32, 64, 128, 128, 256, 256, 256, 256, 512, 512, 512, 512, 512, 512,
                    1024, 1024, 1024, 1024, 1024, 1024, 2048, 2048, 2048, 2048, 2048,
                ],
                leaning_rounds: 10,
                alternates: false,
                full_chunks: 128,
                bar_rank: 8,
                max_buckets: 1 << 16,
                probes_per_piece: 10,
                least_cut_saving: 500,
            },
        }
    }

    /// The effort of `level` on a sample of at most [`WHOLE_LEN`](super::sample::WHOLE_LEN) bytes.
    pub const fn of_short(level: Level) -> Self {
        match level {
            // Such a table serves so little text that further rounds would save a few bytes.
            Level::Default => Self {
                rounds: &[4, 8, 24, 48, 64, 128],
                leaning_rounds: 3,
                alternates: true,
                full_chunks: 128,
                ..Self::of(level)
            },
            _ => Self::of(level),
        }
    }

    /// Whether `round` looks for strings of `len` bytes, three or more.
    pub(super) fn tries(self, round: usize, len: usize) -> bool {
        !self.alternates || round == 0 || len == 3 || (round + len) % 2 == 1
    }

    /// The most ranges in a sample.
    pub const fn max_ranges(self) -> usize {
        self.sample_len / CHUNK_LEN
    }

    /// The most chunks in a round. Rounds never shrink from one to the next.
    pub const fn max_round_chunks(self) -> usize {
        self.rounds[self.rounds.len() - 1]
    }

    /// The chunks that each round parses, from a sample that has `available`.
    pub(super) fn round_chunks(self, available: usize) -> impl Iterator<Item = usize> {
        self.rounds.iter().map(move |chunks| {
            let scaled = chunks * available.min(self.full_chunks) / self.full_chunks;
            scaled.max(MIN_ROUND_CHUNKS).min(available)
        })
    }
}
