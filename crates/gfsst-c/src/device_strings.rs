//! Columns in device memory.

use std::ffi::c_void;
use std::mem::MaybeUninit;

use gfsst_ffi::{ArrowSchema, format_of};
use gfsst_gpu::{self as gpu, ArrowDeviceArray, Stream};

use crate::arguments::{answer, create, required};
use crate::device_memory::{RowRange, selection_of, slice, slice_mut};
use crate::options::Options;
use crate::output::len_of;
use crate::status::{Status, guard};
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
    create(strings, || upload(options, None, host))
}

/// As gfsst_device_strings_upload, with the copies queued on `stream`. It waits only if the stream falls
/// 256 MiB behind. `host` may be freed at once, and the first call that reads rows waits for the copies.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn gfsst_device_strings_upload_on(
    options: Option<&Options>,
    stream: *mut c_void,
    host: Option<&Strings>,
    strings: Option<&mut MaybeUninit<*mut DeviceStrings>>,
) -> Status {
    // SAFETY: the header's rules.
    create(strings, || upload(options, Some(unsafe { Stream::from_raw(stream) }), host))
}

fn upload(
    options: Option<&Options>,
    stream: Option<Stream>,
    host: Option<&Strings>,
) -> gpu::Result<DeviceStrings> {
    let (options, host) = (Options::or_default(options)?, &required(host)?.0);
    let strings = match stream {
        Some(stream) => gpu::DeviceStrings::queue_upload(options.gpu()?, stream, host)?,
        None => gpu::DeviceStrings::upload(options.gpu()?, host)?,
    };
    Ok(DeviceStrings(strings.with_limit(host.limit().min(options.limit()))))
}

/// Loads and checks a column whose `len` saved bytes are in the memory of the GPU of `options`, after
/// what is on `stream`. It waits, and the bytes stay the caller's. The column has the limit of `options`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn gfsst_device_strings_load(
    options: Option<&Options>,
    stream: *mut c_void,
    saved: *const c_void,
    len: usize,
    strings: Option<&mut MaybeUninit<*mut DeviceStrings>>,
) -> Status {
    create(strings, || {
        let options = Options::or_default(options)?;
        // SAFETY: the header's rules.
        let (stream, saved) = unsafe { (Stream::from_raw(stream), slice(saved, len)?) };
        let strings = gpu::DeviceStrings::load(options.gpu()?, stream, saved)?;
        Ok(DeviceStrings(strings.with_limit(options.limit())))
    })
}

/// Queues the writing of the saved form to device memory or pinned memory, and returns without waiting.
/// Gives the bytes that it will write, or that it would need if `capacity` is too small.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn gfsst_device_strings_save(
    strings: Option<&DeviceStrings>,
    stream: *mut c_void,
    output: *mut c_void,
    capacity: usize,
    len: Option<&mut MaybeUninit<usize>>,
) -> Status {
    guard(|| {
        // SAFETY: the header's rules.
        let (stream, output) = unsafe { (Stream::from_raw(stream), slice_mut(output, capacity)?) };
        let (len, saved) = (required(len)?, required(strings)?.0.queue_save(stream, output));
        len.write(len_of(&saved));
        saved.map(drop)
    })
}

/// As gfsst_device_strings_download, with the copies queued on `stream`. It waits for them.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn gfsst_device_strings_download_on(
    strings: Option<&DeviceStrings>,
    stream: *mut c_void,
    host: Option<&mut MaybeUninit<*mut Strings>>,
) -> Status {
    // SAFETY: the header's rules.
    let stream = unsafe { Stream::from_raw(stream) };
    create(host, || required(strings)?.0.download_on(stream).map(Strings))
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

/// The bytes and the number of the values that views or a dictionary of `rows` hold. `rows` may be NULL.
#[unsafe(no_mangle)]
pub extern "C" fn gfsst_device_strings_values(
    strings: Option<&DeviceStrings>,
    rows: Option<&RowRange>,
    len: Option<&mut MaybeUninit<usize>>,
    count: Option<&mut MaybeUninit<usize>>,
) -> Status {
    answer(count, || {
        let strings = &required(strings)?.0;
        // SAFETY: with no selection, it names no memory.
        let values = unsafe { selection_of(strings, rows, None) }?.values_extent(strings)?;
        required(len)?.write(values.len);
        Ok(values.rows)
    })
}
