// The parts that are being built, and the batches of their rows that warps take.
#pragma once
#include "common/group.cuh"
#include "common/offsets.cuh"
#include "strings/build/layout.cuh"

DEVICE u32 lanes_below(u32 lanes) { return __popc(lanes & ((1u << lane_id()) - 1)); }

DEVICE bool has_my_lane(u32 lanes) { return lanes >> lane_id() & 1; }

// The bits that it takes to write `number`.
DEVICE u32 bit_width(u32 number) { return 32 - __clz(number); }

// Every lane's `value`, joined in any order, in every lane.
template <class Join>
DEVICE u32 warp_reduce(u32 value, Join join) {
#pragma unroll
    for (u32 distance = 1; distance < WARP_LANES; distance *= 2) {
        value = join(value, __shfl_xor_sync(ALL_LANES, value, distance));
    }
    return value;
}

constexpr u64 GOLDEN = 0x9E3779B97F4A7C15;

// Hashes `word`, which is at byte `place` of its row, by folding its product with a random seed.
DEVICE u64 scramble(const u64 (&seeds)[2], u64 word, u32 place) {
    const u64 a = word ^ seeds[0], b = seeds[1] + place * GOLDEN;
    return a * b ^ __umul64hi(a, b);
}

// Loads what other threads may be changing with atomics.
template <class T>
DEVICE T load_latest(const T& shared_by_threads) { return *const_cast<const volatile T*>(&shared_by_threads); }

DEVICE bool is_valid(const Bits& validity, u64 row) {
    const u64 bit = validity.first + row;
    return at<const u8>(validity.address)[bit / 8] >> bit % 8 & 1;
}

// `offsets` without their first `count`.
DEVICE Offsets offsets_from(const Offsets& offsets, u64 count) {
    return {offsets.address + count * offsets.width, offsets.width, 0};
}

// The part with this `number` while it is built. Arrays in scratch have an entry for each of its rows, and one more.
struct DraftPart {
    const BuildParams& p;
    const u32 number;
    Draft& draft;

    DEVICE DraftPart(const BuildParams& p, u32 number) : p(p), number(number), draft(at<Draft>(p.drafts)[number]) {}

    DEVICE u32 first_batch() const { return draft.first_row / BATCH_ROWS + number; }

    DEVICE Text values() const { return draft.job.has_dictionary ? draft.dictionary : draft.text; }

    // The address of this part's entries in such an array of 32-bit words.
    DEVICE u64 share_of(u64 words) const { return words + (draft.first_row + number) * sizeof(u32); }

    DEVICE Tally* tallies(u32 kind) const { return at<Tally>(p.tallies) + u64(kind) * p.batches + first_batch(); }
};

// Where a part's bytes start in scratch that has room for all that tables encode. Only scripts that the options ask for
// can be longer than their values.
DEVICE u64 first_coded_byte(const DraftPart& part) {
    const Draft& draft = part.draft;
    return part.p.rules.shape == SHAPE_EDITS ? 2 * draft.first_byte + draft.first_row : draft.first_byte;
}

// This warp's batch. Each part has one for every `BATCH_ROWS` rows, though it may have fewer values.
struct Batch : DraftPart {
    // Its number among all batches, its number within its part, and the index of its first row or value.
    const u32 place, index, first;
    // How many steps of 32 rows this warp takes, and the first of them. Several warps may share a batch.
    const u32 share, first_step;

    // Each batch is shared by `1 << split_log` warps. All lanes must call.
    DEVICE explicit Batch(const BuildParams& p, u32 split_log = 0)
        : DraftPart(p, warp_find(p.draft_count, warp_in_grid() >> split_log,
                               [&](u32 part) { return DraftPart(p, part).first_batch(); })),
          place(warp_in_grid() >> split_log),
          index(place - first_batch()),
          first(index * BATCH_ROWS),
          share(BATCH_STEPS >> split_log),
          first_step(warp_in_grid() * share % BATCH_STEPS) {}

    DEVICE bool exists() const { return index < divide_up(draft.rows, BATCH_ROWS); }

    // The steps that it takes to reach the last of `count` rows or values.
    DEVICE u32 steps(u32 count) const { return min(divide_up(count - min(count, first), WARP_LANES), BATCH_STEPS); }

    DEVICE u32 end_step(u32 count) const { return min(steps(count), first_step + share); }

    // Whether this is the one thread that acts for the whole part.
    DEVICE bool is_leader() const { return row(first_step) == 0; }

    DEVICE u32 row(u32 step) const { return first + step * WARP_LANES + lane_id(); }

    DEVICE Tally& tally(u32 kind) const { return tallies(kind)[index]; }

    DEVICE u32* words(u32 kind) const { return at<u32>(p.words) + (u64(kind) * p.batches + place) * BATCH_STEPS; }

    // How many rows of a `kind` come before this warp's first row, which must exist. All lanes must call.
    DEVICE u32 flagged_before(u32 kind) const {
        return tally(kind).count + warp_sum(lane_id() < first_step ? __popc(words(kind)[lane_id()]) : 0);
    }
};

// Notes which rows of a batch are of a `kind`, step by step. All lanes must call.
struct RowFlagger {
    const Batch& batch;
    const u32 kind;
    u32 count = 0, my_len = 0;

    DEVICE void mark(u32 step, bool is_marked, u32 len) {
        const u32 lanes = __ballot_sync(ALL_LANES, is_marked);
        if (lane_id() == 0) batch.words(kind)[step] = lanes;
        count += __popc(lanes);
        my_len += is_marked ? len : 0;
    }

    DEVICE void finish() const {
        const u32 len = warp_sum(my_len);
        if (lane_id() == 0) batch.tally(kind) = {count, len};
    }
};

// Replaces the tally of each of a part's batches with the sum of those before it. The whole thread block must call.
DEVICE void sum_tallies(const BuildParams& p, u32 number, u32 kind) {
    const DraftPart part(p, number);
    // Both fields are summed as one 64-bit number, since neither can overflow into the other.
    const u64 total =
        group_scan_in_place(reinterpret_cast<u64*>(part.tallies(kind)), divide_up(part.draft.rows, BATCH_ROWS));
    if (threadIdx.x == 0) part.draft.tallies[kind] = {low_half(total), high_half(total)};
}

struct Row {
    u64 address;
    u32 len;
};

// Reads the rows of a text, and nothing outside them.
struct TextReader : Text {
    const u64 begin, end;

    DEVICE explicit TextReader(const Text& text)
        : Text(text), begin(bytes + load_offset(offsets, 0)), end(begin + len) {}

    // An `index` past the last row gives an empty row.
    DEVICE Row row(u32 index) const {
        const u64 start = load_offset(offsets, min(index, count));
        return {bytes + start, low_half(load_offset(offsets, min(index + 1, count)) - start)};
    }

    // Up to eight bytes of `row` from byte `from`, and then zeros.
    DEVICE u64 word(Row row, u32 from) const {
        const u64 address = row.address + from, aligned = address & ~7ull;
        const u32 count = min(row.len - from, 8u), skew = address % 8 * 8;
        u64 word = 0;
        if (aligned >= begin && aligned + 16 <= end) {
            word = __ldg(at<const u64>(aligned)) >> skew | __ldg(at<const u64>(aligned) + 1) << (63 - skew) << 1;
            return count == 8 ? word : word & ((1ull << 8 * count) - 1);
        }
#pragma unroll 1
        for (u32 byte = count; byte-- > 0;) word = word << 8 | at<const u8>(address)[byte];
        return word;
    }
};
