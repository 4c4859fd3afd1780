//! Tables of rows and columns, from and to Parquet.

mod timestamps;

use std::fs::File;
use std::io::{self, Read, Write};
use std::panic::{self, AssertUnwindSafe};
use std::sync::Arc;

use anyhow::{Context, Result, anyhow, ensure};
use arrow_schema::{DataType, FieldRef, Schema};
use gfsst_table::{Options, ScanOptions, Table, Writer};
use parquet::arrow::ArrowWriter;
use parquet::arrow::arrow_reader::ParquetRecordBatchReaderBuilder;
use parquet::basic::{Compression, ZstdLevel};
use parquet::file::metadata::{KeyValue, RowGroupMetaData};
use parquet::file::properties::WriterProperties;

use crate::args::Args;
use crate::input::Input;
use crate::list::{ColumnListing, TableListing};
use crate::output::Output;
use crate::report::Progress;
use crate::saved::Start;

/// The most rows, and about the most bytes, that are read from Parquet at a time.
const BATCH_ROWS: u64 = 8192;
const BATCH_LEN: u64 = 8 << 20;
/// A row group of Parquet ends at this many stored bytes, unless it has its million rows first.
const ROW_GROUP_LEN: usize = 128 << 20;

/// Writes the rows of the Parquet file `input` to `sink` as a table. Returns the length of `input`.
pub fn import(
    args: &Args,
    input: &Input,
    sink: impl Write,
    progress: &mut Progress,
) -> Result<u64> {
    let mut magic = Vec::new();
    input.take(4).read_to_end(&mut magic)?;
    ensure!(magic != b"PARE", "is an encrypted Parquet file, which gfsst cannot read");
    ensure!(magic == b"PAR1", "is not a Parquet file; without --parquet any bytes are compressed");
    let file = seekable(input, magic.chain(input))?;
    let len = file.metadata()?.len();

    let options = Options::default().with_level(args.level().into()).with_threads(args.threads);
    let options = if args.quick_rows { options.with_quick_rows(true) } else { options };
    catching_panics(|| {
        let metadata = timestamps::metadata_of(&file).context("cannot read it as Parquet")?;
        let (schema, groups) = (metadata.schema().clone(), metadata.metadata().row_groups());
        let rows = groups.iter().map(RowGroupMetaData::num_rows).sum::<i64>() as usize;
        let row_len = |group: &RowGroupMetaData| group.total_byte_size() / group.num_rows().max(1);
        let longest = groups.iter().map(row_len).max().unwrap_or(1).max(1) as u64;
        let reader = ParquetRecordBatchReaderBuilder::new_with_metadata(file, metadata);
        let reader = reader.with_batch_size((BATCH_LEN / longest).clamp(1, BATCH_ROWS) as usize);

        let (mut writer, mut written) = (Writer::new(sink, schema, &options)?, 0);
        for batch in reader.build()? {
            let batch = batch.map_err(|error| anyhow!("cannot read it as Parquet: {error}"))?;
            writer.write(&batch)?;
            written += batch.num_rows();
            progress.advance(share(len, batch.num_rows(), rows));
        }
        ensure!(written == rows, "the Parquet file has {written} of the {rows} rows that it lists");
        writer.finish()?;
        Ok(len)
    })
}

/// Writes the table `input` to `output` as Parquet, or with none only checks it. Returns the bytes of
/// its decoded values, and its length.
pub fn export(
    args: &Args,
    input: &Input,
    start: &Start,
    output: Option<&mut Output>,
    progress: &mut Progress,
) -> Result<(u64, u64)> {
    let table = open(input, start)?;
    let decoded_lens = columns_of(&table)?.into_iter().map(|column| column.decompressed_bytes);
    let lens = (decoded_lens.fold(0, u64::saturating_add), table.compressed_len());
    let Some(output) = output else { return Ok(table.check().map(|()| lens)?) };

    catching_panics(|| {
        let writer = parquet_writer(output, table.schema());
        let mut writer = writer.context("Parquet cannot hold its columns")?;
        for batch in table.scan(&ScanOptions::default().with_threads(args.threads))?.batches()? {
            let batch = batch?;
            writer.write(&batch)?;
            if writer.in_progress_size() > ROW_GROUP_LEN {
                writer.flush()?;
            }
            progress.advance(share(table.compressed_len(), batch.num_rows(), table.len()));
        }
        writer.close()?;
        Ok(lens)
    })
}

fn parquet_writer<'a>(
    output: &'a mut Output,
    schema: &Schema,
) -> Result<ArrowWriter<&'a mut Output>> {
    // Readers that know nothing of Arrow, such as those of GeoParquet, look for the metadata here.
    let metadata =
        schema.metadata().iter().map(|(key, value)| KeyValue::new(key.clone(), value.clone()));
    let mut metadata: Vec<_> = metadata.collect();
    metadata.sort_by(|a, b| a.key.cmp(&b.key));
    // Without coercion, other readers see such dates as plain integers.
    let has_date64 =
        schema.flattened_fields().iter().any(|field| field.data_type() == &DataType::Date64);
    let properties = WriterProperties::builder()
        .set_compression(Compression::ZSTD(ZstdLevel::try_new(3)?))
        .set_coerce_types(has_date64)
        .set_key_value_metadata(Some(metadata));

    // The writer lists a dictionary's values as they appear, which readers would take for their order.
    let unordered = |field: &FieldRef| {
        if field.dict_is_ordered() == Some(true) {
            let name = field.name();
            tracing::warn!(
                "gfsst: the categories of {name:?} are no longer ordered in the Parquet file"
            );
        }
        (**field).clone().with_dict_is_ordered(false)
    };
    let fields: Vec<_> = schema.fields().iter().map(unordered).collect();
    let schema = Arc::new(Schema::new_with_metadata(fields, schema.metadata().clone()));
    Ok(ArrowWriter::try_new(output, schema, Some(properties.build()))?)
}

pub fn describe(input: &Input, start: &Start) -> Result<TableListing> {
    let table = open(input, start)?;
    Ok(TableListing {
        kind: "arrow-table",
        rows: table.len(),
        groups: table.group_rows().len(),
        compressed_bytes: table.compressed_len(),
        column_list: columns_of(&table)?,
    })
}

fn columns_of(table: &Table) -> Result<Vec<ColumnListing>> {
    let mut columns = Vec::new();
    for (number, field) in table.schema().fields().iter().enumerate() {
        let info = table.column_info(number)?;
        columns.push(ColumnListing {
            name: field.name().clone(),
            data_type: field.data_type().to_string(),
            encodings: info.encodings,
            nulls: info.nulls,
            compressed_bytes: info.compressed_len,
            decompressed_bytes: info.decoded_len,
        });
    }
    Ok(columns)
}

fn open(input: &Input, start: &Start) -> Result<Table> {
    Ok(Table::open(seekable(input, start.whole())?)?)
}

/// The file of `input`. Both formats are read from their end, so `whole` is copied if it is a pipe.
fn seekable(input: &Input, mut whole: impl Read) -> Result<File> {
    if let Some(file) = input.seekable() {
        return Ok(file.try_clone()?);
    }
    let mut copy = tempfile::tempfile().context("cannot make a temporary file")?;
    io::copy(&mut whole, &mut copy).context("cannot copy to a temporary file")?;
    Ok(copy)
}

/// The part of `len` bytes that stands for `rows` out of `all`.
fn share(len: u64, rows: usize, all: usize) -> usize {
    (u128::from(len) * rows as u128 / all.max(1) as u128) as usize
}

/// The `parquet` crate panics on some damaged files and on types that it cannot write. That must be an
/// error like any other, so that the other inputs go on.
fn catching_panics<T>(work: impl FnOnce() -> Result<T>) -> Result<T> {
    let hook = panic::take_hook();
    panic::set_hook(Box::new(|_| ()));
    let outcome = panic::catch_unwind(AssertUnwindSafe(work));
    panic::set_hook(hook);
    outcome.unwrap_or_else(|payload| {
        let message = payload.downcast_ref::<String>().map(String::as_str);
        let message = message.or(payload.downcast_ref::<&str>().copied()).unwrap_or("no reason");
        Err(anyhow!("the Parquet library gave up: {message}"))
    })
}
