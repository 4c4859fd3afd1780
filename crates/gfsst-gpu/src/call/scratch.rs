//! Lays out a call's arrays in one piece of device memory.

use gfsst_core::Result;

use crate::driver::{Allocation, Stream};

/// A line of the cache.
const ALIGNMENT: u64 = 128;

/// Hands out consecutive arrays.
pub struct Carver {
    next: u64,
}

impl Carver {
    pub(super) fn at(address: u64) -> Self {
        Self { next: address.next_multiple_of(ALIGNMENT) }
    }

    /// The bytes that `carve` needs, at any address. Saturates.
    pub fn measure<T>(carve: impl Fn(&mut Self) -> T) -> usize {
        let mut carver = Self::at(ALIGNMENT);
        carve(&mut carver);
        usize::try_from(carver.next).unwrap_or(usize::MAX)
    }

    /// Lays out arrays with `carve` in `memory`, which grows on `stream` if it must.
    pub fn within<T>(
        stream: Stream,
        memory: &mut Allocation,
        carve: impl Fn(&mut Self) -> T,
    ) -> Result<T> {
        Ok(carve(&mut Self::at(memory.reserve(stream, Self::measure(&carve))?)))
    }

    /// The address of an array of `count` items.
    pub fn take<T>(&mut self, count: usize) -> u64 {
        let (start, len) = (self.next, count.saturating_mul(size_of::<T>()) as u64);
        let end = start.saturating_add(len).checked_next_multiple_of(ALIGNMENT);
        self.next = end.unwrap_or(u64::MAX);
        start
    }
}
