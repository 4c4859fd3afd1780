// Chooses the encoding of each part, at the levels fast and default. The twin of `build/choose.rs` in gfsst-strings.
//
// The kernels run in this order, with training between them. Each takes a part to the next `Draft::stage`.
#include "strings/build/dictionary_choice.cuh"
#include "strings/build/records.cuh"
#include "strings/build/trials.cuh"
#include "train/text.cuh"

DEVICE u32 thread_in_grid() { return blockIdx.x * blockDim.x + threadIdx.x; }

// A thread for each part.
extern "C" __global__ void __launch_bounds__(GROUP_THREADS) plan_dictionaries(const BuildParams p) {
    if (thread_in_grid() >= p.draft_count) return;
    Draft& draft = DraftPart(p, thread_in_grid()).draft;
    draft.wants_dictionary = wants_dictionary(p, draft);
}

// A thread for each part settles its dictionary, and its codec as far as the options and its length do.
extern "C" __global__ void __launch_bounds__(GROUP_THREADS) choose_values(const BuildParams p) {
    if (thread_in_grid() >= p.draft_count - 1) return;
    const DraftPart part(p, thread_in_grid());
    Draft& draft = part.draft;
    const bool has_dictionary = keeps_dictionary(p, draft);
    draft.coded = has_dictionary ? draft.dictionary : draft.text;
    const u32 len = draft.effort_len = draft.coded.len;
    const bool takes_job = len >= p.rules.least_len_for_job;
    draft.stage = takes_job || (p.rules.stage == STAGE_OPEN && len < LEAST_FOR_TABLE) ? STAGE_CHOSEN : p.rules.stage;
    draft.tries_wide = draft.stage == STAGE_OPEN && len >= p.rules.least_len_for_trial;
    draft.job = takes_job || draft.tries_wide ? p.rules.job : Job{};
    draft.job.has_dictionary = has_dictionary;
    if (p.fsst_columns != 0) list_for_fsst(part, draft.stage == STAGE_OPEN);
}

constexpr u32 TRIAL_SLOTS = TRIAL_LEN / SLOT_LEN;

// Loads this group's slot of the sample that tables are compared on, unless it has none. All threads must call.
DEVICE bool load_trial_slot(SlotText& slot, const Draft& draft) {
    const SampleSlots slots(draft.coded.len, TRIAL_LEN);
    if (blockIdx.x % TRIAL_SLOTS >= slots.count) return false;
    slot.load(TextReader(draft.coded), slots, slots.all - slots.count + blockIdx.x % TRIAL_SLOTS);
    return true;
}

DEVICE void add_to_trial(Draft& draft, u32 trial, u32 code_len) {
    const u32 sum = warp_sum(code_len);
    if (lane_id() == 0) atomicAdd(&draft.trial_lens[trial], sum);
}

// `TRIAL_SLOTS` groups for each part measure the codes of its quickest FSST table.
extern "C" __global__ void __launch_bounds__(GROUP_THREADS) try_rival(const BuildParams p) {
    __shared__ SlotParse parse;
    __shared__ __align__(16) EncodeTable table;
    const DraftPart part(p, blockIdx.x / TRIAL_SLOTS);
    if (part.draft.stage != STAGE_OPEN || !load_trial_slot(parse.text, part.draft)) return;
    load_shared(table, &fsst_table_of(part).encode);
    const ProbeMatcher matcher{Shared(&table)};
    const auto longest = [&](u32 place) {
        const u32 token = matcher.match<true>(word_at(parse.text.words, place), 8 * parse.text.room_at(place));
        return Match{add_token_bits(token, 0) / 8, token_code(token)};
    };
    u32 code_len = 0;
    parse.run(longest, [&](u32 place) { code_len += parse.tags[place] == ESCAPE ? 2 : 1; });
    add_to_trial(part.draft, RIVAL_TRIAL, code_len);
}

// The same for the wide table that is in the part's job.
extern "C" __global__ void __launch_bounds__(GROUP_THREADS) try_wide(const BuildParams p) {
    __shared__ SlotParse parse;
    Draft& draft = DraftPart(p, blockIdx.x / TRIAL_SLOTS).draft;
    if (draft.stage != STAGE_OPEN || !draft.tries_wide || !load_trial_slot(parse.text, draft)) return;
    const u32 pages = draft.job.pages;
    u32 code_len = 0;
    parse.run_wide({at<const uint2>(draft.job.table)}, [&](u32 place) { code_len += wide_code_len(parse.tags[place], pages); });
    add_to_trial(draft, WIDE_TRIAL, code_len);
}

// A thread for each part chooses between its wide table and FSST, and lists the parts that need an FSST table.
extern "C" __global__ void __launch_bounds__(GROUP_THREADS) choose_table(const BuildParams p) {
    if (thread_in_grid() >= p.draft_count - 1) return;
    const DraftPart part(p, thread_in_grid());
    Draft& draft = part.draft;
    bool is_fsst = draft.stage == STAGE_FSST || draft.stage == STAGE_OPEN;
    if (draft.stage == STAGE_OPEN && draft.tries_wide) {
        const u64 rival = rival_len(part);
        is_fsst = expected_len(draft, WIDE_TRIAL, draft.job.saved_len) >= rival - rival / WORTH_WIDE;
    }
    if (is_fsst) draft.job.method = FSST;
    list_for_fsst(part, is_fsst);
}

// Writes the saved form of a part's FSST table, and completes its job. All threads of the group must call.
DEVICE void save_fsst_table(const DraftPart& part) {
    const SegmentTable& table = fsst_table_of(part);
    const u64 record = part.p.fsst_records + u64(part.number) * FSST_RECORD_LEN;
    u8* body = at<u8>(record + HEADER_LEN);
    const Tally all = all_symbols(table);
    for (u32 len = 1, first = 0; len <= MAX_FSST_LEN; first += table.stored[len++ - 1]) {
        if (threadIdx.x < table.stored[len - 1]) body[first + threadIdx.x] = len;
    }
    for (u32 byte = threadIdx.x; byte < all.len; byte += blockDim.x) body[all.count + byte] = table.stored[MAX_FSST_LEN + byte];
    const u32 saved_len = finish_record(record, KIND_TABLE, all.count + all.len, all.count);
    if (threadIdx.x != 0) return;
    Job& job = part.draft.job;
    job.table = part.p.fsst_tables + u64(part.number) * sizeof(SegmentTable), job.saved_table = record;
    job.saved_len = saved_len, job.pages = 1;
}

// A group for each draft sums the encoder's work in the parts before it, and saves its FSST table if it has one.
extern "C" __global__ void __launch_bounds__(SCAN_THREADS) assign_work(const BuildParams p) {
    const DraftPart part(p, blockIdx.x);
    u64 own = 0, work = 0;
    for (u32 number = threadIdx.x; number < part.number; number += SCAN_THREADS) {
        const Text& text = DraftPart(p, number).draft.coded;
        own += u64(text.len) + text.count + PART_SWITCH_WORK;
    }
    group_running_sum(own, work);
    // Threads are assigned by units of work, so an empty last part still counts as one unit.
    if (threadIdx.x == 0) part.draft.first_work = part.draft.rows == 0 ? work - PART_SWITCH_WORK + 1 : work;
    if (part.draft.job.method == FSST) save_fsst_table(part);
}
