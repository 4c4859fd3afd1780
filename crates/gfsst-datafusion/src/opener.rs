//! Reads one file, or a share of its rows, for a scan that DataFusion has planned.

use std::ops::Range;
use std::sync::Arc;

use datafusion::arrow::array::RecordBatch;
use datafusion::arrow::datatypes::{DataType, Field, Schema, SchemaRef};
use datafusion::common::internal_err;
use datafusion::datasource::listing::PartitionedFile;
use datafusion::datasource::physical_plan::{FileOpenFuture, FileOpener};
use datafusion::error::Result;
use datafusion::physical_expr::PhysicalExpr;
use datafusion::physical_expr::expressions::DynamicFilterPhysicalExpr;
use datafusion::physical_expr_adapter::{
    BatchAdapter, BatchAdapterFactory, PhysicalExprAdapterFactory,
};
use futures::stream::BoxStream;
use futures::{FutureExt, StreamExt, TryStreamExt, stream};
use gfsst_table::{Filter, Scan, ScanOptions, Table};
use object_store::ObjectStore;

use crate::counting::counted_rows;
use crate::filter::{Translator, keeps_values};
use crate::function::Function;
use crate::source::GfsstSource;
use crate::{external, store};

#[derive(Clone)]
pub struct Opener {
    pub source: Arc<GfsstSource>,
    pub store: Arc<dyn ObjectStore>,
    pub adapters: Arc<dyn PhysicalExprAdapterFactory>,
    pub limit: Option<usize>,
}

impl FileOpener for Opener {
    fn open(&self, file: PartitionedFile) -> Result<FileOpenFuture> {
        let opener = self.clone();
        Ok(async move {
            let table = match (file.extension::<Table>(), &opener.source.cache) {
                (Some(table), _) => table.clone(),
                (None, Some(cache)) => {
                    store::open(&opener.store, &file.object_meta, &**cache).await?
                }
                (None, None) => {
                    return internal_err!("a scan of files was planned without a session");
                }
            };
            let rows = share_of_rows(&file, table.len());
            let scan = Arc::new(FileScan::new(opener, table, rows)?);
            let groups =
                scan.plan(&scan.source.hints, scan.options.clone())?.groups().map_err(external)?;
            let batches = stream::iter(groups)
                .then(move |group| scan.clone().read_group(group))
                .try_flatten();
            Ok(batches
                .map_err(move |error| error.context(format!("cannot read {}", file.path())))
                .boxed())
        }
        .boxed())
    }
}

/// DataFusion shares a file among partitions by ranges of bytes. Each gets that fraction of the rows.
fn share_of_rows(file: &PartitionedFile, rows: usize) -> Range<usize> {
    let ((start, end), size) = (file.range(), file.object_meta.size.max(1));
    let row_at =
        |byte: u64| (rows as u128 * u128::from(byte.min(size)) / u128::from(size)) as usize;
    row_at(start)..row_at(end)
}

struct FileScan {
    source: Arc<GfsstSource>,
    table: Table,
    /// All options but the filter, which is made anew for each group from `filters` and `hints`.
    options: ScanOptions,
    filters: Vec<Filter>,
    hints: Vec<Arc<dyn PhysicalExpr>>,
    /// The tests of whether a row has a partner in a join. Each is used for as long as it pays.
    joins: Vec<Arc<Function>>,
    /// The columns that the query expects, and what turns the table's batches into those, or into their keys.
    output: SchemaRef,
    adapter: BatchAdapter,
}

impl FileScan {
    fn new(opener: Opener, table: Table, rows: Range<usize>) -> Result<Self> {
        let Opener { source, adapters, limit, .. } = opener;
        let (declared, stored) = (&**source.schema.file_schema(), &**table.schema());
        let mut options = ScanOptions::default().with_rows(rows).with_batch_rows(source.batch_rows);
        options = options.with_limit(limit.unwrap_or(usize::MAX));

        let mut filters = Vec::new();
        for expr in &source.exact {
            match (Translator { declared, stored }).exact(expr) {
                Some(filter) => filters.push(filter),
                // This file lacks a column of the filter, or stores it in another type.
                None => {
                    options =
                        Function::new(expr, declared, stored, adapters.clone())?.add_to(options)
                }
            }
        }
        let (mut hints, mut joins) = (Vec::new(), Vec::new());
        for hint in &source.hints {
            // A join has completed its filter by now. That of `ORDER BY … LIMIT` is still changing.
            match hint.downcast_ref::<DynamicFilterPhysicalExpr>().filter(|hint| hint.is_complete())
            {
                Some(join) => joins.extend(Function::new(
                    &join.current()?,
                    declared,
                    stored,
                    adapters.clone(),
                )),
                None => hints.push(hint.clone()),
            }
        }

        let output = Arc::new(declared.project(&source.projection.file_indices)?);
        let mut wanted: Vec<Field> =
            output.fields().iter().map(|field| (**field).clone()).collect();
        if source.is_counted {
            // The keys are read as dictionaries. The only column of integers is the count, which is not read.
            wanted.retain(|field| field.data_type() != &DataType::Int64);
            for field in &mut wanted {
                let values = Box::new(field.data_type().clone());
                field.set_data_type(DataType::Dictionary(Box::new(DataType::UInt32), values));
            }
        }
        let mut given = Vec::new();
        for field in &wanted {
            let Some((_, stored)) = stored.fields().find(field.name()) else { continue };
            let is_kept = keeps_values(stored.data_type(), field.data_type());
            let data_type = if is_kept { field.data_type() } else { stored.data_type() };
            options = options.with_type(field.name(), data_type.clone());
            given.push((**stored).clone().with_data_type(data_type.clone()));
        }
        options = options.with_columns(given.iter().map(Field::name));
        let adapter =
            BatchAdapterFactory::new(Arc::new(Schema::new(wanted))).with_adapter_factory(adapters);
        let adapter = adapter.make_adapter(&Arc::new(Schema::new(given)))?;
        Ok(Self { source, table, options, filters, hints, joins, output, adapter })
    }

    /// The scan with `options`, the query's filters, and `hints` as they now are.
    fn plan(&self, hints: &[Arc<dyn PhysicalExpr>], options: ScanOptions) -> Result<Scan> {
        let translator =
            Translator { declared: self.source.schema.file_schema(), stored: self.table.schema() };
        let hints = hints.iter().filter_map(|hint| translator.implied(hint));
        let filter = Filter::all(self.filters.iter().cloned().chain(hints));
        self.table.scan(&options.with_filter(filter)).map_err(external)
    }

    async fn read_group(
        self: Arc<Self>,
        group: usize,
    ) -> Result<BoxStream<'static, Result<RecordBatch>>> {
        // Groups in which no row passes give no batches, and the query must still be able to stop.
        tokio::task::coop::consume_budget().await;
        let joins = self.joins.iter().filter(|join| join.pays());
        let options =
            joins.fold(self.options.clone(), |options, join| join.clone().add_to(options));
        let batches = self.plan(&self.hints, options)?.read_group(group).await.map_err(external)?;
        let scan = self.clone();
        let batches = batches.map(move |batch| scan.adapter.adapt_batch(&batch.map_err(external)?));
        Ok(match self.source.is_counted {
            true => stream::iter(counted_rows(batches, &self.output)?).map(Ok).boxed(),
            false => stream::iter(batches).boxed(),
        })
    }
}
