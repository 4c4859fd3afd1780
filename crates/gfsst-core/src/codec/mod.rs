//! Turns bytes into codes and back, for tiles and for rows.

mod decode;
mod encode;
mod isa;
pub mod naive;
#[cfg(test)]
mod tests;

pub use decode::Decoder;
pub use encode::{EncodeScratch, Encoder};
