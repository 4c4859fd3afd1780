//! Frames in device memory, by the calls that never wait.

use std::mem::MaybeUninit;

use gfsst_gpu::{self as gpu, DeviceSlice, DeviceSliceMut, Result};

use crate::arguments::{answer, convert, create, items, items_mut, required};
use crate::device_memory::{Queue, queue_of, slice, slice_mut};
use crate::options::Options;
use crate::output::{BatchItem, report};
use crate::status::{Status, guard};

/// A context that compresses device memory, in the primary context of its GPU. Its calls run in order.
pub struct DeviceCompressor(gpu::DeviceCompressor);

/// The same for the other direction.
pub struct DeviceDecompressor(gpu::DeviceDecompressor);

unsafe fn slices<'a>(
    jobs: *const BatchItem,
    count: usize,
) -> Result<Vec<(DeviceSlice<'a>, DeviceSliceMut<'a>)>> {
    // SAFETY: the header's rules.
    unsafe {
        convert(items(jobs, count)?, |job| {
            Ok((slice(job.input, job.input_len)?, slice_mut(job.output, job.capacity)?))
        })
    }
}

/// Makes a context on the GPU of `options`, which gfsst_device_compressor_free ends.
#[unsafe(no_mangle)]
pub extern "C" fn gfsst_device_compressor_new(
    options: Option<&Options>,
    compressor: Option<&mut MaybeUninit<*mut DeviceCompressor>>,
) -> Status {
    create(compressor, || {
        let options = Options::or_default(options)?;
        gpu::DeviceCompressor::new(options.gpu()?, &options.for_compressing()?)
            .map(DeviceCompressor)
    })
}

/// Never waits. The memory is reused only after the calls that were queued on it.
#[unsafe(no_mangle)]
pub extern "C" fn gfsst_device_compressor_free(compressor: Option<Box<DeviceCompressor>>) {
    drop(compressor);
}

/// As gfsst_compress_bound.
#[unsafe(no_mangle)]
pub extern "C" fn gfsst_device_compress_bound(
    compressor: Option<&DeviceCompressor>,
    input_len: usize,
) -> usize {
    let default = || crate::frames::gfsst_compress_bound(None, input_len);
    compressor.map_or_else(default, |compressor| compressor.0.max_compressed_len(input_len))
}

/// The scratch that is enough for `jobs`, of which only `input_len` is read.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn gfsst_device_compress_scratch_len(
    compressor: Option<&DeviceCompressor>,
    jobs: *const BatchItem,
    count: usize,
    len: Option<&mut MaybeUninit<usize>>,
) -> Status {
    answer(len, || {
        // SAFETY: the header's rules.
        let lens = unsafe { items(jobs, count) }?.iter().map(|job| job.input_len);
        Ok(required(compressor)?.0.batch_scratch_len(lens))
    })
}

/// Queues the compression of each job, and returns without waiting, except at GFSST_LEVEL_BEST.
///
/// `jobs` is in host memory and is not kept, but points to device memory. A job that fails spoils no other.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn gfsst_device_compress(
    compressor: Option<&mut DeviceCompressor>,
    queue: Option<&Queue>,
    jobs: *const BatchItem,
    count: usize,
) -> Status {
    // SAFETY: the header's rules.
    guard(|| unsafe {
        required(compressor)?.0.queue(queue_of(queue, count)?, &mut slices(jobs, count)?)
    })
}

/// Waits for the latest call, and sets `len` and `status` in its jobs. Returns the first failure.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn gfsst_device_compress_results(
    compressor: Option<&mut DeviceCompressor>,
    jobs: *mut BatchItem,
    count: usize,
) -> Status {
    // SAFETY: the header's rules.
    guard(|| report(unsafe { items_mut(jobs, count) }?, required(compressor)?.0.results()))
}

/// Makes a context on the GPU of `options`, which gfsst_device_decompressor_free ends.
#[unsafe(no_mangle)]
pub extern "C" fn gfsst_device_decompressor_new(
    options: Option<&Options>,
    decompressor: Option<&mut MaybeUninit<*mut DeviceDecompressor>>,
) -> Status {
    create(decompressor, || {
        let options = Options::or_default(options)?;
        gpu::DeviceDecompressor::new(options.gpu()?, &options.for_decompressing()?)
            .map(DeviceDecompressor)
    })
}

/// Never waits. The memory is reused only after the calls that were queued on it.
#[unsafe(no_mangle)]
pub extern "C" fn gfsst_device_decompressor_free(decompressor: Option<Box<DeviceDecompressor>>) {
    drop(decompressor);
}

/// The scratch that is enough for `jobs`, of which only `input_len` is read.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn gfsst_device_decompress_scratch_len(
    decompressor: Option<&DeviceDecompressor>,
    jobs: *const BatchItem,
    count: usize,
    len: Option<&mut MaybeUninit<usize>>,
) -> Status {
    answer(len, || {
        // SAFETY: the header's rules.
        let lens = unsafe { items(jobs, count) }?.iter().map(|job| job.input_len);
        Ok(required(decompressor)?.0.batch_scratch_len(lens))
    })
}

/// As gfsst_device_compress, for the other direction. A job with no capacity learns the length it needs.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn gfsst_device_decompress(
    decompressor: Option<&mut DeviceDecompressor>,
    queue: Option<&Queue>,
    jobs: *const BatchItem,
    count: usize,
) -> Status {
    // SAFETY: the header's rules.
    guard(|| unsafe {
        required(decompressor)?.0.queue(queue_of(queue, count)?, &mut slices(jobs, count)?)
    })
}

/// As gfsst_device_compress_results.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn gfsst_device_decompress_results(
    decompressor: Option<&mut DeviceDecompressor>,
    jobs: *mut BatchItem,
    count: usize,
) -> Status {
    // SAFETY: the header's rules.
    guard(|| report(unsafe { items_mut(jobs, count) }?, required(decompressor)?.0.results()))
}
