//! Contexts for device memory, each on one GPU.

use gfsst_gpu::{self as gpu, CompressOptions, DecompressOptions, Gpu, Result};
use pyo3::prelude::*;

use super::{DeviceMemory, DeviceView, StreamNumber};
use crate::call::run;
use crate::frames::{Compressor, Decompressor};
use crate::locks::Lender;

#[pyclass(frozen, module = "gfsst._native")]
pub struct DeviceCompressor {
    gpu: Gpu,
    options: CompressOptions,
    contexts: Lender<gpu::DeviceCompressor>,
}

impl DeviceCompressor {
    fn run<T: Send>(
        &self,
        py: Python,
        work: impl FnOnce(&mut gpu::DeviceCompressor) -> Result<T> + Send,
    ) -> PyResult<T> {
        let make = || gpu::DeviceCompressor::new(self.gpu, &self.options);
        self.contexts.lend(py, make, |context| run(py, || work(context)))
    }
}

#[pymethods]
impl DeviceCompressor {
    #[new]
    fn new(py: Python, host: &Compressor, device: usize) -> PyResult<Self> {
        run(py, || {
            let (gpu, options) = (Gpu::new(device)?, host.options.clone());
            Ok(Self {
                gpu,
                contexts: Lender::new(gpu::DeviceCompressor::new(gpu, &options)?),
                options,
            })
        })
    }

    fn compress(
        &self,
        py: Python,
        data: &DeviceView,
        stream: StreamNumber,
    ) -> PyResult<DeviceMemory> {
        self.run(py, |context| {
            DeviceMemory::new(context.compress(stream.get(), data.slice())?, stream)
        })
    }

    fn compress_into(
        &self,
        py: Python,
        data: &DeviceView,
        out: &DeviceView,
        stream: StreamNumber,
    ) -> PyResult<usize> {
        let room = out.apart_from(data)?;
        self.run(py, |context| context.compress_into(stream.get(), data.slice(), room))
    }
}

#[pyclass(frozen, module = "gfsst._native")]
pub struct DeviceDecompressor {
    gpu: Gpu,
    options: DecompressOptions,
    contexts: Lender<gpu::DeviceDecompressor>,
}

impl DeviceDecompressor {
    fn run<T: Send>(
        &self,
        py: Python,
        work: impl FnOnce(&mut gpu::DeviceDecompressor) -> Result<T> + Send,
    ) -> PyResult<T> {
        let make = || gpu::DeviceDecompressor::new(self.gpu, &self.options);
        self.contexts.lend(py, make, |context| run(py, || work(context)))
    }
}

#[pymethods]
impl DeviceDecompressor {
    #[new]
    fn new(py: Python, host: &Decompressor, device: usize) -> PyResult<Self> {
        run(py, || {
            let (gpu, options) = (Gpu::new(device)?, host.options.clone());
            Ok(Self {
                gpu,
                contexts: Lender::new(gpu::DeviceDecompressor::new(gpu, &options)?),
                options,
            })
        })
    }

    fn decompressed_len(
        &self,
        py: Python,
        data: &DeviceView,
        stream: StreamNumber,
    ) -> PyResult<u64> {
        self.run(py, |context| context.decompressed_len(stream.get(), data.slice()))
    }

    fn decompress(
        &self,
        py: Python,
        data: &DeviceView,
        limit: Option<u64>,
        stream: StreamNumber,
    ) -> PyResult<DeviceMemory> {
        self.run(py, |context| {
            let buffer =
                context.decompress(stream.get(), data.slice(), limit.unwrap_or(u64::MAX))?;
            DeviceMemory::new(buffer, stream)
        })
    }

    fn decompress_into(
        &self,
        py: Python,
        data: &DeviceView,
        out: &DeviceView,
        stream: StreamNumber,
    ) -> PyResult<usize> {
        let room = out.apart_from(data)?;
        self.run(py, |context| context.decompress_into(stream.get(), data.slice(), room))
    }
}
