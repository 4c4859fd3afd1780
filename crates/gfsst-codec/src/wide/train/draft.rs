//! A wide table in training.

use std::cmp::Reverse;

use super::census::tag_of;
use super::prices::SCALE;
use crate::wide::Parse;
use crate::wide::book::{WideBook, WideSymbol, pages_for};
use crate::wide::trie::Trie;

/// A table grows past its usual limit only if that saves a byte in this many uses of its symbols,
/// since a larger one is slower to encode and decode with.
pub const USES_PER_SAVED_BYTE: u64 = 32;

/// A symbol that may be in the table.
#[derive(Clone, Copy)]
pub struct Candidate {
    pub symbol: WideSymbol,
    /// Its uses in the last sample.
    pub count: u32,
    /// What it saves in that sample. Single bytes have `u32::MAX`, since a table must keep them all.
    pub gain: u32,
}

impl Candidate {
    /// A symbol of the first draft, which ranks by its `count` alone.
    pub fn seed(symbol: WideSymbol, count: u32) -> Self {
        Self { symbol, count, gain: if symbol.len() == 1 { u32::MAX } else { count } }
    }
}

/// The symbols so far, sorted and including every single byte. A symbol's *number* is its place here.
pub struct Draft {
    pub symbols: Vec<Candidate>,
}

impl Draft {
    /// The draft of the `most` best `candidates`, without any that tie with the next best.
    pub fn new(mut symbols: Vec<Candidate>, most: usize) -> Self {
        let too_low = gain_after(&symbols, most);
        symbols.retain(|candidate| Some(candidate.gain) > too_low);
        let mut symbols = sorted(&symbols);
        // After the shortest parse, different pairs can join to the same symbol, as "ab" + "c" and
        // "a" + "bc" do. After the greedy parse they cannot, since it would take "ab" in both.
        symbols.dedup_by(|next, kept| {
            let is_same = next.symbol == kept.symbol;
            kept.count += if is_same { next.count } else { 0 };
            is_same
        });
        Self { symbols }
    }

    /// The count of the symbol with `number`.
    #[inline]
    pub fn count(&self, number: u16) -> u32 {
        self.symbols[usize::from(number)].count
    }

    /// The trie for `parse`. Only the shortest parse needs to know which codes are short.
    pub fn trie(&self, parse: Parse) -> Trie {
        let symbols = self.symbols.iter().map(|kept| kept.symbol);
        let mut tagged: Vec<_> = symbols.zip((0..).map(|number| tag_of(number, false))).collect();
        if parse == Parse::Shortest {
            for number in self.most_used() {
                tagged[usize::from(number)].1 = tag_of(number, true);
            }
        }
        Trie::new(&tagged)
    }

    pub fn into_book(self) -> WideBook {
        let mut is_short = vec![false; self.symbols.len()];
        self.most_used().into_iter().for_each(|number| is_short[usize::from(number)] = true);
        let (mut short, mut long) = (Vec::new(), Vec::new());
        for (kept, is_short) in self.symbols.iter().zip(is_short) {
            if is_short {
                short.push(kept.symbol);
            } else if kept.symbol.len() > 1 {
                long.push(kept.symbol);
            }
        }
        WideBook::new(short, long).expect("the pages were chosen to fit")
    }

    /// The numbers of the symbols that get short codes: the most used, and of equals the first. A
    /// first byte is either a short code or a page of long ones, so the more long codes there are,
    /// the fewer short ones.
    fn most_used(&self) -> Vec<u16> {
        let mut ranked: Vec<_> =
            self.symbols.iter().map(|kept| Reverse(kept.count)).zip(0..).collect();
        ranked.select_nth_unstable(255);
        ranked[..255].sort_unstable();
        let used = ranked[..255].iter().filter(|(count, _)| count.0 > 0);
        let mut short: Vec<u16> = used.map(|&(_, number)| number).collect();
        // A single byte that gets no short code needs no room, as page 0 has it.
        let is_joined =
            |number: u16| usize::from(self.symbols[usize::from(number)].symbol.len() > 1);
        let joined_short: usize = short.iter().copied().map(is_joined).sum();
        let mut long = self.symbols.len() - 256 - joined_short;
        while short.len() + pages_for(long) > 256 {
            long += short.pop().map_or(0, is_joined);
        }
        short
    }
}

/// Up to 2<sup>16</sup> `candidates`, in the order of their symbols.
fn sorted(candidates: &[Candidate]) -> Vec<Candidate> {
    // Sorting integers is several times as quick, and six bytes settle nearly all places.
    let start_of = |candidate: &Candidate| {
        u64::from_be(bytemuck::pod_read_unaligned(&candidate.symbol.padded()[..8])) >> u16::BITS
    };
    let keys =
        candidates.iter().zip(0..).map(|(candidate, at)| start_of(candidate) << u16::BITS | at);
    let mut keys: Vec<u64> = keys.collect();
    keys.sort_unstable();
    let mut sorted = Vec::from_iter(keys.iter().map(|&key| candidates[usize::from(key as u16)]));
    for alike in sorted.chunk_by_mut(|a, b| start_of(a) == start_of(b)) {
        alike.sort_unstable_by_key(|candidate| candidate.symbol);
    }
    sorted
}

/// Whether the `candidates` that the second of `limits` lets in, and the first does not, are worth a
/// larger table. Their gains are from a sample that was cut into that many `uses` of symbols.
pub fn pays_to_grow(candidates: &[Candidate], limits: [usize; 2], uses: u64) -> bool {
    let [usual, least] = limits.map(|limit| gain_after(candidates, limit));
    let gains = candidates.iter().map(|candidate| candidate.gain);
    let further = gains.filter(|&gain| Some(gain) > least && Some(gain) <= usual);
    further.map(u64::from).sum::<u64>() * USES_PER_SAVED_BYTE > uses * SCALE as u64
}

/// The gain of the candidate that follows the best `count`, if there is one.
fn gain_after(candidates: &[Candidate], count: usize) -> Option<u32> {
    (candidates.len() > count).then(|| {
        let mut gains: Vec<u32> = candidates.iter().map(|candidate| candidate.gain).collect();
        *gains.select_nth_unstable_by_key(count, |&gain| Reverse(gain)).1
    })
}
