// What the kernels that read strings have in common.
//
// Those that write rows take two passes. In the first, each warp adds up the lengths of its share of the
// rows. After a prefix sum over the warps, the second pass knows where each row goes.
#pragma once
#include "common/call.cuh"
#include "strings/part.cuh"
#include "strings/read/layout.cuh"

constexpr u64 NO_FAULT = ~0ull;

DEVICE ReadState& state_at(u64 address) { return *at<ReadState>(address); }

// The part of `column` that holds `row`.
DEVICE const Part* part_of_row(const StringsView& column, u64 row) {
    const Part* first = at<const Part>(column.parts);
    return first + partition_point(column.part_count - 1, [=](u64 part) { return first[part + 1].first_row <= row; });
}

// The part of `column` that holds `stripe`.
DEVICE const Part* part_of_stripe(const StringsView& column, u64 stripe) {
    const Part* first = at<const Part>(column.parts);
    return first + partition_point(column.part_count - 1, [=](u64 part) { return first[part + 1].first_stripe <= stripe; });
}

// Records only the stripe of a value with bad codes. `finish_reading` reads that stripe again to name the fault.
DEVICE void note_bad_value(u64 state, const Part& part, u32 value) {
    atomicMin(&state_at(state).first_bad_stripe, part.first_stripe + value / STRIPE_VALUES);
}

// Adds each lane's `count` to the call's count of null or matching rows. All lanes must call.
DEVICE void add_to_count(u64 state, u32 count) {
    count = warp_sum(count);
    if (lane_id() == 0 && count != 0) atomicAdd(&state_at(state).count, u64(count));
}

DEVICE u64 load_count(const Count& count) { return count.address != 0 ? *at<const u64>(count.address) : count.known; }

// The total of `sums`, once `scan_warp_sums` has run.
DEVICE u64 total_of(const WarpSums& sums) { return at<const u64>(sums.address)[sums.count]; }

// This warp's item of `sums`. The launch must have exactly one warp for each item.
DEVICE u64& sum_of_warp(const WarpSums& sums) { return at<u64>(sums.address)[warp_in_grid()]; }

// The rows that this warp takes when `warps` warps share `rows` evenly. They start at a multiple of `step`.
struct RowShare {
    u64 begin, end;

    DEVICE RowShare(u64 rows, u32 warps, u32 step = WARP_LANES) {
        const u64 each = (rows + u64(warps) * step - 1) / (u64(warps) * step) * step;
        begin = min(warp_in_grid() * each, rows);
        end = min(begin + each, rows);
    }
};

// Writes each lane's `bit` to `bitmap`, unless that is null. Lane 0 has row `first`, a multiple of 32.
// Lanes whose row is `end` or later must pass false. All lanes must call.
DEVICE void store_bits(u64 bitmap, u64 first, u64 end, bool bit) {
    const u32 bits = __ballot_sync(ALL_LANES, bit), lane = lane_id();
    if (bitmap != 0 && lane < 4 && first + 8 * lane < end) at<u8>(bitmap)[first / 8 + lane] = bits >> 8 * lane;
}

// What the first pass finds out about a row of the result.
struct RowSize {
    u32 len;
    bool is_null;
};

// The first pass over this warp's share of `rows`. It writes their validity, counts their nulls in `state`,
// and puts their total length in `lens`.
//
// All lanes call `measure(row, is_row)` together. `is_row` is false in lanes that are past the share's end.
template <class Measure>
DEVICE void measure_share(u64 state, const RowsOutput& output, const WarpSums& lens, u64 rows, Measure measure) {
    const RowShare share(rows, lens.count);
    u64 total = 0;
    u32 nulls = 0;
    for (u64 first = share.begin; first < share.end; first += WARP_LANES) {
        const bool is_row = first + lane_id() < share.end;
        const RowSize size = measure(first + lane_id(), is_row);
        store_bits(output.validity, first, share.end, is_row && !size.is_null);
        total += size.len;
        nulls += is_row && size.is_null;
    }
    total = warp_sum(total);
    if (lane_id() == 0) sum_of_warp(lens) = total;
    add_to_count(state, nulls);
}

// Lays out 32 rows, one of `len` bytes for each lane, from byte `start` of the output, and moves `start` past
// them. Writes the end offset of this lane's `row` if it `is_row`, and returns its start. All lanes must call.
DEVICE u64 place_row(const RowsOutput& output, u64 row, bool is_row, u32 len, u64& start) {
    const u64 end = start + warp_inclusive_sum(u64(len));
    if (is_row) store_offset(output.offsets, row + 1, end);
    start = from_last_lane(end);
    return end - len;
}

// Finds the part of each row in turn, for rows that never fall. Only the first takes a binary search.
class PartCursor {
public:
    DEVICE PartCursor(const StringsView& column, u64 row) : part(part_of_row(column, row)) {}

    DEVICE const Part& move_to(u64 row) {
        while (part[1].first_row <= row) part++;
        return *part;
    }

private:
    const Part* part;
};
