// Generated from crates/gfsst-gpu/src/common/layout.rs, which explains it.
#pragma once
#include "common/intrinsics.cuh"

constexpr u32 WARP_LANES = 32;
constexpr u32 GROUP_WARPS = 4;
constexpr u32 GROUP_THREADS = 128;
constexpr u32 MAX_GROUP_THREADS = 1024;
constexpr u32 SCAN_THREADS = 512;
constexpr u32 SECTOR_LEN = 32;
constexpr u32 STAGING_LEN = 2176;
constexpr u32 DECODING_GROUPS = 8;
constexpr u32 ESCAPE = 255;
constexpr u32 HASH_MULTIPLIER = 930722048;
constexpr u32 HASH_SHIFT = 22;
constexpr u32 ALIGNMENT = 16;
constexpr u32 HEADER_LEN = 32;
constexpr u32 MAGIC = 1414743711;
constexpr u32 VERSION = 1;
constexpr u32 STRINGS_VERSION = 2;
constexpr u32 NAMED_VERSION = 2;
constexpr u32 KIND_DATA = 1;
constexpr u32 KIND_INDEX = 2;
constexpr u32 KIND_MORE = 3;
constexpr u32 KIND_END = 4;
constexpr u32 KIND_PART = 8;
constexpr u32 KIND_PART_END = 10;
constexpr u32 KIND_NAMED = 11;
constexpr u32 FIRST_SKIPPABLE_KIND = 128;
constexpr u32 MAX_INDEX_ENTRIES = 32768;
constexpr u32 MAX_SEGMENT_LEN = 268435456;
constexpr u32 EMPTY_TABLE_LEN = 16;
constexpr u32 TILE_LOG = 11;
constexpr u32 TILE_LEN = 2048;
constexpr u32 BLOCK_LEN = 65536;
constexpr u32 ROW_PIECE_LEN = 2048;
constexpr u32 UNKNOWN_CODE_LEN = 128;
constexpr u32 PAIR_SLOTS = 1534;
constexpr u32 SUCCEEDED = 0;
constexpr u32 OUTPUT_TOO_SMALL = 1;
constexpr u32 OFFSET_OVERFLOW = 2;
constexpr u32 BAD_OFFSETS = 3;
constexpr u32 INVALID_CODES = 4;
constexpr u32 NOT_GFSST = 5;
constexpr u32 TRUNCATED = 6;
constexpr u32 UNSUPPORTED_VERSION = 7;
constexpr u32 UNSUPPORTED_RECORD = 8;
constexpr u32 CORRUPT = 9;
constexpr u32 SCRATCH_TOO_SMALL = 10;
constexpr u32 WRONG_TABLE = 11;
constexpr u32 ROW_OUT_OF_RANGE = 20;
constexpr u32 TOO_MANY_ROWS = 21;
constexpr u32 BAD_HEADER_CHECKSUM = 1;
constexpr u32 BAD_HEADER = 2;
constexpr u32 BAD_SEQUENCE = 3;
constexpr u32 BAD_INDEX = 4;
constexpr u32 BAD_TABLE = 5;
constexpr u32 BAD_RECORD_CHECKSUM = 6;
constexpr u32 BAD_RECORD_PADDING = 7;
constexpr u32 BAD_DIRECTORY = 8;
constexpr u32 BAD_BLOCK_CHECKSUM = 9;
constexpr u32 BAD_TILE_SIZES = 10;
constexpr u32 BAD_BLOCK_PADDING = 11;
constexpr u32 UNKNOWN_CODE = 12;
constexpr u32 DANGLING_ESCAPE = 13;
constexpr u32 BAD_DECODED_LENGTH = 14;
constexpr u32 BAD_SCRIPT = 15;

struct EncodeTable {
    u64 symbols[256];
    u32 first[256];
    u16 slots[1024];
    u16 pairs[1534];
    u32 is_chained;
};

struct SegmentTable {
    EncodeTable encode;
    u8 stored[2048];
    u32 stored_len;
    u32 unused[3];
};

struct Span {
    u64 address;
    u64 len;
};

struct DecodeTable {
    u64 symbols[256];
    u8 lens[256];
};

struct DirectoryEntry {
    u32 end;
    u32 crc;
};

struct CopyRange {
    u64 address;
    u64 staged_at;
    u64 len;
};

struct CopyParams {
    u64 ranges;
    u64 staging;
    u64 count;
};

struct JobOutcome {
    u64 len;
    u32 status;
    u32 detail;
    u64 limit;
};

struct Reports {
    u64 for_host;
    u64 for_device;
};

struct Stamps {
    u64 start;
    u64 end;
};

struct LaneSpan {
    u64 slot;
    u64 first_row;
    u32 rows;
    u32 size;
    u64 start_in_warp;
};

struct Offsets {
    u64 address;
    u32 width;
    u32 unused;
};
