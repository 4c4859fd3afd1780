// What the kernels that read strings have in common.
//
// Those that write rows take two passes. In the first, each warp adds up the lengths of its share of the
// rows. After a prefix sum over the warps, the second pass knows where each row goes.
#pragma once
#include "common/call.cuh"
#include "strings/row_map.cuh"
#include "strings/read/layout.cuh"

constexpr u64 NO_FAULT = ~0ull;

DEVICE ReadState& state_of(const Reading& call) { return *at<ReadState>(call.state); }

// Whether an earlier kernel has met bad codes or a bad index. What it was to write must then not be read.
DEVICE bool has_fault(const Reading& call) {
    return (state_of(call).first_bad_stripe & state_of(call).first_bad_index) != NO_FAULT;
}

// The last of the call's parts whose `first(part)` is at most `key`.
template <class First>
DEVICE const Part* find_part(const Reading& call, u64 key, First first) {
    const Part* parts = at<const Part>(call.parts);
    return parts + partition_point(call.part_count - 1, [=](u64 part) { return first(parts[part + 1]) <= key; });
}

DEVICE const Part* part_of_stripe(const Reading& call, u64 stripe) {
    return find_part(call, stripe, [](const Part& part) { return part.first_stripe; });
}

// Records only the stripe of a value with bad codes. `finish_reading` reads that stripe again to name the fault.
DEVICE void note_bad_value(const Reading& call, const Part& part, u32 value) {
    atomicMin(&state_of(call).first_bad_stripe, part.first_stripe + (value >> part.stripe_log));
}

// Adds each lane's `count` to the call's count of null or matching rows. All lanes must call.
DEVICE void add_to_count(const Reading& call, u32 count) {
    count = warp_sum(count);
    if (lane_id() == 0 && count != 0) atomicAdd(&state_of(call).count, u64(count));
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

// The bits of the eight rows that start at `row`. Those of row `end` and later are zero.
DEVICE u32 load_bits(const Bits& bits, u64 row, u64 end) {
    if (row >= end) return 0;
    const u32 count = min(end - row, 8ull), all = (1u << count) - 1;
    if (bits.address == 0) return all;
    const u8* bytes = at<const u8>(bits.address);
    const u64 first = bits.first + row;
    return (bytes[first / 8] | bytes[(first + count - 1) / 8] << 8) >> first % 8 & all;
}

// As `load_bits`, for the rows that a mask of any kind selects.
DEVICE u32 load_selected(const Mask& mask, u64 row, u64 end) {
    u32 bits = load_bits(mask.bits, row, end) & load_bits(mask.validity, row, end);
    if (mask.bytes == 0) return bits;
#pragma unroll
    for (u32 bit = 0; bit < 8; bit++) {
        if (row + bit < end && at<const u8>(mask.bytes)[row + bit] == 0) bits &= ~(1u << bit);
    }
    return bits;
}

// What the first pass finds out about a row of the result.
struct RowSize {
    u32 len;
    bool is_null;
};

// The first pass over this warp's share of `rows`. It writes their validity, counts their nulls,
// and puts their total length in `lens`.
//
// All lanes call `measure(row, is_row)` together. `is_row` is false in lanes that are past the share's end.
template <class Measure>
DEVICE void measure_share(const Reading& call, const RowsOutput& output, const WarpSums& lens, u64 rows,
                          Measure measure) {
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
    add_to_count(call, nulls);
}

// Lays out 32 rows, one of `len` bytes for each lane, from byte `start` of the output, and moves `start` past
// them. Writes the end offset of this lane's `row` if it `is_row`, and returns its start. All lanes must call.
DEVICE u64 place_row(const RowsOutput& output, u64 row, bool is_row, u32 len, u64& start) {
    const u64 end = start + warp_inclusive_sum(u64(len));
    if (is_row) store_offset(output.offsets, row + 1, end);
    start = from_last_lane(end);
    return end - len;
}

// The rows of the result: one for each index if the output has room for that many, and otherwise none.
DEVICE u64 rows_to_read(const RowPicker& picker) {
    return load_count(picker.count) <= picker.room ? load_count(picker.count) : 0;
}

// Whether the output has room for the rows that the first pass has measured.
DEVICE bool fits_output(const RowsParams& p) { return total_of(p.lens) <= min(p.output.capacity, p.output.max_offset); }

// Leads from the rows of a call's result to the parts and the values that they come from.
class RowFinder {
public:
    // The part of the latest row. It is tried first, since most selections go through the column in order.
    const Part* part;

    DEVICE RowFinder(const Reading& call, const RowPicker& picker)
        : part(at<const Part>(call.parts)), call(call), picker(picker) {}

    // Moves `part` to that of row `index` of the result, and returns the row's number there. Returns `NO_VALUE` for an
    // index that is null, or that is out of range, which it records.
    DEVICE u32 find_row(u64 index) {
        u64 row = index;
        if (picker.indices.address != 0) {
            if (load_bits(picker.validity, index, index + 1) == 0) return NO_VALUE;
            row = load_offset(picker.indices, index);
            if (row >= call.rows) {
                atomicMin(&state_of(call).first_bad_index, index);
                return NO_VALUE;
            }
        }
        row += call.first_row;
        if (row < part->first_row || row >= part[1].first_row) {
            part = find_part(call, row, [](const Part& other) { return other.first_row; });
        }
        return row - part->first_row;
    }

    // As `find_row`, but returns the row's value in the part, or `NO_VALUE` for a null.
    DEVICE u32 find_value(u64 index) {
        const u32 row = find_row(index);
        return row == NO_VALUE ? NO_VALUE : value_of_row(*part, row);
    }

private:
    const Reading& call;
    const RowPicker& picker;
};

// Decoded bytes in device memory.
struct Text {
    u64 address;
    u32 len;
};

// Where the value with that `number` starts among the decoded `values` of all parts.
DEVICE u64 start_of_decoded(const Values& values, u64 number) {
    return number == 0 ? 0 : load_offset(values.offsets, number);
}

DEVICE Text decoded_value(const Values& values, u64 number) {
    const u64 start = start_of_decoded(values, number);
    return {values.bytes + start, u32(load_offset(values.offsets, number + 1) - start)};
}

// As that, for a `value` of `part`. `NO_VALUE` is empty.
DEVICE Text decoded_value(const Values& values, const Part& part, u32 value) {
    return value == NO_VALUE ? Text{values.bytes, 0} : decoded_value(values, part.first_value + value);
}

// Where the values of a part go, which is scratch unless they are also the rows of a whole column.
DEVICE u64 output_of(const DecodeParams& p, const Part& part) {
    return p.row_bytes != 0 && is_direct(part) ? p.row_bytes + part.first_byte : p.values.bytes + part.first_value_byte;
}

// Where in scratch the scripts of a `block` of edits go. Each block has room for the most that it can need.
DEVICE u64 scripts_of(const DecodeParams& p, const Part& part, u32 block) {
    return p.scripts + max_scripts_len(part.first_value + (block << part.stripe_log),
                                       part.first_value_byte + block_entry(part, block).y);
}

// The `text` of another lane. All lanes must call.
DEVICE Text text_of_lane(Text text, u32 lane) {
    return {__shfl_sync(ALL_LANES, text.address, lane), __shfl_sync(ALL_LANES, text.len, lane)};
}

// Calls `visit(lane)` in the whole warp, for each lane that sets `is_chosen`. All lanes must call.
template <class Visit>
DEVICE void for_each_lane(bool is_chosen, Visit visit) {
    for (u32 lanes = __ballot_sync(ALL_LANES, is_chosen); lanes != 0; lanes &= lanes - 1) visit(__ffs(lanes) - 1);
}

// As `warp_find`, for any number of indices.
template <class Start>
DEVICE u64 warp_find_among_many(u64 count, u64 key, Start start) {
    constexpr u32 BATCH_LOG = 31;
    const u64 first = u64(warp_find((count >> BATCH_LOG) + 1, key,
                                    [=](u32 batch) { return start(min(u64(batch) << BATCH_LOG, count - 1)); }))
                      << BATCH_LOG;
    if (first >= count) return count - 1;
    return first + warp_find(min(count - first, 1ull << BATCH_LOG), key, [=](u32 index) { return start(first + index); });
}
