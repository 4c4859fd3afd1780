//! Expands codes with one eight-byte store each, on any CPU.

use std::hint::select_unpredictable;
use std::mem::MaybeUninit;

use super::{Expanded, IN_ESCAPE, Starts};
use crate::Corruption;
use crate::codebook::{Codebook, ESCAPE, MAX_SYMBOL_LEN};

/// Codes that are checked together.
const GROUP: usize = 16;

/// A table's lengths as whole words, which can be added straight from memory.
#[derive(Clone)]
pub struct WideLens([usize; 256]);

impl WideLens {
    #[inline]
    pub fn new(book: &Codebook) -> Self {
        Self(book.lens().map(usize::from))
    }

    /// As [`super::Decoder::expand`], where `book` is the table of these lengths.
    ///
    /// # Safety
    ///
    /// `output` has [`super::room_for`] the chunk, which is at most [`super::CHUNK`] long.
    #[inline(never)]
    pub unsafe fn expand<const ROWS: bool>(
        &self,
        book: &Codebook,
        chunk: &[u8],
        output: *mut u8,
        starts: &mut Starts,
    ) -> Option<Expanded> {
        let (mut len, mut in_escape, count) = (0, false, book.len() as u8);
        // Expands one code without branching on escapes, and returns whether the code was in the
        // table.
        let put =
            |code: u8, start: &mut MaybeUninit<u16>, len: &mut usize, in_escape: &mut bool| {
                if ROWS {
                    start.write(*len as u16 | (u16::from(*in_escape) * IN_ESCAPE));
                }
                let word =
                    select_unpredictable(*in_escape, code.into(), book.words()[usize::from(code)]);
                let word_len = select_unpredictable(*in_escape, 1, self.0[usize::from(code)]);
                // SAFETY: this runs once a code, and no length is over eight.
                unsafe { output.add(*len).cast::<u64>().write_unaligned(word.to_le()) };
                (*len, *in_escape) = (*len + word_len, word_len == 0);
                (word_len + usize::from(code == ESCAPE) != 0).then_some(())
            };
        let (groups, rest) = chunk.as_chunks::<GROUP>();
        let starts = starts.as_chunks_mut::<GROUP>().0;
        for (group, starts) in groups.iter().zip(&mut *starts) {
            if group.iter().fold(in_escape, |is_odd, &code| is_odd | (code >= count)) {
                for (&code, start) in group.iter().zip(starts) {
                    put(code, start, &mut len, &mut in_escape)?;
                }
                continue;
            }
            for (codes, starts) in group.as_chunks().0.iter().zip(starts.as_chunks_mut::<4>().0) {
                for (code, start) in load_whole(codes).into_iter().zip(starts) {
                    put(code, start, &mut len, &mut false);
                }
            }
        }
        for (&code, start) in rest.iter().zip(&mut starts[groups.len()]) {
            put(code, start, &mut len, &mut in_escape)?;
        }
        Some(Expanded { len, ends_in_escape: in_escape })
    }
}

/// Copies `bytes` with one load. The compiler would use four, and this loop is limited by loads.
#[inline(always)]
fn load_whole(bytes: &[u8; 4]) -> [u8; 4] {
    #[derive(Clone, Copy)]
    #[repr(C, packed)]
    struct Unaligned(u32);
    // SAFETY: the types have the same size and alignment, and any bits are valid.
    unsafe { bytes.as_ptr().cast::<Unaligned>().read_volatile() }.0.to_ne_bytes()
}

/// Expands `codes` one by one at the start of `room`, which has eight bytes for each.
#[inline]
pub fn expand_short<'a>(
    book: &Codebook,
    codes: &[u8],
    room: &'a mut [MaybeUninit<u8>],
) -> Result<&'a [u8], Corruption> {
    let output = room[..codes.len() * MAX_SYMBOL_LEN].as_mut_ptr().cast::<u8>();
    let (mut len, mut codes) = (0, codes.iter().copied());
    while let Some(code) = codes.next() {
        let (word, word_len) = match book.lens()[usize::from(code)] {
            0 if code == ESCAPE => (codes.next().ok_or(Corruption::DanglingEscape)?.into(), 1),
            0 => return Err(Corruption::UnknownCode(code)),
            len => (book.words()[usize::from(code)], len),
        };
        // SAFETY: there is room for eight bytes a code, and no length is over eight.
        unsafe { output.add(len).cast::<u64>().write_unaligned(word.to_le()) };
        len += usize::from(word_len);
    }
    // SAFETY: the stores have left no gap.
    Ok(unsafe { std::slice::from_raw_parts(output, len) })
}
