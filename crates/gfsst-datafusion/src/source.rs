//! A scan of tables as DataFusion plans it: with the projection and the filters that are pushed into it.

use std::fmt;
use std::sync::Arc;

use datafusion::common::tree_node::TreeNodeRecursion;
use datafusion::config::ConfigOptions;
use datafusion::datasource::physical_plan::{FileOpener, FileScanConfig, FileSource};
use datafusion::datasource::projection::{ProjectionOpener, SplitProjection};
use datafusion::datasource::table_schema::TableSchema;
use datafusion::error::Result;
use datafusion::execution::cache::cache_manager::FileMetadataCache;
use datafusion::physical_expr::projection::ProjectionExprs;
use datafusion::physical_expr::{PhysicalExpr, conjunction_opt};
use datafusion::physical_expr_adapter::DefaultPhysicalExprAdapterFactory;
use datafusion::physical_plan::filter_pushdown::{FilterPushdownPropagation, PushedDown};
use datafusion::physical_plan::metrics::ExecutionPlanMetricsSet;
use datafusion::physical_plan::{DisplayFormatType, apply_expression_roots};
use object_store::ObjectStore;

use crate::EXTENSION;
use crate::filter::Translator;
use crate::opener::Opener;

#[derive(Clone)]
pub struct GfsstSource {
    pub schema: TableSchema,
    pub projection: SplitProjection,
    /// The filters that the scan applies, so that DataFusion does not.
    pub exact: Vec<Arc<dyn PhysicalExpr>>,
    /// Filters that DataFusion applies itself, of which the scan uses what it can. Among them are the
    /// dynamic filters of joins and of `ORDER BY … LIMIT`, which grow stricter as the query runs.
    pub hints: Vec<Arc<dyn PhysicalExpr>>,
    /// Whether it gives each distinct row once with its count, which is then the last column of the file.
    pub is_counted: bool,
    pub batch_rows: usize,
    /// Where the indexes of files are kept. A table in memory needs none.
    pub cache: Option<Arc<FileMetadataCache>>,
    metrics: ExecutionPlanMetricsSet,
}

impl GfsstSource {
    pub fn new(schema: TableSchema) -> Self {
        Self {
            projection: SplitProjection::unprojected(&schema),
            schema,
            exact: Vec::new(),
            hints: Vec::new(),
            is_counted: false,
            batch_rows: 1,
            cache: None,
            metrics: ExecutionPlanMetricsSet::new(),
        }
    }
}

impl FileSource for GfsstSource {
    fn create_file_opener(
        &self,
        store: Arc<dyn ObjectStore>,
        config: &FileScanConfig,
        _partition: usize,
    ) -> Result<Arc<dyn FileOpener>> {
        let adapters = config.expr_adapter_factory.clone();
        let adapters = adapters.unwrap_or_else(|| Arc::new(DefaultPhysicalExprAdapterFactory));
        let opener =
            Opener { source: Arc::new(self.clone()), store, adapters, limit: config.limit };
        ProjectionOpener::try_new(
            self.projection.clone(),
            Arc::new(opener),
            self.schema.file_schema(),
        )
    }

    fn table_schema(&self) -> &TableSchema {
        &self.schema
    }

    fn with_batch_size(&self, batch_rows: usize) -> Arc<dyn FileSource> {
        Arc::new(Self { batch_rows, ..self.clone() })
    }

    fn filter(&self) -> Option<Arc<dyn PhysicalExpr>> {
        conjunction_opt(self.exact.iter().chain(&self.hints).cloned())
    }

    fn exact_filter(&self) -> Option<Arc<dyn PhysicalExpr>> {
        conjunction_opt(self.exact.iter().cloned())
    }

    fn projection(&self) -> Option<&ProjectionExprs> {
        Some(&self.projection.source)
    }

    fn metrics(&self) -> &ExecutionPlanMetricsSet {
        &self.metrics
    }

    fn file_type(&self) -> &str {
        EXTENSION
    }

    fn fmt_extra(&self, format: DisplayFormatType, f: &mut fmt::Formatter) -> fmt::Result {
        for (name, filters) in [("filter", &self.exact), ("hint", &self.hints)] {
            match (conjunction_opt(filters.iter().cloned()), format) {
                (Some(filter), DisplayFormatType::TreeRender) => writeln!(f, "{name}={filter}")?,
                (Some(filter), _) => write!(f, ", {name}={filter}")?,
                (None, _) => {}
            }
        }
        if self.is_counted { f.write_str(", counted") } else { Ok(()) }
    }

    fn try_pushdown_filters(
        &self,
        filters: Vec<Arc<dyn PhysicalExpr>>,
        _config: &ConfigOptions,
    ) -> Result<FilterPushdownPropagation<Arc<dyn FileSource>>> {
        let declared = self.schema.file_schema();
        let translator = Translator { declared, stored: declared };
        let (mut source, mut answers) = (self.clone(), Vec::new());
        for filter in filters {
            let (list, answer) = match translator.exact(&filter) {
                Some(_) => (&mut source.exact, PushedDown::Yes),
                None => (&mut source.hints, PushedDown::No),
            };
            answers.push(answer);
            if !list.contains(&filter) {
                list.push(filter);
            }
        }
        let propagation = FilterPushdownPropagation::with_parent_pushdown_result(answers);
        Ok(propagation.with_updated_node(Arc::new(source)))
    }

    fn try_pushdown_projection(
        &self,
        projection: &ProjectionExprs,
    ) -> Result<Option<Arc<dyn FileSource>>> {
        let merged = self.projection.source.try_merge(projection)?;
        let projection = SplitProjection::new(self.schema.file_schema(), &merged);
        Ok(Some(Arc::new(Self { projection, ..self.clone() })))
    }

    fn apply_expressions(
        &self,
        visit: &mut dyn FnMut(&Arc<dyn PhysicalExpr>) -> Result<TreeNodeRecursion>,
    ) -> Result<TreeNodeRecursion> {
        let projected = self.projection.source.iter().map(|projected| &projected.expr);
        apply_expression_roots(self.exact.iter().chain(&self.hints).chain(projected), visit)
    }
}
