//! Finds the group of each value of a column, on all threads.
//!
//! Parts are taken in *rounds*. The threads decode and hash a round's values. Each then looks up those
//! whose hashes fall to its own *shard* of the hash table, which needs no locks. Only the last step is
//! in order: it numbers the new groups by their first rows, so the result does not depend on the shards.

use std::ops::Range;

use gfsst_codec::filter::Batch;
use gfsst_codec::memory::{append, reserve, resize, zeroed_items};
use gfsst_codec::numbering::Numbering;

use crate::jobs::try_map;
use crate::{Error, Result, Strings, Unpacked};

/// Values or rows that repay handing them to another thread.
pub const JOB_LEN: usize = 16 << 10;
/// A thread decodes consecutive parts until they have this many bytes, so that small ones stay in its cache.
const SHARE_LEN: u64 = 256 << 10;
/// What a part takes decoded: for itself, and beside the bytes for each of its rows.
const PART_LEN: u64 = 256;
const ROW_LEN: u64 = 16;
/// Values of which a shard picks its own at a time.
const PICKED: usize = 256;
/// Stands for a group that has no number yet.
const NO_GROUP: u32 = u32::MAX;

#[derive(Default)]
pub struct Grouper {
    pub first_rows: Vec<usize>,
    pub null: Option<u32>,
    pub shards: Vec<Shard>,
}

/// Some of the distinct values. It is aligned so that no two threads write to one cache line.
#[derive(Default)]
#[repr(align(128))]
pub struct Shard {
    pub keys: Batch,
    /// The group of each key, unless no row has had it.
    groups: Vec<u32>,
    known: Numbering,
    /// The number of the key of each of the round's values that fall to it, and how many have been read.
    found: Vec<u32>,
    read: usize,
}

/// A part's rows, and the groups of their values.
pub struct Grouped {
    first_row: usize,
    part: Unpacked,
    /// For each value, and last for null. At first a hash and nothing; then a shard and the number of a
    /// key in it; and in the end [`Self::SETTLED`] and a group, if any row has the value.
    slots: Vec<[u32; 2]>,
}

impl Grouped {
    const SETTLED: u32 = u32::MAX;

    /// The number of each row's value.
    pub fn values(&self) -> &[u32] {
        &self.part.numbers
    }

    /// How many slots there are.
    pub fn slot_count(&self) -> usize {
        self.slots.len()
    }

    /// The slot of a `value`, which may be null.
    #[inline]
    pub fn slot_of(&self, value: u32) -> usize {
        (value as usize).min(self.slots.len() - 1)
    }

    /// The group of the rows whose value has that `slot`, if there are any.
    #[inline]
    pub fn group_in(&self, slot: usize) -> u32 {
        self.slots[slot][1]
    }

    fn value_slots(&self) -> &[[u32; 2]] {
        &self.slots[..self.slots.len() - 1]
    }
}

impl Grouper {
    /// Groups all of `strings`, and shows `visit` the parts of each round, in one list for each thread.
    pub fn new(
        strings: &Strings,
        mut visit: impl FnMut(&Self, &[Vec<Grouped>]) -> Result<()>,
    ) -> Result<Self> {
        let width = strings.pool.width(strings.len().div_ceil(JOB_LEN));
        let (mut grouper, hasher) = (Self::default(), Numbering::default());
        grouper.shards.resize_with(width, Shard::default);
        let mut shares = shares(strings).peekable();
        while shares.peek().is_some() {
            let decode =
                |parts: Range<usize>| parts.map(|part| hashed(strings, part, &hasher)).collect();
            let mut round: Vec<Vec<Grouped>> =
                strings.read_parts(shares.by_ref().take(width).collect(), decode)?;
            let shards = grouper.shards.iter_mut().enumerate().collect();
            try_map(&strings.pool, shards, |(), (number, shard)| {
                shard.look_up(&round, number, width)
            })?;
            strings.check_limit(
                grouper.shards.iter().map(|shard| shard.keys.bytes.len() as u64).sum(),
            )?;
            round.iter_mut().flatten().try_for_each(|part| grouper.settle(part))?;
            visit(&grouper, &round)?;
        }
        Ok(grouper)
    }

    /// Gives a group to each value that a row of the next `part` has.
    fn settle(&mut self, part: &mut Grouped) -> Result<()> {
        let (width, null_slot) = (self.shards.len(), part.slots.len() - 1);
        let mut unsettled = 0;
        for slot in &mut part.slots[..null_slot] {
            let number = shard_of(slot[0], width);
            let shard = &mut self.shards[number];
            let key = shard.found[shard.read];
            shard.read += 1;
            let group = shard.groups[key as usize];
            *slot =
                if group == NO_GROUP { [number as u32, key] } else { [Grouped::SETTLED, group] };
            unsettled += usize::from(group == NO_GROUP);
        }
        let mut null = self.null.unwrap_or(NO_GROUP);
        let has_first_null = null == NO_GROUP && part.part.numbers.contains(&Unpacked::NULL);
        part.slots[null_slot] =
            [if has_first_null { width as u32 } else { Grouped::SETTLED }, null];
        unsettled += usize::from(has_first_null);
        reserve(&mut self.first_rows, unsettled)?;

        // Where values repeat, most parts have no new one, and no row is visited.
        for (&value, row) in part.part.numbers.iter().zip(part.first_row..) {
            if unsettled == 0 {
                break;
            }
            let slot = &mut part.slots[(value as usize).min(null_slot)];
            if slot[0] == Grouped::SETTLED {
                continue;
            }
            let shard = self.shards.get_mut(slot[0] as usize);
            let group = shard.map_or(&mut null, |shard| &mut shard.groups[slot[1] as usize]);
            if *group == NO_GROUP {
                *group = next_number(self.first_rows.len())?;
                self.first_rows.push(row);
            }
            (*slot, unsettled) = ([Grouped::SETTLED, *group], unsettled - 1);
        }
        self.null = (null != NO_GROUP).then_some(null);
        Ok(())
    }
}

impl Shard {
    /// The group of the key with that `number`, if any row has it.
    #[inline]
    pub fn group_of(&self, number: u32) -> Option<u32> {
        Some(self.groups[number as usize]).filter(|&group| group != NO_GROUP)
    }

    /// Finds or adds the values of `round` that fall to it. It has that `number` among `width` shards.
    fn look_up(&mut self, round: &[Vec<Grouped>], number: usize, width: usize) -> Result<()> {
        self.found.clear();
        self.read = 0;
        let share =
            round.iter().flatten().map(|part| part.value_slots().len()).sum::<usize>() / width;
        self.known.reserve(share)?;
        let mut own = [0; PICKED];
        for part in round.iter().flatten() {
            for (slots, first) in part.value_slots().chunks(PICKED).zip((0..).step_by(PICKED)) {
                // A branch on the shard could not be predicted.
                let mut count = 0;
                for (&[hash, _], place) in slots.iter().zip(0..) {
                    own[count % PICKED] = place;
                    count += usize::from(shard_of(hash, width) == number);
                }
                reserve(&mut self.found, count)?;
                for &place in &own[..count] {
                    let key = part.part.value(first + place).unwrap_or_default();
                    let key = self.number_of(key, slots[place as usize][0])?;
                    self.found.push(key);
                }
            }
        }
        resize(&mut self.groups, self.keys.ends.len(), NO_GROUP)
    }

    #[inline]
    fn number_of(&mut self, key: &[u8], hash: u32) -> Result<u32> {
        if let Some(number) = self.known.find(hash, |number| self.keys.row(number as usize) == key)
        {
            return Ok(number);
        }
        let number = next_number(self.keys.ends.len())?;
        append(&mut self.keys.bytes, key)?;
        append(&mut self.keys.ends, &[self.keys.bytes.len()])?;
        self.known.insert(hash, number).map(|()| number)
    }
}

/// Which of `width` shards a `hash` falls to. The product mixes it, so that within a shard both ends
/// of the hashes, which its table uses, still vary.
#[inline]
fn shard_of(hash: u32, width: usize) -> usize {
    ((u64::from(hash.wrapping_mul(0x9E37_79B1)) * width as u64) >> 32) as usize
}

/// The number that follows `count` others.
#[inline]
fn next_number(count: usize) -> Result<u32> {
    let (needed, limit) = (count as u64 + 1, u64::from(NO_GROUP - 1));
    if needed > limit { Err(Error::LimitExceeded { needed, limit }) } else { Ok(count as u32) }
}

/// The runs of parts that a thread decodes at a time.
fn shares(strings: &Strings) -> impl Iterator<Item = Range<usize>> {
    let mut next = 0;
    std::iter::from_fn(move || {
        let (first, mut len) = (next, 0u64);
        while let Some(slice) = strings.slices.get(next).filter(|_| len < SHARE_LEN) {
            len +=
                (slice.decoded_len.min(SHARE_LEN)) + PART_LEN + ROW_LEN * slice.rows.len() as u64;
            next += 1;
        }
        (first < next).then_some(first..next)
    })
}

/// Decodes the part with that `number`, and hashes its values.
fn hashed(strings: &Strings, number: usize, hasher: &Numbering) -> Result<Grouped> {
    let part = strings.unpack(number)?;
    let mut slots = zeroed_items::<[u32; 2]>(part.offsets.len() as u64)?;
    let jobs = slots.chunks_mut(JOB_LEN).zip((0..).step_by(JOB_LEN));
    try_map(&strings.pool, jobs.collect(), |(), (slots, first)| {
        for ([hash, _], number) in slots.iter_mut().zip(first..) {
            *hash = hasher.hash(part.value(number).unwrap_or_default());
        }
        Ok(())
    })?;
    Ok(Grouped { first_row: strings.starts[number], part, slots })
}
