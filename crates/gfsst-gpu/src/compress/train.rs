//! The shape of training on the device, which no level uses yet.

use gfsst_core::{Error, Level, Result};

use crate::{Gpu, Stream};

pub fn runs_on_device(_: Level) -> bool {
    false
}

pub fn may_cut(_: usize, _: Level) -> bool {
    false
}

pub fn piece_len(_: usize) -> usize {
    0
}

pub fn scratch_len(_: Level, _: usize, _: usize, _: usize) -> usize {
    0
}

pub unsafe fn queue_cuts(
    _: Stream,
    _: Gpu,
    _: Level,
    _: u64,
    _: usize,
    _: u64,
    _: u64,
) -> Result<()> {
    Err(Error::Gpu("the device cannot cut".into()))
}

#[allow(clippy::too_many_arguments)]
pub unsafe fn queue_tables(
    _: Stream,
    _: Gpu,
    _: Level,
    _: u64,
    _: u64,
    _: usize,
    _: u64,
    _: u64,
) -> Result<()> {
    Err(Error::Gpu("the device cannot train".into()))
}
