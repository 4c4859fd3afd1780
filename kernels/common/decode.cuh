// The decoder's inner loop, for tiles, rows and strings: a warp expands one run of codes.
//
// Each lane adds up the lengths of its symbols, and a prefix sum over the warp tells it where they go.
#pragma once
#include "common/codes.cuh"
#include "common/group.cuh"
#include "common/staging.cuh"

// What `Window::left_before` returns for a position between the two bytes of a code.
constexpr u32 WITHIN_CODE = ~0u;

// An FSST decoding table in shared memory. Entries 0 to 255 are for codes, and 256 to 511 for escaped bytes.
struct __align__(16) SharedFsstTable {
    typedef SymbolWords<2> Symbol;
    static_assert(UNKNOWN_CODE_LEN > Symbol::MAX_LANE_BYTES, "an unknown code shows in a lane's sum");

    // Symbols are split into halves. Most fit in the low one, so few lanes load the other, and few banks conflict.
    u32 low_halves[512], high_halves[256];
    u8 lens[512];

    // Fills the table. `read(code, symbol)` sets `symbol`, which starts as zero, and returns its length as a
    // `DecodeTable` has it. All threads of the group must call, and pass a barrier before any uses the table.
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
        const u32 address = codes.entry(index, sizeof(u32), rows.start);
        return {{rows.load32(address), rows.load32_if_longer<4, sizeof(low_halves)>(address, len)}};
    }

    DEVICE u32 len(const LaneCodes& codes, u32 index) const {
        const Shared rows(this);
        return rows.load8<sizeof(low_halves) + sizeof(high_halves)>(codes.entry(index, 1, rows.start));
    }
};

// Where a window's codes land in the output. An output position is given as the bytes that are *left* from there to the
// end of the run. That takes the decoder one register, where a position and a limit would take two.
struct Window {
    // The reader's position at the window's first byte.
    u32 start;
    // The output that is left before the window's first code, and before this lane's first code.
    u32 left, lane_left;
    const u32 (&lens)[LANE_CODES];
    u64 markers;
    u32 max_lane_bytes;

    // The output that is left before the code at `position`, or `WITHIN_CODE`. Each lane may ask for its own
    // `position`, up to the window's end. Outside the window the result is garbage. All lanes must call.
    DEVICE u32 left_before(u32 position) const {
        const u32 last = position - start - 1, lane = last / LANE_CODES;
        return pick(__shfl_sync(ALL_LANES, code_ends(), lane), last, __shfl_sync(ALL_LANES, lane_left, lane));
    }

    // Whether the output that is left at `position` differs from `expected`. Only the lane that has the code before
    // `position` can return true, so this needs no shuffle.
    DEVICE bool misses(u32 position, u32 expected) const {
        const u32 last = position - start - 1;
        return last / LANE_CODES == lane_id() && pick(code_ends(), last, lane_left) != expected;
    }

    // A byte for each of the lane's codes: the length of the lane's output up to and including that code. A marker's
    // byte is over `max_lane_bytes`.
    DEVICE u64 code_ends() const {
        u32 low = 0, high = 0;
#pragma unroll
        for (u32 code = 0; code < LANE_CODES / 2; code++) {
            low += lens[code] * (0x01010101u << 8 * code);
            high += lens[code + LANE_CODES / 2] * (0x01010101u << 8 * code);
        }
        return join_halves(low, high + (low >> 24) * 0x01010101u) | markers;
    }

    // The output that is left after byte `last` of the window, given the `code_ends` and `lane_left` of its lane.
    DEVICE u32 pick(u64 ends, u32 last, u32 base) const {
        const u32 end = __byte_perm(low_half(ends), high_half(ends), last % LANE_CODES) & 0xff;
        return end <= max_lane_bytes ? base - end : WITHIN_CODE;
    }
};

// What `decode_up_to` returns for a code that is unknown, or for too many bytes.
constexpr u32 NOT_DECODED = ~0u;

// Decodes `codes` to `output`, at any alignment, and calls `visit` with each `Window`.
//
// Never writes more than `output_len` bytes, and returns how many of those are left over.
// All lanes must call, with the same arguments.
template <class Table, class Reader, class Visit>
DEVICE u32 decode_up_to(const Table& table, Staging& staging, Reader& codes, u64 output, u32 output_len, Visit visit) {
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
        if (__any_sync(ALL_LANES, len > MAX_LANE_BYTES) || window_len > left) return NOT_DECODED;
        visit(Window{window_start, left, left - (end - len), lens, mine.markers, MAX_LANE_BYTES});
        left -= window_len;

        const auto symbol = [&](u32 code) { return table.symbol(mine, code, lens[code]); };
        if (WARP_LANES * MAX_LANE_BYTES <= StagedWriter::ROOM || window_len <= StagedWriter::ROOM) {
            writer.append(symbol, lens, end - len, window_len);
            continue;
        }
        // This window does not fit in the staging area, so it goes in two halves. Such windows are rare, and a smaller
        // staging area leaves shared memory for more warps.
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
    return left;
}

// As that, and returns whether all codes are known and come to exactly `output_len` bytes.
template <class Table, class Reader, class Visit>
DEVICE bool decode_run(const Table& table, Staging& staging, Reader& codes, u64 output, u32 output_len, Visit visit) {
    return decode_up_to(table, staging, codes, output, output_len, visit) == 0;
}
