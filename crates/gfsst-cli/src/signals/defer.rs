//! Puts off the end that a signal asks for, until what was read from a pipe has been written.
//!
//! Input from a pipe exists nowhere else, and compression holds up to a segment of it.

use std::ffi::c_int;
use std::fs::File;
use std::io::{self, PipeReader, Read};
use std::os::fd::{AsRawFd, IntoRawFd};
use std::sync::OnceLock;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicI32};

use libc::{SIGALRM, SIGHUP, SIGINT, SIGPIPE, SIGTERM, SIGUSR1, SIGUSR2};

/// The signals that ask for an orderly end. `SIGQUIT` and the faults still end the command at once.
const DEFERRED: [c_int; 6] = [SIGHUP, SIGINT, SIGTERM, SIGUSR1, SIGUSR2, SIGALRM];
/// How long a reader of the output that has stalled can keep the command alive.
const GRACE_SECONDS: u32 = 5;

/// [`OFF`], [`WAITING`], or the signal that has come.
static STATE: AtomicI32 = AtomicI32::new(OFF);
const OFF: c_int = 0;
const WAITING: c_int = -1;
static OUTPUT_CAN_BLOCK: AtomicBool = AtomicBool::new(false);

/// A pipe by which the handler, on whichever thread it runs, wakes the one that waits for input.
static WAKE_READER: OnceLock<PipeReader> = OnceLock::new();
static WAKE_WRITER: AtomicI32 = AtomicI32::new(-1);

/// An input whose reads fail once a signal has come. Dropping it lets that signal end the command.
pub struct Deferring<'a> {
    input: &'a File,
    /// `None` where a signal loses nothing, and so is not put off.
    wake: Option<&'static PipeReader>,
}

impl<'a> Deferring<'a> {
    /// Signals are put off only if they `could_lose_data`, and not for long if the `output_can_block`.
    pub fn start(
        input: &'a File,
        could_lose_data: bool,
        output_can_block: bool,
    ) -> io::Result<Self> {
        if !could_lose_data {
            return Ok(Self { input, wake: None });
        }
        if WAKE_READER.get().is_none() {
            let (reader, writer) = io::pipe()?;
            WAKE_WRITER.store(writer.into_raw_fd(), SeqCst);
            WAKE_READER.get_or_init(|| reader);
        }
        OUTPUT_CAN_BLOCK.store(output_can_block, SeqCst);
        STATE.store(WAITING, SeqCst);
        Ok(Self { input, wake: WAKE_READER.get() })
    }
}

impl Read for &Deferring<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let mut input = self.input;
        let Some(wake) = self.wake else { return input.read(buffer) };
        let mut ends = [input.as_raw_fd(), wake.as_raw_fd()].map(|fd| libc::pollfd {
            fd,
            events: libc::POLLIN,
            revents: 0,
        });
        // SAFETY: the array is live, and has the stated length.
        while unsafe { libc::poll(ends.as_mut_ptr(), 2, -1) } < 0 {
            let error = io::Error::last_os_error();
            if error.kind() != io::ErrorKind::Interrupted {
                return Err(error);
            }
        }
        let has_signal = || STATE.load(SeqCst) > 0;
        match if has_signal() { 0 } else { input.read(buffer)? } {
            // Ctrl-C also ends the program that feeds us, and that is not the end of the data.
            0 if has_signal() => Err(io::Error::other("a signal ended the input")),
            len => Ok(len),
        }
    }
}

impl Drop for Deferring<'_> {
    fn drop(&mut self) {
        if let signal @ 1.. = STATE.swap(OFF, SeqCst) {
            // SAFETY: this touches no memory, and the handler now ends the command.
            unsafe { libc::raise(signal) };
        }
    }
}

/// Called by the handler. Returns the signal to end by now, or `None` if the end is put off.
pub(super) fn ending_signal(signal: c_int) -> Option<c_int> {
    match STATE.load(SeqCst) {
        // The output's reader has gone or stalled, so the first signal has its way.
        first @ 1.. if matches!(signal, SIGPIPE | SIGALRM) => return Some(first),
        _ if !DEFERRED.contains(&signal) => return Some(signal),
        _ => {}
    }
    match STATE.compare_exchange(WAITING, signal, SeqCst, SeqCst) {
        Err(OFF) => return Some(signal),
        // Programs such as `timeout` send their signal twice.
        Err(_) => {}
        // SAFETY: both calls are async-signal-safe, and the pipe is never closed.
        Ok(_) => unsafe {
            libc::write(WAKE_WRITER.load(SeqCst), [0u8].as_ptr().cast(), 1);
            if OUTPUT_CAN_BLOCK.load(SeqCst) {
                libc::alarm(GRACE_SECONDS);
            }
        },
    }
    None
}
