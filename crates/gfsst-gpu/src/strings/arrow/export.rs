//! Hands results over as Arrow's device arrays, which own their memory.

use std::ffi::c_void;

use gfsst_core::Result;
use gfsst_strings::Predicate;

use super::{ArrowArray, ArrowDeviceArray};
use crate::driver::Event;
use crate::strings::read::{NewRows, bitmap_len};
use crate::{DeviceBuffer, DeviceOffset, DeviceReader, DeviceStrings, Gpu, Selection, Stream};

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
        export_rows(stream, self.decode_to_new(stream, strings, selection, &[size_of::<O>()])?)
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
        let rows = self.decode_to_new(stream, strings, selection, &sizes)?;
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
        strings.check_limit(strings.len().div_ceil(8) as u64)?;
        let gpu = self.calls.gpu;
        let mut mask = DeviceBuffer::new_on(gpu, stream, bitmap_len(strings.len()))?;
        self.matches(stream, strings, predicate, mask.slice_mut(..)?)?;
        export(gpu, stream, vec![DeviceBuffer::empty(gpu), mask], strings.len(), 0)
    }
}

fn export_rows(stream: Stream, rows: NewRows) -> Result<ArrowDeviceArray> {
    let NewRows { validity, offsets, bytes, rows, nulls, .. } = rows;
    export(offsets.gpu(), stream, vec![validity, offsets, bytes], rows, nulls)
}

/// The memory that an exported array points to, which its `release` frees.
struct Owned {
    addresses: Vec<*const c_void>,
    raw_event: *mut c_void,
    _event: Event,
    _buffers: Vec<DeviceBuffer>,
}

/// The array of `buffers`, with an event that follows the work on `stream`. An empty buffer is null.
fn export(
    gpu: Gpu,
    stream: Stream,
    buffers: Vec<DeviceBuffer>,
    rows: usize,
    nulls: u64,
) -> Result<ArrowDeviceArray> {
    buffers.iter().try_for_each(|buffer| buffer.record_stream(stream))?;
    let event = Event::new(gpu)?;
    stream.run(gpu, || event.record(stream))?;
    let addresses = buffers.iter().map(|buffer| buffer.address() as *const c_void).collect();
    let owned =
        Owned { addresses, raw_event: event.raw().cast(), _event: event, _buffers: buffers };
    let (mut exported, owned) = (ArrowDeviceArray::default(), Box::into_raw(Box::new(owned)));
    // SAFETY: the box was made just now, and only `release` frees it.
    let (addresses, sync_event) = unsafe { (&mut (*owned).addresses, &raw mut (*owned).raw_event) };
    (exported.device_id, exported.sync_event) = (gpu.ordinal() as i64, sync_event.cast());
    exported.array = ArrowArray {
        length: rows as i64,
        null_count: nulls as i64,
        n_buffers: addresses.len() as i64,
        buffers: addresses.as_mut_ptr(),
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
