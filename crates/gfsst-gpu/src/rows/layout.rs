//! What the kernels for columns share with the host.

use crate::common::layout::{Offsets, Reports, Stamps};
use crate::common::shared::shared;

shared! {
    header "rows/layout.cuh" includes "common/layout.cuh";
    constants {}

    /// What one kernel finds out for the next. It stays with the context.
    struct RowsState {
        /// The first and last input offsets.
        first: u64,
        last: u64,
        /// The work of each of the call's workers.
        share: u64,
        /// The length of the result.
        total: u64,
        /// Its offset times 256, plus the code. All ones if there is none.
        first_unknown_code: u64,
        /// The last call that had bad offsets. A flag would need another launch to clear it.
        rejected_call: u64,
    }

    struct RowsParams {
        reports: Reports,
        stamps: Stamps,
        input_offsets: Offsets,
        output_offsets: Offsets,
        input: u64,
        input_len: u64,
        output: u64,
        capacity: u64,
        /// The most that the output's offsets hold.
        max_offset: u64,
        rows: u64,
        /// The most input that the scratch and the launches are good for.
        max_len: u64,
        /// The work beyond one unit for each byte of input.
        extra_work: u64,
        /// Lanes when encoding, and warps when decoding.
        workers: u64,
        /// The call's number, from one.
        call: u64,
        table: u64,
        state: u64,
        slots: u64,
        /// A [`LaneSpan`] for each lane when encoding, a byte for each chunk when decoding.
        spans: u64,
        /// Each warp's output length, and then its start. The total follows.
        warp_outputs: u64,
        warps: u32,
        unused: u32,
    }
}
