//! Makes a [`DeviceStrings`] from rows in device memory.
//!
//! Kernels cut the rows into parts, count and encode, always for all parts at once. The host makes
//! the choices between them, with the CPU's own code, and lays out the result.

mod choices;
mod download;
mod kernels;
mod known;
mod launch;
mod layout;
mod on_host;
mod tables;

use std::fmt;

use gfsst_core::{Error, Result};
use gfsst_strings::backend::{Way, fixed_choice, join_constants};
use gfsst_strings::format::ValueTable;
use gfsst_strings::{Options, Strings};

use self::choices::Chooser;
use self::known::Chosen;
use self::launch::Workspace;
use self::layout::COPY;
use super::directory::{PlacedPart, RecentTables};
use super::{DeviceRows, DeviceStrings};
use crate::driver::Completion;
use crate::{Gpu, Stream};

/// A context that encodes rows in device memory, to the bytes that [`Strings::encode`] gives them.
///
/// Rows stay on the device. The host sees counts, and the samples that wide tables are trained on.
/// The context keeps its scratch: twice the rows' bytes, once more for a dictionary, and once more if
/// null rows have bytes. It stays usable after an error.
///
/// [`Strings::encode`]: gfsst_strings::Strings::encode
pub struct DeviceBuilder {
    done: Completion,
    workspace: Workspace,
    chooser: Chooser,
    queued: Option<Queued>,
}

/// A column that awaits [`DeviceBuilder::finish`].
enum Queued {
    /// The choice for each part, or one choice for them all.
    OnDevice(Vec<Chosen>),
    OnHost(Strings),
}

impl DeviceBuilder {
    /// Makes a context for `options`, whose threads train tables on the host.
    ///
    /// # Errors
    ///
    /// Fails if the driver does, or the threads cannot be started.
    pub fn new(gpu: Gpu, options: &Options) -> Result<Self> {
        let done = Completion::new(gpu)?;
        let (workspace, chooser) = (Workspace::new(&done), Chooser::new(&done, options)?);
        Ok(Self { done, workspace, chooser, queued: None })
    }

    /// Encodes `rows`, after whatever is queued on `stream`. They are no longer needed on return.
    ///
    /// The launches and waits depend on how much the options leave to choose, and not on the rows' number.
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
        let Self { done, workspace, chooser, queued } = self;
        *queued = None;
        let (count, fixed) = (rows.count()?, fixed_choice(chooser.options()));
        *queued = Some(stream.queue(done, rows.loans(), || {
            if rows.offsets.len == 0 {
                return Ok(Queued::OnDevice(Vec::new()));
            }
            if on_host::is_needed(chooser.options()) {
                // SAFETY: the rows are lent, and have `count` rows.
                let strings = unsafe { on_host::encode(stream, rows, count, chooser.options()) };
                return strings.map(Queued::OnHost);
            }
            // SAFETY: the rows are lent until all that is queued here has ended.
            let mut launcher = unsafe { workspace.open(stream, rows, count) };
            match fixed {
                Some(choice) if !may_wait => chooser.queue_fixed(&mut launcher, choice),
                _ => chooser.queue_chosen(&mut launcher),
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
        let chosen = match self.queued.take().ok_or_else(none)? {
            Queued::OnDevice(chosen) => chosen,
            Queued::OnHost(encoded) => return strings.replace_with(stream, &self.done, &encoded),
        };
        self.done.wait()?;

        let (mut parts, mut places, mut len) = (Vec::<PlacedPart>::new(), Vec::new(), 0);
        let drafts = if chosen.is_empty() { &[] } else { self.workspace.drafts()? };
        let (plain, mut tables) = (self.chooser.plain(), RecentTables::default());
        for (number, draft) in drafts.iter().enumerate() {
            let mut chosen = &chosen[number.min(chosen.len() - 1)];
            if chosen.choice.way != Way::Plain && draft.job.method as usize == COPY {
                chosen = &plain;
            }
            let outline = chosen.outline_with_bounds(draft);
            let is_same = || draft.continues_run != 0;
            let last = parts.last_mut();
            if last.is_some_and(|last| join_constants(&mut last.outline, &outline, is_same)) {
                places.push(None);
                continue;
            }
            places.push(Some(parts.len()));
            let (table, start) =
                (tables.note(parts.len(), &ValueTable::Rows(chosen.table.table.clone())), len);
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
        self.done.wait()
    }
}

impl fmt::Debug for DeviceBuilder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("DeviceBuilder").field("gpu", &self.workspace.gpu).finish_non_exhaustive()
    }
}
