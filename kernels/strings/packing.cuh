// Reads values that are stored as packed alphabets. gfsst-codec's `packed` module explains the terms.
#pragma once
#include "strings/packed_format.cuh"
#include "strings/part.cuh"

// How to get the symbol at one position of the pattern.
struct __align__(8) Recipe {
    // Where its field starts in the pattern, and the bits that the field has fewer than `FIELD_BITS`.
    u16 first_bit;
    u8 spare_bits;
    u8 alphabet_start;
    // The product of the radices before it in its field. Multiplying by this drops their digits.
    u16 weight;
    u16 radix;
};

// What `prepare_parts` keeps in the place of a table's symbols. The alphabets are in the place of its lengths.
struct ExpandedPacking {
    Recipe recipes[MAX_PATTERN_LEN];
    u32 pattern_bits;
};
static_assert(sizeof(ExpandedPacking) <= 256 * MAX_WIDE_LEN, "it has the room of a table with no pages");

// The four counts with which a saved packing starts.
struct Packing {
    u64 address;
    u32 prefix_len, alphabets_len, pattern_len, unit_len;
    bool is_padded;

    DEVICE explicit Packing(const Part& part) : address(part.data) {
        const u32 counts = stored<u32>(part, 0, 0);
        prefix_len = counts >> 8 & 0xff;
        alphabets_len = (counts >> 16 & 0xff) + 1;
        pattern_len = (counts >> 24) + 1;
        unit_len = counts & HAS_ONE_LENGTH ? pattern_len : 1;
        is_padded = counts & IS_PADDED;
    }

    DEVICE u64 prefix_address() const { return address + sizeof(u32); }

    // The bytes of a value that has that many `units`, which is not zero.
    DEVICE u64 value_len(u64 units) const {
        return prefix_len + (is_padded ? (units * unit_len + 3) / 4 * 4 : units * unit_len);
    }
};

// Where a value is stored, and how long it is.
struct PackedValue {
    // Its symbols in the stream. If it has none, `first` is where its bytes start among those of the misfits.
    u32 first, symbols;
    u32 len;
};

DEVICE PackedValue find_packed_value(const Part& part, const Packing& packing, u32 value) {
    const CodeSpan units = span_of_value(part, value);
    if (units.start != units.end) {
        return {units.start * packing.unit_len, (units.end - units.start) * packing.unit_len,
                u32(packing.value_len(units.end - units.start))};
    }
    const auto misfit = [&](u32 number) { return stored<uint2>(part, part.misfits, number); };
    const u32 number = partition_point(part.misfit_count, [&](u32 other) { return misfit(other).x < value; });
    if (number == part.misfit_count || misfit(number).x != value) return {};
    const u32 start = number == 0 ? 0 : misfit(number - 1).y;
    return {start, 0, misfit(number).y - start};
}

// Gives the bytes of a value in turn, to one thread.
class Unpacker {
public:
    DEVICE Unpacker(const Part& part, const Packing& packing)
        : packing(packing),
          expanded(at<const ExpandedPacking>(part.table.symbols)),
          alphabets(at<const u8>(part.table.lens)),
          stream(part.data + part.codes),
          misfit_bytes(part.data + part.misfit_bytes),
          pattern_bits(expanded->pattern_bits) {}

    // Moves to byte `offset` of `value`. At most a few thousand bytes may be taken from there.
    DEVICE void seek(PackedValue value, u32 offset) {
        const u32 head_len = value.symbols == 0 ? value.len : packing.prefix_len,
                  skipped = offset - min(offset, head_len);
        head = at<const u8>(value.symbols == 0 ? misfit_bytes + value.first : packing.prefix_address()) + offset;
        head_left = head_len - min(offset, head_len);
        symbols_left = value.symbols - min(skipped, value.symbols);
        const u32 symbol = value.first + skipped;
        const u64 bit = u64(symbol / packing.pattern_len) * pattern_bits;
        position = symbol % packing.pattern_len;
        words = at<const u32>(stream) + bit / 32;
        pattern_start = bit % 32;
    }

    DEVICE u32 next() {
        if (head_left > 0) return head_left--, __ldg(head++);
        if (symbols_left == 0) return PADDING;
        const Recipe recipe = load_recipe();
        const u32 bit = pattern_start + recipe.first_bit;
        // The word after the field can always be loaded, because another section follows the stream.
        const u32 field = __funnelshift_r(__ldg(words + bit / 32), __ldg(words + bit / 32 + 1), bit);
        const u32 digit = u16((field << recipe.spare_bits) * recipe.weight) * recipe.radix >> FIELD_BITS;
        symbols_left--;
        if (++position == packing.pattern_len) position = 0, pattern_start += pattern_bits;
        return __ldg(alphabets + recipe.alphabet_start + digit);
    }

private:
    const Packing& packing;
    const ExpandedPacking* const expanded;
    const u8* const alphabets;
    const u64 stream, misfit_bytes;
    const u32 pattern_bits;

    // The bytes that are stored as they are: the prefix, or all of a misfit.
    const u8* head;
    u32 head_left, symbols_left;
    // The next symbol's position in the pattern, and the bit of `words` at which that pattern starts.
    u32 position, pattern_start;
    const u32* words;

    DEVICE Recipe load_recipe() const {
        const uint2 bits = __ldg(reinterpret_cast<const uint2*>(expanded->recipes) + position);
        return {u16(bits.x), u8(bits.x >> 16), u8(bits.x >> 24), u16(bits.y), u16(bits.y >> 16)};
    }
};
