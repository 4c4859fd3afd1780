// CRC32C of kilobytes by one warp, with hardly any table look-ups, since those compete with the decoder for L1.
//
// A lane's words are 1,024 bits apart, so they are the coefficients of a polynomial in y = x^1024. Squaring
// is linear over GF(2), which makes P(y) = P(x)^1024 a multiple of the checksum's polynomial P. So a lane may
// first divide by P(y). That is long division with words for digits, and takes only XORs. The remainder has
// 32 words, and only those go through the tables.
#pragma once
#include "frames/crc.cuh"

constexpr u32 CRC_DEGREE = 32;
// The words that a warp divides at a time.
constexpr u32 CRC_BATCH_WORDS = CRC_DEGREE * WARP_LANES;

// A lane's last 32 digits of the quotient, in a ring.
struct CrcQuotient {
    u32 digits[CRC_DEGREE];

    // One step of the long division. It XORs into `word`, which belongs at `place` in the ring, each quotient digit
    // from `nearest` to `furthest` places back for which P has a term. Digits are taken in pairs, to use `xor3`.
    DEVICE u32 reduce(u32 word, u32 place, u32 nearest, u32 furthest) const {
        u32 held = 0;
        bool is_holding = false;
#pragma unroll
        for (u32 distance = CRC_DEGREE; distance >= 1; distance--) {
            if (distance < nearest || distance > furthest || (CRC_POLYNOMIAL >> (distance - 1) & 1) == 0) continue;
            const u32 digit = digits[(place - distance) % CRC_DEGREE];
            if (is_holding) word = xor3(word, held, digit);
            held = digit;
            is_holding = !is_holding;
        }
        return is_holding ? word ^ held : word;
    }
};

// As `warp_crc`, for an `address` that is a multiple of 4.
DEVICE u32 warp_long_crc(u64 address, u32 len) {
    const u32 words = len / 4;
    if (words <= CRC_BATCH_WORDS) return warp_aligned_crc(address, len);
    // The first batch is the short one. Leading zeros change nothing, so they fill it up.
    const u32 batches = divide_up(words, CRC_BATCH_WORDS);
    const i32 first = words - batches * CRC_BATCH_WORDS + lane_id();
    const u32* next = at<const u32>(address + 4 * i64(first));
    CrcQuotient quotient;
#pragma unroll
    for (u32 place = 0; place < CRC_DEGREE; place++) {
        const i32 before_start = -i32(place * WARP_LANES);
        quotient.digits[place] = first >= before_start ? __ldg(next + place * WARP_LANES) : 0;
    }
#pragma unroll
    for (u32 place = 0; place < CRC_DEGREE; place++) {
        const u32 word = quotient.digits[place];
        quotient.digits[place] = quotient.reduce(first == -i32(place * WARP_LANES) ? ~word : word, place, 1, place);
    }
#pragma unroll 1
    for (u32 batch = 2; batch < batches; batch++) {
        next += CRC_BATCH_WORDS;
#pragma unroll
        for (u32 place = 0; place < CRC_DEGREE; place++) {
            quotient.digits[place] = quotient.reduce(__ldg(next + place * WARP_LANES), place, 1, CRC_DEGREE);
        }
    }
    next += CRC_BATCH_WORDS;
    const CrcAdvancer advance;
    u32 state = 0;
#pragma unroll
    for (u32 place = 0; place < CRC_DEGREE; place++) {
        const u32 remainder = quotient.reduce(__ldg(next + place * WARP_LANES), place, place + 1, CRC_DEGREE);
        state = place == 0 ? remainder : advance(state, remainder);
    }
    return ~warp_xor(crc_multiply(state, CRC_TABLES.finish[lane_id()]));
}
