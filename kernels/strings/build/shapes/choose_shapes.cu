// Chooses which parts are edits and which are packed. The twin of `choose_codec` in gfsst-strings' `build/choose.rs`.
#include "strings/build/dictionary_choice.cuh"
#include "strings/build/shapes/find_packing.cuh"
#include "strings/build/shapes/scratch.cuh"
#include "strings/build/trials.cuh"

// The values in each block of edits, or zero if even the smallest blocks would be over the limit.
DEVICE u32 block_values_of(const Draft& draft) {
    const Text& values = values_of(draft);
    const u64 fitting = u64(EDITED_BLOCK_LEN) * values.count / max(values.len, 1u);
    for (u32 size = MAX_BLOCK_VALUES; size >= MIN_BLOCK_VALUES; size /= 2) {
        const bool is_oversized = draft.shape.oversized[draft.job.has_dictionary] & size;
        if (size <= max(fitting, u64(MIN_BLOCK_VALUES)) && !is_oversized) return size;
    }
    return 0;
}

// The bytes that a part's values are expected to take as edits, if its sample says that those pay.
struct PayingEdits {
    bool exist = false;
    u64 len = 0;

    DEVICE PayingEdits(const BuildParams& p, const Draft& draft) {
        const Text& values = values_of(draft);
        const ScriptSample near = draft.shape.samples[0], far = draft.shape.samples[1];
        const u64 edited = LITERAL_COST * near.literals + START_COST * near.edited + COPY_COST * near.copies;
        if (!may_be_edited(p, values) || 16 * edited >= 15ull * LITERAL_COST * near.len || block_values_of(draft) == 0) return;
        const auto scaled = [&](u64 cost, u32 len) { return cost * values.len / (u64(COST_UNITS) * max(len, 1u)); };
        const u64 unedited_len = scaled(LITERAL_COST * far.literals + COMMON_COST * (far.len - far.literals), far.len);
        len = scaled(edited, near.len);
        exist = len < unedited_len - unedited_len / WORTH_EDITING;
    }
};

// Has the part stored as edits, which are expected to take `edited_len`.
DEVICE void take_edits(const DraftPart& part, u64 edited_len) {
    Draft& draft = part.draft;
    // Edits make a repeated value cheap too, so the map may no longer pay.
    if (draft.job.has_dictionary && part.p.rules.dictionary != ALWAYS && part.p.rules.shape == SHAPE_OPEN) {
        const u64 without = edited_len * draft.text.len / max(draft.dictionary.len, 1u);
        draft.job.has_dictionary = edited_len + Repeats::counted(draft).map_shape().len < without - without / WORTH_KEEPING;
    }
    draft.coded = values_of(draft), draft.effort_len = draft.coded.len;
    draft.shape.block_values = block_values_of(draft);
    draft.stage = STAGE_WIDE;
    if (part.p.fsst_columns != 0) list_for_fsst(part, false);
}

DEVICE void take_packing(const DraftPart& part) {
    Draft& draft = part.draft;
    draft.job.method = COPY, draft.job.pages = 0;
    draft.job.saved_table = draft.shape.packing, draft.job.saved_len = at<const Packing>(draft.shape.packing)->saved_len;
    draft.coded.count = draft.coded.len = 0;
    draft.shape.kind = SHAPE_PACKED;
    draft.stage = STAGE_CHOSEN;
}

// A thread block for each part looks for a packing. It then makes the choices that need no FSST table to compare with,
// so that none is trained for them.
extern "C" __global__ void __launch_bounds__(SHAPING_THREADS) find_packings(const BuildParams p) {
    const DraftPart part(p, blockIdx.x);
    Draft& draft = part.draft;
    const u32 rule = p.rules.shape;
    const bool is_open = rule == SHAPE_OPEN && draft.stage == STAGE_OPEN;
    if (is_open || rule == SHAPE_PACKED) {
        const u64 candidates = p.shaping.packings + 2 * part.number * sizeof(Packing);
        find_packing(TextReader(part.values()), candidates, rule == SHAPE_PACKED, draft.shape);
    }
    __syncthreads();
    if (threadIdx.x != 0) return;
    if (rule == SHAPE_PACKED) take_packing(part);
    if (rule == SHAPE_EDITS) take_edits(part, 0);
    if (!is_open) return;
    const PayingEdits edits(p, draft);
    if (edits.exist && (draft.shape.packing == 0 || edits.len < draft.shape.packed_len)) take_edits(part, edits.len);
}

// A thread for each part that is still open compares its packing with the trial of its quickest FSST table.
extern "C" __global__ void __launch_bounds__(GROUP_THREADS) choose_shapes(const BuildParams p) {
    const DraftPart part(p, min(blockIdx.x * GROUP_THREADS + threadIdx.x, p.draft_count - 1));
    const Draft& draft = part.draft;
    if (draft.rows == 0 || draft.stage != STAGE_OPEN || draft.shape.packing == 0) return;
    const u64 rival = rival_len(part);
    const PayingEdits edits(p, draft);
    if (draft.shape.packed_len < rival - rival / WORTH_PACKING) {
        take_packing(part);
    } else if (edits.exist) {
        take_edits(part, edits.len);
    }
}
