//! Makes a part from some rows of another, with the same table, and with the codes as they are
//! where each value has its own.

use gfsst_codec::bitmap::BitmapBuilder;
use gfsst_codec::filter::Batch;
use gfsst_codec::memory::{append, reserve, zeroed_items};
use gfsst_codec::pool::Pool;
use gfsst_codec::rows::Encoder;
use gfsst_codec::wide::Parse;

use super::assemble::assemble;
use super::distinct::{Dictionary, Repeats};
use super::scripts::{Scripted, block_values};
use super::text::{Text, Validity};
use super::values::{EncodedValues, Index};
use crate::part::lengths::Packer;
use crate::part::{
    Extremes, Outline, Part, RowMap, STRIPE_VALUES, Table, ValueTable, Values, View,
};
use crate::{Corruption, Level, Result, WideTable};

/// Bytes of codes that are decoded before their length is checked again.
const GATHERED_LEN: usize = 1 << 20;

/// The part with `rows` of the one in `view`, of which there are some. [`NULL`](crate::part::NULL) gives a null row.
///
/// It keeps only the values that those rows have, each once.
pub fn pick(view: &View, mut rows: Vec<u32>) -> Result<Part> {
    let (mut is_valid, all) = (BitmapBuilder::default(), 0..rows.len());
    // For each old value, one more than its new index.
    let (mut renumbered, mut kept) =
        (zeroed_items::<u32>(view.outline().values as u64)?, Vec::new());
    RowMap::new(view).get_in_place(&mut rows)?;
    let mut valid = 0;
    for place in all.clone() {
        let old = rows[place];
        let new = renumbered.get_mut(old as usize);
        is_valid.push(new.is_some())?;
        let Some(new) = new else { continue };
        if *new == 0 {
            append(&mut kept, &[old])?;
            *new = kept.len() as u32;
        }
        (rows[valid], valid) = (*new - 1, valid + 1);
    }
    rows.truncate(valid);

    let (values, lens) = match view.value_table() {
        _ if kept.is_empty() => copy_codes(view, &Table::Plain, &kept)?,
        ValueTable::Rows(table) => copy_codes(view, table, &kept)?,
        ValueTable::Packed(packing) => {
            encode_again(view, &kept, |text| EncodedValues::packed(text, packing))?
        }
        ValueTable::Edits(table) => {
            encode_again(view, &kept, |text| edit(text, table, view.outline()))?
        }
    };
    let repeats = Repeats {
        rows: valid,
        rows_len: rows
            .iter()
            .map(|&index| lens[index as usize] as usize)
            .fold(0, usize::saturating_add),
        runs: rows.chunk_by(PartialEq::eq).count(),
        values: kept.len(),
        values_len: values.values_len,
    };
    let dictionary = Dictionary { values: Default::default(), indices: rows, repeats };
    assemble(
        values,
        (kept.len() < valid).then_some(&dictionary),
        &Validity { bits: Some(is_valid.as_bytes()), rows: all },
        view.outline().has_sparse_bitmaps || view.outline().index_planes.is_some(),
    )
}

/// The values of `indices` as `encode` stores their text, and the length of each.
fn encode_again(
    view: &View,
    mut indices: &[u32],
    encode: impl FnOnce(Text) -> Result<EncodedValues>,
) -> Result<(EncodedValues, Vec<u32>)> {
    let (mut values, mut batch) = (Values::new(view), Batch::default());
    while !indices.is_empty() {
        indices = &indices[values.gather(indices, GATHERED_LEN, &mut batch)?..];
        if batch.bytes.len() > view.outline().values_len {
            return Err(view.corrupt(Corruption::DecodedLength));
        }
    }
    let (mut offsets, mut lens) = (vec![0], Vec::new());
    reserve(&mut offsets, batch.ends.len())?;
    reserve(&mut lens, batch.ends.len())?;
    offsets.extend(batch.ends.iter().map(|&end| end as u32));
    lens.extend(batch.lens().map(|len| len as u32));
    Ok((encode(Text { bytes: &batch.bytes, offsets: &offsets })?, lens))
}

/// `text` as edits under the `table` of the part with `outline`, or plain if it is too short to repay that.
fn edit(text: Text, table: &WideTable, outline: &Outline) -> Result<EncodedValues> {
    let pool = &Pool::Caller;
    if text.len() < 2 * outline.table_len {
        return EncodedValues::new(text, &Encoder::PLAIN, pool);
    }
    let encoder = Table::Wide(table.clone()).encoder(Parse::Greedy);
    match block_values(text, Level::Default) {
        Some(size) => EncodedValues::edited(
            text,
            &Scripted::new(text, size, Level::Default, pool)?,
            &encoder,
            pool,
        ),
        None => EncodedValues::new(text, &encoder, pool),
    }
}

/// The values of `indices` with their codes under `table`, and the decoded length of each.
fn copy_codes(view: &View, table: &Table, indices: &[u32]) -> Result<(EncodedValues, Vec<u32>)> {
    let (mut data, mut lengths, mut stripes) = (table.to_bytes(), Packer::default(), vec![0]);
    let (table_len, mut lens, mut total) = (data.len(), Vec::new(), 0);
    let mut values = Values::new(view);
    let mut extremes = Extremes::default();
    let (mut text, mut offsets) = (Vec::new(), vec![0]);
    for indices in indices.chunks(STRIPE_VALUES) {
        values.with_codes(indices, usize::MAX, |codes, bounds| {
            // The codes are kept as they are, but the bounds and the lengths need the text.
            text.clear();
            offsets.truncate(1);
            table.decode_rows(codes, bounds, &mut text, &mut offsets)?;
            extremes.add_values(&text, &offsets);
            total += text.len();
            // The values of a sound part share no codes, and so stay within its limits.
            let (outline, code_len) = (view.outline(), data.len() - table_len + codes.len());
            if total > outline.values_len || code_len > outline.code_len.min(2 * total) {
                return Err(view.corrupt(Corruption::DecodedLength));
            }
            lengths.push(&bounds.iter().map(|bound| data.len() + bound).collect::<Vec<_>>())?;
            append(&mut data, codes)?;
            append(&mut stripes, &[total as u32])?;
            reserve(&mut lens, indices.len())?;
            lens.extend(offsets.windows(2).map(|span| (span[1] - span[0]) as u32));
            Ok(())
        })?;
    }
    let index = Index::of_lengths(lengths, table_len..data.len(), &stripes);
    let (table, count) = (ValueTable::Rows(table.clone()), indices.len());
    Ok((EncodedValues { table, data, table_len, count, values_len: total, extremes, index }, lens))
}
