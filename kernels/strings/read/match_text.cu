// Tests values that have been decoded to scratch, where a long value can be shared among lanes and warps.
//
// A short value takes a lane, and a long one a warp. For a huge one, `map_chunks` first finds what each of its chunks
// does to each state of the automata, so that the value's own warp takes only one step for a chunk.
#include "common/dynamic_shared.cuh"
#include "common/shared.cuh"
#include "strings/read/program.cuh"
#include "strings/read/reading.cuh"

// A value of at least this many bytes is *long*.
constexpr u32 LONG_LEN = 384;
constexpr u32 VECTOR_LEN = sizeof(uint4);

// The program's automata, in shared memory. Text must have 16 readable bytes on both sides.
class Automata {
public:
    // All threads of the group must call.
    DEVICE explicit Automata(const Program& program) : room(dynamic_shared(256 * program.states)), steps(room) {
        for (u32 unit = threadIdx.x; unit < 256 * program.states / VECTOR_LEN; unit += GROUP_THREADS) {
            reinterpret_cast<uint4*>(room)[unit] = __ldg(at<const uint4>(program.address) + unit);
        }
        __syncthreads();
    }

    // The state after `text`, by one thread.
    DEVICE u32 run(u32 state, Text text) const {
        const u32 skew = text.address % VECTOR_LEN;
        const uint4* vectors = at<const uint4>(text.address - skew);
        i32 left = text.len == 0 ? 0 : skew + text.len;
        uint4 ahead = left > 0 ? __ldg(vectors) : uint4{};
        const auto next_vector = [&] {
            const uint4 vector = ahead;
            left -= VECTOR_LEN;
            if (left > 0) ahead = __ldg(++vectors);
            return vector;
        };
        // Only the first and the last vector can have bytes that are not the text's.
        const auto inside = [&] { return ~(~0u << min(left, i32(VECTOR_LEN))); };
        if (left > 0 && skew != 0) {
            const u32 bytes = inside() & ~0u << skew;
            state = step<true>(state, next_vector(), bytes);
        }
        while (left >= i32(VECTOR_LEN) && state >= FIRST_OPEN_STATE) state = step<false>(state, next_vector(), 0);
        return left > 0 ? step<true>(state, ahead, inside()) : state;
    }

    // As `run`, by the whole warp, whose lanes pass the same arguments.
    //
    // Each lane takes a share of the text, and guesses its first state from the few bytes before. Patterns soon forget
    // all but how far they have got, so most guesses are right. The text is taken again from the first wrong one.
    DEVICE u32 run_together(u32 state, Text text) const {
        const u32 lane = lane_id();
        while (text.len > 0 && state >= FIRST_OPEN_STATE) {
            const u32 skew = text.address % VECTOR_LEN,
                      share = round_up(divide_up(skew + text.len, WARP_LANES), VECTOR_LEN);
            const auto start_of = [&](u32 other) { return other == 0 ? 0 : min(other * share - skew, text.len); };
            const u32 start = start_of(lane), len = start_of(lane + 1) - start,
                      lead = len == 0 ? 0 : min(start, VECTOR_LEN);
            const u32 guess = run(state, {text.address + start - lead, lead}),
                      after = run(guess, {text.address + start, len});
            const u32 before = __shfl_up_sync(ALL_LANES, after, 1);
            const u32 stops = __ballot_sync(ALL_LANES, lane > 0 && (len == 0 || before != guess));
            const u32 right = stops == 0 ? WARP_LANES : __ffs(stops) - 1, done = start_of(right);
            state = __shfl_sync(ALL_LANES, after, right - 1);
            text = {text.address + done, text.len - done};
        }
        return state;
    }

private:
    u8* const room;
    const Shared steps;

    // The state after the bytes of `vector`, or if it `IS_PARTIAL`, after those whose bits are set in `bytes`.
    template <bool IS_PARTIAL>
    DEVICE u32 step(u32 state, uint4 vector, u32 bytes) const {
        const u32 words[] = {vector.x, vector.y, vector.z, vector.w};
#pragma unroll
        for (u32 byte = 0; byte < VECTOR_LEN; byte++) {
            const u32 address = multiply_add(state, 256, dot_bytes(words[byte / 4], 1 << byte % 4 * 8, steps.start));
            state = IS_PARTIAL ? steps.load8_if(address, bytes & 1 << byte, state) : steps.load8(address);
        }
        return state;
    }
};

// Each warp takes one chunk of the decoded values. If that lies within a huge value, it stores the state that the
// chunk leads to from each state.
extern "C" __global__ void __launch_bounds__(GROUP_THREADS) map_chunks(const MatchParams p) {
    const Automata automata(p.program);
    const u64 start = u64(warp_in_grid()) * CHUNK_LEN, address = p.values.bytes + start;
    if (has_fault(p.call) || start + CHUNK_LEN > p.values_len) return;
    const u64 number =
        warp_find_among_many(p.value_count, start, [&](u64 other) { return start_of_decoded(p.values, other); });
    const Text value = decoded_value(p.values, number);
    if (value.len < HUGE_LEN || address + CHUNK_LEN > value.address + value.len || !is_wanted(p, number)) return;
    for (u32 first = 0; first < MAX_STATES; first += WARP_LANES) {
        // After a few bytes, few states are still distinct, and only those are followed through the rest.
        constexpr u32 LEAD = 2 * VECTOR_LEN;
        u32 state =
            first + lane_id() < p.program.states ? automata.run(first + lane_id(), {address, LEAD}) : FAILED_STATE;
        for (u32 lanes = __ballot_sync(ALL_LANES, state >= FIRST_OPEN_STATE); lanes != 0;) {
            const u32 shared_state = __shfl_sync(ALL_LANES, state, __ffs(lanes) - 1);
            const u32 after = automata.run_together(shared_state, {address + LEAD, CHUNK_LEN - LEAD});
            const bool is_same = (lanes >> lane_id() & 1) != 0 && state == shared_state;
            if (is_same) state = after;
            lanes &= ~__ballot_sync(ALL_LANES, is_same);
        }
        at<u8>(p.chunk_maps)[u64(warp_in_grid()) * MAX_STATES + first + lane_id()] = state;
    }
}

// The state after the whole chunks from `first` to `end`. All lanes must call, with the same arguments.
DEVICE u32 cross_chunks(const MatchParams& p, u32 state, u64 first, u64 end) {
    static_assert(MAX_STATES == WARP_LANES * sizeof(u32), "each lane loads a word of a map");
    // The loads do not depend on the state, so several are under way at once.
#pragma unroll 16
    for (u64 chunk = first; chunk < end; chunk++) {
        const u32 word = __ldg(at<const u32>(p.chunk_maps) + chunk * WARP_LANES + lane_id());
        state = __shfl_sync(ALL_LANES, word, state / 4) >> state % 4 * 8 & 0xff;
    }
    return state;
}

// The state after a long `value`. All lanes must call, with the same arguments.
DEVICE u32 run_long(const MatchParams& p, const Automata& automata, u32 state, Text value) {
    const u64 start = value.address - p.values.bytes, first = (start + CHUNK_LEN - 1) / CHUNK_LEN,
              end = (start + value.len) / CHUNK_LEN;
    const bool is_mapped = p.chunk_maps != 0 && value.len >= HUGE_LEN;
    state = automata.run_together(state, {value.address, is_mapped ? u32(first * CHUNK_LEN - start) : value.len});
    if (!is_mapped || state < FIRST_OPEN_STATE) return state;
    return automata.run_together(cross_chunks(p, state, first, end),
                                 {p.values.bytes + end * CHUNK_LEN, u32((start + value.len) % CHUNK_LEN)});
}

// The cursor of `byte_tests.cuh` for a decoded value.
struct TextCursor {
    Text rest;

    DEVICE bool is_at_end() const { return rest.len == 0; }

    DEVICE u32 byte() const { return __ldg(at<const u8>(rest.address)); }

    DEVICE void advance() { rest = {rest.address + 1, rest.len - 1}; }
};

// All lanes must call.
DEVICE bool text_passes(const MatchParams& p, const Automata& automata, const Test& test, bool is_tested, Text value) {
    const bool is_long = value.len >= LONG_LEN && test.start_state >= FIRST_OPEN_STATE;
    u32 state = automata.run(test.start_state, {value.address, is_tested && !is_long ? value.len : 0});
    for_each_lane(is_tested && is_long, [&](u32 lane) {
        const u32 after = run_long(p, automata, test.start_state, text_of_lane(value, lane));
        if (lane == lane_id()) state = after;
    });
    TextCursor text = {value};
    return is_tested && (state == UNSURE_STATE ? passes_by_bytes(p.program, test, text) : passes_in_state(test, state));
}

// Each warp tests the values that start in its share of the work. A value counts as its bytes plus `VALUE_WORK`.
extern "C" __global__ void __launch_bounds__(GROUP_THREADS) match_text(const MatchParams p) {
    const Automata automata(p.program);
    if (has_fault(p.call)) return;
    const auto work_before = [&](u64 number) { return start_of_decoded(p.values, number) + number * VALUE_WORK; };
    const u64 start = u64(warp_in_grid()) * p.warp_work, end = start + p.warp_work;
    u64 number = lane_id() + (start == 0 ? 0 : warp_find_among_many(p.value_count, start - 1, work_before) + 1);
    for (bool is_own = true; __all_sync(ALL_LANES, is_own); number += WARP_LANES) {
        const Text value = number < p.value_count ? decoded_value(p.values, number) : Text{};
        is_own = number < p.value_count && value.address - p.values.bytes + number * VALUE_WORK < end;
        const bool has_value = is_own && is_wanted(p, number);
        const bool passes = passes_program(p.program, has_value, [&](const Test& test, bool is_tested) {
            return text_passes(p, automata, test, is_tested, value);
        });
        if (has_value) at<u8>(p.verdicts)[number] = passes;
    }
}
