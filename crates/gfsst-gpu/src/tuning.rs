//! How work is spread over a card. Nothing here changes a byte of the output.
//!
//! Large input fills the card with the kernels that do the least work. Small input is cut finer, at
//! some cost in work, so that a call does not last as long as one warp takes for a whole block.

use std::cell::Cell;

use gfsst_codec::geometry::{BLOCK_LEN, BLOCK_TILES, ROW_PIECE_LEN};

use crate::Gpu;
use crate::common::layout::{GROUP_WARPS, MAX_GROUP_THREADS, WARP_LANES};
use crate::driver::LEAST_SHARED_LEN;

/// Groups that keep a multiprocessor busy.
const RESIDENT_GROUPS: usize = 6;
/// The input for each multiprocessor from which a lane to a tile is the faster encoder.
const LEN_FOR_LANES: usize = 320 << 10;
/// Groups that a multiprocessor holds of the encoder that gives a tile a warp.
const FINISHING_GROUPS: usize = 8;
/// Bytes plus rows for a lane of the row encoder.
const LANE_WORK: (usize, usize) = (128, ROW_PIECE_LEN);
/// The least for a lane that encodes the values of strings.
const LEAST_VALUE_WORK: usize = 64;
/// Codes for a warp of the row decoder.
const CHUNK_CODES: (usize, usize) = (512, 16 << 10);
/// Warps on rows of strings, for each multiprocessor. They mostly wait for memory, so it takes many.
const STRING_WARPS: usize = 60;
/// The stripes for each multiprocessor below which it pays to cut them.
const FEW_STRIPES: usize = 6;
/// The least pieces that codes are cut into for each multiprocessor, and the least codes in each.
const CUT_PIECES: usize = 24;
const LEAST_CUT_CODES: u64 = 256;
/// The rows from which the launches of a dense gather pay.
const DENSE_ROWS: usize = 128 << 10;
/// The codes that one lane reads in about the time of the launches that would share them.
const LONG_CODES: u64 = 2 << 10;
/// About how many times faster the card decodes than one of its warps, and than one lane tests.
const CARD_OVER_WARP: u64 = 1000;
const CARD_OVER_LANE: u64 = 4000;
/// The bytes of a packed stripe for each group that shares it, and the most such groups for each multiprocessor.
const UNPACKED_LEN: usize = 32 << 10;
const UNPACKING_GROUPS: usize = 128;
/// About how many times faster the card applies edits than one of its warps.
const CARD_OVER_EDITING_WARP: usize = 1400;
/// A shorter block has too few steps for a group's threads.
const LEAST_LONG_BLOCK_LEN: usize = 12 << 10;
/// Bytes for a warp that tests decoded values.
const TEXT_WORK: (u64, u64) = (2 << 10, 16 << 10);
/// The threads for each multiprocessor of a kernel whose groups take turns at pieces of work.
const SHARING_THREADS: usize = 4096;

/// A way to spread work over the card that [`force_spread`] can fix, so that a test runs every
/// kernel whatever its input and its card.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Spread {
    /// As for input that is small for the card, and a card with little shared memory.
    Fine,
    /// As for input that fills the card.
    Coarse,
}

thread_local! {
    static FORCED: Cell<Option<Spread>> = const { Cell::new(None) };
}

/// Spreads this thread's calls as `spread` says. With `None`, the input's size and the card decide.
pub fn force_spread(spread: Option<Spread>) {
    FORCED.set(spread);
}

fn multiprocessors(gpu: Gpu) -> usize {
    match FORCED.get() {
        None => gpu.multiprocessors(),
        Some(Spread::Fine) => 1 << 10,
        Some(Spread::Coarse) => 0,
    }
}

/// The shared memory that a group may use.
pub fn shared_len(gpu: Gpu) -> usize {
    if FORCED.get() == Some(Spread::Fine) { LEAST_SHARED_LEN } else { gpu.shared_len() }
}

/// Whether a lane should encode a tile, in `len` bytes of `blocks` blocks under `tables` tables.
pub fn encodes_by_lane(gpu: Gpu, len: usize, blocks: usize, tables: usize) -> bool {
    // Each table that a group meets costs as much as four whole blocks.
    let padded_len = (blocks + (tables - 1) * GROUP_WARPS) * BLOCK_LEN;
    let is_dense = padded_len / 2 < len || FORCED.get() == Some(Spread::Coarse);
    is_dense && len >= multiprocessors(gpu) * LEN_FOR_LANES
}

/// The groups that finish the tiles which lanes give up, among `blocks`: as many as the card holds at once.
/// There are none for input whose work takes longer than the slowest lane can.
pub fn finishing_groups(gpu: Gpu, blocks: usize) -> usize {
    let is_one_wave = blocks <= RESIDENT_GROUPS * GROUP_WARPS * gpu.multiprocessors();
    if is_one_wave { (FINISHING_GROUPS * multiprocessors(gpu)).max(FINISHING_GROUPS) } else { 0 }
}

/// The base-two logarithm of the number of groups that share each of `blocks`. At the most, a warp
/// gets one tile.
pub fn split_log(gpu: Gpu, blocks: usize) -> u32 {
    let wanted = 2 * RESIDENT_GROUPS * multiprocessors(gpu) / blocks.max(1);
    wanted.clamp(1, BLOCK_TILES / GROUP_WARPS).ilog2()
}

/// The warps that list the records of each of `files`, which have use for at most `legs`. Many files fill
/// the card with one each.
pub fn listing_warps(gpu: Gpu, files: usize, legs: usize) -> usize {
    (MAX_GROUP_THREADS / WARP_LANES * gpu.multiprocessors() / files.max(1)).clamp(1, legs)
}

/// The warps that gather each of `blocks`.
pub fn gathering_warps(gpu: Gpu, blocks: usize) -> usize {
    GROUP_WARPS << split_log(gpu, 4 * blocks)
}

/// The warps that encode rows, given their bytes plus their number.
pub fn row_encoding_warps(gpu: Gpu, work: usize) -> usize {
    warps_for(gpu, work.div_ceil(WARP_LANES), LANE_WORK)
}

/// The groups that encode the values of strings, given their bytes plus their number, and the warps in
/// each. A group has a multiprocessor to itself.
pub fn value_encoders(gpu: Gpu, work: usize, most_warps: usize) -> (usize, usize) {
    let (wanted, groups) =
        (work.div_ceil(WARP_LANES * LEAST_VALUE_WORK), multiprocessors(gpu).max(1));
    let warps = wanted.div_ceil(groups).clamp(GROUP_WARPS, most_warps);
    (wanted.div_ceil(warps).clamp(1, groups), warps)
}

/// The base-two logarithm of the number of warps that share each of `batches` of rows, up to `most`.
pub fn batch_split_log(gpu: Gpu, batches: usize, most: usize) -> u32 {
    (4 * RESIDENT_GROUPS * GROUP_WARPS * multiprocessors(gpu) / batches).clamp(1, most).ilog2()
}

/// The warps that decode rows of `codes` codes.
pub fn row_decoding_warps(gpu: Gpu, codes: usize) -> usize {
    warps_for(gpu, codes, CHUNK_CODES)
}

/// The warps that share `rows` rows of strings, in whole groups.
pub fn string_reading_warps(gpu: Gpu, rows: usize) -> usize {
    let resident = multiprocessors(gpu) * STRING_WARPS;
    rows.div_ceil(WARP_LANES).min(resident).max(1).next_multiple_of(GROUP_WARPS)
}

/// Whether `stripes` are too few to fill the card with a warp each.
pub fn has_few_stripes(gpu: Gpu, stripes: usize) -> bool {
    stripes < multiprocessors(gpu) * FEW_STRIPES
}

/// Whether the `longest` of some `stripes` has far more than its share of their `code_len` bytes of codes.
pub fn are_stripes_uneven(stripes: usize, code_len: u64, longest: u64) -> bool {
    longest > 2 * code_len / stripes.max(1) as u64 + LEAST_CUT_CODES
}

/// The length from which a block of edits is shared among the warps of a group, in a call on `len` bytes.
/// Sharing takes more work in all, so it is only for blocks that one warp would finish after the rest of the card.
pub fn long_block_len(len: usize) -> usize {
    if FORCED.get() == Some(Spread::Fine) {
        0
    } else {
        (len / CARD_OVER_EDITING_WARP).clamp(LEAST_LONG_BLOCK_LEN, u32::MAX as usize)
    }
}

/// Whether rows, whose values have up to the `longest` codes, are uneven enough to be copied in equal chunks.
pub fn copies_chunks(longest: u64) -> bool {
    longest >= unless_coarse(LONG_CODES)
}

/// The base-two logarithm of the length at which to cut `code_len` bytes of codes, so that they fill
/// the card evenly. `None` if their `stripes` do so as they are, given the codes of the `longest`.
pub fn cut_log(gpu: Gpu, stripes: usize, code_len: u64, longest: u64) -> Option<u32> {
    let is_too_long =
        are_stripes_uneven(stripes, code_len, longest) && longest * CARD_OVER_WARP > code_len;
    let cut_len = code_len / (CUT_PIECES * gpu.multiprocessors()) as u64;
    (is_too_long || has_few_stripes(gpu, stripes)).then(|| cut_len.max(LEAST_CUT_CODES).ilog2())
}

/// Whether to decode all of some `values` to scratch in order to gather that many `rows` of them.
/// That takes more launches than decoding each row where it lies, and far less time for each byte.
pub fn gathers_densely(rows: usize, values: usize) -> bool {
    rows >= (values / 2).max(unless_coarse(DENSE_ROWS))
}

/// Whether it is quicker to decode each of `rows` alone, in a slot of `slot_len` bytes, than to decode all of
/// some `values`, which have `values_len` bytes. It then also takes less scratch.
pub fn fills_few_slots(rows: usize, slot_len: u64, values: usize, values_len: u64) -> bool {
    FORCED.get() == Some(Spread::Fine)
        || rows < values / 16 && (rows as u64).saturating_mul(slot_len) < 3 * values_len
}

/// The groups that share each of `stripes` packed stripes, of which the `longest` has that many bytes.
pub fn unpacking_groups(gpu: Gpu, stripes: usize, longest: usize) -> usize {
    let most = UNPACKING_GROUPS * gpu.multiprocessors() / stripes.max(1);
    (longest / UNPACKED_LEN).min(most).max(1)
}

/// Whether one warp would take longer to decode the `longest` value's codes than the whole card takes
/// for all `code_len`. Gathering then decodes all values to scratch, which shares that value's work.
pub fn is_too_long_for_a_warp(longest: u64, code_len: u64) -> bool {
    longest >= unless_coarse(8 * LONG_CODES) && longest * CARD_OVER_WARP > code_len
}

/// The same for one lane, which is what tests a value that is not decoded first.
pub fn is_too_long_for_a_lane(longest: u64, code_len: u64) -> bool {
    longest >= unless_coarse(LONG_CODES) && longest * CARD_OVER_LANE > code_len
}

/// Whether a value with the `longest` codes may be worth a launch that shares it among warps.
pub fn may_be_huge(longest: u64) -> bool {
    longest >= unless_coarse(4 * LONG_CODES)
}

/// The `least` size from which more launches pay, or zero if the spread is forced to be coarse.
fn unless_coarse<T: Default>(least: T) -> T {
    if FORCED.get() == Some(Spread::Coarse) { T::default() } else { least }
}

/// The work for each warp that tests decoded values, of `work` in all.
pub fn text_work(gpu: Gpu, work: u64) -> u64 {
    (work / (STRING_WARPS * gpu.multiprocessors()) as u64).clamp(TEXT_WORK.0, TEXT_WORK.1)
}

/// The groups that decode `pieces` of stripes. Each fills a multiprocessor, and loads a table once.
pub fn stripe_groups(gpu: Gpu, pieces: usize) -> usize {
    multiprocessors(gpu).max(1).min(pieces.div_ceil(GROUP_WARPS))
}

/// As many warps as fill the card a whole number of times, each with `least` to `most` of the work.
fn warps_for(gpu: Gpu, work: usize, (least, most): (usize, usize)) -> usize {
    let resident = (multiprocessors(gpu) * RESIDENT_GROUPS * GROUP_WARPS).max(1);
    work.div_ceil(most).next_multiple_of(resident).min(work.div_ceil(least)).max(1)
}

/// The warps that check the offsets of `rows` rows.
pub fn offset_checking_warps(rows: u64) -> usize {
    const WARP_ROWS: usize = 256;
    (rows as usize).div_ceil(WARP_ROWS).max(GROUP_WARPS)
}

/// The groups of `threads` that take turns at up to `pieces` pieces of work, which may turn out to be none.
///
/// They fill the card a few times over, so that it can even out pieces that take longer than others.
pub fn sharing_groups(gpu: Gpu, pieces: usize, threads: usize) -> usize {
    pieces.min((multiprocessors(gpu) * SHARING_THREADS / threads).max(3))
}
