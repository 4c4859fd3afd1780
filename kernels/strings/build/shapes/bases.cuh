// Chooses the base of each value of some blocks, with a thread for each value. The twin of `edits/bases.rs` in gfsst-codec.
#pragma once
#include "strings/build/batch.cuh"

// The signatures of `COUNT` consecutive values, in shared memory. A signature is the set of a value's hashed substrings.
template <u32 COUNT>
struct Signatures {
    static constexpr u32 WORDS = SIGNATURE_BITS / 32;
    // Word by word, so that each thread keeps to a bank of its own.
    u32 words[WORDS][COUNT];
    u32 ones[COUNT];

    // Makes the signature of `row`, which is the value at `index`.
    DEVICE void sign(u32 index, const TextReader& text, Row row) {
        static_assert(GRAM_LEN == 4, "a substring is a word");
#pragma unroll
        for (u32 word = 0; word < WORDS; word++) words[word][index] = 0;
        row.len = row.len < GRAM_LEN ? 0 : min(row.len, SIGNED_LEN);
        u32 earlier = 0;
#pragma unroll 1
        for (u32 position = 0; position < row.len; position += 8) {
            const u64 eight = text.word(row, position);
            const u32 around[3] = {earlier, low_half(eight), high_half(eight)}, left = row.len - position;
            // Each of the eight bytes ends a substring, but for the value's first three.
#pragma unroll
            for (u32 last = 0; last < 8; last++) {
                const u32 substring = __funnelshift_rc(around[last / 4], around[last / 4 + 1], 8 * (last % 4 + 1));
                const u32 bit = substring * GRAM_MULTIPLIER / (0x80000000u / SIGNATURE_BITS * 2);
                const bool exists = last < left && (last >= 3 || position != 0);
                atomicOr(&words[bit / 32][index], __funnelshift_l(0, exists, bit));
            }
            earlier = around[2];
        }
        u32 count = 0;
#pragma unroll
        for (u32 word = 0; word < WORDS; word++) count += __popc(words[word][index]);
        ones[index] = count;
    }

    // How far back the base lies of the value at `index`, which has `place` in its block: 0 for the first.
    DEVICE u32 choose_base(u32 index, u32 place) const {
        u32 own[WORDS];
#pragma unroll
        for (u32 word = 0; word < WORDS; word++) own[word] = words[word][index];
        const u32 own_ones = ones[index];
        // With the distance in the low byte, the least number is the nearest of the cheapest bases.
        u32 best = ~0u << 8;
#pragma unroll 1
        for (u32 distance = 1; distance <= min(place, BASE_REACH); distance++) {
            u32 shared = 0;
#pragma unroll
            for (u32 word = 0; word < WORDS; word++) shared += __popc(own[word] & words[word][index - distance]);
            const u32 cost = MISSING_COST * (own_ones - shared) + ones[index - distance] - shared;
            best = min(best, (cost + (distance == 1 ? 0 : NAMING_COST)) << 8 | distance);
            // No further base can beat one that costs less than naming it would.
            if (best >> 8 <= NAMING_COST) break;
        }
        return u8(best);
    }
};
