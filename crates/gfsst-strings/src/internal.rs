//! What the other gfsst crates build on. Not part of the API: it changes without notice.

use std::borrow::Cow;
use std::io::{BufRead, Write};
use std::sync::Arc;

use gfsst_codec::pool::Pool;

use crate::build::Backend;
pub use crate::build::shared as build;
pub use crate::part::{
    Bounds, EXTREME_LEN, Extremes, MAX_VALUES_LEN, Outline, STRIPE_VALUES, Section, Table, lengths,
    marks, numbers,
};
use crate::part::{Part, View, check_layout};
use crate::{Options, Result, Strings, Unpacked, Writer, lines};

/// A part whose checksums and layout have passed.
pub struct CheckedPart<'a> {
    pub table: Table,
    pub data: Cow<'a, [u8]>,
    /// Where errors say that it is.
    pub offset: u64,
}

/// The outline of each part of `strings`.
pub fn outlines(strings: &Strings) -> impl ExactSizeIterator<Item = &Outline> {
    strings.parts.iter().map(|part| &part.outline)
}

/// Reads and checks the part with that `number`.
pub fn checked_part(strings: &Strings, number: usize) -> Result<CheckedPart<'_>> {
    strings.check_interrupt()?;
    let part = &strings.parts[number];
    let view = View::whole(part)?;
    check_layout(&view)?;
    Ok(CheckedPart {
        table: view.table().clone(),
        offset: part.store.offset(),
        data: view.into_data(),
    })
}

/// Has the calling thread run `check` between the parts of each call on `strings`, and on the
/// columns that are made from it. An error from `check` ends that call and no other.
pub fn with_interrupt(mut strings: Strings, check: fn() -> Result<()>) -> Strings {
    strings.interrupt = Some(check);
    strings
}

/// As [`Strings::unpack`], but fails with the part's first row that is not UTF-8.
pub fn unpack_utf8(strings: &Strings, part: usize) -> Result<crate::Unpacked> {
    strings.unpack_utf8(part)
}

/// The column of `parts`, each with as much data as its outline says.
pub fn strings_of(parts: Vec<(Outline, Table, Vec<u8>)>) -> Result<Strings> {
    let part = |(outline, table, data)| Part::built(outline, data, table);
    Strings::new(parts.into_iter().map(part).collect(), Arc::new(Pool::Current))
}

/// As [`lines::compress`], with `backend` to encode each part.
pub fn compress_lines<W: Write>(source: impl BufRead, sink: W, backend: Backend) -> Result<W> {
    let mut writer = Writer::new(sink, &Options::default().with_threads(1))?;
    writer.builder.backend = Some(backend);
    lines::compress_to(source, writer)
}

/// As [`lines::write`], for rows that were decoded elsewhere and have the fields of an [`Unpacked`].
pub fn write_lines(
    (bytes, offsets, numbers): (Vec<u8>, Vec<u32>, Vec<u32>),
    lacks_newline: bool,
    sink: &mut impl Write,
) -> Result<()> {
    lines::write_rows(&Unpacked { bytes, offsets, numbers }, lacks_newline, sink)
}
