//! Device memory and streams as arguments. The caller keeps them until the call has ended there.

use std::ffi::c_void;

use gfsst_gpu::{
    self as gpu, DeviceOffset, DeviceRowsMut, DeviceSlice, DeviceSliceMut, Element, Result, Stream,
};

use crate::arguments::{invalid, required};

/// How a job ended, for the caller's own kernels.
#[repr(C)]
pub struct Outcome {
    /// The length of the result, if the job succeeded.
    pub len: u64,
    /// Zero if it did. Other values are not a gfsst_status, and may change.
    pub status: u32,
    pub reserved: [u32; 3],
}

const _: () = assert!(size_of::<Outcome>() == size_of::<gpu::Outcome>());

/// Where a call is queued. All zeros, or NULL, is the default stream with the context's own scratch.
///
/// All device memory that the call names must stay as it is until its work has ended.
#[repr(C)]
pub struct Queue {
    /// A CUstream or cudaStream_t. One that is being captured into a graph is refused.
    pub stream: *mut c_void,
    /// Device memory to work in, or NULL.
    pub scratch: *mut c_void,
    pub scratch_len: usize,
    /// Device memory for an outcome of each job, or NULL.
    pub outcomes: *mut Outcome,
}

/// Which rows to decode, in device memory. All zeros, or NULL, is every row.
#[repr(C)]
pub struct Selection {
    /// A bit for each row, as gfsst_device_matches writes them; or NULL.
    pub mask: *const c_void,
    /// Or `count` signed indices, of `index_size` bytes each: 4 or 8.
    pub indices: *const c_void,
    pub count: usize,
    pub index_size: usize,
}

/// Device memory for decoded rows, in Arrow's layout.
#[repr(C)]
pub struct DeviceRows {
    pub bytes: *mut c_void,
    pub capacity: usize,
    /// Room for `max_rows` + 1 signed offsets, of `offset_size` bytes each: 4 or 8.
    pub offsets: *mut c_void,
    pub offset_size: usize,
    pub max_rows: usize,
    /// Room for `max_rows` bits. It may be NULL if the column has no nulls.
    pub validity: *mut c_void,
}

fn address(start: *const c_void, len: usize) -> Result<u64> {
    required((!start.is_null() || len == 0).then_some(start as u64))
}

pub unsafe fn slice<'a, T: Element>(
    start: *const c_void,
    len: usize,
) -> Result<DeviceSlice<'a, T>> {
    // SAFETY: the header's rules.
    Ok(unsafe { DeviceSlice::from_raw_parts(address(start, len)?, len) })
}

pub unsafe fn slice_mut<'a, T: Element>(
    start: *mut c_void,
    len: usize,
) -> Result<DeviceSliceMut<'a, T>> {
    // SAFETY: the header's rules.
    Ok(unsafe { DeviceSliceMut::from_raw_parts(address(start, len)?, len) })
}

pub unsafe fn queue_of<'a>(queue: Option<&Queue>, jobs: usize) -> Result<gpu::Queue<'a>> {
    let Some(given) = queue else { return Ok(gpu::Queue::new(Stream::DEFAULT)) };
    // SAFETY: the header's rules.
    unsafe {
        let mut queue = gpu::Queue::new(Stream::from_raw(given.stream));
        if !given.scratch.is_null() {
            queue = queue.with_scratch(slice_mut(given.scratch, given.scratch_len)?);
        }
        if !given.outcomes.is_null() {
            queue = queue.with_outcomes(slice_mut(given.outcomes.cast(), jobs)?);
        }
        Ok(queue)
    }
}

/// For a column of `rows`.
pub unsafe fn selection_of<'a>(
    selection: Option<&Selection>,
    rows: usize,
) -> Result<gpu::Selection<'a>> {
    let Some(&Selection { mask, indices, count, index_size }) = selection else {
        return Ok(gpu::Selection::ALL);
    };
    // SAFETY: the header's rules.
    unsafe {
        Ok(match (mask.is_null(), index_size) {
            (true, 0) if indices.is_null() => gpu::Selection::ALL,
            (false, 0) if indices.is_null() => {
                gpu::Selection::filter(slice(mask, rows.div_ceil(8))?)
            }
            (true, 4) => gpu::Selection::gather(slice::<i32>(indices, count)?),
            (true, 8) => gpu::Selection::gather(slice::<i64>(indices, count)?),
            _ => return Err(invalid("a selection is a mask, or indices of 4 or 8 bytes")),
        })
    }
}

impl DeviceRows {
    pub unsafe fn room<'a>(&self) -> Result<DeviceRowsMut<'a>> {
        // SAFETY: the header's rules.
        unsafe {
            let rows = match self.offset_size {
                4 => self.without_validity::<i32>()?,
                8 => self.without_validity::<i64>()?,
                other => return Err(invalid(format!("offsets of {other} bytes"))),
            };
            match self.validity.is_null() {
                true => Ok(rows),
                false => {
                    Ok(rows.with_validity(slice_mut(self.validity, self.max_rows.div_ceil(8))?))
                }
            }
        }
    }

    unsafe fn without_validity<'a, O: DeviceOffset>(&self) -> Result<DeviceRowsMut<'a>> {
        // SAFETY: the header's rules.
        unsafe {
            let offsets = slice_mut::<O>(self.offsets, self.max_rows.saturating_add(1))?;
            Ok(DeviceRowsMut::new(slice_mut(self.bytes, self.capacity)?, offsets))
        }
    }
}
