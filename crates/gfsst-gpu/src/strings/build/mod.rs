//! Makes a [`DeviceStrings`] from rows in device memory.
//!
//! Kernels cut the rows into parts, choose each part's encoding, train its table and encode it, always
//! for all parts at once. `on_device.rs` has their order. The host only lays out the result.

mod kernels;
mod launch;
mod layout;
mod long_rows;
mod on_device;
mod on_host;
mod outline;
mod ready_table;
mod shapes;
mod wide;

use std::collections::HashMap;
use std::fmt;

use gfsst_core::{Error, Result};
use gfsst_strings::backend::{fixed_choice, join_constants};
use gfsst_strings::{Options, Strings};

use self::launch::Workspace;
use self::on_device::{Progress, queue_chosen, queue_fixed, rules_of};
use self::ready_table::ReadyTable;
use super::directory::{PlacedPart, TableUse};
use super::{DeviceRows, DeviceStrings};
use crate::driver::Completion;
use crate::{Gpu, Stream};

/// A context that encodes rows in device memory, to the bytes that [`Strings::encode`] gives them.
///
/// Below level best, rows stay on the device and the host sees only counts. The context keeps its
/// scratch: three times the rows' bytes, or twice with quick rows; once more for a dictionary; once
/// more if null rows have bytes; and a few megabytes for each table that it trains. It stays usable
/// after an error.
///
/// [`Strings::encode`]: gfsst_strings::Strings::encode
pub struct DeviceBuilder {
    done: Completion,
    workspace: Workspace,
    options: Options,
    ready: Option<ReadyTable>,
    queued: Option<Queued>,
}

/// A column that awaits [`DeviceBuilder::finish`].
enum Queued {
    Empty,
    OnDevice(Progress),
    OnHost(Strings),
}

impl DeviceBuilder {
    /// Makes a context for `options`, whose threads encode on the host at level best.
    ///
    /// # Errors
    ///
    /// Fails if the driver does.
    pub fn new(gpu: Gpu, options: &Options) -> Result<Self> {
        let done = Completion::new(gpu)?;
        let workspace = Workspace::new(&done);
        let ready = ReadyTable::of(&done, options);
        Ok(Self { done, workspace, options: options.clone(), ready, queued: None })
    }

    /// Encodes `rows`, after whatever is queued on `stream`. They are no longer needed on return.
    ///
    /// Below level best it waits three times, however many rows there are.
    ///
    /// # Errors
    ///
    /// [`Error::InvalidArgument`] if an offset is negative, falls or is past the bytes, if the validity
    /// is too short, or if a row is over 1 GiB. Also fails if memory runs out.
    pub fn encode(&mut self, stream: Stream<'_>, rows: DeviceRows<'_>) -> Result<DeviceStrings> {
        self.start(stream, rows, true)?;
        self.finish(stream)
    }

    /// As [`Self::encode`], but replaces `strings`, and allocates only if their memory is too small.
    ///
    /// # Errors
    ///
    /// As that, and if `strings` are on another device. Bad rows leave them as they were.
    pub fn encode_into(
        &mut self,
        stream: Stream<'_>,
        rows: DeviceRows<'_>,
        strings: &mut DeviceStrings,
    ) -> Result<()> {
        self.start(stream, rows, true)?;
        self.finish_into(stream, strings)
    }

    /// Queues the encoding of `rows`, in place of any that was not finished.
    ///
    /// It never waits if the options leave nothing to choose or train: no dictionary, and plain values
    /// or a ready wide table. Its scratch is then for all of the rows' buffer.
    ///
    /// # Errors
    ///
    /// As [`Self::encode`], though what only the device can see may show in [`Self::finish`].
    pub fn queue(&mut self, stream: Stream<'_>, rows: DeviceRows<'_>) -> Result<()> {
        self.start(stream, rows, false)
    }

    /// Waits for what was queued, which gives the column's size, and puts the column together.
    ///
    /// # Errors
    ///
    /// As [`Self::encode`], and if nothing has been queued.
    pub fn finish(&mut self, stream: Stream<'_>) -> Result<DeviceStrings> {
        let mut strings = DeviceStrings::empty(self.workspace.gpu);
        self.finish_into(stream, &mut strings).map(|()| strings)
    }

    fn start(&mut self, stream: Stream, rows: DeviceRows, may_wait: bool) -> Result<()> {
        let Self { done, workspace, options, ready, queued } = self;
        *queued = None;
        let count = rows.count()?;
        *queued = Some(stream.queue(done, rows.loans(), || {
            if rows.offsets.len == 0 {
                return Ok(Queued::Empty);
            }
            if on_host::is_needed(options) {
                // SAFETY: the rows are lent, and have `count` rows.
                let strings = unsafe { on_host::encode(stream, rows, count, options) };
                return strings.map(Queued::OnHost);
            }
            let rules =
                rules_of(options, ready.as_mut().map(|ready| ready.job(stream)).transpose()?);
            // SAFETY: the rows are lent until all that is queued here has ended.
            let mut launcher = unsafe { workspace.open(stream, rows, count, rules) };
            match fixed_choice(options) {
                Some(_) if !may_wait => queue_fixed(&mut launcher),
                _ => queue_chosen(&mut launcher, &rules),
            }
            .map(Queued::OnDevice)
        })?);
        Ok(())
    }

    fn finish_into(&mut self, stream: Stream, strings: &mut DeviceStrings) -> Result<()> {
        if strings.gpu() != self.workspace.gpu {
            return Err(Error::InvalidArgument("the strings are on another device".into()));
        }
        stream.check(self.workspace.gpu)?;
        let none = || Error::InvalidArgument("no rows have been queued".into());
        let progress = match self.queued.take().ok_or_else(none)? {
            Queued::Empty => None,
            Queued::OnDevice(progress) => Some(progress),
            Queued::OnHost(encoded) => {
                return self.done.wait_after(|| strings.replace_with(stream, &self.done, &encoded));
            }
        };
        if progress != Some(Progress::Arrived) {
            self.done.wait()?;
        }

        let (mut parts, mut places, mut len) = (Vec::<PlacedPart>::new(), Vec::new(), 0);
        let drafts = if progress.is_some() { self.workspace.drafts()? } else { &[] };
        // The first part with each table, by the table's address.
        let mut owners = HashMap::new();
        for draft in drafts {
            let outline = draft.outline();
            let is_same = || draft.continues_run != 0;
            let last = parts.last_mut();
            if last.is_some_and(|last| join_constants(&mut last.outline, &outline, is_same)) {
                places.push(None);
                continue;
            }
            places.push(Some(parts.len()));
            let owner = *owners.entry(draft.job.saved_table).or_insert(parts.len());
            let (table, start) = (TableUse { pages: draft.job.pages as u8, owner }, len);
            len += outline.data_len();
            parts.push(PlacedPart { outline, table, start, offset: 0 });
        }
        strings.clear(stream, len)?;
        strings.limit = u64::MAX;
        let data = strings.data.slice_mut(..)?.loan();
        stream.queue(&self.done, [data], || {
            if parts.is_empty() {
                return Ok(());
            }
            let placed = places.iter().map(|place| place.map(|place| &parts[place]));
            // SAFETY: the data is lent, and has room for parts with these outlines.
            unsafe { self.workspace.write(stream, data.address, placed) }
        })?;
        // SAFETY: the kernels write the layout that the CPU does.
        unsafe { strings.adopt(stream, &self.done, parts) }?;
        // This spares the column's first read a wait, unless the call has already had its three.
        if progress == Some(Progress::QueuedAgain) { Ok(()) } else { self.done.wait() }
    }
}

impl fmt::Debug for DeviceBuilder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("DeviceBuilder").field("gpu", &self.workspace.gpu).finish_non_exhaustive()
    }
}
