//! Makes the first draft of a wide table, by merging neighbours in a sample as byte pair encoding does.
//!
//! The sample starts as one *token* for each byte. Each round counts the strings that two neighbours
//! make, and merges the two wherever their string is frequent, and not far rarer than the strings
//! that overlap it. The tokens that are left at the end are the draft's symbols.
//!
//! Merges follow characters and words. A symbol that holds a word and half of the next one would
//! spoil the greedy parse, which takes it also where that next word goes on differently.

use std::hint::select_unpredictable;

use hashbrown::HashMap;

use super::draft::Candidate;
use super::effort::Effort;
use super::sample::Sample;
use crate::arch::vectorised;
use crate::wide::book::{MAX_WIDE_LEN, WideSymbol};

/// In the first rounds, which are this many, nothing is merged with the start of a UTF-8 character
/// that has several bytes. Each such character can then become one token first.
pub const CHARACTER_ROUNDS: usize = 2;
/// How often a string must occur for its two tokens to be merged.
pub const LEAST_PAIR_COUNT: u32 = 3;
/// The counters for each slot of the sample. Pairs with like hashes share a counter.
pub const SLOT_BUCKETS: usize = 128;

// A token is its position, shifted past these flags. They say what starts there.
const PIECE: u32 = 1;
const WORD: u32 = 2;
const CHARACTER: u32 = 4;
const FLAG_BITS: u32 = 3;

/// Whether `byte` can be part of a word. All of UTF-8's longer characters count as letters.
#[inline(always)]
pub fn is_in_word(byte: u8) -> bool {
    (byte.wrapping_sub(b'0') < 10) | ((byte | 0x20).wrapping_sub(b'a') < 26) | (byte >= 0x80)
}

/// Whether `byte` starts a UTF-8 character of several bytes.
#[inline(always)]
pub fn starts_character(byte: u8) -> bool {
    byte >= 0xC0
}

/// The hash of the token that two with these hashes would make. That of a single byte is the byte.
#[inline(always)]
pub fn joined_hash(first: u32, second: u32) -> u32 {
    ((first ^ 0x100).wrapping_mul(0x85EB_CA6B).rotate_left(15) ^ second).wrapping_mul(0x9E37_79B1)
}

/// The counters for a sample of that many `slots`. The top bits of a pair's hash choose one.
pub fn bucket_bits(slots: usize) -> u32 {
    (slots * SLOT_BUCKETS).next_power_of_two().max(2).ilog2()
}

/// Whether two tokens whose string has `count` are merged, given the counts of the strings that
/// overlap it on either side. Counts within a factor of two are taken as equal, so that text with
/// no structure is paired off from its start, and every row of it alike.
#[inline(always)]
pub fn is_merged(before: u32, count: u32, after: u32) -> bool {
    (count >= LEAST_PAIR_COUNT) & (2 * count >= before.max(after))
}

/// Every single byte and every token of `sample`, each with its uses as both count and gain.
pub fn seed(sample: &Sample, effort: &Effort) -> Vec<Candidate> {
    let text = [&sample.bytes[..], &[0; MAX_WIDE_LEN]].concat();
    let tokens = vectorised(
        #[inline(always)]
        || {
            let mut merger = Merger::new(&text, sample);
            for round in 0..effort.merge_rounds {
                if merger.tokens.len() > 2 {
                    let barred = if round < CHARACTER_ROUNDS { PIECE | CHARACTER } else { PIECE };
                    merger.count_pairs(barred, round < effort.word_rounds);
                    merger.merge();
                }
            }
            merger.tokens
        },
    );
    let mut counts: HashMap<_, _> = HashMap::with_capacity(256 + tokens.len() / 4);
    counts.extend((0..=u8::MAX).map(|byte| (WideSymbol::from_byte(byte), 0)));
    for token in tokens.windows(2) {
        let (start, end) = (position(token[0]) as usize, position(token[1]) as usize);
        let bytes = bytemuck::pod_read_unaligned(&text[start..start + MAX_WIDE_LEN]);
        *counts.entry(WideSymbol::starting(bytes, end - start)).or_default() += 1;
    }
    counts.into_iter().map(|(symbol, count)| Candidate::seed(symbol, count)).collect()
}

#[inline(always)]
fn position(token: u32) -> u32 {
    token >> FLAG_BITS
}

/// A sample that is cut into tokens. Each step is a loop of its own, so that most become vector code.
struct Merger {
    /// The tokens, and one more that marks the end.
    tokens: Vec<u32>,
    hashes: Vec<u32>,
    /// For each token, the bucket of the pair that it ends, and later that pair's count.
    pairs: Vec<u32>,
    /// For each token, whether it may be merged with the one before.
    is_wanted: Vec<bool>,
    bucket_bits: u32,
    /// The count in each bucket, and then in the [`SPARE_BUCKETS`].
    counts: Vec<u32>,
}

/// Pairs that may not be merged are counted in buckets of their own, which spares a branch. There
/// are several, so that one count need not wait for the last.
const SPARE_BUCKETS: u32 = 64;

impl Merger {
    /// One token for each byte of `sample`, which `text` holds with some more bytes after it.
    #[inline(always)]
    fn new(text: &[u8], sample: &Sample) -> Self {
        let len = sample.bytes.len() + 1;
        let mut tokens = vec![0; len];
        for (at, ((token, &last), &byte)) in
            tokens[1..].iter_mut().zip(text).zip(&text[1..]).enumerate()
        {
            let word = u32::from(!is_in_word(last) & is_in_word(byte)) * WORD;
            let character = u32::from(starts_character(byte)) * CHARACTER;
            *token = (at as u32 + 1) << FLAG_BITS | word | character;
        }
        sample.bounds.iter().for_each(|&at| tokens[at] = (at as u32) << FLAG_BITS | PIECE);
        let bucket_bits = bucket_bits(sample.slots);
        Self {
            tokens,
            hashes: text[..len].iter().map(|&byte| byte.into()).collect(),
            pairs: vec![0; len],
            is_wanted: vec![false; len],
            bucket_bits,
            counts: vec![0; (1 << bucket_bits) + SPARE_BUCKETS as usize],
        }
    }

    /// Leaves in `pairs` how often each occurs, or zero if it may not be merged. It may not if its
    /// second token has one of the `barred` flags.
    #[inline(always)]
    fn count_pairs(&mut self, barred: u32, follows_words: bool) {
        let len = self.tokens.len();
        let (tokens, hashes) = (&self.tokens[..len], &self.hashes[..len]);
        let (pairs, counts) = (&mut self.pairs[1..len - 1], &mut self.counts[..]);
        let word = if follows_words { WORD } else { 0 };
        let (shift, buckets) = (32 - self.bucket_bits, 1 << self.bucket_bits);
        for ((pair, tokens), hashes) in
            pairs.iter_mut().zip(tokens.windows(3)).zip(hashes.windows(2))
        {
            // A token that starts a word joins the one before only if it runs up to the next word.
            let flags = tokens[1] & (barred | (word & !tokens[2]));
            let fits = position(tokens[2]) - position(tokens[0]) <= MAX_WIDE_LEN as u32;
            let bucket = joined_hash(hashes[0], hashes[1]) >> shift;
            let spare = buckets + position(tokens[1]) % SPARE_BUCKETS;
            *pair = if (flags == 0) & fits { bucket } else { spare };
        }
        counts.fill(0);
        pairs.iter().for_each(|&bucket| counts[bucket as usize] += 1);
        counts[buckets as usize..].fill(0);
        pairs.iter_mut().for_each(|pair| *pair = counts[*pair as usize]);
        self.pairs[len - 1] = 0;
    }

    /// Merges tokens from left to right. A token that has just grown is not merged again.
    #[inline(always)]
    fn merge(&mut self) {
        let len = self.tokens.len();
        let (tokens, hashes) = (&mut self.tokens[..len], &mut self.hashes[..len]);
        let (pairs, is_wanted) = (&mut self.pairs[..len], &mut self.is_wanted[..len]);
        for (is_wanted, counts) in is_wanted[1..].iter_mut().zip(pairs.windows(3)) {
            *is_wanted = is_merged(counts[0], counts[1], counts[2]);
        }
        is_wanted[len - 1] = false;
        for (pair, hashes) in pairs[1..].iter_mut().zip(hashes.windows(2)) {
            *pair = joined_hash(hashes[0], hashes[1]);
        }
        let (mut last, mut has_merged) = (0, false);
        for at in 1..len {
            has_merged = !has_merged & is_wanted[at];
            // A token that is merged is written too, and then overwritten by the next.
            tokens[last + 1] = tokens[at];
            last += usize::from(!has_merged);
            hashes[last] = select_unpredictable(has_merged, pairs[at], hashes[at]);
        }
        self.tokens.truncate(last + 1);
    }
}
