//! The constants and structs that the host shares with the kernels that read strings.

use crate::common::layout::{Offsets, Reports, STAGING_LEN, Stamps, WARP_LANES};
use crate::common::shared::shared;
use crate::strings::layout::{Bits, STRIPE_VALUES};

shared! {
    header "strings/read/layout.cuh" includes "strings/layout.cuh";
    constants {
        /// The *slices* in a stripe. A slice is 32 consecutive values, one for each lane of a warp.
        const STRIPE_SLICES = STRIPE_VALUES / WARP_LANES;
        /// The most warps that decode stripes on one multiprocessor. More would run out of registers.
        const MAX_STRIPE_WARPS = 32;
        /// The bytes of shared memory that each of those warps needs.
        const STRIPE_WARP_LEN = STAGING_LEN + 80;

        // The tokens of a pattern. A token below 256 is a literal byte.
        const ONE_CHARACTER = 256;
        const ANY_BYTES = 257;
        const END_OF_PATTERN = 258;

        // The states of an automaton. The first three are final: no byte leads out of them. The
        // others are *open*, which means that the rest of the value still matters.
        const FAILED_STATE = 0;
        const PASSED_STATE = 1;
        const UNSURE_STATE = 2;
        const FIRST_OPEN_STATE = 3;
    }

    /// What a call's kernels record for `finish_reading`, which reports it and then resets it.
    struct ReadState {
        /// The first fault of each kind, or all ones if there is none.
        first_bad_index: u64,
        first_bad_stripe: u64,
        first_bad_part: u64,
        /// The number of null rows when decoding, or of matching rows when matching.
        count: u64,
    }

    /// The column that a call reads.
    struct StringsView {
        /// The address of its array of `Part`.
        parts: u64,
        rows: u64,
        stripes: u64,
        part_count: u32,
        unused: u32,
    }

    /// Where decoded rows go.
    struct RowsOutput {
        /// The rows of the result. If a mask selects them, the most that there is room for.
        rows: u64,
        bytes: u64,
        capacity: u64,
        offsets: Offsets,
        /// The largest value that an offset can hold.
        max_offset: u64,
        /// Null if the caller wants no validity.
        validity: u64,
    }

    /// An array in scratch with one `u64` for each warp of a launch, and one more for their total.
    ///
    /// A first pass writes each warp's own sum. `scan_warp_sums` turns those into exclusive prefix
    /// sums, which tell each warp of the second pass where its output starts.
    struct WarpSums {
        address: u64,
        count: u32,
        unused: u32,
    }

    /// A number that an earlier kernel has written to `address`, or `known` if that is null.
    struct Count {
        address: u64,
        known: u64,
    }

    /// The parameters for decoding all rows.
    struct DecodeParams {
        stamps: Stamps,
        state: u64,
        column: StringsView,
        output: RowsOutput,
        /// Scratch for the decoded length of each slice, or null if each warp takes whole stripes.
        slice_lens: u64,

        // Scratch for a column with nulls or repeats, whose values must be expanded into rows.
        // In any other column `value_ends` is null, and values are decoded straight to the output.
        /// The decoded values of the parts that have repeats.
        value_bytes: u64,
        /// Where each value ends among the decoded values of its part.
        value_ends: u64,
        /// The index of each row's value.
        row_values: u64,
        lens: WarpSums,

        /// The most entries that a table may have to be kept in shared memory.
        shared_entries: u32,
        unused: u32,
    }

    /// The parameters for turning a mask into the indices of its set bits.
    struct MaskParams {
        stamps: Stamps,
        mask: Bits,
        mask_validity: Bits,
        column_rows: u64,
        /// Scratch for the number of selected rows.
        counts: WarpSums,
        /// Scratch for up to `max_indices`. If more rows are selected, none is listed.
        indices: Offsets,
        max_indices: u64,
    }

    /// One row that is to be gathered: where its codes are, and its decoded length.
    struct Pick {
        part: u32,
        code_start: u32,
        code_end: u32,
        len: u32,
    }

    /// The parameters for decoding the rows at some indices.
    struct GatherParams {
        stamps: Stamps,
        state: u64,
        column: StringsView,
        indices: Offsets,
        index_validity: Bits,
        index_count: Count,
        output: RowsOutput,
        /// Scratch for a [`Pick`] for each index, and for the decoded length of the rows.
        picks: u64,
        lens: WarpSums,
    }

    /// A pattern and its automaton, which `automaton.rs` builds and explains.
    struct Automaton {
        /// The next state for each state and byte. The host computes it.
        byte_steps: u64,
        /// The next state for each open state and table entry. `step_symbols` computes it.
        symbol_steps: u64,
        tokens: u64,
        token_count: u64,
        /// A bit for each state, which is set if a value that ends in that state matches.
        passing: u64,
        is_negated: u32,
        open_states: u32,
    }

    /// The parameters for finding the rows that match a pattern.
    struct MatchParams {
        stamps: Stamps,
        state: u64,
        column: StringsView,
        /// The entries in all of the column's tables together.
        entries: u64,
        automaton: Automaton,
        /// Scratch with a bit for each value, which is set if the value matches.
        value_matches: u64,
        /// The result, with a bit for each row.
        mask: u64,
        /// The values that each warp of `match_values` takes, and the warps of `match_rows`.
        warp_values: u32,
        row_warps: u32,
    }

    /// The parameters for the last kernel of every call, which reports the outcomes.
    struct FinishParams {
        reports: Reports,
        stamps: Stamps,
        state: u64,
        column: StringsView,
        /// The indices that were gathered, if any, so that the error can name a bad one.
        indices: Offsets,
        /// The room that the result had. A mask has no offsets, and sets only the limits.
        output: RowsOutput,
        /// The rows and the bytes that the result needs.
        rows: Count,
        len: Count,
    }
}

impl WarpSums {
    /// Where the total is, once `scan_warp_sums` has run.
    pub fn total(self) -> Count {
        Count::at(self.address + u64::from(self.count) * size_of::<u64>() as u64)
    }
}

impl Count {
    pub fn at(address: u64) -> Self {
        Self { address, known: 0 }
    }

    pub fn known(known: u64) -> Self {
        Self { address: 0, known }
    }
}
