//! Contexts for host memory, and their options.

use gfsst_pipeline::{
    self as pipeline, Backend, CompressOptions, DecompressOptions, Error, Level, Result,
    SymbolTable,
};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;

use crate::buffer::{Buffer, Output, write_to_bytes};
use crate::call::{exception, run};
use crate::locks::Lender;

pub fn level_named(name: &str) -> PyResult<Level> {
    let levels = [("fast", Level::Fast), ("default", Level::Default), ("best", Level::Best)];
    choose("level", name, levels)
}

fn backend_named(name: &str) -> PyResult<Backend> {
    choose("backend", name, [("auto", Backend::Auto), ("cpu", Backend::Cpu), ("gpu", Backend::Gpu)])
}

fn choose<T: Copy>(what: &str, name: &str, choices: [(&str, T); 3]) -> PyResult<T> {
    let found = choices.iter().find(|(known, _)| *known == name);
    found.map(|&(_, choice)| choice).ok_or_else(|| {
        let names = choices.map(|(known, _)| known);
        PyValueError::new_err(format!("the {what} {name:?} is not one of {names:?}"))
    })
}

fn load_table(saved: Buffer) -> PyResult<SymbolTable> {
    SymbolTable::from_bytes(saved.as_ref()).map_err(exception)
}

/// Refuses a result of `needed` bytes if that is over `limit`.
pub fn within(limit: Option<u64>, needed: u64) -> Result<u64> {
    match limit {
        Some(limit) if needed > limit => Err(Error::LimitExceeded { needed, limit }),
        _ => Ok(needed),
    }
}

#[pyclass(frozen, module = "gfsst._native")]
pub struct Compressor {
    backend: Backend,
    pub options: CompressOptions,
    contexts: Lender<pipeline::Compressor>,
}

impl Compressor {
    /// A context with the same options, for a file or another thread to keep.
    pub fn twin(&self) -> Result<pipeline::Compressor> {
        pipeline::Compressor::new(self.backend, &self.options)
    }
}

#[pymethods]
impl Compressor {
    #[new]
    #[expect(clippy::too_many_arguments, reason = "they are Python's keyword arguments")]
    fn new(
        py: Python,
        level: &str,
        segment_size: Option<usize>,
        table: Option<Buffer>,
        name_table: bool,
        threads: usize,
        backend: &str,
        device: usize,
    ) -> PyResult<Self> {
        let (level, backend) = (level_named(level)?, backend_named(backend)?);
        let mut options =
            CompressOptions::default().with_level(level).with_threads(threads).with_device(device);
        if let Some(size) = segment_size {
            options = options.with_segment_size(size);
        }
        options = match table.map(load_table).transpose()? {
            Some(table) if name_table => options.with_named_table(table),
            Some(table) => options.with_table(table),
            None if name_table => return Err(PyValueError::new_err("name_table needs a table")),
            None => options,
        };
        let contexts = Lender::new(run(py, || pipeline::Compressor::new(backend, &options))?);
        Ok(Self { backend, options, contexts })
    }

    fn max_compressed_len(&self, py: Python, len: usize) -> PyResult<usize> {
        self.contexts.lend(py, || self.twin(), |context| Ok(context.max_compressed_len(len)))
    }

    fn compress<'py>(&self, py: Python<'py>, data: Buffer) -> PyResult<Bound<'py, PyAny>> {
        self.contexts.lend(
            py,
            || self.twin(),
            |context| {
                let max_len = context.max_compressed_len(data.as_ref().len()) as u64;
                write_to_bytes(py, max_len, |room| context.compress_into(data.as_ref(), room))
            },
        )
    }

    fn compress_into(&self, py: Python, data: Buffer, mut out: Output) -> PyResult<usize> {
        let room = out.apart_from(data.as_ref())?;
        self.contexts.lend(
            py,
            || self.twin(),
            |context| run(py, || context.compress_into(data.as_ref(), room)),
        )
    }
}

#[pyclass(frozen, module = "gfsst._native")]
pub struct Decompressor {
    backend: Backend,
    pub options: DecompressOptions,
    contexts: Lender<pipeline::Decompressor>,
}

impl Decompressor {
    /// A context with the same options, for a file or another thread to keep.
    pub fn twin(&self) -> Result<pipeline::Decompressor> {
        pipeline::Decompressor::new(self.backend, &self.options)
    }
}

#[pymethods]
impl Decompressor {
    #[new]
    fn new(
        py: Python,
        table: Option<Buffer>,
        threads: usize,
        backend: &str,
        device: usize,
    ) -> PyResult<Self> {
        let backend = backend_named(backend)?;
        let mut options = DecompressOptions::default().with_threads(threads).with_device(device);
        if let Some(table) = table {
            options = options.with_table(load_table(table)?);
        }
        let contexts = Lender::new(run(py, || pipeline::Decompressor::new(backend, &options))?);
        Ok(Self { backend, options, contexts })
    }

    fn decompress<'py>(
        &self,
        py: Python<'py>,
        data: Buffer,
        limit: Option<u64>,
    ) -> PyResult<Bound<'py, PyAny>> {
        let len = run(py, || within(limit, pipeline::decompressed_len(data.as_ref())?))?;
        self.contexts.lend(
            py,
            || self.twin(),
            |context| write_to_bytes(py, len, |room| context.decompress_into(data.as_ref(), room)),
        )
    }

    fn decompress_into(&self, py: Python, data: Buffer, mut out: Output) -> PyResult<usize> {
        let room = out.apart_from(data.as_ref())?;
        self.contexts.lend(
            py,
            || self.twin(),
            |context| run(py, || context.decompress_into(data.as_ref(), room)),
        )
    }
}

#[pyfunction]
pub fn decompressed_len(py: Python, data: Buffer) -> PyResult<u64> {
    run(py, || pipeline::decompressed_len(data.as_ref()))
}

#[pyfunction]
pub fn train_table(py: Python, sample: Buffer, level: &str) -> PyResult<Vec<u8>> {
    let level = level_named(level)?;
    run(py, || Ok(SymbolTable::train(sample.as_ref(), level).to_bytes()))
}

#[pyfunction]
pub fn table_id(table: Buffer) -> PyResult<u32> {
    Ok(load_table(table)?.id())
}
