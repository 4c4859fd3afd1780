//! Calls on host memory. Input passes through two lanes in turn, a chunk at a time, so that one
//! chunk's copies overlap another's kernels and device memory stays bounded.

mod compress;
mod decompress;

use gfsst_core::Result;
use gfsst_core::internal::context::Pool;

pub use self::compress::HostCompressor;
pub use self::decompress::HostDecompressor;
use crate::driver::{Gpu, Mirror, OwnedStream};

/// Raw bytes in a chunk of one input.
const CHUNK_LEN: usize = 64 << 20;

/// A stream with buffers for one chunk.
struct Lane {
    stream: OwnedStream,
    input: Mirror<u8>,
    output: Mirror<u8>,
}

impl Lane {
    fn new(gpu: Gpu) -> Result<Self> {
        Ok(Self {
            stream: OwnedStream::new(gpu)?,
            input: Mirror::new(gpu),
            output: Mirror::new(gpu),
        })
    }

    /// Lets what a failed call left queued run out. That call's error is the one to report.
    fn settle(&self) {
        drop(self.stream.get().wait());
    }
}

/// Copies on all threads, since one alone is slower than the bus.
fn copy(pool: &Pool, target: &mut [u8], source: &[u8]) {
    const PIECE_LEN: usize = 1 << 20;
    let (pieces, jobs) = (source.len() / PIECE_LEN, target.chunks_mut(PIECE_LEN));
    let jobs = jobs.zip(source.chunks(PIECE_LEN));
    pool.run(&mut Vec::<()>::new(), pieces, jobs, |(), (to, from)| to.copy_from_slice(from));
}
