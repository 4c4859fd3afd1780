// Decoding of columns. The codes of all rows form one run, which is cut into chunks of equal length
// with no regard for rows. A first pass measures each chunk, and a second decodes it.
#include "common/call.cuh"
#include "common/decode.cuh"
#include "rows/column.cuh"

// Whether the first byte after a chunk is a code or an escaped literal. A chunk of nothing but 255s, which has an even
// length, leaves that as it was before the chunk.
enum ChunkEnding : u8 { CODE_FOLLOWS, LITERAL_FOLLOWS, AS_BEFORE_CHUNK };

// The offset at which `chunk` starts. All but the first are aligned for `CodeReader`.
DEVICE u64 chunk_start(const Column& column, u64 chunk) {
    const u64 aligned = column.first - (column.p.input + column.first) % LANE_CODES;
    return chunk == 0 ? column.first : min(aligned + chunk * round_up(column.share, WINDOW_CODES), column.last);
}

// Whether the chunk has codes. The first counts even if it has none, as it has offsets to write.
DEVICE bool has_work(const Column& column, u64 chunk) {
    return column.is_usable() && chunk < column.p.warps && (chunk == 0 || chunk_start(column, chunk) < column.last);
}

// Where the run of 255s starts that comes last in the codes from `begin` to `end`. It is `end` if there is none.
DEVICE u64 start_of_last_255s(const RowsParams& p, u64 begin, u64 end) {
    while (end > begin && at<const u8>(p.input)[end - 1] == ESCAPE) end--;
    return end;
}

// All threads of the group must call.
DEVICE void load_table(SharedFsstTable& table, const RowsParams& p) {
    table.load([&](u32 code, u64& symbol) {
        symbol = at<const DecodeTable>(p.table)->symbols[code];
        return at<const DecodeTable>(p.table)->lens[code];
    });
    __syncthreads();
}

// Each thread finds the `ChunkEnding` of one chunk, from the parity of the 255s at its end.
extern "C" __global__ void __launch_bounds__(GROUP_THREADS) find_chunk_endings(const RowsParams p) {
    const u64 chunk = u64(blockIdx.x) * GROUP_THREADS + threadIdx.x;
    const Column column(p);
    if (!has_work(column, chunk)) return;
    const u64 begin = chunk_start(column, chunk), end = chunk_start(column, chunk + 1);
    const u64 run = start_of_last_255s(p, begin, end);
    const bool decides = run > begin || chunk == 0;
    at<u8>(p.spans)[chunk] = !decides ? AS_BEFORE_CHUNK : (end - run) % 2 ? LITERAL_FOLLOWS : CODE_FOLLOWS;
}

// The codes of this warp's chunk. All lanes must call.
DEVICE CodeReader read_chunk(const Column& column, u32 chunk) {
    const RowsParams& p = column.p;
    bool starts_with_literal = false;
    for (u32 after = chunk; after > 0; after -= WARP_LANES) {
        const u32 ending = lane_id() < after ? at<const u8>(p.spans)[after - 1 - lane_id()] : CODE_FOLLOWS;
        const u32 deciders = __ballot_sync(ALL_LANES, ending != AS_BEFORE_CHUNK);
        if (deciders != 0) {
            starts_with_literal = __shfl_sync(ALL_LANES, ending, __ffs(deciders) - 1) == LITERAL_FOLLOWS;
            break;
        }
    }
    const u64 begin = chunk_start(column, chunk);
    return CodeReader(p.input + begin, chunk_start(column, chunk + 1) - begin, starts_with_literal);
}

// Each warp finds the decoded length of one chunk, and records unknown codes as `offset << 8 | code`.
extern "C" __global__ void __launch_bounds__(GROUP_THREADS) measure_rows(const RowsParams p) {
    __shared__ SharedFsstTable table;
    const Column column(p);
    load_table(table, p);
    const u32 chunk = warp_in_grid();
    if (!has_work(column, chunk)) {
        if (chunk < p.warps) at<u64>(p.warp_outputs)[chunk] = 0;
        return;
    }
    CodeReader codes = read_chunk(column, chunk);
    u32 total = 0;
    while (codes.has_window()) {
        const u32 first = codes.position + lane_id() * LANE_CODES;
        const LaneCodes mine = codes.next_window();
        u32 len = 0;
#pragma unroll
        for (u32 code = 0; code < LANE_CODES; code++) len += table.len(mine, code);
        total += len;
        if (len <= SharedFsstTable::Symbol::MAX_LANE_BYTES) continue;
#pragma unroll
        for (u32 code = 0; code < LANE_CODES; code++) {
            if (table.len(mine, code) != UNKNOWN_CODE_LEN) continue;
            const u64 offset = chunk_start(column, chunk) + first + code - codes.begin;
            atomicMin(&at<RowsState>(p.state)->first_unknown_code, offset << 8 | mine.entry(code));
        }
    }
    total = warp_inclusive_sum(total);
    if (lane_id() == WARP_LANES - 1) at<u64>(p.warp_outputs)[chunk] = total;
}

DEVICE void report_dangling_escape(const RowsParams& p) {
    report(p.reports, 0, INVALID_CODES, 0, DANGLING_ESCAPE << 8);
}

// The CPU reports the first fault, so this looks for a row that ends in an escape before the first unknown code.
DEVICE void check_rows_before_unknown_code(const Column& column) {
    const u64 limit = column.first_unknown_code >> 8, threads = u64(gridDim.x) * GROUP_THREADS;
    for (u64 row = u64(blockIdx.x) * GROUP_THREADS + threadIdx.x; row < column.p.rows; row += threads) {
        const u64 end = column.offset(row + 1);
        if (end > limit) return;
        if ((end - start_of_last_255s(column.p, column.offset(row), end)) % 2 != 0) {
            return report_dangling_escape(column.p);
        }
    }
}

// Each warp decodes one chunk, and writes the offsets of the rows that end in it. It reports any row that ends in an
// escape.
extern "C" __global__ void __launch_bounds__(GROUP_THREADS, DECODING_GROUPS) decode_rows(const RowsParams p) {
    __shared__ SharedFsstTable table;
    __shared__ Staging staging[GROUP_WARPS];
    const Stamper stamper(p.stamps);
    const Column column(p);
    load_table(table, p);
    if (column.is_usable() && column.first_unknown_code != ~0ull) return check_rows_before_unknown_code(column);
    const u32 chunk = warp_in_grid();
    if (!has_work(column, chunk) || !column.is_written()) return;
    CodeReader codes = read_chunk(column, chunk);
    const u64 begin = chunk_start(column, chunk), origin = begin - codes.begin;
    const u64 start = at<const u64>(p.warp_outputs)[chunk], end = at<const u64>(p.warp_outputs)[chunk + 1];

    // `index` is this lane's next offset to write.
    const auto is_behind = [&](u64 index) { return column.offset(index) <= begin; };
    u64 index = partition_point(p.rows + 1, is_behind) + lane_id();
    for (u64 empty = lane_id(); chunk == 0 && empty < index - lane_id(); empty += WARP_LANES) {
        store_offset(p.output_offsets, empty, 0);
    }
    bool dangles = false;
    const auto write_offsets = [&](const Window& window) {
        const u32 window_end = min(window.start + WINDOW_CODES, codes.end);
        u32 written;
        do {
            const u64 position = index <= p.rows ? column.offset(index) - origin : ~0ull;
            const u32 left = window.left_before(low_half(position));
            const bool ends_here = position <= window_end;
            if (ends_here) store_offset(p.output_offsets, index, end - left);
            dangles |= ends_here && left == WITHIN_CODE;
            written = __popc(__ballot_sync(ALL_LANES, ends_here));
            index += written;
        } while (written == WARP_LANES);
    };
    decode_run(table, staging[warp_in_group()], codes, p.output + start, end - start, write_offsets);
    if (dangles) report_dangling_escape(p);
}
