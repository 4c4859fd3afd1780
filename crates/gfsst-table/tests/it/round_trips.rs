//! What was written comes back, however it is read.

use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::types::Int8Type;
use arrow_array::*;
use arrow_schema::{DataType, Field, Schema};
use arrow_select::take::take_record_batch;
use fastrand::Rng;
use gfsst_table::{Error, Options, Result, ScanOptions, Table};

use crate::data::{assert_same, batch_of, every_type, flat, plain};
use crate::{both_ways, file_of, read};

#[test]
fn every_type_comes_back_from_scans_and_takes() {
    for (seed, rows, group_rows) in
        [(0, 1, 1), (1, 70, 9), (2, 900, 400), (3, 64, 64), (4, 9500, 9000)]
    {
        let mut rng = Rng::with_seed(seed);
        let batch = every_type(&mut rng, rows + 3).slice(3, rows);
        for table in both_ways(file_of(&batch, group_rows)) {
            assert_eq!((table.len(), table.group_rows().len()), (rows, rows.div_ceil(group_rows)));
            table.check().unwrap();
            let options = ScanOptions::default().with_batch_rows(rng.usize(rows / 20..=rows));
            assert_same(&read(&table, &options).unwrap(), &batch);

            let (start, limit) = (rng.usize(..rows), rng.usize(1..=rows));
            let found = read(&table, &options.with_rows(start..rows).with_limit(limit)).unwrap();
            assert_same(&found, &batch.slice(start, limit.min(rows - start)));

            for count in [1, 5, 300] {
                let chosen: Vec<usize> = (0..count).map(|_| rng.usize(..rows)).collect();
                let indices = UInt64Array::from_iter_values(chosen.iter().map(|&row| row as u64));
                let expected = take_record_batch(&batch, &indices).unwrap();
                assert_same(&table.take(&chosen, None).unwrap(), &expected);
            }
        }
    }
}

#[test]
fn tables_may_have_no_rows_or_no_columns() {
    let batch = every_type(&mut Rng::with_seed(1), 5);
    for table in both_ways(file_of(&batch.slice(0, 0), 10)) {
        assert!(table.is_empty() && table.column("utf8").unwrap().is_empty());
        assert_eq!(table.scan(&ScanOptions::default()).unwrap().batches().unwrap().count(), 0);
        assert_eq!(table.take(&[], None).unwrap().schema(), batch.schema());
        assert_eq!(table.take(&[0], None), Err(Error::RowOutOfRange { row: 0, rows: 0 }));
        assert!(table.column_info(0).unwrap().min.is_none());
    }
    for table in both_ways(file_of(&batch.project(&[]).unwrap(), 2)) {
        assert_eq!(read(&table, &ScanOptions::default()).unwrap().num_rows(), 5);
        assert_eq!(table.take(&[4, 4], None).unwrap().num_rows(), 2);
    }
}

#[test]
fn strings_come_in_any_of_their_types() {
    for seed in 0..6 {
        let batch = batch_of(flat(&mut Rng::with_seed(seed), 700));
        let expected: Vec<_> = batch["utf8"].as_string::<i32>().iter().collect();
        for table in both_ways(file_of(&batch, 300)) {
            let options =
                ScanOptions::default().with_columns(["utf8", "binary"]).with_batch_rows(64);
            let views = read(&table, &options.clone().with_views(true)).unwrap();
            assert!(views["utf8"].as_string_view().iter().eq(expected.iter().copied()));
            assert!(views["binary"].as_binary_view().iter().eq(batch["binary"].as_binary::<i32>()));

            let coded = DataType::Dictionary(DataType::UInt32.into(), DataType::Utf8.into());
            let found = read(&table, &options.with_type("utf8", coded)).unwrap();
            assert_eq!(&plain(&found["utf8"]), &batch["utf8"]);

            let column = table.column("utf8").unwrap().decode::<i32>().unwrap();
            assert!(column.rows().eq(expected.iter().map(|row| row.map(str::as_bytes))));
            assert!(table.column("i32").unwrap_err().to_string().contains("not strings"));
        }
    }
}

#[test]
fn an_ordered_dictionary_keeps_its_order_and_unused_values() {
    let sizes: ArrayRef = Arc::new(StringArray::from(vec!["small", "medium", "large"]));
    let array = DictionaryArray::new(Int8Array::from(vec![Some(2), None, Some(0)]), sizes.clone());
    let field = Field::new("size", array.data_type().clone(), true).with_dict_is_ordered(true);
    let schema = Schema::new(vec![field]).with_metadata([("note".to_string(), "kept".to_string())]);
    let batch = RecordBatch::try_new(Arc::new(schema), vec![Arc::new(array)]).unwrap();
    for table in both_ways(file_of(&batch, 10)) {
        assert_eq!(table.schema().field(0).dict_is_ordered(), Some(true));
        for found in [read(&table, &ScanOptions::default()), table.take(&[0, 1, 2], None)] {
            let found = found.unwrap();
            assert_same(&found, &batch);
            assert_eq!(found["size"].as_any_dictionary().values(), &sizes);
        }
    }
}

#[test]
fn batches_with_their_own_small_dictionaries_stay_readable() {
    let batch_from = |first: usize| {
        let words: Vec<_> = (first..first + 100).map(|number| number.to_string()).collect();
        let array: DictionaryArray<Int8Type> = words.iter().map(String::as_str).collect();
        batch_of(vec![("word", Arc::new(array))])
    };
    let batches = [batch_from(0), batch_from(100), batch_from(200)];
    let table = Table::from_batches(batches[0].schema(), &batches, &Options::default()).unwrap();
    let found = table.scan(&ScanOptions::default()).unwrap().batches().unwrap();
    assert_eq!(found.collect::<Result<Vec<_>>>().unwrap(), batches);
    let error = table.take(&(0..300).collect::<Vec<_>>(), None).unwrap_err();
    assert!(error.to_string().contains("more distinct values than Int8 has keys"), "{error}");
}

#[test]
fn several_files_are_one_table_and_save_as_one() {
    let batch = every_type(&mut Rng::with_seed(7), 500);
    let [first, _] = both_ways(file_of(&batch.slice(0, 200), 150));
    let [_, second] = both_ways(file_of(&batch.slice(200, 300), 150));
    let joined = Table::concat([&first, &second]).unwrap();
    assert!(joined.group_rows().eq([0..150, 150..200, 200..350, 350..500]));
    assert_eq!(joined.column("view").unwrap().len(), 500);
    let indices = UInt64Array::from(vec![499, 0, 200]);
    assert_same(
        &joined.take(&[499, 0, 200], None).unwrap(),
        &take_record_batch(&batch, &indices).unwrap(),
    );

    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("joined.gfsst");
    joined.save(&path).unwrap();
    let saved = Table::open(std::fs::File::open(path).unwrap()).unwrap();
    saved.check().unwrap();
    for table in [joined, saved] {
        for threads in [1, 3] {
            assert_same(
                &read(&table, &ScanOptions::default().with_threads(threads)).unwrap(),
                &batch,
            );
        }
    }

    let [other, _] = both_ways(file_of(&batch.project(&[1]).unwrap(), 500));
    assert!(Table::concat([&first, &other]).unwrap_err().to_string().contains("columns"));
}

#[test]
fn the_index_describes_each_column() {
    let batch = batch_of(vec![
        ("n", Arc::new(UInt64Array::from(vec![Some(u64::MAX), None, Some(3), Some(9)]))),
        ("s", Arc::new(StringArray::from(vec!["pier", "gate", "quay", "pier"]))),
    ]);
    for table in both_ways(file_of(&batch, 2)) {
        let [n, s] = [0, 1].map(|column| table.column_info(column).unwrap());
        assert_eq!((n.nulls, n.decoded_len, s.nulls, s.decoded_len), (1, 32, 0, 16));
        assert_eq!((n.min, n.max), (Some(batch["n"].slice(2, 1)), Some(batch["n"].slice(0, 1))));
        assert_eq!((s.min, s.max), (Some(batch["s"].slice(1, 1)), Some(batch["s"].slice(2, 1))));
        assert_eq!(n.encodings, ["delta"]);
        let framing = 64 + table.index_len();
        assert_eq!(n.compressed_len + s.compressed_len + framing, table.compressed_len());
    }
}
