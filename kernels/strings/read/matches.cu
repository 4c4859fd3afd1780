// Finds the rows that match a pattern, without decoding them.
//
// The host makes an automaton over bytes. The first kernel turns it into one over symbols, the second runs
// that on each value at one look-up a code, and the third gives each row the result of its value.
#include "strings/read/pattern.cuh"
#include "strings/read/reading.cuh"

// Each thread takes one open state and one table entry, and finds the state after that entry's symbol.
extern "C" __global__ void __launch_bounds__(GROUP_THREADS) step_symbols(const MatchParams p) {
    const Stamper stamper(p.stamps);
    const Automaton& automaton = p.automaton;
    const u64 index = u64(blockIdx.x) * GROUP_THREADS + threadIdx.x, entry = index % p.entries;
    u32 state = FIRST_OPEN_STATE + index / p.entries;
    // The column's tables lie end to end, so the first one's address reaches the entries of all.
    const PagedTable& tables = at<const Part>(p.column.parts)->table;
    const u32 len = at<const u8>(tables.lens)[entry];
    const uint4 symbol = at<const uint4>(tables.symbols)[entry];
    const u32 words[] = {symbol.x, symbol.y, symbol.z, symbol.w};
#pragma unroll
    for (u32 byte = 0; byte < MAX_WIDE_LEN; byte++) {
        if (byte < len) state = at<const u8>(automaton.byte_steps)[256 * state + (words[byte / 4] >> byte % 4 * 8 & 0xff)];
    }
    at<u8>(automaton.symbol_steps)[index] = len == UNKNOWN_ENTRY_LEN ? UNSURE_STATE : state;
}

DEVICE bool matches_value(const MatchParams& p, const Part& part, u32 value, CodeSpan span) {
    const Automaton& automaton = p.automaton;
    const u8* steps = at<const u8>(automaton.symbol_steps + part.table.first_entry);
    EntryReader codes(part, span);
    u32 state = FIRST_OPEN_STATE;
    while (state >= FIRST_OPEN_STATE && codes.has_code()) {
        state = __ldg(steps + (state - FIRST_OPEN_STATE) * p.entries + codes.next());
    }
    if (state != UNSURE_STATE && !codes.was_cut()) return automaton.passing >> state & 1;
    if (measure_value(part, span).fault == 0) {
        return matches_tokens(part, span, at<const u16>(automaton.tokens), automaton.token_count);
    }
    note_bad_value(p.state, part, value);
    return false;
}

// Each warp matches `p.warp_values` values, with one value for each lane at a time.
extern "C" __global__ void __launch_bounds__(GROUP_THREADS) match_values(const MatchParams p) {
    const u64 slot = u64(warp_in_grid()) * p.warp_values;
    const Part& part = *part_of_stripe(p.column, slot / STRIPE_VALUES);
    const u32 first = slot - slot_of(part, 0), end = min(first + p.warp_values, part.values);
    if (first >= end) return;
    const Lengths lengths = lengths_of(part);
    for (CodeEndReader spans(first, start_of_value(part, first)); spans.value < end;) {
        const u32 value = spans.value + lane_id(), start = spans.start;
        const u32 code_end = spans.next_end(lengths), below = __shfl_up_sync(ALL_LANES, code_end, 1);
        const bool passes = value < end && matches_value(p, part, value, {lane_id() == 0 ? start : below, code_end});
        const u32 bits = __ballot_sync(ALL_LANES, passes != p.automaton.is_negated);
        if (lane_id() == 0) at<u32>(p.value_matches)[slot_of(part, value) / 32] = bits;
    }
}

// Gives each row the bit of its value, and counts the rows that match.
extern "C" __global__ void __launch_bounds__(GROUP_THREADS) match_rows(const MatchParams p) {
    const RowShare share(p.column.rows, p.row_warps);
    PartCursor parts(p.column, share.begin);
    const auto passes = [&](u64 row) {
        const Part& part = parts.move_to(row);
        const u32 value = value_of_row(part, row - part.first_row);
        return value != NO_VALUE && (__ldg(at<const u32>(p.value_matches) + slot_of(part, value) / 32) >> value % 32 & 1) != 0;
    };
    u32 count = 0;
    for (u64 first = share.begin; first < share.end; first += WARP_LANES) {
        const bool bit = first + lane_id() < share.end && passes(first + lane_id());
        store_bits(p.mask, first, share.end, bit);
        count += bit;
    }
    add_to_count(p.state, count);
}
