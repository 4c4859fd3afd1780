// Generated from crates/gfsst-gpu/src/strings/build/wide/layout.rs, which explains it.
#pragma once
#include "strings/build/layout.cuh"

constexpr u32 MOST_CELLS = 196608;
constexpr u32 WIDE_TABLE_LEN = 1711632;
constexpr u32 WIDE_SYMBOL_LEN = 24;
constexpr u32 NO_SYMBOL = 65535;
constexpr u32 USUAL_SYMBOLS = 4080;
constexpr u32 MOST_SYMBOLS = 8160;
constexpr u32 MERGE_ROUNDS = 5;
constexpr u32 LEAST_SAMPLED_LEN = 65536;
constexpr u32 MOST_SAMPLED_LEN = 6291456;
constexpr u32 SHARES = 256;
constexpr u32 CHARACTER_ROUNDS = 2;
constexpr u32 LEAST_PAIR_COUNT = 3;
constexpr u32 SLOT_BUCKETS = 128;
constexpr u32 GAIN_SCALE = 256;
constexpr u32 MOST_GAIN = 4294967294;
constexpr u32 USES_PER_SAVED_BYTE = 32;
constexpr u32 UNUSED_BASE = 255;

struct Training {
    u32 symbols;
    u32 listed;
    u32 turn;
    u32 uses;
    u32 short_count;
    u32 group_ends[256];
};

struct MergedSlot {
    u64 address;
    u32 count;
    u32 unused;
    u16 starts[1024];
    u32 hashes[1024];
};

struct Counted {
    u32 key;
    u32 count;
};

struct Link {
    u16 after;
    u16 parent;
    u16 prefix;
    u8 shared;
    u8 label;
};

struct TrieRoom {
    u32 cells[6144];
    u32 bases[6144];
    u32 nodes;
    u32 stretch_end;
    u32 last_base;
};

struct WideParams {
    u64 drafts;
    u64 tables;
    u64 seeds[2];
    u32 groups;
    u32 shares;
    u32 bonus;
    u32 round;
    u32 is_last;
    u32 unused;
    u64 states;
    u64 buckets;
    u64 counted;
    u32 bucket_len;
    u32 counted_len;
    u64 scratch_len;
    u64 slots;
    u64 listed;
    u64 harms;
    u64 gains;
    u64 picked;
    u64 symbols;
    u64 links;
    u64 codes;
    u64 bases;
    u64 room;
};
