//! Error numbers and their messages. No panic gets past [`guard`].

use std::cell::RefCell;
use std::ffi::{CStr, CString, c_char};
use std::panic::{AssertUnwindSafe, catch_unwind};

use gfsst_core::{Error, Result};

/// GFSST_OK or a GFSST_ERROR_*. The numbers never change, but more may come.
pub type Status = i32;

pub const GFSST_OK: Status = 0;
pub const GFSST_ERROR_INVALID_ARGUMENT: Status = 1;
pub const GFSST_ERROR_OUTPUT_TOO_SMALL: Status = 2;
pub const GFSST_ERROR_NOT_GFSST: Status = 3;
pub const GFSST_ERROR_TRUNCATED: Status = 4;
pub const GFSST_ERROR_CORRUPT: Status = 5;
pub const GFSST_ERROR_UNSUPPORTED: Status = 6;
pub const GFSST_ERROR_OUT_OF_RANGE: Status = 7;
pub const GFSST_ERROR_INVALID_UTF8: Status = 8;
pub const GFSST_ERROR_LIMIT_EXCEEDED: Status = 9;
pub const GFSST_ERROR_OUT_OF_MEMORY: Status = 10;
pub const GFSST_ERROR_OUT_OF_DEVICE_MEMORY: Status = 11;
pub const GFSST_ERROR_IO: Status = 12;
pub const GFSST_ERROR_GPU_UNAVAILABLE: Status = 13;
pub const GFSST_ERROR_GPU: Status = 14;
pub const GFSST_ERROR_INTERNAL: Status = 15;
pub const GFSST_ERROR_WRONG_TABLE: Status = 16;

thread_local! {
    static LAST_ERROR: RefCell<CString> = RefCell::default();
}

pub fn status_of(error: &Error) -> Status {
    match error {
        Error::InvalidArgument(_) => GFSST_ERROR_INVALID_ARGUMENT,
        Error::OutputTooSmall { .. } => GFSST_ERROR_OUTPUT_TOO_SMALL,
        Error::NotGfsst { .. } => GFSST_ERROR_NOT_GFSST,
        Error::Truncated { .. } => GFSST_ERROR_TRUNCATED,
        Error::Corrupt { .. } | Error::InvalidCodes(_) | Error::InvalidTable(_) => {
            GFSST_ERROR_CORRUPT
        }
        Error::Unsupported { .. }
        | Error::UnsupportedVersion { .. }
        | Error::UnsupportedRecord { .. } => GFSST_ERROR_UNSUPPORTED,
        Error::WrongTable { .. } => GFSST_ERROR_WRONG_TABLE,
        Error::RowOutOfRange { .. } => GFSST_ERROR_OUT_OF_RANGE,
        Error::InvalidUtf8 { .. } => GFSST_ERROR_INVALID_UTF8,
        Error::LimitExceeded { .. } | Error::OffsetOverflow { .. } => GFSST_ERROR_LIMIT_EXCEEDED,
        Error::OutOfMemory { .. } => GFSST_ERROR_OUT_OF_MEMORY,
        Error::OutOfDeviceMemory { .. } => GFSST_ERROR_OUT_OF_DEVICE_MEMORY,
        Error::Io { .. } => GFSST_ERROR_IO,
        Error::GpuUnavailable(_) => GFSST_ERROR_GPU_UNAVAILABLE,
        Error::Gpu(_) => GFSST_ERROR_GPU,
        _ => GFSST_ERROR_INTERNAL,
    }
}

/// Runs the body of a call, and keeps the message of its error.
pub fn guard(work: impl FnOnce() -> Result<()>) -> Status {
    let (status, message) = match catch_unwind(AssertUnwindSafe(work)) {
        Ok(Ok(())) => return GFSST_OK,
        Ok(Err(error)) => (status_of(&error), error.to_string()),
        Err(panic) => (GFSST_ERROR_INTERNAL, gfsst_ffi::panic_message(&*panic)),
    };
    // A thread that is ending may have lost its storage.
    _ = LAST_ERROR.try_with(|last| last.replace(CString::new(message).unwrap_or_default()));
    status
}

/// The library's version, as in "0.1.0".
#[unsafe(no_mangle)]
pub extern "C" fn gfsst_version() -> *const c_char {
    concat!(env!("CARGO_PKG_VERSION"), "\0").as_ptr().cast()
}

/// What `status` means. The text is static.
#[unsafe(no_mangle)]
pub extern "C" fn gfsst_status_message(status: Status) -> *const c_char {
    let message: &CStr = match status {
        GFSST_OK => c"success",
        GFSST_ERROR_INVALID_ARGUMENT => c"an argument is invalid",
        GFSST_ERROR_OUTPUT_TOO_SMALL => c"the output buffer is too small",
        GFSST_ERROR_NOT_GFSST => c"the input is not gfsst data",
        GFSST_ERROR_TRUNCATED => c"the input is truncated",
        GFSST_ERROR_CORRUPT => c"the input is damaged",
        GFSST_ERROR_UNSUPPORTED => {
            c"this release or backend does not support the input or the request"
        }
        GFSST_ERROR_OUT_OF_RANGE => c"a row is out of range",
        GFSST_ERROR_INVALID_UTF8 => c"a row is not UTF-8",
        GFSST_ERROR_LIMIT_EXCEEDED => c"the result is over a limit",
        GFSST_ERROR_OUT_OF_MEMORY => c"out of memory",
        GFSST_ERROR_OUT_OF_DEVICE_MEMORY => c"out of device memory",
        GFSST_ERROR_IO => c"reading or writing has failed",
        GFSST_ERROR_GPU_UNAVAILABLE => c"there is no usable GPU",
        GFSST_ERROR_GPU => c"the GPU has failed",
        GFSST_ERROR_INTERNAL => c"an internal error",
        GFSST_ERROR_WRONG_TABLE => c"the input names a table that was not given",
        _ => c"an unknown status",
    };
    message.as_ptr()
}

/// The cause of this thread's latest error, with offsets and sizes. It lasts until the next.
#[unsafe(no_mangle)]
pub extern "C" fn gfsst_last_error() -> *const c_char {
    LAST_ERROR.try_with(|last| last.borrow().as_ptr()).unwrap_or(c"".as_ptr())
}
