//! Prints one string column of a table's file, in the rows where another matches a pattern.
//!
//! ```sh
//! cargo run --release -p gfsst-table --example search -- lineitem.gfsst l_comment '%express%' l_shipmode
//! ```

use std::error::Error;
use std::fs::File;
use std::io::{BufWriter, Write, stdout};

use arrow_array::cast::AsArray;
use arrow_schema::DataType;
use gfsst_table::{Filter, Predicate, ScanOptions, Table};

fn main() -> Result<(), Box<dyn Error>> {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let [path, tested, pattern, printed] = &arguments[..] else {
        return Err("usage: search FILE COLUMN PATTERN PRINTED_COLUMN".into());
    };
    let options = ScanOptions::default()
        .with_filter(Filter::matches(tested, Predicate::Like(pattern))?)
        .with_columns([printed])
        .with_type(printed, DataType::Utf8);
    let mut output = BufWriter::new(stdout().lock());
    for batch in Table::open(File::open(path)?)?.scan(&options)?.batches()? {
        for row in batch?.column(0).as_string::<i32>() {
            writeln!(output, "{}", row.unwrap_or("NULL"))?;
        }
    }
    Ok(output.flush()?)
}
