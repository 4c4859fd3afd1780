//! The index at the end of a file: the schema, and all that is known of each chunk without reading it.
//!
//! These structs are the stored form, through `postcard`. No field or variant may be moved or retyped.

use std::ops::Range;

use arrow_schema::{DataType, Schema};
use serde::{Deserialize, Serialize};

use crate::numbers::{self, Number};
use crate::page::Page;
use crate::strings;

/// The most rows in a group. A scan holds a bit for each.
pub const MAX_GROUP_ROWS: usize = 1 << 22;

#[derive(Serialize, Deserialize)]
pub struct Index {
    /// An Arrow IPC stream with no batches.
    pub schema: Vec<u8>,
    pub groups: Vec<Group>,
}

/// Consecutive rows of the table.
#[derive(Clone, Serialize, Deserialize)]
pub struct Group {
    pub rows: u32,
    pub chunks: Vec<Chunk>,
}

/// One column of one group.
#[derive(Clone, Serialize, Deserialize)]
pub struct Chunk {
    pub nulls: u32,
    /// About the bytes of its values in Arrow, without offsets and validity.
    pub decoded_len: u64,
    pub form: Form,
    /// Its place in the file, which follows from the lengths of all that comes before.
    #[serde(skip)]
    pub range: Range<u64>,
}

#[derive(Clone, Serialize, Deserialize)]
pub enum Form {
    /// Saved strings.
    Strings {
        len: u64,
        /// A copy of their last two records, so that opening them reads nothing.
        tail: Vec<u8>,
        /// The values of an ordered dictionary, in their order.
        categories: Vec<Vec<u8>>,
    },
    /// Pages in Parquet's encodings of integers.
    Numbers {
        /// The stored integers of the least and the greatest row.
        bounds: Option<(i64, i64)>,
        dictionary: Option<Page>,
        pages: Vec<Page>,
    },
    /// Pages that are Arrow IPC streams.
    Ipc { pages: Vec<Page> },
}

impl Index {
    /// Works out where each chunk and page lies if the first is at `start`, and returns where the last ends.
    ///
    /// Gives `None` if the index contradicts itself or `schema`.
    pub fn place(&mut self, schema: &Schema, start: u64) -> Option<u64> {
        let mut end = start;
        for Group { rows, chunks } in &mut self.groups {
            let has_rows = (1..=MAX_GROUP_ROWS).contains(&(*rows as usize));
            if !has_rows || chunks.len() != schema.fields().len() {
                return None;
            }
            for (chunk, field) in chunks.iter_mut().zip(schema.fields()) {
                if chunk.nulls > *rows || !chunk.is_valid(*rows, field.data_type()) {
                    return None;
                }
                end = chunk.place(end)?;
            }
        }
        Some(end)
    }
}

impl Chunk {
    pub fn new(nulls: usize, decoded_len: usize, form: Form) -> Self {
        Self { nulls: nulls as u32, decoded_len: decoded_len as u64, form, range: 0..0 }
    }

    pub fn len(&self) -> u64 {
        self.range.end - self.range.start
    }

    /// The pages that hold its rows. Strings have none.
    pub fn pages(&self) -> &[Page] {
        match &self.form {
            Form::Strings { .. } => &[],
            Form::Numbers { pages, .. } | Form::Ipc { pages } => pages,
        }
    }

    pub fn dictionary(&self) -> Option<&Page> {
        match &self.form {
            Form::Numbers { dictionary, .. } => dictionary.as_ref(),
            _ => None,
        }
    }

    pub fn bounds(&self) -> Option<(i64, i64)> {
        match self.form {
            Form::Numbers { bounds, .. } => bounds,
            _ => None,
        }
    }

    pub fn categories(&self) -> &[Vec<u8>] {
        match &self.form {
            Form::Strings { categories, .. } => categories,
            _ => &[],
        }
    }

    fn is_valid(&self, rows: u32, data_type: &DataType) -> bool {
        let sum = |count: fn(&Page) -> u32| -> u64 {
            self.pages().iter().map(|page| u64::from(count(page))).sum()
        };
        let mut all_pages = self.dictionary().into_iter().chain(self.pages());
        let covers_rows = sum(|page| page.rows) == u64::from(rows)
            && all_pages.all(|page| page.rows > 0 && page.len <= page.raw_len);
        match &self.form {
            Form::Strings { len, tail, .. } => {
                strings::is_stored(data_type) && tail.len() as u64 <= *len
            }
            Form::Numbers { dictionary, pages, .. } => {
                Number::of(data_type).is_some()
                    && covers_rows
                    && sum(|page| page.nulls) == u64::from(self.nulls)
                    && dictionary.iter().chain(pages).all(numbers::is_valid_page)
            }
            Form::Ipc { .. } => {
                covers_rows
                    && !strings::is_stored(data_type)
                    && matches!(Number::of(data_type), None | Some(Number::I128))
            }
        }
    }

    fn place(&mut self, start: u64) -> Option<u64> {
        let (mut end, dictionary, pages) = match &mut self.form {
            Form::Strings { len, .. } => (start.checked_add(*len)?, None, &mut [][..]),
            Form::Numbers { dictionary, pages, .. } => (start, dictionary.as_mut(), &mut pages[..]),
            Form::Ipc { pages } => (start, None, &mut pages[..]),
        };
        for page in dictionary.into_iter().chain(pages) {
            page.offset = end;
            end = end.checked_add(page.len.into())?;
        }
        self.range = start..end;
        Some(end)
    }
}
