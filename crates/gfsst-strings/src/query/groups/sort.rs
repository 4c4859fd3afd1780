//! Sorts the distinct values of a column, and then puts its rows in their order.
//!
//! Keys are sorted by a word made of their first bytes, and those that tie by a word of their next. So a
//! key is fetched from memory once for each word, and not once for each comparison.

use gfsst_codec::memory::{reserve, zeroed_items};
use gfsst_codec::pool::Pool;

use super::grouper::{Grouper, JOB_LEN, Shard};
use crate::jobs::try_map;
use crate::read::take;
use crate::{Result, SortOrder};

/// The bytes of a key in a word. Its last byte says how many the key has left, up to one more.
const WORD_LEN: usize = 7;
/// Keys that agree in this many bytes are compared whole, as are this few that tie.
const MAX_DEPTH: usize = 16 * WORD_LEN;
const FEW_KEYS: usize = 8;
/// A thread counts the rows of every group, which repays only where it has this many rows for each.
const ROWS_PER_GROUP: usize = 4;

#[derive(Clone, Copy)]
struct Key {
    word: u64,
    shard: u32,
    number: u32,
}

/// The rows in sorted `order`, where `groups` has the group of each.
pub fn sort_rows(
    pool: &Pool,
    grouper: Grouper,
    groups: &[u32],
    order: SortOrder,
) -> Result<Vec<usize>> {
    let sorted = sort_groups(pool, grouper, order)?;
    let mut rows = zeroed_items(groups.len() as u64)?;
    if sorted.len() == groups.len() {
        // Each row is a group of its own, and has its number.
        rows.iter_mut().zip(sorted).for_each(|(row, group)| *row = group as usize);
        return Ok(rows);
    }

    // Each thread takes a range of the rows, and gets its own room in the result for each group.
    let width = pool.width(groups.len() / JOB_LEN.max(ROWS_PER_GROUP * sorted.len()));
    let share = groups.len().div_ceil(width);
    let counted = try_map(pool, groups.chunks(share).collect(), |(), groups| {
        let (mut counts, mut rooms) = (zeroed_items::<usize>(sorted.len() as u64)?, Vec::new());
        groups.iter().for_each(|&group| counts[group as usize] += 1);
        reserve(&mut rooms, sorted.len())?;
        rooms.resize_with(sorted.len(), <&mut [usize]>::default);
        Ok((counts, rooms))
    });
    let (mut counted, mut left) = (counted?, &mut rows[..]);
    for &group in &sorted {
        for (counts, rooms) in &mut counted {
            rooms[group as usize] = take(&mut left, counts[group as usize]);
        }
    }
    let jobs = counted.into_iter().zip(groups.chunks(share)).zip((0..).step_by(share));
    try_map(pool, jobs.collect(), |(), (((_, mut rooms), groups), first)| {
        for (&group, row) in groups.iter().zip(first..) {
            take(&mut rooms[group as usize], 1)[0] = row;
        }
        Ok(())
    })?;
    Ok(rows)
}

/// The numbers of all groups, in the `order` of their values.
fn sort_groups(pool: &Pool, grouper: Grouper, order: SortOrder) -> Result<Vec<u32>> {
    let Grouper { shards, null, first_rows } = grouper;
    let (count, mut keys, mut sorted) = (first_rows.len(), Vec::new(), Vec::new());
    drop(first_rows);
    reserve(&mut keys, count)?;
    for (own, shard) in shards.iter().zip(0..) {
        let used = (0..own.keys.ends.len() as u32).filter(|&number| own.group_of(number).is_some());
        keys.extend(used.map(|number| Key { word: 0, shard, number }));
    }
    sort_keys(pool, &shards, &mut keys, 0)?;
    if order.descending {
        keys.reverse();
    }
    let (before, after) = if order.nulls_first { (null, None) } else { (None, null) };
    let others = keys.iter().filter_map(|key| shards[key.shard as usize].group_of(key.number));
    reserve(&mut sorted, count)?;
    sorted.extend(before.into_iter().chain(others).chain(after));
    Ok(sorted)
}

/// Sorts `keys`, which are distinct and agree in their first `depth` bytes.
fn sort_keys(pool: &Pool, shards: &[Shard], keys: &mut [Key], depth: usize) -> Result<()> {
    let rest = |key: &Key| &shards[key.shard as usize].keys.row(key.number as usize)[depth..];
    if keys.len() <= FEW_KEYS || depth >= MAX_DEPTH {
        pool.sort_unstable_by(keys, |a, b| rest(a).cmp(rest(b)));
        return Ok(());
    }
    let load = |keys: &mut [Key]| keys.iter_mut().for_each(|key| key.word = word_of(rest(key)));
    let sort_ties = |pool, keys: &mut [Key]| {
        let mut ties = keys.chunk_by_mut(|a, b| a.word == b.word).filter(|ties| ties.len() > 1);
        ties.try_for_each(|ties| sort_keys(pool, shards, ties, depth + WORD_LEN))
    };
    if keys.len() <= JOB_LEN {
        load(keys);
        keys.sort_unstable_by_key(|key| key.word);
        return sort_ties(&Pool::Caller, keys);
    }

    try_map(pool, keys.chunks_mut(JOB_LEN).collect(), |(), keys| {
        load(keys);
        Ok(())
    })?;
    pool.sort_unstable_by(keys, |a, b| a.word.cmp(&b.word));
    // Each job ends where the words change.
    let (mut jobs, mut left) = (Vec::new(), keys);
    while let Some(last) = left.get(JOB_LEN.min(left.len()).wrapping_sub(1)) {
        let len = left.partition_point(|key| key.word <= last.word);
        jobs.push(take(&mut left, len));
    }
    try_map(pool, jobs, |(), keys| sort_ties(pool, keys)).map(drop)
}

/// A number that sorts as the start of `bytes` does. Distinct keys that tie have more bytes than it holds.
#[inline]
fn word_of(bytes: &[u8]) -> u64 {
    match bytes.first_chunk() {
        Some(&first) => u64::from_be_bytes(first) & !0xFF | (WORD_LEN as u64 + 1),
        None => {
            let shifts = (0..u64::BITS).step_by(8).rev();
            bytes
                .iter()
                .zip(shifts)
                .fold(bytes.len() as u64, |word, (&byte, shift)| word | u64::from(byte) << shift)
        }
    }
}
