//! Runs a span through a trie. It is split among several walks, which take turns so that their cache
//! misses overlap, and never branch on the text.

use std::hint::select_unpredictable;

use bytemuck::Zeroable;

use super::trie::{PIECE_START, Trie};

/// The length of a span's arrays: a power of two that holds the text, a vector past it, and a spare
/// area for finished walks to run in.
pub const SPAN_ROOM: usize = 32 << 10;
/// The most steps that walks take before checking which of them have finished.
pub const MOST_STEPS: usize = 1024;
/// How many walks take turns. Eight are enough for their loads to overlap, and twelve were no
/// faster.
const WALKS: usize = 8;

/// A span's text, and the trie cell that each of its bytes leads to.
#[derive(Zeroable)]
pub struct WalkBuffer {
    /// The bytes as labels, all below `LABELS`.
    pub text: [u16; SPAN_ROOM],
    /// The cell that the last walk has noted for each byte.
    pub cells: [u32; SPAN_ROOM],
}

/// A cell of the trie, and the place in the text whose cell the next step notes.
#[derive(Clone, Copy)]
pub struct Walk {
    pub cell: usize,
    pub at: usize,
}

/// A way to walk a trie. No walk goes back across the start of a piece.
pub trait Automaton {
    /// The walk from `at`, where a piece starts.
    fn start(buffer: &WalkBuffer, at: usize) -> Walk;

    /// Notes a cell, and moves on by at most one byte.
    ///
    /// # Safety
    ///
    /// `walk` has come from [`Self::start`] by such steps, and its place and the next are in the text.
    unsafe fn step(&self, buffer: &mut WalkBuffer, walk: Walk) -> Walk;
}

impl WalkBuffer {
    /// Cuts `len` bytes of whole pieces into `N - 1` stretches of whole pieces, of about one length.
    pub fn cuts<const N: usize>(&self, len: usize) -> [usize; N] {
        let mut cut = 0;
        std::array::from_fn(|number| {
            cut = cut.max(len * number / (N - 1));
            cut += self.text[cut..].iter().take_while(|&&label| label < PIECE_START).count();
            cut
        })
    }

    /// Fills `cells` for `len` bytes of whole pieces, and for the start of a piece after them.
    pub fn walk<A: Automaton>(&mut self, automaton: &A, len: usize) {
        let cuts: [usize; WALKS + 1] = self.cuts(len);
        let mut walks = std::array::from_fn(|walk| A::start(self, cuts[walk]));
        // A walk is done once it has passed the first byte of the next walk's text.
        let mut is_done = [false; WALKS];
        loop {
            let mut steps = MOST_STEPS;
            for ((walk, is_done), end) in walks.iter_mut().zip(&mut is_done).zip(&cuts[1..]) {
                *is_done |= walk.at > *end;
                match is_done {
                    true => *walk = A::start(self, SPAN_ROOM - 1 - MOST_STEPS),
                    false => steps = steps.min(end + 1 - walk.at),
                }
            }
            if is_done == [true; WALKS] {
                return;
            }
            self.take_turns(automaton, &mut walks, steps);
        }
    }

    /// Moves each walk `steps` times.
    #[inline(never)]
    fn take_turns(&mut self, automaton: &impl Automaton, walks: &mut [Walk; WALKS], steps: usize) {
        assert!(walks.iter().all(|walk| walk.at + steps < SPAN_ROOM));
        let mut moved = *walks;
        for _ in 0..steps {
            for walk in &mut moved {
                // SAFETY: a step adds at most one to its place.
                *walk = unsafe { automaton.step(self, *walk) };
            }
        }
        *walks = moved;
    }
}

/// The greedy parse. It notes the cell that each byte leads to within its symbol, so only first bytes
/// get one below `LABELS`.
impl Automaton for Trie {
    fn start(buffer: &WalkBuffer, at: usize) -> Walk {
        Walk { cell: buffer.text[at].into(), at }
    }

    /// Follows the byte after `at`, or else rewinds to the end of the longest symbol and starts another
    /// there. A step that is later rewound leaves a wrong cell, which the walk mends as it passes again.
    #[inline(always)]
    unsafe fn step(&self, buffer: &mut WalkBuffer, Walk { cell, at }: Walk) -> Walk {
        let (text, cells) = (&buffer.text, self.cells());
        // SAFETY: labels are below `LABELS`, and a trie has that many cells from every base. No cell
        // rewinds further than the walk came since the root.
        unsafe {
            *buffer.cells.get_unchecked_mut(at) = cell as u32;
            let (label, node) = (*text.get_unchecked(at + 1), cells.get_unchecked(cell));
            let child = node.base as usize + usize::from(label);
            let rewound = at.wrapping_add_signed(node.rewind.into());
            // The root has a child for every label, in the cell of that number.
            let first = usize::from(*text.get_unchecked(rewound + 1));
            let goes_on = cells.get_unchecked(child).label == label;
            let cell = select_unpredictable(goes_on, child, first);
            Walk { cell, at: select_unpredictable(goes_on, at, rewound) + 1 }
        }
    }
}
