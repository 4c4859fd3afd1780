//! The memory and the streams that callers own or lend.

mod buffer;
#[cfg(feature = "cudarc-0-19")]
mod cudarc_interop;
mod owned_stream;
mod pinned;
mod slice;

pub use self::buffer::DeviceBuffer;
pub use self::owned_stream::OwnedStream;
pub use self::pinned::PinnedBuffer;
pub use self::slice::{DeviceOffset, DeviceSlice, DeviceSliceMut, Element};
