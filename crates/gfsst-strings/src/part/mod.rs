//! A part: up to millions of rows that are encoded together, as `docs/format.md` specifies them.
//!
//! A row leads to a *value* through three [`rank_bitmap`]s and a list of dictionary [`indices`], which
//! [`RowMap`] follows. [`Values`] leads from a value to its bytes, in any codec.
//! Both read through a [`View`], and trust nothing that they read.
//!
//! # Why the format is as it is
//!
//! - Lengths are planes, so a value's start is a population count for each plane, and a warp writes a
//!   plane with four ballots.
//! - Each stripe's decoded start is stored, so a thread or a warp knows where its output goes with no
//!   pass to measure it.
//! - Edits have no lengths, which saves up to a fifth on short values and lets a symbol span two scripts.
//! - Most changes keep a field's length. A copy *in step* has the same bytes whatever the change, so the
//!   table has a symbol for it.
//! - Packed digits are fractions, so any digit takes two multiplications of 16 bits and no division.
//! - Sections are in the order of their tags, so an outline has one stored form, and a skippable section
//!   never moves a required one.
//! - The outline is both in the part and in the index. A reader of a pipe needs it first, and a reader
//!   of a file plans its reads, or skips the part, from the index alone.
//! - A small part has shorter bounds, as it is read with one request anyway.

mod bounds;
mod cache;
mod check;
mod elias_fano;
mod extremes;
mod head;
pub mod indices;
pub mod lengths;
mod outline;
mod pages;
pub mod rank_bitmap;
mod recent_tables;
mod row_map;
mod store;
mod stored;
mod table;
mod values;
mod view;

use std::ops::Range;

pub use gfsst_codec::rows::Table;
use once_cell::race::OnceBox;

pub use self::bounds::Bounds;
pub use self::cache::{Cached, CachedPages, PageCache};
pub use self::check::{check_bounds, check_layout};
pub use self::extremes::{EXTREME_LEN, Extremes};
pub use self::head::index_entry;
pub use self::outline::{
    MAX_PART_ROWS, MAX_VALUES_LEN, MIN_BLOCK_VALUES, Outline, PAGE_LEN, SECTION_COUNT, Section,
};
pub use self::pages::Pages;
pub use self::row_map::{NULL, ROWS_PER_LOOK_UP, RowMap};
pub use self::store::{Source, Store};
pub use self::stored::V1_OUTLINE_LEN;
pub use self::table::ValueTable;
pub use self::values::{
    BLOCK_ENTRY_LEN, Blocks, COPY_SLACK, MISFIT_ENTRY_LEN, Misfits, Values, copy_value,
    copy_values, span_of, symbols_of,
};
pub use self::view::{Cursor, View};

/// Values whose decoded start is stored, so that a thread or a warp can decode them in place.
pub const STRIPE_VALUES: usize = 512;

pub struct Part {
    pub outline: Outline,
    pub store: Store,
    /// Loaded on first use, if the part [keeps it](Self::keeps_table). Threads race to load it, since
    /// a lock could stay held in a forked child.
    pub table: OnceBox<ValueTable>,
    /// What [`Outline::sections`] and [`Outline::data_len`] give, which would be much of the work for one row.
    sections: [Range<u32>; SECTION_COUNT],
    data_len: usize,
}

impl Part {
    /// A part whose table has not been loaded.
    pub fn new(outline: Outline, store: Store) -> Self {
        let sections = outline.sections().map(|section| section.start as u32..section.end as u32);
        Self { sections, data_len: outline.data_len(), outline, store, table: OnceBox::new() }
    }

    /// A part that was made here, from its `data` and the `table` that is stored there.
    pub fn built(outline: Outline, data: Vec<u8>, table: ValueTable) -> Self {
        let part = Self::new(outline, Store::Built(data));
        // An FSST table holds on to its large encoder, and is quick to load again without it.
        if part.keeps_table() && part.outline.codec != crate::Codec::Fsst {
            part.table.get_or_init(|| Box::new(table));
        }
        part
    }
}

/// The number at `index` among little-endian ones.
#[inline(always)]
fn u32_at(bytes: &[u8], index: usize) -> u32 {
    u32::from_le(bytemuck::pod_read_unaligned(&bytes[4 * index..][..4]))
}
