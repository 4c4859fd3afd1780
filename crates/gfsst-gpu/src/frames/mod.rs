//! Compresses and decompresses frames in device memory.

pub mod compress;
pub mod decompress;
