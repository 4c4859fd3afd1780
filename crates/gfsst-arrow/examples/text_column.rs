//! Reads a text file into a column, a row for each line; prints its size, takes rows and filters.
//!
//! `cargo run --release -p gfsst-arrow --example text_column -- [FILE [PATTERN]]`

use std::error::Error;

use arrow_array::StringArray;
use arrow_array::cast::AsArray;
use arrow_schema::DataType;
use gfsst_arrow::{Column, Level};

fn main() -> Result<(), Box<dyn Error>> {
    let mut arguments = std::env::args().skip(1);
    let text = match arguments.next() {
        Some(path) => std::fs::read(&path).map_err(|error| format!("{path}: {error}"))?,
        None => include_bytes!("../README.md").to_vec(),
    };
    let pattern = arguments.next().unwrap_or("%the%".into());

    let array = StringArray::from_iter_values(String::from_utf8_lossy(&text).lines());
    let column = gfsst_arrow::compress(&array, Level::Default)?;
    let (rows, plain) =
        (column.len(), array.value_data().len() + size_of_val(array.value_offsets()));
    let (size, offsets) = (column.compressed_len(), column.offsets_len());
    println!(
        "{rows} rows: {plain} bytes in Arrow, {size} compressed, of which {offsets} are offsets"
    );

    if let Some(last) = rows.checked_sub(1) {
        println!("The last, first and middle rows:");
        print_rows(&column, &[last, 0, last / 2])?;
    }

    let matches = gfsst_arrow::like(&column, &pattern);
    println!("{} rows are LIKE '{pattern}':", matches.true_count());
    print_rows(&column, &matches.values().set_indices().take(5).collect::<Vec<_>>())
}

fn print_rows(column: &Column, rows: &[usize]) -> Result<(), Box<dyn Error>> {
    let taken = gfsst_arrow::decode(&column.take(rows)?, &DataType::Utf8)?;
    for (row, text) in rows.iter().zip(taken.as_string::<i32>().iter().flatten()) {
        println!("{row:>10}  {text:?}");
    }
    Ok(())
}
