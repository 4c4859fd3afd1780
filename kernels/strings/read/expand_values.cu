// Copies decoded values to the rows that have them. A first pass measures the rows, and a second writes their offsets
// and copies each value from scratch. When a whole column is read, a part with no repeats needs no copy, since its
// values were decoded straight to the output.
#include "strings/read/reading.cuh"

// The decoded bytes of `row` of the result, which has that `value` of `part`.
DEVICE Text text_of_row(const RowsParams& p, const Part& part, u64 row, u32 value) {
    if (p.slots == 0 || value == NO_VALUE) return decoded_value(p.values, part, value);
    const uint2 span = at<const uint2>(p.slot_spans)[row];
    return {p.slots + row * p.slot_len + span.x, span.y};
}

extern "C" __global__ void __launch_bounds__(GROUP_THREADS) measure_expansion(const RowsParams p) {
    const Stamper stamper(p.call.stamps);
    const bool has_values = state_of(p.call).first_bad_stripe == NO_FAULT;
    RowFinder finder(p.call, p.picker);
    measure_share(p.call, p.output, p.lens, has_values ? rows_to_read(p.picker) : 0, [&](u64 row, bool is_row) {
        if (!is_row) return RowSize{0, true};
        const u32 value = at<u32>(p.findings)[row] = finder.find_value(row);
        return RowSize{text_of_row(p, *finder.part, row, value).len, value == NO_VALUE};
    });
}

// The rows among a warp's 32 that are not empty. Positions in the output count from the aligned 16-byte
// vector in which the first row starts.
struct FilledRows {
    // The position at which each row ends. Unused items are all ones.
    u32 ends[WARP_LANES];
    // What to add to a position in each row to get the address of its source.
    u64 sources[WARP_LANES];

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
    return make_uint4(word(old.x, later.x, 0), word(old.y, later.y, 4), word(old.z, later.z, 8),
                      word(old.w, later.w, 12));
}

// Copies each lane's `value` to `to`, where the next lane's follows. Each lane assembles every
// 32nd vector of the output, so that the work is even whatever the lengths. All lanes must call.
DEVICE void copy_rows(FilledRows& rows, Text value, u64 to) {
    const u32 filled = __ballot_sync(ALL_LANES, value.len != 0), lane = lane_id();
    if (filled == 0) return;
    if (__any_sync(ALL_LANES, value.len >= HUGE_LEN)) {
        return for_each_lane(value.len != 0, [&](u32 row) {
            const Text theirs = text_of_lane(value, row);
            warp_copy(__shfl_sync(ALL_LANES, to, row), theirs.address, theirs.len);
        });
    }
    const u64 first = __shfl_sync(ALL_LANES, to, 0), origin = first & ~15ull;
    const u32 position = to - origin, begin = first - origin, end = from_last_lane(position + value.len);
    const u32 before = __popc(filled & ((1u << lane) - 1));
    const u32 own = value.len != 0 ? before : WARP_LANES - 1 - (lane - before);
    __syncwarp();
    rows.ends[own] = value.len != 0 ? position + value.len : ~0u;
    rows.sources[own] = value.address - position;
    __syncwarp();

    // Up to 15 bytes at each end do not fill a vector. Half of the lanes copy the head, and half the tail.
    const u32 body = min(round_up(begin, 16), end), tail = max(end & ~15, body);
    const u32 byte = lane < 16 ? begin + lane : tail + lane - 16;
    if (byte < (lane < 16 ? body : end)) at<u8>(origin)[byte] = __ldg(at<const u8>(rows.sources[rows.find(byte)] + byte));
    for (u32 start = body + 16 * lane; start < tail; start += 16 * WARP_LANES) {
        u32 row = rows.find(start);
        uint4 vector = load_sixteen(rows.sources[row] + start);
        for (u32 kept; (kept = rows.ends[row++] - start) < 16;) {
            vector = splice(vector, load_sixteen(rows.sources[row] + start), kept);
        }
        *at<uint4>(origin + start) = vector;
    }
}

DEVICE bool needs_copy(const RowsParams& p, const Part& part) { return !p.is_whole_column || !is_direct(part); }

// Up to 32 rows of the result from `first` on, a row to a lane. In a whole column they stay within one part, so that
// all need a copy or none does.
struct RowBatch {
    u64 end;
    // This lane's row, which is empty past the end.
    Text value;

    DEVICE RowBatch(const RowsParams& p, RowFinder& finder, u64 first, u64 limit) : end(min(first + WARP_LANES, limit)) {
        const u64 row = first + lane_id();
        finder.find_row(p.is_whole_column ? first : min(row, end - 1));
        if (p.is_whole_column) end = min(end, finder.part[1].first_row);
        value = text_of_row(p, *finder.part, row, row < end ? at<const u32>(p.findings)[row] : NO_VALUE);
    }
};

// The second pass. It leaves the bytes to `copy_chunks` if that follows.
extern "C" __global__ void __launch_bounds__(GROUP_THREADS) expand_values(const RowsParams p) {
    __shared__ FilledRows rows[GROUP_WARPS];
    const Stamper stamper(p.call.stamps);
    const bool fits = fits_output(p);
    // A whole column that does not fit has a part that misstates its length, which must still be found.
    if (has_fault(p.call) || (!fits && !p.is_whole_column)) return;
    const RowShare share(rows_to_read(p.picker), p.lens.count);
    RowFinder finder(p.call, p.picker);
    u64 start = sum_of_warp(p.lens);
    for (u64 first = share.begin; first < share.end;) {
        const RowBatch batch(p, finder, first, share.end);
        const Part &part = *finder.part, &next = finder.part[1];
        const u64 to = place_row(p.output, first + lane_id(), first + lane_id() < batch.end, batch.value.len, start);
        // Nothing else has checked that the rows come to the length that the part states.
        if (p.is_whole_column && batch.end == next.first_row && start != next.first_byte) {
            atomicMin(&state_of(p.call).first_bad_part, u64(&part - at<const Part>(p.call.parts)));
        }
        if (fits && !p.copies_chunks && needs_copy(p, part))
            copy_rows(rows[warp_in_group()], batch.value, p.output.bytes + to);
        first = batch.end;
    }
}

// Copies the bytes of rows that differ much in length. Each warp takes even chunks of the work, whichever rows they
// cut. A row counts as its bytes, and as `ROW_WORK` more.
extern "C" __global__ void __launch_bounds__(GROUP_THREADS) copy_chunks(const RowsParams p) {
    constexpr u32 ROW_WORK = 64, CHUNK_WORK = 12 << 10;
    __shared__ FilledRows filled[GROUP_WARPS];
    const u64 rows = rows_to_read(p.picker), work = total_of(p.lens) + rows * ROW_WORK;
    if (has_fault(p.call) || !fits_output(p) || state_of(p.call).first_bad_part != NO_FAULT) return;
    const Values output = {p.output.bytes, p.output.offsets};
    const auto work_before = [&](u64 row) { return start_of_decoded(output, row) + row * ROW_WORK; };
    RowFinder finder(p.call, p.picker);
    for (u64 chunk = u64(warp_in_grid()) * CHUNK_WORK; chunk < work; chunk += u64(gridDim.x) * GROUP_WARPS * CHUNK_WORK) {
        for (u64 first = warp_find_among_many(rows, chunk, work_before);
             first < rows && work_before(first) < chunk + CHUNK_WORK;) {
            const RowBatch batch(p, finder, first, rows);
            if (!needs_copy(p, *finder.part)) {
                first = finder.part[1].first_row;
                continue;
            }
            const u64 row = min(first + lane_id(), batch.end), start = start_of_decoded(output, row);
            // The bytes of this lane's row that come before some point of the work.
            const auto bytes_before = [&](u64 point) {
                return u32(min(point - min(point, start + row * ROW_WORK), u64(batch.value.len)));
            };
            const u32 from = bytes_before(chunk), to = bytes_before(chunk + CHUNK_WORK);
            // `copy_rows` needs each lane to go on where the one before ends, also those whose rows lie past the chunk.
            const u64 base = __shfl_sync(ALL_LANES, start + from, 0);
            const u32 before = warp_inclusive_sum(to - from) - (to - from);
            copy_rows(filled[warp_in_group()], {batch.value.address + from, to - from}, output.bytes + base + before);
            first = batch.end;
        }
    }
}
