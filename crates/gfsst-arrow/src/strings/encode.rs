//! From arrays to rows and columns.

use arrow_array::cast::AsArray;
use arrow_array::types::ByteArrayType;
use arrow_array::{
    Array, ArrayAccessor, GenericByteArray, downcast_dictionary_array, downcast_run_array,
};
use arrow_schema::DataType;
use gfsst_core::{Offset, Result};

use super::{Builder, Options, Strings, unsupported};
use crate::encode::validity;

type Rows<'a> = Box<dyn Fn(usize) -> Option<&'a [u8]> + 'a>;

/// Encodes `array`. Equal rows give equal columns, whatever the array's type.
///
/// # Errors
///
/// [`Error::InvalidArgument`](crate::Error::InvalidArgument) for an array of another type, and as
/// [`Strings::encode`].
pub fn encode(array: &dyn Array, options: &Options) -> Result<Strings> {
    fn in_place<T: ByteArrayType<Offset: Offset>>(
        array: &GenericByteArray<T>,
        options: &Options,
    ) -> Result<Strings> {
        Strings::encode(
            array.value_data(),
            array.value_offsets(),
            validity(array)?.as_ref(),
            options,
        )
    }
    match array.data_type() {
        DataType::Utf8 => in_place(array.as_string::<i32>(), options),
        DataType::LargeUtf8 => in_place(array.as_string::<i64>(), options),
        DataType::Binary => in_place(array.as_binary::<i32>(), options),
        DataType::LargeBinary => in_place(array.as_binary::<i64>(), options),
        _ => {
            let mut builder = Builder::new(options)?;
            for_each_row(array, |row| builder.push(row))?;
            builder.finish()
        }
    }
}

/// Calls `visit` with each row of `array`, to feed a [`Builder`] or a [`Writer`](super::Writer).
///
/// ```
/// use arrow_array::StringArray;
/// use gfsst_arrow::strings::{Builder, Options, for_each_row};
///
/// let mut builder = Builder::new(&Options::default())?;
/// for batch in [StringArray::from(vec!["north", "south"]), StringArray::new_null(1)] {
///     for_each_row(&batch, |row| builder.push(row))?;
/// }
/// assert_eq!(builder.finish()?.len(), 3);
/// # Ok::<(), gfsst_arrow::Error>(())
/// ```
///
/// # Errors
///
/// [`Error::InvalidArgument`](crate::Error::InvalidArgument) for an array of another type, and the
/// first error of `visit`.
pub fn for_each_row(
    array: &dyn Array,
    visit: impl FnMut(Option<&[u8]>) -> Result<()>,
) -> Result<()> {
    (0..array.len()).map(rows_of(array)?).try_for_each(visit)
}

/// What gives any row of `array` by its index.
fn rows_of(array: &dyn Array) -> Result<Rows<'_>> {
    fn boxed<'a, T: AsRef<[u8]> + ?Sized + 'a>(
        array: impl ArrayAccessor<Item = &'a T> + 'a,
    ) -> Rows<'a> {
        Box::new(move |row| array.is_valid(row).then(|| array.value(row).as_ref()))
    }
    Ok(downcast_dictionary_array!(
        array => {
            let values = rows_of(array.values())?;
            Box::new(move |row| values(array.key(row)?))
        },
        DataType::RunEndEncoded(..) => downcast_run_array!(
            array => {
                let values = rows_of(array.values())?;
                Box::new(move |row| values(array.get_physical_index(row)))
            },
            other => return Err(unsupported(other)),
        ),
        DataType::Null => Box::new(|_| None),
        DataType::Utf8 => boxed(array.as_string::<i32>()),
        DataType::LargeUtf8 => boxed(array.as_string::<i64>()),
        DataType::Utf8View => boxed(array.as_string_view()),
        DataType::Binary => boxed(array.as_binary::<i32>()),
        DataType::LargeBinary => boxed(array.as_binary::<i64>()),
        DataType::BinaryView => boxed(array.as_binary_view()),
        DataType::FixedSizeBinary(_) => boxed(array.as_fixed_size_binary()),
        other => return Err(unsupported(other)),
    ))
}
