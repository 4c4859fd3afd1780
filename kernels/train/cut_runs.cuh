// Merges runs of pieces whose byte frequencies are alike. The twin of `merge_runs` in
// `train/cut.rs`, and of `train/entropy.rs`, in gfsst-codec.
#pragma once
#include "train/text.cuh"

constexpr u32 CUT_WARPS = CUT_THREADS / WARP_LANES;
// The rank of a merge that the rule does not allow.
constexpr u64 NEVER = ~0ull;

// `n` times its base-two logarithm, with `LOG_BITS` bits of fraction. It uses only integers, to agree with the CPU.
DEVICE u64 times_log(u32 n) {
    const u32 zeros = __clz(n | 1), fraction = n << zeros << 1 >> LOG_BITS;
    const u32 height = 28710 - (fraction * (15512 - (fraction * 5263 >> LOG_BITS)) >> LOG_BITS);
    const u32 bow = fraction * ((1 << LOG_BITS) - fraction) >> LOG_BITS;
    return u64(n) * (((31 - zeros) << LOG_BITS) + fraction + (bow * height >> LOG_BITS));
}

// How often each byte value occurs. A lane takes every 32nd.
struct Counts {
    u32 of[256];
};

// The entropy of `total` bytes, where `count(byte)` is how often each value occurs. All lanes must call.
template <class Count>
DEVICE i64 entropy(u32 total, Count count) {
    u64 sum = 0;
#pragma unroll
    for (u32 first = 0; first < 256; first += WARP_LANES) {
        // RoundText leaves most of these empty.
        const u32 n = count(first + lane_id());
        if (n > 1) sum += times_log(n);
    }
    return times_log(total) - from_last_lane(warp_inclusive_sum(sum));
}

// Consecutive pieces that have been merged, kept at the first one's index.
struct Run {
    i64 entropy;
    // The entropy of this run and the next together. It is current if `joint_pieces` is still their joint length.
    i64 joint_entropy;
    // The ranks of merging with the run before, and with the next one. Lower is better.
    u64 rank_before, rank;
    // Zero once it has joined the run before.
    u32 pieces;
    u32 joint_pieces;
};

// Two runs merge if that costs fewer bits than `least_saving`, or either is under `least_pieces`.
struct Rule {
    u32 least_saving, least_pieces;
};

// Ranks the merge of the run at `start` with the next, and returns whether `rule` allows it.
DEVICE bool rank_merge(Run* runs, const Counts* counts, u32 count, u32 start, u32 piece_bytes, Rule rule) {
    Run& left = runs[start];
    const u32 next = start + left.pieces;
    u64 rank = NEVER;
    if (next < count) {
        Run& right = runs[next];
        const u32 pieces = left.pieces + right.pieces;
        const auto sum = [=](u32 byte) { return counts[start].of[byte] + counts[next].of[byte]; };
        const i64 joint = left.joint_pieces == pieces ? left.joint_entropy : entropy(pieces * piece_bytes, sum);
        const u64 sixteenths = max(joint - left.entropy - right.entropy, 0ll) >> (LOG_BITS - 4);
        if (sixteenths < 16 * rule.least_saving || min(left.pieces, right.pieces) < rule.least_pieces) {
            rank = sixteenths << 32 | __brev(start);
        }
        __syncwarp();
        if (lane_id() == 0) left.joint_pieces = pieces, left.joint_entropy = joint, right.rank_before = rank;
    }
    if (lane_id() == 0) left.rank = rank;
    return rank != NEVER;
}

// Merges the run at `start` with the next, unless either has a better merge.
DEVICE void merge_if_best(Run* runs, Counts* counts, u32 start) {
    Run& left = runs[start];
    if (left.rank >= left.rank_before) return;
    const u32 next = start + left.pieces;
    if (left.rank >= runs[next].rank) return;
#pragma unroll
    for (u32 first = 0; first < 256; first += WARP_LANES) {
        counts[start].of[first + lane_id()] += counts[next].of[first + lane_id()];
    }
    __syncwarp();
    if (lane_id() == 0) left.pieces = left.joint_pieces, left.entropy = left.joint_entropy, runs[next].pieces = 0;
}

// Merges the runs of `count` pieces for as long as `rule` allows. Each warp handles the runs that start in its share of
// the pieces. All threads must call, after a barrier, and it ends with one.
DEVICE void merge_runs(Run* runs, Counts* counts, u32 count, u32 piece_bytes, Rule rule) {
    const u32 share = divide_up(count, CUT_WARPS), first = warp_in_group() * share;
    while (true) {
        const bool starts_run = lane_id() < share && first + lane_id() < count && runs[first + lane_id()].pieces != 0;
        const u32 starts = __ballot_sync(ALL_LANES, starts_run);
        bool is_any_allowed = false;
        for (u32 left = starts; left != 0; left &= left - 1) {
            is_any_allowed |= rank_merge(runs, counts, count, first + __ffs(left) - 1, piece_bytes, rule);
        }
        if (!__syncthreads_or(is_any_allowed)) return;
        for (u32 left = starts; left != 0; left &= left - 1) merge_if_best(runs, counts, first + __ffs(left) - 1);
        __syncthreads();
    }
}
