// Lets a whole warp read a part's codes, with the part's table in global memory or copied to shared memory.
#pragma once
#include "common/decode.cuh"
#include "strings/read/value.cuh"

typedef SymbolWords<MAX_WIDE_LEN / 4> WideSymbol;
static_assert(UNKNOWN_ENTRY_LEN > WideSymbol::MAX_LANE_BYTES, "an unknown code shows in a lane's sum");

// A table in global memory. Both kinds of table skip the load for a symbol of length zero, which is common:
// the decoder looks up every byte, and one byte of each two-byte code has an empty entry.
struct GlobalTable {
    typedef WideSymbol Symbol;
    const u64 symbols, lens;

    DEVICE explicit GlobalTable(const PagedTable& table) : symbols(table.symbols), lens(table.lens) {}

    DEVICE Symbol symbol(const LaneCodes& codes, u32 index, u32 len) const {
        const uint4 symbol = len != 0 ? __ldg(at<const uint4>(symbols) + codes.entry(index)) : uint4{};
        return {{symbol.x, symbol.y, symbol.z, symbol.w}};
    }

    DEVICE u32 len(const LaneCodes& codes, u32 index) const { return __ldg(at<const u8>(lens) + codes.entry(index)); }
};

// A table in shared memory: the first eight bytes of all symbols, then their last eight, then their lengths.
// Most symbols are short, so few lanes load a second half, which keeps bank conflicts down.
class SharedTable {
public:
    typedef WideSymbol Symbol;

    // `room` is shared memory for a table of up to `entries` entries. `load` fills it.
    DEVICE SharedTable(u8* room, u32 entries) : room(room), shared(room), entries(entries) {}

    // All threads of the group must call.
    DEVICE void load(const PagedTable& table) const {
        const u32 count = entries_of(table);
        uint2* halves = reinterpret_cast<uint2*>(room);
        const uint4 *symbols = at<const uint4>(table.symbols), *lens = at<const uint4>(table.lens);
        __syncthreads();
#pragma unroll 1
        for (u32 unit = threadIdx.x; unit < count / sizeof(uint4); unit += blockDim.x) {
            reinterpret_cast<uint4*>(halves + 2 * entries)[unit] = __ldg(lens + unit);
        }
#pragma unroll 4
        for (u32 entry = threadIdx.x; entry < count; entry += blockDim.x) {
            const uint4 symbol = __ldg(symbols + entry);
            halves[entry] = make_uint2(symbol.x, symbol.y);
            halves[entries + entry] = make_uint2(symbol.z, symbol.w);
        }
        __syncthreads();
    }

    DEVICE Symbol symbol(const LaneCodes& codes, u32 index, u32 len) const {
        const u64 low = shared.load64_if_longer<0>(codes.entry(index, 8, shared.start), len);
        const u64 high = shared.load64_if_longer<8>(codes.entry(index, 8, shared.start + 8 * entries), len);
        return {{low_half(low), high_half(low), low_half(high), high_half(high)}};
    }

    DEVICE u32 len(const LaneCodes& codes, u32 index) const {
        return shared.load8(codes.entry(index, 1, shared.start + MAX_WIDE_LEN * entries));
    }

private:
    u8* const room;
    const Shared shared;
    const u32 entries;
};

DEVICE PagedReader read_span(const Part& part, CodeSpan span) {
    return PagedReader(part.data + part.codes + span.start, span.end - span.start, part.table.pages, part.table.flip);
}

// Decodes the codes in `span`, which have been measured as `len` bytes. All lanes must call, with the same arguments.
DEVICE void decode_span(const Part& part, CodeSpan span, Staging& staging, u64 output, u32 len) {
    if (part.table.pages == 0) return warp_copy(output, part.data + part.codes + span.start, len);
    PagedReader codes = read_span(part, span);
    decode_run(GlobalTable(part.table), staging, codes, output, len, [](const Window&) {});
}

// As `measure_value`, with the whole warp. `fault` only tells whether there is one. All lanes must call.
DEVICE Measured measure_span(const Part& part, CodeSpan span) {
    if (part.table.pages == 0) return {span.end - span.start, 0};
    const GlobalTable table(part.table);
    u64 total = 0;
    bool is_bad = false;
    for (PagedReader codes = read_span(part, span); codes.has_window();) {
        const u32 last = codes.end - 1 - codes.position - lane_id() * LANE_CODES;
        const LaneCodes mine = codes.next_window();
        u32 len = 0;
#pragma unroll
        for (u32 code = 0; code < LANE_CODES; code++) len += table.len(mine, code);
        is_bad |= len > WideSymbol::MAX_LANE_BYTES || (last < LANE_CODES && (mine.markers >> 8 * last & 1) != 0);
        total += len;
    }
    return {warp_sum(total), u32(__any_sync(ALL_LANES, is_bad))};
}
