//! Cuts rows into symbols, a *span* of some thousands of bytes at a time.
//!
//! A row is first cut every `ROW_PIECE_LEN` bytes into *pieces*, which no symbol crosses.

use bytemuck::Zeroable;

use super::shortest::Shortest;
use super::suffixes::Suffixes;
use super::trie::{LABELS, PIECE_START, Trie};
use super::walk::{MOST_STEPS, SPAN_ROOM, WalkBuffer};
use crate::arch::{Isa, prefetch, vectorised, with_masks};
use crate::geometry::ROW_PIECE_LEN;
use crate::memory::{Kept, with_kept};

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
    /// The address of the text after the span, which is prefetched.
    next_text: usize,
    shortest: Shortest,
    /// The text as it was before the shortest parse cut it into symbols.
    uncut_text: [u16; SPAN_ROOM],
}

/// Where an encoder collects the codes of a span.
#[derive(Zeroable)]
pub struct Staging {
    pub codes: [u8; 2 * SPAN_ROOM + 1],
    /// For each place where a symbol starts, the bytes of codes before it.
    pub before: [u16; SPAN_ROOM],
}

/// Runs `work` with this thread's span. Making one would cost more than parsing a few rows.
pub fn with_span<T>(work: impl FnOnce(&mut Span, &mut Staging) -> T) -> T {
    thread_local!(static SPAN: Kept<(Span, Staging)> = const { Kept::new(None) });
    with_kept(&SPAN, |(span, staging)| work(span, staging))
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
        self.next_text = bytes[start + self.len..].as_ptr().addr();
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
    /// The parse is the shortest if the trie's `suffixes` are given, and else the greedy one.
    #[inline(always)]
    pub fn parse(
        &mut self,
        (trie, suffixes): (&Trie, Option<&Suffixes>),
        isa: Isa,
        mut visit: impl FnMut(usize, bool, u16),
    ) {
        if let Some(suffixes) = suffixes {
            self.uncut_text[..self.len].copy_from_slice(&self.buffer.text[..self.len]);
            self.shortest.cut(&mut self.buffer, self.len, suffixes);
        }
        self.buffer.walk(trie, self.len);
        let (count, matches, mut at) = (self.list_lasts(isa), trie.matches(), 0);
        let text = if suffixes.is_some() { &self.uncut_text } else { &self.buffer.text };
        for last in self.last_bytes[..count].iter().map(|&last| usize::from(last) % SPAN_ROOM) {
            let tag = matches[self.buffer.cells[last] as usize].tag;
            visit(at, text[at % SPAN_ROOM] >= PIECE_START, tag);
            at = last + 1;
        }
    }

    /// Lists where each symbol of the greedy walk ends, and returns how many symbols there are.
    fn list_lasts(&mut self, isa: Isa) -> usize {
        with_masks(
            isa,
            #[inline(always)]
            |masks| {
                let (mut count, nexts) = (0, self.buffer.cells[1..].as_chunks::<64>().0);
                for (at, nexts) in (0..self.len).step_by(64).zip(nexts) {
                    prefetch(std::ptr::without_provenance(self.next_text.wrapping_add(at)), 1);
                    let lasts = masks.of(|place| (nexts[place] as i32) < LABELS as i32)
                        & u64::MAX >> (64 - (self.len - at).min(64));
                    let places = self.last_bytes[count..].first_chunk_mut();
                    masks.list(lasts, at as u16, places.expect("the arrays have room to spare"));
                    count += lasts.count_ones() as usize;
                }
                count
            },
        )
    }
}
