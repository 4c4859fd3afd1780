// Moves parts between a column and its saved form in device memory, and checks those that are loaded.
#include "frames/crc.cuh"
#include "strings/load/layout.cuh"
#include "strings/part.cuh"

// Each warp copies one page, and computes its checksum.
extern "C" __global__ void __launch_bounds__(GROUP_THREADS) copy_pages(const PagesParams p) {
    const u64 page = warp_in_grid();
    if (page >= p.pages) return;
    const PartMove* moves = at<const PartMove>(p.moves);
    const PartMove move = moves[warp_find(p.move_count, page, [=](u32 index) { return moves[index].first_page; })];
    const u64 start = (page - move.first_page) * PAGE_LEN;
    const u32 len = min(move.len - start, u64(PAGE_LEN));
    warp_copy(move.to + start, move.from + start, len);
    __syncwarp();
    // The checksum is of the column's side, which is aligned, and is what later kernels read.
    const u32 checksum = warp_aligned_crc((p.is_loading ? move.to : move.from) + start, len);
    if (lane_id() == 0) at<u32>(p.checksums)[page] = checksum;
}

// Whether `holds` for this thread's share of the indices below `count`. The threads of a part share them.
template <class Holds>
DEVICE bool holds_for_share(u32 count, Holds holds) {
    constexpr u32 THREADS = CHECKING_GROUPS * GROUP_THREADS;
    bool all = true;
    for (u32 index = blockIdx.x % CHECKING_GROUPS * GROUP_THREADS + threadIdx.x; index < count; index += THREADS) all &= holds(index);
    return all;
}

// The set bits among the first `count` of the 32-bit `words`, of which there are `most`.
DEVICE u32 count_ones(const u32* words, u32 most, u32 count) {
    u32 ones = 0;
    for (u32 word = 0; word < most && 32 * word < count; word++) ones += __popc(__ldg(words + word) << (32 - min(count - 32 * word, 32u)));
    return ones;
}

DEVICE bool are_stripes_sound(const Part& part, u32 values_len) {
    const u32 last = divide_up(part.values, STRIPE_VALUES);
    return holds_for_share(last + 1, [&](u32 stripe) {
        const u32 start = stored<u32>(part, part.stripes, stripe);
        return (stripe > 0 || start == 0) && (stripe < last ? start <= stored<u32>(part, part.stripes, stripe + 1) : start == values_len);
    });
}

DEVICE bool are_lengths_sound(const Part& part, const PartLimits& limits) {
    return holds_for_share(divide_up(part.values, GROUP_VALUES), [&](u32 index) {
        const LengthGroup group(lengths_of(part), index * GROUP_VALUES);
        if (group.width > 32 || group.first_plane + group.width > limits.planes) return false;
        const u32 count = min(part.values - index * GROUP_VALUES, GROUP_VALUES);
        u64 end = u64(group.start) + group.least * count;
        for (u32 plane = 0; plane < group.width; plane++) {
            end += u64(count_ones(at<const u32>(part.data + part.planes) + 4 * (group.first_plane + plane), 4, count)) << plane;
        }
        return end == stored<uint2>(part, part.groups, index + 1).x && end <= limits.code_len;
    });
}

DEVICE bool is_bitmap_sound(const Part& part, const RankBitmap bitmap) {
    if (is_list(bitmap)) {
        const u32 count = listed_count(bitmap);
        return holds_for_share(count, [&](u32 index) {
            return stored<u32>(part, bitmap.start, index) < (index + 1 < count ? stored<u32>(part, bitmap.start, index + 1) : bitmap.bits);
        });
    }
    const u32 blocks = divide_up(bitmap.bits, RANK_BLOCK_BITS);
    return holds_for_share(blocks, [&](u32 block) {
        const u32* words = at<const u32>(part.data + bitmap.start + block * RANK_BLOCK_LEN);
        const u32 ones = count_ones(words + 1, RANK_BLOCK_BITS / 32, bitmap.bits - block * RANK_BLOCK_BITS);
        return (block > 0 || words[0] == 0) && words[0] + ones == (block + 1 < blocks ? words[RANK_BLOCK_LEN / 4] : bitmap.ones);
    });
}

DEVICE bool is_row_map_sound(const Part& part) {
    const u32 indices = part.index_width == 0 ? 0 : part.firsts.bits - part.firsts.ones;
    return is_bitmap_sound(part, part.valid) && is_bitmap_sound(part, part.runs) && is_bitmap_sound(part, part.firsts) &&
           (part.runs.bits == 0 || rank(part, part.runs, 0).is_set) &&
           holds_for_share(indices, [&](u32 index) { return dictionary_index(part, index) < part.values; });
}

// Makes the checks of the CPU's `check_layout`, on which the kernels that read rely. The host has checked the outline,
// so each section has its length. Nothing within one is trusted.
extern "C" __global__ void __launch_bounds__(GROUP_THREADS) check_layouts(const CheckParams p) {
    const u32 number = blockIdx.x / CHECKING_GROUPS;
    const UncheckedPart& unchecked = at<const UncheckedPart>(p.parts)[number];
    const Part& part = unchecked.part;
    if (!are_stripes_sound(part, unchecked.limits.values_len) || !are_lengths_sound(part, unchecked.limits) || !is_row_map_sound(part)) {
        at<u32>(p.faults)[number] = 1;
    }
}
