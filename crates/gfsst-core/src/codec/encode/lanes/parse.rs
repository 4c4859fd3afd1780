//! Parses several streams in step, so that none waits for its own look-ups.

use bytemuck::Zeroable;

use super::index::{Index, SEPARATOR, Token, token_len};
use crate::codebook::MAX_SYMBOL_LEN;
use crate::geometry::{ROW_PIECE_LEN, TILE_LEN};

/// Streams parsed in step. More would not fit x86's registers.
pub const LANES: usize = 8;
/// A lane takes no further row once it has this much text.
pub const LANE_TARGET: usize = 1024;
/// The most text in a lane, separators included.
pub const MAX_LANE_LEN: usize = LANE_TARGET + ROW_PIECE_LEN;
/// Steps between checks for the ends of lanes.
const STRIDE: usize = 32;
/// A lane's tokens, and the overrun of its last stride.
const LANE_TOKENS: usize = MAX_LANE_LEN + STRIDE;
/// Rows up to this long are copied with no branch on their length.
const SHORT_ROW: usize = 64;
const TEXT_ROOM: usize = LANES * MAX_LANE_LEN + (STRIDE + 1) * MAX_SYMBOL_LEN;

const _: () = assert!(TILE_LEN < MAX_LANE_LEN && LANE_TARGET <= ROW_PIECE_LEN);

/// Pieces of input, each followed by a separator that no match can cross, and their tokens.
#[derive(Zeroable)]
#[repr(C)]
pub struct Lanes {
    tokens: [[Token; LANE_TOKENS]; LANES],
    text: [u8; TEXT_ROOM],
    counts: [usize; LANES],
}

impl Lanes {
    /// Puts `piece` and a separator at `at` in the text, and returns where they end.
    #[inline(always)]
    pub fn put(&mut self, at: usize, piece: &[u8], separator: u8) -> usize {
        self.text[at..][..piece.len()].copy_from_slice(piece);
        self.text[at + piece.len()] = separator;
        at + piece.len() + 1
    }

    /// As [`Self::put`] for the first `len` bytes of `rest`.
    #[inline(always)]
    pub fn put_prefix(&mut self, at: usize, rest: &[u8], len: usize, separator: u8) -> usize {
        match rest.first_chunk::<SHORT_ROW>() {
            Some(short) if len < SHORT_ROW => {
                let place = &mut self.text[at..][..SHORT_ROW];
                place.copy_from_slice(short);
                place[len] = separator;
                at + len + 1
            }
            _ => self.put(at, &rest[..len], separator),
        }
    }

    /// Parses the text, in which each lane runs from the end of the one before to its own in `ends`.
    pub fn parse(&mut self, index: &Index, ends: &[usize; LANES]) {
        let mut at: [usize; LANES] = std::array::from_fn(|i| if i == 0 { 0 } else { ends[i - 1] });
        assert!(ends.iter().all(|&end| end <= LANES * MAX_LANE_LEN));
        self.counts = [0; LANES];
        let mut step = 0;
        let mut is_live: [bool; LANES] = std::array::from_fn(|lane| at[lane] < ends[lane]);
        while is_live.contains(&true) {
            assert!(step + STRIDE <= LANE_TOKENS);
            // SAFETY: every place is at most one of `ends`, which were checked, as was `step`.
            unsafe { self.stride(index, &mut at, step) };
            step += STRIDE;
            for lane in 0..LANES {
                if at[lane] < ends[lane] {
                    continue;
                }
                if std::mem::take(&mut is_live[lane]) {
                    let mut count = step;
                    while at[lane] > ends[lane] {
                        count -= 1;
                        at[lane] -= token_len(self.tokens[lane][count]);
                    }
                    self.counts[lane] = count;
                }
                // A finished lane idles over its neighbour's text.
                at[lane] = ends[lane];
            }
        }
    }

    /// Takes `STRIDE` steps in every lane.
    ///
    /// # Safety
    ///
    /// No place in `at` is past `LANES * MAX_LANE_LEN`, nor `first + STRIDE` past `LANE_TOKENS`.
    #[inline(never)]
    unsafe fn stride(&mut self, index: &Index, at: &mut [usize; LANES], first: usize) {
        let text = self.text.as_ptr();
        let mut places = at.map(|at| text.wrapping_add(at));
        let tokens = self.tokens.as_mut_ptr().cast::<Token>();
        for step in first..first + STRIDE {
            for (lane, place) in places.iter_mut().enumerate() {
                // SAFETY: no token is longer than `MAX_SYMBOL_LEN`, so the text has room for a
                // stride from any allowed place. The caller vouches for the steps.
                unsafe {
                    let token = index.token(u64::from_le(place.cast::<u64>().read_unaligned()));
                    tokens.add(lane * LANE_TOKENS + step).write(token);
                    *place = place.add(token_len(token));
                }
            }
        }
        *at = places.map(|place| place.addr() - text.addr());
    }

    /// The parse of `lane`, separators included.
    pub fn tokens(&self, lane: usize) -> &[Token] {
        &self.tokens[lane][..self.counts[lane]]
    }

    /// Unmarks the separators of `lane` that are input, given the lengths of its pieces.
    #[cold]
    pub fn unmark_input(&mut self, lane: usize, pieces: impl Iterator<Item = usize>) {
        let mut tokens = self.tokens[lane].iter_mut();
        for mut left in pieces {
            for token in tokens.by_ref() {
                if left == 0 {
                    break;
                }
                *token &= !SEPARATOR;
                left -= token_len(*token);
            }
        }
    }

    /// Room for the tokens of a piece that is parsed alone.
    pub fn spare_tokens(&mut self) -> &mut [Token] {
        &mut self.tokens[0]
    }
}
