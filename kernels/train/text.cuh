// The sample of a table, and each round's part of it. The twin of `train/sample.rs` in gfsst-codec.
#pragma once
#include "common/group.cuh"
#include "train/layout.cuh"

// One in each byte.
constexpr u64 ONES = ~0ull / 255;
constexpr u64 GOLDEN_MULTIPLIER = 0x9E3779B97F4A7C15, MIXING_MULTIPLIER = 0xD6E8FEB86659FD93;

// Adds every lane's `value` to `total`, in shared memory. All lanes must call.
template <class T>
DEVICE void add_up(T& total, T value) {
    const T sum = warp_inclusive_sum(value);
    if (lane_id() == WARP_LANES - 1) atomicAdd(&total, sum);
}

// The eight bytes that start `skew % 8` bytes into `low`, and go on in `high`.
DEVICE u64 word_across(u64 low, u64 high, u32 skew) {
    const bool is_late = skew & 4;
    const u32 a = is_late ? high_half(low) : low_half(low), b = is_late ? low_half(high) : high_half(low);
    const u32 c = is_late ? high_half(high) : low_half(high);
    return join_halves(__funnelshift_r(a, b, 8 * skew), __funnelshift_r(b, c, 8 * skew));
}

// The eight bytes from `place` in `words`.
DEVICE u64 word_at(const u64* words, u32 place) {
    const u32* halves = reinterpret_cast<const u32*>(words) + place / 4;
    const u32 a = halves[0], b = halves[1], c = halves[2];
    return join_halves(__funnelshift_r(a, b, 8 * place), __funnelshift_r(b, c, 8 * place));
}

// Input at any address, which is read in aligned words, and never past its end.
class Input {
public:
    DEVICE explicit Input(Span span) : words(at<const u64>(span.address & ~7ull)), skew(span.address % 8) {
        const u32 end = skew + low_half(span.len);
        whole_words = end / 8;
#pragma unroll
        for (u32 byte = 0; byte < 7; byte++) {
            if (byte < end % 8) rest |= u64(reinterpret_cast<const u8*>(words + whole_words)[byte]) << 8 * byte;
        }
    }

    // The eight bytes from `place`. Those past the end are garbage.
    DEVICE u64 word_at(u32 place) const {
        const u32 index = (skew + place) / 8;
        return word_across(word(index), word(index + 1), skew + place);
    }

private:
    const u64* words;
    u32 skew, whole_words;
    u64 rest = 0;

    DEVICE u64 word(u32 index) const { return index < whole_words ? words[index] : rest; }
};

// Whether `byte` is among the first `len` bytes of `word`, from one to eight.
DEVICE bool has_byte(u64 word, u32 len, u32 byte) {
    const u64 other = word ^ ONES * byte;
    return ((other - ONES) & ~other & ONES << 7) << (64 - 8 * len) != 0;
}

// The start of `len` bytes at a pseudo-random place between `start` and `end`.
DEVICE u64 start_within(u64 start, u64 end, u32 len) {
    const u64 mixed = end * GOLDEN_MULTIPLIER;
    return start + __umul64hi((mixed ^ mixed >> 32) * MIXING_MULTIPLIER, end - start - len + 1);
}

// Where the sample of `input_len` bytes comes from. Only its last range can be short.
struct SampleRanges {
    const u64 input_len;
    const u32 len;

    DEVICE SampleRanges(u64 input_len, u32 max_len) : input_len(input_len), len(min(input_len, u64(max_len))) {}

    DEVICE u32 count() const { return divide_up(len, CHUNK_LEN); }

    DEVICE u32 range_len(u32 range) const { return min(len - range * CHUNK_LEN, CHUNK_LEN); }

    DEVICE u64 start(u32 range) const {
        const u32 strata = len / CHUNK_LEN;
        if (range == strata) return range * CHUNK_LEN;
        // The input is cut into equal strata, which are sampled in bit-reversed order: the even ones before the odd
        // ones, and so on within each half. Any stretch of the sample is then spread over the whole input.
        u32 stratum = 0;
        for (u32 left = strata, bit = 1; left > 1; bit *= 2) {
            const u32 evens = (left + 1) / 2;
            const bool is_odd = range >= evens;
            stratum += is_odd ? bit : 0;
            range -= is_odd ? evens : 0;
            left = is_odd ? left - evens : evens;
        }
        if (input_len == len) return stratum * CHUNK_LEN;
        // A full sample has a power of two of strata.
        const u64 stride = input_len >> (31 - __clz(strata));
        const u32 longer = low_half(input_len) & (strata - 1);
        const u64 first = stratum * stride + min(stratum, longer);
        return start_within(first, first + stride + (stratum < longer), CHUNK_LEN);
    }
};

// Sampled text, in global memory. Separators fill its last chunk, and follow it.
struct Sample {
    const u64* words;
    u32 len;
    // The length of the input that was sampled, or all ones if that does not fit.
    u32 input_len;
    u32 separator;

    DEVICE u32 chunks() const { return divide_up(len, CHUNK_LEN); }
};

// The chunks of the sample that one round parses. They wrap around at the sample's end. A *place* is a position in this
// text, in bytes.
struct RoundText {
    const Sample sample;
    const u32 first, chunks;
    // The fraction of the whole input that this text is, in 256ths.
    const i32 share;

    DEVICE RoundText(Sample sample, u32 first, u32 chunks)
        : sample(sample),
          first(first),
          chunks(chunks),
          share((min(chunks * CHUNK_LEN, sample.len) << 8) / sample.input_len) {}

    // The position in the sample of `place`.
    DEVICE u32 in_sample(u32 place) const {
        const u32 unwrapped = first * CHUNK_LEN + place;
        return min(unwrapped, unwrapped - sample.chunks() * CHUNK_LEN);
    }

    // The part of a sampling `error` that remains. There is none if this text is the whole input.
    DEVICE i32 doubt(i32 error) const { return (error * (256 - share) + 128) >> 8; }

    // This text's share of the cost of storing a symbol of `len` bytes in the table.
    DEVICE i32 price(i32 len) const { return (len * share + 127) >> 8; }
};
