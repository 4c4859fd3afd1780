//! The caller's buffers, and how much was written to them.

use std::ffi::c_void;
use std::mem::MaybeUninit;

use gfsst_core::{Error, Result};

use crate::arguments::{bytes_mut, invalid, required};
use crate::status::{GFSST_OK, Status, guard, status_of};

/// One input of a batch, and the room for its result.
#[repr(C)]
pub struct BatchItem {
    pub input: *const c_void,
    pub input_len: usize,
    pub output: *mut c_void,
    pub capacity: usize,
    /// Set by the call, as `len` is for a single input.
    pub len: usize,
    /// Set by the call.
    pub status: Status,
}

/// The length of a result, or the room that it lacked.
pub fn len_of(result: &Result<usize>) -> usize {
    match *result {
        Ok(len) => len,
        Err(Error::OutputTooSmall { needed, .. }) => needed.try_into().unwrap_or(usize::MAX),
        Err(_) => 0,
    }
}

/// Runs `write` on the buffer, and leaves the length that it gives in `len`.
pub unsafe fn fill(
    output: *mut c_void,
    capacity: usize,
    len: Option<&mut MaybeUninit<usize>>,
    write: impl FnOnce(&mut [u8]) -> Result<usize>,
) -> Status {
    guard(|| {
        let len = required(len)?.write(0);
        // SAFETY: the header's rules.
        let result = write(unsafe { bytes_mut(output, capacity) }?);
        *len = len_of(&result);
        result.map(drop)
    })
}

/// The first `needed` bytes of `output`.
pub fn room_for(needed: u64, output: &mut [u8]) -> Result<&mut [u8]> {
    let available = output.len() as u64;
    let room = usize::try_from(needed).ok().and_then(|needed| output.get_mut(..needed));
    room.ok_or(Error::OutputTooSmall { needed, available })
}

pub fn copy(result: &[u8], output: &mut [u8]) -> Result<usize> {
    room_for(result.len() as u64, output)?.copy_from_slice(result);
    Ok(result.len())
}

/// Gives each job its result, or all of them the batch's error. Fails with the first error.
pub fn report(jobs: &mut [BatchItem], results: Result<&[Result<usize>]>) -> Result<()> {
    let results = results.and_then(|results| match results.len() {
        count if count == jobs.len() => Ok(results),
        count => Err(invalid(format!("{} jobs for the results of {count}", jobs.len()))),
    });
    for (number, job) in jobs.iter_mut().enumerate() {
        let result = results.clone().and_then(|results| results[number].clone());
        (job.len, job.status) =
            (len_of(&result), result.as_ref().map_or_else(status_of, |_| GFSST_OK));
    }
    results?.iter().try_for_each(|result| result.clone().map(drop))
}
