//! Puts the sections of a part together.

use gfsst_core::internal::context::{append, reserve, resize};
use gfsst_core::internal::format::padded;

use super::distinct::Dictionary;
use super::text::Validity;
use super::values::EncodedValues;
use crate::Result;
use crate::part::{Outline, Part, Store, marks, numbers};

/// The part whose rows have `values`: those of `dictionary`, or else one each.
pub fn assemble(
    values: EncodedValues,
    dictionary: Option<&Dictionary>,
    validity: &Validity,
) -> Result<Part> {
    let EncodedValues { table, mut data, table_len, lengths, stripes, count } = values;
    let values_len = stripes[stripes.len() - 1] as usize;
    let mut outline = Outline {
        rows: validity.rows.len(),
        valid: count,
        runs: count,
        firsts: count,
        values: count,
        values_len,
        decoded_len: values_len as u64,
        table_len,
        code_len: data.len() - table_len,
        planes: lengths.plane_count(),
        codec: table.codec(),
        lacks_newline: false,
    };
    if let Some(Dictionary { repeats, .. }) = dictionary {
        let shape = repeats.map_shape();
        (outline.valid, outline.runs, outline.firsts) = (repeats.rows, shape.runs, shape.firsts);
        outline.decoded_len = repeats.rows_len as u64;
    }

    let [entries, planes] = lengths.finish(table_len..data.len());
    let stripes: Vec<u8> = stripes.into_iter().flat_map(u32::to_le_bytes).collect();
    for section in [entries, planes, stripes] {
        append(next_section(&mut data)?, &section)?;
    }
    marks::write(
        outline.rows,
        outline.valid,
        |row| validity.is_set(row),
        next_section(&mut data)?,
    )?;
    if let Some(dictionary) = dictionary {
        write_map(&outline, &dictionary.numbers, &mut data)?;
    }
    next_section(&mut data)?.shrink_to_fit();
    debug_assert_eq!(data.len(), outline.data_len());
    Ok(Part { outline, store: Store::Built(data), table: table.into() })
}

/// Appends the runs, firsts and numbers of rows that have `numbers`.
fn write_map(outline: &Outline, numbers: &[u32], data: &mut Vec<u8>) -> Result<()> {
    let starts_run = |row: usize| row == 0 || numbers[row] != numbers[row - 1];
    marks::write(outline.valid, outline.runs, starts_run, next_section(data)?)?;
    let mut runs = Vec::new();
    reserve(&mut runs, outline.runs)?;
    let mut new = 0;
    for (row, &number) in numbers.iter().enumerate() {
        if outline.runs == outline.valid || starts_run(row) {
            let is_first = outline.firsts > 0 && number == new;
            runs.push((!is_first).then_some(number));
            new += u32::from(is_first);
        }
    }
    marks::write(outline.runs, outline.firsts, |run| runs[run].is_none(), next_section(data)?)?;
    let stored = runs.iter().flatten().copied();
    numbers::write(stored, outline.runs - outline.firsts, outline.values, next_section(data)?)
}

/// Pads `data` to where the next section starts.
fn next_section(data: &mut Vec<u8>) -> Result<&mut Vec<u8>> {
    resize(data, padded(data.len()), 0).map(|()| data)
}
