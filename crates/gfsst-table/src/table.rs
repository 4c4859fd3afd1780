//! The table as users hold it.

use std::borrow::Borrow;
use std::fmt;
use std::io::Write;
use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

use arrow_array::RecordBatch;
use arrow_schema::{Field, Schema, SchemaRef};
use bytes::Bytes;
use gfsst_codec::error::during;
use gfsst_codec::output::replace_file;

#[cfg(doc)]
use crate::Error;
use crate::file::{File, FileWriter};
use crate::index::{Chunk, Group};
use crate::source::{Fetch, Source, needs_async, now};
use crate::{Options, ReadAt, Result, Strings, Writer, invalid, strings};

/// Rows of any Arrow schema, in memory or in files. Clones are cheap and share their memory.
///
/// The rows are in *groups*, which line up across the columns. Opening a file reads only its index,
/// so any call that reads rows can meet damage or a failing source, and says so.
#[derive(Clone)]
pub struct Table {
    schema: SchemaRef,
    pub(crate) files: Arc<[Arc<File>]>,
    pub(crate) groups: Arc<[GroupRef]>,
    pub(crate) limit: u64,
}

/// A group of one of the table's files.
pub struct GroupRef {
    pub file: Arc<File>,
    /// Its number in that file.
    pub number: usize,
    /// Its rows in the table.
    pub rows: Range<usize>,
}

impl GroupRef {
    pub fn entry(&self) -> &Group {
        &self.file.groups[self.number]
    }

    pub fn chunk(&self, column: usize) -> &Chunk {
        &self.entry().chunks[column]
    }
}

/// Making, opening and saving a table.
impl Table {
    /// Encodes `batches` of `schema` into a table in memory. A [`Writer`] needs less memory.
    ///
    /// # Errors
    ///
    /// As [`Writer::write`].
    pub fn from_batches(
        schema: SchemaRef,
        batches: impl IntoIterator<Item: Borrow<RecordBatch>>,
        options: &Options,
    ) -> Result<Self> {
        let mut writer = Writer::new(Vec::new(), schema, options)?;
        batches.into_iter().try_for_each(|batch| writer.write(batch.borrow()))?;
        let mut bytes = writer.finish()?;
        bytes.shrink_to_fit();
        Self::from_bytes(bytes)
    }

    /// Opens a file where it lies: in a `Vec`, a memory map, or any shared buffer.
    ///
    /// # Errors
    ///
    /// If `bytes` are cut short, followed by anything or not a table, or the index is damaged.
    pub fn from_bytes(bytes: impl AsRef<[u8]> + Send + 'static) -> Result<Self> {
        let bytes = Bytes::from_owner(bytes);
        let len = bytes.len() as u64;
        now(Self::of_source(Source::Memory(bytes), len))
    }

    /// Opens the file in `source`, which must not change, with one or two rounds of requests.
    ///
    /// # Errors
    ///
    /// As [`Self::from_bytes`], and whatever `source` reports.
    pub fn open(source: impl ReadAt + Send + Sync + 'static) -> Result<Self> {
        let len = source.size()?;
        now(Self::of_source(Source::Blocking(Arc::new(source)), len))
    }

    /// As [`Self::open`], for a file of `len` bytes in asynchronous storage. Its rows can be read only
    /// with [`Scan::read_group`](crate::Scan::read_group).
    ///
    /// # Errors
    ///
    /// As [`Self::open`].
    pub async fn open_async(source: impl Fetch + 'static, len: u64) -> Result<Self> {
        Self::of_source(Source::Async(Arc::new(source)), len).await
    }

    async fn of_source(source: Source, len: u64) -> Result<Self> {
        let file = File::open(source, len).await?;
        Ok(Self::of_files(file.schema.clone(), vec![Arc::new(file)], u64::MAX))
    }

    fn of_files(schema: SchemaRef, files: Vec<Arc<File>>, limit: u64) -> Self {
        let (mut groups, mut first_row) = (Vec::new(), 0);
        for file in &files {
            groups.extend((0..file.groups.len()).map(|number| {
                let Range { start, end } = file.rows_of(number);
                GroupRef { file: file.clone(), number, rows: first_row + start..first_row + end }
            }));
            first_row += file.rows();
        }
        Self { schema, files: files.into(), groups: groups.into(), limit }
    }

    /// The rows of all `tables` in turn, such as the files of a folder. Nothing is read or copied.
    ///
    /// The result has the first one's metadata. A column is nullable if it is so in any of them.
    ///
    /// # Errors
    ///
    /// [`Error::InvalidArgument`] if there are none, or their columns differ in names or types.
    pub fn concat<'a>(tables: impl IntoIterator<Item = &'a Self>) -> Result<Self> {
        let tables: Vec<&Self> = tables.into_iter().collect();
        let first = &tables.first().ok_or_else(|| invalid("there are no tables to join"))?.schema;
        let mut fields: Vec<Field> = first.fields().iter().map(|field| (**field).clone()).collect();
        for table in &tables {
            check_same_columns(first, &table.schema)?;
            for (field, other) in fields.iter_mut().zip(table.schema.fields()) {
                field.set_nullable(field.is_nullable() || other.is_nullable());
            }
        }
        let schema = Schema::new_with_metadata(fields, first.metadata().clone());
        let files = tables.iter().flat_map(|table| table.files.iter().cloned()).collect();
        let limit = tables.iter().map(|table| table.limit).fold(u64::MAX, u64::min);
        Ok(Self::of_files(Arc::new(schema), files, limit))
    }

    /// Refuses to decode any page, batch of strings or gathered column of more than `bytes`.
    ///
    /// Set it for data from others: a few hundred bytes can stand for gigabytes.
    #[must_use]
    pub fn with_limit(self, bytes: u64) -> Self {
        Self { limit: bytes, ..self }
    }

    /// What [`Self::with_limit`] set, or else `u64::MAX`.
    pub fn limit(&self) -> u64 {
        self.limit
    }

    /// Writes the table to `sink` as one file. Its chunks are copied as they are, with their checksums.
    ///
    /// # Errors
    ///
    /// Whatever `sink` or the table's own sources report.
    pub fn write_to(&self, sink: impl Write) -> Result<()> {
        self.check_blocking()?;
        let mut writer = FileWriter::new(sink, &self.schema)?;
        for group in &*self.groups {
            let ranges: Vec<_> =
                group.entry().chunks.iter().map(|chunk| chunk.range.clone()).collect();
            writer.write_group(group.entry().clone(), &now(group.file.source.read(&ranges))?)?;
        }
        writer.finish().map(drop)
    }

    /// Writes the table to the file at `path`, by the rules of [`Strings::save`]: a file that is there
    /// is replaced only once the new one is whole.
    ///
    /// # Errors
    ///
    /// Whatever the file system or the table's own sources report.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<()> {
        let path = path.as_ref();
        replace_file(path, |file| Ok(self.write_to(file)?))
            .map_err(|error| during(format_args!("cannot save {}", path.display()), error))
    }
}

/// What the index tells. None of these reads anything.
impl Table {
    /// The schema that it was written with, metadata included.
    pub fn schema(&self) -> &SchemaRef {
        &self.schema
    }

    /// How many rows there are.
    pub fn len(&self) -> usize {
        self.groups.last().map_or(0, |group| group.rows.end)
    }

    /// Whether there are no rows.
    pub fn is_empty(&self) -> bool {
        self.groups.is_empty()
    }

    /// The bytes of its files.
    pub fn compressed_len(&self) -> u64 {
        self.files.iter().map(|file| file.len).sum()
    }

    /// The bytes of its files' indexes. An opened table holds a few times as much in memory.
    pub fn index_len(&self) -> u64 {
        self.files.iter().map(|file| file.index_len).sum()
    }

    /// The rows of each group.
    pub fn group_rows(&self) -> impl ExactSizeIterator<Item = Range<usize>> {
        self.groups.iter().map(|group| group.rows.clone())
    }

    /// The string or binary column with that `name`. It shares the table's memory or source.
    ///
    /// # Errors
    ///
    /// [`Error::InvalidArgument`] if there is no such column or it has another type, and damage in the index.
    pub fn column(&self, name: &str) -> Result<Strings> {
        let column = column_number(&self.schema, name)?;
        match self.schema.field(column).data_type() {
            data_type if strings::is_stored(data_type) => self.strings(column),
            other => Err(invalid(format_args!("the column {name:?} holds {other}, not strings"))),
        }
    }

    pub(crate) fn strings(&self, column: usize) -> Result<Strings> {
        let each = self.files.iter().map(|file| file.strings(column)?.readable());
        let strings = match each.collect::<Result<Vec<_>>>()?[..] {
            [only] => only.clone(),
            ref all => Strings::concat(all.iter().copied())?,
        };
        Ok(strings.with_limit(self.limit))
    }

    /// Fails if a file can be read only by waiting for a future.
    pub(crate) fn check_blocking(&self) -> Result<()> {
        let is_async = self.files.iter().any(|file| matches!(file.source, Source::Async(_)));
        if is_async { Err(needs_async()) } else { Ok(()) }
    }
}

impl fmt::Debug for Table {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut fields = f.debug_struct("Table");
        fields.field("rows", &self.len()).field("columns", &self.schema.fields().len());
        fields.field("groups", &self.groups.len()).finish_non_exhaustive()
    }
}

/// The number of the first column with that `name`.
pub fn column_number(schema: &Schema, name: &str) -> Result<usize> {
    let found = schema.fields().find(name).map(|(number, _)| number);
    found.ok_or_else(|| invalid(format_args!("there is no column {name:?}")))
}

/// Fails unless the columns of `found` have the names and types of those `expected`.
pub fn check_same_columns(expected: &Schema, found: &Schema) -> Result<()> {
    let (expected, found) = (expected.fields(), found.fields());
    if expected.len() != found.len() {
        let (expected, found) = (expected.len(), found.len());
        return Err(invalid(format_args!("expected {expected} columns, but found {found}")));
    }
    for (expected, found) in expected.iter().zip(found) {
        if expected.name() != found.name() || expected.data_type() != found.data_type() {
            let [expected, found] = [expected, found]
                .map(|field| format!("{:?} of {}", field.name(), field.data_type()));
            return Err(invalid(format_args!("expected the column {expected}, but found {found}")));
        }
    }
    Ok(())
}
