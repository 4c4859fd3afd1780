//! How much sample each level takes, and how it spends it.

use crate::Level;

const KIB: usize = 1 << 10;
/// Below this sample length, rounds shrink in proportion.
const FULL_EFFORT_LEN: usize = 8 * KIB;

/// The size of a level's sample, and the KiB of it that each round parses.
#[derive(Clone, Copy)]
pub(super) struct Effort {
    pub sample_len: usize,
    pub grow: &'static [usize],
    pub exchange: &'static [usize],
}

impl Effort {
    pub fn of(level: Level) -> Self {
        match level {
            Level::Fast => Self { sample_len: 32 * KIB, grow: &[1, 4, 6, 10, 16], exchange: &[] },
            Level::Default => {
                Self { sample_len: 64 * KIB, grow: &[1, 2, 3, 4, 8], exchange: &[6, 10, 24] }
            }
            Level::Best => Self {
                sample_len: 1024 * KIB,
                grow: &[1, 2, 4, 8, 16],
                exchange: &[16, 16, 32, 32, 32, 64, 64, 64, 64, 128, 128, 128, 256, 256, 256, 256],
            },
        }
    }
}

/// The bytes that a round of `kib` parses from a sample of `sample_len`.
pub(super) fn round_len(kib: usize, sample_len: usize) -> usize {
    (kib * sample_len.min(FULL_EFFORT_LEN) / (FULL_EFFORT_LEN / KIB)).max(KIB).min(sample_len)
}
