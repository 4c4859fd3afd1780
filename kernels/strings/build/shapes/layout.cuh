// Generated from crates/gfsst-gpu/src/strings/build/shapes/layout.rs, which explains it.
#pragma once
#include "strings/layout.cuh"

constexpr u32 SHAPING_THREADS = 512;
constexpr u32 SAMPLING_THREADS = 256;
constexpr u32 SCRIPT_SLACK = 3;
constexpr u32 STRIP_VALUES = 8;
constexpr u32 MOST_LINES = 256;
constexpr u32 SAVED_PACKING_LEN = 816;
constexpr u32 SHAPE_NONE = 0;
constexpr u32 SHAPE_EDITS = 1;
constexpr u32 SHAPE_PACKED = 2;
constexpr u32 SHAPE_OPEN = 3;
constexpr u32 BASE_REACH = 32;
constexpr u32 SIGNED_LEN = 256;
constexpr u32 GRAM_LEN = 4;
constexpr u32 GRAM_MULTIPLIER = 2654435761;
constexpr u32 SIGNATURE_BITS = 512;
constexpr u32 MISSING_COST = 3;
constexpr u32 NAMING_COST = 20;
constexpr u32 MIN_COPY_LEN = 8;
constexpr u32 MIN_SUFFIX_LEN = 4;
constexpr u32 COPY_WINDOW = 64;
constexpr u32 MIN_BLOCK_VALUES = 32;
constexpr u32 EDITED_BLOCK_LEN = 8192;
constexpr u32 MOST_SIDE = 16;
constexpr u32 VALUES_PER_SAMPLED = 16;
constexpr u32 MOST_SQUARES = 8;
constexpr u32 LEAST_EDITED_VALUES = 64;
constexpr u32 SAMPLED_VALUE_LEN = 2048;
constexpr u32 COST_UNITS = 20;
constexpr u32 LITERAL_COST = 8;
constexpr u32 COMMON_COST = 2;
constexpr u32 START_COST = 15;
constexpr u32 COPY_COST = 28;
constexpr u32 VALUES_PER_EFFORT = 2;
constexpr u32 WORTH_EDITING = 8;
constexpr u32 RARITY = 8;
constexpr u32 ODD_BYTES = 3;
constexpr u32 MAX_PREFIX_LEN = 32;
constexpr u32 COUNTED_LEN = 256;
constexpr u32 MAX_RADIX = 128;
constexpr u32 GLANCED_VALUES = 48;
constexpr u32 TRAINED_VALUES = 1024;
constexpr u32 TRIED_VALUES = 256;
constexpr u32 TRIED_LEN = 1024;
constexpr u32 WORD_PLACES = 32;
constexpr u32 WORD_SEARCH_LEN = 256;
constexpr u32 WORD_HASH_BITS = 17;
constexpr u32 WORD_SHORTFALL = 16;
constexpr u32 MISFIT_ENTRY_LEN = 8;
constexpr u32 WORTH_PACKING = 32;
constexpr u32 GROUP_INDICES = 128;

struct ScriptSample {
    u32 len;
    u32 literals;
    u32 edited;
    u32 copies;
};

struct AlphabetWord {
    u32 members;
    u32 before;
};

struct PackedField {
    u64 scale;
    u16 first_position;
    u16 positions;
    u32 first_bit;
};

struct Packing {
    u8 saved[816];
    AlphabetWord alphabets[2048];
    PackedField fields[256];
    u8 radices[256];
    u32 saved_len;
    u32 prefix_len;
    u32 positions;
    u32 field_count;
    u32 bits;
    u32 has_one_length;
    u32 is_padded;
    u32 unused;
};

struct BatchTotal {
    u64 misfits;
    u32 len;
    u32 unused;
};

struct Shape {
    ScriptSample samples[2];
    u32 oversized[2];
    u64 packing;
    u32 packed_len;
    u32 block_values;
    u32 kind;
    u32 symbols;
    u32 code_len;
    u32 misfits;
    u32 misfit_len;
    u32 has_index_groups;
    u32 index_planes;
    u32 writing_groups;
    u64 lists[3];
};

struct ShapeScratch {
    u64 packings;
    u64 batch_totals;
    u64 distances;
    u64 staged;
    u64 strip_lens;
    u64 reshaped;
    u64 script_starts;
    u64 value_starts;
    u64 misfit_entries;
    u64 index_groups;
};
