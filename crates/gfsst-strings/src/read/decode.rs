//! Decodes all rows, each part straight to its place in the result.

use gfsst_codec::bitmap::bitmap_of;
use gfsst_codec::bits;
use gfsst_codec::memory::{append, zeroed_items};
use gfsst_codec::offset::check_fits;
use gfsst_codec::pool::Pool;

use super::Decoded;
use super::unpack::{BATCH_ROWS, Content, batches, decode_values, rows_len, take, unpack_values};
use crate::jobs::try_map;
use crate::part::{COPY_SLACK, RowMap, View, copy_values, span_of};
use crate::scan::{Output, PartReader};
use crate::slice::PartSlice;
use crate::{Bitmap, Corruption, Error, Offset, Result, Strings, Unpacked};

/// Rows of a dictionary that a thread takes at a time.
const JOB_ROWS: usize = 8 * BATCH_ROWS;

/// Decoding all rows.
impl Strings {
    /// Decodes all rows.
    ///
    /// # Errors
    ///
    /// [`Error::OffsetOverflow`] if the bytes are too many for `O`, before anything is decoded.
    pub fn decode<O: Offset>(&self) -> Result<Decoded<O>> {
        let mut rows = Decoded::default();
        self.decode_into(&mut rows).map(|()| rows)
    }

    /// As [`Self::decode`], and every row of the result is UTF-8. A repeated value is checked once.
    ///
    /// # Errors
    ///
    /// Also [`Error::InvalidUtf8`], with the first such row.
    pub fn decode_utf8<O: Offset>(&self) -> Result<Decoded<O>> {
        let mut rows = Decoded::default();
        self.decode_as(Content::Utf8, &mut rows).map(|()| rows)
    }

    /// As [`Self::decode`], but replaces the contents of `rows`, reusing their memory.
    ///
    /// # Errors
    ///
    /// As [`Self::decode`]. No rows are left then.
    pub fn decode_into<O: Offset>(&self, rows: &mut Decoded<O>) -> Result<()> {
        self.decode_as(Content::Bytes, rows).inspect_err(|_| rows.clear())
    }

    /// As [`Self::decode`], to the start of `bytes` and to `offsets`. Returns the validity.
    ///
    /// # Errors
    ///
    /// Also [`Error::OutputTooSmall`] if `bytes` is shorter than [`Self::decoded_len`], and
    /// [`Error::InvalidArgument`] unless there is one offset more than there are rows.
    pub fn decode_to<O: Offset>(
        &self,
        bytes: &mut [u8],
        offsets: &mut [O],
    ) -> Result<Option<Bitmap>> {
        self.check_decoded_len::<O>()?;
        if offsets.len() != self.len() + 1 {
            let counts = format!("{} offsets for {} rows", offsets.len(), self.len());
            return Err(Error::InvalidArgument(counts));
        }
        let (needed, available) = (self.decoded_len(), bytes.len() as u64);
        if needed > available {
            return Err(Error::OutputTooSmall { needed, available });
        }
        self.decode_in_place(Content::Bytes, &mut bytes[..needed as usize], offsets)
    }

    fn check_decoded_len<O: Offset>(&self) -> Result<()> {
        self.check_limit(self.decoded_len() + (self.len() as u64 + 1) * size_of::<O>() as u64)?;
        check_fits::<O>(self.decoded_len())
    }

    fn decode_as<O: Offset>(&self, content: Content, rows: &mut Decoded<O>) -> Result<()> {
        self.check_decoded_len::<O>()?;
        overwritable(&mut rows.bytes, self.decoded_len())?;
        overwritable(&mut rows.offsets, self.len() as u64 + 1)?;
        rows.validity = self.decode_in_place(content, &mut rows.bytes, &mut rows.offsets)?;
        Ok(())
    }

    /// `bytes` and `offsets` must have just the room for all rows.
    fn decode_in_place<O: Offset>(
        &self,
        content: Content,
        mut bytes: &mut [u8],
        offsets: &mut [O],
    ) -> Result<Option<Bitmap>> {
        offsets[0] = O::narrow(0);
        let (mut ends, mut base) = (&mut offsets[1..], 0);
        let jobs = self.slices.iter().enumerate().map(|(number, slice)| {
            let bytes = take(&mut bytes, slice.decoded_len as usize);
            base += bytes.len();
            (
                number,
                Place { base: base - bytes.len(), bytes, ends: take(&mut ends, slice.rows.len()) },
            )
        });
        let validities = self.read_parts(jobs.collect(), |(number, place)| {
            let slice = &self.slices[number];
            if !slice.is_whole() {
                return decode_in_batches((slice, self.starts[number]), content, place);
            }
            let reader = PartReader::whole(&slice.part)?;
            let view = reader.view()?;
            let validity = match self.null_count() {
                0 => Vec::new(),
                _ => RowMap::new(&view).valid.words()?,
            };
            let decoded = match view.outline().is_direct() {
                true => decode_direct(&view, &self.pool, content, &validity, place),
                false => decode_repeats(&view, &self.pool, content, place),
            };
            decoded.map_err(|error| self.name_row(number, error)).map(|()| validity)
        })?;
        let lens = self.slices.iter().map(|slice| slice.rows.len());
        let pieces = validities.iter().map(Vec::as_slice).zip(lens);
        (self.null_count() > 0).then(|| bitmap_of(pieces)).transpose()
    }
}

/// Where some rows go in the result.
struct Place<'a, O> {
    bytes: &'a mut [u8],
    ends: &'a mut [O],
    /// The offset of `bytes` in the whole result.
    base: usize,
}

/// Resizes `items` to `len`, for a caller that will overwrite them all. Fresh memory is not touched.
fn overwritable<T: bytemuck::Zeroable + Copy>(items: &mut Vec<T>, len: u64) -> Result<()> {
    match usize::try_from(len).ok().filter(|&len| len <= items.capacity()) {
        Some(len) => items.resize(len, T::zeroed()),
        None => {
            *items = Vec::new();
            *items = zeroed_items(len)?;
        }
    }
    Ok(())
}

/// Decodes some rows of a part, the first of which is `first_row` of the column, and returns their validity.
fn decode_in_batches<O: Offset>(
    (slice, first_row): (&PartSlice, usize),
    content: Content,
    Place { mut bytes, mut ends, mut base }: Place<O>,
) -> Result<Vec<u64>> {
    let wrong_length =
        || Error::Corrupt { offset: slice.part.store.offset(), cause: Corruption::DecodedLength };
    let mut validity = bits::ones(slice.rows.len())?;
    let output = Output { is_utf8: content == Content::Utf8, ..Output::default() };
    slice.for_each_batch(first_row, output, |batch| {
        let values = batch.values();
        bytes
            .split_off_mut(..values.bytes.len())
            .ok_or_else(wrong_length)?
            .copy_from_slice(&values.bytes);
        for (to, &end) in take(&mut ends, batch.len()).iter_mut().zip(&values.offsets[1..]) {
            *to = O::narrow(base + end as usize);
        }
        base += values.bytes.len();
        if let Some(valid) = batch.validity() {
            for (place, row) in (batch.span().start - first_row..).zip(0..batch.len()) {
                validity[place / 64] ^= u64::from(!valid.is_set(row)) << (place % 64);
            }
        }
        Ok(())
    })?;
    if bytes.is_empty() { Ok(validity) } else { Err(wrong_length()) }
}

/// Decodes a part with no dictionary, where each row that is not null has the next value.
fn decode_direct<O: Offset>(
    view: &View,
    pool: &Pool,
    content: Content,
    validity: &[u64],
    Place { bytes, ends, base }: Place<O>,
) -> Result<()> {
    // The values' ends are put last, and then spread forward over the null rows.
    let mut next = ends.len() - view.outline().values;
    decode_values(view, pool, content, bytes, &mut ends[next..], base)?;
    if view.outline().valid < view.outline().rows {
        let mut end = O::narrow(base);
        for row in 0..ends.len() {
            let is_valid = validity[row / 64] >> (row % 64) & 1 == 1;
            end = std::hint::select_unpredictable(is_valid, ends[next.min(ends.len() - 1)], end);
            (ends[row], next) = (end, next + usize::from(is_valid));
        }
    }
    Ok(())
}

/// Decodes each value of a part once, and copies it for each of its rows.
fn decode_repeats<O: Offset>(
    view: &View,
    pool: &Pool,
    content: Content,
    mut place: Place<O>,
) -> Result<()> {
    let Unpacked { bytes: mut values, offsets, .. } = unpack_values(view, pool, content)?;
    append(&mut values, &[0; COPY_SLACK])?;
    let wrong_length = || view.corrupt(Corruption::DecodedLength);
    let (rows, is_shared) = (place.ends.len(), pool.width(place.ends.len().div_ceil(JOB_ROWS)) > 1);
    let job_rows = if is_shared { JOB_ROWS } else { rows.max(1) };
    // A first pass keeps each row's dictionary index in the slot of its end, which spares a buffer. It
    // also measures each job's rows, so that threads know where to write. One thread needs no measuring,
    // as it takes all rows in one job.
    let jobs = place.ends.chunks_mut(job_rows).zip((0..).step_by(job_rows));
    let lens = try_map(pool, jobs.collect(), |numbers: &mut Vec<u32>, (ends, first)| {
        let (mut map, mut len) = (RowMap::new(view), 0);
        for (rows, ends) in batches(first..first + ends.len()).zip(ends.chunks_mut(BATCH_ROWS)) {
            map.read(rows, numbers)?;
            len += if is_shared { rows_len(&offsets, numbers) } else { 0 };
            ends.iter_mut()
                .zip(&*numbers)
                .for_each(|(end, &number)| *end = O::narrow(number as usize));
        }
        Ok(if is_shared { len } else { view.outline().decoded_len })
    })?;
    if lens.iter().sum::<u64>() != view.outline().decoded_len {
        return Err(wrong_length());
    }

    let jobs = place.ends.chunks_mut(job_rows).zip(lens).map(|(ends, len)| {
        place.base += len as usize;
        Place { bytes: take(&mut place.bytes, len as usize), ends, base: place.base - len as usize }
    });
    try_map(pool, jobs.collect(), |(), Place { bytes, ends, base }| {
        let offsets = &offsets[..];
        let rows = ends.iter_mut().map(move |end| (span_of(offsets, end.widen()), end));
        if copy_values(&values, rows, bytes, base) { Ok(()) } else { Err(wrong_length()) }
    })
    .map(drop)
}
