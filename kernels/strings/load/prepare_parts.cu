// Makes a column ready to be read, with one group for each part. The group lists the part in device memory, expands
// its saved table into the form that kernels read, and tells the host how uneven its values are.
//
// The saved tables and the layout have been checked, so nothing here checks them again.
#include "common/group.cuh"
#include "strings/load/layout.cuh"
#include "strings/packing.cuh"

DEVICE void store_entry(const PagedTable& table, u32 entry, u64 symbol, u32 len) {
    at<uint4>(table.symbols)[entry] = make_uint4(low_half(symbol), high_half(symbol), 0, 0);
    at<u8>(table.lens)[entry] = len;
}

// Empties every entry but those that stand for one literal byte. All threads must call.
DEVICE void fill_literals(const PagedTable& table) {
    const u32 literal_page = table.pages == 0 ? 0 : 1;
    for (u32 entry = threadIdx.x; entry < 256 * (table.pages + 1); entry += blockDim.x) {
        const bool is_literal = entry / 256 == literal_page;
        store_entry(table, entry, is_literal ? entry % 256 ^ table.flip : 0, is_literal);
    }
    __syncthreads();
}

// A saved FSST table has the lengths of its symbols, and then their bytes. All threads must call.
DEVICE void expand_fsst_table(const Part& part) {
    constexpr u32 SYMBOL_COUNT_WORD = 3;
    const u8* lens = at<const u8>(part.data + HEADER_LEN);
    const u32 count = stored<u32>(part, 0, SYMBOL_COUNT_WORD), code = threadIdx.x;
    const u32 len = code < count ? lens[code] : 0;
    u32 start = count;
    const u32 end = group_running_sum(len, start);
    u64 symbol = 0;
    for (u32 byte = 0; byte < len; byte++) symbol |= u64(lens[end - len + byte]) << 8 * byte;
    if (code < ESCAPE) store_entry(part.table, code ^ part.table.flip, symbol, code < count ? len : UNKNOWN_ENTRY_LEN);
}

// A saved wide table is a list of symbols of different lengths, each of which shares a prefix with the one before.
// To read it in parallel, the list is cut into *stretches* of equal length, and each gets a team of threads.
constexpr u32 MAX_SAVED_SYMBOL_LEN = 1 + MAX_WIDE_LEN;
constexpr u32 STRETCHES = MAX_GROUP_THREADS / MAX_SAVED_SYMBOL_LEN;

// A place in the list: the byte at which a symbol starts, and how many symbols come before it.
struct ListPlace {
    u32 byte, symbol;
};

// Calls `visit(symbol, shared, len, own bytes)` for the symbols from `place` that start before `end.byte` and are
// numbered below `end.symbol`. Returns the place after them.
template <class Visit>
DEVICE ListPlace walk_symbols(const u8* list, ListPlace place, ListPlace end, Visit visit) {
    for (; place.byte < end.byte && place.symbol < end.symbol; place.symbol++) {
        const u32 lens = __ldg(list + place.byte), shared = lens / 16, own = lens % 16 + 1;
        visit(place.symbol, shared, shared + own, list + place.byte + 1);
        place.byte += 1 + own;
    }
    return place;
}

// All threads must call.
DEVICE void expand_wide_table(const Part& part) {
    constexpr u32 LIST_START = HEADER_LEN + 4, NO_BYTE = 256;
    __shared__ ListPlace exits[STRETCHES][MAX_SAVED_SYMBOL_LEN], starts[STRETCHES];
    __shared__ u16 last_bytes[STRETCHES][MAX_SAVED_SYMBOL_LEN];
    const u8* list = at<const u8>(part.data + LIST_START);
    const u32 counts = stored<u32>(part, HEADER_LEN, 0), shorts = counts & 0xffff, symbols = shorts + (counts >> 16);
    const u32 list_len = part.table_len - LIST_START, stretch_len = divide_up(list_len, STRETCHES);
    const u32 stretch = threadIdx.x / MAX_SAVED_SYMBOL_LEN, member = threadIdx.x % MAX_SAVED_SYMBOL_LEN;
    const bool has_stretch = stretch < STRETCHES;
    const ListPlace end = {min((stretch + 1) * stretch_len, list_len), symbols};

    // Each member of a team tries one of the bytes at which its stretch's first symbol could start. One thread then
    // follows the true starts from stretch to stretch.
    if (has_stretch)
        exits[stretch][member] =
            walk_symbols(list, {stretch * stretch_len + member, 0}, end, [](u32, u32, u32, const u8*) {});
    __syncthreads();
    if (threadIdx.x == 0) {
        ListPlace place = {0, 0};
        for (u32 next = 0; next < STRETCHES; next++) {
            starts[next] = place;
            if (place.byte >= list_len || place.symbol >= symbols) continue;
            const ListPlace exit = exits[next][place.byte - next * stretch_len];
            place = {exit.byte, place.symbol + exit.symbol};
        }
    }
    __syncthreads();

    // From here on, each member follows one byte of the symbols. It finds what its stretch leaves there, and then
    // goes through the stretch again, starting with what the earlier stretches have left.
    u32 byte = NO_BYTE;
    const auto follow = [&](u32, u32 shared, u32 len, const u8* own) {
        if (member >= shared && member < len) byte = __ldg(own + member - shared);
    };
    if (has_stretch) {
        walk_symbols(list, starts[stretch], end, follow);
        last_bytes[stretch][member] = byte;
    }
    __syncthreads();
    if (!has_stretch) return;
    byte = NO_BYTE;
    for (u32 earlier = stretch; earlier > 0 && byte == NO_BYTE; earlier--) byte = last_bytes[earlier - 1][member];
    const PagedTable table = part.table;
    walk_symbols(list, starts[stretch], end, [&](u32 symbol, u32 shared, u32 len, const u8* own) {
        follow(symbol, shared, len, own);
        const u32 entry = symbol < shorts ? table.pages + symbol : 512 + symbol - shorts;
        if (member < len) at<u8>(table.symbols)[entry * MAX_WIDE_LEN + member] = byte;
        if (member == MAX_WIDE_LEN) at<u8>(table.lens)[entry] = len;
    });
}

// Works out the recipe of each position of a packing's pattern. All threads must call.
DEVICE void expand_packing(const Part& part) {
    const Packing packing(part);
    const u8 *alphabets = at<const u8>(packing.prefix_address()) + packing.prefix_len,
             *positions = alphabets + packing.alphabets_len;
    const auto radix = [=](u32 position) { return positions[2 * position + 1] % STARTS_FIELD + 1; };
    const auto starts_field = [=](u32 position) { return positions[2 * position + 1] >= STARTS_FIELD; };
    const u32 position = threadIdx.x;
    u32 weight = 1, combinations = 1, next = position;
    if (position < packing.pattern_len) {
        for (u32 earlier = position; !starts_field(earlier);) weight *= radix(--earlier);
        for (combinations = weight; next == position || (next < packing.pattern_len && !starts_field(next)); next++)
            combinations *= radix(next);
    }
    const u32 width = 32 - __clz(combinations - 1);
    u32 pattern_bits = 0;
    const u32 field_end =
        group_running_sum(position < packing.pattern_len && starts_field(position) ? width : 0, pattern_bits);
    if (position < packing.alphabets_len) at<u8>(part.table.lens)[position] = alphabets[position];
    if (position >= packing.pattern_len) return;
    ExpandedPacking& expanded = *at<ExpandedPacking>(part.table.symbols);
    expanded.recipes[position] = {u16(field_end - width), u8(FIELD_BITS - width), positions[2 * position], u16(weight),
                                  u16(radix(position))};
    if (position == 0) expanded.pattern_bits = pattern_bits;
}

// The bounds that hold for the values from `first` on, which are a group, or a block of edits.
DEVICE Unevenness unevenness_at(const Part& part, u32 first) {
    const u32 stripe = first >> part.stripe_log,
              stripe_len = start_of_stripe(part, stripe + 1) - start_of_stripe(part, stripe);
    // Where values have no codes of their own, their bytes count as if they had shrunk to a quarter.
    if (part.codec == EDITS_CODEC) {
        const u32 codes = first_code_of_stripe(part, stripe + 1) - first_code_of_stripe(part, stripe);
        return {codes, stripe_len / 4, stripe_len + max_scripts_len(1u << part.stripe_log, stripe_len), 0, stripe_len};
    }
    const LengthGroup group(lengths_of(part), first);
    const u32 codes = first_code_of_stripe(part, stripe + 1) - group.start,
              longest = min(group.least + (1ull << group.width), u64(codes));
    if (part.codec == PACKED_CODEC) {
        const u32 len = part.misfit_count != 0 ? stripe_len : min(Packing(part).value_len(longest), u64(stripe_len));
        return {0, len / 4, len, stripe_len};
    }
    return {codes, longest, u32(min(u64(longest) * MAX_WIDE_LEN, u64(stripe_len))), 0};
}

// All threads must call, and the first gets the result.
DEVICE Unevenness measure_unevenness(const Part& part) {
    __shared__ Unevenness most;
    if (threadIdx.x == 0) most = {};
    __syncthreads();
    const u32 step = min(GROUP_VALUES, 1u << part.stripe_log);
    const auto raise = [](volatile u32& bound, u32 own) {
        if (own > bound) atomicMax(const_cast<u32*>(&bound), own);
    };
    for (u32 first = threadIdx.x * step; first < part.values; first += blockDim.x * step) {
        const Unevenness own = unevenness_at(part, first);
        raise(most.longest_stripe, own.longest_stripe);
        raise(most.longest_value, own.longest_value);
        raise(most.slot_len, own.slot_len);
        raise(most.longest_unpacked, own.longest_unpacked);
        raise(most.longest_block, own.longest_block);
    }
    __syncthreads();
    return most;
}

// The last group has the sentinel, which is only listed.
extern "C" __global__ void __launch_bounds__(MAX_GROUP_THREADS) prepare_parts(const PrepareParams p) {
    __shared__ Part part;
    if (threadIdx.x < sizeof(Part) / sizeof(u64)) {
        const u32 word = blockIdx.x * (sizeof(Part) / sizeof(u64)) + threadIdx.x;
        reinterpret_cast<u64*>(&part)[threadIdx.x] = at<u64>(p.parts)[word] = at<const u64>(p.host_parts)[word];
    }
    __syncthreads();
    if (blockIdx.x == gridDim.x - 1) return;
    const Unevenness unevenness = measure_unevenness(part);
    if (threadIdx.x == 0) at<Unevenness>(p.unevenness)[blockIdx.x] = unevenness;
    if (!part.owns_table) return;
    if (part.codec == PACKED_CODEC) return expand_packing(part);
    fill_literals(part.table);
    if (part.table.flip == ESCAPE) {
        expand_fsst_table(part);
    } else if (part.table.pages != 0) {
        expand_wide_table(part);
    }
}
