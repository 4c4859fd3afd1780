//! One set of options for every kind of object.

use std::ffi::c_void;

use gfsst_core::{CompressOptions, DecompressOptions, Level, Result, SymbolTable};
use gfsst_gpu::Gpu;
use gfsst_pipeline::Backend;

use crate::arguments::{bytes, invalid};

pub const GFSST_LEVEL_DEFAULT: i32 = 0;
pub const GFSST_LEVEL_FAST: i32 = 1;
pub const GFSST_LEVEL_BEST: i32 = 2;

/// The GPU where it pays for the transfer, and else the CPU.
pub const GFSST_BACKEND_AUTO: i32 = 0;
pub const GFSST_BACKEND_CPU: i32 = 1;
pub const GFSST_BACKEND_GPU: i32 = 2;

/// Start from all zeros, which are the defaults, or pass NULL. An object reads those that apply to it.
#[repr(C)]
pub struct Options {
    /// A GFSST_LEVEL_*: how hard to train.
    pub level: i32,
    /// A GFSST_BACKEND_*: where host memory is worked on. The bytes are the same on all.
    pub backend: i32,
    /// The GPU, by its CUDA number.
    pub device: u32,
    /// 0 for all cores, and 1 for the calling thread alone.
    pub threads: u32,
    /// The most input that shares a table: 1 KiB to 256 MiB.
    pub segment_size: usize,
    /// What gfsst_train_table gave, to use instead of training. It is copied.
    pub table: *const c_void,
    pub table_len: usize,
    /// The most bytes in any result of a gfsst_strings, or 0 for no limit. Set it for data from others.
    pub limit: u64,
    /// Unless it is 0, strings keep to the encodings whose rows are the quickest to read one by one, at
    /// some cost in size.
    pub quick_rows: u64,
    /// Unless it is 0, frames name `table` instead of holding it: up to 2 KiB of input then takes 32 bytes
    /// beyond its codes. Such frames decode only with the same `table` and `name_table`.
    pub name_table: u64,
    /// Must be zero.
    pub reserved: [u64; 2],
}

impl Options {
    const DEFAULT: &Self = &Self {
        level: 0,
        backend: 0,
        device: 0,
        threads: 0,
        segment_size: 0,
        table: std::ptr::null(),
        table_len: 0,
        limit: 0,
        quick_rows: 0,
        name_table: 0,
        reserved: [0; 2],
    };

    pub fn or_default(options: Option<&Self>) -> Result<&Self> {
        match options.unwrap_or(Self::DEFAULT) {
            options if options.reserved == [0; 2] => Ok(options),
            _ => Err(invalid("reserved options are not zero")),
        }
    }

    pub fn level(&self) -> Result<Level> {
        match self.level {
            GFSST_LEVEL_DEFAULT => Ok(Level::Default),
            GFSST_LEVEL_FAST => Ok(Level::Fast),
            GFSST_LEVEL_BEST => Ok(Level::Best),
            other => Err(invalid(format!("{other} is not a level"))),
        }
    }

    pub fn backend(&self) -> Result<Backend> {
        match self.backend {
            GFSST_BACKEND_AUTO => Ok(Backend::Auto),
            GFSST_BACKEND_CPU => Ok(Backend::Cpu),
            GFSST_BACKEND_GPU => Ok(Backend::Gpu),
            other => Err(invalid(format!("{other} is not a backend"))),
        }
    }

    pub fn gpu(&self) -> Result<Gpu> {
        Gpu::new(self.device as usize)
    }

    pub fn for_compressing(&self) -> Result<CompressOptions> {
        let mut options = CompressOptions::default()
            .with_level(self.level()?)
            .with_threads(self.threads as usize)
            .with_device(self.device as usize);
        if self.segment_size != 0 {
            options = options.with_segment_size(self.segment_size);
        }
        Ok(match self.named_table()? {
            Some(table) => options.with_named_table(table),
            None => self.table()?.into_iter().fold(options, CompressOptions::with_table),
        })
    }

    pub fn for_decompressing(&self) -> Result<DecompressOptions> {
        let options = DecompressOptions::default()
            .with_threads(self.threads as usize)
            .with_device(self.device as usize);
        Ok(self.named_table()?.into_iter().fold(options, DecompressOptions::with_table))
    }

    /// Readers touch no other table, since a caller may have freed it once its compressor had a copy.
    pub fn named_table(&self) -> Result<Option<SymbolTable>> {
        let table =
            || self.table()?.ok_or_else(|| invalid("name_table is set, and there is no table"));
        (self.name_table != 0).then(table).transpose()
    }

    fn table(&self) -> Result<Option<SymbolTable>> {
        if self.table.is_null() && self.table_len == 0 {
            return Ok(None);
        }
        // SAFETY: only C makes options with a table, under the header's rules.
        SymbolTable::from_bytes(unsafe { bytes(self.table, self.table_len) }?).map(Some)
    }

    pub fn for_strings(&self) -> Result<gfsst_arrow::strings::Options> {
        let options =
            gfsst_arrow::strings::Options::default().with_quick_rows(self.quick_rows != 0);
        Ok(options.with_level(self.level()?).with_threads(self.threads as usize))
    }

    pub fn limit(&self) -> u64 {
        if self.limit == 0 { u64::MAX } else { self.limit }
    }
}
