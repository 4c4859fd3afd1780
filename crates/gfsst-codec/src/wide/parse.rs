//! Cuts rows into symbols, a *span* of some thousands of bytes at a time.
//!
//! A row is first cut every `ROW_PIECE_LEN` bytes into *pieces*, which no symbol crosses.

use std::cell::RefCell;
use std::hint::select_unpredictable;

use bytemuck::Zeroable;

use super::trie::{LABELS, PIECE_START, ROOT, Trie};
use super::walk::{MOST_STEPS, SPAN_ROOM, WalkBuffer};
use crate::arch::{Isa, vectorised};
use crate::geometry::ROW_PIECE_LEN;

/// The most bytes in a span. At two bytes of codes for each, offsets in its codes still fit 16
/// bits.
pub const SPAN_LEN: usize = 30 << 10;
const _: () = assert!(SPAN_LEN + 64 + MOST_STEPS <= SPAN_ROOM);

/// Which of the ways to cut a piece into symbols is taken.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Parse {
    /// The longest symbol at each place.
    Greedy,
    /// The cut with the fewest bytes of codes. Of several such, the one with the longest symbol at
    /// each position.
    Shortest,
}

/// Whole pieces of rows, and working memory to parse them.
#[derive(Zeroable)]
pub struct Span {
    buffer: WalkBuffer,
    len: usize,
    /// The place of each symbol's last byte.
    last_bytes: [u16; SPAN_ROOM],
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
    /// Loads as many whole pieces as fit, from byte `start` of `bytes` on. `ends` are the rising
    /// ends of the rows from there.
    ///
    /// Returns how many bytes it took, and how many rows end within them.
    pub fn load(&mut self, bytes: &[u8], start: usize, ends: &[usize]) -> (usize, usize) {
        let rows = ends.partition_point(|&end| end - start <= SPAN_LEN);
        self.len = ends[..rows].last().map_or(0, |end| end - start);
        if rows < ends.len() {
            self.len += (SPAN_LEN - self.len) / ROW_PIECE_LEN * ROW_PIECE_LEN;
        }
        let labels = self.buffer.text.iter_mut().zip(&bytes[start..start + self.len]);
        vectorised(
            #[inline(always)]
            || labels.for_each(|(label, &byte)| *label = byte.into()),
        );
        self.buffer.text[self.len] = PIECE_START;
        let (mut piece, mut lens) = (0, 0);
        for end in ends[..rows].iter().map(|end| end - start) {
            self.buffer.text[piece % SPAN_ROOM] |= PIECE_START;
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
        (start..end)
            .step_by(ROW_PIECE_LEN)
            .for_each(|piece| self.buffer.text[piece] |= PIECE_START);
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
                self.buffer.walk(trie, self.len, isa);
                self.list_lasts(isa)
            }
            Parse::Shortest => self.list_shortest(trie, cost),
        };
        let (matches, mut at) = (trie.matches(), 0);
        for last in self.last_bytes[..count].iter().map(|&last| usize::from(last) % SPAN_ROOM) {
            let tag = matches[self.buffer.cells[last] as usize].tag;
            visit(at, self.buffer.text[at % SPAN_ROOM] >= PIECE_START, tag);
            at = last + 1;
        }
    }

    /// Lists where each symbol of the greedy walk ends, and returns how many symbols there are.
    fn list_lasts(&mut self, isa: Isa) -> usize {
        match isa.kind() {
            #[cfg(target_arch = "x86_64")]
            // SAFETY: an `Isa` proves that the CPU has its instructions.
            crate::arch::IsaKind::Avx512 => unsafe { self.list_lasts_avx512() },
            _ => self.buffer.cells[1..=self.len].iter().zip(0..).fold(0, |count, (&next, at)| {
                self.last_bytes[count % SPAN_ROOM] = at;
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
        let (mut count, nexts) = (0, self.buffer.cells[1..].as_chunks::<32>().0);
        for (at, &nexts) in (0..self.len).step_by(32).zip(nexts) {
            let [low, high] = must_cast::<_, [__m512i; 2]>(nexts).map(|nexts| {
                u32::from(_mm512_cmplt_epu32_mask(nexts, _mm512_set1_epi32(LABELS as i32)))
            });
            let last_bytes = _bzhi_u32(low | high << 16, (self.len - at).min(32) as u32);
            let listed: [u16; 32] = must_cast(_mm512_maskz_compress_epi16(last_bytes, places));
            self.last_bytes[count..][..32].copy_from_slice(&listed);
            count += last_bytes.count_ones() as usize;
            places = _mm512_add_epi16(places, _mm512_set1_epi16(32));
        }
        count
    }

    /// Finds the shortest parse by dynamic programming from the end. Lists where each symbol ends
    /// and its trie cell there, and returns how many symbols there are.
    fn list_shortest(&mut self, trie: &Trie, cost: impl Fn(u16) -> usize) -> usize {
        let matches = trie.matches();
        self.costs[self.len] = 0;
        for at in (0..self.len).rev() {
            let (mut least, mut best) = (usize::MAX, ROOT);
            // A node that is not a symbol has its ancestor's match, and trying that again is
            // harmless.
            for cell in trie.walk(self.buffer.text[at..].iter().copied()) {
                let rest = self.costs[(at + usize::from(matches[cell].len)) % SPAN_ROOM];
                let cost = cost(matches[cell].tag) + usize::from(rest);
                (least, best) = select_unpredictable(cost <= least, (cost, cell), (least, best));
            }
            (self.costs[at], self.buffer.cells[at]) = (least as u16, best as u32);
        }
        let (mut at, mut count) = (0, 0);
        while at < self.len {
            let cell = self.buffer.cells[at];
            at += usize::from(matches[cell as usize].len);
            (self.buffer.cells[at - 1], self.last_bytes[count]) = (cell, (at - 1) as u16);
            count += 1;
        }
        count
    }
}
