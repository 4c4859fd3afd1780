//! Chooses the unit of the 96-bit timestamps that Spark and Hive write.
//!
//! The `parquet` crate reads them as nanoseconds, which wrap around outside the years 1677 to 2262.
//! Such files often have the date 9999-12-31, so a column that needs the range gets microseconds.

use std::fs::File;
use std::sync::Arc;

use anyhow::Result;
use arrow_schema::{DataType, FieldRef, Schema, TimeUnit};
use parquet::arrow::arrow_reader::{ArrowReaderMetadata, ArrowReaderOptions};
use parquet::basic::Type;
use parquet::column::reader::get_typed_column_reader;
use parquet::data_type::Int96Type;
use parquet::file::reader::{FileReader, SerializedFileReader};

const MOST_SECONDS: u64 = i64::MAX as u64 / 1_000_000_000 - 1;
const BATCH_ROWS: usize = 8192;

/// The metadata of the Parquet `file`, with an Arrow schema in which no timestamp wraps around.
pub fn metadata_of(file: &File) -> Result<ArrowReaderMetadata> {
    let metadata = ArrowReaderMetadata::load(file, ArrowReaderOptions::new())?;
    let mut needs_range = Vec::new();
    for (leaf, column) in metadata.parquet_schema().columns().iter().enumerate() {
        needs_range
            .push(column.physical_type() == Type::INT96 && is_beyond_nanoseconds(file, leaf)?);
    }
    if !needs_range.contains(&true) {
        return Ok(metadata);
    }
    let (schema, mut needs_range) = (metadata.schema(), needs_range.into_iter());
    let fields: Vec<_> =
        schema.fields().iter().map(|field| widened(field, &mut needs_range)).collect();
    let schema = Arc::new(Schema::new_with_metadata(fields, schema.metadata().clone()));
    Ok(ArrowReaderMetadata::try_new(
        metadata.metadata().clone(),
        ArrowReaderOptions::new().with_schema(schema),
    )?)
}

fn is_beyond_nanoseconds(file: &File, leaf: usize) -> Result<bool> {
    let reader = SerializedFileReader::new(file.try_clone()?)?;
    for group in 0..reader.num_row_groups() {
        let column = reader.get_row_group(group)?.get_column_reader(leaf)?;
        let mut column = get_typed_column_reader::<Int96Type>(column);
        loop {
            let mut values = Vec::new();
            let (mut definitions, mut repetitions) = (Vec::new(), Vec::new());
            let levels = (Some(&mut definitions), Some(&mut repetitions));
            if column.read_records(BATCH_ROWS, levels.0, levels.1, &mut values)?.2 == 0 {
                break;
            }
            if values.iter().any(|value| value.to_seconds().unsigned_abs() > MOST_SECONDS) {
                return Ok(true);
            }
        }
    }
    Ok(false)
}

/// `field` with microseconds in each of its leaves for which `needs_range` gives true.
fn widened(field: &FieldRef, needs_range: &mut dyn Iterator<Item = bool>) -> FieldRef {
    use DataType::*;
    let data_type = match field.data_type() {
        List(item) => List(widened(item, needs_range)),
        LargeList(item) => LargeList(widened(item, needs_range)),
        FixedSizeList(item, len) => FixedSizeList(widened(item, needs_range), *len),
        Map(entries, is_sorted) => Map(widened(entries, needs_range), *is_sorted),
        Struct(fields) => Struct(fields.iter().map(|field| widened(field, needs_range)).collect()),
        leaf => match (leaf, needs_range.next()) {
            (Timestamp(TimeUnit::Nanosecond, zone), Some(true)) => {
                Timestamp(TimeUnit::Microsecond, zone.clone())
            }
            _ => leaf.clone(),
        },
    };
    Arc::new((**field).clone().with_data_type(data_type))
}
