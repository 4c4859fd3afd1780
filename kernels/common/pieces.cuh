// Divides the encoding of rows among lanes, for columns and for the values of strings.
//
// A long row is encoded in *pieces* of at most `ROW_PIECE_LEN` bytes. Each byte and each row counts as one unit of
// work, and a lane takes the pieces that start within its share of the units. So the work is even, whether rows are
// empty, short or very long.
#pragma once
#include "common/offsets.cuh"

// Where a piece starts. At the end of the input, `row` is the number of rows.
struct PieceStart {
    u64 row, byte;
};

// The first piece that starts at or after unit `target`. A piece starts at the unit that is its byte plus its row.
DEVICE PieceStart first_piece_from(const Offsets& offsets, u64 rows, u64 target) {
    const auto starts_before = [&](u64 row) { return load_offset(offsets, row) + row < target; };
    const u64 row = partition_point(rows, starts_before), byte = load_offset(offsets, row);
    if (row == 0) return {row, byte};
    // If the row before is long, one of its later pieces may also start at or after `target`.
    const u64 before = load_offset(offsets, row - 1);
    const u64 piece = before + (target - before - row + ROW_PIECE_LEN) / ROW_PIECE_LEN * ROW_PIECE_LEN;
    return piece < byte ? PieceStart{row - 1, piece} : PieceStart{row, byte};
}

// Where a lane's codes go in scratch. Codes can be twice as long as their input, and each lane gets one more sector so
// that its slot can start on a sector.
DEVICE u64 slot_address(u64 slots, u64 lane, u64 bytes_before) {
    return slots + (2 * bytes_before / SECTOR_LEN + lane) * SECTOR_LEN;
}

// The edges for `encode_span` when they are the ends of rows. It also records where each row's codes end within the
// lane's slot. A lane's span is short, so only the low 32 bits of any offset matter.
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

    // For the span from `begin` to `end`. `position` is the input reader's position, in bits, at its first byte.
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
