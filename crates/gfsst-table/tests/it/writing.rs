//! The writer's bytes, its bounds, and what it leaves when it fails.

use std::io::{self, Write};
use std::sync::Arc;

use arrow_array::{Int32Array, RecordBatch, StringArray};
use arrow_schema::{DataType, Field, Schema};
use fastrand::Rng;
use gfsst_table::{Error, Options, ScanOptions, Table, Writer};

use crate::data::{assert_same, batch_of, flat};
use crate::{file_of, read};

#[test]
fn the_bytes_depend_on_neither_threads_nor_batches() {
    let batch = batch_of(flat(&mut Rng::with_seed(3), 1000));
    let expected = file_of(&batch, 300);
    for (threads, batch_rows) in [(1, 1000), (3, 77)] {
        let options = Options::default().with_group_rows(300).with_threads(threads);
        let mut writer = Writer::new(Vec::new(), batch.schema(), &options).unwrap();
        for start in (0..1000).step_by(batch_rows) {
            writer.write(&batch.slice(start, batch_rows.min(1000 - start))).unwrap();
        }
        assert!(writer.finish().unwrap() == expected);
    }
}

#[test]
fn long_rows_end_groups_early_and_parts_need_not_line_up() {
    let long = "north gate ".repeat(100_000);
    let batch = batch_of(vec![
        ("long", Arc::new(StringArray::from_iter_values((0..70).map(|row| &long[row % 2..])))),
        ("short", Arc::new(StringArray::from_iter_values((0..70).map(|row| row.to_string())))),
        ("number", Arc::new(Int32Array::from_iter_values(0..70))),
    ]);
    let mut writer = Writer::new(Vec::new(), batch.schema(), &Options::default()).unwrap();
    writer.write(&batch).unwrap();
    assert!(writer.bytes_written() > 1000, "the first group is not held until the end");
    let table = Table::open(writer.finish().unwrap()).unwrap();
    assert_eq!(table.group_rows().len(), 2);
    assert_same(&read(&table, &ScanOptions::default()).unwrap(), &batch);
    let refused = read(&table.with_limit(1 << 20), &ScanOptions::default());
    assert!(matches!(refused, Err(Error::LimitExceeded { .. })));
}

/// Fails once, when it has `room` bytes.
struct Faulty<'a> {
    written: &'a mut Vec<u8>,
    room: Option<usize>,
}

impl Write for Faulty<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if self.room.take_if(|room| self.written.len() + bytes.len() > *room).is_some() {
            return Err(io::ErrorKind::StorageFull.into());
        }
        self.written.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

#[test]
fn a_write_that_fails_leaves_nothing_that_opens() {
    let batch = batch_of(flat(&mut Rng::with_seed(4), 90));
    let len = file_of(&batch, 30).len();
    for room in (40..len).step_by(len / 12).chain([len - 1]) {
        let mut written = Vec::new();
        let sink = Faulty { written: &mut written, room: Some(room) };
        let options = Options::default().with_group_rows(30);
        let mut writer = Writer::new(sink, batch.schema(), &options).unwrap();
        // The caller ignores the first error, and the sink has recovered by the next call.
        _ = writer.write(&batch);
        let error = writer.finish().err();
        assert!(matches!(error, Some(Error::Io { kind: io::ErrorKind::StorageFull, .. })));
        assert!(matches!(Table::from_bytes(written), Err(Error::Truncated { .. })));
    }
}

#[test]
fn a_batch_that_does_not_suit_the_schema_is_refused_and_nothing_is_lost() {
    let schema = Arc::new(Schema::new(vec![Field::new("n", DataType::Int32, false)]));
    let numbers = |name, rows: Vec<Option<i32>>| -> RecordBatch {
        batch_of(vec![(name, Arc::new(Int32Array::from(rows)))])
    };
    let mut writer = Writer::new(Vec::new(), schema.clone(), &Options::default()).unwrap();
    writer.write(&numbers("n", vec![Some(1)])).unwrap();
    let mut fault = |batch| writer.write(&batch).unwrap_err().to_string();
    assert!(fault(numbers("n", vec![None])).contains("not nullable"));
    assert!(fault(numbers("m", vec![Some(2)])).contains("expected the column \"n\" of Int32"));
    assert_eq!(Table::from_bytes(writer.finish().unwrap()).unwrap().len(), 1);
    assert!(Writer::new(Vec::new(), schema, &Options::default().with_group_rows(0)).is_err());
}
