// The decoder's inner loop, for tiles, rows and strings: a warp expands one run of codes.
//
// Lanes add up their symbols' lengths, and a scan of the sums tells each where its symbols go.
#pragma once
#include "common/codes.cuh"
#include "common/group.cuh"
#include "common/staging.cuh"

// What a `Window` says of a position between the two bytes of a code.
constexpr u32 WITHIN_CODE = ~0u;

// A `DecodeTable` with a row for every literal after those of the codes.
struct __align__(16) DecodeRows {
    typedef SymbolWords<2> Symbol;
    static_assert(UNKNOWN_CODE_LEN > Symbol::MAX_LANE_BYTES, "an unknown code shows in a lane's sum");

    // Most symbols fit in four bytes. With the halves apart, few lanes load a second, and few banks conflict.
    u32 low_halves[512], high_halves[256];
    u8 lens[512];

    // `read(code, symbol)` fills in a zeroed symbol, and returns its length as a `DecodeTable` has it.
    // All threads of the group must call, and pass a barrier before any uses the table.
    template <class Read>
    DEVICE void load(Read read) {
#pragma unroll
        for (u32 first = 0; first < 256; first += GROUP_THREADS) {
            const u32 code = first + threadIdx.x;
            u64 symbol = 0;
            lens[code] = read(code, symbol);
            low_halves[code] = low_half(symbol);
            high_halves[code] = high_half(symbol);
            low_halves[256 + code] = code;
            lens[256 + code] = 1;
        }
    }

    DEVICE Symbol symbol(const LaneCodes& codes, u32 index, u32 len) const {
        const Shared rows(this);
        const u32 address = codes.row(index, sizeof(u32), rows.start);
        return {{rows.load32(address), rows.load32_if_longer<4, sizeof(low_halves)>(address, len)}};
    }

    DEVICE u32 len(const LaneCodes& codes, u32 index) const {
        const Shared rows(this);
        return rows.load8<sizeof(low_halves) + sizeof(high_halves)>(codes.row(index, 1, rows.start));
    }
};

// Where a window's codes land in the output. Places count the bytes that are *left* up to the end of the run,
// which takes the decoder one register where a length and a limit would take two.
struct Window {
    // Its first code, as a reader's position.
    u32 start;
    // What is left before the window's codes, and before this lane's.
    u32 left, lane_left;
    const u32 (&lens)[LANE_CODES];
    u64 markers;
    u32 max_lane_bytes;

    // What is left before the code at `position`, which may differ by lane and be the window's end,
    // or `WITHIN_CODE`. Junk outside the window. All lanes must call.
    DEVICE u32 left_before(u32 position) const {
        const u32 last = position - start - 1, lane = last / LANE_CODES;
        return pick(__shfl_sync(ALL_LANES, code_ends(), lane), last, __shfl_sync(ALL_LANES, lane_left, lane));
    }

    // Whether this lane has the code before `position`, and what is left there is not `expected`.
    DEVICE bool misses(u32 position, u32 expected) const {
        const u32 last = position - start - 1;
        return last / LANE_CODES == lane_id() && pick(code_ends(), last, lane_left) != expected;
    }

    // A byte for each code: the lane's output up to there, or too much if it is a marker.
    DEVICE u64 code_ends() const {
        u32 low = 0, high = 0;
#pragma unroll
        for (u32 code = 0; code < LANE_CODES / 2; code++) {
            low += lens[code] * (0x01010101u << 8 * code);
            high += lens[code + LANE_CODES / 2] * (0x01010101u << 8 * code);
        }
        return join_halves(low, high + (low >> 24) * 0x01010101u) | markers;
    }

    // What is left after code number `last`, from the `code_ends` and the `lane_left` of the lane that has it.
    DEVICE u32 pick(u64 ends, u32 last, u32 base) const {
        const u32 end = __byte_perm(low_half(ends), high_half(ends), last % LANE_CODES) & 0xff;
        return end <= max_lane_bytes ? base - end : WITHIN_CODE;
    }
};

// Decodes `codes` to `output`, at any alignment, and shows each window to `visit`.
//
// Returns whether all codes are known and come to exactly `output_len` bytes, and never writes more.
// All lanes must call, with the same arguments.
template <class Table, class Reader, class Visit>
DEVICE bool decode_run(const Table& table, Staging& staging, Reader& codes, u64 output, u32 output_len, Visit visit) {
    constexpr u32 MAX_LANE_BYTES = Table::Symbol::MAX_LANE_BYTES;
    static_assert(WARP_LANES / 2 * MAX_LANE_BYTES <= StagedWriter::ROOM, "half a window always fits");
    StagedWriter writer(staging, output);
    u32 left = output_len;
    while (codes.has_window()) {
        const u32 window_start = codes.position;
        const LaneCodes mine = codes.next_window();
        u32 lens[LANE_CODES], len = 0;
#pragma unroll
        for (u32 code = 0; code < LANE_CODES; code++) len += lens[code] = table.len(mine, code);
        const u32 end = warp_inclusive_sum(len), window_len = from_last_lane(end);
        if (__any_sync(ALL_LANES, len > MAX_LANE_BYTES) || window_len > left) return false;
        visit(Window{window_start, left, left - (end - len), lens, mine.markers, MAX_LANE_BYTES});
        left -= window_len;

        const auto symbol = [&](u32 code) { return table.symbol(mine, code, lens[code]); };
        if (WARP_LANES * MAX_LANE_BYTES <= StagedWriter::ROOM || window_len <= StagedWriter::ROOM) {
            writer.append(symbol, lens, end - len, window_len);
            continue;
        }
        // Few windows hold this much. Staging them by halves leaves shared memory for more warps.
        const u32 middle = __shfl_sync(ALL_LANES, end, WARP_LANES / 2 - 1);
#pragma unroll 1
        for (u32 half = 0; half < 2; half++) {
            const bool is_mine = lane_id() / (WARP_LANES / 2) == half;
#pragma unroll
            for (u32 code = 0; code < LANE_CODES; code++) lens[code] = is_mine ? table.len(mine, code) : 0;
            const u32 start = is_mine ? end - len - half * middle : 0;
            writer.append(symbol, lens, start, half == 0 ? middle : window_len - middle);
        }
    }
    writer.finish();
    return left == 0;
}
