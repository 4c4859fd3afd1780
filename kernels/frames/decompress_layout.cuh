// Generated from crates/gfsst-gpu/src/frames/decompress/layout.rs, which explains it.
#pragma once
#include "common/layout.cuh"

constexpr u32 STRETCH_LEN = 16384;
constexpr u32 MAX_LEGS = 32;
constexpr u32 SPARE_STRETCHES = 3;

struct FileJob {
    u64 input;
    u64 len;
    u64 output;
    u64 capacity;
    u64 stretches;
    u64 legs;
    u64 most_legs;
    u32 first_group;
    u32 groups;
};

struct File {
    FileJob job;
    u64 tasks;
    u64 first_flaw;
    u32 leg_count;
    u32 first_stretch_count;
};

struct Leg {
    u64 first_task;
    u64 raw_pos;
    u64 stretches;
    u64 stretch_count;
};

struct Stretch {
    u64 start;
    u64 end;
    u64 raw_pos;
    u64 first_task;
};

struct DecompressParams {
    Reports reports;
    Stamps stamps;
    u64 host_files;
    FileJob first_file;
    u64 files;
    u64 output_base;
    u64 table;
    u64 table_id;
    u32 file_count;
    u32 verify;
    u32 split_log;
    u32 tasks_per_block;
};
