// Spreads work that only some parts have over a grid of any size.
//
// The host does not know which parts are edits or packed. A grid with a thread block for every piece of every part
// would take long just to find that it has nothing to do, so a small one takes the pieces in turns.
#pragma once
#include "strings/build/batch.cuh"

// Calls `work(part, index)` for this group's share of the `count_of(draft)` pieces of each part. All threads must call.
template <class CountOf, class Work>
DEVICE void for_each_share(const BuildParams& p, CountOf count_of, Work work) {
    // The next piece of this group, counted from the first part that the lanes hold.
    u32 piece = blockIdx.x;
#pragma unroll 1
    for (u32 first = 0; first < p.draft_count; first += WARP_LANES) {
        const Draft& draft = at<const Draft>(p.drafts)[min(first + lane_id(), p.draft_count - 1)];
        const u32 count = draft.rows == 0 ? 0 : count_of(draft), through = warp_inclusive_sum(count);
        const u32 total = from_last_lane(through);
#pragma unroll 1
        for (; piece < total; piece += gridDim.x) {
            const u32 lane = __popc(__ballot_sync(ALL_LANES, through <= piece));
            work(DraftPart(p, first + lane), piece - __shfl_sync(ALL_LANES, through - count, lane));
        }
        piece -= total;
    }
}

// The batches of a part's `count` values. One with no values has one too, whose threads write what every part has.
DEVICE u32 batches_of(u32 count) { return max(divide_up(count, BATCH_ROWS), 1u); }

template <class T>
struct RunningTotal {
    T before, all;
};

// The sum of `term(index)` for the indices below `own`, and for all `count` of them. All threads must call.
template <class Term>
DEVICE RunningTotal<u64> sum_around(u32 own, u32 count, Term term) {
    u64 before = 0, all = 0;
    for (u32 index = threadIdx.x; index < count; index += blockDim.x) {
        const u64 value = term(index);
        before += index < own ? value : 0, all += value;
    }
    RunningTotal<u64> total = {};
    group_running_sum(before, total.before);
    group_running_sum(all, total.all);
    return total;
}
