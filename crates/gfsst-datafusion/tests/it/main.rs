//! Tests of SQL on tables, in one program so that DataFusion is linked once.

mod against_parquet;
mod plans;
mod statements;

use std::sync::Arc;

use datafusion::arrow::array::RecordBatch;
use datafusion::arrow::util::display::{ArrayFormatter, FormatOptions};
use datafusion::arrow::util::pretty::pretty_format_batches;
use datafusion::error::Result;
use datafusion::execution::object_store::ObjectStoreUrl;
use datafusion::prelude::{SessionConfig, SessionContext};
use object_store::memory::InMemory;

/// A session that knows the format, and a store in memory that it calls `memory://`.
fn session(partitions: usize) -> (SessionContext, Arc<InMemory>) {
    let config = SessionConfig::new().with_target_partitions(partitions);
    let context = SessionContext::new_with_config(
        config.with_repartition_file_min_size(1).with_batch_size(100),
    );
    gfsst_datafusion::register(&context).unwrap();
    let store = Arc::new(InMemory::new());
    context
        .register_object_store(ObjectStoreUrl::parse("memory://").unwrap().as_ref(), store.clone());
    (context, store)
}

async fn run(context: &SessionContext, sql: &str) -> Result<Vec<RecordBatch>> {
    context.sql(sql).await?.collect().await
}

/// The rows of the answer to `sql` as text, with their values apart by commas, in sorted order.
async fn answer(context: &SessionContext, sql: &str) -> Vec<String> {
    let batches = run(context, sql).await.unwrap_or_else(|error| panic!("{sql}: {error}"));
    let (options, mut rows) = (FormatOptions::new().with_null("NULL"), Vec::new());
    for batch in &batches {
        let columns =
            batch.columns().iter().map(|array| ArrayFormatter::try_new(array, &options).unwrap());
        let columns: Vec<_> = columns.collect();
        rows.extend((0..batch.num_rows()).map(|row| {
            columns.iter().map(|column| column.value(row).to_string()).collect::<Vec<_>>().join(",")
        }));
    }
    rows.sort();
    rows
}

/// The physical plan of `sql`.
async fn plan(context: &SessionContext, sql: &str) -> String {
    let batches = run(context, &format!("EXPLAIN FORMAT INDENT {sql}")).await.unwrap();
    let text = pretty_format_batches(&batches).unwrap().to_string();
    text.split_once("physical_plan").unwrap().1.into()
}
