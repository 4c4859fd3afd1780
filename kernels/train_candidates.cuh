// Finds for each slot the string that would gain the most by taking it. The twin of
// `train/candidates.rs` in gfsst-core.
#pragma once
#include "train_standing.cuh"

// An item for each slot of pairs or longer symbols.
template <class T>
struct BySlot {
    T items[SLOTS - FIRST_PAIR_SLOT];

    DEVICE T& operator[](u32 slot) { return items[slot - FIRST_PAIR_SLOT]; }
};

constexpr u32 TOKEN_BITS = 15;
static_assert(MAX_ROUND_CHUNKS * CHUNK_LEN <= 1 << TOKEN_BITS && MAX_ESTIMATE < 1 << (29 - TOKEN_BITS), "a bid fits");

struct Bids {
    // The best for each slot: a gain, one less than a length, and a token, from high bits to low.
    alignas(16) BySlot<u32> best;
    // The slots that have one, in any order.
    u16 slots[SLOTS - FIRST_PAIR_SLOT];
    u32 count;
};

// A thread looks at four buckets.
struct Buckets {
    // Only their low halves count, as the CPU's wrap.
    alignas(16) i32 sums[MAX_BUCKETS];
    // The last token to fall in each.
    alignas(16) u32 lasts[MAX_BUCKETS];
    // The sum of the sums, by length.
    i32 totals[9];
};
static_assert(MAX_BUCKETS == 4 * TRAIN_THREADS, "threads share the buckets");

// All threads call, and pass a barrier before any uses `object`.
template <class T>
DEVICE void set_to_zero(T& object) {
    static_assert(alignof(T) % sizeof(uint4) == 0, "it is set in whole vectors");
    for (u32 unit = threadIdx.x; unit < sizeof(T) / sizeof(uint4); unit += TRAIN_THREADS) {
        reinterpret_cast<uint4*>(&object)[unit] = make_uint4(0, 0, 0, 0);
    }
}

struct Finder {
    Buckets& buckets;
    Bids& bids;
    const Standing& standing;
    const Parse parse;
    const u32 round;

    // Collects the bids. All threads call, with the buckets and the bids at zero, and leave by a barrier.
    DEVICE void find() const {
        find_of_len<true>(2, standing.tally.one_byte_tokens);
#pragma unroll 1
        for (u32 len = 3; len <= 8; len++) find_of_len<false>(len, parse.count);
    }

private:
    template <bool IS_PAIR>
    DEVICE void find_of_len(u32 len, u32 tokens) const {
        const u32 spare_bits = 64 - 8 * len;
        const u64 multiplier = ((MIXING_MULTIPLIER * round + GOLDEN_MULTIPLIER) >> spare_bits | 1) << spare_bits;
        const u32 bucket_bits = 32 - __clz(min(max(tokens + tokens / 2, MIN_BUCKETS), MAX_BUCKETS) - 1);
#pragma unroll 4
        for (u32 index = threadIdx.x; index < parse.count; index += TRAIN_THREADS) {
            const Token token = parse.tokens[index];
            if (IS_PAIR && parse.lens[index] != 1) continue;
            const u32 bucket = high_half(token.word * multiplier) >> (32 - bucket_bits);
            atomicAdd(&buckets.sums[bucket], token.saving_with(len));
            atomicMax(&buckets.lasts[bucket], index);
        }
        __syncthreads();

        // No warp is split, as there are enough buckets.
        const bool has_buckets = 4 * threadIdx.x < 1 << bucket_bits;
        uint4* const own_sums = reinterpret_cast<uint4*>(buckets.sums) + threadIdx.x;
        const uint4 sums = has_buckets ? *own_sums : make_uint4(0, 0, 0, 0);
        const i32 a = short(sums.x), b = short(sums.y), c = short(sums.z), d = short(sums.w);
        if (has_buckets) add_up(buckets.totals[len], a + b + c + d);
        __syncthreads();

        if (has_buckets) {
            const Text& text = standing.text;
            const u32 total = max(buckets.totals[len], 0);
            const i32 overhead = (3 * total >> (bucket_bits + 1)) + text.price(len) + text.doubt(1);
            const i32 threshold = overhead + max(standing.bar, text.doubt(3 * total / parse.count));
            u32 hot = (a > threshold) + 2 * (b > threshold) + 4 * (c > threshold) + 8 * (d > threshold);
            for (; hot != 0; hot &= hot - 1) {
                const u32 bucket = 4 * threadIdx.x + __ffs(hot) - 1;
                bid<IS_PAIR>(buckets.lasts[bucket], len, short(buckets.sums[bucket]) - overhead);
            }
            *own_sums = reinterpret_cast<uint4*>(buckets.lasts)[threadIdx.x] = make_uint4(0, 0, 0, 0);
        }
        __syncthreads();
    }

    template <bool IS_PAIR>
    DEVICE void bid(u32 token, u32 len, i32 estimate) const {
        const Draft& draft = standing.draft;
        const u64 word = parse.tokens[token].word;
        const u32 slot = IS_PAIR ? draft.pair_slot(word) : long_slot(word);
        const Symbol holder = draft.symbol(draft.holder(slot));
        const i32 gain = min(estimate - standing.loss(slot), i32(MAX_ESTIMATE));
        const bool is_holder = (holder.len == len) & (holder.top == Symbol::starting(word, len).top);
        if ((gain <= 0) | is_holder | has_byte(word, len, standing.text.sample.separator)) return;
        const u32 bid = (8 * gain + len - 1) << TOKEN_BITS | token;
        if (atomicMax(&bids.best[slot], bid) == 0) bids.slots[atomicAdd(&bids.count, 1)] = slot;
    }
};
