//! How much sample each level takes, and how it spends it.

use crate::Level;

/// The size of a level's sample, and the KiB of it that each round parses.
#[derive(Clone, Copy)]
pub(super) struct Effort {
    pub sample_len: usize,
    grow: &'static [usize],
    exchange: &'static [usize],
}

impl Effort {
    pub fn of(level: Level) -> Self {
        match level {
            Level::Fast => Self { sample_len: 32 << 10, grow: &[1, 5, 8, 12, 16], exchange: &[] },
            Level::Default => {
                Self { sample_len: 64 << 10, grow: &[1, 2, 3, 4, 8], exchange: &[8, 16, 32] }
            }
            Level::Best => Self {
                sample_len: 1024 << 10,
                grow: &[1, 2, 4, 8, 16],
                exchange: &[16, 16, 32, 32, 32, 64, 64, 64, 64, 128, 128, 128, 256, 256, 256, 256],
            },
        }
    }

    pub fn grow_lens(self, sample_len: usize) -> impl Iterator<Item = usize> {
        self.grow.iter().map(move |kib| sample_len.min(kib << 10))
    }

    pub fn exchange_lens(self, sample_len: usize) -> impl Iterator<Item = usize> {
        self.exchange.iter().map(move |kib| sample_len.min(kib << 10))
    }
}
