//! Brings a part's values to the host, which trains the tables of level best on all of them.

use gfsst_codec::memory::{reserve, resize};
use gfsst_codec::wide::Sampler;
use gfsst_core::Result;

use super::layout::Text;
use crate::Stream;

/// A copy of a [`Text`], whose offsets start at zero.
pub struct HostText {
    bytes: Vec<u8>,
    offsets: Vec<u32>,
}

impl HostText {
    /// Copies `text`, and waits.
    ///
    /// # Safety
    ///
    /// `text` must be readable once the work that is queued on `stream` has ended.
    pub unsafe fn download(stream: Stream, text: Text) -> Result<Self> {
        let width = text.offsets.width as usize;
        let stored = (text.offsets.address, width * (text.count as usize + 1));
        // SAFETY: the caller's promise.
        let stored = unsafe { download_bytes(stream, stored) }?;
        let widen = |offset: &[u8]| offset.iter().rfold(0, |sum, &byte| sum << 8 | u64::from(byte));
        let first = widen(&stored[..width]);
        let mut offsets = Vec::new();
        reserve(&mut offsets, stored.len() / width)?;
        offsets.extend(stored.chunks(width).map(|offset| (widen(offset) - first) as u32));
        let values = (text.bytes.wrapping_add(first), text.len as usize);
        // SAFETY: the caller's promise.
        Ok(Self { bytes: unsafe { download_bytes(stream, values) }?, offsets })
    }

    pub fn sampler(&self) -> Sampler<'_> {
        Sampler::new(&self.bytes, &self.offsets)
    }
}

/// # Safety
///
/// The `len` bytes at `address` must be readable once the work that is queued on `stream` has ended.
unsafe fn download_bytes(stream: Stream, (address, len): (u64, usize)) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    resize(&mut bytes, len, 0)?;
    // SAFETY: the caller's promise. A copy to pageable memory has ended when the driver returns.
    unsafe { stream.copy_to_host(&mut bytes, address) }?;
    stream.wait().map(|()| bytes)
}
