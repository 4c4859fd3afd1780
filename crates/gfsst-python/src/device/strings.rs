//! Columns in device memory, and the Arrow device arrays that come out of them.

use std::ffi::CStr;
use std::sync::Arc;

use arrow_schema::DataType::{self, Binary, Boolean, Int32, Int64, LargeBinary, LargeUtf8, Utf8};
use gfsst_ffi::{ArrowSchema, format_of, release_parking};
use gfsst_gpu::{self as gpu, ArrowDeviceArray, DeviceReader, Gpu, Result, Selection};
use pyo3::exceptions::{PyTypeError, PyValueError};
use pyo3::prelude::*;
use pyo3::types::PyCapsule;

use super::{DeviceView, StreamNumber};
use crate::arrow::{Capsule, SCHEMA, pointer, requested_type};
use crate::buffer::Buffer;
use crate::call::{exception, run};
use crate::locks::Lender;
use crate::strings::{Strings, options, predicate};

const DEVICE_ARRAY: &CStr = c"arrow_device_array";
const INDICES: &str = "indices of int32 or int64";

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
    fn of_type(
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
    fn read(
        &self,
        py: Python,
        work: impl FnOnce(&mut DeviceReader) -> Result<(ArrowDeviceArray, DataType)> + Send,
    ) -> PyResult<DeviceColumn> {
        let make = || DeviceReader::new(self.rows.gpu());
        let (array, data_type) = self.readers.lend(py, make, |reader| run(py, || work(reader)))?;
        Ok(DeviceColumn { array: array.into(), data_type })
    }

    /// With 32-bit offsets if they suffice, as cuDF has it.
    fn select(
        &self,
        reader: &mut DeviceReader,
        selection: Selection,
        stream: StreamNumber,
    ) -> Result<(ArrowDeviceArray, DataType)> {
        let (array, offset_size) =
            reader.decode_to_fitting_arrow(stream.get(), &self.rows, selection)?;
        let data_type = match (self.is_text, offset_size == size_of::<i32>()) {
            (true, true) => Utf8,
            (true, false) => LargeUtf8,
            (false, true) => Binary,
            (false, false) => LargeBinary,
        };
        Ok((array, data_type))
    }

    fn select_by_arrow(
        &self,
        py: Python,
        (schema, array): (&ArrowSchema, &ArrowDeviceArray),
        stream: StreamNumber,
    ) -> PyResult<DeviceColumn> {
        let (gpu, format) = (self.rows.gpu(), schema.format());
        self.read(py, |reader| {
            // SAFETY: the producer made the two together, and the call waits on this stream.
            let selection = unsafe { Selection::from_arrow(gpu, stream.get(), array, format) }?;
            self.select(reader, selection, stream)
        })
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
    fn upload(py: Python, host: &Strings, is_text: bool, device: usize) -> PyResult<Self> {
        host.scan(py, |rows| {
            Self::new(gpu::DeviceStrings::upload(Gpu::new(device)?, rows)?, is_text)
        })
    }

    fn download(&self, py: Python) -> PyResult<Strings> {
        run(py, || self.rows.download()).map(Strings::new)
    }

    fn __len__(&self) -> usize {
        self.rows.len()
    }

    fn decode(
        &self,
        py: Python,
        requested: Option<Capsule>,
        stream: StreamNumber,
    ) -> PyResult<DeviceColumn> {
        let can_be = |data_type: &DataType| {
            matches!(data_type, Binary | LargeBinary)
                || self.is_text && matches!(data_type, Utf8 | LargeUtf8)
        };
        let requested = requested_type(requested)?.filter(can_be);
        self.read(py, |reader| match requested {
            Some(data_type) => gfsst_ffi::decode_on_device(
                reader,
                stream.get(),
                &self.rows,
                Selection::ALL,
                &data_type,
            )
            .map(|array| (array, data_type)),
            None => self.select(reader, Selection::ALL, stream),
        })
    }

    fn filter(&self, py: Python, mask: Imported, stream: StreamNumber) -> PyResult<DeviceColumn> {
        self.select_by_arrow(py, mask.of_type(&[Boolean], "a mask of booleans")?, stream)
    }

    fn take_arrow(
        &self,
        py: Python,
        indices: Imported,
        stream: StreamNumber,
    ) -> PyResult<DeviceColumn> {
        self.select_by_arrow(py, indices.of_type(&[Int32, Int64], INDICES)?, stream)
    }

    fn take(
        &self,
        py: Python,
        indices: &DeviceView,
        stream: StreamNumber,
    ) -> PyResult<DeviceColumn> {
        let is_wide = match indices.item_type.as_str() {
            "int32" => false,
            "int64" => true,
            other => return Err(PyTypeError::new_err(format!("expected {INDICES}, not {other}"))),
        };
        if indices.device != self.rows.gpu().ordinal() && !indices.slice::<u8>().is_empty() {
            return Err(PyValueError::new_err("the indices are on another GPU than the column"));
        }
        self.read(py, |reader| match is_wide {
            true => self.select(reader, Selection::gather(indices.slice::<i64>()), stream),
            false => self.select(reader, Selection::gather(indices.slice::<i32>()), stream),
        })
    }

    fn matches(
        &self,
        py: Python,
        test: &str,
        value: Buffer,
        stream: StreamNumber,
    ) -> PyResult<DeviceColumn> {
        let values = [value.as_ref()];
        let test = predicate(test, &values)?;
        self.read(py, |reader| {
            Ok((reader.matches_to_arrow(stream.get(), &self.rows, test)?, Boolean))
        })
    }
}
