//! Who may use a new file: no one who could not use its input, or the file that it replaces.

use std::fs::{File, Metadata};
use std::io;
use std::path::Path;

/// Sets the owner, group and mode of `file`. With no `original`, the mode starts from a `new_file`'s.
#[cfg(unix)]
pub fn set(
    file: &File,
    original: Option<(&File, &Metadata)>,
    replaced: Option<(&Path, &Metadata)>,
    new_file: impl FnOnce() -> io::Result<Metadata>,
) -> io::Result<()> {
    use std::os::unix::fs::{MetadataExt, PermissionsExt, fchown};

    #[cfg_attr(not(target_os = "linux"), expect(unused_variables))]
    let ((original_file, original), (replaced_path, replaced)) =
        (original.unzip(), replaced.unzip());
    let Some(model) = original.or(replaced) else { return Ok(()) };
    // Only root may give a file away, or to any group.
    let _ = fchown(file, None, Some(model.gid()));
    let group = file.metadata()?.gid();
    let granted = |limit: &Metadata| {
        // In another group, a user may pass from the group's rights to the others', or back.
        let shared = limit.mode() >> 3 & limit.mode() & 0o7;
        if limit.gid() == group {
            limit.mode()
        } else {
            limit.mode() & 0o700 | shared << 3 | shared
        }
    };
    let widest = if original.is_some() { 0o777 } else { 0o666 & new_file()?.mode() };
    let mode =
        original.into_iter().chain(replaced).fold(widest, |mode, limit| mode & granted(limit));
    #[cfg(target_os = "linux")]
    let mode = match super::acl::copy(file, original_file, replaced_path, model.gid() == group) {
        true => mode,
        false => mode & 0o700,
    };
    file.set_permissions(PermissionsExt::from_mode(mode))?;
    let _ = fchown(file, Some(model.uid()), None);
    Ok(())
}

#[cfg(not(unix))]
pub fn set(
    file: &File,
    original: Option<(&File, &Metadata)>,
    _: Option<(&Path, &Metadata)>,
    _: impl FnOnce() -> io::Result<Metadata>,
) -> io::Result<()> {
    original.map_or(Ok(()), |(_, original)| file.set_permissions(original.permissions()))
}
