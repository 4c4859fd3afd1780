//! Reads another library's stream. Arrow's own reader would import each array before we check it.

use std::ffi::{CStr, c_int};
use std::mem::transmute;

use gfsst_core::{Error, Result};

use crate::structures::malformed;
use crate::{ArrowArray, ArrowArrayStream, ArrowSchema, park_if_ended};

type Callback<T> = unsafe extern "C" fn(*mut ArrowArrayStream, *mut T) -> c_int;
type UnwindingCallback<T> = unsafe extern "C-unwind" fn(*mut ArrowArrayStream, *mut T) -> c_int;

/// The arrays of a stream, not yet checked. Dropping it releases the stream.
pub struct Arrays(ArrowArrayStream);

impl Arrays {
    pub fn open(stream: ArrowArrayStream) -> Result<(ArrowSchema, Self)> {
        if stream.release().is_none() {
            return Err(malformed("stream has been released"));
        }
        let mut arrays = Self(stream);
        Ok((arrays.ask(arrays.0.get_schema(), ArrowSchema::empty())?, arrays))
    }

    /// Has `callback` fill in `answer`.
    fn ask<T>(&mut self, callback: Option<Callback<T>>, mut answer: T) -> Result<T> {
        let callback = callback.ok_or_else(|| malformed("stream has a NULL callback"))?;
        // SAFETY: the stream is live, and gets its own callback. The two kinds of function differ
        // only in that the second may unwind, as a producer that runs Python code can.
        let code = park_if_ended(|| unsafe {
            transmute::<Callback<T>, UnwindingCallback<T>>(callback)(&mut self.0, &mut answer)
        });
        if code == 0 {
            return Ok(answer);
        }
        // SAFETY: the last call has failed, so the stream gives null or a C string.
        let cause = self.0.get_last_error().and_then(|last_error| unsafe {
            let text = last_error(&mut self.0);
            (!text.is_null()).then(|| CStr::from_ptr(text).to_string_lossy().into_owned())
        });
        let cause = cause.unwrap_or_else(|| format!("error {code}"));
        Err(Error::InvalidArgument(format!("the Arrow stream has failed: {cause}")))
    }
}

impl Iterator for Arrays {
    type Item = Result<ArrowArray>;

    fn next(&mut self) -> Option<Self::Item> {
        let array = self.ask(self.0.get_next(), ArrowArray::empty());
        array.map(|array| (!array.is_released()).then_some(array)).transpose()
    }
}
