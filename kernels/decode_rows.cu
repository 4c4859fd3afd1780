// Decoding of columns. The codes of all rows form one run, which is cut into chunks of equal length
// with no regard for rows. A first pass measures each chunk, and a second decodes it.
#include "decode.cuh"
#include "offsets.cuh"

// What a chunk says of the first byte after it.
enum ChunkEnding : u8 { CODE_FOLLOWS, LITERAL_FOLLOWS, AS_BEFORE_CHUNK };

// The offset at which `chunk` starts. All but the first are aligned for `CodeReader`.
DEVICE u64 chunk_start(const RowsParams& p, u64 chunk) {
    return chunk == 0 ? p.first : min(p.first + chunk * CHUNK_CODES - (p.input + p.first) % LANE_CODES, p.last);
}

// A thread to a chunk counts the 255s at its end.
extern "C" __global__ void __launch_bounds__(GROUP_THREADS) find_chunk_endings(const RowsParams p) {
    const u64 chunk = u64(blockIdx.x) * GROUP_THREADS + threadIdx.x;
    if (chunk >= p.warps) return;
    const u64 begin = chunk_start(p, chunk), end = chunk_start(p, chunk + 1);
    u64 run = end;
    while (run > begin && at<const u8>(p.input)[run - 1] == ESCAPE) run--;
    const bool decides = run > begin || chunk == 0;
    at<u8>(p.spans)[chunk] = !decides ? AS_BEFORE_CHUNK : (end - run) % 2 ? LITERAL_FOLLOWS : CODE_FOLLOWS;
}

// The codes of this warp's chunk. All lanes must call.
DEVICE CodeReader read_chunk(const RowsParams& p, u32 chunk) {
    bool starts_with_literal = false;
    for (u32 after = chunk; after > 0; after -= WARP_LANES) {
        const u32 ending = lane_id() < after ? at<const u8>(p.spans)[after - 1 - lane_id()] : CODE_FOLLOWS;
        const u32 deciders = __ballot_sync(ALL_LANES, ending != AS_BEFORE_CHUNK);
        if (deciders != 0) {
            starts_with_literal = __shfl_sync(ALL_LANES, ending, __ffs(deciders) - 1) == LITERAL_FOLLOWS;
            break;
        }
    }
    const u64 begin = chunk_start(p, chunk);
    return CodeReader(p.input + begin, chunk_start(p, chunk + 1) - begin, starts_with_literal);
}

// A warp to a chunk finds its decoded length, and reports unknown codes as `offset << 8 | code`.
extern "C" __global__ void __launch_bounds__(GROUP_THREADS) measure_rows(const RowsParams p) {
    __shared__ DecodeRows table;
    table.load(at<const DecodeTable>(p.table));
    const u32 chunk = warp_in_grid();
    if (chunk >= p.warps) return;
    CodeReader codes = read_chunk(p, chunk);
    u32 total = 0;
    while (codes.has_window()) {
        const u32 first = codes.position + lane_id() * LANE_CODES;
        const LaneCodes mine = codes.next_window();
        u32 len = 0;
#pragma unroll
        for (u32 code = 0; code < LANE_CODES; code++) len += table.len(mine, code);
        total += len;
        if (len <= MAX_LANE_BYTES) continue;
#pragma unroll
        for (u32 code = 0; code < LANE_CODES; code++) {
            if (table.len(mine, code) != UNKNOWN_CODE_LEN) continue;
            const u64 offset = chunk_start(p, chunk) + first + code - codes.begin;
            atomicMin(&at<RowsReport>(p.report)->first_fault, offset << 8 | mine.row(code));
        }
    }
    total = warp_inclusive_sum(total);
    if (lane_id() == WARP_LANES - 1) at<u64>(p.warp_outputs)[chunk] = total;
}

// A warp to a chunk decodes it, writes the offsets of the rows that end in it, and reports any that
// ends after a marker. The host has seen that the total fits.
extern "C" __global__ void __launch_bounds__(GROUP_THREADS) decode_rows(const RowsParams p) {
    __shared__ DecodeRows table;
    __shared__ Staging staging[GROUP_WARPS];
    table.load(at<const DecodeTable>(p.table));
    const u32 chunk = warp_in_grid();
    if (chunk >= p.warps) return;
    CodeReader codes = read_chunk(p, chunk);
    const u64 begin = chunk_start(p, chunk), origin = begin - codes.begin;
    const u64 start = at<const u64>(p.warp_outputs)[chunk];

    // `index` is this lane's next offset to write.
    const auto is_behind = [&](u64 index) { return load_offset(p.input_offsets, index) <= begin; };
    u64 index = partition_point(p.rows + 1, is_behind) + lane_id();
    for (u64 empty = lane_id(); chunk == 0 && empty < index - lane_id(); empty += WARP_LANES) {
        store_offset(p.output_offsets, empty, 0);
    }
    bool dangles = false;
    const auto write_offsets = [&](const Window& window) {
        const u32 window_end = min(window.start + WINDOW_CODES, codes.end);
        u32 written;
        do {
            const u64 position = index <= p.rows ? load_offset(p.input_offsets, index) - origin : ~0ull;
            const u32 output = window.output_before(low_half(position));
            const bool ends_here = position <= window_end;
            if (ends_here) store_offset(p.output_offsets, index, start + output);
            dangles |= ends_here && output == BAD_RUN;
            written = __popc(__ballot_sync(ALL_LANES, ends_here));
            index += written;
        } while (written == WARP_LANES);
    };
    const u64 end = chunk + 1 < p.warps ? at<const u64>(p.warp_outputs)[chunk + 1] : at<const RowsReport>(p.report)->total;
    decode_run(table, staging[warp_in_group()], codes, p.output + start, end - start, write_offsets);
    if (dangles) atomicMin(&at<RowsReport>(p.report)->first_fault, 0ull);
}
