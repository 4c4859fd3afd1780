// What a kernel tells the caller: how each job ended, and when each phase began.
#pragma once
#include "common/layout.cuh"

// Writes the outcome of `job`, with the fields of the public `Outcome`. Only one thread may call.
DEVICE void report(const Reports& reports, u32 job, u32 status, u64 len, u32 detail = 0, u64 limit = 0) {
    const JobOutcome outcome = {len, status, detail, limit};
    at<JobOutcome>(reports.for_host)[job] = outcome;
    if (reports.for_device != 0) at<JobOutcome>(reports.for_device)[job] = outcome;
}

// Records the device's clock when a launch starts and when it ends. Declare one at the top of the kernel.
//
// No group can tell that it is the last to end: the highest-numbered ones often have no work, and end at once. So each
// warp writes the time as it ends, and the latest write wins. These writes go to host memory, so in a large grid only
// every 16th group makes them. The error is at most the time by which one group outlasts its neighbours.
class Stamper {
public:
    DEVICE explicit Stamper(const Stamps& stamps) : stamps(stamps) {
        if (stamps.start != 0 && (blockIdx.x | threadIdx.x) == 0) *at<u64>(stamps.start) = nanoseconds();
    }

    DEVICE ~Stamper() {
        if (stamps.end == 0) return;
        const u32 skipped = gridDim.x > LARGE_GRID ? SAMPLE_STRIDE - 1 : 0;
        if (((blockIdx.x & skipped) | threadIdx.x % WARP_LANES) == 0) *at<u64>(stamps.end) = nanoseconds();
    }

private:
    static constexpr u32 LARGE_GRID = 256, SAMPLE_STRIDE = 16;

    const Stamps stamps;
};
