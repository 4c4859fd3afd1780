// Finds the longest symbol at a position. `encode_table.rs` builds and explains the table.
//
// A token holds a code in bits 0-7 and the symbol's length *in bits* in bits 8-15. Bits above are junk.
#pragma once
#include "layout.cuh"
#include "shared.cuh"

constexpr u32 FIRST_AT = sizeof(EncodeTable::symbols);
constexpr u32 SLOTS_AT = FIRST_AT + sizeof(EncodeTable::first);
constexpr u32 PAIRS_AT = SLOTS_AT + sizeof(EncodeTable::slots);

DEVICE u32 token_code(u32 token) { return token & 0xff; }

DEVICE u32 add_token_bits(u32 token, u32 sum) { return dot_bytes(token, 0x0100u, sum); }

DEVICE bool long_symbol_matches(Shared table, u32 token, u64 input) {
    const u32 spare_bits = dot_signed_bytes(token, 0xff00, 64);
    return input << spare_bits == table.load64(dot_bytes(token, 8, table.start));
}

// Three independent probes and no branch. Needs one long symbol a slot and packed pairs.
struct ProbeMatcher {
    const Shared table;

    // `room` is the bits of `input` that the symbol may cover, if `BOUNDED`.
    template <bool BOUNDED>
    DEVICE u32 match(u64 input, u32 room) const {
        const u32 low = low_half(input);
        const u32 slot = table.load16<SLOTS_AT>(table.start + 2 * (low * HASH_MULTIPLIER >> HASH_SHIFT));
        const u32 first = table.load32<FIRST_AT>(dot_bytes(low, 4, table.start));
        const u32 row = dot_low_bytes(first, 0x0100, table.start);
        const u32 pair = table.load16<PAIRS_AT>(dot_bytes(low, 0x0200, row)) ^ (low & 0xff00);
        const bool is_pair = pair < ESCAPE && (!BOUNDED || room >= 16);
        const bool is_long =
            long_symbol_matches(table, slot, input) & (!BOUNDED || room >= add_token_bits(slot, 0));
        return is_long ? slot : is_pair ? pair + (16 << 8) : first;
    }
};

// Tries every symbol with the same first byte, longest first. Works with any table.
struct ChainMatcher {
    const Shared table;

    template <bool BOUNDED>
    DEVICE u32 match(u64 input, u32 room) const {
        const u32 first = table.load32<FIRST_AT>(table.start + 4 * (input & 0xff));
#pragma unroll 1
        for (u32 token = first >> 16; token != 0;) {
            const bool fits = !BOUNDED || room >= add_token_bits(token, 0);
            if (fits && long_symbol_matches(table, token, input)) return token;
            token = table.load16<PAIRS_AT>(table.start + 2 * token_code(token));
        }
        return first;
    }
};
