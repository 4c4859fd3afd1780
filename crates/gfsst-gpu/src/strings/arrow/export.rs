//! Hands results over as Arrow's device arrays, which own their memory.

use std::ffi::c_void;
use std::ptr;

use gfsst_core::Result;
use gfsst_strings::Predicate;

use super::{ArrowArray, ArrowDeviceArray};
use crate::driver::Event;
use crate::strings::read::{NewRows, bitmap_len};
use crate::{
    DeviceBuffer, DeviceMaskMut, DeviceOffset, DeviceReader, DeviceStrings, Form, Selection, Stream,
};

/// Results as Arrow's device arrays.
///
/// These allocate what they return, and wait, so that no array holds rows that failed a check.
/// Releasing an array never waits: its memory is reused after the work that was queued by then on the
/// stream of the call. Work on any other stream must end before the release.
impl DeviceReader {
    /// As [`Self::decode`], to an array of the format `z` if `O` is `i32`, or `Z` if it is `i64`.
    ///
    /// If the rows are known to be UTF-8, its format may as well be `u` or `U`, which cuDF needs. Sizing
    /// the result takes one more wait for indices, and two for a mask.
    ///
    /// # Errors
    ///
    /// As that method, and [`Error::LimitExceeded`](crate::Error::LimitExceeded) past the column's limit.
    pub fn decode_to_arrow<O: DeviceOffset>(
        &mut self,
        stream: Stream<'_>,
        strings: &DeviceStrings,
        selection: Selection<'_>,
    ) -> Result<ArrowDeviceArray> {
        self.decode_to_arrow_as::<O>(stream, strings, selection, Form::Offsets)
    }

    /// As [`Self::decode_to_arrow`], in any form. `O` matters only to offsets and to a dictionary.
    ///
    /// | Form | Arrow's format |
    /// |---|---|
    /// | Views | `vz` or `vu`. As in Arrow's own exports, the last buffer, of sizes, is in host memory |
    /// | Dictionary | `i`, with a dictionary in the format that offsets would have |
    /// | Lengths | `i` or `I` |
    /// | Hashes | `L` |
    ///
    /// # Errors
    ///
    /// As that method.
    pub fn decode_to_arrow_as<O: DeviceOffset>(
        &mut self,
        stream: Stream<'_>,
        strings: &DeviceStrings,
        selection: Selection<'_>,
        form: Form,
    ) -> Result<ArrowDeviceArray> {
        let rows = self.decode_to_new(stream, strings, selection, form, &[size_of::<O>()])?;
        export_rows(stream, rows)
    }

    /// As [`Self::decode_to_arrow`], with 32-bit offsets if they suffice and else 64-bit ones, as cuDF
    /// has it. Also returns the bytes in one offset.
    ///
    /// # Errors
    ///
    /// As that method.
    pub fn decode_to_fitting_arrow(
        &mut self,
        stream: Stream<'_>,
        strings: &DeviceStrings,
        selection: Selection<'_>,
    ) -> Result<(ArrowDeviceArray, usize)> {
        let sizes = [size_of::<i32>(), size_of::<i64>()];
        let rows = self.decode_to_new(stream, strings, selection, Form::Offsets, &sizes)?;
        let offset_size = rows.offset_size;
        Ok((export_rows(stream, rows)?, offset_size))
    }

    /// As [`Self::matches`], to an array of the format `b` that has no nulls.
    ///
    /// # Errors
    ///
    /// As that method, and [`Error::LimitExceeded`](crate::Error::LimitExceeded) past the column's limit.
    pub fn matches_to_arrow(
        &mut self,
        stream: Stream<'_>,
        strings: &DeviceStrings,
        predicate: Predicate<'_>,
    ) -> Result<ArrowDeviceArray> {
        self.matches_among_to_arrow(stream, strings, predicate, Selection::ALL)
    }

    /// As [`Self::matches_among`], to an array of the format `b` that has no nulls.
    ///
    /// # Errors
    ///
    /// As [`Self::matches_to_arrow`].
    pub fn matches_among_to_arrow(
        &mut self,
        stream: Stream<'_>,
        strings: &DeviceStrings,
        predicate: Predicate<'_>,
        among: Selection<'_>,
    ) -> Result<ArrowDeviceArray> {
        let (gpu, rows) = (self.calls.gpu, among.tested_rows(strings)?);
        strings.check_limit(rows.div_ceil(8) as u64)?;
        let mut mask = DeviceBuffer::new_on(gpu, stream, bitmap_len(rows))?;
        let output = DeviceMaskMut::bits(mask.slice_mut(..)?);
        self.matches_among(stream, strings, predicate, among, output)?;
        export(stream, Owned::of(vec![DeviceBuffer::empty(gpu), mask])?, rows, 0)
    }
}

fn export_rows(stream: Stream, new: NewRows) -> Result<ArrowDeviceArray> {
    let NewRows { form, validity, items, offsets, bytes, offset_size, rows, nulls } = new;
    let owned = match form {
        Form::Offsets => Owned::of(vec![validity, offsets, bytes])?,
        Form::Lengths | Form::Hashes { .. } => Owned::of(vec![validity, items])?,
        Form::Dictionary => {
            let count = offsets.len() / offset_size - 1;
            let values = Owned::of(vec![DeviceBuffer::empty(items.gpu()), offsets, bytes])?;
            let dictionary = Some(export(stream, values, count, 0)?);
            Owned { dictionary, ..Owned::of(vec![validity, items])? }
        }
        Form::Views => {
            let mut owned = Owned::of(vec![validity, items])?;
            for buffer in Form::view_buffers(bytes.len()) {
                owned.addresses.push((bytes.address() + buffer.start as u64) as *const c_void);
                owned.buffer_sizes.push(buffer.len() as i64);
            }
            owned.addresses.push(owned.buffer_sizes.as_ptr().cast());
            owned.buffers.push(bytes);
            owned
        }
    };
    export(stream, owned, rows, nulls)
}

/// The memory that an exported array points to, which its `release` frees.
struct Owned {
    addresses: Vec<*const c_void>,
    raw_event: *mut c_void,
    event: Event,
    buffers: Vec<DeviceBuffer>,
    /// The length of each buffer that views refer to.
    buffer_sizes: Vec<i64>,
    dictionary: Option<ArrowDeviceArray>,
}

impl Owned {
    /// The memory of an array that has these `buffers`. An empty one is null.
    fn of(buffers: Vec<DeviceBuffer>) -> Result<Self> {
        let event = Event::new(buffers[0].gpu())?;
        Ok(Self {
            addresses: buffers.iter().map(|buffer| buffer.address() as *const c_void).collect(),
            raw_event: event.raw().cast(),
            event,
            buffers,
            buffer_sizes: Vec::new(),
            dictionary: None,
        })
    }
}

/// The array that has `owned`, with an event that follows the work on `stream`.
fn export(stream: Stream, owned: Owned, rows: usize, nulls: u64) -> Result<ArrowDeviceArray> {
    let gpu = owned.buffers[0].gpu();
    owned.buffers.iter().try_for_each(|buffer| buffer.record_stream(stream))?;
    stream.run(gpu, || owned.event.record(stream))?;
    let (mut exported, owned) = (ArrowDeviceArray::default(), Box::into_raw(Box::new(owned)));
    // SAFETY: the box was made just now, and only `release` frees it.
    let Owned { addresses, raw_event, dictionary, .. } = unsafe { &mut *owned };
    exported.device_id = gpu.ordinal() as i64;
    exported.sync_event = ptr::from_mut(raw_event).cast();
    exported.array = ArrowArray {
        length: rows as i64,
        null_count: nulls as i64,
        n_buffers: addresses.len() as i64,
        buffers: addresses.as_mut_ptr(),
        dictionary: dictionary.as_mut().map_or(ptr::null_mut(), |values| &raw mut values.array),
        release: Some(release),
        private_data: owned.cast(),
        ..exported.array
    };
    Ok(exported)
}

/// # Safety
///
/// `array` must be a live one that [`export`] made, wherever it has been moved.
unsafe extern "C" fn release(array: *mut ArrowArray) {
    // SAFETY: the caller's promise, and clearing the callback keeps this from running twice.
    unsafe {
        drop(Box::from_raw((*array).private_data.cast::<Owned>()));
        (*array).release = None;
    }
}
