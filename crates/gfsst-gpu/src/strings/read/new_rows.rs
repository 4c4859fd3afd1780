//! Decodes rows into new memory of exactly their size.
//!
//! Only the device can tell how many rows a mask selects, and how long selected rows are. So the call
//! stops after each kernel that adds one of those up, reads the sum, allocates, and goes on.

use gfsst_core::{Error, Result};

use super::launch::Task;
use super::layout::{ReadParams, Shares};
use super::{DeviceReader, Selection, may_give_nulls, plan, select};
use crate::call::Carver;
use crate::driver::Allocation;
use crate::layout::Offsets;
use crate::{DeviceBuffer, DeviceStrings, Queue, Stream};

/// cuDF reads bitmaps in words, and pads its own to this.
const BITMAP_PADDING: usize = 64;

/// Decoded rows in Arrow's layout. A buffer that is not needed is empty.
pub struct NewRows {
    pub validity: DeviceBuffer,
    pub offsets: DeviceBuffer,
    pub bytes: DeviceBuffer,
    /// The bytes in one offset.
    pub offset_size: usize,
    pub rows: usize,
    pub nulls: u64,
}

/// The bytes to allocate for a bit for each of `rows`.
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
        offset_sizes: &[usize],
    ) -> Result<NewRows> {
        let gpu = self.calls.gpu;
        let (task, rows) = plan(strings, selection, 0);
        let mut params = select(strings, selection)?;
        let mut output = Output {
            stream,
            strings,
            has_validity: may_give_nulls(strings, selection),
            offset_sizes,
            buffers: [(); 3].map(|()| DeviceBuffer::empty(gpu)),
        };
        output.fit_rows(&mut params, rows)?;
        if let Task::Decode = task {
            output.fit_bytes(&mut params, strings.decoded_len())?;
        }

        // The call's own scratch is laid out before a mask's rows are counted, and so has none for them.
        let mut row_scratch = Allocation::new(gpu);
        let mut after_sum = |params: &mut ReadParams, shares: Shares| match task {
            Task::Filter if shares.address == params.mask_shares.address => {
                output.fit_rows(params, read_sum(stream, shares)? as usize)?;
                let carve = |carver: &mut Carver| task.carve(gpu, &strings.totals, carver, *params);
                let carved = Carver::within(stream, &mut row_scratch, carve)?;
                *params = ReadParams { mask_shares: shares, ..carved };
                Ok(())
            }
            Task::Filter | Task::Take => output.fit_bytes(params, read_sum(stream, shares)?),
            Task::Decode | Task::Match(_) => Ok(()),
        };
        // The new memory is not lent to the call, which is safe because the wait follows at once.
        self.queue(&Queue::new(stream), strings, task, params, selection.loans(), &mut after_sum)?;
        let rows = self.result()?.rows;
        let [validity, offsets, bytes] = output.buffers;
        let (offset_size, nulls) = (offsets.len() / (rows + 1), self.calls.outcomes()?[1].count());
        Ok(NewRows { validity, offsets, bytes, offset_size, rows, nulls })
    }
}

/// Waits for the sum that follows `shares`.
fn read_sum(stream: Stream, shares: Shares) -> Result<u64> {
    let (mut sum, count) = ([0_u64], u64::from(shares.count));
    // SAFETY: the call's scratch has the sum there, and the wait follows at once.
    unsafe { stream.copy_to_host(&mut sum, shares.address + count * size_of::<u64>() as u64) }?;
    stream.wait().map(|()| sum[0])
}

/// The result's memory, which is allocated as its sizes become known.
struct Output<'a> {
    stream: Stream<'a>,
    strings: &'a DeviceStrings,
    has_validity: bool,
    offset_sizes: &'a [usize],
    /// The validity, the offsets and the bytes.
    buffers: [DeviceBuffer; 3],
}

impl Output<'_> {
    /// Makes room for the validity of `rows`, which the kernel that measures them writes.
    fn fit_rows(&mut self, params: &mut ReadParams, rows: usize) -> Result<()> {
        self.check_limit(rows, self.offset_sizes[0], params.known_len)?;
        let validity = &mut self.buffers[0];
        validity.grow(self.stream, if self.has_validity { bitmap_len(rows) } else { 0 })?;
        (params.rows, params.bitmap) = (rows as u64, validity.address());
        Ok(())
    }

    /// Makes room for the offsets of the rows, and for their `len` bytes.
    fn fit_bytes(&mut self, params: &mut ReadParams, len: u64) -> Result<()> {
        let max_offset = |size: usize| u64::MAX >> (65 - 8 * size);
        let Some(&size) = self.offset_sizes.iter().find(|&&size| len <= max_offset(size)) else {
            return Err(Error::OffsetOverflow { needed: len, limit: max_offset(size_of::<i32>()) });
        };
        let offsets_len = self.check_limit(params.rows as usize, size, len)?;
        let [_, offsets, bytes] = &mut self.buffers;
        offsets.grow(self.stream, offsets_len)?;
        bytes.grow(self.stream, len as usize)?;
        params.offsets = Offsets { address: offsets.address(), width: size as u32, unused: 0 };
        params.max_offset = max_offset(size);
        (params.output, params.capacity) = (bytes.address(), len);
        Ok(())
    }

    /// Returns the length of the offsets of `rows`, if those and `len` more bytes are within the limit.
    fn check_limit(&self, rows: usize, offset_size: usize, len: u64) -> Result<usize> {
        let offsets_len = (rows + 1).saturating_mul(offset_size);
        self.strings.check_limit(len.saturating_add(offsets_len as u64)).map(|()| offsets_len)
    }
}
