// Finds the longest symbol at a position. `encode_table.rs` builds and explains the table.
//
// A *token* holds a code in bits 0-7, and its symbol's length, counted in bits, in bits 8-15. Higher bits are garbage.
#pragma once
#include "common/layout.cuh"
#include "common/shared.cuh"

constexpr u32 FIRST_AT = sizeof(EncodeTable::symbols);
constexpr u32 SLOTS_AT = FIRST_AT + sizeof(EncodeTable::first);
constexpr u32 PAIRS_AT = SLOTS_AT + sizeof(EncodeTable::slots);

// The helpers below are dot products, which pick a byte, scale it and add in one instruction.

// `base` plus `SCALE` times byte number `INDEX` of `word`.
template <u32 INDEX, u32 SCALE>
DEVICE u32 add_byte(u32 word, u32 base) { return dot_bytes(word, SCALE << 8 * INDEX, base); }

// `base` plus the high half of `word`.
DEVICE u32 add_high_half(u32 word, u32 base) { return dot_low_bytes(word, 0x0100, base); }

DEVICE u32 token_code(u32 token) { return token & 0xff; }

DEVICE u32 add_token_bits(u32 token, u32 sum) { return add_byte<1, 1>(token, sum); }

// 64 minus the bits in the token's symbol, as one dot product.
DEVICE u32 spare_bits(u32 token) { return dot_signed_bytes(token, 0xff00, 64); }

// The table keeps each symbol in the high bytes of its word, so one shift of `input` drops the bytes after it.
DEVICE bool long_symbol_matches(Shared table, u32 token, u64 input) {
    const u64 symbol = table.load64(add_byte<0, sizeof(u64)>(token, table.start));
    return input << spare_bits(token) == symbol;
}

// Looks up the long symbol, the pair and the single byte independently, with no branch. It needs a table in which no
// two long symbols share a hash slot, and whose two-byte symbols fit in `pairs`.
struct ProbeMatcher {
    const Shared table;

    // The token of the longest symbol that `input` starts with. If `BOUNDED`, it covers at most `room` bits.
    template <bool BOUNDED>
    DEVICE u32 match(u64 input, u32 room) const {
        const u32 low = low_half(input), slot = low * HASH_MULTIPLIER >> HASH_SHIFT;
        const u32 long_token = table.load16<SLOTS_AT>(table.start + 2 * slot);
        const u32 byte_token = table.load32<FIRST_AT>(add_byte<0, sizeof(u32)>(low, table.start));
        const u32 row = add_high_half(byte_token, table.start);
        const u32 pair_entry = table.load16<PAIRS_AT>(add_byte<1, sizeof(u16)>(low, row));
        // An entry holds a second byte and a code. If that byte is ours, the XOR clears it and leaves the code.
        const u32 pair_code = pair_entry ^ (low & 0xff00);
        const bool is_pair = pair_code < ESCAPE && (!BOUNDED || room >= 16);
        const bool is_long =
            long_symbol_matches(table, long_token, input) & (!BOUNDED || room >= add_token_bits(long_token, 0));
        return is_long ? long_token : is_pair ? pair_code + (16 << 8) : byte_token;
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
