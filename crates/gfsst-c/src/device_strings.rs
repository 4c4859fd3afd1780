//! Columns in device memory.

use std::ffi::c_void;
use std::mem::MaybeUninit;

use gfsst_ffi::{ArrowSchema, format_of};
use gfsst_gpu::{self as gpu, ArrowDeviceArray, Stream};

use crate::arguments::{create, required};
use crate::options::Options;
use crate::status::Status;
use crate::strings::Strings;

/// A gfsst_strings in device memory, with the same bytes.
pub struct DeviceStrings(pub gpu::DeviceStrings);

/// Encodes an array of the format "u", "U", "z" or "Z" on its own GPU, after its sync event and what is
/// on `stream`. It waits, and the array stays the caller's. The column has the limit of `options`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn gfsst_device_strings_from_arrow(
    options: Option<&Options>,
    stream: *mut c_void,
    schema: Option<&ArrowSchema>,
    array: Option<&ArrowDeviceArray>,
    strings: Option<&mut MaybeUninit<*mut DeviceStrings>>,
) -> Status {
    create(strings, || {
        let options = Options::or_default(options)?;
        let (limit, options) = (options.limit(), options.for_strings()?);
        let (format, array) = (format_of(required(schema)?)?, required(array)?);
        // SAFETY: the header's rules.
        unsafe { gfsst_ffi::encode_on_device(Stream::from_raw(stream), format, array, &options) }
            .map(|strings| DeviceStrings(strings.with_limit(limit)))
    })
}

/// Checks a column and copies it to the GPU of `options` as it is. It keeps the lower of its
/// own limit and that of `options`.
#[unsafe(no_mangle)]
pub extern "C" fn gfsst_device_strings_upload(
    options: Option<&Options>,
    host: Option<&Strings>,
    strings: Option<&mut MaybeUninit<*mut DeviceStrings>>,
) -> Status {
    create(strings, || {
        let (options, host) = (Options::or_default(options)?, &required(host)?.0);
        let strings = gpu::DeviceStrings::upload(options.gpu()?, host)?;
        Ok(DeviceStrings(strings.with_limit(host.limit().min(options.limit()))))
    })
}

/// Copies a column to the host as it is.
#[unsafe(no_mangle)]
pub extern "C" fn gfsst_device_strings_download(
    strings: Option<&DeviceStrings>,
    host: Option<&mut MaybeUninit<*mut Strings>>,
) -> Status {
    create(host, || required(strings)?.0.download().map(Strings))
}

/// Never waits. The memory is reused only after the calls that were queued on it.
#[unsafe(no_mangle)]
pub extern "C" fn gfsst_device_strings_free(strings: Option<Box<DeviceStrings>>) {
    drop(strings);
}

/// How many rows there are, or 0 for NULL.
#[unsafe(no_mangle)]
pub extern "C" fn gfsst_device_strings_len(strings: Option<&DeviceStrings>) -> usize {
    strings.map_or(0, |strings| strings.0.len())
}

/// The bytes in all rows once decoded, or 0 for NULL.
#[unsafe(no_mangle)]
pub extern "C" fn gfsst_device_strings_decoded_len(strings: Option<&DeviceStrings>) -> u64 {
    strings.map_or(0, |strings| strings.0.decoded_len())
}
