//! A provider for a table that is already open.

use std::fmt;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use async_trait::async_trait;
use datafusion::arrow::datatypes::SchemaRef;
use datafusion::catalog::{Session, TableProvider};
use datafusion::common::{Statistics, not_impl_err};
use datafusion::datasource::TableType;
use datafusion::datasource::listing::PartitionedFile;
use datafusion::datasource::physical_plan::FileScanConfigBuilder;
use datafusion::datasource::sink::{DataSink, DataSinkExec};
use datafusion::datasource::source::DataSourceExec;
use datafusion::error::Result;
use datafusion::execution::object_store::ObjectStoreUrl;
use datafusion::execution::{SendableRecordBatchStream, TaskContext};
use datafusion::logical_expr::Expr;
use datafusion::logical_expr::dml::InsertOp;
use datafusion::physical_plan::{DisplayAs, DisplayFormatType, ExecutionPlan};
use futures::TryStreamExt;
use gfsst_table::{Options, Table, Writer};

use crate::external;
use crate::sink::cast_to;
use crate::source::GfsstSource;
use crate::statistics::{sql_schema, statistics};

/// Lets SQL read a [`Table`] in memory, and `INSERT` into it. Clones share the rows.
///
/// A query sees the rows that were there when it was planned. An `INSERT` that fails adds none.
#[derive(Clone, Debug)]
pub struct MemoryTable {
    schema: SchemaRef,
    table: Arc<Mutex<Table>>,
}

impl MemoryTable {
    /// Starts with the rows of `table`.
    pub fn new(table: Table) -> Self {
        let schema = Arc::new(sql_schema(&table));
        Self { schema, table: Arc::new(Mutex::new(table)) }
    }

    /// The rows that it has now, which can be [saved](Table::save).
    pub fn table(&self) -> Table {
        self.lock().clone()
    }

    fn lock(&self) -> MutexGuard<'_, Table> {
        self.table.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

#[async_trait]
impl TableProvider for MemoryTable {
    fn schema(&self) -> SchemaRef {
        self.schema.clone()
    }

    fn table_type(&self) -> TableType {
        TableType::Base
    }

    fn statistics(&self) -> Option<Statistics> {
        statistics(&self.table(), &self.schema).ok()
    }

    /// The table goes to the scan of files as if it were one. Filters are pushed into that plan later.
    async fn scan(
        &self,
        _state: &dyn Session,
        projection: Option<&[usize]>,
        _filters: &[Expr],
        limit: Option<usize>,
    ) -> Result<Arc<dyn ExecutionPlan>> {
        let (table, source) = (self.table(), GfsstSource::new(self.schema.clone().into()));
        let statistics = statistics(&table, &self.schema)?;
        let file = PartitionedFile::new("memory", table.compressed_len()).with_extension(table);
        let config =
            FileScanConfigBuilder::new(ObjectStoreUrl::local_filesystem(), Arc::new(source))
                .with_file(file.with_statistics(Arc::new(statistics.clone())))
                .with_statistics(statistics)
                .with_projection_indices(projection.map(<[usize]>::to_vec))?
                .with_limit(limit);
        Ok(DataSourceExec::from_data_source(config.build()))
    }

    async fn insert_into(
        &self,
        _state: &dyn Session,
        input: Arc<dyn ExecutionPlan>,
        operation: InsertOp,
    ) -> Result<Arc<dyn ExecutionPlan>> {
        if operation == InsertOp::Replace {
            return not_impl_err!("{operation} on a gfsst table, which has no keys");
        }
        let sink =
            MemorySink { target: self.clone(), overwrites: operation == InsertOp::Overwrite };
        Ok(Arc::new(DataSinkExec::new(input, Arc::new(sink), None)))
    }
}

#[derive(Debug)]
struct MemorySink {
    target: MemoryTable,
    overwrites: bool,
}

#[async_trait]
impl DataSink for MemorySink {
    fn schema(&self) -> &SchemaRef {
        &self.target.schema
    }

    async fn write_all(
        &self,
        mut data: SendableRecordBatchStream,
        _: &Arc<TaskContext>,
    ) -> Result<u64> {
        let stored = self.target.table().schema().clone();
        let mut writer =
            Writer::new(Vec::new(), stored.clone(), &Options::default()).map_err(external)?;
        while let Some(batch) = data.try_next().await? {
            writer.write(&cast_to(&stored, &batch)?).map_err(external)?;
        }
        let added = writer.finish().and_then(Table::from_bytes).map_err(external)?;
        let rows = added.len() as u64;
        let mut table = self.target.lock();
        *table = if self.overwrites {
            added
        } else {
            Table::concat([&*table, &added]).map_err(external)?
        };
        Ok(rows)
    }
}

impl DisplayAs for MemorySink {
    fn fmt_as(&self, _format: DisplayFormatType, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("GfsstSink(memory)")
    }
}
