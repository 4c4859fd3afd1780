// Makes the values of a block from its edit scripts, with one warp, and trusts nothing in them. gfsst-codec's `edits`
// module explains the scripts.
//
// The warp finds the markers, and takes the steps in *batches* of up to 32, a step to a lane. Prefix sums tell each
// lane where its step reads and writes. The batch's output is then a list of *segments*, each a copy from the base or
// a run of literals, and the lanes share it evenly, a word each, whatever the segments' lengths.
#pragma once
#include "common/shared.cuh"
#include "strings/read/reading.cuh"
#include "strings/script_steps.cuh"

// The bytes of scripts that are searched for markers at a time: a vector for each lane.
constexpr u32 SEARCH_LEN = WARP_LANES * sizeof(uint4);
// The most output of a batch, counted from the start of the word in which it begins.
constexpr u32 BATCH_LEN = 2048;
// The output that the warp writes at a time: a word for each lane.
constexpr u32 STRIP_LEN = WARP_LANES * sizeof(u32);

// What a warp keeps in shared memory.
struct __align__(16) EditsMemory {
    // For each 32 bytes of the batch's output: a bit for each that starts a segment, and the segments that start earlier.
    uint2 segment_starts[BATCH_LEN / 32];
    // For each segment, what to add to a position in the batch to get the address of its source. The first and the last
    // stand for the bytes around the batch.
    u64 sources[2 * WARP_LANES + 2];
    // Where the markers lie that have been found and not yet taken.
    u32 markers[SEARCH_LEN + WARP_LANES + 1];
    // Where each value starts in the output.
    u32 bounds[MAX_BLOCK_VALUES + 1];
};

// What one lane's step writes: `copy_len` bytes from `source` in the output, and then literals.
struct Step {
    u32 start, source, copy_len, literals_start, literals_len;

    DEVICE u32 end() const { return start + copy_len + literals_len; }
};

// All lanes must call each function, with the same arguments.
class BlockApplier {
public:
    // `scripts` are in scratch, with 16 bytes on both sides that can be read. Their escapes are overwritten.
    DEVICE BlockApplier(EditsMemory& memory, Text scripts, u64 output, u32 len, u32 values)
        : memory(memory), scripts(scripts), output(output), len(len), values(values) {}

    // Writes at least the first `wanted` values, and leaves their bounds in the memory. Returns whether the scripts are
    // sound as far as that. Nothing is written past `len`.
    DEVICE bool apply(u32 wanted) {
        const u32 lane = lane_id(), skew = scripts.address % sizeof(uint4);
        if (scripts.len == 0 || *at<const u8>(scripts.address) - ALONE > FROM_EARLIER - ALONE) return false;
        u32 queued = 0;
        for (u32 searched = 0; searched < skew + scripts.len; searched += SEARCH_LEN) {
            queued = queue_markers(queued, searched - skew);
            // A step ends where the next starts, so a batch needs one marker more, or the end of the scripts.
            const bool is_last = searched + SEARCH_LEN >= skew + scripts.len;
            if (is_last && lane == 0) memory.markers[queued] = scripts.len;
            __syncwarp();
            u32 taken = 0;
            while (queued - taken > (is_last ? 0 : WARP_LANES)) {
                const u32 count = apply_batch(memory.markers + taken, min(queued - taken, WARP_LANES));
                if (count == 0) return false;
                if (started > wanted) return true;
                taken += count;
            }
            queued -= taken;
            const u32 kept = memory.markers[taken + min(lane, queued)];
            __syncwarp();
            memory.markers[lane] = kept;
            __syncwarp();
        }
        if (lane == 0) memory.bounds[values] = written;
        __syncwarp();
        return started == values && written == len;
    }

private:
    EditsMemory& memory;
    const Text scripts;
    const u64 output;
    const u32 len, values;

    // What the next batch goes on from: the bytes written, the values started, and of the last value how far back its
    // base is, where a copy in step would start in that base, and the literals since its last copy.
    u32 written = 0, started = 0, distance = 0, cursor = 0, literals = 0;
    // Whether that copy reached the end of the base.
    bool has_finished = false;

    // Adds the markers among the `SEARCH_LEN` bytes from `start` to the `queued` ones, and returns how many there are then.
    DEVICE u32 queue_markers(u32 queued, i32 start) {
        const i32 first = start + lane_id() * sizeof(uint4), left = scripts.len - first;
        u32 found = 0;
        if (left > 0) {
            const uint4 vector = *at<const uint4>(scripts.address + first);
            const auto tops = [](u32 bytes) { return ((bytes & 0x78787878) + 0x08080808) & bytes & 0x80808080; };
            const auto eight = [&](u32 low, u32 high) { return dot_bytes(tops(low), 0x08040201, dot_bytes(tops(high), 0x80402010, 0)); };
            found = (eight(vector.x, vector.y) >> 7 | eight(vector.z, vector.w) << 1) & ~0u << max(-first, 0) & ~(~0u << min(left, 16));
        }
        const u32 through = warp_inclusive_sum(__popc(found));
        for (u32* place = memory.markers + queued + through; found != 0;) {
            const u32 bit = 31 - __clz(found);
            *--place = first + bit;
            found ^= 1 << bit;
        }
        return queued + from_last_lane(through);
    }

    // Applies the first of the `count` steps at `markers`, and returns how many: none if one is malformed.
    DEVICE u32 apply_batch(const u32* markers, u32 count) {
        const u32 lane = lane_id(), through_lane = ALL_LANES >> (WARP_LANES - 1 - lane), below = through_lane >> 1;
        // Lanes past the last step repeat it, and are ignored.
        const u32 place = markers[min(lane, count - 1)], next = markers[min(lane, count - 1) + 1];
        u8* bytes = at<u8>(scripts.address + place);
        const u32 marker = bytes[0], second = bytes[1], third = bytes[2];
        const bool is_head = marker <= FROM_EARLIER, is_escape = marker == ESCAPED_LITERAL;
        // A nibble for each marker. An escape counts as one byte, since its argument is made into its literal.
        const u32 step_len = 0x11232321u >> 4 * (marker - ALONE) & 15;
        Step step = {0, 0, step_len == 3 ? third : step_len == 2 ? second : 0, place + step_len, next - place - step_len};
        bool is_bad = i32(step.literals_len) < i32(is_escape) || (is_escape && second > ESCAPED_LITERAL - ALONE);

        // `COPY_REST` counts as empty here, since its length depends on that of its base.
        const u32 through = warp_inclusive_sum(step.copy_len + step.literals_len), before = through - step.copy_len - step.literals_len;
        const u32 heads = __ballot_sync(ALL_LANES, is_head), copies = ~__ballot_sync(ALL_LANES, is_escape);
        const u32 head = 31 - __clz(heads & through_lane), last_copy = 31 - __clz(copies & below);
        const u32 last_copy_end = __shfl_sync(ALL_LANES, before + step.copy_len, last_copy);
        const u32 since_copy = before - ((copies & below) != 0 ? last_copy_end : -literals);
        // A skip puts a copy ahead of where it would start in step, or behind. So where each step reads is a prefix sum
        // within its value.
        const u32 drift = before + warp_inclusive_sum(marker == SKIP_AND_COPY ? second - since_copy : 0);
        const u32 own_distance = marker == FROM_EARLIER ? second : marker == FROM_PREVIOUS;
        const u32 head_drift = __shfl_sync(ALL_LANES, drift, head), head_distance = __shfl_sync(ALL_LANES, own_distance, head);
        const bool has_head = (heads & through_lane) != 0;
        const u32 base_distance = has_head ? head_distance : distance, value = started + __popc(heads & through_lane) - 1;
        u32 from = drift - (has_head ? head_drift : -cursor);
        is_bad |= value >= values || base_distance > value || (marker == FROM_EARLIER && second == 0);

        // No copy may follow one that reaches the end of the base, which is why that sum needs no such copy's length.
        const bool finishes = marker == COPY_SUFFIX || marker == COPY_REST;
        const u32 finishers = __ballot_sync(ALL_LANES, finishes);
        const bool is_after_finisher = (copies & below) != 0 ? (finishers >> last_copy & 1) != 0 : has_finished;
        is_bad |= is_after_finisher && !is_head && !is_escape;
        if (__any_sync(ALL_LANES, is_bad && lane < count)) return 0;

        // The lengths of the copies to the end are found in order, since each may move the bounds of the next one's base.
        step.start = written + before;
        const u32* base_bounds = memory.bounds + (lane < count ? value - base_distance : 0);
        u32 base_start, base_len;
        for (u32 rests = __ballot_sync(ALL_LANES, marker == COPY_REST && lane < count);; rests &= rests - 1) {
            if (is_head && lane < count) memory.bounds[value] = step.start;
            __syncwarp();
            base_start = base_bounds[0];
            base_len = base_distance == 0 ? 0 : base_bounds[1] - base_start;
            if (rests == 0) break;
            const u32 rest = __shfl_sync(ALL_LANES, base_len - from, __ffs(rests) - 1);
            if ((rests & below) != 0) step.start += rest;
            __syncwarp();
        }
        if (marker == COPY_REST) step.copy_len = base_len - from;
        if (marker == COPY_SUFFIX) from = base_len - step.copy_len;
        step.source = base_start + from;
        is_bad = step.end() > len || (!is_escape && (from > base_len || step.copy_len > base_len - from));
        if (__any_sync(ALL_LANES, is_bad && lane < count)) return 0;

        const u32 origin = written - (output + written) % sizeof(u32);
        const u32 fitting = min(u32(__ffs(__ballot_sync(ALL_LANES, step.end() - origin >= BATCH_LEN)) - 1), count);
        count = max(fitting, 1u);
        if (is_escape && lane < count) bytes[1] = ALONE + second;
        __syncwarp();
        const auto of_last = [&](u32 own) { return __shfl_sync(ALL_LANES, own, count - 1); };
        const u32 end = of_last(step.end());
        if (fitting == 0) {
            write_long_step({written, of_last(step.source), of_last(step.copy_len), of_last(step.literals_start), of_last(step.literals_len)});
        } else {
            write_batch(lane < count ? step : Step{}, origin, end);
        }

        cursor = of_last(from + step.copy_len + step.literals_len);
        literals = of_last(step.literals_len + (is_escape ? since_copy : 0));
        has_finished = of_last(is_escape ? is_after_finisher : finishes);
        distance = of_last(base_distance);
        started = of_last(value) + 1;
        written = end;
        return count;
    }

    // Writes one step that is too long for a batch.
    DEVICE void write_long_step(const Step& step) const {
#pragma unroll 1
        for (u32 part = 0; part < 2; part++) {
            warp_copy<4>(output + step.start + part * step.copy_len, part == 0 ? output + step.source : scripts.address + step.literals_start,
                         part == 0 ? step.copy_len : step.literals_len);
        }
        __syncwarp();
    }

    // Writes each lane's `step`. They run from `written` to `end`, and positions in the batch count from `origin`.
    DEVICE void write_batch(const Step& step, u32 origin, u32 end) const {
        const u32 lane = lane_id(), below = (1u << lane) - 1, begin = written - origin, start = step.start - origin;
        end -= origin;
        uint4* own_starts = reinterpret_cast<uint4*>(memory.segment_starts) + lane;
        *own_starts = uint4{};
        __syncwarp();
        const auto add_segment = [&](u32 number, u32 position, u64 source) {
            memory.sources[number] = source - position;
            atomicOr(&memory.segment_starts[position / 32].x, 1 << position % 32);
        };
        const u32 copies = __ballot_sync(ALL_LANES, step.copy_len != 0), runs = __ballot_sync(ALL_LANES, step.literals_len != 0);
        const u32 number = 1 + __popc(copies & below) + __popc(runs & below);
        if (step.copy_len != 0) add_segment(number, start, output + step.source);
        if (step.literals_len != 0) add_segment(number + (step.copy_len != 0), start + step.copy_len, scripts.address + step.literals_start);
        if (lane == 0) memory.sources[0] = scripts.address, add_segment(1 + __popc(copies) + __popc(runs), end, scripts.address);
        __syncwarp();
        const uint4 starts = *own_starts;
        const u32 through = warp_inclusive_sum(__popc(starts.x) + __popc(starts.z)) - __popc(starts.z);
        *own_starts = make_uint4(starts.x, through - __popc(starts.x), starts.z, through);
        __syncwarp();

        // Each round goes up to the first step that copies bytes which are not yet written.
        const i32 source_end = step.copy_len != 0 ? step.source + step.copy_len - origin : 0;
        const u64 to = output + i32(origin);
        for (u32 done = begin; done < end; __syncwarp()) {
            const u32 waiting = __ballot_sync(ALL_LANES, source_end > i32(done));
            const u32 first_waiting = __shfl_sync(ALL_LANES, start, __ffs(waiting) - 1), stop = waiting != 0 ? first_waiting : end;
            u32 first = done - done % sizeof(u32);
            for (; first + 3 * STRIP_LEN < stop; first += 4 * STRIP_LEN) write_strips<4>(to, first, stop, begin, end);
            for (; first + STRIP_LEN < stop; first += 2 * STRIP_LEN) write_strips<2>(to, first, stop, begin, end);
            if (first < stop) write_strips<1>(to, first, stop, begin, end);
            done = stop;
        }
    }

    // Writes the words from `first` that start before `stop`, but no byte before `begin` or from `end` on. Bytes past
    // `stop` may be junk, and the next round writes their word again. The loads of all strips are under way at once.
    template <u32 STRIPS>
    DEVICE void write_strips(u64 to, u32 first, u32 stop, u32 begin, u32 end) const {
        first += lane_id() * sizeof(u32);
        u32 words[STRIPS];
#pragma unroll
        for (u32 strip = 0; strip < STRIPS; strip++) {
            // Lanes past the last word load it too, which is cheaper than a branch.
            words[strip] = load_word_at(strip + 1 < STRIPS ? first + strip * STRIP_LEN : min(first + strip * STRIP_LEN, (stop - 1) & ~3));
        }
#pragma unroll
        for (u32 strip = 0; strip < STRIPS; strip++) {
            const u32 position = first + strip * STRIP_LEN;
            if (position >= stop) break;
            if ((strip > 0 || position >= begin) && position + sizeof(u32) <= end) {
                *at<u32>(to + position) = words[strip];
                continue;
            }
#pragma unroll
            for (u32 byte = 0; byte < sizeof(u32); byte++) {
                if (position + byte - begin < end - begin) at<u8>(to + position)[byte] = words[strip] >> 8 * byte;
            }
        }
    }

    // The four bytes of output from `position`, which is a multiple of four.
    DEVICE u32 load_word_at(u32 position) const {
        const uint2 starts = memory.segment_starts[position / 32];
        const Shared sources(memory.sources);
        u32 segment = sources.start + sizeof(u64) * (starts.y + __popc(starts.x << (31 - position % 32)));
        const u32 later = starts.x >> position % 32;
        u64 source = sources.load64(segment);
        u32 bytes[sizeof(u32)];
#pragma unroll
        for (u32 byte = 0; byte < sizeof(u32); byte++) {
            if (byte > 0) sources.load_next64_if(later & 1 << byte, segment, source);
            bytes[byte] = at<const u8>(source + position)[byte];
        }
        return bytes[0] + bytes[1] * 0x100 + bytes[2] * 0x10000 + bytes[3] * 0x1000000;
    }
};
