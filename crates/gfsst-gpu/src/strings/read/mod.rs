//! Decodes and queries a column in device memory.

mod automaton;
mod decode;
mod gather;
mod launch;
mod layout;
mod matches;
mod new_rows;
mod selection;

use std::fmt;

use gfsst_codec::stats::Stopwatch;
use gfsst_core::{Error, Phase, Result, Stats};
use gfsst_strings::Predicate;

use self::automaton::Pattern;
use self::launch::Launcher;
use self::layout::{ReadState, RowsOutput, StringsView};
pub(super) use self::new_rows::{NewRows, bitmap_len};
pub(super) use self::selection::Picker;
pub use self::selection::Selection;
use super::rows::Bitmap;
use crate::call::outcome::too_many_rows;
use crate::call::{Calls, Carver};
use crate::common::tables::Resident;
use crate::driver::Loan;
use crate::{DeviceRowsMut, DeviceSliceMut, DeviceStrings, Gpu, Queue, Stream};

/// A call has two outcomes: one for the bytes of its result, and one for the rows.
const OUTCOMES: usize = 2;
/// What the kernels' state is between calls.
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

    /// Whether [`Self::matches`] can test `predicate`. It needs no GPU, so a planner can ask first.
    ///
    /// The GPU tests `Equal`, `NotEqual`, `StartsWith`, `EndsWith`, `Contains` and `Like`.
    ///
    /// ```
    /// use gfsst_gpu::DeviceReader;
    /// use gfsst_strings::Predicate;
    ///
    /// assert!(DeviceReader::supports(&Predicate::Like("%gate%")));
    /// assert!(!DeviceReader::supports(&Predicate::ILike("%gate%")));
    /// ```
    pub fn supports(predicate: &Predicate<'_>) -> bool {
        Pattern::exists_for(predicate)
    }

    /// Writes a bit for each row to `mask`, which is set if `predicate` holds. It holds for no null row.
    ///
    /// It is complete on return, after one wait. Bad codes may go unnoticed in a row whose earlier
    /// codes already decide the answer.
    ///
    /// # Errors
    ///
    /// [`Error::Unsupported`] unless the GPU [`supports`](Self::supports) the predicate. Also rejects
    /// damaged codes, and too short a `mask`.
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
    /// Only those that the host can tell from the lengths of the arguments. The others show in the
    /// outcomes, and in [`Self::result`].
    pub fn queue_decode(
        &mut self,
        queue: Queue<'_>,
        strings: &DeviceStrings,
        selection: Selection<'_>,
        output: DeviceRowsMut<'_>,
    ) -> Result<()> {
        let output = output.0;
        let room = output.room()?;
        selection.check(strings)?;
        let rows = selection.most_rows(strings, room);
        if rows > room {
            return Err(too_many_rows(rows as u64, room as u64));
        }
        match output.validity {
            Some(validity) => validity.check(rows)?,
            None if selection.may_give_nulls(strings) => {
                return Err(Error::InvalidArgument(
                    "rows may be null, and the output has no validity".into(),
                ));
            }
            None => {}
        }
        let loans = selection.loans().chain(output.loans());
        let output = RowsOutput {
            rows: rows as u64,
            bytes: output.bytes.address,
            capacity: output.bytes.len as u64,
            offsets: output.offsets.offsets(),
            max_offset: output.offsets.max_offset(),
            validity: Bitmap::bits(output.validity).address,
        };
        let needed = selection.known_len(strings);
        if needed > output.max_offset {
            return Err(Error::OffsetOverflow { needed, limit: output.max_offset });
        }
        check_capacity(needed, output.capacity)?;
        self.queue(&queue, strings, loans, |launcher| {
            // SAFETY: the selection and the output have passed their checks, and both are lent.
            unsafe { selection.launch(launcher, output, None) }
        })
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
        check_capacity(strings.len().div_ceil(8) as u64, mask.len() as u64)?;
        let pattern = Pattern::new(predicate)?;
        self.queue(&queue, strings, [mask.loan()].into_iter(), |launcher| {
            // SAFETY: the mask is long enough, and is lent.
            unsafe { matches::launch(launcher, &pattern, mask.address()) }
        })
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
        let (gpu, totals) = (self.calls.gpu, &strings.totals);
        let rows = selection.most_rows(strings, rows);
        match selection.picker {
            Picker::All => Carver::measure(|carver| decode::carve(gpu, totals, carver)),
            Picker::Indices(_) => Carver::measure(|carver| gather::carve(gpu, carver, rows)),
            Picker::Mask(..) => {
                Carver::measure(|carver| gather::carve_for_mask(gpu, totals, carver, rows))
            }
        }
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
        let pattern = Pattern::new(predicate)?;
        Ok(Carver::measure(|carver| matches::carve(&strings.totals, &pattern, carver)))
    }

    /// Where the last call spent its time, once it has been waited for.
    pub fn stats(&self) -> &Stats {
        self.calls.stats()
    }

    /// Has `launch` queue the kernels of a call that borrows `strings` and `loans`.
    fn queue<'a>(
        &mut self,
        queue: &'a Queue,
        strings: &'a DeviceStrings,
        loans: impl Iterator<Item = Loan<'a>> + Clone,
        launch: impl FnOnce(&mut Launcher) -> Result<()>,
    ) -> Result<()> {
        let totals = &strings.totals;
        let (parts, part_count) = strings.listed_parts();
        let column = StringsView {
            parts,
            rows: totals.rows as u64,
            stripes: totals.stripes as u64,
            part_count: part_count as u32,
            unused: 0,
        };
        let mut has_begun = false;
        let queued = self.calls.queue(queue, OUTCOMES, loans.chain(strings.loans()?), |call| {
            has_begun = true;
            let state = self.state.address(call.stream)?;
            let mut launcher = Launcher { call, totals, column, state, is_clock_started: false };
            Stopwatch::in_span(Phase::Decoding, || launch(&mut launcher))
        });
        if queued.is_err() && has_begun {
            // The last kernel resets the state for the next call, and it may not have been queued.
            self.state.reset(NO_FAULTS);
        }
        queued
    }
}

fn check_capacity(needed: u64, available: u64) -> Result<()> {
    if needed > available { Err(Error::OutputTooSmall { needed, available }) } else { Ok(()) }
}

impl fmt::Debug for DeviceReader {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("DeviceReader").field("gpu", &self.calls.gpu).finish_non_exhaustive()
    }
}
