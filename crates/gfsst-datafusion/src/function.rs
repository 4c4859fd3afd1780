//! Expressions that a table cannot test by itself, which DataFusion evaluates for it within a scan.

use std::io;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use datafusion::arrow::array::{BooleanArray, RecordBatch};
use datafusion::arrow::datatypes::{Field, Schema};
use datafusion::common::cast::as_boolean_array;
use datafusion::error::Result;
use datafusion::physical_expr::PhysicalExpr;
use datafusion::physical_expr::utils::{collect_columns, reassign_expr_columns};
use datafusion::physical_expr_adapter::{
    BatchAdapter, BatchAdapterFactory, PhysicalExprAdapterFactory,
};
use gfsst_table::ScanOptions;

/// A function that is only a shortcut must drop all but one in so many rows, or it costs more than it saves.
const ROWS_PER_SURVIVOR: usize = 20;

pub struct Function {
    expr: Arc<dyn PhysicalExpr>,
    /// The columns of the expression that the table has, and what turns their batches into those that it expects.
    names: Vec<String>,
    adapter: BatchAdapter,
    tested: AtomicUsize,
    passed: AtomicUsize,
}

impl Function {
    /// `expr` is on the `declared` columns of the query, and the table has the `stored` ones.
    pub fn new(
        expr: &Arc<dyn PhysicalExpr>,
        declared: &Schema,
        stored: &Schema,
        adapters: Arc<dyn PhysicalExprAdapterFactory>,
    ) -> Result<Arc<Self>> {
        let columns = collect_columns(expr);
        let fields = columns.iter().map(|column| declared.field_with_name(column.name()).cloned());
        let expected = Arc::new(Schema::new(fields.collect::<Result<Vec<Field>, _>>()?));
        let given =
            expected.fields().iter().filter_map(|field| stored.field_with_name(field.name()).ok());
        let given = Arc::new(Schema::new(given.cloned().collect::<Vec<_>>()));
        Ok(Arc::new(Self {
            expr: reassign_expr_columns(expr.clone(), &expected)?,
            names: given.fields().iter().map(|field| field.name().clone()).collect(),
            adapter: BatchAdapterFactory::new(expected)
                .with_adapter_factory(adapters)
                .make_adapter(&given)?,
            tested: AtomicUsize::new(0),
            passed: AtomicUsize::new(0),
        }))
    }

    /// `options` that also keep only the rows for which it is true.
    pub fn add_to(self: Arc<Self>, options: ScanOptions) -> ScanOptions {
        options.with_function(self.names.clone(), move |batch| {
            Ok(self.evaluate(batch).map_err(io::Error::other)?)
        })
    }

    /// Whether it has so far dropped enough rows to be worth its time.
    pub fn pays(&self) -> bool {
        self.passed.load(Relaxed) <= self.tested.load(Relaxed) / ROWS_PER_SURVIVOR
    }

    fn evaluate(&self, batch: &RecordBatch) -> Result<BooleanArray> {
        let values =
            self.expr.evaluate(&self.adapter.adapt_batch(batch)?)?.into_array(batch.num_rows())?;
        let values = as_boolean_array(&values)?;
        self.tested.fetch_add(values.len(), Relaxed);
        self.passed.fetch_add(values.true_count(), Relaxed);
        Ok(values.clone())
    }
}
