// Generated from crates/gfsst-gpu/src/strings/build/layout.rs, which explains it.
#pragma once
#include "strings/build/shapes/layout.cuh"

constexpr u32 PART_LEN = 33554432;
constexpr u32 PART_ROWS = 2097152;
constexpr u32 EXTREME_LEN = 65;
constexpr u32 BATCH_ROWS = 512;
constexpr u32 BATCH_STEPS = 16;
constexpr u32 CHUNK_ROW_LEN = 2048;
constexpr u32 MOST_ENCODING_WARPS = 24;
constexpr u32 LEAST_ENCODING_WARPS = 4;
constexpr u32 PART_SWITCH_WORK = 131072;
constexpr u32 RINGS_LEN = 6400;
constexpr u32 VALID = 0;
constexpr u32 FIRSTS = 1;
constexpr u32 RUNS = 2;
constexpr u32 PLANES = 3;
constexpr u32 TALLIES = 4;
constexpr u32 COPY = 0;
constexpr u32 FSST = 1;
constexpr u32 WIDE_GREEDY = 2;
constexpr u32 WIDE_SHORTEST = 3;
constexpr u32 STAGE_CHOSEN = 0;
constexpr u32 STAGE_OPEN = 1;
constexpr u32 STAGE_WIDE = 2;
constexpr u32 STAGE_FSST = 3;
constexpr u32 RIVAL_TRIAL = 0;
constexpr u32 WIDE_TRIAL = 1;
constexpr u32 NEVER = 0;
constexpr u32 ALWAYS = 1;
constexpr u32 IF_IT_PAYS = 2;
constexpr u32 BAD_OFFSET = 1;
constexpr u32 LONG_ROW = 2;
constexpr u32 SLOT_ROOM = 1024;
constexpr u32 FSST_RECORD_LEN = 2336;
constexpr u32 SLOT_LEN = 512;
constexpr u32 MAX_FSST_LEN = 8;
constexpr u32 KIND_TABLE = 5;
constexpr u32 KIND_WIDE_TABLE = 7;
constexpr u32 KEPT_HASHES = 4096;
constexpr u32 MOST_SCALE = 64;
constexpr u32 MOST_HASHES = 65536;
constexpr u32 FAST_ROWS = 16384;
constexpr u32 FAST_STRIDE = 8;
constexpr u32 INDEX_SPARE_LEN = 3;
constexpr u32 WORTH_COUNTING = 16;
constexpr u32 WORTH_KEEPING = 32;
constexpr u32 WORTH_WIDE = 16;
constexpr u32 LEAST_FOR_TABLE = 128;
constexpr u32 TRIAL_LEN = 16384;

struct Text {
    u64 bytes;
    Offsets offsets;
    u32 count;
    u32 len;
};

struct Tally {
    u32 count;
    u32 len;
};

struct Guess {
    Tally rows;
    Tally values;
    u32 runs;
    u32 is_full;
};

struct TrieCell {
    u32 fields;
    u32 base;
};

struct Job {
    u64 table;
    u64 saved_table;
    u32 method;
    u32 cells;
    u32 pages;
    u32 has_dictionary;
    u32 saved_len;
    u32 unused;
};

struct Rules {
    Job job;
    u32 least_len_for_job;
    u32 stage;
    u32 least_len_for_trial;
    u32 dictionary;
    u32 is_fast;
    u32 shape;
    u32 may_compact;
    u32 unused;
};

struct ExtremeIndices {
    u32 least;
    u32 greatest;
};

struct ValuePrefix {
    u64 words[9];
    u64 len;
};

struct Draft {
    u64 first_row;
    u64 first_byte;
    u64 first_work;
    Text text;
    Text dictionary;
    Text coded;
    Tally tallies[4];
    Guess guess;
    Shape shape;
    Job job;
    ValuePrefix extremes[2];
    Part target;
    u32 stage;
    u32 tries_wide;
    u32 trial_lens[2];
    u32 effort_len;
    u32 has_collision;
    u32 rows;
    u32 drops_bytes;
    u32 wants_dictionary;
    u32 continues_run;
    u32 first_warp;
    u32 code_len;
    u64 data_len;
    u64 has_long_rows;
};

struct Fault {
    u64 kind;
    u64 index;
    u64 value;
};

struct BuildParams {
    u64 input;
    u64 input_len;
    Offsets offsets;
    Bits validity;
    u64 rows;
    u64 checked;
    u64 call;
    u64 fault;
    u64 seeds[2];
    Rules rules;
    u64 drafts;
    u32 draft_count;
    u32 batches;
    u32 split_log;
    u32 shared_len;
    u64 kept_lens;
    u64 tallies;
    u64 words;
    u64 text_bytes;
    u64 text_offsets;
    u64 dictionary_bytes;
    u64 dictionary_offsets;
    u64 guessed_hashes;
    u64 long_rows;
    u64 hash_slots;
    u64 row_slots;
    u64 indices;
    u64 fsst_columns;
    u64 fsst_tables;
    u64 fsst_records;
    ShapeScratch shaping;
    u64 slots;
    u64 spans;
    u64 warp_codes;
    u64 ends;
    u64 stripes;
    u64 extremes;
    u32 encoding_groups;
    u32 encoding_warps;
};

struct FillParams {
    u64 address;
    u64 vectors;
    u64 word;
};
