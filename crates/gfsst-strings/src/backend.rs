//! What gfsst's other crates need of a column, above all to build the same parts on the GPU as on the CPU.
//!
//! A backend makes its choices with the functions here, so that every backend writes the same bytes, and
//! lays out its result with [`format`](crate::format). Most programs need neither module.
//!
//! **This module follows the encoder, and may change in any release.**

use std::io::{BufRead, Write};
use std::sync::Arc;

use gfsst_codec::memory::reserve;

pub use crate::build::shared::*;
use crate::part::Part;
pub use crate::scan::fetch::fill_together;
pub use crate::scan::fold::cases_of;
use crate::{Bitmap, Builder, Error, Result, Strings, Unpacked, Writer, lines};

/// Encodes the parts of a [`Builder`] in place of the CPU.
pub trait PartEncoder: Send + Sync {
    /// Encodes the rows of one part as [`Strings::encode`] would, into a column with no clones.
    ///
    /// The rows lie in `bytes` between consecutive `offsets`. If some are null, `validity` has a bit
    /// for each row, from the lowest bit of its first byte, which is clear for those.
    ///
    /// # Errors
    ///
    /// Any error, which the builder passes on to its caller.
    fn encode(&mut self, bytes: &[u8], offsets: &[i32], validity: Option<&[u8]>)
    -> Result<Strings>;
}

/// Has `encoder` encode a builder's part of `rows` rows. Only those that are not null have `offsets`.
pub(crate) fn encode_with(
    encoder: &mut dyn PartEncoder,
    bytes: &[u8],
    offsets: &[u32],
    validity: &[u8],
    rows: usize,
) -> Result<Vec<Part>> {
    // A part has at most 1 GiB, so its offsets are the same as signed numbers.
    let offsets: &[i32] = bytemuck::cast_slice(offsets);
    let strings = if offsets.len() == rows + 1 {
        encoder.encode(bytes, offsets, None)?
    } else {
        let mut with_nulls = vec![0];
        reserve(&mut with_nulls, rows)?;
        let mut valid_rows = 0;
        for row in 0..rows {
            valid_rows += usize::from(validity[row / 8] >> (row % 8) & 1);
            with_nulls.push(offsets[valid_rows]);
        }
        encoder.encode(bytes, &with_nulls, Some(validity))?
    };
    let refusal = |fault: &str| Error::InvalidArgument(format!("a part's encoder {fault}"));
    if strings.len() != rows {
        return Err(refusal(&format!("gave {} rows for {rows}", strings.len())));
    }
    let parts = strings.whole_parts()?;
    drop(strings);
    let owned: Option<_> = parts.into_iter().map(Arc::into_inner).collect();
    owned.ok_or_else(|| refusal("kept a clone of its column"))
}

/// Rows that another backend has decoded, with a value for each row that is not null.
///
/// # Errors
///
/// [`Error::InvalidArgument`] unless there is one more of `offsets` than `validity` has bits, and
/// there are no more rows than a part can have.
pub fn unpacked(bytes: Vec<u8>, offsets: Vec<u32>, validity: &Bitmap) -> Result<Unpacked> {
    let rows = validity.len();
    if offsets.len() != rows + 1 || rows > PART_ROWS {
        let reason = format!("{} offsets for {rows} rows, of at most {PART_ROWS}", offsets.len());
        return Err(Error::InvalidArgument(reason));
    }
    let mut numbers = Vec::new();
    reserve(&mut numbers, rows)?;
    numbers.extend(
        (0..rows).map(|row| if validity.is_set(row) { row as u32 } else { Unpacked::NULL }),
    );
    Ok(Unpacked { bytes, offsets, numbers })
}

/// A writer to `sink` that goes on from `builder`, with its options, its encoder and any rows that it has.
pub fn writer_of<W: Write>(sink: W, builder: Builder) -> Writer<W> {
    Writer::from_builder(sink, builder)
}

/// As [`lines::compress`], to a `writer` that the caller has set up.
///
/// # Errors
///
/// As that function.
pub fn compress_lines<W: Write>(source: impl BufRead, writer: Writer<W>) -> Result<W> {
    lines::compress_to(source, writer)
}

/// As [`lines::write`], for one batch of `rows`. No newline follows the last if it `lacks_newline`.
///
/// # Errors
///
/// As that function, and [`Error::InvalidArgument`] if a row's value is not within the bytes.
pub fn write_lines(rows: &Unpacked, lacks_newline: bool, sink: &mut impl Write) -> Result<()> {
    if rows.numbers.iter().any(|&index| index != Unpacked::NULL && rows.value(index).is_none()) {
        return Err(Error::InvalidArgument("a row's value is not within the bytes".into()));
    }
    lines::write_rows(rows, lacks_newline && !rows.numbers.is_empty(), sink)
}
