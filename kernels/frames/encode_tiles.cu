// Encodes each tile to a slot of its own in scratch, and notes its size.
//
// Two kernels do that, with the same result. One gives each lane a tile, which is the least work, but a tile then takes
// one step for each of its symbols. The other gives each warp a tile, which is about three times the work, but finishes
// a tile in a tenth of the time.
#include "common/call.cuh"
#include "common/encode.cuh"
#include "common/group.cuh"
#include "frames/encode_shared_tile.cuh"
#include "frames/segments.cuh"

// Real data has a few tiles that are nearly all one-byte symbols, and the whole call would wait for their lanes. So a
// lane gives up after this many rounds, which only tiles that shrink by less than about a third need.
constexpr u32 MOST_ROUNDS = 168;
constexpr u32 ROUNDS_BETWEEN_CHECKS = 16;

// The edges for `encode_span`: only the tile's end. It also decides when to leave tiles to `encode_tiles_by_warp`.
struct TileEdge {
    static constexpr bool RARE = true;
    const CompressParams& p;
    const u32 block, next;
    i32 rounds_left = MOST_ROUNDS;

    DEVICE void reach(u32, u32) {}

    // All lanes must call, after each round.
    DEVICE bool gives_up(u32 position) {
        if (u32(--rounds_left) % ROUNDS_BETWEEN_CHECKS != 0 || rounds_left < 0 || p.slow_capacity == 0) return false;
        const u32 unfinished = __ballot_sync(ALL_LANES, position < next);
        // If only a few tiles are far from done, encoding them by warp is less work than keeping this warp running.
        const bool are_behind =
            __any_sync(ALL_LANES, next - position > 8 * TILE_LEN / 4) && __popc(unfinished) <= GROUP_WARPS;
        if (rounds_left != 0 && !are_behind) return false;
        rounds_left = 0;
        return hand_over(unfinished);
    }

    // Adds the mask `tiles` to the list of slow tiles, and returns false if that is full. The list's capacity bounds
    // the extra work on input whose tiles are all slow.
    DEVICE bool hand_over(u32 tiles) const {
        const u32 lane = lane_id(), count = divide_up(__popc(tiles), GROUP_WARPS);
        const u32 first = __shfl_sync(ALL_LANES, lane == 0 ? atomicAdd(at<u32>(p.slow_count), count) : 0, 0);
        const bool fits = first + count <= p.slow_capacity;
        const u32 own_item = tiles >> lane & 1 ? __popc(tiles & ((1u << lane) - 1)) / GROUP_WARPS : count;
#pragma unroll 1
        for (u32 item = 0; item < count && first + item < p.slow_capacity; item++) {
            const u32 listed = __ballot_sync(ALL_LANES, fits && own_item == item);
            if (lane == 0) at<SlowTiles>(p.slow_tiles)[first + item] = {block, listed};
        }
        return fits;
    }
};

// Whether block `number` is the first with its table. All lanes must call.
DEVICE bool starts_table(const CompressParams& p, u32 number) {
    const InputBlock block(p, number);
    const SegmentJob* segments = at<const SegmentJob>(p.segments);
    return block.in_segment() == 0 && segments[block.segment_number - 1].table != block.segment.table;
}

// For input that fills the card: each warp encodes a block, and each lane a tile.
//
// A group holds one table, so it takes up to four blocks that share it. The first groups start at every fourth block.
// If the call has several tables, there is also a group for each of the other blocks, which has work only if a new
// table starts at that block.
extern "C" __global__ void __launch_bounds__(GROUP_THREADS) encode_tiles_by_lane(const CompressParams p) {
    __shared__ __align__(16) EncodeTable table;
    __shared__ Rings rings[GROUP_WARPS];
    __shared__ u64 wanted;
    const Stamper stamper(p.stamps);
    const u32 fours = divide_up(p.block_count, GROUP_WARPS);
    const u32 first = blockIdx.x % fours * GROUP_WARPS + blockIdx.x / fours, number = first + warp_in_group();
    const u32 end = min(round_up(first + 1, GROUP_WARPS), p.block_count);
    if (first >= end) return;
    if (first % GROUP_WARPS != 0 && !__syncthreads_or(warp_in_group() == 0 && starts_table(p, first))) return;
    const InputBlock block(p, min(number, end - 1));
    if (threadIdx.x == 0) wanted = block.segment.table;
    const u32 tile_len = block.tile_len(lane_id());
    const Span tile = {block.tile_input(lane_id()), tile_len};
    __syncthreads();
    const SegmentTable* segment_table = at<const SegmentTable>(wanted);
    const u32 stored_len = segment_table->stored_len;
    load_shared(table, &segment_table->encode);
    if (stored_len == 0 || number >= end || block.segment.table != wanted) return;
    SpanReader input(rings[warp_in_group()], tile.address, tile_len, tile);
    SlotWriter output(rings[warp_in_group()], block.tile_slot(lane_id()), round_up(tile_len, SECTOR_LEN));
    TileEdge edge{p, number, input.end};
    block.tile_size(p, lane_id()) = min(encode_span(table, input, output, edge), tile_len);
}

// Encodes the tiles of block `number` that are set in the mask `tiles`. The group's warps take them in turn. All
// threads must call.
DEVICE void encode_by_warp(const CompressParams& p, u32 number, u32 tiles) {
    __shared__ __align__(16) EncodeTable table;
    __shared__ SharedTile memory[GROUP_WARPS];
    const InputBlock block(p, number);
    const SegmentTable* segment_table = at<const SegmentTable>(block.segment.table);
    const u32 stored_len = segment_table->stored_len;
    load_shared(table, &segment_table->encode);
    if (stored_len == 0) return;
    const u32 rank = __popc(tiles & ((1u << lane_id()) - 1));
    u32 mine = tiles & __ballot_sync(ALL_LANES, rank % GROUP_WARPS == warp_in_group());
#pragma unroll 1
    for (; mine != 0; mine &= mine - 1) {
        const u32 tile = __ffs(mine) - 1, len = block.tile_len(tile);
        const u64 input = block.tile_input(tile), slot = block.tile_slot(tile);
        const u32 size = len == 0 ? 0 : encode_shared_tile(table, memory[warp_in_group()], input, len, slot);
        if (lane_id() == 0) block.tile_size(p, tile) = size;
    }
}

// Has two uses. On small input it encodes everything, with `1 << p.split_log` groups for each block. After
// `encode_tiles_by_lane`, each group takes one item from the list of slow tiles, and encodes those from their start.
extern "C" __global__ void __launch_bounds__(GROUP_THREADS) encode_tiles_by_warp(const CompressParams p) {
    const Stamper stamper(p.stamps);
    // A block's tiles are dealt out to its groups, four at a time.
    const u32 turn = lane_id() / GROUP_WARPS ^ blockIdx.x;
    SlowTiles work = {blockIdx.x >> p.split_log, __ballot_sync(ALL_LANES, turn % (1 << p.split_log) == 0)};
    if (p.follows_lanes) {
        if (blockIdx.x >= *at<const u32>(p.slow_count)) return;
        work = at<const SlowTiles>(p.slow_tiles)[blockIdx.x];
    }
    if (work.tiles != 0) encode_by_warp(p, work.block, work.tiles);
}
