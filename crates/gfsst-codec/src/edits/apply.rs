//! Makes the values of a block from its scripts, and trusts nothing in them.

use std::hint::select_unpredictable;
use std::ops::Range;

use super::{
    ALONE, COPY_REST, COPY_SUFFIX, ESCAPE, FIRST_MARKER, FROM_EARLIER, FROM_PREVIOUS,
    MAX_BLOCK_VALUES, SKIP_AND_COPY, max_scripts_len,
};
use crate::arch::vectorised;
use crate::bits::{places, top_bits};
use crate::memory::append;
use crate::wide::WideDecoder;
use crate::{Corruption, Error, Result};

/// Bytes past its values that an output must have. Copies have a fixed size, and leave junk there.
pub const APPLY_SLACK: usize = 64;
/// Markers are looked for in this many bytes at a time, and the scripts are followed by as many zeros.
const CHUNK: usize = 64;
/// The most codes that are decoded before the length of the scripts is checked again.
const MOST_CODES_AT_ONCE: usize = 16 << 10;

const MALFORMED: Error = Error::InvalidCodes(Corruption::Script);
const WRONG_LENGTH: Error = Error::InvalidCodes(Corruption::DecodedLength);

/// A stored block.
#[derive(Clone, Copy)]
pub struct Block<'a> {
    /// The codes of its joined scripts.
    pub codes: &'a [u8],
    /// How many values it is said to have: from 1 to [`MAX_BLOCK_VALUES`].
    pub values: usize,
    /// Their bytes.
    pub len: usize,
}

/// Working memory for decoding blocks.
pub struct Scripts {
    /// The scripts of the last block, or the first of them, and then a chunk of zeros.
    bytes: Vec<u8>,
    /// Where each value lies in the output. They count from 1, and value 0 is the empty base of those
    /// that stand alone. A byte can index this with no check.
    bounds: [u32; 257],
}

impl Default for Scripts {
    fn default() -> Self {
        Self { bytes: Vec::new(), bounds: [0; _] }
    }
}

impl Scripts {
    /// Writes the values of `block` to the start of `output`, which has [`APPLY_SLACK`] to spare.
    ///
    /// Returns zero, and then where each ends.
    pub fn decode(
        &mut self,
        table: &WideDecoder,
        block: Block,
        output: &mut [u8],
    ) -> Result<&[u32]> {
        let (mut codes, output) = (block.codes, &mut output[..block.len + APPLY_SLACK]);
        self.bytes.clear();
        while !codes.is_empty() {
            self.expand(table, block, &mut codes, MOST_CODES_AT_ONCE)?;
        }
        let scripts = 0..self.bytes.len();
        append(&mut self.bytes, &[0; CHUNK])?;
        let count = self.apply(scripts, 0, output)?;
        let is_whole = count == block.values && self.bounds[count + 1] as usize == block.len;
        if is_whole { Ok(&self.bounds[1..=count + 1]) } else { Err(WRONG_LENGTH) }
    }

    /// As [`Self::decode`], for the values whose bits are set in `wanted`, of which there are some.
    ///
    /// It makes only those and their bases. The others are empty, and those after the last are left out.
    pub fn decode_some(
        &mut self,
        table: &WideDecoder,
        block: Block,
        mut wanted: u128,
        output: &mut [u8],
    ) -> Result<&[u32]> {
        let (count, output) = (wanted.ilog2() as usize + 1, &mut output[..block.len + APPLY_SLACK]);
        let starts = vectorised(
            #[inline(always)]
            || self.expand_first(table, block, count),
        )?;
        // Bases lie before their values, so one pass from the last value finds all that are needed.
        let mut left = wanted;
        while let Some(place) = left.checked_ilog2().map(|place| place as usize) {
            let step = &self.bytes[starts[place] as usize..];
            let base = 1u128 << place >> distance_of(step[0], step[1]).min(127);
            (wanted, left) = (wanted | base, (left | base) & !(1 << place));
        }
        let mut done = 0;
        while done < count {
            let first = done + (wanted >> done).trailing_zeros() as usize;
            let end = first + (wanted >> first).trailing_ones() as usize;
            let written = self.bounds[done + 1];
            self.bounds[done + 1..=first + 1].fill(written);
            done = self.apply(starts[first] as usize..starts[end] as usize, first, output)?;
        }
        Ok(&self.bounds[1..=count + 1])
    }

    /// The bytes of memory that it holds.
    pub fn capacity(&self) -> usize {
        self.bytes.capacity()
    }

    /// Decodes at least the first `count` scripts of `block`. Returns where each starts and the last ends.
    #[inline(always)]
    fn expand_first(
        &mut self,
        table: &WideDecoder,
        block: Block,
        count: usize,
    ) -> Result<[u32; MAX_BLOCK_VALUES + CHUNK + 1]> {
        let (mut starts, mut found, mut codes) = ([0; _], 0, block.codes);
        self.bytes.clear();
        loop {
            // The scripts that are missing are expected to have their share of the codes that are left.
            let share =
                codes.len() * (count + 2 - found) / block.values.saturating_sub(found).max(1);
            let searched = self.bytes.len();
            self.expand(table, block, &mut codes, (share + 16).min(MOST_CODES_AT_ONCE))?;
            let len = self.bytes.len();
            append(&mut self.bytes, &[0; CHUNK])?;
            for first in (searched..len).step_by(CHUNK) {
                for place in places(markers_up_to(FROM_EARLIER, &self.bytes[first..])) {
                    (starts[found], found) = ((first + place) as u32, found + 1);
                }
                if found > count {
                    return Ok(starts);
                }
            }
            if codes.is_empty() {
                starts[found] = len as u32;
                return if found == count { Ok(starts) } else { Err(WRONG_LENGTH) };
            }
            self.bytes.truncate(len);
        }
    }

    /// Removes about `most` bytes from the start of `codes`, and appends what they stand for.
    #[inline]
    fn expand(
        &mut self,
        table: &WideDecoder,
        block: Block,
        codes: &mut &[u8],
        most: usize,
    ) -> Result<()> {
        let mut len = codes.len();
        if most < len {
            // In a run of bytes that can start a long code, every second one does.
            let run = codes[..most].iter().rev().take_while(|&&byte| byte < table.pages()).count();
            len = most + run % 2;
        }
        table.decode_row(&codes[..len], &mut self.bytes)?;
        *codes = &codes[len..];
        let is_sound = self.bytes.len() <= max_scripts_len(block.values, block.len);
        if is_sound { Ok(()) } else { Err(WRONG_LENGTH) }
    }

    /// Appends to `output` the values whose scripts lie in `range`, after the `count` that it has.
    ///
    /// Returns how many it has then.
    fn apply(&mut self, range: Range<usize>, count: usize, output: &mut [u8]) -> Result<usize> {
        if !(ALONE..=FROM_EARLIER).contains(&self.bytes[range.start]) {
            return Err(MALFORMED);
        }
        let count = vectorised(
            #[inline(always)]
            || follow_steps(&self.bytes, range, (&mut self.bounds, count), output),
        );
        count.ok_or(MALFORMED)
    }
}

/// The loop of [`Scripts::apply`]. It has no branch on the kind of a step, which no processor could predict.
#[inline(always)]
fn follow_steps(
    scripts: &[u8],
    range: Range<usize>,
    (bounds, mut count): (&mut [u32; 257], usize),
    output: &mut [u8],
) -> Option<usize> {
    let (mut read, mut written) = (range.start, bounds[count + 1] as usize);
    // The base's number, where the last copy ended in it, and where that copy ended in the value.
    let (mut base, mut cursor, mut copied) = (0u8, 0, written);
    for first in range.clone().step_by(CHUNK) {
        let in_range = u64::MAX >> (first + CHUNK).saturating_sub(range.end);
        for at in places(markers_up_to(u8::MAX, &scripts[first..]) & in_range) {
            let at = first + at;
            let literals = at.checked_sub(read)?;
            copy_literals(scripts, read, literals, output, written)?;
            written += literals;
            let &[marker, second, third] = scripts.get(at..)?.first_chunk()?;
            if marker == ESCAPE {
                *output.get_mut(written)? = FIRST_MARKER.checked_add(second)?;
                (read, written) = (at + 2, written + 1);
                continue;
            }
            let step_len = STEP_LENS[usize::from(marker % 8)];
            read = at + usize::from(step_len);

            let starts_value = marker <= FROM_EARLIER;
            bounds[usize::from(count as u8) + 1] = written as u32;
            count += usize::from(starts_value);
            let distance = distance_of(marker, second);
            if (count > MAX_BLOCK_VALUES)
                | (starts_value & (marker != ALONE) & (distance.wrapping_sub(1) >= count - 1))
            {
                return None;
            }
            let own_base = select_unpredictable(marker == ALONE, 0, count.wrapping_sub(distance));
            base = select_unpredictable(starts_value, own_base as u8, base);
            let [start, end] = [0, 1].map(|next| bounds[usize::from(base) + next] as usize);

            let argument = usize::from(select_unpredictable(step_len == 3, third, second));
            let in_step = cursor + (written - copied);
            let mut from = select_unpredictable(starts_value, start, in_step);
            from =
                select_unpredictable(marker == SKIP_AND_COPY, cursor + usize::from(second), from);
            from = select_unpredictable(marker == COPY_SUFFIX, end.wrapping_sub(argument), from);
            let mut len = select_unpredictable(marker == ALONE, 0, argument);
            len = select_unpredictable(marker == COPY_REST, end.wrapping_sub(in_step), len);
            if (from < start) | (from > end) | (len > end.wrapping_sub(from)) {
                return None;
            }
            copy_from_base(output, from, len, written)?;
            written += len;
            (cursor, copied) = (from + len, written);
        }
    }
    let literals = range.end.checked_sub(read)?;
    copy_literals(scripts, read, literals, output, written)?;
    written += literals;
    bounds[count + 1] = written as u32;
    (written + APPLY_SLACK <= output.len()).then_some(count)
}

/// The bytes in a step with each marker, from [`ALONE`] to [`ESCAPE`].
const STEP_LENS: [u8; 8] = [1, 2, 3, 2, 3, 2, 1, 2];

/// How far back the base lies of a script that starts with these two bytes, or 0 if it has none.
#[inline(always)]
fn distance_of(marker: u8, second: u8) -> usize {
    select_unpredictable(marker == FROM_EARLIER, second, u8::from(marker == FROM_PREVIOUS)).into()
}

/// A bit for each byte in the first chunk of `bytes`, set if it is a marker no greater than `last`.
#[inline(always)]
fn markers_up_to(last: u8, bytes: &[u8]) -> u64 {
    let mut is_marker = [0; CHUNK];
    for (is_marker, &byte) in is_marker.iter_mut().zip(&bytes[..CHUNK]) {
        *is_marker = u8::from((FIRST_MARKER..=last).contains(&byte)).wrapping_neg();
    }
    top_bits(&is_marker)
}

/// Copies `len` bytes and some junk. Most are few, and one copy of a fixed size spares a branch.
#[inline(always)]
fn copy_literals(
    scripts: &[u8],
    from: usize,
    len: usize,
    output: &mut [u8],
    to: usize,
) -> Option<()> {
    const SIZE: usize = 32;
    let mut done = 0;
    loop {
        let chunk = scripts.get(from + done..from + done + SIZE)?;
        output.get_mut(to + done..to + done + SIZE)?.copy_from_slice(chunk);
        done += SIZE;
        if done >= len {
            return Some(());
        }
    }
}

/// As [`copy_literals`], for bytes that lie before `to` in the output.
#[inline(always)]
fn copy_from_base(output: &mut [u8], from: usize, len: usize, to: usize) -> Option<()> {
    const SIZE: usize = APPLY_SLACK;
    let mut done = 0;
    loop {
        let chunk: [u8; SIZE] = output.get(from + done..from + done + SIZE)?.try_into().ok()?;
        output.get_mut(to + done..to + done + SIZE)?.copy_from_slice(&chunk);
        done += SIZE;
        if done >= len {
            return Some(());
        }
    }
}
