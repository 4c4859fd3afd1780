// Generated from crates/gfsst-gpu/src/layout.rs, which explains it.
#pragma once
#include "intrinsics.cuh"

constexpr u32 WARP_LANES = 32;
constexpr u32 GROUP_WARPS = 4;
constexpr u32 GROUP_THREADS = 128;
constexpr u32 SCAN_THREADS = 512;
constexpr u32 SECTOR_LEN = 32;
constexpr u32 ESCAPE = 255;
constexpr u32 HASH_MULTIPLIER = 930722048;
constexpr u32 HASH_SHIFT = 22;
constexpr u32 ALIGNMENT = 16;
constexpr u32 HEADER_LEN = 32;
constexpr u32 BODY_LEN_AT = 8;
constexpr u32 EMPTY_TABLE_LEN = 16;
constexpr u32 TILE_LEN = 2048;
constexpr u32 BLOCK_LEN = 65536;
constexpr u32 ROW_PIECE_LEN = 2048;
constexpr u32 LANE_WORK = 2048;
constexpr u32 CHUNK_CODES = 16384;
constexpr u32 UNKNOWN_CODE_LEN = 128;
constexpr u32 PAIR_SLOTS = 1534;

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
    u32 count;
    u32 is_scatter;
};

struct ListParams {
    u64 file;
    u64 len;
    u64 headers;
    u64 capacity;
};

struct SegmentJob {
    u64 input;
    u64 slots;
    u64 table;
    u32 raw_len;
    u32 raw_record_len;
    u32 table_len;
    u32 gap;
    u32 first_block;
    u32 first_group;
};

struct SegmentLayout {
    u64 blocks_at;
    u32 blocks_len;
    u32 is_raw;
};

struct FrameJob {
    u64 output;
    u64 capacity;
    u32 first_segment;
    u32 segment_count;
};

struct CompressParams {
    u64 frames;
    u64 segments;
    u64 layouts;
    u64 directory;
    u64 tile_sizes;
    u32 frame_count;
    u32 segment_count;
    u64 first_group;
};

struct RunJob {
    u64 input;
    u64 output;
    u64 table;
    u32 raw_len;
    u32 tile_log;
    u32 first_block;
    u32 first_group;
};

struct DecompressParams {
    u64 runs;
    u64 tables;
    u64 directory;
    u64 first_bad_blocks;
    u32 run_count;
    u32 verify;
};

struct Offsets {
    u64 address;
    u32 width;
    u32 unused;
};

struct LaneSpan {
    u64 slot;
    u64 first_row;
    u32 rows;
    u32 size;
};

struct RowsReport {
    u64 first;
    u64 last;
    u64 total;
    u64 first_fault;
};

struct RowsParams {
    Offsets input_offsets;
    Offsets output_offsets;
    u64 input;
    u64 output;
    u64 rows;
    u64 first;
    u64 last;
    u64 table;
    u64 slots;
    u64 spans;
    u64 warp_outputs;
    u64 report;
    u32 warps;
    u32 unused;
};
