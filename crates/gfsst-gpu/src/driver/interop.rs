//! Checks and orders the device memory and the streams of other libraries, such as CuPy or PyTorch.
//!
//! A binding that is handed a bare address or stream uses these before it lends them to a call.
//! Each fails if the driver is missing or reports an error.

use gfsst_core::{Error, Result};

use super::device::{check_process, unavailable};
use super::pointer::Region;
use super::{Api, Event, Gpu, Stream};

/// The number of the device whose memory is at `address`, if the driver knows the address.
///
/// # Errors
///
/// If there is no driver, or the process has forked since it was started.
pub fn device_of(address: u64) -> Result<Option<usize>> {
    check_process()?;
    Api::start().map_err(unavailable)?;
    Ok(Region::at(address)?.map(|region| region.device))
}

/// Refuses `len` bytes at `address` unless the driver allocated them all.
///
/// # Errors
///
/// [`Error::InvalidArgument`] if it did not.
pub fn check_allocated(gpu: Gpu, address: u64, len: usize) -> Result<()> {
    if !gpu.is_allocated(address, len)? {
        let reason = format!("the {len} bytes at {address:#x} are not all memory of the GPU");
        return Err(Error::InvalidArgument(reason));
    }
    Ok(())
}

/// Refuses `stream` if it is being captured.
///
/// # Errors
///
/// [`Error::InvalidArgument`] if it is.
pub fn check_stream(gpu: Gpu, stream: Stream) -> Result<()> {
    stream.check(gpu)
}

/// Makes later work on `stream` follow all that is queued on `producer`. The host does not wait.
///
/// # Errors
///
/// If `stream` or `producer` is being captured, or the driver fails.
pub fn follow(gpu: Gpu, stream: Stream, producer: Stream) -> Result<()> {
    stream.check(gpu)?;
    let event = Event::new(gpu)?;
    producer.run(gpu, || event.record(producer).and_then(|()| stream.wait_for(&event)))
}

/// Runs `work` with `gpu` as the thread's current device.
///
/// # Errors
///
/// If the device cannot be made current. `work` has then not run.
pub fn on_device<T>(gpu: Gpu, work: impl FnOnce() -> T) -> Result<T> {
    gpu.enter(|| Ok(work()))
}
