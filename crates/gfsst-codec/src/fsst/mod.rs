//! FSST itself: turns bytes into codes and back, for tiles and for rows.

mod decode;
mod encode;
pub mod naive;
pub mod planes;
#[cfg(test)]
mod tests;

pub use decode::Decoder;
pub use encode::{EncodeScratch, Encoder};
