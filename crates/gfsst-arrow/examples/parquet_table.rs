//! Holds the string columns of a Parquet file as `Strings`, prints their sizes, and runs
//!
//! ```sql
//! SELECT key, COUNT(*) FROM file WHERE column LIKE pattern GROUP BY key ORDER BY 2 DESC LIMIT 10
//! ```
//!
//! `cargo run --release -p gfsst-arrow --example parquet_table -- FILE [COLUMN PATTERN [KEY]]`

use std::cmp::Reverse;
use std::fs::File;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use arrow_schema::DataType;
use clap::Parser;
use gfsst_arrow::strings::{Builder, Options, Predicate, Strings, for_each_row};
use parquet::arrow::ProjectionMask;
use parquet::arrow::arrow_reader::ParquetRecordBatchReaderBuilder;

/// Print the sizes of a Parquet file's string columns, and count the rows that match by a key
#[derive(Parser)]
struct Args {
    file: PathBuf,
    /// The column to filter [default: the first that holds strings]
    column: Option<String>,
    /// A pattern for LIKE
    #[arg(default_value = "%")]
    pattern: String,
    /// The column to group by [default: COLUMN]
    key: Option<String>,
}

struct Column {
    name: String,
    strings: Strings,
    parquet_len: i64,
}

fn main() -> Result<()> {
    sigpipe::reset();
    run(&Args::parse(), &mut io::stdout().lock())
}

fn run(args: &Args, output: &mut impl Write) -> Result<()> {
    let table = load(&args.file).with_context(|| format!("cannot read {}", args.file.display()))?;
    writeln!(output, "{:>12} {:>12} {:>12}  Column", "Text", "Parquet", "Strings")?;
    for Column { name, strings, parquet_len } in &table {
        let (text_len, len) = (strings.decoded_len(), strings.compressed_len());
        writeln!(output, "{text_len:>12} {parquet_len:>12} {len:>12}  {name}")?;
    }

    let find = |name: &String| {
        let found = table.iter().find(|column| column.name == *name);
        found.with_context(|| format!("there is no string column {name:?}"))
    };
    let column = args.column.as_ref().map_or(Ok(&table[0]), find)?;
    let key = args.key.as_ref().map_or(Ok(column), find)?;

    // The filter tests each distinct value once, and the rows that it keeps stay compressed.
    let matches = column.strings.matches(Predicate::Like(&args.pattern))?;
    let keys = key.strings.filter(&matches)?;
    let groups = keys.groups()?;
    let mut counts: Vec<_> = groups.first_rows.iter().map(|&row| (0_u64, row)).collect();
    groups.numbers.iter().for_each(|&group| counts[group as usize].0 += 1);
    counts.sort_by_key(|&(count, _)| Reverse(count));

    let (rows, pattern) = (keys.len(), &args.pattern);
    writeln!(output, "\n{rows} rows have {} LIKE '{pattern}'. By {}:", column.name, key.name)?;
    for &(count, row) in counts.iter().take(10) {
        let key = keys.get(row)?.map(|key| format!("{:?}", String::from_utf8_lossy(&key)));
        writeln!(output, "{count:>12}  {}", key.as_deref().unwrap_or("NULL"))?;
    }
    Ok(())
}

/// Reads a batch at a time, so no column is ever whole in plain form.
fn load(path: &Path) -> Result<Vec<Column>> {
    let reader = ParquetRecordBatchReaderBuilder::try_new(File::open(path)?)?;
    let (fields, metadata) = (reader.schema().fields().clone(), reader.metadata().clone());
    let chosen: Vec<_> =
        (0..fields.len()).filter(|&at| holds_strings(fields[at].data_type())).collect();
    ensure!(!chosen.is_empty(), "it has no string column");

    let builders = chosen.iter().map(|_| Builder::new(&Options::default()));
    let mut builders = builders.collect::<Result<Vec<_>, _>>()?;
    let projection = ProjectionMask::roots(reader.parquet_schema(), chosen.iter().copied());
    for batch in reader.with_projection(projection).build()? {
        for (builder, array) in builders.iter_mut().zip(batch?.columns()) {
            for_each_row(array, |row| builder.push(row))?;
        }
    }

    let column = |(at, builder): (usize, Builder)| {
        let name = fields[at].name().clone();
        let chunks = metadata.row_groups().iter().flat_map(|group| group.columns());
        let own = chunks.filter(|chunk| chunk.column_path().parts() == [name.as_str()]);
        let parquet_len = own.map(|chunk| chunk.compressed_size()).sum();
        Ok(Column { name, strings: builder.finish()?, parquet_len })
    };
    chosen.into_iter().zip(builders).map(column).collect()
}

fn holds_strings(data_type: &DataType) -> bool {
    use DataType::*;
    match data_type {
        Dictionary(_, values) => holds_strings(values),
        other => matches!(other, Utf8 | LargeUtf8 | Utf8View | Binary | LargeBinary | BinaryView),
    }
}

#[test]
fn a_file_is_filtered_and_grouped_or_its_fault_is_named() -> Result<()> {
    use std::sync::Arc;

    use arrow_array::{ArrayRef, Int32Array, RecordBatch, StringArray};

    let urls = ["a.html", "b.png", "c.html", "d.html"].repeat(500);
    let ports = [Some("Oslo"), Some("Bergen"), None, Some("Oslo")].repeat(500);
    let batch = RecordBatch::try_from_iter([
        ("id", Arc::new(Int32Array::from_iter_values(0..2000)) as ArrayRef),
        ("url", Arc::new(StringArray::from(urls))),
        ("port", Arc::new(StringArray::from(ports))),
    ])?;
    let file = tempfile::NamedTempFile::new()?;
    let report = |words: &[&str]| {
        let args =
            Args::parse_from([&["parquet_table", file.path().to_str().unwrap()], words].concat());
        let mut output = Vec::new();
        run(&args, &mut output)
            .map(|()| String::from_utf8(output).unwrap())
            .map_err(|error| format!("{error:#}"))
    };
    assert!(report(&[]).unwrap_err().contains("Parquet file too small"));
    let mut writer = parquet::arrow::ArrowWriter::try_new(file.reopen()?, batch.schema(), None)?;
    writer.write(&batch)?;
    writer.close()?;

    let counts =
        "1500 rows have url LIKE '%.html'. By port:\n        1000  \"Oslo\"\n         500  NULL\n";
    assert!(report(&["url", "%.html", "port"]).unwrap().ends_with(counts));
    assert_eq!(report(&["id"]), Err("there is no string column \"id\"".into()));
    Ok(())
}
