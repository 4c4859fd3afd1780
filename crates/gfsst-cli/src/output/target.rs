//! Where output is to go, and whether it may.

use std::fs::{File, Metadata};
use std::io::{self, ErrorKind};
use std::iter::successors;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};

use super::temporary::{Temporary, folder_of};
use super::{Output, Sink};
use crate::args::Args;
use crate::files::Files;
use crate::identity::FileId;
use crate::input;
use crate::report::printable;
use crate::stream::STANDARD_STREAM;

/// As many links in a row as any system follows.
const MAX_LINKS: usize = 64;

pub enum Target {
    Stdout,
    /// What `-o` names. Links are followed, as the shell's `>` follows them.
    Chosen(PathBuf),
    /// A name made from the input's. A link to a file is replaced.
    Derived(PathBuf),
}

impl Target {
    /// What `-o` or `-c` says.
    pub fn from_flags(args: &Args) -> Option<Self> {
        // Replacing the file behind standard output would lose what it holds.
        let is_stdout = |path: &Path| {
            path.as_os_str() == STANDARD_STREAM
                || FileId::at(path).is_some_and(|id| FileId::of_stream(io::stdout()) == Some(id))
        };
        match &args.output {
            Some(path) if !is_stdout(path) => Some(Self::Chosen(path.clone())),
            None if !args.stdout => None,
            _ => Some(Self::Stdout),
        }
    }

    pub(super) fn name(&self) -> String {
        match self {
            Self::Stdout => "standard output".into(),
            Self::Chosen(path) | Self::Derived(path) => printable(path),
        }
    }

    /// Fails if writing here would change one of `files`, under any of its names.
    pub fn refuse(&self, files: &Files) -> Result<()> {
        let id = match self {
            Self::Stdout => FileId::of_stream(io::stdout()),
            Self::Chosen(path) | Self::Derived(path) => FileId::at(path),
        };
        let Some(input) = files.with_id(id).map(input::name) else { return Ok(()) };
        bail!("cannot write {}: the output is the input itself ({input})", self.name())
    }

    /// Opens the output. A new file that `is_private` waits for the mode of its input.
    pub fn open(&self, args: &Args, files: &Files, is_private: bool) -> Result<Output> {
        self.refuse(files)?;
        let (Self::Chosen(path) | Self::Derived(path)) = self else { return Ok(Output::stdout()?) };
        let sink = sink_at(path, matches!(self, Self::Chosen(_)), args.force, is_private);
        Ok(Output::new(
            self.name(),
            sink.with_context(|| format!("cannot write {}", self.name()))?,
        )?)
    }
}

fn sink_at(path: &Path, is_chosen: bool, force: bool, is_private: bool) -> Result<Sink> {
    let existing = match path.metadata() {
        Err(error) if error.kind() != ErrorKind::NotFound && (is_chosen || !path.is_symlink()) => {
            return Err(error.into());
        }
        existing => existing.ok(),
    };
    ensure!(!existing.as_ref().is_some_and(Metadata::is_dir), "it is a directory");
    let follow = |link: &PathBuf| Some(folder_of(link).join(link.read_link().ok()?));
    let names: Vec<_> =
        successors(Some(path.into()), follow).take(if is_chosen { MAX_LINKS } else { 1 }).collect();
    #[cfg(unix)]
    if let Some(file) = names.iter().find_map(|name| super::descriptor::open(name)) {
        return Ok(Sink::InPlace(file?));
    }
    let is_stream = is_chosen && existing.as_ref().is_some_and(|existing| !holds_data(existing));
    ensure!(
        force || is_stream || path.symlink_metadata().is_err(),
        "it already exists; use -f to overwrite"
    );
    Ok(match existing {
        Some(existing) if !existing.is_file() => {
            Sink::InPlace(File::options().write(true).open(path)?)
        }
        _ => {
            let path = names.last().map_or(path, PathBuf::as_path);
            Sink::Temporary(Temporary::create(path, is_private || existing.is_some(), force)?)
        }
    })
}

/// Whether writing to such a file destroys something, as writing to a pipe or a terminal does not.
fn holds_data(metadata: &Metadata) -> bool {
    #[cfg(unix)]
    if std::os::unix::fs::FileTypeExt::is_block_device(&metadata.file_type()) {
        return true;
    }
    metadata.is_file()
}
