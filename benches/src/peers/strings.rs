//! The operations `compress-strings`, `decode-strings` and `take-strings`, with a row for each line.
//!
//! Compression includes training. Decoding and taking give bytes and offsets, in reused buffers.
//! Ratios count everything that is needed to find and decode any one row.

use anyhow::Result;
use gfsst_core::{Column, Level};
use gfsst_strings::{Decoded, Options, Strings};

use super::rows::{Plain, RowCodec, contender};
use super::{Settings, onpair};
use crate::data::Dataset;
use crate::harness::Contender;

pub(super) const OPERATIONS: [&str; 3] = ["compress-strings", "decode-strings", "take-strings"];

pub(super) fn contenders<'a>(data: &'a Dataset, settings: &Settings) -> Result<Vec<Contender<'a>>> {
    if data.rows().all(<[u8]>::is_empty) {
        return Ok(Vec::new());
    }
    let mut contenders = Vec::new();
    for &level in &settings.levels {
        for &threads in &settings.threads {
            let options = Options::default().with_level(level).with_threads(threads);
            let contender = ours("gfsst-cpu", data, &options)?;
            contenders.push(contender.with_level(level).with_threads(threads));
        }
    }
    if settings.with_peers {
        for &level in &settings.levels {
            let none = Plain::new(std::iter::empty::<&[u8]>());
            let codec = Trained { column: none.encode(&none.train(level))?, level };
            contenders.push(contender("gfsst-column", OPERATIONS, data, codec).with_level(level));
        }
        contenders.push(onpair::usual(data));
    }
    Ok(contenders)
}

/// [`Strings`] under `options`.
pub(super) fn ours<'a>(name: &str, data: &Dataset, options: &Options) -> Result<Contender<'a>> {
    let strings = Strings::encode_iter([None::<&[u8]>], options)?;
    Ok(contender(name, OPERATIONS, data, OurStrings { strings, options: options.clone() }))
}

struct OurStrings {
    strings: Strings,
    options: Options,
}

/// Lends the buffers of `output` to `fill`.
fn with_buffers(
    output: &mut Plain,
    fill: impl FnOnce(&mut Decoded<i32>) -> gfsst_core::Result<()>,
) -> Result<()> {
    let mut decoded = Decoded::default();
    Plain { bytes: decoded.bytes, offsets: decoded.offsets } = std::mem::take(output);
    fill(&mut decoded)?;
    *output = Plain { bytes: decoded.bytes, offsets: decoded.offsets };
    Ok(())
}

impl RowCodec for OurStrings {
    fn encode(&mut self, input: &Plain) -> Result<usize> {
        self.strings = Strings::encode(&input.bytes, &input.offsets, None, &self.options)?;
        Ok(self.strings.compressed_len() as usize)
    }

    fn decode(&self, output: &mut Plain) -> Result<()> {
        with_buffers(output, |decoded| self.strings.decode_into(decoded))
    }

    fn take(&self, rows: &[usize], output: &mut Plain) -> Result<()> {
        with_buffers(output, |decoded| self.strings.gather_into(rows, decoded))
    }
}

/// A [`Column`] that trains its table each time.
struct Trained {
    column: Column,
    level: Level,
}

impl RowCodec for Trained {
    fn encode(&mut self, input: &Plain) -> Result<usize> {
        self.column = input.encode(&input.train(self.level))?;
        Ok(self.column.compressed_len())
    }

    fn decode(&self, output: &mut Plain) -> Result<()> {
        RowCodec::decode(&self.column, output)
    }

    fn take(&self, rows: &[usize], output: &mut Plain) -> Result<()> {
        RowCodec::take(&self.column, rows, output)
    }
}
