//! Queued calls in terms of the waiting ones, until `gfsst-gpu` has them.

use gfsst_gpu::{DeviceSlice, DeviceSliceMut, Gpu, Outcome, Stream};

use crate::{CompressOptions, DecompressOptions, Result, Stats, SymbolTable};

type Jobs<'a, 'b> = [(DeviceSlice<'a>, DeviceSliceMut<'b>)];
type Outcomes<'a> = Option<DeviceSliceMut<'a, Outcome>>;

pub struct DeviceCompressor(gfsst_gpu::DeviceCompressor, Vec<Result<usize>>, Gpu, CompressOptions);

impl DeviceCompressor {
    pub fn new(gpu: Gpu, options: &CompressOptions) -> Result<Self> {
        Ok(Self(gfsst_gpu::DeviceCompressor::new(gpu, options)?, Vec::new(), gpu, options.clone()))
    }

    pub fn queue(&mut self, stream: Stream, jobs: &mut Jobs, _: Outcomes) -> Result<()> {
        self.1.clear();
        for (from, to) in jobs {
            self.1.push(Ok(self.0.compress_into(stream, *from, to.slice_mut(..)?)?));
        }
        Ok(())
    }

    pub fn queue_with_tables(
        &mut self,
        stream: Stream,
        jobs: &mut Jobs,
        tables: &[SymbolTable],
        _: Outcomes,
    ) -> Result<()> {
        self.1.clear();
        for ((from, to), table) in jobs.iter_mut().zip(tables) {
            let options = self.3.clone().with_table(table.clone());
            self.0 = gfsst_gpu::DeviceCompressor::new(self.2, &options)?;
            self.1.push(Ok(self.0.compress_into(stream, *from, to.slice_mut(..)?)?));
        }
        Ok(())
    }

    pub fn results(&mut self) -> Result<&[Result<usize>]> {
        Ok(&self.1)
    }

    pub fn stats(&self) -> &Stats {
        self.0.stats()
    }
}

pub struct DeviceDecompressor(gfsst_gpu::DeviceDecompressor, Vec<Result<usize>>);

impl DeviceDecompressor {
    pub fn new(gpu: Gpu, options: &DecompressOptions) -> Result<Self> {
        Ok(Self(gfsst_gpu::DeviceDecompressor::new(gpu, options)?, Vec::new()))
    }

    pub fn queue(&mut self, stream: Stream, jobs: &mut Jobs, _: Outcomes) -> Result<()> {
        self.1.clear();
        for (from, to) in jobs {
            self.1.push(self.0.decompress_into(stream, *from, to.slice_mut(..)?));
        }
        Ok(())
    }

    pub fn results(&mut self) -> Result<&[Result<usize>]> {
        Ok(&self.1)
    }

    pub fn stats(&self) -> &Stats {
        self.0.stats()
    }
}
