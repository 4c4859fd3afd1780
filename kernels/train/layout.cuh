// Generated from crates/gfsst-gpu/src/train/layout.rs, which explains it.
#pragma once
#include "common/layout.cuh"

constexpr u32 TRAIN_THREADS = 1024;
constexpr u32 TRAIN_SHARED_LEN = 65280;
constexpr u32 TOKEN_LEN = 16;
constexpr u32 MAX_SAMPLE_RANGES = 512;
constexpr u32 MAX_ROUND_CHUNKS = 192;
constexpr u32 MAX_BUCKETS = 4096;
constexpr u32 CUT_THREADS = 1024;
constexpr u32 PIECE_PROBES = 4;
constexpr u32 LEAST_CUT_SAVING = 800;
constexpr u32 CHUNK_LEN = 128;
constexpr u32 MIN_ROUND_CHUNKS = 4;
constexpr u32 MIN_BUCKETS = 256;
constexpr u32 MAX_ESTIMATE = 16383;
constexpr u32 MAX_PRIORITY = 1023;
constexpr u32 MAX_RANKED_WORTH = 4095;
constexpr u32 RANDOM_TOKENS = 2000;
constexpr u32 RANDOM_SINGLES = 192;
constexpr u32 FIRST_PAIR_SLOT = 256;
constexpr u32 FIRST_LONG_SLOT = 1792;
constexpr u32 SLOTS = 2816;
constexpr u32 SLOT_BITS = 12;
constexpr u32 ROW_STARTS = 1277;
constexpr u32 ROW_STEP = 1111;
constexpr u32 MIN_CUT_LEN = 131072;
constexpr u32 PROBE_LEN = 64;
constexpr u32 MAX_PIECES = 512;
constexpr u32 CLUSTER_PIECES = 32;
constexpr u32 LOG_BITS = 16;

struct Schedule {
    u64 rounds;
    u32 round_count;
    u32 leaning_rounds;
    u32 full_chunks;
    u32 bar_rank;
    u32 sample_len;
    u32 unused;
};

struct TrainParams {
    Schedule schedule;
    u64 segments;
    u64 count;
    u64 row_chunks;
    u64 tables;
    u64 scratch;
    u32 lens_at;
    u32 codes_at;
    u32 hot_lists_at;
    u32 sample_at;
    u64 group_scratch_len;
};

struct RowChunk {
    u64 words[16];
    u32 row_ends[4];
};

struct SampledColumn {
    Offsets offsets;
    u64 rows;
    u64 input;
    u64 input_len;
};

struct ColumnSampleParams {
    SampledColumn only;
    u64 listed;
    u64 chunks;
    u64 spans;
    u64 has_bad_offsets;
    u32 sample_len;
    u32 groups;
};

struct CutParams {
    Stamps stamps;
    u64 spans;
    u64 windows;
    u64 cuts;
    u32 groups_per_window;
    u32 unused;
};
