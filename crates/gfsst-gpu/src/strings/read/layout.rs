//! What the kernels that read strings share with the host.

use crate::layout::{Offsets, Reports, STAGING_LEN, Stamps, WARP_LANES};
use crate::shared::shared;
use crate::strings::layout::{Bits, STRIPE_VALUES};

shared! {
    header "strings/read/layout.cuh" includes "strings/layout.cuh";
    constants {
        const TASK_DECODE = 0;
        const TASK_TAKE = 1;
        const TASK_MATCH = 2;
        /// The *slices* of a stripe, which have a value for each lane.
        const STRIPE_SLICES = STRIPE_VALUES / WARP_LANES;
        /// As many as have the registers to decode stripes on one multiprocessor.
        const MAX_STRIPE_WARPS = 32;
        /// The shared memory of each of them.
        const STRIPE_WARP_LEN = STAGING_LEN + 80;

        // The tokens of a pattern, after the 256 bytes.
        const ONE_CHARACTER = 256;
        const ANY_BYTES = 257;
        const END_OF_PATTERN = 258;

        // The states of an automaton. Those before the first open one are never left.
        const FAILED_STATE = 0;
        const PASSED_STATE = 1;
        const UNSURE_STATE = 2;
        const FIRST_OPEN_STATE = 3;
    }

    /// What kernels find out for `finish_reading`. It stays with the context.
    struct ReadState {
        /// Each is all ones if there is none.
        first_bad_index: u64,
        first_bad_stripe: u64,
        first_bad_part: u64,
        /// The rows that are null, or that match.
        count: u64,
    }

    /// A sum for each warp of a launch, and their total.
    struct Shares {
        address: u64,
        count: u32,
        unused: u32,
    }

    /// A row that is to be taken.
    struct Pick {
        part: u32,
        code_start: u32,
        code_end: u32,
        len: u32,
    }

    /// A pattern, as `automaton.rs` describes it.
    struct Automaton {
        /// The next state for each state and byte, and for each open state and entry.
        byte_steps: u64,
        symbol_steps: u64,
        tokens: u64,
        token_count: u64,
        /// A bit for each state in which a value that matches can end.
        passing: u64,
        is_negated: u32,
        open_states: u32,
    }

    struct ReadParams {
        reports: Reports,
        stamps: Stamps,
        state: u64,
        task: u32,

        // The column.
        part_count: u32,
        parts: u64,
        column_rows: u64,
        stripes: u64,
        entries: u64,

        // What selects rows. A mask's indices are scratch.
        indices: Offsets,
        index_validity: Bits,
        mask: Bits,
        mask_validity: Bits,
        automaton: Automaton,

        // The result.
        /// Its rows, or under a mask the most that there is room for.
        rows: u64,
        output: u64,
        capacity: u64,
        offsets: Offsets,
        max_offset: u64,
        /// Validity, or the rows that match. It may be null.
        bitmap: u64,
        /// The length of the result, unless rows are taken.
        known_len: u64,

        // Scratch.
        shares: Shares,
        mask_shares: Shares,
        /// For each row, a [`Pick`] when taking and the number of its value when decoding.
        picks: u64,
        /// The decoded values that are not rows in their place, and where each value ends. Null if all are.
        spare: u64,
        value_ends: u64,
        /// The decoded length of each slice, or null if warps take whole stripes.
        slice_lens: u64,
        /// A bit for each value.
        verdicts: u64,

        /// The entries that shared memory has room for, and the values that a warp matches.
        shared_entries: u32,
        warp_values: u32,
    }
}
