// Expands decoded values into rows, in a column with nulls or repeats. A first pass measures the rows, and a
// second writes their offsets and copies each value from scratch. A part with no repeats needs no copy, since
// its values were decoded straight to the output.
#include "strings/read/reading.cuh"

// Where a value lies in the decoded values of its part. `NO_VALUE` is empty.
struct ValueBytes {
    u32 start, len;

    DEVICE ValueBytes(const DecodeParams& p, const Part& part, u32 value) : start(0), len(0) {
        if (value == NO_VALUE) return;
        const u32* end = at<const u32>(p.value_ends) + slot_of(part, value);
        start = value == 0 ? 0 : __ldg(end - 1);
        len = __ldg(end) - start;
    }
};

extern "C" __global__ void __launch_bounds__(GROUP_THREADS) measure_expansion(const DecodeParams p) {
    const Stamper stamper(p.stamps);
    if (state_at(p.state).first_bad_stripe != NO_FAULT) return;
    PartCursor parts(p.column, RowShare(p.output.rows, p.lens.count).begin);
    measure_share(p.state, p.output, p.lens, p.output.rows, [&](u64 row, bool is_row) {
        if (!is_row) return RowSize{0, true};
        const Part& part = parts.move_to(row);
        const u32 value = at<u32>(p.row_values)[row] = value_of_row(part, row - part.first_row);
        return RowSize{ValueBytes(p, part, value).len, value == NO_VALUE};
    });
}

// If any of a warp's 32 rows is this long, they are copied one after another.
constexpr u32 LONG_ROW_LEN = 1 << 16;

// The rows among a warp's 32 that are not empty. Positions in the output count from the aligned 16-byte
// vector in which the first row starts.
struct FilledRows {
    // The position at which each row ends. Unused items are all ones.
    u32 ends[WARP_LANES];
    // What to add to a position in each row to get the position of its source in the part's values.
    i32 source_shifts[WARP_LANES];

    // The row that covers `position`, by binary search.
    DEVICE u32 find(u32 position) const {
        u32 row = 0;
#pragma unroll
        for (u32 step = WARP_LANES / 2; step > 0; step /= 2) row += ends[row + step - 1] <= position ? step : 0;
        return row;
    }
};

// Loads sixteen bytes from an unaligned `address` in the decoded values, which have padding at both ends for it.
DEVICE uint4 load_sixteen(u64 address) {
    const uint4* vectors = at<const uint4>(address & ~15ull);
    const uint4 a = __ldg(vectors), b = __ldg(vectors + 1);
    u32 words[] = {a.x, a.y, a.z, a.w, b.x, b.y, b.z, b.w};
#pragma unroll
    for (u32 word = 0; word < 6; word++) words[word] = low_half(address) & 8 ? words[word + 2] : words[word];
#pragma unroll
    for (u32 word = 0; word < 5; word++) words[word] = low_half(address) & 4 ? words[word + 1] : words[word];
    const auto shifted = [&](u32 word) { return __funnelshift_r(words[word], words[word + 1], 8 * low_half(address)); };
    return make_uint4(shifted(0), shifted(1), shifted(2), shifted(3));
}

// The first `kept` bytes of `old`, followed by the remaining bytes of `later`.
DEVICE uint4 splice(uint4 old, uint4 later, i32 kept) {
    const auto word = [kept](u32 old, u32 later, i32 start) {
        const u32 mask = __funnelshift_lc(~0u, 0, max(8 * (kept - start), 0));
        return (old & mask) | (later & ~mask);
    };
    return make_uint4(word(old.x, later.x, 0), word(old.y, later.y, 4), word(old.z, later.z, 8), word(old.w, later.w, 12));
}

// Copies each lane's `value` from `values` to `to`, where the next lane's follows. Each lane assembles every
// 32nd vector of the output, so that the work is even whatever the lengths. All lanes must call.
DEVICE void copy_rows(FilledRows& rows, u64 values, ValueBytes value, u64 to) {
    const u32 filled = __ballot_sync(ALL_LANES, value.len != 0), lane = lane_id();
    if (filled == 0) return;
    if (__any_sync(ALL_LANES, value.len >= LONG_ROW_LEN)) {
        for (u32 row = 0; row < WARP_LANES; row++) {
            const u64 from = values + __shfl_sync(ALL_LANES, value.start, row);
            warp_copy(__shfl_sync(ALL_LANES, to, row), from, __shfl_sync(ALL_LANES, value.len, row));
        }
        return;
    }
    const u64 first = __shfl_sync(ALL_LANES, to, 0), origin = first & ~15ull;
    const u32 position = to - origin, begin = first - origin, end = from_last_lane(position + value.len);
    const u32 before = __popc(filled & ((1u << lane) - 1));
    const u32 own = value.len != 0 ? before : WARP_LANES - 1 - (lane - before);
    __syncwarp();
    rows.ends[own] = value.len != 0 ? position + value.len : ~0u;
    rows.source_shifts[own] = value.start - position;
    __syncwarp();

    // Up to 15 bytes at each end do not fill a vector. Half of the lanes copy the head, and half the tail.
    const u32 body = min(round_up(begin, 16), end), tail = max(end & ~15, body);
    const u32 byte = lane < 16 ? begin + lane : tail + lane - 16;
    if (byte < (lane < 16 ? body : end)) at<u8>(origin)[byte] = __ldg(at<const u8>(values) + i32(byte + rows.source_shifts[rows.find(byte)]));
    for (u32 start = body + 16 * lane; start < tail; start += 16 * WARP_LANES) {
        u32 row = rows.find(start);
        uint4 vector = load_sixteen(values + i32(start + rows.source_shifts[row]));
        for (u32 kept; (kept = rows.ends[row++] - start) < 16;) {
            vector = splice(vector, load_sixteen(values + i32(start + rows.source_shifts[row])), kept);
        }
        *at<uint4>(origin + start) = vector;
    }
}

extern "C" __global__ void __launch_bounds__(GROUP_THREADS) expand_values(const DecodeParams p) {
    __shared__ FilledRows rows[GROUP_WARPS];
    if (state_at(p.state).first_bad_stripe != NO_FAULT) return;
    const RowShare share(p.output.rows, p.lens.count);
    PartCursor parts(p.column, share.begin);
    u64 start = sum_of_warp(p.lens);
    for (u64 first = share.begin, end; first < share.end; first = end) {
        const Part &part = parts.move_to(first), &next = (&part)[1];
        end = min(min(first + WARP_LANES, share.end), next.first_row);
        const u64 row = first + lane_id();
        const ValueBytes value(p, part, row < end ? at<const u32>(p.row_values)[row] : NO_VALUE);
        const u64 to = place_row(p.output, row, row < end, value.len, start);
        // Nothing else has checked that the rows come to the length that the part states.
        if (start > next.first_byte || (end == next.first_row && start != next.first_byte)) {
            atomicMin(&state_at(p.state).first_bad_part, u64(&part - at<const Part>(p.column.parts)));
        } else if (!is_direct(part)) {
            copy_rows(rows[warp_in_group()], p.value_bytes + part.first_scratch_byte, value, p.output.bytes + to);
        }
    }
}
