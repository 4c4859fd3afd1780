// Makes the next draft of the best candidates, sorts it, and saves the last one. The twin of `draft.rs` and `saved.rs`.
#include "strings/build/records.cuh"
#include "strings/build/wide/trainee.cuh"

// The candidates for a part's next draft: the `kept` symbols of this one, and then the listed entries of the counter.
// Before the first draft, those are the single bytes and the sample's tokens.
struct Candidates {
    const Trainee& part;
    const bool are_seeds;
    const u32 kept, count;

    DEVICE explicit Candidates(const Trainee& part)
        : part(part), are_seeds(part.state.symbols == 0), kept(are_seeds ? 256 : part.state.symbols), count(kept + part.state.listed) {}

    DEVICE Counted listed(u32 index) const { return part.counter().entries[part.own<const u32>(part.p.listed)[index - kept]]; }

    DEVICE WideSymbol symbol(u32 index) const {
        if (index < kept) return are_seeds ? WideSymbol{u64(index) << 56, 0, 1, 0} : part.symbols()[index];
        const Counted found = listed(index);
        if (are_seeds) return WideSymbol::of(TextReader(part.draft.coded), token_row(part, found.key));
        return part.symbols()[first_of(found.key)].join(part.symbols()[second_of(found.key)], found.count);
    }

    // The highest gain that is too low for the next draft. All threads must call.
    DEVICE u32 too_low(u32* gains) const {
        if (are_seeds) {
            if (threadIdx.x < kept) gains[threadIdx.x] = ENDLESS_GAIN;
            for_each_value(count - kept, [&](u32 index) { return listed(kept + index).count; }, [&](u32 index, u32 uses) {
                if (uses != 0) gains[kept + index] = uses;
            });
            __syncthreads();
        }
        const auto gain_of = [=](u32 index) { return gains[index]; };
        const u32 least = value_after(MOST_SYMBOLS, count, gain_of);
        if (are_seeds) return least;
        const u32 usual = value_after(USUAL_SYMBOLS, count, gain_of);
        u64 own = 0, further = 0;
        for_each_value(count, gain_of, [&](u32, u32 gain) { own += gain > least && gain <= usual ? gain : 0; });
        group_running_sum(own, further);
        return further * USES_PER_SAVED_BYTE > u64(part.state.uses) * GAIN_SCALE ? least : usual;
    }
};

// Leaves only the cells of the root's children taken, and the bases that no node may have. All threads must call.
DEVICE void clear_room(TrieRoom& room) {
    for (u32 word = threadIdx.x; word < MOST_CELLS / 32; word += MAX_GROUP_THREADS) {
        room.cells[word] = word < 256 / 32 ? ~0u : 0;
        room.bases[word] = word == 0 ? 1 | 1 << LEAF_BASE : word % (256 / 32) == UNUSED_BASE / 32 ? 1u << UNUSED_BASE % 32 : 0;
    }
    if (threadIdx.x == 0) room.nodes = 0, room.stretch_end = 256, room.last_base = LEAF_BASE;
}

// A group for each part picks the symbols of its next draft, and groups them by their first bytes.
extern "C" __global__ void __launch_bounds__(MAX_GROUP_THREADS) pick_symbols(const WideParams p) {
    __shared__ u32 picked[MOST_SYMBOLS];
    __shared__ u32 picked_count;
    __shared__ u32 group_ends[256];
    const Trainee part(p);
    if (!part.is_trained()) return;
    if (threadIdx.x < 256) group_ends[threadIdx.x] = 0;
    if (threadIdx.x == 0) picked_count = 0;
    __syncthreads();
    clear_room(*part.own<TrieRoom>(p.room));
    const Candidates candidates(part);
    u32* gains = part.own<u32>(p.gains);
    const u32 too_low = candidates.too_low(gains);
    for_each_value(candidates.count, [=](u32 index) { return gains[index]; }, [&](u32 index, u32 gain) {
        if (gain > too_low) picked[atomicAdd(&picked_count, 1)] = index;
    });
    __syncthreads();

    const u32 count = picked_count;
    for (u32 place = threadIdx.x; place < count; place += MAX_GROUP_THREADS) {
        atomicAdd(&group_ends[candidates.symbol(picked[place]).byte(0)], 1);
    }
    __syncthreads();
    u32 total = 0;
    const u32 end = group_running_sum(threadIdx.x < 256 ? group_ends[threadIdx.x] : 0, total);
    if (threadIdx.x < 256) part.state.group_ends[threadIdx.x] = group_ends[threadIdx.x] = end;
    __syncthreads();
    for (u32 place = threadIdx.x; place < count; place += MAX_GROUP_THREADS) {
        const WideSymbol symbol = candidates.symbol(picked[place]);
        part.own<WideSymbol>(p.picked)[atomicSub(&group_ends[symbol.byte(0)], 1) - 1] = symbol;
    }
    if (threadIdx.x == 0) part.state.symbols = count, part.state.listed = 0, part.state.turn += part.slots().count;
}

// Finds the place in the draft of the picked symbol at `index`, by counting the smaller ones with the same first byte.
// Counting those that share more bytes with it gives its `Link` in the same way. Returns the nodes of the trie that it
// adds to those of the smaller ones. All lanes must call.
DEVICE u32 sort_symbol(const Trainee& part, u32 index) {
    const WideParams& p = part.p;
    const WideSymbol* picked = part.own<const WideSymbol>(p.picked);
    WideSymbol own = picked[index];
    const u32 first = own.byte(0) == 0 ? 0 : part.state.group_ends[own.byte(0) - 1], end = part.state.group_ends[own.byte(0)];

    // The most bytes that it shares with a smaller symbol, and with one that it starts with.
    u32 smaller = 0, shared = 0, prefix_len = 0;
#pragma unroll 2
    for (u32 place = first + lane_id(); place < end; place += WARP_LANES) {
        const WideSymbol other = picked[place];
        const u32 len = other < own ? own.shared_len(other) : 0;
        smaller += len != 0, shared = max(shared, len), prefix_len = max(prefix_len, len == other.len ? len : 0);
    }
    const auto greater = [](u32 a, u32 b) { return max(a, b); };
    const u32 number = first + warp_sum(smaller);
    shared = warp_reduce(shared, greater), prefix_len = warp_reduce(prefix_len, greater);

    u32 since_parent = 0, since_prefix = 0, below = 0;
#pragma unroll 2
    for (u32 place = first + lane_id(); place < end; place += WARP_LANES) {
        const WideSymbol other = picked[place];
        const u32 len = own.shared_len(other);
        const bool is_smaller = other < own;
        since_parent += is_smaller && len >= shared, since_prefix += is_smaller && len >= prefix_len, below += len > shared;
    }
    since_parent = warp_sum(since_parent), since_prefix = warp_sum(since_prefix), below = warp_sum(below);
    if (!p.is_last) own.count = 0;
    const u32 prefix = own.len == 1 ? NO_SYMBOL : number - since_prefix;
    if (lane_id() == 0) {
        part.symbols()[number] = own;
        part.own<Link>(p.links)[number] = {u16(number + below), u16(number - since_parent), u16(prefix), u8(shared), u8(own.byte(shared))};
    }
    return own.len - shared;
}

// A warp takes one picked symbol at a time.
extern "C" __global__ void __launch_bounds__(GROUP_THREADS) sort_symbols(const WideParams p) {
    const Trainee part(p);
    if (!part.is_trained()) return;
    u32 nodes = 0;
    for (u32 index = part.thread() / WARP_LANES; index < part.state.symbols; index += part.threads() / WARP_LANES) {
        nodes += sort_symbol(part, index);
    }
    if (lane_id() == 0 && nodes != 0) atomicAdd(&part.own<TrieRoom>(p.room)->nodes, nodes);
}

// A key that puts the most used symbols first, and of equals the first in the draft. An unused one has zero. The few
// whose counts are cut off have short codes anyway.
DEVICE u32 rank_key(const WideSymbol* symbols, u32 number) {
    constexpr u32 NUMBERS = 1 << 13;
    static_assert(MOST_SYMBOLS <= NUMBERS, "a key has room for any number");
    const u32 count = min(symbols[number].count, ~0u / NUMBERS);
    return count == 0 ? 0 : count * NUMBERS + (NUMBERS - 1 - number);
}

// Which symbols of a draft have short codes.
struct ShortCodes {
    // Those whose `rank_key` is at least this, how many they are, and how many long codes follow page 0.
    u32 least_key, count, long_count;
};

// Gives short codes to the most used of `count` symbols, as many as the pages of long codes leave. All threads must call.
DEVICE ShortCodes choose_short_codes(const WideSymbol* symbols, u32 count) {
    __shared__ u32 keys[256];
    __shared__ u32 ranked[256];
    __shared__ u32 key_count, most_short;
    __shared__ ShortCodes chosen;
    const u32 thread = threadIdx.x;
    if (thread == 0) key_count = most_short = 0, chosen = {~0u, 0, count - 256};
    const u32 too_low = value_after(255, count, [=](u32 number) { return rank_key(symbols, number); });
    for (u32 number = thread; number < count; number += MAX_GROUP_THREADS) {
        if (rank_key(symbols, number) > too_low) keys[atomicAdd(&key_count, 1)] = rank_key(symbols, number);
    }
    __syncthreads();
    const bool has_key = thread < key_count;
    if (has_key) {
        u32 rank = 0;
#pragma unroll 8
        for (u32 other = 0; other < key_count; other++) rank += keys[other] > keys[thread];
        ranked[rank] = keys[thread];
    }
    __syncthreads();
    // Each thread tries giving short codes to the symbols up to its own. A single byte needs no long code anyway.
    u32 total = 0;
    const bool is_joined = has_key && symbols[~ranked[thread] % (1 << 13)].len > 1;
    const u32 long_count = count - 256 - group_running_sum(u32(is_joined), total);
    if (has_key && thread + 1 + pages_for(long_count) <= 256) atomicMax(&most_short, thread + 1);
    __syncthreads();
    if (thread + 1 == most_short) chosen = {ranked[thread], most_short, long_count};
    __syncthreads();
    return chosen;
}

// A group for each part gives its symbols their codes, writes the table's saved form, and starts the part's job.
extern "C" __global__ void __launch_bounds__(MAX_GROUP_THREADS) save_wide_table(const WideParams p) {
    // The numbers of the symbols in the order that they are saved: those with short codes, and then the others.
    __shared__ u16 order[MOST_SYMBOLS];
    const Trainee part(p);
    if (!part.is_trained()) return;
    const WideSymbol* symbols = part.symbols();
    const u32 count = part.state.symbols;
    const ShortCodes shorts = choose_short_codes(symbols, count);
    const u32 pages = pages_for(shorts.long_count), saved = shorts.count + shorts.long_count;

    // The short codes so far are counted in the low half, and the long ones in the high half.
    u32 coded = 0;
    for (u32 number = threadIdx.x; number < round_up(count, MAX_GROUP_THREADS); number += MAX_GROUP_THREADS) {
        const bool is_short = number < count && rank_key(symbols, number) >= shorts.least_key;
        const bool is_long = number < count && !is_short && symbols[number].len > 1;
        const u32 through = group_running_sum(u32(is_short) | u32(is_long) << 16, coded);
        if (number >= count) continue;
        const u32 place = (is_short ? through & 0xffff : through >> 16) - 1;
        if (is_short || is_long) order[is_short ? place : shorts.count + place] = number;
        const u32 long_code = is_long ? 256 + place : symbols[number].byte(0);
        part.own<u16>(p.codes)[number] = is_short ? pages + place : __byte_perm(long_code, 0, 0x3201);
    }
    __syncthreads();

    u8* body = at<u8>(part.record() + HEADER_LEN);
    if (threadIdx.x == 0) *reinterpret_cast<u32*>(body) = shorts.count | shorts.long_count << 16;
    u32 len = sizeof(u32);
    for (u32 place = threadIdx.x; place < round_up(saved, MAX_GROUP_THREADS); place += MAX_GROUP_THREADS) {
        const WideSymbol symbol = symbols[place < saved ? order[place] : 0];
        const u32 shared = place != 0 && place < saved ? min(symbol.shared_len(symbols[order[place - 1]]), symbol.len - 1) : 0;
        const u32 own = symbol.len - shared, end = group_running_sum(place < saved ? 1 + own : 0, len);
        if (place >= saved) continue;
        body[end - own - 1] = shared << 4 | (own - 1);
        for (u32 byte = shared; byte < symbol.len; byte++) body[end - symbol.len + byte] = symbol.byte(byte);
    }
    const u32 saved_len = finish_record(part.record(), KIND_WIDE_TABLE, len, 0);
    if (threadIdx.x != 0) return;
    Job& job = part.draft.job;
    job.table = part.cells(), job.saved_table = part.record(), job.saved_len = saved_len;
    job.method = WIDE_GREEDY, job.pages = pages;
}
