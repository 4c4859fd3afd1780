// The 64-bit XXH3 hash with a seed, which is what `Strings::hashes` gives on the CPU. The constants and the offsets into
// the secret are those of its specification.
//
// The input must have 16 readable bytes after it, as decoded values in scratch do.
#pragma once
#include "common/warp.cuh"

constexpr u32 XXH3_MAX_SHORT_LEN = 240;

constexpr u64 PRIME32_1 = 0x9E3779B1, PRIME32_2 = 0x85EBCA77, PRIME32_3 = 0xC2B2AE3D;
constexpr u64 PRIME64_1 = 0x9E3779B185EBCA87, PRIME64_2 = 0xC2B2AE3D27D4EB4F, PRIME64_3 = 0x165667B19E3779F9;
constexpr u64 PRIME64_4 = 0x85EBCA77C2B2AE63, PRIME64_5 = 0x27D4EB2F165667C5;

static __device__ constexpr u64 XXH3_SECRET[24] = {
    0xbe4ba423396cfeb8ull, 0x1cad21f72c81017cull, 0xdb979083e96dd4deull, 0x1f67b3b7a4a44072ull,
    0x78e5c0cc4ee679cbull, 0x2172ffcc7dd05a82ull, 0x8e2443f7744608b8ull, 0x4c263a81e69035e0ull,
    0xcb00c391bb52283cull, 0xa32e531b8b65d088ull, 0x4ef90da297486471ull, 0xd8acdea946ef1938ull,
    0x3f349ce33f76faa8ull, 0x1d4f0bc7c7bbdcf9ull, 0x3159b4cd4be0518aull, 0x647378d9c97e9fc8ull,
    0xc3ebd33483acc5eaull, 0xeb6313faffa081c5ull, 0x49daf0b751dd0d17ull, 0x9e68d429265516d3ull,
    0xfca1477d58be162bull, 0xce31d07ad1b8f88full, 0x280416958f3acb45ull, 0x7e404bbbcafbd7afull,
};
static __device__ constexpr u64 XXH3_FIRST_SUMS[8] = {PRIME32_3, PRIME64_1, PRIME64_2, PRIME64_3,
                                                      PRIME64_4, PRIME32_2, PRIME64_5, PRIME32_1};

// Eight bytes of the secret from any `offset`. Long input uses a secret that is derived from the `seed`.
DEVICE u64 secret_at(u32 offset, u64 seed = 0) {
    const auto word = [=](u32 index) { return XXH3_SECRET[index] + (index % 2 == 0 ? seed : -seed); };
    const u32 shift = offset % 8 * 8;
    return shift == 0 ? word(offset / 8) : word(offset / 8) >> shift | word(offset / 8 + 1) << (64 - shift);
}

DEVICE u64 load_eight(u64 address) {
    const u32* words = at<const u32>(address & ~3ull);
    const u32 middle = __ldg(words + 1), shift = 8 * low_half(address);
    return join_halves(__funnelshift_r(__ldg(words), middle, shift), __funnelshift_r(middle, __ldg(words + 2), shift));
}

DEVICE u32 swap_bytes(u32 word) { return __byte_perm(word, 0, 0x0123); }

DEVICE u64 rotate_left(u64 value, u32 bits) { return value << bits | value >> (64 - bits); }

// The XOR of the two halves of a 128-bit product.
DEVICE u64 fold_product(u64 a, u64 b) { return a * b ^ __umul64hi(a, b); }

DEVICE u64 xxh3_avalanche(u64 hash) {
    hash = (hash ^ hash >> 37) * 0x165667919E3779F9ull;
    return hash ^ hash >> 32;
}

DEVICE u64 xxh64_avalanche(u64 hash) {
    hash = (hash ^ hash >> 33) * PRIME64_2;
    hash = (hash ^ hash >> 29) * PRIME64_3;
    return hash ^ hash >> 32;
}

DEVICE u64 xxh3_of_up_to_16(u64 address, u32 len, u64 seed) {
    if (len == 0) return xxh64_avalanche(seed ^ secret_at(56) ^ secret_at(64));
    const u64 first = load_eight(address);
    if (len < 4) {
        const auto byte = [=](u32 index) { return u32(first >> 8 * index) & 0xff; };
        const u32 input = byte(len - 1) | len << 8 | byte(0) << 16 | byte(len / 2) << 24;
        return xxh64_avalanche(input ^ ((low_half(secret_at(0)) ^ low_half(secret_at(4))) + seed));
    }
    if (len <= 8) {
        constexpr u64 MULTIPLIER = 0x9FB21C651E98DF25;
        const u64 key = (secret_at(8) ^ secret_at(16)) - (seed ^ u64(swap_bytes(low_half(seed))) << 32);
        u64 hash = join_halves(first >> 8 * (len - 4), low_half(first)) ^ key;
        hash = (hash ^ rotate_left(hash, 49) ^ rotate_left(hash, 24)) * MULTIPLIER;
        hash = (hash ^ ((hash >> 35) + len)) * MULTIPLIER;
        return hash ^ hash >> 28;
    }
    const u64 low = first ^ ((secret_at(24) ^ secret_at(32)) + seed);
    const u64 high = load_eight(address + len - 8) ^ ((secret_at(40) ^ secret_at(48)) - seed);
    return xxh3_avalanche(len + join_halves(swap_bytes(high_half(low)), swap_bytes(low_half(low))) + high +
                          fold_product(low, high));
}

// The hash of up to `XXH3_MAX_SHORT_LEN` bytes, by one thread.
DEVICE u64 xxh3_of_short(u64 address, u32 len, u64 seed) {
    if (len <= 16) return xxh3_of_up_to_16(address, len, seed);
    const auto mix = [=](u32 start, u32 secret) {
        return fold_product(load_eight(address + start) ^ (secret_at(secret) + seed),
                            load_eight(address + start + 8) ^ (secret_at(secret + 8) - seed));
    };
    u64 sum = len * PRIME64_1;
    if (len <= 128) {
        for (u32 pair = 0; 32 * pair < len; pair++)
            sum += mix(16 * pair, 32 * pair) + mix(len - 16 * (pair + 1), 32 * pair + 16);
        return xxh3_avalanche(sum);
    }
#pragma unroll 1
    for (u32 start = 0; start + 16 <= len; start += 16) {
        sum += mix(start, start < 128 ? start : start - 128 + 3);
        if (start + 16 == 128) sum = xxh3_avalanche(sum);
    }
    return xxh3_avalanche(sum + mix(len - 16, 119));
}

// The hash of more bytes than that. XXH3 keeps eight sums, to which it adds *stripes* of 64 bytes, and scrambles them
// after each block of 16 stripes. Four lanes share each sum, and take every fourth stripe. All lanes must call, with
// the same arguments.
DEVICE u64 xxh3_of_long(u64 address, u32 len, u64 seed) {
    constexpr u32 STRIPE_LEN = 64, BLOCK_STRIPES = 16, LANES_OF_SUM = WARP_LANES / 8;
    const u32 own = lane_id() % 8, stripes = (len - 1) / STRIPE_LEN;
    // A word adds a product to its own sum, and itself to its neighbour's.
    const auto addend = [=](bool is_stripe, u32 start, u32 secret) {
        const u64 word = is_stripe ? load_eight(address + start + 8 * own) : 0;
        const u64 keyed = is_stripe ? word ^ secret_at(secret + 8 * own, seed) : 0;
        return u64(low_half(keyed)) * high_half(keyed) + __shfl_xor_sync(ALL_LANES, word, 1);
    };
    u64 sum = XXH3_FIRST_SUMS[own];
    for (u32 first = 0; first < stripes; first += BLOCK_STRIPES) {
        u64 added = 0;
#pragma unroll
        for (u32 round = 0; round < BLOCK_STRIPES / LANES_OF_SUM; round++) {
            const u32 stripe = round * LANES_OF_SUM + lane_id() / 8;
            added += addend(first + stripe < stripes, (first + stripe) * STRIPE_LEN, 8 * stripe);
        }
        added += __shfl_xor_sync(ALL_LANES, added, 8);
        sum += added + __shfl_xor_sync(ALL_LANES, added, 16);
        if (first + BLOCK_STRIPES <= stripes) sum = (sum ^ sum >> 47 ^ secret_at(128 + 8 * own, seed)) * PRIME32_1;
    }
    sum += addend(true, len - STRIPE_LEN, 121);

    const u64 keyed = sum ^ secret_at(11 + 8 * own, seed);
    u64 merged = fold_product(keyed, __shfl_xor_sync(ALL_LANES, keyed, 1));
    merged += __shfl_xor_sync(ALL_LANES, merged, 2);
    merged += __shfl_xor_sync(ALL_LANES, merged, 4);
    return xxh3_avalanche(len * PRIME64_1 + merged);
}
