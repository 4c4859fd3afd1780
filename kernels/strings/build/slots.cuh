// Draws samples of a text, and cuts them into symbols. A thread block takes one *slot* of a sample.
// The twin of `wide/train/sample.rs` in gfsst-codec, which explains slots, pieces and turns.
#pragma once
#include "strings/build/batch.cuh"
#include "strings/build/trie.cuh"

// The slots of one sample.
struct SampleSlots {
    // Those of the whole text, and those of the sample.
    const u32 all, count;
    const u32 text_len;

    // A sample of about `len` bytes from a text of `text_len`.
    DEVICE SampleSlots(u32 text_len, u32 len)
        : all(divide_up(text_len, SLOT_LEN)), count(min(divide_up(len, SLOT_LEN), all)), text_len(text_len) {}

    // The bytes of text that the sample stands for.
    DEVICE u32 nominal_len() const { return min(count * SLOT_LEN, text_len); }

    // The slot that `turn` takes. All lanes must call.
    DEVICE u32 slot_of(u32 turn) const {
        // Each lane tries a stride. One is coprime to the number of slots, at the latest that number less one.
        for (u32 first = u64(all) * 618 / 1000;; first += WARP_LANES) {
            u32 divisor = first + lane_id();
            for (u32 other = all; other != 0;) {
                const u32 rest = divisor % other;
                divisor = other, other = rest;
            }
            const u32 coprime = __ballot_sync(ALL_LANES, divisor == 1);
            if (coprime != 0) return u64(turn) * (first + __ffs(coprime) - 1) % all;
        }
    }
};

// The start of the first piece of `text` that is not before its byte `from`, and the row that holds that byte.
// All lanes must call.
DEVICE u32 first_piece_in(const TextReader& text, u32 from, u32& row) {
    const auto start_of = [&](u32 row) { return low_half(text.bytes + load_offset(text.offsets, row) - text.begin); };
    row = warp_find(text.count, from, start_of);
    return min(start_of(row + 1), start_of(row) + round_up(from - start_of(row), SLOT_LEN));
}

// The pieces that start in a slot, in shared memory. They have fewer than `SLOT_ROOM` bytes.
struct SlotText {
    // The bytes, and some more so that a whole word can be loaded anywhere.
    u64 words[SLOT_ROOM / 8 + 1];
    // A bit for each byte that starts a piece, and one for the end.
    u32 piece_starts[SLOT_ROOM / 32 + 1];
    // Where the slot's pieces start and end in the text, and the rows there.
    u32 edges[2], edge_rows[2];

    DEVICE u32 len() const { return edges[1] - edges[0]; }
    DEVICE u32 byte(u32 place) const { return reinterpret_cast<const u8*>(words)[place]; }
    DEVICE bool starts_piece(u32 place) const { return piece_starts[place / 32] >> place % 32 & 1; }

    // The bytes from `place` to the end of its piece, but no more than a symbol can have.
    DEVICE u32 room_at(u32 place) const {
        const u32 word = (place + 1) / 32;
        return __ffs(__funnelshift_r(piece_starts[word], piece_starts[word + 1], place + 1) | 1 << (MAX_WIDE_LEN - 1));
    }

    // Loads the slot of `turn`. All threads of the group must call, and it ends with a barrier.
    DEVICE void load(const TextReader& text, const SampleSlots& slots, u32 turn) {
        if (threadIdx.x <= SLOT_ROOM / 32) piece_starts[threadIdx.x] = 0;
        if (warp_in_group() < 2) {
            u32 row;
            const u32 edge = first_piece_in(text, min((slots.slot_of(turn) + warp_in_group()) * SLOT_LEN, text.len), row);
            if (lane_id() == 0) edges[warp_in_group()] = edge, edge_rows[warp_in_group()] = row;
        }
        __syncthreads();
        const Row pieces = {text.begin + edges[0], len()};
        for (u32 word = threadIdx.x; word <= SLOT_ROOM / 8; word += GROUP_THREADS) {
            words[word] = 8 * word < pieces.len ? text.word(pieces, 8 * word) : 0;
        }
        const auto mark = [&](u32 place) { atomicOr(&piece_starts[place / 32], 1u << place % 32); };
        if (threadIdx.x < 2) mark(threadIdx.x * pieces.len);
        for (u32 row = edge_rows[0] + 1 + threadIdx.x; row <= edge_rows[1]; row += GROUP_THREADS) {
            mark(text.row(row).address - pieces.address);
        }
        __syncthreads();
    }
};

// The greedy parse of a slot, in shared memory.
struct SlotParse {
    SlotText text;
    // The longest symbol at each place, and whether the parse takes it.
    u16 tags[SLOT_ROOM];
    u8 lens[SLOT_ROOM];
    bool is_taken[SLOT_ROOM];

    // Calls `visit(place)` for each symbol of the parse, in any order. `longest(place)` gives the `Match` there.
    // All threads of the group must call.
    //
    // The matches at all places are found at once. Following them from each piece's start then waits for no memory.
    template <class Longest, class Visit>
    DEVICE void run(Longest longest, Visit visit) {
        const u32 len = text.len();
        for (u32 place = threadIdx.x; place < len; place += GROUP_THREADS) {
            const Match match = longest(place);
            tags[place] = match.tag, lens[place] = match.len, is_taken[place] = false;
        }
        __syncthreads();
        // A thread follows the pieces that start in a stretch of its own.
        constexpr u32 STRETCH = SLOT_LEN / GROUP_THREADS;
        const u32 end = min((threadIdx.x + 1) * STRETCH, len);
        u32 place = threadIdx.x * STRETCH;
        while (place < end && !text.starts_piece(place)) place++;
        for (bool goes_on = place < end; goes_on; goes_on = place < end || !text.starts_piece(place)) {
            is_taken[place] = true;
            place += lens[place];
        }
        __syncthreads();
        for (u32 place = threadIdx.x; place < len; place += GROUP_THREADS) {
            if (is_taken[place]) visit(place);
        }
    }

    // As `run`, under a wide table.
    template <class Visit>
    DEVICE void run_wide(GlobalTrie trie, Visit visit) {
        run([&](u32 place) { return trie.longest(text.room_at(place), [&](u32 at) { return text.byte(place + at); }); }, visit);
    }
};
