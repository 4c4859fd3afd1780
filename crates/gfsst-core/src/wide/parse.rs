//! Cuts rows into symbols, a *span* of some thousands of bytes at a time.
//!
//! A row is first cut every `ROW_PIECE_LEN` bytes into *pieces*, which no symbol crosses.

use std::cell::RefCell;
use std::hint::select_unpredictable;

use bytemuck::Zeroable;

use super::trie::{LABELS, PIECE_START, ROOT, Trie};
use crate::codec::{Isa, vectorised};
use crate::geometry::ROW_PIECE_LEN;

/// The most bytes in a span.
pub const SPAN_LEN: usize = 14 << 10;
/// A power of two with room for a span, a vector past it, and idle walks.
pub const SPAN_ROOM: usize = 16 << 10;
/// Walks of the trie that take turns, so that their loads overlap.
const WALKS: usize = 8;
/// The most steps between two looks at which walks are done.
const MOST_STEPS: usize = 1024;

/// Which of the ways to cut a piece into symbols is taken.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Parse {
    /// The longest symbol at each place.
    Greedy,
    /// The fewest bytes of codes, and among those ways the longest symbol at each place.
    Shortest,
}

/// Whole pieces of rows, and working memory to parse them.
#[derive(Zeroable)]
pub struct Span {
    /// The bytes as labels of the trie.
    text: [u16; SPAN_ROOM],
    len: usize,
    /// The cell that each byte leads to within its symbol. Only first bytes lead below `LABELS`.
    cells: [u32; SPAN_ROOM],
    /// The place of each symbol's last byte.
    lasts: [u16; SPAN_ROOM],
    /// For the shortest parse, the bytes of codes from each place on.
    costs: [u16; SPAN_ROOM],
}

/// Runs `work` with this thread's span. Making one would cost more than parsing a few rows.
pub fn with_span<T>(work: impl FnOnce(&mut Span) -> T) -> T {
    thread_local!(static SPAN: RefCell<Option<Box<Span>>> = const { RefCell::new(None) });
    // A thread that is ending may have dropped its span already.
    let kept = SPAN.try_with(RefCell::take).ok().flatten();
    let mut span = kept.unwrap_or_else(bytemuck::zeroed_box);
    let result = work(&mut span);
    let _ = SPAN.try_with(|place| place.replace(Some(span)));
    result
}

impl Span {
    /// Takes pieces from byte `start` on, of rows that end at the rising `ends`.
    ///
    /// Returns how many bytes it took, and how many rows end within them.
    pub fn load(&mut self, bytes: &[u8], start: usize, ends: &[usize]) -> (usize, usize) {
        let rows = ends.partition_point(|&end| end - start <= SPAN_LEN);
        self.len = ends[..rows].last().map_or(0, |end| end - start);
        if rows < ends.len() {
            self.len += (SPAN_LEN - self.len) / ROW_PIECE_LEN * ROW_PIECE_LEN;
        }
        let labels = self.text.iter_mut().zip(&bytes[start..start + self.len]);
        vectorised(
            #[inline(always)]
            || labels.for_each(|(label, &byte)| *label = byte.into()),
        );
        self.text[self.len] = PIECE_START;
        let (mut piece, mut lens) = (0, 0);
        for end in ends[..rows].iter().map(|end| end - start) {
            self.text[piece % SPAN_ROOM] |= PIECE_START;
            (piece, lens) = (end, lens | (end - piece));
        }
        self.cut_row(piece, self.len);
        if lens > ROW_PIECE_LEN {
            ends[..rows].iter().fold(0, |piece, end| self.cut_row(piece, end - start));
        }
        (self.len, rows)
    }

    /// Marks the pieces of the row from `start` to `end`, and returns `end`.
    fn cut_row(&mut self, start: usize, end: usize) -> usize {
        (start..end).step_by(ROW_PIECE_LEN).for_each(|piece| self.text[piece] |= PIECE_START);
        end
    }

    /// Calls `visit` with the place of each symbol in turn, whether it starts a piece, and its tag.
    ///
    /// `cost` gives the bytes in the code of a tag.
    #[inline(always)]
    pub fn parse(
        &mut self,
        trie: &Trie,
        (parse, isa): (Parse, Isa),
        cost: impl Fn(u16) -> usize,
        mut visit: impl FnMut(usize, bool, u16),
    ) {
        let count = match parse {
            Parse::Greedy => {
                self.walk_greedily(trie);
                self.list_lasts(isa)
            }
            Parse::Shortest => self.list_shortest(trie, cost),
        };
        let (matches, mut at) = (trie.matches(), 0);
        for last in self.lasts[..count].iter().map(|&last| usize::from(last) % SPAN_ROOM) {
            let tag = matches[self.cells[last] as usize].tag;
            visit(at, self.text[at % SPAN_ROOM] >= PIECE_START, tag);
            at = last + 1;
        }
    }

    /// Fills `cells`, with a share of the pieces for each walk.
    fn walk_greedily(&mut self, trie: &Trie) {
        let cuts: [usize; WALKS + 1] = std::array::from_fn(|walk| {
            let from = self.len * walk / WALKS;
            from + self.text[from..].iter().take_while(|&&label| label < PIECE_START).count()
        });
        let mut walks = std::array::from_fn(|walk| Walk { cell: ROOT, at: cuts[walk] });
        // A walk can no longer rewind once it is past the first byte of the next share.
        let mut is_done = [false; WALKS];
        loop {
            let mut steps = MOST_STEPS;
            for ((walk, is_done), end) in walks.iter_mut().zip(&mut is_done).zip(&cuts[1..]) {
                *is_done |= walk.at > *end;
                match is_done {
                    true => *walk = Walk { cell: ROOT, at: SPAN_ROOM - MOST_STEPS },
                    false => steps = steps.min(end + 1 - walk.at),
                }
            }
            if is_done == [true; WALKS] {
                break;
            }
            self.step(trie, &mut walks, steps);
        }
    }

    /// Moves each walk `steps` times, with no branch on the text.
    ///
    /// What a failed step or one that is rewound writes is replaced when the walk comes by again.
    #[inline(never)]
    fn step(&mut self, trie: &Trie, walks: &mut [Walk; WALKS], steps: usize) {
        assert!(walks.iter().all(|walk| walk.at + steps <= SPAN_ROOM));
        let (cells, mut moved) = (trie.cells(), *walks);
        for _ in 0..steps {
            for Walk { cell, at } in &mut moved {
                // SAFETY: a step adds at most one to `at`, for which there is room, and rewinds no
                // further than the walk came since the root. Labels are below `LABELS`, and the
                // trie has that many cells from every base.
                unsafe {
                    let (label, node) = (*self.text.get_unchecked(*at), cells.get_unchecked(*cell));
                    let child = node.base as usize + usize::from(label);
                    *self.cells.get_unchecked_mut(*at) = child as u32;
                    let goes_on = cells.get_unchecked(child).label == label;
                    let rewound = at.wrapping_add_signed(node.rewind.into());
                    *at = select_unpredictable(goes_on, *at + 1, rewound);
                    *cell = select_unpredictable(goes_on, child, ROOT);
                }
            }
        }
        *walks = moved;
    }

    /// Fills `lasts` from `cells`, and returns how many there are.
    fn list_lasts(&mut self, isa: Isa) -> usize {
        match isa.kind() {
            #[cfg(target_arch = "x86_64")]
            // SAFETY: an `Isa` proves that the CPU has its instructions.
            crate::codec::IsaKind::Avx512 => unsafe { self.list_lasts_avx512() },
            _ => self.cells[1..=self.len].iter().zip(0..).fold(0, |count, (&next, at)| {
                self.lasts[count % SPAN_ROOM] = at;
                count + usize::from(next < LABELS as u32)
            }),
        }
    }

    #[cfg(target_arch = "x86_64")]
    #[target_feature(enable = "avx512bw,avx512vbmi2,bmi2,popcnt")]
    fn list_lasts_avx512(&mut self) -> usize {
        use std::arch::x86_64::*;

        use bytemuck::must_cast;

        let mut places: __m512i = must_cast(std::array::from_fn::<u16, 32, _>(|at| at as u16));
        let (mut count, nexts) = (0, self.cells[1..].as_chunks::<32>().0);
        for (at, &nexts) in (0..self.len).step_by(32).zip(nexts) {
            let [low, high] = must_cast::<_, [__m512i; 2]>(nexts).map(|nexts| {
                u32::from(_mm512_cmplt_epu32_mask(nexts, _mm512_set1_epi32(LABELS as i32)))
            });
            let lasts = _bzhi_u32(low | high << 16, (self.len - at).min(32) as u32);
            let listed: [u16; 32] = must_cast(_mm512_maskz_compress_epi16(lasts, places));
            self.lasts[count..][..32].copy_from_slice(&listed);
            count += lasts.count_ones() as usize;
            places = _mm512_add_epi16(places, _mm512_set1_epi16(32));
        }
        count
    }

    /// Fills `lasts`, and `cells` at those places, and returns how many there are.
    fn list_shortest(&mut self, trie: &Trie, cost: impl Fn(u16) -> usize) -> usize {
        let matches = trie.matches();
        self.costs[self.len] = 0;
        for at in (0..self.len).rev() {
            let (mut least, mut best) = (usize::MAX, ROOT);
            // A node that is no symbol repeats the match before it, which changes nothing.
            for cell in trie.walk(self.text[at..].iter().copied()) {
                let rest = self.costs[(at + usize::from(matches[cell].len)) % SPAN_ROOM];
                let cost = cost(matches[cell].tag) + usize::from(rest);
                (least, best) = select_unpredictable(cost <= least, (cost, cell), (least, best));
            }
            (self.costs[at], self.cells[at]) = (least as u16, best as u32);
        }
        let (mut at, mut count) = (0, 0);
        while at < self.len {
            let cell = self.cells[at];
            at += usize::from(matches[cell as usize].len);
            (self.cells[at - 1], self.lasts[count]) = (cell, (at - 1) as u16);
            count += 1;
        }
        count
    }
}

/// A greedy parse under way.
#[derive(Clone, Copy)]
struct Walk {
    cell: usize,
    /// The next place in the text.
    at: usize,
}
