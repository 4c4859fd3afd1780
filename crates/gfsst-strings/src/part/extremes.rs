//! Finds the least and the greatest of many values, for a few cycles each.
//!
//! Eight bytes of each value are compared as an integer with those of the extremes so far. Only the
//! few values that this does not rule out are compared in full.

use std::ops::Range;

use super::bounds::MAX_BOUND_LEN;

/// One byte more than a bound can hold, which shows whether the bound is cut short.
pub const EXTREME_LEN: usize = MAX_BOUND_LEN + 1;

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
        self.add(least_and_greatest(bytes, offsets.windows(2).map(|span| span[0]..span[1])));
    }
}

/// The least and the greatest of the `values` in `bytes`, if there are any.
#[inline]
pub fn least_and_greatest(
    bytes: &[u8],
    mut values: impl DoubleEndedIterator<Item = Range<usize>>,
) -> Option<[&[u8]; 2]> {
    // Starting from both ends settles sorted values at once.
    let first = &bytes[values.next()?];
    let last = values.next_back().map_or(first, |value| &bytes[value]);
    let mut extremes = [first.min(last), first.max(last)];
    loop {
        let gap = Gap::between(extremes);
        let [least, greatest] = extremes;
        let is_outside =
            |value: &Range<usize>| !(least..=greatest).contains(&&bytes[value.clone()]);
        // The usual case has a loop of its own, with no prefix to compare.
        let outside = match gap.prefix {
            [] => values.find(|value| !gap.holds_key_of(bytes, value) && is_outside(value)),
            _ => values.find(|value| !gap.holds(bytes, value) && is_outside(value)),
        };
        let Some(value) = outside.map(|value| &bytes[value]) else { return Some(extremes) };
        extremes = [least.min(value), greatest.max(value)];
    }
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
    fn between([least, greatest]: [&'a [u8]; 2]) -> Self {
        let words = least[..least.len().min(MAX_BOUND_LEN)].as_chunks().0;
        let shared = words.iter().zip(greatest.as_chunks().0).take_while(|(a, b)| a == b).count();
        let [least, greatest] = [least, greatest].map(|value| &value[8 * shared..]);
        // Nothing is less than an empty value, and columns often have many of those.
        let first_key = padded_key(least).saturating_add(u64::from(!least.is_empty()));
        let key_count = padded_key(greatest).saturating_sub(first_key);
        Self { prefix: &words[..shared], first_key, key_count }
    }

    #[inline(always)]
    fn holds(&self, bytes: &[u8], value: &Range<usize>) -> bool {
        let rest = value.start + 8 * self.prefix.len()..value.end;
        rest.start <= rest.end
            && bytes[value.start..rest.start]
                .as_chunks()
                .0
                .iter()
                .zip(self.prefix)
                .all(|(a, b)| a == b)
            && self.holds_key_of(bytes, &rest)
    }

    /// Whether the gap holds the value that has the prefix, and then `rest`.
    #[inline(always)]
    fn holds_key_of(&self, bytes: &[u8], rest: &Range<usize>) -> bool {
        /// For each length, the bits of a key that are the value's own.
        const MASKS: [u64; 9] = {
            let mut masks = [u64::MAX; 9];
            let mut len = 0;
            while len < 8 {
                masks[len] = !(u64::MAX >> (8 * len));
                len += 1;
            }
            masks
        };
        // Reading past the value and masking spares a branch on its length.
        let Some(word) = bytes.get(rest.start..).and_then(<[u8]>::first_chunk) else {
            return false;
        };
        let key = u64::from_be_bytes(*word) & MASKS[(rest.end - rest.start).min(8)];
        key.wrapping_sub(self.first_key) < self.key_count
    }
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
            let mut spans = Vec::new();
            for _ in 0..rng.usize(..60) {
                let start = bytes.len();
                let shared =
                    if rng.u8(..40) == 0 { rng.usize(..=prefix.len()) } else { prefix.len() };
                bytes.extend(&prefix[..shared]);
                bytes.extend((0..rng.usize(..12)).map(|_| alphabet[rng.usize(..alphabet.len())]));
                spans.push(start..bytes.len());
            }
            let values = spans.iter().map(|span| &bytes[span.clone()]);
            let expected = values.clone().min().zip(values.max()).map(<[_; 2]>::from);
            assert_eq!(least_and_greatest(&bytes, spans.iter().cloned()), expected, "seed {seed}");
        }
    }
}
