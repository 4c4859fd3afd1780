//! Has Parquet's column writer encode a chunk, in whichever encoding suits it.

use std::sync::Arc;

use arrow_array::{Array, ArrayRef};
use arrow_buffer::NullBuffer;
use parquet::basic::Encoding;
use parquet::column::page::{CompressedPage, Page as Encoded, PageWriteSpec, PageWriter};
use parquet::column::writer::ColumnWriterImpl;
use parquet::file::properties::{EnabledStatistics, WriterProperties};

use super::{ENCODINGS, Integer, Number};
use crate::index::{Chunk, Form};
use crate::page::{PAGE_VALUES, Page, PageSink};
use crate::{Result, invalid, ipc};

/// A dictionary above this many bytes slows the fetching of single rows, which must read all of it.
const SMALL_DICTIONARY: u32 = 32 << 10;

/// The chunk that holds `array`, and its bytes.
pub fn encode(array: &ArrayRef, number: Number) -> Result<(Chunk, Vec<u8>)> {
    let mut values = Vec::with_capacity(array.len() - array.null_count());
    let mut all_fit = true;
    number.for_each(array, |value| {
        all_fit &= i64::try_from(value).is_ok();
        values.push(value as i64);
    });
    if !all_fit {
        return ipc::encode(array);
    }
    let least = values.iter().copied().min_by_key(|&value| number.key(value));
    let greatest = values.iter().copied().max_by_key(|&value| number.key(value));

    let nulls = array.nulls().filter(|nulls| nulls.null_count() > 0);
    let (PageSink { bytes, mut pages, .. }, has_dictionary) = if number.is_wide() {
        smallest(&values, nulls)?
    } else {
        smallest(&values.iter().map(|&value| value as i32).collect::<Vec<_>>(), nulls)?
    };
    let dictionary = has_dictionary.then(|| pages.remove(0));
    let form = Form::Numbers { bounds: least.zip(greatest), dictionary, pages };
    let width = array.data_type().primitive_width();
    let decoded_len = width.map_or(array.len().div_ceil(8), |width| width * array.len());
    Ok((Chunk::new(array.null_count(), decoded_len, form), bytes))
}

/// The pages of `values` in their best encoding, and whether the first is a dictionary.
fn smallest<I: Integer>(values: &[I], nulls: Option<&NullBuffer>) -> Result<(PageSink, bool)> {
    // Whether a dictionary pays depends on all values, but one page shows which other encoding is best.
    let sample = &values[values.len().saturating_sub(PAGE_VALUES) / 2..];
    let sample = &sample[..sample.len().min(PAGE_VALUES)];
    let mut best = (usize::MAX, Encoding::PLAIN);
    for encoding in [Encoding::PLAIN, Encoding::DELTA_BINARY_PACKED, Encoding::BYTE_STREAM_SPLIT] {
        let cost = cost(&store(&encoded_pages(sample, encoding)?, None)?);
        if cost < best.0 {
            best = (cost, encoding);
        }
    }
    let direct = store(&encoded_pages(values, best.1)?, nulls)?;

    // Parquet gives up on a dictionary that grows too large, and goes on in another encoding.
    let indexed = encoded_pages(values, Encoding::RLE_DICTIONARY)?;
    if indexed.last().is_none_or(|page| page.encoding() != Encoding::RLE_DICTIONARY) {
        return Ok((direct, false));
    }
    let indexed = store(&indexed, nulls)?;
    // A dictionary is quicker to decode than zstd, but takes twice as long as the other encodings alone.
    let is_quicker = indexed.pages[0].raw_len <= SMALL_DICTIONARY
        && direct.pages.iter().any(Page::is_compressed);
    let percent = if is_quicker { 105 } else { 85 };
    let pays = 100 * cost(&indexed) < percent * cost(&direct);
    Ok(if pays { (indexed, true) } else { (direct, false) })
}

/// The stored bytes, and a little for each byte that zstd has to produce, since that takes time.
fn cost(sink: &PageSink) -> usize {
    let compressed = sink.pages.iter().filter(|page| page.is_compressed());
    sink.bytes.len() + compressed.map(|page| page.raw_len as usize / 16).sum::<usize>()
}

fn encoded_pages<I: Integer>(values: &[I], encoding: Encoding) -> Result<Vec<Encoded>> {
    struct Collector<'a>(&'a mut Vec<Encoded>);

    impl PageWriter for Collector<'_> {
        fn write_page(&mut self, page: CompressedPage) -> parquet::errors::Result<PageWriteSpec> {
            self.0.push(page.compressed_page().clone());
            Ok(PageWriteSpec { page_type: page.page_type(), ..PageWriteSpec::new() })
        }

        fn close(&mut self) -> parquet::errors::Result<()> {
            Ok(())
        }
    }

    let mut pages = Vec::new();
    if values.is_empty() {
        return Ok(pages);
    }
    let is_dictionary = encoding == Encoding::RLE_DICTIONARY;
    let properties = WriterProperties::builder()
        .set_dictionary_enabled(is_dictionary)
        .set_encoding(if is_dictionary { Encoding::PLAIN } else { encoding })
        .set_data_page_row_count_limit(PAGE_VALUES)
        .set_statistics_enabled(EnabledStatistics::None)
        .set_offset_index_disabled(true);
    let mut writer = ColumnWriterImpl::<I::Parquet>::new(
        I::column()?,
        Arc::new(properties.build()),
        Box::new(Collector(&mut pages)),
    );
    writer.write_batch(values, None, None).map_err(invalid)?;
    writer.close().map_err(invalid)?;
    Ok(pages)
}

/// Stores the `encoded` pages, each with the validity of the rows up to the next page's first value.
fn store(encoded: &[Encoded], nulls: Option<&NullBuffer>) -> Result<PageSink> {
    let mut sink = PageSink::new()?;
    let mut later_values = nulls.map(|nulls| (nulls, nulls.valid_indices().skip(1)));
    let mut start = 0;
    for page in encoded {
        let values = page.num_values() as usize;
        let known = ENCODINGS.into_iter().find(|known| known.1 == page.encoding());
        let encoding = known.ok_or_else(|| invalid("Parquet chose an unknown encoding"))?.0;
        let (mut rows, mut raw) = (values, Vec::new());
        if let Some((nulls, later_values)) = later_values.as_mut().filter(|_| page.is_data_page()) {
            rows = later_values.nth(values - 1).unwrap_or(nulls.len()) - start;
            if rows > values {
                raw = packed(&nulls.slice(start, rows));
            }
            start += rows;
        }
        raw.extend_from_slice(page.buffer());
        let nulls = (rows - values) as u32;
        sink.push(Page { rows: rows as u32, nulls, encoding, ..Page::default() }, &raw)?;
    }
    if let Some(nulls) = nulls.filter(|_| encoded.is_empty()) {
        let rows = nulls.len() as u32;
        sink.push(Page { rows, nulls: rows, ..Page::default() }, &packed(nulls))?;
    }
    Ok(sink)
}

/// The validity bits from the first bit of a byte, with the spare ones clear.
fn packed(nulls: &NullBuffer) -> Vec<u8> {
    let words = nulls.inner().bit_chunks();
    words.iter_padded().flat_map(u64::to_le_bytes).take(nulls.len().div_ceil(8)).collect()
}
