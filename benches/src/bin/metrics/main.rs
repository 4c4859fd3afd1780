//! Prints the measurements of `cargo xtask regress` that need gfsst to run, as `name = value`.
//!
//! Every gfsst operation of `gfsst-bench bench --peers` is covered, so a new one needs no work here.
//! The modules add what those leave out.

mod columns;
mod tables;

use std::path::Path;
use std::process::{Command, Stdio};
use std::{env, fs};

use anyhow::{Context, Result, ensure};
use gfsst_bench::data::{Dataset, tpch_comments};
use gfsst_bench::harness::Observer;
use gfsst_bench::peers::{Settings, observe};
use gfsst_bench::{Device, LEVELS};
use gfsst_codec::arch::Isa;
use gfsst_core::{CompressOptions, Compressor, DecompressOptions, Level, SymbolTable};
use gfsst_gpu::diagnostics::count_calls;
use gfsst_gpu::{DeviceCompressor, DeviceDecompressor, DeviceRowCodec, Gpu};
use gfsst_strings::{Options, Strings};

const COUNTED_LEN: usize = 1 << 20;
const SIZED_LEN: usize = 4 << 20;

fn main() -> Result<()> {
    if let Some(input) = env::args_os().nth(1) {
        return run_under_callgrind(&Dataset::open_all(&[input.into()])?[0]);
    }
    // Paths differ in what they allocate, and the baseline must hold on any machine.
    let avx2 = Isa::supported().find(|isa| isa.name() == "avx2");
    ensure!(avx2.is_some_and(Isa::make_default), "the baseline needs a CPU with AVX2");
    let comments = tpch_comments(SIZED_LEN);
    let data = Dataset::new("tpch-comments", comments[..COUNTED_LEN].to_vec());
    print_sizes(comments)?;
    columns::print_sizes(&data)?;
    tables::print_sizes(&data)?;
    print_calls(&data)?;
    print_scratch()?;
    print_instructions(&data)
}

fn settings(device: Option<Device>) -> Settings {
    let levels = vec![Level::Default, Level::Fast, Level::Best];
    Settings { levels, threads: vec![1], device, with_peers: false }
}

fn print_sizes(comments: Vec<u8>) -> Result<()> {
    let hard_inputs = gfsst_testkit::hard_inputs().into_iter().map(|input| input.1).collect();
    for (data, inputs) in [("tpch-comments", vec![comments]), ("hard inputs", hard_inputs)] {
        for (name, level) in LEVELS {
            let mut compressor = Compressor::new(&CompressOptions::default().with_level(level))?;
            let sizes = inputs.iter().map(|input| Ok(compressor.compress(input)?.len()));
            println!("compressed bytes: {data} {name} = {}", sizes.sum::<Result<usize>>()?);
            let options = Options::default().with_level(level);
            let sizes = inputs.iter().map(|input| {
                let lines = input[..input.len().min(COUNTED_LEN)].split(|&byte| byte == b'\n');
                Ok(Strings::encode_iter(lines.map(Some), &options)?.compressed_len())
            });
            println!(
                "compressed bytes: {data} as strings {name} = {}",
                sizes.sum::<Result<u64>>()?
            );
        }
    }
    Ok(())
}

fn print_calls(data: &Dataset) -> Result<()> {
    gfsst_emulator::install();
    let settings = Settings { levels: vec![Level::Default], ..settings(Some(Device::open()?)) };
    observe_all(data, &settings, &mut |name, work| {
        let (heap, driver) = count_calls(|| allocation_counter::measure(work));
        println!("allocations: {name} = {}", heap.count_total);
        if name.starts_with("gfsst-gpu") {
            println!("device allocations: {name} = {}", driver.allocations);
            println!("launches: {name} = {}", driver.launches);
            println!("waits: {name} = {}", driver.waits);
        }
    })
}

fn print_scratch() -> Result<()> {
    let (gpu, table) = (Gpu::new(0)?, SymbolTable::from_symbols(["a"])?);
    let decompressor = DeviceDecompressor::new(gpu, &DecompressOptions::default())?;
    let rows = DeviceRowCodec::new(gpu, &table)?;
    let at = |level| CompressOptions::default().with_level(level);
    for mib in [1, 256] {
        let len = mib << 20;
        let compress = |options| {
            Ok::<_, gfsst_gpu::Error>(DeviceCompressor::new(gpu, &options)?.scratch_len(len))
        };
        for (name, bytes) in [
            ("compress", compress(at(Level::Default))?),
            ("compress fast", compress(at(Level::Fast))?),
            ("compress-ready", compress(at(Level::Default).with_table(table.clone()))?),
            ("decompress", decompressor.batch_scratch_len([len])),
            ("encode-rows", rows.encode_scratch_len(len, len / 32)),
            ("decode-rows", rows.decode_scratch_len(len)),
        ] {
            println!("scratch bytes: {name}, {mib} MiB in = {bytes}");
        }
    }
    Ok(())
}

/// Valgrind presents the same AVX2 processor on every recent x86-64 machine, so counts carry over.
fn print_instructions(data: &Dataset) -> Result<()> {
    let folder = tempfile::tempdir()?;
    fs::write(folder.path().join("input"), data.bytes())?;
    let output = Command::new("valgrind")
        .args(["--quiet", "--tool=callgrind", "--callgrind-out-file=counts"])
        .args(["--toggle-collect=gfsst_counted", "--dump-after=gfsst_counted"])
        .arg(env::current_exe()?)
        .arg("input")
        .current_dir(&folder)
        .stderr(Stdio::inherit())
        .output()
        .context("cannot run valgrind")?;
    ensure!(output.status.success(), "the run under valgrind failed");
    for (dump, name) in (1..).zip(String::from_utf8(output.stdout)?.lines()) {
        println!(
            "instructions: {name} = {}",
            total(&folder.path().join(format!("counts.{dump}")))?
        );
    }
    Ok(())
}

fn total(dump: &Path) -> Result<u64> {
    let text = fs::read_to_string(dump).context("Callgrind wrote too few counts")?;
    let total = text.lines().find_map(|line| line.strip_prefix("totals: ")?.parse().ok());
    total.filter(|&total| total > 0).context("Callgrind counted nothing")
}

/// Prints the name of each operation, for which Callgrind then writes one file of counts.
fn run_under_callgrind(data: &Dataset) -> Result<()> {
    let count: Observer = &mut |name, work| {
        println!("{name}");
        gfsst_counted(work);
    };
    observe_all(data, &settings(None), count)
}

fn observe_all(data: &Dataset, settings: &Settings, observer: Observer) -> Result<()> {
    observe(data, settings, observer)?;
    columns::observe(data, observer)?;
    tables::observe(data, observer)
}

/// Has `observer` run `call` once it is warm.
fn observe_call<T>(
    observer: Observer,
    name: &str,
    mut call: impl FnMut() -> gfsst_core::Result<T>,
) -> Result<()> {
    call().with_context(|| format!("{name} has failed"))?;
    observer(name, &mut || assert!(call().is_ok()));
    Ok(())
}

#[inline(never)]
#[unsafe(no_mangle)]
fn gfsst_counted(work: &mut dyn FnMut()) {
    work();
    // A tail call would leave this function before the work is done.
    std::hint::black_box(());
}
