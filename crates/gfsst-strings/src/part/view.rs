//! A part while one call reads it: whole, or a few pages at a time.

use std::borrow::Cow;
use std::ops::Range;

use gfsst_codec::arch::prefetch;

use super::{Outline, PAGE_LEN, Part, Section, Table};
use crate::{Corruption, Error, Result};

/// Pages that one row is likely to touch.
const ROW_PAGES: usize = 3;

pub struct View<'a> {
    part: &'a Part,
    sections: [Range<usize>; 9],
    whole: Option<Cow<'a, [u8]>>,
    /// The table, unless the part keeps it.
    table: Option<Table>,
}

impl<'a> View<'a> {
    /// Reads and checks all data. A lazy part keeps none of it, so a scan's memory is bounded.
    pub fn whole(part: &'a Part) -> Result<Self> {
        Self::new(part, true)
    }

    /// Reads all data only if that is less than reading it for `rows` rows one by one.
    pub fn for_rows(part: &'a Part, rows: usize) -> Result<Self> {
        let is_few = || rows * ROW_PAGES < part.outline.data_len().div_ceil(PAGE_LEN);
        Self::new(part, part.store.is_at_hand() || !is_few())
    }

    fn new(part: &'a Part, is_whole: bool) -> Result<Self> {
        let whole = is_whole.then(|| part.store.read(&part.outline, 0..part.outline.data_len()));
        let sections = part.outline.sections();
        let mut view = Self { part, sections, whole: whole.transpose()?, table: None };
        if part.table.get().is_none() {
            let mut cursor = view.cursor(Section::Table);
            let table =
                Table::from_bytes(part.outline.codec, cursor.get(0..part.outline.table_len)?);
            let table = table.ok_or_else(|| view.corrupt(Corruption::Table))?;
            if is_whole && part.store.is_lazy() {
                view.table = Some(table);
            } else {
                part.table.get_or_init(|| Box::new(table));
            }
        }
        Ok(view)
    }

    pub fn outline(&self) -> &'a Outline {
        &self.part.outline
    }

    /// All data, or none if the view reads a few pages at a time.
    pub fn into_data(self) -> Cow<'a, [u8]> {
        self.whole.unwrap_or_default()
    }

    pub fn table(&self) -> &Table {
        self.table.as_ref().or(self.part.table.get()).expect("making a view loads the table")
    }

    #[inline]
    pub fn cursor(&self, section: Section) -> Cursor<'_> {
        let section = self.sections[section as usize].clone();
        let window = self.whole.as_ref().map_or(&[][..], |whole| &whole[section.clone()]);
        Cursor { part: self.part, section, window: window.into(), start: 0 }
    }

    /// The error for a part whose bytes pass their checksums, but make no sense.
    #[cold]
    pub fn corrupt(&self, cause: Corruption) -> Error {
        Error::Corrupt { offset: self.part.store.offset(), cause }
    }
}

/// Reads one section, and keeps the pages that it read last.
pub struct Cursor<'a> {
    part: &'a Part,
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

    /// The `len` bytes from `start`, and any after them that are at hand.
    #[inline(always)]
    pub fn at_least(&mut self, start: usize, len: usize) -> Result<&[u8]> {
        let held = self.window.get(start.wrapping_sub(self.start)..);
        if held.is_none_or(|held| held.len() < len) {
            self.load(start, len)?;
        }
        Ok(&self.window[start - self.start..])
    }

    /// Asks the CPU for the byte at `at`, if it is at hand.
    #[inline(always)]
    pub fn prefetch(&self, at: usize) {
        prefetch(self.window.as_ptr().wrapping_add(at.wrapping_sub(self.start)), 1);
    }

    /// The error for a place or a count in this section that is out of range.
    #[cold]
    pub fn out_of_range(&self) -> Error {
        Error::Corrupt { offset: self.part.store.offset(), cause: Corruption::Offsets }
    }

    #[cold]
    fn load(&mut self, start: usize, len: usize) -> Result<()> {
        if start.checked_add(len).is_none_or(|end| end > self.section.len()) {
            return Err(self.out_of_range());
        }
        let (Part { outline, store, .. }, section) = (self.part, &self.section);
        let first = (section.start + start) / PAGE_LEN * PAGE_LEN;
        let end = (section.start + start + len).next_multiple_of(PAGE_LEN).min(outline.data_len());
        let kept = first.max(section.start) - first..end.min(section.end) - first;
        self.window = match store.read(outline, first..end)? {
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
