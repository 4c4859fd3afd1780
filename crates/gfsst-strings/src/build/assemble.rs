//! Puts the sections of a part together.

use gfsst_codec::geometry::padded;
use gfsst_codec::memory::{append, reserve, resize};

use super::distinct::{Dictionary, Repeats};
use super::text::Validity;
use super::values::EncodedValues;
use crate::part::{MAX_PART_ROWS, Outline, Part, indices, rank_bitmap};
use crate::{Codec, Result};

/// The counts and sizes of a part's encoded values. The fields are those of an [`Outline`].
#[allow(missing_docs)]
#[derive(Clone, Copy)]
pub struct Sizes {
    pub codec: Codec,
    pub values: usize,
    pub values_len: usize,
    pub table_len: usize,
    pub code_len: usize,
    pub planes: usize,
}

impl Sizes {
    /// The outline of a part of `rows` rows. With no `repeats`, each row that is not null has its own value.
    pub fn outline(self, rows: usize, repeats: Option<Repeats>) -> Outline {
        let Self { codec, values, values_len, table_len, code_len, planes } = self;
        let [valid, runs, firsts, decoded_len] = match repeats {
            None => [values, values, values, values_len],
            Some(repeats) => {
                let shape = repeats.map_shape();
                [repeats.rows, shape.runs, shape.firsts, repeats.rows_len]
            }
        };
        Outline {
            rows,
            valid,
            runs,
            firsts,
            values,
            values_len,
            decoded_len: decoded_len as u64,
            table_len,
            code_len,
            planes,
            codec,
            lacks_newline: false,
            skippable: Default::default(),
            saved_head: None,
        }
    }
}

/// Adds the rows of `next` to `last` if both are copies of one value, and says whether it did.
///
/// `is_same` says whether the two values are equal. It may be costly, so it is called last.
pub fn join_constants(last: &mut Outline, next: &Outline, is_same: impl FnOnce() -> bool) -> bool {
    let is_constant = |part: &Outline| part.values == 1 && part.runs == part.rows && part.rows > 1;
    let rows = last.rows + next.rows;
    let joins = is_constant(last) && is_constant(next) && rows <= MAX_PART_ROWS && is_same();
    if joins {
        (last.rows, last.valid, last.runs) = (rows, rows, rows);
        last.decoded_len += next.decoded_len;
    }
    joins
}

/// The part whose rows have `values`: those of `dictionary`, or else one each.
pub fn assemble(
    values: EncodedValues,
    dictionary: Option<&Dictionary>,
    validity: &Validity,
) -> Result<Part> {
    let repeats = dictionary.map(|dictionary| dictionary.repeats);
    let outline =
        values.sizes().outline(validity.rows.len(), repeats).with_bounds(&values.extremes);
    let EncodedValues { table, mut data, table_len, lengths, stripes, .. } = values;
    let [entries, planes] = lengths.finish(table_len..data.len());
    let stripes: Vec<u8> = stripes.into_iter().flat_map(u32::to_le_bytes).collect();
    for section in [entries, planes, stripes] {
        append(next_section(&mut data)?, &section)?;
    }
    rank_bitmap::write(
        outline.rows,
        outline.valid,
        |row| validity.is_set(row),
        next_section(&mut data)?,
    )?;
    if let Some(dictionary) = dictionary {
        write_map(&outline, &dictionary.indices, &mut data)?;
    }
    next_section(&mut data)?.shrink_to_fit();
    debug_assert_eq!(data.len(), outline.data_len());
    Ok(Part::built(outline, data, table))
}

/// Appends the *runs* and *firsts* bitmaps and the stored indices, given the dictionary index of each row.
fn write_map(outline: &Outline, indices: &[u32], data: &mut Vec<u8>) -> Result<()> {
    let starts_run = |row: usize| row == 0 || indices[row] != indices[row - 1];
    rank_bitmap::write(outline.valid, outline.runs, starts_run, next_section(data)?)?;
    let mut runs = Vec::new();
    reserve(&mut runs, outline.runs)?;
    let mut new = 0;
    for (row, &index) in indices.iter().enumerate() {
        if outline.runs == outline.valid || starts_run(row) {
            let is_first = outline.firsts > 0 && index == new;
            runs.push((!is_first).then_some(index));
            new += u32::from(is_first);
        }
    }
    rank_bitmap::write(
        outline.runs,
        outline.firsts,
        |run| runs[run].is_none(),
        next_section(data)?,
    )?;
    let stored = runs.iter().flatten().copied();
    indices::write(stored, outline.runs - outline.firsts, outline.values, next_section(data)?)
}

/// Pads `data` to where the next section starts.
fn next_section(data: &mut Vec<u8>) -> Result<&mut Vec<u8>> {
    resize(data, padded(data.len()), 0).map(|()| data)
}
