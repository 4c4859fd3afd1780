//! A wide table in training.

use std::cmp::Reverse;

use super::book::{WideBook, WideSymbol, pages_for};
use super::census::tag_of;
use super::trie::Trie;

/// A symbol that may be in the table.
#[derive(Clone, Copy)]
pub struct Candidate {
    pub symbol: WideSymbol,
    /// Its uses in the last sample.
    pub count: u32,
    /// What it saves in that sample. Single bytes have `i64::MAX`, since a table must keep them
    /// all.
    pub gain: i64,
}

/// The symbols so far, sorted and including every single byte, and which of them have short codes.
pub struct Draft {
    pub symbols: Vec<Candidate>,
    /// The numbers of the symbols with short codes.
    pub short: Vec<u16>,
}

impl Draft {
    /// The draft of the `most` best `candidates`.
    pub fn new(mut candidates: Vec<Candidate>, most: usize) -> Self {
        keep_best(&mut candidates, most + most / 4);
        candidates.sort_by_key(|candidate| candidate.symbol);
        // Different pairs can join to the same symbol, as "ab" + "c" and "a" + "bc" do. Their
        // counts and gains add up.
        candidates.dedup_by(|next, kept| {
            let is_same = next.symbol == kept.symbol;
            if is_same {
                (kept.count, kept.gain) = (kept.count + next.count, kept.gain + next.gain);
            }
            is_same
        });
        keep_best(&mut candidates, most);
        Self { short: most_used(&candidates), symbols: candidates }
    }

    pub fn trie(&self) -> Trie {
        let symbols = self.symbols.iter().map(|kept| kept.symbol);
        let mut tagged: Vec<_> = symbols.zip((0..).map(|number| tag_of(number, false))).collect();
        for &number in &self.short {
            tagged[usize::from(number)].1 = tag_of(number, true);
        }
        Trie::new(&tagged)
    }

    pub fn into_book(self) -> WideBook {
        let mut is_short = vec![false; self.symbols.len()];
        self.short.iter().for_each(|&number| is_short[usize::from(number)] = true);
        let (mut short, mut long) = (Vec::new(), Vec::new());
        for (kept, is_short) in self.symbols.iter().zip(is_short) {
            if is_short && (kept.count > 0 || kept.symbol.len() > 1) {
                short.push(kept.symbol);
            } else if kept.symbol.len() > 1 {
                long.push(kept.symbol);
            }
        }
        WideBook::new(short, long).expect("the pages were chosen to fit")
    }
}

/// Drops the candidates of least gain, and any that tie with those, to leave at most `most`.
fn keep_best(candidates: &mut Vec<Candidate>, most: usize) {
    if candidates.len() > most {
        let mut gains: Vec<i64> = candidates.iter().map(|candidate| candidate.gain).collect();
        let too_low = *gains.select_nth_unstable_by_key(most, |&gain| Reverse(gain)).1;
        candidates.retain(|candidate| candidate.gain > too_low);
    }
}

/// Chooses which symbols get short codes: the most used. A first byte is either a short code or a
/// page of long ones, so the more long codes there are, the fewer short ones.
fn most_used(symbols: &[Candidate]) -> Vec<u16> {
    let mut ranked: Vec<_> = symbols.iter().map(|kept| Reverse(kept.count)).zip(0..).collect();
    ranked.select_nth_unstable(255);
    ranked[..255].sort_unstable();
    let mut short: Vec<u16> = ranked[..255].iter().map(|&(_, number)| number).collect();
    // A single byte that gets no short code needs no room, as page 0 has it.
    let is_joined = |number: u16| usize::from(symbols[usize::from(number)].symbol.len() > 1);
    let mut long = symbols.len() - 256 - short.iter().copied().map(is_joined).sum::<usize>();
    while short.len() + pages_for(long) > 256 {
        long += short.pop().map_or(0, is_joined);
    }
    short
}
