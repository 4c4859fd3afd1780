// Trains tables, each with one group. The twin of `train/mod.rs` in gfsst-codec, which explains the method.
#include "common/dynamic_shared.cuh"
#include "train/election.cuh"
#include "train/sample.cuh"

// What a round needs after its survey.
struct ExchangeMemory {
    Bids bids;
    Tags tags;
    union {
        Buckets buckets;
        Challengers challengers;
    };
};

struct OutputMemory {
    alignas(16) u8 stored[sizeof(SegmentTable::stored)];
    // The key that sorts each symbol: its length in the high bits, and its slot in the low ones.
    alignas(16) u32 keys[256];
    u32 counts[9];
};

struct TrainMemory {
    Draft draft;
    Tally tally;
    u32 codes;
    union {
        SampleMemory sample;
        SurveyMemory survey;
        ExchangeMemory exchange;
        OutputMemory output;
    };
};
static_assert(sizeof(TrainMemory) <= TRAIN_SHARED_LEN, "the launch gives no more");

// Whether single bytes fill the draft, and hardly anything longer matched. All threads call.
DEVICE bool looks_random(const TrainMemory& memory, u32 tokens) {
    return tokens >= RANDOM_TOKENS && 128 * (tokens - memory.tally.one_byte_tokens) < tokens &&
           __syncthreads_count(threadIdx.x < 256 && memory.draft.lens[threadIdx.x] == 1) > RANDOM_SINGLES;
}

// Trains on `sample`, and leaves the result in `memory.draft`. All threads must call, and it ends with a barrier.
DEVICE void learn(TrainMemory& memory, const Schedule schedule, const Sample sample, GreedyParse parse, bool may_give_up) {
    Draft& draft = memory.draft;
    ExchangeMemory& exchange = memory.exchange;
    const u32 available = sample.chunks();
    const u32 effort = min(available, schedule.full_chunks);
    u32 first = 0;
    for (u32 round = 0; round < schedule.round_count; round++) {
        const u32 scaled = u8(schedule.rounds >> 8 * round) * effort / schedule.full_chunks;
        const RoundText text(sample, first, min(max(scaled, MIN_ROUND_CHUNKS), available));
        first = text.in_sample(text.chunks * CHUNK_LEN) / CHUNK_LEN;
        survey(memory.survey, draft, text, round < schedule.leaning_rounds, parse, memory.tally);
        if (may_give_up && looks_random(memory, parse.count)) {
            draft.clear();
            return __syncthreads();
        }
        set_to_zero(exchange);
        const Standing standing(draft, text, memory.tally, schedule.bar_rank);
        Finder{exchange.buckets, exchange.bids, standing, parse, round}.find();
        Claims{exchange.challengers, exchange.tags, exchange.bids, standing, parse}.settle();
        Election{exchange.challengers, exchange.tags, exchange.bids, standing}.hold(draft, memory.codes);
    }
}

// Adds each byte of `sample` that has no symbol, until the draft is full. All threads must call, and it ends with a
// barrier.
DEVICE void fill_with_bytes(TrainMemory& memory, const Sample sample) {
    u32* const occurs = memory.sample.counts;
    const u32 byte = threadIdx.x;
    if (byte < 256) occurs[byte] = 0;
    __syncthreads();
    for (u32 word = threadIdx.x; 8 * word < sample.len; word += TRAIN_THREADS) {
        const u64 bytes = sample.words[word];
#pragma unroll
        for (u32 place = 0; place < 8; place++) occurs[u8(bytes >> 8 * place)] = 1;
    }
    __syncthreads();
    const bool is_missing = byte < 256 && byte != sample.separator && occurs[byte] != 0 &&
                            token_code(memory.draft.table.first[byte]) == ESCAPE;
    u32 codes = memory.codes;
    const u32 code = group_running_sum(u32(is_missing), codes) - 1;
    if (is_missing && code < ESCAPE) memory.draft.insert(code, Symbol::starting(byte, 1), byte);
    __syncthreads();
}

// Numbers the draft's symbols by length and then by slot, and writes both forms. All threads call.
DEVICE void write_table(OutputMemory& memory, Draft& draft, SegmentTable& table) {
    const u32 thread = threadIdx.x;
    const Symbol symbol = draft.symbol(thread < 256 ? thread : ESCAPE);
    const u32 slot = symbol.len != 0 ? draft.slot_of(symbol) : 0, key = symbol.len << SLOT_BITS | slot;
    set_to_zero(memory);
    __syncthreads();
    draft.clear();
    if (thread < 256) memory.keys[thread] = symbol.len != 0 ? key : ~0u;
    if (symbol.len != 0) atomicAdd(&memory.counts[symbol.len], 1);
    __syncthreads();

    u32 stored_len = 8, place = 8, shorter = 0;
#pragma unroll
    for (u32 len = 1; len <= 8; len++) {
        const u32 count = memory.counts[len];
        if (thread == 0) memory.stored[len - 1] = count;
        stored_len += count * len;
        place += len < symbol.len ? count * len : 0;
        shorter += len < symbol.len ? count : 0;
    }
    if (symbol.len != 0) {
        u32 code = 0;
#pragma unroll 8
        for (u32 unit = 0; unit < 256 / 4; unit++) {
            const uint4 keys = reinterpret_cast<const uint4*>(memory.keys)[unit];
            code += (keys.x < key) + (keys.y < key) + (keys.z < key) + (keys.w < key);
        }
        draft.insert(code, symbol, slot);
        place += (code - shorter) * symbol.len;
        for (u32 byte = 0; byte < symbol.len; byte++) memory.stored[place + byte] = symbol.word() >> 8 * byte;
    }
    __syncthreads();

    if (thread < sizeof(table.encode) / sizeof(uint4)) {
        reinterpret_cast<uint4*>(&table.encode)[thread] = reinterpret_cast<const uint4*>(&draft.table)[thread];
    }
    if (thread < sizeof(table.stored) / sizeof(uint4)) {
        reinterpret_cast<uint4*>(table.stored)[thread] = reinterpret_cast<const uint4*>(memory.stored)[thread];
    }
    if (thread == 0) table.stored_len = stored_len == 8 ? 0 : round_up(stored_len, ALIGNMENT);
    __syncthreads();
}

// Each group trains the table of one column or segment. If there are more segments than groups, they take turns.
extern "C" __global__ void __launch_bounds__(TRAIN_THREADS) train_tables(const TrainParams p) {
    TrainMemory& memory = dynamic_shared<TrainMemory>();
    const u64 scratch = p.scratch + u64(blockIdx.x) * p.group_scratch_len;
    const GreedyParse parse = {at<TokenBatch>(scratch), at<u16>(scratch + p.lens_at), at<u8>(scratch + p.codes_at),
                         at<u32>(scratch + p.hot_lists_at), 0};
    u64* const words = at<u64>(scratch + p.sample_at);
    // Each column has a group.
    const RowChunk* row_chunks = at<const RowChunk>(p.row_chunks) + blockIdx.x * (p.schedule.sample_len / CHUNK_LEN);
    const bool is_rows = p.row_chunks != 0;
    const u32 count = is_rows ? gridDim.x : *at<const u32>(p.count);
    for (u32 segment = blockIdx.x; segment < count; segment += gridDim.x) {
        const Span span = at<const Span>(p.segments)[segment];
        memory.draft.clear();
        const Sample sample = is_rows ? sample_rows(memory.sample, row_chunks, span.len, p.schedule.sample_len, words)
                                      : sample_segment(memory.sample, span, p.schedule.sample_len, words);
        if (sample.len != 0) learn(memory, p.schedule, sample, parse, !is_rows);
        if (sample.len != 0 && is_rows && memory.codes < ESCAPE) fill_with_bytes(memory, sample);
        write_table(memory.output, memory.draft, at<SegmentTable>(p.tables)[segment]);
    }
}
