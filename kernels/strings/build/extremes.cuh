// Finds the least and the greatest value of each part. The twin of `part/extremes.rs` in gfsst-strings.
#pragma once
#include "strings/build/batch.cuh"

// The first bytes of `row` from byte `from`, padded with zeros, as a number that sorts as they do.
DEVICE u64 sort_key(const TextReader& values, Row row, u32 from) {
    const u64 word = values.word(row, from);
    return join_halves(__byte_perm(high_half(word), 0, 0x0123), __byte_perm(low_half(word), 0, 0x0123));
}

// A value, with the sort key of its first eight bytes, which settles most comparisons.
struct KeyedValue {
    u64 key;
    u32 index;
};

// Whether `a` is less than `b` within their first `EXTREME_LEN` bytes, which are all that the host needs.
DEVICE bool is_less(const TextReader& values, KeyedValue a, KeyedValue b) {
    if (a.key != b.key || a.index == b.index) return a.key < b.key;
    Row row_a = values.row(a.index), row_b = values.row(b.index);
    row_a.len = min(row_a.len, EXTREME_LEN), row_b.len = min(row_b.len, EXTREME_LEN);
#pragma unroll 1
    for (u32 from = 8; from < min(row_a.len, row_b.len); from += 8) {
        const u64 key_a = sort_key(values, row_a, from), key_b = sort_key(values, row_b, from);
        if (key_a != key_b) return key_a < key_b;
    }
    return row_a.len < row_b.len;
}

// The least and the greatest of the values that one thread has seen.
struct ExtremeSearch {
    const TextReader values;
    KeyedValue least, greatest;

    // Starts with the values of `first`.
    DEVICE ExtremeSearch(const Text& text, ExtremeIndices first)
        : values(text), least(keyed(first.least)), greatest(keyed(first.greatest)) {}

    DEVICE KeyedValue keyed(u32 index) const { return {sort_key(values, values.row(index), 0), index}; }

    DEVICE ExtremeIndices indices() const { return {least.index, greatest.index}; }

    DEVICE void add(KeyedValue low, KeyedValue high) {
        if (is_less(values, low, least)) least = low;
        if (is_less(values, greatest, high)) greatest = high;
    }

    // Leaves the extremes of the whole warp in its first lane. All lanes must call.
    DEVICE void reduce_warp() {
#pragma unroll 1
        for (u32 distance = 1; distance < WARP_LANES; distance *= 2) {
            const auto of_other_lane = [=](KeyedValue own) -> KeyedValue {
                return {__shfl_xor_sync(ALL_LANES, own.key, distance), __shfl_xor_sync(ALL_LANES, own.index, distance)};
            };
            const KeyedValue low = of_other_lane(least), high = of_other_lane(greatest);
            add(low, high);
        }
    }
};

// Notes the extremes of this warp's batch of `values`, if it has any. All lanes must call.
DEVICE void find_batch_extremes(const Batch& batch, const Text& values) {
    if (batch.first >= values.count) return;
    const u32 first = min(batch.row(0), values.count - 1);
    ExtremeSearch search(values, {first, first});
#pragma unroll 1
    for (u32 step = 1; step < batch.steps(values.count); step++) {
        const KeyedValue value = search.keyed(min(batch.row(step), values.count - 1));
        search.add(value, value);
    }
    search.reduce_warp();
    if (lane_id() == 0) at<ExtremeIndices>(batch.p.extremes)[batch.place] = search.indices();
}

// Finds the extremes of a part among those of its batches, and copies their first bytes to its draft.
// All threads of the group must call.
DEVICE void find_part_extremes(const DraftPart& part) {
    __shared__ ExtremeIndices of_warps[WARP_LANES];
    const Text values = part.values();
    if (part.draft.rows == 0 || values.count == 0) return;
    const ExtremeIndices* of_batches = at<const ExtremeIndices>(part.p.extremes) + part.first_batch();
    const u32 batches = divide_up(values.count, BATCH_ROWS);
    ExtremeSearch search(values, of_batches[min(threadIdx.x, batches - 1)]);
    for (u32 batch = threadIdx.x + blockDim.x; batch < batches; batch += blockDim.x) {
        search.add(search.keyed(of_batches[batch].least), search.keyed(of_batches[batch].greatest));
    }
    search.reduce_warp();
    if (lane_id() == 0) of_warps[warp_in_group()] = search.indices();
    __syncthreads();
    if (warp_in_group() != 0) return;

    ExtremeSearch last(values, of_warps[min(lane_id(), warps_in_group() - 1)]);
    last.reduce_warp();
    const auto copy_prefix = [&](u32 index, ValuePrefix& prefix) {
        Row row = last.values.row(__shfl_sync(ALL_LANES, index, 0));
        row.len = min(row.len, EXTREME_LEN);
        if (lane_id() == 0) prefix.len = row.len;
        if (8 * lane_id() < row.len) prefix.words[lane_id()] = last.values.word(row, 8 * lane_id());
    };
    copy_prefix(last.least.index, part.draft.extremes[0]);
    copy_prefix(last.greatest.index, part.draft.extremes[1]);
}
