//! The refining round: swap the symbols that save least for strings that would save more.

use std::collections::BinaryHeap;

use bytemuck::Zeroable;

use super::draft::{Draft, Id, NONE, low_bytes};
use super::sample::Text;
use super::scratch;
use super::survey::{Survey, Token};
use crate::codebook::{MAX_SYMBOL_LEN, Symbol};

const END: u32 = u32::MAX;

#[derive(Clone, Copy, Zeroable)]
struct Bucket {
    value: i32,
    last: u32,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Candidate {
    gain: i32,
    symbol: Symbol,
    last: u32,
}

#[derive(Default)]
pub(super) struct Exchanger {
    survey: Survey,
    buckets: Vec<Bucket>,
    links: Vec<u32>,
    risen: Vec<u32>,
    candidates: Vec<Candidate>,
    claimed: Vec<u8>,
    places: Vec<u32>,
}

impl Exchanger {
    pub fn exchange(&mut self, draft: &mut Draft, text: Text) {
        let tokens = self.survey.take(draft, text);
        let n = tokens.len();
        let mut losses = [0i32; 256];
        for token in &*tokens {
            losses[usize::from(token.found.id)] += i32::from(token.loss);
        }
        for id in Draft::ids() {
            losses[usize::from(id)] -= draft.get(id).map_or(0, |symbol| text.price(symbol.len()));
        }
        losses[0] = i32::MAX;
        let mut sorted = losses;
        let floor = (*sorted.select_nth_unstable(16).1).max(0);
        let threshold = floor.max((n as i32 >> 11) + 2) + 1;

        let bits = (n.max(256)).next_power_of_two().ilog2().min(16);
        let buckets = scratch(&mut self.buckets, 1 << bits);
        let links = scratch(&mut self.links, MAX_SYMBOL_LEN * text.len());
        let risen = scratch(&mut self.risen, text.len() + 1);
        self.candidates.clear();
        for len in 1..=MAX_SYMBOL_LEN {
            buckets.fill(Bucket { value: 0, last: END });
            let mask = low_bytes(len);
            let hash = |word: u64| {
                ((word & mask).wrapping_mul(0x9E37_79B9_7F4A_7C15) >> (64 - bits)) as usize
            };
            let threshold = if len == 1 { 1 } else { threshold + text.price(len) };
            let mut count = 0;
            for (index, (token, link)) in tokens.iter().zip(&mut links[(len - 1) * n..]).enumerate()
            {
                let bucket = &mut buckets[hash(token.word)];
                let (old, last) = (bucket.value, bucket.last);
                let value = old + i32::from(token.values[len - 1]);
                *link = last;
                *bucket = Bucket { value, last: index as u32 };
                risen[count] = index as u32;
                count += usize::from((old < threshold) & (value >= threshold));
            }
            for &index in risen[..count].iter() {
                let word = tokens[index as usize].word;
                let Some(symbol) = Symbol::new(word, len) else { continue };
                let bucket = buckets[hash(word)];
                let rival = draft.rival(symbol);
                let loss = if rival == NONE { floor } else { losses[usize::from(rival)] };
                let gain = bucket.value - loss - text.price(len) + if len == 1 { floor } else { 0 };
                if gain > 0 && draft.get(rival) != Some(symbol) {
                    self.candidates.push(Candidate { gain, symbol, last: bucket.last });
                }
            }
        }
        let keep = 600;
        if self.candidates.len() > keep {
            self.candidates.select_nth_unstable_by(keep, |a, b| b.cmp(a));
            self.candidates.truncate(keep);
        }

        let mut heap = BinaryHeap::from(std::mem::take(&mut self.candidates));
        let claimed = scratch(&mut self.claimed, text.len() + 16);
        claimed.fill(0);
        let places = scratch(&mut self.places, text.len() + 1);
        let weakest = |losses: &[i32; 256]| {
            let least = losses.iter().copied().min().unwrap_or(0);
            losses.iter().position(|&loss| loss == least).unwrap_or(0) as Id
        };
        let mut victim = weakest(&losses);
        let mut swaps = 80;
        while let Some(candidate) = heap.pop() {
            let (symbol, len) = (candidate.symbol, candidate.symbol.len());
            let rival = draft.rival(symbol);
            let loss = losses[usize::from(if rival == NONE { victim } else { rival })];
            if loss > i32::MAX / 2 || draft.get(rival) == Some(symbol) {
                continue;
            }
            let (mask, links) = (low_bytes(len), &links[(len - 1) * n..][..n]);
            let (mut index, mut value, mut count, mut limit) =
                (candidate.last as usize, 0, 0, usize::MAX);
            while index < n {
                let token: &Token = &tokens[index];
                let start = token.start as usize;
                let is_here = (token.word & mask == symbol.word())
                    & ((len > 2) | (usize::from(token.found.len) <= len));
                let taken =
                    u64::from_le_bytes(claimed[start..start + 8].try_into().unwrap()) & mask;
                let is_free = is_here & (taken == 0) & (start + len <= limit);
                let covered = i32::from(token.loss) * i32::from(is_here & (token.found.len > 2));
                value += std::hint::select_unpredictable(
                    is_free,
                    i32::from(token.values[len - 1]),
                    covered,
                );
                limit = std::hint::select_unpredictable(is_free, start, limit);
                places[count] = index as u32;
                count += usize::from(is_free);
                index = links[index] as usize;
            }
            let gain = value - loss.max(0) - text.price(len);
            if gain <= 1 - if draft.get(victim).is_none() && len == 1 { 2 } else { 0 } {
                continue;
            }
            let key = if rival == NONE { gain + loss.max(0) - floor } else { gain };
            if heap.peek().is_some_and(|next| key < next.gain) {
                heap.push(Candidate { gain: key, ..candidate });
                continue;
            }
            for &index in &places[..count] {
                let start = tokens[index as usize].start as usize;
                let word = u64::from_le_bytes(claimed[start..start + 8].try_into().unwrap()) | mask;
                claimed[start..start + 8].copy_from_slice(&word.to_le_bytes());
                for token in &mut tokens[index as usize..] {
                    if token.start as usize + usize::from(token.found.len) > start + len {
                        break;
                    }
                    let loss = &mut losses[usize::from(token.found.id)];
                    *loss = loss.saturating_sub(std::mem::take(&mut token.loss).into());
                }
            }
            let id = if rival == NONE { weakest(&losses) } else { rival };
            draft.remove(id);
            draft.insert(id, symbol);
            losses[usize::from(id)] = i32::MAX;
            victim = weakest(&losses);
            swaps -= 1;
            if swaps == 0 {
                break;
            }
        }
        self.candidates = heap.into_vec();
        for id in Draft::ids().filter(|&id| losses[usize::from(id)] < 0) {
            if draft.get(id).is_some_and(|s| s.len() > 1) {
                draft.remove(id);
            }
        }
    }
}
