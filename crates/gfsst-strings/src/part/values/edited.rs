//! Reads values that are stored as edits, a block at a time.

use std::cell::Cell;
use std::ops::Range;

use gfsst_codec::edits::{APPLY_SLACK, Block, MAX_BLOCK_LEN, Scripts, max_scripts_len};
use gfsst_codec::memory::{append, reserve, resize};
use gfsst_codec::wide::{WideDecoder, decoder_of};

use super::output::Output;
use crate::part::{Cursor, NULL, Outline, Section, View, u32_at};
use crate::{Result, WideTable};

/// A block's entry says where its codes start, and where its values do once decoded.
pub const BLOCK_ENTRY_LEN: usize = 8;
/// A thread keeps its scratch between calls unless that has grown past this.
const KEPT_SCRATCH_LEN: usize = 1 << 20;

/// Reads the entries of blocks.
pub struct Blocks<'a> {
    entries: Cursor<'a>,
    outline: &'a Outline,
}

/// What the entries say of one block.
pub struct BlockEntry {
    pub codes: Range<usize>,
    values: usize,
    len: usize,
}

impl<'a> Blocks<'a> {
    #[inline]
    pub fn new(view: &'a View) -> Self {
        Self { entries: view.cursor(Section::Blocks), outline: view.outline() }
    }

    /// The decoded bytes before `value`, which starts a block or lies past the last value.
    pub fn start_of(&mut self, value: usize) -> Result<u32> {
        let at =
            value.min(self.outline.values).div_ceil(self.outline.block_values) * BLOCK_ENTRY_LEN;
        Ok(u32_at(self.entries.get(at..at + BLOCK_ENTRY_LEN)?, 1))
    }

    /// The block of `value`. This is where the work for one value is bounded, whatever the file says.
    #[inline]
    pub fn of_value(&mut self, value: usize) -> Result<BlockEntry> {
        let Outline { values, block_values, .. } = *self.outline;
        let number = value >> block_values.trailing_zeros();
        let entries = self.entries.get(number * BLOCK_ENTRY_LEN..(number + 2) * BLOCK_ENTRY_LEN)?;
        let [codes_start, start, codes_end, end] =
            std::array::from_fn(|word| u32_at(entries, word) as usize);
        let (values, len) =
            (block_values.min(values - number * block_values), end.wrapping_sub(start));
        let is_sound = len <= MAX_BLOCK_LEN.min(self.outline.values_len)
            && codes_end.wrapping_sub(codes_start) <= 2 * max_scripts_len(values, len)
            && codes_end <= self.outline.code_len;
        let entry = BlockEntry { codes: codes_start..codes_end, values, len };
        if is_sound { Ok(entry) } else { Err(self.entries.out_of_range()) }
    }
}

pub struct Edited<'a> {
    table: &'a WideDecoder,
    blocks: Blocks<'a>,
    codes: Cursor<'a>,
    scratch: Option<Box<Scratch>>,
}

/// Making this anew would cost a single row more than decoding it.
#[derive(Default)]
struct Scratch {
    scripts: Scripts,
    /// Some values of one block.
    block: Vec<u8>,
    /// For a gather: each index above its place in the caller's list, sorted; the distinct values; and
    /// where among them each place's own lies.
    order: Vec<u64>,
    distinct: Vec<u8>,
    spans: Vec<Range<usize>>,
}

thread_local!(static SCRATCH: Cell<Option<Box<Scratch>>> = const { Cell::new(None) });

impl<'a> Edited<'a> {
    pub fn new(view: &'a View, table: &'a WideTable) -> Self {
        Self {
            table: decoder_of(table),
            blocks: Blocks::new(view),
            codes: view.cursor(Section::Codes),
            // A thread that is ending may have dropped its scratch already.
            scratch: SCRATCH.try_with(Cell::take).ok().flatten(),
        }
    }

    /// Appends the values of `run` that lie in its first block, and says how many.
    ///
    /// They are left empty if their scripts show that none has `needle` in it.
    pub fn append_first(
        &mut self,
        run: Range<usize>,
        needle: &[u8],
        output: &mut impl Output,
        ends: &mut Vec<usize>,
    ) -> Result<usize> {
        let first = run.start % self.blocks.outline.block_values;
        let (table, base) = (self.table, output.written());
        let (block, scratch) = self.block_of(run.start)?;
        let count = run.len().min(block.values - first);
        reserve(ends, count)?;
        if count == block.values {
            scratch.scripts.load(table, block)?;
            if !scratch.scripts.may_hold(needle) {
                ends.resize(ends.len() + count, base);
                return Ok(count);
            }
            output.write(block.len, APPLY_SLACK, |room| {
                let bounds = scratch.scripts.decode(block, room)?;
                ends.extend(bounds[1..].iter().map(|&end| base + end as usize));
                Ok(())
            })?;
        } else {
            let wanted = u128::MAX >> (u128::BITS as usize - count) << first;
            let (bytes, bounds) =
                decode_some(table, block, wanted, &mut scratch.scripts, &mut scratch.block)?;
            let bytes = &bytes[bounds[first] as usize..bounds[first + count] as usize];
            ends.extend(
                bounds[first + 1..].iter().map(|&end| base + (end - bounds[first]) as usize),
            );
            output.append(bytes)?;
        }
        Ok(count)
    }

    /// Appends the bytes of `value`.
    pub fn get(&mut self, value: usize, bytes: &mut Vec<u8>) -> Result<()> {
        let (table, place) = (self.table, value & (self.blocks.outline.block_values - 1));
        let (block, scratch) = self.block_of(value)?;
        let (decoded, bounds) =
            decode_some(table, block, 1 << place, &mut scratch.scripts, &mut scratch.block)?;
        append(bytes, &decoded[bounds[place] as usize..bounds[place + 1] as usize])
    }

    /// Appends about `most` bytes of the first values of `indices`, and says how many.
    ///
    /// They are sorted first, so that each block is decoded once for all of them.
    pub fn gather(
        &mut self,
        indices: &[u32],
        most: usize,
        output: &mut impl Output,
        ends: &mut Vec<usize>,
    ) -> Result<usize> {
        let Outline { values, values_len, block_values, .. } = *self.blocks.outline;
        let indices = &indices[..indices.len().min(1 + most / (1 + values_len / values.max(1)))];
        let Self { table, blocks, codes, scratch } = self;
        let Scratch { scripts, block: decoded, order, distinct, spans } =
            &mut **scratch.get_or_insert_default();
        order.clear();
        reserve(order, indices.len())?;
        let places = indices.iter().zip(0..).filter(|&(&index, _)| index != NULL);
        order.extend(places.map(|(&index, place)| u64::from(index) << 32 | place));
        order.sort_unstable();

        distinct.clear();
        spans.clear();
        resize(spans, indices.len(), 0..0)?;
        let shift = 32 + block_values.trailing_zeros();
        let place_in_block = |key: u64| (key >> 32) as usize & (block_values - 1);
        for keys in order.chunk_by(|a, b| a >> shift == b >> shift) {
            let block = load(blocks, codes, (keys[0] >> 32) as usize)?;
            let wanted = keys.iter().fold(0, |wanted, &key| wanted | 1 << place_in_block(key));
            let (bytes, bounds) = decode_some(table, block, wanted, scripts, decoded)?;
            for keys in keys.chunk_by(|a, b| a >> 32 == b >> 32) {
                let (place, start) = (place_in_block(keys[0]), distinct.len());
                append(distinct, &bytes[bounds[place] as usize..bounds[place + 1] as usize])?;
                keys.iter().for_each(|&key| spans[key as u32 as usize] = start..distinct.len());
            }
            if distinct.len() > values_len {
                return Err(codes.out_of_range());
            }
        }

        // One long value may be asked for many times, so the average length is no limit.
        let (mut count, limit) = (0, output.written().saturating_add(most.saturating_mul(2)));
        reserve(ends, spans.len())?;
        while count < spans.len() && (count == 0 || output.written() <= limit) {
            output.append(&distinct[spans[count].clone()])?;
            ends.push(output.written());
            count += 1;
        }
        Ok(count)
    }

    #[inline]
    fn block_of(&mut self, value: usize) -> Result<(Block<'_>, &mut Scratch)> {
        Ok((load(&mut self.blocks, &mut self.codes, value)?, self.scratch.get_or_insert_default()))
    }
}

impl Drop for Edited<'_> {
    fn drop(&mut self) {
        let is_small = |Scratch { scripts, block, order, distinct, .. }: &Scratch| {
            let lens = [scripts.capacity(), block.capacity(), distinct.capacity()];
            lens.iter().sum::<usize>() + size_of::<u64>() * order.capacity() <= KEPT_SCRATCH_LEN
        };
        let kept = self.scratch.take().filter(|scratch| is_small(scratch));
        _ = SCRATCH.try_with(|place| place.set(kept));
    }
}

/// The block of `value`.
#[inline]
fn load<'c>(blocks: &mut Blocks, codes: &'c mut Cursor, value: usize) -> Result<Block<'c>> {
    let BlockEntry { codes: span, values, len } = blocks.of_value(value)?;
    Ok(Block { codes: codes.get(span)?, values, len })
}

/// Decodes the `wanted` values of `block` to `room`. Returns that, and the bounds of the values in it.
#[inline]
fn decode_some<'s>(
    table: &WideDecoder,
    block: Block,
    wanted: u128,
    scripts: &'s mut Scripts,
    room: &'s mut Vec<u8>,
) -> Result<(&'s [u8], &'s [u32])> {
    if room.len() < block.len + APPLY_SLACK {
        resize(room, block.len + APPLY_SLACK, 0)?;
    }
    let bounds = scripts.decode_some(table, block, wanted, room)?;
    Ok((room, bounds))
}
