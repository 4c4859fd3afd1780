//! A file that gets its name only when it is complete, and is otherwise removed.

use std::fs::{File, Metadata};
use std::io;
use std::path::{Path, PathBuf};

use tempfile::NamedTempFile;

use super::access;

pub struct Temporary {
    file: NamedTempFile,
    path: PathBuf,
    overwrite: bool,
}

impl Temporary {
    /// Makes the file that will be `path`. One that `is_private` is its owner's alone until then.
    #[cfg_attr(not(unix), expect(unused_variables))]
    pub fn create(path: &Path, is_private: bool, overwrite: bool) -> io::Result<Self> {
        let mut options = File::options();
        options.write(true).create_new(true);
        #[cfg(unix)]
        std::os::unix::fs::OpenOptionsExt::mode(
            &mut options,
            if is_private { 0o600 } else { 0o666 },
        );
        let create = |temporary: &Path| {
            #[cfg(unix)]
            crate::signals::remove_at_end(temporary);
            options.open(temporary)
        };
        let file = tempfile::Builder::new().prefix(".gfsst-").make_in(folder_of(path), create)?;
        Ok(Self { file, path: path.into(), overwrite })
    }

    pub fn file(&self) -> &File {
        self.file.as_file()
    }

    /// Takes the time, owner and mode of `original`, less any right that the file to be replaced denies.
    pub fn copy_metadata(&self, original: Option<&Metadata>) -> io::Result<()> {
        let replaced = self.overwrite.then(|| self.path.metadata().ok()).flatten();
        let timed =
            original.map_or(Ok(()), |original| self.file().set_modified(original.modified()?));
        access::set(self.file(), original, replaced.as_ref()).and(timed)
    }

    /// Gives the file its name. If `durable`, both are on disk on return.
    pub fn publish(self, durable: bool) -> io::Result<()> {
        let Self { file, path, overwrite } = self;
        if durable {
            file.as_file().sync_all()?;
        }
        if overwrite {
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

pub fn folder_of(path: &Path) -> &Path {
    path.parent().filter(|parent| !parent.as_os_str().is_empty()).unwrap_or(Path::new("."))
}
