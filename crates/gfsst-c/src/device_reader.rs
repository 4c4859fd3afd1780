//! Decodes and queries columns in device memory.

use std::ffi::{c_char, c_void};
use std::mem::MaybeUninit;

use gfsst_ffi::{ArrowSchema, decode_on_device, schema_of};
use gfsst_gpu::{self as gpu, ArrowDeviceArray, Stream};

use crate::arguments::{answer, create, required};
use crate::arrow::{give, type_named};
use crate::device_memory::{DeviceRows, Queue, Selection, queue_of, selection_of, slice_mut};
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
    answer(len, || {
        let (reader, strings) = (&required(reader)?.0, &required(strings)?.0);
        // SAFETY: the header's rules.
        unsafe { with_predicate(test, &value, 1, |test| reader.matches_scratch_len(strings, test)) }
    })
}

/// Queues a test of each row against `value`, in host memory, and returns without waiting.
///
/// `mask` gets a bit for each row, clear for a null one. The tests are GFSST_TEST_EQUAL, NOT_EQUAL,
/// STARTS_WITH, ENDS_WITH, CONTAINS and LIKE.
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
    // SAFETY: the header's rules.
    guard(|| unsafe {
        let (reader, strings) = (&mut required(reader)?.0, &required(strings)?.0);
        let (queue, mask) = (queue_of(queue, OUTCOMES)?, slice_mut(mask, capacity)?);
        with_predicate(test, &value, 1, |test| reader.queue_matches(queue, strings, test, mask))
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
    answer(len, || {
        let strings = &required(strings)?.0;
        // SAFETY: the header's rules.
        let selection = unsafe { selection_of(selection, strings.len()) }?;
        Ok(required(reader)?.0.decode_scratch_len(strings, selection, max_rows))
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
    guard(|| unsafe {
        let (reader, strings) = (&mut required(reader)?.0, &required(strings)?.0);
        let (queue, selection) =
            (queue_of(queue, OUTCOMES)?, selection_of(selection, strings.len())?);
        reader.queue_decode(queue, strings, selection, required(output)?.room()?)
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

/// Decodes the selected rows to a new array of the `format` "u", "U", "z" or "Z". It waits.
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
        let (selection, data_type) = (selection_of(selection, strings.len())?, type_named(format)?);
        let array =
            decode_on_device(reader, Stream::from_raw(stream), strings, selection, &data_type)?;
        Ok((schema_of(&data_type)?, array))
    })
}
