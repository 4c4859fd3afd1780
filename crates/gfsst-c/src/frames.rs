//! Frames in host memory, one at a time or in batches.

use std::ffi::c_void;
use std::mem::MaybeUninit;

use gfsst_codec::frame::{HEADER_LEN, MAX_TABLE_LEN};
use gfsst_pipeline::{self as pipeline, Result, SymbolTable};

use crate::arguments::{answer, bytes, bytes_mut, convert, create, items_mut, required};
use crate::options::Options;
use crate::output::{BatchItem, copy, fill, report};
use crate::status::{Status, guard};

/// Enough for any result of gfsst_train_table.
pub const GFSST_TABLE_BOUND: usize = 4096;
const _: () = assert!(HEADER_LEN + MAX_TABLE_LEN <= GFSST_TABLE_BOUND);

/// A context that compresses host memory. It keeps its working memory, and outlives any error.
pub struct Compressor(pipeline::Compressor);

/// The same for the other direction.
pub struct Decompressor(pipeline::Decompressor);

impl Compressor {
    fn new(options: Option<&Options>) -> Result<Self> {
        let options = Options::or_default(options)?;
        pipeline::Compressor::new(options.backend()?, &options.for_compressing()?).map(Self)
    }
}

impl Decompressor {
    fn new(options: Option<&Options>) -> Result<Self> {
        let options = Options::or_default(options)?;
        pipeline::Decompressor::new(options.backend()?, &options.for_decompressing()?).map(Self)
    }
}

unsafe fn streams<'a>(jobs: &[BatchItem]) -> Result<Vec<(&'a [u8], &'a mut [u8])>> {
    // SAFETY: the header's rules.
    convert(jobs, |job| unsafe {
        Ok((bytes(job.input, job.input_len)?, bytes_mut(job.output, job.capacity)?))
    })
}

/// Makes a context, which gfsst_compressor_free ends.
#[unsafe(no_mangle)]
pub extern "C" fn gfsst_compressor_new(
    options: Option<&Options>,
    compressor: Option<&mut MaybeUninit<*mut Compressor>>,
) -> Status {
    create(compressor, || Compressor::new(options))
}

#[unsafe(no_mangle)]
pub extern "C" fn gfsst_compressor_free(compressor: Option<Box<Compressor>>) {
    drop(compressor);
}

/// The largest frame that `input_len` bytes can become. NULL stands for the default options.
#[unsafe(no_mangle)]
pub extern "C" fn gfsst_compress_bound(compressor: Option<&Compressor>, input_len: usize) -> usize {
    let bound = |compressor: &Compressor| compressor.0.max_compressed_len(input_len);
    compressor.map_or_else(|| Compressor::new(None).as_ref().map_or(usize::MAX, bound), bound)
}

/// Compresses `input` to one frame. A NULL `compressor` stands for a new one with the default options.
///
/// Here and wherever a call has `output`, `capacity` and `len`, it sets `len` to the length of the
/// result. After GFSST_ERROR_OUTPUT_TOO_SMALL that is the capacity that would do.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn gfsst_compress(
    compressor: Option<&mut Compressor>,
    input: *const c_void,
    input_len: usize,
    output: *mut c_void,
    capacity: usize,
    len: Option<&mut MaybeUninit<usize>>,
) -> Status {
    // SAFETY: the header's rules.
    unsafe {
        fill(output, capacity, len, |output| match compressor {
            Some(compressor) => compressor.0.compress_into(bytes(input, input_len)?, output),
            None => Compressor::new(None)?.0.compress_into(bytes(input, input_len)?, output),
        })
    }
}

/// Compresses each job's input to a frame of its own, in parallel.
///
/// A job that fails spoils no other. Returns the status of the first that does.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn gfsst_compress_batch(
    compressor: Option<&mut Compressor>,
    jobs: *mut BatchItem,
    count: usize,
) -> Status {
    // SAFETY: the header's rules.
    guard(|| unsafe {
        let (compressor, jobs) = (required(compressor)?, items_mut(jobs, count)?);
        let results = streams(jobs).map(|mut streams| compressor.0.compress_batch(&mut streams));
        report(jobs, results)
    })
}

/// Trains a table for many small inputs like `sample`, at the level of `options`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn gfsst_train_table(
    options: Option<&Options>,
    sample: *const c_void,
    sample_len: usize,
    output: *mut c_void,
    capacity: usize,
    len: Option<&mut MaybeUninit<usize>>,
) -> Status {
    // SAFETY: the header's rules.
    unsafe {
        fill(output, capacity, len, |output| {
            let level = Options::or_default(options)?.level()?;
            copy(&SymbolTable::train(bytes(sample, sample_len)?, level).to_bytes(), output)
        })
    }
}

/// The identity by which frames name `table`, a result of gfsst_train_table.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn gfsst_table_id(
    table: *const c_void,
    table_len: usize,
    id: Option<&mut MaybeUninit<u32>>,
) -> Status {
    // SAFETY: the header's rules.
    answer(id, || Ok(SymbolTable::from_bytes(unsafe { bytes(table, table_len) }?)?.id()))
}

/// Makes a context, which gfsst_decompressor_free ends.
#[unsafe(no_mangle)]
pub extern "C" fn gfsst_decompressor_new(
    options: Option<&Options>,
    decompressor: Option<&mut MaybeUninit<*mut Decompressor>>,
) -> Status {
    create(decompressor, || Decompressor::new(options))
}

#[unsafe(no_mangle)]
pub extern "C" fn gfsst_decompressor_free(decompressor: Option<Box<Decompressor>>) {
    drop(decompressor);
}

/// The length that `input` decompresses to, from its headers alone. It is at most 8 times its own.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn gfsst_decompressed_len(
    input: *const c_void,
    input_len: usize,
    len: Option<&mut MaybeUninit<u64>>,
) -> Status {
    // SAFETY: the header's rules.
    answer(len, || pipeline::decompressed_len(unsafe { bytes(input, input_len) }?))
}

/// Checks and decompresses one frame or several joined. `decompressor` may be NULL.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn gfsst_decompress(
    decompressor: Option<&mut Decompressor>,
    input: *const c_void,
    input_len: usize,
    output: *mut c_void,
    capacity: usize,
    len: Option<&mut MaybeUninit<usize>>,
) -> Status {
    // SAFETY: the header's rules.
    unsafe {
        fill(output, capacity, len, |output| match decompressor {
            Some(decompressor) => decompressor.0.decompress_into(bytes(input, input_len)?, output),
            None => Decompressor::new(None)?.0.decompress_into(bytes(input, input_len)?, output),
        })
    }
}

/// As gfsst_compress_batch, for the other direction.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn gfsst_decompress_batch(
    decompressor: Option<&mut Decompressor>,
    jobs: *mut BatchItem,
    count: usize,
) -> Status {
    // SAFETY: the header's rules.
    guard(|| unsafe {
        let (decompressor, jobs) = (required(decompressor)?, items_mut(jobs, count)?);
        let results =
            streams(jobs).map(|mut streams| decompressor.0.decompress_batch(&mut streams));
        report(jobs, results)
    })
}
