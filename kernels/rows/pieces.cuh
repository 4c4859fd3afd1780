// How lanes share the encoding of rows.
//
// Rows are parsed in pieces of at most `ROW_PIECE_LEN`. Each byte and each row counts as one unit of
// work, and a lane takes the pieces that start within its share of the units. So empty, short and
// very long rows all spread evenly.
#pragma once
#include "common/offsets.cuh"

// The start of a piece. Past the last one, the row is the row count.
struct PieceStart {
    u64 row, byte;
};

// The first piece of `rows` whose offset plus row is not before `target`.
DEVICE PieceStart first_piece_from(const Offsets& offsets, u64 rows, u64 target) {
    const auto starts_before = [&](u64 row) { return load_offset(offsets, row) + row < target; };
    const u64 row = partition_point(rows, starts_before), byte = load_offset(offsets, row);
    if (row == 0) return {row, byte};
    // The row before may have a later piece that is not before the target.
    const u64 before = load_offset(offsets, row - 1);
    const u64 piece = before + (target - before - row + ROW_PIECE_LEN) / ROW_PIECE_LEN * ROW_PIECE_LEN;
    return piece < byte ? PieceStart{row - 1, piece} : PieceStart{row, byte};
}

// Twice the bytes before the lane, and a sector more for every lane so that slots start on sectors.
DEVICE u64 slot_address(u64 slots, u64 lane, u64 bytes_before) {
    return slots + (2 * bytes_before / SECTOR_LEN + lane) * SECTOR_LEN;
}

// Walks a lane's rows, and notes where each one's codes end within the lane's slot.
// A span is short, so only the low half of any offset matters.
struct RowEdges {
    static constexpr bool RARE = false;
    u32 next, row_end, span_end;
    // Rows that end within the span and have not been reached.
    u32 rows;
    u32 origin;
    // The offset at which the row after this one ends. It is loaded a row early, so that no step waits for it.
    u32 coming_offset = 0;
    u64 input_at, output_at;
    u32 input_width, output_width;

    // The span from `begin` to `end`, whose first byte has the `position` in bits.
    DEVICE RowEdges(const Offsets& input, const Offsets& output, PieceStart begin, PieceStart end, u32 position)
        : next(position), span_end(position + 8 * low_half(end.byte - begin.byte)), rows(end.row - begin.row),
          origin(low_half(begin.byte) - position / 8), input_at(input.address + (begin.row + 1) * input.width),
          output_at(output.address + (begin.row + 1) * output.width), input_width(input.width),
          output_width(output.width) {
        if (rows != 0) coming_offset = __ldg(at<const u32>(input_at));
        find_row_end();
    }

    DEVICE void find_row_end() {
        row_end = rows == 0 ? span_end : (coming_offset - origin) * 8;
        input_at += input_width;
        if (rows > 1) coming_offset = __ldg(at<const u32>(input_at));
    }

    DEVICE bool gives_up(u32) const { return false; }

    DEVICE void reach(u32 position, u32 output) {
        if (position != next) return;
#pragma unroll 1
        while (position == row_end && rows != 0) {
            *at<u32>(output_at) = output / 8;
            output_at += output_width;
            rows--;
            find_row_end();
        }
        next = min(row_end, position + ROW_PIECE_LEN * 8);
    }
};
