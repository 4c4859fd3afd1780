//! The shortest parse of a span, by dynamic programming from its end.
//!
//! The span is cut into *lanes* of whole pieces, which are solved side by side as the lanes of a
//! vector. A *row* is one place of each lane, counted back from the lanes' ends.

use bytemuck::Zeroable;

use super::book::MAX_WIDE_LEN;
use super::suffixes::Suffixes;
use super::trie::PIECE_START;
use super::walk::{SPAN_ROOM, WalkBuffer};
use crate::arch::vectorised;
use crate::geometry::ROW_PIECE_LEN;

const LANES: usize = 16;
/// The rows that lie past the lanes' ends, and hold no symbols.
const SPARE_ROWS: usize = MAX_WIDE_LEN;
/// A lane has its share of the span, and the rest of a piece.
const ROWS: usize = SPARE_ROWS + SPAN_ROOM / LANES + ROW_PIECE_LEN;

#[derive(Clone, Copy, Zeroable)]
#[repr(C, align(32))]
struct Row {
    /// The [`Endings`](super::suffixes::Endings) of the place.
    all: [u16; LANES],
    short: [u16; LANES],
    /// The bytes of codes from there to the lane's end.
    costs: [u16; LANES],
    /// The length of the symbol that such a parse starts with.
    lens: [u16; LANES],
}

/// Working memory.
#[derive(Zeroable)]
pub struct Shortest {
    rows: [Row; ROWS],
}

impl Shortest {
    /// Makes each symbol of the shortest parse of `len` bytes a piece, so that the greedy walk finds it.
    pub fn cut(&mut self, buffer: &mut WalkBuffer, len: usize, suffixes: &Suffixes) {
        buffer.walk(suffixes, len);
        let cuts: [usize; LANES + 1] = buffer.cuts(len);
        let lanes = || cuts.windows(2).map(|lane| lane[0]..lane[1]).enumerate();
        for (lane, places) in lanes() {
            for (row, &cell) in
                self.rows[SPARE_ROWS..].iter_mut().zip(buffer.cells[places].iter().rev())
            {
                let endings = suffixes.endings(cell);
                (row.all[lane], row.short[lane]) = (endings.all, endings.short);
            }
        }
        let rows = lanes().map(|(_, places)| places.len()).max().unwrap_or(0);
        vectorised(
            #[inline(always)]
            || {
                for row in 0..rows {
                    choose(self.rows[row..].first_chunk_mut().expect("every lane fits"));
                }
            },
        );
        // The lanes take turns, since each step waits for a load.
        let mut left: [usize; LANES] = std::array::from_fn(|lane| cuts[lane + 1] - cuts[lane]);
        while left != [0; LANES] {
            for (lane, left) in left.iter_mut().enumerate() {
                buffer.text[(cuts[lane + 1] - *left) % SPAN_ROOM] |= PIECE_START;
                *left -= usize::from(self.rows[SPARE_ROWS - 1 + *left].lens[lane]);
            }
        }
    }
}

/// Fills in the costs and lengths of the last of `rows`. Lanes that have ended get junk.
#[inline(always)]
fn choose(rows: &mut [Row; MAX_WIDE_LEN + 1]) {
    // Masks take the place of branches, or the compiler would not use vectors.
    let mask = |holds: bool| u16::from(holds).wrapping_neg();
    let (mut least, mut lens) = ([u16::MAX; LANES], [0; LANES]);
    // The cost of the row before is needed last, as it was found last. Of equal parses, the first stays.
    for len in (1..=MAX_WIDE_LEN).rev() {
        let (end, rest) = (&rows[MAX_WIDE_LEN + 1 - len], &rows[MAX_WIDE_LEN - len]);
        let bit = 1 << (len - 1);
        for lane in 0..LANES {
            let cost =
                rest.costs[lane].wrapping_add(1).wrapping_sub(mask(end.short[lane] & bit == 0));
            let cost = least[lane].min(cost | mask(end.all[lane] & bit == 0));
            let stays = mask(cost == least[lane]);
            (least[lane], lens[lane]) = (cost, lens[lane] & stays | len as u16 & !stays);
        }
    }
    (rows[MAX_WIDE_LEN].costs, rows[MAX_WIDE_LEN].lens) = (least, lens);
}
