//! The last steps of a command that cannot go on. They allocate nothing and take no lock.

use std::ffi::{CString, c_char};
use std::fmt::Arguments;
use std::io::{Cursor, Write};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::ptr;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicPtr};
use std::time::Duration;

/// The latest temporary file's path, or null.
static TEMPORARY: AtomicPtr<c_char> = AtomicPtr::new(ptr::null_mut());
static IS_ENDING: AtomicBool = AtomicBool::new(false);

/// Has [`clean_up`] remove `temporary`, in place of the file named before.
pub fn remove_at_end(temporary: &Path) {
    let path = CString::new(temporary.as_os_str().as_bytes());
    let earlier = TEMPORARY.swap(path.map_or(ptr::null_mut(), CString::into_raw), SeqCst);
    if !earlier.is_null() && !IS_ENDING.load(SeqCst) {
        // SAFETY: it came from `into_raw`, and a clean-up that starts now sees only the new path.
        drop(unsafe { CString::from_raw(earlier) });
    }
}

/// Removes the temporary file, and gives the `cause`. Of several threads, the first has its way.
pub(super) fn clean_up(cause: Option<Arguments>) {
    let is_first = !IS_ENDING.swap(true, SeqCst);
    let temporary = TEMPORARY.load(SeqCst);
    if !temporary.is_null() {
        // SAFETY: the call is async-signal-safe, and no path is freed once `IS_ENDING` is set.
        unsafe { libc::unlink(temporary) };
    }
    if !is_first {
        // The first may be this thread, which a signal has interrupted, so the wait has a limit.
        std::thread::sleep(Duration::from_secs(1));
    } else if let Some(cause) = cause {
        let mut line = Cursor::new([0; 128]);
        let _ = writeln!(line, "gfsst: {cause}");
        say(&line.get_ref()[..line.position() as usize]);
    }
}

/// Ends the command as one that has failed.
pub(super) fn fail(cause: Arguments) -> ! {
    clean_up(Some(cause));
    // SAFETY: this ends the process, and runs none of its code.
    unsafe { libc::_exit(crate::report::failure_code().into()) }
}

/// Writes to standard error unless that would wait: a full pipe must not keep the command alive.
fn say(line: &[u8]) {
    let mut stderr = libc::pollfd { fd: libc::STDERR_FILENO, events: libc::POLLOUT, revents: 0 };
    // SAFETY: both calls are async-signal-safe, and are given live memory of the stated size.
    unsafe {
        if libc::poll(&mut stderr, 1, 0) == 1 && stderr.revents == libc::POLLOUT {
            libc::write(stderr.fd, line.as_ptr().cast(), line.len());
        }
    }
}
