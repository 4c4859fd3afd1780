// The sizes of a stored block and its parts. A block has up to 32 tiles, one for each lane.
#pragma once
#include "common/warp.cuh"

// The length of piece number `index` when `len` bytes are cut every `piece_len`; zero past the end.
DEVICE u32 piece_len_at(u32 len, u32 piece_len, u32 index) {
    return min(piece_len, len - min(len, index * piece_len));
}

// The stored size of a block of `tiles` tiles that take `tiles_len` bytes.
DEVICE u32 stored_block_len(u32 tiles, u32 tiles_len) { return round_up(2 * tiles + tiles_len, ALIGNMENT); }

// The stored size of a block of `raw_len` bytes whose tiles are all raw, which is the most that it can take.
DEVICE u32 raw_block_len(u32 raw_len, u32 tile_len) { return stored_block_len(divide_up(raw_len, tile_len), raw_len); }

// The bytes of tile sizes in the block of a `NAMED` record, which lacks the last size and the padding.
DEVICE u32 bare_sizes_len(u32 raw_len) { return 2 * ((max(raw_len, 1u) - 1) / TILE_LEN); }

DEVICE u32 directory_len(u32 blocks) { return round_up(blocks * sizeof(DirectoryEntry), ALIGNMENT); }
