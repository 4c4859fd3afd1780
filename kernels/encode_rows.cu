// Encoding of columns.
//
// Rows are parsed in pieces of at most `ROW_PIECE_LEN`. Each byte and each row counts as one unit of
// work, and a lane takes the pieces that start within its share of the units. So empty, short and
// very long rows all spread evenly.
#include "call.cuh"
#include "column.cuh"
#include "encode.cuh"
#include "group.cuh"

// The start of a piece. Past the last one, the row is the row count.
struct PieceStart {
    u64 row, byte;
};

DEVICE PieceStart first_piece_of_lane(const Column& column, u64 lane) {
    const u64 target = column.first + lane * column.share;
    const auto starts_before = [&](u64 row) { return column.offset(row) + row < target; };
    const u64 row = partition_point(column.p.rows, starts_before), byte = column.offset(row);
    if (row == 0) return {row, byte};
    // The row before may have a later piece that is not before the target.
    const u64 before = column.offset(row - 1);
    const u64 piece = before + (target - before - row + ROW_PIECE_LEN) / ROW_PIECE_LEN * ROW_PIECE_LEN;
    return piece < byte ? PieceStart{row - 1, piece} : PieceStart{row, byte};
}

// Twice the bytes before the lane, and a sector more for every lane so that slots start on sectors.
DEVICE u64 slot_address(const Column& column, u64 lane, u64 byte) {
    return column.p.slots + (2 * (byte - column.first) / SECTOR_LEN + lane) * SECTOR_LEN;
}

// Walks a lane's rows, and notes where each one's codes end within the lane's slot.
// A span is short, so only the low half of any offset matters.
struct RowEdges {
    static constexpr bool RARE = false;
    u32 next, row_end, span_end;
    // Rows that end within the span and have not been reached.
    u32 rows;
    u32 origin;
    u64 input_at, output_at;
    u32 input_width, output_width;

    DEVICE void find_row_end() { row_end = rows == 0 ? span_end : (__ldg(at<const u32>(input_at)) - origin) * 8; }

    DEVICE void reach(u32 position, u32 output) {
        if (position != next) return;
#pragma unroll 1
        while (position == row_end && rows != 0) {
            *at<u32>(output_at) = output / 8;
            input_at += input_width;
            output_at += output_width;
            rows--;
            find_row_end();
        }
        next = min(row_end, position + ROW_PIECE_LEN * 8);
    }
};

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
    const u64 slot = slot_address(column, lane, begin.byte);
    SpanReader input(rings[warp_in_group()], p.input + begin.byte, len);
    SlotWriter output(rings[warp_in_group()], slot, round_up(2 * len, SECTOR_LEN));
    RowEdges edges{input.begin, 0, input.end, rows, low_half(begin.byte) - input.begin / 8,
                   p.input_offsets.address + (begin.row + 1) * p.input_offsets.width,
                   p.output_offsets.address + (begin.row + 1) * p.output_offsets.width,
                   p.input_offsets.width, p.output_offsets.width};
    edges.find_row_end();
    const u32 size = encode_span(table, input, output, edges);

    const u32 through = warp_inclusive_sum(size);
    at<LaneSpan>(p.spans)[lane] = {slot, begin.row, rows, size, through - size};
    if (lane_id() == WARP_LANES - 1) at<u64>(p.warp_outputs)[warp_in_grid()] = through;
}

// A warp to each lane of `encode_rows`: copies its codes to their place, and makes its rows' offsets
// count from the column's start.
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
