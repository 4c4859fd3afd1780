//! Queues the steps for a part's *shape*: edits, a packing, or the compact form of its map.
//!
//! The host does not learn which parts take which until all are encoded. So each step is queued for
//! all parts, and passes by those that do not need it.
//!
//! These steps take scratch of the rows' bytes, and ten bytes for each row. Forcing the codec `Edits`
//! doubles that copy and the encoder's scratch, since such scripts may be twice as long as their values.
//! Where a sample chose edits and the scripts come out longer than the values, the part is wide instead.

pub mod layout;

use gfsst_codec::edits::max_scripts_len;
use gfsst_core::Result;
use gfsst_strings::backend::{codec_of, has_quick_rows};
use gfsst_strings::{Codec, Options};

use self::layout::*;
use super::launch::{Launcher, Workspace, fill};
use super::layout::{BATCH_ROWS, BuildParams, Draft, FIRSTS, RUNS, VALID};
use crate::call::Carver;
use crate::common::layout::{GROUP_THREADS, GROUP_WARPS};
use crate::driver::{Kernel, Module, module};
use crate::strings::layout::MAX_BLOCK_VALUES;
use crate::{Stream, tuning};

static CHOICE: Module = module!("choose_shapes");
static FIND_PACKINGS: Kernel<BuildParams> = Kernel::new(&CHOICE, "find_packings");
static CHOOSE_SHAPES: Kernel<BuildParams> = Kernel::new(&CHOICE, "choose_shapes");

static SCRIPTS: Module = module!("write_scripts");
static SAMPLE_EDITS: Kernel<BuildParams> = Kernel::new(&SCRIPTS, "sample_edits");
static CHOOSE_BASES: Kernel<BuildParams> = Kernel::new(&SCRIPTS, "choose_bases");
static WRITE_SCRIPTS: Kernel<BuildParams> = Kernel::new(&SCRIPTS, "write_scripts");
static JOIN_SCRIPTS: Kernel<BuildParams> = Kernel::new(&SCRIPTS, "join_scripts");

static SYMBOLS: Module = module!("gather_symbols");
static FIT_VALUES: Kernel<BuildParams> = Kernel::new(&SYMBOLS, "fit_values");
static GATHER_SYMBOLS: Kernel<BuildParams> = Kernel::new(&SYMBOLS, "gather_symbols");

static MAP: Module = module!("index_groups");
static BOUND_INDEX_GROUPS: Kernel<BuildParams> = Kernel::new(&MAP, "bound_index_groups");
static SUM_INDEX_GROUPS: Kernel<BuildParams> = Kernel::new(&MAP, "sum_index_groups");

static WRITE: Module = module!("write_shapes");
static WRITE_SHAPES: Kernel<BuildParams> = Kernel::new(&WRITE, "write_shapes");

/// The bytes of a part for each thread block of `write_shapes`.
const WRITTEN_LEN: usize = 2 << 10;

/// The shape that `options` give each part's values, or [`SHAPE_OPEN`] if samples decide.
pub fn rule_of(options: &Options) -> usize {
    match codec_of(options) {
        Some(Codec::Edits) => SHAPE_EDITS,
        Some(Codec::Packed) => SHAPE_PACKED,
        None if !has_quick_rows(options) => SHAPE_OPEN,
        _ => SHAPE_NONE,
    }
}

impl Launcher<'_> {
    /// Samples each part for edits and for a packing, and takes those that need no comparison with
    /// FSST. The parts' values must have been chosen.
    pub fn sample_shapes(&mut self) -> Result<()> {
        let (drafts, coded_len) = (self.draft_count(), self.coded_len(self.kept_len));
        let (may_edit, may_pack) = (self.may_edit(), self.may_pack());
        let Workspace { params: p, for_shapes, .. } = &mut *self.workspace;
        let (rows, batches) = (p.rows as usize, p.batches as usize);
        let (edited_batches, packed_rows) =
            (if may_edit { batches } else { 0 }, if may_pack { rows } else { 0 });
        let blocks = edited_batches * (BATCH_ROWS / MIN_BLOCK_VALUES) + drafts;
        p.shaping = Carver::within(self.stream, for_shapes, |carver| ShapeScratch {
            packings: carver.take::<[Packing; 2]>(drafts - 1),
            batch_totals: carver.take::<BatchTotal>(batches),
            distances: carver.take::<[u8; BATCH_ROWS]>(edited_batches),
            strip_lens: carver.take::<[u32; BATCH_ROWS / STRIP_VALUES]>(edited_batches),
            reshaped: carver.take::<u8>(coded_len),
            script_starts: carver.take::<u32>(blocks),
            value_starts: carver.take::<u32>(blocks),
            misfit_entries: carver.take::<[u8; MISFIT_ENTRY_LEN]>(packed_rows),
            ..p.shaping
        })?;
        if may_edit {
            let totals = p.shaping.batch_totals;
            // SAFETY: that is the array just carved.
            unsafe { fill(self.stream, totals, batches * size_of::<BatchTotal>(), 0) }?;
            // A short part has a small sample, with about one line for this many values.
            let lines = (drafts * 8 + rows / 256).min((drafts - 1) * MOST_LINES);
            self.by_share(&SAMPLE_EDITS, lines, SAMPLING_THREADS)?;
        }
        self.by_group(&FIND_PACKINGS, drafts - 1)
    }

    /// Settles the shape of each part that is still open, whose rival must have been tried. It then
    /// writes the scripts of edits, and gathers the symbols of packed values.
    pub fn reshape(&mut self) -> Result<()> {
        let batches = self.workspace.params.batches as usize;
        if self.shape_rule() == SHAPE_OPEN {
            self.by_part(&CHOOSE_SHAPES)?;
        }
        if self.may_edit() {
            // Scripts wait to be joined where the codes will be.
            let staged_len = 2 * self.kept_len + SCRIPT_SLACK * self.places();
            let Workspace { params: p, for_codes, .. } = &mut *self.workspace;
            p.shaping.staged = for_codes.reserve(self.stream, staged_len)?;
            let pieces = |values: usize| batches * (BATCH_ROWS / values);
            self.by_share(&CHOOSE_BASES, pieces(MAX_BLOCK_VALUES), MAX_BLOCK_VALUES)?;
            self.by_share(&WRITE_SCRIPTS, pieces(GROUP_WARPS * STRIP_VALUES), GROUP_THREADS)?;
            self.by_share(&JOIN_SCRIPTS, batches, SHAPING_THREADS)?;
        }
        if self.may_pack() {
            self.by_share(&FIT_VALUES, batches, SHAPING_THREADS)?;
            self.by_share(&GATHER_SYMBOLS, batches, SHAPING_THREADS)?;
        }
        Ok(())
    }

    /// Measures the indices of each part that has kept its dictionary, as the compact map would store them.
    pub fn measure_maps(&mut self) -> Result<()> {
        let drafts = self.draft_count();
        let Workspace { params: p, for_index_groups, .. } = &mut *self.workspace;
        let groups = p.batches as usize * (BATCH_ROWS / GROUP_INDICES) + drafts;
        let len = groups.next_multiple_of(2) * size_of::<[u32; 2]>();
        p.shaping.index_groups = for_index_groups.reserve(self.stream, len)?;
        // SAFETY: that is the memory just reserved.
        unsafe { fill(self.stream, p.shaping.index_groups, len, 0) }?;
        self.by_split_batch(&BOUND_INDEX_GROUPS)?;
        self.by_group(&SUM_INDEX_GROUPS, drafts - 1)
    }

    /// Writes the sections that [`Workspace::place_shapes`] has found the parts to have, after all others.
    pub fn write_shapes(&self) -> Result<()> {
        let groups = self.workspace.drafts.iter().map(|draft| draft.shape.writing_groups as usize);
        self.by_share(&WRITE_SHAPES, groups.sum(), GROUP_THREADS)
    }

    /// An upper bound on the bytes that tables encode for values of `len`. Only scripts that the options
    /// ask for can be longer than their values.
    pub fn coded_len(&self, len: usize) -> usize {
        match self.shape_rule() {
            SHAPE_EDITS => max_scripts_len(self.places(), len),
            _ => len,
        }
    }

    fn shape_rule(&self) -> usize {
        self.workspace.params.rules.shape as usize
    }

    fn may_edit(&self) -> bool {
        let is_fast = self.workspace.params.rules.is_fast != 0;
        self.shape_rule() == SHAPE_EDITS || (self.shape_rule() == SHAPE_OPEN && !is_fast)
    }

    fn may_pack(&self) -> bool {
        matches!(self.shape_rule(), SHAPE_PACKED | SHAPE_OPEN)
    }

    /// Launches a kernel whose thread blocks take turns at pieces of work, of which there are about `pieces` at most.
    fn by_share(&self, kernel: &Kernel<BuildParams>, pieces: usize, threads: usize) -> Result<()> {
        let groups = tuning::sharing_groups(self.workspace.gpu, pieces, threads);
        // SAFETY: as in `by_batch`.
        unsafe { self.stream.launch_groups(kernel, groups, threads, &self.workspace.params) }
    }
}

impl Workspace {
    /// Tells each draft, whose target must have been set, how its shape is written.
    pub fn place_shapes(&mut self, stream: Stream) -> Result<()> {
        let len: usize = self.drafts.iter().flat_map(Draft::list_lens).sum();
        let mut next = if len == 0 { 0 } else { self.for_lists.reserve(stream, len)? };
        for draft in self.drafts.iter_mut() {
            let (first, lens) = (next, draft.list_lens());
            for (list, len) in draft.shape.lists.iter_mut().zip(lens) {
                *list = next;
                next += len as u64;
            }
            let has_shape = draft.shape.kind as usize != SHAPE_NONE
                || draft.target.index_groups != 0
                || next != first;
            if has_shape && draft.target.data != 0 {
                draft.shape.writing_groups = (draft.data_len as usize).div_ceil(WRITTEN_LEN) as u32;
            }
        }
        Ok(())
    }
}

impl Draft {
    /// The bytes in the plain list of each rank bitmap that is Elias–Fano coded, by the bitmap's kind.
    fn list_lens(&self) -> [usize; 3] {
        let mut lens = [0; 3];
        let target = &self.target;
        for (kind, bitmap) in [(VALID, target.valid), (RUNS, target.runs), (FIRSTS, target.firsts)]
        {
            if bitmap.sparse_chunks != 0 {
                lens[kind] = bitmap.ones.min(bitmap.bits - bitmap.ones) as usize * size_of::<u32>();
            }
        }
        lens
    }
}
