//! Encodes a part's values, on all threads.

use std::ops::Range;

use gfsst_codec::arch::vectorised;
use gfsst_codec::memory::{append, reserve};
use gfsst_codec::pool::Pool;
use gfsst_codec::rows::Encoder;

use super::assemble::Sizes;
use super::text::Text;
use crate::Result;
use crate::jobs::{cut_by_len, try_map};
use crate::part::lengths::Packer;
use crate::part::{Extremes, STRIPE_VALUES, Table};

/// Bytes that a thread takes at a time.
const JOB_LEN: usize = 256 << 10;
/// Values handed to the encoder at once: enough to keep it busy when they are short.
const BATCH_VALUES: usize = 8 * STRIPE_VALUES;

/// The sections of a part that depend on its values alone.
pub struct EncodedValues {
    pub table: Table,
    /// The saved table, and then the codes.
    pub data: Vec<u8>,
    pub table_len: usize,
    pub lengths: Packer,
    /// Where each stripe starts among the decoded values, and where the last ends.
    pub stripes: Vec<u32>,
    pub count: usize,
    pub extremes: Extremes,
}

impl EncodedValues {
    pub fn new(text: Text, encoder: &Encoder, pool: &Pool) -> Result<Self> {
        let (table, count) = (encoder.table(), text.count());
        let firsts = (0..count).step_by(STRIPE_VALUES).chain([count]);
        let stripes: Vec<u32> = firsts.map(|first| text.offsets[first] - text.offsets[0]).collect();
        let (mut data, mut lengths) = (table.to_bytes(), Packer::default());
        let table_len = data.len();

        let jobs = cut_by_len(&stripes, JOB_LEN);
        let mut extremes = Extremes::default();
        if pool.width(jobs.len()) == 1 {
            extremes = encode(text, 0..count, encoder, &mut data, &mut lengths)?;
        } else {
            let encoded = try_map(pool, jobs, |(), stripes| {
                let (mut codes, mut lengths) = (Vec::new(), Packer::default());
                let values = stripes.start * STRIPE_VALUES..count.min(stripes.end * STRIPE_VALUES);
                let extremes = encode(text, values, encoder, &mut codes, &mut lengths)?;
                Ok((codes, lengths, extremes))
            })?;
            reserve(&mut data, encoded.iter().map(|(codes, ..)| codes.len()).sum())?;
            for (codes, own_lengths, own_extremes) in encoded {
                extremes.add(own_extremes.get());
                lengths.extend(&own_lengths, data.len())?;
                append(&mut data, &codes)?;
            }
        }
        Ok(Self { table, data, table_len, lengths, stripes, count, extremes })
    }

    pub fn sizes(&self) -> Sizes {
        Sizes {
            codec: self.table.codec(),
            values: self.count,
            values_len: self.stripes[self.stripes.len() - 1] as usize,
            table_len: self.table_len,
            code_len: self.data.len() - self.table_len,
            planes: self.lengths.plane_count(),
        }
    }
}

/// Appends the codes and lengths of `values`, and finds their extremes while they are in the cache.
fn encode(
    text: Text,
    values: Range<usize>,
    encoder: &Encoder,
    codes: &mut Vec<u8>,
    lengths: &mut Packer,
) -> Result<Extremes> {
    let (mut bounds, mut ends) = (Vec::new(), Vec::new());
    let mut extremes = Extremes::default();
    let start = codes.len();
    let len_to = |end: usize| u64::from(text.offsets[end] - text.offsets[values.start]);
    for first in values.clone().step_by(BATCH_VALUES) {
        let end = values.end.min(first + BATCH_VALUES);
        bounds.clear();
        bounds.extend(text.offsets[first..=end].iter().map(|&offset| offset as usize));
        ends.clear();
        ends.push(codes.len());
        encoder.encode_rows(text.bytes, &bounds, codes, &mut ends)?;
        extremes.add_values(text.bytes, &bounds);
        vectorised(
            #[inline(always)]
            || lengths.push(&ends),
        )?;
        if first == values.start && end < values.end {
            // Growing by doubling would copy the codes. This is only a hint, so it may fail.
            let expected = (codes.len() - start) as u64 * len_to(values.end) / len_to(end).max(1);
            let _ = codes
                .try_reserve_exact((expected + expected / 16) as usize + (values.len() * 3 / 4));
        }
    }
    Ok(extremes)
}
