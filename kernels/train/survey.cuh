// Measures, at each step of the parse, what the symbol there saves and what others would. The twin of
// `train/survey.rs` in gfsst-codec.
//
// A *token* is one step of the greedy parse. First each thread finds the longest symbol at a *unit* of eight positions.
// Then each chunk of the text gets two threads: one follows its parse, and the other sums its costs from back to front.
// Last, each token gets a thread that computes its savings.
#pragma once
#include "train/draft.cuh"

constexpr u32 CHUNK_UNITS = CHUNK_LEN / 8;

struct Token {
    // The text from here on.
    u64 word;
    // Signed byte `n` is what a new symbol of `n + 1` bytes would save by starting here. Byte 0 is different: it is
    // what the symbol of three or more bytes that matches here saves, or zero.
    u64 savings;

    DEVICE i32 saving_with(u32 len) const {
        return static_cast<signed char>(__byte_perm(low_half(savings), high_half(savings), (len - 1) % 8));
    }
};

// 32 tokens, with each 32-bit half of each field in a cache line of its own. There is a pass over all tokens for each
// length of string, and this lets it load only the halves that it needs.
struct TokenBatch {
    u32 words[2][WARP_LANES], savings[2][WARP_LANES];
};
static_assert(sizeof(TokenBatch) == WARP_LANES * TOKEN_LEN, "the host reserves it");

// Points to a token within its batch.
struct TokenRef {
    u32* first;

    DEVICE u32& word_half(u32 half) const { return first[half * WARP_LANES]; }
    DEVICE u32& savings_half(u32 half) const { return first[(2 + half) * WARP_LANES]; }
    DEVICE u64 word() const { return join_halves(word_half(0), word_half(1)); }
    DEVICE Token load() const { return {word(), join_halves(savings_half(0), savings_half(1))}; }

    DEVICE void store(const Token& token) const {
        word_half(0) = low_half(token.word), word_half(1) = high_half(token.word);
        savings_half(0) = low_half(token.savings), savings_half(1) = high_half(token.savings);
    }

    // Moves on to the token that this thread takes in its next turn.
    DEVICE void move_on() { first += TRAIN_THREADS * TOKEN_LEN / sizeof(u32); }
};

// The greedy parse of a text, in global memory.
struct GreedyParse {
    TokenBatch* tokens;
    // The bytes that each token consumes. Earlier in the survey, it holds each token's position in the text.
    u16* lens;
    // The code of the longest symbol at each place.
    u8* codes;
    // Scratch for the `Finder`'s lists of hot buckets.
    u32* hot_lists;
    u32 count;

    DEVICE TokenRef token(u32 index) const { return {&tokens[index / WARP_LANES].words[0][index % WARP_LANES]}; }
};

// What a survey counts.
struct Tally {
    // The first 256 are what each code's symbol saves, until `Standing` subtracts its price. The others are how often
    // each byte is escaped.
    i32 counts[512];
    u32 one_byte_tokens;

    DEVICE i32 worth(u32 code) const { return counts[code]; }
    DEVICE i32 escapes(u32 byte) const { return counts[256 + byte]; }
};

// Each chunk has a unit of padding, which keeps the threads of different chunks in different banks.
struct SurveyMemory {
    // A byte for each position: the size of the codes from there to the chunk's end. The padding is zero.
    u64 costs[MAX_ROUND_CHUNKS][CHUNK_UNITS + 1];
    u32 steps[MAX_ROUND_CHUNKS][CHUNK_UNITS + 1];
    // For each unit, the low byte has a bit for each position where a token starts. The high byte counts the chunk's
    // tokens in earlier units.
    u16 starts[MAX_ROUND_CHUNKS][CHUNK_UNITS + 2];
    u32 first_tokens[MAX_ROUND_CHUNKS];
};

DEVICE void match_unit(SurveyMemory& memory, const Draft& draft, const RoundText& text, const GreedyParse& parse, u32 unit) {
    const u64* words = text.sample.words + text.in_sample(8 * unit) / 8;
    const u64 low = words[0], high = words[1];
    u32 steps = 0, codes[2] = {};
#pragma unroll
    for (u32 place = 0; place < 8; place++) {
        const u32 token = draft.longest(word_across(low, high, place));
        steps += step_of(token) << 4 * place;
        codes[place / 4] = __funnelshift_r(codes[place / 4], token, 8);
    }
    memory.steps[unit / CHUNK_UNITS][unit % CHUNK_UNITS] = steps;
    reinterpret_cast<uint2*>(parse.codes)[unit] = make_uint2(codes[0], codes[1]);
}

// Marks where the tokens of `chunk` start, and returns how many there are.
DEVICE u32 follow_parse(SurveyMemory& memory, u32 chunk) {
    u32 starts = 1, count = 0;
#pragma unroll 2
    for (u32 unit = 0; unit < CHUNK_UNITS; unit++, starts >>= 8) {
        const u32 steps = memory.steps[chunk][unit];
#pragma unroll
        for (u32 place = 0; place < 8; place++) starts |= (starts & 1 << place) << (steps >> 4 * place & 7) << 1;
        memory.starts[chunk][unit] = count << 8 | u8(starts);
        count += __popc(u8(starts));
    }
    return count;
}

// Fills the `costs` of `chunk`. If it `favours_length`, every eight bytes still to parse cost one more, so that longer
// symbols win ties.
DEVICE void sum_costs(SurveyMemory& memory, u32 chunk, bool favours_length) {
    // The costs of the next eight places.
    u32 low = 0, high = 0;
    u64 toll = 0;
    memory.costs[chunk][CHUNK_UNITS] = 0;
#pragma unroll 2
    for (u32 unit = CHUNK_UNITS; unit-- > 0;) {
        const u32 steps = memory.steps[chunk][unit];
        const u32 further = steps & 0x77777777, costs = (steps >> 3 & 0x11111111) + 0x11111111;
#pragma unroll
        for (u32 place = 8; place-- > 0;) {
            const u32 cost = __byte_perm(low, high, further >> 4 * place) + (costs >> 4 * place & 3);
            high = __funnelshift_l(low, high, 8);
            low = __byte_perm(cost, low, 0x6540);
        }
        toll += favours_length ? ONES : 0;
        memory.costs[chunk][unit] = join_halves(low, high) + toll;
    }
}

DEVICE void list_places(const SurveyMemory& memory, u16* places, u32 unit) {
    const u32 starts = memory.starts[unit / CHUNK_UNITS][unit % CHUNK_UNITS];
    u16* next = places + (memory.first_tokens[unit / CHUNK_UNITS] + (starts >> 8));
#pragma unroll
    for (u32 place = 0; place < 8; place++) {
        if (starts >> place & 1) *next++ = 8 * unit + place;
    }
}

// Computes the savings of the token at `place`, stores it, and adds it to `tally`. Returns the bytes that it consumes.
DEVICE u32 measure_token(const SurveyMemory& memory, const Draft& draft, const RoundText& text, u32 place, u32 code,
                         Tally& tally, TokenRef token) {
    const u64 word = word_at(text.sample.words, text.in_sample(place));
    const u64 after = word_at(memory.costs[0], place + place / CHUNK_LEN * 8 + 1);
    const Alternatives alternatives = draft.alternatives[code];
    const auto [cost, saving] = alternatives.costs(after);
    const u32 len = alternatives.len();
    const bool is_escape = code == ESCAPE;
    atomicAdd(&tally.counts[is_escape ? 256 + low_half(word) % 256 : code], is_escape ? 1 : saving);

    const u32 long_saving = len > 2 ? saving : 0, after_code = __byte_perm(cost + long_saving - 1, 0, 0);
    const u64 savings = (join_halves(after_code, after_code) + (ONES << 7) - after) ^ ONES << 7;
    token.store({word, join_halves(__byte_perm(long_saving, low_half(savings), 0x7650), high_half(savings))});
    return len;
}

// Parses `text` under `draft`, and sets `parse.count`. All threads must call, and it ends with a barrier.
DEVICE void survey(
    SurveyMemory& memory, Draft& draft, const RoundText& text, bool favours_length, GreedyParse& parse, Tally& tally) {
    const u32 thread = threadIdx.x, units = text.chunks * CHUNK_UNITS;
    if (thread < 512) tally.counts[thread] = 0;
    if (thread == 0) tally.one_byte_tokens = 0;
    draft.find_alternatives();
#pragma unroll 1
    for (u32 unit = thread; unit < units; unit += TRAIN_THREADS) match_unit(memory, draft, text, parse, unit);
    __syncthreads();

    const u32 count = thread < text.chunks ? follow_parse(memory, thread) : 0;
    if (thread - MAX_ROUND_CHUNKS < text.chunks) sum_costs(memory, thread - MAX_ROUND_CHUNKS, favours_length);
    parse.count = 0;
    const u32 first_token = group_running_sum(count, parse.count) - count;
    if (thread < text.chunks) memory.first_tokens[thread] = first_token;
    __syncthreads();
#pragma unroll 1
    for (u32 unit = thread; unit < units; unit += TRAIN_THREADS) list_places(memory, parse.lens, unit);
    __syncthreads();

    u32 one_byte_tokens = 0;
    TokenRef token = parse.token(thread);
#pragma unroll 1
    for (u32 index = thread; index < parse.count; index += TRAIN_THREADS, token.move_on()) {
        const u32 place = parse.lens[index];
        const u32 len = measure_token(memory, draft, text, place, parse.codes[place], tally, token);
        parse.lens[index] = len;
        one_byte_tokens += len == 1;
    }
    add_up(tally.one_byte_tokens, one_byte_tokens);
    __syncthreads();
}
