// Writes a value as edits of an earlier one, with a warp for each value. `edits/naive.rs` in gfsst-codec defines the
// same bytes plainly. All lanes must call everything here together, with the same arguments.
#pragma once
#include "strings/build/batch.cuh"
#include "strings/script_steps.cuh"

// How far past the end of a value its loads may reach.
constexpr u32 READ_SLACK = 160;

// `LEN` consecutive bytes.
template <u32 LEN>
struct Substring {
    static constexpr u32 WORDS = (LEN + 3) / 4;
    u32 words[WORDS];

    DEVICE bool operator==(const Substring& other) const {
        u32 differences = 0;
#pragma unroll
        for (u32 word = 0; word < WORDS; word++) differences |= words[word] ^ other.words[word];
        return differences == 0;
    }

    DEVICE u32 hash() const {
        u32 hash = 0;
#pragma unroll
        for (u32 word = 0; word < WORDS; word++) hash += words[word] * (0x9E3779B1u + word * 0x85EBCA76u);
        return hash;
    }

    DEVICE Substring of_lane(u32 lane) const {
        Substring other;
#pragma unroll
        for (u32 word = 0; word < WORDS; word++) other.words[word] = __shfl_sync(ALL_LANES, words[word], lane);
        return other;
    }
};

// The words around a position, from which the `LEN` bytes at that position and at the next can be shifted out.
template <u32 LEN>
struct Nearby {
    static constexpr u32 WORDS = Substring<LEN>::WORDS;
    u32 words[WORDS + 1], shift;

    DEVICE Substring<LEN> substring(u32 skipped = 0) const {
        Substring<LEN> substring;
#pragma unroll
        for (u32 word = 0; word < WORDS; word++) substring.words[word] = __funnelshift_rc(words[word], words[word + 1], shift + 8 * skipped);
        substring.words[WORDS - 1] &= ~0u >> 8 * (4 * WORDS - LEN);
        return substring;
    }
};

struct Value : Row {
    // Whether whole words can be loaded around it without leaving its text. Only the first and last few values cannot.
    bool is_inner;

    DEVICE Value(const TextReader& text, Row row)
        : Row(row), is_inner(row.address >= text.begin + 3 && row.address + row.len + READ_SLACK <= text.end) {}

    DEVICE u32 byte(u32 position) const { return __ldg(at<const u8>(address) + position); }

    // Bytes past the end of the value may be anything.
    template <u32 LEN>
    DEVICE Nearby<LEN> nearby(u32 position) const {
        Nearby<LEN> nearby = {};
        if (is_inner) {
            const u32 skewed = low_half(address) % 4 + position;
            const u32* words = at<const u32>(address & ~3ull) + skewed / 4;
#pragma unroll
            for (u32 word = 0; word <= nearby.WORDS; word++) nearby.words[word] = __ldg(words + word);
            nearby.shift = skewed % 4 * 8;
        } else {
#pragma unroll
            for (u32 next = 0; next <= LEN; next++) {
                if (position + next < len) nearby.words[next / 4] |= byte(position + next) << next % 4 * 8;
            }
        }
        return nearby;
    }
};

// The set of a value's hashed substrings. Only counts of bits are ever taken, so their order differs from the CPU's.
// Its size is an odd number of vectors, so that lanes that read consecutive signatures meet no bank conflicts.
struct Signature {
    uint4 bits[SIGNATURE_BITS / 128];
    u32 ones, unused[3];
};

constexpr u32 FILTER_LOG = 11;

// A warp's shared memory.
union WarpMemory {
    // While values are signed, a byte for each bit of a signature.
    u8 is_signed[SIGNATURE_BITS];
    // While scripts are written, a hash table that holds the current `stamp` for each substring of the base's window.
    u8 filter[1 << FILTER_LOG];
    uint4 vectors[(1 << FILTER_LOG) / sizeof(uint4)];

    DEVICE void clear() {
        for (u32 vector = lane_id(); vector < sizeof(vectors) / sizeof(uint4); vector += WARP_LANES) vectors[vector] = {};
        __syncwarp();
    }
};

// Makes the signature of `value`. `memory` must be clear, and is left so.
DEVICE void sign(const Value& value, WarpMemory& memory, Signature& signature) {
    static_assert(GRAM_LEN == 4 && SIGNATURE_BITS == 16 * WARP_LANES, "a lane takes words, and gives half of one");
    const u32 len = min(value.len, SIGNED_LEN);
#pragma unroll 1
    for (u32 position = 4 * lane_id(); position + GRAM_LEN <= len; position += 4 * WARP_LANES) {
        const Substring<8> eight = value.nearby<8>(position).substring();
#pragma unroll
        for (u32 skipped = 0; skipped < 4; skipped++) {
            const u32 hash = __funnelshift_r(eight.words[0], eight.words[1], 8 * skipped) * GRAM_MULTIPLIER;
            if (position + skipped + GRAM_LEN <= len) memory.is_signed[hash / (0x80000000u / SIGNATURE_BITS * 2)] = 1;
        }
    }
    __syncwarp();
    const uint4 flags = memory.vectors[lane_id()];
    memory.vectors[lane_id()] = {};
    const u32 nibbles = flags.x + 2 * flags.y + 4 * flags.z + 8 * flags.w;
    reinterpret_cast<u16*>(signature.bits)[lane_id()] = nibbles | nibbles >> 12;
    const u32 ones = warp_sum(__popc(nibbles));
    if (lane_id() == 0) signature.ones = ones;
    __syncwarp();
}

// How far back the base lies of the value at `place` in its block, or 0 for the first. The signatures of the block's
// earlier values come before its `own`. Each lane judges one of them.
DEVICE u32 choose_base(const Signature* own, u32 place) {
    static_assert(BASE_REACH == WARP_LANES, "there is a lane for each base");
    if (place <= 1) return place;
    const u32 distance = min(lane_id() + 1, place);
    const Signature& other = own[-i32(distance)];
    u32 shared = 0;
#pragma unroll
    for (u32 vector = 0; vector < SIGNATURE_BITS / 128; vector++) {
        const uint4 a = own->bits[vector], b = other.bits[vector];
        shared += __popc(a.x & b.x) + __popc(a.y & b.y) + __popc(a.z & b.z) + __popc(a.w & b.w);
    }
    const u32 cost = MISSING_COST * (own->ones - shared) + other.ones - shared + (distance == 1 ? 0 : NAMING_COST);
    // With the distance in the low byte, the least number is the nearest of the cheapest bases.
    return u8(warp_reduce(cost << 8 | distance, [](u32 a, u32 b) { return min(a, b); }));
}

// How many of the first `most` positions are alike, before the first for which `differs`.
template <class Differs>
DEVICE u32 count_alike(u32 most, Differs differs) {
#pragma unroll 1
    for (u32 alike = 0;; alike += 2 * WARP_LANES) {
        const u32 near = alike + lane_id(), far = near + WARP_LANES;
        const bool near_differs = near >= most || differs(near), far_differs = far >= most || differs(far);
        const u32 near_lanes = __ballot_sync(ALL_LANES, near_differs), far_lanes = __ballot_sync(ALL_LANES, far_differs);
        if (near_lanes != 0) return alike + __ffs(near_lanes) - 1;
        if (far_lanes != 0) return alike + WARP_LANES + __ffs(far_lanes) - 1;
    }
}

// The substrings of a base that the next copy may start with. A lane holds two of them.
struct CopyWindow {
    static_assert(COPY_WINDOW == 2 * WARP_LANES && COPY_WINDOW + MIN_COPY_LEN + 8 <= READ_SLACK, "lanes load the window");
    using Start = Substring<MIN_COPY_LEN>;
    Start even, odd;
    bool has_even, has_odd;

    static DEVICE u32 slot_of(const Start& start) { return start.hash() >> (32 - FILTER_LOG); }

    // The window that starts at `cursor`, of a base that ends at `end`. Its substrings get `stamp` in the filter.
    DEVICE CopyWindow(const Value& base, u32 cursor, u32 end, WarpMemory& memory, u8 stamp) {
        const u32 position = cursor + 2 * lane_id();
        const Nearby<MIN_COPY_LEN> nearby = base.nearby<MIN_COPY_LEN>(position);
        even = nearby.substring(), odd = nearby.substring(1);
        has_even = position + MIN_COPY_LEN <= end, has_odd = position + MIN_COPY_LEN < end;
        __syncwarp();
        memory.filter[slot_of(even)] = stamp;
        memory.filter[slot_of(odd)] = stamp;
        __syncwarp();
    }

    // The first place that has `wanted`, or at least `COPY_WINDOW`.
    DEVICE u32 find(const Start& wanted) const {
        const bool is_even = has_even & (even == wanted), is_odd = has_odd & (odd == wanted);
        const u32 evens = __ballot_sync(ALL_LANES, is_even), either = __ballot_sync(ALL_LANES, is_even | is_odd);
        return 2 * (__ffs(either) - 1) + ((evens & either & -either) == 0);
    }
};

// What a script consists of, as `Tally` in gfsst-codec counts it.
struct ScriptCounts {
    u32 literals, edited, copies;
};

// Writes scripts end to end, or only counts what they consist of unless it `STORES`.
template <bool STORES>
struct ScriptWriter {
    WarpMemory& memory;
    u8* const bytes;
    u32 len = 0;
    // Nothing is stored from here on, since edits that come this far are given up.
    u32 limit = 0;
    u32 stamp = 0;
    // Those of the last value.
    ScriptCounts counts = {};

    // Writes `value` as edits of the `base` that lies `distance` back, if there is one and those are shorter.
    DEVICE void write(const Value& value, const Value& base, u32 distance) {
        const u32 start = len;
        limit = start + value.len;
        if (distance != 0) write_edits(value, base, distance);
        if (distance != 0 && len < limit) return;
        len = start, limit = ~0u, counts = {};
        // Other lanes may have stored the abandoned edits where this one stores now.
        __syncwarp();
        push_step(ALONE, 1);
        push_literals(value, 0, value.len);
    }

    DEVICE void write_edits(const Value& value, const Value& base, u32 distance) {
        const u32 most = min(value.len, base.len);
        const u32 prefix = count_alike(most, [&](u32 at) { return value.byte(at) != base.byte(at); });
        u32 suffix = count_alike(most - prefix,
                                 [&](u32 at) { return value.byte(value.len - 1 - at) != base.byte(base.len - 1 - at); });
        if (suffix < MIN_SUFFIX_LEN) suffix = 0;
        counts = {0, 1, suffix != 0};
        push_copy(distance == 1 ? FROM_PREVIOUS : FROM_EARLIER | distance << 8, distance == 1 ? 1 : 2, prefix);

        // Where the last copy ended in the value and in the base, and how far the value has been written.
        u32 copied = prefix, cursor = prefix, written = prefix;
        const u32 value_end = value.len - suffix, base_end = base.len - suffix;
#pragma unroll 1
        while (written + MIN_COPY_LEN <= value_end && cursor + MIN_COPY_LEN <= base_end && len < limit) {
            const CopyWindow window(base, cursor, base_end, memory, ++stamp);
            const u32 skip = push_until_copy(value, written, value_end, window);
            if (skip >= COPY_WINDOW) break;
            const bool is_in_step = skip == written - copied;
            written += MIN_COPY_LEN, cursor += skip + MIN_COPY_LEN;
            const u32 more = count_alike(min(value_end - written, base_end - cursor),
                                         [&](u32 at) { return value.byte(written + at) != base.byte(cursor + at); });
            push_copy(is_in_step ? COPY_IN_STEP : SKIP_AND_COPY | skip << 8, is_in_step ? 1 : 2, MIN_COPY_LEN + more);
            counts.copies++;
            copied = written += more, cursor += more;
        }
        push_literals(value, written, value_end);
        if (suffix != 0) push_suffix(suffix, base_end - cursor, value_end - copied);
    }

    // Writes `value` out from `written` on, up to the first substring that `window` has, and returns where it has that.
    // If there is none before `end`, it returns at least `COPY_WINDOW`.
    DEVICE u32 push_until_copy(const Value& value, u32& written, u32 end, const CopyWindow& window) {
#pragma unroll 1
        while (written < end) {
            const u32 position = written + lane_id();
            const CopyWindow::Start own = value.nearby<MIN_COPY_LEN>(position).substring();
            const bool may_match = memory.filter[CopyWindow::slot_of(own)] == u8(stamp) && position + MIN_COPY_LEN <= end;
            u32 count = min(end - written, WARP_LANES), skip = COPY_WINDOW;
#pragma unroll 1
            for (u32 lanes = __ballot_sync(ALL_LANES, may_match); lanes != 0; lanes &= lanes - 1) {
                const u32 lane = __ffs(lanes) - 1;
                skip = window.find(own.of_lane(lane));
                if (skip < COPY_WINDOW) {
                    count = lane;
                    break;
                }
            }
            push_lane_literals(u8(own.words[0]), count);
            written += count;
            if (skip < COPY_WINDOW) return skip;
        }
        return COPY_WINDOW;
    }

    // Copies the last `suffix` bytes of the base. They lie `skip` past the last copy, which `literals` followed.
    DEVICE void push_suffix(u32 suffix, u32 skip, u32 literals) {
        if (skip != literals) {
            if (suffix <= MAX_ARGUMENT) return push_step(COPY_SUFFIX | suffix << 8, 2);
#pragma unroll 1
            do {
                push_step(SKIP_AND_COPY | min(skip, MAX_ARGUMENT) << 8, 3);
                skip -= min(skip, MAX_ARGUMENT);
            } while (skip != 0);
        }
        push_step(COPY_REST, 1);
    }

    // The steps that copy `count` bytes, the first of which begins with the `start_len` bytes of `start`.
    DEVICE void push_copy(u32 start, u32 start_len, u32 count) {
#pragma unroll 1
        do {
            push_step(start | min(count, MAX_ARGUMENT) << 8 * start_len, start_len + 1);
            count -= min(count, MAX_ARGUMENT), start = COPY_IN_STEP, start_len = 1;
        } while (count != 0);
    }

    DEVICE void push_step(u32 step, u32 step_len) {
        if (lane_id() < step_len) store(len + lane_id(), step >> 8 * lane_id());
        len += step_len;
    }

    DEVICE void push_literals(const Value& value, u32 from, u32 to) {
#pragma unroll 1
        for (; from < to; from += WARP_LANES) {
            push_lane_literals(from + lane_id() < to ? value.byte(from + lane_id()) : 0, min(to - from, WARP_LANES));
        }
    }

    // Writes out the `byte` of each of the first `count` lanes.
    DEVICE void push_lane_literals(u32 byte, u32 count) {
        const bool is_mine = lane_id() < count, is_marker = is_mine && byte >= ALONE;
        const u32 markers = __ballot_sync(ALL_LANES, is_marker);
        if (markers == 0) {
            if (is_mine) store(len + lane_id(), byte);
        } else {
            const u32 position = len + lane_id() + lanes_below(markers);
            if (is_mine) store(position, is_marker ? ESCAPED_LITERAL : byte);
            if (is_marker) store(position + 1, byte - ALONE);
            len += __popc(markers);
        }
        len += count, counts.literals += count;
    }

    DEVICE void store(u32 position, u32 byte) const {
        if (STORES && position < limit) bytes[position] = byte;
    }
};
