//! Lays out the scratch of each step of building, and queues its kernels.

use std::hash::{BuildHasher, RandomState};

use bytemuck::Zeroable;
use gfsst_core::{Level, Result};
use gfsst_strings::backend::{bad_offset, long_row};

use super::kernels::*;
use super::layout::*;
use super::long_rows::{COMPARE_LONG_ROWS, COPY_LONG_DISTINCT_ROWS, COPY_LONG_VALID_ROWS};
use super::wide::{WIDE_TABLE_LEN, WideTraining};
use crate::call::Carver;
use crate::common::layout::{
    EncodeTable, GROUP_THREADS, LaneSpan, SCAN_THREADS, SECTOR_LEN, WARP_LANES,
};
use crate::common::tables::Resident;
use crate::driver::{Allocation, Completion, Kernel, Mirror, Pinned};
use crate::strings::DeviceRows;
use crate::strings::directory::PlacedPart;
use crate::strings::rows::Bitmap;
use crate::train::ListedColumns;
use crate::{Gpu, Stream, tuning};

/// Bytes that one thread block of `fill_words` sets.
const FILL_LEN: usize = 16 << 10;

/// A builder's scratch memory. A step that is never needed allocates none.
pub struct Workspace {
    pub gpu: Gpu,
    pub params: BuildParams,
    /// The state of each part. The host changes it only after downloading it and waiting.
    pub drafts: Mirror<Draft>,
    fault: Pinned<Fault>,
    /// The check of the offsets writes only what it finds, so this starts as zeros.
    checked: Resident<[u64; 2]>,
    for_parts: Allocation,
    for_nulls: Allocation,
    pub for_long_rows: Allocation,
    for_guesses: Allocation,
    for_dictionaries: Allocation,
    for_fsst_tables: Allocation,
    for_wide_tables: Allocation,
    pub for_shapes: Allocation,
    pub for_index_groups: Allocation,
    pub for_lists: Allocation,
    /// Wide tables are trained here too, before there are any codes.
    pub for_codes: Allocation,
}

/// Queues the steps of building on one stream, while the input rows may be read.
pub struct Launcher<'a> {
    pub workspace: &'a mut Workspace,
    pub stream: Stream<'a>,
    /// An upper bound on the bytes in rows that are not null.
    pub kept_len: usize,
    /// An upper bound on the bytes that must be copied because null rows among them have bytes.
    moved_len: usize,
    fsst: ListedColumns,
    pub may_have_long_rows: bool,
}

impl Workspace {
    pub fn new(done: &Completion) -> Self {
        let seeds = [0, 1].map(|number| RandomState::new().hash_one(number));
        Self {
            gpu: done.gpu(),
            params: BuildParams { seeds, ..Zeroable::zeroed() },
            drafts: Mirror::new(done),
            fault: Pinned::new(done),
            checked: Resident::new(done, [0; 2]),
            for_parts: Allocation::new(done),
            for_nulls: Allocation::new(done),
            for_long_rows: Allocation::new(done),
            for_guesses: Allocation::new(done),
            for_dictionaries: Allocation::new(done),
            for_fsst_tables: Allocation::new(done),
            for_wide_tables: Allocation::new(done),
            for_shapes: Allocation::new(done),
            for_index_groups: Allocation::new(done),
            for_lists: Allocation::new(done),
            for_codes: Allocation::new(done),
        }
    }

    /// Starts on `rows`, of which there are `count`, under `rules`.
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
        rules: Rules,
    ) -> Launcher<'a> {
        self.params = BuildParams {
            input: rows.bytes.address,
            input_len: rows.bytes.len as u64,
            offsets: rows.offsets.offsets(),
            validity: Bitmap::bits(rows.validity),
            rows: count as u64,
            call: self.params.call + 1,
            seeds: self.params.seeds,
            rules,
            ..Zeroable::zeroed()
        };
        Launcher::new(self, stream, rows.bytes.len)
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
        self.place_shapes(stream)?;
        // These kernels read only scratch, so the input rows may be gone.
        let launcher = Launcher::new(self, stream, 0);
        launcher.send()?;
        launcher.by_batch(&START_PARTS)?;
        launcher.by_span(&WRITE_CODES)?;
        launcher.by_split_batch(&WRITE_BATCHES)?;
        launcher.write_shapes()
    }
}

impl<'a> Launcher<'a> {
    /// For rows with at most `len` bytes.
    fn new(workspace: &'a mut Workspace, stream: Stream<'a>, len: usize) -> Self {
        Self {
            workspace,
            stream,
            kept_len: len,
            moved_len: len,
            fsst: ListedColumns::default(),
            may_have_long_rows: true,
        }
    }

    /// Checks the offsets and cuts the rows into parts. They start with the job of the rules, or as plain
    /// values if they are too short for it.
    pub fn cut(&mut self) -> Result<()> {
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
        self.reserve_long_rows()?;
        self.by_batch(&MARK_VALID_ROWS)?;
        self.by_group(&SUM_VALID_ROWS, self.draft_count())?;
        self.by_split_batch(&SELECT_VALID_ROWS)?;
        self.by_chunk(&COPY_LONG_VALID_ROWS)
    }

    /// Marks the parts that want a dictionary. If it `estimates`, that goes by the distinct hashes of their rows.
    pub fn plan_dictionaries(&mut self, estimates: bool) -> Result<()> {
        if estimates {
            let Workspace { params: p, for_guesses, .. } = &mut *self.workspace;
            let slots = (4 * p.rows as usize).min((p.draft_count as usize - 1) * 2 * MOST_HASHES);
            p.guessed_hashes = for_guesses.reserve(self.stream, slots * size_of::<u64>())?;
            // SAFETY: that is the memory just reserved.
            unsafe { fill(self.stream, p.guessed_hashes, slots * size_of::<u64>(), 0) }?;
            self.by_split_batch(&GUESS_REPEATS)?;
        }
        self.by_part(&PLAN_DICTIONARIES)
    }

    /// Makes the dictionary of each part that wants one. Call it at most once for an input.
    pub fn find_repeats(&mut self) -> Result<()> {
        let places = self.places();
        let Workspace { params: p, for_dictionaries, .. } = &mut *self.workspace;
        *p = Carver::within(self.stream, for_dictionaries, |carver| BuildParams {
            dictionary_bytes: carver.take::<u8>(self.kept_len),
            dictionary_offsets: carver.take::<u32>(places),
            hash_slots: carver.take::<[u32; 2]>(places),
            row_slots: carver.take::<u32>(places),
            indices: carver.take::<u32>(places),
            ..*p
        })?;
        // SAFETY: that is the array just carved.
        unsafe { fill(self.stream, p.hash_slots, places * size_of::<[u32; 2]>(), u32::MAX) }?;
        self.hash_long_rows()?;
        self.by_split_batch(&HASH_ROWS)?;
        self.by_batch(&MARK_REPEATS)?;
        self.by_chunk(&COMPARE_LONG_ROWS)?;
        self.by_group(&SUM_REPEATS, 2 * self.draft_count())?;
        self.by_split_batch(&SELECT_DISTINCT_ROWS)?;
        self.by_chunk(&COPY_LONG_DISTINCT_ROWS)
    }

    /// Settles each part's values and its stage. Only if it `may_take_fsst` may the steps for FSST follow.
    /// This and the steps below need the parts to have been waited for, and at least one of them.
    pub fn choose_values(&mut self, may_take_fsst: bool) -> Result<()> {
        let parts = self.draft_count() - 1;
        let Workspace { params: p, for_fsst_tables, .. } = &mut *self.workspace;
        if may_take_fsst {
            let level = if p.rules.is_fast != 0 { Level::Fast } else { Level::Default };
            (self.fsst, p.fsst_records) = Carver::within(self.stream, for_fsst_tables, |carver| {
                let columns = ListedColumns::carve(carver, parts, level);
                (columns, carver.take::<[u8; FSST_RECORD_LEN]>(parts))
            })?;
            (p.fsst_columns, p.fsst_tables) = (self.fsst.columns, self.fsst.tables);
        }
        self.by_part(&CHOOSE_VALUES)
    }

    /// Trains an FSST table for each part that the last choice has listed for one.
    pub fn train_fsst(&self, level: Level) -> Result<()> {
        // SAFETY: as in `by_batch`. The choice has listed every part, with no rows if it needs no table.
        unsafe { self.fsst.queue(self.stream, level) }
    }

    /// Trains a wide table for each part whose stage asks for one. None has more than `longest` bytes.
    pub fn train_wide(&mut self, longest: usize) -> Result<()> {
        let parts = self.draft_count() - 1;
        let Workspace { params: p, for_wide_tables, for_codes, .. } = &mut *self.workspace;
        let tables = for_wide_tables.reserve(self.stream, parts * WIDE_TABLE_LEN)?;
        let training = WideTraining { drafts: p.drafts, parts, longest, tables, seeds: p.seeds };
        // SAFETY: as in `by_batch`.
        unsafe { training.queue(self.stream, for_codes) }
    }

    /// Measures the quickest FSST table of each part on a sample, if its stage is open.
    pub fn try_rival(&self) -> Result<()> {
        self.by_trial_slot(&TRY_RIVAL)
    }

    /// Measures the wide table of each part that tries one, on the same sample.
    pub fn try_wide(&self) -> Result<()> {
        self.by_trial_slot(&TRY_WIDE)
    }

    /// Chooses between each part's wide table and FSST, and lists the parts that take FSST.
    pub fn choose_table(&self) -> Result<()> {
        self.by_part(&CHOOSE_TABLE)
    }

    /// Has the parts that `are_plain` copy their values. Their drafts must have just been waited for.
    pub fn make_plain(&mut self, are_plain: impl Fn(&Draft) -> bool) -> Result<()> {
        for draft in self.workspace.drafts.iter_mut().filter(|draft| are_plain(draft)) {
            draft.job = Job { has_dictionary: draft.job.has_dictionary, ..Zeroable::zeroed() };
        }
        self.send()
    }

    /// Completes the jobs of the parts, and divides their work among the encoder's threads.
    pub fn assign_work(&self) -> Result<()> {
        self.by_group(&ASSIGN_WORK, self.draft_count())
    }

    /// Encodes every part as its job says.
    pub fn encode(&mut self) -> Result<()> {
        let parts = self.draft_count();
        // At most a unit for each byte and each value.
        let coded_len = self.coded_len(self.kept_len);
        let work = coded_len.saturating_add(self.places());
        let Workspace { gpu, params: p, for_codes, .. } = &mut *self.workspace;
        let shared_len = tuning::shared_len(*gpu);
        let most_warps = (shared_len - size_of::<EncodeTable>()) / RINGS_LEN;
        let (groups, warps) =
            tuning::value_encoders(*gpu, work, most_warps.min(MOST_ENCODING_WARPS));
        // A thread block makes one pass for each part that it meets.
        let lanes = (groups + parts) * warps * WARP_LANES;
        *p = Carver::within(self.stream, for_codes, |carver| BuildParams {
            slots: carver.take::<[u8; 2]>(coded_len.saturating_add(lanes * SECTOR_LEN / 2)),
            spans: carver.take::<LaneSpan>(lanes),
            warp_codes: carver.take::<u64>(lanes / WARP_LANES),
            encoding_groups: groups as u32,
            encoding_warps: warps as u32,
            shared_len: shared_len as u32,
            ..*p
        })?;
        let shape = (groups, warps * WARP_LANES);
        // SAFETY: as in `by_batch`. Codes are at most twice their bytes.
        unsafe { self.stream.launch_with_shared(*gpu, &ENCODE_VALUES, shape, shared_len, p) }?;
        self.by_group(&SUM_CODES, self.draft_count())?;
        self.by_span(&PLACE_ENDS)?;
        let p = &self.workspace.params;
        // SAFETY: as in `by_batch`.
        unsafe { self.stream.launch(&MEASURE_LENGTHS, 2 * p.batches as usize, p) }?;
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
        self.may_have_long_rows = drafts[0].has_long_rows != 0;
        let last_moved = drafts.iter().rposition(|draft| draft.drops_bytes != 0);
        self.moved_len = last_moved.map_or(0, |last| drafts[last + 1].first_byte as usize);
        Ok(&drafts[..count])
    }

    /// The parts as of the last wait.
    pub fn drafts(&self) -> Result<&[Draft]> {
        self.workspace.drafts()
    }

    fn send(&self) -> Result<()> {
        self.workspace.drafts.upload(self.stream, 0..self.draft_count())
    }

    pub fn draft_count(&self) -> usize {
        self.workspace.params.draft_count as usize
    }

    /// The length of an array with an entry for each row, and one more for each part.
    pub fn places(&self) -> usize {
        self.workspace.params.rows as usize + self.draft_count()
    }

    fn by_batch(&self, kernel: &Kernel<BuildParams>) -> Result<()> {
        let params = &self.workspace.params;
        // SAFETY: the rows are lent, parts have only offsets that were checked, and each step has
        // carved the scratch for its kernels. All of that outlasts the builder's calls.
        unsafe { self.stream.launch(kernel, params.batches as usize, params) }
    }

    pub fn by_split_batch(&self, kernel: &Kernel<BuildParams>) -> Result<()> {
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

    /// Launches a thread for each draft.
    pub fn by_part(&self, kernel: &Kernel<BuildParams>) -> Result<()> {
        let warps = self.draft_count().div_ceil(WARP_LANES);
        // SAFETY: as in `by_batch`.
        unsafe { self.stream.launch(kernel, warps, &self.workspace.params) }
    }

    /// Launches a thread block for each slot of the sample that a part's tables are compared on.
    fn by_trial_slot(&self, kernel: &Kernel<BuildParams>) -> Result<()> {
        let groups = (self.draft_count() - 1) * (TRIAL_LEN / SLOT_LEN);
        // SAFETY: as in `by_batch`.
        unsafe { self.stream.launch_groups(kernel, groups, GROUP_THREADS, &self.workspace.params) }
    }

    pub fn by_group(&self, kernel: &Kernel<BuildParams>, groups: usize) -> Result<()> {
        // SAFETY: as in `by_batch`.
        unsafe { self.stream.launch_groups(kernel, groups, SCAN_THREADS, &self.workspace.params) }
    }
}

/// Queues the setting of every word in the `len` bytes at `address`.
///
/// # Safety
///
/// They must be writable until that has ended, up to the next multiple of 16.
pub unsafe fn fill(stream: Stream, address: u64, len: usize, word: u32) -> Result<()> {
    let params = FillParams { address, vectors: len.div_ceil(16) as u64, word: word.into() };
    // SAFETY: the caller's promise.
    unsafe { stream.launch_groups(&FILL_WORDS, len.div_ceil(FILL_LEN), GROUP_THREADS, &params) }
}
