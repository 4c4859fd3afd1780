//! What kernels need to read a column besides its data: a [`Part`] for each, and the decoding tables.

use bytemuck::Zeroable;
use gfsst_codec::codebook::ESCAPE;
use gfsst_codec::filter::{Alphabet, Plain};
use gfsst_codec::memory::{append, resize};
use gfsst_codec::wide::decoder_of;
use gfsst_core::Result;
use gfsst_strings::format::{Outline, STRIPE_VALUES, Section, Table, index_width};

use super::layout::{MAX_WIDE_LEN, PagedTable, Part, RankBitmap, UNKNOWN_ENTRY_LEN};

/// The bytes of a [`PagedTable`]'s entry.
pub const ENTRY_LEN: usize = MAX_WIDE_LEN + 1;
/// Parts that are this near share a table if theirs are equal.
const RECENT_PARTS: usize = 4;

/// A part in a column's data.
pub struct PlacedPart {
    pub outline: Outline,
    pub table: Table,
    /// Where its data starts: a multiple of 16.
    pub start: usize,
    /// Where errors say that it is.
    pub offset: u64,
}

impl PlacedPart {
    /// Its counts and sections, with data that counts from the column's start.
    pub fn layout(&self) -> Part {
        let (outline, sections) = (&self.outline, self.outline.sections());
        let start = |section: Section| sections[section as usize].start as u32;
        let bitmap = |section, len, ones| RankBitmap {
            start: start(section),
            bits: len as u32,
            ones: ones as u32,
        };
        Part {
            data: self.start as u64,
            offset: self.offset,
            codes: start(Section::Codes),
            groups: start(Section::Groups),
            planes: start(Section::Planes),
            stripes: start(Section::Stripes),
            indices: start(Section::Indices),
            index_width: index_width(outline.values) as u32,
            values: outline.values as u32,
            valid: bitmap(Section::Valid, outline.rows, outline.valid),
            runs: bitmap(Section::Runs, outline.valid, outline.runs),
            firsts: bitmap(Section::Firsts, outline.runs, outline.firsts),
            ..Zeroable::zeroed()
        }
    }
}

/// The sums and maxima over a column's parts that calls are sized by.
#[derive(Clone, Copy, Default)]
pub struct Totals {
    pub rows: usize,
    pub nulls: usize,
    pub decoded_len: u64,
    pub stripes: usize,
    /// The decoded values of the parts that are not direct.
    pub scratch_values_len: usize,
    /// The entries of all tables, and of the largest.
    pub entries: usize,
    pub most_entries: usize,
    /// Whether some row is not the value of its own number.
    pub maps_rows: bool,
}

/// The symbols of all tables, their lengths, and then the parts.
#[derive(Default)]
pub struct Directory {
    /// Their tables have no addresses yet, and their data's count from the column's start.
    parts: Vec<Part>,
    symbols: Vec<u8>,
    lens: Vec<u8>,
    pub totals: Totals,
}

impl Directory {
    pub fn new(placed: &[PlacedPart]) -> Result<Self> {
        let mut this = Self::default();
        for (number, part) in placed.iter().enumerate() {
            let mut recent = (number.saturating_sub(RECENT_PARTS)..number).rev();
            let table = match recent.find(|&other| placed[other].table == part.table) {
                Some(other) => this.parts[other].table,
                None => this.add_table(&part.table)?,
            };
            this.add_part(part, table)?;
        }
        let end = this.sums();
        append(&mut this.parts, &[end]).map(|()| this)
    }

    pub fn len(&self) -> usize {
        self.totals.entries * ENTRY_LEN + size_of_val(&self.parts[..])
    }

    /// The bytes of a directory at `address`, for a column whose data is at `data`.
    pub fn into_bytes(mut self, address: u64, data: u64) -> Result<Vec<u8>> {
        for Part { data: start, table, .. } in &mut self.parts {
            *start += data;
            table.symbols = address + table.first_entry * MAX_WIDE_LEN as u64;
            table.lens = address + self.symbols.len() as u64 + table.first_entry;
        }
        append(&mut self.symbols, &self.lens)?;
        append(&mut self.symbols, bytemuck::cast_slice(&self.parts)).map(|()| self.symbols)
    }

    fn sums(&self) -> Part {
        Part {
            first_row: self.totals.rows as u64,
            first_byte: self.totals.decoded_len,
            first_stripe: self.totals.stripes as u64,
            first_scratch_byte: self.totals.scratch_values_len as u64,
            ..Zeroable::zeroed()
        }
    }

    fn add_part(&mut self, placed: &PlacedPart, table: PagedTable) -> Result<()> {
        let (outline, Part { first_row, first_byte, first_stripe, first_scratch_byte, .. }) =
            (&placed.outline, self.sums());
        let part = Part {
            first_row,
            first_byte,
            first_stripe,
            first_scratch_byte,
            table,
            ..placed.layout()
        };
        let totals = &mut self.totals;
        totals.rows += outline.rows;
        totals.nulls += outline.rows - outline.valid;
        totals.decoded_len += outline.decoded_len;
        totals.stripes += outline.values.div_ceil(STRIPE_VALUES);
        totals.scratch_values_len += if outline.is_direct() { 0 } else { outline.values_len };
        totals.maps_rows |= !outline.rows_are_values();
        append(&mut self.parts, &[part])
    }

    fn add_table(&mut self, table: &Table) -> Result<PagedTable> {
        match table {
            Table::Plain => self.add_alphabet(&Plain, 0, 0),
            Table::Fsst(table) => self.add_alphabet(table, 1, ESCAPE),
            Table::Wide(table) => {
                self.add_alphabet(decoder_of(table), decoder_of(table).pages(), 0)
            }
        }
    }

    fn add_alphabet(
        &mut self,
        alphabet: &impl Alphabet,
        pages: u8,
        flip: u8,
    ) -> Result<PagedTable> {
        let (first, entries) = (self.totals.entries, 256 * (usize::from(pages) + 1));
        resize(&mut self.symbols, (first + entries) * MAX_WIDE_LEN, 0)?;
        resize(&mut self.lens, first + entries, 0)?;
        let symbols = &mut self.symbols.as_chunks_mut().0[first..];
        let places = symbols.iter_mut().zip(&mut self.lens[first..]).zip(0u16..);
        // The entries of first bytes that have a second stay empty.
        for ((bytes, len), entry) in places.skip(pages.into()) {
            let [page, low] = entry.to_be_bytes();
            let first = page.checked_sub(1).unwrap_or(low);
            let symbol = alphabet.symbol(alphabet.entry(first ^ flip, low ^ flip).0);
            let is_unknown = symbol.len == 0 && flip == ESCAPE;
            *bytes = symbol.word.to_le_bytes();
            *len = if is_unknown { UNKNOWN_ENTRY_LEN } else { symbol.len } as u8;
        }
        self.totals.entries += entries;
        self.totals.most_entries = self.totals.most_entries.max(entries);
        let (first_entry, pages, flip) = (first as u64, pages.into(), flip.into());
        Ok(PagedTable { first_entry, pages, flip, ..Zeroable::zeroed() })
    }
}
