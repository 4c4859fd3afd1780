//! Compares rows with given bytes a symbol at a time, so with no decoding and no table to build.

use super::{Alphabet, Symbol};
use crate::Result;
use crate::memory::concat;

/// The most bytes in a symbol of any codec.
const WORD_LEN: usize = size_of::<u128>();

/// How a row stands to a needle.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Order {
    Less,
    Equal,
    /// It starts with the needle, and goes on.
    Longer,
    Greater,
}

pub struct Needle {
    /// With a word of zeros after it, so that a word loads from anywhere in it.
    padded: Vec<u8>,
}

impl Needle {
    pub fn new(bytes: &[u8]) -> Result<Self> {
        Ok(Self { padded: concat(&[bytes, &[0; WORD_LEN]])? })
    }

    #[inline(always)]
    pub fn len(&self) -> usize {
        self.padded.len() - WORD_LEN
    }

    #[inline(always)]
    pub fn bytes(&self) -> &[u8] {
        &self.padded[..self.len()]
    }

    /// How the row with `codes` stands.
    #[inline(always)]
    pub fn order(&self, alphabet: &impl Alphabet, mut codes: &[u8]) -> Order {
        let mut at = 0;
        while let Some(symbol) = alphabet.take_symbol(&mut codes) {
            if let Some(order) = self.order_at(at, symbol) {
                return order;
            }
            at += symbol.len;
        }
        if at == self.len() { Order::Equal } else { Order::Less }
    }

    /// The order of a row that has `symbol` after `at` bytes of the needle, if that settles it.
    #[inline(always)]
    fn order_at(&self, at: usize, Symbol { word: symbol, len }: Symbol) -> Option<Order> {
        let (word, rest) = (self.word_at(at), self.len() - at);
        if ((word ^ symbol).trailing_zeros() as usize / 8) < len.min(rest) {
            return Some(if symbol.swap_bytes() < word.swap_bytes() {
                Order::Less
            } else {
                Order::Greater
            });
        }
        (len > rest).then_some(Order::Longer)
    }

    /// As [`Self::order_at`] the start, and quicker for the many symbols that differ at once.
    #[inline(always)]
    pub fn order_of_start(&self, symbol: Symbol) -> Option<Order> {
        match (symbol.word as u8, self.bytes().first()) {
            (first, Some(&own)) if first != own => {
                Some(if first < own { Order::Less } else { Order::Greater })
            }
            _ => self.order_at(0, symbol),
        }
    }

    /// Whether the needle and `symbol` end alike, as far back as both go. Neither is empty.
    #[inline(always)]
    pub fn ends_like(&self, Symbol { word: symbol, len }: Symbol) -> bool {
        if self.bytes().last() != Some(&symbol.to_le_bytes()[len.wrapping_sub(1) % WORD_LEN]) {
            return false;
        }
        let shared = len.min(self.len());
        let tail = symbol.unbounded_shr(8 * (len - shared) as u32);
        (self.word_at(self.len() - shared) ^ tail).trailing_zeros() as usize / 8 >= shared
    }

    #[inline(always)]
    fn word_at(&self, at: usize) -> u128 {
        self.padded[at..].first_chunk().map_or(0, |&word| u128::from_le_bytes(word))
    }
}
