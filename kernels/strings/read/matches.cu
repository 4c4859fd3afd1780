// Finds the rows that pass a predicate, without decoding them.
//
// The host makes an automaton over bytes for each pattern. `step_symbols` turns those into automata over symbols,
// `match_codes` runs them on each value at one look-up a code, and `match_rows` gives each row the result of its value.
#include "strings/read/program.cuh"
#include "strings/read/reading.cuh"
#include "strings/read/value.cuh"

// Each thread takes one open state and one table entry, and finds the state after that entry's symbol.
extern "C" __global__ void __launch_bounds__(GROUP_THREADS) step_symbols(const MatchParams p) {
    const Stamper stamper(p.call.stamps);
    const u64 index = u64(blockIdx.x) * GROUP_THREADS + threadIdx.x;
    u32 state = FIRST_OPEN_STATE + index / p.entries;
    // The tables lie end to end, so any one's address reaches the entries of all.
    const PagedTable& table = at<const Part>(p.call.parts)->table;
    const i64 entry = index % p.entries - table.first_entry;
    const u32 len = at<const u8>(table.lens)[entry];
    const uint4 symbol = at<const uint4>(table.symbols)[entry];
    const u32 words[] = {symbol.x, symbol.y, symbol.z, symbol.w};
#pragma unroll
    for (u32 byte = 0; byte < MAX_WIDE_LEN; byte++) {
        if (byte < len) state = at<const u8>(p.program.address)[256 * state + (words[byte / 4] >> byte % 4 * 8 & 0xff)];
    }
    at<u8>(p.symbol_steps)[index] = len == UNKNOWN_ENTRY_LEN ? UNSURE_STATE : state;
}

DEVICE bool codes_pass(const MatchParams& p, const Test& test, const Part& part, u32 value, CodeSpan span) {
    const u8* steps = at<const u8>(p.symbol_steps + part.table.first_entry - FIRST_OPEN_STATE * p.entries);
    EntryReader codes(part, span);
    u32 state = test.start_state;
    while (state >= FIRST_OPEN_STATE && codes.has_code()) {
        state = __ldg(steps + state * p.entries + codes.next());
    }
    if (state != UNSURE_STATE && !codes.was_cut()) return passes_in_state(test, state);
    SymbolCursor text(part, span);
    const bool passes = passes_by_bytes(p.program, test, text);
    if (text.has_met_bad_code()) note_bad_value(p.call, part, value);
    return passes;
}

// Each warp tests `p.warp_values` values, with one value for each lane at a time.
extern "C" __global__ void __launch_bounds__(GROUP_THREADS, 10) match_codes(const MatchParams p) {
    const Stamper stamper(p.call.stamps);
    const u64 slot = u64(warp_in_grid()) * p.warp_values;
    const Part& part = *part_of_stripe(p.call, slot / STRIPE_VALUES);
    const u32 first = slot - part.first_stripe * STRIPE_VALUES, end = min(first + p.warp_values, part.values);
    if (first >= end) return;
    const Lengths lengths = lengths_of(part);
    const u64 first_value = part.first_value;
    for (CodeEndReader spans(first, start_of_value(part, first)); spans.value < end;) {
        const u32 value = spans.value + lane_id(), start = spans.start;
        const u32 code_end = spans.next_end(lengths), below = __shfl_up_sync(ALL_LANES, code_end, 1);
        const bool has_value = value < end && is_wanted(p, first_value + value);
        const bool passes = passes_program(p.program, has_value, [&](const Test& test, bool is_tested) {
            return is_tested && codes_pass(p, test, part, value, {lane_id() == 0 ? start : below, code_end});
        });
        if (has_value) at<u8>(p.verdicts)[first_value + value] = passes;
    }
}

// Calls `visit(first, end, verdict)` for each 32 rows of this warp's share, in all lanes. `verdict` is the address of
// the byte for the value of this lane's row, `NULL_ROW` if that row is null, or `NO_ROW` if it is not selected.
constexpr u64 NO_ROW = 0, NULL_ROW = 1;
template <class Visit>
DEVICE void for_selected_rows(const MatchParams& p, Visit visit) {
    const RowShare share(p.picker.room, p.row_warps);
    const bool has_mask = (p.among.bits.address | p.among.bytes) != 0;
    RowFinder finder(p.call, p.picker);
    for (u64 first = share.begin; first < share.end; first += WARP_LANES) {
        const u64 row = first + lane_id();
        u64 verdict = NO_ROW;
        if (row < share.end && (!has_mask || load_selected(p.among, row, row + 1) != 0)) {
            const u32 value = finder.find_value(row);
            verdict = value == NO_VALUE ? NULL_ROW : p.verdicts + finder.part->first_value + value;
        }
        visit(first, share.end, verdict);
    }
}

// When only some rows are tested, these two kernels leave a nonzero byte for exactly the values of those rows.
extern "C" __global__ void __launch_bounds__(GROUP_THREADS) clear_verdicts(const MatchParams p) {
    const Stamper stamper(p.call.stamps);
    const u64 vector = u64(blockIdx.x) * GROUP_THREADS + threadIdx.x;
    if (vector * sizeof(uint4) < p.value_count) at<uint4>(p.verdicts)[vector] = uint4{};
}

extern "C" __global__ void __launch_bounds__(GROUP_THREADS) want_values(const MatchParams p) {
    for_selected_rows(p, [](u64, u64, u64 verdict) {
        if (verdict > NULL_ROW) *at<u8>(verdict) = 1;
    });
}

// Packs the verdicts of a whole column whose rows are its values, eight to a thread. Returns how many pass.
DEVICE u32 pack_verdicts(const MatchParams& p) {
    u32 count = 0;
    for (u64 byte = u64(blockIdx.x) * GROUP_THREADS + threadIdx.x; 8 * byte < p.value_count;
         byte += u64(gridDim.x) * GROUP_THREADS) {
        const uint2 verdicts = __ldg(at<const uint2>(p.verdicts) + byte);
        // The verdicts past the last value are junk, and must not carry into the others.
        const u32 bits =
            dot_bytes(verdicts.x & 0x01010101, 0x08040201, dot_bytes(verdicts.y & 0x01010101, 0x80402010, 0)) &
            0xff >> (8 - min(p.value_count - 8 * byte, 8ull));
        at<u8>(p.mask_bits)[byte] = bits;
        count += __popc(bits);
    }
    return count;
}

// Gives each row the verdict of its value, and counts the rows that pass.
extern "C" __global__ void __launch_bounds__(GROUP_THREADS) match_rows(const MatchParams p) {
    const Stamper stamper(p.call.stamps);
    if (p.packs_verdicts) return add_to_count(p.call, pack_verdicts(p));
    u32 count = 0;
    for_selected_rows(p, [&](u64 first, u64 end, u64 verdict) {
        const bool passes =
            verdict > NULL_ROW ? __ldg(at<const u8>(verdict)) != 0 : verdict == NULL_ROW && p.program.passes_nulls;
        if (p.mask_bytes == 0) {
            store_bits(p.mask_bits, first, end, passes);
        } else if (first + lane_id() < end) {
            at<u8>(p.mask_bytes)[first + lane_id()] = passes;
        }
        count += passes;
    });
    add_to_count(p.call, count);
}
