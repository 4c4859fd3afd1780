//! What the kernels that compress frames share with the host.

use crate::common::layout::{Reports, Stamps};
use crate::common::shared::shared;

shared! {
    header "frames/compress_layout.cuh" includes "common/layout.cuh";
    constants {
        /// The words of a window's cuts, with a bit for each piece.
        const CUT_WORDS = 16;
    }

    struct FrameJob {
        /// The device makes it null if the frame does not fit.
        output: u64,
        capacity: u64,
        first_window: u32,
        end_window: u32,
    }

    /// Goes with the window's `Span`.
    struct WindowJob {
        /// Scratch of the window's length, rounded up to sectors.
        slots: u64,
        /// Null if the device trains a table for each of its segments.
        table: u64,
        /// Where it starts in its frame's input.
        raw_pos: u64,
        first_block: u32,
        /// What its cuts count in.
        piece_len: u32,
    }

    struct SegmentJob {
        input: u64,
        slots: u64,
        table: u64,
        raw_pos: u64,
        raw_len: u32,
        first_block: u32,
    }

    struct SegmentLayout {
        /// Null if the frame does not fit.
        record: u64,
        /// Zero if it is stored raw, because its table is empty or does not pay.
        table_len: u32,
        blocks_len: u32,
    }

    /// Tiles of a block that lanes have given up, at most one for each warp of a group.
    struct SlowTiles {
        block: u32,
        /// A bit for each tile.
        tiles: u32,
    }

    struct CompressParams {
        reports: Reports,
        stamps: Stamps,
        host_frames: u64,
        host_spans: u64,
        host_windows: u64,
        /// Null if no window is cut.
        cuts: u64,
        frames: u64,
        /// For each window, and then the number of segments.
        first_segments: u64,
        /// These five have an item for each segment.
        spans: u64,
        tables: u64,
        segments: u64,
        layouts: u64,
        headers: u64,
        /// These two have an item for each block.
        directory: u64,
        tile_sizes: u64,
        /// Room for `slow_capacity` of [`SlowTiles`], and how many lanes have asked for.
        slow_tiles: u64,
        slow_count: u64,
        slow_capacity: u32,
        /// Whether the encoder that gives a tile a warp takes only those.
        follows_lanes: u32,
        frame_count: u32,
        window_count: u32,
        block_count: u32,
        split_log: u32,
        /// Whether frames name their table, and its identity. Each segment is then one block.
        names_table: u32,
        table_id: u32,
    }
}
