//! Loads a column from saved bytes in device memory.
//!
//! The data of the parts never leaves the device, which copies it, computes its checksums and checks
//! its layout. The host sizes every later call by what describes the data, so it reads that with the
//! CPU's own code: the index, and each part's head and table.

use std::io;
use std::ops::Range;

use gfsst_codec::memory::zeroed;
use gfsst_core::{Corruption, Error, Result};
use gfsst_strings::format::{Outline, PAGE_LEN, Section, ValueTable, outlines, part_offsets};
use gfsst_strings::{Codec, ReadAt, Strings};

use super::layout::{CHECKING_GROUPS, CheckParams, PartLimits, UncheckedPart};
use super::moves::{MODULE, Moves};
use crate::call::reserve;
use crate::common::layout::GROUP_THREADS;
use crate::common::transfer::Transfer;
use crate::driver::{Completion, Kernel, Loan, Mirror};
use crate::strings::directory::{PlacedPart, RecentTables, TableUse};
use crate::{DeviceSlice, DeviceStrings, Gpu, Stream};

static CHECK_LAYOUTS: Kernel<CheckParams> = Kernel::new(&MODULE, "check_layouts");

/// The last bytes that are fetched at once. They hold the index of a few dozen parts.
const TAIL_LEN: usize = 4 << 10;

/// Loading from device memory.
impl DeviceStrings {
    /// Loads a column from its `saved` form, at any alignment, after what is queued on `stream`.
    ///
    /// It makes the checks of [`Self::upload`]. It waits for the index and for the result of the
    /// checks, and then the column has its own copy of the data.
    ///
    /// # Errors
    ///
    /// Those that [`Strings::from_bytes`] and [`Self::upload`] give for the same bytes.
    pub fn load(gpu: Gpu, stream: Stream<'_>, saved: DeviceSlice<'_>) -> Result<Self> {
        stream.check(gpu)?;
        let (mut this, done, saved) = (Self::empty(gpu), Completion::new(gpu)?, saved.loan());
        let mut parts = stream.queue(&done, [saved], || {
            place_parts(&Strings::open(DeviceSource::new(gpu, stream, saved)?)?)
        })?;
        this.clear(stream, parts.iter().map(|part| part.outline.data_len()).sum())?;
        let data = this.data.slice_mut(..)?.loan();
        // SAFETY: both are lent. The records lie within the saved bytes, and the data has room for theirs.
        stream.queue(&done, [saved, data], || unsafe {
            copy_and_check(stream, &done, saved.address, data.address, &mut parts)
        })?;
        // SAFETY: the parts have been copied and checked.
        unsafe { this.adopt(stream, &done, parts) }?;
        Ok(this)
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
    tail: Vec<u8>,
}

impl DeviceSource {
    fn new(gpu: Gpu, stream: Stream, Loan { address, len, .. }: Loan) -> Result<Self> {
        let source = Self { gpu, stream: stream.as_raw() as usize, address, len, tail: Vec::new() };
        let mut tail = zeroed(len.min(TAIL_LEN) as u64)?;
        source.fill_at((len - tail.len()) as u64, &mut tail)?;
        Ok(Self { tail, ..source })
    }
}

impl ReadAt for DeviceSource {
    fn size(&self) -> io::Result<u64> {
        Ok(self.len as u64)
    }

    fn fill_at(&self, offset: u64, buffer: &mut [u8]) -> io::Result<()> {
        if offset.saturating_add(buffer.len() as u64) > self.len as u64 {
            return Err(io::ErrorKind::UnexpectedEof.into());
        }
        if let Some(start) = (offset as usize).checked_sub(self.len - self.tail.len()) {
            buffer.copy_from_slice(&self.tail[start..][..buffer.len()]);
            return Ok(());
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
    stream: Stream,
    done: &Completion,
    saved: u64,
    data: u64,
    parts: &mut [PlacedPart],
) -> Result<()> {
    let gpu = done.gpu();
    let (mut moves, mut transfer) = (Moves::new(done), Transfer::new(gpu));
    let mut checksums = Mirror::<u32>::new(gpu);
    checksums.resize(stream, parts.iter().map(|part| part.outline.page_count()).sum())?;
    let (mut unchecked, mut faults) = (Mirror::<UncheckedPart>::new(gpu), Mirror::<u32>::new(gpu));
    unchecked.resize(stream, parts.len())?;
    faults.resize(stream, parts.len())?;
    faults.fill(0);
    for (placed, unchecked) in parts.iter().zip(unchecked.iter_mut()) {
        let PlacedPart { outline, start, offset, .. } = placed;
        let (record, target) = (saved + offset, data + *start as u64);
        let sides = [record + outline.head_len() as u64, target];
        moves.add(outline, sides, checksums.address(moves.pages()))?;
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
        checksums.fetch(stream)?;
        faults.fetch(stream)?;
        transfer.gather(stream)?;
    }

    // Faults are reported in the order in which the CPU would meet them.
    let (mut staged, mut found, mut tables) =
        (transfer.staged(), checksums.iter(), RecentTables::default());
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
