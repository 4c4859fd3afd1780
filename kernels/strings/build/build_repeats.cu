// Estimates how much of each part repeats, and builds its dictionary. The twins of `build/estimate.rs` and
// `build/distinct.rs` in gfsst-strings.
#include "strings/build/dictionary_choice.cuh"
#include "strings/build/long_rows.cuh"
#include "strings/build/row_words.cuh"

DEVICE u64 sample_hash(const TextReader& text, Row row) {
    const u32 last = row.len - min(row.len, 8u);
    const auto mix = [](u64 mixed, u64 word) { return ((mixed << 29 | mixed >> 35) ^ word) * GOLDEN; };
    return mix(mix(mix(row.len + 1, text.word(row, 0)), text.word(row, last / 2)), text.word(row, last));
}

// Adds `key` to the part's set of sampled hashes, and says whether it is new.
DEVICE bool insert_hash(const DraftPart& part, u64 key) {
    Guess& guess = part.draft.guess;
    // Each set has twice the slots that it may need, rounded up to a power of two. Neither bound leaves it less room.
    u64* hashes = at<u64>(part.p.guessed_hashes) + min(4 * part.draft.first_row, u64(part.number) * 2 * MOST_HASHES);
    const u32 mask = (2 << (32 - __clz(min(part.draft.text.count, MOST_HASHES) - 1))) - 1, home = scramble(part.p.seeds, key, 0);
    for (u32 tried = 0; tried <= mask; tried++) {
        const u64 old = atomicCAS(hashes + (home + tried & mask), 0ull, key);
        if (old == 0 || old == key) return old == 0;
        if (tried % 32 == 31 && load_latest(guess.is_full)) break;
    }
    guess.is_full = 1;
    return false;
}

extern "C" __global__ void __launch_bounds__(GROUP_THREADS) guess_repeats(const BuildParams p) {
    const Batch batch(p, p.split_log);
    Guess& guess = batch.draft.guess;
    const Sampling sampling(p, batch.draft.text.count);
    if (!batch.exists() || batch.index % sampling.stride != 0) return;
    const TextReader text(batch.draft.text);
    const u32 first = batch.row(batch.first_step) - lane_id(), end = min(first + batch.share * WARP_LANES, text.count);
    if (first >= end) return;
    const u64 highest = ~0ull / sampling.scale;
    const u32 passed_over = batch.first_step == 0 ? (sampling.stride - 1) * BATCH_ROWS : 0;
    u64 last = first == 0 ? 0 : sample_hash(text, text.row(first - passed_over - 1));
    u32 runs = 0, values = 0, values_len = 0;
    for (u32 step = batch.first_step; step < batch.end_step(text.count); step++) {
        const Row row = text.row(batch.row(step));
        const u64 hash = sample_hash(text, row), before = __shfl_up_sync(ALL_LANES, hash, 1);
        const bool starts_run = batch.row(step) < text.count && hash != (lane_id() == 0 ? last : before);
        last = from_last_lane(hash);
        runs += starts_run;
        if (starts_run && hash <= highest && insert_hash(batch, join_halves(row.len + 1, hash >> 26))) {
            values++, values_len += row.len;
        }
    }
    runs = warp_sum(runs), values = warp_sum(values), values_len = warp_sum(values_len);
    if (lane_id() != 0) return;
    atomicAdd(&guess.rows.count, end - first);
    atomicAdd(&guess.rows.len, low_half(text.row(end).address - text.row(first).address));
    atomicAdd(&guess.values.count, values);
    atomicAdd(&guess.values.len, values_len);
    atomicAdd(&guess.runs, runs);
}

// Whether each lane's rows of `text` and `other` are the same. All lanes must call.
// Of long rows it compares only the lengths, and `compare_long_rows` later does the rest.
DEVICE bool are_equal(const TextReader& text, Row a, const TextReader& other, Row b) {
    const auto differs = [&](Row a, Row b, u32 place) { return u64(text.word(a, place) != other.word(b, place)); };
    const u64 differing = sum_words({a.address, a.len == b.len && a.len <= CHUNK_ROW_LEN ? a.len : 0}, b, differs);
    return a.len == b.len && differing == 0;
}

constexpr u32 EMPTY_SLOT = ~0u;
// The bits of a slot that hold some of a hash. The top one is clear, and the rest hold a row.
constexpr u32 TAG_BITS = ~0u / 2 & -PART_ROWS;

DEVICE u32* hash_slots(const Batch& batch) { return at<u32>(batch.p.hash_slots) + 2 * batch.draft.first_row; }

// Finds the slot of each row's value, and leaves the value's first row there.
extern "C" __global__ void __launch_bounds__(GROUP_THREADS) hash_rows(const BuildParams p) {
    const Batch batch(p, p.split_log);
    if (!batch.exists() || !batch.draft.wants_dictionary) return;
    const TextReader text(batch.draft.text);
    u32* slots = hash_slots(batch);
    for (u32 step = batch.first_step; step < batch.end_step(text.count); step++) {
        const u32 number = batch.row(step);
        const Row row = text.row(number);
        const bool is_long = row.len > CHUNK_ROW_LEN;
        const auto long_sum = [&](Row row) { return long_row_word(batch, row.address - text.begin); };
        const u64 short_sum = sum_words({row.address, is_long ? 0 : row.len}, row,
                                        [&](Row row, Row, u32 place) { return scramble(p.seeds, text.word(row, place), place); });
        const u64 sum = is_long ? long_sum(row) : short_sum;
        const u64 hash = scramble(p.seeds, sum, row.len);
        const u32 mine = (low_half(hash) & TAG_BITS) | number;
        u32 slot = __umulhi(high_half(hash), 2 * text.count);
        const auto move_on = [&] { slot = slot + 1 == 2 * text.count ? 0 : slot + 1; };
        for (bool is_placed = number >= text.count; !__all_sync(ALL_LANES, is_placed);) {
            u32 found = EMPTY_SLOT;
            for (; !is_placed; move_on()) {
                // Reading before the compare-and-swap avoids most atomics on a common value.
                found = load_latest(slots[slot]);
                if (found == EMPTY_SLOT) found = atomicCAS(&slots[slot], EMPTY_SLOT, mine);
                is_placed = found == EMPTY_SLOT;
                if (is_placed || ((found ^ mine) & TAG_BITS) == 0) break;
            }
            const Row other = text.row(found % PART_ROWS);
            bool is_equal = are_equal(text, {row.address, is_placed ? 0 : row.len}, text, other);
            if (is_placed) continue;
            is_equal = is_equal && (!is_long || long_sum(other) == sum);
            if (is_equal && mine < found) atomicMin(&slots[slot], mine);
            if (!is_equal) move_on();
            is_placed = is_equal;
        }
        if (number < text.count) at<u32>(batch.share_of(p.row_slots))[number] = slot;
    }
}

extern "C" __global__ void __launch_bounds__(GROUP_THREADS) mark_repeats(const BuildParams p) {
    const Batch batch(p);
    if (!batch.exists() || !batch.draft.wants_dictionary) return;
    const TextReader text(batch.draft.text);
    const u32 *slots = hash_slots(batch), *slot_of = at<const u32>(batch.share_of(p.row_slots));
    RowFlagger firsts{batch, FIRSTS}, runs{batch, RUNS};
    for (u32 step = 0; step < batch.steps(text.count); step++) {
        const u32 row = batch.row(step), slot = slot_of[min(row, text.count - 1)];
        const bool exists = row < text.count;
        firsts.mark(step, exists && slots[slot] % PART_ROWS == row, text.row(row).len);
        runs.mark(step, exists && (row == 0 || slot_of[row - 1] != slot), 0);
    }
    firsts.finish();
    runs.finish();
    if (batch.index != 0 || batch.number == 0) return;
    const TextReader earlier(DraftPart(p, batch.number - 1).draft.text);
    const Row first = text.row(lane_id() == 0 ? 0 : text.count);
    const bool continues_run = are_equal(text, first, earlier, earlier.row(earlier.count - (earlier.count != 0)));
    if (lane_id() == 0) batch.draft.continues_run = continues_run;
}

extern "C" __global__ void __launch_bounds__(SCAN_THREADS) sum_repeats(const BuildParams p) {
    if (DraftPart(p, blockIdx.x / 2).draft.wants_dictionary) {
        sum_tallies(p, blockIdx.x / 2, blockIdx.x % 2 ? RUNS : FIRSTS);
    }
}

// Sets every word of some scratch, which empties a hash table.
extern "C" __global__ void __launch_bounds__(GROUP_THREADS) fill_words(const FillParams p) {
    const u32 word = low_half(p.word);
    for (u64 vector = u64(blockIdx.x) * GROUP_THREADS + threadIdx.x; vector < p.vectors;
         vector += u64(gridDim.x) * GROUP_THREADS) {
        at<uint4>(p.address)[vector] = make_uint4(word, word, word, word);
    }
}
