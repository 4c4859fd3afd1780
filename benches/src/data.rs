//! What is compressed: mapped files, or generated TPC-H comments.

use std::fs::File;
use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use memmap2::Mmap;
use rayon::prelude::*;
use tpchgen::generators::{LineItemGenerator, OrderGenerator};
use walkdir::WalkDir;

const DEFAULT_SIZE: &str = "64MiB";
/// A little under the size of `l_comment`, with its newlines, at scale factor 1.
const BYTES_PER_SCALE_FACTOR: usize = 160_000_000;
/// Threads generate this many parts of each scale factor, of about 1 MB each.
const PARTS_PER_SCALE_FACTOR: usize = 160;

/// The first `len` bytes of TPC-H's `l_comment` column, one comment to a line.
pub fn tpch_comments(len: usize) -> Vec<u8> {
    let scale_factor = len.div_ceil(BYTES_PER_SCALE_FACTOR).max(1);
    let generate = |part: usize| {
        let (parts, mut text) = (scale_factor * PARTS_PER_SCALE_FACTOR, Vec::new());
        for item in LineItemGenerator::new(scale_factor as f64, part as i32 + 1, parts as i32) {
            text.extend_from_slice(item.l_comment.as_bytes());
            text.push(b'\n');
        }
        text
    };
    let parts = len.div_ceil(BYTES_PER_SCALE_FACTOR / PARTS_PER_SCALE_FACTOR);
    let mut text = (0..parts).into_par_iter().map(generate).collect::<Vec<_>>().concat();
    assert!(text.len() >= len, "the parts are long enough");
    text.truncate(len);
    text
}

fn order_comments() -> Vec<u8> {
    let orders = OrderGenerator::new(1.0, 1, 1).into_iter();
    orders.flat_map(|order| order.o_comment.bytes().chain([b'\n'])).collect()
}

/// Named input.
pub struct Dataset {
    /// The file's name, or `tpch-comments`.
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
    /// Files, or folders of them; with none, generated TPC-H comments
    #[arg(value_name = "FILE|DIR")]
    paths: Vec<PathBuf>,
    /// How much to generate, such as 4MiB or 2GB. Unlike in `gfsst`, 1M is 1,000,000
    #[arg(long, default_value = DEFAULT_SIZE, conflicts_with = "paths", value_parser = parse_size)]
    size: usize,
}

/// The arguments of `gfsst-bench generate`.
#[derive(clap::Args)]
pub struct GenerateArgs {
    /// How much to generate, such as 4MiB or 2GB. Unlike in `gfsst`, 1M is 1,000,000
    #[arg(long, default_value = DEFAULT_SIZE, value_parser = parse_size)]
    size: usize,
    /// Print `o_comment` at scale factor 1 in place of `l_comment`
    #[arg(long, conflicts_with = "size")]
    orders: bool,
}

impl GenerateArgs {
    /// Writes the comments to standard output.
    pub fn run(&self) -> Result<()> {
        let mut output = std::io::stdout().lock();
        let text = if self.orders { order_comments() } else { tpch_comments(self.size) };
        Ok(output.write_all(&text).and_then(|()| output.flush())?)
    }
}

impl DataArgs {
    pub fn load(&self) -> Result<Vec<Dataset>> {
        if self.paths.is_empty() {
            return Ok(vec![Dataset::new("tpch-comments", tpch_comments(self.size))]);
        }
        Dataset::open_all(&self.paths)
    }
}

pub(crate) fn parse_size(text: &str) -> Result<usize> {
    let size = parse_size::parse_size(text)?;
    ensure!(size <= 64 << 30, "at most 64GiB can be generated");
    Ok(size.try_into()?)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_parts_join_to_the_column() {
        let items = LineItemGenerator::new(1.0, 1, 1).into_iter();
        let column = items.flat_map(|item| item.l_comment.bytes().chain([b'\n']));
        assert!(tpch_comments(2_500_000).into_iter().eq(column.take(2_500_000)));
    }
}
