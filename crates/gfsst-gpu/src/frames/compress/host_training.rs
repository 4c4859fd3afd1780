//! Cuts and trains on the host, for the level that the device does not. Only samples cross the bus.

use gfsst_codec::codebook::Codebook;
use gfsst_codec::pool::Pool;
use gfsst_codec::train::{CHUNK_LEN, Trainer, probe_ranges, sample_ranges};
use gfsst_core::{Level, Result};

use super::windows::Window;
use crate::call::reserve;
use crate::common::transfer::Transfer;
use crate::{Gpu, Stream};

pub struct HostTraining {
    level: Level,
    pool: Pool,
    trainers: Vec<Trainer>,
    transfer: Transfer,
    /// Where the transfer has put each window's probes, and then each segment's sample.
    places: Vec<std::ops::Range<usize>>,
    window_ends: Vec<Vec<usize>>,
    pub segments: Vec<Window>,
    pub books: Vec<Codebook>,
}

impl HostTraining {
    pub fn new(gpu: Gpu, level: Level, pool: Pool) -> Self {
        let (trainers, places, window_ends, segments, books) = Default::default();
        let transfer = Transfer::new(gpu);
        Self { level, pool, trainers, transfer, places, window_ends, segments, books }
    }

    /// The most device memory that it holds for this many windows and segments of `len` at most.
    pub fn scratch_len(&self, windows: usize, segments: usize, len: usize) -> usize {
        let probes = windows as u128 * probe_ranges(len, self.level).count() as u128;
        let chunks = probes + segments as u128 * sample_ranges(len, self.level).count() as u128;
        let bytes = Transfer::scratch_len(chunks, chunks * CHUNK_LEN as u128);
        usize::try_from(bytes).unwrap_or(usize::MAX)
    }

    /// Finds the segments of `windows` and their tables. It waits for the stream twice.
    ///
    /// # Safety
    ///
    /// The windows must be readable device memory.
    pub unsafe fn run(&mut self, stream: Stream, windows: &[Window]) -> Result<()> {
        let Self { level, pool, trainers, transfer, places, window_ends, segments, books } = self;
        let level = *level;
        transfer.clear();
        places.clear();
        let probe = |window: &Window| transfer.add(window.address, probe_ranges(window.len, level));
        places.extend(windows.iter().map(probe));
        // SAFETY: the ranges lie within the windows.
        unsafe { transfer.gather(stream) }?;
        window_ends.resize_with(windows.len().max(window_ends.len()), Vec::new);
        let jobs = windows.iter().zip(&*places).zip(window_ends.iter_mut());
        pool.run(trainers, windows.len(), jobs, |trainer, ((window, probes), ends)| {
            ends.clear();
            trainer.cut(&transfer.staged()[probes.clone()], window.len, level, ends);
        });

        segments.clear();
        for (window, ends) in windows.iter().zip(&*window_ends) {
            segments.extend(std::iter::once(&0).chain(ends).zip(ends).map(|(&start, end)| {
                Window { address: window.address + start as u64, len: end - start, ..*window }
            }));
        }
        transfer.clear();
        places.clear();
        let sample = |piece: &Window| transfer.add(piece.address, sample_ranges(piece.len, level));
        places.extend(segments.iter().map(sample));
        // SAFETY: segments lie within their windows.
        unsafe { transfer.gather(stream) }?;
        books.clear();
        reserve(books, segments.len())?;
        books.resize(segments.len(), Codebook::EMPTY);
        let jobs = segments.iter().zip(&*places).zip(books);
        pool.run(trainers, segments.len(), jobs, |trainer, ((segment, sample), book)| {
            *book = trainer.train(&transfer.staged()[sample.clone()], segment.len, level);
        });
        Ok(())
    }
}
