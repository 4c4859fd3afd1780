//! Decodes and queries a column in device memory.
//!
//! - **Decoding.** FSST is treated as a wide table of one page, and goes through the inner loop of frames
//!   with symbols of 16 bytes. A wide table of 4,080 symbols takes 74 KB of shared memory. On a card with
//!   less than 97 KB a block, and for the largest tables, it is read through the cache instead.
//! - **Repeats.** Each distinct value is decoded once, to scratch, and then copied for each of its rows.
//! - **Gathering.** A lane decodes a row, and a warp a long, edited or packed one. Where many rows are
//!   wanted, all values are decoded and the rows copied.
//! - **Predicates.** Automata run on the codes. Edits, packed values, and values so long that one lane
//!   would hold up the card are decoded to scratch and tested there.
//!
//! Two things take one value at a time: a hash takes a warp, since XXH3 is a chain, and matching byte by
//! byte takes a lane.

mod automaton;
mod decode;
mod launch;
mod layout;
mod matches;
mod new_rows;
mod output;
mod program;
mod rows;
mod scope;
mod selection;

use std::fmt;

use gfsst_codec::stats::Stopwatch;
use gfsst_core::{Phase, Result, Stats};
use gfsst_strings::Predicate;

use self::launch::Launcher;
use self::layout::ReadState;
pub(super) use self::new_rows::{NewRows, bitmap_len};
pub use self::output::{DeviceMaskMut, DeviceRowsMut, Form};
use self::program::CompiledPredicate;
use self::scope::Scope;
pub(super) use self::selection::Picker;
pub use self::selection::Selection;
use crate::call::Calls;
use crate::common::tables::Resident;
use crate::driver::Loan;
use crate::{DeviceSliceMut, DeviceStrings, Gpu, Queue, Stream};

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
/// A call on repeats, lengths, hashes or many gathered rows, or a test of long or packed values, takes
/// scratch for the decoded values of the parts that it touches. On edits it takes twice that more, unless
/// it is for a few rows. [`Selection::within`] bounds that.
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
    /// The bytes of text that were decoded, or those of the mask.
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

    /// Decodes the rows of `selection` to `output`, in its [`Form`]. It may have room for more.
    ///
    /// It is complete on return, after one wait. Text is not checked to be UTF-8.
    ///
    /// # Errors
    ///
    /// Rejects an index out of range, damaged codes, too little room, and an output with no validity
    /// for a column that has nulls. [`OutputTooSmall`](crate::Error::OutputTooSmall) and
    /// [`OffsetOverflow`](crate::Error::OffsetOverflow) give the length needed, so an output with no bytes asks for it.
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
    /// The GPU tests every valid predicate that has no regular expression in it.
    ///
    /// ```
    /// use gfsst_gpu::DeviceReader;
    /// use gfsst_strings::Predicate;
    ///
    /// assert!(DeviceReader::supports(&Predicate::ILike("%gate%")));
    /// assert!(!DeviceReader::supports(&Predicate::Regex("gates?")));
    /// ```
    pub fn supports(predicate: &Predicate<'_>) -> bool {
        program::check(*predicate).is_ok()
    }

    /// Writes a bit for each row to `mask`, which is set if `predicate` holds.
    ///
    /// It is complete on return, after one wait. Bad codes may go unnoticed in a row whose earlier
    /// codes already decide the answer.
    ///
    /// # Errors
    ///
    /// [`Unsupported`](crate::Error::Unsupported) unless the GPU [`supports`](Self::supports) the predicate. Also rejects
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

    /// As [`Self::matches`], for only some rows, and to a mask of bits or of bytes.
    ///
    /// | `among` | `mask` gets an item for | Which is set if |
    /// |---|---|---|
    /// | A range | Each row of the range | The row passes |
    /// | A mask | Each row of that mask | The row is selected, and passes |
    /// | Indices | Each index | Its row passes. A null index is tested as a null row |
    ///
    /// # Errors
    ///
    /// As [`Self::matches`], and for an index or a range that is out of bounds.
    pub fn matches_among(
        &mut self,
        stream: Stream<'_>,
        strings: &DeviceStrings,
        predicate: Predicate<'_>,
        among: Selection<'_>,
        mask: DeviceMaskMut<'_>,
    ) -> Result<Extent> {
        self.queue_matches_among(Queue::new(stream), strings, predicate, among, mask)?;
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
        let scope = selection.scope(strings)?;
        let loans = selection.loans().chain(output.loans());
        let (form, output) = (output.form, output.check(&scope, &selection)?);
        self.queue(&queue, &scope, loans, |launcher| {
            // SAFETY: the selection and the output have passed their checks, and both are lent.
            unsafe { rows::launch(launcher, &selection, form, output, None) }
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
        let mask = DeviceMaskMut::bits(mask);
        self.queue_matches_among(queue, strings, predicate, Selection::ALL, mask)
    }

    /// Queues [`Self::matches_among`], and never waits.
    ///
    /// # Errors
    ///
    /// As [`Self::queue_decode`].
    pub fn queue_matches_among(
        &mut self,
        queue: Queue<'_>,
        strings: &DeviceStrings,
        predicate: Predicate<'_>,
        among: Selection<'_>,
        mask: DeviceMaskMut<'_>,
    ) -> Result<()> {
        let scope = among.scope(strings)?;
        mask.check(among.most_rows(&scope, usize::MAX))?;
        let predicate = CompiledPredicate::new(predicate)?;
        self.queue(&queue, &scope, among.loans().chain([mask.loan]), |launcher| {
            // SAFETY: the selection and the mask have passed their checks, and both are lent.
            unsafe { matches::launch(launcher, &predicate, &among, &mask) }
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

    /// The scratch that [`Self::queue_decode`] needs, for offsets with room for `rows` rows. Saturates.
    pub fn decode_scratch_len(
        &self,
        strings: &DeviceStrings,
        selection: Selection<'_>,
        rows: usize,
    ) -> usize {
        self.decode_scratch_len_as(strings, selection, rows, Form::Offsets)
    }

    /// As [`Self::decode_scratch_len`], for an output in any `form`.
    pub fn decode_scratch_len_as(
        &self,
        strings: &DeviceStrings,
        selection: Selection<'_>,
        rows: usize,
        form: Form,
    ) -> usize {
        // A call that is refused needs none.
        selection.scope(strings).map_or(0, |scope| {
            let rows = selection.most_rows(&scope, rows);
            scope.scratch_len(|carver| rows::carve(&scope, &selection, form, rows, carver))
        })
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
        self.matches_among_scratch_len(strings, predicate, Selection::ALL)
    }

    /// The scratch that [`Self::queue_matches_among`] needs.
    ///
    /// # Errors
    ///
    /// Rejects the predicates and the selections that [`Self::matches_among`] does.
    pub fn matches_among_scratch_len(
        &self,
        strings: &DeviceStrings,
        predicate: Predicate<'_>,
        among: Selection<'_>,
    ) -> Result<usize> {
        let (scope, predicate) = (among.scope(strings)?, CompiledPredicate::new(predicate)?);
        Ok(scope.scratch_len(|carver| matches::carve(&scope, &predicate, carver)))
    }

    /// Where the last call spent its time, once it has been waited for.
    pub fn stats(&self) -> &Stats {
        self.calls.stats()
    }

    /// Has `launch` queue the kernels of a call that borrows the column of `scope` and `loans`.
    fn queue<'a>(
        &mut self,
        queue: &'a Queue,
        scope: &'a Scope,
        loans: impl Iterator<Item = Loan<'a>> + Clone,
        launch: impl FnOnce(&mut Launcher) -> Result<()>,
    ) -> Result<()> {
        let loans = loans.chain(scope.strings.loans()?);
        let mut has_begun = false;
        let queued = self.calls.queue(queue, OUTCOMES, loans, |call| {
            has_begun = true;
            let state = self.state.address(call.stream)?;
            let mut launcher = Launcher::new(call, scope, state);
            Stopwatch::in_span(Phase::Decoding, || launch(&mut launcher))
        });
        if queued.is_err() && has_begun {
            // The last kernel resets the state for the next call, and it may not have been queued.
            self.state.reset(NO_FAULTS);
        }
        queued
    }
}

impl fmt::Debug for DeviceReader {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("DeviceReader").field("gpu", &self.calls.gpu).finish_non_exhaustive()
    }
}
