//! Finds every symbol in a text in one pass, as Aho and Corasick do: a walk of the trie that fails goes
//! on from the longest suffix of its bytes that is also a node.

use std::hint::select_unpredictable;

use super::book::MAX_WIDE_LEN;
use super::trie::{LABELS, ROOT, Trie};
use super::walk::{Automaton, Walk, WalkBuffer};

/// The bits that a [`Link`] has for a label. With all set, it is no node.
const LABEL_BITS: u32 = LABELS.ilog2() + 1;
const LABEL_MASK: u32 = (1 << LABEL_BITS) - 1;

/// A cell of the trie, with the cell of its suffix above its label.
#[derive(Clone, Copy)]
struct Link {
    base: u32,
    suffix_and_label: u32,
}

impl Link {
    #[inline(always)]
    fn has(self, label: u16) -> bool {
        self.suffix_and_label & LABEL_MASK == label.into()
    }

    #[inline(always)]
    fn suffix(self) -> usize {
        (self.suffix_and_label >> LABEL_BITS) as usize
    }
}

/// The symbols that some bytes end with. Bit `k` stands for the one of `k + 1` bytes.
#[derive(Clone, Copy, Default)]
pub struct Endings {
    pub all: u16,
    /// Those with short codes.
    pub short: u16,
}

/// The suffixes of each node of a trie.
pub struct Suffixes {
    links: Vec<Link>,
    endings: Vec<Endings>,
}

impl Suffixes {
    /// `is_short` tells whether the code of a tag has one byte rather than two.
    pub fn new(trie: &Trie, is_short: impl Fn(u16) -> bool) -> Self {
        let (cells, matches) = (trie.cells(), trie.matches());
        let unlinked = cells.iter().map(|cell| Link {
            base: cell.base,
            suffix_and_label: (ROOT as u32) << LABEL_BITS | u32::from(cell.label) & LABEL_MASK,
        });
        let (mut links, mut endings) =
            (Vec::from_iter(unlinked), vec![Endings::default(); cells.len()]);
        // A node's suffix is shorter than itself, so it is linked before it.
        let mut by_depth = [const { Vec::new() }; MAX_WIDE_LEN + 1];
        let mut by_base = vec![0; cells.len()];
        for (at, (cell, found)) in cells.iter().zip(matches).enumerate() {
            by_depth[usize::from(found.len + cell.rewind.unsigned_abs())].push(at as u32);
            by_base[cell.base as usize] = at as u32;
        }
        for (depth, nodes) in by_depth.iter().enumerate().skip(1) {
            for at in nodes.iter().map(|&at| at as usize) {
                let (cell, mut suffix) = (cells[at], ROOT);
                if depth > 1 {
                    let mut link = links[by_base[at - usize::from(cell.label)] as usize];
                    // The root's own cell has no label, and the root has a child for every one.
                    while !links[suffix].has(cell.label) {
                        link = links[link.suffix()];
                        suffix = link.base as usize + usize::from(cell.label);
                    }
                    links[at].suffix_and_label =
                        (suffix as u32) << LABEL_BITS | u32::from(cell.label);
                }
                let own = u16::from(cell.rewind == 0) << (depth - 1);
                let short = if is_short(matches[at].tag) { own } else { 0 };
                let inherited = endings[suffix];
                endings[at] = Endings { all: inherited.all | own, short: inherited.short | short };
            }
        }
        Self { links, endings }
    }

    /// The symbols that end where a walk has noted `cell`.
    #[inline(always)]
    pub fn endings(&self, cell: u32) -> Endings {
        self.endings[cell as usize]
    }
}

/// Notes, for each byte, the deepest node that ends with it.
impl Automaton for Suffixes {
    fn start(_: &WalkBuffer, at: usize) -> Walk {
        Walk { cell: ROOT, at }
    }

    /// `at` is the byte to follow. A step that fails notes a wrong cell, and a later one mends that.
    #[inline(always)]
    unsafe fn step(&self, buffer: &mut WalkBuffer, Walk { cell, at }: Walk) -> Walk {
        // SAFETY: labels are below `LABELS`, a trie has that many cells from every base, and a suffix
        // is one of its cells.
        unsafe {
            let (label, link) = (*buffer.text.get_unchecked(at), *self.links.get_unchecked(cell));
            let child = link.base as usize + usize::from(label);
            *buffer.cells.get_unchecked_mut(at) = child as u32;
            let goes_on = self.links.get_unchecked(child).has(label);
            let cell = select_unpredictable(goes_on, child, link.suffix());
            Walk { cell, at: at + usize::from(goes_on) }
        }
    }
}
