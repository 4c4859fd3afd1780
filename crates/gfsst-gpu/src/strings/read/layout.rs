//! The constants and structs that the host shares with the kernels that read strings.

use crate::common::layout::{Offsets, Reports, STAGING_LEN, Stamps};
use crate::common::shared::shared;
use crate::strings::layout::{Bits, MAX_VALUES_LEN};

shared! {
    header "strings/read/layout.cuh" includes "strings/layout.cuh";
    constants {
        /// The most warps that decode stripes on one multiprocessor. More would run out of registers.
        const MAX_STRIPE_WARPS = 32;
        /// The bytes of shared memory that each of those warps needs.
        const STRIPE_WARP_LEN = STAGING_LEN + 80;

        /// A decoded value of at least this many bytes is *huge*. Warps share it, a chunk each.
        const HUGE_LEN = 32 << 10;
        const CHUNK_LEN = 4 << 10;
        /// Kernels load whole vectors and strips, and so read up to this far around decoded bytes in scratch.
        const SCRATCH_PADDING = 160;
        /// The warps that share a long block of edits.
        const EDITS_WARPS = 8;
        /// How many bytes of text cost as much to test as one more value does.
        const VALUE_WORK = 32;

        // What a result has for each row, as the public `Form` describes it.
        const OFFSETS_FORM = 0;
        const VIEWS_FORM = 1;
        const DICTIONARY_FORM = 2;
        const LENGTHS_FORM = 3;
        const HASHES_FORM = 4;
        /// Views count their offsets from every multiple of this. No value is longer, so they fit 31 bits.
        const VIEW_BUFFER_STEP = MAX_VALUES_LEN;

        // The kinds of test.
        const PATTERN_TEST = 0;
        const LESS_TEST = 1;
        const GREATER_TEST = 2;
        const LIST_TEST = 3;

        // Where a program can go next: to one of two verdicts, or to a test.
        const FAIL_LABEL = 0;
        const PASS_LABEL = 1;
        const FIRST_TEST_LABEL = 2;

        // The tokens of a pattern. A token below 256 is a literal byte.
        const ONE_CHARACTER = 256;
        const ANY_BYTES = 257;
        const END_OF_PATTERN = 258;
        /// This plus `n` is any of the `n` characters that follow, each with its UTF-8 bytes in one token.
        const ONE_OF_CASES = 259;

        // The states of an automaton. The first three are final: no byte leads out of them. The
        // others are *open*, which means that the rest of the value still matters.
        const FAILED_STATE = 0;
        const PASSED_STATE = 1;
        const UNSURE_STATE = 2;
        const FIRST_OPEN_STATE = 3;
        /// The most states in all automata of a predicate together.
        const MAX_STATES = 128;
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

    /// What every kernel of a call is told.
    struct Reading {
        stamps: Stamps,
        /// The address of the context's [`ReadState`].
        state: u64,
        /// The address of an array of `Part`. A call on a range of rows lists only the parts that hold them.
        parts: u64,
        /// The range of those parts' rows that indices and masks refer to.
        first_row: u64,
        rows: u64,
        part_count: u32,
        unused: u32,
    }

    /// Where the rows of a result go.
    struct RowsOutput {
        /// The rows of the result. If a mask selects them, the most that there is room for.
        rows: u64,
        /// The bytes and the offsets of the rows, or in views and dictionaries those of the values.
        bytes: u64,
        capacity: u64,
        offsets: Offsets,
        /// The largest value that an offset can hold.
        max_offset: u64,
        /// Null if the caller wants no validity.
        validity: u64,
        /// A view, an index, a length or a hash for each row, in the forms that have those.
        items: u64,
        seed: u64,
        form: u32,
        unused: u32,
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

    /// The values of all of a call's parts, decoded end to end. The first offset is zero, and need not be stored.
    struct Values {
        bytes: u64,
        offsets: Offsets,
    }

    /// A piece of a stripe, as `measure_cuts` finds it.
    struct Cut {
        stripe: u32,
        /// The values that end in the piece.
        first_value: u32,
        end_value: u32,
        code_start: u32,
        code_end: u32,
        /// Where the codes start of the 32 values among which `first_value` is.
        slice_start: u32,
        /// The decoded length, or zero in the last piece of a stripe.
        len: u32,
        /// How many pieces of the stripe come before it, and whether none comes after.
        earlier_pieces: u32,
        ends_stripe: u32,
    }

    /// The parameters for decoding all values.
    struct DecodeParams {
        call: Reading,
        values: Values,
        /// If not null, the bytes of the whole column's rows. Parts with no repeats are decoded there instead.
        row_bytes: u64,
        /// If not null, a bitmap in which to set the bit of every row.
        all_valid: u64,
        pieces: u64,
        /// Scratch for a [`Cut`] and a copy of its `len` for each piece, or null if pieces are whole stripes.
        cuts: u64,
        cut_lens: u64,
        /// Scratch for the scripts of edits, and for their length in each stripe. Null if there are none.
        scripts: u64,
        script_lens: u64,
        stripes: u64,
        /// The base-two logarithm of the length at which codes are cut, or 63 if they are not.
        cut_log: u32,
        /// The most entries that a table may have to be kept in shared memory.
        shared_entries: u32,
        /// The groups that share each stripe of a packed part.
        unpacking_groups: u32,
        /// Whether stripes differ so much in length that groups must not take equal numbers of them.
        is_uneven: u32,
        /// The length from which a block of edits takes a whole group, and the groups that look for such blocks.
        long_block_len: u32,
        long_block_groups: u32,
    }

    /// A row is selected if both of its bits are set, and its byte is not zero. Any of the three may be null.
    struct Mask {
        bits: Bits,
        validity: Bits,
        bytes: u64,
    }

    /// The parameters for turning a mask into the indices of its rows.
    struct MaskParams {
        call: Reading,
        mask: Mask,
        /// Scratch for the number of selected rows.
        counts: WarpSums,
        /// Scratch for up to `max_indices`. If more rows are selected, none is listed.
        indices: Offsets,
        max_indices: u64,
    }

    /// Which row of the column each row of a result is.
    struct RowPicker {
        /// If null, each row is that of its own number.
        indices: Offsets,
        validity: Bits,
        count: Count,
        /// The most rows that the result has room for.
        room: u64,
    }

    /// One row that is to be gathered: where its codes are, and its decoded length.
    struct Pick {
        part: u32,
        code_start: u32,
        code_end: u32,
        len: u32,
    }

    /// The parameters for writing the rows of a result.
    struct RowsParams {
        call: Reading,
        picker: RowPicker,
        output: RowsOutput,
        /// Null unless the values have been decoded first.
        values: Values,
        /// Scratch for what the first pass finds: each row's [`Pick`] or value, or each value's hash.
        findings: u64,
        /// If each row is decoded alone: a slot of `slot_len` bytes for each, and the start and the
        /// length of its bytes there. Otherwise null.
        slots: u64,
        slot_len: u64,
        slot_spans: u64,
        lens: WarpSums,
        is_whole_column: u32,
        /// Whether `copy_chunks` follows.
        copies_chunks: u32,
    }

    /// One step of a [`Program`].
    struct Test {
        /// Where in the program its tokens, its bytes or its list start, and the length of the last two.
        operand: u64,
        len: u64,
        /// A bit for each state from `start_state` on, which is set if a value that ends there passes.
        passing: u64,
        /// `UNSURE_STATE` if it has no automaton.
        start_state: u32,
        kind: u32,
        on_pass: u32,
        on_fail: u32,
    }

    /// A predicate, as `program.rs` compiles it.
    struct Program {
        /// It starts with the next state for each state and byte.
        address: u64,
        /// Where its array of [`Test`] starts.
        tests: u64,
        /// A copy of the test at `entry`, so that most predicates load none.
        first_test: Test,
        entry: u32,
        states: u32,
        passes_nulls: u32,
        unused: u32,
    }

    /// The parameters for finding the rows that pass a predicate.
    struct MatchParams {
        call: Reading,
        picker: RowPicker,
        /// The rows to test. The others fail.
        among: Mask,
        program: Program,
        /// Scratch with a byte for each value, which is nonzero if it passes.
        verdicts: u64,
        value_count: u64,
        /// The result, with a bit or a byte for each row. The other address is null.
        mask_bits: u64,
        mask_bytes: u64,

        // For values that are tested as codes.
        /// Scratch for the next state for each open state and each of the `entries` of all tables.
        symbol_steps: u64,
        entries: u64,

        // For values that are decoded first.
        values: Values,
        values_len: u64,
        /// Scratch for `MAX_STATES` bytes for each chunk, or null if no value is shared among warps.
        chunk_maps: u64,
        warp_work: u64,

        /// The values that each warp of `match_codes` takes, and the warps that share the rows.
        warp_values: u32,
        row_warps: u32,
        /// Whether `want_values` has marked the values to test.
        skips_values: u32,
        /// Whether the result is a bit for each verdict, in order.
        packs_verdicts: u32,
    }

    /// The parameters for the last kernel of every call, which reports the outcomes.
    struct FinishParams {
        call: Reading,
        reports: Reports,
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
