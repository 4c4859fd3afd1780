//! Sets of marked places, which tell at once how many marks lie before any place.
//!
//! A set is stored in the smallest of three forms, which follows from its counts alone. With all
//! places marked, or none, it takes no bytes.

use std::ops::Range;

use gfsst_codec::arch::vectorised;
use gfsst_codec::bits;
use gfsst_codec::memory::{append, resize};

use super::{Cursor, u32_at};
use crate::Result;

/// Places that share a count of the marks before them.
pub const BLOCK_PLACES: usize = 512;
pub const BLOCK_LEN: usize = 4 + BLOCK_PLACES / 8;

#[derive(Clone, Copy)]
enum Form {
    /// The places that are marked, or that are not, rising.
    List { of_marked: bool, count: usize },
    /// A bit for each place.
    Blocks,
}

impl Form {
    fn of(places: usize, marks: usize) -> Self {
        let count = marks.min(places - marks);
        match 4 * count <= BLOCK_LEN * places.div_ceil(BLOCK_PLACES) {
            true => Self::List { of_marked: count == marks, count },
            false => Self::Blocks,
        }
    }
}

/// The bytes that `marks` among `places` take.
pub fn stored_len(places: usize, marks: usize) -> usize {
    match Form::of(places, marks) {
        Form::List { count, .. } => 4 * count,
        Form::Blocks => BLOCK_LEN * places.div_ceil(BLOCK_PLACES),
    }
}

/// The stored bytes that it takes to look up each place in `range`, and the one after it.
pub fn covering(places: usize, marks: usize, range: Range<usize>) -> Range<usize> {
    match Form::of(places, marks) {
        Form::List { count, .. } => 0..4 * count,
        Form::Blocks => {
            BLOCK_LEN * (range.start / BLOCK_PLACES)..BLOCK_LEN * (range.end / BLOCK_PLACES + 1)
        }
    }
}

/// Appends the stored form of `marks` among `places`, of which `is_marked` tells any one.
pub fn write(
    places: usize,
    marks: usize,
    is_marked: impl Fn(usize) -> bool,
    data: &mut Vec<u8>,
) -> Result<()> {
    if let Form::List { of_marked, count } = Form::of(places, marks) {
        let mut listed = (0..places).filter(|&place| is_marked(place) == of_marked).take(count);
        return listed.try_for_each(|place| append(data, &(place as u32).to_le_bytes()));
    }
    let mut before = 0u32;
    for block in (0..places).step_by(BLOCK_PLACES) {
        append(data, &before.to_le_bytes())?;
        for first in (block..block + BLOCK_PLACES).step_by(64) {
            let bit = |place| u64::from(is_marked(place)) << (place - first);
            let word: u64 = (first..places.min(first + 64)).map(bit).sum();
            append(data, &word.to_le_bytes())?;
            before += word.count_ones();
        }
    }
    Ok(())
}

/// Reads a stored set.
pub struct Marks<'a> {
    cursor: Cursor<'a>,
    form: Form,
    places: usize,
    marks: usize,
}

impl<'a> Marks<'a> {
    #[inline]
    pub fn new(cursor: Cursor<'a>, places: usize, marks: usize) -> Self {
        Self { cursor, form: Form::of(places, marks), places, marks }
    }

    /// Whether every place is marked.
    #[inline]
    pub fn is_full(&self) -> bool {
        self.marks == self.places
    }

    pub fn is_empty(&self) -> bool {
        self.marks == 0
    }

    /// The marks before `place`, and whether it is marked itself.
    #[inline(always)]
    pub fn find(&mut self, place: usize) -> Result<(usize, bool)> {
        if place >= self.places {
            return Err(self.cursor.out_of_range());
        }
        match self.form {
            Form::List { of_marked, count } => {
                let before = self.search(place, count)?;
                let is_listed = before < count && self.listed(before)? == place;
                let others = place.checked_sub(before).ok_or_else(|| self.cursor.out_of_range())?;
                Ok((if of_marked { before } else { others }, is_listed == of_marked))
            }
            Form::Blocks => {
                let (at, bit) = (place / BLOCK_PLACES * BLOCK_LEN, place % BLOCK_PLACES);
                let block = self.cursor.get(at..at + BLOCK_LEN)?;
                let mut before = u32_at(block, 0) as usize;
                for (word, first) in block[4..].as_chunks().0.iter().zip((0..).step_by(64)) {
                    let kept = bit.saturating_sub(first).min(64) as u32;
                    before +=
                        u64::from_le_bytes(*word).unbounded_shl(64 - kept).count_ones() as usize;
                }
                Ok((before, block[4 + bit / 8] >> (bit % 8) & 1 == 1))
            }
        }
    }

    /// Replaces `flags` with whether each of `places` is marked, and returns the marks' numbers.
    ///
    /// Those follow on from the numbers for the places before, or else this fails.
    pub fn read(&mut self, places: Range<usize>, flags: &mut Vec<bool>) -> Result<Range<usize>> {
        let marks = self.ranks(places.clone())?;
        flags.clear();
        let mut is_sound = true;
        match self.form {
            Form::List { of_marked, count } => {
                resize(flags, places.len(), !of_marked)?;
                let mut unlisted = places.clone();
                for index in self.search(places.start, count)?..self.search(places.end, count)? {
                    let place = self.listed(index)?;
                    if !unlisted.contains(&place) {
                        return Err(self.cursor.out_of_range());
                    }
                    (flags[place - places.start], unlisted.start) = (of_marked, place + 1);
                }
            }
            Form::Blocks => {
                let blocks = places.start / BLOCK_PLACES..places.end.div_ceil(BLOCK_PLACES);
                resize(flags, blocks.len() * BLOCK_PLACES, false)?;
                let stored = self.cursor.get(blocks.start * BLOCK_LEN..blocks.end * BLOCK_LEN)?;
                let mut counted = None;
                for (block, flags) in stored.chunks(BLOCK_LEN).zip(flags.chunks_mut(BLOCK_PLACES)) {
                    let mut before = u32_at(block, 0) as usize;
                    is_sound &= counted.is_none_or(|counted| counted == before);
                    for (&byte, flags) in block[4..].iter().zip(flags.as_chunks_mut::<8>().0) {
                        *flags = std::array::from_fn(|bit| byte >> bit & 1 == 1);
                        before += byte.count_ones() as usize;
                    }
                    counted = Some(before);
                }
                flags.drain(..places.start % BLOCK_PLACES);
                flags.truncate(places.len());
            }
        }
        is_sound &= flags.iter().map(|&flag| u32::from(flag)).sum::<u32>() as usize == marks.len();
        // A count that is too high at the very start would shift every number.
        is_sound &= places.start > 0 || marks.start == 0;
        if is_sound { Ok(marks) } else { Err(self.cursor.out_of_range()) }
    }

    /// A bit for each place, set if it is marked.
    pub fn words(&mut self) -> Result<Vec<u64>> {
        let mut words = bits::ones(self.places)?;
        match self.form {
            Form::List { of_marked, count } => {
                if of_marked {
                    words.fill(0);
                }
                for index in 0..count {
                    let place = self.listed(index)?;
                    if place >= self.places {
                        return Err(self.cursor.out_of_range());
                    }
                    words[place / 64] ^= 1 << (place % 64);
                }
            }
            Form::Blocks => {
                let stored = self.cursor.get(0..stored_len(self.places, self.marks))?;
                for (words, block) in
                    words.chunks_mut(BLOCK_PLACES / 64).zip(stored.chunks(BLOCK_LEN))
                {
                    let stored = block[4..].as_chunks().0;
                    words
                        .iter_mut()
                        .zip(stored)
                        .for_each(|(word, &bits)| *word &= u64::from_le_bytes(bits));
                }
            }
        }
        let marks: usize = vectorised(
            #[inline(always)]
            || bits::count(&words),
        );
        if marks == self.marks { Ok(words) } else { Err(self.cursor.out_of_range()) }
    }

    /// As [`Self::words`], for the places in `range`.
    pub fn words_in(&mut self, range: Range<usize>) -> Result<Vec<u64>> {
        if self.is_full() {
            return bits::ones(range.len());
        }
        if range.len() == self.places {
            return self.words();
        }
        let (mut words, mut flags) = (bits::zeros(range.len())?, Vec::new());
        self.read(range, &mut flags)?;
        for (word, flags) in words.iter_mut().zip(flags.chunks(64)) {
            *word = flags.iter().rfold(0, |word, &flag| word << 1 | u64::from(flag));
        }
        Ok(words)
    }

    /// The numbers of the marks in `range`.
    pub fn ranks(&mut self, range: Range<usize>) -> Result<Range<usize>> {
        let ranks = self.before(range.start)?..self.before(range.end)?;
        let is_sound =
            [ranks.start, ranks.end, self.marks].is_sorted() && ranks.len() <= range.len();
        if is_sound { Ok(ranks) } else { Err(self.cursor.out_of_range()) }
    }

    /// Fails unless [`Self::find`] is right for every place. Takes time for the stored bytes only.
    pub fn check(&mut self) -> Result<()> {
        let Form::List { count, .. } = self.form else {
            return self.read(0..self.places, &mut Vec::new()).map(drop);
        };
        let mut unlisted = 0..self.places;
        for index in 0..count {
            let place = self.listed(index)?;
            if !unlisted.contains(&place) {
                return Err(self.cursor.out_of_range());
            }
            unlisted.start = place + 1;
        }
        Ok(())
    }

    /// The marks before `place`, which may be the end.
    fn before(&mut self, place: usize) -> Result<usize> {
        if place == self.places { Ok(self.marks) } else { Ok(self.find(place)?.0) }
    }

    /// How many of the `count` listed places are below `place`.
    #[inline(always)]
    fn search(&mut self, place: usize, count: usize) -> Result<usize> {
        let (mut low, mut high) = (0, count);
        while low < high {
            let middle = low.midpoint(high);
            let is_below = self.listed(middle)? < place;
            (low, high) =
                std::hint::select_unpredictable(is_below, (middle + 1, high), (low, middle));
        }
        Ok(low)
    }

    #[inline(always)]
    fn listed(&mut self, index: usize) -> Result<usize> {
        Ok(u32_at(self.cursor.get(4 * index..4 * index + 4)?, 0) as usize)
    }
}
