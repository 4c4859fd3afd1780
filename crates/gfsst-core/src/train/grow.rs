//! The FSST paper's round: parse, count neighbouring symbols, and keep what covers the most bytes.

use std::hint::select_unpredictable;

use super::draft::{Draft, Id, NONE};
use super::sample::Text;
use super::scratch;
use crate::codebook::{MAX_SYMBOL_LEN, MAX_SYMBOLS, Symbol};

/// A *unit* is a byte, whether or not it has a symbol, or 256 plus the place of a longer symbol.
const UNITS: usize = 512;
/// Candidates put in order. Some lose their hash slot, so there are more than a table holds.
const SHORTLIST: usize = 384;

#[derive(Default)]
pub(super) struct Grower {
    /// How often each unit follows each other. All zero between rounds.
    pair_counts: Vec<u16>,
    /// The cells of `pair_counts` that are not zero, since it is too large to scan.
    cells: Vec<u32>,
    /// Worth in the high half and a cell in the low half.
    candidates: Vec<u64>,
}

impl Grower {
    /// Replaces the symbols of `draft` with the best of them and of their concatenations.
    ///
    /// Returns `None` if `text` is long enough to show that nothing repeats. It is under 32 KiB.
    pub fn grow(&mut self, draft: &mut Draft, text: Text) -> Option<()> {
        let counts =
            scratch(&mut self.pair_counts, UNITS * UNITS).first_chunk_mut::<{ UNITS * UNITS }>()?;
        let cells = scratch(&mut self.cells, 2 * text.len() + 2);
        let mut used = 0;
        let mut add = |cells: &mut [u32], used: &mut usize, cell: usize, count: u16| {
            let cell = cell % (UNITS * UNITS);
            cells[*used] = cell as u32;
            *used += usize::from(counts[cell] == 0);
            counts[cell] += count;
        };

        let separator = usize::from(text.separator);
        let (mut at, mut previous) = (0, separator);
        while at < text.len() {
            let word = text.word(at);
            let found = draft.longest(word);
            let unit = select_unpredictable(
                found.len == 1,
                word as u8 as usize,
                256 + usize::from(found.id),
            );
            add(cells, &mut used, previous * UNITS + unit, 1);
            (at, previous) = (at + usize::from(found.len), unit);
        }

        let mut words = [0u64; UNITS];
        let mut lens = [1u8; UNITS];
        for unit in 0..256 {
            words[unit] = unit as u64;
            if let Some(symbol) = draft.get(unit as Id) {
                (words[256 + unit], lens[256 + unit]) = (symbol.word(), symbol.len() as u8);
            }
        }
        // A longer unit also counts as its first byte, so that symbols can grow by one.
        let mut unit_counts = [0u32; UNITS];
        for &cell in &cells[..used] {
            let cell = cell as usize % (UNITS * UNITS);
            let (unit, count) = (cell % UNITS, counts[cell]);
            unit_counts[unit] += u32::from(count);
        }
        let parsed = used;
        for index in 0..parsed {
            let cell = cells[index] as usize % (UNITS * UNITS);
            let unit = cell % UNITS;
            let count = counts[cell] * u16::from(unit >= 256);
            let first = (cell - unit + words[unit] as u8 as usize) % (UNITS * UNITS);
            cells[used] = first as u32;
            used += usize::from(counts[first] == 0);
            counts[first] += count;
        }

        let candidates = scratch(&mut self.candidates, 2 * text.len() + UNITS + 1);
        let least = ((text.len() * 5) >> 14).max(2) as u32;
        let mut len = 0;
        for &cell in &cells[..used] {
            let cell = cell as usize % (UNITS * UNITS);
            let (left, right, count) =
                (cell / UNITS, cell % UNITS, u32::from(std::mem::take(&mut counts[cell])));
            let joined = (lens[left] + lens[right]).min(MAX_SYMBOL_LEN as u8);
            candidates[len] = u64::from(count * u32::from(joined)) << 32 | cell as u64;
            len += usize::from(
                (count >= least) & (left != separator) & (right != separator) & (lens[left] < 8),
            );
        }
        for unit in (0..UNITS).filter(|&unit| unit != separator) {
            let weight = if unit < 256 { 8 } else { lens[unit].into() };
            candidates[len] =
                u64::from(unit_counts[unit] * weight) << 32 | (unit * UNITS + separator) as u64;
            len += usize::from(unit_counts[unit] >= if unit < 256 { 1 } else { least });
        }

        let dropped = len.saturating_sub(SHORTLIST);
        if dropped > 0 {
            candidates[..len].select_nth_unstable(dropped);
        }
        let shortlist = &mut candidates[dropped..len];
        shortlist.sort_unstable();
        Draft::ids().for_each(|id| draft.remove(id));
        let mut count = 0;
        for &candidate in shortlist.iter().rev() {
            let (left, right) = (candidate as usize / UNITS % UNITS, candidate as usize % UNITS);
            let (mut word, mut len) = (words[left], usize::from(lens[left]));
            if right != separator {
                word |= words[right] << (8 * len);
                len += usize::from(lens[right]);
            }
            let symbol = Symbol::new(word, len.min(MAX_SYMBOL_LEN))?;
            if count < MAX_SYMBOLS && draft.rival(symbol) == NONE {
                count += 1;
                draft.insert(count as Id, symbol);
            }
        }
        Some(())
    }
}
