//! Calls on [`Strings`] whose argument is a [`Column`].

use std::fmt::Debug;

use arrow_array::builder::BooleanBuilder;
use arrow_array::cast::AsArray;
use arrow_array::{BooleanArray, downcast_integer_array};
use arrow_buffer::ArrowNativeType;
use arrow_schema::DataType;
use gfsst_arrow::strings::{self, Builder, Options, Strings};
use gfsst_codec::memory::reserve;
use gfsst_core::{Error, Result};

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

/// The integers of `column`.
pub fn indices(column: Column) -> Result<Vec<Option<i64>>> {
    if !column.data_type().is_integer() && !column.data_type().is_null() {
        return Err(wrong_type(&column, "integers"));
    }
    let mut indices = Vec::new();
    for chunk in column {
        let chunk = &*chunk?;
        reserve(&mut indices, chunk.len())?;
        downcast_integer_array!(
            chunk => for index in chunk {
                let widen = |index: _| ArrowNativeType::to_i64(index).ok_or_else(|| no_row(index));
                indices.push(index.map(widen).transpose()?);
            },
            _ => indices.resize(indices.len() + chunk.len(), None),
        );
    }
    Ok(indices)
}

/// The integers of `column`, none of which may be negative.
pub fn row_numbers(column: Column) -> Result<Vec<Option<usize>>> {
    let row = |index: i64| usize::try_from(index).map_err(|_| no_row(index));
    // Collecting reuses the memory.
    indices(column)?.into_iter().map(|index| index.map(row).transpose()).collect()
}

/// The booleans of `column` as one array.
pub fn booleans(column: Column) -> Result<BooleanArray> {
    if !matches!(column.data_type(), DataType::Boolean | DataType::Null) {
        return Err(wrong_type(&column, "booleans"));
    }
    let mut all = BooleanBuilder::new();
    for chunk in column {
        let chunk = chunk?;
        match chunk.as_boolean_opt() {
            Some(chunk) => all.append_array(chunk),
            None => all.append_nulls(chunk.len()),
        }
    }
    Ok(all.finish())
}

/// The rows at `indices`, which are integers. A null gives a null.
pub fn take(strings: &Strings, indices: Column) -> Result<Strings> {
    strings.take(row_numbers(indices)?)
}

/// The rows for which `mask`, of booleans, is true.
pub fn filter(strings: &Strings, mask: Column) -> Result<Strings> {
    strings::filter(strings, &booleans(mask)?)
}

fn no_row(index: impl Debug) -> Error {
    Error::InvalidArgument(format!("the index {index:?} is not a row number"))
}

fn wrong_type(column: &Column, wanted: &str) -> Error {
    Error::InvalidArgument(format!("an array of {}, not of {wanted}", column.type_name()))
}
