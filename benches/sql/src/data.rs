//! Writes each table twice: as a gfsst table, and in Parquet as DataFusion would by default.

use std::fs::File;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result};
use datafusion::arrow::array::{
    ArrayRef, RecordBatch, RecordBatchIterator, RecordBatchReader, StringArray,
};
use datafusion::parquet::arrow::ArrowWriter;
use datafusion::parquet::basic::{Compression, ZstdLevel};
use datafusion::parquet::file::properties::WriterProperties;
use gfsst_table::{Options, Table, Writer};
use tpchgen::generators::*;
use tpchgen_arrow::*;

use crate::queries::{CLICKBENCH, HITS_COLUMNS, Query, TPCH};

/// Tables that have been written, and the queries on them.
pub struct Dataset {
    pub name: &'static str,
    /// The first is the one whose size is reported.
    pub tables: Vec<Stored>,
    pub queries: &'static [Query],
}

pub struct Stored {
    pub name: &'static str,
    pub gfsst: PathBuf,
    pub parquet: PathBuf,
}

impl Stored {
    /// Writes the `rows` of the table with that `name` into `folder`, unless it is there already.
    fn new<R: RecordBatchReader>(
        folder: &Path,
        name: &'static str,
        rows: impl FnOnce() -> R,
    ) -> Result<Self> {
        let path = |extension| folder.join(name).with_extension(extension);
        let stored = Self { name, gfsst: path("gfsst"), parquet: path("parquet") };
        if stored.decoded_len().is_ok() {
            return Ok(stored);
        }
        let rows = rows();
        let zstd =
            WriterProperties::builder().set_compression(Compression::ZSTD(ZstdLevel::try_new(3)?));
        let mut parquet = ArrowWriter::try_new(
            File::create(&stored.parquet)?,
            rows.schema(),
            Some(zstd.build()),
        )?;
        let mut gfsst =
            Writer::new(File::create(&stored.gfsst)?, rows.schema(), &Options::default())?;
        for batch in rows {
            let batch = batch?;
            parquet.write(&batch)?;
            gfsst.write(&batch)?;
        }
        parquet.close()?;
        gfsst.finish()?;
        Ok(stored)
    }

    /// The bytes of its values in Arrow.
    pub fn decoded_len(&self) -> Result<u64> {
        let table = Table::open(File::open(&self.gfsst)?)?;
        (0..table.schema().fields().len())
            .map(|column| Ok(table.column_info(column)?.decoded_len))
            .sum()
    }
}

pub fn tpch(folder: &Path, scale: f64) -> Result<Dataset> {
    let tables = vec![
        Stored::new(folder, "lineitem", || {
            LineItemArrow::new(LineItemGenerator::new(scale, 1, 1))
        })?,
        Stored::new(folder, "orders", || OrderArrow::new(OrderGenerator::new(scale, 1, 1)))?,
        Stored::new(folder, "customer", || {
            CustomerArrow::new(CustomerGenerator::new(scale, 1, 1))
        })?,
        Stored::new(folder, "part", || PartArrow::new(PartGenerator::new(scale, 1, 1)))?,
        Stored::new(folder, "partsupp", || {
            PartSuppArrow::new(PartSuppGenerator::new(scale, 1, 1))
        })?,
        Stored::new(folder, "supplier", || {
            SupplierArrow::new(SupplierGenerator::new(scale, 1, 1))
        })?,
        Stored::new(folder, "nation", || NationArrow::new(NationGenerator::new(scale, 1, 1)))?,
        Stored::new(folder, "region", || RegionArrow::new(RegionGenerator::new(scale, 1, 1)))?,
    ];
    Ok(Dataset { name: "tpch", tables, queries: TPCH })
}

/// ClickBench's `hits`, from a folder `sample` that has a file of lines for each column.
pub fn clickbench(folder: &Path, sample: &Path) -> Result<Dataset> {
    let mut columns = Vec::new();
    for name in HITS_COLUMNS {
        let path = sample.join(name);
        let text =
            std::fs::read(&path).with_context(|| format!("cannot read {}", path.display()))?;
        let text = String::from_utf8_lossy(&text);
        let array: ArrayRef =
            Arc::new(StringArray::from_iter_values(text.split('\n').collect::<Vec<_>>()));
        // SQL turns names that are not quoted into lower case.
        columns.push((name.to_lowercase(), array));
    }
    let batch = RecordBatch::try_from_iter(columns)
        .context("the columns of the sample differ in length")?;
    let rows = RecordBatchIterator::new([Ok(batch.clone())], batch.schema());
    Ok(Dataset {
        name: "clickbench",
        tables: vec![Stored::new(folder, "hits", || rows)?],
        queries: CLICKBENCH,
    })
}
