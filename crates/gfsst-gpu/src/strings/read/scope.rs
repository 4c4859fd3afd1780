//! The rows of a column that a call is about, and the parts that hold them.

use std::ops::Range;

use gfsst_core::Result;

use crate::call::Carver;
use crate::strings::directory::Totals;
use crate::strings::layout::Part;
use crate::strings::load::layout::Unevenness;
use crate::{DeviceStrings, Gpu};

/// Kernels see only the parts in a call's scope, so a call on a range costs no more than those do.
pub struct Scope<'a> {
    pub strings: &'a DeviceStrings,
    pub parts: Range<usize>,
    /// The totals of those parts.
    pub totals: Totals,
    /// Where the rows start in the first part, and how many they are.
    pub first_row: usize,
    pub rows: usize,
    /// That of the whole column.
    pub unevenness: Unevenness,
}

impl<'a> Scope<'a> {
    /// `rows` must lie within the column.
    pub fn new(strings: &'a DeviceStrings, rows: Range<usize>) -> Result<Self> {
        let directory = &strings.directory;
        let (parts, first_row) = directory.parts_of(&rows);
        let (totals, unevenness) = (directory.totals_of(parts.clone()), directory.unevenness()?);
        Ok(Self { strings, parts, totals, first_row, rows: rows.len(), unevenness })
    }

    pub fn gpu(&self) -> Gpu {
        self.strings.gpu()
    }

    /// The most codes that a value can have.
    pub fn longest_value(&self) -> u64 {
        (2 * self.totals.values_len).min(self.unevenness.longest_value.into())
    }

    /// Whether it has all rows of its parts.
    pub fn has_whole_parts(&self) -> bool {
        self.rows == self.totals.rows
    }

    /// The parts as the kernels must see them, unless the column's own list has them so.
    pub fn relisted(&self) -> Option<impl ExactSizeIterator<Item = Part>> {
        let directory = &self.strings.directory;
        (self.parts.len() < directory.placed.len())
            .then(|| directory.relisted(self.parts.clone(), self.totals.first_entry))
    }

    /// The address at which kernels find the parts, which is in scratch if they are relisted.
    pub fn carve_parts(&self, carver: &mut Carver) -> u64 {
        match self.relisted() {
            Some(parts) => carver.take::<Part>(parts.len()),
            None => self.strings.directory.parts_address(),
        }
    }

    /// The scratch of a call that lays out its own with `carve`.
    pub fn scratch_len<T>(&self, carve: impl Fn(&mut Carver) -> T) -> usize {
        Carver::measure(|carver| (self.carve_parts(carver), carve(carver)))
    }
}
