//! Decodes and queries columns in device memory.

use std::ffi::{c_char, c_void};
use std::mem::MaybeUninit;

use gfsst_ffi::{ArrowSchema, decode_on_device, schema_of};
use gfsst_gpu::{self as gpu, ArrowDeviceArray, Stream};

use crate::arguments::{answer, create, required};
use crate::arrow::{give, type_named};
use crate::device_memory::{
    DeviceForm, DeviceMask, DeviceRows, Queue, RowRange, Selection, queue_of, selection_of,
};
use crate::device_strings::DeviceStrings;
use crate::options::Options;
use crate::output::len_of;
use crate::predicate::{Bytes, with_predicate};
use crate::status::{Status, guard};

const OUTCOMES: usize = 2;

/// A context that reads any gfsst_device_strings of its GPU. It does not check that text is UTF-8.
///
/// A call that it queues has two outcomes, whose lengths are those of gfsst_device_reader_result.
pub struct DeviceReader(gpu::DeviceReader);

/// Makes a context on the GPU of `options`, which gfsst_device_reader_free ends.
#[unsafe(no_mangle)]
pub extern "C" fn gfsst_device_reader_new(
    options: Option<&Options>,
    reader: Option<&mut MaybeUninit<*mut DeviceReader>>,
) -> Status {
    create(reader, || {
        gpu::DeviceReader::new(Options::or_default(options)?.gpu()?).map(DeviceReader)
    })
}

/// Never waits. The memory is reused only after the calls that were queued on it.
#[unsafe(no_mangle)]
pub extern "C" fn gfsst_device_reader_free(reader: Option<Box<DeviceReader>>) {
    drop(reader);
}

/// The scratch that is enough for gfsst_device_matches.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn gfsst_device_matches_scratch_len(
    reader: Option<&DeviceReader>,
    strings: Option<&DeviceStrings>,
    test: i32,
    value: Bytes,
    len: Option<&mut MaybeUninit<usize>>,
) -> Status {
    // SAFETY: the header's rules.
    unsafe { gfsst_device_matches_among_scratch_len(reader, strings, None, test, &value, 1, len) }
}

/// The scratch that is enough for gfsst_device_matches_among on `rows`, with any selection.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn gfsst_device_matches_among_scratch_len(
    reader: Option<&DeviceReader>,
    strings: Option<&DeviceStrings>,
    rows: Option<&RowRange>,
    test: i32,
    values: *const Bytes,
    count: usize,
    len: Option<&mut MaybeUninit<usize>>,
) -> Status {
    // SAFETY: the header's rules.
    answer(len, || unsafe {
        let (reader, strings) = (&required(reader)?.0, &required(strings)?.0);
        let among = selection_of(strings, rows, None)?;
        with_predicate(test, values, count, |test| {
            reader.matches_among_scratch_len(strings, test, among)
        })
    })
}

/// Queues a test of each row against `value`, in host memory, and returns without waiting.
///
/// `mask` gets a bit for each row, clear for a null one. `test` is any GFSST_TEST.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn gfsst_device_matches(
    reader: Option<&mut DeviceReader>,
    queue: Option<&Queue>,
    strings: Option<&DeviceStrings>,
    test: i32,
    value: Bytes,
    mask: *mut c_void,
    capacity: usize,
) -> Status {
    let mask = DeviceMask { data: mask, capacity, is_bytes: false };
    // SAFETY: the header's rules.
    unsafe {
        gfsst_device_matches_among(reader, queue, strings, None, None, test, &value, 1, Some(&mask))
    }
}

/// As gfsst_device_matches, with `count` values, for only some rows. `rows` and `among` may be NULL.
///
/// `mask` gets an item for each of `rows`, which is clear unless `among` selects the row. If `among`
/// has indices, it gets an item for each of those instead.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn gfsst_device_matches_among(
    reader: Option<&mut DeviceReader>,
    queue: Option<&Queue>,
    strings: Option<&DeviceStrings>,
    rows: Option<&RowRange>,
    among: Option<&Selection>,
    test: i32,
    values: *const Bytes,
    count: usize,
    mask: Option<&DeviceMask>,
) -> Status {
    // SAFETY: the header's rules.
    guard(|| unsafe {
        let (reader, strings) = (&mut required(reader)?.0, &required(strings)?.0);
        let (queue, mask) = (queue_of(queue, OUTCOMES)?, required(mask)?.room()?);
        let among = selection_of(strings, rows, among)?;
        with_predicate(test, values, count, |test| {
            reader.queue_matches_among(queue, strings, test, among, mask)
        })
    })
}

/// The scratch that is enough for gfsst_device_decode, with room for `max_rows`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn gfsst_device_decode_scratch_len(
    reader: Option<&DeviceReader>,
    strings: Option<&DeviceStrings>,
    selection: Option<&Selection>,
    max_rows: usize,
    len: Option<&mut MaybeUninit<usize>>,
) -> Status {
    // SAFETY: the header's rules.
    unsafe {
        gfsst_device_decode_as_scratch_len(reader, strings, None, selection, None, max_rows, len)
    }
}

/// The same for gfsst_device_decode_as.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn gfsst_device_decode_as_scratch_len(
    reader: Option<&DeviceReader>,
    strings: Option<&DeviceStrings>,
    rows: Option<&RowRange>,
    selection: Option<&Selection>,
    form: Option<&DeviceForm>,
    max_rows: usize,
    len: Option<&mut MaybeUninit<usize>>,
) -> Status {
    answer(len, || {
        let (strings, form) = (&required(strings)?.0, DeviceForm::or_offsets(form).form()?);
        // SAFETY: the header's rules.
        let selection = unsafe { selection_of(strings, rows, selection) }?;
        Ok(required(reader)?.0.decode_scratch_len_as(strings, selection, max_rows, form))
    })
}

/// Queues the decoding of the selected rows, and returns without waiting.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn gfsst_device_decode(
    reader: Option<&mut DeviceReader>,
    queue: Option<&Queue>,
    strings: Option<&DeviceStrings>,
    selection: Option<&Selection>,
    output: Option<&DeviceRows>,
) -> Status {
    // SAFETY: the header's rules.
    unsafe { gfsst_device_decode_as(reader, queue, strings, None, selection, None, output) }
}

/// As gfsst_device_decode, within `rows` and in any `form`. Both may be NULL.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn gfsst_device_decode_as(
    reader: Option<&mut DeviceReader>,
    queue: Option<&Queue>,
    strings: Option<&DeviceStrings>,
    rows: Option<&RowRange>,
    selection: Option<&Selection>,
    form: Option<&DeviceForm>,
    output: Option<&DeviceRows>,
) -> Status {
    // SAFETY: the header's rules.
    guard(|| unsafe {
        let (reader, strings) = (&mut required(reader)?.0, &required(strings)?.0);
        let (queue, selection) =
            (queue_of(queue, OUTCOMES)?, selection_of(strings, rows, selection)?);
        let output = required(output)?.room(DeviceForm::or_offsets(form))?;
        reader.queue_decode(queue, strings, selection, output)
    })
}

/// Waits for the latest call. Gives the bytes that it wrote or would need, and the rows that it
/// decoded or that match.
#[unsafe(no_mangle)]
pub extern "C" fn gfsst_device_reader_result(
    reader: Option<&mut DeviceReader>,
    len: Option<&mut MaybeUninit<usize>>,
    rows: Option<&mut MaybeUninit<usize>>,
) -> Status {
    answer(rows, || {
        let (len, extent) = (required(len)?, required(reader)?.0.result());
        len.write(len_of(&extent.clone().map(|extent| extent.len)));
        Ok(extent?.rows)
    })
}

/// Decodes the selected rows to a new array of the `format` "u", "U", "vu", "z", "Z" or "vz". It waits.
///
/// Once the array is released, its memory is reused after the work that was queued by then on `stream`.
/// Work on any other stream must end before the release.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn gfsst_device_decode_to_arrow(
    reader: Option<&mut DeviceReader>,
    stream: *mut c_void,
    strings: Option<&DeviceStrings>,
    selection: Option<&Selection>,
    format: *const c_char,
    schema: Option<&mut MaybeUninit<ArrowSchema>>,
    array: Option<&mut MaybeUninit<ArrowDeviceArray>>,
) -> Status {
    // SAFETY: the header's rules.
    give(schema, array, || unsafe {
        let (reader, strings) = (&mut required(reader)?.0, &required(strings)?.0);
        let (selection, data_type) = (selection_of(strings, None, selection)?, type_named(format)?);
        let array =
            decode_on_device(reader, Stream::from_raw(stream), strings, selection, &data_type)?;
        Ok((schema_of(&data_type)?, array))
    })
}
