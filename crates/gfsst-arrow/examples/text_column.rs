//! Reads a text file into a column, a row for each line; prints its size, takes rows and filters.
//!
//! `cargo run --release -p gfsst-arrow --example text_column -- [FILE [PATTERN]]`

use std::error::Error;
use std::ffi::OsString;
use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use arrow_array::StringArray;
use arrow_array::cast::AsArray;
use arrow_schema::DataType;
use gfsst_arrow::{Column, Level};

fn main() -> ExitCode {
    match run(&mut io::stdout().lock()) {
        Ok(()) => ExitCode::SUCCESS,
        // A reader that has seen enough, such as `head`, is no fault.
        Err(error) if error.downcast_ref().map(io::Error::kind) == Some(ErrorKind::BrokenPipe) => {
            ExitCode::SUCCESS
        }
        Err(error) => {
            eprintln!("text_column: {error}");
            ExitCode::FAILURE
        }
    }
}

fn run(output: &mut impl Write) -> Result<(), Box<dyn Error>> {
    let mut arguments = std::env::args_os().skip(1);
    let text = match arguments.next().map(PathBuf::from) {
        Some(path) => read_text(&path).map_err(|error| format!("{}: {error}", path.display()))?,
        None => include_str!("../README.md").into(),
    };
    let pattern = arguments.next().map_or(Ok("%the%".into()), OsString::into_string);
    report(&text, &pattern.or(Err("the pattern is not UTF-8"))?, output)
}

/// Reads UTF-8, or UTF-16 if a byte-order mark says so.
fn read_text(path: &Path) -> Result<String, Box<dyn Error>> {
    let bytes = std::fs::read(path)?;
    match encoding_rs::UTF_8.decode(&bytes) {
        (text, _, false) => Ok(text.into()),
        (_, encoding, true) => {
            Err(format!("not valid {}; convert it with iconv", encoding.name()).into())
        }
    }
}

fn report(text: &str, pattern: &str, output: &mut impl Write) -> Result<(), Box<dyn Error>> {
    let array = StringArray::from_iter_values(text.lines());
    let column = gfsst_arrow::compress(&array, Level::Default)?;
    let (rows, plain) =
        (column.len(), array.value_data().len() + size_of_val(array.value_offsets()));
    let (size, offsets) = (column.compressed_len(), column.offsets_len());
    writeln!(
        output,
        "{rows} rows: {plain} bytes in Arrow, {size} compressed, of which {offsets} are offsets"
    )?;

    if let Some(last) = rows.checked_sub(1) {
        writeln!(output, "The last, first and middle rows:")?;
        print_rows(&column, &[last, 0, last / 2], output)?;
    }

    let matches = gfsst_arrow::like(&column, pattern);
    writeln!(output, "{} rows are LIKE '{pattern}':", matches.true_count())?;
    print_rows(&column, &matches.values().set_indices().take(5).collect::<Vec<_>>(), output)
}

fn print_rows(
    column: &Column,
    rows: &[usize],
    output: &mut impl Write,
) -> Result<(), Box<dyn Error>> {
    let taken = gfsst_arrow::decode(&column.take(rows)?, &DataType::Utf8)?;
    for (row, text) in rows.iter().zip(taken.as_string::<i32>().iter().flatten()) {
        writeln!(output, "{row:>10}  {text:?}")?;
    }
    Ok(())
}

#[test]
fn text_is_decoded_or_its_fault_is_named() {
    let text = "caf\u{E9}\r\ntea\r\n";
    let marked = format!("\u{FEFF}{text}");
    let utf16: Vec<u8> = marked.encode_utf16().flat_map(u16::to_le_bytes).collect();
    let file = tempfile::NamedTempFile::new().unwrap();
    let read =
        |bytes: &[u8]| std::fs::write(&file, bytes).map(|()| read_text(file.path())).unwrap();
    for bytes in [text.as_bytes(), marked.as_bytes(), &utf16] {
        let mut output = Vec::new();
        report(&read(bytes).unwrap(), "caf_", &mut output).unwrap();
        assert!(
            output.ends_with("1 rows are LIKE 'caf_':\n         0  \"caf\u{E9}\"\n".as_bytes())
        );
    }
    assert!(read(b"caf\xE9").unwrap_err().to_string().starts_with("not valid UTF-8"));
}

#[test]
fn a_closed_pipe_is_an_error_that_main_knows() {
    let (_, mut closed) = io::pipe().unwrap();
    let error = report("row", "%", &mut closed).unwrap_err();
    assert_eq!(error.downcast_ref().map(io::Error::kind), Some(ErrorKind::BrokenPipe));
}
