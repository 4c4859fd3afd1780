// Moves parts between a column and its saved form in device memory, and checks those that are loaded.
#include "frames/header.cuh"
#include "strings/load/layout.cuh"
#include "strings/row_map.cuh"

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
    if (lane_id() == 0) store_word(move.checksums + 4 * (page - move.first_page), checksum);
}

// Each group completes one header, whose last two words are the checksum of the body and that of the header.
extern "C" __global__ void __launch_bounds__(GROUP_THREADS) seal_headers(const SealParams p) {
    const Seal seal = at<const Seal>(p.seals)[blockIdx.x];
    const u32 of_body = group_crc(seal.body, seal.body_len);
    if (warp_in_group() != 0) return;
    u32* words = at<u32>(seal.header);
    const auto load = [=](i64 word) { return word == CHECKED_WORDS - 1 ? of_body : words[word]; };
    const u32 of_header = warp_crc_of_words<1>(CHECKED_WORDS, 0, load);
    if (lane_id() != 0) return;
    words[CHECKED_WORDS - 1] = of_body;
    words[CHECKED_WORDS] = of_header;
    if (seal.copy != 0) store_word(seal.copy, of_body);
}

// Whether `holds` for this thread's share of the indices below `count`. The threads of a part share them.
template <class Holds>
DEVICE bool holds_for_share(u32 count, Holds holds) {
    constexpr u32 THREADS = CHECKING_GROUPS * GROUP_THREADS;
    bool all = true;
    for (u32 index = blockIdx.x % CHECKING_GROUPS * GROUP_THREADS + threadIdx.x; index < count; index += THREADS)
        all &= holds(index);
    return all;
}

// The set bits among the first `count` of the 32-bit `words`, of which there are `most`.
DEVICE u32 count_ones(const u32* words, u32 most, u32 count) {
    u32 ones = 0;
    for (u32 word = 0; word < most && 32 * word < count; word++)
        ones += __popc(__ldg(words + word) << (32 - min(count - 32 * word, 32u)));
    return ones;
}

DEVICE bool are_stripes_sound(const Part& part, u32 values_len) {
    const u32 last = stripe_count(part);
    return holds_for_share(last + 1, [&](u32 stripe) {
        const u32 start = start_of_stripe(part, stripe);
        return (stripe > 0 || start == 0) &&
               (stripe < last ? start <= start_of_stripe(part, stripe + 1) : start == values_len);
    });
}

DEVICE bool are_lengths_sound(const Part& part, const PartLimits& limits) {
    return holds_for_share(divide_up(part.values, GROUP_VALUES), [&](u32 index) {
        const LengthGroup group(lengths_of(part), index * GROUP_VALUES);
        if (group.width > 32 || group.first_plane + group.width > limits.planes) return false;
        const u32 count = min(part.values - index * GROUP_VALUES, GROUP_VALUES);
        u64 end = u64(group.start) + group.least * count;
        for (u32 plane = 0; plane < group.width; plane++) {
            end += u64(count_ones(at<const u32>(part.data + part.planes) + 4 * (group.first_plane + plane), 4, count))
                   << plane;
        }
        return end == stored<uint2>(part, part.groups, index + 1).x && end <= limits.lengths_end;
    });
}

DEVICE bool are_blocks_sound(const Part& part, const PartLimits& limits) {
    return holds_for_share(stripe_count(part), [&](u32 block) {
        const uint2 start = block_entry(part, block), end = block_entry(part, block + 1);
        const u32 values = values_in_stripe(part, block), len = end.y - start.y;
        return len <= MAX_BLOCK_LEN && start.x <= end.x && end.x <= limits.lengths_end &&
               end.x - start.x <= 2 * max_scripts_len(values, len);
    });
}

DEVICE bool are_misfits_sound(const Part& part, const PartLimits& limits) {
    return holds_for_share(part.misfit_count, [&](u32 number) {
        const uint2 entry = stored<uint2>(part, part.misfits, number);
        const uint2 next = number + 1 < part.misfit_count ? stored<uint2>(part, part.misfits, number + 1)
                                                          : make_uint2(part.values, limits.misfit_len);
        return entry.x < next.x && entry.y <= next.y;
    });
}

// Whether the members of a chunk rise within the bitmap, and are as many as its counts say.
DEVICE bool is_chunk_sound(const Part& part, const RankBitmap bitmap, u32 number) {
    const SparseChunk chunk(part, bitmap, number);
    const u32 count = listed_count(bitmap);
    if (chunk.before > count || chunk.members > count - chunk.before || (number == 0 && chunk.before != 0)) return false;
    if (number + 1 == bitmap.sparse_chunks && chunk.before + chunk.members != count) return false;
    u32 member = 0, least = 0;
    for (u32 bit = 0; bit < CHUNK_BUCKETS + chunk.members; bit++) {
        if ((chunk.counts_from(bit) & 1) == 0) continue;
        if (member == chunk.members || bit - member >= CHUNK_BUCKETS) return false;
        const u32 position = ((number * CHUNK_BUCKETS + bit - member) << bitmap.low_bits) + chunk.low(member);
        if (position < least || position >= bitmap.bits) return false;
        least = position + 1;
        member++;
    }
    return member == chunk.members;
}

DEVICE bool is_bitmap_sound(const Part& part, const RankBitmap bitmap) {
    if (bitmap.sparse_chunks != 0) {
        return holds_for_share(bitmap.sparse_chunks, [&](u32 chunk) { return is_chunk_sound(part, bitmap, chunk); });
    }
    if (is_list(bitmap)) {
        const u32 count = listed_count(bitmap);
        return holds_for_share(count, [&](u32 index) {
            return stored<u32>(part, bitmap.start, index) <
                   (index + 1 < count ? stored<u32>(part, bitmap.start, index + 1) : bitmap.bits);
        });
    }
    const u32 blocks = divide_up(bitmap.bits, RANK_BLOCK_BITS);
    return holds_for_share(blocks, [&](u32 block) {
        const u32* words = at<const u32>(part.data + bitmap.start + block * RANK_BLOCK_LEN);
        const u32 ones = count_ones(words + 1, RANK_BLOCK_BITS / 32, bitmap.bits - block * RANK_BLOCK_BITS);
        return (block > 0 || words[0] == 0) &&
               words[0] + ones == (block + 1 < blocks ? words[RANK_BLOCK_LEN / 4] : bitmap.ones);
    });
}

DEVICE bool is_index_sound(const Part& part, const PartLimits& limits, u32 number) {
    const IndexPlace place(part, number);
    if (part.index_groups != 0 && place.width != 0) {
        // The CPU loads an index as four bytes, for which the section has three to spare.
        const u32 first_plane = stored<uint2>(part, part.index_groups, number / GROUP_VALUES).y;
        if (place.width > part.index_width || first_plane >= limits.index_planes ||
            place.bit / GROUP_VALUES >= limits.index_planes)
            return false;
    }
    return place.least < part.values && place.index(part) < part.values;
}

DEVICE bool is_row_map_sound(const Part& part, const PartLimits& limits) {
    const u32 indices = part.index_width == 0 && part.index_groups == 0 ? 0 : part.firsts.bits - part.firsts.ones;
    // One chunk must be sound before any rank in it is asked for.
    const bool has_first_run =
        part.runs.bits == 0 ||
        ((part.runs.sparse_chunks == 0 || is_chunk_sound(part, part.runs, 0)) && rank(part, part.runs, 0).is_set);
    return has_first_run && is_bitmap_sound(part, part.valid) && is_bitmap_sound(part, part.runs) &&
           is_bitmap_sound(part, part.firsts) &&
           holds_for_share(indices, [&](u32 number) { return is_index_sound(part, limits, number); });
}

// Makes the checks of the CPU's `check_layout`, on which the kernels that read rely. The host has checked the outline,
// so each section has its length. Nothing within one is trusted.
extern "C" __global__ void __launch_bounds__(GROUP_THREADS) check_layouts(const CheckParams p) {
    const u32 number = blockIdx.x / CHECKING_GROUPS;
    const UncheckedPart& unchecked = at<const UncheckedPart>(p.parts)[number];
    const Part& part = unchecked.part;
    const PartLimits& limits = unchecked.limits;
    const bool has_sound_values =
        are_stripes_sound(part, limits.values_len) && are_misfits_sound(part, limits) &&
        (part.codec == EDITS_CODEC ? are_blocks_sound(part, limits) : are_lengths_sound(part, limits));
    if (!has_sound_values || !is_row_map_sound(part, limits)) at<u32>(p.faults)[number] = 1;
}
