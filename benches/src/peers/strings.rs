//! The operations `compress-strings`, `decode-strings` and `take-strings`, with a row for each line.
//!
//! Compression includes training. Decoding and taking give bytes and offsets, in reused buffers.
//! Ratios count everything that is needed to find and decode any one row.

use anyhow::Result;
use gfsst_core::{Column, Level};
use gfsst_strings::{Decoded, Options, Strings};
use onpair::{Dictionary, DictionaryView, WideDictionary};

use super::Settings;
use super::rows::{Plain, RowCodec, contender};
use crate::data::Dataset;
use crate::harness::Contender;

const OPERATIONS: [&str; 3] = ["compress-strings", "decode-strings", "take-strings"];
/// Rows whose offsets OnPair finds at once, while their codes are in the cache.
const BATCH_ROWS: usize = 1024;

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
        contenders.push(contender("onpair", OPERATIONS, data, OnPair::default()));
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

/// OnPair in its default settings, decoding from its unpacked codes and a widened dictionary.
#[derive(Default)]
struct OnPair {
    encoded: Option<(onpair::Column<u32>, WideDictionary)>,
    longest: usize,
    total: usize,
}

impl OnPair {
    /// Empties `output`, with room for `len` bytes and for the decoder to run over.
    fn start(&self, output: &mut Plain, len: usize) -> &(onpair::Column<u32>, WideDictionary) {
        output.bytes.clear();
        output.bytes.reserve(len + onpair::DECODE_PADDING);
        output.offsets.clear();
        output.offsets.push(0);
        self.encoded.as_ref().expect("encoding comes first")
    }
}

impl RowCodec for OnPair {
    fn encode(&mut self, input: &Plain) -> Result<usize> {
        let offsets: &[u32] = bytemuck::cast_slice(&input.offsets);
        let column = onpair::compress(&input.bytes, offsets, onpair::Config::default())?;
        let wide = column.dict.as_view().to_wide();
        self.encoded = Some((column, wide));
        Ok(0)
    }

    /// OnPair packs nothing, so its codes, and its symbols' and rows' lengths, count at their widths.
    fn measure(&mut self, input: &Plain, _: usize) -> usize {
        self.longest = (0..input.len()).map(|row| input.row(row).len()).max().unwrap_or(0);
        self.total = input.bytes.len();
        let (column, wide) = self.encoded.as_ref().expect("encoding comes first");
        let symbols = wide.as_view().num_tokens();
        let table_bits: usize =
            (0..symbols).map(|code| 4 + 8 * wide.as_view().token_len(code as u16)).sum();
        let most_codes =
            column.row_offsets.windows(2).map(|row| row[1] - row[0]).max().unwrap_or(0);
        let length_bits = input.len() * (u32::BITS - most_codes.leading_zeros()) as usize;
        let code_bits = column.codes.len() * usize::from(onpair::code_bits_for_num_tokens(symbols));
        (table_bits + length_bits + code_bits).div_ceil(8)
    }

    /// Decoding in bulk and summing the symbols' lengths is faster than a call for each row.
    fn decode(&self, output: &mut Plain) -> Result<()> {
        let (column, wide) = self.start(output, self.total);
        let (wide, mut before) = (wide.as_view(), Vec::new());
        for first in (0..column.row_offsets.len() - 1).step_by(BATCH_ROWS) {
            let rows =
                &column.row_offsets[first..column.row_offsets.len().min(first + BATCH_ROWS + 1)];
            let codes = &column.codes[rows[0] as usize..rows[rows.len() - 1] as usize];
            let mut end = output.bytes.len() as i32;
            // SAFETY: there is room for all rows and the padding, and the call fills what it counts.
            unsafe {
                let len = onpair::decode_into(codes, wide, output.bytes.spare_capacity_mut());
                output.bytes.set_len(output.bytes.len() + len);
            }
            before.clear();
            before.push(end);
            before.extend(codes.iter().map(move |&code| {
                // SAFETY: decoding has checked the code.
                end += unsafe { wide.token_len_unchecked(code) } as i32;
                end
            }));
            output.offsets.extend(rows[1..].iter().map(|end| before[(end - rows[0]) as usize]));
        }
        Ok(())
    }

    fn take(&self, rows: &[usize], output: &mut Plain) -> Result<()> {
        let (column, wide) = self.start(output, rows.len() * self.longest);
        let (view, room, mut end) = (column.view(), output.bytes.spare_capacity_mut(), 0);
        output.offsets.extend(rows.iter().map(|&row| {
            // SAFETY: there is room for the longest row each time, and for the padding.
            end += unsafe {
                onpair::decode_into(view.row_codes(row), wide.as_view(), &mut room[end..])
            };
            end as i32
        }));
        // SAFETY: each call has written the bytes that it counted.
        unsafe { output.bytes.set_len(end) };
        Ok(())
    }
}
