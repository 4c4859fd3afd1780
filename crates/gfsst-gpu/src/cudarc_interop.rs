//! Safe borrows of cudarc's streams and memory.
//!
//! Our calls finish their work before they return, so cudarc has nothing to track afterwards.

use cudarc::driver::{CudaStream, DevicePtr, DevicePtrMut};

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
    /// Borrows a slice or view of cudarc 0.19, for calls on `stream`.
    pub fn from_cudarc(memory: &'a impl DevicePtr<T>, stream: &'a CudaStream) -> Self {
        let (address, _) = memory.device_ptr(stream);
        // SAFETY: the borrow keeps it alive and unwritten, and `stream` now waits for its writers.
        unsafe { Self::from_raw_parts(address, memory.len()) }.tied_to(memory.stream(), stream)
    }

    fn tied_to(mut self, owner: &CudaStream, stream: &CudaStream) -> Self {
        (self.context, self.stream) = (Some(owner.context().cu_ctx()), Some(stream.cu_stream()));
        self
    }
}

impl<'a, T: Element> DeviceSliceMut<'a, T> {
    /// Borrows a slice or view of cudarc 0.19, for a call on `stream`.
    pub fn from_cudarc(memory: &'a mut impl DevicePtrMut<T>, stream: &'a CudaStream) -> Self {
        let (address, _) = memory.device_ptr_mut(stream);
        // SAFETY: the borrow keeps it alive and unshared, and `stream` now waits for its users.
        let slice = unsafe { DeviceSlice::from_raw_parts(address, memory.len()) };
        Self(slice.tied_to(memory.stream(), stream))
    }
}
