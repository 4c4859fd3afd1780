//! What the kernels that cut and train share with the host.

use gfsst_codec::geometry;
use gfsst_codec::train;
use gfsst_codec::train::{Effort, constants};
use gfsst_core::Level;

use crate::common::layout::{Offsets, Stamps};
use crate::common::shared::shared;

/// The most that the device spends on a table, and its only way to cut.
const DEFAULT: Effort = Effort::of(Level::Default);

shared! {
    header "train/layout.cuh" includes "common/layout.cuh";
    constants {
        const TRAIN_THREADS = 1024;
        /// What is left of 64 KiB beside the kernel's `__shared__` variables.
        const TRAIN_SHARED_LEN = (64 << 10) - 256;
        const TOKEN_LEN = 16;
        const MAX_SAMPLE_RANGES = DEFAULT.max_ranges();
        const MAX_ROUND_CHUNKS = DEFAULT.max_round_chunks();
        const MAX_BUCKETS = DEFAULT.max_buckets;
        const CUT_THREADS = 1024;
        const PIECE_PROBES = DEFAULT.probes_per_piece;
        const LEAST_CUT_SAVING = DEFAULT.least_cut_saving;

        // gfsst-core explains the rest.
        const CHUNK_LEN = train::CHUNK_LEN;
        const MIN_ROUND_CHUNKS = constants::MIN_ROUND_CHUNKS;
        const MIN_BUCKETS = constants::MIN_BUCKETS;
        const MAX_ESTIMATE = constants::MAX_ESTIMATE;
        const MAX_PRIORITY = constants::MAX_PRIORITY;
        const MAX_RANKED_WORTH = constants::MAX_RANKED_WORTH;
        const RANDOM_TOKENS = constants::RANDOM_TOKENS;
        const RANDOM_SINGLES = constants::RANDOM_SINGLES;
        const FIRST_PAIR_SLOT = constants::FIRST_PAIR_SLOT;
        const FIRST_LONG_SLOT = constants::FIRST_LONG_SLOT;
        const SLOTS = constants::SLOTS;
        const SLOT_BITS = constants::SLOT_BITS;
        const ROW_STARTS = constants::ROW_STARTS;
        const ROW_STEP = constants::ROW_STEP;
        const MIN_CUT_LEN = geometry::MIN_CUT_LEN;
        const PROBE_LEN = constants::PROBE_LEN;
        const MAX_PIECES = constants::MAX_PIECES;
        const CLUSTER_PIECES = constants::CLUSTER_PIECES;
        const LOG_BITS = constants::LOG_BITS;
    }

    /// From an [`Effort`].
    struct Schedule {
        /// A byte for each, the first being the lowest.
        rounds: u64,
        round_count: u32,
        leaning_rounds: u32,
        full_chunks: u32,
        bar_rank: u32,
        sample_len: u32,
        unused: u32,
    }

    struct TrainParams {
        schedule: Schedule,
        /// A `Span` for each segment, or one for the column.
        segments: u64,
        /// Where the number of segments is. Null for a column.
        count: u64,
        /// The sample of a column. Null for segments.
        row_chunks: u64,
        tables: u64,
        /// Each group's starts with its tokens, and has the rest at these offsets.
        scratch: u64,
        lens_at: u32,
        codes_at: u32,
        hot_lists_at: u32,
        sample_at: u32,
        group_scratch_len: u64,
    }

    /// The same as gfsst-core's.
    struct RowChunk {
        words: u64[train::CHUNK_LEN / 8],
        row_ends: u32[train::CHUNK_LEN / 32],
    }

    struct SampledColumn {
        offsets: Offsets,
        rows: u64,
        input: u64,
        input_len: u64,
    }

    struct ColumnSampleParams {
        /// One column, or else the address of several whose offsets have been checked.
        only: SampledColumn,
        listed: u64,
        /// For each column: room for the chunks of a whole sample, and a `Span` for all its rows.
        chunks: u64,
        spans: u64,
        /// A word that the host clears.
        has_bad_offsets: u64,
        sample_len: u32,
        /// Those of each column.
        groups: u32,
    }

    struct CutParams {
        stamps: Stamps,
        /// A `Span` and a `WindowJob` for each window.
        spans: u64,
        windows: u64,
        cuts: u64,
        groups_per_window: u32,
        unused: u32,
    }
}

const _: () = {
    let fast = Effort::of(Level::Fast);
    assert!(fast.max_buckets == MAX_BUCKETS && fast.probes_per_piece == 0);
    assert!(fast.max_ranges() <= MAX_SAMPLE_RANGES && fast.max_round_chunks() <= MAX_ROUND_CHUNKS);
    assert!(fast.max_ranges().is_power_of_two() && MAX_SAMPLE_RANGES.is_power_of_two());
    assert!(fast.rounds.len() <= 8 && DEFAULT.rounds.len() <= 8 && MAX_ROUND_CHUNKS < 256);
    assert!(size_of::<RowChunk>() == size_of::<train::RowChunk>());
};
