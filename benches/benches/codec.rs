//! Training, encoding and decoding of TPC-H comments on one thread, beside fsst-rs.

use criterion::{Criterion, Throughput};
use gfsst_bench::data::tpch_comments;
use gfsst_bench::peers::codes::{Codes, FsstRs, Gfsst};
use gfsst_core::Level;

fn main() {
    let mut criterion = Criterion::default().configure_from_args();
    let input = tpch_comments(4 << 20);
    let mut codecs: [(&str, Box<dyn Codes>); 4] = [
        ("gfsst-fast", Box::new(Gfsst::new(&input, Level::Fast))),
        ("gfsst-default", Box::new(Gfsst::new(&input, Level::Default))),
        ("gfsst-best", Box::new(Gfsst::new(&input, Level::Best))),
        ("fsst-rs", Box::new(FsstRs::new(&input))),
    ];
    for (name, codec) in &mut codecs {
        codec.train();
        codec.encode();
        assert!(codec.decode().unwrap() == input, "{name} does not round-trip");
        let mut group = criterion.benchmark_group(*name);
        group.bench_function("train", |bencher| bencher.iter(|| codec.train()));
        group.throughput(Throughput::BytesDecimal(input.len() as u64));
        group.bench_function("encode", |bencher| bencher.iter(|| codec.encode()));
        group.bench_function("decode", |bencher| bencher.iter(|| codec.decode().unwrap().len()));
    }
    criterion.final_summary();
}
