//! Device memory and streams as arguments. The caller keeps them until the call has ended there.

use std::ffi::c_void;

use gfsst_gpu::{
    self as gpu, DeviceMaskMut, DeviceOffset, DeviceRowsMut, DeviceSlice, DeviceSliceMut, Element,
    Form, Result, Stream,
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
    /// A bit for each row, as gfsst_device_matches writes them, or a byte if `index_size` is 1; or NULL.
    pub mask: *const c_void,
    /// Or `count` signed indices, of `index_size` bytes each: 4 or 8.
    pub indices: *const c_void,
    pub count: usize,
    pub index_size: usize,
}

/// The rows from `start` up to `end`. A selection and a mask then count from `start`. NULL is all rows.
#[repr(C)]
pub struct RowRange {
    pub start: usize,
    pub end: usize,
}

/// Device memory for the mask that a test gives.
#[repr(C)]
pub struct DeviceMask {
    pub data: *mut c_void,
    pub capacity: usize,
    /// Whether each row gets a byte of 0 or 1, as in cuDF, and not a bit.
    pub is_bytes: bool,
}

/// Each row's own bytes, and an offset.
pub const GFSST_FORM_OFFSETS: i32 = 0;
/// Arrow's views of 16 bytes, aligned to 16. Their buffer `n` starts at byte `n << 30` of the bytes.
pub const GFSST_FORM_VIEWS: i32 = 1;
/// An int32_t index of a value. The bytes and the offsets are those of the values.
pub const GFSST_FORM_DICTIONARY: i32 = 2;
/// An int32_t length.
pub const GFSST_FORM_LENGTHS: i32 = 3;
/// A uint64_t XXH3 under the seed.
pub const GFSST_FORM_HASHES: i32 = 4;

/// What a result has for each row. All zeros, or NULL, is offsets. In the other forms a null row has zeros.
///
/// Views and a dictionary need room for the values that gfsst_device_strings_values measures. Lengths
/// and hashes use only `max_rows` and any `validity` of the gfsst_device_rows.
#[repr(C)]
pub struct DeviceForm {
    /// A GFSST_FORM.
    pub kind: i32,
    /// Device memory for `max_rows` views, indices, lengths or hashes.
    pub items: *mut c_void,
    /// For a dictionary, the values that the offsets have room for, besides one more.
    pub max_values: usize,
    pub seed: u64,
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

pub unsafe fn selection_of<'a>(
    strings: &gpu::DeviceStrings,
    range: Option<&RowRange>,
    selection: Option<&Selection>,
) -> Result<gpu::Selection<'a>> {
    let range = range.map_or(0..strings.len(), |range| range.start..range.end);
    let Some(&Selection { mask, indices, count, index_size }) = selection else {
        return Ok(gpu::Selection::range(range));
    };
    // SAFETY: the header's rules.
    let picked = unsafe {
        match (mask.is_null(), indices.is_null(), index_size) {
            (true, true, 0) => gpu::Selection::ALL,
            (false, true, 0) => gpu::Selection::filter(slice(mask, range.len().div_ceil(8))?),
            (_, true, 1) => gpu::Selection::filter_bytes(slice(mask, range.len())?),
            (true, _, 4) => gpu::Selection::gather(slice::<i32>(indices, count)?),
            (true, _, 8) => gpu::Selection::gather(slice::<i64>(indices, count)?),
            _ => return Err(invalid("a selection is a mask, or indices of 4 or 8 bytes")),
        }
    };
    Ok(picked.within(range))
}

impl DeviceMask {
    pub unsafe fn room<'a>(&self) -> Result<DeviceMaskMut<'a>> {
        // SAFETY: the header's rules.
        let mask = unsafe { slice_mut(self.data, self.capacity) }?;
        Ok(if self.is_bytes { DeviceMaskMut::bytes(mask) } else { DeviceMaskMut::bits(mask) })
    }
}

impl DeviceForm {
    const OFFSETS: Self =
        Self { kind: GFSST_FORM_OFFSETS, items: std::ptr::null_mut(), max_values: 0, seed: 0 };

    pub fn or_offsets(form: Option<&Self>) -> &Self {
        form.unwrap_or(&Self::OFFSETS)
    }

    pub fn form(&self) -> Result<Form> {
        Ok(match self.kind {
            GFSST_FORM_OFFSETS => Form::Offsets,
            GFSST_FORM_VIEWS => Form::Views,
            GFSST_FORM_DICTIONARY => Form::Dictionary,
            GFSST_FORM_LENGTHS => Form::Lengths,
            GFSST_FORM_HASHES => Form::Hashes { seed: self.seed },
            other => return Err(invalid(format!("{other} is not a form"))),
        })
    }
}

impl DeviceRows {
    pub unsafe fn room<'a>(&self, form: &DeviceForm) -> Result<DeviceRowsMut<'a>> {
        let (items, rows) = (form.items, self.max_rows);
        // SAFETY: the header's rules.
        unsafe {
            let room = match (form.form()?, self.offset_size) {
                (Form::Views, _) => DeviceRowsMut::views(
                    slice_mut(items, rows.saturating_mul(16))?,
                    slice_mut(self.bytes, self.capacity)?,
                ),
                (Form::Lengths, _) => DeviceRowsMut::lengths(slice_mut(items, rows)?),
                (Form::Hashes { seed }, _) => DeviceRowsMut::hashes(slice_mut(items, rows)?, seed),
                (_, 4) => self.with_offsets::<i32>(form)?,
                (_, 8) => self.with_offsets::<i64>(form)?,
                (_, other) => return Err(invalid(format!("offsets of {other} bytes"))),
            };
            match self.validity.is_null() {
                true => Ok(room),
                false => Ok(room.with_validity(slice_mut(self.validity, rows.div_ceil(8))?)),
            }
        }
    }

    unsafe fn with_offsets<'a, O: DeviceOffset>(
        &self,
        form: &DeviceForm,
    ) -> Result<DeviceRowsMut<'a>> {
        // SAFETY: the header's rules.
        unsafe {
            let bytes = slice_mut(self.bytes, self.capacity)?;
            let offsets = |count: usize| slice_mut::<O>(self.offsets, count.saturating_add(1));
            Ok(match form.kind {
                GFSST_FORM_DICTIONARY => DeviceRowsMut::dictionary(
                    slice_mut(form.items, self.max_rows)?,
                    bytes,
                    offsets(form.max_values)?,
                ),
                _ => DeviceRowsMut::new(bytes, offsets(self.max_rows)?),
            })
        }
    }
}
