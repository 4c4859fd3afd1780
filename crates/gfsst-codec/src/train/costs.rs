//! For each position in a chunk, the bytes of output of a greedy parse from there to the chunk's
//! end.

use super::ONES;
use super::draft::Step;
use super::effort::CHUNK_LEN;
use crate::arch::Isa;

/// Fills `costs`, modulo 256, given the step that a parse takes at each position.
///
/// A `length_bias` is added for every eight bytes that are still to parse.
#[cfg_attr(not(target_arch = "x86_64"), expect(unused_variables))]
pub(super) fn measure(
    isa: Isa,
    steps: &[Step; CHUNK_LEN],
    length_bias: u8,
    costs: &mut [u8; CHUNK_LEN],
) {
    #[cfg(target_arch = "x86_64")]
    if isa.kind() != crate::arch::IsaKind::Portable {
        // SAFETY: an `Isa` proves the CPU's support, and each set but the portable one has AVX2.
        return unsafe { by_doubling(steps, length_bias, costs) };
    }
    // Each cost depends on a later one. Keeping the next eight in a register avoids waiting for a
    // store and a load each time.
    let mut next = 0u64;
    let groups = steps.as_chunks::<8>().0.iter().zip(costs.as_chunks_mut().0);
    for (groups_left, (steps, costs)) in (1..).zip(groups.rev()) {
        for step in steps.iter().rev() {
            let after = (next >> (8 * (step.len - 1))) as u8;
            next = next << 8 | u64::from(after.wrapping_add(step.cost));
        }
        *costs = next.wrapping_add(groups_left * u64::from(length_bias) * ONES).to_le_bytes();
    }
}

/// The same result by pointer doubling, sixteen positions at a time: each step is joined to the
/// step after it, four times over, until all of them lead out of the sixteen.
#[cfg(target_arch = "x86_64")]
#[target_feature(enable = "avx2")]
fn by_doubling(steps: &[Step; CHUNK_LEN], length_bias: u8, costs: &mut [u8; CHUNK_LEN]) {
    use std::arch::x86_64::*;

    use bytemuck::must_cast;

    // Positions are numbered from 0x70, so one that has left the sixteen has its top bit set, and
    // shuffles to zero.
    let places: __m128i = must_cast(std::array::from_fn::<u8, 16, _>(|at| 0x70 + at as u8));
    let lens_then_costs = _mm_setr_epi8(0, 4, 8, 12, 1, 5, 9, 13, 0, 0, 0, 0, 0, 0, 0, 0);
    let mut next = _mm_setzero_si128();
    let groups = steps.as_chunks::<16>().0.iter().zip(costs.as_chunks_mut::<16>().0);
    for (later_groups, (&steps, costs)) in (0..).zip(groups.rev()) {
        let [a, b, c, d]: [__m128i; 4] = must_cast(steps);
        let join = |a, b| {
            _mm_unpacklo_epi32(
                _mm_shuffle_epi8(a, lens_then_costs),
                _mm_shuffle_epi8(b, lens_then_costs),
            )
        };
        let (low, high) = (join(a, b), join(c, d));
        let mut ends = _mm_add_epi8(places, _mm_unpacklo_epi64(low, high));
        let mut sums = _mm_unpackhi_epi64(low, high);
        for _ in 0..4 {
            sums = _mm_add_epi8(sums, _mm_shuffle_epi8(sums, ends));
            ends = _mm_max_epu8(ends, _mm_shuffle_epi8(ends, ends));
        }
        next = _mm_add_epi8(sums, _mm_shuffle_epi8(next, _mm_and_si128(ends, _mm_set1_epi8(15))));
        // The bias is added to whole words, so it can carry into the next cost. The GPU does the
        // same, and the results must agree.
        let biases =
            [2, 1].map(|groups| (2 * later_groups + groups) * u64::from(length_bias) * ONES);
        *costs = must_cast(_mm_add_epi64(next, must_cast(biases)));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_path_adds_up_the_steps() {
        let mut rng = fastrand::Rng::with_seed(1);
        for trial in 0..200 {
            let (longest, escapes) = (rng.u8(1..=8), rng.u8(..=4));
            let steps = std::array::from_fn(|_| match rng.u8(..4) < escapes {
                true => Step::ESCAPE,
                false => Step::new(1, rng.u8(1..=longest)),
            });
            let mut sums = [0u8; CHUNK_LEN + 8];
            for (at, step) in steps.iter().enumerate().rev() {
                sums[at] = sums[at + usize::from(step.len)].wrapping_add(step.cost);
            }
            let length_bias = trial % 2;
            let biases =
                (1..=CHUNK_LEN as u64 / 8).rev().map(|left| left * u64::from(length_bias) * ONES);
            let words = sums.as_chunks().0.iter().map(|&word| u64::from_le_bytes(word));
            let expected = words.zip(biases).flat_map(|(a, b)| a.wrapping_add(b).to_le_bytes());
            for isa in Isa::supported() {
                let mut costs = [0; CHUNK_LEN];
                measure(isa, &steps, length_bias, &mut costs);
                assert!(expected.clone().eq(costs), "trial {trial} on {isa:?}");
            }
        }
    }
}
