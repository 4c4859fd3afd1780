//! Writes frames to a Python file, for Ray's sink and as the base of the file in `_writer.py`.

use std::io::Write;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize};
use std::sync::{Arc, Mutex, PoisonError, TryLockError};

use gfsst_pipeline::{self as pipeline, Result};
use pyo3::exceptions::{PyException, PyOSError, PyRuntimeError, PyValueError};
use pyo3::prelude::*;
use pyo3::sync::MutexExt;
use pyo3::types::PyBytes;

use crate::arrow;
use crate::buffer::Buffer;
use crate::call::{check_signals, run};
use crate::foreign;
use crate::frames::Compressor;
use crate::io::{SharedSink, Sink};
use crate::lines::write_lines;
use crate::locks::UnderGil;

/// Writes are gathered up to this length while the GIL stays held, as releasing it costs more.
const BUFFER_LEN: usize = 64 << 10;
/// Ctrl-C breaks off a write only if this much of it is left. A shorter rest is finished first.
const MIN_INTERRUPTED_LEN: usize = 1 << 20;

type Frames = pipeline::Writer<SharedSink>;

/// Threads take turns with it. Dropping it writes nothing, so an open frame then reads as truncated.
#[pyclass(frozen, subclass, module = "gfsst._native")]
pub struct Writer {
    /// `None` once it is finished. A forked child replaces it, since its lock may be held there.
    open: UnderGil<Option<Arc<Open>>>,
    position: AtomicU64,
    flushes_each_write: AtomicBool,
}

struct Open {
    options: Py<Compressor>,
    sink: Sink,
    /// Whether other processes may write to the file too.
    is_shared: Arc<AtomicBool>,
    /// The one lock of ours that is held during calls into Python. It is waited for without the GIL.
    state: Mutex<State>,
    /// The thread that holds `state`, or 0.
    holder: AtomicUsize,
}

#[derive(Default)]
struct State {
    buffer: Vec<u8>,
    /// Made on first use.
    frames: Option<Frames>,
    /// Whether the file is incomplete until a frame is ended. A new file is, even with no bytes.
    needs_flush: bool,
    /// What every further call raises, once the writer has failed or is finished.
    refusal: Option<PyErr>,
}

#[pymethods]
impl Writer {
    #[new]
    fn new(options: Py<Compressor>, file: Sink) -> Self {
        let open = Open::new(options, file, State { needs_flush: true, ..State::default() });
        Self {
            open: UnderGil::new(Some(open)),
            position: AtomicU64::new(0),
            flushes_each_write: AtomicBool::new(false),
        }
    }

    /// How many bytes `write` has taken.
    #[getter]
    fn position(&self) -> u64 {
        self.position.load(Relaxed)
    }

    #[getter]
    fn closed(&self, py: Python) -> bool {
        self.open.with(py, |open| open.is_none())
    }

    /// Writes all of `data`, and returns its length in bytes.
    #[pyo3(signature = (data, /))]
    fn write(&self, py: Python, data: &Bound<PyAny>) -> PyResult<usize> {
        let buffer: Buffer;
        let bytes = match data.cast::<PyBytes>() {
            Ok(bytes) => bytes.as_bytes(),
            Err(_) => {
                buffer = data.extract()?;
                buffer.as_ref()
            }
        };
        self.in_turn(py, |open, state| {
            state.needs_flush |= !bytes.is_empty();
            if state.buffer.len() + bytes.len() <= BUFFER_LEN {
                state.buffer.extend_from_slice(bytes);
            } else {
                open.compress(py, state, |frames| write_interruptibly(frames, bytes))?;
            }
            self.position.fetch_add(bytes.len() as u64, Relaxed);
            if self.flushes_each_write.load(Relaxed) {
                open.flush(py, state)?;
            }
            Ok(bytes.len())
        })
    }

    /// Writes each of `lines` as it is.
    #[pyo3(signature = (lines, /))]
    fn writelines(&self, py: Python, lines: &Bound<PyAny>) -> PyResult<()> {
        foreign::items(lines)?.try_for_each(|line| {
            self.write(py, &line?)?;
            py.check_signals()
        })
    }

    /// For Ray: writes each row of an Arrow column, and a newline after it.
    fn write_lines(&self, py: Python, rows: &Bound<PyAny>) -> PyResult<()> {
        let column = arrow::import_strings(rows)?;
        self.in_turn(py, |open, state| {
            state.needs_flush = true;
            open.compress(py, state, |mut frames| write_lines(column, &mut frames).map(|()| frames))
        })
    }

    /// Ends the frame, so that the file is valid and has all that was written.
    fn flush(&self, py: Python) -> PyResult<()> {
        self.in_turn(py, |open, state| open.flush(py, state))
    }

    /// Flushes, and lets go of the file even if that fails.
    fn finish(&self, py: Python) -> PyResult<()> {
        let flushed = self.in_turn(py, |open, state| {
            open.flush(py, state)?;
            // Other threads may be waiting for their turn.
            state.refusal = Some(closed());
            Ok(())
        });
        self.open.with(py, Option::take);
        flushed
    }

    /// Whether it is open and has not failed. While another thread uses it, that is `if_busy`.
    fn is_usable(&self, py: Python, if_busy: bool) -> bool {
        self.open.with(py, |open| open.clone()).is_some_and(|open| match open.state.try_lock() {
            Ok(state) => state.refusal.is_none(),
            Err(_) => if_busy && open.holder.load(Relaxed) != this_thread() && !is_exiting(),
        })
    }

    /// From now on, writes only whole frames, each at once, so that other processes can do the same.
    fn share_file(&self, py: Python) {
        self.open.with(py, |open| open.iter().for_each(|open| open.is_shared.store(true, Relaxed)));
    }

    /// For a writer that nothing will flush again: each later write does so itself.
    fn flush_each_write(&self) {
        self.flushes_each_write.store(true, Relaxed);
    }

    /// Drops what the parent process has yet to write, and a lock that one of its threads may hold.
    fn start_after_fork(&self, py: Python) {
        let Some(old) = self.open.with(py, Option::take) else { return };
        let refusal = old.state.try_lock().ok().and_then(|mut state| state.refusal.take());
        let state = State { refusal, ..State::default() };
        let new = Open::new(old.options.clone_ref(py), old.sink.clone(), state);
        self.open.with(py, |open| *open = Some(new));
    }
}

impl Writer {
    /// Runs `work` once no other thread is using the writer.
    fn in_turn<T>(
        &self,
        py: Python,
        work: impl FnOnce(&Open, &mut State) -> PyResult<T>,
    ) -> PyResult<T> {
        let open = self.open.with(py, |open| open.clone()).ok_or_else(closed)?;
        let mut state = match open.state.try_lock() {
            Ok(state) => state,
            Err(TryLockError::WouldBlock) if open.holder.load(Relaxed) == this_thread() => {
                return Err(PyRuntimeError::new_err("reentrant call inside a gfsst file"));
            }
            Err(TryLockError::WouldBlock) if is_exiting() => {
                return Err(PyRuntimeError::new_err("a daemon thread was writing at exit"));
            }
            Err(TryLockError::WouldBlock) => {
                open.state.lock_py_attached(py).unwrap_or_else(PoisonError::into_inner)
            }
            Err(TryLockError::Poisoned(poisoned)) => poisoned.into_inner(),
        };
        if let Some(refusal) = &state.refusal {
            return Err(refusal.clone_ref(py));
        }
        open.holder.store(this_thread(), Relaxed);
        let result = work(&open, &mut state);
        open.holder.store(0, Relaxed);
        result
    }
}

impl Open {
    fn new(options: Py<Compressor>, sink: Sink, state: State) -> Arc<Self> {
        Arc::new(Self {
            options,
            sink,
            is_shared: Arc::default(),
            state: Mutex::new(state),
            holder: AtomicUsize::new(0),
        })
    }

    fn flush(&self, py: Python, state: &mut State) -> PyResult<()> {
        if state.needs_flush {
            self.compress(py, state, |mut frames| frames.end_frame().map(|()| frames))?;
            state.needs_flush = false;
        }
        Ok(())
    }

    /// Passes on what is buffered, and then runs `work`, without the GIL. After an error the frame
    /// stays unfinished, since the sink may have part of a record.
    fn compress(
        &self,
        py: Python,
        state: &mut State,
        work: impl FnOnce(Frames) -> Result<Frames> + Send,
    ) -> PyResult<()> {
        let (frames, buffer) = (state.frames.take(), &state.buffer);
        let result = run(py, || {
            let mut frames = match frames {
                Some(frames) => frames,
                None => {
                    let sink = SharedSink::new(self.sink.clone(), self.is_shared.clone());
                    Frames::new(self.options.get().twin()?, sink)
                }
            };
            frames.write_all(buffer)?;
            work(frames)
        });
        state.buffer.clear();
        state.frames = Some(result.inspect_err(|error| state.refusal = Some(repeat(py, error)))?);
        Ok(())
    }
}

/// Writes all of `bytes`. If a signal's handler raises, the file keeps what was written before and
/// reads as truncated.
fn write_interruptibly(mut frames: Frames, mut bytes: &[u8]) -> Result<Frames> {
    while !bytes.is_empty() {
        bytes = &bytes[frames.write(bytes)?..];
        // A shared file gets only whole frames, and memory must not grow with the input.
        if frames.get_ref().is_holding() {
            frames.end_frame()?;
        }
        if bytes.len() >= MIN_INTERRUPTED_LEN
            && let Err(interrupt) = check_signals()
        {
            return frames.cut_short().and(Err(interrupt.into()));
        }
    }
    Ok(frames)
}

/// What later calls raise after `error`. Closing a file must not turn Ctrl-C into another exception.
fn repeat(py: Python, error: &PyErr) -> PyErr {
    if !error.is_instance_of::<PyException>(py) {
        return error.clone_ref(py);
    }
    let message = format!("an earlier write has failed: {error}");
    match error.value(py).getattr("errno").and_then(|code| code.extract::<i32>()) {
        Ok(code) => PyOSError::new_err((code, message)),
        Err(_) => PyOSError::new_err(message),
    }
}

/// Whether the interpreter has stopped its daemon threads, so that their locks stay held.
fn is_exiting() -> bool {
    // SAFETY: this may be called at any time.
    unsafe { pyo3::ffi::Py_IsInitialized() == 0 }
}

fn closed() -> PyErr {
    PyValueError::new_err("I/O operation on closed file")
}

/// A number that no other living thread has, and that is never 0.
fn this_thread() -> usize {
    thread_local!(static MARK: u8 = const { 0 });
    MARK.with(|mark| std::ptr::from_ref(mark).addr())
}
