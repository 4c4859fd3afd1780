//! Borrows rows, indices and masks from Arrow's device arrays.

use cudarc::driver::sys::CUevent;
use gfsst_core::{Error, Result};

use super::{ArrowDeviceArray, CUDA, CUDA_HOST, CUDA_MANAGED};
use crate::driver::Owner;
use crate::strings::read::Picker;
use crate::strings::rows::Bitmap;
use crate::{DeviceOffset, DeviceRows, DeviceSlice, Element, Gpu, Selection, Stream};

impl<'a> DeviceRows<'a> {
    /// Borrows the rows of `array`, whose schema has the `format` `u`, `U`, `z` or `Z`.
    ///
    /// `stream` is made to follow the array's sync event. The host then waits for `stream`, to learn
    /// where the rows end.
    ///
    /// # Errors
    ///
    /// Rejects any other format, and an array that is released, malformed or on another device.
    ///
    /// # Safety
    ///
    /// `array` must be as the interface specifies for `format`, and stay so until every call that was
    /// queued on the result has ended. Those calls must be on `stream`, or follow it.
    pub unsafe fn from_arrow(
        gpu: Gpu,
        stream: Stream<'_>,
        array: &'a ArrowDeviceArray,
        format: &str,
    ) -> Result<Self> {
        let rows_of = match format {
            "u" | "z" => Imported::rows::<i32>,
            "U" | "Z" => Imported::rows::<i64>,
            _ => {
                return Err(refusal(&format!(
                    "has the format {format:?}, which is not strings with offsets"
                )));
            }
        };
        // SAFETY: the caller's promise.
        let array = unsafe { Imported::new(gpu, stream, array, 3) }?;
        Ok(Self { validity: array.validity()?, ..rows_of(&array, gpu, stream)? })
    }
}

impl<'a> Selection<'a> {
    /// Borrows `array` as indices if its schema has the `format` `i` or `l`, or as a mask if `b`.
    ///
    /// A null index gives a null row, and a null in a mask selects nothing. `stream` is made to follow
    /// the array's sync event, and the host does not wait.
    ///
    /// # Errors
    ///
    /// As [`DeviceRows::from_arrow`].
    ///
    /// # Safety
    ///
    /// As [`DeviceRows::from_arrow`].
    pub unsafe fn from_arrow(
        gpu: Gpu,
        stream: Stream<'_>,
        array: &'a ArrowDeviceArray,
        format: &str,
    ) -> Result<Self> {
        if !["i", "l", "b"].contains(&format) {
            return Err(refusal(&format!(
                "has the format {format:?}, which is not int32, int64 or boolean"
            )));
        }
        // SAFETY: the caller's promise.
        let array = unsafe { Imported::new(gpu, stream, array, 2) }?;
        let picker = match format {
            "i" => Picker::Indices(array.items::<i32>(1, 0)?.loan()),
            "l" => Picker::Indices(array.items::<i64>(1, 0)?.loan()),
            _ => Picker::Bits(array.bitmap(1)?, Some(array.len)),
        };
        Ok(Self { picker, validity: array.validity()?, ..Self::ALL })
    }
}

/// An array with no children that has passed its checks, and whose sync event the stream follows.
struct Imported<'a> {
    buffers: &'a [usize],
    offset: usize,
    len: usize,
    may_have_nulls: bool,
}

impl<'a> Imported<'a> {
    /// # Safety
    ///
    /// As [`DeviceRows::from_arrow`]. The other methods rely on that promise too.
    unsafe fn new(
        gpu: Gpu,
        stream: Stream,
        device: &'a ArrowDeviceArray,
        buffers: usize,
    ) -> Result<Self> {
        let array = &device.array;
        let is_flat = array.n_buffers == buffers as i64
            && array.n_children == 0
            && array.dictionary.is_null();
        let fault = match device.device_type {
            _ if array.release.is_none() => "has been released",
            CUDA if device.device_id != gpu.ordinal() as i64 => "is on another device",
            CUDA | CUDA_HOST | CUDA_MANAGED if !is_flat || array.buffers.is_null() => {
                "does not have its format's layout"
            }
            CUDA | CUDA_HOST | CUDA_MANAGED => "",
            _ => "is not in CUDA memory",
        };
        if !fault.is_empty() {
            return Err(refusal(fault));
        }
        // Below this bound, no buffer's length in bytes can overflow.
        let count = |count| usize::try_from(count).ok().filter(|&count| count < usize::MAX >> 8);
        let (Some(offset), Some(len)) = (count(array.offset), count(array.length)) else {
            return Err(refusal("has a length or an offset out of range"));
        };
        if !device.sync_event.is_null() {
            // SAFETY: for CUDA memory it points to an event, which lives as long as the array.
            stream.run(gpu, || unsafe {
                stream.wait_for_raw(device.sync_event.cast::<CUevent>().read())
            })?;
        }
        // SAFETY: the array has as many pointers as it says.
        let buffers = unsafe { std::slice::from_raw_parts(array.buffers.cast(), buffers) };
        Ok(Self { buffers, offset, len, may_have_nulls: array.null_count != 0 })
    }

    /// The first `len` items of `buffer`.
    fn buffer<T: Element>(&self, buffer: usize, len: usize) -> Result<DeviceSlice<'a, T>> {
        if self.buffers[buffer] == 0 && len > 0 {
            return Err(refusal("lacks a buffer"));
        }
        Ok(DeviceSlice::of(Owner::Caller, self.buffers[buffer] as u64, len))
    }

    /// The items of `buffer`: one for each row, and `extra` more. With no rows, it may be missing.
    fn items<T: Element>(&self, buffer: usize, extra: usize) -> Result<DeviceSlice<'a, T>> {
        match self.len {
            0 => self.buffer(buffer, 0),
            len => self.buffer(buffer, self.offset + len + extra)?.slice(self.offset..),
        }
    }

    fn bitmap(&self, buffer: usize) -> Result<Bitmap<'a>> {
        let first_bit = if self.len == 0 { 0 } else { self.offset };
        Ok(Bitmap {
            bytes: self.buffer::<u8>(buffer, (first_bit + self.len).div_ceil(8))?.loan(),
            first_bit,
        })
    }

    fn validity(&self) -> Result<Option<Bitmap<'a>>> {
        (self.may_have_nulls && self.buffers[0] != 0).then(|| self.bitmap(0)).transpose()
    }

    fn rows<O: DeviceOffset>(&self, gpu: Gpu, stream: Stream) -> Result<DeviceRows<'a>> {
        let (offsets, mut end) = (self.items::<O>(1, 1)?, [O::zeroed()]);
        if self.len > 0 {
            let last = offsets.slice(self.len..)?.address();
            stream.run(gpu, || {
                // SAFETY: the array has that offset, and the wait follows at once.
                unsafe { stream.copy_to_host(&mut end, last) }.and_then(|()| stream.wait())
            })?;
        }
        let end = usize::try_from(end[0].into()).map_err(|_| refusal("has a negative offset"))?;
        Ok(DeviceRows::new(self.buffer(2, end)?, offsets))
    }
}

fn refusal(fault: &str) -> Error {
    Error::InvalidArgument(format!("the Arrow array {fault}"))
}
