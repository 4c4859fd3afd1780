//! Finds the symbols that start a text, with a double-array trie that is walked a byte at a time.
//!
//! The child of a node under byte `b` is the cell at the node's *base* plus `b`, if that cell's
//! *label* is `b`. No two nodes with children share a base, so a matching label proves that the
//! cell is this node's child.

use super::book::{MAX_WIDE_LEN, WideSymbol};

/// Added to a byte that starts a piece. Only the root has children with such labels.
pub const PIECE_START: u16 = 256;
/// Labels are below this. The root's children take that many cells, and the root the next.
pub const LABELS: usize = 512;
/// The root's cell.
pub const ROOT: usize = LABELS;
/// The base of every node with no children.
const LEAF_BASE: u32 = 1;
/// No base has this low byte. That leaves each free cell one byte label with which no walk can
/// reach it, and the GPU's cells have room for no wider label.
pub const UNUSED_BASE: u8 = 255;
/// A node with several children looks for room only this close to the end of the array. Nodes with
/// one child fill the gaps that are left.
const SEARCH_CELLS: usize = 24;

/// What a walk needs of a node.
#[derive(Clone, Copy)]
pub struct Cell {
    pub base: u32,
    pub label: u16,
    /// How far a walk that fails here must step back to the end of the longest symbol that it has
    /// passed. Zero or negative.
    pub rewind: i16,
}

/// The longest symbol on the way to a node.
#[derive(Clone, Copy, Default)]
pub struct Match {
    /// What the trie was given with the symbol.
    pub tag: u16,
    pub len: u16,
}

const FREE: Cell = Cell { base: LEAF_BASE, label: u16::MAX, rewind: 0 };

/// Symbols with a tag each.
pub struct Trie {
    cells: Vec<Cell>,
    matches: Vec<Match>,
}

impl Trie {
    /// The trie of `symbols`, which are sorted and distinct, and include every single byte.
    pub fn new(symbols: &[(WideSymbol, u16)]) -> Self {
        let nodes = list_nodes(symbols);
        let mut cells = Cells::new(nodes.len());
        // The base of each node's children, and the match that they inherit. The root is first.
        let mut parents = vec![(0, Match::default()); nodes.len()];
        let mut labels = Vec::new();
        for (number, node) in nodes.iter().enumerate().skip(1) {
            let (parent_base, inherited) = parents[node.parent as usize];
            let found = node.tag.map_or(inherited, |tag| Match { tag, len: node.depth.into() });
            assert!(found.len > 0, "a single byte is missing");
            let base = match nodes.get(number + 1).filter(|_| node.has_children) {
                None => LEAF_BASE,
                Some(only) if only.next_sibling == 0 => cells.take(&[only.label]),
                Some(first) => {
                    let next = |node: &&Node| {
                        (node.next_sibling != 0).then(|| &nodes[node.next_sibling as usize])
                    };
                    labels.clear();
                    labels
                        .extend(std::iter::successors(Some(first), next).map(|child| child.label));
                    cells.take(&labels)
                }
            };
            parents[number] = (base, found);
            let (at, trie) = (parent_base as usize + usize::from(node.label), &mut cells.trie);
            let rewind = found.len.cast_signed() - i16::from(node.depth);
            trie.cells[at] = Cell { base, label: node.label.into(), rewind };
            trie.matches[at] = found;
        }
        cells.finish()
    }

    /// The cells. At least [`LABELS`] cells follow every base, and no rewind goes back to where the
    /// walk began.
    pub fn cells(&self) -> &[Cell] {
        &self.cells
    }

    /// The match of each cell.
    pub fn matches(&self) -> &[Match] {
        &self.matches
    }

    /// The longest symbol that starts `bytes`.
    #[inline]
    pub fn longest(&self, bytes: &[u8]) -> Match {
        let cells = bytes.iter().scan(0, |base, &byte| {
            let at = *base + usize::from(byte);
            *base = self.cells[at].base as usize;
            (self.cells[at].label == byte.into()).then_some(at)
        });
        self.matches[cells.last().unwrap_or(ROOT)]
    }
}

/// A node before it has a cell. Its first child is the next node.
#[derive(Clone, Copy, Default)]
struct Node {
    parent: u32,
    /// Zero if there is none.
    next_sibling: u32,
    tag: Option<u16>,
    label: u8,
    depth: u8,
    has_children: bool,
}

/// The root and a node for each prefix of `symbols`, in sorted order.
fn list_nodes(symbols: &[(WideSymbol, u16)]) -> Vec<Node> {
    let mut nodes = Vec::with_capacity(3 * symbols.len());
    nodes.push(Node::default());
    let (mut path, mut last) = ([0; MAX_WIDE_LEN + 1], None);
    for &(symbol, tag) in symbols {
        let (shared, bytes) = (last.map_or(0, |last| symbol.shared_len(last)), symbol.padded());
        let has_sibling = last.is_some_and(|last: WideSymbol| shared < last.len());
        let sibling = if has_sibling { path[shared + 1] } else { 0 };
        nodes[sibling as usize].next_sibling = nodes.len() as u32;
        nodes[path[shared] as usize].has_children = true;
        for depth in shared + 1..=symbol.len() {
            path[depth] = nodes.len() as u32;
            nodes.push(Node {
                parent: path[depth - 1],
                next_sibling: 0,
                tag: (depth == symbol.len()).then_some(tag),
                label: bytes[depth - 1],
                depth: depth as u8,
                has_children: depth < symbol.len(),
            });
        }
        last = Some(symbol);
    }
    nodes
}

/// A trie whose cells are being handed out.
struct Cells {
    trie: Trie,
    /// `taken` has a bit for each cell in use, and `bases` has one for each position that is some
    /// node's base.
    taken: Vec<u64>,
    bases: Vec<u64>,
    /// No cell before this is worth trying.
    first_free: usize,
    /// No cell from here on is taken.
    end: usize,
}

impl Cells {
    fn new(nodes: usize) -> Self {
        let trie = Trie { cells: Vec::new(), matches: Vec::new() };
        let (first_free, end) = (ROOT + 1, ROOT + 1 + SEARCH_CELLS);
        let mut cells = Self { trie, taken: Vec::new(), bases: Vec::new(), first_free, end };
        cells.grow(nodes + nodes / 4 + 3 * LABELS);
        cells
    }

    fn grow(&mut self, len: usize) {
        self.trie.cells.resize(len, FREE);
        self.trie.matches.resize(len, Match::default());
        self.taken.resize(len / 64, 0);
        self.bases.resize(len / 64, 0);
        let unused = self.bases.iter_mut().skip(usize::from(UNUSED_BASE / 64)).step_by(256 / 64);
        unused.for_each(|bits| *bits |= 1 << (UNUSED_BASE % 64));
    }

    /// Finds a base at which children with the rising `labels` fit, and takes their cells.
    #[inline(always)]
    fn take(&mut self, labels: &[u8]) -> u32 {
        /// Bases that are tried at once.
        const TRIED: usize = 56;
        // Whole words are loaded, as a load across a recent store would have to wait for it.
        let bits_from = |bits: &[u64], at: usize| {
            bits[at / 64] >> (at % 64) | bits[at / 64 + 1] << 1 << (!at % 64)
        };
        if self.trie.cells.len() < self.end + 2 * LABELS {
            self.grow(self.end + self.end / 4 + 2 * LABELS);
        }
        let from = match labels {
            [_] => self.first_free.max(self.end - LABELS),
            _ => self.first_free.max(self.end.saturating_sub(SEARCH_CELLS + 256)),
        };
        let mut base = from - usize::from(labels[0]);
        loop {
            let blocked = labels.iter().fold(bits_from(&self.bases, base), |blocked, &label| {
                blocked | bits_from(&self.taken, base + usize::from(label))
            });
            let skipped = (blocked.trailing_ones() as usize).min(TRIED);
            base += skipped;
            if skipped < TRIED {
                break;
            }
        }
        self.bases[base / 64] |= 1 << (base % 64);
        for cell in labels.iter().map(|&label| base + usize::from(label)) {
            self.taken[cell / 64] |= 1 << (cell % 64);
            self.end = self.end.max(cell + 1);
        }
        if labels.len() == 1 {
            // Later searches start near here, since the free cells that this one skipped would
            // mostly not suit them either.
            self.first_free = (base + usize::from(labels[0])).saturating_sub(TRIED / 2).max(from);
        }
        base as u32
    }

    fn finish(mut self) -> Trie {
        self.grow(self.end + LABELS);
        let Trie { cells, matches } = &mut self.trie;
        for (byte, label) in (PIECE_START..2 * PIECE_START).enumerate() {
            assert!(matches[byte].len == 1, "a single byte is missing");
            (cells[usize::from(label)], matches[usize::from(label)]) =
                (Cell { label, ..cells[byte] }, matches[byte]);
        }
        cells[ROOT].base = 0;
        self.trie
    }
}
