// The bookkeeping of compression: which segments there are, how long each is once compressed, and where it goes.
#include "common/call.cuh"
#include "common/group.cuh"
#include "frames/header.cuh"
#include "frames/segments.cuh"

// Word number `word` of a window's cuts, where bit `i` is set if a segment starts at piece `i`.
DEVICE u32 cut_bits(const CompressParams& p, u32 window, u32 word) {
    return p.cuts == 0 ? word == 0 : at<const u32>(p.cuts)[u64(window) * CUT_WORDS + word];
}

// Lists the segments of one window, from `index` on. `words` has a bit for each word of its cuts that is not zero.
DEVICE void list_segments(const CompressParams& p, u32 window, u32 words, Span span, WindowJob job, u32 index) {
    const auto add = [&](u32 start, u32 end) {
        const u64 table = job.table != 0 ? job.table : p.tables + u64(index) * sizeof(SegmentTable);
        at<Span>(p.spans)[index] = {span.address + start, end - start};
        const u32 first_block = job.first_block + start / BLOCK_LEN;
        at<SegmentJob>(p.segments)[index++] =
            {span.address + start, job.slots + start, table, job.raw_pos + start, end - start, first_block};
    };
    u32 start = 0;
    for (; words != 0; words &= words - 1) {
        const u32 word = __ffs(words) - 1;
        for (u32 bits = cut_bits(p, window, word); bits != 0; bits &= bits - 1) {
            const u32 cut = (32 * word + __ffs(bits) - 1) * job.piece_len;
            if (cut != 0) add(start, cut);
            start = cut;
        }
    }
    add(start, span.len);
}

// One group reads the host's jobs, and splits the windows at their cuts.
extern "C" __global__ void __launch_bounds__(SCAN_THREADS) plan_segments(const CompressParams p) {
    const Stamper stamper(p.stamps);
    if (threadIdx.x == 0) *at<u32>(p.slow_count) = 0;
    u32 total = 0;
    for (u32 first = 0; first < max(p.window_count, p.frame_count); first += blockDim.x) {
        const u32 index = first + threadIdx.x;
        const bool has_frame = index < p.frame_count, has_window = index < p.window_count;
        // These are in host memory, so all three loads are issued before any result is used.
        const FrameJob frame = has_frame ? at<const FrameJob>(p.host_frames)[index] : FrameJob{};
        const Span span = has_window ? at<const Span>(p.host_spans)[index] : Span{};
        const WindowJob job = has_window ? at<const WindowJob>(p.host_windows)[index] : WindowJob{};
        u32 count = 0, words = 0;
#pragma unroll
        for (u32 word = 0; word < CUT_WORDS; word++) {
            const u32 bits = has_window ? cut_bits(p, index, word) : 0;
            count += __popc(bits);
            words |= u32(bits != 0) << word;
        }
        const u32 first_segment = group_running_sum(count, total) - count;
        if (has_frame) at<FrameJob>(p.frames)[index] = frame;
        if (!has_window) continue;
        at<u32>(p.first_segments)[index] = first_segment;
        list_segments(p, index, words, span, job, first_segment);
    }
    if (threadIdx.x == 0) at<u32>(p.first_segments)[p.window_count] = total;
}

// Sets each entry's end to the running sum of `block_len`, and returns the total.
template <class BlockLen>
DEVICE u32 fill_directory(DirectoryEntry* directory, u32 blocks, BlockLen block_len) {
    u32 total = 0;
    for (u32 first = 0; first < blocks; first += blockDim.x) {
        const u32 block = first + threadIdx.x;
        const u32 end = group_running_sum(block < blocks ? block_len(block) : 0u, total);
        if (block < blocks) directory[block].end = end;
    }
    return total;
}

DEVICE u32 sum_of_tile_sizes(const CompressParams& p, u32 block) {
    constexpr u32 VECTORS = WARP_LANES * sizeof(u16) / sizeof(uint4);
    // Each word holds two 16-bit sizes. No tile is over 2,048 bytes, so the low sum never carries into the high one.
    u32 sums = 0;
#pragma unroll
    for (u32 vector = 0; vector < VECTORS; vector++) {
        const uint4 sizes = at<const uint4>(p.tile_sizes)[u64(block) * VECTORS + vector];
        sums += sizes.x + sizes.y + sizes.z + sizes.w;
    }
    return (sums & 0xffff) + (sums >> 16);
}

// Each group takes a segment, and turns the sizes of its tiles into the ends of its blocks. If the codes and their
// table would be no smaller than the input, the segment is stored raw.
extern "C" __global__ void __launch_bounds__(SCAN_THREADS) measure_segments(const CompressParams p) {
    const Stamper stamper(p.stamps);
    for (u32 index = blockIdx.x; index < segment_count(p); index += gridDim.x) {
        const SegmentJob segment = at<const SegmentJob>(p.segments)[index];
        DirectoryEntry* directory = at<DirectoryEntry>(p.directory) + segment.first_block;
        const u32 blocks = divide_up(segment.raw_len, BLOCK_LEN);
        const auto raw_len = [=](u32 block) { return piece_len_at(segment.raw_len, BLOCK_LEN, block); };

        SegmentLayout layout = {0, at<const SegmentTable>(segment.table)->stored_len, 0};
        if (p.names_table) {
            const u32 tiles_len = layout.table_len == 0 ? segment.raw_len : sum_of_tile_sizes(p, segment.first_block);
            layout.blocks_len = bare_sizes_len(segment.raw_len) + tiles_len;
            if (threadIdx.x == 0) at<SegmentLayout>(p.layouts)[index] = layout;
            continue;
        }
        if (layout.table_len != 0) {
            layout.blocks_len = fill_directory(directory, blocks, [&](u32 block) {
                return stored_block_len(divide_up(raw_len(block), TILE_LEN),
                                        sum_of_tile_sizes(p, segment.first_block + block));
            });
        }
        const u32 raw_blocks_len =
            (blocks - 1) * raw_block_len(BLOCK_LEN, TILE_LEN) + raw_block_len(raw_len(blocks - 1), TILE_LEN);
        if (layout.table_len == 0 || layout.table_len + layout.blocks_len >= EMPTY_TABLE_LEN + raw_blocks_len) {
            layout.table_len = 0;
            layout.blocks_len =
                fill_directory(directory, blocks, [&](u32 block) { return raw_block_len(raw_len(block), TILE_LEN); });
        }
        if (threadIdx.x == 0) at<SegmentLayout>(p.layouts)[index] = layout;
    }
}

// Each warp takes a frame, and gives each of its segments an address in the output, or null if the frame does not fit.
// If the frame names its table and needs an empty record to end it, the warp writes that too.
extern "C" __global__ void __launch_bounds__(GROUP_THREADS) place_segments(const CompressParams p) {
    if (warp_in_grid() >= p.frame_count) return;
    FrameJob& frame = at<FrameJob>(p.frames)[warp_in_grid()];
    const FrameSegments segments(p, frame);
    SegmentLayout* layouts = at<SegmentLayout>(p.layouts) + segments.first;
    const auto index_len = [](u32 entries) { return (entries + 2) * HEADER_LEN; };
    u64 total = 0;
    for (u32 first = 0; first < segments.count; first += WARP_LANES) {
        if (!p.names_table && first != 0 && first % MAX_INDEX_ENTRIES == 0) total += index_len(MAX_INDEX_ENTRIES);
        const u32 index = first + lane_id();
        const SegmentJob* segment = at<const SegmentJob>(p.segments) + segments.first + index;
        u64 len = 0;
        if (index < segments.count) {
            len = HEADER_LEN + (p.names_table ? 0 : meta_len(*segment, layouts[index])) + layouts[index].blocks_len;
        }
        const u64 end = total + warp_inclusive_sum(len);
        if (index < segments.count) layouts[index].record = frame.output + end - len;
        total = from_last_lane(end);
    }
    const SegmentJob* after_last = at<const SegmentJob>(p.segments) + segments.first + segments.count;
    const bool has_empty_end = p.names_table && (segments.count == 0 || after_last[-1].raw_len == BLOCK_LEN);
    if (has_empty_end) total += HEADER_LEN;
    if (!p.names_table) total += index_len(segments.count == 0 ? 0 : (segments.count - 1) % MAX_INDEX_ENTRIES + 1);

    const bool fits = total <= frame.capacity;
    for (u32 index = lane_id(); !fits && index < segments.count; index += WARP_LANES) layouts[index].record = 0;
    __syncwarp();
    if (lane_id() != 0) return;
    report(p.reports, warp_in_grid(), fits ? SUCCEEDED : OUTPUT_TOO_SMALL, total, 0, fits ? 0 : frame.capacity);
    if (fits && has_empty_end) {
        const Header end = Header::named(p.table_id, u64(segments.count) * BLOCK_LEN, 0, 0, 0);
        StoredHeader::of(end).store(frame.output + total - HEADER_LEN);
    }
    if (!fits) frame.output = 0;
}
