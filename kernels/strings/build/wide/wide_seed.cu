// Makes the first draft of a wide table, by merging the tokens of a sample. The twin of `seed.rs`.
#include "strings/build/wide/trainee.cuh"

// A token is its place in its slot, shifted past these flags. They say what starts there.
constexpr u32 PIECE = 1, WORD = 2, CHARACTER = 4, FLAG_BITS = 3;

DEVICE bool is_in_word(u32 byte) { return byte - '0' < 10 || (byte | 0x20) - 'a' < 26 || byte >= 0x80; }

DEVICE u32 joined_hash(u32 first, u32 second) {
    const u32 mixed = (first ^ 0x100) * 0x85EBCA6Bu;
    return (__funnelshift_l(mixed, mixed, 15) ^ second) * 0x9E3779B1u;
}

// The tokens of a slot, in shared memory. One more marks the end.
struct Tokens {
    u16 starts[SLOT_ROOM];
    u32 hashes[SLOT_ROOM];

    DEVICE u32 place(u32 token) const { return starts[token] >> FLAG_BITS; }

    // The count in `round` of the pair that ends with `token`, which must have a neighbour on each side. It is null if
    // the two may not be merged.
    DEVICE u32* pair_count(const Trainee& part, u32 round, u32 bucket_bits, u32 token) const {
        const u32 barred = PIECE | (round < CHARACTER_ROUNDS ? CHARACTER : 0) | (WORD & ~starts[token + 1]);
        if ((starts[token] & barred) != 0 || place(token + 1) - place(token - 1) > MAX_WIDE_LEN) return nullptr;
        const u32 bucket = joined_hash(hashes[token - 1], hashes[token]) >> (32 - bucket_bits);
        return at<u32>(part.p.buckets) + (part.place * MERGE_ROUNDS + round) * part.p.bucket_len + bucket;
    }
};

DEVICE u32 bucket_bits(const SampleSlots& slots) { return 32 - __clz(slots.count * SLOT_BUCKETS - 1); }

// Counts the pairs among `count` tokens for `round`, and keeps the tokens until then. All threads of the group must call.
DEVICE void count_pairs(const Trainee& part, const Tokens& tokens, u32 count, u32 round) {
    MergedSlot& kept = part.own<MergedSlot>(part.p.slots)[part.group];
    const u32 bits = bucket_bits(part.slots());
    if (threadIdx.x == 0) kept.count = count;
    for (u32 token = threadIdx.x; token <= count; token += GROUP_THREADS) {
        kept.starts[token] = tokens.starts[token], kept.hashes[token] = tokens.hashes[token];
        u32* pairs = token != 0 && token != count ? tokens.pair_count(part, round, bits, token) : nullptr;
        if (pairs != nullptr) atomicAdd(pairs, 1);
    }
}

// A group for each slot of the sample makes a token of each byte.
extern "C" __global__ void __launch_bounds__(GROUP_THREADS) start_merging(const WideParams p) {
    __shared__ SlotText text;
    __shared__ Tokens tokens;
    const Trainee part(p);
    if (!part.is_trained() || part.group >= part.slots().count) return;
    const TextReader reader(part.draft.coded);
    text.load(reader, part.slots(), part.group);
    if (threadIdx.x == 0) part.own<MergedSlot>(p.slots)[part.group].address = reader.begin + text.edges[0];
    for (u32 place = threadIdx.x; place <= text.len(); place += GROUP_THREADS) {
        const u32 byte = text.byte(place);
        u32 flags = PIECE;
        if (!text.starts_piece(place)) {
            flags = (!is_in_word(text.byte(place - 1)) && is_in_word(byte) ? WORD : 0) | (byte >= 0xC0 ? CHARACTER : 0);
        }
        tokens.starts[place] = place << FLAG_BITS | flags, tokens.hashes[place] = byte;
    }
    __syncthreads();
    count_pairs(part, tokens, text.len(), 0);
}

// Counts the distinct tokens of more than one byte, and lists each once. All threads of the group must call.
DEVICE void count_tokens(const Trainee& part, const Tokens& tokens, u32 count) {
    const TextReader text(part.draft.coded);
    for (u32 token = threadIdx.x; token < count; token += GROUP_THREADS) {
        const u32 len = tokens.place(token + 1) - tokens.place(token), key = token_key(part.group, tokens.place(token), len);
        if (len == 1) continue;
        const WideSymbol own = WideSymbol::of(text, token_row(part, key));
        const u64 hash = scramble(part.p.seeds, own.high, len) + scramble(part.p.seeds, own.low, 0);
        const auto is_same = [&](u32 found) {
            const WideSymbol other = WideSymbol::of(text, token_row(part, found));
            return other.high == own.high && other.low == own.low && other.len == len;
        };
        u32 entry;
        if (part.counter().add(key, low_half(hash), entry, is_same) == 0) part.list(entry);
    }
}

// Whether `token` is merged with the one before, given a bit for each that may be. In a run of such tokens every other
// one is, since a token that has just grown is not merged again.
DEVICE bool is_merged(const u32* wanted, u32 token) {
    u32 word = token / 32, gaps = ~wanted[word] & ~0u >> (31 - token % 32);
    // The first token has no neighbour before it, which ends the search.
    while (gaps == 0) gaps = ~wanted[--word];
    return (token - (32 * word + 31 - __clz(gaps))) % 2 == 1;
}

// A group for each slot merges its tokens by the counts of `p.round`, and makes the counts for the next step.
extern "C" __global__ void __launch_bounds__(GROUP_THREADS) merge_tokens(const WideParams p) {
    __shared__ Tokens old, merged;
    __shared__ u32 counts[SLOT_ROOM + 1];
    __shared__ u32 wanted[SLOT_ROOM / 32 + 1];
    const Trainee part(p);
    if (!part.is_trained() || part.group >= part.slots().count) return;
    const MergedSlot& kept = part.own<const MergedSlot>(p.slots)[part.group];
    const u32 count = kept.count, end = round_up(count + 1, GROUP_THREADS), bits = bucket_bits(part.slots());
#pragma unroll 4
    for (u32 token = threadIdx.x; token <= count; token += GROUP_THREADS) {
        old.starts[token] = kept.starts[token], old.hashes[token] = kept.hashes[token];
    }
    __syncthreads();
    for (u32 token = threadIdx.x; token <= count; token += GROUP_THREADS) {
        const u32* pairs = token != 0 && token != count ? old.pair_count(part, p.round, bits, token) : nullptr;
        counts[token] = pairs != nullptr ? *pairs : 0;
    }
    __syncthreads();
    for (u32 token = threadIdx.x; token < end; token += GROUP_THREADS) {
        const u32 own = token < count ? counts[token] : 0;
        const u32 lanes = __ballot_sync(ALL_LANES, own >= LEAST_PAIR_COUNT && 2 * own >= max(counts[token - 1], counts[token + 1]));
        if (lane_id() == 0) wanted[token / 32] = lanes;
    }
    __syncthreads();
    u32 left = 0;
    for (u32 token = threadIdx.x; token < end; token += GROUP_THREADS) {
        const bool stays = token <= count && !is_merged(wanted, token);
        const u32 place = group_running_sum(u32(stays), left) - 1;
        if (!stays) continue;
        const bool grows = token < count && is_merged(wanted, token + 1);
        merged.starts[place] = old.starts[token];
        merged.hashes[place] = grows ? joined_hash(old.hashes[token], old.hashes[token + 1]) : old.hashes[token];
    }
    __syncthreads();
    if (p.round + 1 < MERGE_ROUNDS) {
        count_pairs(part, merged, left - 1, p.round + 1);
    } else {
        count_tokens(part, merged, left - 1);
    }
}
