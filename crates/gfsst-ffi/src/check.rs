//! Checks what the buffers of a foreign array hold.

use arrow_data::ArrayData;
use arrow_schema::{ArrowError, DataType};

/// The values of the last chunk's dictionary, as they came and as they were checked.
///
/// The chunks of a stream often share one large dictionary, and checking it for each of them would
/// cost the square of their number. Holding its buffers keeps their addresses from being used again,
/// so a dictionary at the same addresses is the same dictionary.
#[derive(Default)]
pub struct SharedValues(Option<(ArrayData, ArrayData)>);

impl SharedValues {
    fn checked(
        &mut self,
        values: &ArrayData,
        data_type: &DataType,
    ) -> Result<ArrayData, ArrowError> {
        if let Some((_, passed)) = self.0.as_ref().filter(|(last, _)| last.ptr_eq(values)) {
            return Ok(passed.clone());
        }
        let passed = checked(values.clone(), data_type.clone(), &mut Self::default())?;
        self.0 = Some((values.clone(), passed.clone()));
        Ok(passed)
    }
}

/// Checks the offsets, views, keys and run ends of `data`, and gives it `data_type`.
pub fn checked(
    data: ArrayData,
    data_type: DataType,
    shared: &mut SharedValues,
) -> Result<ArrayData, ArrowError> {
    let child_types = match &data_type {
        DataType::Null => return Ok(ArrayData::new_null(&data_type, data.len())),
        DataType::Dictionary(_, values) => vec![&**values],
        DataType::RunEndEncoded(ends, values) => vec![ends.data_type(), values.data_type()],
        DataType::Struct(fields) => fields.iter().map(|field| field.data_type()).collect(),
        _ => Vec::new(),
    };
    let children =
        data.child_data().iter().zip(child_types).map(|(child, child_type)| match data_type {
            DataType::Dictionary(..) => shared.checked(child, child_type),
            _ => checked(child.clone(), child_type.clone(), shared),
        });
    let children: Vec<_> = children.collect::<Result<_, _>>()?;
    data.into_builder().data_type(data_type).child_data(children).build()
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use arrow_array::{Array, ArrayRef, BinaryArray, DictionaryArray, Int32Array};

    use super::*;

    #[test]
    fn a_dictionary_that_chunks_share_is_checked_once() {
        let values = |value: &[u8]| -> ArrayRef { Arc::new(BinaryArray::from(vec![value])) };
        let values_after_check = |values: &ArrayRef, shared: &mut SharedValues| {
            let chunk = DictionaryArray::new(Int32Array::from(vec![0, 0]), values.clone());
            let chunk = checked(chunk.to_data(), chunk.data_type().clone(), shared).unwrap();
            chunk.child_data()[0].clone()
        };
        let (north, south) = (values(b"north"), values(b"south"));
        let mut shared = SharedValues::default();
        assert_eq!(values_after_check(&north, &mut shared), north.to_data());

        // A marker in place of the remembered result comes back only if no new check is made.
        let marker = values(b"marker").to_data();
        shared.0.as_mut().unwrap().1 = marker.clone();
        assert_eq!(values_after_check(&north, &mut shared), marker);
        assert_eq!(values_after_check(&south, &mut shared), south.to_data());
    }
}
