//! Every reader of frames accepts exactly the files that the reference decoder does.

#![no_main]

use std::io::Read;

use gfsst_core::{DecompressOptions, Decompressor, RangeReader, SymbolTable, decompressed_len};
use gfsst_pipeline::{Backend, Reader, SeekReader};
use gfsst_testkit::{Index, reference_decode_with, reseal_frames};

/// The table that the seeds name.
const TABLE: &[u8] = include_bytes!("../../crates/gfsst-core/tests/fixtures/v1/rows.table");

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let table = SymbolTable::from_bytes(TABLE).unwrap();
    check(input, None);
    check(input, Some(&table));
    for index in [Index::Rebuild, Index::Keep] {
        let mut file = input.to_vec();
        reseal_frames(&mut file, index);
        check(&file, None);
        check(&file, Some(&table));
    }
});

fn check(file: &[u8], table: Option<&SymbolTable>) {
    let symbols = table.map(|table| Vec::from_iter(table.symbols()));
    let expected = reference_decode_with(file, symbols.as_deref());
    assert!(decompressed_len(file).unwrap_or(0) <= 8 * file.len() as u64);
    let options = DecompressOptions::default().with_threads(1);
    let options = table.cloned().into_iter().fold(options, DecompressOptions::with_table);
    for verify in [true, false] {
        let options = options.clone().with_block_checksums(verify);
        let decoded = Decompressor::new(&options).unwrap().decompress(file).ok();
        assert!(decoded == expected || (!verify && expected.is_none()));
    }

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

    let opened = match table {
        Some(table) => RangeReader::open_with_table(file, table.clone()),
        None => RangeReader::open(file),
    };
    let Ok(reader) = opened else { return assert_eq!(expected, None) };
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
