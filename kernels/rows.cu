// What encoding and decoding of columns have in common.
#include "offsets.cuh"

// Reports the first and last offsets, and whether any falls. Later kernels rely on the answer.
extern "C" __global__ void __launch_bounds__(GROUP_THREADS) check_offsets(const RowsParams p) {
    RowsReport* report = at<RowsReport>(p.report);
    const u64 first = u64(blockIdx.x) * GROUP_THREADS + threadIdx.x;
    bool falls = false;
    for (u64 row = first; row < p.rows; row += u64(gridDim.x) * GROUP_THREADS) {
        falls |= load_offset(p.input_offsets, row) > load_offset(p.input_offsets, row + 1);
    }
    if (falls) atomicMin(&report->first_fault, 0ull);
    if (first == 0) {
        report->first = load_offset(p.input_offsets, 0);
        report->last = load_offset(p.input_offsets, p.rows);
    }
}

// One group turns each warp's output length into its start, and reports the total.
extern "C" __global__ void __launch_bounds__(SCAN_THREADS) scan_lengths(const RowsParams p) {
    __shared__ u64 warp_totals[SCAN_THREADS / WARP_LANES];
    u64* lengths = at<u64>(p.warp_outputs);
    const u32 share = divide_up(p.warps, SCAN_THREADS);
    const u32 begin = min(threadIdx.x * share, p.warps), end = min(begin + share, p.warps);
    u64 sum = 0;
    for (u32 index = begin; index < end; index++) sum += lengths[index];
    const u64 through = warp_inclusive_sum(sum);
    if (lane_id() == WARP_LANES - 1) warp_totals[warp_in_group()] = through;
    __syncthreads();
    u64 start = through - sum;
    for (u32 warp = 0; warp < warp_in_group(); warp++) start += warp_totals[warp];
    for (u32 index = begin; index < end; index++) {
        const u64 len = lengths[index];
        lengths[index] = start;
        start += len;
    }
    if (threadIdx.x == SCAN_THREADS - 1) at<RowsReport>(p.report)->total = start;
}
