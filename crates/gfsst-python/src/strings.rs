//! Columns in host memory or in files.

use std::collections::HashMap;
use std::path::PathBuf;

use arrow_array::{UInt32Array, UInt64Array};
use arrow_buffer::{BooleanBuffer, NullBuffer};
use arrow_schema::{DataType, Field};
use gfsst_arrow::strings::{self as column, Options, Predicate, SortOrder};
use gfsst_core::FileKind;
use gfsst_core::Result;
use gfsst_ffi::holds_strings;
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::types::{PyCapsule, PyTuple};
use pyo3::{PyTraverseError, PyVisit};

use crate::array::Array;
use crate::arrow::{self, Capsule};
use crate::buffer::{Buffer, copy_to_bytes, write_to_bytes};
use crate::call::{exception, poll_signals, run};
use crate::frames::{level_named, within};
use crate::io::{PyReadAt, Sink};
use crate::paths::{self, FileFrom};
use crate::rows;

/// A row, or `None` for null.
pub type Row<'py> = Option<Bound<'py, PyAny>>;
/// The name of an Arrow type, and the metadata of the extension type over it, if there is one.
type RowType = (String, HashMap<String, String>);

#[pyclass(frozen, module = "gfsst._native")]
pub struct Strings {
    pub rows: column::Strings,
    /// Keeps alive the [`Held`](crate::io::Held) of each Python file that `rows` may read.
    files: Option<Py<PyAny>>,
}

impl Strings {
    pub fn new(rows: column::Strings) -> Self {
        Self { rows: rows.with_interrupt(poll_signals), files: None }
    }

    /// Runs `work`, which may read all rows.
    pub fn scan<T: Send>(
        &self,
        py: Python,
        work: impl FnOnce(&column::Strings) -> Result<T> + Send,
    ) -> PyResult<T> {
        run(py, || work(&self.rows))
    }

    fn derive(
        &self,
        py: Python,
        work: impl FnOnce(&column::Strings) -> Result<column::Strings> + Send,
    ) -> PyResult<Self> {
        Ok(Self { rows: self.scan(py, work)?, files: self.files(py) })
    }

    fn files(&self, py: Python) -> Option<Py<PyAny>> {
        self.files.as_ref().map(|files| files.clone_ref(py))
    }

    /// What a consumer asks for if that can hold strings, and else its `own` type, widened if need be.
    fn export_field(&self, own: RowType, requested: Option<Capsule>) -> PyResult<Field> {
        let requested = arrow::requested_field(requested)?;
        if let Some(field) = requested.filter(|field| holds_strings(field.data_type())) {
            let is_nullable = field.is_nullable() || self.rows.null_count() > 0;
            return Ok(field.with_nullable(is_nullable));
        }
        let (name, extension) = own;
        let is_large = self.rows.decoded_len() > i32::MAX as u64;
        let data_type = match name.parse() {
            Ok(DataType::Utf8) if is_large => DataType::LargeUtf8,
            Ok(DataType::Binary) if is_large => DataType::LargeBinary,
            Ok(data_type) => data_type,
            Err(_) => return Err(PyValueError::new_err(format!("{name} is not a type"))),
        };
        Ok(Field::new("", data_type, true).with_metadata(extension))
    }
}

#[pymethods]
impl Strings {
    /// Also returns the type that the rows should come back as.
    #[staticmethod]
    fn from_arrow(source: &Bound<PyAny>, level: &str, threads: usize) -> PyResult<(Self, RowType)> {
        let options = options(level, threads)?;
        let input = arrow::import_strings(source)?;
        let name = match input.values().data_type() {
            DataType::Null => DataType::Utf8.to_string(),
            other => other.to_string(),
        };
        let metadata = input.values().metadata().iter();
        let extension = metadata.filter(|(key, _)| key.starts_with("ARROW:extension:"));
        let extension = extension.map(|(key, value)| (key.clone(), value.clone())).collect();
        let rows = run(source.py(), || gfsst_ffi::encode(input, &options, poll_signals))?;
        Ok((Self::new(rows), (name, extension)))
    }

    /// Also returns whether all rows were text.
    #[staticmethod]
    fn from_rows(rows: &Bound<PyAny>, level: &str, threads: usize) -> PyResult<(Self, bool)> {
        let (rows, is_text) = rows::encode(rows, &options(level, threads)?)?;
        Ok((Self::new(rows), is_text))
    }

    #[staticmethod]
    fn from_bytes(py: Python, saved: Buffer) -> PyResult<Self> {
        run(py, || column::Strings::from_bytes(saved)).map(Self::new)
    }

    #[staticmethod]
    fn open(py: Python, path: PathBuf) -> PyResult<Self> {
        run(py, || column::Strings::open(paths::open(&path)?)).map(Self::new)
    }

    /// Takes over `descriptor`, and reads the column that starts at byte `start` of its file.
    #[staticmethod]
    fn open_descriptor(py: Python, descriptor: i32, start: u64) -> PyResult<Self> {
        // SAFETY: `_strings.py` passes a duplicate that it has just made, and keeps no copy.
        let file = unsafe { FileFrom::new(descriptor, start) }?;
        run(py, || column::Strings::open(file)).map(Self::new)
    }

    #[staticmethod]
    fn open_with(py: Python, read_at: Bound<PyAny>, len: u64) -> PyResult<Self> {
        let (source, held) = PyReadAt::new(read_at, len)?;
        let opened = Self::new(run(py, || column::Strings::open(source))?);
        Ok(Self { files: Some(held.into_any()), ..opened })
    }

    #[staticmethod]
    fn concat(py: Python, columns: Vec<Py<Self>>) -> PyResult<Self> {
        let columns = columns.iter().map(Py::get);
        let files: Vec<_> = columns.clone().filter_map(|column| column.files(py)).collect();
        let joined = Self::new(run(py, || column::Strings::concat(columns.map(|one| &one.rows)))?);
        Ok(Self { files: Some(PyTuple::new(py, files)?.into_any().unbind()), ..joined })
    }

    fn __traverse__(&self, visit: PyVisit) -> Result<(), PyTraverseError> {
        visit.call(&self.files)
    }

    fn with_settings(&self, py: Python, threads: usize, limit: Option<u64>) -> PyResult<Self> {
        self.derive(py, |rows| {
            rows.clone().with_limit(limit.unwrap_or(u64::MAX)).with_threads(threads)
        })
    }

    fn limit(&self) -> Option<u64> {
        Some(self.rows.limit()).filter(|&limit| limit < u64::MAX)
    }

    /// Fails if a list of all rows would be over the limit. Each row costs a pointer besides its bytes.
    fn check_list_fits(&self) -> PyResult<()> {
        let needed = self.rows.decoded_len() + (self.rows.len() * size_of::<usize>()) as u64;
        within(self.limit(), needed).map(drop).map_err(exception)
    }

    fn write_to(&self, py: Python, file: Sink) -> PyResult<()> {
        self.scan(py, |rows| rows.write_to(file))
    }

    fn save(&self, py: Python, path: PathBuf) -> PyResult<()> {
        self.scan(py, |rows| paths::replace(&path, |file| rows.write_to(file)))
    }

    fn to_bytes<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        let rows = self.scan(py, column::Strings::compact)?;
        write_to_bytes(py, rows.compressed_len(), |room| {
            rows.write_to(&mut *room).map(|()| room.len())
        })
    }

    fn null_count(&self) -> usize {
        self.rows.null_count()
    }

    fn decoded_len(&self) -> u64 {
        self.rows.decoded_len()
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

    fn get<'py>(&self, py: Python<'py>, row: usize) -> PyResult<Row<'py>> {
        to_row(py, run(py, || self.rows.get(row))?.as_deref())
    }

    fn gather<'py>(&self, py: Python<'py>, rows: Vec<usize>) -> PyResult<Vec<Row<'py>>> {
        let decoded = run(py, || self.rows.gather::<i64>(&rows))?;
        decoded.rows().map(|row| to_row(py, row)).collect()
    }

    fn export<'py>(
        &self,
        py: Python<'py>,
        own: RowType,
        requested: Option<Capsule>,
    ) -> PyResult<(Capsule<'py>, Capsule<'py>)> {
        let field = self.export_field(own, requested)?;
        let export =
            |rows: &_| gfsst_ffi::export_as(&column::decode(rows, field.data_type())?, &field);
        arrow::capsules(py, self.scan(py, export)?)
    }

    fn export_stream<'py>(
        &self,
        py: Python<'py>,
        own: RowType,
        requested: Option<Capsule>,
    ) -> PyResult<Capsule<'py>> {
        let field = self.export_field(own, requested)?;
        let stream = gfsst_ffi::export_stream(self.rows.clone(), field, Box::new(self.files(py)));
        PyCapsule::new_with_value(py, stream, arrow::STREAM)
    }

    fn slice(&self, py: Python, start: usize, end: usize) -> PyResult<Self> {
        self.derive(py, |rows| rows.slice(start..end))
    }

    fn merge_parts(&self, py: Python, level: &str, threads: usize) -> PyResult<Self> {
        let options = options(level, threads)?;
        self.derive(py, |rows| rows.merge_parts(&options))
    }

    fn take(&self, indices: &Bound<PyAny>) -> PyResult<Self> {
        let input = arrow::import_indices(indices)?;
        self.derive(indices.py(), |rows| gfsst_ffi::take(rows, input))
    }

    fn filter(&self, mask: &Bound<PyAny>) -> PyResult<Self> {
        let input = arrow::import_mask(mask)?;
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

    fn extreme<'py>(&self, py: Python<'py>, is_max: bool) -> PyResult<Row<'py>> {
        to_row(py, self.scan(py, |rows| if is_max { rows.max() } else { rows.min() })?.as_deref())
    }

    fn groups(&self, py: Python) -> PyResult<(Array, Array)> {
        let groups = self.scan(py, column::Strings::groups)?;
        Ok((Array::new(UInt32Array::from(groups.numbers)), row_numbers(groups.first_rows)))
    }

    fn sort_indices(&self, py: Python, descending: bool, nulls_first: bool) -> PyResult<Array> {
        self.scan(py, |rows| rows.sort_indices(SortOrder { descending, nulls_first }))
            .map(row_numbers)
    }
}

pub fn options(level: &str, threads: usize) -> PyResult<Options> {
    Ok(Options::default().with_level(level_named(level)?).with_threads(threads))
}

pub fn predicate<'a>(test: &str, values: &'a [&'a [u8]]) -> PyResult<Predicate<'a>> {
    Ok(match (test, values) {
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

pub fn to_row<'py>(py: Python<'py>, row: Option<&[u8]>) -> PyResult<Row<'py>> {
    row.map(|row| copy_to_bytes(py, row)).transpose()
}

fn row_numbers(rows: Vec<usize>) -> Array {
    // Collecting reuses the memory.
    Array::new(UInt64Array::from(rows.into_iter().map(|row| row as u64).collect::<Vec<_>>()))
}

fn nulls(rows: &column::Strings) -> Result<Option<NullBuffer>> {
    let bits = rows.validity()?.map(|bits| bits.into_bytes().into());
    Ok(bits.map(|bits| BooleanBuffer::new(bits, 0, rows.len()).into()))
}

/// Whether a file that starts so holds a column, and not frames.
#[pyfunction]
pub fn starts_strings(start: Buffer) -> bool {
    FileKind::of(start.as_ref()) == Ok(FileKind::Strings)
}
