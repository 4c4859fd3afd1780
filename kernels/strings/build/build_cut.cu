// Cuts a column into parts, where `Strings::encode` would.
#include "strings/build/batch.cuh"

// The bytes in those of `count` rows from `first` that are not null: at most a batch. All lanes must call.
DEVICE u64 kept_len(const BuildParams& p, u64 first, u32 count) {
    u64 len = 0;
#pragma unroll 4
    for (u64 row = first + lane_id(); row < first + count; row += WARP_LANES) {
        const u64 own = load_offset(p.offsets, row + 1) - load_offset(p.offsets, row);
        len += is_valid(p.validity, row) ? own : 0;
    }
    return warp_sum(len);
}

extern "C" __global__ void __launch_bounds__(GROUP_THREADS) sum_kept_bytes(const BuildParams p) {
    const u64 first = u64(warp_in_grid()) * BATCH_ROWS;
    if (first > p.rows) return;
    const u64 len = kept_len(p, first, min(p.rows - first, u64(BATCH_ROWS)));
    if (lane_id() == 0) at<u64>(p.kept_lens)[warp_in_grid()] = len;
}

// The first offset that falls or is outside the bytes, in every thread of the group.
DEVICE Fault find_bad_offset(const BuildParams& p) {
    __shared__ u32 first_thread;
    if (threadIdx.x == 0) first_thread = SCAN_THREADS;
    for (u64 first = 0; first <= p.rows; first += SCAN_THREADS) {
        const u64 index = min(first + threadIdx.x, p.rows), offset = load_offset(p.offsets, index);
        const bool is_bad = offset > p.input_len || offset < load_offset(p.offsets, index - (index != 0));
        if (!__syncthreads_or(is_bad)) continue;
        if (is_bad) atomicMin(&first_thread, threadIdx.x);
        __syncthreads();
        return {BAD_OFFSET, first + first_thread, load_offset(p.offsets, first + first_thread)};
    }
    return {};
}

// Finds where parts end. All lanes of a warp call together.
struct Cutter {
    const BuildParams& p;

    DEVICE u64 kept_before(u64 row) const {
        if (p.validity.address == 0) return load_offset(p.offsets, row) - load_offset(p.offsets, 0);
        return at<const u64>(p.kept_lens)[row / BATCH_ROWS] + kept_len(p, row - row % BATCH_ROWS, row % BATCH_ROWS);
    }

    // The last row from `low` to `high` that has at most `most` bytes before it.
    DEVICE u64 last_within(u64 low, u64 high, u64 most) const {
        if (p.validity.address == 0) {
            return low + warp_find(high - low + 1, most, [&](u32 row) { return kept_before(low + row); });
        }
        const u64* lens = at<const u64>(p.kept_lens) + low / BATCH_ROWS;
        const u32 batch = warp_find(high / BATCH_ROWS - low / BATCH_ROWS + 1, most, [&](u32 at) { return lens[at]; });
        const u64 first = (low / BATCH_ROWS + batch) * BATCH_ROWS, count = min(high - first, u64(BATCH_ROWS - 1));
        return first + partition_point(count, [&](u64 row) { return kept_before(first + row + 1) <= most; });
    }
};

// Stores the call's number if the offsets fall or end past the input. Later kernels then follow none of them.
// It stores the number in a second word if a row is long.
extern "C" __global__ void __launch_bounds__(GROUP_THREADS) check_input_offsets(const BuildParams p) {
    if (any_offset_falls(p.offsets, p.rows) || load_offset(p.offsets, p.rows) > p.input_len) *at<u64>(p.checked) = p.call;
    bool is_long = false;
#pragma unroll 4
    for (u64 row = u64(blockIdx.x) * GROUP_THREADS + threadIdx.x; row < p.rows; row += u64(gridDim.x) * GROUP_THREADS) {
        is_long |= load_offset(p.offsets, row + 1) - load_offset(p.offsets, row) > CHUNK_ROW_LEN;
    }
    if (is_long) at<u64>(p.checked)[1] = p.call;
}

// One group. After a fault there are no parts.
extern "C" __global__ void __launch_bounds__(SCAN_THREADS) cut_parts(const BuildParams p) {
    Fault fault = *at<const u64>(p.checked) == p.call ? find_bad_offset(p) : Fault{};
    if (p.validity.address != 0) group_scan_in_place(at<u64>(p.kept_lens), p.rows / BATCH_ROWS + 1);
    constexpr u32 DRAFT_WORDS = sizeof(Draft) / sizeof(u64);
    for (u32 word = threadIdx.x; word < p.draft_count * DRAFT_WORDS; word += SCAN_THREADS) at<u64>(p.drafts)[word] = 0;
    __syncthreads();
    if (warp_in_group() != 0) return;

    const Cutter cutter{p};
    Draft* drafts = at<Draft>(p.drafts);
    u64 row = 0, byte = 0;
    u32 part = 0;
    for (; row < p.rows && fault.kind == 0; part++) {
        const u64 end = max(cutter.last_within(row, min(p.rows, row + PART_ROWS), byte + PART_LEN), row + 1);
        const u64 len = cutter.kept_before(end) - byte;
        if (len > MAX_VALUES_LEN) fault = {LONG_ROW, row, 0};
        if (lane_id() == 0) {
            Draft& draft = drafts[part];
            draft.first_row = row, draft.first_byte = byte, draft.first_work = byte + row + u64(part) * PART_SWITCH_WORK;
            draft.coded = draft.text = {p.input, offsets_from(p.offsets, row), draft.rows = end - row, low_half(len)};
            draft.drops_bytes = load_offset(p.offsets, end) - load_offset(p.offsets, row) != len;
            // The draft was cleared, which leaves it a job that copies its values.
            if (len >= p.rules.least_len_for_job) draft.job = p.rules.job;
        }
        row = end, byte += len;
    }
    __syncwarp();
    if (fault.kind != 0) part = row = byte = 0;
    const u64 work = byte + row + u64(part - (part != 0)) * PART_SWITCH_WORK;
    for (part += lane_id(); part < p.draft_count; part += WARP_LANES) {
        drafts[part].first_row = row, drafts[part].first_byte = byte, drafts[part].first_work = work;
        drafts[part].rows = 0;
    }
    if (lane_id() == 0) *at<Fault>(p.fault) = fault, drafts->has_long_rows = at<const u64>(p.checked)[1] == p.call;
}
