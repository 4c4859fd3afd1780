//! Expands codes with no vector instructions.

use std::mem::MaybeUninit;

use super::{Expanded, IN_ESCAPE, Starts};
use crate::codebook::{Codebook, ESCAPE};

/// Codes that are checked and expanded together.
const GROUP: usize = 8;

/// Expands `codes` to `output`, and with `ROWS` fills `starts` for each. `None` for an unknown code.
///
/// # Safety
///
/// `output` has room for eight bytes a code.
#[inline]
pub unsafe fn expand<const ROWS: bool>(
    book: &Codebook,
    codes: &[u8],
    output: *mut u8,
    starts: &mut Starts,
) -> Option<Expanded> {
    let (words, lens) = (book.words(), book.lens());
    let (mut read, mut written) = (0, 0);
    let mut put = |at: usize, word: u64, len: u8| {
        if ROWS {
            starts[at] = MaybeUninit::new(written as u16);
        }
        // SAFETY: this runs at most once a code, and no length is over eight.
        unsafe { output.add(written).cast::<u64>().write_unaligned(word.to_le()) };
        written += usize::from(len);
    };
    let mut ends_in_escape = false;
    while let Some(&code) = codes.get(read) {
        if let Some(group) = codes[read..].first_chunk::<GROUP>() {
            // Only the escape and unknown codes have no length.
            let group_lens = group.map(|code| lens[usize::from(code)]);
            if !group_lens.contains(&0) {
                for (i, &code) in group.iter().enumerate() {
                    put(read + i, words[usize::from(code)], group_lens[i]);
                }
                read += GROUP;
                continue;
            }
        }
        if code != ESCAPE {
            let symbol = book.get(code)?;
            put(read, symbol.word(), symbol.len() as u8);
            read += 1;
        } else if let Some(&literal) = codes.get(read + 1) {
            put(read, literal.into(), 1);
            read += 2;
        } else {
            put(read, 0, 0);
            ends_in_escape = true;
            break;
        }
    }
    if ROWS {
        let mut at = 0;
        while at + 1 < codes.len() {
            if codes[at] == ESCAPE {
                at += 1;
                starts[at] = MaybeUninit::new(IN_ESCAPE);
            }
            at += 1;
        }
    }
    Some(Expanded { len: written, ends_in_escape })
}
