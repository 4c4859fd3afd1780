//! Writes the codes of rows under a wide table.

use once_cell::race::OnceBox;

use super::book::{WideBook, is_short};
use super::parse::{Parse, Staging, with_span};
use super::suffixes::Suffixes;
use super::trie::{Trie, UNUSED_BASE};
use super::walk::SPAN_ROOM;
use crate::Result;
use crate::arch::Isa;
use crate::memory::{append, reserve};

/// A table's look-up structure for encoding, shared by threads.
pub struct WideEncoder {
    trie: Trie,
    /// Made for the first shortest parse.
    suffixes: OnceBox<Suffixes>,
    pages: u8,
    isa: Isa,
}

/// A cell of the trie as the GPU stores it. The GPU knows where pieces start, so its labels need
/// only one byte.
///
/// The root's base is zero. A child is at its parent's base plus its label.
pub struct ByteCell {
    /// The base of its children.
    pub base: u32,
    /// The byte that leads here. In a cell that is no node, it is one that no walk can come with.
    pub label: u8,
    /// How far a walk that fails here must step back to the end of the longest symbol that it has
    /// passed. Zero or negative.
    pub rewind: i8,
    /// That symbol's code, with its first byte lowest.
    pub code: u16,
}

impl WideEncoder {
    pub(super) fn new(book: &WideBook, isa: Isa) -> Self {
        let mut codes: Vec<_> = book.codes().collect();
        // Of two codes for one symbol, the first stays.
        codes.sort_by_key(|&(symbol, _)| symbol);
        codes.dedup_by_key(|&mut (symbol, _)| symbol);
        Self { trie: Trie::new(&codes), suffixes: OnceBox::new(), pages: book.pages(), isa }
    }

    /// First bytes below this have a second.
    pub fn pages(&self) -> u8 {
        self.pages
    }

    /// The trie. There are 256 cells from each one's base.
    pub fn cells(&self) -> impl ExactSizeIterator<Item = ByteCell> {
        let cells = self.trie.cells().iter().zip(self.trie.matches()).enumerate();
        cells.map(|(at, (cell, found))| ByteCell {
            base: cell.base,
            label: cell.label.try_into().unwrap_or((at as u8).wrapping_sub(UNUSED_BASE)),
            rewind: cell.rewind as i8,
            code: found.tag,
        })
    }

    /// Appends the codes of the rows between consecutive `bounds`, which rise within `bytes`.
    ///
    /// Pushes the length of `codes` to `ends` after each row. Fails only if memory is refused.
    pub fn encode_rows(
        &self,
        parse: Parse,
        bytes: &[u8],
        bounds: &[usize],
        codes: &mut Vec<u8>,
        ends: &mut Vec<usize>,
    ) -> Result<()> {
        let Some((&(mut start), mut rows)) = bounds.split_first() else { return Ok(()) };
        reserve(ends, rows.len())?;
        let pages = self.pages;
        let is_short = move |code| is_short(code, pages);
        let suffixes = (parse == Parse::Shortest)
            .then(|| self.suffixes.get_or_init(|| Box::new(Suffixes::new(&self.trie, is_short))));
        with_span(|span, Staging { codes: staged, before }| {
            while !rows.is_empty() {
                let (len, ended) = span.load(bytes, start, rows);
                let mut written = 0;
                span.parse((&self.trie, suffixes), self.isa, |at, _, code| {
                    before[at % SPAN_ROOM] = written as u16;
                    staged[written % (2 * SPAN_ROOM)..][..2].copy_from_slice(&code.to_le_bytes());
                    written += 2 - usize::from(is_short(code));
                });
                before[len] = written as u16;
                let base = codes.len();
                let code_end = |end: &usize| base + usize::from(before[(end - start) % SPAN_ROOM]);
                ends.extend(rows[..ended].iter().map(code_end));
                append(codes, &staged[..written])?;
                (start, rows) = (start + len, &rows[ended..]);
            }
            Ok(())
        })
    }
}
