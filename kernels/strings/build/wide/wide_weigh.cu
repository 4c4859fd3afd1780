// Counts a draft's symbols and their pairs in a fresh sample, and finds what each of them gains.
// The twin of `census.rs`, `prices.rs` and the weighing in `mod.rs`.
#include "strings/build/wide/trainee.cuh"

DEVICE u32 pair_hash(const WideParams& p, u32 key) { return scramble(p.seeds, key, 0); }

// A group for each slot of the sample. It lists the pairs that occur more than once.
extern "C" __global__ void __launch_bounds__(GROUP_THREADS) count_symbols(const WideParams p) {
    __shared__ SlotParse parse;
    const Trainee part(p);
    if (!part.is_trained() || part.group >= part.slots().count) return;
    parse.text.load(TextReader(part.draft.coded), part.slots(), part.state.turn + part.group);
    parse.run_wide(part.trie(), [&](u32 place) {
        atomicAdd(&part.symbols()[parse.tags[place]].count, 1);
        const u32 next = place + parse.lens[place];
        if (parse.text.starts_piece(next)) return;
        const u32 key = pair_key(parse.tags[place], parse.tags[next]);
        u32 entry;
        if (part.counter().add(key, pair_hash(p, key), entry, [=](u32 found) { return found == key; }) != 1) return;
        part.own<i32>(p.harms)[entry] = 0;
        part.list(entry);
    });
}

// A group for each part finds what the prices need to know of all counts.
extern "C" __global__ void __launch_bounds__(MAX_GROUP_THREADS) price_codes(const WideParams p) {
    const Trainee part(p);
    if (!part.is_trained()) return;
    const WideSymbol* symbols = part.symbols();
    const u32 count = part.state.symbols;
    u32 own = 0, uses = 0;
#pragma unroll 4
    for (u32 number = threadIdx.x; number < count; number += MAX_GROUP_THREADS) own += symbols[number].count;
    group_running_sum(own, uses);
    const u32 short_count = value_after(256 - pages_for(count - 256), count, [=](u32 number) { return symbols[number].count; });
    if (threadIdx.x == 0) part.state.uses = uses, part.state.short_count = short_count;
}

// A thread for each listed pair charges its harm to the pairs of the same first symbol with each prefix of the second.
extern "C" __global__ void __launch_bounds__(GROUP_THREADS) charge_pairs(const WideParams p) {
    const Trainee part(p);
    if (!part.is_trained()) return;
    const Counter pairs = part.counter();
    const auto code_len = [&](u32 number) { return 1 + i32(part.symbols()[number].count < part.state.short_count); };
    for (u32 index = part.thread(); index < part.state.listed; index += part.threads()) {
        const Counted pair = pairs.entries[part.own<const u32>(p.listed)[index]];
        const u32 first = first_of(pair.key);
        const i32 lost = 2 - code_len(first) - code_len(second_of(pair.key));
        for (u32 prefix = second_of(pair.key); (prefix = part.own<const Link>(p.links)[prefix].prefix) != NO_SYMBOL;) {
            const u32 key = pair_key(first, prefix);
            u32 entry = pairs.home_of(pair_hash(p, key));
            while (pairs.entries[entry].key != key && pairs.entries[entry].key != 0) entry = pairs.after(entry);
            if (pairs.entries[entry].count > 1) atomicAdd(&part.own<i32>(p.harms)[entry], i32(pair.count) * (lost + code_len(prefix)));
        }
    }
}

// The costs of codes and symbols under a draft, in bytes of the sample's codes times `GAIN_SCALE`.
struct Prices {
    static constexpr i64 SCALE = GAIN_SCALE;
    const i64 short_code, bonus, table_byte;

    DEVICE explicit Prices(const Trainee& part)
        : short_code(SCALE * part.state.short_count), bonus(part.p.bonus),
          table_byte(GAIN_SCALE * part.slots().nominal_len() / max(part.draft.coded.len, 1u)) {}

    DEVICE i64 code_cost(i64 uses) const { return uses + min(uses, short_code) + i64(u64(uses * bonus) / GAIN_SCALE); }

    DEVICE i64 cost_change(u32 count, i64 more) const { return code_cost(max(SCALE * count + more, 0ll)) - code_cost(SCALE * count); }

    DEVICE i64 table_cost(u32 len) const { return (table_byte * (10 + len) >> 2) + (short_code >> 8); }

    static DEVICE u32 capped(i64 gain) { return min(max(gain, 0ll), i64(MOST_GAIN)); }

    DEVICE u32 weigh_symbol(const Trainee& part, const WideSymbol symbol) const {
        if (symbol.len == 1) return ENDLESS_GAIN;
        if (symbol.count == 0) return 0;
        const i64 uses = SCALE * symbol.count;
        i64 gain = -code_cost(uses) - table_cost(symbol.len);
        for (u32 from = 0; from < symbol.len;) {
            const Match piece = part.trie().longest(symbol.len - max(from, 1u), [&](u32 at) { return symbol.byte(from + at); });
            gain += cost_change(part.symbols()[piece.tag].count, uses);
            from += piece.len;
        }
        return capped(uses >= short_code && uses > table_cost(symbol.len) ? max(gain, uses / 4) : gain);
    }

    DEVICE u32 weigh_pair(const WideSymbol& first, const WideSymbol& second, u32 count, i32 harm) const {
        if (first.len + second.len > MAX_WIDE_LEN) return 0;
        const i64 uses = SCALE * count - (SCALE - table_byte) * 3 / 2;
        const i64 saved = -cost_change(first.count, -uses) - cost_change(second.count, -uses);
        const i64 gain = saved - SCALE * harm - code_cost(uses) - table_cost(first.len + second.len);
        return capped(gain - (gain >> 2));
    }
};

// A thread for each candidate: the draft's symbols, and then the listed pairs. One that does not pay gains zero.
extern "C" __global__ void __launch_bounds__(GROUP_THREADS) weigh_candidates(const WideParams p) {
    const Trainee part(p);
    if (!part.is_trained()) return;
    const Prices prices(part);
    const WideSymbol* symbols = part.symbols();
    const u32 kept = part.state.symbols;
    for (u32 index = part.thread(); index < kept + part.state.listed; index += part.threads()) {
        u32& gain = part.own<u32>(p.gains)[index];
        if (index < kept) {
            gain = prices.weigh_symbol(part, symbols[index]);
            continue;
        }
        const u32 entry = part.own<const u32>(p.listed)[index - kept];
        const Counted pair = part.counter().entries[entry];
        gain = prices.weigh_pair(symbols[first_of(pair.key)], symbols[second_of(pair.key)], pair.count, part.own<const i32>(p.harms)[entry]);
    }
}
