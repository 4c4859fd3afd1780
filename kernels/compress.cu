// Compression of frames: encode tiles to slots, scan their sizes, then gather them without the gaps.
#include "blocks.cuh"
#include "crc.cuh"
#include "encode.cuh"
#include "group.cuh"

struct TileEdge {
    static constexpr bool RARE = true;
    const u32 next;
    DEVICE void reach(u32, u32) {}
};

// Where the stored size of this lane's tile waits between kernels.
DEVICE u16* tile_size_at(const CompressParams& p, const SegmentJob& segment, u32 block) {
    return at<u16>(p.tile_sizes) + u64(segment.first_block + block) * WARP_LANES + lane_id();
}

// A warp to a block and a lane to a tile. A group's blocks share a segment, and so a table.
extern "C" __global__ void __launch_bounds__(GROUP_THREADS) encode_tiles(const CompressParams p) {
    __shared__ __align__(16) EncodeTable table;
    __shared__ Rings rings[GROUP_WARPS];
    const u32 group = p.first_group + blockIdx.x;
    const SegmentJob* segments = at<const SegmentJob>(p.segments);
    const SegmentJob segment = segments[find_job(segments, p.segment_count, group)];
    if (segment.table_len == 0) return;
    load_shared(table, at<const EncodeTable>(segment.table));

    const u32 block = (group - segment.first_group) * GROUP_WARPS + warp_in_group();
    const u32 block_len = piece_len_at(segment.raw_len, BLOCK_LEN, block);
    if (block_len == 0) return;
    const u32 start = block * BLOCK_LEN + lane_id() * TILE_LEN;
    const u32 tile_len = piece_len_at(block_len, TILE_LEN, lane_id());
    SpanReader input(rings[warp_in_group()], segment.input + start, tile_len);
    SlotWriter output(rings[warp_in_group()], segment.slots + start, round_up(tile_len, SECTOR_LEN));
    TileEdge edge{input.end};
    const u32 size = min(encode_span(table, input, output, edge), tile_len);

    *tile_size_at(p, segment, block) = size;
    const u32 tiles_len = warp_inclusive_sum(size);
    if (lane_id() == WARP_LANES - 1) {
        at<DirectoryEntry>(p.directory)[segment.first_block + block].end =
            stored_block_len(divide_up(block_len, TILE_LEN), tiles_len);
    }
}

// Sets each entry's end to the running sum of `block_len`, and returns the total.
template <class BlockLen>
DEVICE u32 fill_directory(DirectoryEntry* directory, u32 blocks, BlockLen block_len) {
    u32 total = 0;
    for (u32 first = 0; first < blocks; first += WARP_LANES) {
        const u32 block = first + lane_id();
        const u32 end = total + warp_inclusive_sum(block < blocks ? block_len(block) : 0u);
        if (block < blocks) directory[block].end = end;
        total = from_last_lane(end);
    }
    return total;
}

// A warp to a segment: turns block sizes into ends, and drops a table that does not pay.
extern "C" __global__ void __launch_bounds__(GROUP_THREADS) scan_blocks(const CompressParams p) {
    if (warp_in_grid() >= p.segment_count) return;
    const SegmentJob segment = at<const SegmentJob>(p.segments)[warp_in_grid()];
    DirectoryEntry* directory = at<DirectoryEntry>(p.directory) + segment.first_block;
    const u32 blocks = divide_up(segment.raw_len, BLOCK_LEN);
    const u32 directory_len = round_up(blocks * sizeof(DirectoryEntry), ALIGNMENT);

    SegmentLayout layout = {};
    if (segment.table_len != 0) {
        layout.blocks_len = fill_directory(directory, blocks, [=](u32 block) { return directory[block].end; });
    }
    const u32 record_len = HEADER_LEN + segment.table_len + directory_len + layout.blocks_len;
    layout.is_raw = segment.table_len == 0 || record_len >= segment.raw_record_len;
    if (layout.is_raw) {
        layout.blocks_len = fill_directory(directory, blocks, [=](u32 block) {
            const u32 len = piece_len_at(segment.raw_len, BLOCK_LEN, block);
            return stored_block_len(divide_up(len, TILE_LEN), len);
        });
    }
    layout.blocks_at = segment.gap + HEADER_LEN + (layout.is_raw ? EMPTY_TABLE_LEN : segment.table_len) + directory_len;
    if (lane_id() == 0) at<SegmentLayout>(p.layouts)[warp_in_grid()] = layout;
}

// A warp to a frame: gives its segments their addresses, or none if the frame does not fit.
extern "C" __global__ void __launch_bounds__(GROUP_THREADS) place_segments(const CompressParams p) {
    if (warp_in_grid() >= p.frame_count) return;
    const FrameJob frame = at<const FrameJob>(p.frames)[warp_in_grid()];
    SegmentLayout* layouts = at<SegmentLayout>(p.layouts) + frame.first_segment;
    u64 total = 0;
    for (u32 first = 0; first < frame.segment_count; first += WARP_LANES) {
        const u32 segment = first + lane_id();
        const SegmentLayout layout = segment < frame.segment_count ? layouts[segment] : SegmentLayout{};
        const u64 end = total + warp_inclusive_sum(layout.blocks_at + layout.blocks_len);
        if (segment < frame.segment_count) layouts[segment].blocks_at = frame.output + end - layout.blocks_len;
        total = from_last_lane(end);
    }
    if (total <= frame.capacity) return;
    for (u32 segment = lane_id(); segment < frame.segment_count; segment += WARP_LANES) layouts[segment].blocks_at = 0;
}

// A warp to a block: copies its tiles end to end, and takes its checksum.
extern "C" __global__ void __launch_bounds__(GROUP_THREADS) gather_blocks(const CompressParams p) {
    const SegmentJob* segments = at<const SegmentJob>(p.segments);
    const u32 job = find_job(segments, p.segment_count, blockIdx.x);
    const SegmentJob segment = segments[job];
    const SegmentLayout layout = at<const SegmentLayout>(p.layouts)[job];
    const u32 block = (blockIdx.x - segment.first_group) * GROUP_WARPS + warp_in_group();
    const u32 block_len = piece_len_at(segment.raw_len, BLOCK_LEN, block);
    if (block_len == 0 || layout.blocks_at == 0) return;

    const u32 lane = lane_id(), tiles = divide_up(block_len, TILE_LEN);
    DirectoryEntry* entry = at<DirectoryEntry>(p.directory) + segment.first_block + block;
    const u64 stored = layout.blocks_at + (block == 0 ? 0 : entry[-1].end);
    const u32 tile_len = piece_len_at(block_len, TILE_LEN, lane);
    const u32 size = layout.is_raw ? tile_len : *tile_size_at(p, segment, block);
    if (lane < tiles) {
        at<u8>(stored)[2 * lane] = size;
        at<u8>(stored)[2 * lane + 1] = size >> 8;
    }

    const u32 raw_tiles = __ballot_sync(ALL_LANES, size == tile_len);
    u32 len = 2 * tiles;
#pragma unroll 1
    for (u32 tile = 0; tile < tiles; tile++) {
        const u64 source = raw_tiles >> tile & 1 ? segment.input : segment.slots;
        const u32 tile_size = __shfl_sync(ALL_LANES, size, tile);
        warp_copy(stored + len, source + (block * BLOCK_LEN + tile * TILE_LEN), tile_size);
        len += tile_size;
    }
    if (lane < -len % ALIGNMENT) at<u8>(stored)[len + lane] = 0;
    // Lanes now read what other lanes wrote.
    __syncwarp();
    const u32 crc = warp_crc(stored, round_up(len, ALIGNMENT));
    if (lane == 0) entry->crc = crc;
}
