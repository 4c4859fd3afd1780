//! Tests of tables, in one program so that Arrow is linked once.

mod data;
mod faults;
mod filters;
mod requests;
mod round_trips;
mod version_1;
mod writing;

use arrow_array::RecordBatch;
use arrow_select::concat::concat_batches;
use gfsst_table::{Options, Result, ScanOptions, Table, Writer};

gfsst_testkit::test_each_cpu_path!();

/// The file of `batch`, in groups of `group_rows`.
fn file_of(batch: &RecordBatch, group_rows: usize) -> Vec<u8> {
    let options = Options::default().with_group_rows(group_rows);
    let mut writer = Writer::new(Vec::new(), batch.schema(), &options).unwrap();
    writer.write(batch).unwrap();
    writer.finish().unwrap()
}

/// `file` in memory, and as a source that is read on demand.
fn both_ways(file: Vec<u8>) -> [Table; 2] {
    [Table::from_bytes(file.clone()).unwrap(), Table::open(file).unwrap()]
}

/// All that a scan gives, as one batch.
fn read(table: &Table, options: &ScanOptions) -> Result<RecordBatch> {
    let scan = table.scan(options)?;
    let batches = scan.batches()?.collect::<Result<Vec<_>>>()?;
    assert!(batches.iter().all(|batch| batch.num_rows() > 0));
    Ok(concat_batches(scan.schema(), &batches).unwrap())
}
