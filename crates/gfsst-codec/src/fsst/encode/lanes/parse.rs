//! Runs several independent parses, or *lanes*, in step. Each step of one parse depends on the step
//! before, so interleaving them hides the latency of the look-ups.

use std::ops::Range;

use bytemuck::Zeroable;

use super::index::{Index, SEPARATOR, Token, token_len};
use crate::arch::prefetch;
use crate::codebook::MAX_SYMBOL_LEN;
use crate::geometry::{ROW_PIECE_LEN, TILE_LEN};

/// Streams parsed in step. More would not fit x86's registers.
pub const LANES: usize = 8;
/// A lane takes no further row once it has this much text.
pub const LANE_TARGET: usize = 2048;
/// The most text in a lane, separators included.
pub const MAX_LANE_LEN: usize = LANE_TARGET + ROW_PIECE_LEN;
/// Steps between checks for the ends of lanes.
const STRIDE: usize = 32;
/// Room for a lane's tokens, for the extra steps of its last stride, and for the overshoot of the
/// last store.
const LANE_TOKENS: usize = MAX_LANE_LEN + 2 * STRIDE;
/// About what a stride consumes, at three bytes a step.
const PREFETCH_LEN: usize = STRIDE * LANES * 3;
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

    /// Does [`Self::put`] for the rows of `bytes` from `start` to each of `ends`, with one copy of
    /// `WIDTH` bytes each, until the text reaches `full`. Stops early at a longer row, and near the
    /// end of the input. Returns where the text ends, and how many rows it took.
    #[inline(never)]
    pub fn put_short_rows<const WIDTH: usize>(
        &mut self,
        Range { start: mut at, end: full }: Range<usize>,
        bytes: &[u8],
        mut start: usize,
        ends: &[usize],
        separator: u8,
    ) -> (usize, usize) {
        assert!(full <= TEXT_ROOM - WIDTH);
        let Some(last_start) = bytes.len().checked_sub(WIDTH) else { return (at, 0) };
        let [mut end, ref later @ ..] = *ends else { return (at, 0) };
        let mut count = 0;
        // Each row's end is loaded one iteration early, so that the load does not queue behind this
        // row's stores.
        for &next_end in later {
            let len = end.wrapping_sub(start);
            if at >= full || start > last_start || len > WIDTH {
                break;
            }
            // SAFETY: `bytes` has `WIDTH` bytes from `start`, and the text one more from `at`.
            unsafe {
                let to = self.text.as_mut_ptr().add(at);
                to.copy_from_nonoverlapping(bytes.as_ptr().add(start), WIDTH);
                to.add(len).write(separator);
            }
            (at, start, end, count) = (at + len + 1, end, next_end, count + 1);
        }
        (at, count)
    }

    /// Parses the text, in which each lane runs from the end of the one before to its own in `ends`.
    /// Meanwhile prefetches the input from `upcoming` on, which may point anywhere.
    pub fn parse(&mut self, index: &Index, ends: &[usize; LANES], upcoming: *const u8) {
        let mut at: [usize; LANES] = std::array::from_fn(|i| if i == 0 { 0 } else { ends[i - 1] });
        assert!(ends.iter().all(|&end| end <= LANES * MAX_LANE_LEN));
        self.counts = [0; LANES];
        let mut step = 0;
        let mut is_live: [bool; LANES] = std::array::from_fn(|lane| at[lane] < ends[lane]);
        while is_live.contains(&true) {
            assert!(step + STRIDE < LANE_TOKENS);
            // SAFETY: every place is at most one of `ends`, which were checked, as was `step`.
            unsafe { self.stride(index, &mut at, step) };
            // The next input will be copied in a short burst, too short for the hardware prefetcher
            // to get ahead of.
            prefetch(upcoming.wrapping_add(step / STRIDE * PREFETCH_LEN), PREFETCH_LEN);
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
                // A finished lane keeps stepping, to avoid a branch. It reparses the start of the
                // next lane's text, and those tokens are ignored.
                at[lane] = ends[lane];
            }
        }
    }

    /// Takes `STRIDE` steps in every lane.
    ///
    /// # Safety
    ///
    /// No place in `at` is past `LANES * MAX_LANE_LEN`, and `first + STRIDE` is below `LANE_TOKENS`.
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
                    // On Zen 3, a store of 32 bits makes the step faster than one of 16.
                    let to = tokens.add(lane * LANE_TOKENS + step);
                    to.cast::<[Token; 2]>()
                        .write([token as Token, (token >> Token::BITS) as Token]);
                    *place = place.add(token_len(token as Token));
                }
            }
        }
        *at = places.map(|place| place.addr() - text.addr());
    }

    /// The parse of `lane`, separators included.
    pub fn tokens(&self, lane: usize) -> &[Token] {
        &self.tokens[lane][..self.counts[lane]]
    }

    /// Clears the separator flag of tokens in `lane` that are real input bytes and not ends of
    /// pieces, given the lengths of those pieces.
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
