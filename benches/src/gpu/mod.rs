//! Calls on the GPU, which are timed, profiled and compared with the CPU.
//!
//! A [`Workload`] names a call in the words of `gfsst-bench once`. The CPU turns it and some data
//! into a [`Task`], which holds the call's input and its right output. Loading the task on the
//! device gives a [`Call`]. No call reads another's output, so one fault fails only its own check.

mod batch;
mod building;
mod columns;
mod device;
mod forms;
mod frames;
mod host;
pub mod launches;
pub mod nvcomp;
mod rows;
mod saved;
mod strings;
mod subject;
pub mod unaligned;
mod workload;

use std::time::{Duration, Instant};

use anyhow::{Context, Result};
pub use device::Device;
pub use strings::StringsOperation;
pub use subject::DeviceSubject;
pub use workload::{Operation, Workload};

/// Which way a call goes.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Direction {
    Encode,
    Decode,
}

/// An operation with its own context, input and output, which can run any number of times.
pub trait Call {
    /// Makes the call, and waits for it.
    fn run(&mut self) -> Result<()>;
    /// Compares the output with the CPU's. Then fills it with junk, so that the next call must
    /// write all of it again.
    fn check(&mut self) -> Result<()>;
}

type Loader<'a> = Box<dyn Fn(&Device) -> Result<Box<dyn Call + 'a>> + 'a>;

/// What the CPU has prepared for a call.
pub struct Task<'a> {
    /// The bytes of plain text that one call stands for, by which its speed is counted.
    pub len: usize,
    /// The size of all the data, plain and compressed.
    pub sizes: (usize, usize),
    /// How the data is stored, in words.
    pub layout: String,
    loader: Loader<'a>,
}

impl<'a> Task<'a> {
    /// Sets up a call. Each has buffers of its own.
    pub fn load(&self, device: &Device) -> Result<Box<dyn Call + 'a>> {
        (self.loader)(device)
    }

    /// Makes `count` calls on one context, and checks each. A race shows as a call that differs.
    pub fn check(&self, device: &Device, count: usize) -> Result<()> {
        let mut call = self.load(device)?;
        for number in 1..=count {
            let result = call.run().and_then(|()| call.check());
            if count == 1 {
                return result;
            }
            result.with_context(|| format!("call {number} of {count}"))?;
        }
        Ok(())
    }
}

/// The wall-clock time of `call`, which waits for its own work.
pub fn timed<T>(call: impl FnOnce() -> Result<T>) -> Result<(Duration, T)> {
    let start = Instant::now();
    call().map(|result| (start.elapsed(), result))
}
