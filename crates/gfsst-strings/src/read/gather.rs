//! Decodes the rows that a caller names, and reads nothing else.

use std::ops::Range;
use std::sync::Arc;

use gfsst_codec::arch::vectorised;
use gfsst_codec::filter::Batch;
use gfsst_codec::memory::{reserve, resize, zeroed};
use gfsst_codec::offset::check_fits;
use gfsst_codec::pool::Pool;

use super::Decoded;
#[cfg(doc)]
use crate::Error;
use crate::part::{NULL, Part, RowMap, Values, View, copy_values};
use crate::scan::{FETCHED_ROWS, PartReader, fetch};
use crate::{Bitmap, Level, Offset, Options, Result, Strings};

/// Rows that are sorted by part at a time: few enough that they stay in the second-level cache.
const SORTED_ROWS: usize = 8 << 10;
/// Bytes of codes that are decoded at once.
const BATCH_LEN: usize = 64 << 10;

/// Decoding some rows, on the calling thread.
impl Strings {
    /// Decodes one row, which is `None` if it is null.
    ///
    /// # Errors
    ///
    /// [`Error::RowOutOfRange`].
    pub fn get(&self, row: usize) -> Result<Option<Vec<u8>>> {
        let mut bytes = Vec::new();
        Ok(self.get_into(row, &mut bytes)?.is_some().then_some(bytes))
    }

    /// As [`Self::get`], but replaces the contents of `buffer`, reusing its memory.
    ///
    /// # Errors
    ///
    /// [`Error::RowOutOfRange`].
    pub fn get_into<'a>(&self, row: usize, buffer: &'a mut Vec<u8>) -> Result<Option<&'a [u8]>> {
        buffer.clear();
        let (part, row) = self.locate(row)?;
        let part = &self.slices[part].part;
        let mut readers;
        let view = if part.store.is_lazy() && part.store.cached_pages().is_some() {
            readers = [PartReader::cached(part.clone(), vec![row as u32])];
            fetch(&mut readers)?;
            readers[0].view()?
        } else {
            View::for_rows(self.quickest(part, 1), 1)?
        };
        let is_valid = vectorised(
            #[inline(always)]
            || match RowMap::new(&view).get(row)? {
                NULL => Ok(false),
                number => Values::new(&view).get(number, buffer).map(|()| true),
            },
        )?;
        self.check_limit(buffer.len() as u64)?;
        Ok(is_valid.then_some(buffer))
    }

    /// Decodes `rows`, in their order and with any repeats. That is far faster than a `get` each.
    ///
    /// From a file, each 1,024 rows take three rounds of [requests](crate::ReadAt::fill_some_at), or
    /// one once the pages that lead to their codes are [cached](Self::cache_pages).
    ///
    /// # Errors
    ///
    /// [`Error::RowOutOfRange`], and [`Error::OffsetOverflow`] if the bytes are too many for `O`.
    pub fn gather<O: Offset>(&self, rows: &[usize]) -> Result<Decoded<O>> {
        let mut decoded = Decoded::default();
        self.gather_into(rows, &mut decoded).map(|()| decoded)
    }

    /// As [`Self::gather`], but replaces the contents of `decoded`, reusing its memory.
    ///
    /// # Errors
    ///
    /// As [`Self::gather`]. No rows are left then.
    pub fn gather_into<O: Offset>(&self, rows: &[usize], decoded: &mut Decoded<O>) -> Result<()> {
        decoded.clear();
        self.append_rows(rows, decoded).inspect_err(|_| decoded.clear())
    }

    fn append_rows<O: Offset>(&self, rows: &[usize], decoded: &mut Decoded<O>) -> Result<()> {
        let offsets_len = (rows.len() as u64 + 1) * size_of::<O>() as u64;
        let check = |len: usize| {
            check_fits::<O>(len as u64).and(self.check_limit(offsets_len + len as u64))
        };
        check(0)?;
        reserve(&mut decoded.offsets, rows.len())?;
        let mut nulls = Vec::new();
        let (mut sorted, mut staged) = (Sorted::default(), Batch::default());
        for (rows, first) in rows.chunks(SORTED_ROWS).zip((0..).step_by(SORTED_ROWS)) {
            sorted.fill(self, rows)?;
            let before = decoded.bytes.len();
            staged.clear();
            if sorted.is_in_order {
                std::mem::swap(&mut staged.bytes, &mut decoded.bytes);
                let gathered = self.gather_sorted(&mut sorted, &mut staged, &check);
                std::mem::swap(&mut staged.bytes, &mut decoded.bytes);
                gathered?;
                decoded.offsets.extend(staged.ends.iter().map(|&end| O::narrow(end)));
            } else {
                staged.ends.push(0);
                self.gather_sorted(&mut sorted, &mut staged, &|len| check(before + len))?;
                resize(&mut decoded.bytes, before + staged.bytes.len(), 0)?;
                let (bounds, filled) = (&staged.ends[..], decoded.offsets.len());
                decoded.offsets.resize(filled + rows.len(), O::narrow(0));
                let spans = sorted.places.iter().map(|&place| {
                    let [start, end] = [place, place + 1].map(|at| bounds[at as usize]);
                    (start, end - start)
                });
                let rows = spans.zip(&mut decoded.offsets[filled..]);
                copy_values(&staged.bytes, rows, &mut decoded.bytes[before..], before);
            }
            if sorted.has_nulls {
                resize(&mut nulls, (first + rows.len()).div_ceil(8), 0u8)?;
                for (&place, row) in sorted.places.iter().zip(first..) {
                    nulls[row / 8] |= u8::from(sorted.rows[place as usize] == NULL) << (row % 8);
                }
            }
        }
        if !nulls.is_empty() {
            let mut bits = zeroed(rows.len().div_ceil(8) as u64)?;
            bits.iter_mut().enumerate().for_each(|(at, byte)| *byte = !nulls.get(at).unwrap_or(&0));
            decoded.validity = Some(Bitmap::from_bytes(&bits, rows.len())?);
        }
        Ok(())
    }

    /// The part from which to read `rows` random rows of `part`: itself, or the copy that its cache has.
    #[inline]
    fn quickest<'a>(&self, part: &'a Arc<Part>, rows: usize) -> &'a Arc<Part> {
        // If this fails, the rows are read from the part itself, and that reports any fault in them.
        let encode = || {
            let column = Self::new(vec![part.clone()], Arc::new(Pool::Caller)).ok()?;
            let rows = column.with_limit(self.limit()).decode::<i64>().ok()?;
            let options =
                Options::default().with_level(Level::Fast).with_quick_rows(true).with_threads(1);
            let copy =
                Self::encode(&rows.bytes, &rows.offsets, rows.validity.as_ref(), &options).ok()?;
            if let [only] = &*copy.slices { Some(only.part.clone()) } else { None }
        };
        let cached = part.store.cached_pages();
        cached.and_then(|cached| cached.quick_copy(&part.outline, rows, encode)).unwrap_or(part)
    }

    /// Appends the `sorted` rows to `batch`, whose length must pass `check` as it grows.
    fn gather_sorted(
        &self,
        sorted: &mut Sorted,
        batch: &mut Batch,
        check: &dyn Fn(usize) -> Result<()>,
    ) -> Result<()> {
        let mut left = &sorted.parts[..];
        while let Some((_, first)) = left.first() {
            let count = left.partition_point(|(_, rows)| rows.end - first.start <= FETCHED_ROWS);
            let parts = left.split_off(..count.max(1)).unwrap_or_default();
            let parts =
                parts.iter().map(|(number, rows)| (&self.slices[*number].part, rows.clone()));

            let mut readers = Vec::new();
            let mut first_rows = Vec::new();
            for (part, rows) in parts.clone().filter(|(part, _)| part.store.is_lazy()) {
                first_rows.push(rows.start);
                readers.push(PartReader::cached(part.clone(), sorted.rows[rows].to_vec()));
            }
            fetch(&mut readers)?;

            // Each reader is dropped after its use, and its table with it.
            let mut readers = first_rows.into_iter().zip(readers).peekable();
            for (part, rows) in parts {
                let reader = readers.next_if(|(first, _)| *first == rows.start);
                let part = self.quickest(part, rows.len());
                let view = match &reader {
                    Some((_, reader)) => reader.view()?,
                    None => View::for_rows(part, rows.len())?,
                };
                let numbers = &mut sorted.rows[rows];
                if !view.outline().rows_are_values() {
                    RowMap::new(&view).get_in_place(numbers)?;
                    sorted.has_nulls |= numbers.contains(&NULL);
                }
                let (mut values, mut numbers) = (Values::new(&view), &*numbers);
                while !numbers.is_empty() {
                    numbers = &numbers[values.gather(numbers, BATCH_LEN, batch)?..];
                    check(batch.bytes.len())?;
                }
            }
        }
        Ok(())
    }
}

/// The rows to gather, sorted by part, so that each part's table is used for many at once.
#[derive(Default)]
struct Sorted {
    /// Each row's place in its part, and later the index of its value.
    rows: Vec<u32>,
    /// Where each of the caller's rows went among those.
    places: Vec<u32>,
    /// The number of each part that has any of the rows, and which of them.
    parts: Vec<(usize, Range<usize>)>,
    /// Whether no row moved.
    is_in_order: bool,
    has_nulls: bool,
}

impl Sorted {
    fn fill(&mut self, strings: &Strings, rows: &[usize]) -> Result<()> {
        let (least, most) = vectorised(
            #[inline(always)]
            || match strings.slices.len() {
                // The range of the rows does not matter then, and a test of each is quicker to find.
                1 if rows.iter().fold(true, |are_in, &row| are_in & (row < strings.len())) => {
                    (0, 0)
                }
                _ => rows
                    .iter()
                    .fold((usize::MAX, 0), |(least, most), &row| (row.min(least), row.max(most))),
            },
        );
        if most >= strings.len() {
            rows.iter().try_for_each(|&row| strings.locate(row).map(drop))?;
        }
        let (first, last) = (strings.locate(least)?.0, strings.locate(most)?.0);
        // What to add to a row of the column to get its place in the part, by a sum that wraps.
        let shift =
            |part: usize| strings.slices[part].rows.start.wrapping_sub(strings.starts[part]);
        self.rows.clear();
        self.places.clear();
        self.parts.clear();
        self.has_nulls = false;
        if first == last {
            let shift = shift(first);
            self.rows.extend(rows.iter().map(|row| row.wrapping_add(shift) as u32));
            self.places.extend(0..rows.len() as u32);
            self.parts.push((first, 0..rows.len()));
            self.is_in_order = true;
            return Ok(());
        }

        // This is a counting sort. It has a bucket for each part from the first to the last, unless
        // those outnumber the rows: then only the parts that have rows get one.
        let part_of = |&row: &usize| {
            first + strings.starts[first + 1..=last].partition_point(|&start| start <= row)
        };
        let mut starts: Vec<usize> = Vec::new();
        if last - first < rows.len() {
            self.parts.extend((first..=last).map(|part| (part, 0..0)));
        } else {
            self.parts.extend(rows.iter().map(|row| (part_of(row), 0..0)));
            self.parts.sort_unstable_by_key(|&(part, _)| part);
            self.parts.dedup();
        }
        starts.extend(self.parts[1..].iter().map(|&(part, _)| strings.starts[part]));
        self.places
            .extend(rows.iter().map(|&row| starts.partition_point(|&start| start <= row) as u32));
        self.is_in_order = self.places.is_sorted();
        self.places.iter().for_each(|&bucket| self.parts[bucket as usize].1.end += 1);
        let mut filled = 0;
        for (_, bucket) in &mut self.parts {
            (*bucket, filled) = (filled..filled, filled + bucket.end);
        }
        let shifts: Vec<usize> = self.parts.iter().map(|&(part, _)| shift(part)).collect();
        self.rows.resize(rows.len(), 0);
        for (place, row) in self.places.iter_mut().zip(rows) {
            let (shift, end) = (shifts[*place as usize], &mut self.parts[*place as usize].1.end);
            (self.rows[*end], *place) = (row.wrapping_add(shift) as u32, *end as u32);
            *end += 1;
        }
        self.parts.retain(|(_, rows)| !rows.is_empty());
        Ok(())
    }
}
