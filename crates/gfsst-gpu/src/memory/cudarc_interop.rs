//! Safe borrows of cudarc's streams and memory.
//!
//! A call on cudarc's memory ends its work before it returns, so cudarc has nothing to track.

use cudarc::driver::{CudaStream, DevicePtr, DevicePtrMut};

use crate::driver::Owner;
use crate::{DeviceSlice, DeviceSliceMut, Element, Stream};

impl<'a> Stream<'a> {
    /// Borrows a stream of cudarc 0.19.
    pub fn from_cudarc(stream: &'a CudaStream) -> Self {
        // SAFETY: the borrow keeps it alive, and calls compare its context with their own.
        let mut borrowed = unsafe { Self::from_raw(stream.cu_stream().cast()) };
        borrowed.context = Some(stream.context().cu_ctx());
        borrowed
    }
}

impl<'a, T: Element> DeviceSlice<'a, T> {
    /// Borrows a slice or view of cudarc 0.19, for calls on `stream`. Even a call that is
    /// otherwise only queued waits for its work on this memory.
    ///
    /// cudarc's traits are safe to implement, so a call asks the driver whether it allocated the
    /// whole range. That the range belongs to `memory`, and not to some other allocation, is taken
    /// on trust, as cudarc's own copies take it.
    pub fn from_cudarc(memory: &'a impl DevicePtr<T>, stream: &'a CudaStream) -> Self {
        // The borrow keeps it alive and unwritten, and this makes `stream` wait for its writers.
        let (address, _) = memory.device_ptr(stream);
        Self::of(owner(memory.stream(), stream), address, memory.len())
    }
}

impl<'a, T: Element> DeviceSliceMut<'a, T> {
    /// Borrows a slice or view of cudarc 0.19, on the terms of [`DeviceSlice::from_cudarc`].
    pub fn from_cudarc(memory: &'a mut impl DevicePtrMut<T>, stream: &'a CudaStream) -> Self {
        // The borrow keeps it alive and unshared, and this makes `stream` wait for its users.
        let (address, _) = memory.device_ptr_mut(stream);
        Self(DeviceSlice::of(owner(memory.stream(), stream), address, memory.len()))
    }
}

fn owner(allocator: &CudaStream, user: &CudaStream) -> Owner<'static> {
    let context = allocator.context().cu_ctx() as usize;
    Owner::Cudarc { context, stream: user.cu_stream() as usize }
}
