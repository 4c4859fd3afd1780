// Measures a dictionary's indices in groups, from which the host tells whether the compact map pays. The twin of
// `frames` in gfsst-strings' `part/indices.rs`.
#include "strings/build/dictionary_choice.cuh"
#include "strings/build/shapes/scratch.cuh"
#include "strings/build/stored_indices.cuh"

// Finds the least and the greatest index of each group. The least has its bits flipped, so that both start from zero.
extern "C" __global__ void __launch_bounds__(GROUP_THREADS) bound_index_groups(const BuildParams p) {
    const Batch batch(p, p.split_log);
    const Draft& draft = batch.draft;
    if (!batch.exists() || !draft.job.has_dictionary || MapWalk::first_row(batch) >= draft.text.count) return;
    const MapShape shape = Repeats::counted(draft).map_shape();
    uint2 own = {};
    u32 group = 0;
    const auto greater = [](u32 a, u32 b) { return max(a, b); };
    const auto include = [&](u32 index) { own = make_uint2(max(own.x, ~index), max(own.y, index)); };
    const auto end_group = [&] {
        const u32 least = warp_reduce(own.x, greater), greatest = warp_reduce(own.y, greater);
        if (lane_id() == 0 && least != 0) atomicMax(&index_groups(batch)[group].x, least), atomicMax(&index_groups(batch)[group].y, greatest);
        own = {};
    };
    MapWalk(batch, shape.runs != draft.text.count, shape.firsts != 0).run([&](const MapStep& step) {
        const bool is_stored = has_my_lane(step.stored());
        group = step.stored_before / GROUP_INDICES;
        if (is_stored && step.place() / GROUP_INDICES == group) include(step.index);
        if ((step.stored_before + __popc(step.stored())) / GROUP_INDICES == group) return;
        end_group();
        if (is_stored && step.place() / GROUP_INDICES != group) include(step.index);
        group++;
    });
    end_group();
}

// A thread block for each part turns those bounds into the entries that the part would store.
extern "C" __global__ void __launch_bounds__(SCAN_THREADS) sum_index_groups(const BuildParams p) {
    const DraftPart part(p, blockIdx.x);
    if (!part.draft.job.has_dictionary) return;
    const MapShape shape = Repeats::counted(part.draft).map_shape();
    const u32 count = divide_up(shape.runs - shape.firsts, GROUP_INDICES);
    uint2* groups = index_groups(part);
    u32 planes = 0;
    for (u32 first = 0; first <= count; first += SCAN_THREADS) {
        const u32 group = first + threadIdx.x;
        const uint2 bounds = group < count ? groups[group] : make_uint2(~0u, 0);
        const u32 width = bit_width(bounds.y - ~bounds.x), through = group_running_sum(width, planes);
        if (group <= count) groups[group] = make_uint2(~bounds.x, through - width);
    }
    if (threadIdx.x == 0) part.draft.shape.has_index_groups = true, part.draft.shape.index_planes = planes;
}
