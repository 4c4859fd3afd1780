//! Columns in device memory, in and out as Arrow's device arrays.

use std::mem::{ManuallyDrop, MaybeUninit};
use std::ptr;
use std::sync::Arc;

use arrow_schema::DataType;
use gfsst_arrow::strings::Options;
use gfsst_core::{Error, Result};
use gfsst_gpu::{
    ArrowDeviceArray, DeviceBuilder, DeviceReader, DeviceRows, DeviceStrings, Gpu, Selection,
    Stream,
};

use crate::{ArrowArray, ArrowSchema, check_schema, park_if_ended};

/// `struct ArrowDeviceArray`, whose fields gfsst-gpu keeps to itself.
#[repr(C)]
struct Fields {
    array: ArrowArray,
    device_id: i64,
    rest: MaybeUninit<[u64; 5]>,
}

const _: () = assert!(size_of::<Fields>() == size_of::<ArrowDeviceArray>());

fn fields(array: &ArrowDeviceArray) -> &Fields {
    // SAFETY: both have the layout of the C struct.
    unsafe { &*ptr::from_ref(array).cast() }
}

/// How many rows `array` has.
pub fn device_len(array: &ArrowDeviceArray) -> usize {
    fields(array).array.len()
}

/// The format of `schema`, unless it is released or malformed.
pub fn format_of(schema: &ArrowSchema) -> Result<&str> {
    check_schema(schema).map(|()| schema.format())
}

/// Releases `array` now. Its callback may run Python code, so see [`park_if_ended`].
pub fn release_parking(array: &mut ArrowDeviceArray) {
    type Release = unsafe extern "C" fn(*mut ArrowArray);
    type Unwinding = unsafe extern "C-unwind" fn(*mut ArrowArray);
    let mut array = ManuallyDrop::new(std::mem::take(array));
    if let Some(release) = fields(&array).array.release() {
        // SAFETY: an array that has a callback is live, it starts with its `ArrowArray`, and it is not
        // used again. The two kinds of function are called in the same way.
        unsafe {
            let release = std::mem::transmute::<Release, Unwinding>(release);
            park_if_ended(|| release(ptr::from_mut(&mut *array).cast()));
        }
    }
}

/// Encodes `array` on its own GPU, after its sync event. It is no longer needed on return.
///
/// # Safety
///
/// Unless it is released, `array` must have the buffers that Arrow prescribes for `format`.
pub unsafe fn encode_on_device(
    stream: Stream,
    format: &str,
    array: &ArrowDeviceArray,
    options: &Options,
) -> Result<DeviceStrings> {
    // An array in host memory has -1, and is refused by its type.
    let gpu = Gpu::new(fields(array).device_id.max(0) as usize)?;
    // SAFETY: the caller's promise.
    let rows = unsafe { DeviceRows::from_arrow(gpu, stream, array, format) }?;
    DeviceBuilder::new(gpu, options)?.encode(stream, rows)
}

/// Decodes to an array of `data_type`. Text is not checked to be UTF-8.
pub fn decode_on_device(
    reader: &mut DeviceReader,
    stream: Stream,
    strings: &DeviceStrings,
    selection: Selection,
    data_type: &DataType,
) -> Result<ArrowDeviceArray> {
    match data_type {
        DataType::Utf8 | DataType::Binary => {
            reader.decode_to_arrow::<i32>(stream, strings, selection)
        }
        DataType::LargeUtf8 | DataType::LargeBinary => {
            reader.decode_to_arrow::<i64>(stream, strings, selection)
        }
        other => Err(Error::InvalidArgument(format!("{other} is not strings with offsets"))),
    }
}

/// One more owner of a flat `array`, which Arrow itself lets only one consumer have.
pub fn share(array: &Arc<ArrowDeviceArray>) -> ArrowDeviceArray {
    unsafe extern "C" fn release(array: *mut ArrowArray) {
        // SAFETY: the array holds the reference that `share` gave it, and is released once.
        unsafe {
            drop(Arc::from_raw((*array).private_data().cast::<ArrowDeviceArray>()));
            (*array).set_release(None);
        }
    }
    // SAFETY: the copy points to what the original owns, and its own callback keeps that alive.
    unsafe {
        let mut copy = ptr::read(&**array);
        let inner = &mut (*ptr::from_mut(&mut copy).cast::<Fields>()).array;
        inner.set_private_data(Arc::into_raw(array.clone()).cast_mut().cast());
        inner.set_release(Some(release));
        copy
    }
}
