//! The suite `strings`, with single rows, a search, and more peers: fsst-rs, Parquet, zstd and lz4.
//!
//! These compress and decode a whole column, and take no rows. All but Parquet store the rows'
//! lengths beside their bytes, and rebuild the offsets from those.

use anyhow::Result;
use gfsst_strings::Options;

use super::codes::TABLE_HEADER_LEN;
use super::frames::{Direction, lz4_codec};
use super::lookups::{self, CONTAINS, Search};
use super::rows::{BYTES_PER_CALL, Plain};
use super::{Settings, onpair, parquet, strings};
use crate::data::Dataset;
use crate::harness::Contender;

pub(super) const COMPRESS: &str = "compress-strings";
pub(super) const DECODE: &str = "decode-strings";

pub(super) fn contenders<'a>(data: &'a Dataset, settings: &Settings) -> Result<Vec<Contender<'a>>> {
    let mut all = strings::contenders(data, settings)?;
    if all.is_empty() {
        return Ok(all);
    }
    let options = Options::default().with_threads(1);
    for &level in &settings.levels {
        let options = options.clone().with_level(level);
        all.push(lookups::contender("gfsst-cpu", data, &options)?.with_level(level));
    }
    if settings.with_peers {
        all.push(onpair::tuned(data)?);
        let quick = options.with_quick_rows(true);
        all.push(strings::ours("gfsst-quick-rows", data, &quick)?);
        all.push(lookups::contender("gfsst-quick-rows", data, &quick)?);
        let (mut compressor, mut decompressor) =
            (zstd::bulk::Compressor::new(3)?, zstd::bulk::Decompressor::new()?);
        let zstd = general(
            "zstd",
            data,
            move |from, to| Ok(compressor.compress_to_buffer(from, to)?),
            move |from, to| Ok(decompressor.decompress_to_buffer(from, to)?),
        );
        let (compress, decompress) = lz4_codec(64 << 10);
        all.push(fsst_rs(data));
        all.extend(parquet::contenders(data)?);
        all.extend([zstd, general("lz4", data, compress, decompress)]);
    }
    Ok(all)
}

/// fsst-rs with its training, decoding all rows in one call. Their lengths count at their bit width.
fn fsst_rs(data: &Dataset) -> Contender<'_> {
    const LANES: usize = fsst::Compressor::DEFAULT_BULK_LANES;
    let (input, mut output) = (Plain::new(data.rows()), Plain::default());
    let rows: Vec<&[u8]> = data.rows().take(input.len()).collect();
    let (lens, mut codes, mut ends) = (Lengths::of(&input), Vec::new(), Vec::new());
    let rows_per_call = rows.len().div_ceil(input.bytes.len().div_ceil(BYTES_PER_CALL));
    Contender::new("fsst-rs", move |round| {
        let len = input.bytes.len();
        let compressor = round.time(COMPRESS, len, || {
            let compressor = fsst::Compressor::train(&rows);
            codes.clear();
            ends.clear();
            for rows in rows.chunks(rows_per_call) {
                compressor.compress_bulk_into::<LANES>(rows, &mut codes, &mut ends);
            }
            compressor
        });
        let symbols: usize = compressor.symbol_lengths().iter().copied().map(usize::from).sum();
        let lengths = (rows.len() * lens.bits).div_ceil(8);
        round.set_ratio(len, codes.len() + TABLE_HEADER_LEN + symbols + lengths);
        round.time(DECODE, len, || {
            output.bytes.clear();
            output.bytes.reserve(len + 128);
            let room = output.bytes.spare_capacity_mut();
            let len = compressor.decompressor().decompress_into(&codes, room);
            // SAFETY: `decompress_into` has written the first `len` bytes.
            unsafe { output.bytes.set_len(len) };
            lens.sum(&lens.bytes, &mut output.offsets);
        });
        round.check(|| input.ensure_same(&output))
    })
}

/// A codec of plain bytes.
fn general<'a>(
    name: &str,
    data: &Dataset,
    mut compress: impl Direction + 'a,
    mut decompress: impl Direction + 'a,
) -> Contender<'a> {
    let input = Plain::new(data.rows());
    let (len, lens) = (input.bytes.len(), Lengths::of(&input));
    let mut packed = vec![0; 2 * (len + lens.bytes.len()) + (1 << 20)];
    let mut output = Plain { bytes: vec![0; len], offsets: Vec::new() };
    let (mut found_lens, search) = (lens.bytes.clone(), Search::new(&input));
    Contender::new(name, move |round| {
        let (middle, end) = round.time(COMPRESS, len, || -> Result<_> {
            let middle = compress(&input.bytes, &mut packed)?;
            Ok((middle, middle + compress(&lens.bytes, &mut packed[middle..])?))
        })?;
        round.set_ratio(len, end);
        let mut decode = |output: &mut Plain| {
            decompress(&packed[..middle], &mut output.bytes)?;
            decompress(&packed[middle..end], &mut found_lens)?;
            lens.sum(&found_lens, &mut output.offsets);
            anyhow::Ok(())
        };
        round.time(DECODE, len, || decode(&mut output))?;
        round.check(|| input.ensure_same(&output))?;
        let found = round.time(CONTAINS, len, || {
            decode(&mut output).map(|()| search.count(&output.bytes, &output.offsets))
        })?;
        round.check(|| search.ensure_count(found))
    })
}

/// The lengths of rows, in one, two or four bytes each.
struct Lengths {
    bytes: Vec<u8>,
    /// What the longest needs.
    bits: usize,
}

impl Lengths {
    fn of(rows: &Plain) -> Self {
        let lens = rows.offsets.windows(2).map(|row| row[1] - row[0]);
        let bits = lens.clone().max().map_or(0, |longest| i32::BITS - longest.leading_zeros());
        let width = (bits as usize).div_ceil(8).next_power_of_two();
        let bytes = lens.flat_map(|len| len.to_le_bytes().into_iter().take(width)).collect();
        Self { bytes, bits: bits as usize }
    }

    /// Fills `offsets` from `bytes`, which are as wide as these.
    fn sum(&self, bytes: &[u8], offsets: &mut Vec<i32>) {
        fn sum_of<const WIDTH: usize>(bytes: &[u8], offsets: &mut Vec<i32>) {
            let mut end = 0;
            offsets.extend(bytes.as_chunks::<WIDTH>().0.iter().map(|len| {
                end += len.iter().rfold(0, |len, &byte| len << 8 | i32::from(byte));
                end
            }));
        }
        offsets.clear();
        offsets.push(0);
        match self.bits {
            ..=8 => sum_of::<1>(bytes, offsets),
            9..=16 => sum_of::<2>(bytes, offsets),
            _ => sum_of::<4>(bytes, offsets),
        }
    }
}
