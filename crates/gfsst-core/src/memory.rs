//! Allocation that fails with an error, not an abort.

use crate::{Error, Result};

/// `len` zero bytes. Large buffers come untouched from the system, so unused room costs nothing.
pub fn zeroed(len: u64) -> Result<Vec<u8>> {
    zeroed_items(len)
}

/// As [`zeroed`], for any plain type.
pub fn zeroed_items<T: bytemuck::Zeroable>(len: u64) -> Result<Vec<T>> {
    let items = usize::try_from(len).ok().and_then(|len| bytemuck::try_zeroed_vec(len).ok());
    items.ok_or_else(|| refused::<T>(len))
}

/// Makes room for `more` items, as [`Vec::reserve`] does.
#[inline]
pub fn reserve<T>(items: &mut Vec<T>, more: usize) -> Result<()> {
    items.try_reserve(more).map_err(|_| refused::<T>(items.len().saturating_add(more) as u64))
}

/// As [`Vec::resize`].
pub fn resize<T: Clone>(items: &mut Vec<T>, len: usize, value: T) -> Result<()> {
    reserve(items, len.saturating_sub(items.len()))?;
    items.resize(len, value);
    Ok(())
}

#[cold]
fn refused<T>(len: u64) -> Error {
    Error::OutOfMemory { requested: len.saturating_mul(size_of::<T>() as u64) }
}

/// Runs `write` on a buffer of `max_len` bytes, and keeps as many as it says it wrote.
pub fn write_to_vec(
    max_len: u64,
    write: impl FnOnce(&mut [u8]) -> Result<usize>,
) -> Result<Vec<u8>> {
    let mut bytes = zeroed(max_len)?;
    let len = write(&mut bytes)?;
    bytes.truncate(len);
    bytes.shrink_to_fit();
    Ok(bytes)
}
