// Encodes one tile with a whole warp: for input too small to give every lane a tile, and for
// tiles that a lane would take too long over.
//
// Each lane takes a *strip* of 64 bytes. A symbol from the strip before may reach up to seven bytes into it, so the
// lane does not know at which byte its first symbol starts. It therefore finds the longest symbol at every byte, from
// last to first, which tells it where the parse leaves the strip for each place where it may enter.
#pragma once
#include "common/match.cuh"
#include "common/warp.cuh"

constexpr u32 STRIP_LEN = TILE_LEN / WARP_LANES;
constexpr u32 STRIP_WORDS = STRIP_LEN / 4;

// One warp's working memory.
struct __align__(16) SharedTile {
    u8 codes[TILE_LEN];
    // The token at each byte of each strip, two to a word. Each lane has a bank of its own.
    u32 tokens[STRIP_LEN / 2][WARP_LANES];
    // A padding word after each strip puts neighbouring lanes in different banks. The last strip's look-ahead reads
    // garbage, but no symbol may cover that.
    u32 input[WARP_LANES + 1][STRIP_WORDS + 1];

    DEVICE void load(u64 address, u32 len) {
        const auto place = [this](u32 word) -> u32& { return input[word / STRIP_WORDS][word % STRIP_WORDS]; };
        if (len == TILE_LEN && address % 4 == 0) {
            u32 words[STRIP_WORDS];
#pragma unroll
            for (u32 round = 0; round < STRIP_WORDS; round++) {
                words[round] = __ldg(at<const u32>(address) + round * WARP_LANES + lane_id());
            }
#pragma unroll
            for (u32 round = 0; round < STRIP_WORDS; round++) place(round * WARP_LANES + lane_id()) = words[round];
            return;
        }
#pragma unroll 8
        for (u32 byte = lane_id(); byte < len; byte += WARP_LANES) {
            reinterpret_cast<u8*>(&place(byte / 4))[byte % 4] = __ldg(at<const u8>(address) + byte);
        }
    }

    DEVICE u32 byte(u32 place) const { return reinterpret_cast<const u8*>(input[lane_id()])[place]; }

    // Calls `visit` with the code and the position of each symbol that starts in this lane's strip.
    template <class Visit>
    DEVICE void follow_parse(u32 entry, u32 strip_len, Visit visit) const {
        constexpr u32 HALF_ROW = sizeof(tokens[0]) / 2;
        const Shared mine(&tokens[0][lane_id()]);
        for (u32 place = entry; place < strip_len;) {
            // The token of an odd position is in the upper half of the word of the position before.
            const u32 found = mine.load16(mine.start + place * HALF_ROW - place % 2 * (HALF_ROW - 2));
            visit(token_code(found), place);
            place += found >> 11;
        }
    }
};

// Finds the token at each byte of this lane's strip. `room` is the bytes from the strip's start to the tile's end.
//
// Returns eight nibbles. If the parse enters this strip at byte `n`, nibble `n` is where it enters the next.
template <class Matcher>
DEVICE u32 match_strip(Matcher matcher, SharedTile& tile, u32 room) {
    const u32 lane = lane_id();
    u32 exits = 0x76543210, middle = tile.input[lane + 1][0], high = tile.input[lane + 1][1];
#pragma unroll 2
    for (u32 word = STRIP_WORDS; word-- > 0;) {
        const u32 low = tile.input[lane][word];
        u32 tokens[4];
#pragma unroll
        for (u32 byte = 4; byte-- > 0;) {
            const u64 bytes =
                join_halves(__funnelshift_r(low, middle, 8 * byte), __funnelshift_r(middle, high, 8 * byte));
            tokens[byte] = matcher.template match<true>(bytes, 8 * (room - 4 * word - byte));
            // After a symbol of `n` bytes, the exit is that of nibble `n - 1`. It is rotated to the top, and shifted
            // in.
            exits = __funnelshift_l(__funnelshift_r(exits, exits, add_token_bits(tokens[byte], 0) / 2), exits, 4);
        }
        tile.tokens[2 * word][lane] = __byte_perm(tokens[0], tokens[1], 0x5410);
        tile.tokens[2 * word + 1][lane] = __byte_perm(tokens[2], tokens[3], 0x5410);
        high = middle;
        middle = low;
    }
    return exits;
}

// The byte at which the parse enters this lane's strip. Lanes pass their exits on until nothing changes. Most strips
// have the same exit for every entry, so a few rounds are enough.
DEVICE u32 find_entry(u32 exits) {
    for (u32 entry = 0;;) {
        const u32 exit_before = __shfl_up_sync(ALL_LANES, exits >> 4 * entry & 7, 1);
        const u32 better = lane_id() == 0 ? 0 : exit_before;
        if (__all_sync(ALL_LANES, better == entry)) return entry;
        entry = better;
    }
}

// Encodes the `len` bytes at `input` to `slot`, and returns the stored size. If the codes would be no shorter, it
// writes nothing and returns `len`, which marks a raw tile. All lanes must call.
DEVICE u32 encode_shared_tile(const EncodeTable& table, SharedTile& tile, u64 input, u32 len, u64 slot) {
    __syncwarp();
    tile.load(input, len);
    __syncwarp();
    const u32 room = len - min(len, lane_id() * STRIP_LEN), strip_len = min(room, STRIP_LEN);
    const u32 entry = find_entry(table.is_chained ? match_strip(ChainMatcher{Shared(&table)}, tile, room)
                                                  : match_strip(ProbeMatcher{Shared(&table)}, tile, room));
    u32 my_size = 0;
    tile.follow_parse(entry, strip_len, [&](u32 code, u32) { my_size += code == ESCAPE ? 2 : 1; });
    const u32 end = warp_inclusive_sum(my_size), size = from_last_lane(end);
    if (size >= len) return len;

    u32 next = end - my_size;
    tile.follow_parse(entry, strip_len, [&](u32 code, u32 place) {
        tile.codes[next++] = code;
        if (code == ESCAPE) tile.codes[next++] = tile.byte(place);
    });
    __syncwarp();
    for (u32 vector = lane_id(); vector < divide_up(size, sizeof(uint4)); vector += WARP_LANES) {
        at<uint4>(slot)[vector] = reinterpret_cast<const uint4*>(tile.codes)[vector];
    }
    return size;
}
