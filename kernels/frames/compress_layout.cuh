// Generated from crates/gfsst-gpu/src/frames/compress/layout.rs, which explains it.
#pragma once
#include "common/layout.cuh"

constexpr u32 CUT_WORDS = 16;

struct FrameJob {
    u64 output;
    u64 capacity;
    u32 first_window;
    u32 end_window;
};

struct WindowJob {
    u64 slots;
    u64 table;
    u64 raw_pos;
    u32 first_block;
    u32 piece_len;
};

struct SegmentJob {
    u64 input;
    u64 slots;
    u64 table;
    u64 raw_pos;
    u32 raw_len;
    u32 first_block;
};

struct SegmentLayout {
    u64 record;
    u32 table_len;
    u32 blocks_len;
};

struct SlowTiles {
    u32 block;
    u32 tiles;
};

struct CompressParams {
    Reports reports;
    Stamps stamps;
    u64 host_frames;
    u64 host_spans;
    u64 host_windows;
    u64 cuts;
    u64 frames;
    u64 first_segments;
    u64 spans;
    u64 tables;
    u64 segments;
    u64 layouts;
    u64 headers;
    u64 directory;
    u64 tile_sizes;
    u64 slow_tiles;
    u64 slow_count;
    u32 slow_capacity;
    u32 follows_lanes;
    u32 frame_count;
    u32 window_count;
    u32 block_count;
    u32 split_log;
    u32 names_table;
    u32 table_id;
};
