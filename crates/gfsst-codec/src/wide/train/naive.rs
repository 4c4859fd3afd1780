//! The trainer of the default level in its plainest form. It defines the table that the CPU's
//! trainer and the GPU's must make.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use super::draft::{Candidate, Draft, USES_PER_SAVED_BYTE};
use super::prices::{Prices, SCALE};
use super::seed::{self, is_in_word};
use super::{Effort, Sample, Sampler};
use crate::Level;
use crate::wide::book::{MAX_WIDE_LEN, WideBook, WideSymbol};

/// Each symbol, with its uses and its gain.
type Symbols = BTreeMap<Vec<u8>, Candidate>;

pub fn train(sampler: &mut Sampler) -> WideBook {
    let (effort, len) = (Effort::of(Level::Default), sampler.total_len());
    let [usual, most] = effort.symbol_limits;
    let seeds = merge_tokens(sampler.next(effort.sample_len(effort.seed_shares, len)), &effort);
    let mut draft = best_of(&seeds, most);
    for round in effort.rounds {
        let sample = sampler.next(effort.sample_len(round.shares, len));
        let mut pairs = BTreeMap::<_, u32>::new();
        draft.values_mut().for_each(|kept| kept.count = 0);
        for piece in pieces(sample) {
            let parts = parse(&draft, piece, MAX_WIDE_LEN);
            parts.iter().for_each(|&part| draft.get_mut(part).unwrap().count += 1);
            parts.windows(2).for_each(|pair| *pairs.entry((pair[0], pair[1])).or_default() += 1);
        }
        pairs.retain(|_, count| *count > 1);

        let counted: Vec<_> = draft.values().copied().collect();
        let prices = Prices::new(&counted, round.bonus, sample.nominal_len(), len);
        let mut candidates = Symbols::new();
        for (bytes, kept) in &draft {
            let spelling = parse(&draft, bytes, bytes.len().max(2) - 1);
            let spelling = spelling.iter().map(|&part| draft[part].count);
            let weighed = prices.weigh_symbol(kept.symbol, kept.count, spelling);
            let weighed = if bytes.len() == 1 { Some(*kept) } else { weighed };
            candidates.extend(weighed.map(|weighed| (bytes.clone(), weighed)));
        }
        for (&(first, second), &count) in &pairs {
            let later = pairs.range((first, second)..).skip(1);
            let longer = later.take_while(|((a, b), _)| *a == first && b.starts_with(second));
            let harm = longer.map(|(&(_, follower), &count)| {
                prices.harm(count, [first, follower, second].map(|part| draft[part].count))
            });
            if first.len() + second.len() <= MAX_WIDE_LEN {
                let weighed = prices.weigh_pair([&draft[first], &draft[second]], count, harm.sum());
                candidates.extend(weighed.map(|weighed| ([first, second].concat(), weighed)));
            }
        }

        let gain = |symbols: &Symbols| symbols.values().map(|kept| u64::from(kept.gain)).sum();
        let [small, large] = [usual, most].map(|limit| best_of(&candidates, limit));
        let [small_gain, large_gain]: [u64; 2] = [&small, &large].map(gain);
        let uses: u64 = counted.iter().map(|kept| u64::from(kept.count)).sum();
        let pays = (large_gain - small_gain) * USES_PER_SAVED_BYTE > uses * SCALE as u64;
        draft = if pays { large } else { small };
    }
    Draft { symbols: draft.into_values().collect() }.into_book()
}

fn pieces(sample: &Sample) -> impl Iterator<Item = &[u8]> {
    sample.bounds.windows(2).map(|piece| &sample.bytes[piece[0]..piece[1]])
}

/// The greedy parse of `text`, whose first symbol may have at most `first_len` bytes.
fn parse<'a>(draft: &Symbols, mut text: &'a [u8], first_len: usize) -> Vec<&'a [u8]> {
    let mut parts = Vec::new();
    while !text.is_empty() {
        let most = text.len().min(if parts.is_empty() { first_len } else { MAX_WIDE_LEN });
        let len = (1..=most).rfind(|&len| draft.contains_key(&text[..len])).unwrap();
        parts.extend(text.split_off(..len));
    }
    parts
}

/// The `most` best `candidates`, without any that tie with the next best.
fn best_of(candidates: &Symbols, most: usize) -> Symbols {
    let mut gains: Vec<_> = candidates.values().map(|candidate| candidate.gain).collect();
    gains.sort_by_key(|&gain| Reverse(gain));
    let mut best = candidates.clone();
    best.retain(|_, candidate| Some(&candidate.gain) > gains.get(most));
    best
}

/// The single bytes, and the tokens that are left of `sample` after all rounds of merging.
fn merge_tokens(sample: &Sample, effort: &Effort) -> Symbols {
    // Each piece as tokens, which have their bytes and a hash.
    let tokens = |piece: &[u8]| piece.iter().map(|&byte| (vec![byte], byte.into())).collect();
    let mut pieces: Vec<Vec<(Vec<u8>, u32)>> = pieces(sample).map(tokens).collect();
    for round in 0..effort.merge_rounds {
        let bucket_of = |tokens: &[(Vec<u8>, u32)], at: usize| {
            let starts_word = |at: usize| {
                let last = tokens[at - 1].0[tokens[at - 1].0.len() - 1];
                !is_in_word(last) && tokens.get(at).is_some_and(|next| is_in_word(next.0[0]))
            };
            let (first, second) = (tokens.get(at.checked_sub(1)?)?, tokens.get(at)?);
            let is_barred = first.0.len() + second.0.len() > MAX_WIDE_LEN
                || round < seed::CHARACTER_ROUNDS && seed::starts_character(second.0[0])
                || starts_word(at) && !starts_word(at + 1);
            let shift = 32 - seed::bucket_bits(sample.slots);
            (!is_barred).then(|| seed::joined_hash(first.1, second.1) >> shift)
        };
        let mut counts = BTreeMap::<_, u32>::new();
        for tokens in &pieces {
            let buckets = (0..tokens.len()).filter_map(|at| bucket_of(tokens, at));
            buckets.for_each(|bucket| *counts.entry(bucket).or_default() += 1);
        }
        for tokens in &mut pieces {
            let old = std::mem::take(tokens);
            let count = |at| bucket_of(&old, at).map_or(0, |bucket| counts[&bucket]);
            let mut at = 0;
            while let Some((bytes, hash)) = old.get(at).cloned() {
                let is_merged = seed::is_merged(count(at), count(at + 1), count(at + 2));
                tokens.push(match old.get(at + 1).filter(|_| is_merged) {
                    Some(next) => ([&bytes[..], &next.0].concat(), seed::joined_hash(hash, next.1)),
                    None => (bytes, hash),
                });
                at += 1 + usize::from(is_merged);
            }
        }
    }
    let mut counts: BTreeMap<_, u32> = (0..=u8::MAX).map(|byte| (vec![byte], 0)).collect();
    pieces.into_iter().flatten().for_each(|(bytes, _)| *counts.entry(bytes).or_default() += 1);
    let seed = |bytes: &[u8], count| Candidate::seed(WideSymbol::from_bytes(bytes).unwrap(), count);
    counts.iter().map(|(bytes, &count)| (bytes.clone(), seed(bytes, count))).collect()
}
