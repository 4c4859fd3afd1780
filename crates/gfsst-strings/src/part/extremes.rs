//! Finds the least and the greatest of many values, for a few cycles each.
//!
//! Eight bytes of each value are compared as an integer with those of the extremes so far. Only the
//! few values that this does not rule out are compared in full.

use gfsst_codec::arch::vectorised;

use super::bounds::MAX_BOUND_LEN;

/// One byte more than a bound can hold, which shows whether the bound is cut short.
pub const EXTREME_LEN: usize = MAX_BOUND_LEN + 1;

/// Values that are tested together, with no branch on any one of them.
const BLOCK_VALUES: usize = 64;

/// The first [`EXTREME_LEN`] bytes of the least and of the greatest value that were added.
#[derive(Clone, Default)]
pub struct Extremes(Option<[Prefix; 2]>);

#[derive(Clone, Copy)]
struct Prefix {
    bytes: [u8; EXTREME_LEN],
    len: usize,
}

impl Prefix {
    fn of(value: &[u8]) -> Self {
        let mut prefix = Self { bytes: [0; EXTREME_LEN], len: value.len().min(EXTREME_LEN) };
        prefix.bytes[..prefix.len].copy_from_slice(&value[..prefix.len]);
        prefix
    }
}

impl Extremes {
    /// The least and the greatest, unless nothing was added.
    pub fn get(&self) -> Option<[&[u8]; 2]> {
        Some(self.0.as_ref()?.each_ref().map(|prefix| &prefix.bytes[..prefix.len]))
    }

    /// Adds some values, given the least and the greatest of them.
    pub fn add(&mut self, extremes: Option<[&[u8]; 2]>) {
        let Some([least, greatest]) = extremes else { return };
        let [own_least, own_greatest] = self.get().unwrap_or([least, greatest]);
        self.0 = Some([least.min(own_least), greatest.max(own_greatest)].map(Prefix::of));
    }

    /// Adds the values that lie in `bytes` between consecutive `offsets`.
    pub fn add_values(&mut self, bytes: &[u8], offsets: &[usize]) {
        self.add(least_and_greatest(bytes, offsets));
    }
}

/// The least and the greatest of the values between consecutive `offsets` in `bytes`, if there are any.
pub fn least_and_greatest<'a>(bytes: &'a [u8], offsets: &[usize]) -> Option<[&'a [u8]; 2]> {
    let value = |&[start, end]: &[usize; 2]| &bytes[start..end];
    // Starting from both ends settles sorted values at once.
    let (first, last) = (value(offsets.first_chunk()?), value(offsets.last_chunk()?));
    let (mut least, mut greatest) = (first.min(last), first.max(last));
    let mut gap = Gap::between(least, greatest);
    let mut doubts = [0; BLOCK_VALUES];
    vectorised(
        #[inline(always)]
        || {
            for first in (0..offsets.len() - 1).step_by(BLOCK_VALUES) {
                let block = &offsets[first..offsets.len().min(first + BLOCK_VALUES + 1)];
                if gap.holds_all(bytes, block, &mut doubts) {
                    continue;
                }
                for (span, _) in block.windows(2).zip(&doubts).filter(|&(_, &doubt)| doubt != 0) {
                    let value = &bytes[span[0]..span[1]];
                    if value < least {
                        least = value;
                    } else if value > greatest {
                        greatest = value;
                    }
                }
                gap = Gap::between(least, greatest);
            }
        },
    );
    Some([least, greatest])
}

/// A quick test that passes most values between two others, and no value outside them.
struct Gap<'a> {
    /// The words that both start with, as URLs and timestamps do. A *key* is the word after them.
    prefix: &'a [[u8; 8]],
    /// The keys that lie between theirs.
    first_key: u64,
    key_count: u64,
}

impl<'a> Gap<'a> {
    fn between(least: &'a [u8], greatest: &[u8]) -> Self {
        let words = least[..least.len().min(MAX_BOUND_LEN)].as_chunks().0;
        let shared = words.iter().zip(greatest.as_chunks().0).take_while(|(a, b)| a == b).count();
        let [least, greatest] = [least, greatest].map(|value| &value[8 * shared..]);
        // Nothing is less than an empty value, and columns often have many of those.
        let first_key = padded_key(least).saturating_add(u64::from(!least.is_empty()));
        let key_count = padded_key(greatest).saturating_sub(first_key);
        Self { prefix: &words[..shared], first_key, key_count }
    }

    /// Whether all values of a block pass. If not, each that fails has a number in `doubts` that is not 0.
    #[inline(always)]
    fn holds_all(&self, bytes: &[u8], offsets: &[usize], doubts: &mut [u64; BLOCK_VALUES]) -> bool {
        let (starts, ends) = (&offsets[..offsets.len() - 1], &offsets[1..]);
        let prefix_len = 8 * self.prefix.len();
        // Whole words are read even from short values, which the last few of `bytes` do not allow.
        if starts[starts.len() - 1] + prefix_len + 8 > bytes.len() {
            doubts.fill(1);
            return false;
        }
        // The loads have a loop of their own, so that the arithmetic is vectorised.
        for (word, loaded) in doubts.iter_mut().zip(words_at(&bytes[prefix_len..], starts)) {
            *word = loaded;
        }
        let mut any_doubt = 0;
        for ((doubt, &start), &end) in doubts.iter_mut().zip(starts).zip(ends) {
            // This is negative for a value that is shorter than the prefix.
            let len = end.wrapping_sub(start).wrapping_sub(prefix_len) as i64;
            let past_end = if (0..8).contains(&len) { u64::MAX >> (8 * len) } else { 0 };
            let key = u64::from_be(*doubt) & !past_end;
            *doubt =
                u64::from(len < 0) | u64::from(key.wrapping_sub(self.first_key) >= self.key_count);
            any_doubt |= *doubt;
        }
        for (index, &shared) in self.prefix.iter().enumerate() {
            for (doubt, word) in doubts.iter_mut().zip(words_at(&bytes[8 * index..], starts)) {
                *doubt |= word ^ u64::from_ne_bytes(shared);
                any_doubt |= *doubt;
            }
        }
        any_doubt == 0
    }
}

/// The eight of `bytes` from each of `starts`, all of which must leave room for them.
#[inline(always)]
fn words_at(bytes: &[u8], starts: &[usize]) -> impl Iterator<Item = u64> {
    // Clamping to the last start changes nothing, but lets the compiler drop its checks and unroll.
    let last_start = bytes.len().checked_sub(8).expect("there is room for a word");
    starts.iter().map(move |&start| {
        let word = bytes[start.min(last_start)..].first_chunk().expect("the start was clamped");
        u64::from_ne_bytes(*word)
    })
}

/// The first eight of `bytes`, padded with zeros, as a number that sorts as they do.
fn padded_key(bytes: &[u8]) -> u64 {
    u64::from_be_bytes(std::array::from_fn(|index| bytes.get(index).copied().unwrap_or(0)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_quick_search_agrees_with_comparing_every_value() {
        for seed in 0..3000 {
            let mut rng = fastrand::Rng::with_seed(seed);
            let alphabet = [&[0, 1][..], &[0, 255], &[254, 255], b"abc"][rng.usize(..4)];
            let prefix = vec![alphabet[0]; [0, 0, 7, 8, 17, 60, 70][rng.usize(..7)]];
            let mut bytes = Vec::new();
            let mut offsets = vec![0];
            for _ in 0..rng.usize(..[5, 70, 400][seed as usize % 3]) {
                let shared =
                    if rng.u8(..40) == 0 { rng.usize(..=prefix.len()) } else { prefix.len() };
                bytes.extend(&prefix[..shared]);
                bytes.extend((0..rng.usize(..12)).map(|_| alphabet[rng.usize(..alphabet.len())]));
                offsets.push(bytes.len());
            }
            let values = offsets.windows(2).map(|span| &bytes[span[0]..span[1]]);
            let expected = values.clone().min().zip(values.max()).map(<[_; 2]>::from);
            assert_eq!(least_and_greatest(&bytes, &offsets), expected, "seed {seed}");
        }
    }
}
