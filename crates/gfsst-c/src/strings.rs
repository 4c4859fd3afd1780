//! Columns in host memory or in files.

use std::ffi::{c_char, c_void};
use std::mem::MaybeUninit;

use gfsst_arrow::strings as column;
use gfsst_core::Result;
use gfsst_ffi::{ArrowArray, ArrowArrayStream, ArrowSchema, Column, export};

use crate::arguments::{create, path_of, required, text};
use crate::arrow::{borrow, give, type_named};
use crate::options::Options;
use crate::output::{copy, fill, room_for};
use crate::predicate::{Bytes, with_predicate};
use crate::source::{Opened, Source};
use crate::status::{Status, guard};

/// A compressed column of strings, any of which is read without the others. It never changes.
///
/// Arrays that are passed in stay the caller's. Those that come out are the caller's to release.
pub struct Strings(pub column::Strings);

fn encode(options: Option<&Options>, input: Column) -> Result<Strings> {
    let options = Options::or_default(options)?;
    let strings = gfsst_ffi::encode(input, &options.for_strings()?, || Ok(()))?;
    Ok(Strings(strings.with_limit(options.limit())))
}

/// Encodes an array of any string or binary type or of nulls, a dictionary or runs of one, or a table
/// of one such column.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn gfsst_strings_from_arrow(
    options: Option<&Options>,
    schema: Option<&ArrowSchema>,
    array: Option<&ArrowArray>,
    strings: Option<&mut MaybeUninit<*mut Strings>>,
) -> Status {
    // SAFETY: the header's rules.
    create(strings, || encode(options, unsafe { borrow(schema, array) }?))
}

/// The same for all arrays of `stream`, which it releases, also after an error.
#[unsafe(no_mangle)]
pub extern "C" fn gfsst_strings_from_arrow_stream(
    options: Option<&Options>,
    stream: Option<&mut ArrowArrayStream>,
    strings: Option<&mut MaybeUninit<*mut Strings>>,
) -> Status {
    let stream = stream.map(|stream| std::mem::replace(stream, ArrowArrayStream::empty()));
    create(strings, || encode(options, Column::from_stream(required(stream)?)?))
}

/// Opens a saved column, and reads only its index. Any later call may then meet damage.
///
/// The memory or context of `source` must outlive the column, and those that are made from it.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn gfsst_strings_open(
    options: Option<&Options>,
    source: Option<&Source>,
    strings: Option<&mut MaybeUninit<*mut Strings>>,
) -> Status {
    create(strings, || {
        let options = Options::or_default(options)?;
        // SAFETY: the header's rules.
        let strings = match unsafe { required(source)?.open() }? {
            Opened::Memory(bytes) => column::Strings::from_bytes(bytes),
            Opened::Lazy(source) => column::Strings::open(source),
        };
        Ok(Strings(strings?.with_threads(options.threads as usize)?.with_limit(options.limit())))
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn gfsst_strings_free(strings: Option<Box<Strings>>) {
    drop(strings);
}

/// How many rows there are, or 0 for NULL.
#[unsafe(no_mangle)]
pub extern "C" fn gfsst_strings_len(strings: Option<&Strings>) -> usize {
    strings.map_or(0, |strings| strings.0.len())
}

/// The length of the saved form, or 0 for NULL.
#[unsafe(no_mangle)]
pub extern "C" fn gfsst_strings_saved_len(strings: Option<&Strings>) -> u64 {
    strings.map_or(0, |strings| strings.0.compressed_len())
}

/// Writes the saved form.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn gfsst_strings_save(
    strings: Option<&Strings>,
    output: *mut c_void,
    capacity: usize,
    len: Option<&mut MaybeUninit<usize>>,
) -> Status {
    let save = |output: &mut [u8]| {
        let strings = &required(strings)?.0;
        let room = room_for(strings.compressed_len(), output)?;
        strings.write_to(&mut *room).map(|()| room.len())
    };
    // SAFETY: the header's rules.
    unsafe { fill(output, capacity, len, save) }
}

/// Writes the saved form to the file at `path`, and syncs it to disk. A file that is there is
/// replaced only once the new one is whole, so it may be the one that the column reads.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn gfsst_strings_save_file(
    strings: Option<&Strings>,
    path: *const c_char,
) -> Status {
    // SAFETY: the header's rules.
    guard(|| required(strings)?.0.save(path_of(unsafe { text(path) }?)))
}

/// Decodes one row. A null one has no bytes, and sets `is_null`, which may itself be NULL.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn gfsst_strings_get(
    strings: Option<&Strings>,
    row: usize,
    output: *mut c_void,
    capacity: usize,
    len: Option<&mut MaybeUninit<usize>>,
    is_null: Option<&mut MaybeUninit<bool>>,
) -> Status {
    let get = |output: &mut [u8]| {
        let row = required(strings)?.0.get(row)?;
        is_null.map(|is_null| is_null.write(row.is_none()));
        copy(&row.unwrap_or_default(), output)
    };
    // SAFETY: the header's rules.
    unsafe { fill(output, capacity, len, get) }
}

/// Decodes all rows. `format` is Arrow's: "u", "U" or "vu" for text, and "z", "Z", "vz" or "w:N" for bytes.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn gfsst_strings_to_arrow(
    strings: Option<&Strings>,
    format: *const c_char,
    schema: Option<&mut MaybeUninit<ArrowSchema>>,
    array: Option<&mut MaybeUninit<ArrowArray>>,
) -> Status {
    give(schema, array, || {
        // SAFETY: the header's rules.
        export(&column::decode(&required(strings)?.0, &unsafe { type_named(format) }?)?)
    })
}

/// Gives an array of booleans, null for a null row: whether a GFSST_TEST_* holds with `values`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn gfsst_strings_matches(
    strings: Option<&Strings>,
    test: i32,
    values: *const Bytes,
    count: usize,
    schema: Option<&mut MaybeUninit<ArrowSchema>>,
    mask: Option<&mut MaybeUninit<ArrowArray>>,
) -> Status {
    // SAFETY: the header's rules.
    give(schema, mask, || unsafe {
        with_predicate(test, values, count, |test| {
            export(&column::matches(&required(strings)?.0, test)?)
        })
    })
}

/// Makes the column of the rows for which an array of booleans is true.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn gfsst_strings_filter(
    strings: Option<&Strings>,
    schema: Option<&ArrowSchema>,
    mask: Option<&ArrowArray>,
    result: Option<&mut MaybeUninit<*mut Strings>>,
) -> Status {
    create(result, || {
        // SAFETY: the header's rules.
        gfsst_ffi::filter(&required(strings)?.0, unsafe { borrow(schema, mask) }?).map(Strings)
    })
}

/// Makes the column of the rows at an array of integers, where a null gives a null.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn gfsst_strings_take(
    strings: Option<&Strings>,
    schema: Option<&ArrowSchema>,
    indices: Option<&ArrowArray>,
    result: Option<&mut MaybeUninit<*mut Strings>>,
) -> Status {
    create(result, || {
        // SAFETY: the header's rules.
        gfsst_ffi::take(&required(strings)?.0, unsafe { borrow(schema, indices) }?).map(Strings)
    })
}
