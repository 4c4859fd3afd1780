//! A stream or device that is written in place, or a file that gets its name when it is complete.

mod access;
#[cfg(unix)]
mod descriptor;
mod target;
mod temporary;

use std::fs::{File, Metadata};
use std::io::{self, IsTerminal, Write};

use anyhow::{Result, ensure};

pub use self::target::Target;
use self::temporary::Temporary;
use crate::args::Args;
use crate::stream;

/// Linux backs longer writes to a file with larger pages, which a virtual machine often has to
/// fetch from its host first, at several times the cost of the write.
const FILE_WRITE_LEN: usize = 32 << 10;

pub struct Output {
    name: String,
    sink: Sink,
    max_write_len: usize,
    len: u64,
}

enum Sink {
    Stdout(File),
    /// A device, a pipe, or a file that was open already.
    InPlace(File),
    Temporary(Temporary),
}

impl Output {
    fn new(name: String, sink: Sink) -> io::Result<Self> {
        let is_file = sink.file().metadata()?.is_file();
        let max_write_len = if is_file { FILE_WRITE_LEN } else { usize::MAX };
        Ok(Self { name, sink, max_write_len, len: 0 })
    }

    pub fn stdout() -> io::Result<Self> {
        Self::new(Target::Stdout.name(), Sink::Stdout(stream::as_file(io::stdout())?))
    }

    pub fn is_stdout(&self) -> bool {
        matches!(self.sink, Sink::Stdout(_))
    }

    /// Whether the output will be a regular file of its own.
    pub fn is_file(&self) -> bool {
        matches!(self.sink, Sink::Temporary(_))
    }

    pub fn is_terminal(&self) -> bool {
        self.sink.file().is_terminal()
    }

    /// Refuses to go on if compressed data would land on a terminal unasked.
    pub fn for_compressed(self, args: &Args) -> Result<Self> {
        ensure!(
            args.force || !self.is_terminal(),
            "will not write compressed data to a terminal; use -f to force, or --help"
        );
        Ok(self)
    }

    /// Completes the output, and returns its length. A file takes the mode and time of `original`,
    /// and if `durable`, is on disk under its name on return.
    pub fn commit(self, original: Option<&Metadata>, durable: bool) -> Result<u64> {
        if let Sink::Temporary(temporary) = self.sink {
            if let Err(error) = temporary.copy_metadata(original) {
                tracing::warn!("gfsst: cannot set the mode and time of {}: {error}", self.name);
            }
            temporary.publish(durable).map_err(|error| naming(&self.name, error))?;
        }
        Ok(self.len)
    }
}

impl Write for Output {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let to_next_edge = self.max_write_len - self.len as usize % self.max_write_len;
        let bytes = &bytes[..bytes.len().min(to_next_edge)];
        let len = self.sink.file().write(bytes).map_err(|error| naming(&self.name, error))?;
        self.len += len as u64;
        Ok(len)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl Sink {
    fn file(&self) -> &File {
        match self {
            Self::Stdout(file) | Self::InPlace(file) => file,
            Self::Temporary(temporary) => temporary.file(),
        }
    }
}

fn naming(name: &str, error: io::Error) -> io::Error {
    io::Error::new(error.kind(), format!("cannot write {name}: {error}"))
}
