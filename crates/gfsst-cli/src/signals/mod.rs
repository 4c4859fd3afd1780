//! However the command is ended, it says why and leaves no temporary file. Only `SIGKILL` can stop that.

pub mod bus;
mod defer;
mod end;
mod memory;

use std::ffi::{c_int, c_void};
use std::{mem, ptr};

use libc::{SIG_DFL, SIG_IGN, SIGBUS, SIGPIPE, SIGSEGV, SIGXFSZ};

pub use self::defer::Deferring;
pub use self::end::remove_at_end;

macro_rules! named {
    ($($signal:ident)*) => { &[$((libc::$signal, stringify!($signal))),*] };
}

/// The signals that end a process unless it catches them.
const FATAL: &[(c_int, &str)] = named!(
    SIGHUP SIGINT SIGQUIT SIGILL SIGTRAP SIGABRT SIGBUS SIGFPE SIGUSR1 SIGSEGV SIGUSR2 SIGPIPE
    SIGALRM SIGTERM SIGXCPU SIGVTALRM SIGPROF SIGSYS
);

pub fn install() {
    memory::catch_panics();
    // SAFETY: ignoring a signal runs no code. A write past the size limit then fails as others do.
    unsafe { libc::signal(SIGXFSZ, SIG_IGN) };
    FATAL.iter().for_each(|&(signal, _)| catch(signal));
    #[cfg(target_os = "linux")]
    [libc::SIGIO, libc::SIGPWR, libc::SIGSTKFLT]
        .into_iter()
        .chain(libc::SIGRTMIN()..=libc::SIGRTMAX())
        .for_each(catch);
}

fn catch(signal: c_int) {
    // SAFETY: zeros are a valid action, the pointers are live or null, and the handler is safe at
    // any moment.
    unsafe {
        let mut action: libc::sigaction = mem::zeroed();
        libc::sigaction(signal, ptr::null(), &mut action);
        // One that is ignored, as under nohup, stays so. These three were set by Rust's runtime.
        if action.sa_sigaction == SIG_DFL || matches!(signal, SIGPIPE | SIGBUS | SIGSEGV) {
            action.sa_sigaction = handle as extern "C" fn(_, _, _) as libc::sighandler_t;
            action.sa_flags = libc::SA_SIGINFO | libc::SA_ONSTACK | libc::SA_RESTART;
            libc::sigfillset(&mut action.sa_mask);
            libc::sigaction(signal, &action, ptr::null_mut());
        }
    }
}

/// Works in the handler itself. Ctrl-C also ends the command that feeds us, so a helper thread would
/// race with our taking the short input for all of it.
extern "C" fn handle(signal: c_int, info: *mut libc::siginfo_t, _: *mut c_void) {
    // SAFETY: with `SA_SIGINFO`, the system passes a live description of the signal.
    if signal == SIGBUS && bus::mend(unsafe { (*info).si_addr() }.addr()) {
        return;
    }
    let Some(signal) = defer::ending_signal(signal) else { return };
    if signal == libc::SIGABRT {
        memory::fail_if_just_refused();
    }
    match FATAL.iter().find(|(fatal, _)| *fatal == signal) {
        // A reader that has seen enough is no fault.
        Some((SIGPIPE, _)) => end::clean_up(None),
        Some((_, name)) => end::clean_up(Some(format_args!("ended by {name}"))),
        None => end::clean_up(Some(format_args!("ended by signal {signal}"))),
    }
    // SAFETY: these calls are async-signal-safe. The signal arrives once the handler returns.
    unsafe {
        libc::signal(signal, SIG_DFL);
        libc::raise(signal);
    }
}
