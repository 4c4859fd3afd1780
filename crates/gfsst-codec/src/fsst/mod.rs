//! FSST itself: turns bytes into codes and back, for tiles and for rows.

#[cfg(target_arch = "x86_64")]
mod avx512;
mod decode;
mod encode;
pub mod naive;
pub mod planes;
#[cfg(test)]
mod tests;

pub use decode::Decoder;
pub use encode::{EncodeScratch, Encoder};
