//! Joins four symbols in a vector before it stores them, so that it needs a quarter of the stores.
//!
//! The table stores each symbol with zeros on both sides. A load that starts `n` bytes before a
//! symbol therefore gives it shifted by `n` bytes, and four such loads can be combined with OR.
//!
//! On Zen 3 to 5, one store for each code was about 35% slower. Finding all of a chunk's shifts before
//! its first store was 15% slower, and loading four shifts as one word 8%.

use std::arch::x86_64::*;
use std::mem::MaybeUninit;

use bytemuck::{Zeroable, must_cast};

use super::{CHUNK, Expanded, IN_ESCAPE, PREFETCH, SLACK, Starts, markers};
use crate::arch::prefetch;
use crate::codebook::{Codebook, ESCAPE, MAX_SYMBOL_LEN};

/// Codes in a vector.
const WIDTH: usize = 32;
/// Codes whose symbols are stored together.
const GROUP: usize = WIDTH / MAX_SYMBOL_LEN;
/// The most bytes of a group that come before its last symbol.
const MAX_SHIFT: u8 = (WIDTH - MAX_SYMBOL_LEN) as u8;

/// The order in which AVX2's unpack instructions, which work within 128-bit halves, leave a
/// vector's groups.
const UNPACK_ORDER: [usize; WIDTH / GROUP] = [0, 1, 4, 5, 2, 3, 6, 7];
/// Symbols are stored this many vectors after their addresses are computed, so that the stores do
/// not wait for that.
const LAG: usize = 3;

const _: () = assert!(WIDTH <= SLACK && CHUNK.is_multiple_of(WIDTH));

/// One cache line for a byte value: its symbol if it is a code, and then the byte itself if it is a
/// literal. `MAX_SHIFT` zeros precede each. No load of the symbol crosses the line's end.
#[derive(Clone, Copy, Zeroable)]
#[repr(C, align(64))]
struct Line([[u64; GROUP]; 2]);

/// A table's symbols, padded with zeros, and their lengths. Codes of equal length form runs, so a
/// few vector comparisons find each code's length.
#[derive(Clone, Zeroable)]
pub struct ShiftableSymbols {
    /// One line for each byte value, and one more for loads that run past the last.
    lines: [Line; 257],
    /// For each level of a binary search, the last codes of runs, with their top bits flipped for a
    /// signed comparison.
    lasts: [__m256i; 3],
    /// The length in each run.
    lens: __m256i,
    count: u8,
}

/// Where the symbols of a vector of codes come from, and how long they are.
#[repr(C, align(32))]
struct Step {
    /// For each code, where in the lines its shifted symbol starts. Groups are in `UNPACK_ORDER`.
    sources: [[u16; GROUP]; WIDTH / GROUP],
    /// For each code, where it ends in its group.
    ends: [[u8; GROUP]; WIDTH / GROUP],
}

/// The state that [`ShiftableSymbols::place`] carries from one vector of codes to the next.
struct Progress {
    /// The length of the output so far, repeated in each 16-bit lane.
    base: __m256i,
    /// One more than the highest code seen, for the check that all are in the table. An escape
    /// marker wraps to zero.
    highest: __m256i,
    /// The last vector's codes that announce a literal.
    is_marker: __m256i,
}

impl ShiftableSymbols {
    /// `None` unless [`Self::load`] takes `book`.
    pub fn new(book: &Codebook) -> Option<Box<Self>> {
        let mut symbols: Box<Self> = bytemuck::zeroed_box();
        for (byte, line) in (0..256).zip(&mut symbols.lines) {
            line.0[1][GROUP - 1] = byte;
        }
        symbols.load(book).then_some(symbols)
    }

    /// Switches to `book` if it has at most eight runs, as it does in our order and in libfsst's.
    pub fn load(&mut self, book: &Codebook) -> bool {
        let (mut lasts, mut lens, mut end) = ([0; MAX_SYMBOL_LEN], [0u8; 16], 0);
        for (number, run) in book.lens()[..book.len()].chunk_by(u8::eq).enumerate() {
            if number == lasts.len() {
                return false;
            }
            end += run.len();
            lasts[number..].fill((end - 1) as u8 ^ 0x80);
            lens[number] = run[0];
        }
        self.lasts = [4, 2, 1].map(|step| {
            let last = |node: usize| lasts[(2 * step * node + step - 1) % lasts.len()];
            must_cast::<[u8; WIDTH], _>(std::array::from_fn(last))
        });
        (self.lens, self.count) = (must_cast([lens; 2]), book.len() as u8);
        for (&word, line) in book.words().iter().zip(&mut self.lines) {
            line.0[0][GROUP - 1] = word;
        }
        true
    }

    /// As [`super::Decoder::expand`].
    ///
    /// # Safety
    ///
    /// `output` has [`super::room_for`] the chunk, which is at most [`CHUNK`] long.
    #[target_feature(enable = "avx2,bmi1,bmi2")]
    pub unsafe fn expand<const ROWS: bool>(
        &self,
        chunk: &[u8],
        output: *mut u8,
        starts: &mut Starts,
    ) -> Option<Expanded> {
        assert!(chunk.len() <= CHUNK);
        let (whole, rest) = chunk.as_chunks::<WIDTH>();
        let mut last = [0; WIDTH];
        last[..rest.len()].copy_from_slice(rest);
        let zero = _mm256_setzero_si256();
        let mut progress = Progress { base: zero, highest: zero, is_marker: zero };
        let steps = &mut [const { MaybeUninit::<Step>::uninit() }; CHUNK / WIDTH + 1];
        let starts = starts.as_chunks_mut::<WIDTH>().0;
        let mut end = output;
        let mut place = |number: usize| {
            prefetch(whole[number].as_ptr().wrapping_add(PREFETCH), WIDTH);
            self.place::<ROWS>(must_cast(whole[number]), zero, &mut progress, &mut starts[number]).0
        };
        for (number, step) in steps.iter_mut().enumerate().take(whole.len().min(LAG)) {
            step.write(place(number));
        }
        for number in LAG..whole.len() {
            steps[number].write(place(number));
            // SAFETY: that step is filled, and there is room for its codes.
            end = unsafe { self.store(steps[number - LAG].assume_init_ref(), end) };
        }
        let places: [i8; WIDTH] = std::array::from_fn(|at| at as i8);
        let is_padding =
            _mm256_cmpgt_epi8(must_cast(places), _mm256_set1_epi8(rest.len() as i8 - 1));
        let (step, is_literal) = self.place::<ROWS>(
            must_cast(last),
            is_padding,
            &mut progress,
            &mut starts[whole.len()],
        );
        steps[whole.len()].write(step);

        for step in &steps[whole.len().saturating_sub(LAG)..=whole.len()] {
            // SAFETY: these steps are filled too, and the room has slack for the padding.
            end = unsafe { self.store(step.assume_init_ref(), end) };
        }

        let excess = _mm256_subs_epu8(progress.highest, _mm256_set1_epi8(self.count as i8));
        (_mm256_testz_si256(excess, excess) == 1).then(|| Expanded {
            len: end.addr() - output.addr(),
            ends_in_escape: _mm256_movemask_epi8(is_literal) >> rest.len() & 1 != 0,
        })
    }

    /// Stores the symbols of `step` at `output`, and returns where they end.
    ///
    /// # Safety
    ///
    /// `step` is from [`Self::place`], and `output` has room for a vector's longest symbols.
    #[inline]
    #[target_feature(enable = "avx2")]
    unsafe fn store(&self, step: &Step, mut output: *mut u8) -> *mut u8 {
        let lines = self.lines.as_ptr().cast::<u8>();
        for (group, ends) in UNPACK_ORDER.into_iter().zip(&step.ends) {
            // SAFETY: every source is before the last line, and no length is over eight.
            unsafe {
                let [a, b, c, d] = std::array::from_fn(|at| {
                    // Wider loads would take more instructions to split than they save.
                    let source = std::ptr::read_volatile(&step.sources[group][at]);
                    _mm256_loadu_si256(lines.add(source.into()).cast())
                });
                let joined = _mm256_or_si256(_mm256_or_si256(a, b), _mm256_or_si256(c, d));
                _mm256_storeu_si256(output.cast(), joined);
                output = output.add(ends[GROUP - 1].into());
            }
        }
        output
    }

    /// Finds the sources and lengths of `codes`, and with `ROWS` their `starts`. Also returns which
    /// of them are literals.
    #[inline]
    #[target_feature(enable = "avx2,bmi1")]
    fn place<const ROWS: bool>(
        &self,
        codes: __m256i,
        is_padding: __m256i,
        progress: &mut Progress,
        starts: &mut [MaybeUninit<u16>; WIDTH],
    ) -> (Step, __m256i) {
        let after = |is_marker| {
            let earlier = _mm256_permute2x128_si256::<0x21>(progress.is_marker, is_marker);
            _mm256_alignr_epi8::<15>(is_marker, earlier)
        };
        let mut is_marker = _mm256_cmpeq_epi8(codes, _mm256_set1_epi8(ESCAPE as i8));
        let mut is_literal = after(is_marker);
        // That took every 255 for a marker, which is wrong only if one follows another. Text never
        // has that.
        if _mm256_testz_si256(is_marker, is_literal) == 0 {
            let carry = _mm256_movemask_epi8(is_literal) & 1;
            let runs = (_mm256_movemask_epi8(is_marker) & !carry) as u32;
            is_marker = bytes_of(markers(runs.into()) as u32);
            is_literal = after(is_marker);
        }
        progress.is_marker = is_marker;

        let one = _mm256_set1_epi8(1);
        let is_no_code = _mm256_or_si256(is_literal, is_padding);
        let from_one = _mm256_andnot_si256(is_no_code, _mm256_add_epi8(codes, one));
        progress.highest = _mm256_max_epu8(progress.highest, from_one);
        let signed = _mm256_xor_si256(codes, _mm256_set1_epi8(i8::MIN));
        let first = _mm256_and_si256(_mm256_cmpgt_epi8(signed, self.lasts[0]), one);
        let run = self.lasts[1..].iter().fold(first, |run, &lasts| {
            let is_later = _mm256_cmpgt_epi8(signed, _mm256_shuffle_epi8(lasts, run));
            _mm256_sub_epi8(_mm256_add_epi8(run, run), is_later)
        });
        // An index of all ones shuffles to zero, so markers and literals get length 0. Subtracting
        // the all-ones mask then gives literals length 1.
        let is_escape = _mm256_or_si256(is_marker, is_literal);
        let lens = _mm256_shuffle_epi8(self.lens, _mm256_or_si256(run, is_escape));
        let lens = _mm256_andnot_si256(is_padding, _mm256_sub_epi8(lens, is_literal));
        if ROWS {
            let offsets = offsets(lens, is_literal, &mut progress.base);
            // SAFETY: there are as many places as codes in a vector.
            unsafe { starts.as_mut_ptr().cast::<[__m256i; 2]>().write_unaligned(offsets) };
        }

        // The product sums the lengths that come before each code in its group.
        let shifts = _mm256_mullo_epi32(lens, _mm256_set1_epi32(0x0101_0100));
        let literal_half = _mm256_and_si256(is_literal, _mm256_set1_epi8(WIDTH as i8));
        let unshifted = _mm256_or_si256(literal_half, _mm256_set1_epi8(MAX_SHIFT as i8));
        let within = _mm256_sub_epi8(unshifted, shifts);
        let weights = _mm256_set1_epi16(1 << 8 | size_of::<Line>() as i16);
        let low = _mm256_maddubs_epi16(_mm256_unpacklo_epi8(codes, within), weights);
        let high = _mm256_maddubs_epi16(_mm256_unpackhi_epi8(codes, within), weights);
        let ends = must_cast(_mm256_add_epi8(shifts, lens));
        (Step { sources: must_cast([low, high]), ends }, is_literal)
    }
}

/// Widens each of the 32 `bits` to a byte of all ones or all zeros.
#[inline]
#[target_feature(enable = "avx2")]
fn bytes_of(bits: u32) -> __m256i {
    let quarters = must_cast([[0u8; 8], [1; 8], [2; 8], [3; 8]]);
    let spread = _mm256_shuffle_epi8(_mm256_set1_epi32(bits as i32), quarters);
    let each = _mm256_set1_epi64x(0x8040_2010_0804_0201_u64 as i64);
    _mm256_cmpeq_epi8(_mm256_and_si256(spread, each), each)
}

/// For each code, `base` plus the `lens` before it, marked if it is a literal. Adds them to `base`.
#[inline]
#[target_feature(enable = "avx2")]
fn offsets(lens: __m256i, is_literal: __m256i, base: &mut __m256i) -> [__m256i; 2] {
    let mut sums = _mm256_add_epi8(lens, _mm256_slli_si256::<1>(lens));
    sums = _mm256_add_epi8(sums, _mm256_slli_si256::<2>(sums));
    sums = _mm256_add_epi8(sums, _mm256_slli_si256::<4>(sums));
    sums = _mm256_add_epi8(sums, _mm256_slli_si256::<8>(sums));
    let totals = _mm256_shuffle_epi8(sums, _mm256_set1_epi16(0x800F_u16 as i16));
    let swapped = _mm256_permute2x128_si256::<0x01>(totals, totals);
    let bases =
        _mm256_add_epi16(*base, _mm256_blend_epi32::<0xF0>(_mm256_setzero_si256(), swapped));
    *base = _mm256_add_epi16(*base, _mm256_add_epi16(totals, swapped));
    let before = _mm256_sub_epi8(sums, lens);
    let marks = _mm256_and_si256(is_literal, _mm256_set1_epi8((IN_ESCAPE >> 8) as i8));
    let low = _mm256_add_epi16(bases, _mm256_unpacklo_epi8(before, marks));
    let high = _mm256_add_epi16(bases, _mm256_unpackhi_epi8(before, marks));
    [_mm256_permute2x128_si256::<0x20>(low, high), _mm256_permute2x128_si256::<0x31>(low, high)]
}
