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

/// As [`Vec::extend_from_slice`].
#[inline]
pub fn append<T: Copy>(items: &mut Vec<T>, more: &[T]) -> Result<()> {
    reserve(items, more.len())?;
    items.extend_from_slice(more);
    Ok(())
}

/// `parts` end to end.
pub fn concat(parts: &[&[u8]]) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    reserve(&mut bytes, parts.iter().map(|part| part.len()).fold(0, usize::saturating_add))?;
    parts.iter().for_each(|part| bytes.extend_from_slice(part));
    Ok(bytes)
}

/// For a call that has no error to return. Unlike an abort, a panic can be caught.
#[inline]
#[track_caller]
pub fn or_panic<T>(result: Result<T>) -> T {
    match result {
        Ok(value) => value,
        Err(error) => panic!("{error}"),
    }
}

/// The error for `len` items that could not be allocated.
#[cold]
pub fn refused<T>(len: u64) -> Error {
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

/// Working memory of a fixed size, which a thread keeps from call to call.
pub(crate) type Kept<T> = std::cell::Cell<Option<Box<T>>>;

/// Runs `work` with this thread's memory at `key`, which holds zeros or what the last call left.
#[inline(always)]
pub(crate) fn with_kept<T: bytemuck::Zeroable, R>(
    key: &'static std::thread::LocalKey<Kept<T>>,
    work: impl FnOnce(&mut T) -> R,
) -> R {
    // A thread that is ending may have dropped its memory already.
    let mut kept = key.try_with(Kept::take).ok().flatten().unwrap_or_else(bytemuck::zeroed_box);
    let result = work(&mut kept);
    let _ = key.try_with(|place| place.set(Some(kept)));
    result
}
