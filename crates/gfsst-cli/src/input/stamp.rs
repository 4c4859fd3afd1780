//! What a file's metadata says about whether it has changed.

use std::fs::Metadata;
use std::time::SystemTime;

/// Equal stamps mean the same file, untouched.
#[derive(PartialEq, Eq)]
pub struct Stamp {
    len: u64,
    modified: Option<SystemTime>,
    inode: Inode,
}

/// What only Unix records.
#[derive(Default, PartialEq, Eq)]
struct Inode {
    device_and_number: (u64, u64),
    links: u64,
    /// Unlike the modification time, a writer cannot set this back.
    changed: (i64, i64),
}

impl Stamp {
    pub fn of(metadata: &Metadata) -> Self {
        #[cfg(unix)]
        let inode = {
            use std::os::unix::fs::MetadataExt;
            Inode {
                device_and_number: (metadata.dev(), metadata.ino()),
                links: metadata.nlink(),
                changed: (metadata.ctime(), metadata.ctime_nsec()),
            }
        };
        #[cfg(not(unix))]
        let inode = Inode::default();
        Self { len: metadata.len(), modified: metadata.modified().ok(), inode }
    }

    pub fn is_same_file(&self, other: &Self) -> bool {
        self.inode.device_and_number == other.inode.device_and_number
    }

    /// Whether a file with this stamp still has its bytes `later`.
    ///
    /// Renaming, linking and unlinking move the change time too, and do a reader no harm.
    pub fn has_same_contents(&self, later: &Self, has_moved: impl Fn() -> bool) -> bool {
        let (then, now) = (&self.inode, &later.inode);
        (self.len, self.modified) == (later.len, later.modified)
            && (then.changed == now.changed || then.links != now.links || has_moved())
    }
}
