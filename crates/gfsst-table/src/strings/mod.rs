//! String and binary columns, whose chunks are saved `Strings`.

mod stored;

use arrow_schema::DataType;
use gfsst_codec::frame::{HEADER_LEN, Header};

pub use self::stored::StoredColumn;
use crate::index::{Chunk, Form};
use crate::{Result, Strings};

/// Whether a column of `data_type` is stored as strings.
pub fn is_stored(data_type: &DataType) -> bool {
    match data_type {
        DataType::Dictionary(key, values) => key.is_dictionary_key_type() && is_bytes(values),
        _ => is_bytes(data_type),
    }
}

fn is_bytes(data_type: &DataType) -> bool {
    use DataType::*;
    matches!(
        data_type,
        Utf8 | LargeUtf8 | Utf8View | Binary | LargeBinary | BinaryView | FixedSizeBinary(0..)
    )
}

/// The chunk that holds `strings`, and its bytes.
pub fn encode(strings: &Strings, categories: Vec<Vec<u8>>) -> Result<(Chunk, Vec<u8>)> {
    let bytes = strings.to_bytes()?;
    // The last record gives the length of the body of the index record before it.
    let end = Header::parse(&bytes[bytes.len() - HEADER_LEN..], 0)?;
    let tail = bytes[bytes.len() - 2 * HEADER_LEN - end.raw_pos as usize..].to_vec();
    let form = Form::Strings { len: bytes.len() as u64, tail, categories };
    Ok((Chunk::new(strings.null_count(), strings.decoded_len() as usize, form), bytes))
}
