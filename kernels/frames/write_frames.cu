// Writes frames to the addresses that `place.cu` has found. Blocks come first, then segments, then indexes, because
// each holds the checksums of the one before.
#include "common/call.cuh"
#include "frames/header.cuh"
#include "frames/segments.cuh"

// Writes to `stored` as many of the block's tile sizes as take `sizes_len` bytes, and then its tiles end to end. Returns
// their length. All threads must call.
DEVICE u32 gather_tiles(const CompressParams& p, const InputBlock& block, bool is_raw, u32 sizes_len, u64 stored) {
    const u32 lane = lane_id(), tiles = divide_up(block.len(), TILE_LEN);
    const u32 size = is_raw ? block.tile_len(lane) : block.tile_size(p, lane);
    const u32 end = sizes_len + warp_inclusive_sum(size), len = from_last_lane(end);
    if (warp_in_group() == 0 && 2 * lane < sizes_len) {
        at<u8>(stored)[2 * lane] = size;
        at<u8>(stored)[2 * lane + 1] = size >> 8;
    }
    const u32 raw_tiles = __ballot_sync(ALL_LANES, size == block.tile_len(lane));
#pragma unroll 1
    for (u32 tile = warp_in_group(); tile < tiles; tile += warps_in_group()) {
        const u64 source = raw_tiles >> tile & 1 ? block.tile_input(tile) : block.tile_slot(tile);
        warp_copy(stored + __shfl_sync(ALL_LANES, end - size, tile), source, __shfl_sync(ALL_LANES, size, tile));
    }
    return len;
}

// Each group takes a block, copies its tiles end to end into the output, and computes its checksum.
extern "C" __global__ void __launch_bounds__(MAX_GROUP_THREADS) gather_blocks(const CompressParams p) {
    const InputBlock block(p, blockIdx.x);
    const SegmentLayout layout = at<const SegmentLayout>(p.layouts)[block.segment_number];
    if (layout.record == 0) return;
    DirectoryEntry* entry = at<DirectoryEntry>(p.directory) + block.number;
    const u64 stored =
        layout.record + HEADER_LEN + meta_len(block.segment, layout) + (block.in_segment() == 0 ? 0 : entry[-1].end);
    const u32 len = gather_tiles(p, block, layout.table_len == 0, 2 * divide_up(block.len(), TILE_LEN), stored);
    if (threadIdx.x < -len % ALIGNMENT) at<u8>(stored)[len + threadIdx.x] = 0;
    __syncthreads();
    const u32 crc = group_crc(stored, round_up(len, ALIGNMENT));
    if (threadIdx.x == 0) entry->crc = crc;
}

// As `gather_blocks`, for frames that name their table. A block is then a whole record, so no other kernel follows.
extern "C" __global__ void __launch_bounds__(MAX_GROUP_THREADS) gather_named_records(const CompressParams p) {
    const Stamper stamper(p.stamps);
    if (p.block_count == 0) return;
    const InputBlock block(p, blockIdx.x);
    const SegmentLayout layout = at<const SegmentLayout>(p.layouts)[block.segment_number];
    if (layout.record == 0) return;
    const u64 body = layout.record + HEADER_LEN;
    const u32 len = gather_tiles(p, block, layout.table_len == 0, bare_sizes_len(block.len()), body);
    __syncthreads();
    const u32 crc = group_crc_of_bytes(body, len);
    if (threadIdx.x != 0) return;
    StoredHeader::of(Header::named(p.table_id, block.segment.raw_pos, block.len(), len, crc)).store(layout.record);
}

// Each group takes a segment, and writes its table, its directory and its header.
extern "C" __global__ void __launch_bounds__(SCAN_THREADS) seal_segments(const CompressParams p) {
    for (u32 index = blockIdx.x; index < segment_count(p); index += gridDim.x) {
        const SegmentJob segment = at<const SegmentJob>(p.segments)[index];
        const SegmentLayout layout = at<const SegmentLayout>(p.layouts)[index];
        if (layout.record == 0) continue;
        const u32* table = reinterpret_cast<const u32*>(at<const SegmentTable>(segment.table)->stored);
        const u32* directory = at<const u32>(p.directory + u64(segment.first_block) * sizeof(DirectoryEntry));
        const u32 table_words = max(layout.table_len, EMPTY_TABLE_LEN) / 4, len = meta_len(segment, layout);
        const u32 used_words = table_words + divide_up(segment.raw_len, BLOCK_LEN) * sizeof(DirectoryEntry) / 4;
        const u64 body = layout.record + HEADER_LEN;
#pragma unroll 4
        for (u32 word = threadIdx.x; word < len / 4; word += blockDim.x) {
            const bool is_table = word < layout.table_len / 4, is_directory = word >= table_words && word < used_words;
            store_word(body + 4 * word, is_table       ? __ldg(table + word)
                                        : is_directory ? __ldg(directory + word - table_words)
                                                       : 0);
        }
        __syncthreads();
        const u32 crc = group_crc(body, len);
        if (threadIdx.x != 0) continue;
        const StoredHeader header =
            StoredHeader::of({KIND_DATA, TILE_LOG, len + layout.blocks_len, segment.raw_len, segment.raw_pos, crc});
        header.store(layout.record);
        header.store(p.headers + u64(index) * HEADER_LEN);
    }
}

// Each warp takes a frame, and writes each of its indexes with the `MORE` or `END` record that follows it.
extern "C" __global__ void __launch_bounds__(GROUP_THREADS) write_indexes(const CompressParams p) {
    const Stamper stamper(p.stamps);
    if (warp_in_grid() >= p.frame_count) return;
    const FrameJob frame = at<const FrameJob>(p.frames)[warp_in_grid()];
    if (frame.output == 0) return;
    const FrameSegments segments(p, frame);
    const u32 end = segments.first + segments.count;
    u32 next = segments.first, earlier_chain = 0;
    do {
        const u64 headers = p.headers + u64(next) * HEADER_LEN;
        const u32 count = min(end - next, MAX_INDEX_ENTRIES);
        next += count;
        u64 record = frame.output, raw_len = 0;
        if (count != 0) {
            const SegmentJob last = at<const SegmentJob>(p.segments)[next - 1];
            const SegmentLayout layout = at<const SegmentLayout>(p.layouts)[next - 1];
            record = layout.record + HEADER_LEN + meta_len(last, layout) + layout.blocks_len;
            raw_len = last.raw_pos + last.raw_len;
        }
        FrameTally tally = FrameTally::of_entries(headers, count, raw_len, earlier_chain);
        earlier_chain = tally.frame_chain;
        const Header index = tally.index_header(), closing = tally.close(next == end ? KIND_END : KIND_MORE);
        const StoredHeader stored_index = StoredHeader::of(index), stored_closing = StoredHeader::of(closing);
        if (lane_id() == 0) {
            stored_index.store(record);
            stored_closing.store(record + index.record_len());
        }
        warp_copy(record + HEADER_LEN, headers, index.body_len);
    } while (next < end);
}
