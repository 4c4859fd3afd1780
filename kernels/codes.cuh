// Reads a run of codes with a whole warp: a *window* of 256 at a time, eight to a lane.
//
// Masks over a lane's eight codes use the top bit of each byte.
#pragma once
#include "warp.cuh"

constexpr u32 LANE_CODES = 8;
constexpr u32 WINDOW_CODES = LANE_CODES * WARP_LANES;
constexpr u64 EACH_BYTE = 0x0101010101010101ull;
constexpr u64 TOP_BITS = 0x80 * EACH_BYTE;

// One lane's share of a window.
struct LaneCodes {
    // Each code's row of a `DecodeTable`, as 16 bits: the byte, plus 256 if it is a literal.
    // Places outside the run hold the escape marker's row, which decodes to nothing.
    u32 rows[LANE_CODES / 2];
    u64 markers;

    // The row of code `index` times `scale`, plus `base`.
    DEVICE u32 row(u32 index, u32 scale = 1, u32 base = 0) const {
        const u32 weights = scale | scale << 24, pair = rows[index / 2];
        return index % 2 == 0 ? dot_low_bytes(weights, pair, base) : dot_high_bytes(weights, pair, base);
    }
};

// Positions count from the aligned word in which the run starts.
class CodeReader {
public:
    const u32 begin, end;
    // Where the next window starts.
    u32 position = 0;

    // A run that starts with a literal must be aligned to eight bytes.
    DEVICE CodeReader(u64 address, u32 len, bool starts_with_literal)
        : begin(address % LANE_CODES), end(begin + len), origin(address - begin), carry(starts_with_literal) {
        prefetch();
    }

    DEVICE bool has_window() const { return position < end; }

    // All lanes must call.
    DEVICE LaneCodes next_window() {
        u64 bytes = ahead;
        const u64 outside = ahead_outside;
        position += WINDOW_CODES;
        prefetch();

        const u64 maxed = ((bytes & ~TOP_BITS) + EACH_BYTE) & bytes & TOP_BITS;
        // Unless two 255s meet, each is a marker and the byte after it a literal.
        u32 ends_in_marker = __ballot_sync(ALL_LANES, maxed >> 63);
        u64 literals = maxed << 8 | ((ends_in_marker << 1 | carry) >> lane_id() & 1) << 7;
        if (__any_sync(ALL_LANES, (literals & maxed) != 0)) {
            literals = exact_literals(maxed);
            ends_in_marker = __ballot_sync(ALL_LANES, (maxed & ~literals) >> 63);
        }
        carry = ends_in_marker >> 31;

        bytes |= outside;
        const u64 is_literal = (literals & ~outside) >> 7;
        return {{__byte_perm(low_half(bytes), low_half(is_literal), 0x5140),
                 __byte_perm(low_half(bytes), low_half(is_literal), 0x7362),
                 __byte_perm(high_half(bytes), high_half(is_literal), 0x5140),
                 __byte_perm(high_half(bytes), high_half(is_literal), 0x7362)},
                maxed & ~literals};
    }

private:
    const u64 origin;
    // Whether the last window ended in a marker.
    u32 carry;
    // The next window is loaded early to hide latency. Bytes outside the run are zero in `ahead`,
    // and all ones in `ahead_outside`.
    u64 ahead, ahead_outside;

    DEVICE void prefetch() {
        const u32 first = position + lane_id() * LANE_CODES;
        if (first >= begin && first + LANE_CODES <= end) {
            ahead = __ldg(at<const u64>(origin + first));
            ahead_outside = 0;
            return;
        }
        ahead = 0;
        ahead_outside = ~0ull;
#pragma unroll 1
        for (u32 code = max(first, begin); code < min(first + LANE_CODES, end); code++) {
            ahead |= u64(*at<const u8>(origin + code)) << 8 * (code - first);
            ahead_outside ^= 0xffull << 8 * (code - first);
        }
    }

    // A byte is a literal when the run of 255s before it is odd. Eight of them leave that unchanged,
    // so a lane looks back to the nearest lane with any other byte.
    DEVICE u64 exact_literals(u64 maxed) const {
        const auto scan = [maxed](u64 literal) {
            u64 literals = 0;
#pragma unroll
            for (u32 code = 0; code < LANE_CODES; code++) {
                literals |= literal;
                literal = (maxed & ~literal & 0x80ull << 8 * code) << 8;
            }
            return literals;
        };
        const u32 ends_in_marker = __ballot_sync(ALL_LANES, (maxed & ~scan(0)) >> 63);
        const u32 deciders = __ballot_sync(ALL_LANES, maxed != TOP_BITS) & ((1u << lane_id()) - 1);
        return scan((deciders == 0 ? carry : ends_in_marker >> (31 - __clz(deciders)) & 1) << 7);
    }
};
