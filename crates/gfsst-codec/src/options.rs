//! What a caller can choose.

use crate::geometry::MAX_SEGMENT_LEN;
use crate::{Error, Level, Result, SymbolTable};

const MIN_SEGMENT_SIZE: usize = 1 << 10;

/// Settings for compression. Only the level, segment size and table affect the output.
#[derive(Clone, Debug, Default)]
pub struct CompressOptions {
    pub(crate) level: Level,
    pub(crate) segment_size: Option<usize>,
    pub(crate) table: Option<SymbolTable>,
    pub(crate) names_table: bool,
    pub(crate) threads: usize,
    pub(crate) device: usize,
}

impl CompressOptions {
    /// Sets the level.
    #[must_use]
    pub fn with_level(self, level: Level) -> Self {
        Self { level, ..self }
    }

    /// Sets the most input that shares a table: 1 KiB to 256 MiB.
    ///
    /// It is also what a stream writer buffers. The default is 64 MiB at [`Level::Fast`] and 32 MiB
    /// otherwise. A size out of range is an error when a context is made.
    #[must_use]
    pub fn with_segment_size(self, bytes: usize) -> Self {
        Self { segment_size: Some(bytes), ..self }
    }

    /// Uses `table` for all input and skips training. Frames hold a copy of it, and so decode alone.
    #[must_use]
    pub fn with_table(self, table: SymbolTable) -> Self {
        Self { table: Some(table), names_table: false, ..self }
    }

    /// As [`Self::with_table`], but frames hold only the table's [identity](SymbolTable::id), and
    /// decode only [with that table](DecompressOptions::with_table).
    ///
    /// Input of up to 2 KiB then takes 32 bytes beyond its codes. Such frames have no index and
    /// ignore the segment size, so opening one for range reads takes a read for each 64 KiB.
    ///
    /// ```
    /// # use gfsst_codec as gfsst;
    /// use gfsst::{CompressOptions, Compressor, DecompressOptions, Decompressor, Level, SymbolTable};
    ///
    /// let message = "north gate, north pier, ".repeat(10);
    /// let table = SymbolTable::train(message.as_bytes(), Level::Default);
    /// let options = CompressOptions::default().with_named_table(table.clone());
    /// let frame = Compressor::new(&options)?.compress(message.as_bytes())?;
    /// assert!(frame.len() < message.len() / 2);
    ///
    /// let options = DecompressOptions::default().with_table(table);
    /// assert_eq!(Decompressor::new(&options)?.decompress(&frame)?, message.as_bytes());
    /// # Ok::<(), gfsst::Error>(())
    /// ```
    #[must_use]
    pub fn with_named_table(self, table: SymbolTable) -> Self {
        Self { table: Some(table), names_table: true, ..self }
    }

    /// Sets the CPU threads: 0, the default, for rayon's current pool; 1 for the calling thread
    /// alone; up to 1,024 for a pool that the context owns.
    #[must_use]
    pub fn with_threads(self, threads: usize) -> Self {
        Self { threads, ..self }
    }

    /// Sets the GPU that `gfsst-pipeline` uses, by its CUDA number. The default is 0.
    ///
    /// Contexts that use only the CPU, or that are given their GPU, ignore it.
    #[must_use]
    pub fn with_device(self, device: usize) -> Self {
        Self { device, ..self }
    }

    pub(crate) fn checked_segment_size(&self) -> Result<usize> {
        let default = if self.level == Level::Fast { 64 << 20 } else { 32 << 20 };
        let size = self.segment_size.unwrap_or(default);
        if !(MIN_SEGMENT_SIZE..=MAX_SEGMENT_LEN).contains(&size) {
            return Err(Error::InvalidArgument(format!(
                "segment size {size} is outside 1 KiB to 256 MiB"
            )));
        }
        Ok(size)
    }
}

/// Settings for decompression.
#[derive(Clone, Debug)]
pub struct DecompressOptions {
    pub(crate) block_checksums: bool,
    pub(crate) table: Option<SymbolTable>,
    pub(crate) threads: usize,
    pub(crate) device: usize,
}

impl Default for DecompressOptions {
    fn default() -> Self {
        Self { block_checksums: true, table: None, threads: 0, device: 0 }
    }
}

impl DecompressOptions {
    /// Sets the table for frames that [name theirs](CompressOptions::with_named_table).
    ///
    /// Frames that hold their tables ignore it. Those that name another give [`Error::WrongTable`].
    #[must_use]
    pub fn with_table(self, table: SymbolTable) -> Self {
        Self { table: Some(table), ..self }
    }

    /// Sets whether block checksums are verified, as they are by default.
    ///
    /// Turn it off only for data that never left memory: damage may then give wrong bytes, though
    /// never a panic or an access out of bounds.
    #[must_use]
    pub fn with_block_checksums(self, verify: bool) -> Self {
        Self { block_checksums: verify, ..self }
    }

    /// Sets the CPU threads, as [`CompressOptions::with_threads`] does.
    #[must_use]
    pub fn with_threads(self, threads: usize) -> Self {
        Self { threads, ..self }
    }

    /// Sets the GPU, as [`CompressOptions::with_device`] does.
    #[must_use]
    pub fn with_device(self, device: usize) -> Self {
        Self { device, ..self }
    }
}

/// The table that `options` give to frames which name one.
pub fn given_table(options: &DecompressOptions) -> Option<&SymbolTable> {
    options.table.as_ref()
}

/// Whether `options` verify block checksums.
pub fn verifies_blocks(options: &DecompressOptions) -> bool {
    options.block_checksums
}

/// The GPU that `options` choose.
pub fn compress_device(options: &CompressOptions) -> usize {
    options.device
}

/// The GPU that `options` choose.
pub fn decompress_device(options: &DecompressOptions) -> usize {
    options.device
}
