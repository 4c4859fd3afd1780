//! Works out which bytes of a saved part some rows need, and holds them once they are given.
//!
//! A row leads to its codes through up to seven sections, each of which tells where to look in the
//! next. To need only three rounds of requests, the reader asks for a little more than it will use:
//! all of a rank bitmap that a row can touch, and the codes of a value's whole group.

use std::ops::Range;
use std::sync::Arc;

use bytes::Bytes;
use gfsst_codec::memory::append;

use super::fetch;
use crate::part::lengths::{ENTRY_LEN, GROUP_VALUES, Lengths};
use crate::part::rank_bitmap::Shape;
use crate::part::{
    BLOCK_ENTRY_LEN, Blocks, Misfits, NULL, Outline, PAGE_LEN, Pages, Part, RowMap, SECTION_COUNT,
    STRIPE_VALUES, Section, ValueTable, View, symbols_of,
};
use crate::{Codec, Error, ReadAt, Result};

/// Where groups have more codes than this, each value's own are asked for.
const LONG_GROUP_LEN: usize = 2 * PAGE_LEN;

/// How far towards their bytes rows are followed.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Depth {
    Nothing,
    /// To whether they are null.
    Validity,
    /// To the lengths of their codes.
    Lengths,
    Codes,
}

/// The rows of a part that will be read.
pub enum Wanted {
    /// Consecutive rows, whose values are read in order: by whole stripes, or all of a dictionary.
    Span(Range<usize>),
    /// Rows in any order, whose values are read one by one. [`NULL`] stands for none.
    Rows(Vec<u32>),
}

/// What a reader asks for next.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Round {
    /// The table, and all that can be placed from the rows' numbers alone.
    RowMap,
    Indices,
    Codes,
    Done,
}

pub struct PartReader {
    part: Arc<Part>,
    wanted: Wanted,
    depth: Depth,
    round: Round,
    /// The ranges of the data that have been asked for and not given, after the head if it is one.
    asked: Vec<Range<usize>>,
    asks_head: bool,
    pages: Pages,
    /// Whether pages come from the part's cache and go to it, if it has one.
    uses_cache: bool,
    /// The table of a part that is small or read whole. The part does not keep it, so memory stays bounded.
    table: Option<ValueTable>,
}

impl PartReader {
    pub fn new(part: Arc<Part>, wanted: Wanted, depth: Depth) -> Self {
        let is_idle =
            depth == Depth::Nothing || matches!(&wanted, Wanted::Rows(rows) if rows.is_empty());
        let round = if part.store.is_lazy() && !is_idle { Round::RowMap } else { Round::Done };
        let depth = if is_idle { Depth::Nothing } else { depth };
        Self {
            part,
            wanted,
            depth,
            round,
            asked: Vec::new(),
            asks_head: false,
            pages: Pages::default(),
            uses_cache: false,
            table: None,
        }
    }

    /// A reader for a random read of `rows`. Unlike a scan, that may well come back to the same pages.
    pub fn cached(part: Arc<Part>, rows: Vec<u32>) -> Self {
        Self { uses_cache: true, ..Self::new(part, Wanted::Rows(rows), Depth::Codes) }
    }

    /// A reader that has fetched what it needs from the part's own source.
    pub fn fetched(part: &Arc<Part>, wanted: Wanted, depth: Depth) -> Result<Self> {
        let mut readers = [Self::new(part.clone(), wanted, depth)];
        fetch(&mut readers)?;
        let [reader] = readers;
        Ok(reader)
    }

    /// As [`Self::fetched`], for all of `part`.
    pub fn whole(part: &Arc<Part>) -> Result<Self> {
        Self::fetched(part, Wanted::Span(0..part.outline.rows), Depth::Codes)
    }

    pub fn outline(&self) -> &Outline {
        &self.part.outline
    }

    /// Where the part's bytes come from, unless they are in memory.
    pub fn source(&self) -> Option<&Arc<dyn ReadAt + Send + Sync>> {
        self.part.store.lazy_source()
    }

    pub fn wanted(&self) -> &Wanted {
        &self.wanted
    }

    /// The part, as far as it is wanted. The reader must need nothing more.
    pub fn view(&self) -> Result<View<'_>> {
        let has_table = self.depth == Depth::Codes;
        match &self.wanted {
            _ if self.part.store.is_lazy() => {
                Ok(View::of_pages(&self.part, &self.pages, self.table.as_ref()))
            }
            _ if !has_table => View::without_table(&self.part),
            Wanted::Rows(rows) => View::for_rows(&self.part, rows.len()),
            Wanted::Span(_) if self.reads_whole_sections() => View::whole(&self.part),
            Wanted::Span(_) => View::for_rows(&self.part, 0),
        }
    }

    /// The ranges of the saved form that it needs next, or none once it has all.
    pub fn needs(&mut self) -> Result<Vec<Range<u64>>> {
        while self.asked.is_empty() && !self.asks_head && self.round != Round::Done {
            if self.round == Round::Codes {
                // A packing is needed to tell which bytes hold some symbols.
                self.load_table()?;
            }
            let (mut ranges, next) = self.plan()?;
            let Part { outline, store, .. } = &*self.part;
            let cached = store.cached_pages().filter(|_| self.uses_cache);
            if cached.is_some_and(|cached| cached.is_worth_completing(outline)) {
                ranges = vec![(0, outline.data_len())];
            }
            let missing = self.pages.missing(ranges, outline.data_len());
            self.asked = match cached {
                Some(cached) => cached.lend(missing, &mut self.pages),
                None => missing,
            };
            self.asks_head = !self.asked.is_empty() && !self.part.store.has_head();
            self.round = next;
        }
        if self.asked.is_empty() {
            return self.load_table().map(|()| Vec::new());
        }
        let (offset, head_len) = (self.part.store.offset(), self.outline().head_len());
        let head = self.asks_head.then_some(0..head_len);
        let data = self.asked.iter().map(|range| head_len + range.start..head_len + range.end);
        Ok(head
            .into_iter()
            .chain(data)
            .map(|range| offset + range.start as u64..offset + range.end as u64)
            .collect())
    }

    /// Checks and keeps the bytes of each range that it needs.
    pub fn supply(&mut self, given: Vec<Bytes>) -> Result<()> {
        let Part { outline, store, .. } = &*self.part;
        let head_len = self.asks_head.then(|| outline.head_len());
        if !head_len
            .into_iter()
            .chain(self.asked.iter().map(Range::len))
            .eq(given.iter().map(Bytes::len))
        {
            return Err(Error::InvalidArgument(
                "the bytes are not those of the ranges that the scan needs".into(),
            ));
        }
        let (head, data) = given.split_at(usize::from(self.asks_head));
        head.iter().try_for_each(|head| store.accept_head(outline, head))?;
        for (range, bytes) in self.asked.iter().zip(data) {
            store.check_pages(outline, range.start, bytes)?;
            if let Some(cached) = store.cached_pages().filter(|_| self.uses_cache) {
                cached.keep(outline, range.start, bytes)?;
            }
        }
        self.pages.extend(self.asked.drain(..).map(|range| range.start).zip(data.iter().cloned()));
        self.asks_head = false;
        Ok(())
    }

    fn load_table(&mut self) -> Result<()> {
        let is_loaded = self.table.is_some() || self.part.table.get().is_some();
        if self.part.store.is_lazy() && self.depth == Depth::Codes && !is_loaded {
            let table = self.view()?.read_table()?;
            if self.reads_whole_sections() || !self.part.keeps_table() {
                self.table = Some(table);
            } else {
                self.part.table.get_or_init(|| Box::new(table));
            }
        }
        Ok(())
    }

    /// Whether so much is wanted that finding out what to leave would not pay for a second round.
    fn reads_whole_sections(&self) -> bool {
        let Outline { rows, .. } = *self.outline();
        let is_small = self.outline().data_len() <= PAGE_LEN;
        match &self.wanted {
            Wanted::Span(span) => is_small || span.len() == rows || !self.outline().is_direct(),
            Wanted::Rows(_) => is_small,
        }
    }

    /// The ranges of the data that this round wants, and the next round.
    fn plan(&self) -> Result<(Vec<(usize, usize)>, Round)> {
        let mut plan = Plan { sections: self.outline().sections(), ranges: Vec::new() };
        let next = match self.round {
            Round::RowMap if self.reads_whole_sections() => {
                self.plan_whole_sections(&mut plan).map(|()| Round::Done)
            }
            Round::RowMap => {
                let next = if self.depth == Depth::Validity { Round::Done } else { Round::Indices };
                self.plan_row_map(&mut plan).map(|()| next)
            }
            Round::Indices => self.plan_indices(&mut plan).map(|()| Round::Codes),
            Round::Codes | Round::Done => self.plan_codes(&mut plan).map(|()| Round::Done),
        }?;
        Ok((plan.ranges, next))
    }

    fn plan_whole_sections(&self, plan: &mut Plan) -> Result<()> {
        use Section::{Firsts, Groups, IndexGroups, Indices, Planes, Runs, Valid};
        let sections: &[Section] = match self.depth {
            Depth::Nothing | Depth::Validity => &[Valid],
            Depth::Lengths => &[Groups, Planes, Valid, Runs, Firsts, Indices, IndexGroups],
            Depth::Codes => return append(&mut plan.ranges, &[(0, self.outline().data_len())]),
        };
        sections.iter().try_for_each(|&section| plan.add(section, 0..usize::MAX))
    }

    /// Each rank bitmap is asked for wherever the rows can fall in it, given how many of its bits are clear.
    fn plan_row_map(&self, plan: &mut Plan) -> Result<()> {
        let outline = self.outline();
        let rows = match &self.wanted {
            Wanted::Span(span) => span.clone(),
            Wanted::Rows(rows) => {
                let rows = rows.iter().filter(|&&row| row != NULL).map(|&row| row as usize);
                rows.clone().min().unwrap_or(0)..rows.max().map_or(0, |row| row + 1)
            }
        };
        let mut narrow = |section, shape: Shape, range: Range<usize>| {
            plan.add(section, shape.covering(range.clone()))?;
            // The ranks that these positions can have. A clear bit may continue the run before it.
            Result::<_>::Ok(
                range.start.saturating_sub(shape.len - shape.ones)..range.end.min(shape.ones),
            )
        };
        let [valid, runs, firsts] = outline.bitmaps();
        let valid_rows = narrow(Section::Valid, valid, rows)?;
        if self.depth == Depth::Validity {
            return Ok(());
        }
        let runs = narrow(Section::Runs, runs, valid_rows.clone())?;
        narrow(Section::Firsts, firsts, runs)?;
        plan.add(Section::IndexGroups, 0..usize::MAX)?;
        plan.add(Section::Misfits, 0..usize::MAX)?;

        if self.depth == Depth::Codes && self.part.table.get().is_none() {
            plan.add(Section::Table, 0..usize::MAX)?;
        }
        if self.has_long_groups() {
            plan.add(Section::Planes, 0..usize::MAX)?;
        }
        match &self.wanted {
            Wanted::Rows(rows) if outline.rows_are_values() => {
                let mut values = rows.iter().filter(|&&row| row != NULL).map(|&row| row as usize);
                values.try_for_each(|value| plan.add_entries(value..value + 1, outline))
            }
            _ if outline.is_direct() => {
                plan.add_entries(whole_stripes(valid_rows, outline), outline)
            }
            _ => plan.add_entries(0..outline.values, outline),
        }
    }

    fn plan_indices(&self, plan: &mut Plan) -> Result<()> {
        let (Wanted::Rows(rows), false) = (&self.wanted, self.outline().is_direct()) else {
            return Ok(());
        };
        let view = self.view()?;
        let mut map = RowMap::new(&view);
        rows.iter()
            .filter(|&&row| row != NULL)
            .try_for_each(|&row| plan.add(Section::Indices, map.index_bytes(row as usize)?))
    }

    fn plan_codes(&self, plan: &mut Plan) -> Result<()> {
        let view = self.view()?;
        let mut map = RowMap::new(&view);
        match &self.wanted {
            Wanted::Span(span) => {
                let values = whole_stripes(map.direct_values(span.clone())?, self.outline());
                if values.is_empty() { Ok(()) } else { self.plan_values(&view, values, plan) }
            }
            Wanted::Rows(rows) => rows.iter().filter(|&&row| row != NULL).try_for_each(|&row| {
                match map.get(row as usize)? {
                    NULL => Ok(()),
                    value => self.plan_values(&view, value as usize..value as usize + 1, plan),
                }
            }),
        }
    }

    /// Asks for the lengths and the codes of `values`, of which there are some.
    fn plan_values(&self, view: &View, values: Range<usize>, plan: &mut Plan) -> Result<()> {
        if self.outline().codec == Codec::Edits {
            let mut blocks = Blocks::new(view);
            let (first, last) = (blocks.of_value(values.start)?, blocks.of_value(values.end - 1)?);
            return plan.add(Section::Codes, first.codes.start..last.codes.end);
        }
        let mut lengths = Lengths::new(view);
        let (first, last) = (lengths.group_of(values.start)?, lengths.group_of(values.end - 1)?);
        let codes = if matches!(self.wanted, Wanted::Rows(_)) && self.has_long_groups() {
            let (start, len) = lengths.span(first, values.start)?;
            start..start.saturating_add(len)
        } else {
            plan.add(Section::Planes, first.planes().start..last.planes().end)?;
            first.codes().start..last.codes().end
        };
        if self.depth < Depth::Codes {
            return Ok(());
        }
        let ValueTable::Packed(packing) = view.value_table() else {
            return plan.add(Section::Codes, codes);
        };
        plan.add(Section::Codes, packing.bytes_of(symbols_of(packing, codes)))?;
        plan.add(Section::MisfitBytes, Misfits::new(view).bytes_of(values)?)
    }

    fn has_long_groups(&self) -> bool {
        self.outline().code_len > LONG_GROUP_LEN * self.outline().values.div_ceil(GROUP_VALUES)
    }
}

/// The values of the stripes that hold `values`.
pub fn whole_stripes(values: Range<usize>, outline: &Outline) -> Range<usize> {
    if values.is_empty() {
        return 0..0;
    }
    values.start / STRIPE_VALUES * STRIPE_VALUES
        ..values.end.next_multiple_of(STRIPE_VALUES).min(outline.values)
}

/// The ranges of a part's data that one round wants.
struct Plan {
    sections: [Range<usize>; SECTION_COUNT],
    ranges: Vec<(usize, usize)>,
}

impl Plan {
    /// Adds the bytes of `range` that lie in `section`. A forged part may name others.
    fn add(&mut self, section: Section, range: Range<usize>) -> Result<()> {
        let section = &self.sections[section as usize];
        let [start, end] = [range.start, range.end].map(|at| section.start + at.min(section.len()));
        if start < end { append(&mut self.ranges, &[(start, end)]) } else { Ok(()) }
    }

    /// Adds the entries of the groups or blocks of `values`, and the one that ends the last.
    fn add_entries(&mut self, values: Range<usize>, outline: &Outline) -> Result<()> {
        let (section, size, entry_len) = match outline.codec {
            Codec::Edits => (Section::Blocks, outline.block_values, BLOCK_ENTRY_LEN),
            _ => (Section::Groups, GROUP_VALUES, ENTRY_LEN),
        };
        self.add(
            section,
            values.start / size * entry_len..(values.end.div_ceil(size) + 1) * entry_len,
        )
    }
}
