// Reads a run of codes with a whole warp. The warp takes a *window* of 256 bytes at a time, eight for each lane.
//
// Some codes have two bytes. The first is the *marker*, such as FSST's escape, and the second is the *literal*. A mask
// over a lane's eight bytes uses the top bit of each byte, unless its comment says otherwise.
#pragma once
#include "common/warp.cuh"

constexpr u32 LANE_CODES = 8;
constexpr u32 WINDOW_CODES = LANE_CODES * WARP_LANES;
constexpr u64 EACH_BYTE = 0x0101010101010101ull;
constexpr u64 TOP_BITS = 0x80 * EACH_BYTE;

// One lane's share of a window.
struct LaneCodes {
    // The table entry to look up for each byte, in 16 bits. For FSST it is the byte itself, plus 256 if it is a
    // literal. Markers, and bytes outside the run, get an entry whose symbol is empty. A marker and its literal may
    // swap entries, which does not change the output.
    u32 entries[LANE_CODES / 2];
    // A byte for each code. It is zero, except that a marker's is larger than any lane's decoded length, which lets
    // `Window::pick` detect a position in the middle of a code.
    u64 markers;

    // `low` has the low byte of each of the eight entries, and `high` their high bytes.
    DEVICE LaneCodes(u64 low, u64 high, u64 markers)
        : entries{__byte_perm(low_half(low), low_half(high), 0x5140), __byte_perm(low_half(low), low_half(high), 0x7362),
                  __byte_perm(high_half(low), high_half(high), 0x5140),
                  __byte_perm(high_half(low), high_half(high), 0x7362)},
          markers(markers) {}

    // The entry of code `index` times `scale`, plus `base`. With the right arguments, that is its address.
    DEVICE u32 entry(u32 index, u32 scale = 1, u32 base = 0) const {
        const u32 weights = scale | scale << 24, pair = entries[index / 2];
        return index % 2 == 0 ? dot_low_bytes(weights, pair, base) : dot_high_bytes(weights, pair, base);
    }
};

// Loads a run's windows. Positions count from the aligned word in which the run starts.
class WindowLoader {
public:
    const u32 begin, end;
    // Where the next window starts.
    u32 position = 0;

    DEVICE bool has_window() const { return position < end; }

protected:
    // A lane's bytes of a window. Those outside the run are zero in `bytes`, and all ones in `outside`.
    struct Loaded {
        u64 bytes, outside;
    };

    DEVICE WindowLoader(u64 address, u32 len)
        : begin(address % LANE_CODES), end(begin + len), origin(address - begin), ahead(fetch(begin)) {}

    DEVICE Loaded load() {
        Loaded loaded = {ahead, 0};
        if (position < begin || position + WINDOW_CODES > end) {
            loaded.outside = bytes_before(begin) | ~bytes_before(end);
        }
        position += WINDOW_CODES;
        ahead = fetch(0);
        return loaded;
    }

private:
    const u64 origin;
    // The next window is loaded early to hide latency.
    u64 ahead;

    DEVICE u32 first_of_lane() const { return position + lane_id() * LANE_CODES; }

    // All ones in each of this lane's bytes that lies before `limit`.
    DEVICE u64 bytes_before(u32 limit) const {
        const u32 count = limit - min(limit, first_of_lane());
        return count >= LANE_CODES ? ~0ull : (1ull << 8 * count) - 1;
    }

    // This lane's bytes of the window at `position`. Nothing before `from`, or past the run, is read.
    DEVICE u64 fetch(u32 from) const {
        const u32 first = first_of_lane();
        if (first >= from && first + LANE_CODES <= end) return __ldg(at<const u64>(origin + first));
        u64 bytes = 0;
#pragma unroll 1
        for (u32 code = max(first, from); code < min(first + LANE_CODES, end); code++) {
            bytes |= u64(*at<const u8>(origin + code)) << 8 * (code - first);
        }
        return bytes;
    }
};

// Which of a lane's bytes are markers, and which are literals. These masks use the low bit of each byte.
struct Pairs {
    u64 markers, literals;
};

// Finds the markers and literals of a window. `candidates` are the bytes that look like markers: each is one, unless it
// follows a marker. `carry` tells whether the last window ended in a marker. All lanes must call.
DEVICE Pairs find_pairs(u64 candidates, u32 carry) {
    u32 bits = dot_bytes(low_half(candidates), 0x08040201, dot_bytes(high_half(candidates), 0x80402010, 0)) >> 7;
    // A byte is a literal if an odd number of candidates come right before it. A lane with eight candidates does not
    // change that parity, so each lane looks back to the nearest lane that has any other byte.
    const u32 ends_odd = __ballot_sync(ALL_LANES, __clz(~bits << 24) & 1);
    const u32 deciders = __ballot_sync(ALL_LANES, bits != 0xff) & ((1u << lane_id()) - 1);
    const u32 starts_with_literal = deciders == 0 ? carry : ends_odd >> (31 - __clz(deciders)) & 1;
    bits &= ~starts_with_literal;
    // In a run of candidates, every second byte is a marker. Adding the first bit of each run that starts on an even
    // byte carries through that run and clears it, which leaves the runs that start on an odd byte.
    constexpr u32 EVEN = 0x55;
    const u32 odd_runs = bits & (bits + (bits & ~(bits << 1) & EVEN));
    const u32 markers = bits & (odd_runs ^ EVEN);
    const auto to_bytes = [](u32 four) { return (four & 15) * 0x00204081u & 0x01010101u; };
    const u64 marker_bytes = join_halves(to_bytes(markers), to_bytes(markers >> 4));
    return {marker_bytes, marker_bytes << 8 | starts_with_literal};
}

// Reads FSST codes.
class CodeReader : public WindowLoader {
public:
    // A run that starts with a literal must be aligned to eight bytes.
    DEVICE CodeReader(u64 address, u32 len, bool starts_with_literal)
        : WindowLoader(address, len), carry(starts_with_literal) {}

    // All lanes must call.
    DEVICE LaneCodes next_window() {
        const Loaded mine = load();
        // No sum carries into the next byte, so the two 32-bit halves can be handled apart, in fewer instructions.
        const auto find_255s = [](u32 bytes) { return ((bytes & 0x7f7f7f7f) + 0x01010101) & bytes & 0x80808080; };
        const u32 low = find_255s(low_half(mine.bytes)), high = find_255s(high_half(mine.bytes));
        // The common case is that no two 255s are adjacent. Then each is a marker, and the next byte is its literal.
        u32 ends_in_marker = __ballot_sync(ALL_LANES, i32(high) < 0);
        const u32 starts_with_literal = (2 * ends_in_marker + carry) >> lane_id() & 1;
        u64 literals = join_halves(2 * low + starts_with_literal, __funnelshift_l(low, high, 1));
        u64 markers = join_halves(low, high);
        if (__any_sync(ALL_LANES, ((128 * low_half(literals) & low) | (128 * high_half(literals) & high)) != 0)) {
            const Pairs pairs = find_pairs(markers, carry);
            literals = pairs.literals;
            markers = pairs.markers << 7;
            ends_in_marker = __ballot_sync(ALL_LANES, markers >> 63);
        }
        carry = ends_in_marker >> 31;
        return LaneCodes(mine.bytes | mine.outside, literals & ~mine.outside, markers);
    }

private:
    // Whether the last window ended in a marker.
    u32 carry;
};

// Reads the codes of a `PagedTable` with at least one page, which is any but that of plain text.
class PagedReader : public WindowLoader {
public:
    DEVICE PagedReader(u64 address, u32 len, u32 pages, u32 flip)
        : WindowLoader(address, len), pages(pages * 0x01010101u), flip(flip * 0x01010101u) {}

    // All lanes must call.
    DEVICE LaneCodes next_window() {
        const Loaded mine = load();
        const u64 bytes = mine.bytes ^ join_halves(flip, flip), lifted = bytes | TOP_BITS;
        const u64 past_pages = join_halves(low_half(lifted) - pages, high_half(lifted) - pages) | bytes;
        const u32 carry = __ballot_sync(ALL_LANES, last_handed >> 24) & 1;
        const u64 markers = find_pairs(~(past_pages | mine.outside) & TOP_BITS, carry).markers;

        // A marker names a page, which gives the high byte of the entry. It passes that on to its literal, which may be
        // in the next lane or the next window.
        const u64 whole = join_halves(low_half(markers) * 0xff, high_half(markers) * 0xff);
        const u64 handed = join_halves(low_half(bytes & whole) + low_half(markers),
                                       high_half(bytes & whole) + high_half(markers));
        const u32 from_below = __shfl_sync(ALL_LANES, high_half(handed), lane_id() + WARP_LANES - 1);
        const u32 received = lane_id() == 0 ? last_handed : from_below;
        last_handed = from_below;
        const u64 high = join_halves(low_half(handed) << 8 | received >> 24,
                                     __funnelshift_l(low_half(handed), high_half(handed), 8));
        LaneCodes codes(bytes & ~(whole | mine.outside), high & ~mine.outside, whole);

        // Most codes have two bytes, so an aligned pair of bytes mostly holds one symbol. Moving it to the first byte
        // makes nearly all lanes take part in the loads for even bytes, and hardly any in those for odd bytes. That
        // costs less than having half of the lanes in each load.
#pragma unroll
        for (u32 pair = 0; pair < LANE_CODES / 2; pair++) {
            const u32 shift = dot_bytes(pair < 2 ? low_half(markers) : high_half(markers), 16 << pair % 2 * 16, 0);
            codes.entries[pair] = __funnelshift_r(codes.entries[pair], codes.entries[pair], shift);
        }
        return codes;
    }

private:
    // The table's `pages` and `flip`, repeated in all four bytes.
    const u32 pages, flip;
    // In lane 0, the top byte is what the last window's final marker passed on, or zero if it ended in no marker.
    u32 last_handed = 0;
};
