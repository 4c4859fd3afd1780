//! Ends on signals as other Unix filters do, leaving no temporary file.

use std::ffi::{CString, c_char, c_int};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::ptr;
use std::sync::atomic::{AtomicPtr, Ordering};

/// The latest temporary file's path, or null. Each is leaked, so the handler can never see it freed.
static TEMPORARY: AtomicPtr<c_char> = AtomicPtr::new(ptr::null_mut());

pub fn install() {
    // SAFETY: the handler is safe at any moment, and nothing else in the process handles signals.
    unsafe {
        // Rust ignores it, which would make a reader that has seen enough into an error message.
        libc::signal(libc::SIGPIPE, libc::SIG_DFL);
        for signal in [libc::SIGHUP, libc::SIGINT, libc::SIGTERM, libc::SIGXFSZ] {
            // One that is ignored, as under nohup, stays so.
            if libc::signal(signal, libc::SIG_IGN) != libc::SIG_IGN {
                libc::signal(signal, remove_and_end as extern "C" fn(c_int) as libc::sighandler_t);
            }
        }
    }
}

pub fn remove_on_signal(temporary: &Path) {
    if let Ok(path) = CString::new(temporary.as_os_str().as_bytes()) {
        TEMPORARY.store(path.into_raw(), Ordering::Release);
    }
}

/// Works in the handler itself. Ctrl-C also ends the command that feeds us, so a helper thread would
/// race with our taking the short input for all of it.
extern "C" fn remove_and_end(signal: c_int) {
    let temporary = TEMPORARY.load(Ordering::Acquire);
    // SAFETY: these calls are async-signal-safe, and a path that is not null is a live C string.
    unsafe {
        if !temporary.is_null() {
            libc::unlink(temporary);
        }
        libc::signal(signal, libc::SIG_DFL);
        libc::raise(signal);
    }
}
