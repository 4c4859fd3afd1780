//! Chooses the symbols of a wide table.
//!
//! The first draft, the *seed*, comes from merging the frequent neighbours in a small sample. Each
//! later round parses a fresh sample with the draft. It weighs every symbol by the bytes that it
//! saves, and every pair of neighbours by those that it would save as one symbol, and keeps the best.
//!
//! Every step is a sum of integers, a threshold or a sort of distinct symbols. So the table depends
//! on nothing but the rows, and a GPU can share each step among its threads and get the same one.
//! `naive.rs` is the plain twin of this trainer and of the one in `kernels/strings/build/`.

mod census;
mod draft;
mod effort;
#[cfg(test)]
pub mod naive;
mod prices;
mod sample;
mod seed;

use self::census::{Census, Pair, number_of};
use self::draft::{Candidate, Draft, pays_to_grow};
pub use self::effort::Effort;
use self::prices::Prices;
pub use self::sample::{Sample, Sampler};
use self::seed::seed;
use super::book::{MAX_WIDE_LEN, WideBook};
use super::trie::Trie;
use crate::Level;

/// What the GPU's trainer must share with this one. They are explained where they are defined.
pub mod constants {
    pub use super::draft::USES_PER_SAVED_BYTE;
    pub use super::effort::{LEAST_LEN, SHARES};
    pub use super::prices::{MOST_GAIN, SCALE};
    pub use super::sample::SLOT_LEN;
    pub use super::seed::{CHARACTER_ROUNDS, LEAST_PAIR_COUNT, SLOT_BUCKETS};
}

/// Trains a table on the next samples of `sampler`.
pub fn train(sampler: &mut Sampler, level: Level) -> WideBook {
    let effort = Effort::of(level);
    let (total_len, effort_len) = (sampler.total_len(), sampler.effort_len());
    let [usual, most] = effort.symbol_limits;
    let sample_len = |shares| effort.sample_len(shares, effort_len);
    let seeds = seed(sampler.next(sample_len(effort.seed_shares)), &effort);
    let mut draft = Draft::new(seeds, most);
    let mut census = Census::default();
    for round in effort.rounds {
        let sample = sampler.next(sample_len(round.shares));
        let trie = draft.trie(round.parse);
        census.count(sample, &trie, round.parse, draft.symbols.len());
        draft.symbols.iter_mut().zip(&census.counts).for_each(|(kept, &count)| kept.count = count);

        let prices = Prices::new(&draft.symbols, round.bonus, sample.nominal_len(), total_len);
        let (mut candidates, prefixes) = weigh_symbols(&draft, &trie, &prices);
        if round.grows {
            weigh_pairs(census.pairs(), &draft, &prefixes, &prices, &mut candidates);
        }
        let uses = draft.symbols.iter().map(|kept| u64::from(kept.count)).sum();
        let limit = if pays_to_grow(&candidates, [usual, most], uses) { most } else { usual };
        draft = Draft::new(candidates, limit);
    }
    draft.into_book()
}

/// The symbols of `draft` that pay, with their gains. Also returns, for each symbol, the number of
/// the longest other symbol that starts it, if it is not a single byte.
fn weigh_symbols(
    draft: &Draft,
    trie: &Trie,
    prices: &Prices,
) -> (Vec<Candidate>, Vec<Option<u16>>) {
    let mut candidates = Vec::with_capacity(2 * draft.symbols.len());
    let mut prefixes = vec![None; draft.symbols.len()];
    for (kept, prefix) in draft.symbols.iter().zip(&mut prefixes) {
        let (bytes, len) = (kept.symbol.padded(), kept.symbol.len());
        if len == 1 {
            candidates.push(*kept);
            continue;
        }
        let first = trie.longest(&bytes[..len - 1]);
        *prefix = Some(number_of(first.tag));
        let mut at = usize::from(first.len);
        let rest = std::iter::from_fn(|| {
            let part = (at < len).then(|| trie.longest(&bytes[at..len]))?;
            at += usize::from(part.len);
            Some(number_of(part.tag))
        });
        let spelling = prefix.iter().copied().chain(rest).map(|part| draft.count(part));
        candidates.extend(prices.weigh_symbol(kept.symbol, kept.count, spelling));
    }
    (candidates, prefixes)
}

/// Adds to `candidates` the symbols that `pairs` would make, where they pay. Pairs with the same
/// first symbol are next to each other.
fn weigh_pairs(
    pairs: &[Pair],
    draft: &Draft,
    prefixes: &[Option<u16>],
    prices: &Prices,
    candidates: &mut Vec<Candidate>,
) {
    // What joining the group's first symbol with each other symbol would cost elsewhere. An entry
    // is cleared just before a group uses it.
    let mut harms = vec![0; draft.symbols.len()];
    for group in pairs.chunk_by(|a, b| a.first == b.first) {
        let first = &draft.symbols[usize::from(group[0].first)];
        group.iter().for_each(|pair| harms[usize::from(pair.second)] = 0);
        for pair in group.iter().filter(|_| group.len() > 1) {
            let mut longer = pair.second;
            while let Some(prefix) = prefixes[usize::from(longer)] {
                let counts = [first.count, draft.count(pair.second), draft.count(prefix)];
                harms[usize::from(prefix)] += prices.harm(pair.count, counts);
                longer = prefix;
            }
        }
        for pair in group {
            let second = &draft.symbols[usize::from(pair.second)];
            if first.symbol.len() + second.symbol.len() <= MAX_WIDE_LEN {
                let harm = harms[usize::from(pair.second)];
                candidates.extend(prices.weigh_pair([first, second], pair.count, harm));
            }
        }
    }
}
