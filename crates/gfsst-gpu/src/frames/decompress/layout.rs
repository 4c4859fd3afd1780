//! The constants and structs that the host shares with the kernels that decompress frames.
//!
//! A file's headers are walked in up to 32 *legs* at once. Each leg lists its records in
//! *stretches*: one long record, or several short ones. A *task* is the work that one group does on
//! one stretch: checking its records' bodies, or decoding part of a block in each.

use crate::common::layout::{Reports, Stamps};
use crate::common::shared::shared;

shared! {
    header "frames/decompress_layout.cuh" includes "common/layout.cuh";
    constants {
        /// A record of this length is a stretch of its own, and shorter ones are grouped until they
        /// reach it. The file's length therefore bounds the number of stretches.
        const STRETCH_LEN = 16 << 10;
        /// The most legs in which a file's headers are walked side by side.
        const MAX_LEGS = 32;
        /// The stretches that a leg may need beyond two for each `STRETCH_LEN`: a short last one, and
        /// two for a record that runs past a wrong guess.
        const SPARE_STRETCHES = 3;
    }

    struct FileJob {
        input: u64,
        len: u64,
        output: u64,
        capacity: u64,
        /// Null if only the length is wanted.
        stretches: u64,
        legs: u64,
        most_legs: u64,
        /// The groups that share its tasks, however many those turn out to be.
        first_group: u32,
        groups: u32,
    }

    struct File {
        job: FileJob,
        tasks: u64,
        /// The first flaw's offset, shifted above the 16 bits of its detail. All ones if there is
        /// none.
        first_flaw: u64,
        leg_count: u32,
        /// A copy of the first leg's `stretch_count`.
        first_stretch_count: u32,
    }

    /// The consecutive stretches of a file that one lane has walked.
    struct Leg {
        first_task: u64,
        raw_pos: u64,
        stretches: u64,
        stretch_count: u64,
    }

    /// Consecutive records of a file. Its decoded bytes and tasks count from the start of its leg.
    struct Stretch {
        start: u64,
        end: u64,
        raw_pos: u64,
        first_task: u64,
    }

    struct DecompressParams {
        reports: Reports,
        stamps: Stamps,
        host_files: u64,
        /// A copy of the first job, so that a call with only one need not read host memory.
        first_file: FileJob,
        files: u64,
        /// Added to each job's output, for a call that allocates once the records have been listed.
        output_base: u64,
        /// The table that frames may name, as a segment stores it. Null if there is none.
        table: u64,
        /// Its identity, or all ones if there is none.
        table_id: u64,
        file_count: u32,
        verify: u32,
        /// The base-two logarithm of the tasks that share a block's tiles.
        split_log: u32,
        /// The tasks that share a block's tiles, plus one for its checksum if there are several.
        tasks_per_block: u32,
    }
}
