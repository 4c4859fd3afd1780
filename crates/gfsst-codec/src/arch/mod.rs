//! What depends on the processor: finding its instruction sets, and prefetching.

mod isa;
mod prefetch;

pub(crate) use self::isa::IsaKind;
pub use self::isa::{Isa, vectorised};
pub use self::prefetch::prefetch;
