// Hashes, compares and copies long rows, with a warp for each chunk. `long_rows.cuh` explains them.
#include "strings/build/long_rows.cuh"

// This warp's chunk. All lanes must call each method together.
struct Chunk : DraftPart {
    // Where it starts in its part's text.
    const u32 from;

    DEVICE explicit Chunk(const BuildParams& p)
        : DraftPart(p, warp_find(p.draft_count, warp_in_grid(), [&](u32 part) { return first_chunk(DraftPart(p, part)); })),
          from(min(warp_in_grid() - first_chunk(*this), u64(MAX_VALUES_LEN / CHUNK_ROW_LEN)) * CHUNK_ROW_LEN) {}

    // Calls `visit(reader, index, row, begin, end)` for each long row of `text` that has bytes in the chunk. Those are its bytes
    // from `begin` to `end`, both of which are rounded up to whole words of the row. Only the rows at the chunk's two ends
    // can be long.
    template <class Visit>
    DEVICE void for_each_long_row(const Text& text, Visit visit) const {
        if (draft.rows == 0 || from >= text.len) return;
        const TextReader reader(text);
        const u32 to = min(from + CHUNK_ROW_LEN, text.len);
#pragma unroll 1
        for (u32 byte = from;; byte = to - 1) {
            const u32 index = warp_find(text.count, reader.begin + byte, [&](u32 row) { return reader.row(row).address; });
            const Row row = reader.row(index);
            const u32 start = row.address - reader.begin;
            if (row.len > CHUNK_ROW_LEN) visit(reader, index, row, round_up(from - min(from, start), 8), min(round_up(to - start, 8), row.len));
            if (start + row.len >= to) return;
        }
    }
};

// Sums the hashes of each long row's words, as `hash_rows` does for a short one. The sums start as zeros.
extern "C" __global__ void __launch_bounds__(GROUP_THREADS) hash_long_rows(const BuildParams p) {
    const Chunk chunk(p);
    if (!chunk.draft.wants_dictionary) return;
    chunk.for_each_long_row(chunk.draft.text, [&](const TextReader& text, u32, Row row, u32 begin, u32 end) {
        u64 own = 0;
        for (u32 place = begin + 8 * lane_id(); place < end; place += 8 * WARP_LANES) own += scramble(p.seeds, text.word(row, place), place);
        const u64 sum = warp_sum(own);
        if (lane_id() == 0) atomicAdd(&long_row_word(chunk, row.address - text.begin), sum);
    });
}

// Compares the long rows that were taken for equal by their lengths and hashes.
//
// Two rows of a part that differ have the same 64 bits of hash only by chance, since the seeds are random. The part then
// goes without a dictionary. Its rows stay right, though the CPU would store them otherwise.
extern "C" __global__ void __launch_bounds__(GROUP_THREADS) compare_long_rows(const BuildParams p) {
    const Chunk chunk(p);
    Draft& draft = chunk.draft;
    if (!draft.wants_dictionary) return;
    chunk.for_each_long_row(draft.text, [&](const TextReader& text, u32 index, Row row, u32 begin, u32 end) {
        const auto differs = [&](const TextReader& other_text, Row other) {
            u64 bits = 0;
            for (u32 place = begin + 8 * lane_id(); place < end; place += 8 * WARP_LANES) bits |= text.word(row, place) ^ other_text.word(other, place);
            return bits != 0;
        };
        const u32 slot = at<const u32>(chunk.share_of(p.row_slots))[index];
        const u32 first = at<const u32>(p.hash_slots)[2 * draft.first_row + slot] % PART_ROWS;
        if (first != index && differs(text, text.row(first))) draft.has_collision = 1;
        if (index != 0 || !load_latest(draft.continues_run)) return;
        const TextReader earlier(DraftPart(p, chunk.number - 1).draft.text);
        if (differs(earlier, earlier.row(earlier.count - 1))) draft.continues_run = 0;
    });
}

// Copies the long rows of `text`, from the addresses that `select_rows` has left.
DEVICE void copy_long_rows(const Chunk& chunk, const Text& text) {
    chunk.for_each_long_row(text, [&](const TextReader& reader, u32, Row row, u32 begin, u32 end) {
        if (begin < end) warp_copy(row.address + begin, long_row_word(chunk, row.address - reader.begin) + begin, end - begin);
    });
}

extern "C" __global__ void __launch_bounds__(GROUP_THREADS) copy_long_valid_rows(const BuildParams p) {
    const Chunk chunk(p);
    if (chunk.draft.drops_bytes) copy_long_rows(chunk, chunk.draft.text);
}

extern "C" __global__ void __launch_bounds__(GROUP_THREADS) copy_long_distinct_rows(const BuildParams p) {
    const Chunk chunk(p);
    if (chunk.draft.wants_dictionary) copy_long_rows(chunk, chunk.draft.dictionary);
}
