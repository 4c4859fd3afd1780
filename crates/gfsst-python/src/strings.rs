//! Columns in host memory or in files.

use std::collections::HashMap;
use std::sync::Arc;

use arrow_array::{UInt32Array, UInt64Array};
use arrow_schema::Field;
use gfsst_arrow::shared::{from_rows, nulls};
use gfsst_arrow::strings::{self as column, Builder, Options, Predicate, SortOrder};
use gfsst_core::{FileKind, Result};
use gfsst_ffi::holds_strings;
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::types::{PyCapsule, PyList, PyTuple};
use pyo3::{IntoPyObjectExt, PyTraverseError, PyVisit};

use crate::array::Array;
use crate::arrow::{self, Capsule};
use crate::buffer::{Buffer, write_to_bytes};
use crate::call::{exception, poll_signals, run};
use crate::frames::{level_named, within};
use crate::keys::{self, Key};
use crate::objects::{Objects, to_list, to_object};
use crate::output::Destination;
use crate::row_type::RowType;
use crate::rows;
use crate::source::{PageCache, Source};
use crate::view::View;

#[pyclass(frozen, module = "gfsst._native")]
pub struct Strings {
    rows: View,
    row_type: Arc<RowType>,
    /// Keeps alive the [`Held`](crate::io::Held) of each Python file that `rows` may read.
    files: Option<Py<PyAny>>,
}

impl Strings {
    /// A column of text that reads no Python file.
    pub fn new(rows: column::Strings) -> Self {
        Self::of(rows, RowType::plain(true), None)
    }

    pub fn of(rows: column::Strings, row_type: RowType, files: Option<Py<PyAny>>) -> Self {
        Self { rows: rows.with_interrupt(poll_signals).into(), row_type: row_type.into(), files }
    }

    /// Runs `work`, which may read all rows.
    pub fn scan<T: Send>(
        &self,
        py: Python,
        work: impl FnOnce(&column::Strings) -> Result<T> + Send,
    ) -> PyResult<T> {
        run(py, || work(self.rows.column()?))
    }

    pub fn objects(&self, py: Python) -> PyResult<Objects> {
        self.scan(py, |rows| Objects::new(rows, self.is_text()))
    }

    fn derive(
        &self,
        py: Python,
        work: impl FnOnce(&column::Strings) -> Result<column::Strings> + Send,
    ) -> PyResult<Self> {
        Ok(self.with_rows(py, self.scan(py, work)?.into()))
    }

    fn with_rows(&self, py: Python, rows: View) -> Self {
        Self { rows, row_type: self.row_type.clone(), files: self.files(py) }
    }

    fn files(&self, py: Python) -> Option<Py<PyAny>> {
        self.files.as_ref().map(|files| files.clone_ref(py))
    }

    /// What a consumer has `requested` if that can hold strings, and else the column's own type.
    fn export_field(&self, requested: Option<&Field>, has_nulls: bool, decoded_len: u64) -> Field {
        match requested.filter(|field| holds_strings(field.data_type())) {
            Some(field) => field.clone().with_nullable(field.is_nullable() || has_nulls),
            None => self.row_type.field(decoded_len),
        }
    }
}

#[pymethods]
impl Strings {
    #[staticmethod]
    fn from_arrow(source: &Bound<PyAny>, settings: Settings) -> PyResult<Self> {
        let options = settings.for_strings()?;
        let input = arrow::import_strings(source)?;
        let row_type = RowType::of(input.values());
        let rows = run(source.py(), || gfsst_ffi::encode(input, &options, poll_signals))?;
        Ok(Self::of(rows, row_type, None))
    }

    #[staticmethod]
    fn from_rows(rows: &Bound<PyAny>, settings: Settings) -> PyResult<Self> {
        let options = settings.for_strings()?;
        let mut builder = run(rows.py(), || Builder::new(&options))?;
        let is_text = rows::for_each(rows, |row| builder.push(row))?;
        Ok(Self::of(run(rows.py(), || builder.finish())?, RowType::plain(is_text), None))
    }

    #[staticmethod]
    fn from_bytes(py: Python, saved: Buffer) -> PyResult<Self> {
        run(py, || column::Strings::from_bytes(saved)).map(Self::new)
    }

    #[staticmethod]
    fn open(py: Python, source: &Source, cache: &PageCache) -> PyResult<Self> {
        let rows = run(py, || column::Strings::open(source.bytes.clone()))?;
        rows.cache_pages(&cache.0);
        Ok(Self::of(rows, RowType::plain(true), source.held(py)))
    }

    #[staticmethod]
    fn concat(py: Python, columns: Vec<Py<Self>>) -> PyResult<Self> {
        let columns = columns.iter().map(Py::get);
        let files: Vec<_> = columns.clone().filter_map(|column| column.files(py)).collect();
        let joined = run(py, || {
            let columns: Result<Vec<_>> = columns.map(|column| column.rows.column()).collect();
            column::Strings::concat(columns?)
        })?;
        let files = PyTuple::new(py, files)?.into_any().unbind();
        Ok(Self::of(joined, RowType::plain(true), Some(files)))
    }

    fn __traverse__(&self, visit: PyVisit) -> Result<(), PyTraverseError> {
        visit.call(&self.files)
    }

    fn with_settings(&self, py: Python, threads: usize, limit: Option<u64>) -> PyResult<Self> {
        self.derive(py, |rows| {
            rows.clone().with_limit(limit.unwrap_or(u64::MAX)).with_threads(threads)
        })
    }

    /// The same rows, which come back as the type that [`Self::row_type`] describes so.
    fn with_type(
        &self,
        py: Python,
        name: &str,
        extension: HashMap<String, String>,
    ) -> PyResult<Self> {
        let data_type =
            name.parse().map_err(|_| PyValueError::new_err(format!("{name} is not a type")))?;
        let row_type = Arc::new(RowType { data_type, extension });
        Ok(Self { row_type, ..self.derive(py, |rows| Ok(rows.clone()))? })
    }

    /// The name of the type in Arrow for Rust, and the metadata of its extension type.
    fn row_type(&self) -> (String, &HashMap<String, String>) {
        (self.row_type.data_type.to_string(), &self.row_type.extension)
    }

    fn is_text(&self) -> bool {
        self.row_type.is_text()
    }

    fn limit(&self) -> Option<u64> {
        Some(self.rows.limit()).filter(|&limit| limit < u64::MAX)
    }

    /// Where the rows lie in the column that was sliced first, if this is a slice.
    fn range(&self) -> Option<(usize, usize)> {
        self.rows.range().map(|rows| (rows.start, rows.end))
    }

    fn write_to(&self, py: Python, file: Destination) -> PyResult<()> {
        self.scan(py, |rows| rows.write_to(file))
    }

    fn to_bytes<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        let rows = self.scan(py, column::Strings::compact)?;
        write_to_bytes(py, rows.compressed_len(), |room| {
            rows.write_to(&mut *room).map(|()| room.len())
        })
    }

    fn null_count(&self, py: Python) -> PyResult<usize> {
        self.scan(py, |rows| Ok(rows.null_count()))
    }

    fn decoded_len(&self, py: Python) -> PyResult<u64> {
        self.scan(py, |rows| Ok(rows.decoded_len()))
    }

    fn compressed_len(&self, py: Python) -> PyResult<u64> {
        self.scan(py, |rows| Ok(rows.compact()?.compressed_len()))
    }

    fn __len__(&self) -> usize {
        self.rows.len()
    }

    fn encodings(&self, py: Python) -> PyResult<Vec<String>> {
        self.scan(py, |rows| {
            Ok(rows.compact()?.parts().map(|part| part.encoding.to_string()).collect())
        })
    }

    fn check(&self, py: Python) -> PyResult<()> {
        self.scan(py, column::Strings::check)
    }

    /// One row, or a column.
    fn select(&self, key: &Bound<PyAny>) -> PyResult<Py<PyAny>> {
        let py = key.py();
        let rows = match Key::of(key, self.rows.len())? {
            Key::Row(row) => {
                let row = run(py, || self.rows.get(row))?;
                return to_object(py, row.as_deref(), self.is_text()).map(Bound::unbind);
            }
            Key::Range(rows) => self.rows.slice(rows),
            Key::Rows(rows) => run(py, || self.rows.take(rows))?,
            Key::Mask(mask) => self.scan(py, |rows| column::filter(rows, &mask))?.into(),
        };
        self.with_rows(py, rows).into_py_any(py)
    }

    fn gather<'py>(&self, indices: &Bound<'py, PyAny>) -> PyResult<Bound<'py, PyList>> {
        let py = indices.py();
        let rows = keys::rows_at(py, keys::indices(indices)?, self.rows.len())?;
        let decoded = run(py, || self.rows.gather(rows.iter().copied().flatten()))?;
        let mut found = decoded.rows();
        to_list(py, rows.iter().map(|row| row.and_then(|_| found.next()?)), self.is_text())
    }

    /// All rows, if they are few and have no column of their own to be iterated over.
    fn list_if_few<'py>(&self, py: Python<'py>) -> PyResult<Option<Bound<'py, PyList>>> {
        let few = run(py, || self.rows.gather_if_few())?;
        few.map(|few| to_list(py, few.rows(), self.is_text())).transpose()
    }

    fn to_list<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyList>> {
        if let Some(list) = self.list_if_few(py)? {
            return Ok(list);
        }
        // Each row costs a pointer besides its bytes.
        let needed = self.decoded_len(py)? + (self.rows.len() * size_of::<usize>()) as u64;
        within(self.limit(), needed).map_err(exception)?;
        let (mut objects, list) = (self.objects(py)?, PyList::empty(py));
        while objects.extend(&list)? {
            py.check_signals()?;
        }
        Ok(list)
    }

    fn export<'py>(
        &self,
        py: Python<'py>,
        requested: Option<Capsule>,
    ) -> PyResult<(Capsule<'py>, Capsule<'py>)> {
        let requested = arrow::requested_field(requested)?;
        let export = || {
            if let Some(few) = self.rows.gather_if_few()? {
                let field = self.export_field(
                    requested.as_ref(),
                    few.validity.is_some(),
                    few.bytes.len() as u64,
                );
                // Rows that do not suit the type go the other way, whose error names the row.
                if let Ok(array) = from_rows(few, field.data_type(), &[]) {
                    return gfsst_ffi::export_as(&array, &field);
                }
            }
            let rows = self.rows.column()?;
            let field =
                self.export_field(requested.as_ref(), rows.null_count() > 0, rows.decoded_len());
            gfsst_ffi::export_as(&column::decode(rows, field.data_type())?, &field)
        };
        arrow::capsules(py, run(py, export)?)
    }

    fn export_stream<'py>(
        &self,
        py: Python<'py>,
        requested: Option<Capsule>,
    ) -> PyResult<Capsule<'py>> {
        let requested = arrow::requested_field(requested)?;
        let rows = self.scan(py, |rows| Ok(rows.clone()))?;
        let field =
            self.export_field(requested.as_ref(), rows.null_count() > 0, rows.decoded_len());
        let stream = gfsst_ffi::export_stream(rows, field, Box::new(self.files(py)));
        PyCapsule::new_with_value(py, stream, arrow::STREAM)
    }

    fn merge_parts(&self, py: Python, settings: Settings) -> PyResult<Self> {
        let options = settings.for_strings()?;
        self.derive(py, |rows| rows.merge_parts(&options))
    }

    fn take(&self, indices: &Bound<PyAny>) -> PyResult<Self> {
        let (py, input) = (indices.py(), keys::indices(indices)?);
        Ok(self.with_rows(py, run(py, || self.rows.take(gfsst_ffi::row_numbers(input)?))?))
    }

    fn filter(&self, mask: &Bound<PyAny>) -> PyResult<Self> {
        let input = keys::mask(mask)?;
        self.derive(mask.py(), |rows| gfsst_ffi::filter(rows, input))
    }

    fn matches(&self, py: Python, test: &str, values: Vec<Buffer>) -> PyResult<Array> {
        let values: Vec<_> = values.iter().map(AsRef::as_ref).collect();
        let predicate = predicate(test, &values)?;
        self.scan(py, |rows| column::matches(rows, predicate)).map(Array::new)
    }

    /// As the test `is_in`, but true for a null row.
    fn is_in_or_null(&self, py: Python, values: Vec<Buffer>) -> PyResult<Array> {
        let values: Vec<_> = values.iter().map(AsRef::as_ref).collect();
        let tests = [Predicate::In(&values), Predicate::IsNull];
        self.scan(py, |rows| column::matches(rows, Predicate::Or(&tests))).map(Array::new)
    }

    fn lengths(&self, py: Python) -> PyResult<Array> {
        self.scan(py, |rows| Ok(Array::new(UInt32Array::new(rows.lengths()?.into(), nulls(rows)?))))
    }

    fn hashes(&self, py: Python, seed: u64) -> PyResult<Array> {
        self.scan(py, |rows| {
            Ok(Array::new(UInt64Array::new(rows.hashes(seed)?.into(), nulls(rows)?)))
        })
    }

    fn extreme<'py>(&self, py: Python<'py>, is_max: bool) -> PyResult<Bound<'py, PyAny>> {
        let row = self.scan(py, |rows| if is_max { rows.max() } else { rows.min() })?;
        to_object(py, row.as_deref(), self.is_text())
    }

    fn groups(&self, py: Python) -> PyResult<(Array, Array)> {
        let groups = self.scan(py, column::Strings::groups)?;
        Ok((Array::new(UInt32Array::from(groups.numbers)), row_numbers(groups.first_rows)))
    }

    /// Each distinct row, and how often it occurs.
    fn value_counts(&self, py: Python) -> PyResult<(Self, Array)> {
        let found = self.scan(py, column::Strings::value_counts)?;
        let values = self.derive(py, |rows| rows.take(found.first_rows.into_iter().map(Some)))?;
        Ok((values, Array::new(UInt64Array::from(found.counts))))
    }

    fn sort_indices(
        &self,
        py: Python,
        descending: bool,
        nulls_first: bool,
        limit: Option<usize>,
    ) -> PyResult<Array> {
        let order = SortOrder { descending, nulls_first };
        let sort = |rows: &column::Strings| {
            limit.map_or_else(|| rows.sort_indices(order), |k| rows.top_k(k, order))
        };
        self.scan(py, sort).map(row_numbers)
    }
}

/// How to encode: the level, the threads, and whether to keep to the encodings with quick rows.
#[derive(FromPyObject)]
pub struct Settings(pub String, pub usize, pub Option<bool>);

impl Settings {
    pub fn for_strings(&self) -> PyResult<Options> {
        Ok(options(&self.0, self.1)?.with_quick_rows(self.2.unwrap_or_default()))
    }
}

pub fn options(level: &str, threads: usize) -> PyResult<Options> {
    Ok(Options::default().with_level(level_named(level)?).with_threads(threads))
}

pub fn predicate<'a>(test: &str, values: &'a [&'a [u8]]) -> PyResult<Predicate<'a>> {
    Ok(match (test, values) {
        ("is_null", []) => Predicate::IsNull,
        ("is_in", _) => Predicate::In(values),
        ("equal", [value]) => Predicate::Equal(value),
        ("not_equal", [value]) => Predicate::NotEqual(value),
        ("less", [value]) => Predicate::Less(value),
        ("less_equal", [value]) => Predicate::LessOrEqual(value),
        ("greater", [value]) => Predicate::Greater(value),
        ("greater_equal", [value]) => Predicate::GreaterOrEqual(value),
        ("starts_with", [value]) => Predicate::StartsWith(value),
        ("ends_with", [value]) => Predicate::EndsWith(value),
        ("contains", [value]) => Predicate::Contains(value),
        ("like", [value]) => Predicate::Like(text(value)?),
        ("ilike", [value]) => Predicate::ILike(text(value)?),
        ("regex", [value]) => Predicate::Regex(text(value)?),
        _ => return Err(PyValueError::new_err(format!("{test} is not a test of one value"))),
    })
}

fn text(pattern: &[u8]) -> PyResult<&str> {
    str::from_utf8(pattern).map_err(|_| PyValueError::new_err("the pattern is not UTF-8"))
}

fn row_numbers(rows: Vec<usize>) -> Array {
    // Collecting reuses the memory.
    Array::new(UInt64Array::from(rows.into_iter().map(|row| row as u64).collect::<Vec<_>>()))
}

/// Whether a file that starts so holds a column, and not frames.
#[pyfunction]
pub fn starts_strings(start: Buffer) -> bool {
    FileKind::of(start.as_ref()) == Ok(FileKind::Strings)
}
