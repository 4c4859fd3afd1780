//! A table with each form of chunk: its size, and its writing, scans and random reads.

use std::sync::Arc;

use anyhow::Result;
use arrow_array::types::Int32Type;
use arrow_array::{ArrayRef, Float64Array, Int64Array, ListArray, RecordBatch, StringArray};
use gfsst_bench::LEVELS;
use gfsst_bench::data::Dataset;
use gfsst_bench::harness::Observer;
use gfsst_table::{Comparison, Filter, Options, Predicate, ScanOptions, Table};

use crate::observe_call;

const GROUP_ROWS: usize = 1 << 14;

fn batch(data: &Dataset) -> Result<RecordBatch> {
    let comments = StringArray::from_iter_values(data.rows().map(String::from_utf8_lossy));
    let (rows, mut rng) = (0..data.rows().count() as i64, fastrand::Rng::with_seed(1));
    let modes: StringArray = rows.clone().map(|_| rng.choice(["AIR", "RAIL", "SHIP"])).collect();
    let price = |row| (row % 10 > 0).then(|| f64::from(rng.u16(..)) / 100.0);
    let prices: Float64Array = rows.clone().map(price).collect();
    let lists = rows.clone().map(|row| Some((0..row as i32 % 4).map(Some)));
    Ok(RecordBatch::try_from_iter([
        ("key", Arc::new(Int64Array::from_iter_values(rows)) as ArrayRef),
        ("price", Arc::new(prices)),
        ("mode", Arc::new(modes)),
        ("comment", Arc::new(comments)),
        ("list", Arc::new(ListArray::from_iter_primitive::<Int32Type, _, _>(lists))),
    ])?)
}

fn write(batch: &RecordBatch, options: Options) -> gfsst_table::Result<Table> {
    let options = options.with_group_rows(GROUP_ROWS).with_threads(1);
    Table::from_batches(batch.schema(), [batch], &options)
}

pub fn print_sizes(data: &Dataset) -> Result<()> {
    let batch = batch(data)?;
    for (name, level) in LEVELS {
        let table = write(&batch, Options::default().with_level(level))?;
        println!("compressed bytes: table {name} = {}", table.compressed_len());
    }
    Ok(())
}

pub fn observe(data: &Dataset, observer: Observer) -> Result<()> {
    let batch = batch(data)?;
    observe_call(observer, "table write", || write(&batch, Options::default()))?;
    let (table, mut file) = (write(&batch, Options::default())?, Vec::new());
    table.write_to(&mut file)?;
    let opened = Table::open(file)?;

    let all = || ScanOptions::default().with_threads(1);
    let like = Filter::matches("comment", Predicate::Like("%special%requests%"))?;
    let cheap = Filter::compare("price", Comparison::Less, 10.0);
    for (name, table, options) in [
        ("scan", &table, all()),
        ("scan views", &table, all().with_columns(["mode", "comment"]).with_views(true)),
        ("scan cheap", &table, all().with_filter(cheap)),
        ("scan opened like", &opened, all().with_filter(like)),
    ] {
        let scan = || table.scan(&options)?.batches()?.try_for_each(|batch| batch.map(drop));
        observe_call(observer, &format!("table {name}"), scan)?;
    }
    let mut rng = fastrand::Rng::with_seed(1);
    let picks: Vec<usize> = (0..100).map(|_| rng.usize(..table.len())).collect();
    observe_call(observer, "table take", || table.take(&picks, None))
}
