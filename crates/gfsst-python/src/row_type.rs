//! The Arrow type that the rows of a column come back as, which its saved form does not record.

use std::collections::HashMap;
use std::sync::Arc;

use arrow_array::types::{ByteArrayType, LargeBinaryType, LargeUtf8Type};
use arrow_array::{
    ArrayRef, BinaryArray, BinaryViewArray, GenericByteArray, StringArray, StringViewArray,
};
use arrow_buffer::{BooleanBuffer, OffsetBuffer};
use arrow_schema::{DataType, Field};
use gfsst_strings::Decoded;

pub struct RowType {
    pub data_type: DataType,
    /// The metadata of the extension type over it, if there is one.
    pub extension: HashMap<String, String>,
}

impl RowType {
    pub fn plain(is_text: bool) -> Self {
        let data_type = if is_text { DataType::Utf8 } else { DataType::Binary };
        Self { data_type, extension: HashMap::new() }
    }

    /// The type of `field`, or for a dictionary that of its values. Nothing but nulls are text.
    pub fn of(field: &Field) -> Self {
        let data_type = match field.data_type() {
            DataType::Null => DataType::Utf8,
            DataType::Dictionary(_, values) => (**values).clone(),
            other => other.clone(),
        };
        let extension =
            field.metadata().iter().filter(|(key, _)| key.starts_with("ARROW:extension:"));
        Self {
            data_type,
            extension: extension.map(|(key, value)| (key.clone(), value.clone())).collect(),
        }
    }

    pub fn is_text(&self) -> bool {
        self.data_type.is_string()
    }

    /// The field for rows of `decoded_len` bytes, with wider offsets if they need them.
    pub fn field(&self, decoded_len: u64) -> Field {
        let is_large = decoded_len > i32::MAX as u64;
        let data_type = match &self.data_type {
            DataType::Utf8 if is_large => DataType::LargeUtf8,
            DataType::Binary if is_large => DataType::LargeBinary,
            other => other.clone(),
        };
        Field::new("", data_type, true).with_metadata(self.extension.clone())
    }
}

/// `rows` as an array, or `None` if `data_type` is not one of the usual types or cannot hold them.
pub fn to_array(rows: Decoded<i64>, data_type: &DataType) -> Option<ArrayRef> {
    fn array<T: ByteArrayType<Offset: TryFrom<i64>>>(
        rows: Decoded<i64>,
    ) -> Option<GenericByteArray<T>> {
        let offsets = rows.offsets.iter().map(|&offset| offset.try_into().ok());
        let offsets = OffsetBuffer::new(offsets.collect::<Option<Vec<_>>>()?.into());
        let len = offsets.len() - 1;
        let nulls =
            rows.validity.map(|bits| BooleanBuffer::new(bits.into_bytes().into(), 0, len).into());
        GenericByteArray::try_new(offsets, rows.bytes.into(), nulls).ok()
    }
    Some(match data_type {
        DataType::Utf8 => Arc::<StringArray>::new(array(rows)?),
        DataType::Binary => Arc::<BinaryArray>::new(array(rows)?),
        DataType::LargeUtf8 => Arc::new(array::<LargeUtf8Type>(rows)?),
        DataType::LargeBinary => Arc::new(array::<LargeBinaryType>(rows)?),
        DataType::Utf8View => Arc::new(StringViewArray::from(&array::<LargeUtf8Type>(rows)?)),
        DataType::BinaryView => Arc::new(BinaryViewArray::from(&array::<LargeBinaryType>(rows)?)),
        _ => return None,
    })
}
