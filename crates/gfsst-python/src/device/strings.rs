//! Columns in device memory, and the Arrow device arrays that come out of them.

use std::ffi::CStr;
use std::sync::Arc;

use arrow_schema::DataType::{self, *};
use gfsst_arrow::strings::Predicate;
use gfsst_codec::error::check_limit;
use gfsst_ffi::{ArrowSchema, format_of, release_parking};
use gfsst_gpu::{
    self as gpu, ArrowDeviceArray, DeviceBuffer, DeviceMaskMut, DeviceReader, Form, Gpu, Result,
    Selection,
};
use pyo3::exceptions::{PyTypeError, PyValueError};
use pyo3::prelude::*;
use pyo3::types::PyCapsule;

use super::picks::{Picks, RowRange};
use super::{DeviceMemory, DeviceView, StreamNumber};
use crate::arrow::{Capsule, SCHEMA, pointer, requested_type};
use crate::buffer::Buffer;
use crate::call::{exception, run};
use crate::locks::Lender;
use crate::strings::{Strings, options, predicate};

const DEVICE_ARRAY: &CStr = c"arrow_device_array";

/// What `__arrow_c_device_array__` has returned.
///
/// It holds the GIL's token, so it cannot move into [`run`], and is always released with the GIL held.
pub struct Imported<'py> {
    schema: ArrowSchema,
    array: ArrowDeviceArray,
    _gil: Python<'py>,
}

impl Imported<'_> {
    /// The schema and the array, if their type is one of `allowed`, which errors call `expected`.
    pub fn of_type(
        &self,
        allowed: &[DataType],
        expected: &str,
    ) -> PyResult<(&ArrowSchema, &ArrowDeviceArray)> {
        let format = format_of(&self.schema).map_err(exception)?;
        let found = match DataType::try_from(&self.schema) {
            Ok(found) if allowed.contains(&found) => return Ok((&self.schema, &self.array)),
            Ok(found) => found.to_string(),
            Err(_) => format!("the Arrow format {format:?}"),
        };
        Err(PyTypeError::new_err(format!("expected {expected}, not {found}")))
    }
}

impl Drop for Imported<'_> {
    fn drop(&mut self) {
        release_parking(&mut self.array);
    }
}

impl<'py> FromPyObject<'_, 'py> for Imported<'py> {
    type Error = PyErr;

    fn extract(object: Borrowed<'_, 'py, PyAny>) -> PyResult<Self> {
        let (schema, array): (Capsule, Capsule) = object.extract()?;
        let (schema, array) = (pointer(&schema, SCHEMA)?, pointer(&array, DEVICE_ARRAY)?);
        // SAFETY: capsules of these names hold these structures, which a consumer moves out.
        let (schema, array) =
            unsafe { (ArrowSchema::from_raw(schema), std::mem::take(&mut *array)) };
        Ok(Self { schema, array, _gil: object.py() })
    }
}

#[pyclass(frozen, module = "gfsst._native")]
pub struct DeviceColumn {
    array: Arc<ArrowDeviceArray>,
    data_type: DataType,
}

impl DeviceColumn {
    fn new(array: ArrowDeviceArray, data_type: DataType) -> Self {
        Self { array: array.into(), data_type }
    }
}

#[pymethods]
impl DeviceColumn {
    fn __len__(&self) -> usize {
        gfsst_ffi::device_len(&self.array)
    }

    fn export<'py>(&self, py: Python<'py>) -> PyResult<(Capsule<'py>, Capsule<'py>)> {
        let schema = gfsst_ffi::schema_of(&self.data_type).map_err(exception)?;
        let array = PyCapsule::new_with_value(py, gfsst_ffi::share(&self.array), DEVICE_ARRAY)?;
        Ok((PyCapsule::new_with_value(py, schema, SCHEMA)?, array))
    }
}

#[pyclass(frozen, module = "gfsst._native")]
pub struct DeviceStrings {
    rows: gpu::DeviceStrings,
    readers: Lender<DeviceReader>,
    #[pyo3(get)]
    is_text: bool,
}

impl DeviceStrings {
    fn new(rows: gpu::DeviceStrings, is_text: bool) -> Result<Self> {
        Ok(Self { readers: Lender::new(DeviceReader::new(rows.gpu())?), rows, is_text })
    }

    /// Runs `work` on a reader that no other thread is using, so that their calls run side by side.
    fn read<T: Send>(
        &self,
        py: Python,
        (picks, range, stream): (&Picks, RowRange, StreamNumber),
        work: impl FnOnce(&mut DeviceReader, Selection) -> Result<T> + Send,
    ) -> PyResult<T> {
        let gpu = self.rows.gpu();
        let picks = picks.checked(gpu)?;
        let make = || DeviceReader::new(gpu);
        self.readers.lend(py, make, |reader| {
            run(py, || work(reader, picks.selection(gpu, stream)?.within(range.0..range.1)))
        })
    }

    /// The type of rows with offsets, which have 32 bits if those suffice, as cuDF has it.
    fn type_with_offsets(&self, are_narrow: bool) -> DataType {
        match (self.is_text, are_narrow) {
            (true, true) => Utf8,
            (true, false) => LargeUtf8,
            (false, true) => Binary,
            (false, false) => LargeBinary,
        }
    }

    /// Whether the rows can be exported as `data_type`.
    fn can_be(&self, data_type: &DataType) -> bool {
        match data_type {
            Binary | LargeBinary | BinaryView => true,
            Utf8 | LargeUtf8 | Utf8View => self.is_text,
            Dictionary(indices, values) => {
                **indices == Int32
                    && matches!(**values, Binary | LargeBinary | Utf8 | LargeUtf8)
                    && self.can_be(values)
            }
            _ => false,
        }
    }

    fn decode_in(
        &self,
        reader: &mut DeviceReader,
        stream: StreamNumber,
        selection: Selection,
        form: Form,
    ) -> Result<DeviceColumn> {
        let (stream, rows) = (stream.get(), &self.rows);
        let data_type = match form {
            Form::Views if self.is_text => Utf8View,
            Form::Views => BinaryView,
            Form::Dictionary => {
                let are_narrow = selection.values_extent(rows)?.len <= i32::MAX as usize;
                Dictionary(Int32.into(), self.type_with_offsets(are_narrow).into())
            }
            Form::Offsets => {
                let (array, offset_size) =
                    reader.decode_to_fitting_arrow(stream, rows, selection)?;
                return Ok(DeviceColumn::new(
                    array,
                    self.type_with_offsets(offset_size == size_of::<i32>()),
                ));
            }
            _ => {
                let array = reader.decode_to_arrow_as::<i32>(stream, rows, selection, form)?;
                return Ok(DeviceColumn::new(
                    array,
                    if form == Form::Lengths { UInt32 } else { UInt64 },
                ));
            }
        };
        let array = gfsst_ffi::decode_on_device(reader, stream, rows, selection, &data_type)?;
        Ok(DeviceColumn::new(array, data_type))
    }
}

/// Calls `work` with the predicate that `test` names.
fn with_predicate<T>(
    test: &str,
    values: &[Buffer],
    work: impl FnOnce(Predicate) -> PyResult<T>,
) -> PyResult<T> {
    let values: Vec<_> = values.iter().map(AsRef::as_ref).collect();
    match test {
        "is_valid" => work(Predicate::Not(&Predicate::IsNull)),
        "is_in_or_null" => work(Predicate::Or(&[Predicate::In(&values), Predicate::IsNull])),
        _ => work(predicate(test, &values)?),
    }
}

#[pymethods]
impl DeviceStrings {
    #[staticmethod]
    fn from_arrow(
        py: Python,
        input: Imported,
        level: &str,
        limit: Option<u64>,
        stream: StreamNumber,
    ) -> PyResult<Self> {
        let options = options(level, 0)?;
        let types = [Utf8, LargeUtf8, Binary, LargeBinary];
        let (schema, array) = input.of_type(&types, "Arrow strings with offsets")?;
        let format = schema.format();
        run(py, || {
            // SAFETY: the producer made the two together.
            let rows =
                unsafe { gfsst_ffi::encode_on_device(stream.get(), format, array, &options) }?;
            Self::new(rows.with_limit(limit.unwrap_or(u64::MAX)), format.eq_ignore_ascii_case("u"))
        })
    }

    #[getter]
    fn limit(&self) -> u64 {
        self.rows.limit()
    }

    #[staticmethod]
    fn upload(
        py: Python,
        host: &Strings,
        is_text: bool,
        device: usize,
        stream: Option<StreamNumber>,
    ) -> PyResult<Self> {
        host.scan(py, |rows| {
            let uploaded = match stream {
                Some(stream) => {
                    gpu::DeviceStrings::queue_upload(Gpu::new(device)?, stream.get(), rows)
                }
                None => gpu::DeviceStrings::upload(Gpu::new(device)?, rows),
            };
            Self::new(uploaded?, is_text)
        })
    }

    fn download(&self, py: Python, stream: Option<StreamNumber>) -> PyResult<Strings> {
        let download = || {
            stream
                .map_or_else(|| self.rows.download(), |stream| self.rows.download_on(stream.get()))
        };
        run(py, download).map(Strings::new)
    }

    #[staticmethod]
    fn load(
        py: Python,
        saved: &DeviceView,
        stream: StreamNumber,
        is_text: bool,
        limit: Option<u64>,
    ) -> PyResult<Self> {
        run(py, || {
            let rows =
                gpu::DeviceStrings::load(Gpu::new(saved.device)?, stream.get(), saved.slice())?;
            Self::new(rows.with_limit(limit.unwrap_or(u64::MAX)), is_text)
        })
    }

    fn save(&self, py: Python, stream: StreamNumber) -> PyResult<DeviceMemory> {
        run(py, || DeviceMemory::new(self.rows.save(stream.get())?, stream))
    }

    fn __len__(&self) -> usize {
        self.rows.len()
    }

    /// All rows, as the `requested` type if they can have it.
    fn export(
        &self,
        py: Python,
        requested: Option<Capsule>,
        stream: StreamNumber,
    ) -> PyResult<DeviceColumn> {
        let requested = requested_type(requested)?.filter(|data_type| self.can_be(data_type));
        self.read(py, (&Picks::All, (0, self.rows.len()), stream), |reader, all| {
            let Some(data_type) = requested else {
                return self.decode_in(reader, stream, all, Form::Offsets);
            };
            let array =
                gfsst_ffi::decode_on_device(reader, stream.get(), &self.rows, all, &data_type)?;
            Ok(DeviceColumn::new(array, data_type))
        })
    }

    fn decode(
        &self,
        py: Python,
        form: &str,
        seed: u64,
        picks: Picks,
        range: RowRange,
        stream: StreamNumber,
    ) -> PyResult<DeviceColumn> {
        let form = match form {
            "offsets" => Form::Offsets,
            "views" => Form::Views,
            "dictionary" => Form::Dictionary,
            "lengths" => Form::Lengths,
            "hashes" => Form::Hashes { seed },
            _ => return Err(PyValueError::new_err(format!("{form:?} is not a layout"))),
        };
        self.read(py, (&picks, range, stream), |reader, selection| {
            self.decode_in(reader, stream, selection, form)
        })
    }

    fn matches(
        &self,
        py: Python,
        test: &str,
        values: Vec<Buffer>,
        among: Picks,
        range: RowRange,
        stream: StreamNumber,
    ) -> PyResult<DeviceColumn> {
        with_predicate(test, &values, |test| {
            self.read(py, (&among, range, stream), |reader, among| {
                let mask = reader.matches_among_to_arrow(stream.get(), &self.rows, test, among)?;
                Ok(DeviceColumn::new(mask, Boolean))
            })
        })
    }

    /// As `matches`, with a byte for each row.
    fn matches_as_bytes(
        &self,
        py: Python,
        test: &str,
        values: Vec<Buffer>,
        among: Picks,
        range: RowRange,
        stream: StreamNumber,
    ) -> PyResult<DeviceMemory> {
        with_predicate(test, &values, |test| {
            self.read(py, (&among, range, stream), |reader, among| {
                let needed = range.1.saturating_sub(range.0);
                check_limit(needed as u64, self.rows.limit())?;
                let mut mask = DeviceBuffer::new_on(self.rows.gpu(), stream.get(), needed)?;
                let output = DeviceMaskMut::bytes(mask.slice_mut(..)?);
                reader.matches_among(stream.get(), &self.rows, test, among, output)?;
                DeviceMemory::new(mask, stream)
            })
        })
    }
}
