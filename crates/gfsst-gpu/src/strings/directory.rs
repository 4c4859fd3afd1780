//! What kernels need to read a column besides its data: a [`Part`] for each, and the decoding tables.

use std::collections::VecDeque;
use std::ops::Range;
use std::sync::OnceLock;

use bytemuck::Zeroable;
use gfsst_codec::codebook::ESCAPE;
use gfsst_codec::wide::decoder_of;
use gfsst_core::Result;
use gfsst_strings::Codec;
use gfsst_strings::format::{
    BitmapShape, Outline, STRIPE_VALUES, Section, Table, ValueTable, index_width,
};

use super::layout::{
    CHUNK_BUCKETS, CODED_CODEC, EDITS_CODEC, MAX_WIDE_LEN, PACKED_CODEC, PagedTable, Part,
    RankBitmap,
};
use super::load::layout::{PrepareParams, Unevenness};
use crate::call::reserve;
use crate::common::layout::MAX_GROUP_THREADS;
use crate::driver::{Completion, Kernel, Loan, Module, module};
use crate::{DeviceBuffer, Gpu, PinnedBuffer, Stream};

static MODULE: Module = module!("prepare_parts");
static PREPARE_PARTS: Kernel<PrepareParams> = Kernel::new(&MODULE, "prepare_parts");

/// The bytes of a [`PagedTable`]'s entry.
pub const ENTRY_LEN: usize = MAX_WIDE_LEN + 1;

/// A part in a column's data.
pub struct PlacedPart {
    pub outline: Outline,
    pub table: TableUse,
    /// Where its data starts: a multiple of 16.
    pub start: usize,
    /// Where errors say that it is.
    pub offset: u64,
}

/// What the host knows of a part's table, which the device expands from its saved form.
#[derive(Clone, Copy)]
pub struct TableUse {
    /// The pages of its [`PagedTable`].
    pub pages: u8,
    /// The number of the first part that has this table, which may be the part's own.
    pub owner: usize,
}

impl TableUse {
    fn entries(self) -> usize {
        256 * (usize::from(self.pages) + 1)
    }
}

/// The last few distinct tables of a column and their owners, so that parts can share them.
#[derive(Default)]
pub struct RecentTables(VecDeque<(ValueTable, usize)>);

impl RecentTables {
    const KEPT: usize = 4;

    /// Notes that the part with that `number` has `table`.
    pub fn note(&mut self, number: usize, table: &ValueTable) -> TableUse {
        let pages = match table {
            ValueTable::Rows(Table::Plain) | ValueTable::Packed(_) => 0,
            ValueTable::Rows(Table::Fsst(_)) => 1,
            ValueTable::Rows(Table::Wide(table)) | ValueTable::Edits(table) => {
                decoder_of(table).pages()
            }
        };
        if let Some(&(_, owner)) = self.0.iter().find(|(known, _)| known == table) {
            return TableUse { pages, owner };
        }
        self.0.truncate(Self::KEPT - 1);
        self.0.push_front((table.clone(), number));
        TableUse { pages, owner: number }
    }
}

impl PlacedPart {
    /// Its counts and sections, with data that counts from the column's start.
    pub fn layout(&self) -> Part {
        let (outline, sections) = (&self.outline, self.outline.sections());
        let start = |section: Section| sections[section as usize].start as u32;
        let [valid, runs, firsts] = outline.bitmaps();
        let bitmap = |section, shape: BitmapShape| {
            let (bits, ones) = (shape.len as u32, shape.ones as u32);
            let mut bitmap = RankBitmap { start: start(section), bits, ones, ..Zeroable::zeroed() };
            // A list is Elias–Fano coded exactly if that makes it smaller.
            if shape.stored_len() < (BitmapShape { may_be_sparse: false, ..shape }).stored_len() {
                bitmap.low_bits = (bits / ones.min(bits - ones)).ilog2();
                bitmap.sparse_chunks = ((bits - 1) >> bitmap.low_bits) / CHUNK_BUCKETS as u32 + 1;
            }
            bitmap
        };
        let codec = match outline.codec {
            Codec::Packed => PACKED_CODEC,
            Codec::Edits => EDITS_CODEC,
            _ => CODED_CODEC,
        };
        Part {
            data: self.start as u64,
            offset: self.offset,
            table_len: outline.table_len as u32,
            codes: start(Section::Codes),
            groups: start(Section::Groups),
            planes: start(Section::Planes),
            stripes: start(Section::Stripes),
            indices: start(Section::Indices),
            index_width: index_width(outline.values) as u32,
            values: outline.values as u32,
            index_groups: outline.index_planes.map_or(0, |_| start(Section::IndexGroups)),
            codec: codec as u32,
            stripe_log: stripe_values(outline).ilog2(),
            blocks: start(Section::Blocks),
            misfits: start(Section::Misfits),
            misfit_bytes: start(Section::MisfitBytes),
            misfit_count: outline.misfits as u32,
            valid: bitmap(Section::Valid, valid),
            runs: bitmap(Section::Runs, runs),
            firsts: bitmap(Section::Firsts, firsts),
            ..Zeroable::zeroed()
        }
    }
}

/// The values in each stripe of a part, where a block of edits counts as a stripe.
fn stripe_values(outline: &Outline) -> usize {
    if outline.codec == Codec::Edits { outline.block_values } else { STRIPE_VALUES }
}

/// The sums and maxima over some consecutive parts that calls are sized by.
#[derive(Clone, Copy, Default)]
pub struct Totals {
    pub rows: usize,
    pub nulls: usize,
    pub decoded_len: u64,
    pub stripes: usize,
    pub values: usize,
    pub values_len: u64,
    /// The codes that tables decode, which leaves out packed parts.
    pub code_len: u64,
    /// The entries from the first table that the parts use to the end of the last.
    pub first_entry: usize,
    pub entries: usize,
    /// The entries of the largest table.
    pub most_entries: usize,
    /// Whether some part is not direct, so that rows must be copied from its values.
    pub has_repeats: bool,
    /// Whether some part is packed, whether some is not, and whether some is of edits.
    pub has_packed: bool,
    pub has_codes: bool,
    pub has_edits: bool,
}

impl Totals {
    fn of(placed: &[PlacedPart], listed: &[Part]) -> Self {
        let tables = placed.iter().zip(listed).map(|(placed, listed)| {
            let first = listed.table.first_entry as usize;
            first..first + placed.table.entries()
        });
        let first_entry = tables.clone().map(|table| table.start).min().unwrap_or(0);
        let mut totals = Self {
            first_entry,
            entries: tables.clone().map(|table| table.end - first_entry).max().unwrap_or(0),
            most_entries: tables.map(|table| table.len()).max().unwrap_or(0),
            ..Self::default()
        };
        placed.iter().for_each(|part| totals.add(&part.outline));
        totals
    }

    fn add(&mut self, outline: &Outline) {
        self.rows += outline.rows;
        self.nulls += outline.rows - outline.valid;
        self.decoded_len += outline.decoded_len;
        self.stripes += outline.values.div_ceil(stripe_values(outline));
        self.values += outline.values;
        self.values_len += outline.values_len as u64;
        match outline.codec {
            Codec::Packed => self.has_packed = true,
            codec => {
                self.code_len += outline.code_len as u64;
                self.has_codes = true;
                self.has_edits |= codec == Codec::Edits;
            }
        }
        self.has_repeats |= !outline.is_direct();
    }

    /// Whether each row is the value of its own number.
    pub fn rows_are_values(&self) -> bool {
        !self.has_repeats && self.nulls == 0
    }

    /// Whether each value has codes of its own, which a lane can test or decode where they lie.
    pub fn are_values_coded(&self) -> bool {
        !self.has_packed && !self.has_edits
    }

    /// `part`, as the one that follows the parts with these totals.
    fn place(&self, part: Part) -> Part {
        Part {
            first_row: self.rows as u64,
            first_byte: self.decoded_len,
            first_stripe: self.stripes as u64,
            first_value: self.values as u64,
            first_value_byte: self.values_len,
            first_code: self.code_len,
            ..part
        }
    }
}

/// The parts of a column, as the host and the kernels each see them.
pub struct Directory {
    pub placed: Vec<PlacedPart>,
    pub totals: Totals,
    /// The host's copy of the kernels' parts, with their sentinel.
    listed: Vec<Part>,
    /// The symbols of all tables, their lengths, and then the parts.
    on_device: DeviceBuffer,
    /// What `prepare_parts` reads and writes in host memory: the parts, and then the [`Unevenness`] of each.
    exchange: Option<PinnedBuffer>,
    /// The greatest of those, once it has been asked for.
    unevenness: OnceLock<Unevenness>,
}

impl Directory {
    /// That of a column with no parts.
    pub fn new(gpu: Gpu) -> Self {
        Self {
            placed: Vec::new(),
            totals: Totals::default(),
            listed: Vec::new(),
            on_device: DeviceBuffer::empty(gpu),
            exchange: None,
            unevenness: OnceLock::new(),
        }
    }

    /// Leaves no parts, and keeps the memory.
    pub fn clear(&mut self) {
        (self.placed, self.totals, self.listed) = Default::default();
        self.unevenness = OnceLock::from(Unevenness::zeroed());
    }

    /// Queues the work that makes it the directory of `placed`, which lie in `data`.
    ///
    /// # Safety
    ///
    /// As [`DeviceStrings::adopt`](super::DeviceStrings::adopt).
    pub unsafe fn fill(
        &mut self,
        stream: Stream,
        done: &Completion,
        data: Loan,
        placed: Vec<PlacedPart>,
    ) -> Result<()> {
        self.clear();
        if placed.is_empty() {
            return Ok(());
        }
        let owners = placed.iter().enumerate().filter(|(number, part)| part.table.owner == *number);
        let entries: usize = owners.map(|(_, part)| part.table.entries()).sum();
        let parts_len = (placed.len() + 1) * size_of::<Part>();
        self.on_device.grow(stream, entries * ENTRY_LEN + parts_len)?;
        let listed = list(&placed, data.address, self.on_device.address(), entries)?;

        let exchange_len = parts_len + placed.len() * size_of::<Unevenness>();
        let kept = self.exchange.take().filter(|kept| kept.len() >= exchange_len);
        let mut exchange = kept.map_or_else(|| PinnedBuffer::new(done.gpu(), exchange_len), Ok)?;
        exchange.bytes_mut()?[..parts_len].copy_from_slice(bytemuck::cast_slice(&listed));
        let (host, device) = (exchange.slice_mut(..)?.loan(), self.on_device.slice_mut(..)?.loan());
        let params = PrepareParams {
            host_parts: host.address,
            parts: device.address + (entries * ENTRY_LEN) as u64,
            unevenness: host.address + parts_len as u64,
        };
        // SAFETY: the parts are sound, and the two buffers have the room that was laid out above.
        stream.queue(done, [data, host, device], || unsafe {
            stream.launch_groups(&PREPARE_PARTS, listed.len(), MAX_GROUP_THREADS, &params)
        })?;
        self.totals = Totals::of(&placed, &listed);
        (self.placed, self.listed, self.exchange) = (placed, listed, Some(exchange));
        self.unevenness = OnceLock::new();
        Ok(())
    }

    pub fn loan(&self) -> Result<Loan<'_>> {
        Ok(self.on_device.slice(..)?.loan())
    }

    /// The address of the first [`Part`].
    pub fn parts_address(&self) -> u64 {
        self.on_device.address() + (self.totals.entries * ENTRY_LEN) as u64
    }

    /// How long the longest value and stripe are. It waits if the device has yet to find that out.
    pub fn unevenness(&self) -> Result<Unevenness> {
        let (None, Some(exchange)) = (self.unevenness.get(), &self.exchange) else {
            return Ok(self.unevenness.get().copied().unwrap_or(Zeroable::zeroed()));
        };
        let of_parts = exchange.bytes()?[size_of_val(&self.listed[..])..]
            .chunks(size_of::<Unevenness>())
            .take(self.placed.len())
            .map(bytemuck::pod_read_unaligned);
        let greatest = of_parts.fold(Zeroable::zeroed(), Unevenness::max);
        Ok(*self.unevenness.get_or_init(|| greatest))
    }

    /// The parts that hold `rows`, and where in the first of them those start.
    pub fn parts_of(&self, rows: &Range<usize>) -> (Range<usize>, usize) {
        if rows.is_empty() {
            return (0..0, 0);
        }
        let starting_before = |row| self.listed.partition_point(|part| part.first_row < row as u64);
        let first = starting_before(rows.start + 1) - 1;
        (first..starting_before(rows.end), rows.start - self.listed[first].first_row as usize)
    }

    pub fn totals_of(&self, parts: Range<usize>) -> Totals {
        if parts.len() == self.placed.len() {
            return self.totals;
        }
        Totals::of(&self.placed[parts.clone()], &self.listed[parts])
    }

    /// Those `parts` and a sentinel, as a column of their own whose tables start at `first_entry`.
    pub fn relisted(
        &self,
        parts: Range<usize>,
        first_entry: usize,
    ) -> impl ExactSizeIterator<Item = Part> {
        let (mut before, end) = (Totals::default(), parts.end);
        (parts.start..end + 1).map(move |number| {
            if number == end {
                return before.place(Part::zeroed());
            }
            let mut part = before.place(self.listed[number]);
            part.table.first_entry -= first_entry as u64;
            before.add(&self.placed[number].outline);
            part
        })
    }
}

/// The kernels' form of `placed` and a sentinel, given the addresses of the column's `data` and of
/// its `tables`, which have that many `entries`.
fn list(placed: &[PlacedPart], data: u64, tables: u64, entries: usize) -> Result<Vec<Part>> {
    let mut listed = Vec::<Part>::new();
    reserve(&mut listed, placed.len() + 1)?;
    let (mut before, mut first_entry) = (Totals::default(), 0);
    for (number, placed) in placed.iter().enumerate() {
        let mut part = before.place(placed.layout());
        part.data += data;
        if placed.table.owner == number {
            part.owns_table = 1;
            part.table = PagedTable {
                symbols: tables + (first_entry * MAX_WIDE_LEN) as u64,
                lens: tables + (entries * MAX_WIDE_LEN + first_entry) as u64,
                first_entry: first_entry as u64,
                pages: placed.table.pages.into(),
                flip: if placed.outline.codec == Codec::Fsst { ESCAPE.into() } else { 0 },
            };
            first_entry += placed.table.entries();
        } else {
            part.table = listed[placed.table.owner].table;
        }
        before.add(&placed.outline);
        listed.push(part);
    }
    listed.push(before.place(Part::zeroed()));
    Ok(listed)
}
