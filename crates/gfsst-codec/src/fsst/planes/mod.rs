//! Unpacks 128 small numbers from *planes*, of which the `k`th holds bit `k` of each.

#[cfg(target_arch = "x86_64")]
mod avx2;
#[cfg(target_arch = "x86_64")]
mod avx512;

use bytemuck::must_cast;

#[cfg(target_arch = "x86_64")]
use crate::arch::IsaKind;
use crate::arch::{Isa, Masks, with_masks};

const COUNT: usize = 128;
const PLANE_LEN: usize = COUNT / 8;

/// Bit `k` of the index, in byte `k`.
static SPREAD: [u64; 256] = {
    let (mut spread, mut index) = ([0; 256], 1);
    while index < 256 {
        spread[index] = spread[index / 2] << 8 | (index % 2) as u64;
        index += 1;
    }
    spread
};

/// For each place, the bits of a plane that lie before it.
#[cfg(target_arch = "x86_64")]
static BEFORE: [u128; COUNT + 1] = {
    let (mut before, mut place) = ([0; COUNT + 1], 1);
    while place <= COUNT {
        before[place] = before[place - 1] << 1 | 1;
        place += 1;
    }
    before
};

/// Fills `ends` with the running sum of the numbers in up to eight `planes`, each plus `least`.
///
/// The sum starts from `base`. Returns what was added to that in all.
#[inline(always)]
pub fn add_up(
    planes: &[[u8; PLANE_LEN]],
    least: u8,
    base: usize,
    ends: &mut [usize; COUNT],
) -> u16 {
    add_up_with(Isa::current(), planes, least, base, ends)
}

#[inline(always)]
fn add_up_with(
    isa: Isa,
    planes: &[[u8; PLANE_LEN]],
    least: u8,
    base: usize,
    ends: &mut [usize; COUNT],
) -> u16 {
    match isa.kind() {
        #[cfg(target_arch = "x86_64")]
        // SAFETY: an `Isa` proves that the CPU has its instructions.
        IsaKind::Avx512 => unsafe { avx512::add_up(planes, least, base, ends) },
        #[cfg(target_arch = "x86_64")]
        // SAFETY: the same.
        IsaKind::Avx2 => unsafe { avx2::add_up(planes, least, base, ends) },
        _ => {
            let sums =
                running_sums(spread(planes).map(|number| u16::from(number) + u16::from(least)));
            *ends = sums.map(|sum| base.wrapping_add(sum.into()));
            sums[COUNT - 1]
        }
    }
}

/// Finds single numbers in planes.
#[derive(Clone, Copy)]
pub struct Locator(Masks);

/// Runs `work`, compiled for this CPU's vectors as far as it is inlined.
#[inline(always)]
pub fn with_locator<T>(work: impl FnOnce(Locator) -> T) -> T {
    with_masks(
        Isa::current(),
        #[inline(always)]
        |masks| work(Locator(masks)),
    )
}

impl Locator {
    /// As [`locate`], for the first `width` of `planes`. It is quickest if there are eight to look at.
    #[inline(always)]
    pub fn locate(self, planes: &[[u8; PLANE_LEN]], width: usize, place: usize) -> (u64, u64) {
        let place = place % COUNT;
        match (self.0.kind(), planes.first_chunk::<8>().filter(|_| width <= 8)) {
            #[cfg(target_arch = "x86_64")]
            // SAFETY: `Masks` prove that the CPU has the instructions of their kind.
            (IsaKind::Avx512, Some(planes)) => unsafe { avx512::locate(planes, width, place) },
            #[cfg(target_arch = "x86_64")]
            // SAFETY: the same.
            (IsaKind::Avx2, Some(planes)) => unsafe { avx2::locate(planes, width, place) },
            _ => locate(&planes[..width], place),
        }
    }
}

/// The sum of the numbers before `place` in up to 32 `planes`, and the number there.
#[inline(always)]
pub fn locate(planes: &[[u8; PLANE_LEN]], place: usize) -> (u64, u64) {
    let bit = 1u128 << place;
    planes.iter().map(|&plane| u128::from_le_bytes(plane)).rfold((0, 0), |(before, own), plane| {
        (
            2 * before + u64::from((plane & (bit - 1)).count_ones()),
            2 * own + u64::from(plane & bit != 0),
        )
    })
}

/// The bytes whose bits are in up to eight `planes`.
#[inline(always)]
pub fn spread(planes: &[[u8; PLANE_LEN]]) -> [u8; COUNT] {
    let mut words = [0; PLANE_LEN];
    for plane in planes.iter().rev() {
        for (word, &bits) in words.iter_mut().zip(plane) {
            *word = 2 * *word + SPREAD[usize::from(bits)];
        }
    }
    must_cast(words.map(u64::to_le))
}

/// Each of `lens` plus those before it, found four at a time. They must all add up to 16 bits.
#[inline(always)]
fn running_sums(lens: [u16; COUNT]) -> [u16; COUNT] {
    let (mut fours, mut before) = (must_cast::<_, [u64; COUNT / 4]>(lens.map(u16::to_le)), 0);
    for four in &mut fours {
        let sums = u64::from_le(*four).wrapping_mul(0x0001_0001_0001_0001);
        *four = (sums + before * 0x0001_0001_0001_0001).to_le();
        before += sums >> 48;
    }
    must_cast::<_, [u16; COUNT]>(fours).map(u16::from_le)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_path_adds_up_and_locates_the_numbers() {
        let mut rng = fastrand::Rng::with_seed(1);
        for (width, is_full) in (0..=8).flat_map(|width| [(width, false), (width, true)]) {
            let mut byte = || if is_full { u8::MAX } else { rng.u8(..) };
            let planes: Vec<[u8; PLANE_LEN]> =
                (0..width).map(|_| std::array::from_fn(|_| byte())).collect();
            let (least, mut sum) = (byte(), 7);
            let expected: [usize; COUNT] = std::array::from_fn(|at| {
                let bits = planes.iter().map(|plane| usize::from(plane[at / 8] >> (at % 8) & 1));
                sum += usize::from(least) + bits.rfold(0, |number, bit| 2 * number + bit);
                sum
            });
            for isa in Isa::supported() {
                let mut ends = [0; COUNT];
                let total = add_up_with(isa, &planes, least, 7, &mut ends);
                assert_eq!((ends, usize::from(total)), (expected, sum - 7), "{isa:?}");
                // Planes past the width belong to other numbers.
                let (padded, mut start) = ([&planes[..], &[[0xA5; PLANE_LEN]; 8]].concat(), 7);
                for (place, end) in expected.into_iter().enumerate() {
                    let (before, own) =
                        with_masks(isa, |masks| Locator(masks).locate(&padded, width, place));
                    let least = usize::from(least);
                    assert_eq!(
                        [7 + least * place + before as usize, least + own as usize],
                        [start, end - start]
                    );
                    start = end;
                }
            }
        }
    }
}
