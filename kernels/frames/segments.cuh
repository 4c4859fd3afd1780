// The frames, segments and blocks of a compression, as its kernels find them.
#pragma once
#include "frames/blocks.cuh"
#include "frames/compress_layout.cuh"

// The number of segments depends on the cuts, so only the device knows it.
DEVICE u32 segment_count(const CompressParams& p) { return at<const u32>(p.first_segments)[p.window_count]; }

struct FrameSegments {
    const u32 first, count;

    DEVICE FrameSegments(const CompressParams& p, const FrameJob& frame)
        : first(at<const u32>(p.first_segments)[frame.first_window]),
          count(at<const u32>(p.first_segments)[frame.end_window] - first) {}
};

// The stored size of a segment's table and directory.
DEVICE u32 meta_len(const SegmentJob& segment, const SegmentLayout& layout) {
    return max(layout.table_len, EMPTY_TABLE_LEN) + directory_len(divide_up(segment.raw_len, BLOCK_LEN));
}

struct InputBlock {
    // The index of the block among all blocks of the call, and that of its segment.
    u32 number, segment_number;
    SegmentJob segment;

    // All lanes must call.
    DEVICE InputBlock(const CompressParams& p, u32 number) : number(number) {
        const SegmentJob* segments = at<const SegmentJob>(p.segments);
        segment_number = warp_find(segment_count(p), number, [=](u32 index) { return segments[index].first_block; });
        segment = segments[segment_number];
    }

    DEVICE u32 in_segment() const { return number - segment.first_block; }
    DEVICE u32 len() const { return piece_len_at(segment.raw_len, BLOCK_LEN, in_segment()); }
    DEVICE u32 tile_len(u32 tile) const { return piece_len_at(len(), TILE_LEN, tile); }
    DEVICE u64 tile_input(u32 tile) const { return segment.input + (in_segment() * BLOCK_LEN + tile * TILE_LEN); }
    DEVICE u64 tile_slot(u32 tile) const { return segment.slots + (in_segment() * BLOCK_LEN + tile * TILE_LEN); }

    // The tile's stored size, which passes between kernels in scratch. It is zero for tiles past the block's end.
    DEVICE u16& tile_size(const CompressParams& p, u32 tile) const {
        return at<u16>(p.tile_sizes)[u64(number) * WARP_LANES + tile];
    }
};
