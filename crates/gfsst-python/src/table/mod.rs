//! Tables in host memory or in files, under the `Table` of `_table.py`.

mod filter;
mod rows;
mod scan;
mod stored;
mod writer;

use std::ops::Range;
use std::sync::Arc;

use arrow_schema::{DataType, Field, FieldRef, Schema, SchemaRef};
use gfsst_codec::memory::reserve;
use gfsst_core::Error;
use gfsst_strings::PageCache;
use gfsst_table::ScanOptions;
use pyo3::exceptions::{PyKeyError, PyTypeError};
use pyo3::prelude::*;
use pyo3::types::{PyList, PyTuple};
use pyo3::{IntoPyObjectExt, PyTraverseError, PyVisit};

pub use self::filter::Filter;
pub use self::rows::to_dicts;
pub use self::scan::{Batch, Scan, ScanBatches};
use self::stored::Stored;
pub use self::writer::TableWriter;
use crate::arrow::{self, Capsule};
use crate::buffer::Buffer;
use crate::call::{exception, poll_signals, run};
use crate::keys::{self, Key};
use crate::objects::to_list;
use crate::output::Destination;
use crate::row_type::RowType;
use crate::source::{self, Source};
use crate::strings::{Settings, Strings};

/// Rows that are decoded at once to be encoded anew.
const TAKEN_ROWS: usize = 1 << 16;

/// Some columns and a range of the rows of a table.
#[pyclass(frozen, module = "gfsst._native")]
pub struct Table {
    stored: Arc<Stored>,
    /// Their names, or `None` for all.
    columns: Option<Vec<String>>,
    schema: SchemaRef,
    rows: Range<usize>,
    /// Keeps alive the [`Held`](crate::io::Held) of each Python file that it may read.
    files: Option<Py<PyAny>>,
}

impl Table {
    fn new(
        table: gfsst_table::Table,
        threads: usize,
        cache: Option<PageCache>,
        files: Option<Py<PyAny>>,
    ) -> Self {
        let (schema, rows) = (table.schema().clone(), 0..table.len());
        let stored = Arc::new(Stored::new(table, threads, cache));
        Self { stored, columns: None, schema, rows, files }
    }

    fn files(&self, py: Python) -> Option<Py<PyAny>> {
        self.files.as_ref().map(|files| files.clone_ref(py))
    }

    fn with_rows(&self, py: Python, rows: Range<usize>) -> Self {
        let (stored, columns, schema) =
            (self.stored.clone(), self.columns.clone(), self.schema.clone());
        Self { stored, columns, schema, rows, files: self.files(py) }
    }

    fn field(&self, name: &str) -> PyResult<&Field> {
        self.schema.field_with_name(name).map_err(|_| {
            PyKeyError::new_err(format!("there is no column {name:?} in {:?}", self.column_names()))
        })
    }

    /// The numbers in the stored table of its own `rows`.
    fn stored_rows(&self, rows: impl Iterator<Item = Option<usize>>) -> PyResult<Vec<usize>> {
        let mut stored = Vec::new();
        for row in rows {
            let row =
                row.ok_or_else(|| PyTypeError::new_err("a table has no row for a null index"))?;
            reserve(&mut stored, 1).map_err(exception)?;
            stored.push(self.rows.start + row);
        }
        Ok(stored)
    }

    fn scan_options(&self) -> ScanOptions {
        let options =
            ScanOptions::default().with_rows(self.rows.clone()).with_threads(self.stored.threads);
        self.columns.iter().fold(options, ScanOptions::with_columns)
    }

    /// A new table in memory with the stored `rows`.
    fn take(&self, py: Python, rows: &[usize]) -> PyResult<Self> {
        let Stored { table, threads, .. } = &*self.stored;
        let names =
            self.columns.as_ref().map(|names| names.iter().map(String::as_str).collect::<Vec<_>>());
        let options = gfsst_table::Options::default()
            .with_level(gfsst_core::Level::Fast)
            .with_threads(*threads);
        let taken = run(py, || {
            let mut writer = gfsst_table::Writer::new(Vec::new(), self.schema.clone(), &options)?;
            for rows in rows.chunks(TAKEN_ROWS) {
                writer.write(&table.take(rows, names.as_deref())?)?;
                poll_signals()?;
            }
            gfsst_table::Table::from_bytes(writer.finish()?)
        })?;
        Ok(Self::new(taken.with_limit(table.limit()), *threads, None, None))
    }
}

#[pymethods]
impl Table {
    #[staticmethod]
    fn from_arrow(source: &Bound<PyAny>, settings: Settings) -> PyResult<Self> {
        let (batches, options) = (arrow::import_table(source)?, writer::options(&settings)?);
        let table = run(source.py(), || {
            let mut writer =
                gfsst_table::Writer::new(Vec::new(), batches.schema().clone(), &options)?;
            writer::write_all(batches, &mut writer)?;
            let mut saved = writer.finish()?;
            saved.shrink_to_fit();
            gfsst_table::Table::from_bytes(saved)
        })?;
        Ok(Self::new(table, settings.1, None, None))
    }

    #[staticmethod]
    fn from_bytes(py: Python, saved: Buffer, threads: usize, limit: Option<u64>) -> PyResult<Self> {
        let table = run(py, || gfsst_table::Table::from_bytes(saved))?;
        Ok(Self::new(table.with_limit(limit.unwrap_or(u64::MAX)), threads, None, None))
    }

    #[staticmethod]
    fn open(py: Python, source: &Source) -> PyResult<Self> {
        let table = run(py, || gfsst_table::Table::open(source.bytes.clone()))?;
        Ok(Self::new(table, 0, None, source.held(py)))
    }

    /// Joins tables that have just been opened.
    #[staticmethod]
    fn join(
        py: Python,
        tables: Vec<Py<Self>>,
        threads: usize,
        limit: Option<u64>,
        cache: &source::PageCache,
    ) -> PyResult<Self> {
        let tables = tables.iter().map(Py::get);
        let files: Vec<_> = tables.clone().filter_map(|table| table.files(py)).collect();
        let files = PyTuple::new(py, files)?.into_any().unbind();
        let joined =
            run(py, || gfsst_table::Table::concat(tables.map(|table| &table.stored.table)))?;
        let joined = joined.with_limit(limit.unwrap_or(u64::MAX));
        Ok(Self::new(joined, threads, Some(cache.0.clone()), Some(files)))
    }

    fn __traverse__(&self, visit: PyVisit) -> Result<(), PyTraverseError> {
        visit.call(&self.files)
    }

    fn __len__(&self) -> usize {
        self.rows.len()
    }

    fn column_names(&self) -> Vec<&str> {
        self.schema.fields().iter().map(|field| field.name().as_str()).collect()
    }

    /// Which columns and rows of the stored table it has, as `None` or names, and as a range.
    fn view(&self) -> (Option<&Vec<String>>, (usize, usize)) {
        (self.columns.as_ref(), (self.rows.start, self.rows.end))
    }

    fn is_whole(&self) -> bool {
        self.columns.is_none() && self.rows.len() == self.stored.table.len()
    }

    fn limit(&self) -> Option<u64> {
        Some(self.stored.table.limit()).filter(|&limit| limit < u64::MAX)
    }

    fn compressed_len(&self) -> u64 {
        self.stored.table.compressed_len()
    }

    /// About the bytes that each column of the stored table takes in Arrow.
    fn decoded_lens(&self, py: Python) -> PyResult<Vec<u64>> {
        let table = &self.stored.table;
        let len = |column| Ok(table.column_info(column)?.decoded_len + 4 * table.len() as u64);
        run(py, || (0..table.schema().fields().len()).map(len).collect())
    }

    /// Where each group of the stored table ends.
    fn group_ends(&self) -> Vec<usize> {
        self.stored.table.group_rows().map(|rows| rows.end).collect()
    }

    /// What a filter may compare the column with: "text", "binary", "integer", "float", "boolean" or "other".
    fn kind(&self, name: &str) -> PyResult<&str> {
        Ok(match RowType::of(self.field(name)?).data_type {
            _ if self.field(name)?.data_type().is_null() => "other",
            DataType::Boolean => "boolean",
            values if values.is_string() => "text",
            values if values.is_binary() => "binary",
            values if values.is_integer() => "integer",
            values if values.is_floating() => "float",
            _ => "other",
        })
    }

    fn export_schema<'py>(&self, py: Python<'py>) -> PyResult<Capsule<'py>> {
        scan::schema_capsule(py, &self.schema)
    }

    fn write_to(&self, py: Python, file: Destination) -> PyResult<()> {
        run(py, || self.stored.table.write_to(file))
    }

    fn check(&self, py: Python) -> PyResult<()> {
        run(py, || self.stored.table.check())
    }

    fn project(&self, py: Python, names: Vec<String>) -> PyResult<Self> {
        let fields = names.iter().map(|name| self.field(name).cloned());
        let fields: Vec<_> = fields.collect::<PyResult<_>>()?;
        let schema = Arc::new(Schema::new_with_metadata(fields, self.schema.metadata().clone()));
        Ok(Self { columns: Some(names), schema, ..self.with_rows(py, self.rows.clone()) })
    }

    /// The number of one row, or a table.
    fn select(&self, key: &Bound<PyAny>) -> PyResult<Py<PyAny>> {
        let (py, first) = (key.py(), self.rows.start);
        let rows = match Key::of(key, self.rows.len())? {
            Key::Row(row) => return row.into_py_any(py),
            Key::Range(rows) => {
                return self.with_rows(py, first + rows.start..first + rows.end).into_py_any(py);
            }
            Key::Rows(rows) => self.stored_rows(rows.into_iter())?,
            Key::Mask(mask) => {
                let kept = mask.iter().enumerate().filter(|&(_, is_kept)| is_kept == Some(true));
                self.stored_rows(kept.map(|(row, _)| Some(row)))?
            }
        };
        self.take(py, &rows)?.into_py_any(py)
    }

    /// A string or binary column.
    fn column(&self, py: Python, name: &str) -> PyResult<Strings> {
        let row_type = RowType::of(self.field(name)?);
        let column = run(py, || self.stored.strings(name)?.slice(self.rows.clone()))?;
        Ok(Strings::of(column, row_type, self.files(py)))
    }

    /// For each column, its rows at `indices`: as a list, or as a [`Batch`] if only pyarrow can make
    /// objects of its type.
    fn gather_columns<'py>(&self, indices: &Bound<'py, PyAny>) -> PyResult<Vec<Bound<'py, PyAny>>> {
        let py = indices.py();
        let rows = keys::rows_at(py, keys::indices(indices)?, self.rows.len())?;
        let rows = self.stored_rows(rows.into_iter())?;
        if let Some(name) = repeated_name(&self.schema) {
            let fault = format!("a dict cannot hold two columns with the name {name:?}");
            return Err(exception(Error::InvalidArgument(fault)));
        }
        let fields = self.schema.fields();
        let others = fields.iter().filter(|field| !rows::is_plain_strings(field));
        let others: Vec<&str> = others.map(|field| field.name().as_str()).collect();
        let mut taken = run(py, || self.stored.take(&rows, &others))?.into_iter();
        let mut column = |field: &FieldRef| {
            if let Some(array) = (!rows::is_plain_strings(field)).then(|| taken.next()).flatten() {
                return rows::column_to_objects(py, field, &array);
            }
            let decoded = run(py, || self.stored.strings(field.name())?.gather::<i64>(&rows))?;
            to_list(py, decoded.rows(), RowType::of(field).is_text()).map(Bound::<PyList>::into_any)
        };
        fields.iter().map(&mut column).collect()
    }

    #[pyo3(signature = (filter, limit, batch_rows, has_views))]
    fn scan(
        &self,
        py: Python,
        filter: Option<&Filter>,
        limit: Option<usize>,
        batch_rows: usize,
        has_views: bool,
    ) -> PyResult<Scan> {
        let mut options = self.scan_options().with_batch_rows(batch_rows).with_views(has_views);
        options = filter
            .map(|filter| filter.0.clone())
            .into_iter()
            .fold(options, ScanOptions::with_filter);
        options = limit.into_iter().fold(options, ScanOptions::with_limit);
        Ok(Scan::new(run(py, || self.stored.table.scan(&options))?, self.files(py)))
    }

    /// Raises `ValueError` unless it can be scanned with `filter`.
    fn check_filter(&self, filter: &Filter) -> PyResult<()> {
        filter.0.check(&self.schema).map_err(exception)
    }
}

fn repeated_name(schema: &Schema) -> Option<&String> {
    let mut names = std::collections::HashSet::new();
    schema.fields().iter().map(|field| field.name()).find(|&name| !names.insert(name))
}
