//! The `once` command: a single call on the GPU, so that a profiler sees nothing else.

use std::collections::BTreeSet;
use std::rc::Rc;

use anyhow::{Result, ensure};
use clap::ValueEnum;
use gfsst_core::{CompressOptions, Compressor, Level, SymbolTable};
use gfsst_strings::Options;

use crate::cycles::Subject;
use crate::data::{DataArgs, Dataset, parse_size};
use crate::gpu::batch::DeviceBatch;
use crate::gpu::frames::DeviceSubject;
use crate::gpu::pinned::PinnedSubject;
use crate::gpu::rows::HostColumn;
use crate::gpu::strings::{self, Job, LIKE, ready_wide_table};
use crate::gpu::{Device, Direction, RoundTrip};
use crate::level;
use crate::mismatch::ensure_same;

#[derive(Clone, Copy, ValueEnum)]
enum Operation {
    Compress,
    Decompress,
    EncodeRows,
    DecodeRows,
    DecodeStrings,
    LikeStrings,
    TakeStrings,
    FilterStrings,
    EncodeStrings,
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
    /// Compress with a table that the CPU has trained beforehand
    #[arg(long)]
    ready_table: bool,
    /// Encode strings with whatever the level chooses and trains, and not with a ready wide table
    #[arg(long)]
    train: bool,
    /// Encode strings with or without a dictionary, and not as the level chooses
    #[arg(long, value_name = "BOOL")]
    dictionary: Option<bool>,
    /// Cut the input into buffers of this size, each with a frame of its own
    #[arg(long, value_name = "SIZE", value_parser = parse_size)]
    batch: Option<usize>,
    /// The most input that shares a table
    #[arg(long, value_name = "SIZE", value_parser = parse_size)]
    segment_size: Option<usize>,
    /// Decompress one file of joined frames, each of which holds this much of the input
    #[arg(long, value_name = "SIZE", value_parser = parse_size)]
    #[arg(conflicts_with_all = ["batch", "pinned"])]
    joined: Option<usize>,
    /// Go from pinned host memory to pinned host memory
    #[arg(long, conflicts_with = "batch")]
    pinned: bool,
    /// Make a call to warm up, and then one between cuProfilerStart and cuProfilerStop
    #[arg(long)]
    warm: bool,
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
                Operation::DecodeStrings => self.strings(&device, &data, Job::Decode),
                Operation::LikeStrings => self.strings(&device, &data, Job::Like),
                Operation::TakeStrings => self.strings(&device, &data, Job::Take),
                Operation::FilterStrings => self.strings(&device, &data, Job::Filter),
                Operation::EncodeStrings => self.strings(&device, &data, Job::Encode),
            }?;
            println!("{}: {raw} raw bytes, {packed} compressed; same as the CPU's", data.name);
        }
        Ok(())
    }

    fn call(&self, device: &Device, mut call: impl FnMut() -> Result<()>) -> Result<()> {
        call()?;
        if self.warm { device.profile(call) } else { Ok(()) }
    }

    fn frame(
        &self,
        device: &Device,
        data: &Dataset,
        direction: Direction,
    ) -> Result<(usize, usize)> {
        let input = data.bytes();
        let mut options = CompressOptions::default().with_level(self.level);
        if self.ready_table {
            options = options.with_table(SymbolTable::train(input, self.level));
        }
        if let Some(size) = self.segment_size {
            options = options.with_segment_size(size);
        }
        let mut trip: Box<dyn RoundTrip> = match self.batch {
            Some(len) => Box::new(DeviceBatch::new(device, input, len, &options)?),
            None if self.pinned => Box::new(PinnedSubject::new(device, input, &options)?),
            None => return self.one_frame(device, input, &options, direction),
        };
        if direction == Direction::Decode {
            trip.run(Direction::Encode)?;
        }
        self.call(device, || trip.run(direction))?;
        trip.check(direction).map(|()| (input.len(), trip.compressed_len()))
    }

    fn one_frame(
        &self,
        device: &Device,
        input: &[u8],
        options: &CompressOptions,
        direction: Direction,
    ) -> Result<(usize, usize)> {
        let mut compressor = Compressor::new(options)?;
        let frame = match self.joined {
            None => compressor.compress(input)?,
            Some(len) => {
                ensure!(direction == Direction::Decode, "--joined is only for decompress");
                ensure!(len > 0, "a frame holds at least a byte");
                let frames = input.chunks(len).map(|piece| compressor.compress(piece));
                frames.collect::<Result<Vec<_>, _>>()?.concat()
            }
        };
        let mut subject = DeviceSubject::new(device, Rc::new(device.upload(input)?), options)?;
        if direction == Direction::Encode {
            self.call(device, || subject.compress().map(drop))?;
            ensure_same(&frame, &subject.frame()?)?;
        } else {
            subject.set_frame(&frame)?;
            self.call(device, || subject.decompress().map(drop))?;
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
        self.call(device, || column.run(direction))?;
        column.check(direction).map(|()| lens)
    }

    fn strings(&self, device: &Device, data: &Dataset, job: Job) -> Result<(usize, usize)> {
        let (rows, mut len): (Vec<_>, _) = (data.rows().map(Some).collect(), 0);
        let mut options = match self.train {
            true => Options::default().with_level(self.level),
            false => ready_wide_table(&rows, self.level),
        };
        if let Some(dictionary) = self.dictionary {
            options = options.with_dictionary(dictionary);
        }
        let mut subject = strings::subject(device, &rows, (&options, LIKE), false)?;
        self.call(device, || subject.run(job).map(|plain| len = plain))?;
        let encodings: BTreeSet<_> =
            subject.host().parts().map(|part| part.encoding.to_string()).collect();
        println!(
            "{}: {} rows, as {}",
            data.name,
            rows.len(),
            Vec::from_iter(encodings).join(" and ")
        );
        subject.check(job).map(|()| (len, subject.host().compressed_len() as usize))
    }
}
