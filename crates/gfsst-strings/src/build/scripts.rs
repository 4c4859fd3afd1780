//! Turns a part's values into edit scripts, and judges from a sample whether that pays.

use gfsst_codec::edits::{MAX_BLOCK_LEN, MAX_BLOCK_VALUES, ScriptWriter, Tally};
use gfsst_codec::memory::{append, reserve};
use gfsst_codec::pool::Pool;

use super::text::{Text, TextBuffer};
use crate::jobs::{cut_by_len, try_map};
use crate::part::{Extremes, MIN_BLOCK_VALUES, STRIPE_VALUES};
use crate::{Level, Result};

/// Below level best, a block has as many values as fit about this many bytes. A row then takes under
/// a microsecond, unless it is long itself.
pub const BLOCK_LEN: usize = 8 << 10;
/// Scripts are far shorter than their values, which leaves time to sample more of them. Below level best,
/// their table is trained at least as hard as one for this share of the values' length would be.
pub const VALUES_PER_EFFORT: usize = 2;
/// Bytes that a thread takes at a time.
const JOB_LEN: usize = 256 << 10;

/// The sample is made of *squares*: some runs of consecutive values, with as many values in each run.
/// This is the most runs in a square.
pub const MOST_SIDE: usize = 16;
/// A square has at most one in this many of the values, and a further one is taken for twice as many.
pub const VALUES_PER_SAMPLED: usize = 16;
/// The most squares in a sample.
pub const MOST_SQUARES: usize = 8;
/// Fewer values than this are not sampled, and so not stored as edits unless that is asked for.
pub const LEAST_VALUES: usize = 2 * MIN_BLOCK_VALUES;
/// Only this many bytes of a value are sampled.
pub const SAMPLED_LEN: usize = 2 << 10;

/// What things take under a wide table, in twentieths of a byte, as fitted to some fifty columns.
pub const COST_UNITS: u64 = 20;
/// A byte that is written out.
pub const LITERAL_COST: u64 = 8;
/// A byte that values far apart have in common, and that the table therefore has long symbols for.
pub const COMMON_COST: u64 = 2;
/// The first step of a script, less the length that a value would otherwise need.
pub const START_COST: u64 = 15;
/// Each further step.
pub const COPY_COST: u64 = 28;

/// The values in each block of `text` at `level`, unless even the smallest blocks would be over the limit.
pub fn block_values(text: Text, level: Level) -> Option<usize> {
    let fitting = BLOCK_LEN as u64 * text.count() as u64 / text.len().max(1) as u64;
    let most = if level == Level::Best { MAX_BLOCK_VALUES } else { fitting as usize };
    let sizes = (MIN_BLOCK_VALUES.ilog2()..=MAX_BLOCK_VALUES.ilog2()).rev().map(|log| 1 << log);
    sizes.filter(|&size| size <= most.max(MIN_BLOCK_VALUES)).find(|&size| {
        blocks(text.offsets, size)
            .all(|block| (block[block.len() - 1] - block[0]) as usize <= MAX_BLOCK_LEN)
    })
}

/// The offsets of each block of `size` values.
fn blocks(offsets: &[u32], size: usize) -> impl Iterator<Item = &[u32]> {
    let firsts = (0..offsets.len() - 1).step_by(size);
    firsts.map(move |first| &offsets[first..offsets.len().min(first + size + 1)])
}

/// A part's values as scripts.
pub struct Scripted {
    pub block_values: usize,
    /// The joined scripts of each block, as a row.
    pub blocks: TextBuffer,
    pub extremes: Extremes,
}

impl Scripted {
    /// The scripts of `text`, in blocks of `block_values` that are within the limit.
    pub fn new(text: Text, block_values: usize, level: Level, pool: &Pool) -> Result<Self> {
        let jobs = cut_by_len(&text.stripe_starts(), JOB_LEN);
        let written = try_map(pool, jobs, |writer: &mut ScriptWriter, stripes| {
            let end = text.count().min(stripes.end * STRIPE_VALUES);
            let offsets = &text.offsets[stripes.start * STRIPE_VALUES..=end];
            let (mut scripts, mut ends) = (Vec::new(), Vec::new());
            for block in blocks(offsets, block_values) {
                writer.write(text.bytes, block, level, &mut scripts)?;
                append(&mut ends, &[scripts.len()])?;
            }
            Ok((scripts, ends, Text { bytes: text.bytes, offsets }.extremes()))
        })?;
        let (mut blocks, mut extremes) = (TextBuffer::default(), Extremes::default());
        blocks.reserve(written.iter().map(|(scripts, ..)| scripts.len()).sum())?;
        for (scripts, ends, own_extremes) in written {
            let mut start = 0;
            for end in ends {
                blocks.push(&scripts[std::mem::replace(&mut start, end)..end])?;
            }
            extremes.add(own_extremes.get());
        }
        Ok(Self { block_values, blocks, extremes })
    }
}

/// The bytes that a part's values are expected to take as edits, and under a wide table alone.
#[derive(Clone, Copy)]
pub struct NearRepeats {
    /// As edits.
    pub edited_len: usize,
    /// Under a wide table alone.
    pub unedited_len: usize,
}

impl NearRepeats {
    /// Scripts each run of a sample, which shows what values share with their neighbours. Then it scripts
    /// the sample again across the runs, which shows how much of that any two values share. A table would
    /// remove most of that too, so only the rest is a gain.
    ///
    /// Gives `None` if neighbours share too little to look further, or if the values cannot be edits.
    pub fn of(text: Text) -> Result<Option<Self>> {
        let count = text.count();
        if count < LEAST_VALUES {
            return Ok(None);
        }
        let side = (count / VALUES_PER_SAMPLED).isqrt().clamp(4, MOST_SIDE);
        let squares = (count / (2 * VALUES_PER_SAMPLED * side * side)).clamp(1, MOST_SQUARES);
        // The runs of all squares take turns along the part.
        let index = |square: usize, run: usize, place: usize| {
            ((run * squares + square) as u64 * count as u64 / (side * squares) as u64) as usize
                + place
        };
        let mut sample = Sample::default();
        let mut tally = |is_across: bool| {
            let mut lines =
                (0..squares).flat_map(|square| (0..side).map(move |line| (square, line)));
            lines.try_fold((0, Tally::default()), |(len, tally), (square, line)| {
                let at =
                    |at| if is_across { index(square, at, line) } else { index(square, line, at) };
                let (own_len, own) = sample.script((0..side).map(|place| text.row(at(place))))?;
                Result::<_>::Ok((len + own_len, tally + own))
            })
        };
        let scaled = |cost: u64, len: usize| {
            (cost * text.len() as u64 / (COST_UNITS * len.max(1) as u64)) as usize
        };

        let (len, near) = tally(false)?;
        let costs =
            [(LITERAL_COST, near.literals), (START_COST, near.edited), (COPY_COST, near.copies)];
        let edited: u64 = costs.iter().map(|&(cost, count)| cost * count as u64).sum();
        if 16 * edited >= 15 * LITERAL_COST * len as u64
            || block_values(text, Level::Default).is_none()
        {
            return Ok(None);
        }
        let (far_len, far) = tally(true)?;
        let unedited =
            LITERAL_COST * far.literals as u64 + COMMON_COST * (far_len - far.literals) as u64;
        Ok(Some(Self { edited_len: scaled(edited, len), unedited_len: scaled(unedited, far_len) }))
    }

    /// Whether edits are expected to save one byte in every `many`.
    pub fn save_one_in(self, many: usize) -> bool {
        self.edited_len < self.unedited_len - self.unedited_len / many
    }
}

/// Working memory for scripting a few sampled values.
#[derive(Default)]
struct Sample {
    values: TextBuffer,
    writer: ScriptWriter,
    scripts: Vec<u8>,
}

impl Sample {
    /// The bytes of `values` and what their scripts consist of, without the first, which can have no base.
    fn script<'a>(&mut self, values: impl Iterator<Item = &'a [u8]>) -> Result<(usize, Tally)> {
        self.values.clear();
        self.scripts.clear();
        for value in values {
            self.values.push(&value[..value.len().min(SAMPLED_LEN)])?;
        }
        let text = self.values.text();
        reserve(&mut self.scripts, text.len())?;
        let (tally, first_len) = (
            self.writer.write(text.bytes, text.offsets, Level::Default, &mut self.scripts)?,
            text.row(0).len(),
        );
        Ok((text.len() - first_len, Tally { literals: tally.literals - first_len, ..tally }))
    }
}
