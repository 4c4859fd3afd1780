//! What a table's index says, as DataFusion's schemas and statistics.

use datafusion::arrow::array::ArrayRef;
use datafusion::arrow::datatypes::{DataType, Field, Schema};
use datafusion::common::stats::Precision;
use datafusion::common::{ColumnStatistics, ScalarValue, Statistics};
use datafusion::error::Result;
use gfsst_table::Table;

use crate::external;
use crate::filter::keeps_values;

/// The columns of `table` as SQL sees them. Strings are views, so that rows share a repeated value.
pub fn sql_schema(table: &Table) -> Schema {
    let as_view = |field: &Field| match field.data_type() {
        DataType::Utf8 | DataType::LargeUtf8 => field.clone().with_data_type(DataType::Utf8View),
        DataType::Binary | DataType::LargeBinary => {
            field.clone().with_data_type(DataType::BinaryView)
        }
        _ => field.clone(),
    };
    Schema::new(table.schema().fields().iter().map(|field| as_view(field)).collect::<Vec<_>>())
}

/// The statistics of `table` for the columns of `schema`.
pub fn statistics(table: &Table, schema: &Schema) -> Result<Statistics> {
    let mut column_statistics = Vec::new();
    for field in schema.fields() {
        let stored = table.schema().fields().find(field.name());
        let stored =
            stored.filter(|(_, stored)| keeps_values(stored.data_type(), field.data_type()));
        let Some((column, _)) = stored else {
            column_statistics.push(ColumnStatistics::new_unknown());
            continue;
        };
        let info = table.column_info(column).map_err(external)?;
        // DataFusion answers MIN and MAX from these, and its order of floats is not the same everywhere.
        let exact = |row: Option<ArrayRef>| {
            let row = row.filter(|row| !row.data_type().is_floating());
            let value = row.and_then(|row| ScalarValue::try_from_array(&row, 0).ok());
            let value = value.and_then(|value| value.cast_to(field.data_type()).ok());
            value.map_or(Precision::Absent, Precision::Exact)
        };
        column_statistics.push(ColumnStatistics {
            null_count: Precision::Exact(info.nulls),
            min_value: exact(info.min),
            max_value: exact(info.max),
            distinct_count: info.dictionary_len.map_or(Precision::Absent, Precision::Inexact),
            byte_size: Precision::Inexact(info.decoded_len as usize),
            ..ColumnStatistics::new_unknown()
        });
    }
    // DataFusion would take a total for the size of any projection that has strings, and choose the wrong
    // side of a join to build on. Without one it compares rows.
    let total_byte_size = Precision::Absent;
    Ok(Statistics { num_rows: Precision::Exact(table.len()), total_byte_size, column_statistics })
}
