//! Parses a *span* of up to 2 KiB in several passes. Each pass has a short loop body, so the CPU
//! can overlap its iterations.

use std::arch::x86_64::*;

use bytemuck::{Zeroable, must_cast, must_cast_mut, must_cast_ref};

use super::maps::{Maps, Search};
use crate::Result;
use crate::arch::avx512::{WIDTH, bytes_by, low_bits};
use crate::arch::prefetch;
use crate::codebook::{ESCAPE, MAX_SYMBOL_LEN};
use crate::memory::reserve;

/// The most input parsed at a time.
pub const SPAN_LEN: usize = 2048;
const VECTORS: usize = SPAN_LEN / WIDTH;
/// Input that is loaded past the last vector of a span, though it never matches.
const LOOKAHEAD: usize = MAX_SYMBOL_LEN;
/// A position's *room* is the longest match that stays within its row. These are the rooms of a
/// row's last eight bytes.
const LAST_ROOMS: [u8; MAX_SYMBOL_LEN] = [8, 7, 6, 5, 4, 3, 2, 1];
/// [`follow`] runs this many vectors behind [`walk_groups`], so that it does not wait for its
/// results.
const LAG: usize = 3;

/// Working memory for a run of input.
#[derive(Zeroable)]
#[repr(C)]
pub struct Span {
    /// The room of each position, after one vector of padding.
    rooms: [u8; WIDTH + SPAN_LEN],
    searches: [Search; VECTORS],
    walks: [[__m512i; 2]; VECTORS],
    steps: [Steps; VECTORS + 1],
    /// A copy of the span, used if the input ends too soon after it for whole vectors to be loaded.
    padded: [u8; SPAN_LEN + LOOKAHEAD],
    len: usize,
}

/// For 64 positions: a bit for each at which a token starts, a bit for each of those that is an
/// escape, and the bytes of codes before them.
#[derive(Clone, Copy, Zeroable)]
struct Steps {
    starts: u64,
    escapes: u64,
    codes_before: usize,
}

/// A parsed span. Holding one proves that the CPU has AVX-512.
pub struct ParsedSpan<'a> {
    input: Input<'a>,
    searches: &'a [Search],
    /// One for each search, and one for the end.
    steps: &'a [Steps],
}

/// A span's input and its lookahead.
#[derive(Clone, Copy)]
struct Input<'a>(&'a [u8]);

impl Input<'_> {
    /// For each place of `vector`, the bytes that lie 0 to 7 further on.
    #[inline(always)]
    fn at(self, vector: usize) -> impl Fn(usize) -> __m512i {
        let window = &self.0[vector * WIDTH..][..WIDTH + LOOKAHEAD];
        move |offset| bytemuck::pod_read_unaligned(&window[offset..][..WIDTH])
    }
}

impl Span {
    /// Makes the span `len` bytes long, with rows that end there and at the rising `row_ends`.
    #[inline]
    pub fn set_rows(&mut self, len: usize, row_ends: impl DoubleEndedIterator<Item = usize>) {
        self.rooms[WIDTH..][..len].fill(MAX_SYMBOL_LEN as u8);
        self.len = len;
        let rooms = &mut self.rooms[WIDTH - LAST_ROOMS.len()..];
        let mut end_at =
            |end: usize| rooms[end.min(len)..][..LAST_ROOMS.len()].copy_from_slice(&LAST_ROOMS);
        end_at(len);
        // Backwards, since a short row's store spills over the rows before it.
        row_ends.rev().for_each(end_at);
    }

    /// Parses the span at the start of `input`.
    pub fn parse<'a>(&'a mut self, maps: &Maps, input: &'a [u8]) -> ParsedSpan<'a> {
        // SAFETY: `maps` proves the CPU's support.
        unsafe { self.parse_in_passes(maps, input) }
    }

    #[target_feature(enable = "avx512bw,avx512vbmi,gfni,bmi1,bmi2,popcnt")]
    fn parse_in_passes<'a>(&'a mut self, maps: &Maps, input: &'a [u8]) -> ParsedSpan<'a> {
        let Self { rooms, searches, walks, steps, padded, len } = self;
        let (len, vectors) = (*len, len.div_ceil(WIDTH));
        let next_span = input.as_ptr().wrapping_add(len);
        let input = Input(input.get(..vectors * WIDTH + LOOKAHEAD).unwrap_or_else(|| {
            padded[..len].copy_from_slice(&input[..len]);
            padded
        }));
        let (searches, steps) = (&mut searches[..vectors], &mut steps[..=vectors]);

        for (vector, search) in searches.iter_mut().enumerate() {
            maps.find_slots(input.at(vector), search);
        }
        for (vector, (search, &room)) in
            searches.iter_mut().zip(&rooms.as_chunks::<WIDTH>().0[1..]).enumerate()
        {
            maps.match_short(input.at(vector), must_cast(room), search);
        }
        for (vector, search) in searches.iter_mut().enumerate() {
            prefetch(next_span.wrapping_add(vector * WIDTH), WIDTH);
            maps.match_long(input.at(vector), search);
        }

        let mut entry = 0;
        for vector in 0..vectors + LAG {
            if let Some(search) = searches.get(vector) {
                walks[vector] = walk_groups(search.lens);
                steps[vector].escapes =
                    _mm512_cmpeq_epi8_mask(search.codes, _mm512_set1_epi8(ESCAPE as i8));
            }
            if let Some(vector) = vector.checked_sub(LAG) {
                entry = follow(
                    must_cast_ref(&walks[vector]),
                    entry,
                    must_cast_mut(&mut steps[vector].starts),
                );
            }
        }
        steps[len / WIDTH].starts &= low_bits(len % WIDTH);
        let mut codes = 0;
        for steps in &mut *steps {
            steps.escapes &= steps.starts;
            steps.codes_before = codes;
            codes += (steps.starts.count_ones() + steps.escapes.count_ones()) as usize;
        }
        ParsedSpan { input, searches, steps }
    }
}

/// Works out, for each position, what a parse that started there would do within its group of eight
/// positions. The first vector has, in each byte's low six bits, eight times the position at which
/// that parse enters the next group. The second has a bit for each position that it visits.
#[inline]
#[target_feature(enable = "avx512bw,avx512vbmi")]
fn walk_groups(lens: __m512i) -> [__m512i; 2] {
    // A hop is a place in the 16 bytes that a shuffle spans, or an exit. Exits have the top bit
    // set, so they shuffle to zero and are greater than any place.
    let targets = _mm512_add_epi8(lens, bytes_by!(|i| i % 8 + i / 8 % 2 * 16));
    let hop_to = bytes_by!(|i| if i % 16 < 8 { i % 8 + i / 16 * 8 } else { 0x80 | (i % 8 * 8) });
    let mut hops = _mm512_permutexvar_epi8(targets, hop_to);
    let mut visits = bytes_by!(|i| 1 << (i % 8));
    for _doubling in 0..3 {
        visits = _mm512_or_si512(visits, _mm512_shuffle_epi8(visits, hops));
        hops = _mm512_max_epu8(hops, _mm512_shuffle_epi8(hops, hops));
    }
    [hops, visits]
}

/// Follows the parse through eight walked groups from `entry`, and returns its exit.
#[inline(always)]
fn follow([exits, visits]: &[[u64; 8]; 2], mut entry: u32, starts: &mut [u8; 8]) -> u32 {
    for group in 0..starts.len() {
        // SAFETY: the pointer comes from a reference. Plain stores would be merged, at a cost.
        unsafe {
            std::ptr::write_volatile(&mut starts[group], visits[group].wrapping_shr(entry) as u8)
        };
        entry = exits[group].wrapping_shr(entry) as u32;
    }
    entry
}

impl ParsedSpan<'_> {
    pub fn codes_len(&self) -> usize {
        self.steps[self.searches.len()].codes_before
    }

    /// Fills `codes`, which has the right length.
    pub fn write(&self, codes: &mut [u8]) {
        assert_eq!(codes.len(), self.codes_len());
        // SAFETY: there is room, and `self` proves the CPU's support.
        unsafe { self.write_to(codes.as_mut_ptr()) }
    }

    /// Appends the codes, and pushes to `ends` the length of `codes` at each of the input positions
    /// `places`.
    pub fn append(
        &self,
        places: impl Iterator<Item = usize>,
        codes: &mut Vec<u8>,
        ends: &mut Vec<usize>,
    ) -> Result<()> {
        let start = codes.len();
        reserve(codes, self.codes_len())?;
        // SAFETY: there is room, all of it is written, and `self` proves the CPU's support.
        unsafe {
            self.write_to(codes.as_mut_ptr().add(start));
            codes.set_len(start + self.codes_len());
            self.push_ends(places, start, ends);
        }
        Ok(())
    }

    /// # Safety
    ///
    /// `output` has room for [`Self::codes_len`] bytes.
    #[target_feature(enable = "avx512bw,avx512vbmi,avx512vbmi2,bmi2,popcnt")]
    unsafe fn write_to(&self, mut output: *mut u8) {
        let mut put = |kept: u64, bytes| {
            let count = kept.count_ones() as usize;
            // SAFETY: the counts add up to `codes_len`, and the mask keeps the store to this one.
            unsafe {
                _mm512_mask_storeu_epi8(
                    output.cast(),
                    low_bits(count),
                    _mm512_maskz_compress_epi8(kept, bytes),
                );
                output = output.add(count);
            }
        };
        for (vector, (search, steps)) in self.searches.iter().zip(self.steps).enumerate() {
            if steps.escapes == 0 {
                put(steps.starts, search.codes);
                continue;
            }
            // Each place becomes a code and a literal, of which it keeps none, the code or both.
            let orders =
                [bytes_by!(|i| i / 2 + i % 2 * 64), bytes_by!(|i| i / 2 + i % 2 * 64 + 32)];
            for (half, order) in orders.into_iter().enumerate() {
                let spread = |bits: u64| _pdep_u64(bits >> (32 * half), 0x5555_5555_5555_5555);
                let both = _mm512_permutex2var_epi8(search.codes, order, self.input.at(vector)(0));
                put(spread(steps.starts) | spread(steps.escapes) << 1, both);
            }
        }
    }

    #[target_feature(enable = "bmi2,popcnt")]
    fn push_ends(&self, places: impl Iterator<Item = usize>, start: usize, ends: &mut Vec<usize>) {
        let steps = self.steps;
        ends.extend(places.map(move |place| {
            let Steps { starts, escapes, codes_before } = steps[place / WIDTH];
            let count = |bits| _bzhi_u64(bits, (place % WIDTH) as u32).count_ones() as usize;
            start + codes_before + count(starts) + count(escapes)
        }));
    }
}
