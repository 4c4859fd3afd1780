// Decodes all values of a column. A *piece* is what one warp decodes at a time.
//
// A piece is normally a stripe of 512 values. The format stores where each stripe's output starts, so one pass
// is enough. If there are too few stripes to fill the card, a piece is a slice of 32 values, and
// `measure_slices` first finds where each slice's output starts.
//
// Each group takes consecutive pieces, and keeps their table in shared memory if there is room.
#include "common/dynamic_shared.cuh"
#include "strings/read/paged_table.cuh"
#include "strings/read/reading.cuh"

// Up to `count` values of `part` that start at `first`, and the span of their codes.
struct ValueRun {
    u32 first, end;
    CodeSpan codes;

    DEVICE ValueRun(const Part& part, u32 first, u32 count)
        : first(min(first, part.values)), end(min(first + count, part.values)),
          codes{start_of_value(part, this->first), start_of_value(part, end)} {}
};

// Each warp finds the decoded length of one slice. Bad codes give a length that no stripe can have, so that
// `decode_stripes` rejects the stripe.
extern "C" __global__ void __launch_bounds__(GROUP_THREADS) measure_slices(const DecodeParams p) {
    const Stamper stamper(p.stamps);
    const u32 slice = warp_in_grid();
    const Part& part = *part_of_stripe(p.column, slice / STRIPE_SLICES);
    const ValueRun values(part, (slice - part.first_stripe * STRIPE_SLICES) * WARP_LANES, WARP_LANES);
    const Measured measured = measure_span(part, values.codes);
    if (lane_id() == 0) at<u64>(p.slice_lens)[slice] = measured.fault == 0 ? measured.len : 2 * MAX_VALUES_LEN;
}

// What a warp keeps in shared memory: its staged output, and its loop state, since the decoder needs every register.
struct WarpMemory {
    Staging staging;
    // The warp's current part and piece, the end of its group's pieces, and the address of the table that the
    // group has copied to shared memory.
    u64 part_address, piece, end, loaded_table;
    // Copies of the current `Piece`'s fields.
    Lengths lengths;
    u64 end_offset, ends;
    u32 first_value;

    DEVICE const Part* part() const { return at<const Part>(part_address); }
};
static_assert(sizeof(WarpMemory) == STRIPE_WARP_LEN, "the host lays out shared memory");

// A stripe or a slice: where its codes are, and where its bytes and its values' ends go.
struct Piece {
    u32 first_value, end_value, code_len, len;
    // Whether the measured lengths of the stripe's slices add up to its stated length.
    bool is_sound = true;
    u64 codes, output;
    Lengths lengths;
    // The output offset at which the piece ends, and the address of the array that gets each value's end offset.
    // That is the result's own offsets, or scratch if values must be expanded into rows.
    u64 end_offset, ends;

    DEVICE Piece(const DecodeParams& p, const Part& part, const ValueRun& values)
        : first_value(values.first), end_value(values.end), code_len(values.codes.end - values.codes.start),
          codes(part.data + part.codes + values.codes.start), lengths(lengths_of(part)) {
        const u32 stripe = first_value / STRIPE_VALUES;
        u32 start = stored<u32>(part, part.stripes, stripe);
        len = stored<u32>(part, part.stripes, stripe + 1) - start;
        if (p.slice_lens != 0) {
            const u64* lens = at<const u64>(p.slice_lens) + (part.first_stripe + stripe) * STRIPE_SLICES;
            const u64 own = lane_id() < STRIPE_SLICES ? lens[lane_id()] : 0, through = warp_inclusive_sum(own);
            const u32 slice = first_value % STRIPE_VALUES / WARP_LANES;
            is_sound = from_last_lane(through) == len;
            start += __shfl_sync(ALL_LANES, low_half(through - own), slice);
            len = __shfl_sync(ALL_LANES, low_half(own), slice);
        }
        output = (is_direct(part) ? p.output.bytes + part.first_byte : p.value_bytes + part.first_scratch_byte) + start;
        const bool maps_rows = p.value_ends != 0;
        ends = maps_rows ? p.value_ends + slot_of(part, 0) * sizeof(u32)
                         : p.output.offsets.address + (part.first_row + 1) * p.output.offsets.width;
        end_offset = (maps_rows ? 0 : part.first_byte) + start + len;
    }
};

// Goes through a piece's values, 32 at a time. It tells where their codes end, and stores where their bytes end.
// All lanes must call each function.
class ValueEnds {
public:
    // `begin` is the position of the piece's first code, as the code reader counts positions.
    DEVICE ValueEnds(const DecodeParams& p, WarpMemory& memory, const Piece& piece, u32 begin)
        : p(p), memory(memory), spans(piece.first_value, begin), end_value(piece.end_value),
          code_end(begin + piece.code_len), low_end_offset(low_half(piece.end_offset)) {
        __syncwarp();
        if (lane_id() == 0) {
            memory.lengths = piece.lengths;
            memory.end_offset = piece.end_offset;
            memory.ends = piece.ends;
        }
        __syncwarp();
    }

    DEVICE bool has_values() const { return spans.value < end_value; }

    // Where the codes of each of the next 32 values end.
    DEVICE u32 next_code_end() {
        const bool is_value = spans.value + lane_id() < end_value;
        const u32 end = spans.next_end(memory.lengths);
        return is_value ? end : code_end;
    }

    // Stores where each of the last 32 values ends, given the bytes of the piece that are `left` after it.
    DEVICE void store(u32 left) const {
        const u32 value = spans.value - WARP_LANES + lane_id();
        if (value >= end_value) return;
        if (p.value_ends == 0 && p.output.offsets.width == sizeof(u64)) {
            at<u64>(memory.ends)[value] = memory.end_offset - left;
        } else {
            at<u32>(memory.ends)[value] = low_end_offset - left;
        }
    }

private:
    const DecodeParams& p;
    const WarpMemory& memory;
    CodeEndReader spans;
    const u32 end_value, code_end, low_end_offset;
};

// Copies a piece of plain text, or one whose values are all empty. Returns whether it has its stated length.
DEVICE bool copy_piece(const DecodeParams& p, WarpMemory& memory, const Piece& piece) {
    if (piece.code_len != piece.len) return false;
    warp_copy(piece.output, piece.codes, piece.len);
    for (ValueEnds ends(p, memory, piece, 0); ends.has_values();) ends.store(piece.len - ends.next_code_end());
    return true;
}

// Returns whether all codes are known, no value ends within a code, and the piece has its stated length.
template <class Table>
DEVICE bool decode_piece(const DecodeParams& p, WarpMemory& memory, const Piece& piece, const PagedTable& format,
                         const Table& table) {
    PagedReader codes(piece.codes, piece.code_len, format.pages, format.flip);
    ValueEnds ends(p, memory, piece, codes.begin);
    // The codes of this lane's value end at `position`. The 32 values may span several windows, so each lane keeps
    // its result in `left` until the last value is decoded, and then all store together.
    u32 position = ends.next_code_end(), left = piece.len;
    bool is_cut = false;
    const auto find_ends = [&](const Window& window) {
        while (true) {
            const u32 found = window.left_before(position);
            if (position - window.start - 1 < WINDOW_CODES) left = found;
            if (__any_sync(ALL_LANES, position > window.start + WINDOW_CODES)) return;
            is_cut |= left == WITHIN_CODE;
            ends.store(left);
            if (!ends.has_values()) return;
            position = ends.next_code_end();
            left = window.left;
        }
    };
    return decode_run(table, memory.staging, codes, piece.output, piece.len, find_ends) && !is_cut;
}

// Marks every row as valid. Only a column with no nulls or repeats needs it, as `measure_expansion` does not run.
DEVICE void set_all_valid(const DecodeParams& p) {
    const u64 threads = u64(gridDim.x) * blockDim.x;
    for (u64 byte = u64(blockIdx.x) * blockDim.x + threadIdx.x; 8 * byte < p.output.rows; byte += threads) {
        at<u8>(p.output.validity)[byte] = 0xff >> (8 - min(p.output.rows - 8 * byte, 8ull));
    }
}

// The base-two logarithm of the pieces in a stripe.
DEVICE u32 split_log(const DecodeParams& p) { return p.slice_lens != 0 ? __ffs(STRIPE_SLICES) - 1 : 0; }

DEVICE u64 first_piece(const DecodeParams& p, const Part& part) { return part.first_stripe << split_log(p); }

DEVICE bool is_in_shared_memory(const DecodeParams& p, const PagedTable& table) {
    return table.pages != 0 && entries_of(table) <= p.shared_entries;
}

// Decodes the warp's current piece, and moves on to its next one. All lanes must call.
DEVICE void decode_next_piece(const DecodeParams& p, WarpMemory& memory, u8* table_room) {
    const Part part = *memory.part();
    const u32 piece_values = STRIPE_VALUES >> split_log(p);
    const u32 first = (memory.piece - first_piece(p, part)) * piece_values;
    __syncwarp();
    if (lane_id() == 0) memory.piece += warps_in_group(), memory.first_value = first;
    __syncwarp();
    if (first >= part.values) return;
    const Piece piece(p, part, ValueRun(part, first, piece_values));
    const PagedTable& table = part.table;
    const SharedTable shared_table(table_room, p.shared_entries);
    const bool is_sound = !piece.is_sound                           ? false
                          : table.pages == 0 || piece.code_len == 0 ? copy_piece(p, memory, piece)
                          : is_in_shared_memory(p, table) ? decode_piece(p, memory, piece, table, shared_table)
                                                          : decode_piece(p, memory, piece, table, GlobalTable(table));
    if (!is_sound) note_bad_value(p.state, *memory.part(), memory.first_value);
}

extern "C" __global__ void __launch_bounds__(MAX_STRIPE_WARPS* WARP_LANES) decode_stripes(const DecodeParams p) {
    const Stamper stamper(p.stamps);
    const u32 table_len = p.shared_entries * (MAX_WIDE_LEN + 1);
    u8* shared = dynamic_shared(table_len + warps_in_group() * sizeof(WarpMemory));
    WarpMemory& memory = reinterpret_cast<WarpMemory*>(shared + table_len)[warp_in_group()];
    if (p.output.validity != 0 && p.value_ends == 0) set_all_valid(p);

    const u64 pieces = p.column.stripes << split_log(p), begin = pieces * blockIdx.x / gridDim.x;
    const Part* first_part = part_of_stripe(p.column, begin >> split_log(p));
    if (lane_id() == 0) {
        memory.part_address = p.column.parts + (first_part - at<const Part>(p.column.parts)) * sizeof(Part);
        memory.piece = begin + warp_in_group();
        memory.end = pieces * (blockIdx.x + 1) / gridDim.x;
        memory.loaded_table = 0;
    }
    __syncwarp();
    while (first_piece(p, *memory.part()) < memory.end) {
        const PagedTable& table = memory.part()->table;
        if (is_in_shared_memory(p, table) && table.symbols != memory.loaded_table) {
            SharedTable(shared, p.shared_entries).load(table);
            if (lane_id() == 0) memory.loaded_table = table.symbols;
        }
        while (memory.piece < min(memory.end, first_piece(p, memory.part()[1]))) decode_next_piece(p, memory, shared);
        __syncwarp();
        if (lane_id() == 0) memory.part_address += sizeof(Part);
        __syncwarp();
    }
}
