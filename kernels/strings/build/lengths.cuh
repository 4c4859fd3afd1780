// Reads the results of `encode_values`: where each thread put its codes, and the length of each value's codes.
#pragma once
#include "strings/build/batch.cuh"

// This warp works for the thread of the encoder that has its number. Whether there is such a thread.
DEVICE bool has_span(const BuildParams& p) {
    return warp_in_grid() / WARP_LANES < DraftPart(p, p.draft_count - 1).draft.first_warp;
}

// That thread's span, with its start relative to the part's codes.
DEVICE LaneSpan placed_span(const BuildParams& p) {
    LaneSpan span = at<const LaneSpan>(p.spans)[warp_in_grid()];
    span.start_in_warp += at<const u64>(p.warp_codes)[warp_in_grid() / WARP_LANES];
    return span;
}

constexpr u32 BATCH_GROUPS = BATCH_ROWS / GROUP_VALUES;
constexpr u32 GROUP_STEPS = GROUP_VALUES / WARP_LANES;

// The lengths of the codes of a group of values. The twin of `Packer` in gfsst-strings.
struct GroupLengths {
    u32 start, least = 255, width;
    // What this lane's value in each step has over the least.
    u32 excess[GROUP_STEPS];

    // For `group` of `batch`, in a part with `count` values. All lanes must call.
    DEVICE GroupLengths(const Batch& batch, u32 group, u32 count)
        : GroupLengths(batch, group, count, {batch.share_of(batch.p.ends), sizeof(u32), 0}) {}

    // The same for the lengths between any `offsets`.
    DEVICE GroupLengths(const Batch& batch, u32 group, u32 count, const Offsets& offsets) {
        // Lengths are below 4 GiB, so the low halves of wide offsets are enough.
        const auto end_of = [&](u32 value) { return *at<const u32>(offsets.address + u64(min(value, count)) * offsets.width); };
        start = end_of(batch.first + group * GROUP_VALUES);
#pragma unroll
        for (u32 step = 0; step < GROUP_STEPS; step++) {
            const u32 value = batch.row(group * GROUP_STEPS + step);
            excess[step] = end_of(value + 1) - end_of(value);
            if (value < count) least = min(least, excess[step]);
        }
        least = warp_reduce(least, [](u32 a, u32 b) { return min(a, b); });
        u32 bits = 0;
#pragma unroll
        for (u32& len : excess) bits |= len -= min(len, least);
        width = 32 - __clz(warp_reduce(bits, [](u32 a, u32 b) { return a | b; }));
    }
};
