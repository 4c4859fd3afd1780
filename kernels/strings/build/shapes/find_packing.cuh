// Finds the packing that suits a sample of a part's values, with a thread block. The twin of `packed/train.rs` in
// gfsst-codec and of `Candidate` in gfsst-strings, which explain the rules. All threads must call everything here.
#pragma once
#include "strings/build/shapes/packing.cuh"

// A set of bytes.
struct ByteSet {
    u32 words[8];

    DEVICE bool has(u32 byte) const { return words[byte / 32] >> byte % 32 & 1; }

    DEVICE u32 size() const {
        u32 size = 0;
        for (const u32 word : words) size += __popc(word);
        return size;
    }
};

// How often each byte occurs. One warp calls its methods.
struct ByteCounts {
    u32 counts[256];

    DEVICE void clear() {
        __syncwarp();
        for (u32 byte = lane_id(); byte < 256; byte += WARP_LANES) counts[byte] = 0;
        __syncwarp();
    }

    template <class Term>
    DEVICE u64 sum(Term term) const {
        u64 sum = 0;
        for (u32 byte = lane_id(); byte < 256; byte += WARP_LANES) sum += term(counts[byte]);
        return warp_sum(sum);
    }

    // The least count of a byte that is not rare.
    DEVICE u32 least_common_count() const {
        const u64 both = sum([](u32 count) { return join_halves(count, count != 0); });
        return max(divide_up(low_half(both), max(RARITY * high_half(both), 1u)), 1u);
    }

    // The bytes that occur at least `least` times.
    DEVICE ByteSet at_least(u32 least) const {
        ByteSet set;
#pragma unroll
        for (u32 word = 0; word < 8; word++) set.words[word] = __ballot_sync(ALL_LANES, counts[32 * word + lane_id()] >= least);
        return set;
    }

    // The one byte that occurs at least `least` times, or 256 if there is none.
    DEVICE u32 leader(u32 least) const {
        u32 leader = 256;
        for (u32 byte = lane_id(); byte < 256; byte += WARP_LANES) leader = counts[byte] >= least ? byte : leader;
        return warp_reduce(leader, [](u32 a, u32 b) { return min(a, b); });
    }
};

// The least count that is nearly all of `total`, and never zero.
DEVICE u32 most_of(u32 total) { return max(divide_up(7 * total, 8), 1u); }

// How many of the first `count` positions make the field that wastes the least of its bits, or the longest such.
template <class RadixAt>
DEVICE u32 field_len(u32 count, RadixAt radix_at) {
    u32 best_fullness = 0, best_len = 1, product = 1;
    for (u32 len = 1; len <= count && (product *= radix_at(len - 1)) <= 1u << FIELD_BITS; len++) {
        const u32 fullness = product << (FIELD_BITS - bit_width(product - 1));
        if (fullness >= best_fullness) best_fullness = fullness, best_len = len;
    }
    return best_len;
}

// The value at `place` among `count` that are spread evenly over `text`, and then moved on by `shift`.
DEVICE Row spread_value(const TextReader& text, u32 count, u32 place, u32 shift) {
    count = min(count, text.count);
    return text.row(place < count ? (place * text.count / count + shift) % text.count : text.count);
}

// The shared memory of the search.
struct PackingSearch {
    static constexpr u32 WARPS = SHAPING_THREADS / WARP_LANES;

    // Where each sampled value starts in the text, and its length.
    u32 starts[TRAINED_VALUES], lens[TRAINED_VALUES];
    u32 rare_bytes[TRAINED_VALUES];
    union {
        ByteCounts of_warps[WARPS];
        // A bit for each hash of four bytes.
        u32 seen[(1 << WORD_HASH_BITS) / 32];
    };
    // The pattern that is being made: the alphabet at each position, and the list that holds them all.
    ByteSet sets[MAX_PATTERN_LEN], common_set;
    u8 list[MAX_PATTERN_LEN], list_starts[MAX_PATTERN_LEN], radices[MAX_PATTERN_LEN], starts_field[MAX_PATTERN_LEN];
    u32 list_len, largest_set;
    u8 prefix[MAX_PREFIX_LEN];
    u32 prefix_len;
};

// Trains packings on a sample.
struct PackingTrainer {
    PackingSearch& s;
    const TextReader& text;
    u32 count = 0;

    // Takes those that are not empty among `taken` values. Any places after them get empty ones.
    DEVICE PackingTrainer(PackingSearch& s, const TextReader& text, u32 taken) : s(s), text(text) {
        __syncthreads();
        for (u32 place = threadIdx.x; place - threadIdx.x < taken; place += SHAPING_THREADS) {
            const Row row = spread_value(text, taken, place, 0);
            s.lens[place] = s.rare_bytes[place] = 0;
            const u32 value = group_running_sum(u32(row.len != 0), count) - 1;
            if (row.len != 0) s.starts[value] = row.address - text.begin, s.lens[value] = row.len;
        }
        __syncthreads();
    }

    DEVICE Row row(u32 value) const { return {text.begin + s.starts[value], s.lens[value]}; }

    DEVICE u32 byte(u32 value, u32 position) const { return __ldg(at<const u8>(text.begin) + s.starts[value] + position); }

    // This warp's counts of `key_of(value)`, over the values that are `wanted`.
    template <class Wanted, class KeyOf>
    DEVICE const ByteCounts& count_keys(Wanted wanted, KeyOf key_of) const {
        ByteCounts& counts = s.of_warps[warp_in_group()];
        counts.clear();
#pragma unroll 4
        for (u32 value = lane_id(); value < count; value += WARP_LANES) {
            if (wanted(value)) atomicAdd(&counts.counts[key_of(value)], 1u);
        }
        __syncwarp();
        return counts;
    }

    // Whether the sample's bytes depend on their neighbours, as those of words do.
    DEVICE bool has_words() const {
        const u32 own = count_substrings(false), mixed = count_substrings(true);
        return own < mixed - mixed / WORD_SHORTFALL;
    }

    // How many different substrings of four bytes the sample has. If they are `mixed`, each byte is of another value.
    DEVICE u32 count_substrings(bool are_mixed) const {
        for (u32 word = threadIdx.x; word < sizeof(s.seen) / sizeof(u32); word += SHAPING_THREADS) s.seen[word] = 0;
        __syncthreads();
        u32 own = 0, total = 0;
        for (u32 first = threadIdx.x; first < count; first += SHAPING_THREADS) {
            u32 sources[4], len = WORD_SEARCH_LEN;
#pragma unroll
            for (u32 next = 0; next < 4; next++) {
                const u32 other = (first + next * count / 4) % count;
                sources[next] = are_mixed ? other : first, len = min(len, s.lens[other]);
            }
            for (u32 position = 0; position + 4 <= len; position += divide_up(len, WORD_PLACES)) {
                u32 substring = 0;
#pragma unroll
                for (u32 next = 0; next < 4; next++) substring |= byte(sources[next], position + next) << 8 * next;
                const u32 hash = substring * GRAM_MULTIPLIER >> (32 - WORD_HASH_BITS), bit = 1u << hash % 32;
                own += (atomicOr(&s.seen[hash / 32], bit) & bit) == 0;
            }
        }
        group_running_sum(own, total);
        return total;
    }

    // Makes the packing for values of one length, if there is one.
    DEVICE bool of_one_length(Packing& packing) const {
        const auto is_short = [&](u32 value) { return s.lens[value] - 1 < MAX_PATTERN_LEN; };
        const u32 len = count_keys(is_short, [&](u32 value) { return s.lens[value] - 1; }).leader(count / 2 + 1) + 1;
        if (len > MAX_PATTERN_LEN) return false;
        const auto is_usual = [&](u32 value) { return s.lens[value] == len; };
        for (u32 position = warp_in_group(); position < len; position += s.WARPS) {
            const ByteCounts& counts = count_keys(is_usual, [&](u32 value) { return byte(value, position); });
            const u32 least = counts.least_common_count();
#pragma unroll 4
            for (u32 value = lane_id(); value < count; value += WARP_LANES) {
                if (is_usual(value) && counts.counts[byte(value, position)] < least) atomicAdd(&s.rare_bytes[value], 1u);
            }
        }
        __syncthreads();
        const auto has_shape = [&](u32 value) { return is_usual(value) && s.rare_bytes[value] < ODD_BYTES; };
        for (u32 position = warp_in_group(); position < len; position += s.WARPS) {
            const ByteSet set = count_keys(has_shape, [&](u32 value) { return byte(value, position); }).at_least(1);
            if (lane_id() == 0) s.sets[position] = set;
        }
        return finish(packing, len, 0, HAS_ONE_LENGTH);
    }

    // Makes the packing for values of several lengths, if there is one. This uses the sample up.
    DEVICE bool of_several_lengths(Packing& packing) const {
        const u32 prefix_len = find_prefix();
        u32 grouped = 0;
        bool has_padding = false;
        for (u32 first = 0; first < count; first += SHAPING_THREADS) {
            const u32 value = first + threadIdx.x;
            const bool has_prefix = s.lens[value] != 0 && starts_with(row(value), s.prefix, prefix_len);
            const u32 len = has_prefix ? s.lens[value] - prefix_len : 0;
            s.starts[value] += prefix_len, s.lens[value] = len;
            grouped += __syncthreads_count(has_prefix && len % PADDED_GROUP == 0);
            has_padding |= __syncthreads_or(len != 0 && byte(value, len - 1) == PADDING) != 0;
        }
        const bool is_padded = has_padding && grouped >= most_of(count);

        ByteCounts& counts = s.of_warps[0];
        if (warp_in_group() == 0) counts.clear();
        __syncthreads();
        for (u32 value = warp_in_group(); value < count; value += s.WARPS) {
            const u32 len = min(is_padded ? without_padding(row(value)).len : s.lens[value], COUNTED_LEN);
            for (u32 position = lane_id(); position < len; position += WARP_LANES) atomicAdd(&counts.counts[byte(value, position)], 1u);
        }
        __syncthreads();
        const ByteSet alphabet = counts.at_least(counts.least_common_count());
        const u64 total = counts.sum([](u32 count) { return count; });
        const u64 equal_pairs = counts.sum([](u32 count) { return u64(count) * (count - (count != 0)); });
        if (4 * equal_pairs * alphabet.size() > 5 * total * total) return false;
        return of_alphabet(packing, alphabet, prefix_len, is_padded ? IS_PADDED : 0);
    }

    // Leaves in shared memory the bytes that nearly all values start with, and returns how many they are.
    DEVICE u32 find_prefix() const {
        if (threadIdx.x == 0) s.prefix_len = MAX_PREFIX_LEN;
        __syncthreads();
        for (u32 position = warp_in_group(); position < MAX_PREFIX_LEN; position += s.WARPS) {
            const auto goes_on = [&](u32 value) { return s.lens[value] > position + 1; };
            const u32 leader = count_keys(goes_on, [&](u32 value) { return byte(value, position); }).leader(most_of(count));
            if (lane_id() == 0) s.prefix[position] = leader;
            if (lane_id() == 0 && leader == 256) atomicMin(&s.prefix_len, position);
        }
        __syncthreads();
        return s.prefix_len;
    }

    // Makes the packing whose pattern is one field, in which all positions have `alphabet`.
    DEVICE bool of_alphabet(Packing& packing, const ByteSet& alphabet, u32 prefix_len, u32 flags) const {
        const u32 radix = alphabet.size();
        if (radix < 2 || radix > MAX_RADIX) return false;
        const u32 positions = field_len(FIELD_BITS, [=](u32) { return radix; });
        if (threadIdx.x < positions) s.sets[threadIdx.x] = alphabet;
        return finish(packing, positions, prefix_len, flags);
    }

    // Makes the packing whose `positions` allow at least the bytes of their sets, if there is one.
    DEVICE bool finish(Packing& packing, u32 positions, u32 prefix_len, u32 flags) const {
        if (!share_large_sets(positions)) return false;
        if (warp_in_group() == 0) list_alphabets(positions);
        if (threadIdx.x == WARP_LANES) cut_fields(packing, positions);
        __syncthreads();
        if (s.list_len > MAX_PATTERN_LEN || packing.bits == 0) return false;

        const u32 position = threadIdx.x, list_start = SAVED_COUNTS_LEN + prefix_len, list_end = list_start + s.list_len;
        const u32 saved_len = list_end + 2 * positions;
        if (position == 0) {
            packing.saved[0] = flags, packing.saved[1] = prefix_len;
            packing.saved[2] = s.list_len - 1, packing.saved[3] = positions - 1;
            packing.saved_len = saved_len, packing.prefix_len = prefix_len, packing.positions = positions;
            packing.has_one_length = flags == HAS_ONE_LENGTH, packing.is_padded = flags == IS_PADDED;
        }
        if (position < prefix_len) packing.saved[SAVED_COUNTS_LEN + position] = s.prefix[position];
        if (position < s.list_len) packing.saved[list_start + position] = s.list[position];
        if (position < -saved_len % ALIGNMENT) packing.saved[saved_len + position] = 0;
        if (position < positions) {
            packing.saved[list_end + 2 * position] = s.list_starts[position];
            packing.saved[list_end + 2 * position + 1] = (s.radices[position] - 1) | s.starts_field[position] * STARTS_FIELD;
            packing.radices[position] = s.radices[position];
        }
        // Values are checked eight bytes at a time, so the positions just past the pattern are read too.
        for (u32 word = 0, before = 0; word < 8 && position < MAX_PATTERN_LEN; word++) {
            const u32 members = position < positions ? s.sets[position].words[word] : 0;
            packing.alphabets[word * MAX_PATTERN_LEN + position] = {members, before};
            before += __popc(members);
        }
        __syncthreads();
        return true;
    }

    // Gives the positions with large sets one alphabet, and says whether every alphabet then has a usable size.
    DEVICE bool share_large_sets(u32 positions) const {
        if (threadIdx.x == 0) s.largest_set = 0, s.common_set = {};
        __syncthreads();
        const bool exists = threadIdx.x < positions;
        const ByteSet own = exists ? s.sets[threadIdx.x] : ByteSet{};
        if (exists) atomicMax(&s.largest_set, own.size());
        __syncthreads();
        if (4 * own.size() > 3 * s.largest_set) {
#pragma unroll
            for (u32 word = 0; word < 8; word++) atomicOr(&s.common_set.words[word], own.words[word]);
        }
        __syncthreads();
        u32 strangers = 0;
#pragma unroll
        for (u32 word = 0; word < 8; word++) strangers |= own.words[word] & ~s.common_set.words[word];
        const bool shares = strangers == 0 && 3 * own.size() > 2 * s.common_set.size();
        const u32 radix = shares ? s.common_set.size() : own.size();
        if (shares) s.sets[threadIdx.x] = s.common_set;
        if (exists) s.radices[threadIdx.x] = radix;
        return !__syncthreads_or(exists && radix - 1 >= MAX_RADIX);
    }

    // Finds each position's alphabet in the list, or adds it. The list's length is left too large if they do not fit.
    // One warp calls this.
    DEVICE void list_alphabets(u32 positions) const {
        u32 len = 0, common_start = MAX_PATTERN_LEN;
        for (u32 position = 0; position < positions && len <= MAX_PATTERN_LEN; position++) {
            const ByteSet& set = s.sets[position];
            const u32 radix = s.radices[position], word = lane_id() % 8;
            const bool is_common = __all_sync(ALL_LANES, set.words[word] == s.common_set.words[word]);
            u32 start = is_common && common_start < len ? common_start : find_in_list(set, radix, len);
            if (start == len && (len += radix) <= MAX_PATTERN_LEN) {
                for (u32 first = 0, next = start; first < 256; first += WARP_LANES) {
                    const u32 members = set.words[first / 32];
                    if (has_my_lane(members)) s.list[next + lanes_below(members)] = first + lane_id();
                    next += __popc(members);
                }
                __syncwarp();
            }
            if (is_common) common_start = start;
            if (lane_id() == 0) s.list_starts[position] = start;
        }
        if (lane_id() == 0) s.list_len = len;
    }

    // The first place among `len` where the list has the `radix` bytes of `set` in order, or else `len`.
    DEVICE u32 find_in_list(const ByteSet& set, u32 radix, u32 len) const {
        u32 found = len;
        for (u32 start = lane_id(); start + radix <= len && found == len; start += WARP_LANES) {
            u32 end = start;
            while (end < start + radix && set.has(s.list[end]) && (end == start || s.list[end] > s.list[end - 1])) end++;
            if (end == start + radix) found = start;
        }
        return warp_reduce(found, [](u32 a, u32 b) { return min(a, b); });
    }

    // One thread calls this.
    DEVICE void cut_fields(Packing& packing, u32 positions) const {
        u32 fields = 0, bits = 0;
        for (u32 first = 0; first < positions;) {
            const u32 len = field_len(positions - first, [&](u32 place) { return s.radices[first + place]; });
            u32 combinations = 1;
            for (u32 place = 0; place < len; place++) {
                combinations *= s.radices[first + place];
                s.starts_field[first + place] = place == 0;
            }
            const u32 width = bit_width(combinations - 1);
            packing.fields[fields++] = {(1ull << (32 + width)) / combinations, u16(first), u16(len), bits};
            first += len, bits += width;
        }
        packing.field_count = fields, packing.bits = bits;
    }

    // The bytes that the text would take under `packing`, going by other values than those that it was trained on.
    DEVICE u64 expected_len(const Packing& packing) const {
        Row row = spread_value(text, TRIED_VALUES, threadIdx.x, 1);
        row.len = min(row.len, TRIED_LEN);
        const u32 symbols = fitting_symbols(packing, text, row).len;
        u64 fitting = 0, tried = 0;
        group_running_sum(join_halves(symbols, symbols == 0 && row.len != 0 ? MISFIT_ENTRY_LEN + row.len : 0), fitting);
        group_running_sum(u64(row.len), tried);
        const u64 trial_len = stream_len(packing, low_half(fitting)) + high_half(fitting);
        return packing.saved_len + trial_len * text.len / max(tried, 1ull);
    }
};

// Finds the better of the two packings that `text` may have, which it makes at `candidates`. It leaves that in `shape` if it is expected
// to be smaller than the text, and the text has no words. If a packing `is_required`, words do not matter, and the last
// resort is one for any ASCII.
DEVICE void find_packing(const TextReader& text, u64 candidates, bool is_required, Shape& shape) {
    __shared__ PackingSearch search;
    u64 best = 0;
    u64 best_len = text.len;
    // A first look at a few values rules out most columns for next to nothing.
    bool is_promising = true;
#pragma unroll 1
    for (u32 is_glance = 2; is_glance-- > 0 && is_promising;) {
        const PackingTrainer trainer(search, text, is_glance ? GLANCED_VALUES : TRAINED_VALUES);
        if (!is_glance && !is_required && trainer.has_words()) break;
        is_promising = false;
#pragma unroll 1
        for (u32 kind = 0; kind < 2; kind++) {
            Packing& packing = at<Packing>(candidates)[kind];
            if (!(kind == 0 ? trainer.of_one_length(packing) : trainer.of_several_lengths(packing))) continue;
            is_promising = true;
            if (is_glance) break;
            const u64 len = trainer.expected_len(packing);
            if (len < best_len) best = candidates + kind * sizeof(Packing), best_len = len;
        }
    }
    if (best == 0 && is_required) {
        PackingTrainer(search, text, 0).of_alphabet(*at<Packing>(candidates), {{~0u, ~0u, ~0u, ~0u}}, 0, 0);
        best = candidates;
    }
    if (threadIdx.x == 0 && best != 0) {
        shape.packing = best, shape.packed_len = best_len;
    }
}
