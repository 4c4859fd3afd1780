//! Checks another library's C structures, which Arrow for Rust would follow without looking.
//!
//! Only what the structures say can be checked. That a pointer is to live memory of the size that
//! they imply remains the producer's promise.

use std::ffi::{CStr, c_char, c_void};
use std::ptr;
use std::sync::Arc;

use arrow_schema::{DataType, FieldRef, Fields, UnionMode};
use gfsst_core::{Error, Result};

use crate::{ArrowArray, ArrowSchema};

/// Far deeper than any real type. It ends the walk of a schema that is its own child.
const MAX_DEPTH: usize = 64;
/// The most bytes in a buffer. No count of their bits can overflow below it.
const MAX_BUFFER_LEN: i64 = i64::MAX >> 8;

/// The start of `struct ArrowSchema`, whose fields Arrow for Rust keeps to itself.
#[repr(C)]
struct SchemaFields {
    format: *const c_char,
    name: *const c_char,
    metadata: *const c_char,
    flags: i64,
    n_children: i64,
    children: *const *const ArrowSchema,
    dictionary: *const ArrowSchema,
}

/// The start of `struct ArrowArray`.
#[repr(C)]
struct ArrayFields {
    length: i64,
    null_count: i64,
    offset: i64,
    n_buffers: i64,
    n_children: i64,
    buffers: *const *const c_void,
    children: *const *const ArrowArray,
    dictionary: *const ArrowArray,
}

/// Fails unless `schema` is live, and has the strings and children that its format calls for.
pub fn check_schema(schema: &ArrowSchema) -> Result<()> {
    require(schema.release().is_some(), "schema has been released")?;
    check_schema_at(schema, 0)
}

fn check_schema_at(schema: &ArrowSchema, depth: usize) -> Result<()> {
    require(depth < MAX_DEPTH, "schema is nested too deeply")?;
    // SAFETY: both have the layout of the C struct.
    let fields = unsafe { &*ptr::from_ref(schema).cast::<SchemaFields>() };
    require(!fields.format.is_null(), "schema has a NULL format")?;
    for text in [fields.format, fields.name].into_iter().filter(|text| !text.is_null()) {
        // SAFETY: the producer's promise.
        require(unsafe { CStr::from_ptr(text) }.to_str().is_ok(), "schema is not UTF-8")?;
    }
    // SAFETY: the producer's promise.
    let children = unsafe { pointers(fields.children, fields.n_children, "children") }?;
    let least_children = match schema.format().as_bytes() {
        b"+r" => 2,
        [b'+', b's' | b'u', ..] => 0,
        [b'+', ..] => 1,
        _ => 0,
    };
    require(children.len() >= least_children, "schema has too few children")?;
    for &child in children {
        // SAFETY: the producer's promise.
        let child =
            unsafe { child.as_ref() }.ok_or_else(|| malformed("schema has a NULL child"))?;
        check_schema_at(child, depth + 1)?;
    }
    schema.dictionary().map_or(Ok(()), |values| check_schema_at(values, depth + 1))
}

/// Fails unless `array` has the buffers and children of `data_type`. Returns the type to import it as.
///
/// That is `data_type`, but for one case. Polars gives an array of nulls a buffer that the
/// specification does not, and Arrow for Rust refuses it. A struct of no fields has that layout.
///
/// # Safety
///
/// Each pointer in `array` must be null, or to as much live memory as its other fields imply.
pub unsafe fn check_array(array: &ArrowArray, data_type: &DataType) -> Result<DataType> {
    // SAFETY: both have the layout of the C struct.
    let fields = unsafe { &*ptr::from_ref(array).cast::<ArrayFields>() };
    // SAFETY: the caller's promise.
    let (buffers, children) = unsafe {
        (
            pointers(fields.buffers, fields.n_buffers, "buffers")?,
            pointers(fields.children, fields.n_children, "children")?,
        )
    };
    // SAFETY: the caller's promise.
    unsafe { check_buffers(fields, buffers, data_type) }?;

    let check = |child: *const ArrowArray, data_type: &DataType| {
        // SAFETY: the caller's promise, which covers the children.
        unsafe {
            check_array(
                child.as_ref().ok_or_else(|| malformed("array has a NULL child"))?,
                data_type,
            )
        }
    };
    let fields_of_children = child_fields(data_type);
    if fields_of_children.len() != children.len() {
        return Err(malformed(&format!("array of {data_type} has {} children", children.len())));
    }
    let check_field = |(&child, field): (_, &FieldRef)| -> Result<FieldRef> {
        Ok(Arc::new(field.as_ref().clone().with_data_type(check(child, field.data_type())?)))
    };
    let checked = children.iter().zip(fields_of_children).map(check_field);
    let checked = checked.collect::<Result<Vec<_>>>()?;
    use DataType::*;
    Ok(match (data_type, &checked[..]) {
        (Null, []) if !buffers.is_empty() => Struct(Fields::empty()),
        (Dictionary(keys, values), []) => {
            Dictionary(keys.clone(), check(fields.dictionary, values)?.into())
        }
        (RunEndEncoded(..), [ends, values]) => RunEndEncoded(ends.clone(), values.clone()),
        (Struct(_), _) => Struct(checked.into()),
        (List(_), [item]) => List(item.clone()),
        (LargeList(_), [item]) => LargeList(item.clone()),
        (&FixedSizeList(_, len), [item]) => FixedSizeList(item.clone(), len),
        (&Map(_, is_sorted), [entries]) => Map(entries.clone(), is_sorted),
        _ => data_type.clone(),
    })
}

/// The fields of the children that an array of `data_type` has. A dictionary's values are none.
pub fn child_fields(data_type: &DataType) -> Vec<&FieldRef> {
    use DataType::*;
    match data_type {
        List(item)
        | LargeList(item)
        | ListView(item)
        | LargeListView(item)
        | FixedSizeList(item, _)
        | Map(item, _) => vec![item],
        RunEndEncoded(ends, values) => vec![ends, values],
        Struct(fields) => fields.iter().collect(),
        Union(fields, _) => fields.iter().map(|(_, field)| field).collect(),
        _ => Vec::new(),
    }
}

/// # Safety
///
/// As [`check_array`].
unsafe fn check_buffers(
    fields: &ArrayFields,
    buffers: &[*const c_void],
    data_type: &DataType,
) -> Result<()> {
    use DataType::*;
    let (counts, item_len) = match data_type {
        Null => (0..=1, 0),
        RunEndEncoded(ends, _) if ends.data_type().is_run_ends_type() => (0..=0, 0),
        Struct(_) => (1..=1, 1),
        Utf8 | Binary | LargeUtf8 | LargeBinary => (3..=3, 8),
        Utf8View | BinaryView => (3..=usize::MAX, 16),
        &FixedSizeBinary(len @ 0..) => (2..=2, len.into()),
        Dictionary(keys, _) if keys.is_integer() => (2..=2, 8),
        Boolean | List(_) | LargeList(_) | Map(..) => (2..=2, 8),
        ListView(_) | LargeListView(_) => (3..=3, 8),
        &FixedSizeList(_, len @ 0..) => (1..=1, len.into()),
        Union(_, UnionMode::Sparse) => (1..=1, 1),
        Union(_, UnionMode::Dense) => (2..=2, 4),
        other if other.is_primitive() => (2..=2, 32),
        other => {
            return Err(Error::InvalidArgument(format!("an array of {other} is not supported")));
        }
    };
    if !counts.contains(&buffers.len()) {
        return Err(malformed(&format!("array of {data_type} has {} buffers", buffers.len())));
    }
    let &ArrayFields { length, offset, null_count, .. } = fields;
    let end = length.saturating_add(offset);
    let is_in_range = length.min(offset) >= 0 && end <= MAX_BUFFER_LEN / item_len.max(1);
    require(is_in_range, "array has a length or offset that is out of range")?;
    let lacks_validity = *data_type != Null && buffers.first().is_none_or(|bits| bits.is_null());
    require(null_count <= 0 || !lacks_validity, "array has nulls, but no validity buffer")?;

    // Arrow for Rust reads these numbers itself, to learn the lengths of the other buffers.
    let check_len = |numbers: *const c_void, index: usize, is_wide: bool| {
        require(!numbers.is_null(), "array has a NULL buffer")?;
        // SAFETY: the caller's promise.
        let len = unsafe {
            match is_wide {
                true => numbers.cast::<i64>().add(index).read_unaligned(),
                false => numbers.cast::<i32>().add(index).read_unaligned().into(),
            }
        };
        require((0..=MAX_BUFFER_LEN).contains(&len), "array has an offset that is out of range")
    };
    match (data_type, buffers) {
        (Utf8 | Binary, _) if end > 0 => check_len(buffers[1], end as usize, false),
        (LargeUtf8 | LargeBinary, _) if end > 0 => check_len(buffers[1], end as usize, true),
        (Utf8View | BinaryView, [_, _, data @ .., lens]) => {
            (0..data.len()).try_for_each(|index| check_len(*lens, index, true))
        }
        _ => Ok(()),
    }
}

/// The list of `count` pointers at `start`, which errors call `what`.
///
/// # Safety
///
/// Unless `start` is null, it must be to that many pointers, which outlive the result.
unsafe fn pointers<'a, T>(
    start: *const *const T,
    count: i64,
    what: &str,
) -> Result<&'a [*const T]> {
    match count {
        0 => Ok(&[]),
        _ if start.is_null() => Err(malformed(&format!("structure has NULL {what}"))),
        // SAFETY: the caller's promise.
        1..=0x7FFF_FFFF => Ok(unsafe { std::slice::from_raw_parts(start, count as usize) }),
        _ => Err(malformed(&format!("structure has {count} {what}"))),
    }
}

fn require(holds: bool, fault: &str) -> Result<()> {
    if holds { Ok(()) } else { Err(malformed(fault)) }
}

pub fn malformed(fault: &str) -> Error {
    Error::InvalidArgument(format!("the Arrow {fault}"))
}
