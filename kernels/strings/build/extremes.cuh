// Finds the least and the greatest value of each part. The twin of `part/extremes.rs` in gfsst-strings.
//
// A warp compares seven bytes of all its candidates at once, keeps those that tie for the best, and goes on to their
// next seven. No comparison waits for another, so the loads of a round overlap.
#pragma once
#include "strings/build/batch.cuh"

constexpr u32 KEY_BYTES = 7;
// How many candidates a lane loads before it uses the first.
constexpr u32 LOADS_IN_FLIGHT = 4;

// A number that sorts as the `len` bytes that start with `word` do, as far as their first seven tell. Its lowest byte is
// the length, or eight if there is more to compare.
DEVICE u64 sort_key(u64 word, u32 len) {
    word &= (1ull << 8 * min(len, KEY_BYTES)) - 1;
    return join_halves(__byte_perm(high_half(word), 0, 0x0123), __byte_perm(low_half(word), 0, 0x0123)) | min(len, KEY_BYTES + 1);
}

// The load of a value's bytes from byte `from` on. Starting it takes no branch, so that several can be in flight.
struct KeyLoad {
    Row rest;
    bool is_inside;
    u64 low, high;

    DEVICE void start(const TextReader& values, Row row, u32 from, bool is_wanted) {
        rest = {row.address + from, is_wanted ? row.len - from : 0};
        const u64 aligned = rest.address & ~7ull;
        is_inside = is_wanted && aligned >= values.begin && aligned + 16 <= values.end;
        low = is_inside ? __ldg(at<const u64>(aligned)) : 0;
        high = is_inside ? __ldg(at<const u64>(aligned) + 1) : 0;
    }

    DEVICE u64 key(const TextReader& values) const {
        const u32 skew = rest.address % 8 * 8;
        const u64 word = is_inside || rest.len == 0 ? low >> skew | high << (63 - skew) << 1 : values.word(rest, 0);
        return sort_key(word, rest.len);
    }
};

// The index of the least or the greatest of some values, judged by at least their first `EXTREME_LEN` bytes. A lane's
// candidates are `index_of(bit)` for each bit that it sets in `candidates`, and some lane has one.
// All lanes must call, and all get the result.
template <typename IndexOf>
DEVICE u32 select_extreme(const TextReader& values, bool is_greatest, u32 candidates, IndexOf index_of) {
    // With its bits flipped, the greatest key is the least.
    const u64 flip = is_greatest ? ~0ull : 0;
#pragma unroll 1
    for (u32 from = 0;; from += KEY_BYTES) {
        u64 own_best = ~0ull;
        u32 ties = 0;
#pragma unroll 1
        while (candidates != 0) {
            u32 bits[LOADS_IN_FLIGHT];
            Row rows[LOADS_IN_FLIGHT];
            KeyLoad loads[LOADS_IN_FLIGHT];
            const u32 first = __ffs(candidates) - 1;
#pragma unroll
            for (u32 turn = 0; turn < LOADS_IN_FLIGHT; turn++) {
                bits[turn] = candidates & -candidates;
                rows[turn] = values.row(index_of(candidates != 0 ? __ffs(candidates) - 1 : first));
                candidates ^= bits[turn];
            }
#pragma unroll
            for (u32 turn = 0; turn < LOADS_IN_FLIGHT; turn++) loads[turn].start(values, rows[turn], from, bits[turn] != 0);
#pragma unroll
            for (u32 turn = 0; turn < LOADS_IN_FLIGHT; turn++) {
                const u64 key = bits[turn] != 0 ? loads[turn].key(values) ^ flip : ~0ull;
                ties = key < own_best ? bits[turn] : key == own_best ? ties | bits[turn] : ties;
                own_best = min(own_best, key);
            }
        }
        u64 best = own_best;
#pragma unroll
        for (u32 distance = 1; distance < WARP_LANES; distance *= 2) best = min(best, __shfl_xor_sync(ALL_LANES, best, distance));
        candidates = own_best == best ? ties : 0;

        const u32 lanes = __ballot_sync(ALL_LANES, candidates != 0);
        const bool is_tied = __any_sync(ALL_LANES, __popc(candidates) > 1) || __popc(lanes) > 1;
        const bool have_ended = u8(best ^ flip) <= KEY_BYTES;
        if (!is_tied || have_ended || from + KEY_BYTES >= EXTREME_LEN) {
            return __shfl_sync(ALL_LANES, candidates != 0 ? index_of(__ffs(candidates) - 1) : 0, __ffs(lanes) - 1);
        }
    }
}

// A bit for each of `first`, `first + stride` and so on that is below `count`. There are fewer than 32.
DEVICE u32 candidates_below(u32 count, u32 first, u32 stride) { return (1u << divide_up(count - min(count, first), stride)) - 1; }

// Notes the least or the greatest of this warp's batch of values, if it has any. All lanes must call.
DEVICE void find_batch_extreme(const Batch& batch, const Text& text, bool is_greatest) {
    if (batch.first >= text.count) return;
    const u32 candidates = candidates_below(min(text.count, batch.first + BATCH_ROWS), batch.row(0), WARP_LANES);
    const u32 index = select_extreme(TextReader(text), is_greatest, candidates, [&](u32 step) { return batch.row(step); });
    ExtremeIndices& found = at<ExtremeIndices>(batch.p.extremes)[batch.place];
    if (lane_id() == 0) (is_greatest ? found.greatest : found.least) = index;
}

// Finds the extremes of a part among those of its batches, and copies their first bytes to its draft. The even warps
// look for the least and the odd ones for the greatest. All `SCAN_THREADS` threads of the group must call.
DEVICE void find_part_extremes(const DraftPart& part) {
    constexpr u32 SEARCHING_THREADS = SCAN_THREADS / 2, SEARCHING_WARPS = SEARCHING_THREADS / WARP_LANES;
    static_assert(PART_ROWS / BATCH_ROWS / SEARCHING_THREADS < 32, "a lane has a bit for each of its batches");
    __shared__ u32 of_warps[2][SEARCHING_WARPS];
    if (part.draft.rows == 0 || part.values().count == 0) return;
    const TextReader values(part.values());
    const u32 is_greatest = warp_in_group() % 2, warp = warp_in_group() / 2, batches = divide_up(values.count, BATCH_ROWS);
    const ExtremeIndices* of_batches = at<const ExtremeIndices>(part.p.extremes) + part.first_batch();
    const u32 first = warp * WARP_LANES + lane_id();
    if (warp * WARP_LANES < batches) {
        const u32 index = select_extreme(values, is_greatest, candidates_below(batches, first, SEARCHING_THREADS), [=](u32 turn) {
            const ExtremeIndices of_batch = of_batches[first + turn * SEARCHING_THREADS];
            return is_greatest ? of_batch.greatest : of_batch.least;
        });
        if (lane_id() == 0) of_warps[is_greatest][warp] = index;
    }
    __syncthreads();
    if (warp != 0) return;

    const bool has_candidate = lane_id() < min(divide_up(batches, WARP_LANES), SEARCHING_WARPS);
    const u32 own = has_candidate ? of_warps[is_greatest][lane_id()] : 0;
    Row row = values.row(select_extreme(values, is_greatest, has_candidate, [=](u32) { return own; }));
    row.len = min(row.len, EXTREME_LEN);
    ValuePrefix& prefix = part.draft.extremes[is_greatest];
    if (lane_id() == 0) prefix.len = row.len;
    if (8 * lane_id() < row.len) prefix.words[lane_id()] = values.word(row, 8 * lane_id());
}
