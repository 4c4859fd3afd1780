// Makes a column ready to be read, with one group for each part. The group lists the part in device memory, expands
// its saved table into a `PagedTable`, and tells the host how uneven its values are.
//
// The saved tables and the layout have been checked, so nothing here checks them again.
#include "common/group.cuh"
#include "strings/load/layout.cuh"
#include "strings/part.cuh"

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
    if (has_stretch) exits[stretch][member] = walk_symbols(list, {stretch * stretch_len + member, 0}, end, [](u32, u32, u32, const u8*) {});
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

// All threads must call, and the first gets the result.
DEVICE Unevenness measure_unevenness(const Part& part) {
    __shared__ Unevenness longest;
    if (threadIdx.x == 0) longest = {};
    __syncthreads();
    Unevenness own = {};
    for (u32 value = threadIdx.x * GROUP_VALUES; value < part.values; value += blockDim.x * GROUP_VALUES) {
        const LengthGroup group(lengths_of(part), value);
        const u32 stripe_end = start_of_value(part, min(value - value % STRIPE_VALUES + STRIPE_VALUES, part.values));
        own.longest_stripe = max(own.longest_stripe, stripe_end - group.start);
        own.longest_value = max(own.longest_value, u32(min(group.least + (1ull << group.width), u64(stripe_end - group.start))));
    }
    if (own.longest_stripe > 0) atomicMax(&longest.longest_stripe, own.longest_stripe);
    if (own.longest_value > 0) atomicMax(&longest.longest_value, own.longest_value);
    __syncthreads();
    return longest;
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
    fill_literals(part.table);
    if (part.table.flip == ESCAPE) {
        expand_fsst_table(part);
    } else if (part.table.pages != 0) {
        expand_wide_table(part);
    }
}
