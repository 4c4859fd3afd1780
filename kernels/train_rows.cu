// Draws the sample of a column. The twin of `RowSampler` in gfsst-core.
#include "offsets.cuh"
#include "train_text.cuh"

// A group takes a range of the sample, and a thread a byte of it. All share the check of the offsets.
extern "C" __global__ void __launch_bounds__(CHUNK_LEN) sample_column(const ColumnSampleParams p) {
    const Offsets offsets = p.offsets;
    const u64 first = load_offset(offsets, 0), last = load_offset(offsets, p.rows);
    const u64 thread = u64(blockIdx.x) * CHUNK_LEN + threadIdx.x;
    bool is_bad = first > last || last > p.input_len;
    const u64 len = is_bad ? 0 : last - first;
#pragma unroll 4
    for (u64 row = thread; row < p.rows; row += u64(gridDim.x) * CHUNK_LEN) {
        is_bad |= load_offset(offsets, row) > load_offset(offsets, row + 1);
    }
    ColumnReport* report = at<ColumnReport>(p.report);
    if (__syncthreads_or(is_bad) && threadIdx.x == 0) report->has_bad_offsets = 1;
    if (thread == 0) report->column = {p.input + first, len};

    const SampleRanges ranges(len, p.sample_len);
    if (blockIdx.x >= ranges.count()) return;
    RowChunk& chunk = at<RowChunk>(p.chunks)[blockIdx.x];
    const u64 end = first + ranges.start(blockIdx.x) + threadIdx.x + 1;
    bool ends_row = false;
    if (threadIdx.x < ranges.range_len(blockIdx.x)) {
        reinterpret_cast<u8*>(chunk.words)[threadIdx.x] = at<const u8>(p.input)[end - 1];
        const u64 row = partition_point(p.rows, [=](u64 row) { return load_offset(offsets, row) < end; });
        ends_row = load_offset(offsets, row) == end;
    }
    const u32 row_ends = __ballot_sync(ALL_LANES, ends_row);
    if (lane_id() == 0) chunk.row_ends[warp_in_group()] = row_ends;
}
