// Writes a value as edits of an earlier one, with a warp for each value. `edits/naive.rs` in gfsst-codec defines the
// same bytes plainly. All lanes must call everything here together, with the same arguments.
#pragma once
#include "strings/build/shapes/text_window.cuh"
#include "strings/script_steps.cuh"

constexpr u32 FILTER_LEN = 2560;

// A warp's shared memory.
struct ScriptMemory {
    TextWindow::Room value, base;
    // A Bloom filter of the substrings that a copy can start with. Their slots hold the latest *stamp*, so that it never
    // needs clearing. An old or stray byte that equals the stamp only costs a needless comparison.
    u8 filter[FILTER_LEN];
};

// The first of 64 places whose bit is set, or 64 if none is.
DEVICE u32 first_place(u32 near_lanes, u32 far_lanes) {
    return __clz(__brev(near_lanes != 0 ? near_lanes : far_lanes)) + (near_lanes != 0 ? 0 : WARP_LANES);
}

// The substrings of a base that the next copy may start with. A lane holds two of them.
class CopyStarts {
public:
    static_assert(COPY_WINDOW == 2 * WARP_LANES, "a lane holds two");
    using Start = Substring<MIN_COPY_LEN>;

    // Those from `cursor` on, which `base` must cover.
    DEVICE CopyStarts(const TextWindow& base, u32 cursor, Shared filter, u32 stamp)
        : near(base.lane_substring<MIN_COPY_LEN>(cursor)),
          far(base.lane_substring<MIN_COPY_LEN, WARP_LANES>(cursor)), filter(filter), stamp(stamp) {
        __syncwarp();
#pragma unroll
        for (u32 probe = 0; probe < 2; probe++) filter.store8(slot(near, probe), stamp), filter.store8(slot(far, probe), stamp);
        __syncwarp();
    }

    // Whether this lane's `start` may be among them.
    DEVICE bool may_have(const Start& start) const {
        return (filter.load8(slot(start, 0)) == stamp) & (filter.load8(slot(start, 1)) == stamp);
    }

    // The first place that has `wanted`, or `COPY_WINDOW` if none does.
    DEVICE u32 find(const Start& wanted) const {
        return first_place(__ballot_sync(ALL_LANES, near == wanted), __ballot_sync(ALL_LANES, far == wanted));
    }

private:
    DEVICE u32 slot(const Start& start, u32 probe) const {
        // Multiplying keeps this off the integer pipe, which the kernel is bound by.
        return filter.start + __umulhi(start.hash() * (probe == 0 ? 1 : 0xC2B2AE35u), FILTER_LEN);
    }

    const Start near, far;
    const Shared filter;
    const u32 stamp;
};

// What a script consists of, as `Tally` in gfsst-codec counts it.
struct ScriptCounts {
    u32 literals, edited, copies;
};

// Writes scripts end to end, or only counts what they consist of unless it `STORES`.
//
// Edits that turn out too long are first written whole. So a value needs room for twice its bytes, and `SCRIPT_SLACK`.
template <bool STORES>
class ScriptWriter {
public:
    u32 len = 0;
    // Those of the last value.
    ScriptCounts counts = {};

    DEVICE ScriptWriter(const AlignedText& text, ScriptMemory& memory, u64 output)
        : text(text), values(text, memory.value), bases(text, memory.base), filter(memory.filter),
          lane_output(at<u8>(output) + lane_id()) {
#pragma unroll
        for (u32 first = 0; first < FILTER_LEN / sizeof(uint4); first += WARP_LANES) {
            reinterpret_cast<uint4*>(memory.filter)[first + lane_id()] = {};
        }
    }

    // Writes `value` as edits of the `base` that lies `distance` back, if there is one and those are shorter.
    DEVICE void write(Extent value, Extent base, u32 distance) {
        const u32 start = len;
        if (distance != 0) {
            write_edits(value, base, distance);
            if (len - start < value.len()) return;
        }
        len = start, counts = {};
        // Other lanes may have stored the abandoned edits where this one stores now.
        __syncwarp();
        push_step(ALONE, 1);
        push_literals(value);
    }

private:
    DEVICE void write_edits(Extent value, Extent base, u32 distance) {
        const u32 limit = len + value.len(), most = min(value.len(), base.len());
        values.cover(value.start), bases.cover(base.start);
        const u32 prefix = shared_prefix(value.start, base.start, most);
        u32 suffix = shared_suffix(value.end, base.end, most - prefix);
        if (suffix < MIN_SUFFIX_LEN) suffix = 0;
        counts = {0, 1, suffix != 0};
        push_copy(distance == 1, FROM_PREVIOUS, FROM_EARLIER, distance, prefix);

        // From here on, `value` is what has yet to be written, and `base` what follows the last copy.
        value = {value.start + prefix, value.end - suffix}, base = {base.start + prefix, base.end - suffix};
        u32 copied = value.start;
#pragma unroll 1
        while (min(value.len(), base.len()) >= MIN_COPY_LEN) {
            const u32 skip = push_until_copy(value, base);
            if (skip == COPY_WINDOW) break;
            const bool is_in_step = skip == value.start - copied;
            base.start += skip;
            const u32 count = shared_prefix(value.start, base.start, min(value.len(), base.len()));
            push_copy(is_in_step, COPY_IN_STEP, SKIP_AND_COPY, skip, count);
            counts.copies++;
            copied = value.start += count, base.start += count;
        }
        push_literals(value);
        if (suffix != 0) push_suffix(suffix, base.len(), value.end - copied, limit);
    }

    // How many bytes are alike from the positions `own` and `other` on, up to `most`. The windows must hold the first 64.
    DEVICE u32 shared_prefix(u32 own, u32 other, u32 most) {
        u32 count = alike_in_64(own, other);
        if (count == 64) {
#pragma unroll 1
            for (u32 more = 64; more == 64 && count < most; count += more) {
                values.cover(own + count), bases.cover(other + count);
                more = alike_in_64(own + count, other + count);
            }
        }
        return min(count, most);
    }

    DEVICE u32 alike_in_64(u32 own, u32 other) const {
        const bool near_differs = values.lane_byte(own) != bases.lane_byte(other);
        const bool far_differs = values.lane_byte<WARP_LANES>(own) != bases.lane_byte<WARP_LANES>(other);
        return first_place(__ballot_sync(ALL_LANES, near_differs), __ballot_sync(ALL_LANES, far_differs));
    }

    // How many bytes are alike before the positions `own` and `other`, up to `most`.
    DEVICE u32 shared_suffix(u32 own, u32 other, u32 most) const {
        u32 count = 0, more;
#pragma unroll 1
        do {
            const u32 back = count + lane_id() + 1;
            count += more = __clz(__brev(__ballot_sync(ALL_LANES, back > most || text.byte(own - back) != text.byte(other - back))));
        } while (more == WARP_LANES);
        return count;
    }

    // Writes out and drops the start of `value`, up to the first substring that `base` has near its own start. Returns
    // where it has that, or `COPY_WINDOW` if all of the value has been written. The windows then hold the start of the copy.
    DEVICE u32 push_until_copy(Extent& value, Extent base) {
        bases.cover(base.start);
        stamp = (stamp + 1) % 256;
        const CopyStarts starts(bases, base.start, filter, stamp);
        const u32 most_skip = min(base.len() - MIN_COPY_LEN, COPY_WINDOW - 1);
#pragma unroll 1
        do {
            values.cover(value.start);
            const CopyStarts::Start own = values.lane_substring<MIN_COPY_LEN>(value.start);
            const bool may_match = starts.may_have(own) & (lane_id() + MIN_COPY_LEN <= value.len());
#pragma unroll 1
            for (u32 lanes = __ballot_sync(ALL_LANES, may_match); lanes != 0; lanes &= lanes - 1) {
                const u32 lane = __clz(__brev(lanes)), skip = starts.find(own.of_lane(lane));
                if (skip > most_skip) continue;
                push_lane_literals(value, u8(own.words[0]), lane);
                return skip;
            }
            push_lane_literals(value, u8(own.words[0]), min(value.len(), WARP_LANES));
            push_long_run(value, [&](u32 position) {
                return starts.may_have(values.lane_substring<MIN_COPY_LEN>(position)) |
                       starts.may_have(values.lane_substring<MIN_COPY_LEN, WARP_LANES>(position));
            });
        } while (value.len() != 0);
        return COPY_WINDOW;
    }

    // Copies the last `suffix` bytes of the base. They lie `skip` past the last copy, which `literals` followed.
    DEVICE void push_suffix(u32 suffix, u32 skip, u32 literals, u32 limit) {
        if (skip != literals) {
            if (suffix <= MAX_ARGUMENT) return push_step(COPY_SUFFIX | suffix << 8, 2);
            // A very long base takes many steps to skip. From `limit` on, the edits are given up anyway.
#pragma unroll 1
            do {
                push_step(SKIP_AND_COPY | min(skip, MAX_ARGUMENT) << 8, 3);
                skip -= min(skip, MAX_ARGUMENT);
            } while (skip != 0 && len < limit);
        }
        push_step(COPY_REST, 1);
    }

    // The steps that copy `count` bytes. The first has `short_marker` if it `is_short`, and else `marker` and `argument`.
    DEVICE void push_copy(bool is_short, u32 short_marker, u32 marker, u32 argument, u32 count) {
        const u32 first = min(count, MAX_ARGUMENT);
        push_step(is_short ? short_marker + 256 * first : marker + 256 * (argument + 256 * first), 3 - is_short);
#pragma unroll 1
        for (; count > MAX_ARGUMENT; count -= MAX_ARGUMENT) push_step(COPY_IN_STEP | min(count - MAX_ARGUMENT, MAX_ARGUMENT) << 8, 2);
    }

    DEVICE void push_step(u32 step, u32 step_len) {
        if (STORES && lane_id() < step_len) lane_output[len] = step >> 8 * lane_id();
        len += step_len;
    }

    DEVICE void push_literals(Extent value) {
#pragma unroll 1
        while (value.len() != 0) {
            values.cover(value.start);
            push_lane_literals(value, values.lane_byte(value.start), min(value.len(), WARP_LANES));
            push_long_run(value, [](u32) { return false; });
        }
    }

    // Writes out and drops the start of `value`, 64 bytes and one vote at a time, until those have a marker or some
    // lane `stops` at their position. Without this, one long value that is unlike its base would outlast all others.
    template <class Stops>
    DEVICE void push_long_run(Extent& value, Stops stops) {
#pragma unroll 1
        for (; value.len() >= 64; len += 64, value.start += 64, counts.literals += 64) {
            values.cover(value.start);
            const u32 near = values.lane_byte(value.start), far = values.lane_byte<WARP_LANES>(value.start);
            if (__any_sync(ALL_LANES, (max(near, far) >= ALONE) | stops(value.start))) return;
            if (STORES) (lane_output + len)[0] = near, (lane_output + len)[WARP_LANES] = far;
        }
    }

    // Writes out and drops the first `count` bytes of `value`. Each lane has one as its `byte`.
    DEVICE void push_lane_literals(Extent& value, u32 byte, u32 count) {
        const bool is_mine = lane_id() < count, is_marker = is_mine & (byte >= ALONE);
        const u32 markers = __ballot_sync(ALL_LANES, is_marker);
        if (markers == 0) {
            if (STORES && is_mine) lane_output[len] = byte;
        } else {
            const u32 place = len + lanes_below(markers);
            if (STORES && is_mine) lane_output[place] = is_marker ? ESCAPED_LITERAL : byte;
            if (STORES && is_marker) lane_output[place + 1] = byte - ALONE;
            len += __popc(markers);
        }
        len += count, value.start += count, counts.literals += count;
    }

    const AlignedText& text;
    TextWindow values, bases;
    const Shared filter;
    u8* const lane_output;
    u32 stamp = 0;
};
