//! The command line.

mod level;
mod size;

use std::ops::Range;
use std::path::PathBuf;

use clap::error::ErrorKind;
use clap::{CommandFactory, FromArgMatches, Parser, ValueEnum, ValueHint};

use self::level::Level;
use self::size::{parse_range, parse_rows, parse_size};

pub const EXAMPLES: &str = "  \
  gfsst a.txt b.txt                    Write a.txt.gfsst and b.txt.gfsst
  gfsst -d a.txt.gfsst                 Write a.txt
  gfsst --lines urls.txt               Save the lines as a column of strings
  gfsst -d --like %.pdf urls.txt.gfsst Print the lines that match
  gfsst --grep 'warn|error' -n *.gfsst Search files of either kind, as grep -E
  gfsst --parquet sales.parquet        Save its rows as a table; -d gives Parquet
  gfsst -r -19 --rm logs               Replace each file under logs
  producer | gfsst > log.gfsst         Compress a pipe
  tar -I gfsst -cf src.tar.gfsst src   Make an archive; -xf unpacks it
  gfsst -d --range 1G:4K big.gfsst     Print 4 KiB from the middle
  gfsst -dc cut.gfsst > saved          Save what precedes the damage
  gfsst -lv a.txt.gfsst                Show segments and their symbols
  gfsst --train -o en.table a.txt      Train a table once...
  gfsst --table en.table b.txt         ...and use it in place of training";

const NOT_WITH_ROWS: [&str; 6] = ["compress", "test", "list", "train", "range", "rm"];

const NOT_WITH_GREP: [&str; 3] = ["rows", "like", "parquet"];

pub const NOTES: &str = "\
Sizes are bytes, or take a suffix: K, M, G and T are powers of 1024.
The exit code is 1 if anything failed, and 2 for a malformed command.
With --grep it is 0 if a line matched, 1 if none did, and 2 if anything failed.";

/// Compress or decompress files with FSST, on the GPU or the CPU.
#[derive(Debug, Parser)]
#[command(name = "gfsst", version, args_override_self = true)]
#[command(after_help = format!("Examples:\n{EXAMPLES}\n\n{NOTES}"))]
pub struct Args {
    /// Inputs; with none, or with -, filter standard input to standard output
    #[arg(value_name = "FILE", value_hint = ValueHint::FilePath)]
    pub files: Vec<PathBuf>,

    /// Take the files in each folder, at any depth, and follow no links
    #[arg(short, long)]
    pub recursive: bool,

    /// Compress FILE to FILE.gfsst (the default)
    #[arg(short = 'z', long, overrides_with = "decompress")]
    #[arg(conflicts_with_all = ["test", "list", "range", "train"])]
    compress: bool,
    /// Compress each line as a row of a column: smaller for lists and logs, and any row reads alone
    #[arg(long, conflicts_with_all = ["range", "train", "table", "segment_size"])]
    pub lines: bool,
    /// Save the rows of a Parquet file as a table, for SQL and scans; -d turns it back into Parquet
    #[arg(long, conflicts_with_all = ["lines", "range", "train", "table", "segment_size"])]
    pub parquet: bool,
    /// Decompress FILE.gfsst to FILE
    #[arg(short, long)]
    pub decompress: bool,
    /// Decode and check everything, and write nothing
    #[arg(short, long, conflicts_with_all = ["output", "rm", "range"])]
    pub test: bool,
    /// List frames, segments and ratio, and a table's columns; with -v, every segment's symbols or part's encoding
    #[arg(short, long, conflicts_with_all = ["output", "rm", "range", "test"])]
    pub list: bool,
    /// With -l, print JSON
    #[arg(long, requires = "list")]
    pub json: bool,
    /// With -d, decode only these bytes, to standard output or -o; OFFSET: runs to the end
    #[arg(long, value_name = "OFFSET:LENGTH", value_parser = parse_range)]
    #[arg(requires = "decompress", conflicts_with = "rm")]
    pub range: Option<Range<u64>>,
    /// With -d, print only these lines of a file from --lines, counted from 0; FIRST: runs to the end
    #[arg(long, value_name = "FIRST:COUNT", value_parser = parse_rows)]
    #[arg(requires = "decompress", conflicts_with_all = NOT_WITH_ROWS)]
    pub rows: Option<Range<u64>>,
    /// With -d, print only the lines that match any PATTERN: % is any text, _ one character, \ escapes
    #[arg(long, value_name = "PATTERN", allow_hyphen_values = true)]
    #[arg(requires = "decompress", conflicts_with_all = NOT_WITH_ROWS)]
    pub like: Vec<String>,
    /// Print the lines in which any REGEX is found, as grep -aE would after -d
    #[arg(long, value_name = "REGEX", allow_hyphen_values = true, help_heading = "Searching")]
    #[arg(conflicts_with_all = NOT_WITH_ROWS, conflicts_with_all = NOT_WITH_GREP)]
    pub grep: Vec<String>,
    /// With --grep, let letters match in either case
    #[arg(short, long, requires = "grep", help_heading = "Searching")]
    pub ignore_case: bool,
    /// With --grep, put each line's number before it, counted from 1
    #[arg(short = 'n', long, requires = "grep", help_heading = "Searching")]
    pub line_number: bool,
    /// With --grep, print only how many lines match
    #[arg(long, requires = "grep", help_heading = "Searching")]
    pub count: bool,
    /// Train one symbol table on all inputs, and save it with -o
    #[arg(long, conflicts_with_all = ["decompress", "test", "list", "table", "rm"])]
    pub train: bool,
    /// Print a completion script
    #[arg(long, value_name = "SHELL", ignore_case = true, exclusive = true)]
    pub completions: Option<clap_complete::Shell>,
    /// Print the manual page; `gfsst --man | man -l -` shows it
    #[arg(long, exclusive = true)]
    pub man: bool,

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
    /// Print only errors; --grep then answers by its exit code alone
    #[arg(short, long, overrides_with = "verbose", help_heading = "Output")]
    pub quiet: bool,
    /// Print sizes and the time of each phase
    #[arg(short, long, help_heading = "Output")]
    pub verbose: bool,

    /// How hard to train symbol tables; -1 and -2 are fast, -3 to -8 default, -9 to -19 best
    #[arg(long, value_enum, ignore_case = true, default_value_t, help_heading = "Tuning")]
    level: Level,
    /// The same as --level fast, whatever N is
    #[arg(long, value_name = "N", require_equals = true, overrides_with = "level")]
    #[arg(help_heading = "Tuning")]
    fast: Option<Option<u32>>,
    /// The same as --level best
    #[arg(long, overrides_with_all = ["level", "fast"], help_heading = "Tuning")]
    best: bool,
    /// With --lines or --parquet, keep to the encodings whose rows are the quickest to read
    #[arg(long, help_heading = "Tuning")]
    pub quick_rows: bool,
    /// The most input that shares a table, 1K to 256M [default: 32M; 64M at level fast]
    #[arg(long, value_name = "SIZE", value_parser = parse_size, help_heading = "Tuning")]
    pub segment_size: Option<u64>,
    /// Compress with a table from --train; decompression needs it only after --name-table
    #[arg(long, value_hint = ValueHint::FilePath, help_heading = "Tuning")]
    pub table: Option<PathBuf>,
    /// With --table, store only the table's name, which makes small files far smaller
    #[arg(long, requires = "table", help_heading = "Tuning")]
    pub name_table: bool,
    /// Where to run; the output is the same
    #[arg(long, value_enum, ignore_case = true, default_value_t, help_heading = "Tuning")]
    pub backend: Backend,
    /// Which GPU to use, counted from 0
    #[arg(long, value_name = "N", default_value_t = 0, help_heading = "Tuning")]
    pub device: usize,
    /// CPU threads; 0 is one for each core
    #[arg(short = 'T', long, default_value_t = 0, help_heading = "Tuning")]
    pub threads: usize,
}

impl Args {
    /// Ends the command with the help, or with what is wrong, unless there is work to do.
    pub fn from_command_line() -> Self {
        let command = Self::command();
        let words = level::name_numbers(&command, std::env::args_os());
        let matches = words.and_then(|words| command.try_get_matches_from(words));
        matches
            .and_then(|matches| Self::from_arg_matches(&matches))
            .and_then(Self::refuse_habits_of_grep)
            .unwrap_or_else(|error| error.exit())
    }

    /// These flags mean one thing to `grep` and another here, so no guess is made at which is meant.
    fn refuse_habits_of_grep(self) -> Result<Self, clap::Error> {
        let message = match self {
            _ if self.grep.is_empty() => return Ok(self),
            Self { verbose: true, .. } => "--grep has no -v; it prints the lines that match",
            Self { output: Some(_), .. } => {
                "--grep has no -o; it prints whole lines, which > saves"
            }
            Self { stdout: true, decompress: false, .. } => {
                "--grep has no -c; --count counts lines"
            }
            _ => return Ok(self),
        };
        Err(Self::command().error(ErrorKind::ArgumentConflict, message))
    }

    pub fn level(&self) -> Level {
        match (self.fast, self.best) {
            (Some(_), _) => Level::Fast,
            (_, true) => Level::Best,
            _ => self.level,
        }
    }

    pub fn selects_rows(&self) -> bool {
        self.rows.is_some() || !self.like.is_empty()
    }

    pub fn reads_compressed(&self) -> bool {
        self.decompress || self.test || self.list || !self.grep.is_empty()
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
