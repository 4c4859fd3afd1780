// Whether a part gets a dictionary. The twin of `dictionary_to_try` in gfsst-strings' `build/choose.rs`, and of the
// sums that it takes from `build/estimate.rs` and `build/distinct.rs`.
#pragma once
#include "strings/build/batch.cuh"

// Which of a part's rows are hashed to estimate its repeats, and which of their hashes are kept.
struct Sampling {
    // One batch in `stride` is hashed, and one hash in `scale` is kept.
    const u32 stride, scale;

    DEVICE Sampling(const BuildParams& p, u32 count)
        : stride(p.rules.is_fast ? min(max(count / FAST_ROWS, 1u), FAST_STRIDE) : 1),
          scale(min(max(count / stride / KEPT_HASHES, 1u), MOST_SCALE)) {}
};

// A form of the map from rows to values: the ones in its bitmaps of runs and of firsts, and its bytes.
struct MapShape {
    u32 runs, firsts, len;
};

// How much of some rows repeats.
struct Repeats {
    u32 rows, rows_len, runs, values;
    u64 values_len;

    // Those of a part whose dictionary has been made.
    static DEVICE Repeats counted(const Draft& draft) {
        return {draft.text.count, draft.text.len, draft.tallies[RUNS].count, draft.dictionary.count, draft.dictionary.len};
    }

    // Those that a part's sample of hashes leads one to expect.
    static DEVICE Repeats estimated(const BuildParams& p, const Draft& draft) {
        const Guess& seen = draft.guess;
        const u32 runs = max(seen.runs, 1u), scale = Sampling(p, draft.text.count).scale;
        if (seen.values.count > MOST_HASHES) return {seen.rows.count, seen.rows.len, runs, runs, seen.rows.len};
        return {seen.rows.count, seen.rows.len, runs, min(max(scale * seen.values.count, 1u), runs), u64(scale) * seen.values.len};
    }

    // The smallest form of the map, and among equals the quickest to read.
    DEVICE MapShape map_shape() const {
        const auto bitmap_len = [](u32 bits, u32 ones) {
            return min(4 * min(ones, bits - ones), RANK_BLOCK_LEN * divide_up(bits, RANK_BLOCK_BITS));
        };
        const auto shape = [&](u32 runs, u32 firsts) -> MapShape {
            const u32 bits = (runs - firsts) * (32 - __clz(values - 1));
            const u32 indices_len = bits == 0 ? 0 : divide_up(bits, 8) + INDEX_SPARE_LEN;
            return {runs, firsts, bitmap_len(rows, runs) + bitmap_len(runs, firsts) + indices_len};
        };
        const auto smaller = [](MapShape first, MapShape second) { return second.len < first.len ? second : first; };
        return smaller(smaller(shape(rows, 0), shape(rows, values)), smaller(shape(runs, 0), shape(runs, values)));
    }

    // Whether a dictionary would save one byte in every `many`.
    DEVICE bool save_one_in(u32 many) const {
        const u32 without = rows_len / 3 + rows / 2;
        return values_len / 3 + values / 2 + map_shape().len < without - without / many;
    }
};

// Whether a part's dictionary is worth making. Unless the options fix that, its repeats must have been estimated.
DEVICE bool wants_dictionary(const BuildParams& p, const Draft& draft) {
    if (draft.text.count < 2) return false;
    return p.rules.dictionary == ALWAYS || Repeats::estimated(p, draft).save_one_in(WORTH_COUNTING);
}

// Whether a part keeps the dictionary that was made for it.
DEVICE bool keeps_dictionary(const BuildParams& p, const Draft& draft) {
    if (!draft.wants_dictionary || draft.has_collision || draft.dictionary.count == draft.text.count) return false;
    return p.rules.dictionary == ALWAYS || Repeats::counted(draft).save_one_in(WORTH_KEEPING);
}
