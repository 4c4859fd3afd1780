//! Turns bytes into codes and back, for tiles and for rows.

#[cfg(target_arch = "x86_64")]
mod avx512;
mod decode;
mod encode;
mod isa;
pub mod naive;
pub mod planes;
#[cfg(test)]
mod tests;

pub use decode::Decoder;
pub use encode::{EncodeScratch, Encoder};
pub(crate) use isa::Kind as IsaKind;
pub use isa::{Isa, vectorised};
