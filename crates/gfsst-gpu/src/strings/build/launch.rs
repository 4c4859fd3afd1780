//! Lays out the scratch of each step of building, and queues its kernels.

use std::hash::{BuildHasher, RandomState};

use bytemuck::Zeroable;
use gfsst_core::Result;
use gfsst_strings::backend::{MOST_HASHES, Sampling, bad_offset, long_row};

use super::kernels::*;
use super::layout::*;
use crate::call::Carver;
use crate::common::layout::{GROUP_THREADS, LaneSpan, SCAN_THREADS, SECTOR_LEN, WARP_LANES};
use crate::common::tables::Resident;
use crate::driver::{Allocation, Completion, Kernel, Mirror, Pinned};
use crate::strings::DeviceRows;
use crate::strings::directory::PlacedPart;
use crate::strings::rows::Bitmap;
use crate::{Gpu, Stream, tuning};

/// Bytes that one thread block of `fill_words` sets.
const FILL_LEN: usize = 16 << 10;

/// A builder's scratch memory. A step that is never needed allocates none.
pub struct Workspace {
    pub gpu: Gpu,
    params: BuildParams,
    /// The state of each part. The host changes it only after downloading it and waiting.
    drafts: Mirror<Draft>,
    fault: Pinned<Fault>,
    /// The check of the offsets writes its verdict only if they are bad, so this starts as zeros.
    checked: Resident<u64>,
    for_parts: Allocation,
    for_nulls: Allocation,
    for_guesses: Allocation,
    for_dictionaries: Allocation,
    for_codes: Allocation,
}

/// Queues the steps of building on one stream, while the input rows may be read.
pub struct Launcher<'a> {
    workspace: &'a mut Workspace,
    pub stream: Stream<'a>,
    /// An upper bound on the bytes in rows that are not null.
    kept_len: usize,
    /// An upper bound on the bytes that must be copied because null rows among them have bytes.
    moved_len: usize,
}

impl Workspace {
    pub fn new(done: &Completion) -> Self {
        let seeds = [0, 1].map(|number| RandomState::new().hash_one(number));
        Self {
            gpu: done.gpu(),
            params: BuildParams { seeds, ..Zeroable::zeroed() },
            drafts: Mirror::new(done),
            fault: Pinned::new(done),
            checked: Resident::new(done, 0),
            for_parts: Allocation::new(done),
            for_nulls: Allocation::new(done),
            for_guesses: Allocation::new(done),
            for_dictionaries: Allocation::new(done),
            for_codes: Allocation::new(done),
        }
    }

    /// Starts on `rows`, of which there are `count`.
    ///
    /// # Safety
    ///
    /// `rows` must have at least one offset, and stay readable until all work that the launcher queues
    /// has ended. That work must be ordered after any earlier work on this workspace.
    pub unsafe fn open<'a>(
        &'a mut self,
        stream: Stream<'a>,
        rows: DeviceRows,
        count: usize,
    ) -> Launcher<'a> {
        self.params = BuildParams {
            input: rows.bytes.address,
            input_len: rows.bytes.len as u64,
            offsets: rows.offsets.offsets(),
            validity: Bitmap::bits(rows.validity),
            rows: count as u64,
            call: self.params.call + 1,
            seeds: self.params.seeds,
            ..Zeroable::zeroed()
        };
        Launcher { workspace: self, stream, kept_len: rows.bytes.len, moved_len: rows.bytes.len }
    }

    /// The parts as of the last download, which must have been waited for, or the fault in their rows.
    pub fn drafts(&self) -> Result<&[Draft]> {
        let Fault { kind, index, value } = self.fault[0];
        let count = self.drafts.partition_point(|draft| draft.rows > 0);
        match kind as usize {
            BAD_OFFSET => {
                Err(bad_offset(index as usize, value as i64, self.params.input_len as usize))
            }
            LONG_ROW => Err(long_row(index)),
            _ => Ok(&self.drafts[..count]),
        }
    }

    /// Queues the writing of each encoded part to its place in `data`, if it has one.
    ///
    /// # Safety
    ///
    /// The places must be writable until that has ended, and their outlines those of the drafts.
    pub unsafe fn write<'p>(
        &mut self,
        stream: Stream,
        data: u64,
        places: impl Iterator<Item = Option<&'p PlacedPart>>,
    ) -> Result<()> {
        for (draft, place) in self.drafts.iter_mut().zip(places) {
            draft.target = Zeroable::zeroed();
            if let Some(place) = place {
                (draft.target, draft.data_len) = (place.layout(), place.outline.data_len() as u64);
                draft.target.data += data;
            }
        }
        // These kernels read only scratch, so the input rows may be gone.
        let launcher = Launcher { workspace: self, stream, kept_len: 0, moved_len: 0 };
        launcher.send()?;
        launcher.by_batch(&START_PARTS)?;
        launcher.by_span(&WRITE_CODES)?;
        launcher.by_split_batch(&WRITE_BATCHES)
    }
}

impl Launcher<'_> {
    /// Checks the offsets and cuts the rows into parts, which start with `job` if they have at least
    /// `least_len_for_job` bytes. Smaller ones start with plain values.
    pub fn cut(&mut self, job: Job, least_len_for_job: usize) -> Result<()> {
        let Workspace { gpu, params: p, drafts, fault, checked, for_parts, .. } =
            &mut *self.workspace;
        let rows = p.rows as usize;
        // A part that was not ended by its row count holds, with the next, over `PART_LEN` bytes.
        let parts = rows.min(self.kept_len / (PART_LEN / 2) + rows / PART_ROWS + 1);
        let batches = rows / BATCH_ROWS + parts + 1;
        drafts.resize(self.stream, parts + 1)?;
        fault.resize(1)?;
        let checked = checked.address(self.stream)?;
        *p = Carver::within(self.stream, for_parts, |carver| BuildParams {
            job,
            least_len_for_job: least_len_for_job as u32,
            fault: fault.address(0),
            drafts: drafts.address(0),
            draft_count: parts as u32 + 1,
            batches: batches as u32,
            split_log: tuning::batch_split_log(*gpu, batches, BATCH_STEPS),
            checked,
            kept_lens: carver.take::<u64>(batches),
            tallies: carver.take::<[Tally; TALLIES]>(batches),
            words: carver.take::<[[u32; BATCH_STEPS]; PLANES]>(batches),
            stripes: carver.take::<u32>(batches),
            extremes: carver.take::<ExtremeIndices>(batches),
            ends: carver.take::<u32>(rows + parts),
            ..*p
        })?;
        let warps = tuning::offset_checking_warps(p.rows);
        // SAFETY: the offsets are lent, and the state is ours.
        unsafe { self.stream.launch(&CHECK_INPUT_OFFSETS, warps, p) }?;
        if self.has_validity() {
            self.by_batch(&SUM_KEPT_BYTES)?;
        }
        self.by_group(&CUT_PARTS, 1)
    }

    pub fn has_validity(&self) -> bool {
        self.workspace.params.validity.address != 0
    }

    /// Leaves each part's text with only its rows that are not null.
    pub fn drop_nulls(&mut self) -> Result<()> {
        let places = self.places();
        let Workspace { params: p, for_nulls, .. } = &mut *self.workspace;
        (p.text_bytes, p.text_offsets) = Carver::within(self.stream, for_nulls, |carver| {
            (carver.take::<u8>(self.moved_len), carver.take::<u32>(places))
        })?;
        self.by_batch(&MARK_VALID_ROWS)?;
        self.by_group(&SUM_VALID_ROWS, self.draft_count())?;
        self.by_split_batch(&SELECT_VALID_ROWS)
    }

    /// Estimates the repeats of each part that has a sampling, by counting the distinct hashes of its rows.
    pub fn guess(&mut self, samplings: &[Option<Sampling>]) -> Result<()> {
        let Workspace { drafts, for_guesses, .. } = &mut *self.workspace;
        let mut len = 0;
        for (draft, sampling) in drafts.iter_mut().zip(samplings) {
            draft.guess = Zeroable::zeroed();
            let Some(Sampling { stride, highest, .. }) = *sampling else { continue };
            let slots = 2 * MOST_HASHES.min(draft.text.count as usize).next_power_of_two();
            (draft.guess.hashes, draft.guess.slot_mask) = (len as u64, slots as u32 - 1);
            (draft.guess.stride, draft.guess.highest) = (stride as u32, highest);
            len += slots * size_of::<u64>();
        }
        let hashes = for_guesses.reserve(self.stream, len)?;
        let guesses = drafts.iter_mut().zip(samplings).filter(|(_, sampling)| sampling.is_some());
        guesses.for_each(|(draft, _)| draft.guess.hashes += hashes);
        self.send()?;
        self.fill(hashes, len, 0)?;
        self.by_split_batch(&GUESS_REPEATS)
    }

    /// Makes the dictionary of each part that is `wanted`. Call it at most once for an input.
    pub fn find_repeats(&mut self, wanted: impl Iterator<Item = bool>) -> Result<()> {
        let places = self.places();
        let Workspace { params: p, drafts, for_dictionaries, .. } = &mut *self.workspace;
        *p = Carver::within(self.stream, for_dictionaries, |carver| BuildParams {
            dictionary_bytes: carver.take::<u8>(self.kept_len),
            dictionary_offsets: carver.take::<u32>(places),
            hash_slots: carver.take::<[u32; 2]>(places),
            row_slots: carver.take::<u32>(places),
            indices: carver.take::<u32>(places),
            ..*p
        })?;
        drafts.iter_mut().zip(wanted).for_each(|(draft, is)| draft.wants_dictionary = is.into());
        self.send()?;
        self.fill(self.workspace.params.hash_slots, places * size_of::<[u32; 2]>(), u32::MAX)?;
        self.by_split_batch(&HASH_ROWS)?;
        self.by_batch(&MARK_REPEATS)?;
        self.by_group(&SUM_REPEATS, 2 * self.draft_count())?;
        self.by_split_batch(&SELECT_DISTINCT_ROWS)
    }

    /// Gives each part its job, and returns the total work: a unit for each byte and each value.
    pub fn assign(&mut self, jobs: &[Job]) -> Result<usize> {
        let drafts = &mut self.workspace.drafts;
        let mut work = 0;
        for (draft, &job) in drafts.iter_mut().zip(jobs) {
            (draft.job, draft.first_work) = (job, work);
            let values = draft.values(job.has_dictionary != 0);
            work += u64::from(values.len) + u64::from(values.count) + PART_SWITCH_WORK as u64;
        }
        // Threads are assigned by units of work, so an empty last part still counts as one unit.
        work -= PART_SWITCH_WORK as u64 - 1;
        drafts[jobs.len()].first_work = work;
        self.send().map(|()| work as usize)
    }

    /// An upper bound on the work, for when the host has not seen the parts.
    pub fn most_work(&self) -> usize {
        self.kept_len.saturating_add(self.places())
    }

    /// Encodes every part as its job says, with tables that take `table_len` of shared memory.
    pub fn encode(&mut self, work: usize, table_len: usize) -> Result<()> {
        let parts = self.draft_count();
        let Workspace { gpu, params: p, for_codes, .. } = &mut *self.workspace;
        let most_warps = (tuning::shared_len(*gpu) - table_len) / RINGS_LEN;
        let (groups, warps) =
            tuning::value_encoders(*gpu, work, most_warps.min(MOST_ENCODING_WARPS));
        // A thread block makes one pass for each part that it meets.
        let lanes = (groups + parts) * warps * WARP_LANES;
        *p = Carver::within(self.stream, for_codes, |carver| BuildParams {
            slots: carver.take::<[u8; 2]>(self.kept_len.saturating_add(lanes * SECTOR_LEN / 2)),
            spans: carver.take::<LaneSpan>(lanes),
            warp_codes: carver.take::<u64>(lanes / WARP_LANES),
            encoding_groups: groups as u32,
            encoding_warps: warps as u32,
            ..*p
        })?;
        let (shape, shared_len) = ((groups, warps * WARP_LANES), warps * RINGS_LEN + table_len);
        // SAFETY: as in `by_batch`. Codes are at most twice their bytes.
        unsafe { self.stream.launch_with_shared(*gpu, &ENCODE_VALUES, shape, shared_len, p) }?;
        self.by_group(&SUM_CODES, self.draft_count())?;
        self.by_span(&PLACE_ENDS)?;
        self.by_batch(&MEASURE_LENGTHS)?;
        self.by_group(&SUM_PLANES, self.draft_count())
    }

    /// Queues the download of the drafts.
    pub fn fetch(&mut self) -> Result<()> {
        self.workspace.drafts.fetch(self.stream)
    }

    /// Downloads the drafts and waits for them. Later steps are sized by their counts.
    pub fn wait_for_drafts(&mut self) -> Result<&[Draft]> {
        self.fetch()?;
        self.stream.wait()?;
        let count = self.workspace.drafts()?.len();
        let Workspace { params, drafts, .. } = &mut *self.workspace;
        drafts.resize(self.stream, count + 1)?;
        params.draft_count = count as u32 + 1;
        self.kept_len = drafts[count].first_byte as usize;
        let last_moved = drafts.iter().rposition(|draft| draft.drops_bytes != 0);
        self.moved_len = last_moved.map_or(0, |last| drafts[last + 1].first_byte as usize);
        Ok(&drafts[..count])
    }

    fn send(&self) -> Result<()> {
        self.workspace.drafts.upload(self.stream, 0..self.draft_count())
    }

    fn draft_count(&self) -> usize {
        self.workspace.params.draft_count as usize
    }

    /// The length of an array with an entry for each row, and one more for each part.
    fn places(&self) -> usize {
        self.workspace.params.rows as usize + self.draft_count()
    }

    /// Sets the words in `len` bytes of scratch, which has room up to the next multiple of 16.
    fn fill(&self, address: u64, len: usize, word: u32) -> Result<()> {
        let params = FillParams { address, vectors: len.div_ceil(16) as u64, word: word.into() };
        let groups = len.div_ceil(FILL_LEN);
        // SAFETY: callers name the workspace's own memory.
        unsafe { self.stream.launch_groups(&FILL_WORDS, groups, GROUP_THREADS, &params) }
    }

    fn by_batch(&self, kernel: &Kernel<BuildParams>) -> Result<()> {
        let params = &self.workspace.params;
        // SAFETY: the rows are lent, parts have only offsets that were checked, and each step has
        // carved the scratch for its kernels. All of that outlasts the builder's calls.
        unsafe { self.stream.launch(kernel, params.batches as usize, params) }
    }

    fn by_split_batch(&self, kernel: &Kernel<BuildParams>) -> Result<()> {
        let params = &self.workspace.params;
        // SAFETY: as in `by_batch`.
        unsafe { self.stream.launch(kernel, (params.batches as usize) << params.split_log, params) }
    }

    /// Launches a warp for each thread of the encoder.
    fn by_span(&self, kernel: &Kernel<BuildParams>) -> Result<()> {
        let p = &self.workspace.params;
        let warps = (p.encoding_groups + p.draft_count - 1) as usize * p.encoding_warps as usize;
        // SAFETY: as in `by_batch`.
        unsafe { self.stream.launch(kernel, warps * WARP_LANES, p) }
    }

    fn by_group(&self, kernel: &Kernel<BuildParams>, groups: usize) -> Result<()> {
        // SAFETY: as in `by_batch`.
        unsafe { self.stream.launch_groups(kernel, groups, SCAN_THREADS, &self.workspace.params) }
    }
}

impl Draft {
    pub fn values(&self, has_dictionary: bool) -> Text {
        if has_dictionary { self.dictionary } else { self.text }
    }
}
