//! Writes the rows of `COPY` and `INSERT` to files.

use std::fmt;
use std::sync::Arc;

use async_trait::async_trait;
use datafusion::arrow::array::{RecordBatch, RecordBatchOptions};
use datafusion::arrow::compute::cast;
use datafusion::arrow::datatypes::SchemaRef;
use datafusion::common::runtime::{JoinSet, SpawnedTask};
use datafusion::datasource::file_format::file_compression_type::FileCompressionType;
use datafusion::datasource::file_format::write::demux::DemuxedStreamReceiver;
use datafusion::datasource::file_format::write::{ObjectWriterBuilder, get_writer_schema};
use datafusion::datasource::physical_plan::{FileSink, FileSinkConfig};
use datafusion::datasource::sink::DataSink;
use datafusion::error::{DataFusionError, Result};
use datafusion::execution::{SendableRecordBatchStream, TaskContext};
use datafusion::physical_plan::{DisplayAs, DisplayFormatType};
use gfsst_table::{Options, Writer};
use object_store::ObjectStore;
use tokio::io::{AsyncWrite, AsyncWriteExt};
use tokio::sync::mpsc::Receiver;

use crate::external;

type Upload = Box<dyn AsyncWrite + Send + Unpin>;

#[derive(Debug)]
pub struct GfsstSink {
    pub config: FileSinkConfig,
    pub options: Options,
}

#[async_trait]
impl FileSink for GfsstSink {
    fn config(&self) -> &FileSinkConfig {
        &self.config
    }

    async fn spawn_writer_tasks_and_join(
        &self,
        context: &Arc<TaskContext>,
        splitting: SpawnedTask<Result<()>>,
        mut files: DemuxedStreamReceiver,
        store: Arc<dyn ObjectStore>,
    ) -> Result<u64> {
        let buffer_len =
            context.session_config().options().execution.objectstore_writer_buffer_size;
        let schema = get_writer_schema(&self.config);
        let mut tasks = JoinSet::new();
        while let Some((file, batches)) = files.recv().await {
            let upload = ObjectWriterBuilder::new(
                FileCompressionType::UNCOMPRESSED,
                &file.path,
                store.clone(),
            );
            let upload =
                upload.with_buffer_size(Some(buffer_len)).with_bytes_written_counter(file.size);
            tasks.spawn(write_file(batches, schema.clone(), self.options.clone(), upload.build()?));
        }
        let failed = |error| DataFusionError::ExecutionJoin(Box::new(error));
        let mut written = Vec::new();
        while let Some(task) = tasks.join_next().await {
            written.push(task.map_err(failed)??);
        }
        // A file's batches also end when the query fails, so no file gets its name until that is ruled out.
        splitting.join_unwind().await.map_err(failed)??;
        let mut total = 0;
        for (rows, mut upload) in written {
            upload.shutdown().await?;
            total += rows;
        }
        Ok(total)
    }
}

/// Returns the number of rows, and `upload`, which has all of the file but has not been completed.
async fn write_file(
    mut batches: Receiver<RecordBatch>,
    schema: SchemaRef,
    options: Options,
    mut upload: Upload,
) -> Result<(u64, Upload)> {
    let mut writer = Writer::new(Vec::new(), schema.clone(), &options).map_err(external)?;
    let mut rows = 0;
    while let Some(batch) = batches.recv().await {
        rows += batch.num_rows() as u64;
        writer.write(&cast_to(&schema, &batch)?).map_err(external)?;
        upload.write_all(&std::mem::take(writer.get_mut())).await?;
    }
    upload.write_all(&writer.finish().map_err(external)?).await?;
    Ok((rows, upload))
}

/// `batch` under `schema`. DataFusion lets an inserted batch differ in the names of nested fields,
/// and in how it holds its strings.
pub fn cast_to(schema: &SchemaRef, batch: &RecordBatch) -> Result<RecordBatch> {
    let each = batch.columns().iter().zip(schema.fields());
    let columns = each.map(|(array, field)| cast(array, field.data_type()));
    let options = RecordBatchOptions::new().with_row_count(Some(batch.num_rows()));
    Ok(RecordBatch::try_new_with_options(
        schema.clone(),
        columns.collect::<Result<_, _>>()?,
        &options,
    )?)
}

#[async_trait]
impl DataSink for GfsstSink {
    fn schema(&self) -> &SchemaRef {
        self.config.output_schema()
    }

    async fn write_all(
        &self,
        data: SendableRecordBatchStream,
        context: &Arc<TaskContext>,
    ) -> Result<u64> {
        FileSink::write_all(self, data, context).await
    }
}

impl DisplayAs for GfsstSink {
    fn fmt_as(&self, _format: DisplayFormatType, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "GfsstSink({})", self.config.original_url)
    }
}
