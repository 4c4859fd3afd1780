// Finds each slot's *challenger*: the string that would gain the most by taking that slot of the table. The twin of
// `train/candidates.rs` in gfsst-codec.
//
// The savings of all strings of one length are summed in hash buckets that hold no keys. A bucket whose sum stands out
// is *hot*, and the last string that fell in it then *bids* for its slot.
#pragma once
#include "train/standing.cuh"

// An array with an item for each slot of a symbol of two or more bytes. Single bytes need no challengers.
template <class T>
struct BySlot {
    T items[SLOTS - FIRST_PAIR_SLOT];

    DEVICE T& operator[](u32 slot) { return items[slot - FIRST_PAIR_SLOT]; }
};

constexpr u32 TOKEN_BITS = 15;
static_assert(MAX_ROUND_CHUNKS * CHUNK_LEN <= 1 << TOKEN_BITS && MAX_ESTIMATE < 1 << (29 - TOKEN_BITS), "a bid fits");

struct Bids {
    // The best bid for each slot. From high bits to low: the gain, the length minus one, and the index of a token that
    // starts with the string.
    alignas(16) BySlot<u32> best;
    // The slots that have a bid, in any order.
    u16 slots[SLOTS - FIRST_PAIR_SLOT];
    u32 count;
};

// The hash buckets. In the arrays that have an item for each length, index 0 is for two bytes.
struct Buckets {
    // Only the low 16 bits are used, so that sums wrap as they do on the CPU.
    alignas(16) i32 sums[MAX_BUCKETS];
    // The string's length in the high half, and the last token that fell in the bucket in the low half. Lengths are
    // taken in rising order, so `atomicMax` replaces an older item, and nothing needs clearing.
    alignas(16) u32 lasts[MAX_BUCKETS];
    // For each length, the total of all buckets and the number of hot ones.
    i32 totals[7];
    u32 hot_counts[7];
};

static_assert(MAX_BUCKETS == 4 * TRAIN_THREADS && MIN_BUCKETS % (4 * WARP_LANES) == 0, "whole warps take four each");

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
    const GreedyParse parse;
    const u32 round;

    // Collects the bids. The buckets and the bids must be zero. All threads must call, and it ends with a barrier.
    DEVICE void find() const {
        fill<true, 0>(2, standing.tally.one_byte_tokens);
#pragma unroll 1
        for (u32 len = 3; len <= 8; len++) {
            len <= 4 ? fill<false, 0>(len, parse.count) : fill<false, 1>(len, parse.count);
        }
        __syncthreads();
        // Few buckets are hot, so they were listed first. Bidding for all lengths together keeps warps full.
        constexpr u32 SHARE = TRAIN_THREADS / 8;
        const u32 len = 2 + threadIdx.x / SHARE, count = len <= 8 ? buckets.hot_counts[len - 2] : 0;
#pragma unroll 1
        for (u32 index = threadIdx.x % SHARE; index < count; index += SHARE) bid(hot_list(len)[index], len);
        __syncthreads();
    }

private:
    // An entry for each of a thread's four buckets: its sum in the high half, and its last token in the low half.
    typedef i32 Entries[4];

    // The hot entries for strings of `len` bytes. Their sums have been turned into estimates of worth.
    DEVICE u32* hot_list(u32 len) const { return parse.hot_lists + (len - 2) * min(parse.count, MAX_BUCKETS); }

    // Sums the savings of the strings of `len` bytes, and lists the hot buckets. `tokens` is how many tokens start such
    // a string, which sets the number of buckets. `HALF` is the 32-bit half of a token's word in which the strings end.
    template <bool IS_PAIR, u32 HALF>
    DEVICE void fill(u32 len, u32 tokens) const {
        const u32 spare_bits = 64 - 8 * len;
        const u64 multiplier = ((MIXING_MULTIPLIER * round + GOLDEN_MULTIPLIER) >> spare_bits | 1) << spare_bits;
        const u32 bucket_bits = 32 - __clz(min(max(tokens + tokens / 2, MIN_BUCKETS), MAX_BUCKETS) - 1);
        const u32 saving_byte = 1 << (len - 1) % 4 * 8;
        const auto add = [&](u32 index, u32 low, u32 high, u32 savings) {
            // The high half of the word times the multiplier, whose low half is zero for up to four bytes.
            u32 hash = low * high_half(multiplier);
            if (HALF == 1) hash += high * low_half(multiplier) + __umulhi(low, low_half(multiplier));
            const u32 bucket = hash >> (32 - bucket_bits);
            atomicAdd(&buckets.sums[bucket], dot_signed_bytes(savings, saving_byte, 0));
            atomicMax(&buckets.lasts[bucket], (len << 16) + index);
        };
        // Tokens come from L2, so each thread issues several loads before it uses any.
        constexpr u32 TURNS = 4;
        TokenRef token = parse.token(threadIdx.x);
#pragma unroll 1
        for (u32 first = threadIdx.x; first < parse.count; first += TURNS * TRAIN_THREADS) {
            u32 low[TURNS] = {}, high[TURNS] = {}, savings[TURNS] = {}, token_len[TURNS] = {};
#pragma unroll
            for (u32 turn = 0; turn < TURNS; turn++, token.move_on()) {
                const u32 index = first + turn * TRAIN_THREADS;
                if (index >= parse.count) continue;
                low[turn] = token.word_half(0);
                if (HALF == 1) high[turn] = token.word_half(1);
                savings[turn] = token.savings_half(HALF);
                token_len[turn] = IS_PAIR ? parse.lens[index] : 1;
            }
#pragma unroll
            for (u32 turn = 0; turn < TURNS; turn++) {
                if (token_len[turn] == 1) add(first + turn * TRAIN_THREADS, low[turn], high[turn], savings[turn]);
            }
        }
        __syncthreads();
        const bool scans = 4 * threadIdx.x < 1 << bucket_bits;
        Entries entries;
        if (scans) add_up(buckets.totals[len - 2], take_entries(entries));
        __syncthreads();
        if (scans) list_hot(len, bucket_bits, entries);
    }

    // Empties this thread's buckets into `entries`, and returns the total of their sums.
    DEVICE i32 take_entries(Entries& entries) const {
        uint4& stored = reinterpret_cast<uint4*>(buckets.sums)[threadIdx.x];
        const uint4 sums = stored, lasts = reinterpret_cast<uint4*>(buckets.lasts)[threadIdx.x];
        stored = make_uint4(0, 0, 0, 0);
        entries[0] = __byte_perm(lasts.x, sums.x, 0x5410);
        entries[1] = __byte_perm(lasts.y, sums.y, 0x5410);
        entries[2] = __byte_perm(lasts.z, sums.z, 0x5410);
        entries[3] = __byte_perm(lasts.w, sums.w, 0x5410);
        return (entries[0] >> 16) + (entries[1] >> 16) + (entries[2] >> 16) + (entries[3] >> 16);
    }

    DEVICE void list_hot(u32 len, u32 bucket_bits, const Entries& entries) const {
        const RoundText& text = standing.text;
        const u32 total = max(buckets.totals[len - 2], 0);
        const i32 overhead = (3 * total >> (bucket_bits + 1)) + text.price(len) + text.doubt(1);
        const i32 threshold = overhead + max(standing.bar, text.doubt(3 * total / parse.count));
        const i32 limit = min(threshold, 0x7fff) << 16 | 0xffff;
        const u32 count = (entries[0] > limit) + (entries[1] > limit) + (entries[2] > limit) + (entries[3] > limit);
        if (count == 0) return;
        u32* next = hot_list(len) + atomicAdd(&buckets.hot_counts[len - 2], count);
#pragma unroll
        for (u32 index = 0; index < 4; index++) {
            if (entries[index] > limit) *next++ = entries[index] - (overhead << 16);
        }
    }

    DEVICE void bid(u32 entry, u32 len) const {
        const Draft& draft = standing.draft;
        const u32 token = u16(entry);
        const u64 word = parse.token(token).word();
        const u32 slot = len == 2 ? draft.pair_slot(word) : long_slot(word);
        const Symbol holder = draft.symbol(draft.holder(slot));
        const i32 gain = min(i32(entry >> 16) - standing.loss(slot), i32(MAX_ESTIMATE));
        const bool is_holder = (holder.len == len) & (holder.top == Symbol::starting(word, len).top);
        if ((gain <= 0) | is_holder | has_byte(word, len, standing.text.sample.separator)) return;
        const u32 bid = (8 * gain + len - 1) << TOKEN_BITS | token;
        if (atomicMax(&bids.best[slot], bid) == 0) bids.slots[atomicAdd(&bids.count, 1)] = slot;
    }
};
