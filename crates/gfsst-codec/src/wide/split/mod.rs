//! Tells where wide codes start, and turns each into the number of an entry in the decoder's table.

#[cfg(target_arch = "x86_64")]
mod avx2;
#[cfg(target_arch = "x86_64")]
mod avx512;
#[cfg(target_arch = "aarch64")]
mod neon;

use bytemuck::Zeroable;

use crate::arch::{Isa, IsaKind};

/// The length of a window's arrays: a power of two that holds the window and one vector more.
pub const ROOM: usize = 1024;
/// Bytes that vectors take at once.
const STEP: usize = 64;
/// The most bytes of codes in a window. They decode to fewer than 2<sup>14</sup> bytes.
const WINDOW_LEN: usize = ROOM - STEP;
/// The rank given to the second byte of a long code. No row may end there, so the decoder maps it
/// to an impossible offset.
pub const INSIDE_CODE: u16 = u16::MAX;
/// How far ahead codes are fetched.
#[cfg(any(target_arch = "x86_64", target_arch = "aarch64"))]
const AHEAD: usize = 2 * ROOM;

/// For each mask of starts among eight bytes: the shuffle that moves their entries to the front,
/// how many starts lie before each byte, and how many there are in all.
#[cfg(any(target_arch = "x86_64", target_arch = "aarch64"))]
static BY_STARTS: [[[u16; 8]; 256]; 3] = {
    let (mut rows, mut index) = ([[[0; 8]; 256], [[INSIDE_CODE; 8]; 256], [[0; 8]; 256]], 0);
    while index < 8 * 256 {
        let (starts, at) = (index / 8, index % 8);
        if starts >> at & 1 == 1 {
            let before = (starts & ((1usize << at) - 1)).count_ones() as usize;
            (rows[0][starts][before], rows[1][starts][at]) =
                (0x0100 + 0x0202 * at as u16, before as u16);
        }
        rows[2][starts][at] = starts.count_ones() as u16;
        index += 1;
    }
    rows
};

/// The entry of the code that starts with `first`: the long codes in order, then the short ones.
#[inline(always)]
pub fn entry_of(first: u8, second: u8, pages: u8) -> u16 {
    let low = std::hint::select_unpredictable(first < pages, second, first);
    u16::from_be_bytes([first.min(pages), low])
}

/// A window of whole codes.
#[derive(Zeroable)]
#[repr(align(64))]
pub struct Split {
    entries: [u16; ROOM],
    /// The *rank* of each byte and of the window's end: how many codes come before it.
    ranks: [u16; ROOM],
    count: usize,
}

impl Split {
    /// Splits a window from the start of `codes`, and returns its length in bytes. Returns `None`
    /// if `codes` end in the middle of a code.
    #[inline]
    pub fn load(&mut self, codes: &[u8], pages: u8, isa: Isa) -> Option<usize> {
        let window = &codes[..codes.len().min(WINDOW_LEN)];
        let ends_mid_code = match isa.kind() {
            #[cfg(target_arch = "x86_64")]
            // SAFETY: an `Isa` proves that the CPU has its instructions.
            IsaKind::Avx512 => unsafe { self.split_avx512(window, pages) },
            #[cfg(target_arch = "x86_64")]
            // SAFETY: as above.
            IsaKind::Avx2 => unsafe { self.split_avx2(window, pages) },
            #[cfg(target_arch = "aarch64")]
            // SAFETY: an `Isa` proves that the CPU has its instructions.
            IsaKind::Neon => unsafe { self.split_neon(window, pages) },
            IsaKind::Portable => self.split_portable(window, pages),
        };
        if ends_mid_code && window.len() == codes.len() {
            return None;
        }
        // A code that the window cuts is left to the next.
        let len = window.len() - usize::from(ends_mid_code);
        self.count -= usize::from(ends_mid_code);
        self.ranks[len] = self.count as u16;
        Some(len)
    }

    /// The entry of each code. All are below `256 * (pages + 1)`.
    #[inline]
    pub fn entries(&self) -> &[u16] {
        &self.entries[..self.count]
    }

    /// Pushes the decoded end of each of `rows` to `ends`, and tells whether all end between codes.
    ///
    /// The window starts at `start` in the codes and at `base` in the output. `before` has its output
    /// before each code and the end, and `u16::MAX` last, where [`INSIDE_CODE`] leads.
    #[inline]
    pub fn push_ends(
        &self,
        before: &[u16; ROOM],
        rows: &[usize],
        (start, base): (usize, usize),
        ends: &mut Vec<usize>,
        isa: Isa,
    ) -> bool {
        match isa.kind() {
            #[cfg(target_arch = "x86_64")]
            // SAFETY: an `Isa` proves that the CPU has its instructions.
            IsaKind::Avx512 if rows.len() >= avx512::MANY_ROWS => unsafe {
                self.push_ends_avx512(before, rows, (start, base), ends)
            },
            _ => self.push_ends_portable(before, rows, (start, base), ends),
        }
    }

    #[inline(always)]
    fn push_ends_portable(
        &self,
        before: &[u16; ROOM],
        rows: &[usize],
        (start, base): (usize, usize),
        ends: &mut Vec<usize>,
    ) -> bool {
        let mut marks = 0;
        ends.extend(rows.iter().map(|end| {
            let written = usize::from(before[usize::from(self.ranks[(end - start) % ROOM]) % ROOM]);
            marks |= written;
            base + written
        }));
        marks != usize::from(u16::MAX)
    }

    /// Returns whether the last code lacks its second byte.
    fn split_portable(&mut self, window: &[u8], pages: u8) -> bool {
        let Some(&last) = window.last() else {
            self.count = 0;
            return false;
        };
        // First every byte is treated as the start of a code, which vectorises. Then the entries of
        // second bytes are dropped.
        for ((entry, &first), &second) in self.entries.iter_mut().zip(window).zip(&window[1..]) {
            *entry = entry_of(first, second, pages);
        }
        self.entries[window.len() - 1] = entry_of(last, 0, pages);
        let (mut count, mut is_second) = (0, false);
        for (at, &byte) in window.iter().enumerate().take(WINDOW_LEN) {
            self.entries[count % ROOM] = self.entries[at];
            self.ranks[at] = std::hint::select_unpredictable(is_second, INSIDE_CODE, count as u16);
            count += usize::from(!is_second);
            is_second = !is_second & (byte < pages);
        }
        self.count = count;
        is_second
    }
}

/// The [`STEP`] bytes of `window` from `at` on and the byte after them, with a bit for each that lies in the
/// window. Near its end they are copied to `padded`, so that vectors never read past it.
#[cfg(any(target_arch = "x86_64", target_arch = "aarch64"))]
#[inline(always)]
fn step_at<'a>(
    window: &'a [u8],
    at: usize,
    padded: &'a mut [u8; STEP + 1],
) -> (&'a [u8; STEP + 1], u64) {
    crate::arch::prefetch(window.as_ptr().wrapping_add(at + AHEAD), 1);
    let rest = &window[at..];
    if let Some(bytes) = rest.first_chunk() {
        return (bytes, u64::MAX);
    }
    padded[..rest.len()].copy_from_slice(rest);
    (padded, u64::MAX >> (STEP - rest.len()))
}

/// A bit for each byte that starts a code. `present` marks the bytes in the window, and
/// `may_start_long` those whose value is a page number.
///
/// `ends_mid_code` tells whether the bytes before ended within a code, and then whether these do.
#[cfg(any(target_arch = "x86_64", target_arch = "aarch64"))]
#[inline(always)]
fn starts_of(may_start_long: u64, present: u64, ends_mid_code: &mut bool) -> u64 {
    const ODD: u64 = 0xAAAA_AAAA_AAAA_AAAA;
    // In a run of bytes that could each start a long code, every second one does, beginning with
    // the first. The subtraction's borrow runs through each run, and so gives it the right parity.
    let (carry, runs) =
        (u64::from(*ends_mid_code), may_start_long & present & !u64::from(*ends_mid_code));
    let opens = ((runs << 1 | ODD).wrapping_sub(runs) ^ ODD) & runs;
    *ends_mid_code = opens > present >> 1;
    !(opens << 1 | carry) & present
}
