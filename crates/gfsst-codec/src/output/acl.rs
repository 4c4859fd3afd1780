//! Linux's access control lists. With one, the group's bits of a mode are only a mask, so a copy of
//! the mode alone could grant what the list denied.

use std::fs::File;
use std::path::Path;

use rustix::fs::{XattrFlags, fgetxattr, fremovexattr, fsetxattr, getxattr};

const NAME: &str = "system.posix_acl_access";
/// The most bytes that Linux allows an extended attribute.
const MAX_LEN: usize = 64 << 10;

/// Gives `file` the list of its `original`, or of the file that it `replaces`. Returns false if it
/// could not, or if those two differ; only its owner may then be given access.
///
/// A list also speaks of "the file's group", so it is copied only if the file `has_same_group`.
pub fn copy(
    file: &File,
    original: Option<&File>,
    replaced: Option<&Path>,
    has_same_group: bool,
) -> bool {
    let of_original = original.map(|original| read(|list| fgetxattr(original, NAME, list)));
    let of_replaced = replaced.map(|path| read(|list| getxattr(path, NAME, list)));
    match (of_original, of_replaced) {
        (Some(original), Some(replaced)) if original != replaced => false,
        (Some(Some(list)), _) | (_, Some(Some(list))) => {
            has_same_group && fsetxattr(file, NAME, &list, XattrFlags::empty()).is_ok()
        }
        // The folder may have given the new file a list, which the replaced one did not have.
        (_, Some(None)) => {
            _ = fremovexattr(file, NAME);
            true
        }
        _ => true,
    }
}

/// The list that `get` writes, or `None` if there is none or the file system has no such thing.
fn read(get: impl FnOnce(&mut [u8]) -> rustix::io::Result<usize>) -> Option<Vec<u8>> {
    let mut list = vec![0; MAX_LEN];
    let len = get(&mut list).ok()?;
    Some(list[..len].to_vec())
}
