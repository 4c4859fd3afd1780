//! Columns in device memory, in and out as Arrow's device arrays.

use std::mem::{ManuallyDrop, MaybeUninit};
use std::ptr;
use std::sync::Arc;

use arrow_schema::DataType;
use gfsst_arrow::strings::Options;
use gfsst_core::{Error, Result};
use gfsst_gpu::{
    ArrowDeviceArray, DeviceBuilder, DeviceReader, DeviceRows, DeviceStrings, Form, Gpu, Selection,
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

/// Decodes to an array of `data_type`: strings with offsets, views, or a dictionary with indices of 32 bits.
/// Text is not checked to be UTF-8.
pub fn decode_on_device(
    reader: &mut DeviceReader,
    stream: Stream,
    strings: &DeviceStrings,
    selection: Selection,
    data_type: &DataType,
) -> Result<ArrowDeviceArray> {
    use DataType::*;
    let (form, text_type) = match data_type {
        Utf8View | BinaryView => (Form::Views, &Binary),
        Dictionary(indices, values) if **indices == Int32 => (Form::Dictionary, &**values),
        plain => (Form::Offsets, plain),
    };
    match text_type {
        Utf8 | Binary => reader.decode_to_arrow_as::<i32>(stream, strings, selection, form),
        LargeUtf8 | LargeBinary => {
            reader.decode_to_arrow_as::<i64>(stream, strings, selection, form)
        }
        _ => Err(Error::InvalidArgument(format!("{data_type} is not a type of strings"))),
    }
}

/// One more owner of `array`, which Arrow itself lets only one consumer have. It has no children.
pub fn share(array: &Arc<ArrowDeviceArray>) -> ArrowDeviceArray {
    // SAFETY: the copy points to what the original owns, and `share_in_place` keeps that alive.
    unsafe {
        let mut copy = ptr::read(&**array);
        share_in_place(ptr::from_mut(&mut copy).cast(), array);
        copy
    }
}

/// The fields of an `ArrowArray` up to its dictionary, which arrow-rs has no way to set.
#[repr(C)]
struct Links {
    counts: [i64; 5],
    buffers_and_children: [usize; 2],
    dictionary: *mut ArrowArray,
}

/// What a shared array keeps alive. A consumer may move the dictionary out, so each has its own.
struct Shared {
    _original: Arc<ArrowDeviceArray>,
    dictionary: Option<ArrowArray>,
}

/// Makes `copy` an owner of `original`.
///
/// # Safety
///
/// `copy` must be a bitwise copy of the original's array, or of its dictionary.
unsafe fn share_in_place(copy: *mut ArrowArray, original: &Arc<ArrowDeviceArray>) {
    unsafe extern "C" fn release(array: *mut ArrowArray) {
        // SAFETY: the array holds the box that it was given below, and is released once.
        unsafe {
            drop(Box::from_raw((*array).private_data().cast::<Shared>()));
            (*array).set_release(None);
        }
    }
    // SAFETY: the caller's promise. An array starts with its links, and the box never moves.
    unsafe {
        let link = &mut (*copy.cast::<Links>()).dictionary;
        let dictionary = (!link.is_null()).then(|| ptr::read(*link));
        let shared = Box::into_raw(Box::new(Shared { _original: original.clone(), dictionary }));
        if let Some(dictionary) = &mut (*shared).dictionary {
            *link = dictionary;
            share_in_place(*link, original);
        }
        (*copy).set_private_data(shared.cast());
        (*copy).set_release(Some(release));
    }
}
