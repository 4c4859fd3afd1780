// Lets a warp read along a text a few bytes at a time, through shared memory.
//
// A script is made in many short steps, each of which waits for the one before. If they loaded from the text itself,
// most would wait for the memory, and all would need 64-bit addresses and a check for the text's end.
#pragma once
#include "common/shared.cuh"
#include "strings/build/batch.cuh"

// The bytes from `start` to `end` of a text, counted from the aligned address at or before its first byte.
struct Extent {
    u32 start, end;

    DEVICE u32 len() const { return end - start; }
};

// A text whose positions count from an aligned address.
struct AlignedText {
    const u64 origin;
    const Extent all;

    DEVICE explicit AlignedText(const TextReader& text)
        : origin(text.begin - text.begin % sizeof(uint4)), all(extent_of({text.begin, text.len})) {}

    DEVICE Extent extent_of(Row row) const { return {low_half(row.address - origin), low_half(row.address - origin) + row.len}; }

    DEVICE u32 byte(u32 position) const { return __ldg(at<const u8>(origin) + position); }
};

// `LEN` consecutive bytes.
template <u32 LEN>
struct Substring {
    static constexpr u32 WORDS = (LEN + 3) / 4;
    u32 words[WORDS];

    DEVICE bool operator==(const Substring& other) const {
        bool is_equal = true;
#pragma unroll
        for (u32 word = 0; word < WORDS; word++) is_equal &= words[word] == other.words[word];
        return is_equal;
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

// Some consecutive bytes of a text. Those outside the text may be anything. All lanes must call together.
class TextWindow {
public:
    using Room = uint4[WARP_LANES];
    // How many bytes `cover` makes readable.
    static constexpr u32 REACH = 4 * WARP_LANES;

    DEVICE TextWindow(const AlignedText& text, Room& room) : text(text), room(room), shared(room) {}

    // Makes the bytes from `position` on readable.
    DEVICE void cover(u32 position) {
        if (position - first <= sizeof(Room) - REACH) return;
        first = position - position % sizeof(uint4);
        lane_origin = shared.start + lane_id() - first;
        const u32 own = first + lane_id() * sizeof(uint4);
        __syncwarp();
        if (own >= text.all.start && own + sizeof(uint4) <= text.all.end) {
            room[lane_id()] = __ldg(at<const uint4>(text.origin + own));
        } else {
#pragma unroll 1
            for (u32 next = max(own, text.all.start); next < min(own + u32(sizeof(uint4)), text.all.end); next++) {
                reinterpret_cast<u8*>(room)[next - first] = text.byte(next);
            }
        }
        __syncwarp();
    }

    // Lane 0 gets the byte at `position + OFFSET`, lane 1 the next, and so on.
    template <u32 OFFSET = 0>
    DEVICE u32 lane_byte(u32 position) const { return shared.load8<OFFSET>(lane_origin + position); }

    // The same for the substrings that start there.
    template <u32 LEN, u32 OFFSET = 0>
    DEVICE Substring<LEN> lane_substring(u32 position) const {
        constexpr u32 WORDS = Substring<LEN>::WORDS;
        static_assert(OFFSET % 4 == 0 && OFFSET + WARP_LANES + 4 * (WORDS + 1) <= REACH, "the loads stay in the window");
        const u32 address = lane_origin + position;
        Substring<LEN> substring;
        u32 low = shared.load32<OFFSET>(address & ~3u);
#pragma unroll
        for (u32 word = 0; word < WORDS; word++) {
            const u32 high = shared.load32<OFFSET + 4>((address & ~3u) + 4 * word);
            substring.words[word] = __funnelshift_r(low, high, 8 * address);
            low = high;
        }
        substring.words[WORDS - 1] &= ~0u >> 8 * (4 * WORDS - LEN);
        return substring;
    }

private:
    const AlignedText& text;
    Room& room;
    const Shared shared;
    // The position of the first byte that is held. No text reaches this one.
    u32 first = 1u << 31;
    // What this lane adds to a position to get its address in shared memory.
    u32 lane_origin = 0;
};
