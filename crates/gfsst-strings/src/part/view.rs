//! The bytes of a part, for the length of one call: all of them, or the pages that it touches.

use std::borrow::Cow;
use std::ops::Range;

use gfsst_codec::arch::prefetch;

use super::{Outline, PAGE_LEN, Pages, Part, Section, Table, ValueTable};
use crate::{Corruption, Error, Result};

/// Pages that one row is likely to touch.
const ROW_PAGES: usize = 3;

pub struct View<'a> {
    part: &'a Part,
    whole: Option<Cow<'a, [u8]>>,
    /// The pages that a scan was given. Without them, the view reads what it lacks from the part's store.
    given: Option<&'a Pages>,
    /// The table, unless the part keeps it.
    table: Option<Cow<'a, ValueTable>>,
}

impl<'a> View<'a> {
    /// Reads and checks all data. A lazy part keeps none of it, so a scan's memory is bounded.
    pub fn whole(part: &'a Part) -> Result<Self> {
        Self::new(part, true)
    }

    /// Reads all data only if that is less than reading it for `rows` rows one by one.
    pub fn for_rows(part: &'a Part, rows: usize) -> Result<Self> {
        let is_few = || rows * ROW_PAGES < part.data_len.div_ceil(PAGE_LEN);
        Self::new(part, part.store.is_at_hand() || !is_few())
    }

    /// For a reader that looks at no codes, and so need not load the table.
    pub fn without_table(part: &'a Part) -> Result<Self> {
        Self::of_store(part, part.store.is_at_hand())
    }

    /// A view of only the `given` pages, which does no I/O.
    pub fn of_pages(part: &'a Part, given: &'a Pages, table: Option<&'a ValueTable>) -> Self {
        let table = table.map(Cow::Borrowed);
        let whole = given.start().filter(|start| start.len() == part.data_len);
        Self { part, whole: whole.map(Cow::Borrowed), given: Some(given), table }
    }

    #[inline]
    fn of_store(part: &'a Part, is_whole: bool) -> Result<Self> {
        let whole = is_whole.then(|| part.store.read(&part.outline, 0..part.data_len));
        Ok(Self { part, whole: whole.transpose()?, given: None, table: None })
    }

    fn new(part: &'a Part, is_whole: bool) -> Result<Self> {
        let mut view = Self::of_store(part, is_whole)?;
        if part.table.get().is_none() {
            let table = view.read_table()?;
            if !part.keeps_table() || is_whole && part.store.is_lazy() {
                view.table = Some(Cow::Owned(table));
            } else {
                part.table.get_or_init(|| Box::new(table));
            }
        }
        Ok(view)
    }

    /// Parses the stored table.
    pub fn read_table(&self) -> Result<ValueTable> {
        let (outline, mut cursor) = (self.outline(), self.cursor(Section::Table));
        let table = self.part.load_table(cursor.get(0..outline.table_len)?);
        table.ok_or_else(|| self.corrupt(Corruption::Table))
    }

    pub fn outline(&self) -> &'a Outline {
        &self.part.outline
    }

    /// Whether it has all data.
    pub fn is_whole(&self) -> bool {
        self.whole.is_some()
    }

    /// All data, or none if the view reads a few pages at a time.
    pub fn into_data(self) -> Cow<'a, [u8]> {
        self.whole.unwrap_or_default()
    }

    /// The table of the codes that [`Values`](super::Values) hands to a query.
    pub fn table(&self) -> &Table {
        match self.value_table() {
            ValueTable::Rows(table) => table,
            ValueTable::Packed(_) | ValueTable::Edits(_) => &Table::Plain,
        }
    }

    #[inline]
    pub fn value_table(&self) -> &ValueTable {
        let table = self.table.as_deref().or(self.part.table.get());
        table.expect("a view that is made to read codes has the table")
    }

    #[inline]
    pub fn cursor(&self, section: Section) -> Cursor<'_> {
        let Range { start, end } = self.part.sections[section as usize];
        let section = start as usize..end as usize;
        let window = self.whole.as_ref().map_or(&[][..], |whole| &whole[section.clone()]);
        Cursor { view: self, section, window: window.into(), start: 0 }
    }

    /// The error for a part whose bytes pass their checksums, but make no sense.
    #[cold]
    pub fn corrupt(&self, cause: Corruption) -> Error {
        Error::Corrupt { offset: self.part.store.offset(), cause }
    }
}

/// Reads one section, and keeps the pages that it read last.
pub struct Cursor<'a> {
    view: &'a View<'a>,
    section: Range<usize>,
    /// Checked bytes of the section, and where in it they start.
    window: Cow<'a, [u8]>,
    start: usize,
}

impl Cursor<'_> {
    /// The bytes in `range`, which may be anything that was read from the part.
    #[inline(always)]
    pub fn get(&mut self, range: Range<usize>) -> Result<&[u8]> {
        let len = range.end.wrapping_sub(range.start);
        Ok(&self.at_least(range.start, len)?[..len])
    }

    /// The `len` bytes from `start`, and any after them that are already in the window.
    #[inline(always)]
    pub fn at_least(&mut self, start: usize, len: usize) -> Result<&[u8]> {
        let held = self.window.get(start.wrapping_sub(self.start)..);
        if held.is_none_or(|held| held.len() < len) {
            self.load(start, len)?;
        }
        Ok(&self.window[start - self.start..])
    }

    /// The whole section, if it is at hand. A loop over that is quicker than one that may have to read.
    #[inline(always)]
    pub fn whole(&self) -> Option<&[u8]> {
        (self.window.len() == self.section.len()).then_some(&self.window)
    }

    /// Prefetches the byte at `at`. That is harmless if it is outside the window.
    #[inline(always)]
    pub fn prefetch(&self, at: usize) {
        prefetch(self.window.as_ptr().wrapping_add(at.wrapping_sub(self.start)), 1);
    }

    /// The error for a place or a count in this section that is out of range.
    #[cold]
    pub fn out_of_range(&self) -> Error {
        self.view.corrupt(Corruption::Offsets)
    }

    #[cold]
    fn load(&mut self, start: usize, len: usize) -> Result<()> {
        if start.checked_add(len).is_none_or(|end| end > self.section.len()) {
            return Err(self.out_of_range());
        }
        let (Part { outline, store, .. }, section) = (self.view.part, &self.section);
        let wanted = section.start + start..section.start + start + len;
        let (first, pages) = match self.view.given {
            // A scan asks for all that a sound part can lead it to.
            Some(given) => given.covering(wanted)?.ok_or_else(|| self.out_of_range())?,
            None => {
                let first = wanted.start / PAGE_LEN * PAGE_LEN;
                let end = wanted.end.next_multiple_of(PAGE_LEN).min(outline.data_len());
                (first, store.read(outline, first..end)?)
            }
        };
        let kept = first.max(section.start) - first..pages.len().min(section.end - first);
        self.window = match pages {
            Cow::Borrowed(pages) => pages[kept.clone()].into(),
            Cow::Owned(mut pages) => {
                pages.truncate(kept.end);
                pages.drain(..kept.start);
                pages.into()
            }
        };
        self.start = first + kept.start - section.start;
        Ok(())
    }
}
