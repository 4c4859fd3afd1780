//! The command line.

use std::ops::Range;
use std::path::PathBuf;

use clap::{Parser, ValueEnum, ValueHint};

const EXAMPLES: &str = "\
Examples:
  gfsst a.txt b.txt                    Write a.txt.gfsst and b.txt.gfsst
  gfsst -d a.txt.gfsst                 Write a.txt
  producer | gfsst > log.gfsst         Compress a pipe
  tar -I gfsst -cf src.tar.gfsst src   Make an archive; -xf unpacks it
  gfsst -d --range 1G:4K big.gfsst     Print 4 KiB from the middle
  gfsst -lv a.txt.gfsst                Show segments and their symbols
  gfsst --train -o en.table a.txt      Train a table once...
  gfsst --table en.table b.txt         ...and use it in place of training

Sizes are bytes, or take a suffix: K, M, G and T are powers of 1024.";

/// Compress or decompress files with FSST, on the GPU or the CPU.
#[derive(Debug, Parser)]
#[command(name = "gfsst", version, after_help = EXAMPLES, args_override_self = true)]
pub struct Args {
    /// Inputs; with none, or with -, filter standard input to standard output
    #[arg(value_name = "FILE", value_hint = ValueHint::FilePath)]
    pub files: Vec<PathBuf>,

    /// Decompress FILE.gfsst to FILE
    #[arg(short, long)]
    pub decompress: bool,
    /// Decode and check everything, and write nothing
    #[arg(short, long, conflicts_with_all = ["output", "rm", "range"])]
    pub test: bool,
    /// List frames, segments and ratio; with -v, every segment's symbols
    #[arg(short, long, conflicts_with_all = ["output", "rm", "range", "test"])]
    pub list: bool,
    /// With -l, print JSON
    #[arg(long, requires = "list")]
    pub json: bool,
    /// With -d, decode only these bytes, to standard output or -o; OFFSET: runs to the end
    #[arg(long, value_name = "OFFSET:LENGTH", value_parser = parse_range)]
    #[arg(requires = "decompress", conflicts_with = "rm")]
    pub range: Option<Range<u64>>,
    /// Train one symbol table on all inputs, and save it with -o
    #[arg(long, conflicts_with_all = ["decompress", "test", "list", "table", "rm"])]
    pub train: bool,
    /// Print a completion script
    #[arg(long, value_name = "SHELL", exclusive = true)]
    pub completions: Option<clap_complete::Shell>,

    /// Write to standard output
    #[arg(short = 'c', long, conflicts_with = "output", help_heading = "Output")]
    pub stdout: bool,
    /// Write to FILE
    #[arg(short, long, value_name = "FILE", value_hint = ValueHint::FilePath)]
    #[arg(help_heading = "Output")]
    pub output: Option<PathBuf>,
    /// Overwrite outputs, and allow compressed data on a terminal
    #[arg(short, long, help_heading = "Output")]
    pub force: bool,
    /// Keep inputs (the default)
    #[arg(short, long, overrides_with = "rm", help_heading = "Output")]
    keep: bool,
    /// Remove each input once its output file is safely on disk
    #[arg(long, help_heading = "Output")]
    pub rm: bool,
    /// Print only errors
    #[arg(short, long, overrides_with = "verbose", help_heading = "Output")]
    pub quiet: bool,
    /// Print sizes and the time of each phase
    #[arg(short, long, help_heading = "Output")]
    pub verbose: bool,

    /// How hard to train symbol tables
    #[arg(long, value_enum, default_value_t, help_heading = "Tuning")]
    pub level: Level,
    /// The most input that shares a table, 1K to 256M [default: 32M; 64M at level fast]
    #[arg(long, value_name = "SIZE", value_parser = parse_size, help_heading = "Tuning")]
    pub segment_size: Option<u64>,
    /// Compress with a table from --train; decompression does not need it
    #[arg(long, value_hint = ValueHint::FilePath, help_heading = "Tuning")]
    pub table: Option<PathBuf>,
    /// Where to run; the output is the same
    #[arg(long, value_enum, default_value_t, help_heading = "Tuning")]
    pub backend: Backend,
    /// CPU threads; 0 is one for each core
    #[arg(short = 'T', long, default_value_t = 0, help_heading = "Tuning")]
    pub threads: usize,
}

#[derive(Clone, Copy, Debug, Default, ValueEnum)]
pub enum Level {
    Fast,
    #[default]
    Default,
    Best,
}

impl From<Level> for gfsst_pipeline::Level {
    fn from(level: Level) -> Self {
        match level {
            Level::Fast => Self::Fast,
            Level::Default => Self::Default,
            Level::Best => Self::Best,
        }
    }
}

#[derive(Clone, Copy, Debug, Default, ValueEnum)]
pub enum Backend {
    #[default]
    Auto,
    Cpu,
    Gpu,
}

impl From<Backend> for gfsst_pipeline::Backend {
    fn from(backend: Backend) -> Self {
        match backend {
            Backend::Auto => Self::Auto,
            Backend::Cpu => Self::Cpu,
            Backend::Gpu => Self::Gpu,
        }
    }
}

fn parse_size(text: &str) -> Result<u64, String> {
    let size = parse_size::Config::new().with_binary().parse_size(text);
    size.map_err(|_| format!("'{text}' is not a size such as 4096, 64K or 2G"))
}

fn parse_range(text: &str) -> Result<Range<u64>, String> {
    let (offset, len) = text.split_once(':').ok_or("expected OFFSET:LENGTH, such as 1M:4K")?;
    let start = parse_size(offset)?;
    let len = if len.is_empty() { u64::MAX } else { parse_size(len)? };
    Ok(start..start.saturating_add(len))
}
