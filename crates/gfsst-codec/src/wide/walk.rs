//! The greedy parse of a span. It is split among several walks of the trie, which take turns so
//! that their cache misses overlap, and never branch on the text.

use std::hint::select_unpredictable;

use bytemuck::Zeroable;

use super::trie::{Cell, PIECE_START, ROOT, Trie};
use crate::arch::Isa;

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
    /// The cell that each byte leads to within its symbol. Only first bytes lead below `LABELS`.
    pub cells: [u32; SPAN_ROOM],
    /// The constants 1 and `ROOT` for [`Self::step_x86`], since x86's conditional move takes a
    /// memory operand but no immediate.
    #[cfg(target_arch = "x86_64")]
    outcomes: [usize; 2],
}

#[derive(Clone, Copy)]
struct Walk {
    cell: usize,
    /// The next place in the text.
    at: usize,
}

impl WalkBuffer {
    /// Fills `cells` for `len` bytes of whole pieces, and for the start of a piece after them.
    pub fn walk(&mut self, trie: &Trie, len: usize, isa: Isa) {
        let cuts: [usize; WALKS + 1] = std::array::from_fn(|walk| {
            let from = len * walk / WALKS;
            from + self.text[from..].iter().take_while(|&&label| label < PIECE_START).count()
        });
        let mut walks = std::array::from_fn(|walk| Walk { cell: ROOT, at: cuts[walk] });
        // A walk is done once it has passed the first byte of the next walk's text, since it cannot
        // rewind across the start of a piece.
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
                return;
            }
            match isa.kind() {
                crate::arch::IsaKind::Portable => self.take_turns::<false>(trie, &mut walks, steps),
                #[cfg(target_arch = "x86_64")]
                _ => self.take_turns::<true>(trie, &mut walks, steps),
            }
        }
    }

    /// Moves each walk `steps` times.
    #[inline(never)]
    fn take_turns<const IS_X86: bool>(
        &mut self,
        trie: &Trie,
        walks: &mut [Walk; WALKS],
        steps: usize,
    ) {
        assert!(walks.iter().all(|walk| walk.at + steps <= SPAN_ROOM));
        let (cells, mut moved) = (trie.cells(), *walks);
        #[cfg(target_arch = "x86_64")]
        {
            self.outcomes = [1, ROOT];
        }
        for _ in 0..steps {
            for walk in &mut moved {
                // SAFETY: the walk came from the root, and a step adds at most one to its place.
                *walk = unsafe {
                    match IS_X86 {
                        #[cfg(target_arch = "x86_64")]
                        true => self.step_x86(cells, *walk),
                        _ => self.step(cells, *walk),
                    }
                };
            }
        }
        *walks = moved;
    }

    /// Follows one byte, or else rewinds to the end of the longest symbol and starts again.
    ///
    /// A step that fails, or that is later rewound, writes a wrong cell. The walk overwrites it
    /// when it passes that position again.
    ///
    /// # Safety
    ///
    /// `walk` is within the text, and has come by such steps from the root of the trie of `cells`.
    #[inline(always)]
    unsafe fn step(&mut self, cells: &[Cell], Walk { cell, at }: Walk) -> Walk {
        // SAFETY: labels are below `LABELS`, and a trie has that many cells from every base. No cell
        // rewinds further than the walk came since the root.
        unsafe {
            let (label, node) = (*self.text.get_unchecked(at), cells.get_unchecked(cell));
            let child = node.base as usize + usize::from(label);
            *self.cells.get_unchecked_mut(at) = child as u32;
            let goes_on = cells.get_unchecked(child).label == label;
            let at = at.wrapping_add_signed(select_unpredictable(goes_on, 1, node.rewind.into()));
            Walk { cell: select_unpredictable(goes_on, child, ROOT), at }
        }
    }

    /// As [`Self::step`], in half the instructions that the compiler needs. It makes a whole column
    /// encode 8% faster.
    #[cfg(target_arch = "x86_64")]
    #[inline(always)]
    unsafe fn step_x86(&mut self, cells: &[Cell], Walk { mut cell, mut at }: Walk) -> Walk {
        use std::mem::offset_of;
        const _: () = assert!(size_of::<Cell>() == 8);
        // SAFETY: these are the accesses of `step`, and one each of `outcomes`.
        unsafe {
            std::arch::asm!(
                "movsx {moved}, word ptr [{cells} + 8 * {cell} + {REWIND}]",
                "mov {cell:e}, dword ptr [{cells} + 8 * {cell} + {BASE}]",
                "movzx {label:e}, word ptr [{trail} + 2 * {at} + {TEXT}]",
                "add {cell:e}, {label:e}",
                "mov dword ptr [{trail} + 4 * {at} + {CELLS}], {cell:e}",
                "cmp word ptr [{cells} + 8 * {cell} + {LABEL}], {label:x}",
                "cmove {moved}, qword ptr [{trail} + {OUTCOMES}]",
                "cmovne {cell}, qword ptr [{trail} + {OUTCOMES} + 8]",
                "add {at}, {moved}",
                cell = inout(reg) cell,
                at = inout(reg) at,
                cells = in(reg) cells.as_ptr(),
                trail = in(reg) std::ptr::from_mut(self),
                moved = out(reg) _,
                label = out(reg) _,
                BASE = const offset_of!(Cell, base),
                LABEL = const offset_of!(Cell, label),
                REWIND = const offset_of!(Cell, rewind),
                TEXT = const offset_of!(Self, text),
                CELLS = const offset_of!(Self, cells),
                OUTCOMES = const offset_of!(Self, outcomes),
                options(nostack),
            );
        }
        Walk { cell, at }
    }
}
