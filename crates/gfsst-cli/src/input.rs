//! A file or standard input.

use std::fs::{File, Metadata};
use std::io::{self, IsTerminal, Read};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use memmap2::{Mmap, MmapOptions};
use same_file::Handle;

use crate::STANDARD_STREAM;
use crate::args::Args;

/// What messages call the input at `path`.
pub fn name(path: &Path) -> String {
    if path == Path::new(STANDARD_STREAM) { "standard input".into() } else { printable(path) }
}

/// `path` with any control characters escaped, so that it cannot drive a terminal.
pub fn printable(path: &Path) -> String {
    let escape = |c: char| if c.is_control() { c.escape_default().to_string() } else { c.into() };
    path.to_string_lossy().chars().map(escape).collect()
}

pub enum Input {
    Stdin,
    Named { path: PathBuf, file: File, metadata: Box<Metadata> },
}

impl Input {
    pub fn open(path: &Path) -> Result<Self> {
        if path == Path::new(STANDARD_STREAM) {
            return Ok(Self::Stdin);
        }
        let file = File::open(path)?;
        let metadata = Box::new(file.metadata()?);
        ensure!(!metadata.is_dir(), "is a directory");
        Ok(Self::Named { path: path.into(), file, metadata })
    }

    pub fn open_compressed(args: &Args, path: &Path) -> Result<Self> {
        let input = Self::open(path)?;
        let is_terminal = match &input {
            Self::Stdin => io::stdin().is_terminal(),
            Self::Named { file, .. } => file.is_terminal(),
        };
        ensure!(
            args.force || !is_terminal,
            "will not read compressed data from a terminal; use -f to force, or --help"
        );
        Ok(input)
    }

    /// The file and its metadata, if the input is a named regular file.
    pub fn regular(&self) -> Option<(&File, &Metadata)> {
        match self {
            Self::Named { file, metadata, .. } if metadata.is_file() => Some((file, metadata)),
            _ => None,
        }
    }

    /// What tells this input from other files, whatever their names.
    pub fn identity(&self) -> io::Result<Handle> {
        match self {
            Self::Stdin => Handle::stdin(),
            Self::Named { file, .. } => Handle::from_file(file.try_clone()?),
        }
    }

    /// The input as a file that can be read at any offset. A pipe is copied to a temporary one.
    pub fn to_seekable(&self) -> Result<File> {
        match self.regular() {
            Some((file, _)) => Ok(file.try_clone()?),
            None => self.to_temporary(),
        }
    }

    /// Copies the input to a file that has no name.
    pub fn to_temporary(&self) -> Result<File> {
        let mut copy = tempfile::tempfile().context("cannot make a temporary file")?;
        io::copy(&mut &*self, &mut copy).context("cannot copy to a temporary file")?;
        Ok(copy)
    }
}

impl Read for &Input {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        match self {
            Input::Stdin => io::stdin().read(buffer),
            Input::Named { file, .. } => Read::read(&mut &*file, buffer),
        }
    }
}

/// Maps `len` bytes of `file`, which has them, from `offset` on.
pub fn map(file: &File, offset: u64, len: usize) -> io::Result<Mmap> {
    // SAFETY: the map is only read, and the manual asks that an input not be rewritten or shortened
    // while it is compressed, which no program that maps files can prevent.
    unsafe { MmapOptions::new().offset(offset).len(len).map(file) }
}
