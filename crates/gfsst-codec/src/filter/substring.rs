//! Finds a substring, by comparing four of its bytes at 64 places at once.
//!
//! `memmem` compares two bytes, which it takes to be rare. In columns of digits or identifiers no byte
//! is rare, and it then spends most of its time on false candidates. It is still the one that finishes
//! a search, and that keeps the time linear.

use memchr::memmem;

use crate::arch::{Isa, IsaKind, Masks, with_masks};
use crate::bits::places;

/// A search that has compared this many more bytes than it has passed is left to `memmem`.
const MOST_WASTED: usize = 1024;

pub struct Finder {
    plain: memmem::Finder<'static>,
    /// Places in the needle, from its first to its last, and its bytes there.
    probes: [(usize, u8); 4],
}

impl Finder {
    pub fn new(needle: &[u8]) -> Self {
        let probe = |at: usize| (at, needle.get(at).copied().unwrap_or(0));
        let probes =
            std::array::from_fn(|number| probe(needle.len().saturating_sub(1) * number / 3));
        Self { plain: memmem::Finder::new(needle).into_owned(), probes }
    }

    pub fn needle(&self) -> &[u8] {
        self.plain.needle()
    }

    /// Where the needle first occurs in `text`.
    pub fn find(&self, text: &[u8]) -> Option<usize> {
        self.find_on(Isa::current(), text)
    }

    fn find_on(&self, isa: Isa, text: &[u8]) -> Option<usize> {
        let (needle, mut start, mut compared) = (self.needle(), 0, 0);
        let is_probed = !needle.is_empty() && isa.kind() != IsaKind::Portable;
        while is_probed
            && text.len() - start >= needle.len() + 63
            && compared <= start + MOST_WASTED
        {
            let (skipped, candidates) = with_masks(
                isa,
                #[inline(always)]
                |masks| self.first_candidates(&text[start..], masks),
            );
            start += skipped;
            let mut places = places(candidates).map(|place| start + place);
            if let Some(at) = places.find(|&at| text[at..].starts_with(needle)) {
                return Some(at);
            }
            compared += needle.len() * candidates.count_ones() as usize;
            start += 64;
        }
        self.plain.find(&text[start..]).map(|at| start + at)
    }

    /// The start of the first 64 places where the probes match anywhere, and a bit for each such place.
    /// If there are none, it gives the last 64 that `text` is long enough for.
    #[inline(always)]
    fn first_candidates(&self, text: &[u8], masks: Masks) -> (usize, u64) {
        let [a, b, c, d] = self.probes.map(|(at, _)| text[at..].as_chunks::<64>().0);
        let [w, x, y, z] = self.probes.map(|(_, byte)| byte);
        for (number, (((a, b), c), d)) in a.iter().zip(b).zip(c).zip(d).enumerate() {
            let candidates = masks.of(
                #[inline(always)]
                |at| (a[at] == w) & (b[at] == x) & (c[at] == y) & (d[at] == z),
            );
            if candidates != 0 {
                return (64 * number, candidates);
            }
        }
        (64 * (d.len() - 1), 0)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_path_finds_the_first_occurrence() {
        for seed in 0..3000 {
            let mut rng = fastrand::Rng::with_seed(seed);
            // Where one byte is nearly all there is, most candidates are false, and the search gives up.
            let rarity = [2, 3, 40, 400][seed as usize % 4];
            let mut text = |len| Vec::from_iter((0..len).map(|_| u8::from(rng.u32(..rarity) == 0)));
            let needle_len = [0, 1, 2, 3, 4, 5, 9, 30, 200][seed as usize % 9];
            let (needle, text) = (text(needle_len), text(seed as usize % 700));
            let expected = (0..=text.len()).find(|&at| text[at..].starts_with(&needle));
            for isa in Isa::supported() {
                let found = Finder::new(&needle).find_on(isa, &text);
                assert_eq!(found, expected, "seed {seed} on {}", isa.name());
            }
        }
    }
}
