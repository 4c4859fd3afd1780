// Copies the slots of text that the host trains a wide table on.
#include "strings/build/batch.cuh"

// The start of the first piece of `text` that is not before its byte `from`, and the row that holds that byte.
// All lanes must call.
DEVICE u32 first_piece_in(const TextReader& text, u32 from, u32& row) {
    const auto start_of = [&](u32 row) { return low_half(text.bytes + load_offset(text.offsets, row) - text.begin); };
    row = warp_find(text.count, from, start_of);
    return min(start_of(row + 1), start_of(row) + round_up(from - start_of(row), ROW_PIECE_LEN));
}

// A warp copies the pieces that start in a slot. The twin of `add_slot` in gfsst-codec's `wide/sample.rs`.
extern "C" __global__ void __launch_bounds__(GROUP_THREADS) sample_slots(const SampleParams p) {
    constexpr u32 WORDS = SAMPLE_SLOT_LEN / 32;
    __shared__ u32 all_starts[GROUP_WARPS][WORDS];
    SampleJob* jobs = at<SampleJob>(p.jobs);
    SampleJob& job = jobs[warp_find(p.count, warp_in_grid(), [&](u32 job) { return jobs[job].first_warp; })];
    const u32 turn = warp_in_grid() - job.first_warp;
    if (turn >= job.turns) return;
    const TextReader text(job.text);
    const u32 from = u64(turn) * job.stride % job.slots * SAMPLE_SLOT_LEN, to = min(from + SAMPLE_SLOT_LEN, text.len);
    u32 first_row, last_row;
    const u32 first = first_piece_in(text, from, first_row), len = first_piece_in(text, to, last_row) - first;

    u32* starts = all_starts[warp_in_group()];
    if (lane_id() < WORDS) starts[lane_id()] = lane_id() == 0 && len != 0;
    __syncwarp();
    for (u32 row = first_row + 1 + lane_id(); row <= last_row; row += WARP_LANES) {
        const u32 start = text.row(row).address - text.begin;
        if (start < to) atomicOr(&starts[(start - first) / 32], 1u << (start - first) % 32);
    }
    __syncwarp();
    const u32 start = __shfl_sync(ALL_LANES, lane_id() == 0 ? atomicAdd(&job.used, len) : 0, 0);
    if (start + len <= job.room) warp_copy(job.bytes + start, text.begin + first, len);
    SampledSlot& record = at<SampledSlot>(job.records)[turn];
    if (lane_id() == 0) record.start = start, record.len = len;
    if (lane_id() < WORDS) record.piece_starts[lane_id()] = starts[lane_id()];
}
