//! Decodes and queries a column in device memory.

mod automaton;
mod launch;
mod layout;
mod new_rows;
mod selection;

use std::fmt;

use bytemuck::Zeroable;
use gfsst_core::{Error, Result, Stats};
use gfsst_strings::Predicate;

use self::automaton::Pattern;
use self::launch::{AfterSum, Task};
use self::layout::{ReadParams, ReadState};
pub(super) use self::new_rows::{NewRows, bitmap_len};
pub(super) use self::selection::Picker;
pub use self::selection::Selection;
use super::rows::Bitmap;
use crate::call::{Calls, Carver};
use crate::driver::Loan;
use crate::outcome::too_many_rows;
use crate::tables::Resident;
use crate::{DeviceRowsMut, DeviceSliceMut, DeviceStrings, Gpu, Queue, Stream};

/// A call's outcomes: its bytes, and its rows.
const OUTCOMES: usize = 2;
/// The state between calls.
const NO_FAULTS: ReadState = ReadState {
    first_bad_index: u64::MAX,
    first_bad_stripe: u64::MAX,
    first_bad_part: u64::MAX,
    count: 0,
};

/// A context that decodes and queries any [`DeviceStrings`] of its device, and leaves the results there.
///
/// Each call follows whatever is queued on its stream. After an error the outputs are unspecified and
/// the context stays usable. A context's calls run one after another, so give each stream its own.
///
/// A call that never waits has two [`Outcome`](crate::Outcome)s with the same status. Their lengths are
/// the `len` and the `rows` of its [`Extent`].
pub struct DeviceReader {
    pub(super) calls: Calls,
    state: Resident<ReadState>,
}

/// How much a [`DeviceReader`] has written.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Extent {
    /// The bytes of the decoded rows, or of the bitmap.
    pub len: usize,
    /// The rows that were decoded, or that match.
    pub rows: usize,
}

impl DeviceReader {
    /// Makes a context, which allocates as its calls need.
    ///
    /// # Errors
    ///
    /// Fails if the driver does.
    pub fn new(gpu: Gpu) -> Result<Self> {
        let calls = Calls::new(gpu)?;
        Ok(Self { state: Resident::new(&calls.done, NO_FAULTS), calls })
    }

    /// Decodes the rows of `selection` to `output`, which may have room for more.
    ///
    /// It is complete on return, after one wait. Text is not checked to be UTF-8.
    ///
    /// # Errors
    ///
    /// Rejects an index out of range, damaged codes, too few offsets, and an output with no validity
    /// for a column that has nulls. [`Error::OutputTooSmall`] and [`Error::OffsetOverflow`] give the
    /// length needed, so an output with no bytes asks for it.
    pub fn decode(
        &mut self,
        stream: Stream<'_>,
        strings: &DeviceStrings,
        selection: Selection<'_>,
        output: DeviceRowsMut<'_>,
    ) -> Result<Extent> {
        self.queue_decode(Queue::new(stream), strings, selection, output)?;
        self.result()
    }

    /// Writes a bit for each row to `mask`, which is set if `predicate` holds. It holds for no null row.
    ///
    /// It is complete on return, after one wait. Bad codes may go unnoticed in a row that is settled
    /// before them.
    ///
    /// # Errors
    ///
    /// Rejects damaged codes, too short a `mask`, and any predicate but `Equal`, `NotEqual`,
    /// `StartsWith`, `EndsWith`, `Contains` and `Like`.
    pub fn matches(
        &mut self,
        stream: Stream<'_>,
        strings: &DeviceStrings,
        predicate: Predicate<'_>,
        mask: DeviceSliceMut<'_>,
    ) -> Result<Extent> {
        self.queue_matches(Queue::new(stream), strings, predicate, mask)?;
        self.result()
    }

    /// Queues [`Self::decode`], and never waits.
    ///
    /// # Errors
    ///
    /// Those that the lengths of its arguments show. The others are in the outcomes, and in
    /// [`Self::result`].
    pub fn queue_decode(
        &mut self,
        queue: Queue<'_>,
        strings: &DeviceStrings,
        selection: Selection<'_>,
        output: DeviceRowsMut<'_>,
    ) -> Result<()> {
        let (room, output) = (output.0.room()?, output.0);
        let (task, rows) = plan(strings, selection, room);
        let params = ReadParams {
            rows: rows as u64,
            output: output.bytes.address,
            capacity: output.bytes.len as u64,
            offsets: output.offsets.offsets(),
            max_offset: output.offsets.max_offset(),
            bitmap: Bitmap::bits(output.validity).address,
            ..select(strings, selection)?
        };
        if rows > room {
            return Err(too_many_rows(rows as u64, room as u64));
        }
        match output.validity {
            Some(validity) => validity.check(rows)?,
            None if may_give_nulls(strings, selection) => {
                return Err(Error::InvalidArgument(
                    "rows may be null, and the output has no validity".into(),
                ));
            }
            None => {}
        }
        check_fits(&params)?;
        let loans = selection.loans().chain(output.loans());
        self.queue(&queue, strings, task, params, loans, &mut |_, _| Ok(()))
    }

    /// Queues [`Self::matches`], and never waits. [`Self::queue_decode`] can follow with its mask at once.
    ///
    /// # Errors
    ///
    /// As [`Self::queue_decode`].
    pub fn queue_matches(
        &mut self,
        queue: Queue<'_>,
        strings: &DeviceStrings,
        predicate: Predicate<'_>,
        mask: DeviceSliceMut<'_>,
    ) -> Result<()> {
        let params = ReadParams {
            rows: strings.len() as u64,
            bitmap: mask.address(),
            capacity: mask.len() as u64,
            max_offset: u64::MAX,
            known_len: strings.len().div_ceil(8) as u64,
            ..Zeroable::zeroed()
        };
        check_fits(&params)?;
        self.queue(
            &queue,
            strings,
            Task::Match(&Pattern::new(predicate)?),
            params,
            [mask.loan()].into_iter(),
            &mut |_, _| Ok(()),
        )
    }

    /// Waits for the last queued call, and returns how much it wrote.
    ///
    /// # Errors
    ///
    /// Those of [`Self::decode`] or [`Self::matches`], and if no call has been queued.
    pub fn result(&mut self) -> Result<Extent> {
        Ok(Extent { len: self.calls.result()?, rows: self.calls.outcomes()?[1].result()? })
    }

    /// The scratch that [`Self::queue_decode`] needs, for an output with room for `rows` rows. Saturates.
    pub fn decode_scratch_len(
        &self,
        strings: &DeviceStrings,
        selection: Selection<'_>,
        rows: usize,
    ) -> usize {
        let (task, rows) = plan(strings, selection, rows);
        self.scratch_len(strings, task, rows)
    }

    /// The scratch that [`Self::queue_matches`] needs.
    ///
    /// # Errors
    ///
    /// Rejects the predicates that [`Self::matches`] does.
    pub fn matches_scratch_len(
        &self,
        strings: &DeviceStrings,
        predicate: Predicate<'_>,
    ) -> Result<usize> {
        Ok(self.scratch_len(strings, Task::Match(&Pattern::new(predicate)?), strings.len()))
    }

    /// Where the last call spent its time, once it has been waited for.
    pub fn stats(&self) -> &Stats {
        self.calls.stats()
    }

    fn scratch_len(&self, strings: &DeviceStrings, task: Task, rows: usize) -> usize {
        let params = ReadParams { rows: rows as u64, ..Zeroable::zeroed() };
        Carver::measure(|carver| task.carve(self.calls.gpu, &strings.totals, carver, params))
    }

    /// `params` has the selection and the result, which is large enough, or which `after_sum` makes so.
    fn queue<'a>(
        &mut self,
        queue: &'a Queue,
        strings: &'a DeviceStrings,
        task: Task,
        params: ReadParams,
        loans: impl Iterator<Item = Loan<'a>> + Clone,
        after_sum: AfterSum,
    ) -> Result<()> {
        let ((parts, part_count), totals) = (strings.listed_parts(), &strings.totals);
        let mut has_begun = false;
        let queued = self.calls.queue(queue, OUTCOMES, loans.chain(strings.loans()?), |call| {
            has_begun = true;
            let params = ReadParams {
                reports: call.reports,
                state: self.state.address(call.stream)?,
                parts,
                part_count: part_count as u32,
                column_rows: totals.rows as u64,
                stripes: totals.stripes as u64,
                entries: totals.entries as u64,
                ..params
            };
            // SAFETY: the column and all that `params` names are lent to the call or waited for,
            // and the state outlasts the context's calls.
            unsafe { task.launch(call, totals, params, after_sum) }
        });
        if queued.is_err() && has_begun {
            // The kernel that clears the state may not have run.
            self.state.reset(NO_FAULTS);
        }
        queued
    }
}

/// The parameters that tell kernels which rows of `strings` are selected.
fn select(strings: &DeviceStrings, selection: Selection) -> Result<ReadParams> {
    let (mut params, validity) = (ReadParams::zeroed(), Bitmap::bits(selection.validity));
    match selection.picker {
        Picker::All => params.known_len = strings.decoded_len(),
        Picker::Indices(indices) => {
            (params.indices, params.index_validity) = (indices.offsets(), validity)
        }
        Picker::Mask(mask, len) => {
            mask.check(strings.len())?;
            if let Some(len) = len.filter(|&len| len != strings.len()) {
                let reason = format!("a mask of {len} bits for {} rows", strings.len());
                return Err(Error::InvalidArgument(reason));
            }
            (params.mask, params.mask_validity) = (Bitmap::bits(Some(mask)), validity);
        }
    }
    Ok(params)
}

/// The task for `selection`, and the most rows that it gives in an output with `room` for some.
fn plan(strings: &DeviceStrings, selection: Selection, room: usize) -> (Task<'static>, usize) {
    match selection.picker {
        Picker::All => (Task::Decode, strings.len()),
        Picker::Indices(indices) => (Task::Take, indices.count()),
        Picker::Mask(..) => (Task::Filter, room.min(strings.len())),
    }
}

fn may_give_nulls(strings: &DeviceStrings, selection: Selection) -> bool {
    strings.null_count() > 0
        || matches!(selection, Selection { picker: Picker::Indices(_), validity: Some(_) })
}

/// Fails unless the result has room for its `known_len`.
fn check_fits(params: &ReadParams) -> Result<()> {
    match params.known_len {
        needed if needed > params.max_offset => {
            Err(Error::OffsetOverflow { needed, limit: params.max_offset })
        }
        needed if needed > params.capacity => {
            Err(Error::OutputTooSmall { needed, available: params.capacity })
        }
        _ => Ok(()),
    }
}

impl fmt::Debug for DeviceReader {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("DeviceReader").field("gpu", &self.calls.gpu).finish_non_exhaustive()
    }
}
