//! Puts the sections of a part together.

use gfsst_codec::geometry::padded;
use gfsst_codec::memory::{append, resize};

use super::distinct::{Dictionary, Repeats};
use super::row_map::{Map, write_map};
use super::text::Validity;
use super::values::EncodedValues;
use crate::part::{MAX_PART_ROWS, Outline, Part};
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
            block_values: 0,
            misfits: 0,
            misfit_len: 0,
            has_sparse_bitmaps: false,
            index_planes: None,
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
///
/// The map of a dictionary takes a compact form if it `may_compact` and that pays.
pub fn assemble(
    values: EncodedValues,
    dictionary: Option<&Dictionary>,
    validity: &Validity,
    may_compact: bool,
) -> Result<Part> {
    let repeats = dictionary.map(|dictionary| dictionary.repeats);
    let mut outline = values.outline(validity.rows.len(), repeats);
    let map = dictionary.map(|dictionary| Map::new(&outline, &dictionary.indices)).transpose()?;
    if let Some(map) = map.as_ref().filter(|_| may_compact) {
        outline = map.compacted(outline);
    }
    let EncodedValues { table, mut data, index, extremes, .. } = values;
    for section in &index.before_map {
        append(next_section(&mut data)?, section)?;
    }
    write_map(&outline, validity, map.as_ref(), &mut data)?;
    for section in &index.after_map {
        append(next_section(&mut data)?, section)?;
    }
    next_section(&mut data)?.shrink_to_fit();
    debug_assert_eq!(data.len(), outline.data_len());
    Ok(Part::built(outline.with_bounds(&extremes), data, table))
}

/// Pads `data` to where the next section starts.
pub fn next_section(data: &mut Vec<u8>) -> Result<&mut Vec<u8>> {
    resize(data, padded(data.len()), 0).map(|()| data)
}
