//! From columns to dictionary arrays.

use std::collections::HashMap;
use std::sync::Arc;

use arrow_array::types::ArrowDictionaryKeyType;
use arrow_array::{ArrayRef, DictionaryArray, PrimitiveArray};
use arrow_buffer::ArrowNativeType;
use arrow_schema::DataType;
use gfsst_core::internal::context::{append, refused, reserve};
use gfsst_core::{Error, Result};

use super::decode::{decode, wrong_size};
use super::layout::{Nulls, check_limit, unpack};
use super::{Builder, Codec, Options, Strings};

/// The distinct values of all parts, in order of first appearance, and a key for each row.
pub fn dictionary<K: ArrowDictionaryKeyType>(
    strings: &Strings,
    value_type: &DataType,
) -> Result<ArrayRef> {
    let mut needed = strings.len() as u64 * size_of::<K::Native>() as u64;
    check_limit(strings, needed)?;
    let mut parts = Vec::new();
    for part in 0..strings.parts().len() {
        parts.push(unpack(strings, part, value_type)?);
        needed += parts[part].bytes.len() as u64;
        check_limit(strings, needed)?;
    }

    // The values go through a plain column, from which they can come out as any type.
    let plain = Options::default().with_codec(Codec::Plain).with_dictionary(false).with_threads(1);
    let (mut values, mut known) = (Builder::new(&plain)?, HashMap::new());
    let (mut keys, mut nulls) = (Vec::new(), Nulls::new(strings)?);
    reserve(&mut keys, strings.len())?;
    for part in &parts {
        let mut key_of = Vec::new();
        for (number, value) in (0..).map_while(|number| Some((number, part.value(number)?))) {
            if let &DataType::FixedSizeBinary(size) = value_type
                && value.len() != size as usize
            {
                let row = part.numbers.iter().take_while(|&&other| other != number).count();
                return Err(wrong_size(keys.len() + row, value, size));
            }
            let count = known.len();
            known.try_reserve(1).map_err(|_| refused::<(&[u8], usize)>(2 * count as u64))?;
            let key = *known.entry(value).or_insert(count);
            if key == count {
                values.push(Some(value))?;
            }
            append(&mut key_of, &[K::Native::from_usize(key).ok_or_else(too_many::<K>)?])?;
        }
        nulls.add(keys.len(), &part.numbers);
        keys.extend(
            part.numbers
                .iter()
                .map(|&number| key_of.get(number as usize).copied().unwrap_or_default()),
        );
    }
    let (keys, values) = (PrimitiveArray::<K>::new(keys.into(), nulls.finish()), values.finish()?);
    Ok(Arc::new(DictionaryArray::new(keys, decode(&values, value_type)?)))
}

fn too_many<K: ArrowDictionaryKeyType>() -> Error {
    Error::InvalidArgument(format!("there are more distinct values than {} keys", K::DATA_TYPE))
}
