//! From columns to dictionary arrays.

use std::sync::Arc;

use arrow_array::types::ArrowDictionaryKeyType;
use arrow_array::{ArrayRef, DictionaryArray, PrimitiveArray};
use arrow_buffer::ArrowNativeType;
use gfsst_codec::error::check_limit;
use gfsst_codec::memory::reserve;
use gfsst_core::{Error, Result};
use gfsst_strings::Groups;

use super::Strings;
use crate::invalid;
use crate::shared::nulls;

/// The distinct values of all parts, in order of first appearance, and a key for each row.
///
/// `decode_values` is given those values, and the first row of each for its errors to name.
pub fn dictionary<K: ArrowDictionaryKeyType>(
    strings: &Strings,
    decode_values: impl FnOnce(&Strings, &[usize]) -> Result<ArrayRef>,
) -> Result<ArrayRef> {
    check_limit(strings.len() as u64 * size_of::<K::Native>() as u64, strings.limit())?;
    let (Groups { numbers, mut first_rows, .. }, nulls) = (strings.groups()?, nulls(strings)?);
    // The null rows have a group, but no value.
    let null =
        nulls.as_ref().and_then(|nulls| first_rows.iter().position(|&row| nulls.is_null(row)));
    null.map(|group| first_rows.remove(group));
    if K::Native::from_usize(first_rows.len().saturating_sub(1)).is_none() {
        let fault = format!("there are more distinct values than {} keys", K::DATA_TYPE);
        return Err(Error::InvalidArgument(fault));
    }

    let (mut keys, null) = (Vec::new(), null.unwrap_or(usize::MAX));
    reserve(&mut keys, numbers.len())?;
    keys.extend(numbers.into_iter().map(|group| {
        let group = group as usize;
        K::Native::usize_as(group.saturating_sub(usize::from(group >= null)))
    }));
    let values = strings.take(first_rows.iter().copied().map(Some))?;
    let values = decode_values(&values, &first_rows)?;
    let array = DictionaryArray::try_new(PrimitiveArray::<K>::new(keys.into(), nulls), values);
    Ok(Arc::new(array.map_err(invalid)?))
}
