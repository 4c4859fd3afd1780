// Finds the codes of a part's values, as docs/format.md specifies.
//
// The layout was checked when the column was uploaded or loaded, so nothing here checks it again.
#pragma once
#include "common/offsets.cuh"
#include "strings/layout.cuh"

// Item `index` of the section that starts at byte `section` of the part.
template <class T>
DEVICE T stored(const Part& part, u32 section, u32 index) {
    return __ldg(at<const T>(part.data + section) + index);
}

// The `width` bits, from 1 to 31, that start at `bit` of the words at `address`. Both loads hit the same word unless
// the bits straddle two, so nothing past them is read.
DEVICE u32 stored_bits(u64 address, u32 bit, u32 width) {
    const u32* words = at<const u32>(address);
    return __funnelshift_r(__ldg(words + bit / 32), __ldg(words + (bit + width - 1) / 32), bit) & ((1u << width) - 1);
}

// In a part of edits, each block counts as a stripe, whatever its size.
DEVICE u32 stripe_count(const Part& part) { return divide_up(part.values, 1 << part.stripe_log); }

DEVICE u32 values_in_stripe(const Part& part, u32 stripe) {
    return min(part.values - (stripe << part.stripe_log), 1u << part.stripe_log);
}

// Where the codes of a block of edits start, and where its values do once decoded.
DEVICE uint2 block_entry(const Part& part, u32 block) { return stored<uint2>(part, part.blocks, block); }

// The most bytes in the scripts of that many `values`, which have `len` bytes in all.
template <class T>
DEVICE T max_scripts_len(T values, T len) { return values + 2 * len; }

// The decoded bytes before `stripe`, which may be the part's end.
DEVICE u32 start_of_stripe(const Part& part, u32 stripe) {
    return part.codec == EDITS_CODEC ? block_entry(part, stripe).y : stored<u32>(part, part.stripes, stripe);
}

// Whether the part has no repeats, so that its values are exactly its rows that are not null, in order.
DEVICE bool is_direct(const Part& part) {
    return part.firsts.ones == part.valid.ones && part.values == part.valid.ones;
}

// A rank bitmap that is nearly all zeros or all ones is stored as a sorted list of the positions of the rarer bit.
DEVICE u32 listed_count(const RankBitmap bitmap) { return min(bitmap.ones, bitmap.bits - bitmap.ones); }

DEVICE bool is_list(const RankBitmap bitmap) {
    return bitmap.sparse_chunks != 0 ||
           4 * listed_count(bitmap) <= RANK_BLOCK_LEN * divide_up(bitmap.bits, RANK_BLOCK_BITS);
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
    return has_entry ? stored<uint2>(part, part.groups, divide_up(value, GROUP_VALUES)).x
                     : span_of_value(part, value).start;
}

// Where the codes of `stripe` start, which may be the part's end.
DEVICE u32 first_code_of_stripe(const Part& part, u32 stripe) {
    return part.codec == EDITS_CODEC ? block_entry(part, stripe).x
                                     : start_of_value(part, min(stripe * STRIPE_VALUES, part.values));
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
