// The markers that start the steps of an edit script. gfsst-codec's `edits` module explains them.
#pragma once
#include "common/intrinsics.cuh"

constexpr u32 ALONE = 0xF8, FROM_PREVIOUS = 0xF9, FROM_EARLIER = 0xFA, COPY_IN_STEP = 0xFB, SKIP_AND_COPY = 0xFC;
constexpr u32 COPY_SUFFIX = 0xFD, COPY_REST = 0xFE, ESCAPED_LITERAL = 0xFF;

// No argument of a step is a marker.
constexpr u32 MAX_ARGUMENT = ALONE - 1;
