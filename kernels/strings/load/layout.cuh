// Generated from crates/gfsst-gpu/src/strings/load/layout.rs, which explains it.
#pragma once
#include "strings/layout.cuh"

constexpr u32 PAGE_LEN = 8192;
constexpr u32 CHECKING_GROUPS = 64;

struct Unevenness {
    u32 longest_stripe;
    u32 longest_value;
    u32 slot_len;
    u32 longest_unpacked;
    u32 longest_block;
};

struct PrepareParams {
    u64 host_parts;
    u64 parts;
    u64 unevenness;
};

struct PartMove {
    u64 from;
    u64 to;
    u64 len;
    u64 first_page;
    u64 checksums;
};

struct PagesParams {
    u64 moves;
    u64 pages;
    u32 move_count;
    u32 is_loading;
};

struct Seal {
    u64 header;
    u64 body;
    u64 body_len;
    u64 copy;
};

struct SealParams {
    u64 seals;
};

struct PartLimits {
    u32 values_len;
    u32 lengths_end;
    u32 planes;
    u32 index_planes;
    u32 misfit_len;
    u32 unused;
};

struct UncheckedPart {
    Part part;
    PartLimits limits;
};

struct CheckParams {
    u64 parts;
    u64 faults;
};
