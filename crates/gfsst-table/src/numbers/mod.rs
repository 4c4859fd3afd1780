//! Columns of numbers, dates, times and booleans, which the `parquet` crate encodes as integers.
//!
//! A page is a validity bitmap if it has nulls, and then the values of its other rows, as in a data page
//! of a required Parquet column.
//!
//! Parquet's own metadata is left out. So every byte is under a checksum, a reader parses no headers, and
//! the index alone tells which page holds a row.

mod read;
mod write;

use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::{Array, ArrayRef, BooleanArray, make_array};
use arrow_buffer::{ArrowNativeType, BooleanBuffer, Buffer, NullBuffer};
use arrow_data::ArrayData;
use arrow_schema::{DataType, IntervalUnit};
use parquet::basic::{Encoding, Repetition};
use parquet::data_type::{Int32Type, Int64Type};
use parquet::schema::types::{ColumnDescPtr, ColumnDescriptor, ColumnPath, Type};

pub use self::read::Decoder;
pub use self::write::encode;
use crate::page::Page;
use crate::{Result, invalid};

/// The encodings that a page may have, with their numbers in Parquet and their names in a listing.
const ENCODINGS: [(u8, Encoding, &str); 4] = [
    (0, Encoding::PLAIN, "plain"),
    (5, Encoding::DELTA_BINARY_PACKED, "delta"),
    (8, Encoding::RLE_DICTIONARY, "dictionary"),
    (9, Encoding::BYTE_STREAM_SPLIT, "byte-split"),
];

/// Parquet's encoding of `page`, and its name.
pub fn encoding_of(page: &Page) -> Option<(Encoding, &'static str)> {
    let (_, encoding, name) = ENCODINGS.into_iter().find(|known| known.0 == page.encoding)?;
    Some((encoding, name))
}

/// Whether the entry of a page of numbers is in range. No encoding takes 16 bytes for a value.
pub fn is_valid_page(page: &Page) -> bool {
    encoding_of(page).is_some()
        && page.nulls <= page.rows
        && u64::from(page.raw_len) <= 16 * u64::from(page.rows) + 4096
}

/// How Arrow holds the values of a type.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Number {
    Boolean,
    I8,
    U8,
    I16,
    U16,
    I32,
    U32,
    F32,
    I64,
    U64,
    F64,
    /// Stored as 64-bit integers in each chunk whose values all fit, and otherwise in IPC pages.
    I128,
}

impl Number {
    pub fn of(data_type: &DataType) -> Option<Self> {
        use DataType::*;
        Some(match data_type {
            Boolean => Self::Boolean,
            Int8 => Self::I8,
            UInt8 => Self::U8,
            Int16 => Self::I16,
            UInt16 => Self::U16,
            Int32 | Date32 | Time32(_) | Decimal32(..) | Interval(IntervalUnit::YearMonth) => {
                Self::I32
            }
            UInt32 => Self::U32,
            Float32 => Self::F32,
            Int64 | Date64 | Time64(_) | Timestamp(..) | Duration(_) | Decimal64(..) => Self::I64,
            UInt64 => Self::U64,
            Float64 => Self::F64,
            Decimal128(..) => Self::I128,
            _ => return None,
        })
    }

    /// Whether its values are stored in 64 bits rather than 32.
    pub fn is_wide(self) -> bool {
        matches!(self, Self::I64 | Self::U64 | Self::F64 | Self::I128)
    }

    /// The *key* of a stored integer. Keys are ordered as the values are.
    #[inline(always)]
    pub fn key(self, stored: i64) -> i64 {
        // A float is a sign and a magnitude. Negating the magnitude gives IEEE 754's total order,
        // but with both zeros equal, as in SQL.
        match self {
            Self::U32 => i64::from(stored as u32),
            Self::U64 => stored ^ i64::MIN,
            Self::F32 if stored < 0 => -(stored & i64::from(i32::MAX)),
            Self::F64 if stored < 0 => -(stored & i64::MAX),
            _ => stored,
        }
    }

    /// Calls `visit` with the stored integer of each row of `array` that is not null, or with all
    /// 128 bits of such a decimal.
    pub fn for_each(self, array: &dyn Array, mut visit: impl FnMut(i128)) {
        fn each<T: ArrowNativeType + Into<i128>>(data: &ArrayData, mut visit: impl FnMut(i128)) {
            let values = &data.buffer::<T>(0)[..data.len()];
            match data.nulls() {
                Some(nulls) => nulls.valid_indices().for_each(|row| visit(values[row].into())),
                None => values.iter().for_each(|&value| visit(value.into())),
            }
        }
        let data = array.to_data();
        match self {
            Self::Boolean => array.as_boolean().iter().flatten().for_each(|bit| visit(bit.into())),
            Self::I8 => each::<i8>(&data, visit),
            Self::U8 => each::<u8>(&data, visit),
            Self::I16 => each::<i16>(&data, visit),
            Self::U16 => each::<u16>(&data, visit),
            Self::I32 | Self::U32 | Self::F32 => each::<i32>(&data, visit),
            Self::I64 | Self::U64 | Self::F64 => each::<i64>(&data, visit),
            Self::I128 => each::<i128>(&data, visit),
        }
    }

    /// The array of `data_type` whose rows have the `stored` integers.
    pub fn to_array<I: Integer>(
        self,
        stored: Vec<I>,
        nulls: Option<NullBuffer>,
        data_type: &DataType,
    ) -> Result<ArrayRef> {
        fn convert<I: Integer, T: ArrowNativeType>(stored: &[I], to: impl Fn(i64) -> T) -> Buffer {
            Buffer::from_vec(stored.iter().map(|&value| to(value.into())).collect())
        }
        let len = stored.len();
        let values = match self {
            Self::Boolean => {
                let bits = BooleanBuffer::collect_bool(len, |row| stored[row].into() != 0);
                return Ok(Arc::new(BooleanArray::new(bits, nulls)));
            }
            Self::I8 | Self::U8 => convert(&stored, |value| value as i8),
            Self::I16 | Self::U16 => convert(&stored, |value| value as i16),
            Self::I128 => convert(&stored, i128::from),
            _ if self.is_wide() == (size_of::<I>() == 8) => Buffer::from_vec(stored),
            _ => convert(&stored, |value| value as i32),
        };
        let data = ArrayData::builder(data_type.clone()).len(len).add_buffer(values).nulls(nulls);
        data.build().map(make_array).map_err(invalid)
    }
}

/// One of the two integer types that Parquet encodes.
pub trait Integer: ArrowNativeType + Into<i64> {
    type Parquet: parquet::data_type::DataType<T = Self>;

    /// The description of a column of these that has no nulls.
    fn column() -> Result<ColumnDescPtr> {
        let physical = <Self::Parquet as parquet::data_type::DataType>::get_physical_type();
        let leaf = Type::primitive_type_builder("", physical).with_repetition(Repetition::REQUIRED);
        let leaf = Arc::new(leaf.build().map_err(invalid)?);
        Ok(Arc::new(ColumnDescriptor::new(leaf, 0, 0, ColumnPath::new(Vec::new()))))
    }
}

impl Integer for i32 {
    type Parquet = Int32Type;
}

impl Integer for i64 {
    type Parquet = Int64Type;
}
