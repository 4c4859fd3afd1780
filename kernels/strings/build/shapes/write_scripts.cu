// Turns the values of parts into edit scripts, and samples what that would gain. The twin of `build/scripts.rs` in
// gfsst-strings.
#include "strings/build/shapes/bases.cuh"
#include "strings/build/shapes/scripts.cuh"
#include "strings/build/shapes/scratch.cuh"

// Notes each size of block that would be over the limit somewhere in `text`. The `threads` share the work.
DEVICE void find_oversized_blocks(const Text& text, u32& oversized, u32 thread, u32 threads) {
    if (text.len <= MAX_BLOCK_LEN) return;
    for (u32 first = thread * MIN_BLOCK_VALUES; first < text.count; first += threads * MIN_BLOCK_VALUES) {
        const u64 start = load_offset(text.offsets, first);
#pragma unroll
        for (u32 size = MIN_BLOCK_VALUES; size <= MAX_BLOCK_VALUES; size *= 2) {
            const u64 len = load_offset(text.offsets, min(first + size, text.count)) - start;
            if (first % size == 0 && len > MAX_BLOCK_LEN) atomicOr(&oversized, size);
        }
    }
}

// The squares of values that `NearRepeats::of` samples.
struct Squares {
    u32 values, side = 4, count;

    DEVICE explicit Squares(u32 values) : values(values) {
        while (side < MOST_SIDE && (side + 1) * (side + 1) <= values / VALUES_PER_SAMPLED) side++;
        count = min(max(values / (2 * VALUES_PER_SAMPLED * side * side), 1u), MOST_SQUARES);
    }

    // Each square has a line along each of its runs, and as many lines across them.
    DEVICE u32 lines() const { return 2 * count * side; }

    DEVICE u32 index(u32 line, u32 place) const {
        const u32 square = line / 2 / side, number = line / 2 % side;
        const bool is_across = line % 2;
        // There are at most 128 runs and 2^21 values, so the product fits.
        return ((is_across ? place : number) * count + square) * values / (side * count) + (is_across ? number : place);
    }
};

// A thread block scripts one line of a sample, and adds the counts to the part's.
extern "C" __global__ void __launch_bounds__(SAMPLING_THREADS, 4) sample_edits(const BuildParams p) {
    constexpr u32 WARPS = SAMPLING_THREADS / WARP_LANES;
    __shared__ ScriptMemory memories[WARPS];
    __shared__ Signatures<MOST_SIDE> signatures;
    __shared__ Extent values[MOST_SIDE];
    __shared__ u32 distances[MOST_SIDE];
    const auto lines_of = [&](const Draft& draft) {
        return may_be_edited(p, values_of(draft)) ? Squares(values_of(draft).count).lines() : 0;
    };
    for_each_share(p, lines_of, [&](const DraftPart& part, u32 line) {
        Shape& shape = part.draft.shape;
        const TextReader reader(part.values());
        const Squares squares(reader.count);
        // The dictionary may yet be dropped, so the blocks of the rows are measured as well as those of the values.
        const u32 thread = line * SAMPLING_THREADS + threadIdx.x, threads = squares.lines() * SAMPLING_THREADS;
        find_oversized_blocks(part.draft.text, shape.oversized[0], thread, threads);
        if (part.draft.job.has_dictionary) find_oversized_blocks(reader, shape.oversized[1], thread, threads);
        if (p.rules.shape == SHAPE_EDITS) return;

        const AlignedText text(reader);
        const u32 own = threadIdx.x;
        if (own < squares.side) {
            Row row = reader.row(squares.index(line, own));
            row.len = min(row.len, SAMPLED_VALUE_LEN);
            values[own] = text.extent_of(row);
            signatures.sign(own, reader, row);
        }
        __syncwarp();
        if (own < squares.side) distances[own] = signatures.choose_base(own, own);
        __syncthreads();

        // The first value can have no base, so it is not counted.
        ScriptWriter<false> writer(text, memories[warp_in_group()], 0);
        ScriptSample sum = {};
#pragma unroll 1
        for (u32 place = 1 + warp_in_group(); place < squares.side; place += WARPS) {
            writer.write(values[place], values[place - distances[place]], distances[place]);
            sum.len += values[place].len(), sum.literals += writer.counts.literals;
            sum.edited += writer.counts.edited, sum.copies += writer.counts.copies;
        }
        if (lane_id() == 0) {
            ScriptSample& sample = shape.samples[line % 2];
            atomicAdd(&sample.len, sum.len), atomicAdd(&sample.literals, sum.literals);
            atomicAdd(&sample.edited, sum.edited), atomicAdd(&sample.copies, sum.copies);
        }
        __syncthreads();
    });
}

// How many pieces of `size` values a part has, if its scripts are to be written.
DEVICE u32 pieces_to_script(const Draft& draft, u32 size) {
    return draft.shape.block_values != 0 ? divide_up(values_of(draft).count, size) : 0;
}

// How far back each value's base lies.
DEVICE u8* distances_of(const DraftPart& part) { return at<u8>(part.p.shaping.distances) + part.draft.first_row; }

// A thread block chooses the bases of as many values as it has threads, which are whole blocks.
extern "C" __global__ void __launch_bounds__(MAX_BLOCK_VALUES) choose_bases(const BuildParams p) {
    __shared__ Signatures<MAX_BLOCK_VALUES> signatures;
    const auto pieces_of = [](const Draft& draft) { return pieces_to_script(draft, MAX_BLOCK_VALUES); };
    for_each_share(p, pieces_of, [&](const DraftPart& part, u32 piece) {
        const TextReader text(part.values());
        const u32 index = piece * MAX_BLOCK_VALUES + threadIdx.x, place = index & (part.draft.shape.block_values - 1);
        signatures.sign(threadIdx.x, text, text.row(index));
        __syncthreads();
        if (index < text.count) distances_of(part)[index] = signatures.choose_base(threadIdx.x, place);
        __syncthreads();
    });
}

// Where the scripts of the strip that starts with the value `first` wait to be joined. Each has room for the worst case.
DEVICE u64 staged_strip(const DraftPart& part, const TextReader& text, u32 first) {
    const u64 bytes_before = part.draft.first_byte + (text.row(first).address - text.begin);
    return part.p.shaping.staged + 2 * bytes_before + SCRIPT_SLACK * (part.draft.first_row + first);
}

DEVICE u32* strip_lens(const DraftPart& part) {
    return at<u32>(part.p.shaping.strip_lens) + u64(part.first_batch()) * (BATCH_ROWS / STRIP_VALUES);
}

// A warp writes the scripts of a strip.
extern "C" __global__ void __launch_bounds__(GROUP_THREADS, 8) write_scripts(const BuildParams p) {
    __shared__ ScriptMemory memories[GROUP_WARPS];
    // Each value of a strip, and its base.
    __shared__ uint4 all_extents[GROUP_WARPS][STRIP_VALUES];
    const auto pieces_of = [](const Draft& draft) { return pieces_to_script(draft, GROUP_WARPS * STRIP_VALUES); };
    for_each_share(p, pieces_of, [&](const DraftPart& part, u32 piece) {
        const TextReader reader(part.values());
        const u32 strip = piece * GROUP_WARPS + warp_in_group(), first = strip * STRIP_VALUES;
        if (first >= reader.count) return;
        const AlignedText text(reader);
        const u32 count = min(reader.count - first, STRIP_VALUES), own = first + min(lane_id(), count - 1);
        const u32 own_distance = distances_of(part)[own];
        const Extent value = text.extent_of(reader.row(own)), base = text.extent_of(reader.row(own - own_distance));
        uint4* extents = all_extents[warp_in_group()];
        __syncwarp();
        if (lane_id() < count) extents[lane_id()] = make_uint4(value.start, value.end, base.start, base.end);
        __syncwarp();

        ScriptWriter<true> writer(text, memories[warp_in_group()], staged_strip(part, reader, first));
#pragma unroll 1
        for (u32 place = 0; place < count; place++) {
            const uint4 both = extents[place];
            writer.write({both.x, both.y}, {both.z, both.w}, __shfl_sync(ALL_LANES, own_distance, place));
        }
        if (lane_id() != 0) return;
        strip_lens(part)[strip] = writer.len;
        atomicAdd(&batch_totals(part)[first / BATCH_ROWS].len, writer.len);
    });
}

// A thread block moves the scripts of a batch next to those before, and notes where each of its blocks starts.
extern "C" __global__ void __launch_bounds__(SHAPING_THREADS) join_scripts(const BuildParams p) {
    constexpr u32 BATCH_STRIPS = BATCH_ROWS / STRIP_VALUES;
    __shared__ u32 starts[BATCH_STRIPS + 1];
    __shared__ u64 sources[BATCH_STRIPS];
    const auto batches = [](const Draft& draft) { return draft.shape.block_values != 0 ? batches_of(values_of(draft).count) : 0; };
    for_each_share(p, batches, [&](const DraftPart& part, u32 batch) {
        const TextReader text(part.values());
        const BatchTotal* totals = batch_totals(part);
        const auto [before, all] = sum_around(batch, batches_of(text.count), [=](u32 other) { return totals[other].len; });
        // The part then keeps its values as they are, under a wide table alone.
        if (all > text.len && p.rules.shape != SHAPE_EDITS) return;

        const u32 block_values = part.draft.shape.block_values, first = batch * BATCH_ROWS + threadIdx.x * STRIP_VALUES;
        const bool has_strip = threadIdx.x < BATCH_STRIPS && first < text.count;
        const u32 len = has_strip ? strip_lens(part)[first / STRIP_VALUES] : 0;
        u32 total = before;
        const u32 start = group_running_sum(len, total) - len;
        if (threadIdx.x <= BATCH_STRIPS) starts[threadIdx.x] = start;
        if (has_strip) sources[threadIdx.x] = staged_strip(part, text, first);
        const Offsets offsets = {block_entries(part, p.shaping.script_starts), 4, 0};
        u32 *script_starts = at<u32>(offsets.address), *value_starts = at<u32>(block_entries(part, p.shaping.value_starts));
        if (has_strip && first % block_values == 0) {
            script_starts[first / block_values] = start;
            value_starts[first / block_values] = text.row(first).address - text.begin;
        }
        const u64 scripts = p.shaping.reshaped + first_coded_byte(part);
        if (batch == 0 && threadIdx.x == 0) {
            const u32 blocks = divide_up(text.count, block_values);
            script_starts[blocks] = all, value_starts[blocks] = text.len;
            part.draft.coded = {scripts, offsets, blocks, low_half(all)};
            part.draft.effort_len = max(low_half(all), text.len / VALUES_PER_EFFORT);
            part.draft.shape.kind = SHAPE_EDITS;
        }
        __syncthreads();
        // The warps share the bytes evenly, since one strip may have most of them.
        const u32 share = divide_up(total - starts[0], warps_in_group());
        const u32 from = min(starts[0] + warp_in_group() * share, total), to = min(from + share, total);
#pragma unroll 1
        for (u32 strip = warp_find(BATCH_STRIPS, from, [&](u32 strip) { return starts[strip]; }), next = from; next < to; strip++) {
            const u32 end = min(starts[strip + 1], to);
            warp_copy(scripts + next, sources[strip] + (next - starts[strip]), end - next);
            next = end;
        }
    });
}
