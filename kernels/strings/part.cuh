// Finds the value of a part's row, and the codes of that value, as docs/format.md specifies.
//
// The layout was checked when the column was uploaded or loaded, so nothing here checks it again.
#pragma once
#include "common/offsets.cuh"
#include "strings/layout.cuh"

// The value index of a null row.
constexpr u32 NO_VALUE = 0xffffffffu;

// Item `index` of the section that starts at byte `section` of the part.
template <class T>
DEVICE T stored(const Part& part, u32 section, u32 index) {
    return __ldg(at<const T>(part.data + section) + index);
}

// Whether the part has no repeats, so that its values are exactly its rows that are not null, in order.
DEVICE bool is_direct(const Part& part) {
    return part.firsts.ones == part.valid.ones && part.values == part.valid.ones;
}

// What a rank bitmap says of one position.
struct Rank {
    u32 ones_before;
    bool is_set;
};

// A rank bitmap that is nearly all zeros or all ones is stored as a sorted list of the positions of the rarer bit.
DEVICE u32 listed_count(const RankBitmap bitmap) { return min(bitmap.ones, bitmap.bits - bitmap.ones); }

DEVICE bool is_list(const RankBitmap bitmap) {
    return 4 * listed_count(bitmap) <= RANK_BLOCK_LEN * divide_up(bitmap.bits, RANK_BLOCK_BITS);
}

// Outside a list, each block has the count of all earlier set bits, and then its own 512 bits.
DEVICE Rank rank(const Part& part, const RankBitmap bitmap, u32 position) {
    const u32 listed = listed_count(bitmap);
    if (is_list(bitmap)) {
        const u32 before = partition_point(listed, [&](u32 index) { return stored<u32>(part, bitmap.start, index) < position; });
        const bool is_listed = before < listed && stored<u32>(part, bitmap.start, before) == position;
        return listed == bitmap.ones ? Rank{before, is_listed} : Rank{position - before, !is_listed};
    }
    const u32 block = bitmap.start + position / RANK_BLOCK_BITS * RANK_BLOCK_LEN, last = 1 + position % RANK_BLOCK_BITS / 32;
    u32 before = stored<u32>(part, block, 0);
    const u32 own = stored<u32>(part, block, last), bit = 1u << position % 32;
#pragma unroll 4
    for (u32 word = 1; word < last; word++) before += __popc(stored<u32>(part, block, word));
    return {before + __popc(own & (bit - 1)), (own & bit) != 0};
}

// The stored dictionary index with that `number`.
DEVICE u32 dictionary_index(const Part& part, u32 number) {
    if (part.index_width == 0) return 0;
    // Both loads hit the same word unless the index straddles two, so nothing past the section is read.
    const u32 bit = number * part.index_width, last = bit + part.index_width - 1;
    const u32 low = stored<u32>(part, part.indices, bit / 32), high = stored<u32>(part, part.indices, last / 32);
    return __funnelshift_r(low, high, bit) & ((1u << part.index_width) - 1);
}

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
    return dictionary_index(part, run - first.ones_before);
}

// A range of bytes in a part's section of codes.
struct CodeSpan {
    u32 start, end;
};

// The addresses of the two sections that hold the length of each value's codes.
struct Lengths {
    u64 groups, planes;
};

DEVICE Lengths lengths_of(const Part& part) { return {part.data + part.groups, part.data + part.planes}; }

// The header of a group of 128 values: where their codes start, and the least length among them. What each
// length has above `least` is stored in `width` bit planes, which have one bit for each value.
struct LengthGroup {
    u32 start, least, first_plane, width;

    DEVICE LengthGroup(const Lengths& lengths, u32 value) {
        const uint2* entries = at<const uint2>(lengths.groups) + value / GROUP_VALUES;
        const uint2 entry = __ldg(entries);
        start = entry.x;
        least = entry.y & 0xff;
        first_plane = entry.y >> 8;
        width = (__ldg(&entries[1].y) >> 8) - first_plane;
    }
};

DEVICE CodeSpan span_of_value(const Part& part, u32 value) {
    const LengthGroup group(lengths_of(part), value);
    const u32 position = value % GROUP_VALUES;
    const u64 bit = 1ull << position % 64;
    u32 start = group.start + group.least * position, len = group.least;
    for (u32 plane = 0; plane < group.width; plane++) {
        const uint4 bits = stored<uint4>(part, part.planes, group.first_plane + plane);
        const u64 low = join_halves(bits.x, bits.y), own = position < 64 ? low : join_halves(bits.z, bits.w);
        start += (__popcll(own & (bit - 1)) + (position < 64 ? 0 : __popcll(low))) << plane;
        len += u32((own & bit) != 0) << plane;
    }
    return {start, start + len};
}

// Where the codes of `value` start. For `part.values`, it is where the last value's codes end.
DEVICE u32 start_of_value(const Part& part, u32 value) {
    const bool has_entry = value % GROUP_VALUES == 0 || value == part.values;
    return has_entry ? stored<uint2>(part, part.groups, divide_up(value, GROUP_VALUES)).x : span_of_value(part, value).start;
}

// Finds where the codes of consecutive values end, a *slice* of 32 at a time, with one value for each lane.
// It costs far fewer loads than `span_of_value` for each. All lanes must call.
class CodeEndReader {
public:
    // The first value of the next slice.
    u32 value;
    // Where that slice's codes start.
    u32 start;

    DEVICE CodeEndReader(u32 value, u32 start) : value(value), start(start) {}

    // Moves on by a slice, and returns where the codes of this lane's value end: garbage if the part has no such value.
    DEVICE u32 next_end(const Lengths& lengths) {
        // A 64-bit load of a plane covers two slices, so the second one's sums are kept for the next call.
        const bool is_second = value / WARP_LANES % 2 != 0;
        u32 through = second_through;
        if (!is_second || through == NOT_LOADED) {
            const LengthGroup group(lengths, value);
            const uint2* words = at<const uint2>(lengths.planes) + 2 * group.first_plane + value % GROUP_VALUES / 64;
            const u32 through_lane = ALL_LANES >> (WARP_LANES - 1 - lane_id());
            through = second_through = group.least * (lane_id() + 1);
#pragma unroll 2
            for (u32 plane = 0; plane < group.width; plane++) {
                const uint2 bits = __ldg(words + 2 * plane);
                through += __popc(bits.x & through_lane) << plane;
                second_through += __popc(bits.y & through_lane) << plane;
            }
        }
        const u32 end = start + (is_second ? second_through : through);
        value += WARP_LANES;
        start = from_last_lane(end);
        return end;
    }

private:
    static constexpr u32 NOT_LOADED = ~0u;
    // The length of the codes in the second slice of a pair, up to and including this lane's value.
    u32 second_through = NOT_LOADED;
};
