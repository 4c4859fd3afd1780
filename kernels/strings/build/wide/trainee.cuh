// What the kernels that train wide tables share. They are the twins of gfsst-codec's `wide/train/`, which explains the
// method, and use its names. Each launch takes one step for several parts.
#pragma once
#include "strings/build/slots.cuh"
#include "strings/build/wide/layout.cuh"

// The gain of a single byte, which every table keeps.
constexpr u32 ENDLESS_GAIN = ~0u;

// The base of every node of a trie that has no children.
constexpr u32 LEAF_BASE = 1;

// One to sixteen bytes, with their uses in the last sample.
struct __align__(8) WideSymbol {
    // The bytes from the top down, and then zeros, so that symbols sort as these numbers and their lengths do.
    u64 high, low;
    u32 len, count;

    static DEVICE u64 reversed(u64 word) {
        return join_halves(__byte_perm(high_half(word), 0, 0x0123), __byte_perm(low_half(word), 0, 0x0123));
    }

    // The bytes of `row`, of which there are one to sixteen.
    static DEVICE WideSymbol of(const TextReader& text, Row row) {
        return {reversed(text.word(row, 0)), row.len > 8 ? reversed(text.word(row, 8)) : 0, row.len, 0};
    }

    DEVICE u32 byte(u32 index) const { return u8((index < 8 ? high : low) >> (56 - index % 8 * 8)); }

    // This symbol and then `next`, which must fit.
    DEVICE WideSymbol join(const WideSymbol& next, u32 count) const {
        const u32 shift = len % 8 * 8;
        if (len >= 8) return {high, low | next.high >> shift, len + next.len, count};
        return {high | next.high >> shift, next.high << (64 - shift) | next.low >> shift, len + next.len, count};
    }

    // How many first bytes are the same in both.
    DEVICE u32 shared_len(const WideSymbol& other) const {
        const u32 bits = high != other.high ? __clzll(high ^ other.high) : 64 + __clzll(low ^ other.low);
        return min(bits / 8, min(len, other.len));
    }

    DEVICE bool operator<(const WideSymbol& other) const {
        return high != other.high ? high < other.high : low != other.low ? low < other.low : len < other.len;
    }
};
static_assert(sizeof(WideSymbol) == WIDE_SYMBOL_LEN, "the host sizes the scratch");

DEVICE u32 pages_for(u32 long_symbols) { return 1 + divide_up(long_symbols, 256); }

// Counts keys exactly, by open addressing. It starts as zeros, and has more entries than there can be keys.
struct Counter {
    Counted* const entries;
    const u32 len;

    DEVICE u32 home_of(u32 hash) const { return __umulhi(hash * 0x9E3779B1u, len); }
    DEVICE u32 after(u32 entry) const { return entry + 1 == len ? 0 : entry + 1; }

    // Counts `key`, which is not zero, and returns its earlier count. It goes in the first `entry` from the home of
    // `hash` that is free, or whose key `is_same`.
    template <class IsSame>
    DEVICE u32 add(u32 key, u32 hash, u32& entry, IsSame is_same) const {
        for (entry = home_of(hash);; entry = after(entry)) {
            const u32 found = atomicCAS(&entries[entry].key, 0u, key);
            if (found == 0 || is_same(found)) return atomicAdd(&entries[entry].count, 1);
        }
    }
};

// The part that this thread block works on, and its scratch.
struct Trainee {
    const WideParams& p;
    // Its place among the parts of this launch, and this group's place among those of the part.
    const u32 place, group;
    Draft& draft;
    Training& state;

    DEVICE explicit Trainee(const WideParams& p)
        : p(p), place(blockIdx.x / p.groups), group(blockIdx.x % p.groups), draft(at<Draft>(p.drafts)[place]),
          state(at<Training>(p.states)[place]) {}

    DEVICE bool is_trained() const { return draft.stage == STAGE_WIDE || (draft.stage == STAGE_OPEN && draft.tries_wide); }

    // This thread among those of the part, and their number.
    DEVICE u32 thread() const { return group * blockDim.x + threadIdx.x; }
    DEVICE u32 threads() const { return p.groups * blockDim.x; }

    // The sample of this step. Its first turn is `state.turn`.
    DEVICE SampleSlots slots() const {
        return {draft.coded.len, divide_up(min(max(draft.effort_len, LEAST_SAMPLED_LEN), MOST_SAMPLED_LEN), SHARES) * p.shares};
    }

    // The part's own copy of an array of the scratch.
    template <class T>
    DEVICE T* own(u64 array) const { return at<T>(array + place * p.scratch_len); }

    // The draft, in order.
    DEVICE WideSymbol* symbols() const { return own<WideSymbol>(p.symbols); }

    DEVICE Counter counter() const { return {at<Counted>(p.counted) + u64(place) * p.counted_len, p.counted_len}; }

    // Adds an entry of the counter to those that may become symbols.
    DEVICE void list(u32 entry) const { own<u32>(p.listed)[atomicAdd(&state.listed, 1)] = entry; }

    // The address of the part's trie, and that of its table's saved form.
    DEVICE u64 cells() const { return p.tables + u64(place) * WIDE_TABLE_LEN; }
    DEVICE u64 record() const { return cells() + MOST_CELLS * sizeof(TrieCell); }

    DEVICE GlobalTrie trie() const { return {at<const uint2>(cells())}; }
};

// The key of a token in the counter, and the bytes that it stands for. Each slot of the seed has an address.
DEVICE u32 token_key(u32 slot, u32 place, u32 len) { return (slot * SLOT_ROOM + place) * MAX_WIDE_LEN + len; }

DEVICE Row token_row(const Trainee& part, u32 key) {
    const u32 place = (key - 1) / MAX_WIDE_LEN;
    return {part.own<const MergedSlot>(part.p.slots)[place / SLOT_ROOM].address + place % SLOT_ROOM, (key - 1) % MAX_WIDE_LEN + 1};
}

// The key of a pair of symbols in the counter, by their numbers.
DEVICE u32 pair_key(u32 first, u32 second) { return (first + 1) << 16 | second; }
DEVICE u32 first_of(u32 key) { return (key >> 16) - 1; }
DEVICE u32 second_of(u32 key) { return key & 0xffff; }

// Calls `visit(index, value_of(index))` for this thread's share of `count` indices, and with a value of zero for a few
// more. Several values are loaded before the first is used, so that their loads overlap. All `MAX_GROUP_THREADS` threads
// must call.
template <class ValueOf, class Visit>
DEVICE void for_each_value(u32 count, ValueOf value_of, Visit visit) {
    constexpr u32 LOADS = 8;
#pragma unroll 1
    for (u32 first = threadIdx.x; first < count; first += LOADS * MAX_GROUP_THREADS) {
        u32 values[LOADS];
#pragma unroll
        for (u32 turn = 0; turn < LOADS; turn++) values[turn] = value_of(min(first + turn * MAX_GROUP_THREADS, count - 1));
#pragma unroll
        for (u32 turn = 0; turn < LOADS; turn++) {
            const u32 index = first + turn * MAX_GROUP_THREADS;
            visit(index, index < count ? values[turn] : 0);
        }
    }
}

// The value that follows the `rank` greatest among `count`, which `value_of` gives by index, or zero if there is none.
// All `MAX_GROUP_THREADS` threads must call, and all get the result.
//
// It finds eleven bits at a time, from a histogram of the values that have the bits found so far. Most have a digit of
// zero at first. Those are not counted, since their atomics would queue up, and they are what is left in the end.
template <class ValueOf>
DEVICE u32 value_after(u32 rank, u32 count, ValueOf value_of) {
    constexpr u32 DIGIT_BITS = 11, DIGITS = 1 << DIGIT_BITS;
    static_assert(DIGITS == 2 * MAX_GROUP_THREADS, "a thread has two digits");
    __shared__ u32 histogram[DIGITS];
    __shared__ u32 found[2];
    if (count <= rank) return 0;
    u32 value = 0;
#pragma unroll 1
    for (i32 shift = 2 * DIGIT_BITS; shift >= 0; shift -= DIGIT_BITS) {
        const u32 digit = DIGITS - 1 - 2 * threadIdx.x;
        histogram[digit] = histogram[digit - 1] = 0;
        __syncthreads();
        for_each_value(count, value_of, [&](u32, u32 other) {
            const u32 own = (other ^ value) >> shift;
            if (own != 0 && own < DIGITS) atomicAdd(&histogram[own], 1);
        });
        __syncthreads();
        const u32 upper = histogram[digit], both = upper + histogram[digit - 1];
        u32 total = 0;
        const u32 before = group_running_sum(both, total) - both;
        if (before <= rank && (rank < before + both || digit == 1)) {
            const bool is_upper = rank < before + upper;
            found[0] = is_upper ? digit : digit - 1, found[1] = is_upper ? before : before + upper;
        }
        __syncthreads();
        value |= found[0] << shift, rank -= found[1];
    }
    return value;
}
