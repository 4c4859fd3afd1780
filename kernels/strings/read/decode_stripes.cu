// Decodes all values of a call's parts. A *piece* is what one warp decodes at a time.
//
// A piece is normally a stripe of 512 values. The format stores where each stripe's output starts, so one pass
// is enough. If the stripes are too few or too uneven to fill the card, they are also cut at every multiple of some
// length of codes, even within a value, and `measure_cuts` first finds what each piece holds.
//
// For a part of edits this only decodes the scripts, to scratch, and packed parts are left out. `decode_others.cu`
// finishes both.
//
// Each group takes consecutive pieces, and keeps their table in shared memory if there is room.
#include "common/dynamic_shared.cuh"
#include "strings/read/paged_table.cuh"
#include "strings/read/reading.cuh"

// The number of the piece that starts at a stripe and at a position in the codes, both counted over all parts.
DEVICE u64 piece_at(const DecodeParams& p, u64 stripe, u64 code) { return stripe + (code >> p.cut_log); }

DEVICE u64 first_piece(const DecodeParams& p, const Part& part) {
    return piece_at(p, part.first_stripe, part.first_code);
}

DEVICE const Part* part_of_piece(const DecodeParams& p, u64 piece) {
    return find_part(p.call, piece, [&](const Part& part) { return first_piece(p, part); });
}

// A whole stripe, in the form of a `Cut`.
DEVICE Cut whole_stripe(const Part& part, u32 stripe) {
    const u32 start = first_code_of_stripe(part, stripe), end = first_code_of_stripe(part, stripe + 1);
    // Where scripts end is not stored, so no value ends in a block of edits.
    if (part.codec == EDITS_CODEC) return {stripe, 0, 0, start, end, start, 0, 0, true};
    return {stripe, stripe * STRIPE_VALUES, min((stripe + 1) * STRIPE_VALUES, part.values), start, end, start, 0, 0,
            true};
}

// The first position from `start` at which a code is sure to start, or `end` if there is none before that. A byte
// that cannot be the first of two ends a code, whatever came before it. All lanes must call.
DEVICE u32 next_code_start(const Part& part, u32 start, u32 end) {
    for (; start < end; start += WARP_LANES) {
        const u32 position = start + lane_id();
        const u32 found = __ballot_sync(ALL_LANES, position >= end || (stored<u8>(part, part.codes, position - 1) ^
                                                                       part.table.flip) >= part.table.pages);
        if (found != 0) return start + __ffs(found) - 1;
    }
    return end;
}

// Finds the codes and the values of a `piece`, and measures it. All lanes must call.
DEVICE Cut measure_cut(const DecodeParams& p, const Part& part, u64 piece) {
    const auto piece_of = [&](u32 stripe, u32 code) {
        return piece_at(p, part.first_stripe + stripe, part.first_code + code);
    };
    const u32 stripe = warp_find(stripe_count(part), piece, [&](u32 stripe) {
        return stripe == 0 ? 0 : piece_of(stripe, first_code_of_stripe(part, stripe));
    });
    const Cut whole = whole_stripe(part, stripe);
    const u64 first = piece_of(stripe, whole.code_start), last = piece_of(stripe, whole.code_end);
    Cut cut = {stripe};
    if (piece < first || piece > last) return cut;
    if (whole.code_end - whole.code_start <= 1ull << p.cut_log) return piece == first ? whole : cut;

    const u64 nominal_start = ((piece - part.first_stripe - stripe) << p.cut_log) - part.first_code;
    const u32 nominal_end = min(nominal_start + (1ull << p.cut_log), u64(whole.code_end));
    const u32 start = piece == first ? whole.code_start : next_code_start(part, nominal_start, nominal_end);
    // With no place to cut, the piece before takes these codes too.
    if (piece != first && start == nominal_end) return cut;
    cut.code_start = start;
    cut.code_end = next_code_start(part, nominal_end, whole.code_end);
    cut.earlier_pieces = piece - first;
    cut.ends_stripe = cut.code_end == whole.code_end;

    // A value belongs to the piece in which it ends.
    const auto first_value_after = [&](u32 code) {
        return whole.first_value + warp_find(whole.end_value - whole.first_value + 1, code, [&](u32 index) {
                   return start_of_value(part, whole.first_value + index);
               });
    };
    if (part.codec != EDITS_CODEC) {
        cut.first_value = piece == first ? whole.first_value : first_value_after(start);
        cut.end_value = cut.ends_stripe ? whole.end_value : first_value_after(cut.code_end);
        cut.slice_start = start_of_value(part, cut.first_value - cut.first_value % WARP_LANES);
    }
    // The last piece has what the others leave of the stripe, and need not be measured.
    if (cut.ends_stripe) return cut;
    // Bad codes give a length that no stripe can have, so that `decode_stripes` rejects the stripe.
    const Measured measured = measure_span(part, {cut.code_start, cut.code_end});
    cut.len = measured.fault == 0 && measured.len <= MAX_VALUES_LEN ? measured.len : MAX_VALUES_LEN + 1;
    return cut;
}

extern "C" __global__ void __launch_bounds__(GROUP_THREADS) measure_cuts(const DecodeParams p) {
    const Stamper stamper(p.call.stamps);
    const u64 piece = warp_in_grid();
    if (piece >= p.pieces) return;
    const Part& part = *part_of_piece(p, piece);
    if (part.codec == PACKED_CODEC) return;
    const Cut cut = measure_cut(p, part, piece);
    if (lane_id() == 0) at<Cut>(p.cuts)[piece] = cut, at<u32>(p.cut_lens)[piece] = cut.len;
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

// Where a piece's codes are, and where its bytes and its values' ends go.
struct Piece {
    u32 first_value, end_value, code_len, len;
    // How far before the piece's codes those of its first value's slice start.
    u32 slice_lead;
    // Whether the measured lengths of the stripe's pieces are within its stated length.
    bool is_sound = true;
    u64 codes, output;
    Lengths lengths;
    // The offset at which the piece ends among the values of all parts, and the address of the array that gets the
    // end offset of each of the part's values.
    u64 end_offset, ends;

    // All lanes must call.
    DEVICE Piece(const DecodeParams& p, const Part& part, const Cut& cut, u64 piece)
        : first_value(cut.first_value),
          end_value(cut.end_value),
          code_len(cut.code_end - cut.code_start),
          slice_lead(cut.code_start - cut.slice_start),
          codes(part.data + part.codes + cut.code_start),
          lengths(lengths_of(part)) {
        const bool is_edits = part.codec == EDITS_CODEC;
        u32 start = start_of_stripe(part, cut.stripe);
        len = start_of_stripe(part, cut.stripe + 1) - start;
        if (is_edits) {
            // The scripts' length is not stored. It is their room, less what the last piece leaves of that.
            start = 0;
            len = max_scripts_len(values_in_stripe(part, cut.stripe), len);
            if (cut.ends_stripe && lane_id() == 0) at<u32>(p.script_lens)[part.first_stripe + cut.stripe] = len;
        }
        if (cut.earlier_pieces != 0 || !cut.ends_stripe) {
            const u32* lens = at<const u32>(p.cut_lens) + piece - cut.earlier_pieces;
            u64 before = 0;
#pragma unroll 4
            for (u32 earlier = lane_id(); earlier < cut.earlier_pieces; earlier += WARP_LANES)
                before += __ldg(lens + earlier);
            before = warp_sum(before);
            is_sound = before + cut.len <= len;
            start += before;
            len = cut.ends_stripe ? len - before : cut.len;
        }
        output = (is_edits ? scripts_of(p, part, cut.stripe) : output_of(p, part)) + start;
        ends = p.values.offsets.address + (part.first_value + 1) * p.values.offsets.width;
        end_offset = part.first_value_byte + start + len;
    }
};

// Stands for the bytes that are left after a value that ends in an earlier piece.
constexpr u32 IN_EARLIER_PIECE = WITHIN_CODE - 1;

// Goes through a piece's values, 32 at a time. It tells where their codes end, and stores where their bytes end.
// All lanes must call each function.
class ValueEnds {
public:
    // `begin` is the position of the piece's first code, as the code reader counts positions.
    DEVICE ValueEnds(const DecodeParams& p, WarpMemory& memory, const Piece& piece, u32 begin)
        : p(p), memory(memory), spans(piece.first_value - piece.first_value % WARP_LANES, begin - piece.slice_lead),
          end_value(piece.end_value), code_end(begin + piece.code_len), low_end_offset(low_half(piece.end_offset)) {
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
        if (value >= end_value || left == IN_EARLIER_PIECE) return;
        if (p.values.offsets.width == sizeof(u64)) {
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

// Copies a piece of plain text, or one whose values are all empty. Returns as `decode_up_to` does.
DEVICE u32 copy_piece(const DecodeParams& p, WarpMemory& memory, const Piece& piece) {
    if (piece.code_len != piece.len) return NOT_DECODED;
    warp_copy(piece.output, piece.codes, piece.len);
    bool is_earlier = lane_id() < piece.first_value % WARP_LANES;
    for (ValueEnds ends(p, memory, piece, 0); ends.has_values(); is_earlier = false) {
        const u32 left = piece.len - ends.next_code_end();
        ends.store(is_earlier ? IN_EARLIER_PIECE : left);
    }
    return 0;
}

// Returns as `decode_up_to` does, and also fails if a value ends within a code.
template <class Table>
DEVICE u32 decode_piece(const DecodeParams& p, WarpMemory& memory, const Piece& piece, const PagedTable& format,
                         const Table& table) {
    PagedReader codes(piece.codes, piece.code_len, format.pages, format.flip);
    ValueEnds ends(p, memory, piece, codes.begin);
    // The codes of this lane's value end at `position`. The 32 values may span several windows, so each lane keeps
    // its result in `left` until the last value is decoded, and then all store together.
    const bool has_values = ends.has_values();
    u32 position = has_values ? ends.next_code_end() : 0, left = piece.len;
    if (!has_values || lane_id() < piece.first_value % WARP_LANES) position = 0, left = IN_EARLIER_PIECE;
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
    const u32 left_over = decode_up_to(table, memory.staging, codes, piece.output, piece.len, find_ends);
    return __any_sync(ALL_LANES, is_cut) ? NOT_DECODED : left_over;
}

// Marks every row as valid, in a call whose rows are its values.
DEVICE void set_all_valid(const DecodeParams& p) {
    const u64 threads = u64(gridDim.x) * blockDim.x;
    for (u64 byte = u64(blockIdx.x) * blockDim.x + threadIdx.x; 8 * byte < p.call.rows; byte += threads) {
        at<u8>(p.all_valid)[byte] = 0xff >> (8 - min(p.call.rows - 8 * byte, 8ull));
    }
}

DEVICE bool is_in_shared_memory(const DecodeParams& p, const PagedTable& table) {
    return table.pages != 0 && entries_of(table) <= p.shared_entries;
}

// Decodes the warp's current piece, and moves on to its next one. All lanes must call.
DEVICE void decode_next_piece(const DecodeParams& p, WarpMemory& memory, u8* table_room) {
    const Part part = *memory.part();
    const u64 number = memory.piece;
    if (part.codec == PACKED_CODEC) {
        __syncwarp();
        if (lane_id() == 0) memory.piece += warps_in_group();
        return __syncwarp();
    }
    const Cut cut = p.cuts != 0 ? at<const Cut>(p.cuts)[number] : whole_stripe(part, number - part.first_stripe);
    __syncwarp();
    if (lane_id() == 0) memory.piece += warps_in_group(), memory.first_value = cut.stripe << part.stripe_log;
    __syncwarp();
    const Piece piece(p, part, cut, number);
    const PagedTable& table = part.table;
    const SharedTable shared_table(table_room, p.shared_entries);
    const u32 left_over = !piece.is_sound                           ? NOT_DECODED
                          : table.pages == 0 || piece.code_len == 0 ? copy_piece(p, memory, piece)
                          : is_in_shared_memory(p, table) ? decode_piece(p, memory, piece, table, shared_table)
                                                          : decode_piece(p, memory, piece, table, GlobalTable(table));
    if (left_over == 0 || lane_id() != 0) return;
    const Part& finished = *memory.part();
    if (left_over == NOT_DECODED || finished.codec != EDITS_CODEC)
        return note_bad_value(p.call, finished, memory.first_value);
    at<u32>(p.script_lens)[finished.first_stripe + (memory.first_value >> finished.stripe_log)] -= left_over;
}

// The first piece of `group`. Where stripes are uneven, the groups share their work and not their number: a stripe
// counts as its codes, and as `STRIPE_WORK` more. All lanes must call.
DEVICE u64 first_piece_of_group(const DecodeParams& p, u32 group) {
    constexpr u32 STRIPE_WORK = 256;
    if (!p.is_uneven || group == 0 || group == gridDim.x) return p.pieces * group / gridDim.x;
    const auto work_before = [](const Part& part) { return part.first_code + part.first_stripe * STRIPE_WORK; };
    const u64 work = work_before(at<const Part>(p.call.parts)[p.call.part_count]) * group / gridDim.x;
    const Part& part = *find_part(p.call, work, work_before);
    if (part.codec == PACKED_CODEC) return first_piece(p, part);
    const u64 in_part = work - work_before(part);
    const u32 stripe = warp_find(stripe_count(part), in_part, [&](u32 stripe) {
        return stripe == 0 ? 0 : first_code_of_stripe(part, stripe) + u64(stripe) * STRIPE_WORK;
    });
    const u32 code = min(in_part - u64(stripe) * STRIPE_WORK, u64(first_code_of_stripe(part, stripe + 1)));
    return piece_at(p, part.first_stripe + stripe, part.first_code + code);
}

extern "C" __global__ void __launch_bounds__(MAX_STRIPE_WARPS* WARP_LANES) decode_stripes(const DecodeParams p) {
    const Stamper stamper(p.call.stamps);
    const u32 table_len = p.shared_entries * (MAX_WIDE_LEN + 1);
    u8* shared = dynamic_shared(table_len + warps_in_group() * sizeof(WarpMemory));
    WarpMemory& memory = reinterpret_cast<WarpMemory*>(shared + table_len)[warp_in_group()];
    if (p.all_valid != 0) set_all_valid(p);

    const u64 begin = first_piece_of_group(p, blockIdx.x), end = first_piece_of_group(p, blockIdx.x + 1);
    const Part* first_part = part_of_piece(p, begin);
    if (lane_id() == 0) {
        memory.part_address = p.call.parts + (first_part - at<const Part>(p.call.parts)) * sizeof(Part);
        memory.piece = begin + warp_in_group();
        memory.end = end;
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
