//! Parquet files to tables and back.

use std::fs::File;
use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::types::{Int32Type, TimestampMicrosecondType};
use arrow_array::{
    ArrayRef, Date64Array, DictionaryArray, Int8Array, Int64Array, ListArray, RecordBatch,
    StringArray,
};
use arrow_schema::{Field, Schema};
use gfsst_table::Table;
use parquet::arrow::ArrowWriter;
use parquet::arrow::arrow_reader::ParquetRecordBatchReaderBuilder;
use parquet::basic::{Compression, ConvertedType};
use parquet::data_type::{Int96, Int96Type};
use parquet::file::metadata::KeyValue;
use parquet::file::properties::WriterProperties;
use parquet::file::writer::SerializedFileWriter;
use parquet::schema::parser::parse_message_type;

use crate::folder::Folder;

const ROWS: usize = 3000;

fn rows() -> RecordBatch {
    let gates = (0..ROWS).map(|row| (row % 9 > 0).then(|| format!("gate {}", row % 4)));
    let lists = (0..ROWS).map(|row| Some(vec![Some(row as i32); row % 3]));
    let columns: [(_, ArrayRef); 3] = [
        ("id", Arc::new(Int64Array::from_iter_values(0..ROWS as i64))),
        ("gate", Arc::new(StringArray::from_iter(gates))),
        ("list", Arc::new(ListArray::from_iter_primitive::<Int32Type, _, _>(lists))),
    ];
    RecordBatch::try_from_iter(columns).unwrap()
}

fn parquet_file(compression: Compression) -> Vec<u8> {
    let properties = WriterProperties::builder()
        .set_compression(compression)
        .set_max_row_group_row_count(Some(1000))
        .set_key_value_metadata(Some(vec![KeyValue::new("note".into(), "kept".to_string())]));
    let mut writer =
        ArrowWriter::try_new(Vec::new(), rows().schema(), Some(properties.build())).unwrap();
    writer.write(&rows()).unwrap();
    writer.into_inner().unwrap()
}

#[test]
fn parquet_in_any_compression_comes_back_with_its_rows_and_metadata() {
    use Compression::*;
    let all = [
        UNCOMPRESSED,
        SNAPPY,
        LZ4_RAW,
        GZIP(<_>::default()),
        BROTLI(<_>::default()),
        ZSTD(<_>::default()),
    ];
    for compression in all {
        let file = parquet_file(compression);
        let folder = Folder::with(&[("a.parquet", &file)]);
        folder.run("--parquet --rm a.parquet").succeeds();
        assert_eq!(folder.names(), ["a.parquet.gfsst"]);
        assert_eq!(folder.pipe("--parquet -T1", &file).succeeds(), folder.read("a.parquet.gfsst"));
        folder.run("-t a.parquet.gfsst").succeeds();
        folder.run("-d a.parquet.gfsst").succeeds();
        assert_eq!(
            folder.pipe("-d", &folder.read("a.parquet.gfsst")).succeeds(),
            folder.read("a.parquet")
        );

        let file = File::open(folder.path("a.parquet")).unwrap();
        let reader = ParquetRecordBatchReaderBuilder::try_new(file).unwrap().with_batch_size(ROWS);
        let metadata = reader.metadata().file_metadata().key_value_metadata().unwrap();
        assert!(metadata.contains(&KeyValue::new("note".into(), "kept".to_string())));
        assert_eq!(reader.build().unwrap().next().unwrap().unwrap().columns(), rows().columns());
    }
}

#[test]
fn a_listing_shows_each_column() {
    let folder = Folder::with(&[("a", &parquet_file(Compression::SNAPPY))]);
    folder.run("--parquet a").succeeds();
    let listing = folder.run("-l a.gfsst").prints();
    for part in
        ["a.gfsst (table, 3000 rows)", "id Int64: delta", "gate Utf8: dictionary", "arrow-ipc"]
    {
        assert!(listing.contains(part), "{part} is not in\n{listing}");
    }
    let json: serde_json::Value =
        serde_json::from_str(&folder.run("-l --json a.gfsst").prints()).unwrap();
    assert_eq!(json[0]["compressed_bytes"], folder.read("a.gfsst").len());
    let gate = &json[0]["column_list"][1];
    assert_eq!((&gate["name"], &gate["nulls"]), (&"gate".into(), &334.into()));
    assert_eq!(gate["decompressed_bytes"], 6 * (ROWS - 334));
}

#[test]
fn wrong_and_damaged_inputs_are_named_and_leave_no_output() {
    let parquet = parquet_file(Compression::ZSTD(<_>::default()));
    let table = Folder::with(&[]).pipe("--parquet", &parquet).succeeds();
    let damaged = |file: &[u8]| [&file[..60], &[0xFF; 40], &file[100..]].concat();
    let folder = Folder::with(&[
        ("text", b"north gate"),
        ("cut", &parquet[..parquet.len() - 9]),
        ("damaged", &damaged(&parquet)),
        ("whole", &parquet),
        ("t.gfsst", &table),
        ("t-cut.gfsst", &table[..table.len() - 9]),
        ("t-damaged.gfsst", &damaged(&table)),
    ]);
    let names = folder.names();
    folder.run("--parquet text").exits(1, &["text", "is not a Parquet file"]);
    folder.run("--parquet cut").exits(1, &["cannot read it as Parquet"]);
    folder.run("--parquet --rm damaged").exits(1, &["damaged", "Parquet"]);
    assert!(
        folder.run("--parquet -c whole cut").exits(1, &["cannot share standard output"]).is_empty()
    );
    folder.run("-d t-cut.gfsst").exits(1, &["truncated"]);
    folder.run("-d t-damaged.gfsst").exits(1, &["corrupt data at byte"]);
    folder.run("-t t-damaged.gfsst").exits(1, &["corrupt data at byte"]);
    for flags in ["--range 0:1", "--rows 0:1", "--like a"] {
        folder.run(&format!("-d {flags} t.gfsst")).exits(1, &["is a table of columns"]);
    }
    assert_eq!(folder.names(), names);
}

#[test]
fn timestamps_of_96_bits_do_not_wrap_around() {
    const EPOCH_JULIAN_DAY: u32 = 2_440_588;
    const DAYS_TO_9999_12_31: u32 = 2_932_896;
    let schema =
        parse_message_type("message m { required int96 near; required int96 far; }").unwrap();
    let mut writer =
        SerializedFileWriter::new(Vec::new(), Arc::new(schema), <_>::default()).unwrap();
    let mut group = writer.next_row_group().unwrap();
    for days in [1, DAYS_TO_9999_12_31] {
        let mut column = group.next_column().unwrap().unwrap();
        let value = Int96::from(vec![0, 0, EPOCH_JULIAN_DAY + days]);
        column.typed::<Int96Type>().write_batch(&[value], None, None).unwrap();
        column.close().unwrap();
    }
    group.close().unwrap();

    let table = Folder::with(&[]).pipe("--parquet", &writer.into_inner().unwrap()).succeeds();
    let row = Table::from_bytes(table).unwrap().take(&[0], None).unwrap();
    assert_eq!(row["near"].data_type().to_string(), "Timestamp(ns)");
    let far = row["far"].as_primitive::<TimestampMicrosecondType>().value(0);
    assert_eq!(far, i64::from(DAYS_TO_9999_12_31) * 86_400_000_000);
}

#[test]
fn parquet_gets_real_dates_and_no_false_order() {
    let sizes = Arc::new(StringArray::from(vec!["small", "large"]));
    let sizes: ArrayRef = Arc::new(DictionaryArray::new(Int8Array::from(vec![1, 0]), sizes));
    let days: ArrayRef = Arc::new(Date64Array::from(vec![0, 86_400_000]));
    let schema = Arc::new(Schema::new(vec![
        Field::new("size", sizes.data_type().clone(), false).with_dict_is_ordered(true),
        Field::new("day", days.data_type().clone(), false),
    ]));
    let batch = RecordBatch::try_new(schema.clone(), vec![sizes, days]).unwrap();
    let folder = Folder::with(&[]);
    let table = Table::from_batches(schema, [&batch], &<_>::default()).unwrap();
    table.save(folder.path("t.gfsst")).unwrap();
    folder.run("-d t.gfsst").exits(0, &["\"size\" are no longer ordered"]);

    let reader =
        ParquetRecordBatchReaderBuilder::try_new(File::open(folder.path("t")).unwrap()).unwrap();
    assert_eq!(reader.schema().field(0).dict_is_ordered(), Some(false));
    assert_eq!(reader.parquet_schema().column(1).converted_type(), ConvertedType::DATE);
    assert_eq!(reader.build().unwrap().next().unwrap().unwrap().columns(), batch.columns());
}
