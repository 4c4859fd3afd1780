//! A file or standard input, which must stay as it was when it was opened.

mod mapped;
mod stamp;

use std::fs::{self, File, Metadata};
use std::io::{self, IsTerminal, Read, Seek, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};

pub use self::mapped::{MIN_MAPPED_LEN, Mapped};
use self::stamp::Stamp;
use crate::args::Args;
use crate::names::printable;
use crate::stream::{self, STANDARD_STREAM};

pub fn is_stdin(path: &Path) -> bool {
    path.as_os_str() == STANDARD_STREAM
}

/// What messages call the input at `path`.
pub fn name(path: &Path) -> String {
    if is_stdin(path) { "standard input".into() } else { printable(path) }
}

pub struct Input {
    /// `None` for standard input.
    path: Option<PathBuf>,
    file: File,
    /// As it was on opening.
    metadata: Metadata,
    is_seekable: bool,
    is_link: bool,
}

impl Input {
    pub fn open(path: &Path) -> Result<Self> {
        let path = (!is_stdin(path)).then(|| path.to_owned());
        let is_link = path.as_deref().is_some_and(Path::is_symlink);
        let file = path.as_ref().map_or_else(|| stream::as_file(io::stdin()), File::open)?;
        let metadata = file.metadata()?;
        ensure!(!metadata.is_dir(), "is a directory; use -r for the files in it");
        let is_seekable = metadata.is_file() && (&file).stream_position().is_ok_and(|at| at == 0);
        Ok(Self { path, file, metadata, is_seekable, is_link })
    }

    pub fn open_compressed(args: &Args, path: &Path) -> Result<Self> {
        let input = Self::open(path)?;
        ensure!(
            args.force || !input.file.is_terminal(),
            "will not read compressed data from a terminal; use -f to force, or --help"
        );
        Ok(input)
    }

    /// `None` for standard input.
    pub fn path(&self) -> Option<&Path> {
        self.path.as_deref()
    }

    #[cfg(unix)]
    pub fn file(&self) -> &File {
        &self.file
    }

    /// Whether what is read from it is gone, as from a pipe.
    #[cfg(unix)]
    pub fn is_stream(&self) -> bool {
        !self.metadata.is_file()
    }

    /// The file and its metadata, if the input is a named regular file.
    pub fn regular(&self) -> Option<(&File, &Metadata)> {
        (self.path.is_some() && self.metadata.is_file()).then_some((&self.file, &self.metadata))
    }

    /// The file, if it can be read at any offset and the input is all of it.
    pub fn seekable(&self) -> Option<&File> {
        self.is_seekable.then_some(&self.file)
    }

    /// Fails if what has been read so far may not be what the file held on opening.
    pub fn check_unchanged(&self) -> io::Result<()> {
        if !self.metadata.is_file() {
            return Ok(());
        }
        let (then, now) = (Stamp::of(&self.metadata), Stamp::of(&self.file.metadata()?));
        let has_moved = || {
            let named =
                |path: &Path| path.metadata().is_ok_and(|m| Stamp::of(&m).is_same_file(&now));
            self.path().is_some_and(|path| !named(path))
        };
        if then.has_same_contents(&now, has_moved) {
            return Mapped::check_none_lost();
        }
        Err(io::Error::other("the file changed while it was read"))
    }

    /// `sink`, behind a check before each write, so that nothing made from a changed file gets out.
    pub fn guard<W: Write>(&self, sink: W) -> Guarded<'_, W> {
        Guarded { input: self, sink }
    }

    /// Whether the input's name was that of a regular file, and not of a link to one.
    pub fn is_removable(&self) -> bool {
        self.regular().is_some() && !self.is_link
    }

    /// Removes the input, if its name still holds exactly the file that was opened.
    pub fn remove(&self) -> Result<()> {
        let path = self.path().context("standard input cannot be removed")?;
        let now = path.symlink_metadata().context("cannot remove")?;
        ensure!(
            Stamp::of(&now) == Stamp::of(&self.metadata),
            "kept, since it changed or was replaced after it was opened"
        );
        fs::remove_file(path).context("cannot remove")
    }
}

impl Read for &Input {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        (&self.file).read(buffer)
    }
}

pub struct Guarded<'a, W> {
    input: &'a Input,
    sink: W,
}

impl<W: Write> Write for Guarded<'_, W> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.input.check_unchanged()?;
        self.sink.write_all(bytes).map(|()| bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        self.sink.flush()
    }
}
