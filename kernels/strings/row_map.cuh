// Finds the value of a part's row, as docs/format.md specifies. The layout has been checked.
#pragma once
#include "strings/part.cuh"

// The value index of a null row.
constexpr u32 NO_VALUE = 0xffffffffu;

// What a rank bitmap says of one position.
struct Rank {
    u32 ones_before;
    bool is_set;
};

// One chunk of a list that is Elias-Fano coded. The high bits of a position name its *bucket*. The chunk has the number
// of members in each of its buckets, as that many ones and then a zero, and after those each member's low bits.
struct SparseChunk {
    u64 address;
    // The members of earlier chunks, and its own.
    u32 before, members;
    u32 low_bits, counts_start;

    DEVICE SparseChunk(const Part& part, const RankBitmap bitmap, u32 chunk)
        : address(part.data + bitmap.start), before(stored<u32>(part, bitmap.start, chunk)),
          members(stored<u32>(part, bitmap.start, chunk + 1) - before), low_bits(bitmap.low_bits),
          counts_start(32 * (bitmap.sparse_chunks + 1) + CHUNK_BUCKETS * chunk + (low_bits + 1) * before) {}

    // The 32 bits from `bit` of the counts on. Spare bytes at the section's end make that safe.
    DEVICE u32 counts_from(u32 bit) const {
        const u32* words = at<const u32>(address) + (counts_start + bit) / 32;
        return __funnelshift_r(__ldg(words), __ldg(words + 1), counts_start + bit);
    }

    // The bit of the counts that follows the first `zeros` zeros from `bit` on.
    DEVICE u32 after_zeros(u32 bit, u32 zeros) const {
        if (zeros == 0) return bit;
        u32 word;
        for (; __popc(word = ~counts_from(bit)) < zeros; bit += 32) zeros -= __popc(word);
        if (zeros == 1) return bit + __ffs(word);
#pragma unroll
        for (u32 half = 16; half > 0; half /= 2) {
            const u32 in_lower = __popc(word & ((1u << half) - 1));
            if (in_lower < zeros) zeros -= in_lower, bit += half, word >>= half;
        }
        return bit + 1;
    }

    DEVICE u32 low(u32 member) const {
        return stored_bits(address, counts_start + CHUNK_BUCKETS + members + member * low_bits, low_bits);
    }
};

// How many of the positions in a list lie below `position`, and whether it is one of them.
DEVICE Rank find_in_list(const Part& part, const RankBitmap bitmap, u32 position) {
    if (bitmap.sparse_chunks == 0) {
        const u32 count = listed_count(bitmap);
        const u32 before =
            partition_point(count, [&](u32 index) { return stored<u32>(part, bitmap.start, index) < position; });
        return {before, before < count && stored<u32>(part, bitmap.start, before) == position};
    }
    const u32 bucket = (position >> bitmap.low_bits) % CHUNK_BUCKETS, low = position & ((1u << bitmap.low_bits) - 1);
    const SparseChunk chunk(part, bitmap, (position >> bitmap.low_bits) / CHUNK_BUCKETS);
    const u32 start = chunk.after_zeros(0, bucket), first = start - bucket,
              count = chunk.after_zeros(start, 1) - 1 - start;
    const u32 below = partition_point(count, [&](u32 member) { return chunk.low(first + member) < low; });
    return {chunk.before + first + below, below < count && chunk.low(first + below) == low};
}

// Outside a list, each block has the count of all earlier set bits, and then its own 512 bits.
DEVICE Rank rank(const Part& part, const RankBitmap bitmap, u32 position) {
    if (bitmap.ones == bitmap.bits) return {position, true};
    if (is_list(bitmap)) {
        const Rank listed = find_in_list(part, bitmap, position);
        return listed_count(bitmap) == bitmap.ones ? listed : Rank{position - listed.ones_before, !listed.is_set};
    }
    const u32 block = bitmap.start + position / RANK_BLOCK_BITS * RANK_BLOCK_LEN,
              last = 1 + position % RANK_BLOCK_BITS / 32;
    u32 before = stored<u32>(part, block, 0);
    const u32 own = stored<u32>(part, block, last), bit = 1u << position % 32;
#pragma unroll 4
    for (u32 word = 1; word < last; word++) before += __popc(stored<u32>(part, block, word));
    return {before + __popc(own & (bit - 1)), (own & bit) != 0};
}

// Where a dictionary index is stored, and what to add to it. Either all have one width, or each group of 128 has its
// own width and its own least index.
struct IndexPlace {
    u32 bit, width, least = 0;

    DEVICE IndexPlace(const Part& part, u32 number) : bit(number * part.index_width), width(part.index_width) {
        if (part.index_groups == 0) return;
        const uint2 entry = stored<uint2>(part, part.index_groups, number / GROUP_VALUES);
        width = stored<uint2>(part, part.index_groups, number / GROUP_VALUES + 1).y - entry.y;
        bit = entry.y * GROUP_VALUES + number % GROUP_VALUES * width;
        least = entry.x;
    }

    DEVICE u32 index(const Part& part) const {
        return least + (width == 0 ? 0 : stored_bits(part.data + part.indices, bit, width));
    }
};

// The index of the value that `row` has, or `NO_VALUE` if it is null. `row` counts from the part's start.
//
// Three rank bitmaps lead there: from rows to those that are not null, from those to runs of equal rows, and
// from runs to those that are a value's first. Any other run has a bit-packed dictionary index.
DEVICE u32 value_of_row(const Part& part, u32 row) {
    if (part.firsts.ones == part.valid.bits) return row;
    const Rank valid = rank(part, part.valid, row);
    if (!valid.is_set) return NO_VALUE;
    const Rank start = rank(part, part.runs, valid.ones_before);
    const u32 run = start.ones_before + start.is_set - 1;
    const Rank first = rank(part, part.firsts, run);
    if (first.is_set) return first.ones_before;
    return IndexPlace(part, run - first.ones_before).index(part);
}
