//! Makes the values of a block from its scripts, and trusts nothing in them.

use std::ops::Range;

use super::steps::{APPLY_SLACK, CHUNK, Steps, distance_of, markers_up_to};
use super::{FIRST_MARKER, FROM_EARLIER, MAX_BLOCK_VALUES, max_scripts_len};
use crate::arch::{Isa, Masks, with_masks};
use crate::bits::places;
use crate::memory::append;
use crate::wide::WideDecoder;
use crate::{Corruption, Error, Result};

/// The most codes that are decoded before the length of the scripts is checked again.
const MOST_CODES_AT_ONCE: usize = 16 << 10;
/// The most bytes of a needle that are looked for in scripts.
const MOST_SOUGHT: usize = 16;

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
    steps: Steps,
    isa: Isa,
}

impl Default for Scripts {
    fn default() -> Self {
        Self::with_isa(Isa::current())
    }
}

impl Scripts {
    /// Memory for decoding on a chosen path.
    pub fn with_isa(isa: Isa) -> Self {
        Self { bytes: Vec::new(), steps: Steps::default(), isa }
    }

    /// Decodes all scripts of `block`, for [`Self::may_hold`] and [`Self::decode`].
    pub fn load(&mut self, table: &WideDecoder, block: Block) -> Result<()> {
        let mut codes = block.codes;
        self.bytes.clear();
        while !codes.is_empty() {
            self.expand(table, block, &mut codes, MOST_CODES_AT_ONCE)?;
        }
        append(&mut self.bytes, &[0; CHUNK])
    }

    /// Whether a value of the loaded block may have `needle` in it. Every byte of a value was a literal of
    /// some script first, so none has if the scripts lack one of the needle's bytes.
    pub fn may_hold(&self, needle: &[u8]) -> bool {
        let mut literals = needle.iter().filter(|&&byte| byte < FIRST_MARKER).take(MOST_SOUGHT);
        literals.all(|&byte| memchr::memchr(byte, &self.bytes).is_some())
    }

    /// Writes the values of the loaded `block` to the start of `output`, which has [`APPLY_SLACK`] to spare.
    ///
    /// Returns zero, and then where each ends.
    pub fn decode(&mut self, block: Block, output: &mut [u8]) -> Result<&[u32]> {
        let (scripts, output) =
            (0..self.bytes.len() - CHUNK, &mut output[..block.len + APPLY_SLACK]);
        self.steps.clear();
        self.apply(scripts, output)?;
        let bounds = self.steps.bounds();
        let is_whole =
            bounds.len() == block.values + 1 && bounds[block.values] as usize == block.len;
        if is_whole { Ok(bounds) } else { Err(WRONG_LENGTH) }
    }

    /// Loads and decodes `block` as far as it takes for the values whose bits are set in `wanted`, of which there are some.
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
        let starts = with_masks(
            self.isa,
            #[inline(always)]
            |masks| self.expand_first(table, block, count, masks),
        )?;
        // Bases lie before their values, so one pass from the last value finds all that are needed.
        let mut left = wanted;
        while let Some(place) = left.checked_ilog2().map(|place| place as usize) {
            let step = &self.bytes[starts[place] as usize..];
            let base = 1u128 << place >> distance_of(step[0], step[1]).min(127);
            (wanted, left) = (wanted | base, (left | base) & !(1 << place));
        }
        self.steps.clear();
        while wanted != 0 {
            let first = wanted.trailing_zeros();
            let end = first + (wanted >> first).trailing_ones();
            self.steps.skip_to(first as usize);
            self.apply(starts[first as usize] as usize..starts[end as usize] as usize, output)?;
            wanted &= u128::MAX.unbounded_shl(end);
        }
        Ok(self.steps.bounds())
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
        masks: Masks,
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
                for place in places(markers_up_to(FROM_EARLIER, &self.bytes[first..], masks)) {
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

    /// As [`Steps::follow`].
    fn apply(&mut self, range: Range<usize>, output: &mut [u8]) -> Result<()> {
        let followed = with_masks(
            self.isa,
            #[inline(always)]
            |masks| self.steps.follow(&self.bytes, range, output, masks),
        );
        followed.ok_or(MALFORMED)
    }
}
