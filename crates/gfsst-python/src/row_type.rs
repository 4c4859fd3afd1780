//! The Arrow type that the rows of a column come back as, which its saved form does not record.

use std::collections::HashMap;

use arrow_schema::{DataType, Field};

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
