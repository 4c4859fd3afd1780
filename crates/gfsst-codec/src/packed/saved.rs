//! A packing as bytes: a few counts, the prefix, the alphabets, and two bytes for each position.

use super::pattern::{Pattern, Position};
use super::{Packing, Shape};
use crate::arch::Isa;

const HAS_ONE_LENGTH: u8 = 1;
const IS_PADDED: u8 = 2;
const STARTS_FIELD: u8 = 0x80;

impl Packing {
    /// The saved form. It has no checksum of its own.
    pub fn to_bytes(&self) -> Vec<u8> {
        let Shape { prefix, pattern, has_one_length, is_padded } = self.shape();
        let counts = [
            (HAS_ONE_LENGTH * u8::from(*has_one_length)) | (IS_PADDED * u8::from(*is_padded)),
            prefix.len() as u8,
            (pattern.alphabets.len() - 1) as u8,
            (pattern.positions.len() - 1) as u8,
        ];
        let mut bytes = [&counts, &prefix[..], &pattern.alphabets].concat();
        for &Position { start, radix, starts_field } in &pattern.positions {
            bytes.extend([start, (radix - 1) | (STARTS_FIELD * u8::from(starts_field))]);
        }
        bytes
    }

    /// Loads what [`Self::to_bytes`] wrote, or gives `None` if it is malformed.
    pub fn from_bytes(bytes: &[u8]) -> Option<Self> {
        let (&[flags, prefix_len, last_byte, last_position], rest) = bytes.split_first_chunk()?;
        let (prefix, rest) = rest.split_at_checked(prefix_len.into())?;
        let (alphabets, rest) = rest.split_at_checked(usize::from(last_byte) + 1)?;
        if flags > HAS_ONE_LENGTH | IS_PADDED || rest.len() != 2 * (usize::from(last_position) + 1)
        {
            return None;
        }
        let positions = rest.as_chunks().0.iter().map(|&[start, size]| Position {
            start,
            radix: (size & !STARTS_FIELD) + 1,
            starts_field: size & STARTS_FIELD != 0,
        });
        let shape = Shape {
            prefix: prefix.to_vec(),
            pattern: Pattern::new(alphabets.to_vec(), positions.collect())?,
            has_one_length: flags & HAS_ONE_LENGTH != 0,
            is_padded: flags & IS_PADDED != 0,
        };
        // A value can start anywhere in the pattern of several lengths, so it must be the same throughout.
        let is_uniform = (shape.pattern.positions.windows(2))
            .all(|pair| (pair[0].start, pair[0].radix) == (pair[1].start, pair[1].radix));
        (shape.has_one_length || is_uniform).then(|| Self::new(shape, Isa::current()))
    }
}
