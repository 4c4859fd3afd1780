// Encodes each tile to a slot of its own in scratch, and notes its size.
//
// There are two ways, which write the same. A lane to a tile does the least work, but takes a step for each
// symbol. A warp to a tile does about three times the work, in a tenth of the time.
#include "common/call.cuh"
#include "common/encode.cuh"
#include "common/group.cuh"
#include "frames/encode_shared_tile.cuh"
#include "frames/segments.cuh"

// Real data has a few tiles of little but single bytes, which would keep the whole call waiting for their lanes.
// So lanes give up after this many rounds, which is for tiles that shrink by less than about a third.
constexpr u32 MOST_ROUNDS = 168;
constexpr u32 ROUNDS_BETWEEN_CHECKS = 16;

// The end of a lane's tile, and the decision to leave the tile to `encode_tiles_by_warp`.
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
        // A few tiles that are far behind all others also take less work by warp than it takes to keep this warp going.
        const bool are_behind =
            __any_sync(ALL_LANES, next - position > 8 * TILE_LEN / 4) && __popc(unfinished) <= GROUP_WARPS;
        if (rounds_left != 0 && !are_behind) return false;
        rounds_left = 0;
        return hand_over(unfinished);
    }

    // Lists `tiles`, unless the list is full. Its capacity bounds the cost where all tiles are slow.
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

// A warp to a block and a lane to a tile, for input that fills the card. A group takes up to four blocks that
// have one table. The first groups start at every fourth block. Unless all blocks have one table, a group follows
// for each other block, and has work only if a table starts there.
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

// A warp to each of the block's `tiles`, at which the group's warps take turns. All threads must call.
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

// For input too small for lanes, `1 << p.split_log` groups take each block. After the lanes, a group takes each
// item in the list of the tiles that they have given up, and encodes those afresh.
extern "C" __global__ void __launch_bounds__(GROUP_THREADS) encode_tiles_by_warp(const CompressParams p) {
    const Stamper stamper(p.stamps);
    // The groups of a block take every second, fourth or eighth four of its tiles.
    const u32 turn = lane_id() / GROUP_WARPS ^ blockIdx.x;
    SlowTiles work = {blockIdx.x >> p.split_log, __ballot_sync(ALL_LANES, turn % (1 << p.split_log) == 0)};
    if (p.follows_lanes) {
        if (blockIdx.x >= *at<const u32>(p.slow_count)) return;
        work = at<const SlowTiles>(p.slow_tiles)[blockIdx.x];
    }
    if (work.tiles != 0) encode_by_warp(p, work.block, work.tiles);
}
