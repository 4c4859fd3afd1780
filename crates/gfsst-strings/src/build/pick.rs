//! Makes a part from some rows of another, with the same table and the codes as they are.

use gfsst_codec::arch::vectorised;
use gfsst_codec::bitmap::BitmapBuilder;
use gfsst_codec::memory::{append, reserve, zeroed_items};

use super::assemble::assemble;
use super::distinct::{Dictionary, Repeats};
use super::text::Validity;
use super::values::EncodedValues;
use crate::part::lengths::Packer;
use crate::part::{Extremes, NULL, Part, RowMap, STRIPE_VALUES, Table, Values, View};
use crate::{Corruption, Result};

/// The part with `rows` of the one in `view`, of which there are some. [`NULL`] gives a null row.
///
/// It keeps only the values that those rows have, each once.
pub fn pick(view: &View, mut rows: Vec<u32>) -> Result<Part> {
    let (mut is_valid, all) = (BitmapBuilder::default(), 0..rows.len());
    // For each old value, one more than its new index.
    let (mut renumbered, mut kept) =
        (zeroed_items::<u32>(view.outline().values as u64)?, Vec::new());
    let (mut map, mut valid) = (RowMap::new(view), 0);
    vectorised(
        #[inline(always)]
        || {
            for place in all.clone() {
                let old = if rows[place] == NULL { NULL } else { map.get(rows[place] as usize)? };
                let new = renumbered.get_mut(old as usize);
                is_valid.push(new.is_some())?;
                let Some(new) = new else { continue };
                if *new == 0 {
                    append(&mut kept, &[old])?;
                    *new = kept.len() as u32;
                }
                (rows[valid], valid) = (*new - 1, valid + 1);
            }
            Result::<()>::Ok(())
        },
    )?;
    rows.truncate(valid);

    let (values, lens) = copy_values(view, &kept)?;
    let repeats = Repeats {
        rows: valid,
        rows_len: rows
            .iter()
            .map(|&index| lens[index as usize] as usize)
            .fold(0, usize::saturating_add),
        runs: rows.chunk_by(PartialEq::eq).count(),
        values: kept.len(),
        values_len: values.stripes[values.stripes.len() - 1] as usize,
    };
    let dictionary = Dictionary { values: Default::default(), indices: rows, repeats };
    assemble(
        values,
        (kept.len() < valid).then_some(&dictionary),
        &Validity { bits: Some(is_valid.as_bytes()), rows: all },
    )
}

/// The values of `indices`, and the decoded length of each.
fn copy_values(view: &View, indices: &[u32]) -> Result<(EncodedValues, Vec<u32>)> {
    let table = if indices.is_empty() { Table::Plain } else { view.table().clone() };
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
    Ok((
        EncodedValues { table, data, table_len, lengths, stripes, count: indices.len(), extremes },
        lens,
    ))
}
