//! C's pointers as references and slices.

use std::ffi::{CStr, c_char, c_void};
use std::fs::File;
use std::mem::MaybeUninit;
use std::path::PathBuf;
use std::slice;

use gfsst_codec::error::during;
use gfsst_codec::memory::reserve;
use gfsst_core::{Error, Result};

use crate::status::{Status, guard};

pub fn required<T>(pointer: Option<T>) -> Result<T> {
    pointer.ok_or_else(|| invalid("a pointer is NULL"))
}

pub fn invalid(reason: impl Into<String>) -> Error {
    Error::InvalidArgument(reason.into())
}

/// Leaves what `make` gives in `out`.
pub fn answer<T>(out: Option<&mut MaybeUninit<T>>, make: impl FnOnce() -> Result<T>) -> Status {
    guard(|| {
        required(out)?.write(make()?);
        Ok(())
    })
}

/// Leaves a new object in `out`, or null after an error.
pub fn create<T>(
    out: Option<&mut MaybeUninit<*mut T>>,
    make: impl FnOnce() -> Result<T>,
) -> Status {
    guard(|| {
        let out = required(out)?.write(std::ptr::null_mut());
        *out = Box::into_raw(Box::new(make()?));
        Ok(())
    })
}

/// Where a slice of `len` items may start.
fn start_of<T>(start: *mut T, len: usize) -> Result<*mut T> {
    match len {
        0 => Ok(std::ptr::dangling_mut()),
        _ if len > isize::MAX as usize / size_of::<T>() => {
            Err(invalid(format!("a length of {len}")))
        }
        _ => required((!start.is_null()).then_some(start)),
    }
}

pub unsafe fn items<'a, T>(start: *const T, len: usize) -> Result<&'a [T]> {
    // SAFETY: the header's rules.
    Ok(unsafe { slice::from_raw_parts(start_of(start.cast_mut(), len)?, len) })
}

pub unsafe fn items_mut<'a, T>(start: *mut T, len: usize) -> Result<&'a mut [T]> {
    // SAFETY: the header's rules.
    Ok(unsafe { slice::from_raw_parts_mut(start_of(start, len)?, len) })
}

pub unsafe fn bytes<'a>(start: *const c_void, len: usize) -> Result<&'a [u8]> {
    // SAFETY: the header's rules.
    unsafe { items(start.cast(), len) }
}

pub unsafe fn bytes_mut<'a>(start: *mut c_void, len: usize) -> Result<&'a mut [u8]> {
    // SAFETY: the header's rules.
    unsafe { items_mut(start.cast(), len) }
}

pub unsafe fn text<'a>(start: *const c_char) -> Result<&'a CStr> {
    // SAFETY: the header's rules, for a C string.
    required((!start.is_null()).then(|| unsafe { CStr::from_ptr(start) }))
}

pub fn path_of(path: &CStr) -> PathBuf {
    #[cfg(unix)]
    let name = <std::ffi::OsStr as std::os::unix::ffi::OsStrExt>::from_bytes(path.to_bytes());
    #[cfg(not(unix))]
    let name = &*path.to_string_lossy();
    name.into()
}

pub fn open(path: &CStr) -> Result<File> {
    File::open(path_of(path)).map_err(|error| during(format_args!("cannot open {path:?}"), error))
}

/// What `convert` makes of each of `items`.
pub fn convert<I, T>(items: &[I], convert: impl Fn(&I) -> Result<T>) -> Result<Vec<T>> {
    let mut converted = Vec::new();
    reserve(&mut converted, items.len())?;
    for item in items {
        converted.push(convert(item)?);
    }
    Ok(converted)
}
