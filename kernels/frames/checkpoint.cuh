// Guesses *checkpoints*: places in the middle of a file at which a walk along its headers can start, together with the
// state that a walk from the file's start would have there.
//
// `list_records` verifies each guess, so one only has to be right for a valid file. But it must not read outside the
// file, whatever that holds. All lanes must call each function, with the same arguments.
#pragma once
#include "frames/header.cuh"

// The start of a record that does not follow an `INDEX`, and the tally of the records before it.
// An offset of zero stands for no guess.
struct Checkpoint {
    u64 offset;
    FrameTally tally;
};

// Searching this many bytes takes about as long as stepping back over one index, which is two dependent loads.
constexpr u32 SEARCH_PER_STEP = 5 << 10;

// Walking a frame with this few indexed records is as quick as finding a checkpoint in it.
constexpr u32 FEW_ITEMS = 4;

// The total length, headers included, of the records that `count` entries of an index list.
DEVICE u64 listed_len(u64 entries, u32 count) {
    u64 sum = 0;
#pragma unroll 8
    for (u32 entry = lane_id(); entry < count; entry += WARP_LANES) {
        sum += load_inner_word(entries + entry * HEADER_LEN + BODY_LEN_AT);
    }
    return warp_sum(sum) + count * HEADER_LEN;
}

// Searches from `offset` to `limit` for an `END` header, and returns where that ends, or zero if there is none. It
// advances `offset`, so that another call can go on from there.
DEVICE u64 find_frame_end(Span file, u64& offset, u64 limit) {
    constexpr u32 LOADS = 8, ROW = WARP_LANES * ALIGNMENT;
    for (; offset < limit && offset + LOADS * ROW + HEADER_LEN < file.len; offset += LOADS * ROW) {
        const u64 mine = file.address + offset + lane_id() * ALIGNMENT;
        u32 rows_with_magic = 0;
#pragma unroll
        for (u32 row = 0; row < LOADS; row++) rows_with_magic |= u32(load_inner_word(mine + row * ROW) == MAGIC) << row;
        if (!__any_sync(ALL_LANES, rows_with_magic != 0)) continue;
#pragma unroll 1
        for (u32 row = 0; row < LOADS; row++) {
            const bool is_end = (rows_with_magic >> row & 1) != 0 && at<const u8>(mine)[row * ROW + KIND_AT] == KIND_END;
            const u32 lanes = __ballot_sync(ALL_LANES, is_end);
            if (lanes != 0) return offset + row * ROW + (__ffs(lanes) - 1) * ALIGNMENT + HEADER_LEN;
        }
    }
    return 0;
}

// The checkpoint before entry number `count` of the index at `entries`, whose first item is at `start`.
DEVICE Checkpoint checkpoint_in_index(Span file, u64 start, u64 entries, u32 count) {
    const Header before = start < HEADER_LEN ? Header{} : StoredHeader::fields_at(file.address + start - HEADER_LEN);
    const u64 raw_pos = StoredHeader::fields_at(entries + count * HEADER_LEN).raw_pos;
    const u32 earlier_chain = before.kind == KIND_MORE ? before.meta_crc : 0;
    return {start + listed_len(entries, count), FrameTally::of_entries(entries, count, raw_pos, earlier_chain)};
}

// Whether the file is one frame of at most `FEW_ITEMS` records. It must have at least a kilobyte. All loads are issued
// together, so this costs one trip to memory.
DEVICE bool has_few_items(Span file) {
    // The first lane reads the count in the `END`, and the others the lengths in the entries before that.
    const u32 lane = lane_id(), place = lane == 0 ? RAW_LEN_AT : BODY_LEN_AT;
    const u32 word = lane <= FEW_ITEMS ? load_inner_word(file.address + file.len - (lane + 1) * HEADER_LEN + place) : 0;
    const u32 count = __shfl_sync(ALL_LANES, word, 0);
    u64 len = 2 * HEADER_LEN;
#pragma unroll
    for (u32 item = 1; item <= FEW_ITEMS; item++) {
        const u32 body_len = __shfl_sync(ALL_LANES, word, item);
        len += item <= count ? u64(body_len) + 2 * HEADER_LEN : 0;
    }
    return len == file.len;
}

// A checkpoint near byte `target`, in a file of many kilobytes. It steps back from the file's end, from index to index.
// If that would take too many steps, as in many small frames joined together, it searches forward from `target` for the
// end of a frame, since the tally is empty after one.
DEVICE Checkpoint guess_checkpoint(Span file, u64 target) {
    if (has_few_items(file)) return {};
    u64 searched = target - target % ALIGNMENT;
    for (u64 end = file.len; end >= 2 * HEADER_LEN;) {
        const Header closing = StoredHeader::fields_at(file.address + end - HEADER_LEN);
        const u32 count = closing.raw_len;
        if ((closing.kind != KIND_END && closing.kind != KIND_MORE) || count > MAX_INDEX_ENTRIES) break;
        const u32 index_len = (count + 2) * HEADER_LEN;
        if (index_len > end) break;
        const u64 entries = file.address + end - index_len + HEADER_LEN, span = listed_len(entries, count) + index_len;
        if (span > end) break;
        end -= span;
        if (end <= target) {
            // Records are divided by their number and not their size, as each takes a walk the same time.
            const u32 items_before = float(target - end) / float(span) * float(count);
            return checkpoint_in_index(file, end, entries, min(items_before, count));
        }
        if (float(span) * float(span) < float(end - target) * SEARCH_PER_STEP) {
            const u64 found = find_frame_end(file, searched, target + 4 * span);
            if (found != 0) return {found};
        }
    }
    return {};
}
