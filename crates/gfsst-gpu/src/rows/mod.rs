//! Columns in device memory, in the layout of Arrow and cuDF.

mod launch;
mod layout;

use std::fmt;

use bytemuck::Zeroable;
use gfsst_codec::table::codebook_of;
use gfsst_core::{Error, Result, Stats, SymbolTable};

use self::launch::Direction;
use self::layout::{RowsParams, RowsState};
use crate::call::{Calls, Carver};
use crate::common::layout::{DecodeTable, EncodeTable, SCRATCH_TOO_SMALL};
use crate::common::tables::Resident;
use crate::driver::Loan;
use crate::{DeviceOffset, DeviceSlice, DeviceSliceMut, Gpu, Queue, Stream};

/// A context that encodes and decodes columns in device memory under one table, so that any row
/// decodes alone. It writes the codes that the CPU writes.
///
/// A column is bytes, and one more offset than it has rows. Input offsets may start anywhere, as a
/// slice's do; output offsets start at zero. Validity is not its concern: a null is an empty row.
///
/// Each call follows whatever is queued on its stream. Encoding holds scratch of twice the input.
/// After an error the outputs are unspecified and the context stays usable.
pub struct DeviceRowCodec {
    calls: Calls,
    encode_table: Resident<EncodeTable>,
    decode_table: Resident<DecodeTable>,
    state: Resident<RowsState>,
    calls_made: u64,
    /// The most bytes that [`Self::encode`] has had to make room for.
    longest: usize,
}

/// A call's input and output, each as bytes and then offsets.
#[derive(Clone, Copy)]
struct Columns<'a>([Loan<'a>; 4]);

impl<'a> Columns<'a> {
    fn new<I: DeviceOffset, O: DeviceOffset>(
        input: DeviceSlice<'a>,
        input_offsets: DeviceSlice<'a, I>,
        output: DeviceSliceMut<'a>,
        output_offsets: DeviceSliceMut<'a, O>,
    ) -> Result<Self> {
        let (from, to) = (input_offsets.len(), output_offsets.len());
        if from == 0 || to != from {
            let reason = format!("{from} input and {to} output offsets");
            return Err(Error::InvalidArgument(reason + ", where both must be the rows plus one"));
        }
        Ok(Self([input.loan(), input_offsets.loan(), output.loan(), output_offsets.loan()]))
    }

    fn params(self) -> RowsParams {
        let [input, input_offsets, output, output_offsets] = self.0;
        RowsParams {
            input_offsets: input_offsets.offsets(),
            output_offsets: output_offsets.offsets(),
            input: input.address,
            input_len: input.len as u64,
            output: output.address,
            capacity: output.len as u64,
            max_offset: output_offsets.max_offset(),
            rows: (input_offsets.count() - 1) as u64,
            ..Zeroable::zeroed()
        }
    }
}

impl DeviceRowCodec {
    /// Makes a context for `table`, which may be any table.
    ///
    /// # Errors
    ///
    /// Fails if the driver does.
    pub fn new(gpu: Gpu, table: &SymbolTable) -> Result<Self> {
        let mut encode_table = EncodeTable::zeroed();
        encode_table.fill(codebook_of(table));
        let calls = Calls::new(gpu)?;
        Ok(Self {
            encode_table: Resident::new(&calls.done, encode_table),
            decode_table: Resident::new(&calls.done, DecodeTable::new(codebook_of(table))),
            state: Resident::new(&calls.done, RowsState::zeroed()),
            calls,
            calls_made: 0,
            longest: 0,
        })
    }

    /// The scratch that [`Self::queue_encode`] needs for `rows` rows in `len` bytes. Saturates.
    pub fn encode_scratch_len(&self, len: usize, rows: usize) -> usize {
        self.scratch_len(Direction::Encode, len, rows)
    }

    /// The scratch that [`Self::queue_decode`] needs for `len` codes. Saturates.
    pub fn decode_scratch_len(&self, len: usize) -> usize {
        self.scratch_len(Direction::Decode, len, 0)
    }

    /// Encodes each row of `bytes`, and returns the length of the codes: at most twice the rows'.
    ///
    /// It is complete on return, after one wait. Rows that are longer in all than `codes`, and than
    /// any before, take a second.
    ///
    /// # Errors
    ///
    /// Rejects offsets that fall or leave `bytes`, `code_offsets` of another length than `offsets`,
    /// and a result that is too long for `codes` or for the offset type.
    pub fn encode<I: DeviceOffset, O: DeviceOffset>(
        &mut self,
        stream: Stream<'_>,
        bytes: DeviceSlice<'_>,
        offsets: DeviceSlice<'_, I>,
        codes: DeviceSliceMut<'_>,
        code_offsets: DeviceSliceMut<'_, O>,
    ) -> Result<usize> {
        // The rows may be a small slice of `bytes`, which must not decide the scratch.
        let likely_len = bytes.len().min(codes.len().max(self.longest));
        let (queue, columns) =
            (Queue::new(stream), Columns::new(bytes, offsets, codes, code_offsets)?);
        self.queue(&queue, Direction::Encode, columns, likely_len)?;
        let outcome = self.calls.outcomes()?[0];
        if outcome.status as usize == SCRATCH_TOO_SMALL {
            self.queue(&queue, Direction::Encode, columns, outcome.len as usize)?;
            self.longest = outcome.len as usize;
        }
        self.result()
    }

    /// Decodes each row of `codes`, which may come from any FSST encoder, and returns the length.
    ///
    /// It is complete on return, after one wait.
    ///
    /// # Errors
    ///
    /// As [`Self::encode`], and rejects unknown codes and a row that ends after an escape marker.
    /// [`Error::OutputTooSmall`] gives the length needed, so an empty `bytes` asks for it.
    pub fn decode<I: DeviceOffset, O: DeviceOffset>(
        &mut self,
        stream: Stream<'_>,
        codes: DeviceSlice<'_>,
        code_offsets: DeviceSlice<'_, I>,
        bytes: DeviceSliceMut<'_>,
        offsets: DeviceSliceMut<'_, O>,
    ) -> Result<usize> {
        self.queue_decode(Queue::new(stream), codes, code_offsets, bytes, offsets)?;
        self.result()
    }

    /// Queues [`Self::encode`] as one job, and never waits. Its scratch is for all of `bytes`.
    ///
    /// # Errors
    ///
    /// Rejects memory that is not for this device or has the wrong length, and fails if memory runs
    /// out. Other errors are in the job's outcome, and in [`Self::result`].
    pub fn queue_encode<I: DeviceOffset, O: DeviceOffset>(
        &mut self,
        queue: Queue<'_>,
        bytes: DeviceSlice<'_>,
        offsets: DeviceSlice<'_, I>,
        codes: DeviceSliceMut<'_>,
        code_offsets: DeviceSliceMut<'_, O>,
    ) -> Result<()> {
        let columns = Columns::new(bytes, offsets, codes, code_offsets)?;
        self.queue(&queue, Direction::Encode, columns, bytes.len())
    }

    /// Queues [`Self::decode`] as one job, and never waits.
    ///
    /// The offsets say where the codes end, so it can follow [`Self::queue_encode`] at once.
    ///
    /// # Errors
    ///
    /// As [`Self::queue_encode`].
    pub fn queue_decode<I: DeviceOffset, O: DeviceOffset>(
        &mut self,
        queue: Queue<'_>,
        codes: DeviceSlice<'_>,
        code_offsets: DeviceSlice<'_, I>,
        bytes: DeviceSliceMut<'_>,
        offsets: DeviceSliceMut<'_, O>,
    ) -> Result<()> {
        let columns = Columns::new(codes, code_offsets, bytes, offsets)?;
        self.queue(&queue, Direction::Decode, columns, codes.len())
    }

    /// Waits for the last queued call, and returns the length of what it wrote.
    ///
    /// # Errors
    ///
    /// Those of [`Self::encode`] or [`Self::decode`], and if no call has been queued.
    pub fn result(&mut self) -> Result<usize> {
        self.calls.result()
    }

    /// Where the last call spent its time, once it has been waited for.
    pub fn stats(&self) -> &Stats {
        self.calls.stats()
    }

    fn scratch_len(&self, direction: Direction, len: usize, rows: usize) -> usize {
        let params = RowsParams { max_len: len as u64, rows: rows as u64, ..Zeroable::zeroed() };
        Carver::measure(|carver| direction.carve(self.calls.gpu, carver, params))
    }

    fn queue(
        &mut self,
        queue: &Queue,
        direction: Direction,
        columns: Columns,
        max_len: usize,
    ) -> Result<()> {
        self.calls_made += 1;
        self.calls.queue(queue, 1, columns.0.into_iter(), |call| {
            let params = RowsParams {
                reports: call.reports,
                max_len: max_len as u64,
                call: self.calls_made,
                table: match direction {
                    Direction::Encode => self.encode_table.address(call.stream)?,
                    Direction::Decode => self.decode_table.address(call.stream)?,
                },
                state: self.state.address(call.stream)?,
                ..columns.params()
            };
            // SAFETY: the columns are lent to the call, and the rest outlasts the context's calls.
            unsafe { direction.launch(call, params) }
        })
    }
}

impl fmt::Debug for DeviceRowCodec {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("DeviceRowCodec").field("gpu", &self.calls.gpu).finish_non_exhaustive()
    }
}
