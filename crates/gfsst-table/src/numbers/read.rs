//! Has Parquet's column reader decode the pages of a chunk that a caller picks.

use std::collections::VecDeque;
use std::ops::Range;
use std::sync::{Arc, Mutex};

use arrow_buffer::BooleanBuffer;
use bytes::Bytes;
use gfsst_codec::memory::reserve;
use gfsst_codec::pool::lock;
use parquet::basic::Encoding;
use parquet::column::page::{Page as Encoded, PageMetadata, PageReader};
use parquet::column::reader::ColumnReaderImpl;

use super::{Integer, encoding_of};
use crate::Result;
use crate::page::{Page, guarded};

pub struct Decoder<I: Integer> {
    reader: ColumnReaderImpl<I::Parquet>,
    queue: Queue,
}

impl<I: Integer> Decoder<I> {
    /// A decoder for the pages of a chunk, which may have a dictionary with these unpacked bytes.
    pub fn new(dictionary: Option<(&Page, Bytes)>) -> Result<Self> {
        let queue = Queue::default();
        if let Some((page, buf)) = dictionary {
            if buf.len() as u64 != u64::from(page.rows) * size_of::<I>() as u64 {
                return Err(page.corrupt());
            }
            queue.push(Encoded::DictionaryPage {
                buf,
                num_values: page.rows,
                encoding: Encoding::PLAIN,
                is_sorted: false,
            });
        }
        Ok(Self { reader: ColumnReaderImpl::new(I::column()?, Box::new(queue.clone())), queue })
    }

    /// Appends a value to `values` for each of `rows` of `page`, whose unpacked bytes are `raw`.
    /// Returns the validity of those rows, if the page has nulls.
    pub fn decode(
        &mut self,
        page: &Page,
        mut raw: Bytes,
        rows: Range<usize>,
        values: &mut Vec<I>,
    ) -> Result<Option<BooleanBuffer>> {
        let count = (page.rows - page.nulls) as usize;
        let (mut wanted, mut validity) = (rows.clone(), None);
        if page.nulls > 0 {
            let bitmap_len = page.rows.div_ceil(8) as usize;
            if raw.len() < bitmap_len {
                return Err(page.corrupt());
            }
            let bits = BooleanBuffer::new(raw.split_to(bitmap_len).into(), 0, page.rows as usize);
            if bits.count_set_bits() != count {
                return Err(page.corrupt());
            }
            let own = validity.insert(bits.slice(rows.start, rows.len()));
            let before = bits.slice(0, rows.start).count_set_bits();
            wanted = before..before + own.count_set_bits();
        }

        let start = values.len();
        reserve(values, rows.len())?;
        if !wanted.is_empty() {
            guarded(|| self.read(page, raw, wanted, values)).ok_or_else(|| page.corrupt())?;
        }
        if let Some(validity) = &validity {
            spread(values, start, validity);
        }
        Ok(validity)
    }

    /// Appends the `wanted` values of a page, and passes over the others.
    fn read(
        &mut self,
        page: &Page,
        buf: Bytes,
        wanted: Range<usize>,
        values: &mut Vec<I>,
    ) -> Option<()> {
        let num_values = page.rows - page.nulls;
        self.queue.push(Encoded::DataPage {
            buf,
            num_values,
            encoding: encoding_of(page)?.0,
            def_level_encoding: Encoding::RLE,
            rep_level_encoding: Encoding::RLE,
            statistics: None,
        });
        let before = self.reader.skip_records(wanted.start).ok()?;
        let (read, ..) = self.reader.read_records(wanted.len(), None, None, values).ok()?;
        let after = self.reader.skip_records(num_values as usize - wanted.end).ok()?;
        (before + read + after == num_values as usize).then_some(())
    }
}

/// Moves the values from `start` on, which are those of the valid rows, to the places of those rows.
fn spread<I: Integer>(values: &mut Vec<I>, start: usize, validity: &BooleanBuffer) {
    let packed = values.split_off(start);
    values.resize(start + validity.len(), I::default());
    let rows = &mut values[start..];
    validity.set_indices().zip(packed).for_each(|(row, value)| rows[row] = value);
}

/// The pages that the column reader is to read next.
#[derive(Clone, Default)]
struct Queue(Arc<Mutex<VecDeque<Encoded>>>);

impl Queue {
    fn push(&self, page: Encoded) {
        lock(&self.0).push_back(page);
    }
}

impl Iterator for Queue {
    type Item = parquet::errors::Result<Encoded>;

    fn next(&mut self) -> Option<Self::Item> {
        lock(&self.0).pop_front().map(Ok)
    }
}

impl PageReader for Queue {
    fn get_next_page(&mut self) -> parquet::errors::Result<Option<Encoded>> {
        self.next().transpose()
    }

    fn peek_next_page(&mut self) -> parquet::errors::Result<Option<PageMetadata>> {
        let is_dictionary = lock(&self.0).front().map(Encoded::is_dictionary_page);
        Ok(is_dictionary.map(|is_dict| PageMetadata { num_rows: None, num_levels: None, is_dict }))
    }

    fn skip_next_page(&mut self) -> parquet::errors::Result<()> {
        self.get_next_page().map(drop)
    }
}
