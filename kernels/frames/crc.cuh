// CRC32C by a warp or a group.
//
// The checksum is linear, so each lane takes every 32nd word on its own, and the lanes are combined
// once at the end. Values are polynomials in reflected order: bit 31 is x^0.
#pragma once
#include "common/group.cuh"

constexpr u32 CRC_POLYNOMIAL = 0x82F63B78u;
// A lane's state is looked up five bits at a time. A table then has 32 entries, so each lane holds one in a register,
// and a look-up is a shuffle. Seven shuffles cost half as much as four reads of byte tables in shared memory, with
// their bank conflicts.
constexpr u32 CRC_DIGITS = 7;
// A group takes its input a *stride* at a time, and gives each warp a whole number of *steps* of it. Any block that
// gfsst writes fits in one stride.
constexpr u32 CRC_STEP = 1024;
constexpr u32 CRC_STRIDE_STEPS = 65;

__device__ constexpr u32 crc_multiply(u32 a, u32 b) {
    u32 product = 0;
#pragma unroll 8
    for (u32 bit = 0; bit < 32; bit++, a <<= 1) {
        if (i32(a) < 0) product ^= b;
        b = b >> 1 ^ (b & 1) * CRC_POLYNOMIAL;
    }
    return product;
}

struct CrcTables {
    // For each five-bit digit of a state, its term after 32 more words of input.
    u32 advance[CRC_DIGITS][WARP_LANES];
    // The factor that advances each of the last 32 words to the end of the data.
    u32 finish[WARP_LANES];
    // The factor that advances a checksum past each number of steps.
    u32 skip[CRC_STRIDE_STEPS + 1];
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
    for (u32 len = 4 * WARP_LANES; len < CRC_STEP; len *= 2) power = crc_multiply(power, power);
    tables.skip[0] = 1u << 31;
    for (u32 step = 0; step < CRC_STRIDE_STEPS; step++) tables.skip[step + 1] = crc_multiply(tables.skip[step], power);
    return tables;
}

static __device__ constexpr CrcTables CRC_TABLES = make_crc_tables();

// Advances a lane's state past 32 words, which brings it to the lane's next word. All lanes must call.
class CrcAdvancer {
public:
    DEVICE CrcAdvancer() {
#pragma unroll
        for (u32 digit = 0; digit < CRC_DIGITS; digit++) digits[digit] = CRC_TABLES.advance[digit][lane_id()];
    }

    // The advanced `state`, plus the lane's next `word`.
    DEVICE u32 operator()(u32 state, u32 word) const {
        const auto term = [&](u32 digit) { return __shfl_sync(ALL_LANES, digits[digit], state >> 5 * digit); };
        return xor3(xor3(xor3(word ^ term(0), term(1), term(2)), term(3), term(4)), term(5), term(6));
    }

private:
    u32 digits[CRC_DIGITS];
};

// The checksum of `words` words, which `load` gives by index. Lane `skew` takes the first, so that the warp reads
// exactly one cache line in each round. `UNROLL` loads are in flight at once.
template <u32 UNROLL, class Load>
DEVICE u32 warp_crc_of_words(u32 words, u32 skew, Load load) {
    const u32 lane = lane_id();
    const CrcAdvancer advance;
    // Leading zeros change nothing, so they stand for the words before the first.
    const i32 first = lane - skew;
    const u32 whole_rounds = max((skew + words) / WARP_LANES, 1u), last = first + whole_rounds * WARP_LANES;
    u32 state = u32(first) < words ? load(first) : 0;
    const u32 last_word = last < words ? load(last) : 0;
    if (first == 0) state = ~state;
#pragma unroll UNROLL
    for (u32 round = 1; round < whole_rounds; round++) {
        state = advance(state, load(i64(first) + u64(round) * WARP_LANES));
    }
    const u32 with_last = advance(state, last_word);
    const u32 finish = CRC_TABLES.finish[(lane - skew - words) % WARP_LANES];
    return ~warp_xor(crc_multiply(last < words ? with_last : state, finish));
}

DEVICE u32 warp_aligned_crc(u64 address, u32 len) {
    const auto load = [=](i64 word) { return at<const u32>(address)[word]; };
    return warp_crc_of_words<8>(len / 4, address / 4 % WARP_LANES, load);
}

// The checksum of `len` bytes at any `address`, in every lane. `len` is a positive multiple of 4.
DEVICE u32 warp_crc(u64 address, u32 len) {
    if (address % 4 == 0) return warp_aligned_crc(address, len);
    const auto load = [=](i64 word) { return load_word(address + 4 * word); };
    return warp_crc_of_words<2>(len / 4, address / 4 % WARP_LANES, load);
}

// As `warp_crc`, where `len` may be zero. All threads must call, and only the first warp's get the result.
DEVICE u32 group_crc(u64 address, u32 len) {
    __shared__ u32 warp_crcs[WARP_LANES];
    constexpr u32 STRIDE = CRC_STEP * CRC_STRIDE_STEPS;
    u32 crc = 0;
    // Only the first stride, and the first share within a stride, may be short. Then whole steps follow each share, and
    // `CrcTables::skip` has the factor for them.
#pragma unroll 1
    for (u32 stride = (len - 1) % STRIDE + 1; len != 0; address += stride, len -= stride, stride = STRIDE) {
        const u32 steps = divide_up(stride, CRC_STEP * warps_in_group()), share = steps * CRC_STEP;
        const u32 end = stride - min(stride, warp_in_group() * share), mine = min(end, share);
        const u32 my_crc = mine == 0 ? 0 : warp_crc(address + end - mine, mine);
        __syncthreads();
        if (lane_id() == 0) warp_crcs[warp_in_group()] = my_crc;
        __syncthreads();
        if (warp_in_group() != 0) continue;
        const u32 skip = CRC_TABLES.skip[min(lane_id() * steps, CRC_STRIDE_STEPS)];
        if (crc != 0) crc = crc_multiply(crc, CRC_TABLES.skip[CRC_STRIDE_STEPS]);
        crc ^= warp_xor(crc_multiply(lane_id() < warps_in_group() ? warp_crcs[lane_id()] : 0, skip));
    }
    return crc;
}

// As `group_crc`, for any `len`. The bytes after the last whole word are taken a bit at a time.
DEVICE u32 group_crc_of_bytes(u64 address, u32 len) {
    u32 state = ~group_crc(address, len - len % 4);
#pragma unroll 1
    for (u32 place = len - len % 4; place < len; place++) {
        state ^= at<const u8>(address)[place];
#pragma unroll 1
        for (u32 bit = 0; bit < 8; bit++) state = state >> 1 ^ (state & 1) * CRC_POLYNOMIAL;
    }
    return ~state;
}
