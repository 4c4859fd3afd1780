//! Counts how often a parse uses each symbol, and each pair of neighbours.

use super::sample::Sample;
use crate::arch::Isa;
use crate::wide::parse::{Parse, with_span};
use crate::wide::suffixes::Suffixes;
use crate::wide::trie::Trie;

/// What the training trie stores with a symbol: its number in the draft, and in the lowest bit
/// whether its code is short.
pub fn tag_of(number: u16, is_short: bool) -> u16 {
    number << 1 | u16::from(is_short)
}

/// The number of the symbol with `tag`.
#[inline]
pub fn number_of(tag: u16) -> u16 {
    tag >> 1
}

/// Two symbols, and how often one followed the other.
#[derive(Clone, Copy, Default)]
pub struct Pair {
    pub first: u16,
    pub second: u16,
    pub count: u32,
}

/// The counts from parsing one sample.
#[derive(Default)]
pub struct Census {
    /// The uses of each symbol, by its number.
    pub counts: Vec<u32>,
    /// The number of each symbol of the parse, in order. A number one past the last symbol's
    /// separates pieces, so that no pair spans two.
    sequence: Vec<u16>,
    /// The symbols that follow each use of symbol 0, then those that follow symbol 1, and so on: a
    /// counting sort of all pairs.
    followers: Vec<u16>,
    pairs: Vec<Pair>,
}

impl Census {
    /// Parses `sample` with a `trie` of that many `symbols`, whose tags come from [`tag_of`].
    pub fn count(&mut self, sample: &Sample, trie: &Trie, parse: Parse, symbols: usize) {
        let (mut start, mut rows, mut listed) = (0, &sample.bounds[1..], 0);
        let suffixes = (parse == Parse::Shortest).then(|| Suffixes::new(trie, |tag| tag & 1 == 1));
        with_span(|span, _| {
            while !rows.is_empty() {
                let (len, ended) = span.load(&sample.bytes, start, rows);
                self.sequence.resize(self.sequence.len().max(listed + 2 * len), 0);
                let sequence = &mut self.sequence[..];
                span.parse((trie, suffixes.as_ref()), Isa::current(), |_, starts_piece, tag| {
                    sequence[listed] = symbols as u16;
                    listed += usize::from(starts_piece);
                    sequence[listed] = number_of(tag);
                    listed += 1;
                });
                (start, rows) = (start + len, &rows[ended..]);
            }
        });
        self.sequence.truncate(listed);
        self.sequence.push(symbols as u16);
        self.counts.clear();
        self.counts.resize(symbols + 1, 0);
        self.sequence[..listed].iter().for_each(|&symbol| self.counts[usize::from(symbol)] += 1);
    }

    /// The pairs of neighbours that occur more than once, in order of their first symbols.
    pub fn pairs(&mut self) -> &[Pair] {
        let mut ends: Vec<u32> = (self.counts.iter())
            .scan(0, |end, count| Some(std::mem::replace(end, *end + count)))
            .collect();
        self.followers.resize(self.sequence.len(), 0);
        for pair in self.sequence.windows(2) {
            let end = &mut ends[usize::from(pair[0])];
            self.followers[*end as usize] = pair[1];
            *end += 1;
        }

        let symbols = self.counts.len() - 1;
        let (mut tally, mut found) = (vec![0u32; symbols + 1], 0);
        self.pairs.resize(self.sequence.len() / 2 + 1, Pair::default());
        let pairs = &mut self.pairs[..];
        for (first, (&end, &count)) in ends.iter().zip(&self.counts).enumerate().take(symbols) {
            let followers = &self.followers[(end - count) as usize..end as usize];
            followers.iter().for_each(|&second| tally[usize::from(second)] += 1);
            tally[symbols] = 0;
            for &second in followers {
                let count = std::mem::take(&mut tally[usize::from(second)]);
                pairs[found] = Pair { first: first as u16, second, count };
                found += usize::from(count > 1);
            }
        }
        &pairs[..found]
    }
}
