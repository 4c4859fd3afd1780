//! Spreads a list of numbers over the set bits of a bitmap, eight places at a time.

use crate::arch::{Isa, Masks, with_masks};

/// Numbers past those that are used, which [`spread`] must be able to read.
pub const SPREAD_SLACK: usize = 8;

/// What a place gets if its bit is clear.
#[derive(Clone, Copy)]
pub enum Gaps {
    /// The number of the next set bit.
    Next,
    /// This number.
    Constant(u32),
    /// The first gets this number, and each later one the next higher.
    Rising(u32),
}

/// In a place's entry, the mark of a clear bit.
const GAP: u32 = 1 << 31;

/// An entry for each place of each byte: the count of set bits before it, above that the count of clear
/// ones, and [`GAP`].
static PLACES: [[u32; 8]; 256] = {
    let (mut places, mut index) = ([[0; 8]; 256], 0usize);
    while index < 8 * 256 {
        let (marks, place) = (index / 8, index % 8);
        let set = (marks & ((1 << place) - 1)).count_ones();
        let gap = if marks >> place & 1 == 0 { GAP } else { 0 };
        places[marks][place] = gap | (place as u32 - set) << 3 | set;
        index += 1;
    }
    places
};

/// Fills 64 of `output` for each word of `marks`. Each set bit takes the next of `numbers`, which
/// end with [`SPREAD_SLACK`] more.
pub fn spread(numbers: &[u32], marks: &[u64], gaps: Gaps, output: &mut [u32]) {
    spread_on(Isa::current(), numbers, marks, gaps, output);
}

fn spread_on(isa: Isa, numbers: &[u32], marks: &[u64], gaps: Gaps, output: &mut [u32]) {
    with_masks(
        isa,
        #[inline(always)]
        |masks| match gaps {
            Gaps::Next => spread_with(masks, numbers, marks, output, |next, _| next),
            Gaps::Constant(own) => spread_with(masks, numbers, marks, output, |_, _| own),
            Gaps::Rising(first) => {
                spread_with(masks, numbers, marks, output, |_, gaps| first.wrapping_add(gaps));
            }
        },
    );
}

/// `in_gap` gets the next number, and the count of earlier gaps.
#[inline(always)]
fn spread_with(
    masks: Masks,
    mut numbers: &[u32],
    marks: &[u64],
    output: &mut [u32],
    in_gap: impl Fn(u32, u32) -> u32,
) {
    let mut gaps = 0u32;
    for (word, output) in marks.iter().zip(output.as_chunks_mut::<64>().0) {
        for (marks, output) in word.to_le_bytes().into_iter().zip(output.as_chunks_mut::<8>().0) {
            let places = &PLACES[usize::from(marks)];
            let mut own =
                masks.pick(numbers.first_chunk().expect("the numbers have slack"), places);
            for (own, place) in own.iter_mut().zip(places) {
                let other = in_gap(*own, gaps.wrapping_add(place >> 3 & 7));
                *own = if place & GAP == 0 { *own } else { other };
            }
            *output = own;
            numbers = &numbers[marks.count_ones() as usize..];
            gaps = gaps.wrapping_add(marks.count_zeros());
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_path_agrees_with_taking_one_bit_at_a_time() {
        let mut rng = fastrand::Rng::with_seed(1);
        let marks = Vec::from_iter((0..40).map(|word| match word % 5 {
            0 => 0,
            1 => u64::MAX,
            2 => rng.u64(..) & rng.u64(..) & rng.u64(..),
            _ => rng.u64(..),
        }));
        let count = crate::bits::count(&marks) + SPREAD_SLACK;
        let numbers = Vec::from_iter((0..count).map(|_| rng.u32(..)));
        for gaps in [Gaps::Next, Gaps::Constant(u32::MAX), Gaps::Rising(7)] {
            let mut used = 0;
            let expected = Vec::from_iter((0..64 * marks.len()).map(|place| {
                let is_set = marks[place / 64] >> (place % 64) & 1 == 1;
                let before = used;
                used += usize::from(is_set);
                match gaps {
                    Gaps::Constant(own) if !is_set => own,
                    Gaps::Rising(first) if !is_set => first + (place - before) as u32,
                    _ => numbers[before],
                }
            }));
            for isa in Isa::supported() {
                let mut output = vec![0; expected.len()];
                spread_on(isa, &numbers, &marks, gaps, &mut output);
                assert!(output == expected, "{}", isa.name());
            }
        }
    }
}
