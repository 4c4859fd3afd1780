// Gathers samples for the host to train on.
#include "common/warp.cuh"

// Each warp copies one range.
extern "C" __global__ void __launch_bounds__(GROUP_THREADS) copy_ranges(const CopyParams p) {
    if (warp_in_grid() >= p.count) return;
    const CopyRange range = at<const CopyRange>(p.ranges)[warp_in_grid()];
    warp_copy(p.staging + range.staged_at, range.address, range.len);
}
