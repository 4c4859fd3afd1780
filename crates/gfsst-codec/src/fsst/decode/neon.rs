//! Finds the lengths, places and escapes of sixteen codes in a vector, and then stores each symbol.
//!
//! No symbol's store waits for the length of the one before. Nothing branches on an escape:
//! a literal is a symbol too, in the second half of the table.

use std::arch::aarch64::*;
use std::mem::MaybeUninit;

use bytemuck::must_cast;

use super::portable::WideLens;
use super::{CHUNK, Expanded, IN_ESCAPE, PREFETCH, SLACK, Starts};
use crate::arch::neon::{look_up, running_sums};
use crate::arch::prefetch;
use crate::codebook::{Codebook, ESCAPE};

/// Codes in a vector.
const WIDTH: usize = 16;

const _: () = assert!(WIDTH <= SLACK && CHUNK.is_multiple_of(WIDTH));

/// The symbol of each code, and then each byte as the literal of an escape.
#[derive(Clone)]
pub struct Words([u64; 512]);

/// The state that [`Words::step`] carries from one vector of codes to the next.
struct Progress {
    /// Where the output starts, and where it ends so far.
    start: *mut u8,
    end: *mut u8,
    /// The last vector's codes that announce a literal.
    is_marker: uint8x16_t,
    /// It has a zero once there has been an unknown code, or an escape of the byte 255.
    is_plain: uint8x16_t,
}

impl Words {
    #[inline]
    pub fn new(book: &Codebook) -> Self {
        let word = |at: usize| book.words().get(at).copied().unwrap_or(at as u64 % 256);
        Self(std::array::from_fn(word))
    }

    /// As [`super::Decoder::expand`], where `book` is the table of these words.
    ///
    /// # Safety
    ///
    /// `output` has [`super::room_for`] the chunk, which is at most [`CHUNK`] long.
    #[target_feature(enable = "neon")]
    pub unsafe fn expand<const ROWS: bool>(
        &self,
        book: &Codebook,
        chunk: &[u8],
        output: *mut u8,
        starts: &mut Starts,
    ) -> Option<Expanded> {
        assert!(chunk.len() <= CHUNK);
        let (lens, zero) = (must_cast(*book.lens()), vdupq_n_u8(0));
        let mut progress =
            Progress { start: output, end: output, is_marker: zero, is_plain: vdupq_n_u8(1) };
        let (whole, rest) = chunk.as_chunks::<WIDTH>();
        let by_vector = starts.as_chunks_mut::<WIDTH>().0;
        for (codes, starts) in whole.iter().zip(&mut *by_vector) {
            prefetch(codes.as_ptr().wrapping_add(PREFETCH), 1);
            // SAFETY: there is room for these codes.
            unsafe { self.step::<ROWS>(&lens, must_cast(*codes), zero, &mut progress, starts) };
        }
        let mut last = [0; WIDTH];
        last[..rest.len()].copy_from_slice(rest);
        let places: [u8; WIDTH] = std::array::from_fn(|at| at as u8);
        let is_padding = vcgeq_u8(must_cast(places), vdupq_n_u8(rest.len() as u8));
        let last_starts = &mut by_vector[whole.len()];
        // SAFETY: the room has slack for the padding.
        unsafe {
            self.step::<ROWS>(&lens, must_cast(last), is_padding, &mut progress, last_starts)
        };

        if vminvq_u8(progress.is_plain) == 0 {
            // Every 255 was taken for a marker, which is wrong if one follows another. Text never has that.
            // SAFETY: the caller vouches for the room.
            return unsafe { WideLens::new(book).expand::<ROWS>(book, chunk, output, starts) };
        }
        let ends_in_escape = chunk.last() == Some(&ESCAPE);
        Some(Expanded { len: progress.end.addr() - output.addr(), ends_in_escape })
    }

    /// Stores the symbols of `codes`, whose lengths are in `table`, and with `ROWS` fills their `starts`.
    ///
    /// # Safety
    ///
    /// The end of the output has room for a vector's longest symbols. The CPU has NEON.
    #[inline(always)]
    unsafe fn step<const ROWS: bool>(
        &self,
        table: &[uint8x16x4_t; 4],
        codes: uint8x16_t,
        is_padding: uint8x16_t,
        progress: &mut Progress,
        starts: &mut [MaybeUninit<u16>; WIDTH],
    ) {
        // SAFETY: the caller vouches for the CPU. An entry is a byte, plus 256 for a literal, so it is in
        // the table. No length is over eight, so each store is in the room.
        unsafe {
            let is_marker = vceqq_u8(codes, vdupq_n_u8(ESCAPE));
            let is_literal = vextq_u8::<15>(progress.is_marker, is_marker);
            // A literal is looked up as a marker, whose length is 0. Subtracting all ones makes that 1.
            let lens = vsubq_u8(look_up(table, vorrq_u8(codes, is_literal)), is_literal);
            // A marker adds -1: to its length of 0, or to that of 1 if it is really a literal.
            let is_plain = vorrq_u8(vaddq_u8(lens, is_marker), is_padding);
            progress.is_plain = vminq_u8(progress.is_plain, is_plain);
            progress.is_marker = is_marker;

            let high = vshrq_n_u8::<7>(is_literal);
            let [first, second] = [vzip1q_u8(codes, high), vzip2q_u8(codes, high)];
            let widen = |eight| vzipq_u16(must_cast(eight), vdupq_n_u16(0));
            let entries: [[u32; 8]; 2] = must_cast([widen(first), widen(second)]);
            // From memory, one instruction loads two entries. From a vector, the compiler takes four.
            let entries = std::hint::black_box(&entries);
            let lens: [u64; 2] = must_cast(vbicq_u8(lens, is_padding));
            let marks: [uint8x8_t; 2] =
                must_cast(vandq_u8(is_literal, vdupq_n_u8((IN_ESCAPE >> 8) as u8)));
            for half in 0..2 {
                let sums = running_sums(lens[half]);
                let before = sums << 8;
                if ROWS {
                    let own = must_cast(vzip_u8(must_cast(before), marks[half]));
                    let base = vdupq_n_u16((progress.end.addr() - progress.start.addr()) as u16);
                    vst1q_u16(starts[8 * half..].as_mut_ptr().cast(), vaddq_u16(base, own));
                }
                for (entry, before) in entries[half].into_iter().zip(before.to_le_bytes()) {
                    let word = *self.0.get_unchecked(entry as usize);
                    progress.end.add(before.into()).cast::<u64>().write_unaligned(word);
                }
                progress.end = progress.end.add((sums >> 56) as usize);
            }
        }
    }
}
