//! The `once` command: a single call on the GPU, so that a profiler sees nothing else.

use std::rc::Rc;

use anyhow::Result;
use clap::ValueEnum;
use gfsst_core::{CompressOptions, Compressor, Level};

use crate::cycles::Subject;
use crate::data::{DataArgs, Dataset};
use crate::gpu::Device;
use crate::gpu::frames::DeviceSubject;
use crate::gpu::rows::{Direction, HostColumn};
use crate::level;
use crate::mismatch::ensure_same;

#[derive(Clone, Copy, ValueEnum)]
enum Operation {
    Compress,
    Decompress,
    EncodeRows,
    DecodeRows,
}

/// The arguments of `gfsst-bench once`.
#[derive(clap::Args)]
pub struct OnceArgs {
    operation: Operation,
    #[command(flatten)]
    data: DataArgs,
    /// How hard to train
    #[arg(long, default_value = "default", value_parser = level::parser())]
    level: Level,
}

impl OnceArgs {
    /// The CPU prepares the call's input and checks its output.
    pub fn run(&self) -> Result<()> {
        let device = Device::open()?;
        for data in self.data.load()? {
            let (raw, packed) = match self.operation {
                Operation::Compress => self.frame(&device, &data, Direction::Encode),
                Operation::Decompress => self.frame(&device, &data, Direction::Decode),
                Operation::EncodeRows => self.rows(&device, &data, Direction::Encode),
                Operation::DecodeRows => self.rows(&device, &data, Direction::Decode),
            }?;
            println!("{}: {raw} raw bytes, {packed} compressed; same as the CPU's", data.name);
        }
        Ok(())
    }

    fn frame(
        &self,
        device: &Device,
        data: &Dataset,
        direction: Direction,
    ) -> Result<(usize, usize)> {
        let (input, options) = (data.bytes(), CompressOptions::default().with_level(self.level));
        let frame = Compressor::new(&options)?.compress(input)?;
        let mut subject = DeviceSubject::new(device, Rc::new(device.upload(input)?), &options)?;
        if direction == Direction::Encode {
            subject.compress()?;
            ensure_same(&frame, &subject.frame()?)?;
        } else {
            subject.set_frame(&frame)?;
            subject.decompress()?;
            ensure_same(input, &subject.take_output()?)?;
        }
        Ok((input.len(), frame.len()))
    }

    fn rows(
        &self,
        device: &Device,
        data: &Dataset,
        direction: Direction,
    ) -> Result<(usize, usize)> {
        let host = HostColumn::new(data.rows(), self.level);
        let lens = host.lens();
        let mut column = host.upload(device, false)?;
        column.run(direction)?;
        column.check(direction).map(|()| lens)
    }
}
