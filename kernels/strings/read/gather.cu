// Decodes a few rows straight from their codes: those of a range, of some indices or of a mask. A mask is first turned
// into indices. Then one pass finds and measures the rows, and a second decodes them: each lane a row, or the whole
// warp a long one.
#include "strings/read/paged_table.cuh"
#include "strings/read/reading.cuh"

// The bits of a mask that a warp reads at a time: a byte for each lane.
constexpr u32 MASK_STEP = 8 * WARP_LANES;
// A row with this many bytes of codes is *long*. The whole warp decodes it, so that 31 lanes do not wait for one.
constexpr u32 LONG_CODES = 128;

// Each warp counts the selected rows in its share of the mask.
extern "C" __global__ void __launch_bounds__(GROUP_THREADS) count_selected(const MaskParams p) {
    const Stamper stamper(p.call.stamps);
    const RowShare share(p.call.rows, p.counts.count, MASK_STEP);
    u32 count = 0;
    for (u64 row = share.begin + 8 * lane_id(); row < share.end; row += MASK_STEP) {
        count += __popc(load_selected(p.mask, row, share.end));
    }
    count = warp_sum(count);
    if (lane_id() == 0) sum_of_warp(p.counts) = count;
}

// Each warp writes the indices of the rows that it counted, unless there is no room for those of all warps.
extern "C" __global__ void __launch_bounds__(GROUP_THREADS) list_selected(const MaskParams p) {
    if (total_of(p.counts) == 0 || total_of(p.counts) > p.max_indices) return;
    const RowShare share(p.call.rows, p.counts.count, MASK_STEP);
    u64 listed = sum_of_warp(p.counts);
    for (u64 first = share.begin; first < share.end; first += MASK_STEP) {
        const u64 row = first + 8 * lane_id();
        u32 bits = load_selected(p.mask, row, share.end);
        const u32 through_lane = warp_inclusive_sum(__popc(bits));
        for (; bits != 0; bits &= bits - 1) {
            store_offset(p.indices, listed + through_lane - __popc(bits), row + __ffs(bits) - 1);
        }
        listed += from_last_lane(through_lane);
    }
}

DEVICE CodeSpan span_of(const Pick& pick) { return {pick.code_start, pick.code_end}; }

DEVICE bool is_long(const Pick& pick) { return pick.code_end - pick.code_start >= LONG_CODES; }

// The first pass checks each index and the codes of its row, and writes a `Pick` for it.
extern "C" __global__ void __launch_bounds__(GROUP_THREADS, DECODING_GROUPS) measure_picks(const RowsParams p) {
    const Stamper stamper(p.call.stamps);
    const Part* parts = at<const Part>(p.call.parts);
    RowFinder finder(p.call, p.picker);
    measure_share(p.call, p.output, p.lens, rows_to_read(p.picker), [&](u64 index, bool is_row) {
        Pick pick = {};
        Measured measured = {};
        const u32 value = is_row ? finder.find_value(index) : NO_VALUE;
        pick.part = finder.part - parts;
        if (value != NO_VALUE) {
            const CodeSpan span = span_of_value(parts[pick.part], value);
            pick.code_start = span.start;
            pick.code_end = span.end;
            if (!is_long(pick)) measured = measure_value(parts[pick.part], span);
        }
        for_each_lane(is_long(pick), [&](u32 lane) {
            const auto of_lane = [=](u32 field) { return __shfl_sync(ALL_LANES, field, lane); };
            const Measured theirs =
                measure_span(parts[of_lane(pick.part)], {of_lane(pick.code_start), of_lane(pick.code_end)});
            if (lane == lane_id()) measured = theirs;
        });
        if (measured.fault != 0 || measured.len > MAX_VALUES_LEN) note_bad_value(p.call, parts[pick.part], value);
        pick.len = measured.len;
        if (is_row) at<Pick>(p.findings)[index] = pick;
        return RowSize{pick.len, value == NO_VALUE};
    });
}

// The second pass writes the offsets and the bytes, unless the first found a fault or they do not fit.
extern "C" __global__ void __launch_bounds__(GROUP_THREADS, DECODING_GROUPS) decode_picks(const RowsParams p) {
    __shared__ Staging staging[GROUP_WARPS];
    const Stamper stamper(p.call.stamps);
    if (has_fault(p.call) || !fits_output(p)) return;
    const RowShare share(rows_to_read(p.picker), p.lens.count);
    u64 start = sum_of_warp(p.lens);
    // The end of the share is kept in shared memory, because the decoder needs every register.
    __shared__ u64 share_ends[GROUP_WARPS];
    if (lane_id() == 0) share_ends[warp_in_group()] = share.end;
    __syncwarp();
    for (u64 first = share.begin; first < share_ends[warp_in_group()]; first += WARP_LANES) {
        const u64 index = first + lane_id();
        const bool is_row = index < share_ends[warp_in_group()];
        const Pick pick = is_row ? at<const Pick>(p.findings)[index] : Pick{};
        const u64 output = p.output.bytes + place_row(p.output, index, is_row, pick.len, start);
        if (pick.len != 0 && !is_long(pick)) write_value(at<const Part>(p.call.parts)[pick.part], span_of(pick), output);
        // A long row's pick is loaded again and not shuffled, so that `pick` holds no registers while it is decoded.
        for_each_lane(is_long(pick), [&](u32 lane) {
            const Pick theirs = at<const Pick>(p.findings)[first + lane];
            const Part& part = at<const Part>(p.call.parts)[theirs.part];
            decode_span(part, span_of(theirs), staging[warp_in_group()], __shfl_sync(ALL_LANES, output, lane),
                        theirs.len);
        });
    }
}
