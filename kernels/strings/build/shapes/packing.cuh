// Tells which values fit a packing. The twin of `packed/encode.rs` in gfsst-codec.
#pragma once
#include "strings/build/row_words.cuh"
#include "strings/packed_format.cuh"

// Whether `row` starts with the `len` bytes of `prefix`.
DEVICE bool starts_with(Row row, const u8* prefix, u32 len) {
    bool is_alike = row.len >= len;
    for (u32 place = 0; place < len && row.len >= len; place++) is_alike &= at<const u8>(row.address)[place] == prefix[place];
    return is_alike;
}

// `row` without the padding at its end. It is empty unless its length is in whole groups, as base64's is.
DEVICE Row without_padding(Row row) {
    if (row.len == 0 || row.len % PADDED_GROUP != 0) return {row.address, 0};
    const u32 least = row.len - (PADDED_GROUP - 1);
    while (row.len > least && at<const u8>(row.address)[row.len - 1] == PADDING) row.len--;
    return row;
}

// The part of the alphabet at `position` that would have `byte`.
DEVICE AlphabetWord alphabet_word(const Packing& packing, u32 position, u32 byte) {
    return packing.alphabets[byte / 32 * MAX_PATTERN_LEN + position];
}

// The symbols of each lane's `row`: none if it is empty or does not fit. All lanes must call.
DEVICE Row fitting_symbols(const Packing& packing, const TextReader& text, Row row) {
    const u32 prefix_len = packing.prefix_len, has_one_length = packing.has_one_length;
    const bool has_prefix = starts_with(row, packing.saved + SAVED_COUNTS_LEN, prefix_len);
    Row symbols = {row.address + prefix_len, has_prefix ? row.len - prefix_len : 0};
    if (packing.is_padded) symbols = without_padding(symbols);
    if (has_one_length && symbols.len != packing.positions) symbols.len = 0;
    const u64 foreign = sum_words(symbols, symbols, [&](Row symbols, Row, u32 place) {
        const u64 word = text.word(symbols, place);
        u32 count = 0;
#pragma unroll
        for (u32 next = 0; next < 8; next++) {
            const u32 byte = u8(word >> 8 * next), members = alphabet_word(packing, has_one_length * (place + next), byte).members;
            count += place + next < symbols.len && (members >> byte % 32 & 1) == 0;
        }
        return u64(count);
    });
    return {symbols.address, foreign == 0 ? symbols.len : 0};
}

// The symbols in a unit, which is what a value's stored length counts.
DEVICE u32 unit_len(const Packing& packing) { return packing.has_one_length ? packing.positions : 1; }

// The bytes in a stream of that many `symbols`, which ends with a whole pattern.
DEVICE u32 stream_len(const Packing& packing, u32 symbols) {
    return (u64(divide_up(symbols, packing.positions)) * packing.bits + 7) / 8;
}
