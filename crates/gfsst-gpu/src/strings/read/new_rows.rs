//! Decodes rows into new memory of exactly their size.
//!
//! Only the device can tell how many rows a mask selects, and how long the selected rows are. So the
//! call waits after each kernel that adds one of those up, reads the total, allocates, and goes on.

use gfsst_core::{Error, Result};

use super::layout::{RowsOutput, WarpSums};
use super::scope::Scope;
use super::{DeviceReader, Form, Selection, rows};
use crate::call::Carver;
use crate::common::layout::Offsets;
use crate::driver::Allocation;
use crate::{DeviceBuffer, DeviceStrings, Queue, Stream};

/// cuDF reads bitmaps in words, and pads its own to a multiple of this many bytes.
const BITMAP_PADDING: usize = 64;

/// Decoded rows in Arrow's layout. A buffer that is not needed is empty.
pub struct NewRows {
    pub form: Form,
    pub validity: DeviceBuffer,
    pub items: DeviceBuffer,
    pub offsets: DeviceBuffer,
    pub bytes: DeviceBuffer,
    /// The bytes in one offset.
    pub offset_size: usize,
    pub rows: usize,
    pub nulls: u64,
}

/// The bytes to allocate for a bitmap of `rows` bits.
pub fn bitmap_len(rows: usize) -> usize {
    rows.div_ceil(8).next_multiple_of(BITMAP_PADDING)
}

impl DeviceReader {
    /// Decodes the rows of `selection`, with the first of `offset_sizes` that holds their length.
    ///
    /// It is complete on return.
    pub(in crate::strings) fn decode_to_new(
        &mut self,
        stream: Stream,
        strings: &DeviceStrings,
        selection: Selection,
        form: Form,
        offset_sizes: &[usize],
    ) -> Result<NewRows> {
        let scope = selection.scope(strings)?;
        form.check(&scope)?;
        let known_len = form.known_len(&scope, &selection);
        let gpu = self.calls.gpu;
        let mut allocator = RowsAllocator {
            stream,
            scope: &scope,
            form,
            has_validity: selection.may_give_nulls(&scope),
            offset_sizes,
            known_len: known_len.unwrap_or(0),
            items: DeviceBuffer::empty(gpu),
            validity: DeviceBuffer::empty(gpu),
            offsets: DeviceBuffer::empty(gpu),
            bytes: DeviceBuffer::empty(gpu),
            scratch: Allocation::new(gpu),
        };
        let mut output = form.output();
        allocator.allocate_rows(&mut output, selection.most_rows(&scope, 0))?;
        if let Some(len) = known_len {
            allocator.allocate_bytes(&mut output, len)?;
        }
        self.queue(&Queue::new(stream), &scope, selection.loans(), |launcher| {
            // SAFETY: the selection is checked and lent, and the allocator sizes the output. That
            // is not lent, but outlasts the call, as the wait follows at once.
            unsafe { rows::launch(launcher, &selection, form, output, Some(&mut allocator)) }
        })?;
        let rows = self.result()?.rows;
        let nulls = self.calls.outcomes()?[1].count();
        let RowsAllocator { validity, items, offsets, bytes, .. } = allocator;
        let offset_size = offsets.len() / form.offset_count(&scope, rows).max(1);
        Ok(NewRows { form, validity, items, offsets, bytes, offset_size, rows, nulls })
    }
}

/// Allocates the memory of a result as its sizes become known.
pub struct RowsAllocator<'a> {
    stream: Stream<'a>,
    scope: &'a Scope<'a>,
    form: Form,
    has_validity: bool,
    offset_sizes: &'a [usize],
    /// The length of the result if the host knows it, and otherwise zero.
    known_len: u64,
    items: DeviceBuffer,
    validity: DeviceBuffer,
    offsets: DeviceBuffer,
    bytes: DeviceBuffer,
    scratch: Allocation,
}

impl RowsAllocator<'_> {
    /// Waits for the scan of `sums`, and returns their total.
    pub fn wait_for_total(&self, sums: WarpSums) -> Result<u64> {
        let mut total = [0_u64];
        // SAFETY: the total is in the call's scratch, and the wait follows at once.
        unsafe { self.stream.copy_to_host(&mut total, sums.total().address) }?;
        self.stream.wait().map(|()| total[0])
    }

    /// Lays out scratch for the rows that a mask selects. The call's own scratch cannot hold it,
    /// because that was laid out before those rows were counted.
    pub fn scratch<T>(&mut self, carve: impl Fn(&mut Carver) -> T) -> Result<T> {
        Carver::within(self.stream, &mut self.scratch, carve)
    }

    /// Gives `output` that many `rows`, with their validity and any items of fixed size.
    pub fn allocate_rows(&mut self, output: &mut RowsOutput, rows: usize) -> Result<()> {
        self.check_limit(rows, self.offset_sizes[0], self.known_len)?;
        self.validity.grow(self.stream, if self.has_validity { bitmap_len(rows) } else { 0 })?;
        self.items.grow(self.stream, rows.saturating_mul(self.form.item_len()))?;
        output.items = self.items.address();
        output.rows = rows as u64;
        output.validity = self.validity.address();
        Ok(())
    }

    /// Gives `output` its offsets, and room for `len` bytes of text.
    pub fn allocate_bytes(&mut self, output: &mut RowsOutput, len: u64) -> Result<()> {
        let has_offsets = self.form.offset_count(self.scope, 0) > 0;
        let max_offset =
            |size: usize| if has_offsets { u64::MAX >> (65 - 8 * size) } else { u64::MAX };
        let Some(&size) = self.offset_sizes.iter().find(|&&size| len <= max_offset(size)) else {
            return Err(Error::OffsetOverflow { needed: len, limit: max_offset(size_of::<i32>()) });
        };
        let offsets_len = self.check_limit(output.rows as usize, size, len)?;
        self.offsets.grow(self.stream, offsets_len)?;
        self.bytes.grow(self.stream, len as usize)?;
        output.offsets = Offsets { address: self.offsets.address(), width: size as u32, unused: 0 };
        output.max_offset = max_offset(size);
        output.bytes = self.bytes.address();
        output.capacity = len;
        Ok(())
    }

    /// Fails if the items and offsets of `rows` and `len` more bytes are over the column's limit. Otherwise
    /// returns the length of those offsets.
    fn check_limit(&self, rows: usize, offset_size: usize, len: u64) -> Result<usize> {
        let offsets_len = self.form.offset_count(self.scope, rows).saturating_mul(offset_size);
        let fixed_len = offsets_len.saturating_add(rows.saturating_mul(self.form.item_len()));
        self.scope.strings.check_limit(len.saturating_add(fixed_len as u64)).map(|()| offsets_len)
    }
}
