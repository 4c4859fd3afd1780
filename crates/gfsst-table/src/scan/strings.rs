//! Drives the scans of a chunk of strings, and turns their batches into arrays.

use std::collections::VecDeque;
use std::ops::Range;
use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::{Array, ArrayRef, new_empty_array};
use arrow_buffer::{BooleanBuffer, BooleanBufferBuilder};
use arrow_schema::DataType;
use arrow_select::nullif::nullif;
use arrow_select::take::take;
use bytes::Bytes;
use gfsst_arrow::shared::{convert, is_text};
use gfsst_arrow::strings::to_array;
use gfsst_strings::Bitmap;
use gfsst_strings::scan::{Batch, BatchValues, Layout, Scan, ScanOptions, Step};

use crate::file::File;
use crate::index::MAX_GROUP_ROWS;
use crate::table::GroupRef;
use crate::{Error, Result, invalid};

/// The most bytes in a batch of strings, unless it has only one.
const BATCH_LEN: usize = 16 << 20;

/// The scans of the parts of one chunk.
pub struct PartScans {
    file: Arc<File>,
    column: usize,
    /// The group's first row in its file.
    first_row: usize,
    parts: VecDeque<PartScan>,
}

struct PartScan {
    scan: Scan,
    batch: Batch,
    /// Its last step, unless that has been dealt with.
    step: Option<Step>,
}

impl PartScans {
    pub fn new(
        group: &GroupRef,
        column: usize,
        selection: &BooleanBuffer,
        options: ScanOptions,
        limit: u64,
    ) -> Result<Self> {
        let rows = group.file.rows_of(group.number);
        let strings =
            group.file.strings(column)?.scannable()?.slice(rows.clone())?.with_limit(limit);
        let mut runs = selection.set_slices().map(|(start, end)| start..end);
        let scans = match (runs.next(), runs.next()) {
            (Some(only), None) => strings.scans(&options.with_ranges(&[only]))?,
            _ => {
                let bits = Bitmap::from_bytes(&selection.sliced(), selection.len())?;
                strings.scans(&options.with_selection(&bits))?
            }
        };
        let parts =
            scans.map(|scan| Ok(PartScan { scan: scan?, batch: Batch::default(), step: None }));
        let parts = parts.collect::<Result<_>>()?;
        Ok(Self { file: group.file.clone(), column, first_row: rows.start, parts })
    }

    /// Adds the ranges of the file that the scans need next. One that needs none makes its first batch.
    pub fn needs(&mut self, ranges: &mut Vec<Range<u64>>) -> Result<()> {
        let stored = self.file.strings(self.column)?;
        for part in self.parts.iter_mut().filter(|part| part.step.is_none()) {
            let step = part.scan.step(&mut part.batch);
            let step = step.map_err(|error| stored.place_error(in_file(error, self.first_row)))?;
            if let Step::Needs(needed) = part.step.insert(step) {
                for range in needed {
                    ranges.push(stored.in_file(range)?);
                }
            }
        }
        Ok(())
    }

    /// Takes the bytes of the ranges that [`Self::needs`] has added.
    pub fn supply(&mut self, bytes: &mut impl Iterator<Item = Bytes>) -> Result<()> {
        let stored = self.file.strings(self.column)?;
        for part in &mut self.parts {
            if let Some(Step::Needs(needed)) =
                part.step.take_if(|step| matches!(step, Step::Needs(_)))
            {
                let supplied = part.scan.supply(bytes.take(needed.len()));
                supplied.map_err(|error| stored.place_error(error))?;
            }
        }
        Ok(())
    }

    /// The next batch of scans that have all their bytes.
    fn next_batch(&mut self) -> Result<Option<&Batch>> {
        while let Some(part) = self.parts.front_mut() {
            let step = part.step.take().map_or_else(|| part.scan.step(&mut part.batch), Ok);
            let stored = self.file.strings(self.column)?;
            match step.map_err(|error| stored.place_error(in_file(error, self.first_row)))? {
                Step::Batch => break,
                _ => self.parts.pop_front(),
            };
        }
        Ok(self.parts.front().map(|part| &part.batch))
    }

    /// A bit for each of the chunk's `rows`, set if a scan gives it.
    pub fn into_matches(mut self, rows: usize) -> Result<BooleanBuffer> {
        let mut bits = BooleanBufferBuilder::new(rows);
        while let Some(batch) = self.next_batch()? {
            let span = batch.span();
            bits.append_n(span.start - bits.len(), false);
            match batch.selection() {
                Some(some) => bits.append_packed_range(0..span.len(), some.as_bytes()),
                None => bits.append_n(span.len(), true),
            }
        }
        bits.append_n(rows - bits.len(), false);
        Ok(bits.finish())
    }
}

/// `error`, with any row that it names counted in the file rather than from the group's `first_row`.
fn in_file(error: Error, first_row: usize) -> Error {
    match error {
        Error::InvalidUtf8 { row } => Error::InvalidUtf8 { row: first_row as u64 + row },
        other => other,
    }
}

/// Gives the selected rows of a chunk as arrays of one type.
pub struct StringCursor {
    scans: PartScans,
    data_type: DataType,
    categories: Vec<Vec<u8>>,
    /// The rows that have been decoded and not yet given.
    ready: ArrayRef,
    /// The values that the batches of the current part share, and the same as an array of the type.
    shared: Option<(Arc<BatchValues>, ArrayRef)>,
}

impl StringCursor {
    /// How to scan for arrays of `data_type`.
    pub fn options(data_type: &DataType, batch_rows: usize) -> ScanOptions<'static> {
        let can_share = matches!(
            data_type,
            DataType::Utf8View | DataType::BinaryView | DataType::Dictionary(..)
        );
        ScanOptions::default()
            .with_layout(if can_share { Layout::Dictionary } else { Layout::Offsets })
            .with_utf8(is_text(data_type))
            .with_batch_rows(batch_rows.min(MAX_GROUP_ROWS))
            .with_batch_bytes(BATCH_LEN)
    }

    pub fn new(scans: PartScans, data_type: &DataType, categories: &[Vec<u8>]) -> Self {
        Self {
            scans,
            data_type: data_type.clone(),
            categories: categories.to_vec(),
            ready: new_empty_array(&DataType::Null),
            shared: None,
        }
    }

    /// How many rows [`Self::next`] can give at once. That is 0 only after the last.
    pub fn available(&mut self) -> Result<usize> {
        if !self.ready.is_empty() {
            return Ok(self.ready.len());
        }
        let Some(batch) = self.scans.next_batch()? else { return Ok(0) };
        let categories: Vec<&[u8]> = self.categories.iter().map(Vec::as_slice).collect();
        let array = to_array(batch)?;
        let Some(indexed) = array.as_any_dictionary_opt() else {
            self.ready = convert(array, &self.data_type, &categories)?;
            return Ok(self.ready.len());
        };
        // A part's own dictionary is distinct, so with keys of this type it is handed over as it is.
        let (has_same_keys, value_type) = match &self.data_type {
            DataType::Dictionary(key, values)
                if **key == DataType::UInt32 && categories.is_empty() =>
            {
                (true, &**values)
            }
            other => (false, other),
        };
        // The values are converted once for all batches that share them, and each row is then one look-up.
        let values = match self.shared.take() {
            Some((values, converted)) if Arc::ptr_eq(&values, batch.values()) => converted,
            _ if has_own_values(batch) => {
                let rows = match indexed.nulls() {
                    Some(nulls) => {
                        nullif(indexed.values(), &(!nulls.inner()).into()).map_err(invalid)?
                    }
                    None => indexed.values().clone(),
                };
                self.ready = convert(rows, &self.data_type, &categories)?;
                return Ok(self.ready.len());
            }
            _ => convert(indexed.values().clone(), value_type, &categories)?,
        };
        self.ready = match has_same_keys {
            true => indexed.with_values(values.clone()),
            false => take(&values, indexed.keys(), None).map_err(invalid)?,
        };
        self.shared = Some((batch.values().clone(), values));
        Ok(self.ready.len())
    }

    pub fn next(&mut self, rows: usize) -> ArrayRef {
        let rest = match self.ready.len() - rows {
            0 => new_empty_array(&DataType::Null),
            left => self.ready.slice(rows, left),
        };
        std::mem::replace(&mut self.ready, rest).slice(0, rows)
    }
}

/// Whether each row of `batch` has a value of its own, at its own index. That of a null row is empty.
fn has_own_values(batch: &Batch) -> bool {
    let is_in_order =
        || batch.indices().iter().zip(0..).fold(true, |all, (&index, row)| all & (index == row));
    batch.values().offsets.len() == batch.len() + 1 && is_in_order()
}
