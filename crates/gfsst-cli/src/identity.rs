//! Tells files apart, whatever their names.

use std::fs::File;
use std::path::Path;

/// A file or pipe: something in which what is written can be read. A terminal or socket has none.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct FileId(u64, u64);

#[cfg(unix)]
impl FileId {
    pub fn at(path: &Path) -> Option<Self> {
        Self::from_metadata(&path.metadata().ok()?)
    }

    pub fn of(file: &File) -> Option<Self> {
        Self::from_metadata(&file.metadata().ok()?)
    }

    fn from_metadata(metadata: &std::fs::Metadata) -> Option<Self> {
        use std::os::unix::fs::{FileTypeExt, MetadataExt};
        let kind = metadata.file_type();
        if kind.is_block_device() {
            // One disk may have several nodes.
            return Some(Self(u64::MAX, metadata.rdev()));
        }
        (kind.is_file() || kind.is_fifo()).then(|| Self(metadata.dev(), metadata.ino()))
    }
}

#[cfg(not(unix))]
impl FileId {
    pub fn at(path: &Path) -> Option<Self> {
        Self::of(&path.is_file().then(|| File::open(path))?.ok()?)
    }

    /// A handle keeps its file open, and there may be more inputs than can be open at once.
    pub fn of(file: &File) -> Option<Self> {
        use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
        let handle = same_file::Handle::from_file(file.try_clone().ok()?).ok()?;
        let hash = BuildHasherDefault::<DefaultHasher>::default().hash_one(handle);
        file.metadata().ok()?.is_file().then_some(Self(0, hash))
    }
}

impl FileId {
    pub fn of_stream(stream: impl crate::stream::Stream) -> Option<Self> {
        Self::of(&crate::stream::as_file(stream).ok()?)
    }
}
