//! The same files in device memory, where kernels parse the headers that the host otherwise does.

use gfsst_gpu::diagnostics::{Spread, force_spread};
use gfsst_gpu::{DeviceBuffer, DeviceDecompressor, Gpu, Stream};
use gfsst_pipeline::{Result, SymbolTable, decompressed_len};

use super::{CANARY, reading};

/// Checks that the device gives what the CPU does, with block checksums and then without.
pub fn check(
    file: &[u8],
    table: Option<&SymbolTable>,
    expected: [&Result<Vec<u8>>; 2],
    is_fine: bool,
) {
    let (gpu, len) = (Gpu::new(0).unwrap(), decompressed_len(file));
    let input = DeviceBuffer::from_host(gpu, file).unwrap();
    let room = len.clone().unwrap_or(0) as usize;
    force_spread(Some(if is_fine { Spread::Fine } else { Spread::Coarse }));
    for (verify, expected) in [true, false].into_iter().zip(expected) {
        let mut context = DeviceDecompressor::new(gpu, &reading(table, verify)).unwrap();
        let from = input.slice(..).unwrap();
        assert_eq!(context.decompressed_len(Stream::DEFAULT, from), len);
        let mut output = DeviceBuffer::from_host(gpu, &vec![CANARY; room]).unwrap();
        let found = context.decompress_into(Stream::DEFAULT, from, output.slice_mut(..).unwrap());
        let found = found.and_then(|len| output.to_host(..len));
        // The caller asked for the length first, and so met a bad header before a wrong table.
        let found = len.clone().and(found);
        assert!(found == *expected, "{:?} against {:?}", found.err(), expected.as_ref().err());
    }
    force_spread(None);
}
