//! Small streams under one shared table, against zstd with a trained dictionary.
//!
//! `cargo bench -p gfsst-bench --bench small_streams -- [--len BYTES] [FILE]...`
//!
//! Each file is cut into streams. Both sides train on every other stream and are measured on the rest,
//! one call for each, on one thread and by its CPU time. gfsst verifies its checksums, and zstd has
//! none, as is its default. zstd's figures are each the best of its levels.

use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use clap::Parser;
use cpu_time::ThreadTime;
use gfsst_bench::data::tpch_comments;
use gfsst_core::{
    CompressOptions, Compressor, DecompressOptions, Decompressor, Level, SymbolTable,
};

/// The default of `zstd --train`.
const DICTIONARY_LEN: usize = 112_640;
const ZSTD_LEVELS: [i32; 3] = [1, 3, 19];
/// More input is passed over, since zstd's training and its highest level are slow.
const MAX_INPUT_LEN: usize = 4 << 20;
/// Each time is the median of this many passes over the streams.
const PASSES: usize = 9;

#[derive(Parser)]
struct Args {
    /// Inputs; TPC-H comments if there are none
    files: Vec<PathBuf>,
    /// Bytes in a stream
    #[arg(long, default_value = "1024")]
    len: std::num::NonZeroUsize,
    /// Cargo passes this to every benchmark.
    #[arg(long, hide = true)]
    bench: bool,
}

/// One codec's figures for the average stream.
#[derive(Clone, Copy)]
struct Measured {
    bytes: f64,
    decode_nanoseconds: f64,
}

fn main() -> Result<()> {
    let args = Args::parse();
    println!("Streams of {} bytes: the average size, and the time to decode one.\n", args.len);
    println!(
        "| Input | Own table | Held table | Named table | Over its codes | zstd | Named, ns | zstd, ns | Speed-up |"
    );
    println!("|---|{}", "---:|".repeat(8));
    let mut speed_ups = Vec::new();
    if args.files.is_empty() {
        speed_ups.push(compare("TPC-H comments", &tpch_comments(MAX_INPUT_LEN), args.len.get())?);
    }
    for path in &args.files {
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        let compare = || compare(&name, &std::fs::read(path)?, args.len.get());
        speed_ups.push(compare().with_context(|| path.display().to_string())?);
    }
    let mean = speed_ups.iter().map(|speed_up| speed_up.ln()).sum::<f64>() / speed_ups.len() as f64;
    println!("\nGeometric mean of the speed-ups: {:.2}", mean.exp());
    Ok(())
}

/// Prints the row of `input`, and returns how many times as fast as zstd gfsst decodes it.
fn compare(name: &str, input: &[u8], len: usize) -> Result<f64> {
    let all = input[..input.len().min(MAX_INPUT_LEN)].chunks_exact(len);
    let [samples, streams] = [0, 1].map(|first| Vec::from_iter(all.clone().skip(first).step_by(2)));
    let dictionary = zstd::dict::from_samples(&samples, DICTIONARY_LEN)
        .context("zstd cannot train on these streams")?;
    let table = SymbolTable::train(&samples.concat(), Level::Default);

    let gfsst = |options: CompressOptions| {
        let mut compressor = Compressor::new(&options.with_threads(1))?;
        let options = DecompressOptions::default().with_threads(1).with_table(table.clone());
        let mut decompressor = Decompressor::new(&options)?;
        measure(
            &streams,
            |stream| Ok(compressor.compress(stream)?),
            |frame, output| Ok(decompressor.decompress_into(frame, output)?),
        )
    };
    let own = gfsst(CompressOptions::default())?;
    let held = gfsst(CompressOptions::default().with_table(table.clone()))?;
    let named = gfsst(CompressOptions::default().with_named_table(table.clone()))?;
    let mut codes = Vec::new();
    streams.iter().for_each(|stream| table.encode(stream, &mut codes));
    let overhead = named.bytes - codes.len() as f64 / streams.len() as f64;

    let mut zstd = Measured { bytes: f64::INFINITY, decode_nanoseconds: f64::INFINITY };
    for level in ZSTD_LEVELS {
        let mut compressor = zstd::bulk::Compressor::with_dictionary(level, &dictionary)?;
        let mut decompressor = zstd::bulk::Decompressor::with_dictionary(&dictionary)?;
        let Measured { bytes, decode_nanoseconds } = measure(
            &streams,
            |stream| Ok(compressor.compress(stream)?),
            |frame, output| Ok(decompressor.decompress_to_buffer(frame, output)?),
        )?;
        zstd.bytes = zstd.bytes.min(bytes);
        zstd.decode_nanoseconds = zstd.decode_nanoseconds.min(decode_nanoseconds);
    }

    let speed_up = zstd.decode_nanoseconds / named.decode_nanoseconds;
    println!(
        "| {name} | {:.0} | {:.0} | {:.0} | {overhead:.1} | {:.0} | {:.0} | {:.0} | {speed_up:.2} |",
        own.bytes,
        held.bytes,
        named.bytes,
        zstd.bytes,
        named.decode_nanoseconds,
        zstd.decode_nanoseconds,
    );
    Ok(speed_up)
}

/// Compresses `streams`, which are equally long, checks that they come back, and times their decoding.
fn measure(
    streams: &[&[u8]],
    compress: impl FnMut(&[u8]) -> Result<Vec<u8>>,
    mut decode: impl FnMut(&[u8], &mut [u8]) -> Result<usize>,
) -> Result<Measured> {
    let frames = streams.iter().copied().map(compress).collect::<Result<Vec<_>>>()?;
    let mut output = vec![0; streams[0].len()];
    for (frame, &stream) in frames.iter().zip(streams) {
        ensure!(
            decode(frame, &mut output)? == stream.len() && output == stream,
            "a stream differs"
        );
    }
    let mut times = Vec::new();
    for _ in 0..PASSES {
        let start = ThreadTime::now();
        frames.iter().try_for_each(|frame| decode(frame, &mut output).map(drop))?;
        times.push(start.elapsed());
    }
    times.sort_unstable();
    let count = streams.len() as f64;
    Ok(Measured {
        bytes: frames.iter().map(Vec::len).sum::<usize>() as f64 / count,
        decode_nanoseconds: times[PASSES / 2].as_nanos() as f64 / count,
    })
}
