// Ends a round: refills the draft with the 255 most valuable among its own symbols, the bytes that it escapes, and the
// challengers.
#pragma once
#include "train/claims.cuh"

class Election {
public:
    Challengers& challengers;
    Tags& tags;
    const Bids& bids;
    const Standing& standing;

    // `codes` is a counter in shared memory that numbers the new symbols. All threads must call, and it ends with a
    // barrier.
    DEVICE void hold(Draft& draft, u32& codes) const {
        const u32 candidates = FIRST_CHALLENGER + bids.count;
        Candidate own[TURNS];
#pragma unroll
        for (u32 turn = 0; turn < TURNS; turn++) {
            const u32 index = turn * TRAIN_THREADS + threadIdx.x;
            own[turn] = index < candidates ? candidate(index) : Candidate{};
        }
        const auto count_from = [&](u32 key) {
            u32 count = 0;
#pragma unroll
            for (u32 turn = 0; turn < TURNS; turn++) {
                if (turn * TRAIN_THREADS < candidates) count += __syncthreads_count(own[turn].key > key);
            }
            return count;
        };
        // No two keys are equal, so exactly 255 are above some limit. The worths near that limit are small, so the
        // search doubles up from a low one before it bisects.
        u32 limit = 0, count = count_from(0);
        if (count > ESCAPE) {
            u32 too_low = 0;
            for (limit = 1 << SLOT_BITS; (count = count_from(limit)) > ESCAPE; limit *= 2) too_low = limit;
            for (u32 too_high = limit; count != ESCAPE;) {
                limit = (too_low + too_high) / 2;
                count = count_from(limit);
                (count > ESCAPE ? too_low : too_high) = limit;
            }
        }

        draft.clear();
        if (threadIdx.x == 0) codes = 0;
        __syncthreads();
#pragma unroll
        for (u32 turn = 0; turn < TURNS; turn++) {
            const u32 slot = (own[turn].key - 1) % (1 << SLOT_BITS);
            if (own[turn].key > limit) draft.insert(atomicAdd(&codes, 1), own[turn].symbol, slot);
        }
        __syncthreads();
    }

private:
    // Candidates are numbered in this order: the draft's 256 codes, the 256 bytes, and the slots that have a bid.
    static constexpr u32 FIRST_CHALLENGER = 512;
    static constexpr u32 TURNS = (FIRST_CHALLENGER + SLOTS - FIRST_PAIR_SLOT - 1) / TRAIN_THREADS + 1;

    struct Candidate {
        Symbol symbol;
        // Its worth in the high bits and its slot in the low ones, plus one. Zero if it is not eligible.
        u32 key;
    };

    static DEVICE Candidate make_candidate(bool is_eligible, Symbol symbol, i32 worth, u32 slot) {
        return {symbol, is_eligible ? (ranked(worth) << SLOT_BITS | slot) + 1 : 0};
    }

    DEVICE Candidate candidate(u32 index) const {
        const Draft& draft = standing.draft;
        if (index >= FIRST_CHALLENGER) {
            const u32 slot = bids.slots[index - FIRST_CHALLENGER], len = tags[slot] % 16;
            return make_candidate(len != 0, {challengers.tops[slot], len}, challengers.savings[slot], slot);
        }
        if (index >= 256) {
            const u32 byte = index - 256;
            const i32 worth = standing.tally.escapes(byte) - standing.text.price(1);
            return make_candidate(worth > 0 && byte != standing.text.sample.separator, Symbol::starting(byte, 1), worth, byte);
        }
        const Symbol symbol = draft.symbol(index);
        if (symbol.len == 0) return {};
        const u32 slot = draft.slot_of(symbol);
        const i32 worth = standing.tally.worth(index);
        return make_candidate(worth >= 0 && (symbol.len == 1 || tags[slot] == 0), symbol, worth, slot);
    }
};
