// Turns the values of parts into edit scripts, and samples what that would gain. The twin of `build/scripts.rs` in
// gfsst-strings.
#include "strings/build/shapes/scripts.cuh"
#include "strings/build/shapes/scratch.cuh"

constexpr u32 SCRIPTING_WARPS = SHAPING_THREADS / WARP_LANES;
// A thread block scripts a *chunk* of values, which is made of whole blocks. Each of its warps takes a *strip* of those.
constexpr u32 CHUNK_VALUES = MAX_BLOCK_VALUES;
static_assert(CHUNK_VALUES == SCRIPTING_WARPS * STRIP_VALUES && MOST_SIDE <= SCRIPTING_WARPS, "warps cover the values");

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

// A thread block scripts one line of a sample, with a warp for each value, and adds the counts to the part's.
extern "C" __global__ void __launch_bounds__(SHAPING_THREADS, 2) sample_edits(const BuildParams p) {
    __shared__ WarpMemory memories[SCRIPTING_WARPS];
    __shared__ Signature signatures[MOST_SIDE];
    const auto lines_of = [&](const Draft& draft) {
        return may_be_edited(p, values_of(draft)) ? Squares(values_of(draft).count).lines() : 0;
    };
    for_each_share(p, lines_of, [&](const DraftPart& part, u32 line) {
        Shape& shape = part.draft.shape;
        const TextReader text(part.values());
        const Squares squares(text.count);
        // The dictionary may yet be dropped, so the blocks of the rows are measured as well as those of the values.
        const u32 thread = line * SHAPING_THREADS + threadIdx.x, threads = squares.lines() * SHAPING_THREADS;
        find_oversized_blocks(part.draft.text, shape.oversized[0], thread, threads);
        if (part.draft.job.has_dictionary) find_oversized_blocks(text, shape.oversized[1], thread, threads);
        if (p.rules.shape == SHAPE_EDITS) return;

        const auto value_at = [&](u32 place) {
            const Row row = text.row(squares.index(line, place));
            return Value(text, {row.address, min(row.len, SAMPLED_VALUE_LEN)});
        };
        const u32 place = warp_in_group();
        WarpMemory& memory = memories[place];
        const Value value = value_at(min(place, squares.side - 1));
        memory.clear();
        sign(value, memory, signatures[place]);
        __syncthreads();
        const u32 distance = choose_base(&signatures[place], place);
        __syncthreads();
        if (place == 0 || place >= squares.side) return;
        ScriptWriter<false> writer{memory, nullptr};
        writer.write(value, value_at(place - distance), distance);
        if (lane_id() != 0) return;
        ScriptSample& sample = shape.samples[line % 2];
        atomicAdd(&sample.len, value.len);
        atomicAdd(&sample.literals, writer.counts.literals);
        atomicAdd(&sample.edited, writer.counts.edited);
        atomicAdd(&sample.copies, writer.counts.copies);
    });
}

// Where the scripts of the strip that starts with the value `first` wait to be joined. Each has room for the worst case.
DEVICE u64 staged_strip(const DraftPart& part, const TextReader& text, u32 first) {
    const u64 bytes_before = part.draft.first_byte + (text.row(first).address - text.begin);
    return part.p.shaping.staged + 2 * bytes_before + part.draft.first_row + first;
}

DEVICE u32* strip_lens(const DraftPart& part) {
    return at<u32>(part.p.shaping.strip_lens) + u64(part.first_batch()) * (BATCH_ROWS / STRIP_VALUES);
}

extern "C" __global__ void __launch_bounds__(SHAPING_THREADS, 2) write_scripts(const BuildParams p) {
    __shared__ WarpMemory memories[SCRIPTING_WARPS];
    __shared__ Signature signatures[CHUNK_VALUES];
    const auto chunks_of = [](const Draft& draft) {
        return draft.shape.block_values != 0 ? divide_up(values_of(draft).count, CHUNK_VALUES) : 0;
    };
    for_each_share(p, chunks_of, [&](const DraftPart& part, u32 chunk) {
        const TextReader text(part.values());
        const u32 first = chunk * CHUNK_VALUES + warp_in_group() * STRIP_VALUES, end = min(first + STRIP_VALUES, text.count);
        const u32 block_values = part.draft.shape.block_values;
        WarpMemory& memory = memories[warp_in_group()];
        memory.clear();
#pragma unroll 1
        for (u32 index = first; index < end; index++) sign(Value(text, text.row(index)), memory, signatures[index % CHUNK_VALUES]);
        __syncthreads();
        ScriptWriter<true> writer{memory, at<u8>(staged_strip(part, text, first))};
#pragma unroll 1
        for (u32 index = first; index < end; index++) {
            const u32 distance = choose_base(&signatures[index % CHUNK_VALUES], index & (block_values - 1));
            writer.write(Value(text, text.row(index)), Value(text, text.row(index - distance)), distance);
        }
        if (lane_id() == 0 && first < end) {
            strip_lens(part)[first / STRIP_VALUES] = writer.len;
            atomicAdd(&batch_totals(part)[first / BATCH_ROWS].len, writer.len);
        }
        __syncthreads();
    });
}

// A thread block moves the scripts of a batch next to those before, and notes where each of its blocks starts.
extern "C" __global__ void __launch_bounds__(SHAPING_THREADS) join_scripts(const BuildParams p) {
    constexpr u32 BATCH_STRIPS = BATCH_ROWS / STRIP_VALUES;
    __shared__ u32 starts[BATCH_STRIPS + 1];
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
#pragma unroll 1
        for (u32 strip = warp_in_group(); strip < BATCH_STRIPS; strip += SCRIPTING_WARPS) {
            warp_copy(scripts + starts[strip], staged_strip(part, text, batch * BATCH_ROWS + strip * STRIP_VALUES),
                      starts[strip + 1] - starts[strip]);
        }
    });
}
