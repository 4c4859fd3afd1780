//! Finds a substring, by comparing four of its bytes at 64 places at once.
//!
//! `memmem` compares two bytes, which it takes to be rare. In columns of digits or identifiers no byte
//! is rare, and it then spends most of its time on false candidates. It is still the one that finishes
//! a search, and that keeps the time linear.

use memchr::memmem;

use crate::arch::{Isa, IsaKind, Masks, with_masks};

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

    /// Starts a search of `text`.
    pub fn search<'a>(&'a self, text: &'a [u8], isa: Isa) -> Search<'a> {
        Search { finder: self, text, isa, probed: 0, candidates: 0, wasted: 0 }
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

/// A search that goes forward through one text.
pub struct Search<'a> {
    finder: &'a Finder,
    text: &'a [u8],
    isa: Isa,
    /// The end of the last 64 places that were probed, and a bit for each that is still a candidate.
    probed: usize,
    candidates: u64,
    /// The most bytes that false candidates have taken to compare.
    wasted: usize,
}

impl Search<'_> {
    /// Where the needle first occurs at or after `from`, which lies past the start of any earlier hit
    /// unless the needle is empty.
    #[inline(always)]
    pub fn find_from(&mut self, from: usize) -> Option<usize> {
        let Self { finder, text, isa, .. } = *self;
        let needle = finder.needle();
        self.candidates &= !u64::MAX.unbounded_shr(self.probed.saturating_sub(from) as u32);
        loop {
            while self.candidates != 0 {
                let at = self.probed - 64 + self.candidates.trailing_zeros() as usize;
                self.candidates &= self.candidates - 1;
                if text[at..].starts_with(needle) {
                    return Some(at);
                }
                self.wasted += needle.len();
            }
            let start = self.probed.max(from);
            let rest = &text[start..];
            let can_probe = !needle.is_empty() && rest.len() >= needle.len() + 63;
            if !can_probe || isa.kind() == IsaKind::Portable || self.wasted > start + MOST_WASTED {
                return finder.plain.find(rest).map(|at| start + at);
            }
            let (skipped, candidates) = with_masks(
                isa,
                #[inline(always)]
                |masks| finder.first_candidates(rest, masks),
            );
            (self.probed, self.candidates) = (start + skipped + 64, candidates);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_path_finds_the_next_occurrence() {
        for seed in 0..3000 {
            let mut rng = fastrand::Rng::with_seed(seed);
            // Where one byte is nearly all there is, most candidates are false, and the search gives up.
            let rarity = [2, 3, 40, 400][seed as usize % 4];
            let mut text = |len| Vec::from_iter((0..len).map(|_| u8::from(rng.u32(..rarity) == 0)));
            let needle_len = [0, 1, 2, 3, 4, 5, 9, 30, 200][seed as usize % 9];
            let (needle, text) = (text(needle_len), text(seed as usize % 700));
            let finder = Finder::new(&needle);
            for isa in Isa::supported() {
                let (mut search, mut from) = (finder.search(&text, isa), 0);
                while from <= text.len() {
                    let expected = (from..=text.len()).find(|&at| text[at..].starts_with(&needle));
                    assert_eq!(search.find_from(from), expected, "seed {seed} on {}", isa.name());
                    let Some(at) = expected else { break };
                    from = at + 1 + rng.usize(..[1, 10, 100][seed as usize / 36 % 3]);
                }
            }
        }
    }
}
