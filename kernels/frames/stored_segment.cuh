// Reads the table and the directory of a segment. Its header has been checked, but its body is not trusted. Other
// records lie on both sides of it, so loads may go a few bytes past its ends.
//
// A `NAMED` record has no directory, and its table is the caller's, at `named_table`.
#pragma once
#include "common/decode.cuh"
#include "frames/blocks.cuh"
#include "frames/header.cuh"

class StoredSegment {
public:
    DEVICE StoredSegment(const Header& header, u64 body, u64 named_table)
        : header(header), body(body), stored_table(header.kind == KIND_NAMED ? named_table : body),
          counts{load_inner_word(stored_table), load_inner_word(stored_table + 4)},
          table_len(dot_bytes(counts[0], 0x04030201, dot_bytes(counts[1], 0x08070605, 8))) {}

    DEVICE u32 meta_len() const { return directory_at() + directory_len(header.blocks()); }

    // Whether the table and directory lie within the body. The functions below need that.
    DEVICE bool fits() const {
        return dot_bytes(counts[0], 0x01010101, dot_bytes(counts[1], 0x01010101, 0)) <= ESCAPE &&
               (header.kind == KIND_NAMED || meta_len() <= header.body_len);
    }

    // All lanes must call.
    DEVICE bool has_zero_padding() const {
        const u32 in_table = table_len + lane_id();
        const u32 in_directory = directory_at() + header.blocks() * sizeof(DirectoryEntry) + lane_id();
        return !__any_sync(ALL_LANES, (in_table < directory_at() && at<const u8>(body)[in_table] != 0) ||
                                          (in_directory < meta_len() && at<const u8>(body)[in_directory] != 0));
    }

    struct Entry {
        // From the start of the body.
        u32 start;
        u32 stored_len, raw_len, crc;
        // A valid entry's block lies within the body. The directory is valid if all its entries are.
        bool is_valid;
    };

    DEVICE Entry entry(u32 block) const {
        if (header.kind == KIND_NAMED) return {0, header.body_len, header.raw_len, header.meta_crc, true};
        const u64 stored = body + directory_at() + block * sizeof(DirectoryEntry);
        const u32 start = block == 0 ? 0 : load_inner_word(stored - sizeof(DirectoryEntry));
        const u32 end = load_inner_word(stored);
        const u32 len = end - start, raw_len = piece_len_at(header.raw_len, header.block_len(), block);
        const u32 blocks_len = header.body_len - meta_len();
        const bool is_placed = start <= end && (block + 1 == header.blocks() ? end == blocks_len : end <= blocks_len);
        const bool is_possible = len % ALIGNMENT == 0 && len >= divide_up(raw_len, 8) &&
                                 len <= raw_block_len(raw_len, 1u << header.tile_log);
        return {meta_len() + start, len, raw_len, load_inner_word(stored + 4), is_placed && is_possible};
    }

    // As `SharedFsstTable::load`.
    DEVICE void load_table(SharedFsstTable& table) const {
        table.load([this](u32 code, u64& symbol) {
            u32 len = 0, start = 0, first_code = 0, first_byte = 8;
#pragma unroll
            for (u32 each = 1; each <= 8; each++) {
                if (code >= first_code) len = each, start = first_byte + (code - first_code) * each;
                const u32 count = counts[each > 4] >> 8 * ((each - 1) % 4) & 0xff;
                first_code += count;
                first_byte += count * each;
            }
            if (code >= first_code) return code == ESCAPE ? 0 : UNKNOWN_CODE_LEN;
            // These loads may go past the table, but a directory or spare room follows it.
            const u64 words = stored_table + start / 4 * 4;
            const u32 a = load_inner_word(words), b = load_inner_word(words + 4), c = load_inner_word(words + 8);
            symbol = join_halves(__funnelshift_r(a, b, 8 * start), __funnelshift_r(b, c, 8 * start));
            symbol &= ~0ull >> (64 - 8 * len);
            return len;
        });
    }

private:
    const Header header;
    const u64 body, stored_table;
    // How many symbols have each length.
    const u32 counts[2];
    // The table's stored length, without its padding.
    const u32 table_len;

    DEVICE u32 directory_at() const { return round_up(table_len, ALIGNMENT); }
};
