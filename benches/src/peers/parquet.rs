//! Parquet with zstd, in memory, from and to a binary array.

use std::sync::Arc;

use anyhow::Result;
use arrow_array::cast::AsArray;
use arrow_array::{ArrayRef, BinaryArray, RecordBatch};
use bytes::Bytes;
use parquet::arrow::ArrowWriter;
use parquet::arrow::arrow_reader::ParquetRecordBatchReader;
use parquet::basic::{Compression, Encoding, ZstdLevel};
use parquet::file::properties::WriterProperties;

use super::columns::{COMPRESS, DECODE};
use super::lookups::{CONTAINS, Search};
use super::rows::Plain;
use crate::data::Dataset;
use crate::harness::Contender;

const BATCH_ROWS: usize = 8192;

/// `parquet+zstd` has zstd at level 3, and is otherwise in its default settings. `parquet+zstd tuned` has
/// the settings that make this column smallest. The time to find those is not counted.
pub(super) fn contenders<'a>(data: &Dataset) -> Result<[Contender<'a>; 2]> {
    let input = Plain::new(data.rows());
    let array = BinaryArray::from_iter_values((0..input.len()).map(|row| input.row(row)));
    let batch = RecordBatch::try_from_iter([("rows", Arc::new(array) as ArrayRef)])?;
    let usual = properties(3, None)?;
    let mut tuned = (write(&batch, &usual)?.len(), usual.clone());
    for other in [
        properties(1, None)?,
        properties(3, Some(Encoding::DELTA_LENGTH_BYTE_ARRAY))?,
        properties(3, Some(Encoding::DELTA_BYTE_ARRAY))?,
    ] {
        let len = write(&batch, &other)?.len();
        if len < tuned.0 {
            tuned = (len, other);
        }
    }
    let settings = [("parquet+zstd", usual), ("parquet+zstd tuned", tuned.1)];
    Ok(settings.map(|(name, properties)| contender(name, data, batch.clone(), properties)))
}

/// With no `encoding`, Parquet tries a dictionary.
fn properties(zstd_level: i32, encoding: Option<Encoding>) -> Result<WriterProperties> {
    let zstd = Compression::ZSTD(ZstdLevel::try_new(zstd_level)?);
    let builder = WriterProperties::builder().set_compression(zstd);
    Ok(match encoding {
        Some(encoding) => builder.set_dictionary_enabled(false).set_encoding(encoding).build(),
        None => builder.build(),
    })
}

fn write(batch: &RecordBatch, properties: &WriterProperties) -> Result<Vec<u8>> {
    let file = Vec::with_capacity(batch.get_array_memory_size());
    let mut writer = ArrowWriter::try_new(file, batch.schema(), Some(properties.clone()))?;
    writer.write(batch)?;
    Ok(writer.into_inner()?)
}

/// Calls `visit` with each batch of `file`, and then drops it, which lets its memory serve the next.
fn read(file: &Bytes, mut visit: impl FnMut(&BinaryArray)) -> Result<()> {
    for batch in ParquetRecordBatchReader::try_new(file.clone(), BATCH_ROWS)? {
        visit(batch?.column(0).as_binary());
    }
    Ok(())
}

fn contender<'a>(
    name: &str,
    data: &Dataset,
    batch: RecordBatch,
    properties: WriterProperties,
) -> Contender<'a> {
    let input = Plain::new(data.rows());
    let search = Search::new(&input);
    Contender::new(name, move |round| {
        let len = input.bytes.len();
        let file = Bytes::from(round.time(COMPRESS, len, || write(&batch, &properties))?);
        round.set_ratio(len, file.len());
        round.time(DECODE, len, || read(&file, |_| ()))?;
        round.check(|| {
            let mut rows = Vec::new();
            read(&file, |array| rows.extend(array.iter().flatten().map(<[u8]>::to_vec)))?;
            input.ensure_same(&Plain::new(rows.iter()))
        })?;
        let mut found = 0;
        round.time(CONTAINS, len, || {
            read(&file, |array| found += search.count(array.values(), array.value_offsets()))
        })?;
        round.check(|| search.ensure_count(found))
    })
}
