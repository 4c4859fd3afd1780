//! A stream or device that is written in place, or a file that gets its name when it is complete.

mod target;

use std::fs::{File, Metadata};
use std::io::{self, IsTerminal, Write};

use anyhow::{Result, ensure};
use gfsst_codec::output::OutputFile;

pub use self::target::Target;
use crate::args::Args;
use crate::stream;

/// Linux backs longer writes to a file with larger pages, which a virtual machine often has to
/// fetch from its host first, at several times the cost of the write.
const FILE_WRITE_LEN: usize = 32 << 10;

pub struct Output {
    name: String,
    sink: OutputFile,
    is_stdout: bool,
    /// Whether the sink is a regular file, its own or one that was open already.
    is_on_disk: bool,
    len: u64,
}

impl Output {
    fn new(name: String, sink: OutputFile) -> io::Result<Self> {
        let is_on_disk = sink.file().metadata()?.is_file();
        Ok(Self { name, sink, is_stdout: false, is_on_disk, len: 0 })
    }

    pub fn stdout() -> io::Result<Self> {
        let sink = OutputFile::in_place(stream::as_file(io::stdout())?);
        Ok(Self { is_stdout: true, ..Self::new(Target::Stdout.name(), sink)? })
    }

    pub fn is_stdout(&self) -> bool {
        self.is_stdout
    }

    /// Whether the output will be a regular file of its own.
    pub fn is_file(&self) -> bool {
        self.sink.is_temporary()
    }

    /// Whether a write can wait for another program.
    #[cfg(unix)]
    pub fn can_block(&self) -> bool {
        !self.is_on_disk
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
    pub fn commit(self, original: Option<(&File, &Metadata)>, durable: bool) -> Result<u64> {
        if let Err(error) = self.sink.copy_metadata(original) {
            tracing::warn!("gfsst: cannot set the mode and time of {}: {error}", self.name);
        }
        self.sink.publish(durable).map_err(|error| naming(&self.name, error))?;
        Ok(self.len)
    }
}

impl Write for Output {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let max_len = if self.is_on_disk { FILE_WRITE_LEN } else { usize::MAX };
        let to_next_edge = max_len - self.len as usize % max_len;
        let bytes = &bytes[..bytes.len().min(to_next_edge)];
        let len = self.sink.file().write(bytes).map_err(|error| naming(&self.name, error))?;
        self.len += len as u64;
        Ok(len)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

fn naming(name: &str, error: io::Error) -> io::Error {
    io::Error::new(error.kind(), format!("cannot write {name}: {error}"))
}
