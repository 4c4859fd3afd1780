//! The self-contained benchmark and validation program.

use std::process::ExitCode;

use clap::Parser;
use gfsst_bench::data::GenerateArgs;
use gfsst_bench::{BenchArgs, OnceArgs, SurveyArgs, ValidateArgs};

/// Measures and validates gfsst
#[derive(Parser)]
#[command(version)]
enum Command {
    /// Time compression and decompression, alone or against peers
    Bench(BenchArgs),
    /// Cross every backend that writes with every backend that reads
    Validate(ValidateArgs),
    /// Print TPC-H comments, one to a line
    Generate(GenerateArgs),
    /// Make exactly one call on the GPU, for a profiler
    Once(OnceArgs),
    /// Validate and measure everything on this machine's GPU, and keep the results
    Survey(SurveyArgs),
}

fn main() -> ExitCode {
    sigpipe::reset();
    let result = match Command::parse() {
        Command::Bench(args) => args.run(),
        Command::Validate(args) => args.run(),
        Command::Generate(args) => args.run(),
        Command::Once(args) => args.run(),
        Command::Survey(args) => args.run(),
    };
    if let Err(error) = &result {
        eprintln!("error: {error:#}");
    }
    ExitCode::from(u8::from(result.is_err()))
}
