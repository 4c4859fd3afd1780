//! The lengths of the values' codes, packed in a few bits each, and from them where the codes lie.
//!
//! A *group* of 128 values has an entry that holds where its codes start, where its bit planes start,
//! and its least length. Plane `k` holds bit `k` of each value's length minus that least one. The start
//! of any value is therefore a weighted sum of population counts, with no pass over the values before
//! it. On a GPU, four ballots write a plane.

use std::ops::Range;

use bytemuck::must_cast;
use gfsst_codec::arch::{prefetch, vectorised};
use gfsst_codec::bits;
use gfsst_codec::fsst::planes::{Locator, add_up, locate, spread, with_locator};
use gfsst_codec::memory::append;

use super::{Cursor, NULL, Section, View, u32_at};
use crate::Result;

pub const GROUP_VALUES: usize = 128;
pub const ENTRY_LEN: usize = 8;
pub const PLANE_LEN: usize = GROUP_VALUES / 8;
/// The most planes in a group.
pub const MAX_WIDTH: usize = 32;
/// How many bytes ahead planes are prefetched.
const AHEAD: usize = 1024;
/// Planes of up to this many bytes are taken to be in the cache, where prefetching them only costs time.
const CACHED_LEN: usize = 256 << 10;
/// Scattered values that are looked up in step, so that their cache misses overlap.
pub const SCATTERED_VALUES: usize = 64;

/// Where the codes of a value start, and their length.
pub type Span = (usize, usize);

/// Packs the lengths of consecutive groups.
#[derive(Default)]
pub struct Packer {
    /// Each entry as two words: the start of its codes, and `first plane << 8 | least length`.
    entries: Vec<[u32; 2]>,
    planes: Vec<u8>,
}

impl Packer {
    /// Adds the groups of values between `bounds`. Only the last of a part may be short.
    #[inline(always)]
    pub fn push(&mut self, bounds: &[usize]) -> Result<()> {
        for first in (0..bounds.len() - 1).step_by(GROUP_VALUES) {
            let bounds = &bounds[first..bounds.len().min(first + GROUP_VALUES + 1)];
            let mut lens = [0; GROUP_VALUES];
            for ((len, start), end) in lens.iter_mut().zip(bounds).zip(&bounds[1..]) {
                *len = (end - start) as u32;
            }
            let used = &mut lens[..bounds.len() - 1];
            let least = used.iter().fold(255, |least, &len| len.min(least));
            used.iter_mut().for_each(|len| *len -= least);
            let entry = [bounds[0] as u32, (self.plane_count() as u32) << 8 | least];
            append(&mut self.entries, &[entry])?;

            let width = u32::BITS - lens.iter().fold(0, |bits, len| bits | len).leading_zeros();
            for low in (0..width).step_by(8) {
                let halves: [[u8; 64]; 2] = must_cast(lens.map(|len| (len >> low) as u8));
                for bit in 0..8.min(width - low) {
                    let plane = halves.each_ref().map(|half| bits::pack(half, bit).to_le_bytes());
                    append(&mut self.planes, plane.as_flattened())?;
                }
            }
        }
        Ok(())
    }

    /// Adds the groups of `next`, whose codes have moved on by `moved` bytes.
    pub fn extend(&mut self, next: &Self, moved: usize) -> Result<()> {
        let planes = (self.plane_count() as u32) << 8;
        let entries =
            next.entries.iter().map(|[start, rest]| [start + moved as u32, rest + planes]);
        append(&mut self.entries, &entries.collect::<Vec<_>>())?;
        append(&mut self.planes, &next.planes)
    }

    pub fn plane_count(&self) -> usize {
        self.planes.len() / PLANE_LEN
    }

    /// The stored entries and the stored planes. Starts are made relative to `codes`, where all codes lie.
    pub fn finish(self, codes: Range<usize>) -> [Vec<u8>; 2] {
        let last = [codes.end as u32, (self.plane_count() as u32) << 8];
        let entries = self.entries.iter().chain([&last]);
        let words = entries.flat_map(|&[start, rest]| [start - codes.start as u32, rest]);
        [words.flat_map(u32::to_le_bytes).collect(), self.planes]
    }
}

/// A group's entry, completed from the next one with where it ends.
#[derive(Clone, Copy, Default)]
pub struct Group {
    start: u32,
    end: u32,
    first_plane: u32,
    width: u8,
    least: u8,
}

impl Group {
    /// The group whose entry and the next are `entries`, unless it has too many planes.
    #[inline(always)]
    fn of(entries: &[u8]) -> Option<Self> {
        let [start, rest, end, next] = std::array::from_fn(|word| u32_at(entries, word));
        let (first_plane, width) = (rest >> 8, (next >> 8).wrapping_sub(rest >> 8));
        let group = Self { start, end, first_plane, width: width as u8, least: rest as u8 };
        (width as usize <= MAX_WIDTH).then_some(group)
    }

    /// The span of `value`, given what its planes say: the sum before it, and its own number.
    #[inline(always)]
    fn span(self, value: usize, (before, own): (u64, u64)) -> Span {
        let (least, place) = (u64::from(self.least), (value % GROUP_VALUES) as u64);
        let fit = |n| usize::try_from(n).unwrap_or(usize::MAX);
        (fit(u64::from(self.start) + least * place + before), fit(least + own))
    }

    /// Where its codes are said to end.
    pub fn end(&self) -> usize {
        self.end as usize
    }

    /// Where its codes are said to lie.
    pub fn codes(&self) -> Range<usize> {
        self.start as usize..self.end()
    }

    /// Where its planes are said to lie, in bytes.
    pub fn planes(&self) -> Range<usize> {
        let start = self.first_plane as usize * PLANE_LEN;
        start..start + usize::from(self.width) * PLANE_LEN
    }
}

/// Reads stored lengths. The spans that it gives may lie outside the codes.
pub struct Lengths<'a> {
    entries: Cursor<'a>,
    planes: Cursor<'a>,
    values: usize,
}

impl<'a> Lengths<'a> {
    #[inline]
    pub fn new(view: &'a View) -> Self {
        let (entries, planes) = (view.cursor(Section::Groups), view.cursor(Section::Planes));
        Self { entries, planes, values: view.outline().values }
    }

    /// The group of `value`.
    #[inline(always)]
    pub fn group_of(&mut self, value: usize) -> Result<Group> {
        let at = value / GROUP_VALUES * ENTRY_LEN;
        let group = Group::of(self.entries.get(at..at + 2 * ENTRY_LEN)?);
        group.ok_or_else(|| self.entries.out_of_range())
    }

    /// The span of `value`, which is in `group`.
    #[inline(always)]
    pub fn span(&mut self, group: Group, value: usize) -> Result<Span> {
        Ok(group.span(value, locate(self.planes_of(group)?, value % GROUP_VALUES)))
    }

    /// Fills `spans` with those of `values`, and gives `visit` each as it is found. That of [`NULL`] is empty.
    #[inline(always)]
    pub fn find_spans(
        &mut self,
        values: &[u32],
        spans: &mut [Span],
        visit: impl Fn(Span),
    ) -> Result<()> {
        let pairs = values.iter().map(|&value| value as usize).zip(spans);
        let Some((entries, planes)) = self.entries.whole().zip(self.planes.whole()) else {
            for (value, span) in pairs {
                let is_null = value == NULL as usize;
                let group = if is_null { Group::default() } else { self.group_of(value)? };
                *span = self.span(group, value)?;
            }
            return Ok(());
        };
        if planes.len() > CACHED_LEN {
            for at in values.iter().map(|&value| value as usize / GROUP_VALUES * ENTRY_LEN) {
                let group = entries.get(at..at + 2 * ENTRY_LEN).and_then(Group::of);
                // Vectors load eight planes whatever the width, and those lie in up to three lines.
                let start = group.unwrap_or_default().planes().start;
                prefetch(planes.as_ptr().wrapping_add(start), 8 * PLANE_LEN + 1);
            }
        }
        let planes = planes.as_chunks().0;
        let are_found = with_locator(
            #[inline(always)]
            move |locator| match planes {
                // Values of one length get a loop of their own, which has next to nothing to do.
                [] => find_each(locator, (entries, &[]), pairs, visit),
                _ => find_each(locator, (entries, planes), pairs, visit),
            },
        );
        are_found.ok_or_else(|| self.entries.out_of_range())
    }

    /// Replaces `bounds` with where each value of `run` starts, counted from the first, and where the
    /// last ends. Returns where the first starts among all codes.
    pub fn read_run(&mut self, run: Range<usize>, bounds: &mut Vec<usize>) -> Result<usize> {
        let before = run.start % GROUP_VALUES;
        let groups = run.start - before..run.end.next_multiple_of(GROUP_VALUES).min(self.values);
        let start = vectorised(
            #[inline(always)]
            || self.read_groups(groups, bounds),
        )?;
        let skipped = bounds[before];
        if before > 0 {
            bounds.drain(..before);
            bounds.iter_mut().for_each(|bound| *bound -= skipped);
        }
        bounds.truncate(run.len() + 1);
        Ok(start + skipped)
    }

    /// As [`Self::read_run`], for `values` that start with a group, and end with one or with the part.
    #[inline(always)]
    fn read_groups(&mut self, values: Range<usize>, bounds: &mut Vec<usize>) -> Result<usize> {
        let start = self.group_of(values.start)?.start as usize;
        bounds.resize(values.len() + 1, 0);
        let mut end = 0;
        for (ends, first) in bounds[1..].chunks_mut(GROUP_VALUES).zip(values.step_by(GROUP_VALUES))
        {
            let group = self.group_of(first)?;
            self.planes.prefetch(group.first_plane as usize * PLANE_LEN + AHEAD);
            let planes = self.planes_of(group)?;
            let (mut sum, least) = (end as u64, u64::from(group.least));
            if let Some(ends) = ends.first_chunk_mut().filter(|_| planes.len() <= 8) {
                sum += u64::from(add_up(planes, group.least, end, ends));
            } else {
                let bytes: Vec<_> = planes.chunks(8).map(spread).collect();
                for (place, end) in ends.iter_mut().enumerate() {
                    sum += least
                        + bytes.iter().rfold(0, |len, bytes| len << 8 | u64::from(bytes[place]));
                    *end = sum as usize;
                }
            }
            if start as u64 + sum != group.end.into() {
                return Err(self.entries.out_of_range());
            }
            end = sum as usize;
        }
        Ok(start)
    }

    /// A bit for each value in the group of `value`, set if it has no codes. Bits past the last value may be set.
    #[inline(always)]
    pub fn empties(&mut self, value: usize) -> Result<u128> {
        let group = self.group_of(value)?;
        let planes = self.planes_of(group)?.iter().map(|&plane| u128::from_le_bytes(plane));
        Ok(if group.least == 0 { !planes.fold(0, |any, plane| any | plane) } else { 0 })
    }

    #[inline(always)]
    fn planes_of(&mut self, group: Group) -> Result<&[[u8; PLANE_LEN]]> {
        Ok(self.planes.get(group.planes())?.as_chunks().0)
    }
}

/// Finds the span of each value in all `entries` and `planes`, unless one lies outside them.
///
/// Nothing here branches on the lengths, so the cache misses of several values overlap.
#[inline(always)]
fn find_each<'s>(
    locator: Locator,
    (entries, planes): (&[u8], &[[u8; PLANE_LEN]]),
    pairs: impl Iterator<Item = (usize, &'s mut Span)>,
    visit: impl Fn(Span),
) -> Option<()> {
    for (value, span) in pairs {
        let at = value / GROUP_VALUES * ENTRY_LEN;
        let Some(entries) = entries.get(at..at + 2 * ENTRY_LEN) else {
            *span = (value == NULL as usize).then_some((0, 0))?;
            continue;
        };
        let group = Group::of(entries)?;
        let (first, width) = (group.first_plane as usize, usize::from(group.width));
        let planes = planes.get(first..).filter(|planes| planes.len() >= width)?;
        *span = group.span(value, locator.locate(planes, width, value));
        visit(*span);
    }
    Some(())
}
