//! Finds every code's place in the output with vectors, so that no store waits for a look-up.

use std::arch::asm;
use std::arch::x86_64::*;
use std::mem::MaybeUninit;

use bytemuck::must_cast;

use super::{CHUNK, Expanded, IN_ESCAPE, PREFETCH, SLACK, Starts, markers};
use crate::codebook::{Codebook, ESCAPE, MAX_SYMBOL_LEN};
use crate::prefetch::prefetch;

/// Codes in a vector.
const WIDTH: usize = 32;
/// Codes by which the stores trail the search for their places, so that they do not wait for it.
const LAG: usize = 2 * WIDTH;

const _: () = assert!(LAG <= SLACK && CHUNK.is_multiple_of(WIDTH));

/// A table's lengths as runs of codes, which a few comparisons tell apart.
#[derive(Clone)]
pub struct LengthRuns {
    /// The last code of each run, with its top bit flipped for a signed comparison.
    lasts: [__m256i; MAX_SYMBOL_LEN],
    /// By the number of runs before a code, its length; zero after the last.
    lens: __m256i,
    count: u8,
}

/// A vector that has literals: where it starts in the chunk, and a bit for each.
type Literals = (u32, u32);

/// What placing one vector passes on to the next.
struct Progress {
    /// The output so far, in every 16 bits.
    base: __m256i,
    /// One more than the highest code so far, which leaves out escapes.
    highest: __m256i,
    /// 1 if the last code was a literal.
    carry: u32,
}

impl LengthRuns {
    /// `None` unless `book` has one to eight runs, as it does in our order and in libfsst's.
    pub fn new(book: &Codebook) -> Option<Self> {
        let (mut lasts, mut lens) = ([0; MAX_SYMBOL_LEN], [0u8; 16]);
        let (mut rest, mut runs) = (&book.lens()[..book.len()], 0);
        while let Some(&len) = rest.first() {
            rest = &rest[rest.iter().take_while(|&&other| other == len).count()..];
            if runs == lasts.len() {
                return None;
            }
            lasts[runs..].fill(book.len() - rest.len() - 1);
            lens[runs] = len;
            runs += 1;
        }
        (runs > 0).then(|| Self {
            lasts: lasts.map(|last| must_cast([last as u8 ^ 0x80; WIDTH])),
            lens: must_cast([lens; 2]),
            count: book.len() as u8,
        })
    }

    /// As [`super::Decoder::expand`], where `book` is the table of these lengths.
    ///
    /// # Safety
    ///
    /// `output` has [`super::room_for`] the chunk, which is at most [`CHUNK`] long.
    #[target_feature(enable = "avx2,bmi1,bmi2")]
    pub unsafe fn expand(
        &self,
        book: &Codebook,
        chunk: &[u8],
        output: *mut u8,
        starts: &mut Starts,
    ) -> Option<Expanded> {
        let copy = &mut [MaybeUninit::<u8>::uninit(); WIDTH + CHUNK + LAG];
        let codes = copy.as_mut_ptr().cast::<u8>().wrapping_add(WIDTH);
        // SAFETY: the copy has room for a byte before the chunk, and for its padding. Zero is a code.
        unsafe {
            codes.sub(1).write(0);
            codes.copy_from_nonoverlapping(chunk.as_ptr(), chunk.len());
            codes.add(chunk.len()).write_bytes(0, LAG);
        }
        let starts = starts.as_mut_ptr().cast::<u16>();
        let patches = &mut [MaybeUninit::<Literals>::uninit(); (CHUNK + LAG) / WIDTH];
        let (patches, mut patch_count) = (patches.as_mut_ptr().cast::<Literals>(), 0);
        let zero = _mm256_setzero_si256();
        let mut progress = Progress { base: zero, highest: zero, carry: 0 };

        // SAFETY: each vector is placed once, and ends within `LAG` of the chunk's end. The copy is
        // filled that far, and `starts` and `patches` have room.
        let mut place = |at: usize| unsafe {
            prefetch(chunk.as_ptr().wrapping_add(at + PREFETCH), WIDTH);
            let before = _mm256_loadu_si256(codes.add(at).sub(1).cast());
            let (offsets, literals) =
                self.place(before, _mm256_loadu_si256(codes.add(at).cast()), &mut progress);
            starts.add(at).cast::<[__m256i; 2]>().write_unaligned(offsets);
            patches.add(patch_count).write((at as u32, literals));
            patch_count += usize::from(literals != 0);
        };
        (0..LAG).step_by(WIDTH).for_each(&mut place);
        for at in (0..chunk.len()).step_by(WIDTH) {
            if at + LAG <= chunk.len() {
                place(at + LAG);
            }
            // SAFETY: this vector has been placed. No length is over eight, and the room allows
            // for the padding.
            unsafe { store_vector(book.words(), codes.add(at), starts.add(at), output) };
        }

        let excess = _mm256_subs_epu8(progress.highest, _mm256_set1_epi8(self.count as i8));
        // SAFETY: the codes up to the chunk's end and one more have been placed, and no later one
        // is a literal. Their starts are within the room.
        (_mm256_testz_si256(excess, excess) == 1).then(|| unsafe {
            let len = usize::from(*starts.add(chunk.len()));
            for &(at, mut literals) in std::slice::from_raw_parts(patches, patch_count) {
                while literals != 0 {
                    let code = (at + literals.trailing_zeros()) as usize;
                    *output.add(starts.add(code).replace(IN_ESCAPE).into()) = *codes.add(code);
                    literals &= literals - 1;
                }
            }
            Expanded { len, ends_in_escape: *starts.add(chunk.len()) == IN_ESCAPE }
        })
    }

    /// Where each of `codes` starts in the output, and which are literals. `before` has the bytes
    /// that precede them.
    #[inline]
    #[target_feature(enable = "avx2,bmi1")]
    fn place(
        &self,
        before: __m256i,
        codes: __m256i,
        progress: &mut Progress,
    ) -> ([__m256i; 2], u32) {
        let mut is_literal = _mm256_cmpeq_epi8(before, _mm256_set1_epi8(ESCAPE as i8));
        let mut literals = _mm256_movemask_epi8(is_literal) as u32;
        // Only a literal 255 makes that wrong, and text has none.
        if literals & (literals << 1 | progress.carry) != 0 {
            literals = markers((literals & !progress.carry).into()) as u32;
            is_literal = bytes_of(literals);
        }
        progress.carry = literals >> (WIDTH - 1);

        let one = _mm256_set1_epi8(1);
        let from_one = _mm256_add_epi8(_mm256_or_si256(codes, is_literal), one);
        progress.highest = _mm256_max_epu8(progress.highest, from_one);
        let signed = _mm256_xor_si256(codes, _mm256_set1_epi8(i8::MIN));
        let runs = self.lasts.iter().fold(_mm256_setzero_si256(), |runs, &last| {
            _mm256_sub_epi8(runs, _mm256_cmpgt_epi8(signed, last))
        });
        let lens = _mm256_blendv_epi8(_mm256_shuffle_epi8(self.lens, runs), one, is_literal);
        (offsets(lens, &mut progress.base), literals)
    }
}

/// Stores the word of each of a vector's `codes` at its start.
///
/// A load waits for the addresses of earlier stores, so codes and starts are loaded a register
/// early. The compiler needs a quarter more instructions to take those apart.
///
/// # Safety
///
/// `codes` and `starts` hold a vector's worth, and `output` has room for a word at each start.
#[inline(always)]
unsafe fn store_vector(words: &[u64; 256], codes: *const u8, starts: *const u16, output: *mut u8) {
    /// Two codes from the register named by `$codes`, at two starts from `$starts`.
    #[rustfmt::skip]
    macro_rules! two {
        ($codes:literal, $starts:literal, $is_last:tt) => { concat!(
            "movzx esi, ", $codes, "l\n",
            "movzx edi, ", $codes, "h\n",
            "shr r", $codes, "x, 16\n",
            "mov rsi, [{words} + 8 * rsi]\n",
            "mov rdi, [{words} + 8 * rdi]\n",
            two!(@store "rsi", $starts, false),
            two!(@store "rdi", $starts, $is_last),
        ) };
        (@store $word:literal, $starts:literal, false) => { concat!(
            "movzx edx, {", $starts, ":x}\n",
            "shr {", $starts, "}, 16\n",
            "mov [{output} + rdx], ", $word, "\n",
        ) };
        (@store $word:literal, $starts:literal, true) => {
            concat!("mov [{output} + {", $starts, "}], ", $word, "\n")
        };
    }
    macro_rules! four {
        ($codes:literal, $starts:literal) => {
            concat!(two!($codes, $starts, false), two!($codes, $starts, true))
        };
    }
    // SAFETY: any byte is an index of `words`, and the caller vouches for the rest.
    unsafe {
        asm!(
            "mov rax, [{codes}]; mov {even}, [{starts}]",
            "mov rcx, [{codes} + 8]; mov {odd}, [{starts} + 8]",
            four!("a", "even"),
            "mov {even}, [{starts} + 16]",
            four!("a", "odd"),
            "mov rax, [{codes} + 16]; mov {odd}, [{starts} + 24]",
            four!("c", "even"),
            "mov {even}, [{starts} + 32]",
            four!("c", "odd"),
            "mov rcx, [{codes} + 24]; mov {odd}, [{starts} + 40]",
            four!("a", "even"),
            "mov {even}, [{starts} + 48]",
            four!("a", "odd"),
            "mov {odd}, [{starts} + 56]",
            four!("c", "even"),
            four!("c", "odd"),
            words = in(reg) words,
            codes = in(reg) codes,
            starts = in(reg) starts,
            output = in(reg) output,
            even = out(reg) _,
            odd = out(reg) _,
            out("rax") _, out("rcx") _, out("rdx") _, out("rsi") _, out("rdi") _,
            options(nostack),
        );
    }
}

/// A byte of ones for each bit that is set.
#[inline]
#[target_feature(enable = "avx2")]
fn bytes_of(bits: u32) -> __m256i {
    let quarters = must_cast([[0u8; 8], [1; 8], [2; 8], [3; 8]]);
    let spread = _mm256_shuffle_epi8(_mm256_set1_epi32(bits as i32), quarters);
    let each = _mm256_set1_epi64x(0x8040_2010_0804_0201_u64 as i64);
    _mm256_cmpeq_epi8(_mm256_and_si256(spread, each), each)
}

/// For each code, `base` plus the `lens` before it. Adds them all to `base`.
#[inline]
#[target_feature(enable = "avx2")]
fn offsets(lens: __m256i, base: &mut __m256i) -> [__m256i; 2] {
    let mut sums = _mm256_add_epi8(lens, _mm256_slli_si256::<1>(lens));
    sums = _mm256_add_epi8(sums, _mm256_slli_si256::<2>(sums));
    sums = _mm256_add_epi8(sums, _mm256_slli_si256::<4>(sums));
    sums = _mm256_add_epi8(sums, _mm256_slli_si256::<8>(sums));
    let totals = _mm256_shuffle_epi8(sums, _mm256_set1_epi16(0x800F_u16 as i16));
    let before = _mm256_sub_epi8(sums, lens);
    let mut half = |before, totals| {
        let offsets = _mm256_add_epi16(*base, _mm256_cvtepu8_epi16(before));
        *base = _mm256_add_epi16(*base, totals);
        offsets
    };
    [
        half(_mm256_castsi256_si128(before), _mm256_permute2x128_si256::<0x00>(totals, totals)),
        half(
            _mm256_extracti128_si256::<1>(before),
            _mm256_permute2x128_si256::<0x11>(totals, totals),
        ),
    ]
}
