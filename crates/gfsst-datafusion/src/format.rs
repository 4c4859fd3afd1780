//! Tables as one of DataFusion's file formats, which gives them listing, partitioning and SQL's statements.

use std::collections::HashMap;
use std::sync::Arc;

use async_trait::async_trait;
use datafusion::arrow::datatypes::{Field, Schema, SchemaRef};
use datafusion::catalog::Session;
use datafusion::common::{GetExt, Statistics, config_err, internal_err, not_impl_err};
use datafusion::datasource::file_format::file_compression_type::FileCompressionType;
use datafusion::datasource::file_format::{FileFormat, FileFormatFactory};
use datafusion::datasource::physical_plan::{
    FileScanConfig, FileScanConfigBuilder, FileSinkConfig, FileSource,
};
use datafusion::datasource::sink::DataSinkExec;
use datafusion::datasource::source::DataSourceExec;
use datafusion::datasource::table_schema::TableSchema;
use datafusion::error::Result;
use datafusion::logical_expr::dml::InsertOp;
use datafusion::physical_expr::LexRequirement;
use datafusion::physical_plan::ExecutionPlan;
use futures::{StreamExt, TryStreamExt, stream};
use gfsst_table::{Level, Options};
use object_store::{ObjectMeta, ObjectStore};

use crate::sink::GfsstSink;
use crate::source::GfsstSource;
use crate::statistics::{sql_schema, statistics};
use crate::{EXTENSION, store};

/// The format of a table's files, for a `ListingTable` that [`open`](crate::open) cannot make.
///
/// In SQL, `OPTIONS ('level' 'best', 'group_rows' '100000')` sets how they are written.
#[derive(Clone, Debug, Default)]
pub struct GfsstFormat {
    options: Options,
}

impl GfsstFormat {
    /// The format that writes with `options`.
    pub fn new(options: Options) -> Self {
        Self { options }
    }
}

impl GetExt for GfsstFormat {
    fn get_ext(&self) -> String {
        EXTENSION.into()
    }
}

impl FileFormatFactory for GfsstFormat {
    fn create(
        &self,
        _state: &dyn Session,
        settings: &HashMap<String, String>,
    ) -> Result<Arc<dyn FileFormat>> {
        let mut options = self.options.clone();
        for (key, value) in settings {
            options = match (key.as_str(), value.to_lowercase().as_str(), value.parse()) {
                ("format.level", "fast", _) => options.with_level(Level::Fast),
                ("format.level", "default", _) => options.with_level(Level::Default),
                ("format.level", "best", _) => options.with_level(Level::Best),
                ("format.group_rows", _, Ok(rows)) => options.with_group_rows(rows),
                _ => {
                    return config_err!(
                        "cannot set {key} to {value}: the options of gfsst are level (fast, default or best) and group_rows"
                    );
                }
            };
        }
        Ok(Arc::new(Self { options }))
    }

    fn default(&self) -> Arc<dyn FileFormat> {
        Arc::new(self.clone())
    }
}

#[async_trait]
impl FileFormat for GfsstFormat {
    fn get_ext(&self) -> String {
        EXTENSION.into()
    }

    fn get_ext_with_compression(&self, compression: &FileCompressionType) -> Result<String> {
        if compression.is_compressed() {
            return not_impl_err!("a gfsst table cannot be read through another compression");
        }
        Ok(EXTENSION.into())
    }

    fn compression_type(&self) -> Option<FileCompressionType> {
        None
    }

    async fn infer_schema(
        &self,
        state: &dyn Session,
        store: &Arc<dyn ObjectStore>,
        objects: &[ObjectMeta],
    ) -> Result<SchemaRef> {
        let cache = state.runtime_env().cache_manager.get_file_metadata_cache();
        // The order of the columns must not depend on that of the store's listing.
        let mut objects: Vec<&ObjectMeta> = objects.iter().collect();
        objects.sort_by_key(|object| &object.location);
        let opening: Vec<_> =
            objects.iter().map(|object| store::open(store, object, &*cache)).collect();
        let at_once = state.config_options().execution.meta_fetch_concurrency.get();
        let tables = stream::iter(opening).buffered(at_once);
        let schemas: Vec<Schema> = tables.map_ok(|table| sql_schema(&table)).try_collect().await?;

        // A column that some file lacks is null in that file's rows.
        let with_nulls = |field: &Field| {
            let is_lacked =
                schemas.iter().any(|schema| schema.fields().find(field.name()).is_none());
            field.clone().with_nullable(field.is_nullable() || is_lacked)
        };
        let merged = Schema::try_merge(schemas.iter().cloned())?;
        Ok(Arc::new(Schema::new(merged.fields().iter().map(|f| with_nulls(f)).collect::<Vec<_>>())))
    }

    async fn infer_stats(
        &self,
        state: &dyn Session,
        store: &Arc<dyn ObjectStore>,
        schema: SchemaRef,
        object: &ObjectMeta,
    ) -> Result<Statistics> {
        let cache = state.runtime_env().cache_manager.get_file_metadata_cache();
        statistics(&store::open(store, object, &*cache).await?, &schema)
    }

    async fn create_physical_plan(
        &self,
        state: &dyn Session,
        config: FileScanConfig,
    ) -> Result<Arc<dyn ExecutionPlan>> {
        let Some(mut source) = config.file_source.downcast_ref::<GfsstSource>().cloned() else {
            return internal_err!("a scan of gfsst tables was given the source of another format");
        };
        source.cache = Some(state.runtime_env().cache_manager.get_file_metadata_cache());
        let config = FileScanConfigBuilder::from(config).with_source(Arc::new(source));
        Ok(DataSourceExec::from_data_source(config.build()))
    }

    async fn create_writer_physical_plan(
        &self,
        input: Arc<dyn ExecutionPlan>,
        _state: &dyn Session,
        config: FileSinkConfig,
        order: Option<LexRequirement>,
    ) -> Result<Arc<dyn ExecutionPlan>> {
        if config.insert_op != InsertOp::Append {
            return not_impl_err!("{} on files of gfsst tables", config.insert_op);
        }
        let sink = GfsstSink { config, options: self.options.clone() };
        Ok(Arc::new(DataSinkExec::new(input, Arc::new(sink), order)))
    }

    fn file_source(&self, schema: TableSchema) -> Arc<dyn FileSource> {
        Arc::new(GfsstSource::new(schema))
    }
}
