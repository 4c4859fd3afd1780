//! Chooses the symbols of a wide table.
//!
//! After a first draft, each round parses a fresh sample. It weighs every symbol by the bytes that
//! it saves, and every pair of neighbours by those that it would save as one symbol, and keeps the
//! best. All arithmetic is on integers and every order is total, so the result depends on nothing
//! but the rows.

use std::cmp::Reverse;

use super::book::{MAX_WIDE_LEN, WideBook, WideSymbol};
use super::census::{Census, MAX_SYMBOLS, Pair, number_of};
use super::draft::{Candidate, Draft};
use super::effort::Effort;
use super::sample::Sampler;
use super::seed::seed;
use super::trie::Trie;
use crate::Level;

/// Gains and uses are in this many parts.
const PARTS: i64 = 256;

pub fn train(sampler: &mut Sampler, level: Level) -> WideBook {
    let (effort, total_len) = (Effort::of(level), sampler.total_len());
    let seeds =
        seed(sampler.next(effort.sample_len(effort.seed_shares, total_len)), effort.most_symbols);
    let seeds = seeds.map(|(symbol, count)| {
        let gain = if symbol.len() == 1 { i64::MAX } else { count.into() };
        Candidate { symbol, count, gain }
    });
    let mut draft = Draft::new(seeds.collect(), MAX_SYMBOLS.min(effort.most_symbols * 3 / 2));
    let mut census = Census::default();
    for round in effort.rounds {
        let (sample, trie) =
            (sampler.next(effort.sample_len(round.shares, total_len)), draft.trie());
        census.take(sample, &trie, round.parse, draft.symbols.len());
        draft.symbols.iter_mut().zip(&census.counts).for_each(|(kept, &count)| kept.count = count);

        let prices = Prices::new(&draft, round.bonus, sample.bytes.len(), total_len);
        let mut candidates: Vec<_> =
            draft.symbols.iter().filter_map(|kept| prices.weigh_symbol(kept, &trie)).collect();
        if round.grows {
            candidates
                .extend(census.pairs().into_iter().filter_map(|pair| prices.weigh_pair(pair)));
        }
        draft = Draft::new(candidates, effort.most_symbols);
    }
    draft.into_book()
}

/// What things cost under a draft, in parts of a byte of the sample's codes.
struct Prices<'a> {
    symbols: &'a [Candidate],
    /// The uses of the best symbol with a long code: what is lost for each short code taken.
    short_code: i64,
    bonus: i64,
    /// A byte of the table, whose cost the whole text shares.
    table_byte: i64,
}

impl<'a> Prices<'a> {
    fn new(draft: &'a Draft, bonus: i64, sample_len: usize, total_len: usize) -> Self {
        let mut counts: Vec<u32> = draft.symbols.iter().map(|kept| kept.count).collect();
        let next = counts.select_nth_unstable_by_key(draft.short.len(), |&count| Reverse(count));
        let table_byte = PARTS * sample_len as i64 / total_len.max(1) as i64;
        Self { symbols: &draft.symbols, short_code: PARTS * i64::from(*next.1), bonus, table_byte }
    }

    /// The codes of a symbol with `uses`: two bytes each, or one byte each and a short code.
    fn codes(&self, uses: i64) -> i64 {
        uses + uses.min(self.short_code) + uses * self.bonus / PARTS
    }

    /// What the codes of symbol `number` cost more if it has `more` uses, or fewer.
    fn change(&self, number: u16, more: i64) -> i64 {
        let uses = PARTS * i64::from(self.symbols[usize::from(number)].count);
        self.codes((uses + more).max(0)) - self.codes(uses)
    }

    /// Storing `symbol`, and its share of the short code that its page displaces.
    fn room(&self, symbol: WideSymbol) -> i64 {
        self.table_byte * (10 + symbol.len() as i64) / 4 + self.short_code / 256
    }

    /// `kept` with its gain over spelling it with other symbols, if it has one.
    fn weigh_symbol(&self, kept: &Candidate, trie: &Trie) -> Option<Candidate> {
        let (bytes, len) = (kept.symbol.padded(), kept.symbol.len());
        if len == 1 || kept.count == 0 {
            return (len == 1).then_some(*kept);
        }
        let (uses, room) = (PARTS * i64::from(kept.count), self.room(kept.symbol));
        let (mut gain, mut at) = (-self.codes(uses) - room, 0);
        while at < len {
            let part = trie.longest(&bytes[at..len - usize::from(at == 0)]);
            gain += self.change(number_of(part.tag), uses);
            at += usize::from(part.len);
        }
        // Where symbols are about equally common, as in hex, each short code seems to gain nothing
        // over the next in line. They must not all go at once.
        if uses >= self.short_code && uses > room {
            gain = gain.max(uses / 4);
        }
        (gain > 0).then_some(Candidate { gain, ..*kept })
    }

    /// The symbol that `pair` would make, if it saves more than it costs.
    fn weigh_pair(&self, pair: Pair) -> Option<Candidate> {
        let [first, second] = pair.numbers.map(|number| self.symbols[usize::from(number)].symbol);
        // A pair that stands out in a sample was partly lucky, and the more so in a small one.
        let uses = PARTS * i64::from(pair.count) - (PARTS - self.table_byte);
        if first.len() + second.len() > MAX_WIDE_LEN {
            return None;
        }
        let saved: i64 = pair.numbers.iter().map(|&number| -self.change(number, -uses)).sum();
        let symbol = first.join(second);
        let gain = saved - self.codes(uses) - self.room(symbol);
        (gain > 0).then_some(Candidate { symbol, count: pair.count, gain })
    }
}
