//! A file that gets its name only when it is complete, and is otherwise removed.

use std::fs::{File, Metadata};
use std::io;
use std::path::{Path, PathBuf};

use tempfile::NamedTempFile;

use super::{OutputOptions, access, folder_of};

pub struct Temporary {
    file: NamedTempFile,
    path: PathBuf,
    options: OutputOptions,
}

impl Temporary {
    /// Makes the file that will be `path`.
    pub fn create(path: &Path, options: OutputOptions) -> io::Result<Self> {
        // Another thread may change the working directory before the file is renamed.
        let path = std::path::absolute(path)?;
        Ok(Self { file: create_beside(&path, options)?, path, options })
    }

    pub fn file(&self) -> &File {
        self.file.as_file()
    }

    /// Takes the time, owner and mode of `original`, less any right that the file to be replaced denies.
    pub fn copy_metadata(&self, original: Option<(&File, &Metadata)>) -> io::Result<()> {
        let replaced = self.options.overwrite.then(|| self.path.metadata().ok()).flatten();
        let timed =
            original.map_or(Ok(()), |(_, original)| self.file().set_modified(original.modified()?));
        // Reading the umask means setting it, which would race with other threads. An empty file
        // shows its effect instead.
        let new_file = || {
            let options = OutputOptions { is_private: false, ..self.options };
            let metadata =
                create_beside(&self.path, options).and_then(|new| new.as_file().metadata());
            (self.options.on_temporary)(self.file.path());
            metadata
        };
        let replaced = replaced.as_ref().map(|metadata| (&*self.path, metadata));
        access::set(self.file(), original, replaced, new_file).and(timed)
    }

    /// Gives the file its name. If `durable`, both are on disk on return.
    pub fn publish(self, durable: bool) -> io::Result<()> {
        let Self { file, path, options } = self;
        if durable {
            file.as_file().sync_all()?;
        }
        if options.overwrite {
            file.persist(&path)?
        } else {
            file.persist_noclobber(&path)?
        };
        if durable && cfg!(unix) {
            File::open(folder_of(&path))?.sync_all()?;
        }
        Ok(())
    }
}

/// Makes an empty file with a hidden, random name in the folder of `path`.
fn create_beside(path: &Path, options: OutputOptions) -> io::Result<NamedTempFile> {
    let mut new_file = File::options();
    new_file.write(true).create_new(true);
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(
        &mut new_file,
        if options.is_private { 0o600 } else { 0o666 },
    );
    tempfile::Builder::new().prefix(".gfsst-").make_in(folder_of(path), |temporary| {
        (options.on_temporary)(temporary);
        new_file.open(temporary)
    })
}
