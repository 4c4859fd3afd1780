//! Columns that are made a row or a batch at a time.

use std::ffi::c_void;
use std::mem::MaybeUninit;

use gfsst_core::Bitmap;

use crate::arguments::{bytes, create, items, required};
use crate::options::Options;
use crate::status::{Status, guard};
use crate::strings::Strings;

/// Makes a column from rows as they come. Besides the result it holds 32 MiB of rows for each of up to
/// four threads. The result is that of gfsst_strings_from_arrow, wherever the batches end.
pub struct Builder {
    rows: gfsst_strings::Builder,
    limit: u64,
}

#[unsafe(no_mangle)]
pub extern "C" fn gfsst_builder_new(
    options: Option<&Options>,
    builder: Option<&mut MaybeUninit<*mut Builder>>,
) -> Status {
    create(builder, || {
        let options = Options::or_default(options)?;
        let rows = gfsst_strings::Builder::new(&options.for_strings()?)?;
        Ok(Builder { rows, limit: options.limit() })
    })
}

/// Frees a builder that will not be finished.
#[unsafe(no_mangle)]
pub extern "C" fn gfsst_builder_free(builder: Option<Box<Builder>>) {
    drop(builder);
}

/// Adds one row. After an error the builder is as it was.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn gfsst_builder_push(
    builder: Option<&mut Builder>,
    row: *const c_void,
    len: usize,
) -> Status {
    // SAFETY: the header's rules.
    guard(|| required(builder)?.rows.push(Some(unsafe { bytes(row, len) }?)))
}

/// Adds one null row.
#[unsafe(no_mangle)]
pub extern "C" fn gfsst_builder_push_null(builder: Option<&mut Builder>) -> Status {
    guard(|| required(builder)?.rows.push(None))
}

/// Adds the `count` rows that lie between `count + 1` `offsets` in the `len` bytes of `data`.
/// `validity` is NULL, or has a bit for each row, set unless it is null. Bad offsets add no row.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn gfsst_builder_extend(
    builder: Option<&mut Builder>,
    data: *const c_void,
    len: usize,
    offsets: *const i64,
    validity: *const u8,
    count: usize,
) -> Status {
    // SAFETY: the header's rules.
    guard(|| unsafe {
        let offsets = items(offsets, count.saturating_add(1))?;
        let bitmap = || Bitmap::from_bytes(items(validity, count.div_ceil(8))?, count);
        let validity = (!validity.is_null()).then(bitmap).transpose()?;
        required(builder)?.rows.extend(bytes(data, len)?, offsets, validity.as_ref())
    })
}

/// Encodes the last rows and gives the column. It frees the builder, also after an error.
#[unsafe(no_mangle)]
pub extern "C" fn gfsst_builder_finish(
    builder: Option<Box<Builder>>,
    strings: Option<&mut MaybeUninit<*mut Strings>>,
) -> Status {
    create(strings, || {
        let Builder { rows, limit } = *required(builder)?;
        Ok(Strings(rows.finish()?.with_limit(limit)))
    })
}
