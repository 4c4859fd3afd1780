//! What the kernels that build strings share with the host.

use gfsst_strings::{backend, format};

use crate::common::layout::{Offsets, WARP_LANES};
use crate::common::shared::shared;
use crate::strings::layout::{Bits, Part, STRIPE_VALUES};

shared! {
    header "strings/build/layout.cuh" includes "strings/layout.cuh";
    constants {
        const PART_LEN = backend::PART_LEN;
        const PART_ROWS = backend::PART_ROWS;
        const EXTREME_LEN = format::EXTREME_LEN;
        /// A warp takes a *batch* of a part's rows or values, in steps of one for each lane.
        const BATCH_ROWS = STRIPE_VALUES;
        const BATCH_STEPS = BATCH_ROWS / WARP_LANES;
        const MOST_ENCODING_WARPS = 24;
        /// What it costs a thread block to load the next part's table, in units of work.
        const PART_SWITCH_WORK = 128 << 10;
        /// The shared memory of a warp of the encoder.
        const RINGS_LEN = 6400;

        // What is tallied for each batch: the rows that are not null, those that are the first of their
        // value, those that start a run, and the planes of lengths. The first three have a bit for each row.
        const VALID = 0;
        const FIRSTS = 1;
        const RUNS = 2;
        const PLANES = 3;
        const TALLIES = 4;

        // The values of `Job::method`.
        const COPY = 0;
        const FSST = 1;
        const WIDE_IN_SHARED = 2;
        const WIDE_IN_GLOBAL = 3;
        const WIDE_SHORTEST = 4;

        // The values of `Fault::kind`.
        const BAD_OFFSET = 1;
        const LONG_ROW = 2;
    }

    /// Rows of which none is null, and whose offsets rise.
    struct Text {
        /// What the offsets count from.
        bytes: u64,
        offsets: Offsets,
        count: u32,
        len: u32,
    }

    /// A count of rows, and the bytes in them.
    struct Tally {
        count: u32,
        len: u32,
    }

    /// How to sample a part's rows for repeats, and the counts of that sample.
    struct Guess {
        /// A hash set of the sampled row hashes, with zero in an empty slot. Null if the part is not sampled.
        hashes: u64,
        highest: u64,
        slot_mask: u32,
        stride: u32,
        rows: Tally,
        values: Tally,
        runs: u32,
        is_full: u32,
    }

    /// A `ByteCell` of a wide table's trie.
    struct TrieCell {
        /// The label, the rewind in bits, and the code.
        fields: u32,
        base: u32,
    }

    /// How a part's values are encoded.
    struct Job {
        /// An `EncodeTable`, or cells.
        table: u64,
        /// The table as the part stores it.
        saved_table: u64,
        method: u32,
        cells: u32,
        pages: u32,
        has_dictionary: u32,
    }

    /// The indices of the least and the greatest of some values.
    struct ExtremeIndices {
        least: u32,
        greatest: u32,
    }

    /// The first [`EXTREME_LEN`] bytes of a value.
    struct ValuePrefix {
        words: u64[EXTREME_LEN.div_ceil(8)],
        len: u64,
    }

    /// A part that is being built. One or more drafts with no rows follow the last part.
    struct Draft {
        first_row: u64,
        /// The bytes in earlier rows that are not null.
        first_byte: u64,
        /// The work of the parts before it, with a unit for each byte and each value.
        first_work: u64,
        /// Its rows that are not null, and the distinct ones.
        text: Text,
        dictionary: Text,
        tallies: Tally[TALLIES],
        guess: Guess,
        job: Job,
        /// Its least and its greatest value, once it has been encoded.
        extremes: ValuePrefix[2],
        /// Where it is written. The address is null if it was a constant that joined the part before.
        target: Part,
        rows: u32,
        /// Whether any null row has bytes.
        drops_bytes: u32,
        wants_dictionary: u32,
        /// Whether its first value is the last of the part before.
        continues_run: u32,
        /// The first of the encoder's warps that worked on it.
        first_warp: u32,
        code_len: u32,
        data_len: u64,
    }

    /// What is wrong with a call's rows, unless `kind` is zero.
    struct Fault {
        kind: u64,
        index: u64,
        value: u64,
    }

    struct BuildParams {
        input: u64,
        input_len: u64,
        offsets: Offsets,
        validity: Bits,
        rows: u64,
        /// Where `check_input_offsets` stores the number `call` if the offsets are bad.
        checked: u64,
        call: u64,
        fault: u64,
        /// Random, so that no input can be crafted to collide. No byte of the result depends on it.
        seeds: u64[2],
        /// The job of every part, until the host assigns others.
        job: Job,
        drafts: u64,
        draft_count: u32,
        batches: u32,
        /// The base-two logarithm of the warps that share a batch, in the kernels that let them.
        split_log: u32,
        /// A part with fewer bytes than this starts with plain values instead of `job`.
        least_len_for_job: u32,

        /// The bytes in rows that are not null, for each 512 rows of the column.
        kept_lens: u64,
        /// A `Tally` for each kind of row and each batch. A prefix sum turns it into that of the batches before.
        tallies: u64,
        /// For each kind of row, a bit for each row.
        words: u64,
        /// Where the rows that are not null are compacted, and where the distinct ones are.
        text_bytes: u64,
        text_offsets: u64,
        dictionary_bytes: u64,
        dictionary_offsets: u64,
        /// Two slots for each row, which hold a few bits of a value's hash and its first row.
        hash_slots: u64,
        /// Each row's slot, and for the first row of each value its dictionary index.
        row_slots: u64,
        indices: u64,

        /// Where lanes write codes, a `LaneSpan` for each, and the length and then start for each warp.
        slots: u64,
        spans: u64,
        warp_codes: u64,
        /// Where each value's codes end in its lane's slot, and then in its part.
        ends: u64,
        /// For each batch, the bytes of values before it.
        stripes: u64,
        /// For each batch, its [`ExtremeIndices`].
        extremes: u64,
        encoding_groups: u32,
        encoding_warps: u32,
    }

    struct FillParams {
        address: u64,
        vectors: u64,
        word: u64,
    }
}

const _: () = assert!(BATCH_ROWS == backend::BLOCK_ROWS && BATCH_ROWS == format::RANK_BLOCK_BITS);
