//! A range of a part's rows. Columns are made of these, so a slice shares its column's memory.

use std::ops::Range;
use std::sync::Arc;

use gfsst_codec::filter;
use gfsst_codec::memory::{refused, reserve};
use hashbrown::HashMap;
use once_cell::race::OnceBox;

use crate::build::pick;
use crate::part::{NULL, Part, RowMap, STRIPE_VALUES, Values, View};
use crate::read::batches;
use crate::scan::{Batch, Depth, Output, PartReader, Scan, Selection, Step, Wanted};
use crate::{Corruption, Result};

/// Bytes of codes whose decoded lengths are found at a time.
const MEASURED_LEN: usize = 64 << 10;

#[derive(Clone)]
pub struct PartSlice {
    pub part: Arc<Part>,
    /// Never empty.
    pub rows: Range<usize>,
    pub nulls: usize,
    pub decoded_len: u64,
    /// The result of [`Self::to_part`], once it is made. It is `None` if the slice is the whole part.
    copy: Option<Arc<OnceBox<Arc<Part>>>>,
}

impl PartSlice {
    pub fn whole(part: Arc<Part>) -> Self {
        let outline = &part.outline;
        Self {
            rows: 0..outline.rows,
            nulls: outline.rows - outline.valid,
            decoded_len: outline.decoded_len,
            part,
            copy: None,
        }
    }

    pub fn is_whole(&self) -> bool {
        self.rows.len() == self.part.outline.rows
    }

    /// Some of its `rows`, counted from its first. It reads what it takes to count their nulls and bytes.
    pub fn narrow(&self, rows: Range<usize>) -> Result<Self> {
        if rows.len() == self.rows.len() {
            return Ok(self.clone());
        }
        let rows = self.rows.start + rows.start..self.rows.start + rows.end;
        let count = if self.part.outline.is_direct() { count_direct } else { count_repeats };
        let (nulls, decoded_len) = count(&self.part, rows.clone())?;
        Ok(Self { part: self.part.clone(), rows, nulls, decoded_len, copy: Some(Arc::default()) })
    }

    /// The same rows, with no copy and no cached page, so that they are read from their source again.
    pub fn uncached(&self) -> Self {
        let part = self.part.store.without_cache().map_or_else(
            || self.part.clone(),
            |store| Arc::new(Part::new(self.part.outline.clone(), store)),
        );
        Self { part, copy: self.copy.as_ref().map(|_| Arc::default()), ..self.clone() }
    }

    /// Shows `visit` all of its rows, a batch at a time. The first of them is `first_row` of its column.
    pub fn for_each_batch(
        &self,
        first_row: usize,
        output: Output,
        mut visit: impl FnMut(&Batch) -> Result<()>,
    ) -> Result<()> {
        let mut scan =
            Scan::new((self, first_row), Selection::all(self.rows.clone()), None, output)?;
        let mut batch = Batch::default();
        scan.fetch()?;
        while scan.step(&mut batch)? == Step::Batch {
            visit(&batch)?;
        }
        Ok(())
    }

    /// A part with just its rows: its own if it is whole, and otherwise a copy of their codes, which
    /// is made once.
    pub fn to_part(&self) -> Result<Arc<Part>> {
        let Some(copy) = &self.copy else { return Ok(self.part.clone()) };
        copy.get_or_try_init(|| self.pick(Selection::all(self.rows.clone())).map(Box::new)).cloned()
    }

    /// As [`Self::to_part`], for calls that only describe it and cannot fail. If its rows cannot be
    /// read, this is the part that they lie in.
    pub fn as_saved(&self) -> Arc<Part> {
        self.to_part().unwrap_or_else(|_| self.part.clone())
    }

    /// A new part with the selected rows of its part, of which there are some.
    pub fn pick(&self, selection: Selection) -> Result<Arc<Part>> {
        let reader = PartReader::fetched(&self.part, selection.wanted(&self.part)?, Depth::Codes)?;
        pick(&reader.view()?, selection.list()?).map(Arc::new)
    }
}

/// The nulls and the decoded bytes in `rows` of a part with no dictionary.
fn count_direct(part: &Arc<Part>, rows: Range<usize>) -> Result<(usize, u64)> {
    let view = View::for_rows(part, 0)?;
    let values = RowMap::new(&view).direct_values(rows.clone())?;
    let mut reader = Values::new(&view);
    let len = reader.decoded_start(values.end)?.checked_sub(reader.decoded_start(values.start)?);
    let len = len.ok_or_else(|| view.corrupt(Corruption::Offsets))?;
    Ok((rows.len() - values.len(), len as u64))
}

/// The same for a part with a dictionary. Each value is measured once, however many rows have it.
fn count_repeats(part: &Arc<Part>, rows: Range<usize>) -> Result<(usize, u64)> {
    let reader =
        PartReader::fetched(part, Selection::all(rows.clone()).wanted(part)?, Depth::Codes)?;
    let view = reader.view()?;
    let most = rows.len().min(part.outline.values + 1);
    let mut uses = HashMap::<u32, u32>::new();
    uses.try_reserve(most).map_err(|_| refused::<u64>(most as u64))?;
    let mut map = RowMap::new(&view);
    let mut indices = Vec::new();
    for batch in batches(rows) {
        match reader.wanted() {
            Wanted::Span(_) => map.read(batch, &mut indices)?,
            Wanted::Rows(_) => map.get_each(&Selection::all(batch).list()?, &mut indices)?,
        }
        for run in indices.chunk_by(PartialEq::eq) {
            *uses.entry(run[0]).or_default() += run.len() as u32;
        }
    }
    let nulls = uses.remove(&NULL).unwrap_or(0) as usize;

    indices.clear();
    reserve(&mut indices, uses.len())?;
    indices.extend(uses.keys());
    indices.sort_unstable();
    let mut values = Values::new(&view);
    let mut measured = filter::Batch::default();
    let (mut left, mut decoded_len) = (&indices[..], 0u64);
    while !left.is_empty() {
        values.with_codes(
            &left[..left.len().min(STRIPE_VALUES)],
            MEASURED_LEN,
            |codes, bounds| view.table().measure_rows(codes, bounds, &mut measured),
        )?;
        for (len, index) in measured.lens().zip(left) {
            decoded_len = decoded_len.saturating_add(len as u64 * u64::from(uses[index]));
        }
        left = &left[measured.ends.len()..];
    }
    if decoded_len > part.outline.decoded_len {
        return Err(view.corrupt(Corruption::DecodedLength));
    }
    Ok((nulls, decoded_len))
}
