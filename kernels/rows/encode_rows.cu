// Encoding of columns, with the work shared out as `common/pieces.cuh` explains.
#include "common/call.cuh"
#include "common/encode.cuh"
#include "common/group.cuh"
#include "rows/column.cuh"
#include "common/pieces.cuh"

DEVICE PieceStart first_piece_of_lane(const Column& column, u64 lane) {
    return first_piece_from(column.p.input_offsets, column.p.rows, column.first + lane * column.share);
}

extern "C" __global__ void __launch_bounds__(GROUP_THREADS) encode_rows(const RowsParams p) {
    __shared__ __align__(16) EncodeTable table;
    __shared__ Rings rings[GROUP_WARPS];
    const Stamper stamper(p.stamps);
    const Column column(p);
    load_shared(table, at<const EncodeTable>(p.table));
    if (warp_in_grid() >= p.warps || !column.is_usable()) return;

    const u64 lane = u64(warp_in_grid()) * WARP_LANES + lane_id();
    const PieceStart begin = first_piece_of_lane(column, lane), end = first_piece_of_lane(column, lane + 1);
    const u32 len = end.byte - begin.byte, rows = end.row - begin.row;
    const u64 slot = slot_address(p.slots, lane, begin.byte - column.first);
    SpanReader input(rings[warp_in_group()], p.input + begin.byte, len,
                     {p.input + column.first, column.last - column.first});
    SlotWriter output(rings[warp_in_group()], slot, round_up(2 * len, SECTOR_LEN));
    RowEdges edges(p.input_offsets, p.output_offsets, begin, end, input.begin);
    const u32 size = encode_span(table, input, output, edges);

    const u32 through = warp_inclusive_sum(size);
    at<LaneSpan>(p.spans)[lane] = {slot, begin.row, rows, size, through - size};
    if (lane_id() == WARP_LANES - 1) at<u64>(p.warp_outputs)[warp_in_grid()] = through;
}

// Each warp takes the slot of one lane of `encode_rows`. It copies the codes to the output, and turns the offsets of
// their rows from positions in the slot into positions in the column.
extern "C" __global__ void __launch_bounds__(GROUP_THREADS) gather_rows(const RowsParams p) {
    const Stamper stamper(p.stamps);
    const LaneSpan span = at<const LaneSpan>(p.spans)[warp_in_grid()];
    const u64 start = at<const u64>(p.warp_outputs)[warp_in_grid() / WARP_LANES] + span.start_in_warp;
    if (!Column(p).is_written()) return;
    if (blockIdx.x == 0 && threadIdx.x == 0) store_offset(p.output_offsets, 0, 0);
    warp_copy(p.output + start, span.slot, span.size);
#pragma unroll 1
    for (u32 row = lane_id(); row < span.rows; row += WARP_LANES) {
        const u64 index = span.first_row + row + 1;
        const u32 end = *at<const u32>(p.output_offsets.address + index * p.output_offsets.width);
        store_offset(p.output_offsets, index, start + end);
    }
}
