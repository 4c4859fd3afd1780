//! DLPack's capsules, in the layouts of `dlpack.h` before and since version 1.

use std::ffi::{CStr, c_void};
use std::ptr::NonNull;

use gfsst_ffi::park_if_ended;
use pyo3::exceptions::{PyBufferError, PyTypeError, PyValueError};
use pyo3::ffi;
use pyo3::prelude::*;
use pyo3::types::PyCapsule;

use super::keeping_exception;
use crate::arrow::{Capsule, pointer};

// Kinds of device.
pub const CPU: i32 = 1;
pub const CUDA: i32 = 2;
// Kinds of item.
const UNSIGNED: u8 = 1;
const OPAQUE_HANDLE: u8 = 3;
// Flags.
const READ_ONLY: u64 = 1;
const IS_COPIED: u64 = 2;
const OLD: &CStr = c"dltensor";
const VERSIONED: &CStr = c"dltensor_versioned";

#[repr(C)]
struct Tensor {
    data: u64,
    device_type: i32,
    device_id: i32,
    ndim: i32,
    code: u8,
    bits: u8,
    lanes: u16,
    shape: *const i64,
    strides: *const i64,
    byte_offset: u64,
}

#[repr(C)]
struct Old {
    tensor: Tensor,
    context: *mut c_void,
    deleter: Option<unsafe extern "C-unwind" fn(*mut Self)>,
}

#[repr(C)]
struct Versioned {
    version: [u32; 2],
    context: *mut c_void,
    deleter: Option<unsafe extern "C-unwind" fn(*mut Self)>,
    flags: u64,
    tensor: Tensor,
}

/// Contiguous bytes, and the name of their items' type.
pub struct Contents {
    pub address: u64,
    pub len: usize,
    pub item_type: String,
}

impl Tensor {
    /// The name that NumPy or PyTorch gives the type.
    fn item_type(&self) -> String {
        let Self { code, bits, lanes, .. } = *self;
        let name = match code {
            0 => format!("int{bits}"),
            UNSIGNED => format!("uint{bits}"),
            4 => format!("bfloat{bits}"),
            5 => format!("complex{bits}"),
            6 => "bool".to_owned(),
            // From 7 on they are the floats of eight bits or fewer.
            _ => format!("float{bits}"),
        };
        if lanes == 1 { name } else { format!("{name}x{lanes}") }
    }
}

/// A producer's tensor, which dropping gives back.
pub struct Borrowed(Managed);

enum Managed {
    Old(*mut Old),
    Versioned(*mut Versioned),
}

// SAFETY: DLPack lets any thread read a tensor, and its deleter is called with the GIL held.
unsafe impl Send for Borrowed {}
// SAFETY: shared references only read.
unsafe impl Sync for Borrowed {}

impl Borrowed {
    /// Takes over the tensor in `capsule`, and renames that to say so.
    pub fn take(capsule: &Capsule) -> PyResult<Self> {
        let (managed, used) = match pointer(capsule, VERSIONED) {
            Ok(tensor) => (Managed::Versioned(tensor), c"used_dltensor_versioned"),
            Err(_) => (Managed::Old(pointer(capsule, OLD)?), c"used_dltensor"),
        };
        // SAFETY: the capsule is valid, and the name is static.
        unsafe { ffi::PyCapsule_SetName(capsule.as_ptr(), used.as_ptr()) };
        Ok(Self(managed))
    }

    /// Its bytes, if they are contiguous data.
    pub fn contents(&self) -> PyResult<Contents> {
        // SAFETY: the tensor lives until its deleter runs, and the version fixes its layout.
        let tensor = unsafe {
            match self.0 {
                Managed::Old(old) => &(*old).tensor,
                Managed::Versioned(new) if (*new).version[0] == 1 => &(*new).tensor,
                _ => return Err(PyBufferError::new_err("the DLPack tensor is not of version 1")),
            }
        };
        if tensor.code == OPAQUE_HANDLE {
            return Err(PyTypeError::new_err(
                "a tensor of opaque handles holds addresses, not data",
            ));
        }
        let (mut items, mut is_contiguous) = (1usize, true);
        for axis in (0..tensor.ndim.max(0) as usize).rev() {
            // SAFETY: the shape has an entry for each axis, and so have the strides unless null.
            let (extent, stride) = unsafe {
                (
                    *tensor.shape.add(axis),
                    (!tensor.strides.is_null()).then(|| *tensor.strides.add(axis)),
                )
            };
            is_contiguous &= extent == 1 || stride.is_none_or(|stride| stride as usize == items);
            items = items.saturating_mul(extent as usize);
        }
        if !is_contiguous && items > 0 {
            return Err(PyValueError::new_err("device memory must be contiguous"));
        }
        let bits = items.saturating_mul(usize::from(tensor.bits) * usize::from(tensor.lanes));
        let address = tensor.data.wrapping_add(tensor.byte_offset);
        Ok(Contents { address, len: bits.div_ceil(8), item_type: tensor.item_type() })
    }

    pub fn is_readonly(&self) -> bool {
        self.has_flag(READ_ONLY)
    }

    /// Whether it is a copy that the producer has made for us.
    pub fn is_copy(&self) -> bool {
        self.has_flag(IS_COPIED)
    }

    fn has_flag(&self, flag: u64) -> bool {
        // SAFETY: the tensor lives, and every version has its flags there.
        matches!(self.0, Managed::Versioned(new) if unsafe { (*new).flags } & flag != 0)
    }
}

impl Drop for Borrowed {
    fn drop(&mut self) {
        // SAFETY: the tensor is ours to delete, and every version has its deleter there.
        let delete = || unsafe {
            match self.0 {
                Managed::Old(old) => (*old).deleter.map(|delete| delete(old)),
                Managed::Versioned(new) => (*new).deleter.map(|delete| delete(new)),
            };
        };
        Python::try_attach(|py| keeping_exception(py, || park_if_ended(delete)));
    }
}

/// Bytes to export.
pub struct Export {
    /// The kind of device, and its number.
    pub device: (i32, usize),
    pub address: u64,
    pub len: usize,
    /// Whether they were copied for this consumer alone.
    pub is_copy: bool,
    /// What keeps them alive.
    pub owner: Box<dyn Send>,
}

/// What an exported tensor's context holds.
struct Lent {
    shape_and_strides: [i64; 2],
    _owner: Box<dyn Send>,
}

/// `bytes` as a vector.
pub fn export(py: Python<'_>, bytes: Export, is_versioned: bool) -> PyResult<Capsule<'_>> {
    let Export { device: (device_type, device_id), address, len, is_copy, owner } = bytes;
    let lent = Box::into_raw(Box::new(Lent { shape_and_strides: [len as i64, 1], _owner: owner }));
    // SAFETY: the box has just been made.
    let shape = unsafe { &raw const (*lent).shape_and_strides }.cast::<i64>();
    let tensor = Tensor {
        data: address,
        device_type,
        device_id: device_id as i32,
        ndim: 1,
        code: UNSIGNED,
        bits: 8,
        lanes: 1,
        shape,
        strides: shape.wrapping_add(1),
        byte_offset: 0,
    };
    let context = lent.cast();
    let (managed, name) = if is_versioned {
        let (deleter, flags) = (Some(delete_versioned as _), if is_copy { IS_COPIED } else { 0 });
        (leak(Versioned { version: [1, 0], context, deleter, flags, tensor }), VERSIONED)
    } else {
        (leak(Old { tensor, context, deleter: Some(delete_old) }), OLD)
    };
    // SAFETY: the tensor lives until a consumer deletes it, or the destructor does for lack of one.
    unsafe { PyCapsule::new_with_pointer_and_destructor(py, managed, name, Some(drop_unused)) }
}

fn leak<T>(managed: T) -> NonNull<c_void> {
    NonNull::from(Box::leak(Box::new(managed))).cast()
}

unsafe extern "C-unwind" fn delete_old(managed: *mut Old) {
    // SAFETY: `export` made both boxes, and a tensor is deleted once.
    drop(unsafe { Box::from_raw(Box::from_raw(managed).context.cast::<Lent>()) });
}

unsafe extern "C-unwind" fn delete_versioned(managed: *mut Versioned) {
    // SAFETY: as above.
    drop(unsafe { Box::from_raw(Box::from_raw(managed).context.cast::<Lent>()) });
}

unsafe extern "C" fn drop_unused(capsule: *mut ffi::PyObject) {
    // SAFETY: a capsule that still has its first name still owns its tensor.
    unsafe {
        if ffi::PyCapsule_IsValid(capsule, OLD.as_ptr()) == 1 {
            delete_old(ffi::PyCapsule_GetPointer(capsule, OLD.as_ptr()).cast());
        } else if ffi::PyCapsule_IsValid(capsule, VERSIONED.as_ptr()) == 1 {
            delete_versioned(ffi::PyCapsule_GetPointer(capsule, VERSIONED.as_ptr()).cast());
        }
    }
}
