// Record headers, as `docs/format.md` specifies them, and the checksums that chain them.
#pragma once
#include "frames/crc.cuh"

constexpr u32 HEADER_WORDS = HEADER_LEN / 4;
// The words before the header's own checksum.
constexpr u32 CHECKED_WORDS = HEADER_WORDS - 1;
// Where some fields lie, for code that needs only one.
constexpr u32 KIND_AT = 5, BODY_LEN_AT = 8, RAW_LEN_AT = 12;

struct Header {
    u32 kind, tile_log, body_len, raw_len;
    u64 raw_pos;
    u32 meta_crc;

    DEVICE bool operator==(const Header& other) const {
        return (kind == other.kind) & (tile_log == other.tile_log) & (body_len == other.body_len) &
               (raw_len == other.raw_len) & (raw_pos == other.raw_pos) & (meta_crc == other.meta_crc);
    }

    // The header of a `NAMED` record, whose table and place in its frame take the place of `raw_pos`.
    static DEVICE Header named(u32 table_id, u64 raw_pos, u32 raw_len, u32 body_len, u32 crc) {
        return {KIND_NAMED, TILE_LOG, body_len, raw_len, join_halves(table_id, low_half(raw_pos / BLOCK_LEN)), crc};
    }

    DEVICE bool has_blocks() const { return kind == KIND_DATA || kind == KIND_NAMED; }
    DEVICE u64 record_len() const { return u64(HEADER_LEN) + body_len; }
    DEVICE u32 block_len() const { return WARP_LANES << tile_log; }
    DEVICE u32 blocks() const { return (raw_len + block_len() - 1) / WARP_LANES >> tile_log; }
};

// A CRC is linear, so it is the XOR of one term for each nibble of its input. These are the terms for one word.
typedef u32 WordTerms[8][16];

// The terms for each checked word of a header. Those of the first word also advance a checksum past one header.
struct __align__(16) HeaderTerms {
    WordTerms words[CHECKED_WORDS];
};

struct HeaderTables {
    HeaderTerms terms;
    // The terms that advance a checksum past 32 headers, and the factors that advance it past fewer.
    WordTerms past_warp;
    u32 past[WARP_LANES];
};

__device__ constexpr void fill_terms(WordTerms& terms, u32 factor) {
    for (u32 digit = 0; digit < 8; digit++) {
        for (u32 value = 0; value < 16; value++) terms[digit][value] = crc_multiply(value << 4 * digit, factor);
    }
}

__device__ constexpr HeaderTables make_header_tables() {
    HeaderTables tables = {};
    u32 past_header = 1u << 31, power = 1u << 31;
    for (u32 word = CHECKED_WORDS; word-- > 0;) {
        // The polynomial's low terms equal x^32.
        past_header = crc_multiply(past_header, CRC_POLYNOMIAL);
        fill_terms(tables.terms.words[word], past_header);
    }
    for (u32 count = 0; count < WARP_LANES; count++) {
        tables.past[count] = power;
        power = crc_multiply(power, past_header);
    }
    fill_terms(tables.past_warp, power);
    return tables;
}

static __device__ constexpr HeaderTables HEADER_TABLES = make_header_tables();

DEVICE u32 sum_of_terms(const WordTerms& terms, u32 word) {
    const u32 digits[2] = {word & 0x0f0f0f0f, word >> 4 & 0x0f0f0f0f};
    const auto term = [&](u32 digit) {
        const u32 offset = dot_bytes(digits[digit % 2], sizeof(u32) << digit / 2 * 8, 0);
        return *reinterpret_cast<const u32*>(reinterpret_cast<const u8*>(terms[digit]) + offset);
    };
    return xor3(xor3(xor3(term(0), term(1), term(2)), term(3), term(4)), term(5), term(6)) ^ term(7);
}

struct StoredHeader {
    u32 words[HEADER_WORDS];

    // The header at `address`, of which only `available` bytes exist. The others are zero.
    static DEVICE StoredHeader load(u64 address, u64 available = HEADER_LEN) {
        if (address % sizeof(uint4) == 0 && available >= HEADER_LEN) {
            const uint4 front = at<const uint4>(address)[0], back = at<const uint4>(address)[1];
            return {{front.x, front.y, front.z, front.w, back.x, back.y, back.z, back.w}};
        }
        StoredHeader header = {};
#pragma unroll 1
        for (u32 first = 0; first < HEADER_LEN; first += 4) {
            u32 next = 0;
#pragma unroll
            for (u32 byte = 0; byte < 4; byte++) {
                if (first + byte < available) next |= u32(at<const u8>(address)[first + byte]) << 8 * byte;
            }
            // Shifting the words down keeps them in registers. A variable index would move them to local memory.
#pragma unroll
            for (u32 word = 0; word < CHECKED_WORDS; word++) header.words[word] = header.words[word + 1];
            header.words[CHECKED_WORDS] = next;
        }
        return header;
    }

    // The fields of the header at `address`, which must lie wholly within the file.
    static DEVICE Header fields_at(u64 address) {
        StoredHeader header = {};
#pragma unroll
        for (u32 word = 1; word < CHECKED_WORDS; word++) header.words[word] = load_inner_word(address + 4 * word);
        return header.fields();
    }

    static DEVICE StoredHeader of(const Header& header) {
        const u32 version = header.kind == KIND_NAMED ? NAMED_VERSION : VERSION;
        StoredHeader stored = {{MAGIC, version | header.kind << 8 | header.tile_log << 16, header.body_len,
                                header.raw_len, low_half(header.raw_pos), high_half(header.raw_pos), header.meta_crc}};
        stored.words[CHECKED_WORDS] = stored.right_checksum(HEADER_TABLES.terms);
        return stored;
    }

    DEVICE void store(u64 address) const {
#pragma unroll
        for (u32 word = 0; word < HEADER_WORDS; word++) store_word(address + 4 * word, words[word]);
    }

    DEVICE Header fields() const {
        return {u8(words[1] >> 8), u8(words[1] >> 16), words[2], words[3], join_halves(words[4], words[5]), words[6]};
    }

    // Extends the chained checksum `before` by this header, whose own checksum must be right.
    DEVICE u32 chain(const HeaderTerms& terms, u32 before) const {
        return sum_of_terms(terms.words[0], before) ^ words[CHECKED_WORDS];
    }

    DEVICE bool starts_with_magic(u64 available) const {
        return words[0] == (available >= 4 ? MAGIC : MAGIC & ((1u << 8 * low_half(available)) - 1));
    }

    DEVICE bool has_its_checksum(const HeaderTerms& terms) const {
        return right_checksum(terms) == words[CHECKED_WORDS];
    }

    DEVICE u32 version() const { return u8(words[1]); }
    DEVICE bool is_well_formed() const {
        return (words[1] >> 24 | (fields().kind == KIND_NAMED ? 0 : words[2] % ALIGNMENT)) == 0;
    }

    // Whether this release reads its kind in its version.
    DEVICE bool has_known_version() const {
        const u32 kind = fields().kind;
        const bool is_of_strings = (version() == STRINGS_VERSION) & (kind - KIND_PART <= KIND_PART_END - KIND_PART);
        return is_of_strings | (version() == (kind == KIND_NAMED ? NAMED_VERSION : VERSION));
    }

private:
    DEVICE u32 right_checksum(const HeaderTerms& terms) const {
        u32 sum = sum_of_terms(terms.words[0], ~words[0]);
#pragma unroll
        for (u32 word = 1; word < CHECKED_WORDS; word++) sum ^= sum_of_terms(terms.words[word], words[word]);
        return ~sum;
    }
};

// Extends the chained checksum `before` by the `count` headers at `headers`, whose own checksums must be right. If they
// are not aligned, loads go a few bytes past them, so a record must follow. All lanes must call, with the same
// arguments.
DEVICE u32 warp_chain(u64 headers, u32 count, u32 before) {
    const auto checksum = [=](u32 index) { return load_inner_word(headers + index * HEADER_LEN + 4 * CHECKED_WORDS); };
    // Each lane takes every 32nd header, lined up so that the last lane gets the last header. `before` takes the place
    // of header -1.
    i32 index = count % WARP_LANES + lane_id() - WARP_LANES;
    u32 state = index >= 0 ? checksum(index) : index == -1 ? before : 0;
#pragma unroll 8
    for (u32 round = 0; round < count / WARP_LANES; round++) {
        state = sum_of_terms(HEADER_TABLES.past_warp, state) ^ checksum(index += WARP_LANES);
    }
    return warp_xor(crc_multiply(state, HEADER_TABLES.past[WARP_LANES - 1 - lane_id()]));
}

// A running summary of a frame's records. It determines the headers of the next index, and of the `MORE` or `END`
// record after that.
struct FrameTally {
    u64 raw_pos = 0;
    u32 entries = 0, index_chain = 0, frame_chain = 0;

    DEVICE bool operator==(const FrameTally& other) const {
        return raw_pos == other.raw_pos && entries == other.entries && index_chain == other.index_chain &&
               frame_chain == other.frame_chain;
    }

    DEVICE void add(const HeaderTerms& terms, const StoredHeader& item) {
        raw_pos += item.fields().raw_len;
        entries++;
        index_chain = item.chain(terms, index_chain);
        frame_chain = item.chain(terms, frame_chain);
    }

    // The tally after the first `count` entries of an index. `raw_pos` is the decoded position there, and
    // `earlier_chain` the frame's chained checksum before the first entry. All lanes must call, with the same
    // arguments.
    static DEVICE FrameTally of_entries(u64 entries, u32 count, u64 raw_pos, u32 earlier_chain) {
        const u32 chain = warp_chain(entries, count, 0);
        return {raw_pos, count, chain, earlier_chain == 0 ? chain : warp_chain(entries, count, earlier_chain)};
    }

    DEVICE Header index_header() const { return {KIND_INDEX, 0, entries * HEADER_LEN, 0, raw_pos, index_chain}; }

    // The `MORE` or `END` header, after which the tally starts anew.
    DEVICE Header close(u32 kind) {
        const Header header = {kind, 0, 0, entries, raw_pos, frame_chain};
        entries = index_chain = 0;
        if (kind == KIND_END) raw_pos = frame_chain = 0;
        return header;
    }
};
