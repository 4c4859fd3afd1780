//! Encodes a part's values, on all threads.

use std::ops::Range;

use gfsst_codec::arch::vectorised;
use gfsst_codec::geometry::padded;
use gfsst_codec::memory::{append, reserve};
use gfsst_codec::pool::Pool;
use gfsst_codec::rows::Encoder;

use super::assemble::Sizes;
use super::distinct::Repeats;
use super::scripts::Scripted;
use super::text::Text;
use crate::Result;
use crate::jobs::{cut_by_len, try_map};
use crate::part::lengths::{PLANE_LEN, Packer};
use crate::part::{Extremes, MISFIT_ENTRY_LEN, Outline, STRIPE_VALUES, Table, ValueTable};

/// Bytes that a thread takes at a time.
const JOB_LEN: usize = 256 << 10;
/// Values handed to the encoder at once: enough to keep it busy when they are short.
const BATCH_VALUES: usize = 8 * STRIPE_VALUES;

/// The sections of a part that depend on its values alone.
pub struct EncodedValues {
    pub table: ValueTable,
    /// The saved table with its padding, and then the codes.
    pub data: Vec<u8>,
    pub table_len: usize,
    pub count: usize,
    pub values_len: usize,
    pub extremes: Extremes,
    pub index: Index,
}

/// The stored sections that lead from a value to its codes. Each codec leaves some of them empty.
#[derive(Default)]
pub struct Index {
    /// The groups, the planes and the stripes, which come before the map from rows to values.
    pub before_map: [Vec<u8>; 3],
    /// The blocks, the misfits and their bytes, which come after it.
    pub after_map: [Vec<u8>; 3],
    block_values: usize,
}

impl Index {
    /// For values with `lengths`, whose codes lie at `codes` and whose stripes have `starts`.
    pub fn of_lengths(lengths: Packer, codes: Range<usize>, starts: &[u32]) -> Self {
        let [groups, planes] = lengths.finish(codes);
        let stripes = starts.iter().flat_map(|start| start.to_le_bytes()).collect();
        Self { before_map: [groups, planes, stripes], ..Self::default() }
    }

    pub fn with_misfits(self, entries: Vec<u8>, bytes: Vec<u8>) -> Self {
        Self { after_map: [Vec::new(), entries, bytes], ..self }
    }
}

impl EncodedValues {
    /// The values of `text`, each with codes of its own.
    pub fn new(text: Text, encoder: &Encoder, pool: &Pool) -> Result<Self> {
        let (table, count, stripes) = (encoder.table(), text.count(), text.stripe_starts());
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
        let index = Index::of_lengths(lengths, table_len..data.len(), &stripes);
        let (table, values_len) = (ValueTable::Rows(table), text.len());
        Ok(Self { table, data, table_len, count, values_len, extremes, index })
    }

    /// The values of `text` as edits. They have been `scripted`, and `encoder` has a wide table.
    pub fn edited(text: Text, scripted: &Scripted, encoder: &Encoder, pool: &Pool) -> Result<Self> {
        let Table::Wide(table) = encoder.table() else { unreachable!("scripts take a wide table") };
        let blocks = scripted.blocks.text();
        let encoded = try_map(pool, cut_by_len(blocks.offsets, JOB_LEN), |(), own| {
            let offsets = blocks.offsets[own.start..=own.end].iter();
            let bounds: Vec<usize> = offsets.map(|&offset| offset as usize).collect();
            let (mut codes, mut ends) = (Vec::new(), Vec::new());
            encoder.encode_rows(blocks.bytes, &bounds, &mut codes, &mut ends)?;
            Ok((codes, ends))
        })?;

        let (mut data, mut code_starts) = (table.to_bytes(), vec![0]);
        let table_len = data.len();
        reserve(&mut data, encoded.iter().map(|(codes, _)| codes.len()).sum())?;
        reserve(&mut code_starts, blocks.count())?;
        for (codes, ends) in encoded {
            code_starts.extend(ends.iter().map(|end| (data.len() - table_len + end) as u32));
            append(&mut data, &codes)?;
        }
        let mut index = Index { block_values: scripted.block_values, ..Index::default() };
        for entry in code_starts.into_iter().zip(text.starts_of_every(scripted.block_values)) {
            append(
                &mut index.after_map[0],
                <[u32; 2]>::from(entry).map(u32::to_le_bytes).as_flattened(),
            )?;
        }
        let (count, values_len, extremes) = (text.count(), text.len(), scripted.extremes.clone());
        Ok(Self {
            table: ValueTable::Edits(table),
            data,
            table_len,
            count,
            values_len,
            extremes,
            index,
        })
    }

    /// The outline of a part of `rows` rows with these values, as [`Sizes::outline`] gives it.
    pub fn outline(&self, rows: usize, repeats: Option<Repeats>) -> Outline {
        let Index {
            before_map: [_, planes, _],
            after_map: [_, misfits, misfit_bytes],
            block_values,
        } = &self.index;
        let sizes = Sizes {
            codec: self.table.codec(),
            values: self.count,
            values_len: self.values_len,
            table_len: self.table_len,
            code_len: self.data.len() - padded(self.table_len),
            planes: planes.len() / PLANE_LEN,
        };
        Outline {
            block_values: *block_values,
            misfits: misfits.len() / MISFIT_ENTRY_LEN,
            misfit_len: misfit_bytes.len(),
            ..sizes.outline(rows, repeats)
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
