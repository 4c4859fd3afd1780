//! Every reader of frames accepts exactly the files that the reference decoder does.

#![no_main]

use std::io::Read;

use gfsst_core::{DecompressOptions, Decompressor, RangeReader, decompressed_len};
use gfsst_pipeline::{Backend, Reader, SeekReader};
use gfsst_testkit::{Index, reference_decode, reseal_frames};

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    check(input);
    for index in [Index::Rebuild, Index::Keep] {
        let mut file = input.to_vec();
        reseal_frames(&mut file, index);
        check(&file);
    }
});

fn check(file: &[u8]) {
    let expected = reference_decode(file);
    assert!(decompressed_len(file).unwrap_or(0) <= 8 * file.len() as u64);
    for verify in [true, false] {
        let options = DecompressOptions::default().with_threads(1).with_block_checksums(verify);
        let decoded = Decompressor::new(&options).unwrap().decompress(file).ok();
        assert!(decoded == expected || (!verify && expected.is_none()));
    }

    let options = DecompressOptions::default().with_threads(1);
    let context = || gfsst_pipeline::Decompressor::new(Backend::Cpu, &options).unwrap();
    let mut streamed = Vec::new();
    let read = Reader::new(context(), file).read_to_end(&mut streamed);
    assert_eq!(read.ok().map(|_| streamed), expected);
    if let Ok(mut reader) = SeekReader::open(context(), file) {
        let middle = reader.decompressed_len() / 2;
        let read = reader.read_at(middle, 100);
        if let Some(expected) = &expected {
            assert!(expected[middle as usize..].starts_with(read.unwrap()));
        }
    }

    let Ok(reader) = RangeReader::open(file) else { return assert_eq!(expected, None) };
    assert_eq!(reader.verify().is_ok(), expected.is_some());
    let total = reader.decompressed_len() as usize;
    assert!(total <= 8 * file.len());
    for range in [0..total, total / 3..total / 2, total - total / 50..total] {
        let mut part = vec![0; range.len()];
        let read = reader.read_at(range.start as u64, &mut part);
        if let Some(expected) = &expected {
            assert_eq!((read, &part[..]), (Ok(range.len()), &expected[range]));
        }
    }
}
