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

/// Gains, costs and counts of uses are fixed-point numbers, multiplied by this.
const SCALE: i64 = 256;

/// Trains a table on the next samples of `sampler`.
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
        census.count(sample, &trie, round.parse, draft.symbols.len());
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

/// The costs of codes and symbols under a draft, in bytes of the sample's codes times [`SCALE`].
struct Prices<'a> {
    symbols: &'a [Candidate],
    /// The cost of taking a short code: another symbol must give one up, and each of its uses takes
    /// a byte more. That is estimated by the uses of the most used symbol that has a long code.
    short_code: i64,
    bonus: i64,
    /// The cost of one byte of the stored table, scaled to the sample's fraction of the whole text.
    table_byte: i64,
}

impl<'a> Prices<'a> {
    fn new(draft: &'a Draft, bonus: i64, sample_len: usize, total_len: usize) -> Self {
        let mut counts: Vec<u32> = draft.symbols.iter().map(|kept| kept.count).collect();
        let next = counts.select_nth_unstable_by_key(draft.short.len(), |&count| Reverse(count));
        let table_byte = SCALE * sample_len as i64 / total_len.max(1) as i64;
        Self { symbols: &draft.symbols, short_code: SCALE * i64::from(*next.1), bonus, table_byte }
    }

    /// The cost of a symbol's `uses`: either two bytes each, or one byte each plus the cost of
    /// taking a short code, whichever is less.
    fn code_cost(&self, uses: i64) -> i64 {
        uses + uses.min(self.short_code) + uses * self.bonus / SCALE
    }

    /// How much the cost of symbol `number` changes if it gets `more` uses, which may be negative.
    fn cost_change(&self, number: u16, more: i64) -> i64 {
        let uses = SCALE * i64::from(self.symbols[usize::from(number)].count);
        self.code_cost((uses + more).max(0)) - self.code_cost(uses)
    }

    /// The cost of having `symbol` in the table: its stored bytes, and 1/256 of a short code, since
    /// each page of 256 long codes displaces one.
    fn table_cost(&self, symbol: WideSymbol) -> i64 {
        self.table_byte * (10 + symbol.len() as i64) / 4 + self.short_code / 256
    }

    /// The symbol `kept` with its gain over spelling its uses with shorter symbols, or `None` if it
    /// gains nothing.
    fn weigh_symbol(&self, kept: &Candidate, trie: &Trie) -> Option<Candidate> {
        let (bytes, len) = (kept.symbol.padded(), kept.symbol.len());
        if len == 1 || kept.count == 0 {
            return (len == 1).then_some(*kept);
        }
        let (uses, table_cost) = (SCALE * i64::from(kept.count), self.table_cost(kept.symbol));
        let (mut gain, mut at) = (-self.code_cost(uses) - table_cost, 0);
        while at < len {
            let part = trie.longest(&bytes[at..len - usize::from(at == 0)]);
            gain += self.cost_change(number_of(part.tag), uses);
            at += usize::from(part.len);
        }
        // If symbols are about equally frequent, as in hexadecimal, each holder of a short code
        // seems to gain nothing, because the next in line would use that code as well. This floor
        // keeps them from all being dropped in one round.
        if uses >= self.short_code && uses > table_cost {
            gain = gain.max(uses / 4);
        }
        (gain > 0).then_some(Candidate { gain, ..*kept })
    }

    /// The symbol that `pair` would make, if it saves more than it costs.
    fn weigh_pair(&self, pair: Pair) -> Option<Candidate> {
        let [first, second] = pair.numbers.map(|number| self.symbols[usize::from(number)].symbol);
        // A pair that is frequent in a sample was partly lucky, so up to one use is discounted:
        // more if the sample is a small part of the text.
        let uses = SCALE * i64::from(pair.count) - (SCALE - self.table_byte);
        if first.len() + second.len() > MAX_WIDE_LEN {
            return None;
        }
        let saved: i64 = pair.numbers.iter().map(|&number| -self.cost_change(number, -uses)).sum();
        let symbol = first.join(second);
        let gain = saved - self.code_cost(uses) - self.table_cost(symbol);
        (gain > 0).then_some(Candidate { symbol, count: pair.count, gain })
    }
}
