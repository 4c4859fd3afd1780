//! Calls on [`Strings`] whose argument is a [`Column`].

use arrow_array::cast::AsArray;
use arrow_array::downcast_integer_array;
use arrow_buffer::{ArrowNativeType, BooleanBufferBuilder};
use arrow_schema::DataType;
use gfsst_arrow::strings::{self, Builder, Options, Strings};
use gfsst_codec::memory::reserve;
use gfsst_core::{Bitmap, Error, Result};

use crate::Column;

/// Whether [`Strings`] can come out as `data_type`.
pub fn holds_strings(data_type: &DataType) -> bool {
    match data_type {
        DataType::Dictionary(_, values) => values.is_string() || values.is_binary(),
        other => other.is_string() || other.is_binary(),
    }
}

/// Encodes `column`. An error from `between_chunks` ends that early.
pub fn encode(
    column: Column,
    options: &Options,
    mut between_chunks: impl FnMut() -> Result<()>,
) -> Result<Strings> {
    if !column.holds_rows() {
        return Err(wrong_type(&column, "strings"));
    }
    let mut chunks = column.peekable();
    let first = chunks.next().transpose()?;
    if let Some(only) = first.as_ref().filter(|_| chunks.peek().is_none()) {
        return strings::encode(only, options);
    }
    let mut builder = Builder::new(options)?;
    for chunk in first.map(Ok).into_iter().chain(chunks) {
        strings::for_each_row(&chunk?, |row| builder.push(row))?;
        between_chunks()?;
    }
    builder.finish()
}

/// The rows at `indices`, which are integers. A null gives a null.
pub fn take(strings: &Strings, indices: Column) -> Result<Strings> {
    if !indices.data_type().is_integer() && !indices.data_type().is_null() {
        return Err(wrong_type(&indices, "integers"));
    }
    let mut rows = Vec::new();
    for chunk in indices {
        let chunk = &*chunk?;
        reserve(&mut rows, chunk.len())?;
        downcast_integer_array!(
            chunk => for index in chunk {
                rows.push(index.map(row_number).transpose()?);
            },
            _ => rows.resize(rows.len() + chunk.len(), None),
        );
    }
    strings.take(rows)
}

/// The rows for which `mask`, of booleans, is true.
pub fn filter(strings: &Strings, mask: Column) -> Result<Strings> {
    if !matches!(mask.data_type(), DataType::Boolean | DataType::Null) {
        return Err(wrong_type(&mask, "booleans"));
    }
    let mut kept = BooleanBufferBuilder::new(0);
    for chunk in mask {
        let chunk = chunk?;
        let Some(chunk) = chunk.as_boolean_opt() else {
            kept.append_n(chunk.len(), false);
            continue;
        };
        let (values, nulls) = chunk.clone().into_parts();
        kept.append_buffer(&nulls.map_or_else(|| values.clone(), |valid| &values & valid.inner()));
    }
    strings.filter(&Bitmap::from_bytes(kept.as_slice(), kept.len())?)
}

fn row_number(index: impl ArrowNativeType) -> Result<usize> {
    let refusal = || Error::InvalidArgument(format!("the index {index:?} is not a row number"));
    index.to_usize().ok_or_else(refusal)
}

fn wrong_type(column: &Column, wanted: &str) -> Error {
    Error::InvalidArgument(format!("an array of {}, not of {wanted}", column.type_name()))
}
