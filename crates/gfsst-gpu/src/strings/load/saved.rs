//! Loads a column from saved bytes in device memory, and saves it there.
//!
//! The data of the parts never leaves the device, which copies it, computes its checksums and checks
//! its layout. The host handles only what describes the data, with the CPU's own code: the index, and
//! each part's head and table.

use std::io;
use std::ops::Range;

use gfsst_core::{Corruption, Error, Result};
use gfsst_strings::format::{
    Outline, PAGE_LEN, Section, ValueTable, outlines, part_offsets, saved_without_data,
};
use gfsst_strings::{Codec, ReadAt, Strings};

use super::layout::{
    CHECKING_GROUPS, CheckParams, PagesParams, PartLimits, PartMove, UncheckedPart,
};
use crate::call::reserve;
use crate::common::layout::GROUP_THREADS;
use crate::common::transfer::{Transfer, copy_list, queue_copies};
use crate::driver::{Completion, Kernel, Mirror, Module, module};
use crate::strings::directory::{PlacedPart, RecentTables, TableUse};
use crate::{DeviceBuffer, DeviceSlice, DeviceSliceMut, DeviceStrings, Gpu, Stream};

static MODULE: Module = module!("move_parts");
static COPY_PAGES: Kernel<PagesParams> = Kernel::new(&MODULE, "copy_pages");
static CHECK_LAYOUTS: Kernel<CheckParams> = Kernel::new(&MODULE, "check_layouts");

/// The saved form in device memory.
impl DeviceStrings {
    /// Loads a column from its `saved` form, at any alignment, after what is queued on `stream`.
    ///
    /// It makes the checks of [`Self::upload`]. The column has its own copy of the data, and is complete on return.
    ///
    /// # Errors
    ///
    /// Those that [`Strings::from_bytes`] and [`Self::upload`] give for the same bytes.
    pub fn load(gpu: Gpu, stream: Stream<'_>, saved: DeviceSlice<'_>) -> Result<Self> {
        stream.check(gpu)?;
        let (mut this, done, saved) = (Self::empty(gpu), Completion::new(gpu)?, saved.loan());
        let source = DeviceSource {
            gpu,
            stream: stream.as_raw() as usize,
            address: saved.address,
            len: saved.len,
        };
        let mut parts = stream.queue(&done, [saved], || place_parts(&Strings::open(source)?))?;
        this.clear(stream, parts.iter().map(|part| part.outline.data_len()).sum())?;
        let data = this.data.slice_mut(..)?.loan();
        // SAFETY: both are lent. The records lie within the saved bytes, and the data has room for theirs.
        stream.queue(&done, [saved, data], || unsafe {
            copy_and_check(gpu, stream, saved.address, data.address, &mut parts)
        })?;
        // SAFETY: the parts have been copied and checked.
        done.wait_after(|| unsafe { this.adopt(stream, &done, parts) })?;
        Ok(this)
    }

    /// The length of the saved form.
    ///
    /// # Errors
    ///
    /// If memory runs out, or the column has more parts than a saved one can.
    pub fn saved_len(&self) -> Result<usize> {
        let data_len: usize = self.outlines().map(Outline::data_len).sum();
        Ok(data_len + saved_without_data(self.outlines(), std::iter::repeat(0))?.len())
    }

    /// Writes the saved form to new device memory. See [`Self::save_into`].
    ///
    /// # Errors
    ///
    /// As that method, and if device memory runs out.
    pub fn save(&self, stream: Stream<'_>) -> Result<DeviceBuffer> {
        let mut saved = DeviceBuffer::new_on(self.gpu(), stream, self.saved_len()?)?;
        self.save_into(stream, saved.slice_mut(..)?).map(|_| saved)
    }

    /// Writes the bytes that [`Strings::to_bytes`] would to the start of `output`, at any alignment,
    /// and returns their length. It follows what is queued on `stream`, and is complete on return.
    ///
    /// # Errors
    ///
    /// [`Error::OutputTooSmall`] if `output` is shorter than [`Self::saved_len`].
    pub fn save_into(&self, stream: Stream<'_>, output: DeviceSliceMut<'_>) -> Result<usize> {
        let (gpu, len) = (self.gpu(), self.saved_len()?);
        if len > output.len() {
            return Err(Error::OutputTooSmall {
                needed: len as u64,
                available: output.len() as u64,
            });
        }
        stream.check(gpu)?;
        let (data, output) = (self.data.slice(..)?.loan(), output.loan());
        let mut moves = Moves::new(gpu);
        let (mut heads, mut copies) = (Mirror::<u8>::new(gpu), Mirror::new(gpu));
        stream.queue(&Completion::new(gpu)?, [data, output], || {
            // Where each head, and then the index, lies among all of them and in the output.
            let (mut places, mut heads_len, mut offset) = (Vec::new(), 0, 0);
            reserve(&mut places, self.directory.placed.len() + 1)?;
            for PlacedPart { outline, start, .. } in &self.directory.placed {
                let head_len = outline.new_head_len();
                places.push((heads_len..heads_len + head_len, offset));
                moves.add(
                    outline,
                    data.address + *start as u64,
                    output.address + (offset + head_len) as u64,
                )?;
                (heads_len, offset) =
                    (heads_len + head_len, offset + head_len + outline.data_len());
            }
            places.push((heads_len..heads_len + len - offset, offset));
            // SAFETY: both sides are lent, and the output has room for the saved form.
            unsafe { moves.queue(stream, false) }?;
            stream.wait()?;

            let bytes = saved_without_data(self.outlines(), moves.checksums.iter().copied())?;
            let address = heads.send(stream, &bytes)?;
            let list: Vec<_> =
                places.into_iter().flat_map(|(head, to)| copy_list(address, head, to)).collect();
            // SAFETY: each range lies within the heads, and its place within the saved form.
            unsafe {
                queue_copies(stream, copies.send(stream, &list)?, list.len(), output.address)
            }?;
            stream.wait().map(|()| len)
        })
    }

    fn outlines(&self) -> impl Iterator<Item = &Outline> {
        self.directory.placed.iter().map(|part| &part.outline)
    }
}

/// Saved bytes in device memory, from which the CPU's reader takes the index.
///
/// It holds no borrow, so it must be dropped within the call that the bytes and the stream are lent to.
struct DeviceSource {
    gpu: Gpu,
    stream: usize,
    address: u64,
    len: usize,
}

impl ReadAt for DeviceSource {
    fn size(&self) -> io::Result<u64> {
        Ok(self.len as u64)
    }

    fn fill_at(&self, offset: u64, buffer: &mut [u8]) -> io::Result<()> {
        if offset.saturating_add(buffer.len() as u64) > self.len as u64 {
            return Err(io::ErrorKind::UnexpectedEof.into());
        }
        // SAFETY: the stream and the bytes outlast the source, the range lies within those, and the
        // wait follows at once.
        Ok(self.gpu.enter(|| unsafe {
            let stream = Stream::from_raw(self.stream as *mut _);
            stream.copy_to_host(buffer, self.address + offset).and_then(|()| stream.wait())
        })?)
    }

    fn needs_calling_thread(&self) -> bool {
        true
    }
}

/// Lays the parts of `opened` end to end. Their tables are not known yet.
fn place_parts(opened: &Strings) -> Result<Vec<PlacedPart>> {
    let (mut parts, mut start) = (Vec::new(), 0);
    reserve(&mut parts, outlines(opened).len())?;
    for (outline, offset) in outlines(opened).zip(part_offsets(opened)) {
        let table = TableUse { pages: 0, owner: parts.len() };
        parts.push(PlacedPart { outline: outline.clone(), table, start, offset });
        start += outline.data_len();
    }
    Ok(parts)
}

/// Copies the data of `parts` from the saved form to the column's, checks them, and notes their tables. It waits once.
///
/// # Safety
///
/// Each part's record must be readable at its offset from `saved`, and its place writable from `data`.
unsafe fn copy_and_check(
    gpu: Gpu,
    stream: Stream,
    saved: u64,
    data: u64,
    parts: &mut [PlacedPart],
) -> Result<()> {
    let (mut moves, mut transfer) = (Moves::new(gpu), Transfer::new(gpu));
    let (mut unchecked, mut faults) = (Mirror::<UncheckedPart>::new(gpu), Mirror::<u32>::new(gpu));
    unchecked.resize(stream, parts.len())?;
    faults.resize(stream, parts.len())?;
    faults.fill(0);
    for (placed, unchecked) in parts.iter().zip(unchecked.iter_mut()) {
        let PlacedPart { outline, start, offset, .. } = placed;
        let (record, target) = (saved + offset, data + *start as u64);
        moves.add(outline, record + outline.head_len() as u64, target)?;
        transfer.add(record, Some(0..outline.head_len()));
        // The table that is checked is the copy, which is the one that kernels will read.
        transfer.add(target, [0..outline.table_len, last_group_entry(outline)]);
        *unchecked = UncheckedPart { part: placed.layout(), limits: limits_of(outline) };
        unchecked.part.data = target;
    }
    unchecked.upload(stream, 0..parts.len())?;
    faults.upload(stream, 0..parts.len())?;
    let params = CheckParams { parts: unchecked.address(0), faults: faults.address(0) };
    // SAFETY: the caller's promise, and the check reads only within the sections of each part.
    unsafe {
        moves.queue(stream, true)?;
        stream.launch_groups(
            &CHECK_LAYOUTS,
            parts.len() * CHECKING_GROUPS,
            GROUP_THREADS,
            &params,
        )?;
        faults.fetch(stream)?;
        transfer.gather(stream)?;
    }

    // Faults are reported in the order in which the CPU would meet them.
    let (mut staged, mut found, mut tables) =
        (transfer.staged(), moves.checksums.iter(), RecentTables::default());
    for (number, PlacedPart { outline, table, offset, .. }) in parts.iter_mut().enumerate() {
        let corrupt = |offset, cause| Error::Corrupt { offset, cause };
        let (head, rest) = staged.split_at(outline.head_len());
        let (saved_table, rest) = rest.split_at(outline.table_len);
        let (last_entry, rest) = rest.split_at(last_group_entry(outline).len());
        staged = rest;
        let stated = outline.check_head(head, *offset)?;
        if let Some(page) =
            stated.iter().zip(&mut found).position(|(stated, found)| stated != found)
        {
            return Err(corrupt(
                *offset + (head.len() + page * PAGE_LEN) as u64,
                Corruption::BlockChecksum,
            ));
        }
        let loaded = ValueTable::from_bytes(outline.codec, saved_table)
            .ok_or(corrupt(*offset, Corruption::Table))?;
        *table = tables.note(number, &loaded);
        if faults[number] != 0 || !has_room_for_units(outline, &loaded, last_entry) {
            return Err(corrupt(*offset, Corruption::Offsets));
        }
    }
    Ok(())
}

/// Where the entry lies that says where the last group of values ends. Edits have none.
fn last_group_entry(outline: &Outline) -> Range<usize> {
    let groups = &outline.sections()[Section::Groups as usize];
    groups.end - groups.len().min(size_of::<[u32; 2]>())..groups.end
}

/// Whether the codes of a packed part hold all units, up to where the `last_entry` of its groups says that they end.
fn has_room_for_units(outline: &Outline, table: &ValueTable, last_entry: &[u8]) -> bool {
    let (ValueTable::Packed(packing), Some(&end)) = (table, last_entry.first_chunk()) else {
        return true;
    };
    let symbols = u32::from_le_bytes(end) as usize * packing.unit_len();
    outline.values == 0
        || symbols <= outline.values_len && packing.stream_len(symbols) <= outline.code_len as u64
}

fn limits_of(outline: &Outline) -> PartLimits {
    PartLimits {
        values_len: outline.values_len as u32,
        // The lengths of packed values count units, whose size only the table tells.
        lengths_end: if outline.codec == Codec::Packed {
            outline.values_len
        } else {
            outline.code_len
        } as u32,
        index_planes: outline.index_planes.unwrap_or(0) as u32,
        misfit_len: outline.misfit_len as u32,
        planes: outline.planes as u32,
        unused: 0,
    }
}

/// Copies of the data of parts, which also give the checksums of its pages.
struct Moves {
    list: Vec<PartMove>,
    pages: usize,
    on_device: Mirror<PartMove>,
    /// Complete once the stream has been waited for.
    checksums: Mirror<u32>,
}

impl Moves {
    fn new(gpu: Gpu) -> Self {
        Self {
            list: Vec::new(),
            pages: 0,
            on_device: Mirror::new(gpu),
            checksums: Mirror::new(gpu),
        }
    }

    fn add(&mut self, outline: &Outline, from: u64, to: u64) -> Result<()> {
        reserve(&mut self.list, 1)?;
        self.list.push(PartMove {
            from,
            to,
            len: outline.data_len() as u64,
            first_page: self.pages as u64,
        });
        self.pages += outline.page_count();
        Ok(())
    }

    /// # Safety
    ///
    /// Both sides of each move must be lent to the call, which must wait before it drops `self`.
    unsafe fn queue(&mut self, stream: Stream, is_loading: bool) -> Result<()> {
        self.checksums.resize(stream, self.pages)?;
        let params = PagesParams {
            moves: self.on_device.send(stream, &self.list)?,
            pages: self.pages as u64,
            checksums: self.checksums.address(0),
            move_count: self.list.len() as u32,
            is_loading: is_loading.into(),
        };
        // SAFETY: the caller's promise, and there is room for a checksum for each page.
        unsafe { stream.launch(&COPY_PAGES, self.pages, &params) }?;
        self.checksums.fetch(stream)
    }
}
