//! Rank bitmaps: bitmaps that tell at once how many bits are set before any position. That count is
//! the position's *rank*.
//!
//! A bitmap is stored in the smallest of three forms, which follows from its length and its count of
//! ones: a list of the ones, a list of the zeros, or blocks of bits that each start with their rank.
//! A bitmap of all ones or all zeros is an empty list, and so takes no bytes. In a part with *sparse*
//! bitmaps, a list may also be [Elias–Fano coded](super::elias_fano).

use std::ops::Range;

use gfsst_codec::arch::vectorised;
use gfsst_codec::bits;
use gfsst_codec::memory::{append, reserve, resize};

use super::elias_fano::EliasFano;
use super::{Cursor, u32_at};
use crate::Result;

/// The bits of a block, which share one stored rank.
pub const BLOCK_BITS: usize = 512;
pub const BLOCK_LEN: usize = 4 + BLOCK_BITS / 8;

/// The counts that fix a bitmap's form.
#[derive(Clone, Copy)]
pub struct Shape {
    /// Its bits.
    pub len: usize,
    /// How many of them are set.
    pub ones: usize,
    /// Whether its part has sparse bitmaps.
    pub may_be_sparse: bool,
}

#[derive(Clone, Copy)]
enum Form {
    /// The rising positions of the ones, or else of the zeros: each as a u32, unless they are `coded`.
    List { of_ones: bool, count: usize, coded: Option<EliasFano> },
    /// Blocks that each hold their rank and then their bits.
    Blocks,
}

impl Shape {
    /// The bytes of the stored bitmap.
    #[inline]
    pub fn stored_len(self) -> usize {
        match self.form() {
            Form::List { count, coded, .. } => coded.map_or(4 * count, EliasFano::stored_len),
            Form::Blocks => self.blocks_len(),
        }
    }

    /// The stored bytes that it takes to find the rank of each position in `range`, and of its end.
    pub(crate) fn covering(self, range: Range<usize>) -> Range<usize> {
        match self.form() {
            Form::List { .. } => 0..self.stored_len(),
            Form::Blocks => {
                BLOCK_LEN * (range.start / BLOCK_BITS)..BLOCK_LEN * (range.end / BLOCK_BITS + 1)
            }
        }
    }

    #[inline]
    fn form(self) -> Form {
        let count = self.ones.min(self.len - self.ones);
        let coded = (self.may_be_sparse && count > 0)
            .then(|| EliasFano::new(self.len, count))
            .filter(|coded| coded.stored_len() < self.blocks_len().min(4 * count));
        match coded.is_some() || 4 * count <= self.blocks_len() {
            true => Form::List { of_ones: count == self.ones, count, coded },
            false => Form::Blocks,
        }
    }

    #[inline]
    fn blocks_len(self) -> usize {
        BLOCK_LEN * self.len.div_ceil(BLOCK_BITS)
    }
}

/// Appends the stored form of a bitmap with `shape`. `is_set` gives each bit.
pub fn write(shape: Shape, is_set: impl Fn(usize) -> bool, data: &mut Vec<u8>) -> Result<()> {
    let len = shape.len;
    if let Form::List { of_ones, count, coded } = shape.form() {
        let mut listed = Vec::new();
        reserve(&mut listed, count)?;
        listed.extend((0..len as u32).filter(|&at| is_set(at as usize) == of_ones).take(count));
        return match coded {
            Some(coded) => coded.write(&listed, data),
            None => listed.iter().try_for_each(|position| append(data, &position.to_le_bytes())),
        };
    }
    let mut before = 0u32;
    for block in (0..len).step_by(BLOCK_BITS) {
        append(data, &before.to_le_bytes())?;
        for first in (block..block + BLOCK_BITS).step_by(64) {
            let bit = |position| u64::from(is_set(position)) << (position - first);
            let word: u64 = (first..len.min(first + 64)).map(bit).sum();
            append(data, &word.to_le_bytes())?;
            before += word.count_ones();
        }
    }
    Ok(())
}

/// Reads a stored rank bitmap.
pub struct RankBitmap<'a> {
    cursor: Cursor<'a>,
    form: Form,
    len: usize,
    ones: usize,
}

impl<'a> RankBitmap<'a> {
    #[inline]
    pub fn new(cursor: Cursor<'a>, shape: Shape) -> Self {
        Self { cursor, form: shape.form(), len: shape.len, ones: shape.ones }
    }

    /// Whether every bit is set.
    #[inline]
    pub fn is_full(&self) -> bool {
        self.ones == self.len
    }

    /// The rank of `position`, and whether its own bit is set.
    #[inline(always)]
    pub fn find(&mut self, position: usize) -> Result<(usize, bool)> {
        if position >= self.len {
            return Err(self.cursor.out_of_range());
        }
        match self.form {
            Form::List { of_ones, count, coded } => {
                let (before, is_listed) = match coded {
                    Some(coded) => coded.find(&mut self.cursor, position)?,
                    None => {
                        let before = self.search(position, count)?;
                        (before, before < count && self.listed(before)? == position)
                    }
                };
                let others =
                    position.checked_sub(before).ok_or_else(|| self.cursor.out_of_range())?;
                Ok((if of_ones { before } else { others }, is_listed == of_ones))
            }
            Form::Blocks => {
                let (at, bit) = (position / BLOCK_BITS * BLOCK_LEN, position % BLOCK_BITS);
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

    /// Replaces `words` with the bits in `range`, and returns the ranks of those that are set.
    ///
    /// This fails unless the stored ranks agree with the bits, so callers may index by them.
    pub fn read(&mut self, range: Range<usize>, words: &mut Vec<u64>) -> Result<Range<usize>> {
        let (ranks, len) = (self.ranks(range.clone())?, range.len());
        // A count that is too high at the very start would shift every rank.
        let mut is_sound = range.start > 0 || ranks.start == 0;
        words.clear();
        match self.form {
            Form::List { of_ones, .. } => {
                resize(words, len.div_ceil(64), if of_ones { 0 } else { u64::MAX })?;
                self.for_each_listed(range.clone(), |position| {
                    let place = position - range.start;
                    words[place / 64] ^= 1 << (place % 64);
                })?;
            }
            Form::Blocks => {
                let blocks = range.start / BLOCK_BITS..range.end.div_ceil(BLOCK_BITS);
                resize(words, blocks.len() * BLOCK_BITS / 64, 0)?;
                let stored = self.cursor.get(blocks.start * BLOCK_LEN..blocks.end * BLOCK_LEN)?;
                is_sound &= vectorised(
                    #[inline(always)]
                    || load_blocks(stored, range.start % BLOCK_BITS, words),
                );
                words.truncate(len.div_ceil(64));
            }
        }
        if let Some(last) = words.last_mut() {
            *last &= u64::MAX >> (len.wrapping_neg() % 64);
        }
        let ones = vectorised(
            #[inline(always)]
            || bits::count(words),
        );
        if is_sound && ones == ranks.len() { Ok(ranks) } else { Err(self.cursor.out_of_range()) }
    }

    /// All bits, 64 to a word.
    pub fn words(&mut self) -> Result<Vec<u64>> {
        self.words_in(0..self.len)
    }

    /// As [`Self::words`], for the bits in `range`.
    pub fn words_in(&mut self, range: Range<usize>) -> Result<Vec<u64>> {
        let mut words = Vec::new();
        self.read(range, &mut words).map(|_| words)
    }

    /// The ranks of the set bits in `range`.
    pub fn ranks(&mut self, range: Range<usize>) -> Result<Range<usize>> {
        let ranks = self.rank(range.start)?..self.rank(range.end)?;
        let is_sound =
            [ranks.start, ranks.end, self.ones].is_sorted() && ranks.len() <= range.len();
        if is_sound { Ok(ranks) } else { Err(self.cursor.out_of_range()) }
    }

    /// Fails unless [`Self::find`] is right for every position. Its time follows the stored bytes, not the length.
    pub fn check(&mut self) -> Result<()> {
        let Form::List { count, .. } = self.form else {
            return self.words().map(drop);
        };
        let mut found = 0;
        self.for_each_listed(0..self.len, |_| found += 1)?;
        if found == count { Ok(()) } else { Err(self.cursor.out_of_range()) }
    }

    /// Calls `visit` with each listed position in `range`. Fails unless they rise.
    fn for_each_listed(&mut self, range: Range<usize>, mut visit: impl FnMut(usize)) -> Result<()> {
        let Form::List { count, coded, .. } = self.form else { return Ok(()) };
        let mut least = 0;
        let mut take = |position: usize| {
            let has_risen = position >= std::mem::replace(&mut least, position + 1);
            if has_risen && range.contains(&position) {
                visit(position);
            }
            has_risen
        };
        let is_sound = match coded {
            Some(coded) => coded.all(&mut self.cursor, range.clone(), take)?,
            None => {
                let indices = self.search(range.start, count)?..self.search(range.end, count)?;
                let stored = self.cursor.get(4 * indices.start..4 * indices.end)?;
                (0..indices.len()).all(|index| take(u32_at(stored, index) as usize))
            }
        };
        if is_sound { Ok(()) } else { Err(self.cursor.out_of_range()) }
    }

    /// The rank of `position`, which may be the end.
    fn rank(&mut self, position: usize) -> Result<usize> {
        if position == self.len { Ok(self.ones) } else { Ok(self.find(position)?.0) }
    }

    /// How many of the `count` listed positions are below `position`.
    #[inline(always)]
    fn search(&mut self, position: usize, count: usize) -> Result<usize> {
        let (mut low, mut high) = (0, count);
        while low < high {
            let middle = low.midpoint(high);
            let is_below = self.listed(middle)? < position;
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

/// Fills `words` with the bits of the `stored` blocks but the first `skipped`, and tells whether each
/// block's rank follows from the block before.
#[inline(always)]
fn load_blocks(stored: &[u8], skipped: usize, words: &mut [u64]) -> bool {
    let (mut counted, mut is_sound) = (None, true);
    let blocks = stored.as_chunks::<BLOCK_LEN>().0;
    for (block, words) in blocks.iter().zip(words.as_chunks_mut::<{ BLOCK_BITS / 64 }>().0) {
        let before = u32_at(block, 0) as usize;
        *words = bytemuck::pod_read_unaligned::<[u64; _]>(&block[4..]).map(u64::from_le);
        is_sound &= counted.is_none_or(|counted| counted == before);
        counted = Some(before + bits::count(words));
    }
    for word in 0..if skipped > 0 { words.len() } else { 0 } {
        words[word] = bits::word_from(words, skipped + 64 * word);
    }
    is_sound
}
