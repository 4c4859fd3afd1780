// Generated from crates/gfsst-gpu/src/strings/layout.rs, which explains it.
#pragma once
#include "common/layout.cuh"

constexpr u32 GROUP_VALUES = 128;
constexpr u32 STRIPE_VALUES = 512;
constexpr u32 RANK_BLOCK_BITS = 512;
constexpr u32 RANK_BLOCK_LEN = 68;
constexpr u32 MAX_VALUES_LEN = 1073741824;
constexpr u32 MAX_WIDE_LEN = 16;
constexpr u32 MAX_BLOCK_VALUES = 128;
constexpr u32 MAX_BLOCK_LEN = 4194304;
constexpr u32 CHUNK_BUCKETS = 64;
constexpr u32 CODED_CODEC = 0;
constexpr u32 PACKED_CODEC = 1;
constexpr u32 EDITS_CODEC = 2;
constexpr u32 UNKNOWN_ENTRY_LEN = 255;

struct Bits {
    u64 address;
    u64 first;
};

struct PagedTable {
    u64 symbols;
    u64 lens;
    u64 first_entry;
    u32 pages;
    u32 flip;
};

struct RankBitmap {
    u32 start;
    u32 bits;
    u32 ones;
    u32 sparse_chunks;
    u32 low_bits;
};

struct Part {
    u64 data;
    u64 offset;
    u64 first_row;
    u64 first_byte;
    u64 first_stripe;
    u64 first_value;
    u64 first_value_byte;
    u64 first_code;
    PagedTable table;
    u32 owns_table;
    u32 table_len;
    u32 codes;
    u32 groups;
    u32 planes;
    u32 stripes;
    u32 indices;
    u32 index_width;
    u32 index_groups;
    u32 values;
    u32 codec;
    u32 stripe_log;
    u32 blocks;
    u32 misfits;
    u32 misfit_bytes;
    u32 misfit_count;
    u32 unused;
    RankBitmap valid;
    RankBitmap runs;
    RankBitmap firsts;
};
