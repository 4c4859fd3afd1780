// Ends segments where byte frequencies shift. The twin of `train/cut.rs` in gfsst-codec.
#include "common/call.cuh"
#include "frames/compress_layout.cuh"
#include "train/cut_runs.cuh"

static_assert(CUT_WARPS == CLUSTER_PIECES && 32 * CUT_WORDS == MAX_PIECES, "a warp to a piece, and a bit");

// A window of the input, with the histograms and runs that `merge_clusters` leaves for `cut_windows`. Those are kept in
// the scratch for the window's codes, which is not needed until it is encoded.
struct Window {
    Span span;
    u32 piece_len, pieces;
    Counts* counts;
    Run* runs;

    // The window's job is in host memory, so only one thread loads it. All threads must call.
    DEVICE Window(const CutParams& p, u32 index) {
        __shared__ Span shared_span;
        __shared__ WindowJob job;
        if (threadIdx.x == 0) shared_span = at<const Span>(p.spans)[index], job = at<const WindowJob>(p.windows)[index];
        __syncthreads();
        span = shared_span;
        piece_len = job.piece_len;
        pieces = span.len >= 2 * MIN_CUT_LEN ? low_half(span.len) / piece_len : 0;
        counts = at<Counts>(job.slots);
        runs = at<Run>(job.slots + pieces * sizeof(Counts));
    }
};

// Makes the byte histogram of `piece` from a few short samples, its *probes*. All lanes must call.
DEVICE void probe(const Window& window, u32 piece, Counts& counts) {
    static_assert(PIECE_PROBES * PROBE_LEN == 8 * WARP_LANES, "a lane takes a word");
    const u32 stride = window.piece_len / PIECE_PROBES;
    const u32 start = piece * window.piece_len + 8 * lane_id() / PROBE_LEN * stride;
    const u32 place = start_within(start, start + stride, PROBE_LEN) + 8 * lane_id() % PROBE_LEN;
    const u64 word = Input(window.span).word_at(place);
    for (u32 byte = lane_id(); byte < 256; byte += WARP_LANES) counts.of[byte] = 0;
    __syncwarp();
#pragma unroll
    for (u32 byte = 0; byte < 8; byte++) atomicAdd(&counts.of[u8(word >> 8 * byte)], 1);
    __syncwarp();
}

constexpr u32 PIECE_BYTES = PIECE_PROBES * PROBE_LEN;

// The first step. A group takes a *cluster* of 32 consecutive pieces, makes their histograms, and merges those that are
// much alike. The `groups_per_window` groups of a window take its clusters in turn.
extern "C" __global__ void __launch_bounds__(CUT_THREADS) merge_clusters(const CutParams p) {
    __shared__ Counts counts[CLUSTER_PIECES];
    __shared__ Run runs[CLUSTER_PIECES];
    const Stamper stamper(p.stamps);
    const Window window(p, blockIdx.x / p.groups_per_window);
    const u32 own = warp_in_group(), step = p.groups_per_window * CLUSTER_PIECES;
    for (u32 first = blockIdx.x % p.groups_per_window * CLUSTER_PIECES; first < window.pieces; first += step) {
        const u32 count = min(window.pieces - first, CLUSTER_PIECES);
        if (own < count) {
            probe(window, first + own, counts[own]);
            const i64 own_entropy = entropy(PIECE_BYTES, [&](u32 byte) { return counts[own].of[byte]; });
            if (lane_id() == 0) runs[own] = {own_entropy, 0, NEVER, NEVER, 1, 0};
        }
        __syncthreads();
        merge_runs(runs, counts, count, PIECE_BYTES, {LEAST_CUT_SAVING / 2, 0});
        if (own < count && lane_id() == 0) window.runs[first + own] = runs[own];
        if (own < count && runs[own].pieces != 0) {
            Counts& kept = window.counts[first + own];
            for (u32 byte = lane_id(); byte < 256; byte += WARP_LANES) kept.of[byte] = counts[own].of[byte];
        }
        __syncthreads();
    }
}

// The second step. Each group takes a window, merges the runs of all its clusters, and writes its cuts.
extern "C" __global__ void __launch_bounds__(CUT_THREADS) cut_windows(const CutParams p) {
    __shared__ Run runs[MAX_PIECES];
    const Window window(p, blockIdx.x);
    const u32 piece = threadIdx.x;
    if (piece < window.pieces) runs[piece] = window.runs[piece];
    __syncthreads();
    const Rule rule = {LEAST_CUT_SAVING, divide_up(MIN_CUT_LEN, window.piece_len)};
    merge_runs(runs, window.counts, window.pieces, PIECE_BYTES, rule);
    const u32 cuts = __ballot_sync(ALL_LANES, piece == 0 || (piece < window.pieces && runs[piece].pieces != 0));
    if (lane_id() == 0 && piece < MAX_PIECES) at<u32>(p.cuts)[u64(blockIdx.x) * CUT_WORDS + warp_in_group()] = cuts;
}
