//! Row offsets at 8/7 of a byte a row, each found with one cache miss.
//!
//! A *group* of 56 rows shares a 64-byte *line*: where the first row starts, and the low byte of
//! each row's length. A start is that base plus a sum of bytes. A group with longer rows keeps their
//! higher bytes in up to seven *extra* lines, one for each byte position.

use std::ops::Range;

use bytemuck::{Pod, Zeroable};

use crate::Result;
use gfsst_codec::column::{GROUP_ROWS, LINE_LEN};
use gfsst_codec::memory::{append, reserve, zeroed_items};

/// A head's bits from here up count the group's extra lines.
const EXTRA_SHIFT: u32 = 61;

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C, align(64))]
struct Line {
    /// The group's base; or, with extra lines, their count and the index of the first, whose own
    /// head is then the base.
    head: [u8; 8],
    lens: [u8; GROUP_ROWS],
}

const _: () = assert!(size_of::<Line>() == LINE_LEN);

impl Line {
    /// The byte at `shift` of each length between `bounds`.
    #[inline]
    fn new(head: u64, bounds: &[usize; GROUP_ROWS + 1], shift: usize) -> Self {
        let lens = std::array::from_fn(|row| ((bounds[row + 1] - bounds[row]) >> shift) as u8);
        Self { head: head.to_le_bytes(), lens }
    }

    #[inline]
    fn head(&self) -> u64 {
        u64::from_le_bytes(self.head)
    }

    /// The sum of the first `count` bytes of `lens`, with no branch on `count`.
    #[inline]
    fn sum(&self, count: usize) -> usize {
        const EVEN_BYTES: u64 = 0x00FF_00FF_00FF_00FF;
        static MASKS: [[u8; GROUP_ROWS]; 2] = [[0xFF; GROUP_ROWS], [0; GROUP_ROWS]];
        let masks = MASKS.as_flattened()[GROUP_ROWS - count..][..GROUP_ROWS].as_chunks().0;
        let mut partial_sums = 0;
        for (lens, mask) in self.lens.as_chunks().0.iter().zip(masks) {
            let kept = u64::from_le_bytes(*lens) & u64::from_le_bytes(*mask);
            partial_sums += (kept & EVEN_BYTES) + (kept >> 8 & EVEN_BYTES);
        }
        (partial_sums.wrapping_mul(0x0001_0001_0001_0001) >> 48) as usize
    }
}

/// Where each row of a column lies in its codes.
#[derive(Clone, Default)]
pub struct PackedOffsets {
    lines: Vec<Line>,
    extra: Vec<Line>,
    rows: usize,
    end: usize,
}

impl PackedOffsets {
    pub fn rows(&self) -> usize {
        self.rows
    }

    /// Where `row` starts. The row after the last starts at the end.
    pub fn start(&self, row: usize) -> usize {
        if row == self.rows { self.end } else { self.span(row).start }
    }

    /// Where `row` lies.
    #[inline]
    pub fn span(&self, row: usize) -> Range<usize> {
        let (line, row) = (&self.lines[row / GROUP_ROWS], row % GROUP_ROWS);
        let (base, extra) = self.resolve(line);
        let (mut start, mut len) = (base + line.sum(row), usize::from(line.lens[row]));
        for (line, byte) in extra.iter().zip(1..) {
            start += line.sum(row) << (8 * byte);
            len += usize::from(line.lens[row]) << (8 * byte);
        }
        start..start + len
    }

    /// Replaces `bounds` with the start of each of `rows`, and the end of the last.
    pub fn unpack(&self, rows: Range<usize>, bounds: &mut Vec<usize>) {
        let mut end = self.start(rows.start);
        bounds.resize(rows.len() + 1, 0);
        bounds[0] = end;
        let (mut ends, mut skip) = (&mut bounds[1..], rows.start % GROUP_ROWS);
        for line in &self.lines[rows.start / GROUP_ROWS..rows.end.div_ceil(GROUP_ROWS)] {
            let group;
            (group, ends) = ends.split_at_mut(ends.len().min(GROUP_ROWS - skip));
            match (self.resolve(line).1, group.first_chunk_mut::<GROUP_ROWS>()) {
                // The usual case has a fixed count, so that it unrolls.
                ([], Some(group)) => {
                    for (slot, &len) in group.iter_mut().zip(&line.lens) {
                        end += usize::from(len);
                        *slot = end;
                    }
                }
                (extra, _) => {
                    for (slot, row) in group.iter_mut().zip(skip..GROUP_ROWS) {
                        let high =
                            extra.iter().rfold(0, |n, line| (n + line.lens[row] as usize) << 8);
                        end += high + usize::from(line.lens[row]);
                        *slot = end;
                    }
                }
            }
            skip = 0;
        }
    }

    /// The stored form: the groups' lines, and the extra ones.
    pub fn as_bytes(&self) -> [&[u8]; 2] {
        [bytemuck::cast_slice(&self.lines), bytemuck::cast_slice(&self.extra)]
    }

    /// The size of the stored form that `rows` would have alone.
    pub fn stored_len(&self, rows: Range<usize>) -> usize {
        if rows.len() == self.rows {
            return (self.lines.len() + self.extra.len()) * LINE_LEN;
        }
        let mut bounds = Vec::new();
        let lines = rows.clone().step_by(GROUP_ROWS).map(|first| {
            self.unpack(first..rows.end.min(first + GROUP_ROWS), &mut bounds);
            1 + extra_lines(&bounds)
        });
        lines.sum::<usize>() * LINE_LEN
    }

    /// Reads the stored form of `rows` rows, for which `lines` is the right size, unless it is not
    /// what [`Packer`] makes of rows that end at `end`.
    pub fn from_bytes(lines: &[u8], extra: &[u8], rows: usize, end: usize) -> Result<Option<Self>> {
        let aligned = |bytes: &[u8]| -> Result<Vec<Line>> {
            let mut lines = zeroed_items((bytes.len() / LINE_LEN) as u64)?;
            bytemuck::cast_slice_mut(&mut lines).copy_from_slice(bytes);
            Ok(lines)
        };
        Ok(Self::checked(aligned(lines)?, aligned(extra)?, rows, end))
    }

    fn checked(lines: Vec<Line>, extra: Vec<Line>, rows: usize, end: usize) -> Option<Self> {
        let (mut base, mut used) = (0, 0);
        for (line, first) in lines.iter().zip((0..).step_by(GROUP_ROWS)) {
            let count = (line.head() >> EXTRA_SHIFT) as usize;
            let own = extra.get(used..used + count)?;
            let mut heads = heads(base, used, count).into_iter();
            let mut next = u128::from(base);
            for (line, byte) in std::iter::once(line).chain(own).zip(0..) {
                let sum = line.sum(GROUP_ROWS);
                let is_needless = byte > 0 && byte == count && sum == 0;
                let has_stray_rows = sum != line.sum(GROUP_ROWS.min(rows - first));
                if line.head() != heads.next().unwrap_or(0) || is_needless || has_stray_rows {
                    return None;
                }
                next += (sum as u128) << (8 * byte);
            }
            (base, used) = (u64::try_from(next).ok().filter(|&n| n <= end as u64)?, used + count);
        }
        (base == end as u64 && used == extra.len()).then_some(Self { lines, extra, rows, end })
    }

    /// The base and the extra lines of the group of `line`.
    #[inline]
    fn resolve(&self, line: &Line) -> (usize, &[Line]) {
        let head = line.head();
        match (head >> EXTRA_SHIFT) as usize {
            0 => (head as usize, &[]),
            count => {
                let extra = &self.extra[(head & ((1 << EXTRA_SHIFT) - 1)) as usize..][..count];
                (extra[0].head() as usize, extra)
            }
        }
    }

    fn push_group(&mut self, bounds: &[usize; GROUP_ROWS + 1]) -> Result<()> {
        let count = extra_lines(bounds);
        let [head, extra_head] = heads(bounds[0] as u64, self.extra.len(), count);
        append(&mut self.lines, &[Line::new(head, bounds, 0)])?;
        for byte in 1..=count {
            let head = if byte == 1 { extra_head } else { 0 };
            append(&mut self.extra, &[Line::new(head, bounds, 8 * byte)])?;
        }
        Ok(())
    }
}

/// The extra lines of a group whose rows lie between `bounds`.
#[inline]
fn extra_lines(bounds: &[usize]) -> usize {
    let bits = (1..bounds.len()).fold(1, |bits, end| bits | (bounds[end] - bounds[end - 1]));
    bits.ilog2() as usize / 8
}

/// The heads of a group's first two lines, if it has `count` extra ones from `index` on.
#[inline]
fn heads(base: u64, index: usize, count: usize) -> [u64; 2] {
    if count == 0 { [base, 0] } else { [(count as u64) << EXTRA_SHIFT | index as u64, base] }
}

/// Packs the ends of rows as they come.
pub struct Packer {
    packed: PackedOffsets,
    /// The start of the first row that is not yet packed, then rising ends, which callers push.
    pub ends: Vec<usize>,
}

impl Packer {
    /// Starts at offset zero, with room for `rows` rows.
    pub fn new(rows: usize) -> Result<Self> {
        let mut packed = PackedOffsets::default();
        reserve(&mut packed.lines, rows.div_ceil(GROUP_ROWS))?;
        Ok(Self { packed, ends: vec![0] })
    }

    /// Moves all whole groups out of `ends`.
    pub fn flush(&mut self) -> Result<()> {
        let mut done = 0;
        while let Some(bounds) = self.ends[done..].first_chunk() {
            self.packed.push_group(bounds)?;
            done += GROUP_ROWS;
        }
        self.ends.drain(..done);
        self.packed.rows += done;
        Ok(())
    }

    pub fn finish(mut self) -> Result<PackedOffsets> {
        self.flush()?;
        let left = self.ends.len() - 1;
        if left > 0 {
            self.packed.push_group(&std::array::from_fn(|row| self.ends[row.min(left)]))?;
        }
        Ok(PackedOffsets { rows: self.packed.rows + left, end: self.ends[left], ..self.packed })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn packed_offsets_equal_plain_ones() {
        let mut rng = fastrand::Rng::with_seed(1);
        // Offsets need no codes behind them, so rows can be far past 4 GiB here.
        for longest_log in [0, 4, 8, 9, 16, 17, 25, 33, usize::BITS - 7] {
            for rows in [0, 1, 55, 56, 57, 112, 300] {
                let mut plain = vec![0];
                let mut packer = Packer::new(0).unwrap();
                for row in 0..rows {
                    let log = if longest_log <= 8 || row % 70 == 0 { longest_log } else { 3 };
                    let longest = (1 << log.min(usize::BITS - 7)) - 1;
                    plain.push(plain[row] + rng.usize(0..=2 * longest).min(longest));
                    packer.ends.push(plain[row + 1]);
                    if rng.u8(..) < 9 {
                        packer.flush().unwrap();
                    }
                }
                let packed = packer.finish().unwrap();
                let [lines, extra] = packed.as_bytes();
                assert!(extra.is_empty() || longest_log > 8);
                let packed =
                    PackedOffsets::from_bytes(lines, extra, rows, plain[rows]).unwrap().unwrap();
                let mut bounds = Vec::new();
                for row in 0..rows {
                    assert_eq!(packed.span(row), plain[row]..plain[row + 1]);
                    let end = rng.usize(row..=rows);
                    packed.unpack(row..end, &mut bounds);
                    assert_eq!(bounds, plain[row..=end]);
                }
                assert_eq!(packed.start(rows), plain[rows]);
            }
        }
    }
}
