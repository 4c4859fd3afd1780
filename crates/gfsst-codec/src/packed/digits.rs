//! Turns symbols into their digits, a vector at a time.
//!
//! An alphabet is mostly a few *ranges* of consecutive bytes, such as `0-9` and `a-f`. So a digit takes a
//! subtraction and a comparison for each range, and no look-up, though each position has its own alphabet.

use super::pattern::{MAX_PATTERN_LEN, Pattern};

/// The digit of a byte that is not in an alphabet. No real digit has this bit.
pub const FOREIGN: u8 = 0x80;
/// The symbols that are taken at once.
pub const CHUNK: usize = 32;

/// One byte for each position of a pattern, and for a chunk's worth of its repeats.
type Lanes = [u8; MAX_PATTERN_LEN + CHUNK];

/// One range of each position's alphabet. An alphabet that has fewer repeats its last.
struct Ranges {
    first_bytes: Lanes,
    /// How many more bytes follow the first.
    extents: Lanes,
    first_digits: Lanes,
}

pub struct Digits {
    ranges: Vec<Ranges>,
    positions: usize,
}

impl Digits {
    pub fn new(pattern: &Pattern) -> Self {
        let ranges_of = |&position| {
            let ranges = pattern.alphabet(position).chunk_by(|&a, &b| a.checked_add(1) == Some(b));
            let with_digits = ranges.scan(0, |digit, range| {
                let len = range.len() as u8;
                Some([range[0], len - 1, std::mem::replace(digit, *digit + len)])
            });
            Vec::from_iter(with_digits)
        };
        let own: Vec<_> = pattern.positions.iter().map(ranges_of).collect();
        let ranges = (0..own.iter().map(Vec::len).max().unwrap_or(0)).map(|number| {
            let mut lanes = [[0; _]; 3];
            for (at, own) in (0..own.len() + CHUNK).zip(own.iter().cycle()) {
                [lanes[0][at], lanes[1][at], lanes[2][at]] = own[number.min(own.len() - 1)];
            }
            let [first_bytes, extents, first_digits] = lanes;
            Ranges { first_bytes, extents, first_digits }
        });
        Self { ranges: ranges.collect(), positions: own.len() }
    }

    /// Replaces each symbol with its digit, or with [`FOREIGN`]. The first starts the pattern.
    #[inline(always)]
    pub fn convert(&self, chunks: &mut [[u8; CHUNK]]) {
        let (mut position, step) = (0, CHUNK % self.positions);
        for symbols in chunks {
            let (mut digits, at) = ([FOREIGN; CHUNK], position % MAX_PATTERN_LEN);
            for Ranges { first_bytes, extents, first_digits } in &self.ranges {
                for lane in 0..CHUNK {
                    let place = symbols[lane].wrapping_sub(first_bytes[at + lane]);
                    let digit = place.wrapping_add(first_digits[at + lane]);
                    digits[lane] = if place <= extents[at + lane] { digit } else { digits[lane] };
                }
            }
            *symbols = digits;
            position += step;
            position -= if position >= self.positions { self.positions } else { 0 };
        }
    }
}
