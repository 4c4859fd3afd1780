// Gathers a table's sample into global memory. All threads of the group call each function.
#pragma once
#include "train/text.cuh"

constexpr u32 CHUNK_WORDS = CHUNK_LEN / 8;

struct SampleMemory {
    u32 starts[MAX_SAMPLE_RANGES];
    u32 counts[256];
    u32 rarest;
};

// The rarest byte value in `len` bytes, or the highest of several. If no thread `saw_255`, that is the answer.
template <class WordAt>
DEVICE u32 rarest_byte(SampleMemory& memory, u32 len, bool saw_255, WordAt word_at) {
    if (threadIdx.x < 256) memory.counts[threadIdx.x] = 0;
    if (threadIdx.x == 0) memory.rarest = ~0u;
    if (!__syncthreads_or(saw_255)) return 255;
    for (u32 word = threadIdx.x; 8 * word < len; word += TRAIN_THREADS) {
        const u64 bytes = word_at(word);
#pragma unroll
        for (u32 byte = 0; byte < 8; byte++) {
            if (8 * word + byte < len) atomicAdd(&memory.counts[u8(bytes >> 8 * byte)], 1);
        }
    }
    __syncthreads();
    if (threadIdx.x < 256) atomicMin(&memory.rarest, memory.counts[threadIdx.x] << 8 | (255 - threadIdx.x));
    __syncthreads();
    return 255 - memory.rarest % 256;
}

DEVICE Sample pad_sample(u64* words, u32 len, u64 input_len, u32 separator) {
    const u32 place = len + threadIdx.x;
    if (place < round_up(len, CHUNK_LEN) + 8) reinterpret_cast<u8*>(words)[place] = separator;
    __syncthreads();
    return {words, len, u32(min(input_len, u64(~0u))), separator};
}

DEVICE Sample sample_segment(SampleMemory& memory, Span segment, u32 max_len, u64* words) {
    const Input input(segment);
    const SampleRanges ranges(segment.len, max_len);
    if (threadIdx.x < ranges.count()) memory.starts[threadIdx.x] = ranges.start(threadIdx.x);
    __syncthreads();
    // Every load misses the cache, so all are issued before any result is used.
    constexpr u32 TURNS = MAX_SAMPLE_RANGES * CHUNK_WORDS / TRAIN_THREADS;
    u64 loaded[TURNS];
#pragma unroll
    for (u32 turn = 0; turn < TURNS; turn++) {
        const u32 place = min(8 * (turn * TRAIN_THREADS + threadIdx.x), ranges.len - 1);
        loaded[turn] = input.word_at(memory.starts[place / CHUNK_LEN] + place % CHUNK_LEN);
    }
    bool saw_255 = false;
#pragma unroll
    for (u32 turn = 0; turn < TURNS; turn++) {
        const u32 word = turn * TRAIN_THREADS + threadIdx.x;
        if (8 * word >= ranges.len) break;
        words[word] = loaded[turn];
        // Garbage past the end may look like a 255, but that only makes `rarest_byte` count when it need not.
        saw_255 |= has_byte(loaded[turn], 8, 255);
    }
    const u32 separator = rarest_byte(memory, ranges.len, saw_255, [=](u32 word) { return words[word]; });
    return pad_sample(words, ranges.len, segment.len, separator);
}

// Joins the `chunks` of rows that have `input_len` bytes, with a separator after each row.
DEVICE Sample sample_rows(SampleMemory& memory, const RowChunk* chunks, u64 input_len, u32 max_len, u64* words) {
    const u32 len = SampleRanges(input_len, max_len).len;
    const auto word_at = [=](u32 word) { return chunks[word / CHUNK_WORDS].words[word % CHUNK_WORDS]; };
    const u32 separator = rarest_byte(memory, len, true, word_at);
    u8* text = reinterpret_cast<u8*>(words);
    u32 separators = 0;
    for (u32 first = 0; first < len; first += 8 * TRAIN_THREADS) {
        const u32 place = first + 8 * threadIdx.x, taken = place < len ? min(len - place, 8u) : 0;
        const u64 bytes = taken != 0 ? word_at(place / 8) : 0;
        u32 ends = taken != 0 ? u8(chunks[place / CHUNK_LEN].row_ends[place % CHUNK_LEN / 32] >> place % 32) : 0;
        const bool is_before_gap = (place + 8) % CHUNK_LEN == 0 || place + 8 >= len;
        if (is_before_gap && taken != 0) ends |= 1 << (taken - 1);
        u32 to = place + group_running_sum(u32(__popc(ends)), separators) - __popc(ends);
        for (u32 byte = 0; byte < taken; byte++) {
            text[to++] = bytes >> 8 * byte;
            if (ends >> byte & 1) text[to++] = separator;
        }
    }
    return pad_sample(words, len + separators, input_len + separators, separator);
}
