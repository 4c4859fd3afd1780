// Threads that work on one job together: a single warp, or all warps of a group.
#pragma once
#include "common/warp.cuh"

// What `Team::first` returns if no thread is chosen.
constexpr u32 NO_THREAD_CHOSEN = ~0u;

// All of the team's threads must call each function together.
template <u32 WARPS>
class Team {
public:
    static constexpr u32 THREADS = WARPS * WARP_LANES;

    // Shared memory through which the warps pass results. Calls use the two rows in turn, so each needs one barrier.
    struct __align__(16) Memory {
        uint2 of_warps[2][WARPS];
    };

    DEVICE explicit Team(Memory& memory) : memory(memory) {}

    DEVICE static u32 rank() { return threadIdx.x % THREADS; }

    DEVICE static void sync() { WARPS == 1 ? __syncwarp() : __syncthreads(); }

    DEVICE static bool any(bool holds) { return WARPS == 1 ? __any_sync(ALL_LANES, holds) : __syncthreads_or(holds); }

    // The sum of `value` over this thread and all lower ones.
    DEVICE u32 inclusive_sum(u32 value) {
        const u32 sum = warp_inclusive_sum(value);
        if (WARPS == 1) return sum;
        const u32 of_warp = exchange({sum}).x;
        u32 before = lane_id() % WARPS < warp_in_group() ? of_warp : 0;
#pragma unroll
        for (u32 distance = 1; distance < WARPS; distance *= 2) before += __shfl_xor_sync(ALL_LANES, before, distance);
        return before + sum;
    }

    // The `value` of the nearest thread below this one that `is_chosen`, or `otherwise` if there is none.
    DEVICE u32 latest_before(bool is_chosen, u32 value, u32 otherwise) {
        const u32 chosen = __ballot_sync(ALL_LANES, is_chosen), below = chosen & ((1u << lane_id()) - 1);
        const u32 in_warp = __shfl_sync(ALL_LANES, value, 31 - __clz(below));
        if (WARPS > 1) {
            const uint2 of_warp = exchange({is_chosen ? value : in_warp, chosen});
            const u32 warps = __ballot_sync(ALL_LANES, of_warp.y != 0) & ((1u << warp_in_group()) - 1);
            const u32 in_group = __shfl_sync(ALL_LANES, of_warp.x, 31 - __clz(warps));
            if (warps != 0) otherwise = in_group;
        }
        return below != 0 ? in_warp : otherwise;
    }

    // The `value` of the first thread that `is_chosen`.
    DEVICE u32 first(bool is_chosen, u32 value) {
        const u32 in_warp = first_in_warp(is_chosen, value);
        if (WARPS == 1) return in_warp;
        const u32 of_warp = exchange({in_warp}).x;
        return first_in_warp(of_warp != NO_THREAD_CHOSEN, of_warp);
    }

private:
    Memory& memory;
    u32 turn = 0;

    DEVICE static u32 first_in_warp(bool is_chosen, u32 value) {
        // If no lane is chosen, this reads the last one.
        const u32 lane = __clz(__brev(__ballot_sync(ALL_LANES, is_chosen) | 1u << (WARP_LANES - 1)));
        return __shfl_sync(ALL_LANES, is_chosen ? value : NO_THREAD_CHOSEN, lane);
    }

    // Gives each lane the `own` of the last lane of the warp that has its number, counted round.
    DEVICE uint2 exchange(uint2 own) {
        uint2* of_warps = memory.of_warps[turn ^= 1];
        if (lane_id() == WARP_LANES - 1) of_warps[warp_in_group()] = own;
        __syncthreads();
        return of_warps[lane_id() % WARPS];
    }
};
