//! Dictionary indices, packed in as few bits as they need.
//!
//! Either all have the width of the largest index there could be, or each *group* of 128 has its own least
//! index and width. The second is smaller where nearby rows keep to a few values.

use std::ops::Range;

use gfsst_codec::bits;
use gfsst_codec::memory::{append, reserve, resize};

use super::lengths::PLANE_LEN;
use super::{Cursor, Section, View, u32_at};
use crate::Result;

/// The indices in a group, which share a width.
pub const GROUP_INDICES: usize = 8 * PLANE_LEN;
/// A group's entry has its least index, and the sum of the widths before it.
pub const ENTRY_LEN: usize = 8;
/// Bytes at the end that let any index be read by a load of four.
pub const SPARE_LEN: usize = 3;
/// Indices of up to this many bits are looked up four at a time, in a table that stays in the cache.
const MOST_NARROW_WIDTH: usize = 3;
/// In a table with a byte for each index, the mark of one that no value has.
const TOO_LARGE: u8 = 2;

/// The bits in an index below `values`: at most 24.
pub fn width(values: usize) -> usize {
    (usize::BITS - values.saturating_sub(1).leading_zeros()) as usize
}

/// The bytes that `count` indices below `values` take, if all have one width.
pub fn stored_len(count: usize, values: usize) -> usize {
    match count * width(values) {
        0 => 0,
        bits => bits.div_ceil(8) + SPARE_LEN,
    }
}

/// The least index of each group of `indices`, and the width of the rest.
fn frames(indices: &[u32]) -> impl Iterator<Item = (u32, usize)> {
    indices.chunks(GROUP_INDICES).map(|group| {
        let (least, most) = group
            .iter()
            .fold((u32::MAX, 0), |(least, most), &index| (least.min(index), most.max(index)));
        (least, width((most - least) as usize + 1))
    })
}

/// The sum of the widths of the groups of `indices`.
pub fn planes_in_groups(indices: &[u32]) -> usize {
    frames(indices).map(|(_, width)| width).sum()
}

/// Appends `indices` below `values`, all with one width.
pub fn write(indices: &[u32], values: usize, data: &mut Vec<u8>) -> Result<()> {
    pack(indices, (0, width(values)), stored_len(indices.len(), values), data)
}

/// Appends `indices` in groups, and returns the entries of those.
pub fn write_in_groups(indices: &[u32], data: &mut Vec<u8>) -> Result<Vec<u8>> {
    let (mut entries, mut planes) = (Vec::new(), 0u32);
    for (group, (least, width)) in indices.chunks(GROUP_INDICES).zip(frames(indices)) {
        append(&mut entries, [least, planes].map(u32::to_le_bytes).as_flattened())?;
        pack(group, (least, width), PLANE_LEN * width, data)?;
        planes += width as u32;
    }
    append(&mut entries, [0, planes].map(u32::to_le_bytes).as_flattened())?;
    append(data, &[0; SPARE_LEN]).map(|()| entries)
}

/// Appends `len` bytes: what each of `indices` has over `least`, in `width` bits, and then zeros.
fn pack(
    indices: &[u32],
    (least, width): (u32, usize),
    len: usize,
    data: &mut Vec<u8>,
) -> Result<()> {
    let (end, mut word, mut bits) = (data.len() + len, 0u64, 0);
    for &index in indices {
        (word, bits) = (word | u64::from(index - least) << bits, bits + width);
        if bits >= 32 {
            append(data, &(word as u32).to_le_bytes())?;
            (word, bits) = (word >> 32, bits - 32);
        }
    }
    append(data, &word.to_le_bytes()[..bits.div_ceil(8)])?;
    resize(data, end, 0)
}

/// Reads stored dictionary indices. They are not checked against the number of values.
pub struct Indices<'a> {
    cursor: Cursor<'a>,
    /// The entries of the groups, if each has its own width.
    entries: Option<Cursor<'a>>,
    values: usize,
}

/// How the indices of one group are stored.
#[derive(Clone, Copy)]
struct Group {
    /// The byte where they start.
    start: usize,
    width: usize,
    least: u32,
}

impl<'a> Indices<'a> {
    #[inline]
    pub fn new(view: &'a View) -> Self {
        let outline = view.outline();
        let entries = outline.index_planes.map(|_| view.cursor(Section::IndexGroups));
        Self { cursor: view.cursor(Section::Indices), entries, values: outline.values }
    }

    #[inline(always)]
    pub fn get(&mut self, at: usize) -> Result<u32> {
        let Group { start, width, least } = self.group_of(at)?;
        if width == 0 {
            return Ok(least);
        }
        let bit = at % GROUP_INDICES * width;
        Ok(least + unpack(self.cursor.at_least(start.saturating_add(bit / 8), 4)?, bit % 8, width))
    }

    /// The stored bytes that [`Self::get`] reads for `at`, besides the entry of its group.
    pub fn bytes_of(&mut self, at: usize) -> Result<Range<usize>> {
        let group = self.group_of(at)?;
        let start = group.start.saturating_add(at % GROUP_INDICES * group.width / 8);
        Ok(start..start.saturating_add(4))
    }

    /// Appends the indices that are stored in `range`.
    #[inline(always)]
    pub fn read(&mut self, mut range: Range<usize>, indices: &mut Vec<u32>) -> Result<()> {
        reserve(indices, range.len())?;
        while !range.is_empty() {
            let (Group { start, width, least }, place) =
                (self.group_of(range.start)?, range.start % GROUP_INDICES);
            let alike = if self.entries.is_some() { GROUP_INDICES - place } else { usize::MAX };
            let (first, count) = (place * width, range.len().min(alike));
            if width == 0 {
                indices.extend(std::iter::repeat_n(least, count));
            } else {
                let len = (first + (count - 1) * width) / 8 + 4 - first / 8;
                let bytes = self.cursor.at_least(start.saturating_add(first / 8), len)?;
                let before = indices.len();
                indices.resize(before + count, 0);
                unpack_all(bytes, first % 8, (least, width), &mut indices[before..]);
            }
            range.start += count;
        }
        Ok(())
    }

    /// A bit for each of the first `count` indices: the bit of its value in `of_values`.
    #[inline(always)]
    pub fn look_up(&mut self, count: usize, of_values: &[u64]) -> Result<Vec<u64>> {
        // A byte for each index there could be, so that one load both checks it and finds its bit.
        let (mut table, most_least) =
            (Vec::new(), self.entries.as_ref().map_or(0, |_| self.values));
        resize(&mut table, (most_least + (1usize << width(self.values))).next_multiple_of(64), 0)?;
        for (bytes, word) in table.as_chunks_mut::<64>().0.iter_mut().zip(of_values) {
            *bytes = bits::unpack(*word);
        }
        table[self.values..].fill(TOO_LARGE);

        let (mut found, mut too_large) = (bits::zeros(count)?, 0);
        let mut done = 0;
        let width = width(self.values);
        if self.entries.is_none()
            && (1..=MOST_NARROW_WIDTH).contains(&width)
            && count >> (4 * width) >= 4
        {
            done = count / 64;
            let stored = self.cursor.get(0..done * 8 * width)?;
            too_large = u64::from(look_up_narrow(stored, width, &table, &mut found[..done])?);
        }
        for (word, at) in found.iter_mut().zip((0..).step_by(64)).skip(done) {
            let (Group { start, width, least }, used) = (self.group_of(at)?, (count - at).min(64));
            // Sixty-four indices fill whole bytes. The copy lets the last of them load without a check.
            let start = start.saturating_add(at % GROUP_INDICES / 8 * width);
            let own = if width == 0 {
                &[]
            } else {
                self.cursor.at_least(start, (used * width).div_ceil(8))?
            };
            let (mut window, mut bytes) = ([0; 256 + 8], [0; 64]);
            let window = own.first_chunk().unwrap_or_else(|| {
                window[..own.len()].copy_from_slice(own);
                &window
            });
            let mask = (1 << width) - 1;
            let table = &table[least as usize..][..=mask];
            for (pair, first) in bytes.as_chunks_mut::<2>().0.iter_mut().zip((0..).step_by(2)) {
                let bit = first * width;
                let both =
                    u64::from_le(bytemuck::pod_read_unaligned(&window[bit / 8 % 256..][..8]))
                        >> (bit % 8);
                *pair = [both, both >> width].map(|index| table[index as usize & mask]);
            }
            let used = u64::MAX >> (64 - used);
            (*word, too_large) = (
                bits::pack(&bytes, 0) & used,
                too_large | bits::pack(&bytes, TOO_LARGE.ilog2()) & used,
            );
        }
        if too_large == 0 { Ok(found) } else { Err(self.cursor.out_of_range()) }
    }

    /// The group of the index that is stored at `at`, which may be anything that was read from the part.
    #[inline(always)]
    fn group_of(&mut self, at: usize) -> Result<Group> {
        let (number, most_width) = (at / GROUP_INDICES, width(self.values));
        let Some(entries) = &mut self.entries else {
            let start = number.saturating_mul(PLANE_LEN * most_width);
            return Ok(Group { start, width: most_width, least: 0 });
        };
        let entry = entries.at_least(number * ENTRY_LEN, 2 * ENTRY_LEN)?;
        let [least, first_plane, _, end] = std::array::from_fn(|word| u32_at(entry, word));
        let width = end.wrapping_sub(first_plane) as usize;
        if width > most_width || least as usize >= self.values {
            return Err(entries.out_of_range());
        }
        Ok(Group { start: (first_plane as usize).saturating_mul(PLANE_LEN), width, least })
    }
}

#[inline(always)]
fn unpack(bytes: &[u8], bit: usize, width: usize) -> u32 {
    u32_at(&bytes[bit / 8..], 0) >> (bit % 8) & ((1 << width) - 1)
}

/// Fills `indices` from bit `first` of `bytes` on, which is below eight.
#[inline(always)]
fn unpack_all(mut bytes: &[u8], first: usize, (least, width): (u32, usize), indices: &mut [u32]) {
    // Eight indices fill whole bytes, so the same offsets and shifts serve every eight.
    let bits: [usize; 8] = std::array::from_fn(|place| first + place * width);
    let (shifts, mask, mut done) = (bits.map(|bit| bit as u32 % 8), (1 << width) - 1, 0);
    for eight in indices.as_chunks_mut::<8>().0 {
        let Some(window) = bytes.first_chunk::<36>() else { break };
        let words = bits.map(|bit| u32_at(&window[bit / 8 % 32..], 0));
        *eight = std::array::from_fn(|place| least + (words[place] >> shifts[place] & mask));
        (bytes, done) = (&bytes[width..], done + 8);
    }
    for (at, index) in indices[done..].iter_mut().enumerate() {
        *index = least + unpack(bytes, first + at * width, width);
    }
}

/// Sets each bit of `found` to that of its index in `table`, and returns whether any is [`TOO_LARGE`].
#[inline(always)]
fn look_up_narrow(stored: &[u8], width: usize, table: &[u8], found: &mut [u64]) -> Result<bool> {
    // For any four indices, their bits in the low half of a byte, and above it whether one is too large.
    let mut of_fours = Vec::new();
    resize(&mut of_fours, 1 << (4 * width), 0u8)?;
    for (four, entry) in of_fours.iter_mut().enumerate() {
        for place in 0..4 {
            let byte = table[four >> (place * width) & ((1 << width) - 1)];
            *entry |= (byte & 1) << place | (byte & TOO_LARGE) << 4;
        }
    }
    let (mask, mut seen) = (of_fours.len() - 1, 0);
    for (word, stored) in found.iter_mut().zip(stored.chunks_exact(8 * width)) {
        let mut window = [0; 8 * MOST_NARROW_WIDTH + 8];
        window
            .as_chunks_mut::<8>()
            .0
            .iter_mut()
            .zip(stored.as_chunks().0)
            .for_each(|(to, from)| *to = *from);
        for quarter in 0..4 {
            let sixteen =
                u64::from_le(bytemuck::pod_read_unaligned(&window[2 * width * quarter..][..8]));
            for four in 0..4 {
                let entry = of_fours[(sixteen >> (4 * width * four)) as usize & mask];
                *word |= u64::from(entry & 15) << (16 * quarter + 4 * four);
                seen |= entry;
            }
        }
    }
    Ok(seen > 15)
}
