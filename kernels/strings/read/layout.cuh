// Generated from crates/gfsst-gpu/src/strings/read/layout.rs, which explains it.
#pragma once
#include "strings/layout.cuh"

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

struct StringsView {
    u64 parts;
    u64 rows;
    u64 stripes;
    u32 part_count;
    u32 unused;
};

struct RowsOutput {
    u64 rows;
    u64 bytes;
    u64 capacity;
    Offsets offsets;
    u64 max_offset;
    u64 validity;
};

struct WarpSums {
    u64 address;
    u32 count;
    u32 unused;
};

struct Count {
    u64 address;
    u64 known;
};

struct DecodeParams {
    Stamps stamps;
    u64 state;
    StringsView column;
    RowsOutput output;
    u64 slice_lens;
    u64 value_bytes;
    u64 value_ends;
    u64 row_values;
    WarpSums lens;
    u32 shared_entries;
    u32 unused;
};

struct MaskParams {
    Stamps stamps;
    Bits mask;
    Bits mask_validity;
    u64 column_rows;
    WarpSums counts;
    Offsets indices;
    u64 max_indices;
};

struct Pick {
    u32 part;
    u32 code_start;
    u32 code_end;
    u32 len;
};

struct GatherParams {
    Stamps stamps;
    u64 state;
    StringsView column;
    Offsets indices;
    Bits index_validity;
    Count index_count;
    RowsOutput output;
    u64 picks;
    WarpSums lens;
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

struct MatchParams {
    Stamps stamps;
    u64 state;
    StringsView column;
    u64 entries;
    Automaton automaton;
    u64 value_matches;
    u64 mask;
    u32 warp_values;
    u32 row_warps;
};

struct FinishParams {
    Reports reports;
    Stamps stamps;
    u64 state;
    StringsView column;
    Offsets indices;
    RowsOutput output;
    Count rows;
    Count len;
};
