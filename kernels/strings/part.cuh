// Follows a part from its rows to their values, and from those to their codes, as docs/format.md says.
//
// The layout was checked on upload, so nothing here checks it again.
#pragma once
#include "common/offsets.cuh"
#include "strings/layout.cuh"

// The value of a null row.
constexpr u32 NO_VALUE = 0xffffffffu;

template <class T>
DEVICE T stored(const Part& part, u32 section, u32 index) {
    return __ldg(at<const T>(part.data + section) + index);
}

// The part that holds `row`, or `stripe`, among the `count` at `parts`.
DEVICE const Part* part_of_row(u64 parts, u32 count, u64 row) {
    const Part* first = at<const Part>(parts);
    return first + partition_point(count - 1, [=](u64 part) { return first[part + 1].first_row <= row; });
}

DEVICE const Part* part_of_stripe(u64 parts, u32 count, u64 stripe) {
    const Part* first = at<const Part>(parts);
    return first + partition_point(count - 1, [=](u64 part) { return first[part + 1].first_stripe <= stripe; });
}

// Whether the rows that are not null are the values, in order.
DEVICE bool is_direct(const Part& part) {
    return part.firsts.marks == part.valid.marks && part.values == part.valid.marks;
}

// The place of `value` in arrays over the values of all parts, where each part starts with a stripe.
DEVICE u64 slot_of(const Part& part, u32 value) { return part.first_stripe * STRIPE_VALUES + value; }

struct Rank {
    u32 marks_before;
    bool is_marked;
};

// A list has the marked places or the others, whichever are fewer.
DEVICE u32 listed_count(const Marks set) { return min(set.marks, set.places - set.marks); }

DEVICE bool is_list(const Marks set) {
    return 4 * listed_count(set) <= MARK_BLOCK_LEN * divide_up(set.places, MARK_BLOCK_PLACES);
}

DEVICE Rank find_mark(const Part& part, const Marks set, u32 place) {
    const u32 listed = listed_count(set);
    if (is_list(set)) {
        const u32 before = partition_point(listed, [&](u32 index) { return stored<u32>(part, set.start, index) < place; });
        const bool is_listed = before < listed && stored<u32>(part, set.start, before) == place;
        return listed == set.marks ? Rank{before, is_listed} : Rank{place - before, !is_listed};
    }
    const u32 block = set.start + place / MARK_BLOCK_PLACES * MARK_BLOCK_LEN, last = 1 + place % MARK_BLOCK_PLACES / 32;
    u32 before = stored<u32>(part, block, 0);
    const u32 own = stored<u32>(part, block, last), bit = 1u << place % 32;
#pragma unroll 4
    for (u32 word = 1; word < last; word++) before += __popc(stored<u32>(part, block, word));
    return {before + __popc(own & (bit - 1)), (own & bit) != 0};
}

// The number of the value of the part's own `row`, or `NO_VALUE`.
DEVICE u32 value_of_row(const Part& part, u32 row) {
    if (part.firsts.marks == part.valid.places) return row;
    const Rank valid = find_mark(part, part.valid, row);
    if (!valid.is_marked) return NO_VALUE;
    const Rank start = find_mark(part, part.runs, valid.marks_before);
    const u32 run = start.marks_before + start.is_marked - 1;
    const Rank first = find_mark(part, part.firsts, run);
    if (first.is_marked) return first.marks_before;
    if (part.number_width == 0) return 0;
    // A second word is read only where the section has one.
    const u32 bit = (run - first.marks_before) * part.number_width, last = bit + part.number_width - 1;
    const u32 low = stored<u32>(part, part.numbers, bit / 32), high = stored<u32>(part, part.numbers, last / 32);
    return __funnelshift_r(low, high, bit) & ((1u << part.number_width) - 1);
}

// Where some codes lie among their part's.
struct CodeSpan {
    u32 start, end;
};

// The addresses of the two sections that hold the lengths of a part's codes.
struct Lengths {
    u64 groups, planes;
};

DEVICE Lengths lengths_of(const Part& part) { return {part.data + part.groups, part.data + part.planes}; }

// What the entries of a group of values say.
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
    const u32 place = value % GROUP_VALUES;
    const u64 bit = 1ull << place % 64;
    u32 start = group.start + group.least * place, len = group.least;
    for (u32 plane = 0; plane < group.width; plane++) {
        const uint4 bits = stored<uint4>(part, part.planes, group.first_plane + plane);
        const u64 low = join_halves(bits.x, bits.y), own = place < 64 ? low : join_halves(bits.z, bits.w);
        start += (__popcll(own & (bit - 1)) + (place < 64 ? 0 : __popcll(low))) << plane;
        len += u32((own & bit) != 0) << plane;
    }
    return {start, start + len};
}

// Where the codes of `value` start. It may be the one after the last.
DEVICE u32 start_of_value(const Part& part, u32 value) {
    const bool has_entry = value % GROUP_VALUES == 0 || value == part.values;
    return has_entry ? stored<uint2>(part, part.groups, divide_up(value, GROUP_VALUES)).x : span_of_value(part, value).start;
}

// As `span_of_value`, for one *slice* of 32 values after another. All lanes must call.
class SpanReader {
public:
    // The first of the values that come next.
    u32 value;
    // Where their codes start.
    u32 start;

    DEVICE SpanReader(u32 value, u32 start) : value(value), start(start) {}

    // Where the codes of this lane's value end. Junk past the part's last value.
    DEVICE u32 next_end(const Lengths& lengths) {
        // One load of each plane serves two slices.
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
    // The codes of the second slice of a pair, up to and including this lane's value.
    u32 second_through = NOT_LOADED;
};
