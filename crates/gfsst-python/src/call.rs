//! Runs work without the GIL, lets it call back into Python, and turns its errors into exceptions.
//!
//! No call may hang or crash, whatever other threads, a fork, a signal or the interpreter's exit do:
//!
//! - **Only the thread that made a call calls into Python.** For an Arrow stream, that is the thread that
//!   asks for the next array. A thread that holds the GIL may be waiting for the pool, so no worker may wait
//!   for the GIL, or for anything that Python code does. Work reaches Python code only through `call_back`,
//!   which refuses a worker. A Python file is a `ReadAt` that `needs_calling_thread`.
//! - **No lock of ours is held during a call into Python, but that file's own**, since Python code may call
//!   gfsst again, or wait for a thread that does. A writer holds its lock, and a reader that of its file
//!   object's position. Both are waited for without the GIL, and a writer that one thread enters twice
//!   raises `RuntimeError`.
//! - **Other shared state is changed only under the GIL, or with no lock.** Python forks while it holds the
//!   GIL, so the child finds such state whole. `UnderGil` gives its closure no way to release the GIL, and
//!   `Lender` lends each call a context of its own. Tables and pools that are made on first use are raced
//!   for, in a `OnceBox`, and the lock of a part's cached pages is only ever tried.
//! - **A forked child replaces what a thread may have held.** It starts a pool of its own. Hooks in
//!   `_reader.py`, `_writer.py` and `_storage.py` give each open file a new lock. Plain files are read by
//!   position, since processes share a descriptor's own.
//! - **The calling thread handles signals, between parts or batches**, in `poll_signals`. No flag is shared,
//!   so a signal ends one call and leaves nothing behind for others.
//! - **The user's Python code is called through `foreign.rs`.** At exit, Python before 3.14 ends a daemon
//!   thread by unwinding it, which would abort in Rust's frames. `park_if_ended` parks the thread instead.

use std::cell::Cell;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Mutex;
use std::time::{Duration, Instant};
use std::{fmt, io};

use gfsst_codec::frame::Kind;
use gfsst_codec::pool::{Pool, lock};
use gfsst_core::{Error, FileKind, Result};
use pyo3::exceptions::{PyIndexError, PyMemoryError, PyOverflowError, PyValueError};
use pyo3::prelude::*;

mod errors {
    pyo3::import_exception!(gfsst._errors, Error);
    pyo3::import_exception!(gfsst._errors, DataError);
    pyo3::import_exception!(gfsst._errors, GpuError);
    pyo3::import_exception!(gfsst._errors, UnsupportedError);
}

/// How often a long call runs the handlers of signals. Each time it may have to wait for the GIL.
const SIGNAL_INTERVAL: Duration = Duration::from_millis(50);

/// Where a thread is, as far as [`run`] is concerned.
#[derive(Clone, Copy)]
enum Place {
    /// In no call from Python, though it may be reading an Arrow stream that one has returned.
    Outside,
    /// In a call, which last ran the handlers of signals at this time, if it has looked at all.
    Inside(Option<Instant>),
}

thread_local! {
    static PLACE: Cell<Place> = const { Cell::new(Place::Outside) };
}

/// An exception from Python code that a call ran, on its way through Rust as an [`Error::Io`].
#[derive(Debug)]
struct Raised {
    /// Kept apart, since printing the exception would need the GIL.
    text: String,
    /// Taken when it is raised again. A stream repeats its error, and if that went on holding the
    /// traceback, the garbage collector could not see the cycle back to the stream.
    exception: Mutex<Option<PyErr>>,
}

impl fmt::Display for Raised {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.text)
    }
}

impl std::error::Error for Raised {}

/// Looks up the exceptions now. On first use that would hold a lock, which a fork could catch held.
pub fn load_exceptions(py: Python) {
    py.get_type::<errors::Error>();
    py.get_type::<errors::DataError>();
    py.get_type::<errors::GpuError>();
    py.get_type::<errors::UnsupportedError>();
}

/// Runs `work` while other Python threads do.
pub fn run<T: Send>(py: Python, work: impl FnOnce() -> Result<T> + Send) -> PyResult<T> {
    let outer = PLACE.replace(Place::Inside(None));
    let result = py.detach(|| catch_unwind(AssertUnwindSafe(work)));
    PLACE.set(outer);
    match result {
        Ok(result) => result.map_err(exception),
        Err(panic) => Err(errors::Error::new_err(gfsst_ffi::panic_message(&*panic))),
    }
}

/// Runs Python code from within [`run`], which then raises the very exception that it does.
///
/// Work has no other way to call Python code, and this one is closed to the workers of a pool. A
/// thread that holds the GIL may be waiting for them.
pub fn call_back<T>(work: impl FnOnce(Python) -> PyResult<T>) -> io::Result<T> {
    if Pool::is_worker() {
        return Err(io::Error::other("internal error: a worker thread has called into Python"));
    }
    if let Place::Outside = PLACE.get() {
        let as_text = |raised: PyErr| io::Error::other(raised.to_string());
        let result = Python::try_attach(|py| work(py).map_err(as_text));
        return result.unwrap_or_else(|| Err(io::Error::other("the interpreter is exiting")));
    }
    let keep = |raised: PyErr| {
        io::Error::other(Raised { text: raised.to_string(), exception: Mutex::new(Some(raised)) })
    };
    // SAFETY: a call from Python is under way. `attach` would refuse one that closes a file at exit.
    unsafe { Python::attach_unchecked(|py| work(py).map_err(keep)) }
}

/// Runs the handlers of signals such as Ctrl-C, if this is the main thread.
pub fn check_signals() -> io::Result<()> {
    call_back(|py| py.check_signals())
}

/// As [`check_signals`], but cheap enough to call often: a short call never waits for the GIL.
pub fn poll_signals() -> Result<()> {
    match PLACE.get() {
        Place::Outside => return Ok(()),
        Place::Inside(Some(last)) if last.elapsed() < SIGNAL_INTERVAL => return Ok(()),
        Place::Inside(Some(_)) => check_signals()?,
        Place::Inside(None) => {}
    }
    PLACE.set(Place::Inside(Some(Instant::now())));
    Ok(())
}

pub fn exception(error: Error) -> PyErr {
    let message = error.to_string();
    match error {
        Error::Io { kind, source, .. } => {
            let raised = source.get_ref().and_then(|inner| inner.downcast_ref::<Raised>());
            let exception = raised.and_then(|raised| lock(&raised.exception).take());
            exception.unwrap_or_else(|| io::Error::new(kind, message).into())
        }
        Error::InvalidArgument(reason) => PyValueError::new_err(reason),
        Error::OutputTooSmall { .. } => PyValueError::new_err(message),
        Error::RowOutOfRange { .. } => PyIndexError::new_err(message),
        Error::OffsetOverflow { .. } => PyOverflowError::new_err(message),
        Error::OutOfMemory { .. } | Error::OutOfDeviceMemory { .. } => {
            PyMemoryError::new_err(message)
        }
        Error::GpuUnavailable(_) | Error::Gpu(_) => errors::GpuError::new_err(message),
        Error::Unsupported { .. } | Error::UnsupportedVersion { .. } => {
            errors::UnsupportedError::new_err(message)
        }
        Error::UnsupportedRecord { kind, .. }
            if Kind(kind).file_kind() == Some(FileKind::Strings) =>
        {
            errors::DataError::new_err(format!("{message}: a column, which gfsst.Strings opens"))
        }
        Error::UnsupportedRecord { kind, .. }
            if Kind(kind).file_kind() == Some(FileKind::Table) =>
        {
            errors::DataError::new_err(format!("{message}: a table, which gfsst.Table opens"))
        }
        Error::UnsupportedRecord { kind, .. } if matches!(Kind(kind), Kind::DATA | Kind::NAMED) => {
            errors::DataError::new_err(format!("{message}: a frame, which gfsst.open reads"))
        }
        _ => errors::DataError::new_err(message),
    }
}
