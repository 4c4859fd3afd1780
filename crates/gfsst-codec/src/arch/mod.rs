//! What all vector code shares: finding the processor's instruction sets, helpers for them, and
//! prefetching.
//!
//! The vector form of an algorithm lies beside its portable form, in a file named for its
//! instruction set. Both rely on the same private invariants, which would have to be opened to the
//! whole crate if they lay here.

#[cfg(target_arch = "x86_64")]
pub(crate) mod avx512;
mod isa;
mod masks;
#[cfg(target_arch = "aarch64")]
pub(crate) mod neon;
mod prefetch;

pub(crate) use self::isa::IsaKind;
pub use self::isa::{Isa, vectorised};
pub(crate) use self::masks::{Masks, with_masks};
pub use self::prefetch::{prefetch, prefetch_output};
