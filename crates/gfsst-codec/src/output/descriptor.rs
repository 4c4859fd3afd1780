//! Names such as `/dev/fd/3`, which stand for a file that is open already.

use std::fs::File;
use std::io;
use std::os::fd::{FromRawFd, RawFd};
use std::path::Path;

use super::folder_of;

/// Opens `path` if it is such a name, to write after what is there.
pub fn open(path: &Path) -> Option<io::Result<File>> {
    let descriptor: RawFd = path.file_name()?.to_str()?.parse().ok()?;
    let folder = folder_of(path).canonicalize().ok().filter(|folder| folder.ends_with("fd"))?;
    let ours = Path::new("/proc/self").canonicalize().unwrap_or("/dev/fd".into());
    if folder.starts_with(ours) {
        return Some(duplicate(descriptor));
    }
    folder.starts_with("/proc").then(|| File::options().append(true).open(path))
}

/// Unlike opening the name, this shares the position with the shell, and works on a socket.
fn duplicate(descriptor: RawFd) -> io::Result<File> {
    // SAFETY: a number that is not open only makes the call fail, and a copy is ours alone.
    unsafe {
        match libc::fcntl(descriptor, libc::F_DUPFD_CLOEXEC, 0) {
            -1 => Err(io::Error::last_os_error()),
            copy => Ok(File::from_raw_fd(copy)),
        }
    }
}
