// What encoding and decoding of columns have in common.
#include "common/call.cuh"
#include "common/group.cuh"
#include "rows/column.cuh"

// Finds where the rows lie, and whether their offsets rise. Later kernels rely on the answer.
extern "C" __global__ void __launch_bounds__(GROUP_THREADS) check_offsets(const RowsParams p) {
    const Stamper stamper(p.stamps);
    RowsState* state = at<RowsState>(p.state);
    const u64 thread = u64(blockIdx.x) * GROUP_THREADS + threadIdx.x;
    bool is_bad = any_offset_falls(p.input_offsets, p.rows);
    if (thread == 0) {
        const u64 first = load_offset(p.input_offsets, 0), last = load_offset(p.input_offsets, p.rows);
        is_bad |= last > p.input_len;
        state->first = first;
        state->last = last;
        state->share = (last - first + p.extra_work) / p.workers + 1;
        state->first_unknown_code = ~0ull;
    }
    if (is_bad) state->rejected_call = p.call;
}

// One group turns each warp's output length into its start, and reports the outcome.
extern "C" __global__ void __launch_bounds__(SCAN_THREADS) scan_lengths(const RowsParams p) {
    const Stamper stamper(p.stamps);
    const Column column(p);
    u64* lengths = at<u64>(p.warp_outputs);
    const u64 total = group_scan_in_place(lengths, column.is_usable() ? p.warps : 0);
    if (threadIdx.x != 0) return;
    lengths[p.warps] = at<RowsState>(p.state)->total = total;
    if (column.has_bad_offsets()) return report(p.reports, 0, BAD_OFFSETS, 0, 0, p.input_len);
    if (!column.is_usable()) return report(p.reports, 0, SCRATCH_TOO_SMALL, column.last - column.first);
    if (column.first_unknown_code != ~0ull) {
        return report(p.reports, 0, INVALID_CODES, 0, UNKNOWN_CODE << 8 | (column.first_unknown_code & 0xff));
    }
    if (total > p.max_offset) return report(p.reports, 0, OFFSET_OVERFLOW, total, 0, p.max_offset);
    if (total > p.capacity) return report(p.reports, 0, OUTPUT_TOO_SMALL, total, 0, p.capacity);
    report(p.reports, 0, SUCCEEDED, total);
}
