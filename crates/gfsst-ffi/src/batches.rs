//! Takes record batches of any schema from another library, and checks them.

use std::sync::Arc;

use arrow_array::ffi::from_ffi_and_data_type;
use arrow_array::{Array, RecordBatch, RecordBatchOptions, StructArray};
use arrow_data::ArrayData;
use arrow_schema::{ArrowError, DataType, Field, Schema, SchemaRef};
use gfsst_core::{Error, Result};

use crate::import::as_binary;
use crate::stream::Arrays;
use crate::structures::{check_array, check_schema, child_fields, malformed};
use crate::{ArrowArray, ArrowArrayStream, ArrowSchema, invalid};

/// The batches of a table. A single array is taken as a table of one column.
///
/// Text is not checked to be UTF-8, so it must be used only as bytes. Reading checks it.
pub struct Batches {
    schema: SchemaRef,
    /// The type of each array that comes.
    data_type: DataType,
    arrays: Box<dyn Iterator<Item = Result<ArrowArray>> + Send>,
    /// The last array. The next ones often share its dictionaries and the items of its lists, and checking
    /// those for each would cost the square of their number.
    last: Option<ArrayData>,
}

impl Batches {
    /// The table of one batch.
    ///
    /// # Safety
    ///
    /// As [`Column::from_array`](crate::Column::from_array).
    pub unsafe fn from_array(array: ArrowArray, schema: &ArrowSchema) -> Result<Self> {
        if array.is_released() {
            return Err(malformed("array has been released"));
        }
        Self::new(schema, Box::new([Ok(array)].into_iter()))
    }

    /// The table whose batches `stream` gives, as they are asked for.
    pub fn from_stream(stream: ArrowArrayStream) -> Result<Self> {
        let (schema, arrays) = Arrays::open(stream)?;
        Self::new(&schema, Box::new(arrays))
    }

    fn new(
        schema: &ArrowSchema,
        arrays: Box<dyn Iterator<Item = Result<ArrowArray>> + Send>,
    ) -> Result<Self> {
        check_schema(schema)?;
        let field = Field::try_from(schema).map_err(invalid)?;
        let data_type = field.data_type().clone();
        let schema = match &data_type {
            DataType::Struct(fields) => {
                Schema::new_with_metadata(fields.clone(), field.metadata().clone())
            }
            _ => Schema::new([Arc::new(field.with_nullable(true))]),
        };
        Ok(Self { schema: Arc::new(schema), data_type, arrays, last: None })
    }

    /// The schema of its batches.
    pub fn schema(&self) -> &SchemaRef {
        &self.schema
    }

    /// Whether its producer gave a table, and not a single column.
    pub fn is_table(&self) -> bool {
        matches!(self.data_type, DataType::Struct(_))
    }

    fn import(&mut self, array: ArrowArray) -> Result<RecordBatch> {
        // SAFETY: whoever made the array has promised that it has its schema.
        let layout = unsafe { check_array(&array, &self.data_type) }?;
        // Some producers leave out all buffers of an empty array.
        if array.is_empty() {
            return Ok(RecordBatch::new_empty(self.schema.clone()));
        }
        // SAFETY: as above. What the buffers hold is checked before it is used.
        let data = unsafe { from_ffi_and_data_type(array, layout) };
        let data = data
            .and_then(|data| checked(data, &self.data_type, self.last.as_ref()))
            .map_err(invalid)?;
        self.last = Some(data.clone());
        let options = RecordBatchOptions::new().with_row_count(Some(data.len()));
        let columns = match self.is_table().then(|| StructArray::from(data.clone())) {
            None => vec![arrow_array::make_array(data)],
            Some(table) if table.null_count() == 0 => table.into_parts().1,
            Some(_) => {
                return Err(Error::InvalidArgument("a whole row of a table cannot be null".into()));
            }
        };
        RecordBatch::try_new_with_options(self.schema.clone(), columns, &options).map_err(invalid)
    }
}

impl Iterator for Batches {
    type Item = Result<RecordBatch>;

    fn next(&mut self) -> Option<Self::Item> {
        Some(self.arrays.next()?.and_then(|array| self.import(array)))
    }
}

/// Gives `data` its declared `data_type`, and checks whatever of it is not the same as in `last`.
fn checked(
    data: ArrayData,
    data_type: &DataType,
    last: Option<&ArrayData>,
) -> Result<ArrayData, ArrowError> {
    if data_type.is_null() {
        return Ok(ArrayData::new_null(data_type, data.len()));
    }
    if last.is_some_and(|last| last.ptr_eq(&data)) {
        return Ok(data);
    }
    let child_types = match data_type {
        DataType::Dictionary(_, values) => vec![&**values],
        _ => child_fields(data_type).into_iter().map(|field| field.data_type()).collect(),
    };
    let check_child = |(number, (child, child_type)): (usize, (&ArrayData, _))| {
        checked(child.clone(), child_type, last.and_then(|last| last.child_data().get(number)))
    };
    let children = data.child_data().iter().zip(child_types).enumerate().map(check_child);
    let children: Vec<_> = children.collect::<Result<_, _>>()?;
    let builder = data.into_builder().child_data(children).align_buffers(true);
    if !data_type.is_string() {
        return builder.data_type(data_type.clone()).build();
    }
    let bytes = builder.data_type(as_binary(data_type)).build()?;
    // SAFETY: the layout has passed as that of binary, and the users of `Batches` treat text as bytes.
    Ok(unsafe { bytes.into_builder().data_type(data_type.clone()).build_unchecked() })
}
