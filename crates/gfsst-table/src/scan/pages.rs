//! Reads the selected rows of a chunk that is stored in pages. A page without any is not even fetched.

use std::collections::VecDeque;
use std::ops::Range;

use arrow_array::cast::AsArray;
use arrow_array::types::Decimal128Type;
use arrow_array::{Array, ArrayRef, BooleanArray};
use arrow_buffer::{BooleanBuffer, BooleanBufferBuilder, NullBuffer, NullBufferBuilder};
use arrow_schema::DataType;
use bytes::Bytes;

use crate::filter::Keys;
use crate::index::{Chunk, Form};
use crate::numbers::{Decoder, Integer, Number};
use crate::page::Page;
use crate::{Result, invalid, ipc};

/// With no more rows selected in a page, only those from the first to the last are decoded.
const FEW_ROWS: usize = 8;

/// The pages of a chunk that hold selected rows.
pub struct Pages {
    is_ipc: bool,
    dictionary: Option<(Page, Bytes)>,
    wanted: VecDeque<WantedPage>,
    is_fetched: bool,
    /// The table's limit on decoded bytes.
    limit: u64,
}

struct WantedPage {
    page: Page,
    stored: Bytes,
    /// Its first row in the group.
    first_row: usize,
    /// A bit for each of its rows, and how many of them are set.
    selection: BooleanBuffer,
    count: usize,
}

impl Pages {
    pub fn new(chunk: &Chunk, selection: &BooleanBuffer, limit: u64) -> Self {
        let (mut wanted, mut first_row) = (VecDeque::new(), 0);
        for &page in chunk.pages() {
            let rows = page.rows as usize;
            let count =
                selection.inner().count_set_bits_offset(selection.offset() + first_row, rows);
            if count > 0 {
                let selection = selection.slice(first_row, rows);
                wanted.push_back(WantedPage {
                    page,
                    stored: Bytes::new(),
                    first_row,
                    selection,
                    count,
                });
            }
            first_row += rows;
        }
        Self {
            is_ipc: matches!(chunk.form, Form::Ipc { .. }),
            dictionary: chunk.dictionary().map(|&page| (page, Bytes::new())),
            wanted,
            is_fetched: false,
            limit,
        }
    }

    /// Adds the ranges of the file that it needs, unless it has them.
    pub fn needs(&self, ranges: &mut Vec<Range<u64>>) {
        if !self.is_fetched {
            ranges.extend(self.dictionary.iter().map(|(page, _)| page.range()));
            ranges.extend(self.wanted.iter().map(|wanted| wanted.page.range()));
        }
    }

    /// Takes the bytes of the ranges that [`Self::needs`] has added.
    pub fn supply(&mut self, bytes: &mut impl Iterator<Item = Bytes>) {
        if !std::mem::replace(&mut self.is_fetched, true) {
            let dictionary = self.dictionary.iter_mut().map(|(_, stored)| stored);
            let all = dictionary.chain(self.wanted.iter_mut().map(|wanted| &mut wanted.stored));
            all.zip(bytes).for_each(|(stored, bytes)| *stored = bytes);
        }
    }

    pub fn into_cursor(self, data_type: &DataType) -> Result<Box<dyn PageCursor>> {
        let data_type = data_type.clone();
        Ok(match Number::of(&data_type).filter(|_| !self.is_ipc) {
            Some(number) if number.is_wide() => {
                Box::new(NumberCursor::<i64>::new(self, number, data_type)?)
            }
            Some(number) => Box::new(NumberCursor::<i32>::new(self, number, data_type)?),
            None => Box::new(IpcCursor { pages: self, data_type, ready: None }),
        })
    }

    /// The next page and its unpacked bytes.
    fn next(&mut self) -> Result<Option<(WantedPage, Bytes)>> {
        let Some(mut wanted) = self.wanted.pop_front() else { return Ok(None) };
        let raw = wanted.page.unpack(std::mem::take(&mut wanted.stored), self.limit)?;
        Ok(Some((wanted, raw)))
    }

    /// A bit for each of the chunk's `rows`. For a page, `test` tells which values pass and which are valid.
    fn matches(
        &mut self,
        keys: &Keys,
        rows: usize,
        mut test: impl FnMut(&WantedPage, Bytes) -> Result<(BooleanBuffer, Option<BooleanBuffer>)>,
    ) -> Result<BooleanBuffer> {
        let mut bits = BooleanBufferBuilder::new(rows);
        while let Some((wanted, raw)) = self.next()? {
            bits.append_n(wanted.first_row - bits.len(), false);
            bits.append_buffer(&match test(&wanted, raw)? {
                (passing, Some(valid)) if keys.passes_null => &passing | &!&valid,
                (passing, Some(valid)) => &passing & &valid,
                (passing, None) => passing,
            });
        }
        bits.append_n(rows - bits.len(), false);
        Ok(bits.finish())
    }
}

/// Decodes pages whose bytes have been fetched.
pub trait PageCursor: Send {
    /// The next `rows` selected rows, of which there must be that many.
    fn next(&mut self, rows: usize) -> Result<ArrayRef>;

    /// A bit for each of the chunk's `rows`, which for a selected row tells whether it passes.
    fn matches(&mut self, keys: &Keys, rows: usize) -> Result<BooleanBuffer>;
}

struct NumberCursor<I: Integer> {
    pages: Pages,
    decoder: Decoder<I>,
    number: Number,
    data_type: DataType,
    /// The selected rows that have been decoded and not yet given.
    values: Vec<I>,
    validity: NullBufferBuilder,
}

impl<I: Integer> NumberCursor<I> {
    fn new(mut pages: Pages, number: Number, data_type: DataType) -> Result<Self> {
        let decoder = match pages.dictionary.take() {
            Some((page, stored)) => Decoder::new(Some((&page, page.unpack(stored, pages.limit)?)))?,
            None => Decoder::new(None)?,
        };
        let validity = NullBufferBuilder::new(0);
        Ok(Self { pages, decoder, number, data_type, values: Vec::new(), validity })
    }

    fn append(&mut self, wanted: &WantedPage, raw: Bytes) -> Result<()> {
        let mut rows = 0..wanted.selection.len();
        if wanted.count <= FEW_ROWS {
            let mut selected = wanted.selection.set_indices();
            rows.start = selected.next().unwrap_or(0);
            rows.end = selected.last().unwrap_or(rows.start) + 1;
        }
        let start = self.values.len();
        let valid = self.decoder.decode(&wanted.page, raw, rows.clone(), &mut self.values)?;
        let selection = wanted.selection.slice(rows.start, rows.len());
        if wanted.count < rows.len() {
            move_selected_to_front(&mut self.values[start..], &selection);
            self.values.truncate(start + wanted.count);
        }
        match valid {
            None => self.validity.append_n_non_nulls(wanted.count),
            Some(valid) if wanted.count == rows.len() => self.validity.append_buffer(&valid.into()),
            Some(valid) => {
                let valid = filter(&BooleanArray::from(valid), selection)?;
                self.validity.append_buffer(&valid.as_boolean().values().clone().into());
            }
        }
        Ok(())
    }
}

impl<I: Integer> PageCursor for NumberCursor<I> {
    fn next(&mut self, rows: usize) -> Result<ArrayRef> {
        self.values.reserve(rows.saturating_sub(self.values.len()));
        while self.values.len() < rows
            && let Some((wanted, raw)) = self.pages.next()?
        {
            self.append(&wanted, raw)?;
        }
        let rest = self.values.split_off(rows);
        let mut nulls = self.validity.finish();
        match &nulls {
            Some(all) => self.validity.append_buffer(&all.slice(rows, rest.len())),
            None => self.validity.append_n_non_nulls(rest.len()),
        }
        nulls = nulls.map(|all| all.slice(0, rows));
        let mut values = std::mem::replace(&mut self.values, rest);
        // A few rows must not keep the room that whole pages were decoded in.
        if values.capacity() > 2 * rows {
            values.shrink_to_fit();
        }
        self.number.to_array(values, nulls, &self.data_type)
    }

    fn matches(&mut self, keys: &Keys, rows: usize) -> Result<BooleanBuffer> {
        self.pages.matches(keys, rows, |WantedPage { page, selection, .. }, raw| {
            self.values.clear();
            let valid = self.decoder.decode(page, raw, 0..page.rows as usize, &mut self.values)?;
            Ok((keys.test(&self.values, self.number, selection), valid))
        })
    }
}

fn move_selected_to_front<I: Integer>(values: &mut [I], selection: &BooleanBuffer) {
    let mut kept = 0;
    for (mut word, first) in selection.bit_chunks().iter_padded().zip((0..).step_by(64)) {
        if word == u64::MAX {
            values.copy_within(first..first + 64, kept);
            kept += 64;
            continue;
        }
        while word != 0 {
            values[kept] = values[first + word.trailing_zeros() as usize];
            kept += 1;
            word &= word - 1;
        }
    }
}

struct IpcCursor {
    pages: Pages,
    data_type: DataType,
    /// The selected rows that have been decoded and not yet given.
    ready: Option<ArrayRef>,
}

impl PageCursor for IpcCursor {
    fn next(&mut self, rows: usize) -> Result<ArrayRef> {
        let mut arrays = Vec::from_iter(self.ready.take());
        let mut count = arrays.first().map_or(0, Array::len);
        while count < rows
            && let Some((wanted, raw)) = self.pages.next()?
        {
            let page = ipc::decode(&wanted.page, raw, &self.data_type)?;
            arrays.push(filter(&page, wanted.selection)?);
            count += wanted.count;
        }
        if let Some(last) = arrays.last_mut().filter(|_| count > rows) {
            let used = last.len() - (count - rows);
            self.ready = Some(last.slice(used, count - rows));
            *last = last.slice(0, used);
        }
        ipc::concat(&arrays)
    }

    fn matches(&mut self, keys: &Keys, rows: usize) -> Result<BooleanBuffer> {
        self.pages.matches(keys, rows, |WantedPage { page, .. }, raw| {
            let array = ipc::decode(page, raw, &self.data_type)?;
            let decimals = array.as_primitive_opt::<Decimal128Type>();
            // The set of any other type has all keys or none.
            let passes = |row| keys.contains(decimals.map_or(0, |decimals| decimals.value(row)));
            let valid = array.logical_nulls().map(NullBuffer::into_inner);
            Ok((BooleanBuffer::collect_bool(array.len(), passes), valid))
        })
    }
}

fn filter(array: &dyn Array, selection: BooleanBuffer) -> Result<ArrayRef> {
    arrow_select::filter::filter(array, &selection.into()).map_err(invalid)
}
