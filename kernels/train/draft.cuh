// A table under construction, already in the encoder's layout. The twin of `train/draft.rs` and
// `train/slot.rs` in gfsst-codec.
#pragma once
#include "common/match.cuh"
#include "train/text.cuh"

constexpr u32 ESCAPE_TOKEN = 8 << 8 | ESCAPE;

// One to eight bytes, shifted to the top of a word as in an `EncodeTable`.
struct Symbol {
    u64 top;
    u32 len;

    static DEVICE Symbol starting(u64 word, u32 len) { return {word << (64 - 8 * len), len}; }

    DEVICE u64 word() const { return top >> (64 - 8 * len); }
};

// The *step* that the parse takes for `token`, in four bits: the symbol's length minus one, or 8 for an escape.
DEVICE u32 step_of(u32 token) { return token_code(token) == ESCAPE ? 8 : (token >> 11 & 15) - 1; }

DEVICE u32 long_slot(u64 word) { return FIRST_LONG_SLOT + (low_half(word) * HASH_MULTIPLIER >> HASH_SHIFT); }

// The step of a code and its *fallback*, the step that would be taken in its place if it were not a symbol.
struct Alternatives {
    // From low bits to high: a nibble each for the lengths of the step and of its fallback, minus one. Then a byte each
    // for the step's length, its cost in bytes of codes, and how much more the fallback costs.
    u32 fields;

    static DEVICE Alternatives of(u32 step, u32 fallback) {
        const u32 cost = 1 + step / 8, extra_cost = u8(fallback / 8 - step / 8);
        return {step % 8 | fallback % 8 << 4 | (step % 8 + 1) << 8 | cost << 16 | extra_cost << 24};
    }

    DEVICE u32 len() const { return dot_bytes(fields, 1 << 8, 0); }

    struct Costs {
        // The size of the codes from this step to the chunk's end, and what the step saves over its fallback.
        u32 total;
        i32 saving;
    };

    // Byte `n` of `after` is the cost of the text that follows a step of `n + 1` bytes. Costs wrap at 256.
    DEVICE Costs costs(u64 after) const {
        const u32 both = __byte_perm(low_half(after), high_half(after), fields);
        const i32 saving = dot_signed_bytes(both, 0x01ff, dot_signed_bytes(fields, 1 << 24, 0));
        return {dot_bytes(both, 1, dot_bytes(fields, 1 << 16, 0)), static_cast<signed char>(saving)};
    }
};

struct Draft {
    EncodeTable table;
    // Zero for the escape and for unused codes.
    u8 lens[256];
    Alternatives alternatives[256];

    DEVICE Symbol symbol(u32 code) const { return {table.symbols[code], lens[code]}; }

    DEVICE u32 pair_slot(u64 word) const { return FIRST_PAIR_SLOT + (table.first[u8(word)] >> 17) + u8(word >> 8); }

    DEVICE u32 slot_of(Symbol symbol) const {
        const u64 word = symbol.word();
        return symbol.len == 1 ? low_half(word) : symbol.len == 2 ? pair_slot(word) : long_slot(word);
    }

    // The code that holds `slot`, or the escape if it is empty. The slot must be for two or more bytes.
    DEVICE u32 holder(u32 slot) const {
        const bool is_pair = slot < FIRST_LONG_SLOT;
        return token_code(is_pair ? table.pairs[slot - FIRST_PAIR_SLOT] : table.slots[slot - FIRST_LONG_SLOT]);
    }

    // The token of the greedy match at the start of `word`.
    DEVICE u32 longest(u64 word) const { return ProbeMatcher{Shared(&table)}.match<false>(word, 0); }

    // All threads call this, and pass a barrier before any calls `insert`.
    DEVICE void clear() {
        const u32 thread = threadIdx.x;
        for (u32 slot = thread; slot < SLOTS - FIRST_LONG_SLOT; slot += TRAIN_THREADS) table.slots[slot] = ESCAPE_TOKEN;
        for (u32 slot = thread; slot < PAIR_SLOTS; slot += TRAIN_THREADS) table.pairs[slot] = ESCAPE;
        if (thread == 0) table.is_chained = 0;
        if (thread >= 256) return;
        table.symbols[thread] = 1;
        table.first[thread] = (1 + thread * ROW_STEP % ROW_STARTS) << 17 | ESCAPE_TOKEN;
        lens[thread] = 0;
    }

    DEVICE void insert(u32 code, Symbol symbol, u32 slot) {
        table.symbols[code] = symbol.top;
        lens[code] = symbol.len;
        const u32 token = 8 * symbol.len << 8 | code;
        if (symbol.len == 1) {
            reinterpret_cast<u16*>(&table.first[slot])[0] = token;
        } else if (symbol.len == 2) {
            table.pairs[slot - FIRST_PAIR_SLOT] = high_half(symbol.top) >> 24 << 8 | code;
        } else {
            table.slots[slot - FIRST_LONG_SLOT] = token;
        }
    }

    // All threads call this once every symbol is in, and pass a barrier before any reads the result.
    DEVICE void find_alternatives() {
        if (threadIdx.x >= 256) return;
        const Symbol own = symbol(threadIdx.x);
        const ProbeMatcher matcher{Shared(&table)};
        const u32 fallback = step_of(own.len > 1 ? matcher.match<true>(own.word(), 8 * own.len - 8) : ESCAPE_TOKEN);
        alternatives[threadIdx.x] = Alternatives::of(own.len != 0 ? own.len - 1 : step_of(ESCAPE_TOKEN), fallback);
    }
};
