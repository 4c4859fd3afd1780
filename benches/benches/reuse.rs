//! CPU time for a batch of small streams: a new context for each, against one that is kept.
//!
//! Both sides work on one thread and write to the same buffers, so only the contexts differ.

use cpu_time::ThreadTime;
use criterion::{Bencher, Criterion, Throughput};
use gfsst_bench::data::tpch_comments;
use gfsst_pipeline::{
    Backend, CompressOptions, Compressor, DecompressOptions, Decompressor, Level, SymbolTable,
};

const STREAMS: usize = 256;

type Streams<'a> = Vec<(&'a [u8], &'a mut [u8])>;

fn main() {
    let mut criterion = Criterion::default().sample_size(10).configure_from_args();
    // Once it has freed a block this large, glibc keeps freed memory, as in a long-running process.
    // Otherwise each new context would also pay for fresh pages, which would flatter reuse.
    drop(std::hint::black_box(vec![0_u8; 30 << 20]));
    let text = tpch_comments(STREAMS * (16 << 10));
    // Each whole number of KiB from 1 to 16, equally often and mixed.
    let lens = (0..STREAMS).map(|stream| (stream * 7 % 16 + 1) << 10);
    let inputs: Vec<&[u8]> =
        text.chunks(16 << 10).zip(lens).map(|(text, len)| &text[..len]).collect();

    let one_thread = CompressOptions::default().with_threads(1);
    let table = SymbolTable::train(&text, Level::Default);
    compare(&mut criterion, "table-per-stream", &one_thread, &inputs);
    compare(&mut criterion, "shared-table", &one_thread.with_table(table), &inputs);
    criterion.final_summary();
}

fn compare(criterion: &mut Criterion, name: &str, options: &CompressOptions, inputs: &[&[u8]]) {
    let compressor = || Compressor::new(Backend::Cpu, options).unwrap();
    let decoding = DecompressOptions::default().with_threads(1);
    let decompressor = || Decompressor::new(Backend::Cpu, &decoding).unwrap();
    let expected: Vec<_> =
        inputs.iter().map(|input| compressor().compress(input).unwrap()).collect();
    let (mut frames, mut outputs) =
        (expected.clone(), inputs.iter().map(|input| input.to_vec()).collect::<Vec<_>>());

    let mut group = criterion.benchmark_group(name);
    group.throughput(Throughput::BytesDecimal(inputs.iter().map(|input| input.len() as u64).sum()));

    let mut streams: Streams =
        inputs.iter().copied().zip(frames.iter_mut().map(|frame| &mut frame[..])).collect();
    group.bench_function("compress/one-shot", |bencher| {
        cpu_time(bencher, || {
            streams
                .iter_mut()
                .all(|(input, frame)| compressor().compress_into(input, frame).is_ok())
        });
    });
    let mut reused = compressor();
    group.bench_function("compress/reused", |bencher| {
        cpu_time(bencher, || reused.compress_batch(&mut streams).iter().all(Result::is_ok));
    });
    assert!(frames == expected);

    let mut streams: Streams = frames
        .iter()
        .zip(&mut outputs)
        .map(|(frame, output)| (&frame[..], &mut output[..]))
        .collect();
    group.bench_function("decode/one-shot", |bencher| {
        cpu_time(bencher, || {
            streams
                .iter_mut()
                .all(|(frame, output)| decompressor().decompress_into(frame, output).is_ok())
        });
    });
    let mut reused = decompressor();
    group.bench_function("decode/reused", |bencher| {
        cpu_time(bencher, || reused.decompress_batch(&mut streams).iter().all(Result::is_ok));
    });
    assert!(outputs == inputs);
}

/// Measures `batch`, which says whether every stream succeeded.
fn cpu_time(bencher: &mut Bencher, mut batch: impl FnMut() -> bool) {
    bencher.iter_custom(|iterations| {
        let start = ThreadTime::now();
        assert!((0..iterations).all(|_| batch()));
        start.elapsed()
    });
}
