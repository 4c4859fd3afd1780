// Encodes the values of all parts, each with its own table.
//
// Thread blocks take equal shares of all the work. A block makes one *pass* for each part that its share
// overlaps, and its threads divide that overlap, as `common/pieces.cuh` explains.
// A pass is numbered by its block's index plus its part's, which gives each pass its own scratch.
#include "common/dynamic_shared.cuh"
#include "common/group.cuh"
#include "strings/build/batch.cuh"
#include "strings/build/encode_wide.cuh"
#include "strings/build/extremes.cuh"
#include "strings/build/lengths.cuh"

static_assert(sizeof(Rings) == RINGS_LEN, "the host sizes the shared memory");

DEVICE u64 group_share(const BuildParams& p) {
    return at<const Draft>(p.drafts)[p.draft_count - 1].first_work / p.encoding_groups + 1;
}

// A lane's pieces of a part's values.
struct LaneWork {
    const Text values;
    const Offsets ends;
    const PieceStart begin, end;
    const u64 slot;

    DEVICE u64 address() const { return values.bytes + begin.byte; }
    DEVICE u32 len() const { return end.byte - begin.byte; }
    DEVICE RowEdges edges(u32 position) const { return RowEdges(values.offsets, ends, begin, end, position); }
};

DEVICE u32 copy_plain(const LaneWork& work) {
    RowEdges edges = work.edges(0);
    for (u32 position = 0; edges.reach(position, position), position != edges.span_end;) position = edges.next;
    for (u32 lane = 0; lane < WARP_LANES; lane++) {
        warp_copy(__shfl_sync(ALL_LANES, work.slot, lane), __shfl_sync(ALL_LANES, work.address(), lane),
                  __shfl_sync(ALL_LANES, work.len(), lane));
    }
    return work.len();
}

// How a thread block divides its shared memory for one job: rings for the warps that encode, and then the table.
struct SharedPlan {
    // A large trie leaves room for fewer warps than the block has, and the others then idle.
    u32 warps = warps_in_group();
    u32 table_len = 0;

    DEVICE SharedPlan(const BuildParams& p, const Job& job) {
        const u32 trie_len = job.cells * SharedTrie::CELL_LEN;
        if (job.method == FSST) table_len = sizeof(EncodeTable);
        if (job.method == WIDE_GREEDY && trie_len + min(warps, LEAST_ENCODING_WARPS) * RINGS_LEN <= p.shared_len) table_len = trie_len;
        warps = min(warps, (p.shared_len - table_len) / RINGS_LEN);
    }
};

// Returns the length of the lane's codes. All threads of the group must call.
DEVICE u32 encode_work(const Job& job, const SharedPlan& plan, const LaneWork& work) {
    const u32 rings_len = plan.warps * RINGS_LEN, method = job.method, pages = job.pages;
    if (method == COPY) return copy_plain(work);
    u8* const shared = dynamic_shared(rings_len + plan.table_len);
    const GlobalTrie trie{at<const uint2>(job.table)};
    const bool is_near = method == WIDE_GREEDY && plan.table_len != 0;
    const SharedTrie near_trie(reinterpret_cast<u32*>(shared + rings_len), trie.cells, is_near ? job.cells : 0);
    __syncthreads();
    if (warp_in_group() >= plan.warps) return 0;

    Rings& rings = reinterpret_cast<Rings*>(shared)[warp_in_group()];
    if (method == WIDE_SHORTEST) {
        RowEdges edges = work.edges(0);
        return encode_shortest(trie, pages, rings, at<const u8>(work.address()), at<u8>(work.slot), edges);
    }
    SpanReader input(rings, work.address(), work.len(), {TextReader(work.values).begin, work.values.len});
    SlotWriter output(rings, work.slot, round_up(2 * work.len(), SECTOR_LEN));
    RowEdges edges = work.edges(input.begin);
    if (method == FSST) {
        // The launch leaves room for this table beside the rings of all warps, so none has left.
        EncodeTable& table = *reinterpret_cast<EncodeTable*>(shared + rings_len);
        load_shared(table, at<const EncodeTable>(job.table), blockDim.x);
        return encode_span(table, input, output, edges);
    }
    return is_near ? encode_greedily(near_trie, pages, input, output, edges) : encode_greedily(trie, pages, input, output, edges);
}

extern "C" __global__ void __launch_bounds__(MOST_ENCODING_WARPS * WARP_LANES) encode_values(const BuildParams p) {
    const Draft* drafts = at<const Draft>(p.drafts);
    const u64 share = group_share(p), from = blockIdx.x * share, to = from + share;
    // A part that ends where the share starts gets an empty pass, so that the scratch of every pass is written.
    u32 number = warp_find(p.draft_count, from - (from != 0), [&](u32 part) { return drafts[part].first_work; });
    for (; drafts[number].rows != 0 && drafts[number].first_work < to; number++) {
        const DraftPart part(p, number);
        const Text values = part.draft.coded;
        const SharedPlan plan(p, part.draft.job);
        const u64 first = load_offset(values.offsets, 0), first_work = part.draft.first_work;
        const u32 high = min(to - first_work, u64(values.len + values.count));
        const u32 low = min(max(from, first_work) - first_work, u64(high));
        // A share far below the usual piece would leave each warp a few busy lanes, which take as long as all would.
        const u32 usual_piece = min(values.len / max(values.count, 1u), ROW_PIECE_LEN);
        const u32 lane_share = max(divide_up(high - low, plan.warps * WARP_LANES), usual_piece / 4);
        const auto piece_of = [&](u32 thread) {
            return first_piece_from(values.offsets, values.count, first + min(low + thread * lane_share, high));
        };
        const u64 lane = u64(blockIdx.x + number) * blockDim.x + threadIdx.x;
        const PieceStart begin = piece_of(threadIdx.x), end = piece_of(threadIdx.x + 1);
        const u64 slot = slot_address(p.slots, lane, first_coded_byte(part) + begin.byte - first);
        const u32 size = encode_work(part.draft.job, plan, {values, {part.share_of(p.ends), 4, 0}, begin, end, slot});

        const u32 through = warp_inclusive_sum(size);
        at<LaneSpan>(p.spans)[lane] = {slot, part.draft.first_row + number + begin.row, u32(end.row - begin.row), size,
                                       through - size};
        if (lane_id() == WARP_LANES - 1) at<u64>(p.warp_codes)[lane / WARP_LANES] = through;
        __syncthreads();
    }
}

// A thread block for each part: a prefix sum turns the length of each warp's codes into their start.
extern "C" __global__ void __launch_bounds__(SCAN_THREADS) sum_codes(const BuildParams p) {
    const DraftPart part(p, blockIdx.x);
    const auto first_warp_of = [&](u32 number) {
        return u32(DraftPart(p, number).draft.first_work / group_share(p) + number) * p.encoding_warps;
    };
    const u32 first = first_warp_of(part.number),
              count = part.draft.rows == 0 ? 0 : first_warp_of(part.number + 1) - first;
    const u32 code_len = group_scan_in_place(at<u64>(p.warp_codes) + first, count);
    if (threadIdx.x != 0) return;
    part.draft.code_len = code_len;
    if (count == 0) return;
    part.draft.first_warp = first;
    *at<u32>(part.share_of(p.ends)) = 0;
    // Every draft after the last part starts where that ends.
    for (u32 next = part.number + 1; next < p.draft_count && DraftPart(p, next).draft.rows == 0; next++) {
        DraftPart(p, next).draft.first_warp = first + count;
    }
}

// A warp for each thread of `encode_values`: makes the ends of that thread's values relative to the part's codes.
extern "C" __global__ void __launch_bounds__(GROUP_THREADS) place_ends(const BuildParams p) {
    if (!has_span(p)) return;
    const LaneSpan span = placed_span(p);
    u32* ends = at<u32>(p.ends) + span.first_row + 1;
#pragma unroll 1
    for (u32 value = lane_id(); value < span.rows; value += WARP_LANES) ends[value] += span.start_in_warp;
}

// Counts each batch's planes and finds its extremes. It also notes where the batch's values start, since
// the caller's rows may be gone by the time that the part is written.
// A batch has two warps, so that it looks for both extremes at once.
extern "C" __global__ void __launch_bounds__(GROUP_THREADS) measure_lengths(const BuildParams p) {
    const Batch batch(p, 1);
    if (!batch.exists()) return;
    const Text values = batch.values();
    const bool is_second = batch.first_step != 0;
    find_batch_extreme(batch, values, is_second);
    if (is_second) return;
    // Edits store no lengths.
    const u32 count = batch.draft.shape.kind == SHAPE_EDITS ? 0 : values.count;
    u32 planes = 0;
#pragma unroll
    for (u32 group = 0; group < BATCH_GROUPS; group++) planes += GroupLengths(batch, group, count).width;
    // A part whose codec was left open is stored plain if that is smaller, with the planes of its values' own lengths.
    u32 plain_planes = 0;
    if (batch.draft.stage == STAGE_OPEN) {
#pragma unroll
        for (u32 group = 0; group < BATCH_GROUPS; group++) plain_planes += GroupLengths(batch, group, values.count, values.offsets).width;
    }
    if (lane_id() != 0) return;
    batch.tally(PLANES) = {planes, plain_planes};
    const u64 start = load_offset(values.offsets, min(batch.first, values.count));
    at<u32>(p.stripes)[batch.place] = start - load_offset(values.offsets, 0);
}

// A thread block joins what `measure_lengths` found in the batches of one part.
extern "C" __global__ void __launch_bounds__(SCAN_THREADS) sum_planes(const BuildParams p) {
    sum_tallies(p, blockIdx.x, PLANES);
    find_part_extremes(DraftPart(p, blockIdx.x));
}
