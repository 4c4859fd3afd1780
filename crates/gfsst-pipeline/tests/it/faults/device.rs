//! The same files in device memory, where kernels parse the headers that the host otherwise does.

use gfsst_gpu::diagnostics::{Spread, force_spread};
use gfsst_gpu::{DeviceBuffer, DeviceDecompressor, Gpu, Stream};
use gfsst_pipeline::{DecompressOptions, Result, decompressed_len};

use super::CANARY;

/// Checks that the device gives what the CPU does, with block checksums and then without.
pub fn check(file: &[u8], expected: [&Result<Vec<u8>>; 2], is_fine: bool) {
    let (gpu, len) = (Gpu::new(0).unwrap(), decompressed_len(file));
    let input = DeviceBuffer::from_host(gpu, file).unwrap();
    let room = len.clone().unwrap_or(0) as usize;
    force_spread(Some(if is_fine { Spread::Fine } else { Spread::Coarse }));
    for (verify, expected) in [true, false].into_iter().zip(expected) {
        let options = DecompressOptions::default().with_block_checksums(verify);
        let mut context = DeviceDecompressor::new(gpu, &options).unwrap();
        let from = input.slice(..).unwrap();
        assert_eq!(context.decompressed_len(Stream::DEFAULT, from), len);
        let mut output = DeviceBuffer::from_host(gpu, &vec![CANARY; room]).unwrap();
        let found = context.decompress_into(Stream::DEFAULT, from, output.slice_mut(..).unwrap());
        let found = found.and_then(|len| output.to_host(..len));
        assert!(found == *expected, "{:?} against {:?}", found.err(), expected.as_ref().err());
    }
    force_spread(None);
}
