//! Finds the shape that most of a sample of values have.
//!
//! All arithmetic is on integers, and every order is total, so any backend finds the same.

use super::encode::without_padding;
use super::pattern::{FIELD_BITS, MAX_PATTERN_LEN, MAX_RADIX, Pattern, Position};
use super::{PADDING, Packing, Shape};
use crate::arch::Isa;

/// A byte is rare if it has less than one in this many of an even share of its position.
pub const RARITY: usize = 8;
/// A value of the usual length is of another shape if it has this many rare bytes. Fewer cost
/// less as members of their alphabets than the value would as a misfit.
pub const ODD_BYTES: usize = 3;
/// The most bytes in a prefix.
pub const MAX_PREFIX_LEN: usize = 32;
/// Only this many bytes of a value are counted, if values have several lengths.
pub const COUNTED_LEN: usize = 256;

/// How often each byte occurs.
type Counts = [u32; 256];

/// The packings that suit `values`, none of which is empty: for one length, and for several.
///
/// Whether either is better than a table is for the caller to find out.
pub fn train(values: &[&[u8]]) -> impl Iterator<Item = Packing> {
    let shapes = [of_one_length(values), of_several_lengths(values)];
    shapes.into_iter().flatten().map(|shape| Packing::new(shape, Isa::current()))
}

impl Packing {
    /// A packing for values that have no shape in common: tokens of the 128 bytes of ASCII.
    pub fn ascii() -> Self {
        let pattern = uniform_pattern((0..MAX_RADIX as u8).collect()).expect("it takes seven bits");
        let shape = Shape { prefix: Vec::new(), pattern, has_one_length: false, is_padded: false };
        Self::new(shape, Isa::current())
    }
}

/// Whether `count` is nearly all of `total`.
fn is_most(count: usize, total: usize) -> bool {
    8 * count >= 7 * total
}

/// The item that more than half of `items` are, or else any.
fn majority<T: PartialEq>(items: impl Iterator<Item = T>) -> Option<T> {
    let (mut leader, mut lead) = (None, 0);
    for item in items.map(Some) {
        match lead {
            0 => (leader, lead) = (item, 1),
            _ if item == leader => lead += 1,
            _ => lead -= 1,
        }
    }
    leader
}

fn of_one_length(values: &[&[u8]]) -> Option<Shape> {
    let len = majority(values.iter().map(|value| value.len()))?;
    let usual = values.iter().filter(|value| value.len() == len);
    if len > MAX_PATTERN_LEN || 2 * usual.clone().count() <= values.len() {
        return None;
    }
    let mut counts = vec![[0; 256]; len];
    for value in usual.clone() {
        counts.iter_mut().zip(*value).for_each(|(counts, &byte)| counts[usize::from(byte)] += 1);
    }
    let least_counts: Vec<u32> = counts.iter().map(least_common_count).collect();
    let mut is_used = vec![[false; 256]; len];
    for value in usual {
        let is_rare = |at: &usize| counts[*at][usize::from(value[*at])] < least_counts[*at];
        if (0..len).filter(is_rare).count() < ODD_BYTES {
            is_used.iter_mut().zip(*value).for_each(|(used, &byte)| used[usize::from(byte)] = true);
        }
    }
    let sets: Vec<Vec<u8>> = is_used.iter().map(|used| bytes_where(|byte| used[byte])).collect();
    let pattern = pattern_of(&sets)?;
    Some(Shape { prefix: Vec::new(), pattern, has_one_length: true, is_padded: false })
}

/// The pattern whose positions allow at least the bytes of `sets`.
fn pattern_of(sets: &[Vec<u8>]) -> Option<Pattern> {
    // A sample misses a few bytes of a large alphabet at each position, so those positions share one.
    let largest = sets.iter().map(Vec::len).max()?;
    let mut is_shared = [false; 256];
    for set in sets.iter().filter(|set| 4 * set.len() > 3 * largest) {
        set.iter().for_each(|&byte| is_shared[usize::from(byte)] = true);
    }
    let shared = bytes_where(|byte| is_shared[byte]);

    let (mut alphabets, mut positions) = (Vec::new(), Vec::new());
    for set in sets {
        let is_subset = set.iter().all(|&byte| is_shared[usize::from(byte)]);
        let alphabet = if is_subset && 3 * set.len() > 2 * shared.len() { &shared } else { set };
        if !(1..=MAX_RADIX).contains(&alphabet.len()) {
            return None;
        }
        let known = alphabets.windows(alphabet.len()).position(|known| known == alphabet);
        let start = known.unwrap_or_else(|| {
            alphabets.extend_from_slice(alphabet);
            alphabets.len() - alphabet.len()
        });
        if alphabets.len() > MAX_PATTERN_LEN {
            return None;
        }
        let (start, radix) = (start as u8, alphabet.len() as u8);
        positions.push(Position { start, radix, starts_field: false });
    }
    let mut first = 0;
    while first < positions.len() {
        positions[first].starts_field = true;
        first += field_len(positions[first..].iter().map(|position| position.radix));
    }
    Pattern::new(alphabets, positions)
}

fn of_several_lengths(values: &[&[u8]]) -> Option<Shape> {
    let mut prefix = Vec::new();
    while prefix.len() < MAX_PREFIX_LEN {
        // A value keeps its last byte as a symbol, since one with no symbols would be a misfit.
        let next = values.iter().filter(|value| value.len() > prefix.len() + 1);
        let next = next.map(|value| value[prefix.len()]);
        match majority(next.clone()) {
            Some(byte) if is_most(next.filter(|&own| own == byte).count(), values.len()) => {
                prefix.push(byte);
            }
            _ => break,
        }
    }
    let rests = values.iter().filter_map(|value| value.strip_prefix(&prefix[..]));
    let is_padded = rests.clone().any(|rest| rest.last() == Some(&PADDING))
        && is_most(rests.clone().filter_map(without_padding).count(), values.len());

    let mut counts = [0; 256];
    for rest in rests {
        let symbols = if is_padded { without_padding(rest).unwrap_or_default() } else { rest };
        symbols.iter().take(COUNTED_LEN).for_each(|&byte| counts[usize::from(byte)] += 1);
    }
    let least_count = least_common_count(&counts);
    let alphabet = bytes_where(|byte| counts[byte] >= least_count);
    // A table does better where some bytes are far more common than others, as in words. This is the
    // chance that two symbols are equal, over what it would be if all were as common.
    let total: u64 = counts.iter().map(|&count| u64::from(count)).sum();
    let equal_pairs: u64 =
        counts.iter().map(|&n| u64::from(n) * u64::from(n.saturating_sub(1))).sum();
    if 4 * equal_pairs * alphabet.len() as u64 > 5 * total * total {
        return None;
    }
    Some(Shape { prefix, pattern: uniform_pattern(alphabet)?, has_one_length: false, is_padded })
}

/// The pattern of one field, whose positions all have `alphabet`.
pub(super) fn uniform_pattern(alphabet: Vec<u8>) -> Option<Pattern> {
    let radix = Some(alphabet.len()).filter(|len| (2..=MAX_RADIX).contains(len))? as u8;
    let position = |at| Position { start: 0, radix, starts_field: at == 0 };
    Pattern::new(alphabet, (0..field_len(std::iter::repeat(radix))).map(position).collect())
}

/// How many of the first `radices` make the field that wastes the least of its bits, or the longest such.
fn field_len(radices: impl Iterator<Item = u8>) -> usize {
    let products = radices.scan(1, |product, radix| {
        *product *= u32::from(radix);
        (*product <= 1 << FIELD_BITS).then_some(*product)
    });
    let fullness = |product: u32| product << (FIELD_BITS - product.next_power_of_two().ilog2());
    products.map(fullness).zip(1..).max().map_or(1, |(_, len)| len)
}

/// The least count of a byte that is not rare.
fn least_common_count(counts: &Counts) -> u32 {
    let kinds = counts.iter().filter(|&&count| count > 0).count();
    counts.iter().sum::<u32>().div_ceil((RARITY * kinds).max(1) as u32).max(1)
}

fn bytes_where(holds: impl Fn(usize) -> bool) -> Vec<u8> {
    (0..=u8::MAX).filter(|&byte| holds(byte.into())).collect()
}
