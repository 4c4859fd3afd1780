//! Compares rows with a needle one symbol at a time, which needs neither decoding nor preparation.

use std::cmp::Ordering;

use super::{Alphabet, Symbol};
use crate::Result;
use crate::memory::concat;

/// The most bytes in a symbol of any codec.
const WORD_LEN: usize = size_of::<u128>();

/// How a row compares with a needle, byte by byte.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Order {
    Less,
    Equal,
    /// The needle is a proper prefix of the row.
    Longer,
    Greater,
}

pub struct Needle {
    /// The needle and then sixteen zeros, so that a whole word can be loaded from any position in
    /// it.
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

    /// How the row with `codes` compares with the needle.
    #[inline(always)]
    pub fn order<A: Alphabet>(&self, alphabet: &A, mut codes: &[u8]) -> Order {
        if A::MAX_LEN == 1 {
            // Plain codes are their own text, which compares quicker whole than a symbol at a time.
            return match codes[..codes.len().min(self.len())].cmp(self.bytes()) {
                Ordering::Less => Order::Less,
                Ordering::Equal if codes.len() == self.len() => Order::Equal,
                Ordering::Equal => Order::Longer,
                Ordering::Greater => Order::Greater,
            };
        }
        let mut rest = &self.padded[..];
        while let Some(symbol) = alphabet.take_symbol(&mut codes) {
            if let Some(order) = order_to(rest, symbol, A::MAX_LEN) {
                return order;
            }
            rest = &rest[symbol.len..];
        }
        if rest.len() == WORD_LEN { Order::Equal } else { Order::Less }
    }

    /// The order of a row that starts with `symbol`, if that settles it.
    #[inline(always)]
    pub fn order_of_start(&self, symbol: Symbol) -> Option<Order> {
        match (symbol.word as u8, self.bytes().first()) {
            (first, Some(&own)) if first != own => {
                Some(if first < own { Order::Less } else { Order::Greater })
            }
            _ => order_to(&self.padded, symbol, WORD_LEN),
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

/// Compares a row's next `symbol` with the `rest` of the padded needle. Returns `None` if they
/// agree so far. Where symbols have a `max_len` of eight bytes, 64-bit arithmetic is enough.
#[inline(always)]
fn order_to(rest: &[u8], symbol: Symbol, max_len: usize) -> Option<Order> {
    let word = u128::from_le_bytes(*rest.first_chunk()?);
    let (differences, rest_len) = (word ^ symbol.word, rest.len() - WORD_LEN);
    let same_bits = if max_len <= 8 {
        (differences as u64).trailing_zeros()
    } else {
        differences.trailing_zeros()
    };
    if (same_bits as usize / 8) < symbol.len.min(rest_len) {
        let is_less = match max_len {
            ..=8 => (symbol.word as u64).swap_bytes() < (word as u64).swap_bytes(),
            _ => symbol.word.swap_bytes() < word.swap_bytes(),
        };
        return Some(if is_less { Order::Less } else { Order::Greater });
    }
    (symbol.len > rest_len).then_some(Order::Longer)
}
