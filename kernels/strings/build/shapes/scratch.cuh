// What the kernels for edits, packing and the compact map share: each part's place in their scratch.
#pragma once
#include "strings/build/shapes/shares.cuh"

DEVICE const Text& values_of(const Draft& draft) { return draft.job.has_dictionary ? draft.dictionary : draft.text; }

// Whether `values` are sampled for edits, or must be edits.
DEVICE bool may_be_edited(const BuildParams& p, const Text& values) {
    if (p.rules.shape != SHAPE_OPEN) return p.rules.shape == SHAPE_EDITS;
    return values.len >= p.rules.least_len_for_trial && values.count >= LEAST_EDITED_VALUES;
}

DEVICE BatchTotal* batch_totals(const DraftPart& part) { return at<BatchTotal>(part.p.shaping.batch_totals) + part.first_batch(); }

// The address of a part's words in `array`, which has one for each block of edits and one for each part's end.
DEVICE u64 block_entries(const DraftPart& part, u64 array) {
    return array + (u64(part.first_batch()) * (BATCH_ROWS / MIN_BLOCK_VALUES) + part.number) * sizeof(u32);
}

// A pair for each group of dictionary indices, and one for the end.
DEVICE uint2* index_groups(const DraftPart& part) {
    return at<uint2>(part.p.shaping.index_groups) + u64(part.first_batch()) * (BATCH_ROWS / GROUP_INDICES) + part.number;
}

// The index of each misfit, and where its bytes end.
DEVICE uint2* misfit_entries(const DraftPart& part) { return at<uint2>(part.p.shaping.misfit_entries) + part.draft.first_row; }
