// Generated from crates/gfsst-gpu/src/strings/read/layout.rs, which explains it.
#pragma once
#include "strings/layout.cuh"

constexpr u32 TASK_DECODE = 0;
constexpr u32 TASK_TAKE = 1;
constexpr u32 TASK_MATCH = 2;
constexpr u32 STRIPE_SLICES = 16;
constexpr u32 MAX_STRIPE_WARPS = 32;
constexpr u32 STRIPE_WARP_LEN = 2256;
constexpr u32 ONE_CHARACTER = 256;
constexpr u32 ANY_BYTES = 257;
constexpr u32 END_OF_PATTERN = 258;
constexpr u32 FAILED_STATE = 0;
constexpr u32 PASSED_STATE = 1;
constexpr u32 UNSURE_STATE = 2;
constexpr u32 FIRST_OPEN_STATE = 3;

struct ReadState {
    u64 first_bad_index;
    u64 first_bad_stripe;
    u64 first_bad_part;
    u64 count;
};

struct Shares {
    u64 address;
    u32 count;
    u32 unused;
};

struct Pick {
    u32 part;
    u32 code_start;
    u32 code_end;
    u32 len;
};

struct Automaton {
    u64 byte_steps;
    u64 symbol_steps;
    u64 tokens;
    u64 token_count;
    u64 passing;
    u32 is_negated;
    u32 open_states;
};

struct ReadParams {
    Reports reports;
    Stamps stamps;
    u64 state;
    u32 task;
    u32 part_count;
    u64 parts;
    u64 column_rows;
    u64 stripes;
    u64 entries;
    Offsets indices;
    Bits index_validity;
    Bits mask;
    Bits mask_validity;
    Automaton automaton;
    u64 rows;
    u64 output;
    u64 capacity;
    Offsets offsets;
    u64 max_offset;
    u64 bitmap;
    u64 known_len;
    Shares shares;
    Shares mask_shares;
    u64 picks;
    u64 spare;
    u64 value_ends;
    u64 slice_lens;
    u64 verdicts;
    u32 shared_entries;
    u32 warp_values;
};
