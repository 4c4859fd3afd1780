// Generated from crates/gfsst-gpu/src/rows/layout.rs, which explains it.
#pragma once
#include "common/layout.cuh"


struct RowsState {
    u64 first;
    u64 last;
    u64 share;
    u64 total;
    u64 first_unknown_code;
    u64 rejected_call;
};

struct RowsParams {
    Reports reports;
    Stamps stamps;
    Offsets input_offsets;
    Offsets output_offsets;
    u64 input;
    u64 input_len;
    u64 output;
    u64 capacity;
    u64 max_offset;
    u64 rows;
    u64 max_len;
    u64 extra_work;
    u64 workers;
    u64 call;
    u64 table;
    u64 state;
    u64 slots;
    u64 spans;
    u64 warp_outputs;
    u32 warps;
    u32 unused;
};
