//! What it takes to decode each symbol of a pattern, laid out so that a vector can load it for many at once.
//!
//! Eight repeats of a pattern fill whole bytes. Some multiple of those is a *cycle*, and a stream is the
//! same cycle over and over, wherever its values start.

use bytemuck::Zeroable;

use super::pattern::{FIELD_BITS, MAX_PATTERN_LEN, Pattern};

/// The most symbols that a decoder takes at once. A cycle has at least this many.
pub const STEP: usize = 64;
/// How many bytes ahead the output is fetched, so that stores do not wait for memory.
pub const AHEAD: usize = 2048;
pub const MAX_SYMBOLS: usize = 8 * MAX_PATTERN_LEN;

/// One item for each symbol of a cycle, and for a step's worth of the next.
type Lanes<T> = [T; MAX_SYMBOLS + STEP];

#[derive(Zeroable)]
#[repr(C, align(64))]
pub struct Cycle {
    /// The low bytes of the places of the last two bytes of each symbol's field.
    pub last_bytes: Lanes<u16>,
    /// The power of two that moves the field to the top of 16 bits, and the bits that it has there.
    pub shifts: Lanes<u16>,
    pub masks: Lanes<u16>,
    /// The product of the radices before the symbol in its field. Multiplying by this drops their digits.
    pub weights: Lanes<u16>,
    pub radices: Lanes<u16>,
    /// Where the symbol's alphabet starts.
    pub starts: Lanes<u16>,
    /// The byte of the cycle where the symbol's field starts.
    pub offsets: Lanes<u16>,
    pub alphabets: [u8; MAX_PATTERN_LEN],
    pub alphabets_len: usize,
    /// The symbols in a cycle, and its bytes.
    pub symbols: usize,
    pub len: usize,
}

/// A symbol of a stream.
#[derive(Clone, Copy)]
pub struct Place {
    /// Where its cycle starts. That may lie before the bytes at hand, and has then wrapped.
    pub cycle_start: usize,
    /// Its number in that cycle.
    pub symbol: usize,
}

impl Cycle {
    pub fn new(pattern: &Pattern) -> Box<Self> {
        let (mut cycle, repeats): (Box<Self>, _) =
            (bytemuck::zeroed_box(), pattern.cycle_repeats());
        (cycle.symbols, cycle.len) =
            (repeats * pattern.positions.len(), repeats * pattern.bits / 8);
        cycle.alphabets[..pattern.alphabets.len()].copy_from_slice(&pattern.alphabets);
        cycle.alphabets_len = pattern.alphabets.len();
        let (mut first_bit, mut symbol) = (0, 0);
        for field in pattern.fields.iter().cycle() {
            let (end, mut weight) = (first_bit + field.width, 1u16);
            let last = (end.saturating_sub(1) / 8) as u8;
            for position in &pattern.positions[field.positions.clone()] {
                if symbol == cycle.symbols + STEP {
                    return cycle;
                }
                cycle.last_bytes[symbol] = u16::from_le_bytes([last.wrapping_sub(1), last]);
                cycle.shifts[symbol] = 1 << (end.wrapping_neg() % 8);
                cycle.masks[symbol] = u16::MAX.unbounded_shl(FIELD_BITS - field.width);
                cycle.weights[symbol] = weight;
                cycle.radices[symbol] = position.radix.into();
                cycle.starts[symbol] = position.start.into();
                cycle.offsets[symbol] = (first_bit / 8) as u16;
                (symbol, weight) = (symbol + 1, weight.wrapping_mul(position.radix.into()));
            }
            first_bit = end;
        }
        unreachable!("a pattern has a field")
    }

    /// Moves `place` on by `symbols`, which are at most a step.
    #[inline(always)]
    pub fn advance(&self, place: &mut Place, symbols: usize) {
        place.symbol += symbols;
        if place.symbol >= self.symbols {
            place.symbol -= self.symbols;
            place.cycle_start = place.cycle_start.wrapping_add(self.len);
        }
    }

    /// Calls `visit` with 64 bytes of `stream` from the field of the symbol at `place` on, and with their
    /// offset in the cycle. They hold the next step's symbols, which take at most 7 bits each and parts of
    /// two more fields. Bytes past the end of the stream are zeros.
    #[inline(always)]
    pub fn with_window<T>(
        &self,
        stream: &[u8],
        place: Place,
        visit: impl FnOnce(&[u8; 64], u16) -> T,
    ) -> T {
        #[cold]
        fn padded(rest: &[u8]) -> [u8; 64] {
            let mut padded = [0; 64];
            padded[..rest.len()].copy_from_slice(rest);
            padded
        }
        let offset = self.offsets[place.symbol % MAX_SYMBOLS];
        let rest = stream.get(place.cycle_start.wrapping_add(offset.into())..).unwrap_or_default();
        let aside;
        let window = match rest.first_chunk() {
            Some(window) => window,
            None => {
                aside = padded(rest);
                &aside
            }
        };
        visit(window, offset)
    }
}
