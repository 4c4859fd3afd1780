// Operations of a whole *group*, which is what CUDA calls a thread block. Here, "block" means a block of a frame.
#pragma once
#include "common/warp.cuh"

DEVICE u32 warps_in_group() { return blockDim.x / WARP_LANES; }

// An inclusive prefix sum of `value` over the group's threads, which starts from `total`. It then adds the sum of all
// threads to `total`, so that calls can be chained. All threads must call.
template <class T>
DEVICE T group_running_sum(T value, T& total) {
    __shared__ T warp_sums[WARP_LANES];
    const T in_warp = warp_inclusive_sum(value);
    if (lane_id() == WARP_LANES - 1) warp_sums[warp_in_group()] = in_warp;
    __syncthreads();
    const T of_warp = lane_id() < warps_in_group() ? warp_sums[lane_id()] : 0;
    const T through_warp = total + warp_inclusive_sum(of_warp);
    __syncthreads();
    total = from_last_lane(through_warp);
    return __shfl_sync(ALL_LANES, through_warp - of_warp, warp_in_group()) + in_warp;
}

// Replaces `count` `lengths` by their exclusive prefix sums, and returns their total. All threads must call.
DEVICE u64 group_scan_in_place(u64* lengths, u32 count) {
    const u32 share = divide_up(count, blockDim.x) * WARP_LANES, lane = lane_id();
    const u32 begin = min(warp_in_group() * share, count), end = min(begin + share, count);
    u64 sum = 0, total = 0;
#pragma unroll 4
    for (u32 index = begin + lane; index < end; index += WARP_LANES) sum += lengths[index];
    u64 start = __shfl_sync(ALL_LANES, group_running_sum(sum, total) - sum, 0);
    for (u32 first = begin; first < end; first += WARP_LANES) {
        const u64 len = first + lane < end ? lengths[first + lane] : 0, through = start + warp_inclusive_sum(len);
        if (first + lane < end) lengths[first + lane] = through - len;
        start = from_last_lane(through);
    }
    return total;
}

// Copies `source` to shared memory and waits for it. All threads of the group must call.
template <class T>
DEVICE void load_shared(T& shared, const T* source, u32 threads = GROUP_THREADS) {
    static_assert(sizeof(T) % sizeof(uint4) == 0, "tables move in whole vectors");
    for (u32 unit = threadIdx.x; unit < sizeof(T) / sizeof(uint4); unit += threads) {
        reinterpret_cast<uint4*>(&shared)[unit] = reinterpret_cast<const uint4*>(source)[unit];
    }
    __syncthreads();
}
