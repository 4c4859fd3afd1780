// Compacts the rows of each part that are not null, or that are distinct.
#include "strings/build/long_rows.cuh"

extern "C" __global__ void __launch_bounds__(GROUP_THREADS) mark_valid_rows(const BuildParams p) {
    const Batch batch(p);
    if (!batch.exists()) return;
    const u32 rows = batch.draft.rows;
    const u64 first_row = batch.draft.first_row;
    RowFlagger valid{batch, VALID};
    for (u32 step = 0; step < batch.steps(rows); step++) {
        const u64 row = first_row + min(batch.row(step), rows - 1);
        const u32 len = load_offset(p.offsets, row + 1) - load_offset(p.offsets, row);
        valid.mark(step, batch.row(step) < rows && is_valid(p.validity, row), len);
    }
    valid.finish();
}

extern "C" __global__ void __launch_bounds__(SCAN_THREADS) sum_valid_rows(const BuildParams p) {
    sum_tallies(p, blockIdx.x, VALID);
}

// Compacts the rows of `from` that are of a `kind`, and returns them. Their offsets go to the part's
// share of `offsets`, and their bytes to `bytes` unless that is null: then the other rows are empty.
template <class Selected>
DEVICE Text select_rows(const Batch& batch, u32 kind, const Text& from, u64 offsets, u64 bytes, Selected selected) {
    u32* starts = at<u32>(batch.share_of(offsets));
    const auto selected_len = [&](u32 step) -> u32 {
        const u32 row = min(batch.row(step), from.count - 1);
        const u32 len = load_offset(from.offsets, row + 1) - load_offset(from.offsets, row);
        return has_my_lane(batch.words(kind)[step]) ? len : 0;
    };
    const u32 end_step = batch.end_step(from.count);
    Tally before = {};
    if (batch.first_step < end_step) {
#pragma unroll 4
        for (u32 step = 0; step < batch.first_step; step++) before.len += selected_len(step);
        before = {batch.flagged_before(kind), batch.tally(kind).len + warp_sum(before.len)};
    }
    for (u32 step = batch.first_step; step < end_step; step++) {
        const u32 lanes = batch.words(kind)[step], row = min(batch.row(step), from.count - 1), len = selected_len(step);
        const u64 source = load_offset(from.offsets, row);
        const u32 end = before.len + warp_inclusive_sum(len), number = before.count + lanes_below(lanes);
        if (has_my_lane(lanes)) starts[number] = end - len, selected(row, number);
        // A later kernel moves the long rows. Each run of other neighbouring rows is moved with one copy.
        const bool is_long = bytes != 0 && len > CHUNK_ROW_LEN;
        if (is_long) long_row_word(batch, end - len) = from.bytes + source;
        for (u32 left = bytes == 0 ? 0 : lanes & ~__ballot_sync(ALL_LANES, is_long); left != 0;) {
            const u32 rest = left & (left + (left & -left)), first = __ffs(left) - 1, last = 31 - __clz(left ^ rest);
            const u32 start = __shfl_sync(ALL_LANES, end - len, first);
            warp_copy(bytes + start, from.bytes + __shfl_sync(ALL_LANES, source, first),
                      __shfl_sync(ALL_LANES, end, last) - start);
            left = rest;
        }
        before = {before.count + __popc(lanes), from_last_lane(end)};
    }
    const Tally all = batch.draft.tallies[kind];
    if (batch.is_leader()) starts[all.count] = all.len;
    return {bytes != 0 ? bytes : from.bytes + load_offset(from.offsets, 0),
            {batch.share_of(offsets), 4, 0},
            all.count,
            all.len};
}

extern "C" __global__ void __launch_bounds__(GROUP_THREADS) select_valid_rows(const BuildParams p) {
    const Batch batch(p, p.split_log);
    Draft& draft = batch.draft;
    if (!batch.exists() || draft.tallies[VALID].count == draft.rows) return;
    const Text rows = {p.input, offsets_from(p.offsets, draft.first_row), draft.rows, 0};
    const u64 bytes = draft.drops_bytes ? p.text_bytes + draft.first_byte : 0;
    const Text text = select_rows(batch, VALID, rows, p.text_offsets, bytes, [](u32, u32) {});
    if (batch.is_leader()) draft.coded = draft.text = text;
}

extern "C" __global__ void __launch_bounds__(GROUP_THREADS) select_distinct_rows(const BuildParams p) {
    const Batch batch(p, p.split_log);
    Draft& draft = batch.draft;
    if (!batch.exists() || !draft.wants_dictionary) return;
    u32* indices = at<u32>(batch.share_of(p.indices));
    const Text values =
        select_rows(batch, FIRSTS, Text(draft.text), p.dictionary_offsets, p.dictionary_bytes + draft.first_byte,
                    [=](u32 row, u32 number) { indices[row] = number; });
    if (batch.is_leader()) draft.dictionary = values;
}
