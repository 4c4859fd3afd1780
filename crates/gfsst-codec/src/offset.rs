//! The integer types in which callers hold offsets.

use std::fmt::Debug;

use crate::{Error, Result};

/// An integer that marks where a row starts: `i32` and `i64` as in Arrow, or `u32` and `u64`.
pub trait Offset: Copy + Debug + Send + Sync + sealed::Convert + 'static {}

mod sealed {
    pub trait Convert: bytemuck::Pod + Ord {
        const LIMIT: u64;
        /// The value, or more than any slice's length if it is negative or too large.
        fn widen(self) -> usize;
        /// `offset`, which is at most the limit.
        fn narrow(offset: usize) -> Self;
    }
}

macro_rules! offset {
    ($($integer:ty),*) => {$(
        impl Offset for $integer {}

        impl sealed::Convert for $integer {
            const LIMIT: u64 = Self::MAX as u64;

            #[inline]
            fn widen(self) -> usize {
                usize::try_from(self as i64 as u64).unwrap_or(usize::MAX)
            }

            #[inline]
            fn narrow(offset: usize) -> Self {
                offset as Self
            }
        }
    )*};
}

offset!(i32, i64, u32, u64);

/// Fails unless `O` can hold `needed`.
pub fn check_fits<O: Offset>(needed: u64) -> Result<()> {
    if needed > O::LIMIT {
        return Err(Error::OffsetOverflow { needed, limit: O::LIMIT });
    }
    Ok(())
}
