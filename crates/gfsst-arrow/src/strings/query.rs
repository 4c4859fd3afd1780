//! Queries whose arguments or results are arrays. [`Strings`] has the others.

use arrow_array::types::ArrowPrimitiveType;
use arrow_array::{BooleanArray, PrimitiveArray};
use arrow_buffer::ArrowNativeType;
use gfsst_core::{Bitmap, Error, Result};

use super::{Predicate, Strings};
use crate::shared::{boolean_buffer, nulls};

/// Whether `predicate` holds for each row, as by Arrow's kernels: null where that is unknown.
///
/// # Errors
///
/// Whatever reading `strings` meets.
pub fn matches(strings: &Strings, predicate: Predicate) -> Result<BooleanArray> {
    let has_unknowns = strings.null_count() > 0 && predicate.on_null()?.is_none();
    let unknowns = if has_unknowns { nulls(strings)? } else { None };
    Ok(BooleanArray::new(boolean_buffer(strings.matches(predicate)?), unknowns))
}

/// The rows for which `mask` is true, as by Arrow's `filter`. See [`Strings::filter`].
///
/// # Errors
///
/// [`Error::InvalidArgument`] unless `mask` is as long as the column.
pub fn filter(strings: &Strings, mask: &BooleanArray) -> Result<Strings> {
    let (values, nulls) = mask.clone().into_parts();
    crate::check_room(mask.len() / 4)?;
    let values = nulls.map_or_else(|| values.clone(), |valid| &values & valid.inner());
    strings.filter(&Bitmap::from_bytes(&values.sliced(), mask.len())?)
}

/// The rows at `indices`, as by Arrow's `take`: a null index gives a null. See [`Strings::take`].
///
/// # Errors
///
/// [`Error::RowOutOfRange`], and [`Error::InvalidArgument`] for an index that is no row number.
pub fn take<I: ArrowPrimitiveType>(
    strings: &Strings,
    indices: &PrimitiveArray<I>,
) -> Result<Strings> {
    if let Some(bad) = indices.iter().flatten().find(|index| index.to_usize().is_none()) {
        return Err(Error::InvalidArgument(format!("the index {bad:?} is not a row number")));
    }
    strings.take(indices.iter().map(|index| index?.to_usize()))
}
