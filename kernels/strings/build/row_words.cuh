// Visits the bytes of a row for each lane, eight at a time, however the lengths of the rows differ.
#pragma once
#include "strings/build/batch.cuh"

// A lane reads a row of up to this length alone, and a warp shares a longer one.
constexpr u32 LANE_ROW_LEN = 256;

DEVICE Row row_of_lane(Row row, u32 lane) {
    return {__shfl_sync(ALL_LANES, row.address, lane), __shfl_sync(ALL_LANES, row.len, lane)};
}

// For each lane, the sum of `term(a, b, place)` over the words of its row `a`. All lanes must call.
template <class Term>
DEVICE u64 sum_words(Row a, Row b, Term term) {
    u64 sum = 0;
    for (u32 place = 0; place < a.len && a.len <= LANE_ROW_LEN; place += 8) sum += term(a, b, place);
    for (u32 left = __ballot_sync(ALL_LANES, a.len > LANE_ROW_LEN); left != 0; left &= left - 1) {
        const u32 lane = __ffs(left) - 1;
        const Row long_a = row_of_lane(a, lane), long_b = row_of_lane(b, lane);
        u64 share = 0;
        for (u32 place = 8 * lane_id(); place < long_a.len; place += 8 * WARP_LANES) {
            share += term(long_a, long_b, place);
        }
        share = warp_sum(share);
        if (lane_id() == lane) sum = share;
    }
    return sum;
}
