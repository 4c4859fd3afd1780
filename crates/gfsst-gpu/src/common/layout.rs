//! The constants and structs that kernels share with the host.

use gfsst_codec::codebook;
use gfsst_codec::frame;
use gfsst_codec::frame::Kind;
use gfsst_codec::geometry;

use crate::common::shared::shared;

shared! {
    header "common/layout.cuh" includes "common/intrinsics.cuh";
    constants {
        const WARP_LANES = 32;
        /// Warps in a CUDA thread block. Four let six encoding groups share an H100's SM.
        const GROUP_WARPS = 4;
        const GROUP_THREADS = GROUP_WARPS * WARP_LANES;
        const MAX_GROUP_THREADS = 1024;
        const SCAN_THREADS = 512;
        /// The unit in which global memory moves.
        const SECTOR_LEN = 32;
        /// The shared memory in which a decoding warp assembles its output: a line of the cache, and
        /// the most that a window of FSST codes decodes to.
        const STAGING_LEN = 128 + WARP_LANES * 8 * 8;
        /// The groups of a decoder that a multiprocessor must hold at once, which limits its registers.
        /// With fewer than 32 warps a card waits for latency, and does not reach the rate of its L1.
        const DECODING_GROUPS = 32 / GROUP_WARPS;
        const ESCAPE = codebook::ESCAPE as usize;
        const HASH_MULTIPLIER = codebook::HASH_MULTIPLIER as usize;
        const HASH_SHIFT = 32 - codebook::HASH_SLOTS.ilog2() as usize;
        const ALIGNMENT = geometry::ALIGNMENT;
        const HEADER_LEN = frame::HEADER_LEN;
        const MAGIC = u32::from_le_bytes(frame::MAGIC) as usize;
        const VERSION = frame::VERSION as usize;
        const STRINGS_VERSION = frame::STRINGS_VERSION as usize;
        const NAMED_VERSION = frame::NAMED_VERSION as usize;
        const KIND_DATA = Kind::DATA.0 as usize;
        const KIND_INDEX = Kind::INDEX.0 as usize;
        const KIND_MORE = Kind::MORE.0 as usize;
        const KIND_END = Kind::END.0 as usize;
        const KIND_PART = Kind::PART.0 as usize;
        const KIND_PART_END = Kind::PART_END.0 as usize;
        const KIND_NAMED = Kind::NAMED.0 as usize;
        const FIRST_SKIPPABLE_KIND = 128;
        const MAX_INDEX_ENTRIES = frame::MAX_INDEX_ENTRIES;
        const MAX_SEGMENT_LEN = geometry::MAX_SEGMENT_LEN;
        const EMPTY_TABLE_LEN = frame::EMPTY_TABLE_LEN;
        const TILE_LOG = geometry::TILE_LOG as usize;
        const TILE_LEN = geometry::TILE_LEN;
        const BLOCK_LEN = geometry::BLOCK_LEN;
        const ROW_PIECE_LEN = geometry::ROW_PIECE_LEN;
        const UNKNOWN_CODE_LEN = 128;
        /// What is left of 8 KiB in an [`EncodeTable`].
        const PAIR_SLOTS = 1534;

        // The statuses of an outcome.
        const SUCCEEDED = 0;
        const OUTPUT_TOO_SMALL = 1;
        const OFFSET_OVERFLOW = 2;
        const BAD_OFFSETS = 3;
        const INVALID_CODES = 4;
        const NOT_GFSST = 5;
        const TRUNCATED = 6;
        const UNSUPPORTED_VERSION = 7;
        const UNSUPPORTED_RECORD = 8;
        const CORRUPT = 9;
        const SCRATCH_TOO_SMALL = 10;
        const WRONG_TABLE = 11;
        const ROW_OUT_OF_RANGE = 20;
        const TOO_MANY_ROWS = 21;

        // The causes of corruption, in the order in which the CPU checks a record or a block.
        const BAD_HEADER_CHECKSUM = 1;
        const BAD_HEADER = 2;
        const BAD_SEQUENCE = 3;
        const BAD_INDEX = 4;
        const BAD_TABLE = 5;
        const BAD_RECORD_CHECKSUM = 6;
        const BAD_RECORD_PADDING = 7;
        const BAD_DIRECTORY = 8;
        const BAD_BLOCK_CHECKSUM = 9;
        const BAD_TILE_SIZES = 10;
        const BAD_BLOCK_PADDING = 11;
        const UNKNOWN_CODE = 12;
        const DANGLING_ESCAPE = 13;
        const BAD_DECODED_LENGTH = 14;
        const BAD_SCRIPT = 15;
    }

    /// See `encode_table.rs`.
    struct EncodeTable {
        symbols: u64[256],
        first: u32[256],
        slots: u16[codebook::HASH_SLOTS],
        pairs: u16[PAIR_SLOTS],
        is_chained: u32,
    }

    /// A segment's table in both the forms that compression needs.
    struct SegmentTable {
        encode: EncodeTable,
        /// As a frame stores it, and zero beyond.
        stored: u8[frame::MAX_TABLE_LEN],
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
        count: u64,
    }

    /// The fields of an [`Outcome`](crate::Outcome).
    struct JobOutcome {
        /// After a failure, the length needed or the offset of the fault.
        len: u64,
        status: u32,
        /// A version, a kind, or a cause of corruption times 256 plus the code that it concerns.
        detail: u32,
        /// The limit that was passed, or after a success what else the job has counted.
        limit: u64,
    }

    /// Two arrays that get each job's outcome. The second may be null.
    struct Reports {
        for_host: u64,
        for_device: u64,
    }

    /// Where a launch notes the times of its start and its end, unless they are null.
    struct Stamps {
        start: u64,
        end: u64,
    }

    /// What one lane has encoded, of a column's rows or a part's values.
    struct LaneSpan {
        /// The address in scratch that has the lane's codes.
        slot: u64,
        /// The rows that end within the lane's input.
        first_row: u64,
        rows: u32,
        /// The length of its codes, and of those of all lower lanes in its warp.
        size: u32,
        start_in_warp: u64,
    }

    /// An array of offsets or indices, each of `width` bytes: 4 or 8.
    struct Offsets {
        address: u64,
        width: u32,
        unused: u32,
    }
}

const _: () = assert!(size_of::<EncodeTable>() == 8 << 10 && WARP_LANES == geometry::BLOCK_TILES);
