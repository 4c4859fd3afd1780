//! Text as a column of its lines, and back to exactly the same bytes.
//!
//! A line ends at a newline byte, which is not part of the row. Nothing else is special: a carriage
//! return or a byte-order mark stays in its row. The column notes whether the last newline was missing.
//!
//! ```
//! use gfsst_strings::{Options, Strings, lines};
//!
//! let saved = lines::compress(&b"north\r\nsouth"[..], Vec::new(), &Options::default())?;
//! let strings = Strings::from_bytes(saved)?;
//! assert_eq!(strings.get(0)?.unwrap(), b"north\r");
//!
//! let mut text = Vec::new();
//! lines::write(&strings, &mut text)?;
//! assert_eq!(text, b"north\r\nsouth");
//! # Ok::<(), gfsst_strings::Error>(())
//! ```

use std::io::{BufRead, ErrorKind, Write};

use gfsst_codec::lines::split;
use gfsst_codec::memory::append;

use crate::build::check_row_len;
use crate::part::copy_value;
pub use crate::query::LineRegex;
use crate::{Error, Options, Result, Strings, Unpacked, Writer};

/// Bytes of lines that are written at once.
const BUFFER_LEN: usize = 256 << 10;

/// Saves the lines of `source` to `sink` as a column, in bounded memory, and returns `sink`.
///
/// If `source` fails, what it gave is still written, as a file that reads as truncated.
///
/// # Errors
///
/// [`Error::InvalidArgument`] if a line is over 1 GiB, and whatever `source` or `sink` reports.
pub fn compress<W: Write>(source: impl BufRead, sink: W, options: &Options) -> Result<W> {
    compress_to(source, Writer::new(sink, options)?)
}

/// As [`compress`], to a `writer` that the caller has set up. It finishes that, and returns its sink.
pub(crate) fn compress_to<W: Write>(mut source: impl BufRead, mut writer: Writer<W>) -> Result<W> {
    let mut begun = Vec::new();
    let failure = loop {
        let bytes = match source.fill_buf() {
            Ok([]) => break None,
            Ok(bytes) => bytes,
            Err(error) if error.kind() == ErrorKind::Interrupted => continue,
            Err(error) => break Some(error),
        };
        let rest = split(bytes, |line| {
            if begun.is_empty() {
                return writer.push(Some(line));
            }
            append(&mut begun, line)?;
            writer.push(Some(&std::mem::take(&mut begun)))
        })?;
        check_row_len(writer.rows(), begun.len() + rest.len())?;
        append(&mut begun, rest)?;
        let len = bytes.len();
        source.consume(len);
    };
    let lacks_newline = !begun.is_empty();
    if lacks_newline {
        writer.push(Some(&std::mem::take(&mut begun)))?;
    }
    match failure {
        None => writer.finish_lines(lacks_newline),
        Some(error) => {
            // The source's error is the cause, whatever becomes of the rest.
            _ = writer.cut_short(lacks_newline);
            Err(error.into())
        }
    }
}

/// Writes the rows of `strings` to `sink` as lines, a part at a time.
///
/// Each row is a line, and only the last can lack its newline. The exception is a file of several
/// saved columns, as `cat` makes: it gives their texts joined, byte for byte.
///
/// # Errors
///
/// [`Error::InvalidArgument`] for a part with a null or a newline in a row, which lines cannot
/// hold; and whatever reading or `sink` reports.
pub fn write(strings: &Strings, mut sink: impl Write) -> Result<()> {
    (0..strings.slices.len()).try_for_each(|number| {
        write_rows(&strings.unpack(number)?, strings.lacks_newline(number), &mut sink)
    })
}

/// Writes `rows` as lines. There is at least one if the last `lacks_newline`.
pub(crate) fn write_rows(
    rows: &Unpacked,
    lacks_newline: bool,
    sink: &mut impl Write,
) -> Result<()> {
    let Unpacked { bytes, offsets, numbers } = rows;
    if numbers.contains(&Unpacked::NULL) || memchr::memchr(b'\n', bytes).is_some() {
        let fault = "the column has a null, or a newline within a row, so it is not lines";
        return Err(Error::InvalidArgument(fault.into()));
    }
    let (mut buffer, mut filled) = (vec![0; BUFFER_LEN], 0);
    for &number in numbers {
        let [start, end] = [number, number + 1].map(|at| offsets[at as usize] as usize);
        if filled + end - start >= BUFFER_LEN {
            sink.write_all(&buffer[..filled])?;
            filled = 0;
        }
        if end - start >= BUFFER_LEN {
            sink.write_all(&bytes[start..end])?;
        } else {
            copy_value(&bytes[start..], end - start, &mut buffer[filled..]);
            filled += end - start;
        }
        buffer[filled] = b'\n';
        filled += 1;
    }
    Ok(sink.write_all(&buffer[..filled - usize::from(lacks_newline)])?)
}
