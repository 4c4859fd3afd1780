//! The `onpair` crate, in the operations of the suite `strings`.

use std::ops::RangeInclusive;

use anyhow::Result;
use onpair::{Config, Dictionary, DictionaryView, WideDictionary};

use super::rows::{Plain, RowCodec, contender};
use super::strings::OPERATIONS;
use super::{Settings, strings};
use crate::data::Dataset;
use crate::harness::Contender;

/// The bits that it allows in a code.
const CODE_BITS: RangeInclusive<u8> = 9..=16;
/// Rows whose offsets it finds at once, while their codes are in the cache.
const BATCH_ROWS: usize = 1024;

/// In its default settings, which have codes of 12 bits.
pub(super) fn usual<'a>(data: &Dataset) -> Contender<'a> {
    contender("onpair", OPERATIONS, data, OnPair::default())
}

/// With the code width that makes this column smallest. The time to find that is not counted.
pub(super) fn tuned<'a>(data: &Dataset) -> Result<Contender<'a>> {
    let (input, mut best) = (Plain::new(data.rows()), (usize::MAX, 0));
    for bits in CODE_BITS {
        let mut codec = OnPair::with_bits(bits)?;
        let size = codec.encode(&input)?;
        best = best.min((codec.measure(&input, size), bits));
    }
    Ok(contender("onpair tuned", OPERATIONS, data, OnPair::with_bits(best.1)?))
}

/// The suite `strings`, and OnPair at each code width.
pub(super) fn contenders<'a>(data: &'a Dataset, settings: &Settings) -> Result<Vec<Contender<'a>>> {
    if !settings.with_peers {
        return Ok(Vec::new());
    }
    let mut all = strings::contenders(data, settings)?;
    if !all.is_empty() {
        for bits in CODE_BITS.filter(|&bits| bits != Config::default().max_dict_bits.value()) {
            let name = format!("onpair {bits} bits");
            all.push(contender(&name, OPERATIONS, data, OnPair::with_bits(bits)?));
        }
        all.push(tuned(data)?);
    }
    Ok(all)
}

/// OnPair, decoding from its unpacked codes and a widened dictionary.
#[derive(Default)]
struct OnPair {
    config: Config,
    encoded: Option<(onpair::Column<u32>, WideDictionary)>,
    longest: usize,
    total: usize,
}

impl OnPair {
    /// With codes of at most that many `bits`.
    fn with_bits(bits: u8) -> Result<Self> {
        let config = Config { max_dict_bits: bits.try_into()?, ..Config::default() };
        Ok(Self { config, ..Self::default() })
    }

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
        let column = onpair::compress(&input.bytes, offsets, self.config)?;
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
