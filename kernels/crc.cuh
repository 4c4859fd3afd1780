// CRC32C of a block by one warp.
//
// The checksum is linear, so each lane takes every 32nd word on its own, and the lanes are combined
// once at the end. Values are polynomials in reflected order: bit 31 is x^0.
#pragma once
#include "warp.cuh"

constexpr u32 CRC_POLYNOMIAL = 0x82F63B78u;
// A lane's state is looked up five bits at a time, which makes a table one register across a warp.
// Seven shuffles cost half of what four bank-conflicted reads of byte tables would.
constexpr u32 CRC_DIGITS = 7;

__device__ constexpr u32 crc_multiply(u32 a, u32 b) {
    u32 product = 0;
    for (u32 bit = 0; bit < 32; bit++) {
        if (a << bit >> 31) product ^= b;
        b = b >> 1 ^ (b & 1 ? CRC_POLYNOMIAL : 0);
    }
    return product;
}

struct CrcTables {
    // Each digit of a state, advanced past one word for every lane.
    u32 advance[CRC_DIGITS][WARP_LANES];
    // What advances a lane's last word to the end of the data.
    u32 finish[WARP_LANES];
};

__device__ constexpr CrcTables make_crc_tables() {
    CrcTables tables = {};
    u32 power = 1u << 31;
    for (u32 lane = WARP_LANES; lane-- > 0;) {
        // The polynomial's low terms equal x^32.
        tables.finish[lane] = power = crc_multiply(power, CRC_POLYNOMIAL);
    }
    for (u32 digit = 0; digit < CRC_DIGITS; digit++) {
        for (u32 value = 0; value < WARP_LANES; value++) {
            tables.advance[digit][value] = crc_multiply(value << 5 * digit, power);
        }
    }
    return tables;
}

static __device__ constexpr CrcTables CRC_TABLES = make_crc_tables();

template <class Load>
DEVICE u32 warp_crc_of_words(u32 words, Load load) {
    const u32 lane = lane_id();
    u32 advance[CRC_DIGITS];
#pragma unroll
    for (u32 digit = 0; digit < CRC_DIGITS; digit++) advance[digit] = CRC_TABLES.advance[digit][lane];

    // Leading zeros change nothing, so the first round is padded until the last ends in lane 31.
    const u32 rounds = divide_up(words, WARP_LANES);
    const i32 first = lane - (-words % WARP_LANES);
    u32 state = first < 0 ? 0 : load(first);
    if (first == 0) state = ~state;
#pragma unroll 8
    for (u32 round = 1; round < rounds; round++) {
        u32 next = load(i64(first) + u64(round) * WARP_LANES);
#pragma unroll
        for (u32 digit = 0; digit < CRC_DIGITS; digit++) {
            next ^= __shfl_sync(ALL_LANES, advance[digit], state >> 5 * digit);
        }
        state = next;
    }
    state = crc_multiply(state, CRC_TABLES.finish[lane]);
#pragma unroll
    for (u32 distance = 1; distance < WARP_LANES; distance *= 2) {
        state ^= __shfl_xor_sync(ALL_LANES, state, distance);
    }
    return ~state;
}

// The checksum of `len` bytes at any `address`, in every lane. `len` is a positive multiple of 4.
DEVICE u32 warp_crc(u64 address, u32 len) {
    if (address % 4 == 0) {
        return warp_crc_of_words(len / 4, [=](i64 word) { return at<const u32>(address)[word]; });
    }
    return warp_crc_of_words(len / 4, [=](i64 word) {
        const u8* bytes = at<const u8>(address) + 4 * word;
        return bytes[0] | bytes[1] << 8 | bytes[2] << 16 | u32(bytes[3]) << 24;
    });
}
