// Decompression of frames. The host has checked headers, tables and directories; nothing in a
// block is trusted.
#include "blocks.cuh"
#include "crc.cuh"
#include "decode.cuh"

// Whether the block of `stored_len` bytes, a positive multiple of 16, is well formed and decodes to
// exactly `raw_len`. Reads and writes nothing outside either length.
DEVICE bool decode_block(const DecodeRows& table, Staging& staging, u64 stored, u32 stored_len, u64 output,
                         u32 raw_len, u32 tile_log) {
    const u32 lane = lane_id(), tiles = divide_up(raw_len, 1u << tile_log);
    if (2 * tiles > stored_len) return false;
    const u8* bytes = at<const u8>(stored);
    const u32 tile_len = piece_len_at(raw_len, 1u << tile_log, lane);
    const u32 size = lane < tiles ? bytes[2 * lane] | bytes[2 * lane + 1] << 8 : 0;
    const u32 end = 2 * tiles + warp_inclusive_sum(size), len = from_last_lane(end);
    if (round_up(len, ALIGNMENT) != stored_len) return false;
    const bool is_malformed =
        (lane < tiles && (size == 0 || size > tile_len)) || (len + lane < stored_len && bytes[len + lane] != 0);
    if (__any_sync(ALL_LANES, is_malformed)) return false;

    // Tiles between raw ones decode as a single run; each lane checks where its own tile ends.
    // Lanes past the last tile count as raw.
    const u32 raw_tiles = __ballot_sync(ALL_LANES, size == tile_len);
    bool is_wrong = false;
    for (u32 first = 0, start = 2 * tiles; first < tiles;) {
        const bool is_raw = raw_tiles >> first & 1;
        const u32 other_kind = (is_raw ? ~raw_tiles : raw_tiles) >> first;
        const u32 count = other_kind == 0 ? tiles - first : __ffs(other_kind) - 1;
        const u32 run_end = __shfl_sync(ALL_LANES, end, first + count - 1);
        const u32 output_start = first << tile_log;
        if (is_raw) {
            warp_copy(output + output_start, stored + start, run_end - start);
        } else {
            CodeReader codes(stored + start, run_end - start, false);
            const u32 my_end = lane - first < count ? codes.begin + end - start : 0;
            const u32 my_output = ((lane - first) << tile_log) + tile_len;
            const u32 capacity = min(count << tile_log, raw_len - output_start);
            const auto check = [&](const Window& window) {
                const bool ends_here = my_end - window.start - 1 < WINDOW_CODES;
                if (!__any_sync(ALL_LANES, ends_here)) return;
                is_wrong |= (window.output_before(my_end) != my_output) & ends_here;
            };
            if (decode_run(table, staging, codes, output + output_start, capacity, check) != capacity) return false;
        }
        first += count;
        start = run_end;
    }
    return !__any_sync(ALL_LANES, is_wrong);
}

// A warp to a block. A group's blocks share a run, and so a table.
extern "C" __global__ void __launch_bounds__(GROUP_THREADS) decode_blocks(const DecompressParams p) {
    __shared__ DecodeRows table;
    __shared__ Staging staging[GROUP_WARPS];
    const RunJob* runs = at<const RunJob>(p.runs);
    const u32 job = find_job(runs, p.run_count, blockIdx.x);
    const RunJob run = runs[job];
    table.load(at<const DecodeTable>(p.tables) + run.table);

    const u32 block = (blockIdx.x - run.first_group) * GROUP_WARPS + warp_in_group();
    const u32 block_len = WARP_LANES << run.tile_log;
    const u32 raw_len = piece_len_at(run.raw_len, block_len, block);
    if (raw_len == 0) return;
    const DirectoryEntry* entry = at<const DirectoryEntry>(p.directory) + run.first_block + block;
    const u32 start = block == 0 ? 0 : entry[-1].end, stored_len = entry->end - start;
    const bool is_good = (!p.verify || warp_crc(run.input + start, stored_len) == entry->crc) &&
                         decode_block(table, staging[warp_in_group()], run.input + start, stored_len,
                                      run.output + block * block_len, raw_len, run.tile_log);
    if (!is_good && lane_id() == 0) atomicMin(at<u32>(p.first_bad_blocks) + job, block);
}
