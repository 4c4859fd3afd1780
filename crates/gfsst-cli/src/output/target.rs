//! Where output is to go, and whether it may.

use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use anyhow::{Result, bail};
use gfsst_codec::output::{OutputFile, OutputOptions};

use super::Output;
use crate::args::Args;
use crate::files::Files;
use crate::identity::FileId;
use crate::input;
use crate::names::printable;
use crate::stream::STANDARD_STREAM;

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
        let options = OutputOptions {
            overwrite: args.force,
            follow_links: matches!(self, Self::Chosen(_)),
            is_private,
            #[cfg(unix)]
            on_temporary: crate::signals::remove_at_end,
            #[cfg(not(unix))]
            on_temporary: |_| (),
        };
        match OutputFile::create(path, options) {
            Ok(sink) => Ok(Output::new(self.name(), sink)?),
            Err(error) if error.kind() == ErrorKind::AlreadyExists => {
                bail!("cannot write {}: {error}; use -f to overwrite", self.name())
            }
            Err(error) => bail!("cannot write {}: {error}", self.name()),
        }
    }
}
