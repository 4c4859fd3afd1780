//! The FSST paper's round: parse, count neighbouring symbols, and keep what covers the most bytes.

use std::hint::select_unpredictable;

use super::draft::{Draft, NONE};
use super::sample::Text;
use super::scratch;
use crate::codebook::{HASH_SLOTS, MAX_SYMBOL_LEN, MAX_SYMBOLS, Symbol, hash_slot};

/// A *unit* is a byte, whether or not it has a symbol, or 256 plus the place of a longer symbol.
const UNITS: usize = 512;
/// A *cell* stands for one unit followed by another.
const CELLS: usize = UNITS * UNITS;
/// Parts of the text parsed in turn, so that one's look-ups overlap with the others'.
const LANES: usize = 4;

#[derive(Default)]
pub(super) struct Grower {
    /// All zero between rounds.
    counts: Vec<u16>,
    cells: Vec<u32>,
    steps: Vec<[u16; LANES]>,
    /// Worth in the high half, and in the low half a cell; a unit alone is followed by the separator.
    candidates: Vec<u64>,
}

/// How often each cell occurs, with a list of those that do, since there are too many to scan.
struct Tally<'a> {
    unit_counts: [u16; UNITS],
    counts: &'a mut [u16; CELLS],
    cells: &'a mut [u32],
    used: usize,
}

impl Tally<'_> {
    #[inline(always)]
    fn add(&mut self, cell: usize, times: u16) {
        let count = &mut self.counts[cell % CELLS];
        self.cells[self.used] = cell as u32;
        self.used += usize::from(*count == 0);
        *count += times;
    }

    fn add_steps(&mut self, steps: &[[u16; LANES]], separator: u8) {
        let mut previous = [separator.into(); LANES];
        for step in steps {
            for (&left, &right) in previous.iter().zip(step) {
                self.unit_counts[usize::from(right) % UNITS] += 1;
                self.add(usize::from(left) * UNITS + usize::from(right), 1);
            }
            previous = *step;
        }
    }

    /// Counts each longer unit on the right as its first byte too, so that symbols can grow by one.
    fn add_first_bytes(&mut self, units: &Units) {
        for index in 0..self.used {
            let cell = self.cells[index] as usize % CELLS;
            let unit = cell % UNITS;
            let first =
                select_unpredictable(unit < 256, unit, usize::from(units.words[unit] as u8));
            self.add(cell - unit + first, self.counts[cell] * u16::from(unit >= 256));
        }
    }

    /// Zeroes the counts, and returns how many `candidates` it made of them.
    fn drain(self, units: &Units, text: Text, candidates: &mut [u64]) -> usize {
        let mut len = 0;
        let mut offer = |cell: usize, count: u16, weight: u8, is_fit: bool| {
            candidates[len] = (u64::from(count) * u64::from(weight)) << 32 | cell as u64;
            len += usize::from(is_fit);
        };
        // Rarer strings are mostly chance, or do not pay for their room in the table.
        let chance = ((5 * text.len()) >> 14).max(2) as u16;
        let least: [u16; MAX_SYMBOL_LEN + 1] =
            std::array::from_fn(|len| chance.max(3 * text.price(len) as u16 / 2));
        for &cell in &self.cells[..self.used] {
            let cell = cell as usize % CELLS;
            let count = std::mem::take(&mut self.counts[cell]);
            let (left, right) = (units.lens[cell / UNITS], units.lens[cell % UNITS]);
            let joined = (left + right).min(MAX_SYMBOL_LEN as u8);
            let is_new = (left > 0) & (joined > left);
            offer(cell, count, 4 * joined, is_new & (count >= least[usize::from(joined)]));
        }
        for (unit, (count, len)) in self.unit_counts.into_iter().zip(units.lens).enumerate() {
            // Weights are in quarter bytes. Single bytes weigh the most, as an escape takes two
            // bytes, and short symbols get a little extra, as they fill the gaps between long ones.
            let (weight, least) =
                if len == 1 { (32, 1) } else { (3 * len + 4, least[usize::from(len)]) };
            let cell = unit * UNITS + usize::from(text.separator);
            offer(cell, count, weight, (len > 0) & (count >= least));
        }
        len
    }
}

/// Parses `text` greedily in [`LANES`] parts, and fills a row of `steps` with a unit from each.
///
/// A part that has ended gives separators. Returns the rows filled.
fn parse<'a>(draft: &Draft, text: Text, steps: &'a mut [[u16; LANES]]) -> &'a [[u16; LANES]] {
    let ends: [usize; LANES] = std::array::from_fn(|lane| (lane + 1) * text.len() / LANES);
    let mut places: [usize; LANES] = std::array::from_fn(|lane| lane * text.len() / LANES);
    let mut count = 0;
    while places.iter().zip(&ends).fold(false, |any, (at, end)| any | (at < end)) {
        for ((at, end), unit) in places.iter_mut().zip(ends).zip(&mut steps[count]) {
            let word = text.word(*at);
            let found = draft.longest(word);
            let (byte, symbol) = (u16::from(word as u8), 256 + u16::from(found.id));
            let found_unit = select_unpredictable(found.len == 1, byte, symbol);
            *unit = select_unpredictable(*at < end, found_unit, text.separator.into());
            *at = end.min(*at + usize::from(found.len));
        }
        count += 1;
    }
    &steps[..count]
}

/// The bytes of each unit. The separator has none.
struct Units {
    words: [u64; UNITS],
    lens: [u8; UNITS],
}

impl Units {
    fn new(draft: &Draft, separator: u8) -> Self {
        let mut units = Self { words: std::array::from_fn(|unit| unit as u64), lens: [1; UNITS] };
        (units.words[usize::from(separator)], units.lens[usize::from(separator)]) = (0, 0);
        for (id, symbol) in Draft::ids().filter_map(|id| Some((usize::from(id), draft.get(id)?))) {
            (units.words[256 + id], units.lens[256 + id]) = (symbol.word(), symbol.len() as u8);
        }
        units
    }

    /// As much of the two units of `cell` as a symbol holds.
    fn join(&self, cell: usize) -> (u64, usize) {
        let (left, right) = (cell / UNITS % UNITS, cell % UNITS);
        let word =
            self.words[left] | self.words[right].unbounded_shl(8 * u32::from(self.lens[left]));
        (word, usize::from(self.lens[left] + self.lens[right]).min(MAX_SYMBOL_LEN))
    }
}

impl Grower {
    /// Replaces the symbols of `draft` with the best of them and of their concatenations.
    ///
    /// Returns whether `text`, which is under 64 KiB, looks like random bytes.
    pub fn grow(&mut self, draft: &mut Draft, text: Text) -> bool {
        let most_cells = 2 * (text.len() + LANES) + 1;
        let mut tally = Tally {
            unit_counts: [0; UNITS],
            counts: &mut scratch(&mut self.counts, CELLS).as_chunks_mut().0[0],
            cells: scratch(&mut self.cells, most_cells),
            used: 0,
        };
        let steps = parse(draft, text, scratch(&mut self.steps, text.len().div_ceil(LANES)));
        tally.add_steps(steps, text.separator);
        let is_random = looks_random(text.len(), tally.used);

        let units = Units::new(draft, text.separator);
        tally.add_first_bytes(&units);
        let candidates = scratch(&mut self.candidates, most_cells + UNITS);
        let len = tally.drain(&units, text, candidates);
        let len = settle_slots(&units, &mut candidates[..len]);
        refill(draft, &units, &mut candidates[..len]);
        is_random
    }
}

/// Leaves the worthiest long candidate of each hash slot, and returns how many of all are left.
fn settle_slots(units: &Units, candidates: &mut [u64]) -> usize {
    let (mut best, mut best_words) = ([0u64; HASH_SLOTS], [0u64; HASH_SLOTS]);
    let mut len = 0;
    for index in 0..candidates.len() {
        let candidate = candidates[index];
        let (word, symbol_len) = units.join(candidate as usize);
        candidates[len] = candidate;
        len += usize::from(symbol_len <= 2);
        let (best, best_word) = (&mut best[hash_slot(word)], &mut best_words[hash_slot(word)]);
        // Pairs that are cut short can make the same symbol.
        let same = select_unpredictable((symbol_len == 8) & (*best_word == word), *best >> 32, 0);
        let candidate = select_unpredictable(symbol_len > 2, candidate + (same << 32), 0);
        *best_word = select_unpredictable(candidate > *best, word, *best_word);
        *best = candidate.max(*best);
    }
    for candidate in best {
        if let Some(place) = candidates.get_mut(len) {
            *place = candidate;
        }
        len += usize::from(candidate > 0);
    }
    len
}

/// Replaces the symbols of `draft` with the worthiest `candidates`.
fn refill(draft: &mut Draft, units: &Units, candidates: &mut [u64]) {
    let dropped = candidates.len().saturating_sub(MAX_SYMBOLS);
    if dropped > 0 {
        candidates.select_nth_unstable(dropped);
    }
    // Places break later ties, so they must not depend on the order that selection leaves.
    candidates[dropped..].sort_unstable();
    Draft::ids().for_each(|id| draft.remove(id));
    for (id, &candidate) in Draft::ids().zip(&candidates[dropped..]) {
        let (word, len) = units.join(candidate as usize);
        if let Some(symbol) = Symbol::new(word, len).filter(|&new| draft.rival(new) == NONE) {
            draft.insert(id, symbol);
        }
    }
}

/// Whether a parse of `len` bytes into `distinct` cells repeats itself little more than chance.
fn looks_random(len: usize, distinct: usize) -> bool {
    // Among random bytes, about len² / 2¹⁷ pairs are repeats. Shorter text proves nothing.
    len >= 2048 && len.saturating_sub(distinct) <= (len * len / (1 << 16)).min(len / 16)
}
