// The constants of a stored packing. gfsst-codec's `packed` module explains the terms.
#pragma once
#include "common/intrinsics.cuh"

constexpr u32 FIELD_BITS = 16;
constexpr u32 MAX_PATTERN_LEN = 256;
// A saved packing starts with this many bytes of counts, which the prefix follows.
constexpr u32 SAVED_COUNTS_LEN = 4;
// The flags among those counts, and the flag of a position.
constexpr u32 HAS_ONE_LENGTH = 1, IS_PADDED = 2, STARTS_FIELD = 0x80;
// Base64 fills its last group of characters with padding.
constexpr u32 PADDED_GROUP = 4, PADDING = '=';
