//! A range of a part's rows. Columns are made of these, so a slice shares its column's memory.

use std::ops::Range;
use std::sync::Arc;

use gfsst_codec::memory::append;

use crate::build::pick;
use crate::part::{Part, RowMap, Values, View};
use crate::scan::{Batch, Depth, Layout, Output, PartReader, Scan, Selection, Step, Wanted};
use crate::{Corruption, Result};

#[derive(Clone)]
pub struct PartSlice {
    pub part: Arc<Part>,
    /// Never empty.
    pub rows: Range<usize>,
    pub nulls: usize,
    pub decoded_len: u64,
}

impl PartSlice {
    pub fn whole(part: Arc<Part>) -> Self {
        let outline = &part.outline;
        Self {
            rows: 0..outline.rows,
            nulls: outline.rows - outline.valid,
            decoded_len: outline.decoded_len,
            part,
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
        let mut slice =
            Self { part: self.part.clone(), rows: rows.clone(), nulls: 0, decoded_len: 0 };
        if self.part.outline.is_direct() {
            let view = View::for_rows(&self.part, 0)?;
            let values = RowMap::new(&view).direct_values(rows.clone())?;
            let mut reader = Values::new(&view);
            let len =
                reader.decoded_start(values.end)?.checked_sub(reader.decoded_start(values.start)?);
            slice.decoded_len = len.ok_or_else(|| view.corrupt(Corruption::Offsets))? as u64;
            slice.nulls = rows.len() - values.len();
        } else {
            let output = Output { layout: Layout::Dictionary, ..Output::default() };
            let (mut nulls, mut decoded_len) = (0, 0);
            slice.for_each_batch(0, output, |batch| {
                nulls += batch.validity().map_or(0, |valid| valid.len() - valid.count_ones());
                decoded_len += batch.rows().flatten().map(|row| row.len() as u64).sum::<u64>();
                Ok(())
            })?;
            (slice.nulls, slice.decoded_len) = (nulls, decoded_len);
        }
        Ok(slice)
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

    /// A part with just its rows: its own if it is whole, and otherwise a copy of their codes.
    pub fn to_part(&self) -> Result<Arc<Part>> {
        if self.is_whole() {
            Ok(self.part.clone())
        } else {
            self.pick(Selection::all(self.rows.clone()))
        }
    }

    /// As [`Self::to_part`], for calls that only describe it and cannot fail. If its rows cannot be
    /// read, this is the part that they lie in.
    pub fn as_saved(&self) -> Arc<Part> {
        self.to_part().unwrap_or_else(|_| self.part.clone())
    }

    /// A new part with the selected rows of its part, of which there are some.
    pub fn pick(&self, selection: Selection) -> Result<Arc<Part>> {
        let reader =
            PartReader::fetched(&self.part, selection.wanted(&self.part.outline)?, Depth::Codes)?;
        pick(&reader.view()?, selection.list()?).map(Arc::new)
    }

    /// A new part with `rows` of its part, in any order. [`NULL`](crate::part::NULL) gives a null row.
    pub fn pick_rows(&self, rows: Vec<u32>) -> Result<Arc<Part>> {
        let mut wanted = Vec::new();
        append(&mut wanted, &rows)?;
        let reader = PartReader::fetched(&self.part, Wanted::Rows(wanted), Depth::Codes)?;
        pick(&reader.view()?, rows).map(Arc::new)
    }
}
