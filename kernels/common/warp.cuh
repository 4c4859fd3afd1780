// Operations of a whole warp. All 32 lanes must call each of them together.
#pragma once
#include "common/layout.cuh"

constexpr u32 ALL_LANES = 0xffffffffu;

DEVICE u32 lane_id() { return threadIdx.x % WARP_LANES; }

DEVICE u32 warp_in_group() { return threadIdx.x / WARP_LANES; }

DEVICE u32 warp_in_grid() { return blockIdx.x * GROUP_WARPS + warp_in_group(); }

// The sum of `value` over this lane and all lower ones.
template <class T>
DEVICE T warp_inclusive_sum(T value) {
#pragma unroll
    for (u32 distance = 1; distance < WARP_LANES; distance *= 2) {
        const T lower = __shfl_up_sync(ALL_LANES, value, distance);
        if (lane_id() >= distance) value += lower;
    }
    return value;
}

#ifdef __CUDA_ARCH__
// PTX's shuffle also returns whether the source lane exists, which saves a comparison at each step.
template <>
DEVICE u32 warp_inclusive_sum(u32 value) {
#pragma unroll
    for (u32 distance = 1; distance < WARP_LANES; distance *= 2) {
        asm volatile(
            "{ .reg .pred p; .reg .b32 lower; shfl.sync.up.b32 lower|p, %0, %1, 0, -1; @p add.u32 %0, %0, lower; }"
            : "+r"(value)
            : "r"(distance));
    }
    return value;
}
#endif

template <class T>
DEVICE T from_last_lane(T value) {
    return __shfl_sync(ALL_LANES, value, WARP_LANES - 1);
}

template <class T>
DEVICE T warp_sum(T value) {
    return from_last_lane(warp_inclusive_sum(value));
}

DEVICE u32 warp_xor(u32 value) {
#pragma unroll
    for (u32 distance = 1; distance < WARP_LANES; distance *= 2) value ^= __shfl_xor_sync(ALL_LANES, value, distance);
    return value;
}

// A 32-way search for the last of `count` indices whose `start` is at most `key`. The starts must not fall, and the
// first must be at most `key`.
template <class Start>
DEVICE u32 warp_find(u32 count, u64 key, Start start) {
    u32 low = 0;
    while (count > 1) {
        const u32 step = divide_up(count, WARP_LANES), mine = lane_id() * step;
        const u32 skipped = (__popc(__ballot_sync(ALL_LANES, mine < count && start(low + mine) <= key)) - 1) * step;
        low += skipped;
        count = min(step, count - skipped);
    }
    return low;
}

// Copies `len` bytes between any two addresses, and touches nothing outside either range.
// Arguments are the same in all lanes. Each lane has the loads of `AHEAD` vectors under way at once.
template <u32 AHEAD = 1>
DEVICE void warp_copy(u64 to, u64 from, u32 len) {
    const u32 lane = lane_id();
    // The middle is read and written as aligned 16-byte units, which must lie wholly within their ranges. That leaves
    // up to 31 bytes at each end, of which each lane copies one.
    u32 head = -low_half(to) % 16;
    const u32 skew = (low_half(from) + head) % 16;
    if (skew > head) head += 16;
    head = min(head, len);
    const u32 overhang = -skew % 16;
    const u32 units = (max(len - head, overhang) - overhang) / 16;
    const u32 tail = head + 16 * units + lane;
    const u8 head_byte = lane < head ? at<const u8>(from)[lane] : 0;
    const u8 tail_byte = tail < len ? at<const u8>(from)[tail] : 0;

    const uint4* source = at<const uint4>(from + head - skew);
    uint4* target = at<uint4>(to + head);
    const u32 shift = 8 * skew;
    const auto window = [shift](u32 v, u32 w, u32 x, u32 y, u32 z) {
        return make_uint4(__funnelshift_r(v, w, shift), __funnelshift_r(w, x, shift),
                          __funnelshift_r(x, y, shift), __funnelshift_r(y, z, shift));
    };
#pragma unroll 1
    for (u32 first = lane; first < units; first += AHEAD * WARP_LANES) {
        uint4 loaded[AHEAD][2];
#pragma unroll
        for (u32 ahead = 0; ahead < AHEAD; ahead++) {
            const u32 unit = ahead == 0 ? first : min(first + ahead * WARP_LANES, units - 1);
            loaded[ahead][0] = source[unit];
            loaded[ahead][1] = source[unit + (skew != 0)];
        }
#pragma unroll
        for (u32 ahead = 0; ahead < AHEAD; ahead++) {
            const u32 unit = first + ahead * WARP_LANES;
            const uint4 a = loaded[ahead][0], b = loaded[ahead][1];
            if (unit >= units) break;
            if (skew < 8) {
                target[unit] = skew < 4 ? window(a.x, a.y, a.z, a.w, b.x) : window(a.y, a.z, a.w, b.x, b.y);
            } else {
                target[unit] = skew < 12 ? window(a.z, a.w, b.x, b.y, b.z) : window(a.w, b.x, b.y, b.z, b.w);
            }
        }
    }
    if (lane < head) at<u8>(to)[lane] = head_byte;
    if (tail < len) at<u8>(to)[tail] = tail_byte;
}
