//! What the kernels that build strings share with the host.

use gfsst_codec::frame::{HEADER_LEN, Kind};
use gfsst_codec::geometry::padded;
use gfsst_codec::{codebook, wide};
use gfsst_strings::{backend, format};

use super::shapes::layout::{Shape, ShapeScratch};
use crate::common::layout::{Offsets, WARP_LANES};
use crate::common::shared::shared;
use crate::strings::layout::{Bits, Part, STRIPE_VALUES};

shared! {
    header "strings/build/layout.cuh" includes "strings/build/shapes/layout.cuh";
    constants {
        const PART_LEN = backend::PART_LEN;
        const PART_ROWS = backend::PART_ROWS;
        const EXTREME_LEN = format::EXTREME_LEN;
        /// A warp takes a *batch* of a part's rows or values, in steps of one for each lane.
        const BATCH_ROWS = STRIPE_VALUES;
        const BATCH_STEPS = BATCH_ROWS / WARP_LANES;
        /// The bytes of a longer row are shared among warps, a chunk of this length for each.
        const CHUNK_ROW_LEN = 2048;
        const MOST_ENCODING_WARPS = 24;
        /// With fewer warps, the multiprocessor idles for longer than a trie in shared memory saves.
        const LEAST_ENCODING_WARPS = 4;
        /// What it costs a thread block to load the next part's table, in units of work.
        const PART_SWITCH_WORK = 128 << 10;
        /// The shared memory of a warp of the encoder.
        const RINGS_LEN = 6400;

        // What is tallied for each batch: the rows that are not null, those that are the first of their
        // value, those that start a run, and the planes of lengths. The first three have a bit for each row.
        // The last has, in place of bytes, the planes that plain values would need.
        const VALID = 0;
        const FIRSTS = 1;
        const RUNS = 2;
        const PLANES = 3;
        const TALLIES = 4;

        // The values of `Job::method`.
        const COPY = 0;
        const FSST = 1;
        const WIDE_GREEDY = 2;
        const WIDE_SHORTEST = 3;

        // The values of `Draft::stage`: the part's job is settled; trials choose its codec; or it takes
        // the wide or the FSST table that is trained for it.
        const STAGE_CHOSEN = 0;
        const STAGE_OPEN = 1;
        const STAGE_WIDE = 2;
        const STAGE_FSST = 3;

        // The places in `Draft::trial_lens`.
        const RIVAL_TRIAL = 0;
        const WIDE_TRIAL = 1;

        // The values of `Rules::dictionary`.
        const NEVER = 0;
        const ALWAYS = 1;
        const IF_IT_PAYS = 2;

        // The values of `Fault::kind`.
        const BAD_OFFSET = 1;
        const LONG_ROW = 2;

        /// The pieces that start in a slot of a sample have fewer bytes than this.
        const SLOT_ROOM = 2 * SLOT_LEN;
        /// The room for the saved form of an FSST table.
        const FSST_RECORD_LEN = HEADER_LEN + padded(codebook::MAX_SYMBOLS * (1 + MAX_FSST_LEN));

        // gfsst-codec and gfsst-strings explain the rest.
        const SLOT_LEN = wide::constants::SLOT_LEN;
        const MAX_FSST_LEN = codebook::MAX_SYMBOL_LEN;
        const KIND_TABLE = Kind::TABLE.0 as usize;
        const KIND_WIDE_TABLE = Kind::WIDE_TABLE.0 as usize;
        const KEPT_HASHES = backend::KEPT_HASHES;
        const MOST_SCALE = backend::MOST_SCALE;
        const MOST_HASHES = backend::MOST_HASHES;
        const FAST_ROWS = backend::FAST_ROWS;
        const FAST_STRIDE = backend::FAST_STRIDE;
        const INDEX_SPARE_LEN = backend::INDEX_SPARE_LEN;
        const WORTH_COUNTING = backend::WORTH_COUNTING;
        const WORTH_KEEPING = backend::WORTH_KEEPING;
        const WORTH_WIDE = backend::WORTH_WIDE;
        const LEAST_FOR_TABLE = backend::LEAST_FOR_TABLE;
        const TRIAL_LEN = backend::TRIAL_LEN;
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

    /// The counts of the sample by which a part's repeats are estimated.
    struct Guess {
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
        saved_len: u32,
        unused: u32,
    }

    /// What the options leave to the kernels that choose.
    struct Rules {
        /// The job of the options' wide table, or else one that copies. A part takes it without a trial
        /// if it has at least `least_len_for_job` bytes of values.
        job: Job,
        least_len_for_job: u32,
        /// The stage of any other part. If that is open, it tries a wide table from this many bytes on.
        stage: u32,
        least_len_for_trial: u32,
        /// When a part gets a dictionary.
        dictionary: u32,
        is_fast: u32,
        /// Whether values are edits, are packed, are neither, or samples decide.
        shape: u32,
        /// Whether the map of a dictionary may take a compact form.
        may_compact: u32,
        unused: u32,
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
        /// What its table is trained on and encodes.
        coded: Text,
        tallies: Tally[TALLIES],
        guess: Guess,
        shape: Shape,
        job: Job,
        /// Its least and its greatest value, once it has been encoded.
        extremes: ValuePrefix[2],
        /// Where it is written. The address is null if it was a constant that joined the part before.
        target: Part,
        /// How its table is found, and whether a wide one is tried if that is left open.
        stage: u32,
        tries_wide: u32,
        /// The bytes of codes that its tables make of one sample.
        trial_lens: u32[2],
        /// Its wide table is trained as hard as a text of this length would be.
        effort_len: u32,
        /// Whether two of its long rows were taken for equal, and are not.
        has_collision: u32,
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
        /// In the first draft, whether any row of the column has over [`CHUNK_ROW_LEN`] bytes.
        has_long_rows: u64,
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
        /// Where `check_input_offsets` stores the number `call`: in the first word if the offsets are
        /// bad, and in the second if a row is long.
        checked: u64,
        call: u64,
        fault: u64,
        /// Random, so that no input can be crafted to collide. No byte of the result depends on it.
        seeds: u64[2],
        rules: Rules,
        drafts: u64,
        draft_count: u32,
        batches: u32,
        /// The base-two logarithm of the warps that share a batch, in the kernels that let them.
        split_log: u32,
        /// The shared memory of a thread block of the encoder.
        shared_len: u32,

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
        /// For each part, a hash set of the sampled hashes of its rows, with zero in an empty slot.
        guessed_hashes: u64,
        /// A word for each chunk.
        long_rows: u64,
        /// Two slots for each row, which hold a few bits of a value's hash and its first row.
        hash_slots: u64,
        /// Each row's slot, and for the first row of each value its dictionary index.
        row_slots: u64,
        indices: u64,

        /// For each part, its text as the trainer of FSST tables takes it, that table, and its saved form.
        fsst_columns: u64,
        fsst_tables: u64,
        fsst_records: u64,
        shaping: ShapeScratch,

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
