//! Arrow's IPC format, which stores the schema and every column that is neither strings nor numbers.
//!
//! IPC holds every Arrow type exactly, which Parquet does not.

use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::{Array, ArrayRef, RecordBatch, make_array};
use arrow_buffer::Buffer;
use arrow_data::ArrayData;
use arrow_data::transform::MutableArrayData;
use arrow_ipc::convert::try_schema_from_ipc_buffer;
use arrow_ipc::reader::StreamDecoder;
use arrow_ipc::root_as_message;
use arrow_ipc::writer::StreamWriter;
use arrow_schema::{ArrowError, DataType, Field, Schema, SchemaRef};
use arrow_select::dictionary::garbage_collect_any_dictionary;
use bytes::Bytes;

use crate::index::{Chunk, Form};
use crate::page::{PAGE_VALUES, Page, PageSink, guarded};
use crate::{Result, invalid};

/// About the most bytes in a page, so that fetching one long row decodes few others.
const PAGE_LEN: usize = 128 << 10;
/// A dictionary with no more values is kept whole, since their order may have a meaning.
const WHOLE_DICTIONARY: usize = 1 << 10;
/// What starts each message of a stream, before its length.
const CONTINUATION: [u8; 4] = [0xFF; 4];

/// A stream of `schema` and at most one batch.
pub fn write(schema: &Schema, batch: Option<&RecordBatch>) -> Result<Vec<u8>> {
    let mut writer = StreamWriter::try_new(Vec::new(), schema).map_err(invalid)?;
    batch.map_or(Ok(()), |batch| writer.write(batch)).map_err(invalid)?;
    writer.into_inner().map_err(invalid)
}

pub fn read_schema(stream: &[u8]) -> Option<SchemaRef> {
    guarded(|| try_schema_from_ipc_buffer(stream).ok()).map(Arc::new)
}

/// The chunk that holds `array`, and its bytes.
pub fn encode(array: &ArrayRef) -> Result<(Chunk, Vec<u8>)> {
    let schema = Arc::new(Schema::new(vec![Field::new("", array.data_type().clone(), true)]));
    let len = array.to_data().get_slice_memory_size().map_err(invalid)?;
    let page_rows = (PAGE_LEN / len.div_ceil(array.len()).max(1)).clamp(1, PAGE_VALUES);
    let mut sink = PageSink::new()?;
    for start in (0..array.len()).step_by(page_rows) {
        let rows = page_rows.min(array.len() - start);
        let page = compact(&array.slice(start, rows))?;
        let batch = RecordBatch::try_new(schema.clone(), vec![page]).map_err(invalid)?;
        sink.push(Page { rows: rows as u32, ..Page::default() }, &write(&schema, Some(&batch))?)?;
    }
    Ok((Chunk::new(array.logical_null_count(), len, Form::Ipc { pages: sink.pages }), sink.bytes))
}

/// The rows of `page`, whose unpacked bytes are `raw`.
pub fn decode(page: &Page, raw: Bytes, data_type: &DataType) -> Result<ArrayRef> {
    let batch = guarded(|| {
        check_messages(&raw)?;
        StreamDecoder::new().decode(&mut Buffer::from(raw)).ok()?
    });
    match batch.as_ref().map(RecordBatch::columns) {
        Some([array]) if array.len() == page.rows as usize && array.data_type() == data_type => {
            Ok(array.clone())
        }
        _ => Err(page.corrupt()),
    }
}

/// Fails unless the messages up to the first batch lie within `stream`, and have no compressed buffers.
/// Arrow allocates what a message claims before it sees whether the bytes are there.
fn check_messages(mut stream: &[u8]) -> Option<()> {
    loop {
        let (len, rest) = stream.strip_prefix(&CONTINUATION)?.split_first_chunk()?;
        let (message, rest) = rest.split_at_checked(u32::from_le_bytes(*len) as usize)?;
        let message = root_as_message(message).ok()?;
        stream = rest.get(usize::try_from(message.bodyLength()).ok()?..)?;
        let (rows, dictionary) =
            (message.header_as_record_batch(), message.header_as_dictionary_batch());
        if rows.or_else(|| dictionary?.data()).is_some_and(|batch| batch.compression().is_some()) {
            return None;
        }
        if rows.is_some() {
            return Some(());
        }
    }
}

/// A copy of `array` that holds nothing but its own rows. A slice keeps all of its parent's buffers,
/// and IPC would write those of views and dictionaries again for each page.
pub fn compact(array: &dyn Array) -> Result<ArrayRef> {
    let data = array.to_data();
    let mut copy = MutableArrayData::new(vec![&data], false, data.len());
    copy.try_extend(0, 0, data.len()).map_err(invalid)?;
    drop_unused_values(&copy.freeze()).map(make_array).map_err(invalid)
}

fn drop_unused_values(data: &ArrayData) -> Result<ArrayData, ArrowError> {
    let array = make_array(data.clone());
    let data = match data.data_type() {
        DataType::Utf8View => array.as_string_view().gc().into_data(),
        DataType::BinaryView => array.as_binary_view().gc().into_data(),
        DataType::Dictionary(..) if array.as_any_dictionary().values().len() > WHOLE_DICTIONARY => {
            garbage_collect_any_dictionary(array.as_any_dictionary())?.into_data()
        }
        _ => data.clone(),
    };
    if data.child_data().is_empty() {
        return Ok(data);
    }
    let children = data.child_data().iter().map(drop_unused_values).collect::<Result<_, _>>()?;
    data.into_builder().child_data(children).build()
}

/// The rows of all `arrays`, of which there is at least one.
pub fn concat(arrays: &[ArrayRef]) -> Result<ArrayRef> {
    match arrays {
        [array] => Ok(array.clone()),
        _ => arrow_select::concat::concat(&arrays.iter().map(AsRef::as_ref).collect::<Vec<_>>())
            .map_err(invalid),
    }
}

#[cfg(test)]
mod tests {
    use arrow_array::DictionaryArray;
    use arrow_array::types::Int8Type;

    use super::*;

    #[test]
    fn a_message_that_claims_more_than_its_page_has_never_reaches_arrow() {
        let column: ArrayRef = Arc::new(DictionaryArray::<Int8Type>::from_iter(["quay", "pier"]));
        let batch = RecordBatch::try_from_iter([("", column)]).unwrap();
        let mut stream = write(&batch.schema(), Some(&batch)).unwrap();
        // The last eight bytes only mark the end.
        let needed = stream.len() - 8;
        for len in 0..=stream.len() {
            assert_eq!(check_messages(&stream[..len]).is_some(), len >= needed, "{len}");
        }
        stream[7] = 0x7F;
        assert_eq!(check_messages(&stream), None);
    }
}
