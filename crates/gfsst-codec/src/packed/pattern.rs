//! A pattern: the alphabet at each of its positions, and the bits that hold their symbols.
//!
//! A symbol is stored as its *digit*, which is its place in its alphabet. The size of an alphabet is its
//! *radix*, and need not be a power of two, so neighbouring digits share a *field*: three decimal digits
//! take ten bits. A field holds its digits as a binary fraction. Multiplying that by the first radix
//! gives the first digit as the whole part, and leaves a fraction that holds the others. So any digit
//! takes two multiplications and no division, and every pattern of bits means something.

use std::ops::Range;

/// The most positions in a pattern, and the most bytes in its alphabets.
pub const MAX_PATTERN_LEN: usize = 256;
/// The most bytes in one alphabet. A larger one would save less than a bit a byte.
pub const MAX_RADIX: usize = 128;
/// The most bits in a field.
pub const FIELD_BITS: u32 = 16;

/// One position of a pattern.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Position {
    /// Where its alphabet starts among those of the pattern.
    pub start: u8,
    pub radix: u8,
    pub starts_field: bool,
}

/// Consecutive positions whose digits are stored together.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Field {
    pub positions: Range<usize>,
    /// The product of their radices.
    pub combinations: u32,
    pub width: u32,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Pattern {
    /// The alphabets, which may overlap.
    pub alphabets: Vec<u8>,
    pub positions: Vec<Position>,
    pub fields: Vec<Field>,
    /// The bits of all fields.
    pub bits: usize,
}

impl Pattern {
    /// The pattern with these `positions`, unless they are out of range or take no bits.
    pub fn new(alphabets: Vec<u8>, positions: Vec<Position>) -> Option<Self> {
        let has_alphabet = |position: &Position| {
            usize::from(position.start) + usize::from(position.radix) <= alphabets.len()
        };
        if !positions.first()?.starts_field || !positions.iter().all(has_alphabet) {
            return None;
        }
        let (mut fields, mut first, mut bits) = (Vec::new(), 0, 0);
        for own in positions.chunk_by(|_, next| !next.starts_field) {
            let combinations = own.iter().try_fold(1u32, |product, position| {
                Some(product * u32::from(position.radix)).filter(|&all| all <= 1 << FIELD_BITS)
            })?;
            let width = combinations.next_power_of_two().ilog2();
            let positions = first..first + own.len();
            fields.push(Field { positions, combinations, width });
            (first, bits) = (first + own.len(), bits + width);
        }
        (bits > 0).then_some(Self { alphabets, positions, fields, bits: bits as usize })
    }

    /// The bytes that can stand at `position`, in the order of their digits.
    pub fn alphabet(&self, position: Position) -> &[u8] {
        &self.alphabets[position.start.into()..][..position.radix.into()]
    }

    /// How many repeats make a [cycle](super::cycle) of at least that many `symbols`.
    pub fn cycle_repeats(&self, symbols: usize) -> usize {
        8 * symbols.div_ceil(8 * self.positions.len())
    }

    /// The bytes in a stream of that many `symbols`. It ends with a whole pattern.
    pub fn stream_len(&self, symbols: usize) -> u64 {
        (symbols.div_ceil(self.positions.len()) as u64 * self.bits as u64).div_ceil(8)
    }
}
