// Operations of a whole group (a CUDA thread block; "block" is taken by the format).
#pragma once
#include "warp.cuh"

// The job that this group works on: the last of `count` whose `first_group` is not past `group`.
template <class Job>
DEVICE u32 find_job(const Job* jobs, u32 count, u32 group) {
    u32 low = 0;
    while (count > 1) {
        const u32 half = count / 2;
        if (jobs[low + half].first_group <= group) low += half;
        count -= half;
    }
    return low;
}

// Copies `source` to shared memory and waits for it. All threads of the group must call.
template <class T>
DEVICE void load_shared(T& shared, const T* source) {
    static_assert(sizeof(T) % sizeof(uint4) == 0, "tables move in whole vectors");
    for (u32 unit = threadIdx.x; unit < sizeof(T) / sizeof(uint4); unit += GROUP_THREADS) {
        reinterpret_cast<uint4*>(&shared)[unit] = reinterpret_cast<const uint4*>(source)[unit];
    }
    __syncthreads();
}
