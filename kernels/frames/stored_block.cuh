// Checks and decodes the tiles of a stored block, of which nothing is trusted.
//
// A *flaw* is a cause of corruption times 256, plus the code that it concerns; or zero for none.
#pragma once
#include "common/decode.cuh"
#include "frames/blocks.cuh"
#include "frames/decompress_layout.cuh"

// A stored block, and where its tiles start. It is kept in shared memory, because the decoder needs every register. All
// lanes must call each function.
class StoredBlock {
public:
    // The flaw in the block's tile sizes or padding. Only if it is zero may the other functions be called.
    u32 layout_flaw;

    // Reads the sizes of the block at `address`, which decodes to `raw_len` bytes at `output`. `stored_len` is a
    // positive multiple of 16, unless the block `is_bare`, as that of a `NAMED` record is. Nothing outside it is read.
    // One warp calls, and the group then passes a barrier.
    DEVICE void open(u64 address, u32 stored_len, u64 output, u32 raw_len, u32 tile_log, bool is_bare) {
        const u32 lane = lane_id(), tiles = (raw_len + (1u << tile_log) - 1) >> tile_log;
        const u32 tile_len = piece_len_at(raw_len, 1u << tile_log, lane);
        const u8* bytes = at<const u8>(address);
        const u32 sizes_len = 2 * (tiles - is_bare);
        u32 size = lane < min(sizes_len, stored_len) / 2 ? bytes[2 * lane] | bytes[2 * lane + 1] << 8 : 0;
        // Padding lies in the last 16 bytes, so those can be loaded before the sizes are known.
        const u32 tail = stored_len - ALIGNMENT + lane % ALIGNMENT, tail_byte = is_bare ? 0 : bytes[tail];
        u32 end = sizes_len + warp_inclusive_sum(size);
        if (is_bare && lane + 1 >= tiles) {
            // The last tile takes the rest. If the others are already too long, its size wraps around and is refused.
            size = lane + 1 == tiles ? stored_len - end : 0;
            end = stored_len;
        }
        const u32 len = from_last_lane(end);
        const bool has_bad_size = __any_sync(ALL_LANES, lane < tiles && (size == 0 || size > tile_len));
        const bool has_bad_padding = __any_sync(ALL_LANES, tail >= len && tail_byte != 0);
        const u32 raw = __ballot_sync(ALL_LANES, size == tile_len);
        starts[lane + 1] = end;
        if (lane != 0) return;
        starts[0] = sizes_len;
        stored = address;
        this->output = output;
        this->raw_len = raw_len;
        this->tile_log = tile_log;
        this->tiles = tiles;
        raw_tiles = raw;
        const bool has_bad_len = !is_bare && round_up(len, ALIGNMENT) != stored_len;
        layout_flaw = has_bad_size || has_bad_len ? BAD_TILE_SIZES << 8 : has_bad_padding ? BAD_BLOCK_PADDING << 8 : 0;
    }

    // Decodes the tiles from `first` to before `last`, and writes only their part of the output.
    // Returns whether each has exactly its length.
    DEVICE bool decode(const SharedFsstTable& table, Staging& staging, u32 first, u32 last) const {
        while (first < min(last, tiles)) {
            const bool is_raw = raw_tiles >> first & 1;
            const u32 other_kind = (is_raw ? ~raw_tiles : raw_tiles) >> first;
            const u32 end = first + min(u32(__ffs(other_kind)) - 1, min(last, tiles) - first);
            if (is_raw) {
                warp_copy(output + (first << tile_log), stored + starts[first], starts[end] - starts[first]);
            } else if (!decode_codes(table, staging, first, end)) {
                return false;
            }
            first = end;
        }
        return true;
    }

    // The flaw of the first bad tile, once `decode` has failed. It goes code by code, as the CPU does.
    DEVICE u32 codes_flaw(const SharedFsstTable& table) const {
        const u32 start = starts[lane_id()], end = starts[lane_id() + 1];
        const u32 tile_len = piece_len_at(raw_len, 1u << tile_log, lane_id());
        u32 flaw = 0, len = end - start == tile_len ? tile_len : 0;
#pragma unroll 1
        for (u32 place = start + len; place < end && flaw == 0; place++) {
            const u32 code = at<const u8>(stored)[place];
            if (code == ESCAPE && ++place == end) flaw = DANGLING_ESCAPE << 8;
            if (table.lens[code] == UNKNOWN_CODE_LEN) flaw = UNKNOWN_CODE << 8 | code;
            len += code == ESCAPE ? 1 : table.lens[code];
        }
        if (flaw == 0 && len != tile_len) flaw = BAD_DECODED_LENGTH << 8;
        return __shfl_sync(ALL_LANES, flaw, __ffs(__ballot_sync(ALL_LANES, flaw != 0)) - 1);
    }

private:
    // A bit for each tile that is stored as it is.
    u32 raw_tiles;
    u64 stored, output;
    u32 raw_len, tile_log, tiles;
    // Where each tile starts in the block, and where the last one ends.
    u32 starts[WARP_LANES + 1];

    // Decodes consecutive compressed tiles as a single run of codes, and checks that each gives exactly its length.
    DEVICE bool decode_codes(const SharedFsstTable& table, Staging& staging, u32 first, u32 end) const {
        CodeReader codes(stored + starts[first], starts[end] - starts[first], false);
        const u32 origin = starts[first] - codes.begin, len = min(end << tile_log, raw_len) - (first << tile_log);
        // The tile that is the next to end, the reader's position there, and the output that is left after it.
        u32 tile = first, tile_end = starts[first + 1] - origin, left = len;
        const u32 tile_len = 1u << tile_log;
        bool is_wrong = false;
        const auto check_ends = [&](const Window& window) {
            while (tile_end <= window.start + WINDOW_CODES) {
                left -= min(left, tile_len);
                is_wrong |= window.misses(tile_end, left);
                tile++;
                tile_end = tile_end < codes.end ? starts[tile + 1] - origin : ~0u;
            }
        };
        return decode_run(table, staging, codes, output + (first << tile_log), len, check_ends) &&
               !__any_sync(ALL_LANES, is_wrong);
    }
};
