//! Standard output, a device, or a file that gets its name only when it is complete.

use std::fs::{self, File, Metadata};
use std::io::{self, IsTerminal, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use same_file::Handle;
use tempfile::NamedTempFile;

use crate::STANDARD_STREAM;
use crate::args::Args;
use crate::input::{Input, printable};

/// Linux backs longer writes to a file with larger pages, which a virtual machine often has to
/// fetch from its host first, at several times the cost of the write.
const FILE_WRITE_LEN: usize = 32 << 10;

/// Where output is to go.
pub enum Target {
    Stdout,
    Path(PathBuf),
}

impl Target {
    /// What `-o` or `-c` says, or else `default`.
    pub fn choose(args: &Args, default: impl FnOnce() -> Result<Self>) -> Result<Self> {
        match &args.output {
            Some(path) if path != Path::new(STANDARD_STREAM) => Ok(Self::Path(path.clone())),
            None if !args.stdout => default(),
            _ => Ok(Self::Stdout),
        }
    }

    /// Fails if writing here would destroy `input`, under any of its names.
    pub fn refuse(&self, input: &Input) -> Result<()> {
        let handle = match self {
            Self::Stdout => Handle::stdout().ok(),
            // Opening a pipe just to identify it could wait for ever.
            Self::Path(path) if path.metadata().is_ok_and(|metadata| holds_data(&metadata)) => {
                Handle::from_path(path).ok()
            }
            Self::Path(_) => None,
        };
        let is_input = handle.is_some_and(|output| {
            output.as_file().metadata().is_ok_and(|metadata| holds_data(&metadata))
                && input.identity().is_ok_and(|input| input == output)
        });
        ensure!(!is_input, "the output is the input itself");
        Ok(())
    }

    /// Opens the output. A new file that `is_private` waits for the mode of its input.
    pub fn open(&self, args: &Args, is_private: bool) -> Result<Output> {
        let Self::Path(path) = self else { return Ok(Output::stdout()?) };
        let name = printable(path);
        let sink =
            Sink::at(args, path, is_private).with_context(|| format!("cannot write {name}"))?;
        Ok(Output::new(name, sink)?)
    }
}

pub struct Output {
    name: String,
    sink: Sink,
    max_write_len: usize,
    len: u64,
}

enum Sink {
    Stdout(File),
    /// A device or a pipe, which is written in place.
    Device(File),
    Temporary {
        file: NamedTempFile,
        path: PathBuf,
        overwrite: bool,
    },
}

impl Output {
    fn new(name: String, sink: Sink) -> io::Result<Self> {
        let is_file = sink.file().metadata()?.is_file();
        let max_write_len = if is_file { FILE_WRITE_LEN } else { usize::MAX };
        Ok(Self { name, sink, max_write_len, len: 0 })
    }

    pub fn stdout() -> io::Result<Self> {
        // As a plain file, it does not cut writes at newlines.
        #[cfg(not(windows))]
        let copy = std::os::fd::AsFd::as_fd(&io::stdout()).try_clone_to_owned()?;
        #[cfg(windows)]
        let copy = std::os::windows::io::AsHandle::as_handle(&io::stdout()).try_clone_to_owned()?;
        Self::new("standard output".into(), Sink::Stdout(copy.into()))
    }

    pub fn is_stdout(&self) -> bool {
        matches!(self.sink, Sink::Stdout(_))
    }

    /// Whether the output will be a regular file.
    pub fn is_file(&self) -> bool {
        matches!(self.sink, Sink::Temporary { .. })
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
        if let Sink::Temporary { file, path, overwrite } = self.sink {
            if let Some(original) = original
                && let Err(error) = copy_metadata(original, file.as_file())
            {
                tracing::warn!("gfsst: cannot set the mode and time of {}: {error}", self.name);
            }
            publish(file, &path, overwrite, durable).map_err(|error| naming(&self.name, error))?;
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
            Self::Stdout(file) | Self::Device(file) => file,
            Self::Temporary { file, .. } => file.as_file(),
        }
    }

    fn at(args: &Args, path: &Path, is_private: bool) -> Result<Self> {
        let is_chosen = args.output.is_some();
        let existing = path.metadata().ok();
        match &existing {
            Some(existing) if existing.is_dir() => bail!("it is a directory"),
            Some(existing) if is_chosen && !holds_data(existing) => {}
            _ => ensure!(
                args.force || path.symlink_metadata().is_err(),
                "it already exists; use -f to overwrite"
            ),
        }
        let path = match existing {
            Some(existing) if !existing.is_file() => {
                return Ok(Self::Device(File::options().write(true).open(path)?));
            }
            // A link that the user named, such as /dev/stdout, is followed and not replaced.
            Some(_) if is_chosen => path.canonicalize()?,
            _ => path.into(),
        };
        Ok(Self::Temporary { file: create_beside(&path, is_private)?, path, overwrite: args.force })
    }
}

fn naming(name: &str, error: io::Error) -> io::Error {
    io::Error::new(error.kind(), format!("cannot write {name}: {error}"))
}

#[cfg_attr(not(unix), expect(unused_variables))]
fn create_beside(path: &Path, is_private: bool) -> io::Result<NamedTempFile> {
    let mut options = File::options();
    options.write(true).create_new(true);
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, if is_private { 0o600 } else { 0o666 });
    let create = |temporary: &Path| options.open(temporary);
    let file = tempfile::Builder::new().prefix(".gfsst-").make_in(folder_of(path), create)?;
    #[cfg(unix)]
    crate::signals::remove_on_signal(file.path());
    Ok(file)
}

/// Gives the temporary `file` its name.
fn publish(file: NamedTempFile, path: &Path, overwrite: bool, durable: bool) -> io::Result<()> {
    if durable {
        file.as_file().sync_all()?;
    }
    if overwrite {
        file.persist(path)?
    } else {
        file.persist_noclobber(path)?
    };
    if durable && cfg!(unix) {
        File::open(folder_of(path))?.sync_all()?;
    }
    Ok(())
}

fn copy_metadata(original: &Metadata, file: &File) -> io::Result<()> {
    let permissions = original.permissions();
    #[cfg(unix)]
    let permissions = {
        use std::os::unix::fs::{MetadataExt, PermissionsExt, fchown};
        // Only root may give a file away. Another group must not gain the original group's rights.
        let _ = fchown(file, Some(original.uid()), None);
        let mask = if fchown(file, None, Some(original.gid())).is_ok() { 0o777 } else { 0o707 };
        fs::Permissions::from_mode(permissions.mode() & mask)
    };
    file.set_modified(original.modified()?)?;
    file.set_permissions(permissions)
}

fn folder_of(path: &Path) -> &Path {
    path.parent().filter(|parent| !parent.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

/// Whether writing to such a file destroys something, as writing to a pipe or a terminal does not.
fn holds_data(metadata: &Metadata) -> bool {
    #[cfg(unix)]
    if std::os::unix::fs::FileTypeExt::is_block_device(&metadata.file_type()) {
        return true;
    }
    metadata.is_file()
}
