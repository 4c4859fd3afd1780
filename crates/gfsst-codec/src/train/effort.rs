//! How much each level samples, and how it divides that sample among the rounds of training.

use crate::Level;

/// The sample is drawn in chunks of this many bytes, each of which a round parses on its own.
pub const CHUNK_LEN: usize = 128;
const KIB: usize = 1 << 10;
/// Rounds shrink for a short sample, but not below this many chunks.
pub const MIN_ROUND_CHUNKS: usize = 4;

/// A level's settings for training a table and for cutting a window into segments.
#[derive(Clone, Copy)]
pub struct Effort {
    /// The most bytes sampled.
    pub sample_len: usize,
    /// For each round, how many chunks of the sample it parses.
    pub rounds: &'static [usize],
    /// How many of the first rounds are biased towards longer symbols. The later ones weigh savings
    /// exactly.
    pub leaning_rounds: usize,
    /// The sample size, in chunks, that `rounds` is meant for. A smaller sample shrinks all rounds
    /// in proportion.
    pub full_chunks: usize,
    /// A challenger must be worth more than the symbol at this rank, counted from the weakest.
    /// Levels with few rounds use a higher rank, so that fewer challengers compete for the same
    /// text.
    pub bar_rank: usize,
    /// The most hash buckets that a round uses to add up the savings of candidates.
    pub max_buckets: usize,
    /// How many probes are read from each piece of a window to find cuts. Zero turns cutting off.
    pub probes_per_piece: usize,
    /// A cut stays only if separate byte histograms for its two sides would save this many bits on
    /// their probes.
    pub least_cut_saving: usize,
}

impl Effort {
    /// The effort of `level`.
    pub const fn of(level: Level) -> Self {
        // Sampling noise alone makes a cut seem to save up to a few hundred bits. The default level
        // asks for more, because one more table takes as long to train as megabytes take to encode.
        match level {
            Level::Fast => Self {
                sample_len: 16 * KIB,
                rounds: &[4, 12, 24, 64],
                leaning_rounds: 3,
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
                full_chunks: 64,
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
                full_chunks: 128,
                bar_rank: 8,
                max_buckets: 1 << 16,
                probes_per_piece: 10,
                least_cut_saving: 500,
            },
        }
    }

    /// The most chunks in a sample.
    pub const fn max_ranges(self) -> usize {
        self.sample_len / CHUNK_LEN
    }

    /// The chunks in the largest round, which is always the last.
    pub const fn max_round_chunks(self) -> usize {
        self.rounds[self.rounds.len() - 1]
    }

    /// How many chunks each round parses if the sample has `available` chunks.
    pub(super) fn round_chunks(self, available: usize) -> impl Iterator<Item = usize> {
        self.rounds.iter().map(move |chunks| {
            let scaled = chunks * available.min(self.full_chunks) / self.full_chunks;
            scaled.max(MIN_ROUND_CHUNKS).min(available)
        })
    }
}
