// Makes the values of a block from its edit scripts, and trusts nothing in them. gfsst-codec's `edits` module explains
// the scripts.
//
// A team finds the markers, and takes the steps in *batches*, a step to a thread. Prefix sums tell each thread where
// its step reads and writes. The batch's output is then a list of *segments*, each a copy from the base or a run of
// literals, and the threads share it evenly, a word each, whatever the segments' lengths.
#pragma once
#include "common/shared.cuh"
#include "strings/read/reading.cuh"
#include "strings/read/team.cuh"
#include "strings/script_steps.cuh"

// Any length or position in a block or its scripts fits this many bits, which leaves a word room for a byte more.
constexpr u32 POSITION_BITS = 24, POSITION_MASK = (1 << POSITION_BITS) - 1;
static_assert(3 * MAX_BLOCK_LEN <= POSITION_MASK && MAX_BLOCK_VALUES < 255, "positions and values share a word");

// What one thread's step writes from `start` on: `copy_len` bytes from `source` in the output, and then literals.
struct Step {
    u32 start, source, copy_len, literals_start, literals_len;

    DEVICE u32 end() const { return start + copy_len + literals_len; }
};

// What a batch goes on from.
struct __align__(16) Progress {
    u32 written, values_started;
    // What the last value's first step and the last copy would have passed on, had they been in the new batch.
    u32 head, last_copy;
};

// All threads of the team must call each function, with the same arguments.
template <u32 WARPS>
class BlockApplier {
    static constexpr u32 THREADS = Team<WARPS>::THREADS;
    // The bytes of scripts that are searched for markers at a time: a vector for each thread.
    static constexpr u32 SEARCH_LEN = THREADS * sizeof(uint4);
    // The output that is written at a time: a word for each thread.
    static constexpr u32 STRIP_LEN = THREADS * sizeof(u32);
    // The most output of a batch, from the start of its first word. The table of segments also covers a warp's words past that.
    static constexpr u32 BATCH_LEN = 64 * THREADS - WARP_LANES * sizeof(u32);

public:
    // What a team keeps in shared memory.
    struct __align__(16) Memory {
        typename Team<WARPS>::Memory team;
        Progress progress;
        // For each 32 bytes of the batch's output: a bit for each that starts a segment, and the segments that start earlier.
        uint2 segment_starts[2 * THREADS];
        // For each segment, what to add to a position in the batch to get the address of its source. The first and the
        // last stand for the bytes around the batch.
        u64 sources[2 * THREADS + 2];
        // Where the markers lie that have been found and not yet taken.
        u32 markers[SEARCH_LEN + THREADS + 1];
        u32 queued;
        // Where each value starts in the output.
        u32 bounds[MAX_BLOCK_VALUES + 1];
        Step long_step;
    };

    // `scripts` are in scratch, and the `SCRATCH_PADDING` around them can be read. Their escapes are overwritten.
    DEVICE BlockApplier(Memory& memory, Text scripts, u64 output, u32 len, u32 values)
        : memory(memory), team(memory.team), scripts(scripts), output(output), len(len), values(values) {}

    // Writes at least the first `wanted` values, and leaves their bounds in the memory. Returns whether the scripts are
    // sound as far as that. Nothing is written past `len`.
    DEVICE bool apply(u32 wanted) {
        const u32 rank = team.rank(), skew = scripts.address % sizeof(uint4);
        if (scripts.len == 0 || *at<const u8>(scripts.address) - ALONE > FROM_EARLIER - ALONE) return false;
        if (rank == 0) memory.progress = {};
        u32 queued = 0;
        for (u32 searched = 0; searched < skew + scripts.len; searched += SEARCH_LEN) {
            queued = queue_markers(queued, searched - skew);
            // A step ends where the next starts, so a batch needs one marker more, or the end of the scripts.
            const bool is_last = searched + SEARCH_LEN >= skew + scripts.len;
            u32 taken = 0;
            while (queued - taken > (is_last ? 0 : THREADS)) {
                const u32 count = apply_batch(memory.markers + taken, min(queued - taken, THREADS));
                if (count == 0) return false;
                if (memory.progress.values_started > wanted) return true;
                taken += count;
            }
            queued -= taken;
            const u32 kept = memory.markers[taken + min(rank, queued)];
            team.sync();
            if (rank < queued) memory.markers[rank] = kept;
        }
        const Progress progress = memory.progress;
        if (rank == 0) memory.bounds[values] = progress.written;
        team.sync();
        return progress.values_started == values && progress.written == len;
    }

private:
    Memory& memory;
    Team<WARPS> team;
    const Text scripts;
    const u64 output;
    const u32 len, values;

    // Adds the markers among the `SEARCH_LEN` bytes from `start` to the `queued` ones, and puts the end of the scripts
    // after them. Returns how many there are then.
    DEVICE u32 queue_markers(u32 queued, i32 start) {
        const i32 first = start + team.rank() * sizeof(uint4), left = scripts.len - first;
        u32 found = 0;
        if (left > 0) {
            const uint4 vector = *at<const uint4>(scripts.address + first);
            const auto tops = [](u32 bytes) { return ((bytes & 0x78787878) + 0x08080808) & bytes & 0x80808080; };
            const auto eight = [&](u32 low, u32 high) {
                return dot_bytes(tops(low), 0x08040201, dot_bytes(tops(high), 0x80402010, 0));
            };
            found = eight(vector.x, vector.y) >> 7 | eight(vector.z, vector.w) << 1;
            found &= ~0u << max(-first, 0) & ~(~0u << min(left, 16));
        }
        queued += team.inclusive_sum(__popc(found));
        if (team.rank() == THREADS - 1) memory.queued = queued, memory.markers[queued] = scripts.len;
        for (u32* place = memory.markers + queued; found != 0;) {
            const u32 bit = 31 - __clz(found);
            *--place = first + bit;
            found ^= 1 << bit;
        }
        team.sync();
        return memory.queued;
    }

    // Applies the first of the `count` steps at `markers`, and returns how many: none if one is malformed.
    DEVICE u32 apply_batch(const u32* markers, u32 count) {
        const Progress before_batch = memory.progress;
        // Threads past the last step repeat it, and are ignored.
        const u32 rank = team.rank(), place = markers[min(rank, count - 1)], next = markers[min(rank, count - 1) + 1];
        u8* bytes = at<u8>(scripts.address + place);
        const u32 marker = bytes[0], second = bytes[1], third = bytes[2];
        const bool is_step = rank < count, is_head = marker <= FROM_EARLIER, is_escape = marker == ESCAPED_LITERAL;
        // A nibble for each marker. An escape counts as one byte, since its argument is made into its literal.
        const u32 step_len = 0x11232321u >> 4 * (marker - ALONE) & 15;
        Step step = {0, 0, step_len == 3 ? third : step_len == 2 ? second : 0, place + step_len, next - place - step_len};
        bool is_bad = i32(step.literals_len) < i32(is_escape) || (is_escape && second > ESCAPED_LITERAL - ALONE);

        // One sum gives the bytes and the values before each step. `COPY_REST` counts as empty, since its length
        // depends on that of its base.
        const u32 through = team.inclusive_sum(step.copy_len + step.literals_len + (u32(is_head) << POSITION_BITS));
        const u32 before = (through & POSITION_MASK) - step.copy_len - step.literals_len;
        const u32 value = before_batch.values_started + (through >> POSITION_BITS) - 1;

        // Each copy passes on where it ends, and whether it reaches the end of the base. No copy may follow one that does.
        const u32 own_copy = 2 * (before + step.copy_len) + (marker == COPY_SUFFIX || marker == COPY_REST);
        const u32 last_copy = team.latest_before(!is_escape, own_copy, before_batch.last_copy);
        const bool is_after_finish = !is_head && last_copy % 2 != 0;
        // A skip puts a copy ahead of where it would start in step, or behind. So where each step reads in its base is a
        // prefix sum, less what that is at its value's first step. That step also passes on how far back the base is.
        const u32 drift =
            before + team.inclusive_sum(marker == SKIP_AND_COPY ? second - (before - (i32(last_copy) >> 1)) : 0);
        const u32 own_head = drift << 8 | (marker == FROM_EARLIER ? second : marker == FROM_PREVIOUS);
        const u32 earlier_head = team.latest_before(is_head, own_head, before_batch.head);
        const u32 head = is_head ? own_head : earlier_head, distance = head & 0xff;
        u32 from = (drift - (head >> 8)) & POSITION_MASK;
        is_bad |= value >= values || distance > value || (marker == FROM_EARLIER && second == 0) ||
                  (is_after_finish && !is_escape);
        if (team.any(is_bad && is_step)) return 0;

        // The lengths of the copies to the end are found in order, since each may move the bounds of the next one's base.
        step.start = before_batch.written + before;
        const u32* base_bounds = memory.bounds + (is_step ? value - distance : 0);
        u32 base_len;
        for (bool is_unknown = is_step && marker == COPY_REST;;) {
            if (is_head && is_step) memory.bounds[value] = step.start;
            team.sync();
            step.source = base_bounds[0];
            base_len = distance == 0 ? 0 : base_bounds[1] - step.source;
            const u32 rest = team.first(is_unknown, value << POSITION_BITS | min(base_len - from, MAX_BLOCK_LEN));
            if (rest == NO_THREAD_CHOSEN) break;
            if (value + is_after_finish > rest >> POSITION_BITS) step.start += rest & POSITION_MASK;
            is_unknown &= value > rest >> POSITION_BITS;
            __syncwarp();
        }
        if (marker == COPY_REST) step.copy_len = base_len - from;
        if (marker == COPY_SUFFIX) from = base_len - step.copy_len;
        step.source += from;
        is_bad = step.end() > len || (!is_escape && (from > base_len || step.copy_len > base_len - from));
        if (team.any(is_bad && is_step)) return 0;

        const u32 origin = before_batch.written - (output + before_batch.written) % sizeof(u32);
        const u32 fitting = min(team.first(step.end() - origin >= BATCH_LEN, rank), count);
        count = max(fitting, 1u);
        if (is_escape && rank < count) bytes[1] = ALONE + second;
        if (rank == count - 1) {
            // The sums of the next batch start from zero.
            const u32 sum = through & POSITION_MASK;
            memory.progress = {step.end(), value + 1, head - ((drift + sum - before) << 8),
                               (is_escape ? last_copy : own_copy) - 2 * sum};
            if (fitting == 0) memory.long_step = step;
        }
        if (fitting == 0) {
            write_long_step();
        } else {
            write_batch(rank < count ? step : Step{}, origin, before_batch.written - origin, rank == count - 1);
        }
        return count;
    }

    // Writes one step that is too long for a batch. Each warp copies a share of its copy, and of its literals.
    DEVICE void write_long_step() const {
        team.sync();
        const Step step = memory.long_step;
#pragma unroll 1
        for (u32 is_literals = 0; is_literals < 2; is_literals++) {
            const u64 from = is_literals ? scripts.address + step.literals_start : output + step.source;
            const u32 len = is_literals ? step.literals_len : step.copy_len, share = divide_up(len, WARPS);
            const u32 first = min(team.rank() / WARP_LANES * share, len);
            warp_copy<2>(output + step.start + is_literals * step.copy_len + first, from + first,
                         min(share, len - first));
        }
        team.sync();
    }

    // Writes each thread's `step`. Positions in the batch count from `origin`, and its first byte is at `begin`.
    DEVICE void write_batch(const Step& step, u32 origin, u32 begin, bool is_last) {
        const u32 start = step.start - origin;
        uint4* own_starts = reinterpret_cast<uint4*>(memory.segment_starts) + team.rank();
        *own_starts = uint4{};
        u32 number = team.inclusive_sum(u32(step.copy_len != 0) + u32(step.literals_len != 0));
        __syncwarp();
        const auto add_segment = [&](u32 number, u32 position, u64 source) {
            memory.sources[number] = source - position;
            atomicOr(&memory.segment_starts[position / 32].x, 1 << position % 32);
        };
        if (is_last) memory.sources[0] = scripts.address, add_segment(number + 1, step.end() - origin, scripts.address);
        if (step.literals_len != 0) add_segment(number--, start + step.copy_len, scripts.address + step.literals_start);
        if (step.copy_len != 0) add_segment(number, start, output + step.source);
        team.sync();
        const uint4 starts = *own_starts;
        const u32 middle = team.inclusive_sum(__popc(starts.x) + __popc(starts.z)) - __popc(starts.z);
        *own_starts = make_uint4(starts.x, middle - __popc(starts.x), starts.z, middle);
        __syncwarp();

        // Each round goes up to the first step that copies bytes which are not yet written. Finding that step also
        // makes the warps wait for the round before.
        const i32 source_end = step.copy_len != 0 ? step.source + step.copy_len - origin : 0;
        const u32 end = memory.progress.written - origin;
        const Batch batch = {output + i32(origin), begin, end};
        for (u32 done = begin; done < end; __syncwarp()) {
            const u32 stop = min(team.first(source_end > i32(done), start), end);
            u32 first = done - done % sizeof(u32) + team.rank() / WARP_LANES * WARP_LANES * sizeof(u32);
            for (; first + 2 * STRIP_LEN < stop; first += 3 * STRIP_LEN) write_strips<3>(batch, first);
            if (first + STRIP_LEN < stop) {
                write_strips<2>(batch, first);
            } else if (first < stop) {
                write_strips<1>(batch, first);
            }
            done = stop;
        }
        team.sync();
    }

    // The address of a batch's position zero, and the positions of its bytes.
    struct Batch {
        u64 origin;
        u32 begin, end;
    };

    // Writes this warp's words from `first` on in some strips, whose loads are all under way at once. Words past the end
    // of the round get junk, and a later round writes them again.
    template <u32 STRIPS>
    DEVICE void write_strips(const Batch& batch, u32 first) const {
        first += lane_id() * sizeof(u32);
        const uint2* starts = memory.segment_starts + first / 32;
        u32 words[STRIPS];
#pragma unroll
        for (u32 strip = 0; strip < STRIPS; strip++)
            words[strip] = load_word(starts[strip * STRIP_LEN / 32], first, strip * STRIP_LEN);
        u8* const to = at<u8>(batch.origin + first);
        if (first >= batch.begin && first + (STRIPS - 1) * STRIP_LEN + sizeof(u32) <= batch.end) {
#pragma unroll
            for (u32 strip = 0; strip < STRIPS; strip++) *reinterpret_cast<u32*>(to + strip * STRIP_LEN) = words[strip];
            return;
        }
#pragma unroll
        for (u32 strip = 0; strip < STRIPS; strip++) {
            const u32 position = first + strip * STRIP_LEN;
            if (position >= batch.end) return;
            if (position >= batch.begin && position + sizeof(u32) <= batch.end) {
                *reinterpret_cast<u32*>(to + strip * STRIP_LEN) = words[strip];
                continue;
            }
#pragma unroll
            for (u32 byte = 0; byte < sizeof(u32); byte++) {
                if (position + byte - batch.begin < batch.end - batch.begin)
                    to[strip * STRIP_LEN + byte] = words[strip] >> 8 * byte;
            }
        }
    }

    // The four bytes of output at `first + offset`, given the `starts` of the segments there. `offset` is a multiple of 32.
    DEVICE u32 load_word(uint2 starts, u32 first, u32 offset) const {
        const Shared sources(memory.sources);
        const u32 bit = 1u << first % 32;
        u32 segment = multiply_add(starts.y + __popc(starts.x & (2 * bit - 1)), sizeof(u64), sources.start), word = 0;
        u64 source = sources.load64(segment);
#pragma unroll
        for (u32 byte = 0; byte < sizeof(u32); byte++) {
            if (byte > 0) sources.load_next64_if(starts.x & bit << byte, segment, source);
            const u32 loaded = at<const u8>(source + first)[offset + byte];
            word = byte == 0 ? loaded : multiply_add(loaded, 1 << 8 * byte, word);
        }
        return word;
    }
};
