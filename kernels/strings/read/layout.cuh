// Generated from crates/gfsst-gpu/src/strings/read/layout.rs, which explains it.
#pragma once
#include "strings/layout.cuh"

constexpr u32 MAX_STRIPE_WARPS = 32;
constexpr u32 STRIPE_WARP_LEN = 2256;
constexpr u32 HUGE_LEN = 32768;
constexpr u32 CHUNK_LEN = 4096;
constexpr u32 SCRATCH_PADDING = 160;
constexpr u32 EDITS_WARPS = 8;
constexpr u32 VALUE_WORK = 32;
constexpr u32 OFFSETS_FORM = 0;
constexpr u32 VIEWS_FORM = 1;
constexpr u32 DICTIONARY_FORM = 2;
constexpr u32 LENGTHS_FORM = 3;
constexpr u32 HASHES_FORM = 4;
constexpr u32 VIEW_BUFFER_STEP = 1073741824;
constexpr u32 PATTERN_TEST = 0;
constexpr u32 LESS_TEST = 1;
constexpr u32 GREATER_TEST = 2;
constexpr u32 LIST_TEST = 3;
constexpr u32 FAIL_LABEL = 0;
constexpr u32 PASS_LABEL = 1;
constexpr u32 FIRST_TEST_LABEL = 2;
constexpr u32 ONE_CHARACTER = 256;
constexpr u32 ANY_BYTES = 257;
constexpr u32 END_OF_PATTERN = 258;
constexpr u32 ONE_OF_CASES = 259;
constexpr u32 FAILED_STATE = 0;
constexpr u32 PASSED_STATE = 1;
constexpr u32 UNSURE_STATE = 2;
constexpr u32 FIRST_OPEN_STATE = 3;
constexpr u32 MAX_STATES = 128;

struct ReadState {
    u64 first_bad_index;
    u64 first_bad_stripe;
    u64 first_bad_part;
    u64 count;
};

struct Reading {
    Stamps stamps;
    u64 state;
    u64 parts;
    u64 first_row;
    u64 rows;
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
    u64 items;
    u64 seed;
    u32 form;
    u32 unused;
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

struct Values {
    u64 bytes;
    Offsets offsets;
};

struct Cut {
    u32 stripe;
    u32 first_value;
    u32 end_value;
    u32 code_start;
    u32 code_end;
    u32 slice_start;
    u32 len;
    u32 earlier_pieces;
    u32 ends_stripe;
};

struct DecodeParams {
    Reading call;
    Values values;
    u64 row_bytes;
    u64 all_valid;
    u64 pieces;
    u64 cuts;
    u64 cut_lens;
    u64 scripts;
    u64 script_lens;
    u64 stripes;
    u32 cut_log;
    u32 shared_entries;
    u32 unpacking_groups;
    u32 is_uneven;
    u32 long_block_len;
    u32 long_block_groups;
};

struct Mask {
    Bits bits;
    Bits validity;
    u64 bytes;
};

struct MaskParams {
    Reading call;
    Mask mask;
    WarpSums counts;
    Offsets indices;
    u64 max_indices;
};

struct RowPicker {
    Offsets indices;
    Bits validity;
    Count count;
    u64 room;
};

struct Pick {
    u32 part;
    u32 code_start;
    u32 code_end;
    u32 len;
};

struct RowsParams {
    Reading call;
    RowPicker picker;
    RowsOutput output;
    Values values;
    u64 findings;
    u64 slots;
    u64 slot_len;
    u64 slot_spans;
    WarpSums lens;
    u32 is_whole_column;
    u32 copies_chunks;
};

struct Test {
    u64 operand;
    u64 len;
    u64 passing;
    u32 start_state;
    u32 kind;
    u32 on_pass;
    u32 on_fail;
};

struct Program {
    u64 address;
    u64 tests;
    Test first_test;
    u32 entry;
    u32 states;
    u32 passes_nulls;
    u32 unused;
};

struct MatchParams {
    Reading call;
    RowPicker picker;
    Mask among;
    Program program;
    u64 verdicts;
    u64 value_count;
    u64 mask_bits;
    u64 mask_bytes;
    u64 symbol_steps;
    u64 entries;
    Values values;
    u64 values_len;
    u64 chunk_maps;
    u64 warp_work;
    u32 warp_values;
    u32 row_warps;
    u32 skips_values;
    u32 packs_verdicts;
};

struct FinishParams {
    Reading call;
    Reports reports;
    Offsets indices;
    RowsOutput output;
    Count rows;
    Count len;
};
