//! What it saves to load tables on first use, and what a small read costs. Files are in the page cache.

use std::fs::File;
use std::io::Write;

use criterion::Criterion;
use gfsst_bench::data::tpch_comments;
use gfsst_codec::range::load_every_table;
use gfsst_pipeline::{
    Backend, CompressOptions, Compressor, DecompressOptions, Decompressor, Level, RangeReader,
    SymbolTable, Writer,
};
use peak_alloc::PeakAlloc;

#[global_allocator]
static HEAP: PeakAlloc = PeakAlloc;

const READ_LEN: usize = 4 << 10;
/// Small, so that 100,000 segments make a file of only some hundred megabytes.
const SEGMENT_LEN: usize = 4 << 10;

fn main() {
    let mut criterion = Criterion::default().sample_size(20).configure_from_args();
    let text = tpch_comments(256 << 20);
    for (frames, segments) in [(1, 10), (1, 1000), (1, 100_000), (1000, 1000)] {
        let file = file_of(&text, frames, segments);
        first_read(
            &mut criterion,
            &format!("{segments}-segments-in-{frames}-frames"),
            &file,
            &text,
        );
    }
    warm_read(&mut criterion, &text);
    criterion.final_summary();
}

/// Repeats `text` as needed. One table spares training; each segment stores and loads its own copy.
fn file_of(text: &[u8], frames: usize, segments: usize) -> File {
    let table = SymbolTable::train(text, Level::Default);
    let options = CompressOptions::default().with_segment_size(SEGMENT_LEN).with_table(table);
    let mut compressor = Compressor::new(Backend::Cpu, &options).unwrap();
    let mut pieces = text.chunks(SEGMENT_LEN).cycle();
    let file = tempfile::tempfile().unwrap();
    for _ in 0..frames {
        let mut writer = Writer::new(&mut compressor, &file);
        pieces.by_ref().take(segments / frames).for_each(|piece| writer.write_all(piece).unwrap());
        writer.finish().unwrap();
    }
    file
}

/// Opens `file` and reads from its middle. Closing is not timed.
fn first_read(criterion: &mut Criterion, name: &str, file: &File, text: &[u8]) {
    let open_and_read = |is_eager: bool| {
        let mut reader = RangeReader::open(file).unwrap();
        if is_eager {
            reader = reader.with_cache_size(usize::MAX);
            load_every_table(&reader).unwrap();
        }
        let (offset, mut found) = (reader.decompressed_len() as usize / 2 + 100, [0; READ_LEN]);
        reader.read_at(offset as u64, &mut found).unwrap();
        assert_eq!(found, text[offset..][..READ_LEN]);
        reader
    };
    let mut group = criterion.benchmark_group(name);
    for (mode, is_eager) in [("lazy", false), ("eager", true)] {
        HEAP.reset_peak_usage();
        let before = HEAP.current_usage();
        open_and_read(is_eager);
        println!("{name}/{mode}: peak memory {} bytes", HEAP.peak_usage() - before);
        group.bench_function(mode, |bencher| {
            let one_reader_at_a_time = criterion::BatchSize::PerIteration;
            bencher.iter_batched(|| is_eager, open_and_read, one_reader_at_a_time);
        });
    }
}

/// A read at scattered offsets of a file, against decoding it all from memory on every core.
fn warm_read(criterion: &mut Criterion, text: &[u8]) {
    let frame = gfsst_pipeline::compress(text).unwrap();
    let mut file = tempfile::tempfile().unwrap();
    file.write_all(&frame).unwrap();
    let reader = RangeReader::open(file).unwrap();
    let mut group = criterion.benchmark_group("256-MiB");

    let (mut offset, mut found) = (0, [0; READ_LEN]);
    group.bench_function("read-4-KiB", |bencher| {
        bencher.iter(|| {
            offset = (offset + 165_902_227) % (text.len() - READ_LEN);
            reader.read_at(offset as u64, &mut found).unwrap()
        });
        assert_eq!(found, text[offset..][..READ_LEN]);
    });

    let mut decompressor = Decompressor::new(Backend::Cpu, &DecompressOptions::default()).unwrap();
    let mut output = vec![0; text.len()];
    group.bench_function("decode-all", |bencher| {
        bencher.iter(|| decompressor.decompress_into(&frame, &mut output).unwrap());
        assert!(output == text);
    });
}
