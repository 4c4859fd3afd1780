//! The refining round: swap the symbols that save least for strings that would save more.

use std::collections::BinaryHeap;

use super::candidates::{Candidate, Finder};
use super::claims::Claims;
use super::draft::{Draft, Id, NONE};
use super::sample::Text;
use super::survey::{Parse, Survey, Token};
use crate::codebook::{MAX_SYMBOL_LEN, MAX_SYMBOLS, Symbol};

/// The most candidates that a round recounts.
const SHORTLIST: usize = 500;
/// The most swaps in a round. Each makes the round's survey less true.
const MAX_SWAPS: usize = 100;
/// Until its turn comes, a candidate is taken to displace the symbol this far from the weakest.
const TYPICAL_VICTIM: usize = 24;

#[derive(Default)]
pub(super) struct Exchanger {
    survey: Survey,
    finder: Finder,
    shortlist: Shortlist,
    claimed: Vec<u8>,
    places: Vec<u32>,
    /// Each place changed this round, and what it held.
    journal: Vec<(Id, Option<Symbol>)>,
}

impl Exchanger {
    /// Improves `draft` for `text`.
    pub fn exchange(&mut self, draft: &mut Draft, text: Text) {
        let Self { survey, finder, shortlist, claimed, places, journal } = self;
        let parse = survey.take(draft, text);
        let mut worths = Worths::new(draft, parse.tokens, text);
        shortlist.fill(finder, draft, &worths, parse, text);
        let mut claims = Claims::new(claimed, places, text.len());

        journal.clear();
        journal.reserve(MAX_SWAPS + MAX_SYMBOLS);
        let size_before = parse.cost + table_price(draft, text);
        while let Some(entry) = shortlist.queue.pop().filter(|_| journal.len() < MAX_SWAPS) {
            let number = entry as u32 as usize;
            let candidate @ Candidate { symbol, .. } = shortlist.candidates[number];
            let rival = draft.rival(symbol);
            let victim = if rival == NONE { worths.weakest() } else { rival };
            if worths.of(victim) == Worths::NEWCOMER {
                continue;
            }
            let loss = worths.of(victim).max(0);
            let suspects = finder.suspects(parse, candidate);
            let saving = claims.recount(symbol, suspects) - text.price(symbol.len());
            // The best candidates are partly those that the sample happens to flatter.
            let margin = if symbol.len() > 1 { text.doubt(1 + loss.isqrt() * 3 / 4) } else { 0 };
            if saving <= loss + margin {
                continue;
            }
            let entry = Shortlist::entry(saving - worths.expected_loss(rival), number);
            if shortlist.queue.peek().is_some_and(|&next| next > entry) {
                shortlist.queue.push(entry);
                continue;
            }
            claims.claim(symbol.len());
            journal.push((victim, draft.replace(victim, Some(symbol))));
            worths.worths[usize::from(victim)] = Worths::NEWCOMER;
        }
        let burdens = worths.weakest_first.into_iter().filter(|&id| worths.of(id) < 0);
        journal.extend(burdens.map(|id| (id, draft.replace(id, None))));

        // Changes that each pay can fail together, as when two symbols can stand in for each other
        // and both go. The least promising half is taken back until the rest do pay.
        while !journal.is_empty() && cost(draft, text) + table_price(draft, text) > size_before {
            for (id, symbol) in journal.drain(journal.len() / 2..).rev() {
                draft.replace(id, symbol);
            }
        }
    }
}

fn table_price(draft: &Draft, text: Text) -> i32 {
    Draft::ids().filter_map(|id| draft.get(id)).map(|symbol| text.price(symbol.len())).sum()
}

/// The output of the greedy parse of `text`.
fn cost(draft: &Draft, text: Text) -> i32 {
    let (mut at, mut cost) = (0, 0);
    while at < text.len() {
        let found = draft.longest(text.word(at));
        at += usize::from(found.len);
        cost += i32::from(found.cost());
    }
    cost
}

/// Candidates by expected gain.
#[derive(Default)]
struct Shortlist {
    candidates: Vec<Candidate>,
    queue: BinaryHeap<i64>,
}

impl Shortlist {
    fn entry(gain: i32, number: usize) -> i64 {
        i64::from(gain) << 32 | number as i64
    }

    fn fill(
        &mut self,
        finder: &mut Finder,
        draft: &Draft,
        worths: &Worths,
        parse: Parse,
        text: Text,
    ) {
        let mut entries = std::mem::take(&mut self.queue).into_vec();
        let capacity = 256 + text.len();
        entries.clear();
        entries.reserve(capacity);
        self.candidates.clear();
        self.candidates.reserve(capacity);
        // Strings that merely share a bucket add up to about this much.
        let chance = 2 + (parse.tokens.len() >> 10) as i32;
        for len in 1..=MAX_SYMBOL_LEN {
            let least = if len > 1 { worths.expected_loss(NONE).max(chance) } else { 0 };
            finder.find(parse, len, least + text.price(len) + 1, |candidate, saving| {
                let rival = draft.rival(candidate.symbol);
                let gain = saving - text.price(len) - worths.expected_loss(rival);
                let is_new = draft.get(rival) != Some(candidate.symbol);
                if (gain > 0 || len == 1) && is_new && entries.len() < capacity {
                    entries.push(Self::entry(gain, self.candidates.len()));
                    self.candidates.push(candidate);
                }
            });
        }
        if entries.len() > SHORTLIST {
            entries.select_nth_unstable_by(SHORTLIST, |a, b| b.cmp(a));
            entries.truncate(SHORTLIST);
        }
        self.queue = entries.into();
    }
}

/// What the symbol in each place of a draft saves, less its price.
struct Worths {
    worths: [i32; 256],
    weakest_first: [Id; 256],
    /// Those before this in `weakest_first` have been replaced.
    next: usize,
    typical: i32,
}

impl Worths {
    /// The worth of a symbol that came this round, and so must stay.
    const NEWCOMER: i32 = i32::MAX;

    fn new(draft: &Draft, tokens: &[Token], text: Text) -> Self {
        let price = |id: usize| draft.get(id as Id).map_or(0, |symbol| text.price(symbol.len()));
        let mut worths = std::array::from_fn(|id| -price(id));
        for token in tokens {
            worths[usize::from(token.found.id)] += i32::from(token.saving);
        }
        worths[usize::from(NONE)] = Self::NEWCOMER;
        let mut ranks: [i64; 256] =
            std::array::from_fn(|id| i64::from(worths[id]) << 8 | id as i64);
        ranks.sort_unstable();
        let typical = (ranks[TYPICAL_VICTIM] >> 8).max(0) as i32;
        Self { worths, weakest_first: ranks.map(|rank| rank as Id), next: 0, typical }
    }

    /// What making room for a candidate with this `rival` is expected to cost.
    fn expected_loss(&self, rival: Id) -> i32 {
        if rival == NONE { self.typical } else { self.of(rival) }
    }

    fn of(&self, id: Id) -> i32 {
        self.worths[usize::from(id)]
    }

    /// The place of least worth. It is a newcomer's only if all are.
    fn weakest(&mut self) -> Id {
        while self.next < 255 && self.of(self.weakest_first[self.next]) == Self::NEWCOMER {
            self.next += 1;
        }
        self.weakest_first[self.next]
    }
}
