// Writes the sections of parts, once the host has placed them. The twin of `build/assemble.rs` in gfsst-strings.
#include "strings/build/lengths.cuh"
#include "strings/build/shapes/scratch.cuh"
#include "strings/build/stored_indices.cuh"
#include "strings/build/target.cuh"

// Copies each part's table, and clears what follows its codes: the other kernels leave out zeros.
extern "C" __global__ void __launch_bounds__(GROUP_THREADS) start_parts(const BuildParams p) {
    const Batch batch(p);
    const Part& target = batch.draft.target;
    if (!batch.exists() || target.data == 0) return;
    const u32 lanes = divide_up(batch.draft.rows, BATCH_ROWS) * WARP_LANES, lane = batch.index * WARP_LANES + lane_id();
    const uint4* table = at<const uint4>(batch.draft.job.saved_table);
    uint4* data = at<uint4>(target.data);
#pragma unroll 4
    for (u32 vector = lane; vector < target.codes / sizeof(uint4); vector += lanes) {
        data[vector] = __ldg(table + vector);
    }
    const u32 codes_end = target.codes + batch.draft.code_len;
    for (u32 vector = codes_end / sizeof(uint4) + lane; vector < batch.draft.data_len / sizeof(uint4); vector += lanes) {
        data[vector] = {};
    }
}

extern "C" __global__ void __launch_bounds__(GROUP_THREADS) write_codes(const BuildParams p) {
    if (!has_span(p)) return;
    const Draft* drafts = at<const Draft>(p.drafts);
    const LaneSpan span = placed_span(p);
    const u32 part =
        warp_find(p.draft_count, warp_in_grid() / WARP_LANES, [=](u32 part) { return drafts[part].first_warp; });
    const Part& target = drafts[part].target;
    if (target.data != 0) warp_copy(target.data + target.codes + span.start_in_warp, span.slot, span.size);
}

DEVICE void write_lengths(const Batch& batch, const Part& target) {
    const Text values = batch.values();
    uint2* entries = at<uint2>(target.data + target.groups);
    u32* stripes = at<u32>(target.data + target.stripes);
    if (batch.is_leader()) {
        entries[divide_up(values.count, GROUP_VALUES)] =
            make_uint2(at<const u32>(batch.share_of(batch.p.ends))[values.count], batch.draft.tallies[PLANES].count << 8);
        stripes[divide_up(values.count, STRIPE_VALUES)] = values.len;
    }
    if (batch.first < values.count && lane_id() == 0) {
        stripes[batch.index] = at<const u32>(batch.p.stripes)[batch.place];
    }
    u32 plane = batch.tally(PLANES).count;
    for (u32 group = 0; group < divide_up(batch.steps(values.count), GROUP_STEPS); group++) {
        const GroupLengths lengths(batch, group, values.count);
        uint4 mine = {};
        for (u32 bit = 0; bit < lengths.width; bit++) {
            const auto word = [&](u32 step) { return __ballot_sync(ALL_LANES, lengths.excess[step] >> bit & 1); };
            const uint4 words = {word(0), word(1), word(2), word(3)};
            if (lane_id() == bit) mine = words;
        }
        if (lane_id() < lengths.width) at<uint4>(target.data + target.planes)[plane + lane_id()] = mine;
        if (lane_id() == 0) {
            entries[batch.index * BATCH_GROUPS + group] = make_uint2(lengths.start, plane << 8 | lengths.least);
        }
        plane += lengths.width;
    }
}

// Writes a set of marks, some consecutive places at a time.
struct MarkWriter {
    const RankBitmap set;
    u32* const words;
    // The next place, and the marks before it.
    u32 place, before;

    // A list that is to be Elias–Fano coded goes to scratch, from where `write_shapes` takes it.
    DEVICE MarkWriter(const Draft& draft, u32 kind, u32 place, u32 before)
        : set(bitmap_of(draft.target, kind)),
          words(at<u32>(set.sparse_chunks != 0 ? draft.shape.lists[kind] : draft.target.data + set.start)),
          place(place), before(before) {}

    // Adds a place for each of `lanes`, with a mark for those that are `marked` too. All lanes must call.
    DEVICE void add(u32 lanes, u32 marked) {
        constexpr u32 BLOCK_WORDS = RANK_BLOCK_LEN / sizeof(u32);
        const u32 mine = place + lanes_below(lanes), my_before = before + lanes_below(marked);
        if (is_list(set)) {
            const bool lists_marked = listed_count(set) == set.ones;
            if (has_my_lane(lists_marked ? marked : lanes & ~marked)) {
                words[lists_marked ? my_before : mine - my_before] = mine;
            }
        } else {
            if (has_my_lane(lanes) && mine % RANK_BLOCK_BITS == 0) {
                words[mine / RANK_BLOCK_BITS * BLOCK_WORDS] = my_before;
            }
            const u64 bits = u64(warp_xor(has_my_lane(marked) << lanes_below(lanes))) << place % 32;
            const u32 word = place / 32 + lane_id(), half = lane_id() == 0 ? low_half(bits) : high_half(bits);
            if (lane_id() < 2 && half != 0) atomicOr(&words[word + word / (BLOCK_WORDS - 1) + 1], half);
        }
        place += __popc(lanes), before += __popc(marked);
    }
};

DEVICE void write_valid(const Batch& batch, const Part& target) {
    // A part that others have joined has more rows than it had.
    if (target.valid.ones == target.valid.bits) return;
    MarkWriter valid(batch.draft, VALID, batch.first, batch.tally(VALID).count);
    for (u32 step = 0; step < batch.steps(target.valid.bits); step++) {
        valid.add(__ballot_sync(ALL_LANES, batch.row(step) < target.valid.bits), batch.words(VALID)[step]);
    }
}

// Writes the bitmaps of runs and of firsts, and the dictionary indices.
DEVICE void write_map(const Batch& batch, const Part& target) {
    if (MapWalk::first_row(batch) >= batch.draft.text.count) return;
    const MapWalk walk(batch, target.runs.ones != target.runs.bits, target.firsts.ones != 0);
    MarkWriter runs(batch.draft, RUNS, MapWalk::first_row(batch), walk.runs_before);
    MarkWriter firsts(batch.draft, FIRSTS, walk.runs_before, walk.firsts_before);
    const u64 indices = target.data + target.indices;
    const u32 width = target.index_width;
    const bool has_groups = target.index_groups != 0;
    walk.run([&](const MapStep& step) {
        if (has_groups && has_my_lane(step.stored())) {
            // An entry has its group's least index, and the sum of the widths before it.
            const uint2* entry = index_groups(batch) + step.place() / GROUP_INDICES;
            const u32 own_width = entry[1].y - entry[0].y;
            set_bits(indices, entry[0].y * GROUP_INDICES + step.place() % GROUP_INDICES * own_width, step.index - entry[0].x);
        } else if (has_my_lane(step.stored())) {
            set_bits(indices, step.place() * width, step.index);
        }
        runs.add(step.rows, step.runs);
        firsts.add(step.runs, step.firsts);
    });
}

extern "C" __global__ void __launch_bounds__(GROUP_THREADS) write_batches(const BuildParams p) {
    const Batch batch(p, p.split_log);
    const Part& target = batch.draft.target;
    if (!batch.exists() || target.data == 0) return;
    if (batch.first_step == 0 && batch.draft.shape.kind != SHAPE_EDITS) write_lengths(batch, target);
    if (batch.first_step == 0) write_valid(batch, target);
    if (batch.draft.job.has_dictionary) write_map(batch, target);
}
