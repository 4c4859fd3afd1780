//! What the Python and C bindings share: columns in and out as Arrow's C structures.

mod batches;
mod check;
mod device;
mod export;
mod import;
mod stream;
mod strings;
mod structures;

use std::any::Any;

pub use arrow_array::ffi::{FFI_ArrowArray as ArrowArray, FFI_ArrowSchema as ArrowSchema};
pub use arrow_array::ffi_stream::FFI_ArrowArrayStream as ArrowArrayStream;
use arrow_schema::ArrowError;
pub use batches::Batches;
pub use device::{
    decode_on_device, device_len, encode_on_device, format_of, release_parking, share,
};
pub use export::{export, export_arrays, export_as, export_stream, schema_of};
use gfsst_core::Error;
pub use import::Column;
pub use strings::{booleans, encode, filter, holds_strings, indices, row_numbers, take};
pub use structures::check_schema;

/// What to tell the caller of a panic, which must not cross into another language.
pub fn panic_message(payload: &(dyn Any + Send)) -> String {
    let text = payload.downcast_ref::<String>().map(String::as_str);
    format!("internal error: {}", text.or(payload.downcast_ref().copied()).unwrap_or("a panic"))
}

/// Runs `call`, which is a call into foreign code that may end this thread, and nothing else.
///
/// Before 3.14, Python ends a daemon thread that wants the GIL during the interpreter's exit by
/// unwinding its stack. Rust's frames do not survive that, so the thread is parked here instead until
/// the process ends, as later versions of Python do themselves.
pub fn park_if_ended<T>(call: impl FnOnce() -> T) -> T {
    struct Park;
    impl Drop for Park {
        fn drop(&mut self) {
            loop {
                std::thread::park();
            }
        }
    }
    let guard = Park;
    let result = call();
    std::mem::forget(guard);
    result
}

fn invalid(error: ArrowError) -> Error {
    match error {
        ArrowError::InvalidArgumentError(reason) => Error::InvalidArgument(reason),
        other => Error::InvalidArgument(other.to_string()),
    }
}
