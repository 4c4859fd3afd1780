//! Moves `GROUP BY` with `count(*)`, and `DISTINCT`, into a scan whose columns are repeated strings.
//!
//! DataFusion would hash and compare the string of every row. The scan instead counts dictionary
//! indices, and gives each distinct row of a group once with its count. That is just what DataFusion's
//! partial aggregate gives, so its final aggregate takes it from there.

mod tally;

use std::sync::Arc;

use datafusion::arrow::datatypes::{DataType, Field, Schema};
use datafusion::common::Statistics;
use datafusion::common::tree_node::{Transformed, TreeNode};
use datafusion::config::ConfigOptions;
use datafusion::datasource::physical_plan::FileScanConfigBuilder;
use datafusion::datasource::projection::SplitProjection;
use datafusion::datasource::source::DataSourceExec;
use datafusion::datasource::table_schema::TableSchema;
use datafusion::error::Result;
use datafusion::functions_aggregate::count::Count;
use datafusion::physical_expr::PhysicalExpr;
use datafusion::physical_expr::expressions::{Column, Literal};
use datafusion::physical_expr::projection::{ProjectionExpr, ProjectionExprs};
use datafusion::physical_optimizer::PhysicalOptimizerRule;
use datafusion::physical_plan::aggregates::{AggregateExec, AggregateMode};
use datafusion::physical_plan::repartition::RepartitionExec;
use datafusion::physical_plan::{ExecutionPlan, Partitioning};

pub use self::tally::counted_rows;
use crate::source::GfsstSource;

/// The column that a counting scan adds after those of the file.
const COUNT: &str = "gfsst count";

#[derive(Debug)]
pub struct CountInScan;

impl PhysicalOptimizerRule for CountInScan {
    fn optimize(
        &self,
        plan: Arc<dyn ExecutionPlan>,
        _: &ConfigOptions,
    ) -> Result<Arc<dyn ExecutionPlan>> {
        let rewritten = plan.transform_up(|plan| {
            let aggregate = plan.downcast_ref::<AggregateExec>().filter(|node| only_counts(node));
            let Some((aggregate, scan)) =
                aggregate.and_then(|node| Some((node, counting_scan(node)?)))
            else {
                return Ok(Transformed::no(plan));
            };
            if *aggregate.mode() == AggregateMode::Partial {
                return Ok(Transformed::yes(scan));
            }
            Ok(Transformed::yes(Arc::new(AggregateExec::try_new(
                AggregateMode::Final,
                aggregate.group_expr().as_final(),
                aggregate.aggr_expr().to_vec(),
                aggregate.filter_expr().to_vec(),
                scan,
                aggregate.input_schema(),
            )?)))
        });
        Ok(rewritten?.data)
    }

    fn name(&self) -> &str {
        "gfsst_count_in_scan"
    }

    fn schema_check(&self) -> bool {
        true
    }
}

/// Whether `aggregate` takes plain rows, groups them in one way, and at most counts them.
fn only_counts(aggregate: &AggregateExec) -> bool {
    let is_constant = |expr: &Arc<dyn PhysicalExpr>| {
        expr.downcast_ref::<Literal>().is_some_and(|literal| !literal.value().is_null())
    };
    let mut functions = aggregate.aggr_expr().iter();
    matches!(aggregate.mode(), AggregateMode::Partial | AggregateMode::Single)
        && !aggregate.group_expr().has_grouping_set()
        && !aggregate.group_expr().is_empty()
        && aggregate.filter_expr().iter().all(Option::is_none)
        && functions.all(|function| {
            function.fun().inner().is::<Count>()
                && !function.is_distinct()
                && function.expressions().iter().all(is_constant)
        })
}

/// The scan that gives the partial result of `aggregate`, if its keys are repeated strings straight from one of ours.
fn counting_scan(aggregate: &AggregateExec) -> Option<Arc<dyn ExecutionPlan>> {
    // Spreading the rows over threads is not worth it for the little work that is left.
    let spread = aggregate.input().downcast_ref::<RepartitionExec>();
    let spread =
        spread.filter(|node| matches!(node.partitioning(), Partitioning::RoundRobinBatch(_)));
    let input = spread.map_or(aggregate.input(), |node| node.input());
    let (config, source) =
        input.downcast_ref::<DataSourceExec>()?.downcast_to_file_source::<GfsstSource>()?;
    if config.limit.is_some()
        || !config.output_ordering.is_empty()
        || config.output_partitioning.is_some()
    {
        return None;
    }

    let declared = source.schema.file_schema();
    let mut outputs = Vec::new();
    for (key, name) in aggregate.group_expr().expr() {
        let key = source.projection.source.unproject_expr(key).ok()?;
        let column = key.downcast_ref::<Column>()?.index();
        let data_type = declared.fields().get(column)?.data_type();
        // A distinct count is given only for a column that has a dictionary in all of its parts.
        let is_repeated = config.file_groups.iter().flat_map(|files| files.iter()).all(|file| {
            let of_column =
                file.statistics.as_ref().and_then(|all| all.column_statistics.get(column));
            of_column.is_some_and(|statistics| statistics.distinct_count.get_value().is_some())
        });
        if !is_repeated || !matches!(data_type, DataType::Utf8View | DataType::BinaryView) {
            return None;
        }
        outputs.push(ProjectionExpr::new(key, name));
    }
    for function in aggregate.aggr_expr() {
        let count = Arc::new(Column::new(COUNT, declared.fields().len()));
        outputs.push(ProjectionExpr::new(count, function.state_fields().ok()?.first()?.name()));
    }

    let count = Arc::new(Field::new(COUNT, DataType::Int64, false));
    let fields: Vec<_> = declared.fields().iter().cloned().chain([count]).collect();
    let counted = Arc::new(Schema::new_with_metadata(fields, declared.metadata().clone()));
    let mut source = source.clone();
    source.is_counted = true;
    source.projection = SplitProjection::new(&counted, &ProjectionExprs::new(outputs));
    let partition_columns = source.schema.table_partition_cols().clone();
    source.schema =
        TableSchema::builder(counted).with_table_partition_cols(partition_columns).build();
    // The statistics were those of the rows before they were counted.
    let config = FileScanConfigBuilder::from(config.clone())
        .with_statistics(Statistics::new_unknown(source.schema.table_schema()))
        .with_file_groups(
            config.file_groups.iter().map(|files| files.files().to_vec().into()).collect(),
        )
        .with_source(Arc::new(source));
    Some(DataSourceExec::from_data_source(config.build()))
}
