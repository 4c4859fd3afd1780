//! Finds the strings that would save the most if they were symbols.
//!
//! Savings are summed in hash buckets that hold no keys, so the sums are estimates. The tokens of
//! each bucket are linked, which lets the exchange recount a candidate exactly.

use bytemuck::Zeroable;

use super::draft::low_bytes;
use super::scratch;
use super::survey::{Parse, Token};
use crate::codebook::{MAX_SYMBOL_LEN, Symbol};

/// The most buckets, which then still fit a second-level cache.
const MAX_BUCKETS: usize = 1 << 16;

#[derive(Clone, Copy, Zeroable)]
struct Bucket {
    saving: i32,
    /// The latest token that fell in it.
    last: u32,
}

/// A string, and where to look for it.
#[derive(Clone, Copy)]
pub(super) struct Candidate {
    pub symbol: Symbol,
    last: u32,
}

#[derive(Default)]
pub(super) struct Finder {
    buckets: Vec<Bucket>,
    /// For each length and token, the token before it in the same bucket.
    links: [Vec<u32>; MAX_SYMBOL_LEN],
    /// The tokens at which a bucket reached the threshold. Most are of its commonest string.
    risers: Vec<u32>,
}

impl Finder {
    /// Reports strings of `len` bytes that seem to save `threshold` or more, with the estimate.
    ///
    /// `threshold` is positive, so no string reported contains a separator.
    pub fn find(
        &mut self,
        parse: Parse,
        len: usize,
        threshold: i32,
        mut report: impl FnMut(Candidate, i32),
    ) {
        let (tokens, max_tokens) = (parse.open_to(len), parse.text_len);
        let bucket_count = |tokens: usize| tokens.next_power_of_two().clamp(1024, MAX_BUCKETS);
        let buckets =
            &mut scratch(&mut self.buckets, bucket_count(max_tokens))[..bucket_count(tokens.len())];
        buckets.fill(Bucket { saving: 0, last: u32::MAX });
        let (mask, shift) = (low_bytes(len), u64::BITS - buckets.len().ilog2());
        let hash =
            |word: u64| ((word & mask).wrapping_mul(0x9E37_79B9_7F4A_7C15) >> shift) as usize;
        let links = scratch(&mut self.links[len - 1], max_tokens);
        let risers = scratch(&mut self.risers, max_tokens);
        let mut count = 0;
        for (index, (token, link)) in tokens.iter().zip(links).enumerate() {
            let bucket = &mut buckets[hash(token.word)];
            let (before, saving) = (bucket.saving, i32::from(token.saving_with(len)));
            *link = bucket.last;
            *bucket = Bucket { saving: before + saving, last: index as u32 };
            risers[count] = index as u32;
            count += usize::from((before < threshold) & (before + saving >= threshold));
        }
        for word in risers[..count].iter().rev().map(|&index| tokens[index as usize].word) {
            let bucket = &mut buckets[hash(word)];
            let saving = std::mem::take(&mut bucket.saving);
            if let Some(symbol) = Symbol::new(word, len).filter(|_| saving >= threshold) {
                report(Candidate { symbol, last: bucket.last }, saving);
            }
        }
    }

    /// The tokens that start with `candidate` and some that do not, from the last to the first.
    pub fn suspects<'a>(
        &'a self,
        parse: Parse<'a>,
        candidate: Candidate,
    ) -> impl Iterator<Item = &'a Token> {
        let tokens = parse.open_to(candidate.symbol.len());
        let (links, mut next) = (&self.links[candidate.symbol.len() - 1], candidate.last as usize);
        std::iter::from_fn(move || {
            let token = tokens.get(next)?;
            next = links[next] as usize;
            Some(token)
        })
    }
}
