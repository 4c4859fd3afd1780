//! Queues the two kernels that decompress any number of files.

use gfsst_codec::geometry::BLOCK_LEN;
use gfsst_codec::stats::Stopwatch;
use gfsst_core::{Error, Phase, Result};

use super::layout::{
    DecompressParams, File, FileJob, Leg, MAX_LEGS, SPARE_STRETCHES, STRETCH_LEN, Stretch,
};
use crate::call::{Call, Carver};
use crate::common::layout::{GROUP_THREADS, Stamps, WARP_LANES};
use crate::driver::{Kernel, Module, module};
use crate::tuning;

static LIST: Module = module!("list_records");
static LIST_RECORDS: Kernel<DecompressParams> = Kernel::new(&LIST, "list_records");
static DECODE: Module = module!("decompress");
static DECODE_BLOCKS: Kernel<DecompressParams> = Kernel::new(&DECODE, "decode_blocks");

/// Kernels number files and groups in 31 bits.
const MAX_GROUPS: usize = 1 << 30;

/// A file, and the room for its contents.
#[derive(Clone, Copy)]
pub struct FileBuffers {
    pub input: u64,
    pub len: usize,
    pub output: u64,
    pub capacity: usize,
    /// About how long its contents are. This decides only how the work is shared.
    pub likely_len: usize,
}

/// How far to go with each file.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Depth {
    Headers,
    Blocks { verify: bool },
}

/// The table that frames may name, on the device.
#[derive(Clone, Copy)]
pub struct GivenTable {
    pub address: u64,
    pub id: u32,
}

impl FileBuffers {
    /// The most blocks that it has if we wrote it, bar the short one of each further segment.
    fn likely_blocks(&self) -> usize {
        self.likely_len.min(self.len.saturating_mul(8)).div_ceil(BLOCK_LEN)
    }
}

/// The most legs for a file of `len` bytes. A shorter leg would rarely hold a record.
fn most_legs(len: usize) -> usize {
    (len / (2 * STRETCH_LEN)).clamp(1, MAX_LEGS)
}

/// Each stretch but the last of a leg is long, or comes before a long one.
fn most_stretches(len: usize) -> usize {
    2 * (len / STRETCH_LEN) + SPARE_STRETCHES * most_legs(len)
}

/// Where the lists of a call lie in its scratch.
pub struct Lists {
    files: u64,
    legs: u64,
    stretches: u64,
}

/// Lays out the scratch for files of these lengths.
pub fn carve(carver: &mut Carver, lens: impl Iterator<Item = usize> + Clone) -> Lists {
    let total = |each: fn(usize) -> usize| lens.clone().map(each).fold(0, usize::saturating_add);
    Lists {
        files: carver.take::<File>(total(|_| 1)),
        legs: carver.take::<Leg>(total(most_legs)),
        stretches: carver.take::<Stretch>(total(most_stretches)),
    }
}

/// Files whose records have been listed in a call's scratch.
pub struct Listed {
    params: DecompressParams,
    groups: usize,
}

/// Queues the kernel that checks the files' headers, lists their records and reports their lengths.
///
/// # Safety
///
/// The jobs' inputs must be lent to `call`, and the table must outlast the decoding.
pub unsafe fn list(
    call: &mut Call,
    jobs: impl ExactSizeIterator<Item = FileBuffers> + Clone,
    depth: Depth,
    table: Option<GivenTable>,
) -> Result<Listed> {
    let (file_count, decodes) = (jobs.len(), depth != Depth::Headers);
    let blocks = jobs.clone().map(|job| job.likely_blocks()).fold(0, usize::saturating_add);
    let split_log = tuning::split_log(call.gpu, blocks);
    let verify = depth == Depth::Blocks { verify: true };
    let tasks_per_block = (1 << split_log) + usize::from(split_log > 0 && verify);
    // Each record has a task for its body. A group takes more than one task if that is too few.
    let groups_of =
        |job: &FileBuffers| job.likely_blocks() * tasks_per_block + job.likely_blocks() / 128 + 2;
    let groups = jobs.clone().map(|job| groups_of(&job)).fold(0, usize::saturating_add);
    if groups > MAX_GROUPS {
        let reason = format!("a call takes at most {MAX_GROUPS} inputs and blocks together");
        return Err(Error::InvalidArgument(reason));
    }

    let listed_len = |job: FileBuffers| if decodes { job.len } else { 0 };
    let mut lists = call.scratch(|carver| carve(carver, jobs.clone().map(listed_len)))?;
    let legs = jobs.clone().map(|job| most_legs(job.len)).max().unwrap_or(1);
    let listing_threads = WARP_LANES * tuning::listing_warps(call.gpu, file_count, legs);
    let mut next_group = 0;
    let staged = call.stage(file_count * size_of::<FileJob>())?.put(jobs.map(|job| {
        let staged = FileJob {
            input: job.input,
            len: job.len as u64,
            output: job.output,
            capacity: job.capacity as u64,
            stretches: if decodes { lists.stretches } else { 0 },
            legs: lists.legs,
            most_legs: most_legs(job.len) as u64,
            first_group: next_group,
            groups: groups_of(&job) as u32,
        };
        lists.legs += (most_legs(job.len) * size_of::<Leg>()) as u64;
        lists.stretches += (most_stretches(job.len) * size_of::<Stretch>()) as u64;
        next_group += staged.groups;
        staged
    }));
    let (host_files, first_file) = (staged.as_ptr() as u64, staged[0]);

    let start = call.clock.start(Phase::Precomputation);
    let params = DecompressParams {
        reports: call.reports,
        stamps: Stamps { start, end: if decodes { 0 } else { call.clock.end() } },
        host_files,
        first_file,
        files: lists.files,
        output_base: 0,
        table: table.map_or(0, |table| table.address),
        table_id: table.map_or(u64::MAX, |table| table.id.into()),
        file_count: file_count as u32,
        verify: verify.into(),
        split_log,
        tasks_per_block: tasks_per_block as u32,
    };
    // SAFETY: the kernel reads only within each input, and the scratch suits their lengths.
    let list = || unsafe {
        call.stream.launch_groups(&LIST_RECORDS, file_count, listing_threads, &params)
    };
    Stopwatch::in_span(Phase::Precomputation, list)?;
    Ok(Listed { params, groups })
}

/// Queues the kernel that checks and decodes the `listed` records, with `output_base` added to each output.
///
/// # Safety
///
/// They must have been listed to the depth of blocks, in scratch that nothing has used since. Their
/// inputs must be lent to `call`, and so must room for their contents at those outputs.
pub unsafe fn decode(
    call: &mut Call,
    Listed { params, groups }: Listed,
    output_base: u64,
) -> Result<()> {
    let stamps = Stamps { start: call.clock.start(Phase::Decoding), end: call.clock.end() };
    let params = DecompressParams { reports: call.reports, stamps, output_base, ..params };
    // SAFETY: only files whose headers are sound and whose contents fit have tasks, and the kernel
    // checks all else before it relies on it.
    let decode =
        || unsafe { call.stream.launch_groups(&DECODE_BLOCKS, groups, GROUP_THREADS, &params) };
    Stopwatch::in_span(Phase::Decoding, decode)
}
