//! The constants and structs that kernels share with the host.

use gfsst_core::internal::{format, symbols};

use crate::shared::shared;

shared! {
    header "layout.cuh" includes "intrinsics.cuh";
    constants {
        const WARP_LANES = 32;
        /// Warps in a CUDA thread block. Four let six encoding groups share an H100's SM.
        const GROUP_WARPS = 4;
        const GROUP_THREADS = GROUP_WARPS * WARP_LANES;
        const SCAN_THREADS = 512;
        /// The unit in which global memory moves.
        const SECTOR_LEN = 32;
        const ESCAPE = symbols::ESCAPE as usize;
        const HASH_MULTIPLIER = symbols::HASH_MULTIPLIER as usize;
        const HASH_SHIFT = 32 - symbols::HASH_SLOTS.ilog2() as usize;
        const ALIGNMENT = format::ALIGNMENT;
        const HEADER_LEN = format::HEADER_LEN;
        /// Where in a header its body's length lies.
        const BODY_LEN_AT = 8;
        const EMPTY_TABLE_LEN = format::EMPTY_TABLE_LEN;
        const TILE_LEN = format::TILE_LEN;
        const BLOCK_LEN = format::BLOCK_LEN;
        const ROW_PIECE_LEN = format::ROW_PIECE_LEN;
        /// Bytes plus rows for each lane of the row encoder.
        const LANE_WORK = ROW_PIECE_LEN;
        /// Codes for each warp of the row decoder.
        const CHUNK_CODES = 16 << 10;
        const UNKNOWN_CODE_LEN = 128;
        /// What is left of 8 KiB in an [`EncodeTable`].
        const PAIR_SLOTS = 1534;
    }

    /// See `encode_table.rs`.
    struct EncodeTable {
        symbols: u64[256],
        first: u32[256],
        slots: u16[symbols::HASH_SLOTS],
        pairs: u16[PAIR_SLOTS],
        is_chained: u32,
    }

    /// A segment's table in both the forms that compression needs.
    struct SegmentTable {
        encode: EncodeTable,
        /// As a frame stores it, and zero beyond.
        stored: u8[format::MAX_TABLE_LEN],
        /// With padding, or zero if it has no symbols.
        stored_len: u32,
        unused: u32[3],
    }

    /// Bytes of input.
    struct Span {
        address: u64,
        len: u64,
    }

    struct DecodeTable {
        symbols: u64[256],
        /// Zero for the escape marker, and [`UNKNOWN_CODE_LEN`] for unused codes.
        lens: u8[256],
    }

    /// As the format stores it.
    struct DirectoryEntry {
        end: u32,
        crc: u32,
    }

    struct CopyRange {
        address: u64,
        staged_at: u64,
        len: u64,
    }

    struct CopyParams {
        ranges: u64,
        staging: u64,
        count: u32,
        /// Whether bytes move from the staging area, not to it.
        is_scatter: u32,
    }

    struct ListParams {
        file: u64,
        len: u64,
        headers: u64,
        capacity: u64,
    }

    struct SegmentJob {
        input: u64,
        /// Scratch of the input's length, rounded up to sectors.
        slots: u64,
        table: u64,
        raw_len: u32,
        /// The size of its record with no table and only raw tiles.
        raw_record_len: u32,
        /// The stored size of its table, or zero if that has no symbols.
        table_len: u32,
        /// Bytes of index that come before it.
        gap: u32,
        first_block: u32,
        first_group: u32,
    }

    struct SegmentLayout {
        /// Zero if the frame does not fit. Until the segment is placed, the bytes since the last one.
        blocks_at: u64,
        blocks_len: u32,
        /// Whether it has the empty table, because its own did not pay.
        is_raw: u32,
    }

    struct FrameJob {
        output: u64,
        /// Room for segments, less what must follow them.
        capacity: u64,
        first_segment: u32,
        segment_count: u32,
    }

    struct CompressParams {
        frames: u64,
        segments: u64,
        layouts: u64,
        directory: u64,
        tile_sizes: u64,
        frame_count: u32,
        segment_count: u32,
        /// Where this launch of the encoder starts.
        first_group: u64,
    }

    /// Consecutive blocks of one segment.
    struct RunJob {
        input: u64,
        output: u64,
        table: u64,
        raw_len: u32,
        tile_log: u32,
        first_block: u32,
        first_group: u32,
    }

    struct DecompressParams {
        runs: u64,
        tables: u64,
        /// Ends count from the start of each run.
        directory: u64,
        /// For each run; all ones if there is none.
        first_bad_blocks: u64,
        run_count: u32,
        verify: u32,
    }

    struct Offsets {
        address: u64,
        width: u32,
        unused: u32,
    }

    /// What a lane of the row encoder did.
    struct LaneSpan {
        slot: u64,
        first_row: u64,
        rows: u32,
        size: u32,
    }

    struct RowsReport {
        first: u64,
        last: u64,
        total: u64,
        /// All ones if there is none.
        first_fault: u64,
    }

    struct RowsParams {
        input_offsets: Offsets,
        output_offsets: Offsets,
        input: u64,
        output: u64,
        rows: u64,
        /// The first and last input offsets.
        first: u64,
        last: u64,
        table: u64,
        slots: u64,
        /// A [`LaneSpan`] for each lane when encoding, a byte for each chunk when decoding.
        spans: u64,
        /// Each warp's output length, and then its start.
        warp_outputs: u64,
        report: u64,
        warps: u32,
        unused: u32,
    }
}

const _: () = assert!(size_of::<EncodeTable>() == 8 << 10 && WARP_LANES == format::BLOCK_TILES);
