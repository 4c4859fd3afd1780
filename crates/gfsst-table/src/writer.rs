//! Takes record batches as they come, and writes each group when it is full.

use std::fmt;
use std::io::Write;

use arrow_array::cast::AsArray;
use arrow_array::{Array, ArrayRef, RecordBatch};
use arrow_schema::{DataType, Field, SchemaRef};
use gfsst_arrow::shared::key_count;
use gfsst_arrow::strings::for_each_row;
use gfsst_codec::pool::Pool;
use gfsst_strings::Builder;
use gfsst_strings::backend::try_map;

use crate::file::FileWriter;
use crate::index::{Chunk, Group, MAX_GROUP_ROWS};
use crate::numbers::{self, Number};
use crate::table::check_same_columns;
use crate::{Error, Level, Result, invalid, ipc, strings};

/// A group ends early once its rows take this many bytes in the writer.
const GROUP_LEN: usize = 64 << 20;
/// About the most bytes, and the most rows, that are added before the group's size is looked at again.
const STEP_LEN: usize = GROUP_LEN / 16;
const STEP_ROWS: usize = 8192;

/// Settings for writing a table.
#[derive(Clone, Debug)]
pub struct Options {
    level: Level,
    has_quick_rows: Option<bool>,
    group_rows: usize,
    threads: usize,
}

impl Default for Options {
    fn default() -> Self {
        Self { level: Level::default(), has_quick_rows: None, group_rows: 1 << 18, threads: 0 }
    }
}

impl Options {
    /// Sets the level at which strings are encoded.
    #[must_use]
    pub fn with_level(self, level: Level) -> Self {
        Self { level, ..self }
    }

    /// Sets whether strings keep to the encodings [that are the quickest to read](gfsst_strings::Options::with_quick_rows).
    /// A table is there to be scanned, so by default they do, except at the level `Best`.
    #[must_use]
    pub fn with_quick_rows(self, has_quick_rows: bool) -> Self {
        Self { has_quick_rows: Some(has_quick_rows), ..self }
    }

    /// Sets the most rows in a group, from 1 to 4,194,304. The default is 262,144.
    ///
    /// A group also ends at about 64 MiB of decoded rows.
    #[must_use]
    pub fn with_group_rows(self, rows: usize) -> Self {
        Self { group_rows: rows, ..self }
    }

    /// Sets the threads that encode: 0, the default, for rayon's current pool; 1 for the calling
    /// thread alone; up to 1,024 for a pool of its own. The bytes do not depend on it.
    #[must_use]
    pub fn with_threads(self, threads: usize) -> Self {
        Self { threads, ..self }
    }
}

/// Writes a table to a sink, and holds one group at a time. It never seeks.
///
/// What it leaves without [`Self::finish`] reads as truncated.
pub struct Writer<W> {
    file: FileWriter<W>,
    schema: SchemaRef,
    string_options: gfsst_strings::Options,
    group_rows: usize,
    pool: Pool,
    /// The group that is being filled: its columns, its rows, and the bytes that those hold.
    columns: Vec<Column>,
    rows: usize,
    held: usize,
    /// Once rows have been lost, no later call may make the file look complete.
    failure: Option<Error>,
}

impl<W: Write> Writer<W> {
    /// Starts a table of `schema` with no rows.
    ///
    /// # Errors
    ///
    /// [`Error::InvalidArgument`] for an option that is out of range, and whatever `sink` reports.
    pub fn new(sink: W, schema: SchemaRef, options: &Options) -> Result<Self> {
        let Options { level, has_quick_rows, group_rows, threads } = *options;
        if !(1..=MAX_GROUP_ROWS).contains(&group_rows) {
            return Err(invalid(format_args!("a group must have 1 to {MAX_GROUP_ROWS} rows")));
        }
        // The columns are encoded side by side, so each gets its share of a fixed number of threads.
        let of_strings =
            schema.fields().iter().filter(|f| strings::is_stored(f.data_type())).count();
        let share = if threads == 0 { 0 } else { (threads / of_strings.max(1)).max(1) };
        Ok(Self {
            pool: Pool::new(threads)?,
            file: FileWriter::new(sink, &schema)?,
            schema,
            string_options: gfsst_strings::Options::default()
                .with_level(level)
                .with_quick_rows(has_quick_rows.unwrap_or(level != Level::Best))
                .with_threads(share),
            group_rows,
            columns: Vec::new(),
            rows: 0,
            held: 0,
            failure: None,
        })
    }

    /// Adds the rows of `batch`.
    ///
    /// # Errors
    ///
    /// [`Error::InvalidArgument`] if its columns differ from the schema's in names or types, or have
    /// nulls that it forbids. No rows are added then. After any other error, such as the sink's or
    /// that for a string over 1 GiB, every later call gives the same.
    pub fn write(&mut self, batch: &RecordBatch) -> Result<()> {
        self.failure.clone().map_or(Ok(()), Err)?;
        check_same_columns(&self.schema, batch.schema_ref())?;
        for (field, array) in self.schema.fields().iter().zip(batch.columns()) {
            let is_strings = strings::is_stored(field.data_type());
            let nulls = if is_strings { array.logical_null_count() } else { array.null_count() };
            if nulls > 0 && !field.is_nullable() {
                let name = field.name();
                return Err(invalid(format_args!(
                    "the column {name:?} has nulls, but is not nullable"
                )));
            }
        }
        self.add(batch).inspect_err(|error| self.failure = Some(error.clone()))
    }

    /// The bytes that the sink has been given so far.
    pub fn bytes_written(&self) -> u64 {
        self.file.written
    }

    /// The sink, for example to take the bytes out of a `Vec` and send them on.
    pub fn get_mut(&mut self) -> &mut W {
        &mut self.file.sink
    }

    /// Writes the last group and the index, flushes the sink and returns it.
    ///
    /// # Errors
    ///
    /// As [`Self::write`].
    pub fn finish(mut self) -> Result<W> {
        self.failure.take().map_or(Ok(()), Err)?;
        self.end_group()?;
        self.file.finish()
    }

    fn add(&mut self, batch: &RecordBatch) -> Result<()> {
        if batch.num_rows() == 0 {
            return Ok(());
        }
        if !self.columns.iter().zip(batch.columns()).all(|(column, array)| column.admits(array)) {
            self.end_group()?;
        }
        let len = |array: &ArrayRef| array.to_data().get_slice_memory_size().map_err(invalid);
        let batch_len = batch.columns().iter().map(len).sum::<Result<usize>>()?;
        let step = (STEP_LEN / batch_len.div_ceil(batch.num_rows()).max(1)).clamp(1, STEP_ROWS);
        let mut start = 0;
        while start < batch.num_rows() {
            if self.rows == 0 {
                let new = |field| Column::new(field, &self.string_options);
                self.columns =
                    self.schema.fields().iter().map(|f| new(f)).collect::<Result<_>>()?;
            }
            let rows = step.min(batch.num_rows() - start).min(self.group_rows - self.rows);
            for (column, array) in self.columns.iter_mut().zip(batch.columns()) {
                self.held += column.push(&array.slice(start, rows))?;
            }
            start += rows;
            self.rows += rows;
            if self.rows == self.group_rows || self.held >= GROUP_LEN {
                self.end_group()?;
            }
        }
        Ok(())
    }

    fn end_group(&mut self) -> Result<()> {
        if self.rows == 0 {
            return Ok(());
        }
        let columns = std::mem::take(&mut self.columns);
        let encoded = try_map(&self.pool, columns, |(), column| column.encode())?;
        let (chunks, bytes): (_, Vec<_>) = encoded.into_iter().unzip();
        let group = Group { rows: self.rows as u32, chunks };
        (self.rows, self.held) = (0, 0);
        self.file.write_group(group, &bytes)
    }
}

impl<W> fmt::Debug for Writer<W> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Writer").field("bytes_written", &self.file.written).finish_non_exhaustive()
    }
}

/// One column of the group that is being filled.
struct Column {
    rows: Rows,
    is_ordered: bool,
    /// The values of the last dictionary that came, and how many those of the group have had in all.
    dictionary: Option<ArrayRef>,
    dictionary_values: u64,
}

enum Rows {
    Strings(Box<Builder>),
    Arrays(Vec<ArrayRef>),
}

impl Column {
    fn new(field: &Field, options: &gfsst_strings::Options) -> Result<Self> {
        let rows = match strings::is_stored(field.data_type()) {
            true => Rows::Strings(Box::new(Builder::new(options)?)),
            false => Rows::Arrays(Vec::new()),
        };
        let is_ordered = field.dict_is_ordered() == Some(true);
        Ok(Self { rows, is_ordered, dictionary: None, dictionary_values: 0 })
    }

    /// The values of the dictionary `array`, unless it is none or they are those of the last.
    fn new_dictionary<'a>(&self, array: &'a ArrayRef) -> Option<&'a ArrayRef> {
        let values = array.as_any_dictionary_opt()?.values();
        let is_known = self
            .dictionary
            .as_ref()
            .is_some_and(|last| last.to_data().ptr_eq(&values.to_data()) || last == values);
        (!is_known).then_some(values)
    }

    /// Whether `array` may join the group. A group has one ordered dictionary, and no more distinct
    /// values than the keys can number, so that any of its rows fit one array.
    fn admits(&self, array: &ArrayRef) -> bool {
        match (array.data_type(), self.new_dictionary(array)) {
            (DataType::Dictionary(key, _), Some(values)) => {
                let count = self.dictionary_values + values.len() as u64;
                !self.is_ordered && count <= key_count(key)
            }
            _ => true,
        }
    }

    /// Copies `array`, and returns the bytes that the copy takes.
    fn push(&mut self, array: &ArrayRef) -> Result<usize> {
        if let Some(values) = self.new_dictionary(array) {
            self.dictionary_values += values.len() as u64;
            self.dictionary = Some(values.clone());
        }
        match &mut self.rows {
            Rows::Strings(builder) => {
                let mut len = size_of::<u32>() * array.len();
                for_each_row(array, |row| {
                    len += row.map_or(0, <[u8]>::len);
                    builder.push(row)
                })?;
                Ok(len)
            }
            Rows::Arrays(arrays) => {
                let copy = ipc::compact(array)?;
                let len = copy.get_array_memory_size();
                arrays.push(copy);
                Ok(len)
            }
        }
    }

    fn encode(self) -> Result<(Chunk, Vec<u8>)> {
        match self.rows {
            Rows::Strings(builder) => {
                let mut categories = Vec::new();
                if let Some(values) = self.dictionary.filter(|_| self.is_ordered) {
                    for_each_row(&values, |value| {
                        categories.extend(value.map(<[u8]>::to_vec));
                        Ok(())
                    })?;
                }
                strings::encode(&builder.finish()?, categories)
            }
            Rows::Arrays(arrays) => {
                let array = ipc::concat(&arrays)?;
                drop(arrays);
                match Number::of(array.data_type()) {
                    Some(number) => numbers::encode(&array, number),
                    None => ipc::encode(&array),
                }
            }
        }
    }
}
