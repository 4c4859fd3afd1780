//! What it takes to decode each symbol of a pattern, laid out so that a vector can load it for many at once.
//!
//! Eight repeats of a pattern fill whole bytes. Some multiple of those is a *cycle*, and a stream is the
//! same cycle over and over, wherever its values start.

use std::hint::select_unpredictable;
use std::ops::Range;

use bytemuck::Zeroable;

use super::pattern::{FIELD_BITS, MAX_PATTERN_LEN, Pattern};
use crate::arch::prefetch_output;

/// The most symbols that a decoder takes at once. A cycle has at least this many.
pub const STEP: usize = 64;
const MAX_SYMBOLS: usize = 8 * MAX_PATTERN_LEN;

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
    /// For each symbol, `last_bytes` of the eight from it on, counted from its own offset.
    pub shuffles: Lanes<[u8; 16]>,
    pub alphabets: [u8; MAX_PATTERN_LEN],
    pub alphabets_len: usize,
    /// Whether any field lies in three bytes.
    pub has_wide_fields: bool,
    /// The symbols in a cycle, and its bytes.
    pub symbols: usize,
    pub len: usize,
    /// 2<sup>64</sup> over `symbols`, rounded up. A product with it divides any place in a stream exactly.
    reciprocal: u64,
}

impl Cycle {
    pub fn new(pattern: &Pattern) -> Box<Self> {
        let (mut cycle, repeats): (Box<Self>, _) =
            (bytemuck::zeroed_box(), pattern.cycle_repeats(STEP));
        (cycle.symbols, cycle.len) =
            (repeats * pattern.positions.len(), repeats * pattern.bits / 8);
        cycle.alphabets[..pattern.alphabets.len()].copy_from_slice(&pattern.alphabets);
        cycle.reciprocal = u64::MAX / cycle.symbols as u64 + 1;
        cycle.alphabets_len = pattern.alphabets.len();
        let (mut first_bit, mut symbol) = (0, 0);
        'fields: for field in pattern.fields.iter().cycle() {
            let (end, mut weight) = (first_bit + field.width, 1u16);
            let last = (end.saturating_sub(1) / 8) as u8;
            for position in &pattern.positions[field.positions.clone()] {
                if symbol == cycle.symbols + STEP {
                    break 'fields;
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
            cycle.has_wide_fields |= first_bit % 8 + field.width > 16;
            first_bit = end;
        }
        for at in 0..=symbol - 8 {
            let last_bytes: [u8; 16] =
                std::array::from_fn(|byte| cycle.last_bytes[at + byte / 2].to_le_bytes()[byte % 2]);
            cycle.shuffles[at] = last_bytes.map(|byte| byte.wrapping_sub(cycle.offsets[at] as u8));
        }
        cycle
    }

    /// Has `fill` write `stretches` of symbols end to end to `output`, `N` symbols at a time, which are at
    /// most a step. `stream` has the bytes from `stream_start` on.
    ///
    /// `fill` gets the number in the cycle of its first symbol, and 64 bytes from that one's field on. They
    /// hold a step's symbols, which take at most 7 bits each and parts of two more fields. Bytes past the end
    /// of the stream are zeros.
    #[inline(always)]
    pub fn each_step<const N: usize>(
        &self,
        (stream, stream_start): (&[u8], usize),
        stretches: &[Range<usize>],
        mut output: &mut [u8],
        fill: impl Fn(&[u8; 64], usize, &mut [u8; N]),
    ) {
        #[cold]
        fn padded(rest: &[u8]) -> [u8; 64] {
            let mut padded = [0; 64];
            padded[..rest.len()].copy_from_slice(rest);
            padded
        }
        for stretch in stretches {
            let cycles = ((stretch.start as u128 * u128::from(self.reciprocal)) >> 64) as usize;
            // The cycle may start before the bytes at hand, and its start has then wrapped.
            let mut start = (cycles * self.len).wrapping_sub(stream_start);
            let mut symbol = stretch.start.wrapping_sub(cycles * self.symbols);
            for step in output[..stretch.len().next_multiple_of(N)].as_chunks_mut().0 {
                prefetch_output(step.as_ptr(), 1);
                let at = symbol % MAX_SYMBOLS;
                let rest =
                    stream.get(start.wrapping_add(self.offsets[at].into())..).unwrap_or_default();
                let aside;
                let window = match rest.first_chunk() {
                    Some(window) => window,
                    None => {
                        aside = padded(rest);
                        &aside
                    }
                };
                fill(window, at, step);
                symbol += N;
                let (symbols, len) =
                    select_unpredictable(symbol >= self.symbols, (self.symbols, self.len), (0, 0));
                (symbol, start) = (symbol - symbols, start.wrapping_add(len));
            }
            output = &mut output[stretch.len()..];
        }
    }
}
