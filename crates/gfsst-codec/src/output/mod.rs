//! The rules for writing to a named file, so that a failure never costs what the name held before.
//!
//! A regular file is written under a temporary name and renamed once it is complete. A pipe, a
//! device or a name such as `/dev/stdout` cannot be replaced, so it is written in place.

mod access;
#[cfg(target_os = "linux")]
mod acl;
#[cfg(unix)]
mod descriptor;
mod temporary;

use std::fs::{File, Metadata};
use std::io::{self, ErrorKind};
use std::iter::successors;
use std::path::{Path, PathBuf};

use self::temporary::Temporary;

/// As many links in a row as any system follows.
const MAX_LINKS: usize = 64;

/// What a caller decides about an [`OutputFile`].
#[derive(Clone, Copy)]
pub struct OutputOptions {
    /// Whether a file that exists may be replaced.
    pub overwrite: bool,
    /// Whether a link is followed, as the shell's `>` follows it. Otherwise the link is replaced.
    pub follow_links: bool,
    /// Whether only its owner may read the file until [`OutputFile::copy_metadata`] sets its mode.
    pub is_private: bool,
    /// Is told each temporary name before the file is made, so that a signal handler can remove it.
    pub on_temporary: fn(&Path),
}

impl OutputOptions {
    /// Those of [`replace_file`].
    pub const REPLACE: Self =
        Self { overwrite: true, follow_links: true, is_private: false, on_temporary: |_| () };
}

/// An output that is being written. If it is dropped, the name keeps what it held.
pub struct OutputFile(Destination);

enum Destination {
    InPlace(File),
    Temporary(Temporary),
}

impl OutputFile {
    /// Opens the output at `path`. Without `overwrite`, a file there gives `AlreadyExists`.
    pub fn create(path: &Path, options: OutputOptions) -> io::Result<Self> {
        let OutputOptions { overwrite, follow_links, .. } = options;
        let existing = match path.metadata() {
            Err(error)
                if error.kind() != ErrorKind::NotFound && (follow_links || !path.is_symlink()) =>
            {
                return Err(error);
            }
            existing => existing.ok(),
        };
        if existing.as_ref().is_some_and(Metadata::is_dir) {
            return Err(io::Error::new(ErrorKind::IsADirectory, "it is a directory"));
        }
        if let Some(file) = follow_links.then(|| open_descriptor(path)).flatten() {
            return file.map(Self::in_place);
        }
        let is_stream = follow_links && existing.as_ref().is_some_and(|file| !holds_data(file));
        if !overwrite && !is_stream && path.symlink_metadata().is_ok() {
            return Err(io::Error::new(ErrorKind::AlreadyExists, "it already exists"));
        }
        if existing.as_ref().is_some_and(|existing| !existing.is_file()) {
            return File::options().write(true).open(path).map(Self::in_place);
        }
        let target = if follow_links { names_of(path).last() } else { None };
        let is_private = options.is_private || existing.is_some();
        let options = OutputOptions { is_private, ..options };
        let temporary = Temporary::create(target.as_deref().unwrap_or(path), options)?;
        Ok(Self(Destination::Temporary(temporary)))
    }

    /// An output that is open already, such as standard output.
    pub fn in_place(file: File) -> Self {
        Self(Destination::InPlace(file))
    }

    /// The file to write to.
    pub fn file(&self) -> &File {
        match &self.0 {
            Destination::InPlace(file) => file,
            Destination::Temporary(temporary) => temporary.file(),
        }
    }

    /// Whether the output gets its name only from [`Self::publish`].
    pub fn is_temporary(&self) -> bool {
        matches!(self.0, Destination::Temporary(_))
    }

    /// Gives a new file the time, owner and permissions of `original`, or with none the owner of the
    /// file that it replaces. It gets no permission that the replaced file lacked.
    pub fn copy_metadata(&self, original: Option<(&File, &Metadata)>) -> io::Result<()> {
        match &self.0 {
            Destination::InPlace(_) => Ok(()),
            Destination::Temporary(temporary) => temporary.copy_metadata(original),
        }
    }

    /// Ends the output at `path` as [`replace_file`] does.
    pub fn finish_replacing(self, path: &Path) -> io::Result<()> {
        // Some file systems have no modes. The file then stays private, which harms no data.
        if let Err(error) = self.copy_metadata(None) {
            tracing::warn!("cannot set the mode of {}: {error}", path.display());
        }
        self.publish(true)
    }

    /// Gives a new file its name. If `durable`, the file and its name are on disk on return.
    pub fn publish(self, durable: bool) -> io::Result<()> {
        match self.0 {
            Destination::InPlace(_) => Ok(()),
            Destination::Temporary(temporary) => temporary.publish(durable),
        }
    }
}

/// Puts what `write` writes at `path`, as `gfsst -f -o PATH` would, and syncs it to disk.
pub fn replace_file(path: &Path, write: impl FnOnce(&File) -> io::Result<()>) -> io::Result<()> {
    let output = OutputFile::create(path, OutputOptions::REPLACE)?;
    write(output.file())?;
    output.finish_replacing(path)
}

/// Opens `path` if it is, or links to, the name of a file that is open already, like `/dev/stdout`.
#[cfg_attr(not(unix), expect(unused_variables))]
pub fn open_descriptor(path: &Path) -> Option<io::Result<File>> {
    #[cfg(unix)]
    return names_of(path).find_map(|name| descriptor::open(&name));
    #[cfg(not(unix))]
    None
}

/// `path`, and then the target of each link on the way to its file.
fn names_of(path: &Path) -> impl Iterator<Item = PathBuf> {
    let follow = |link: &PathBuf| Some(folder_of(link).join(link.read_link().ok()?));
    successors(Some(path.into()), follow).take(MAX_LINKS)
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
