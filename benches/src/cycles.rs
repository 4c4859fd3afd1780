//! The paper's benchmark: compress a file many times, then decompress it and check every byte.

use std::time::{Duration, Instant};

use anyhow::Result;
use gfsst_pipeline::{
    Backend, CompressOptions, Compressor, DecompressOptions, Decompressor, Level, Phase, Stats,
};

use crate::data::Dataset;
use crate::mismatch::mismatches;
use crate::report::markdown;

/// One input with its warm contexts and buffers, on the CPU or a GPU.
pub trait Subject {
    fn compress(&mut self) -> Result<(Duration, &Stats)>;
    fn decompress(&mut self) -> Result<(Duration, &Stats)>;
    fn compressed_len(&self) -> usize;
    /// Takes what the last decompression wrote, so that the next cannot pass on its merits.
    fn take_output(&mut self) -> Result<Vec<u8>>;
}

pub struct HostSubject<'a> {
    input: &'a [u8],
    compressor: Compressor,
    decompressor: Decompressor,
    frame: Vec<u8>,
    frame_len: usize,
    output: Vec<u8>,
}

impl<'a> HostSubject<'a> {
    pub fn new(input: &'a [u8], backend: Backend, level: Level, threads: usize) -> Result<Self> {
        let options = CompressOptions::default().with_level(level).with_threads(threads);
        let compressor = Compressor::new(backend, &options)?;
        let options = DecompressOptions::default().with_threads(threads);
        Ok(Self {
            input,
            frame: vec![0; compressor.max_compressed_len(input.len())],
            frame_len: 0,
            output: touched(input.len()),
            compressor,
            decompressor: Decompressor::new(backend, &options)?,
        })
    }
}

/// A buffer whose pages exist already, so that no page fault is timed.
fn touched(len: usize) -> Vec<u8> {
    vec![0xA5; len]
}

impl Subject for HostSubject<'_> {
    fn compress(&mut self) -> Result<(Duration, &Stats)> {
        let start = Instant::now();
        self.frame_len = self.compressor.compress_into(self.input, &mut self.frame)?;
        Ok((start.elapsed(), self.compressor.stats()))
    }

    fn decompress(&mut self) -> Result<(Duration, &Stats)> {
        let start = Instant::now();
        let frame = &self.frame[..self.frame_len];
        let len = self.decompressor.decompress_into(frame, &mut self.output)?;
        self.output.truncate(len);
        Ok((start.elapsed(), self.decompressor.stats()))
    }

    fn compressed_len(&self) -> usize {
        self.frame_len
    }

    fn take_output(&mut self) -> Result<Vec<u8>> {
        Ok(std::mem::replace(&mut self.output, touched(self.input.len())))
    }
}

/// How to run the cycles of a file.
pub struct Cycles {
    pub compressions: usize,
    pub decompressions: usize,
    pub keep_going: bool,
    /// Follows every speed, to say so when it is not a GPU's.
    pub caveat: &'static str,
}

impl Cycles {
    /// Prints each iteration and a summary, and returns how many mismatches it reported.
    pub fn run(
        &self,
        data: &Dataset,
        subject: &mut dyn Subject,
        parameters: &str,
    ) -> Result<usize> {
        let (name, len) = (&data.name, data.bytes().len());
        let speed = |time: Duration| len as f64 / time.as_secs_f64().max(1e-9) / 1e9;
        let progress = |direction: &str, number: usize, count: usize, time| {
            println!(
                "{name}: {direction} {number}/{count}: {:.2} GB/s{}",
                speed(time),
                self.caveat
            );
        };

        subject.compress()?;
        let mut compression = Totals::default();
        for number in 1..=self.compressions {
            let time = compression.add(subject.compress()?);
            progress("compression", number, self.compressions, time);
        }
        let (mut decompression, mut wrong) = (Totals::default(), 0);
        if self.decompressions > 0 {
            subject.decompress()?;
            subject.take_output()?;
        }
        for number in 1..=self.decompressions {
            let time = decompression.add(subject.decompress()?);
            progress("decompression", number, self.decompressions, time);
            for mismatch in mismatches(data.bytes(), &subject.take_output()?) {
                eprintln!("{name}: {mismatch}");
                wrong += 1;
                if !self.keep_going {
                    return Ok(wrong);
                }
            }
        }

        let size = subject.compressed_len();
        println!("\n{name}: {parameters}");
        println!("{len} bytes to {size}, ratio {:.3}", len as f64 / size as f64);
        let (compressions, checked) = (self.compressions, self.decompressions);
        println!("Means of {compressions} compressions and {checked} checked decompressions,");
        println!("each after a warm-up{}:\n", self.caveat);
        let means = compression.means("compression").chain(decompression.means("decompression"));
        let rows = means.map(|(stage, time)| {
            [stage, format!("{:.2}", speed(time)), format!("{:.1}", time.as_secs_f64() * 1e6)]
        });
        println!("{}\n", markdown(["Stage", "GB/s", "µs"], 1..3, rows));
        Ok(wrong)
    }
}

#[derive(Default)]
struct Totals {
    calls: u32,
    time: Duration,
    phases: Vec<(Phase, Duration)>,
}

impl Totals {
    fn add(&mut self, (time, stats): (Duration, &Stats)) -> Duration {
        self.calls += 1;
        self.time += time;
        for (phase, time) in stats.phases() {
            match self.phases.iter_mut().find(|total| total.0 == phase) {
                Some(total) => total.1 += time,
                None => self.phases.push((phase, time)),
            }
        }
        time
    }

    /// The mean time of the whole call, and then of each phase.
    fn means(&self, direction: &str) -> impl Iterator<Item = (String, Duration)> {
        let phases = self.phases.iter().map(|(phase, time)| (format!("  {phase}"), *time));
        let stages = std::iter::once((direction.to_owned(), self.time)).chain(phases);
        stages.filter_map(|(stage, time)| Some((stage, time.checked_div(self.calls)?)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn stops_at_the_first_mismatch_unless_told_to_keep_going() {
        let data = Dataset::new("d", b"one two three".into());
        let run = |input: &[u8], keep_going| {
            let mut subject = HostSubject::new(input, Backend::Cpu, Level::Fast, 1).unwrap();
            let cycles = Cycles { compressions: 1, decompressions: 2, keep_going, caveat: "" };
            cycles.run(&data, &mut subject, "").unwrap()
        };
        assert_eq!(run(b"one two three", false), 0);
        assert_eq!(run(b"One Two Three", false), 1);
        assert_eq!(run(b"One Two Three", true), 6);
    }
}
