// Draws the samples of columns. The twin of `RowSampler` in gfsst-codec.
#include "common/offsets.cuh"
#include "train/text.cuh"

// Each group copies one range of a column's sample, and each thread one byte of it. A column's groups also share the
// work of checking its offsets, unless it is listed.
extern "C" __global__ void __launch_bounds__(CHUNK_LEN) sample_column(const ColumnSampleParams p) {
    const u32 number = blockIdx.x / p.groups, group = blockIdx.x % p.groups;
    const bool is_listed = p.listed != 0;
    const SampledColumn column = is_listed ? at<const SampledColumn>(p.listed)[number] : p.only;
    const Offsets offsets = column.offsets;
    const u64 first = load_offset(offsets, 0), last = load_offset(offsets, column.rows);
    const u64 thread = u64(group) * CHUNK_LEN + threadIdx.x;
    bool is_bad = !is_listed && (first > last || last > column.input_len);
    const u64 len = is_bad ? 0 : last - first;
#pragma unroll 4
    for (u64 row = thread; row < column.rows && !is_listed; row += u64(p.groups) * CHUNK_LEN) {
        is_bad |= load_offset(offsets, row) > load_offset(offsets, row + 1);
    }
    if (__syncthreads_or(is_bad) && threadIdx.x == 0) *at<u32>(p.has_bad_offsets) = 1;
    if (thread == 0) at<Span>(p.spans)[number] = {column.input + first, len};

    const SampleRanges ranges(len, p.sample_len);
    if (group >= ranges.count()) return;
    RowChunk& chunk = at<RowChunk>(p.chunks)[number * (p.sample_len / CHUNK_LEN) + group];
    const u64 end = first + ranges.start(group) + threadIdx.x + 1;
    bool ends_row = false;
    // The trainer loads whole words, so the bytes after a short range are written too.
    const bool is_in_range = threadIdx.x < ranges.range_len(group);
    reinterpret_cast<u8*>(chunk.words)[threadIdx.x] = is_in_range ? at<const u8>(column.input)[end - 1] : 0;
    if (is_in_range) {
        const u64 row = partition_point(column.rows, [=](u64 row) { return load_offset(offsets, row) < end; });
        ends_row = load_offset(offsets, row) == end;
    }
    const u32 row_ends = __ballot_sync(ALL_LANES, ends_row);
    if (lane_id() == 0) chunk.row_ends[warp_in_group()] = row_ends;
}
