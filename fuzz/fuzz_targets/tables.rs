//! A table's file is refused, or gives the same rows however it is read.

#![no_main]

use arrow_array::{Array, RecordBatch};
use gfsst_table::{Comparison, Filter, Result, ScanOptions, Table};
use gfsst_testkit::reseal_table;

const LIMIT: u64 = 1 << 20;

libfuzzer_sys::fuzz_target!(
    // Tables catch the panics of Arrow's and Parquet's decoders, which libFuzzer's own hook would
    // take for crashes. A panic that gets out still ends the run.
    init: std::panic::set_hook(Box::new(|_| ())),
    |input: &[u8]| {
        let mut resealed = input.to_vec();
        reseal_table(&mut resealed);
        let opened = [Table::open(input.to_vec()), Table::from_bytes(resealed.clone()), Table::open(resealed)];
        for table in opened.into_iter().flatten().filter(|table| table.len() < 1 << 16) {
            check(&table.with_limit(LIMIT));
        }
    }
);

fn scan(table: &Table, options: ScanOptions) -> Result<Vec<RecordBatch>> {
    table.scan(&options.with_threads(1))?.batches()?.collect()
}

fn check(table: &Table) {
    let is_sound = table.check().is_ok();
    let count = |filter: Filter| {
        let batches = scan(table, ScanOptions::default().with_filter(filter).with_views(true));
        batches.map(|batches| batches.iter().map(RecordBatch::num_rows).sum::<usize>()).ok()
    };
    // Calls trust the index, so only a table that has passed the check must give answers that agree.
    for (column, field) in table.schema().fields().iter().enumerate().take(8) {
        let Ok(info) = table.column_info(column) else { continue };
        let is_first_of_its_name = table.schema().index_of(field.name()).ok() == Some(column);
        let nulls = count(Filter::is_null(field.name()));
        let in_bounds = info
            .min
            .and_then(|min| count(Filter::compare(field.name(), Comparison::GreaterOrEqual, min)));
        if is_sound && is_first_of_its_name {
            assert!(nulls.is_none_or(|nulls| nulls == info.nulls));
            assert!(in_bounds.is_none_or(|rows| rows == table.len() - info.nulls));
        }
    }
    for row in [0, table.len() / 2].into_iter().filter(|_| !table.is_empty()) {
        let (taken, scanned) =
            (table.take(&[row], None), scan(table, ScanOptions::default().with_rows(row..row + 1)));
        if let (true, Ok(taken), Ok(scanned)) = (is_sound, taken, scanned) {
            taken.columns().iter().for_each(|array| array.to_data().validate_full().unwrap());
            assert!(taken.columns() == scanned[0].columns());
        }
    }
}
