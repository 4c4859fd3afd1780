//! Streams, and the launches and fills that are queued on them.

use std::ffi::c_void;
use std::marker::PhantomData;
use std::ptr::null_mut;
use std::thread::{self, ThreadId};

use cudarc::driver::sys;
use gfsst_core::{Error, Result};

use super::{Api, Event, Gpu, Kernel, OnExit, Status, call, count};
use crate::common::layout::{GROUP_THREADS, GROUP_WARPS};

/// The handles that stand for the default stream, besides null, and for the calling thread's own.
const LEGACY_HANDLE: usize = 1;
const PER_THREAD_HANDLE: usize = 2;

/// Tells a stream from the others that exist at the time. Unlike a [`Stream`], it may outlive it.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum StreamKey {
    Handle(usize),
    PerThread(ThreadId),
}

/// The CUDA stream on which a call works.
///
/// A call on a stream that is being captured into a graph is refused with
/// [`Error::InvalidArgument`], and leaves the capture as it was.
#[derive(Clone, Copy, Debug)]
pub struct Stream<'a> {
    pub(crate) raw: sys::CUstream,
    /// Its context, where we know it.
    pub(crate) context: Option<sys::CUcontext>,
    owner: PhantomData<&'a ()>,
}

impl Stream<'_> {
    /// The device's default stream.
    pub const DEFAULT: Self = Self { raw: null_mut(), context: None, owner: PhantomData };

    /// Borrows a `CUstream` or `cudaStream_t`.
    ///
    /// # Safety
    ///
    /// For as long as the result is used, `stream` must be a live stream of the primary context of
    /// the device that it is used with.
    pub unsafe fn from_raw(stream: *mut c_void) -> Self {
        Self { raw: stream.cast(), ..Self::DEFAULT }
    }

    /// The `CUstream` or `cudaStream_t`.
    pub fn as_raw(self) -> *mut c_void {
        self.raw.cast()
    }

    pub(super) fn key(self) -> StreamKey {
        match self.raw as usize {
            PER_THREAD_HANDLE => StreamKey::PerThread(thread::current().id()),
            handle => StreamKey::Handle(handle.max(LEGACY_HANDLE)),
        }
    }

    /// Whether work on it would go into a graph, or ruin the capture of a stream that it waits for.
    pub(super) fn is_captured(self) -> Result<bool> {
        let (api, mut capture) = (Api::get(), 0);
        // SAFETY: the stream is live, and the pointer is to a local.
        match unsafe { (api.cuStreamIsCapturing)(self.raw, &mut capture) } {
            Status::STREAM_CAPTURE_IMPLICIT => Ok(true),
            status => api.check("cuStreamIsCapturing", status).map(|()| capture != 0),
        }
    }

    /// Refuses a stream that a call on `gpu` must not use. A call does this before anything else,
    /// since waits, queries and allocations all ruin a capture.
    pub(crate) fn check(self, gpu: Gpu) -> Result<()> {
        let reason = if self.context.is_some_and(|context| context != gpu.context()) {
            "the stream is not of this device's primary context"
        } else if gpu.enter(|| self.is_captured())? {
            // Kernels read their jobs from host memory that the next call reuses.
            "a CUDA graph is being captured on the stream, or on one that it waits for, and \
             gfsst's calls cannot be replayed"
        } else {
            return Ok(());
        };
        Err(Error::InvalidArgument(reason.into()))
    }

    /// Runs a call's `work` on `gpu`. Nothing that it queued is still running afterwards, provided
    /// that it ends with a wait when it succeeds: an error or a panic is followed by one here.
    pub(crate) fn run<T>(self, gpu: Gpu, work: impl FnOnce() -> Result<T>) -> Result<T> {
        self.check(gpu)?;
        gpu.enter(|| {
            // The first error is the one to report.
            let settle = OnExit(|| drop(self.wait()));
            work().inspect(|_| std::mem::forget(settle))
        })
    }

    pub(crate) fn wait(self) -> Result<()> {
        count(|counts| counts.waits += 1);
        // SAFETY: the stream is live, as its constructors require.
        unsafe { call!(cuStreamSynchronize(self.raw)) }
    }

    /// Makes work queued from now on follow the latest record of `event`. The host does not wait.
    pub(crate) fn wait_for(self, event: &Event) -> Result<()> {
        // SAFETY: the event is live.
        unsafe { self.wait_for_raw(event.raw()) }
    }

    /// As [`Self::wait_for`], for an event of any owner.
    ///
    /// # Safety
    ///
    /// It must be live.
    pub(crate) unsafe fn wait_for_raw(self, event: sys::CUevent) -> Result<()> {
        // SAFETY: the stream and the event are live.
        unsafe { call!(cuStreamWaitEvent(self.raw, event, 0)) }
    }

    /// Queues `kernel` on `groups` groups of `threads`.
    ///
    /// # Safety
    ///
    /// The memory that `params` names must be as the kernel expects until the kernel ends.
    pub(crate) unsafe fn launch_groups<P>(
        self,
        kernel: &Kernel<P>,
        groups: usize,
        threads: usize,
        params: &P,
    ) -> Result<()> {
        // SAFETY: the caller's promise is the same.
        unsafe { self.launch_within(kernel, (groups, threads), [kernel.shared_len; 2], params) }
    }

    /// As [`Self::launch_groups`], for a kernel with no `__shared__` variables whose groups get
    /// `shared_len` bytes, up to all that `gpu` has. It must never be launched in another way.
    ///
    /// # Safety
    ///
    /// As that.
    pub(crate) unsafe fn launch_with_shared<P>(
        self,
        gpu: Gpu,
        kernel: &Kernel<P>,
        (groups, threads): (usize, usize),
        shared_len: usize,
        params: &P,
    ) -> Result<()> {
        // SAFETY: the caller's promise is the same.
        unsafe {
            self.launch_within(kernel, (groups, threads), [shared_len, gpu.shared_len()], params)
        }
    }

    unsafe fn launch_within<P>(
        self,
        kernel: &Kernel<P>,
        (groups, threads): (usize, usize),
        [shared_len, shared_limit]: [usize; 2],
        params: &P,
    ) -> Result<()> {
        if groups == 0 {
            return Ok(());
        }
        count(|counts| counts.launches += 1);
        let mut arguments = [std::ptr::from_ref(params).cast_mut().cast()];
        // The driver refuses a grid that is too large.
        let (groups, threads) = (groups.try_into().unwrap_or(u32::MAX), threads as u32);
        let (function, arguments) = (kernel.handle(shared_limit)?, arguments.as_mut_ptr());
        // SAFETY: the kernel takes one `P`, which the driver only reads. The rest is the caller's.
        unsafe {
            call!(cuLaunchKernel(
                function,
                groups,
                1,
                1,
                threads,
                1,
                1,
                shared_len as u32,
                self.raw,
                arguments,
                null_mut()
            ))
        }
    }

    /// Queues `kernel` on at least `warps` warps, in groups of the usual size.
    ///
    /// # Safety
    ///
    /// As [`Self::launch_groups`].
    pub(crate) unsafe fn launch<P>(
        self,
        kernel: &Kernel<P>,
        warps: usize,
        params: &P,
    ) -> Result<()> {
        // SAFETY: the caller's promise is the same.
        unsafe { self.launch_groups(kernel, warps.div_ceil(GROUP_WARPS), GROUP_THREADS, params) }
    }
}

/// A stream of our own, which does not wait for the default one.
pub struct StreamHandle(Gpu, sys::CUstream);

// SAFETY: the driver lets any thread use a stream.
unsafe impl Send for StreamHandle {}
// SAFETY: and several at once.
unsafe impl Sync for StreamHandle {}

impl StreamHandle {
    pub fn new(gpu: Gpu) -> Result<Self> {
        let (mut raw, flags) = (null_mut(), sys::CUstream_flags::CU_STREAM_NON_BLOCKING as u32);
        // SAFETY: the pointer is to a local.
        gpu.enter(|| unsafe { call!(cuStreamCreate(&mut raw, flags)) }).map(|()| Self(gpu, raw))
    }

    pub fn get(&self) -> Stream<'_> {
        Stream { raw: self.1, context: Some(self.0.context()), ..Stream::DEFAULT }
    }
}

impl Drop for StreamHandle {
    fn drop(&mut self) {
        // SAFETY: the stream is ours, and is not used again.
        drop(self.0.enter(|| unsafe { call!(cuStreamDestroy_v2(self.1)) }));
    }
}
