// Walks the rows of a part that has a dictionary, and tells what its map stores for them.
#pragma once
#include "strings/build/batch.cuh"

// One step of a batch. Each mask has a bit for each lane.
struct MapStep {
    // The rows that exist, those of them that start a run, and the runs that are the first to use their value.
    u32 rows, runs, firsts;
    // How many dictionary indices earlier steps store.
    u32 stored_before;
    // The index that this lane stores, if it has one.
    u32 index;

    DEVICE u32 stored() const { return runs & ~firsts; }

    // Where this lane's index is among those that are stored, if it has one.
    DEVICE u32 place() const { return stored_before + lanes_below(stored()); }
};

// This warp's share of a batch, under a map that may leave out either bitmap. It must have rows. All lanes must call.
struct MapWalk {
    const Batch& batch;
    const bool has_runs, has_firsts;
    const u32 runs_before, firsts_before;

    static DEVICE u32 first_row(const Batch& batch) { return batch.row(batch.first_step) - lane_id(); }

    DEVICE MapWalk(const Batch& batch, bool has_runs, bool has_firsts)
        : batch(batch), has_runs(has_runs), has_firsts(has_firsts),
          runs_before(has_runs ? batch.flagged_before(RUNS) : first_row(batch)),
          firsts_before(has_firsts ? batch.flagged_before(FIRSTS) : 0) {}

    // Calls `visit` for each step.
    template <class Visit>
    DEVICE void run(Visit visit) const {
        const u32 count = batch.draft.text.count;
        const u32* slots = at<const u32>(batch.p.hash_slots) + 2 * batch.draft.first_row;
        const u32 *slot_of = at<const u32>(batch.share_of(batch.p.row_slots)), *numbers = at<const u32>(batch.share_of(batch.p.indices));
        const bool has_several_values = batch.draft.dictionary.count > 1;
        u32 stored = runs_before - firsts_before;
        for (u32 step = batch.first_step; step < batch.end_step(count); step++) {
            const u32 rows = __ballot_sync(ALL_LANES, batch.row(step) < count);
            MapStep own = {rows, has_runs ? batch.words(RUNS)[step] : rows, has_firsts ? batch.words(FIRSTS)[step] : 0, stored};
            if (has_several_values && has_my_lane(own.stored())) own.index = numbers[slots[slot_of[batch.row(step)]] % PART_ROWS];
            visit(own);
            stored += __popc(own.stored());
        }
    }
};
