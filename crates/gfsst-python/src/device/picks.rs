//! The indices and masks by which a call picks rows of a column in device memory.

use arrow_schema::DataType::{Boolean, Int32, Int64};
use gfsst_gpu::{ArrowDeviceArray, Gpu, Result, Selection};
use pyo3::exceptions::{PyTypeError, PyValueError};
use pyo3::prelude::*;

use super::strings::Imported;
use super::{DeviceView, StreamNumber};

const INDICES: &str = "indices of int32 or int64";
const MASK: &str = "a mask of booleans";

/// The first row that indices and masks refer to, and the end of those rows.
pub type RowRange = (usize, usize);

/// `None`, or an array and whether it must be a mask and not indices.
pub enum Picks<'py> {
    All,
    Arrow(Imported<'py>, bool),
    Memory(Bound<'py, DeviceView>, bool),
}

impl<'py> FromPyObject<'_, 'py> for Picks<'py> {
    type Error = PyErr;

    fn extract(object: Borrowed<'_, 'py, PyAny>) -> PyResult<Self> {
        let Some((array, is_mask)) = object.extract::<Option<(Bound<PyAny>, bool)>>()? else {
            return Ok(Self::All);
        };
        match array.cast::<DeviceView>() {
            Ok(view) => Ok(Self::Memory(view.clone(), is_mask)),
            Err(_) => Ok(Self::Arrow(array.extract()?, is_mask)),
        }
    }
}

/// [`Picks`] of a fitting type, in a form that can be used without the GIL.
pub enum CheckedPicks<'a> {
    Ready(Selection<'a>),
    /// An array and its format. Importing it makes the stream follow its event.
    Arrow(&'a ArrowDeviceArray, &'a str),
}

impl Picks<'_> {
    /// Fails unless their type fits their use, and they are on `gpu`.
    pub fn checked(&self, gpu: Gpu) -> PyResult<CheckedPicks<'_>> {
        let (view, is_mask) = match self {
            Self::All => return Ok(CheckedPicks::Ready(Selection::ALL)),
            Self::Arrow(array, is_mask) => {
                let (schema, array) = match is_mask {
                    true => array.of_type(&[Boolean], MASK)?,
                    false => array.of_type(&[Int32, Int64], INDICES)?,
                };
                return Ok(CheckedPicks::Arrow(array, schema.format()));
            }
            Self::Memory(view, is_mask) => (view.get(), *is_mask),
        };
        let selection = match (is_mask, view.item_type.as_str()) {
            (true, "bool" | "uint8") => Selection::filter_bytes(view.slice()),
            (false, "int32") => Selection::gather(view.slice::<i32>()),
            (false, "int64") => Selection::gather(view.slice::<i64>()),
            (_, other) => {
                let expected = if is_mask { MASK } else { INDICES };
                return Err(PyTypeError::new_err(format!("expected {expected}, not {other}")));
            }
        };
        if view.device != gpu.ordinal() && !view.slice::<u8>().is_empty() {
            let what = if is_mask { "mask is" } else { "indices are" };
            return Err(PyValueError::new_err(format!(
                "the {what} on another GPU than the column"
            )));
        }
        Ok(CheckedPicks::Ready(selection))
    }
}

impl<'a> CheckedPicks<'a> {
    /// The selection for a call that waits on `stream`.
    pub fn selection(&self, gpu: Gpu, stream: StreamNumber) -> Result<Selection<'a>> {
        match *self {
            Self::Ready(selection) => Ok(selection),
            // SAFETY: the producer made the array and its format together, and the call waits on this stream.
            Self::Arrow(array, format) => unsafe {
                Selection::from_arrow(gpu, stream.get(), array, format)
            },
        }
    }
}
