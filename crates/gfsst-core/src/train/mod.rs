//! Chooses where segments end, what to sample from them, and their symbols.
//!
//! Positions depend on lengths alone, so a GPU gathers the same bytes as the CPU. All arithmetic is
//! on integers and every order is total, so the result depends on nothing but the arguments.

mod candidates;
mod claims;
mod cut;
mod draft;
mod effort;
mod exchange;
mod grow;
mod host;
mod sample;
mod survey;
#[cfg(test)]
mod tests;

use bytemuck::Zeroable;

use self::cut::Cutter;
pub use self::cut::probe_ranges;
use self::draft::Draft;
use self::effort::Effort;
use self::exchange::Exchanger;
use self::grow::Grower;
pub use self::host::HostPlanner;
use self::sample::Sample;
pub use self::sample::{CHUNK_LEN, sample_ranges};
use crate::Level;
use crate::codebook::Codebook;

/// Working memory for training, reused from table to table. It is allocated on first use.
#[derive(Default)]
pub struct Trainer {
    cutter: Cutter,
    sample: Sample,
    draft: Option<Box<Draft>>,
    grower: Grower,
    exchanger: Exchanger,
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
    /// The symbols are distinct and shortest first, no two long ones share a hash slot, and some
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
        self.sample.load_rows(count, row, level);
        self.learn(level, false)
    }

    fn learn(&mut self, level: Level, may_give_up: bool) -> Codebook {
        let draft = self.draft.get_or_insert_with(bytemuck::zeroed_box);
        draft.clear();
        let effort = Effort::of(level);
        let mut rounds = self.sample.rounds();
        for &kib in effort.grow {
            let is_random = self.grower.grow(draft, rounds.next(kib));
            if is_random && may_give_up {
                return Codebook::EMPTY;
            }
        }
        for &kib in effort.exchange {
            self.exchanger.exchange(draft, rounds.next(kib));
        }
        draft.codebook()
    }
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
