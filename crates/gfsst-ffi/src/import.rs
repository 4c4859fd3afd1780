//! Takes one column from another library, and checks it.

use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::ffi::from_ffi_and_data_type;
use arrow_array::{ArrayRef, DictionaryArray, UInt64Array, make_array, new_empty_array};
use arrow_buffer::NullBuffer;
use arrow_schema::{ArrowError, DataType, Field};
use gfsst_core::{Error, Result};

use crate::check::{SharedValues, checked};
use crate::stream::Arrays;
use crate::structures::{check_array, check_schema, malformed};
use crate::{ArrowArray, ArrowArrayStream, ArrowSchema, invalid};

/// The chunks of an array, or of a table that has one column. Text comes as binary.
pub struct Column {
    data_type: DataType,
    /// The type of its values, under any dictionary or run ends, with any extension type.
    values: Field,
    chunks: Box<dyn Iterator<Item = Result<ArrayRef>> + Send>,
}

impl Column {
    /// The column of one chunk.
    ///
    /// # Safety
    ///
    /// Each pointer in `array` must be null, or to as much live memory as `schema` and the other
    /// fields imply.
    pub unsafe fn from_array(array: ArrowArray, schema: &ArrowSchema) -> Result<Self> {
        if array.is_released() {
            return Err(malformed("array has been released"));
        }
        // SAFETY: the caller's promise.
        unsafe { Self::new(schema, [Ok(array)].into_iter()) }
    }

    /// The column of `array`.
    pub fn from_chunk(array: ArrayRef) -> Self {
        let data_type = array.data_type().clone();
        let values = Field::new("", data_type.clone(), true);
        Self { data_type, values, chunks: Box::new([Ok(array)].into_iter()) }
    }

    /// The column whose chunks `stream` gives, as they are asked for.
    pub fn from_stream(stream: ArrowArrayStream) -> Result<Self> {
        let (schema, arrays) = Arrays::open(stream)?;
        // SAFETY: whoever made the stream has promised that its arrays have its schema.
        unsafe { Self::new(&schema, arrays) }
    }

    /// # Safety
    ///
    /// As [`Self::from_array`], for each of `arrays`.
    unsafe fn new(
        schema: &ArrowSchema,
        arrays: impl Iterator<Item = Result<ArrowArray>> + Send + 'static,
    ) -> Result<Self> {
        check_schema(schema)?;
        let declared = DataType::try_from(schema).map_err(invalid)?;
        let (data_type, column) = match &declared {
            DataType::Struct(fields) if fields.len() != 1 => {
                return Err(Error::InvalidArgument(format!("{} columns, not one", fields.len())));
            }
            DataType::Struct(fields) => (fields[0].data_type().clone(), schema.child(0)),
            other => (other.clone(), schema),
        };
        let values = Field::try_from(values_of(column)).map_err(invalid)?;
        let mut shared = SharedValues::default();
        // SAFETY: the caller's promise.
        let import_chunk =
            move |array: Result<_>| unsafe { import(array?, &declared, &mut shared) };
        let chunks = Box::new(arrays.map(import_chunk));
        Ok(Self { data_type, values, chunks })
    }

    /// The type that its producer gave it.
    pub fn data_type(&self) -> &DataType {
        &self.data_type
    }

    /// The type of its values, under any dictionary or run ends. It names any extension type.
    pub fn values(&self) -> &Field {
        &self.values
    }

    /// Whether its rows are text, bytes or nulls. Pickled objects are stored as bytes, but are none.
    pub fn holds_rows(&self) -> bool {
        let values = self.values.data_type();
        let holds_objects = self.values.extension_type_name().is_some_and(|name| {
            ["pickle", "object", "py_extension_type"].iter().any(|word| name.contains(word))
        });
        values.is_null() || values.is_string() || values.is_binary() && !holds_objects
    }

    /// What a message calls its type.
    pub fn type_name(&self) -> String {
        self.values.extension_type_name().map_or_else(|| self.data_type.to_string(), Into::into)
    }
}

impl Iterator for Column {
    type Item = Result<ArrayRef>;

    fn next(&mut self) -> Option<Self::Item> {
        self.chunks.next()
    }
}

fn values_of(schema: &ArrowSchema) -> &ArrowSchema {
    match schema.dictionary() {
        Some(values) => values_of(values),
        None if schema.format() == "+r" => values_of(schema.child(1)),
        None => schema,
    }
}

/// # Safety
///
/// As [`Column::from_array`].
unsafe fn import(
    array: ArrowArray,
    declared: &DataType,
    shared: &mut SharedValues,
) -> Result<ArrayRef> {
    // SAFETY: the caller's promise.
    let layout = unsafe { check_array(&array, declared) }?;
    let chunk = match array.len() {
        // Some producers leave out all buffers of an empty array.
        0 => new_empty_array(&as_binary(declared)),
        _ => {
            // SAFETY: the caller's promise. What the buffers hold is checked before it is used.
            let data = unsafe { from_ffi_and_data_type(array, layout) };
            make_array(
                data.and_then(|data| checked(data, as_binary(declared), shared))
                    .map_err(invalid)?,
            )
        }
    };
    if chunk.as_struct_opt().is_some() { only_column(&chunk).map_err(invalid) } else { Ok(chunk) }
}

/// The column of `table`, null wherever the table's own row is.
fn only_column(table: &ArrayRef) -> Result<ArrayRef, ArrowError> {
    let column = table.as_struct().column(0);
    match column.data_type() {
        _ if table.null_count() == 0 => Ok(column.clone()),
        DataType::Null => Ok(column.clone()),
        // Runs have no validity of their own, but keys into them do.
        DataType::RunEndEncoded(..) => {
            let keys = UInt64Array::new((0..column.len() as u64).collect(), table.nulls().cloned());
            Ok(Arc::new(DictionaryArray::try_new(keys, column.clone())?))
        }
        _ => {
            let nulls = NullBuffer::union(table.nulls(), column.nulls());
            column.to_data().into_builder().nulls(nulls).build().map(make_array)
        }
    }
}

/// As binary, checking a slice costs no pass over the text of its whole array.
pub fn as_binary(data_type: &DataType) -> DataType {
    // Some producers leave out the flag that allows nulls.
    let of_field = |field: &Field| Field::new(field.name(), as_binary(field.data_type()), true);
    match data_type {
        DataType::Utf8 => DataType::Binary,
        DataType::LargeUtf8 => DataType::LargeBinary,
        DataType::Utf8View => DataType::BinaryView,
        DataType::Dictionary(keys, values) => {
            DataType::Dictionary(keys.clone(), as_binary(values).into())
        }
        DataType::RunEndEncoded(ends, values) => {
            let ends = ends.as_ref().clone().with_nullable(false);
            DataType::RunEndEncoded(ends.into(), of_field(values).into())
        }
        DataType::Struct(fields) => {
            DataType::Struct(fields.iter().map(|field| of_field(field)).collect())
        }
        other => other.clone(),
    }
}
