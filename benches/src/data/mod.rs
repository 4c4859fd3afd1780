//! What is compressed: mapped files, or generated data.

mod mixed;
mod sampler;
mod tpch;

use std::fs::File;
use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use clap::ValueEnum;
use memmap2::Mmap;
pub use tpch::tpch_comments;
use walkdir::WalkDir;

const DEFAULT_SIZE: &str = "64MiB";

/// Data that needs no file.
#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub(crate) enum Kind {
    /// TPC-H comments, one to a line
    TpchComments,
    /// Headers, documents, libraries and programs from this machine's /usr, joined
    Mixed,
    /// Words, then repeated and long lines, then numbers: enough kinds to need every kernel
    Sampler,
}

impl Kind {
    pub fn name(self) -> String {
        self.to_possible_value().expect("no kind is hidden").get_name().into()
    }

    pub fn generate(self, len: usize) -> Result<Vec<u8>> {
        match self {
            Self::TpchComments => Ok(tpch_comments(len)),
            Self::Mixed => mixed::system_files(len),
            Self::Sampler => Ok(sampler::lines(len)),
        }
    }
}

/// Named input.
pub struct Dataset {
    /// The file's name, or the kind of generated data.
    pub name: String,
    bytes: Box<dyn AsRef<[u8]>>,
}

impl Dataset {
    /// Input held in memory.
    pub fn new(name: impl Into<String>, bytes: Vec<u8>) -> Self {
        Self { name: name.into(), bytes: Box::new(bytes) }
    }

    /// Maps each of `paths`, or each file below it, in order of name.
    pub fn open_all(paths: &[PathBuf]) -> Result<Vec<Self>> {
        let mut datasets = Vec::new();
        for path in paths {
            let context = || format!("cannot read {}", path.display());
            path.metadata().with_context(context)?;
            let before = datasets.len();
            for entry in WalkDir::new(path).follow_links(true).sort_by_file_name() {
                let entry = entry.with_context(context)?;
                if entry.file_type().is_file() {
                    let name = entry.path().strip_prefix(path)?.as_os_str();
                    let name = if name.is_empty() { entry.file_name() } else { name };
                    let bytes = Box::new(map(entry.path())?);
                    datasets.push(Self { name: name.to_string_lossy().into_owned(), bytes });
                }
            }
            ensure!(datasets.len() > before, "found no regular file at {}", path.display());
        }
        Ok(datasets)
    }

    /// The contents.
    pub fn bytes(&self) -> &[u8] {
        (*self.bytes).as_ref()
    }

    /// The contents as a column: each line, without its newline.
    pub fn rows(&self) -> impl Iterator<Item = &[u8]> {
        let lines = self.bytes().split_inclusive(|&byte| byte == b'\n');
        lines.map(|line| line.strip_suffix(b"\n").unwrap_or(line))
    }
}

fn map(path: &Path) -> Result<Mmap> {
    // SAFETY: whoever runs a benchmark leaves its input alone meanwhile.
    File::open(path)
        .and_then(|file| unsafe { Mmap::map(&file) })
        .with_context(|| format!("cannot read {}", path.display()))
}

/// The command-line arguments that choose data.
#[derive(clap::Args)]
pub(crate) struct DataArgs {
    /// Files, or folders of them; with none, generated data
    #[arg(value_name = "FILE|DIR")]
    paths: Vec<PathBuf>,
    /// How much to generate, such as 4MiB or 2GB. Unlike in `gfsst`, 1M is 1,000,000
    #[arg(long, default_value = DEFAULT_SIZE, conflicts_with = "paths", value_parser = parse_size)]
    size: usize,
    /// What to generate
    #[arg(long, default_value = "tpch-comments", conflicts_with = "paths")]
    kind: Kind,
}

/// The arguments of `gfsst-bench generate`.
#[derive(clap::Args)]
pub struct GenerateArgs {
    /// How much to generate, such as 4MiB or 2GB. Unlike in `gfsst`, 1M is 1,000,000
    #[arg(long, default_value = DEFAULT_SIZE, value_parser = parse_size)]
    size: usize,
    /// What to generate
    #[arg(long, default_value = "tpch-comments")]
    kind: Kind,
    /// Print `o_comment` at scale factor 1 in place of `l_comment`
    #[arg(long, conflicts_with_all = ["size", "kind"])]
    orders: bool,
}

impl GenerateArgs {
    /// Writes the data to standard output.
    pub fn run(&self) -> Result<()> {
        let mut output = std::io::stdout().lock();
        let text =
            if self.orders { tpch::order_comments() } else { self.kind.generate(self.size)? };
        Ok(output.write_all(&text).and_then(|()| output.flush())?)
    }
}

impl DataArgs {
    pub fn load(&self) -> Result<Vec<Dataset>> {
        if self.paths.is_empty() {
            return Ok(vec![Dataset::new(self.kind.name(), self.kind.generate(self.size)?)]);
        }
        Dataset::open_all(&self.paths)
    }
}

pub(crate) fn parse_size(text: &str) -> Result<usize> {
    let size = parse_size::parse_size(text)?;
    ensure!(size <= 64 << 30, "at most 64GiB can be generated");
    Ok(size.try_into()?)
}
