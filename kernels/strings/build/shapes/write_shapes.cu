// Writes the sections that only edits, packed values and the compact map have. It runs after the kernels of
// `build_write.cu`, which leave those sections zero.
#include "strings/build/shapes/packing.cuh"
#include "strings/build/shapes/scratch.cuh"
#include "strings/build/target.cuh"

// The threads that share a part.
struct Threads {
    u32 own, count;

    template <class Work>
    DEVICE void for_each(u32 items, Work work) const {
        for (u32 item = own; item < items; item += count) work(item);
    }

    template <class T>
    DEVICE void copy(u64 to, const T* from, u32 items) const {
        for_each(items, [=](u32 item) { at<T>(to)[item] = from[item]; });
    }
};

DEVICE void write_blocks(const DraftPart& part, const Part& target, Threads threads) {
    const u32* code_starts = at<const u32>(part.share_of(part.p.ends));
    const u32* value_starts = at<const u32>(block_entries(part, part.p.shaping.value_starts));
    threads.for_each(part.draft.coded.count + 1, [&](u32 block) {
        at<uint2>(target.data + target.blocks)[block] = make_uint2(code_starts[block], value_starts[block]);
    });
}

// A thread packs one field at a time. The twin of `Packer::flush` in gfsst-codec.
DEVICE void write_packed(const DraftPart& part, const Part& target, Threads threads) {
    const Shape& shape = part.draft.shape;
    const Packing& packing = *at<const Packing>(shape.packing);
    const u8* symbols = at<const u8>(part.p.shaping.reshaped + first_coded_byte(part));
    const u32 count = shape.symbols, positions = packing.positions, fields = packing.field_count, bits = packing.bits;
    threads.for_each(divide_up(count, positions) * fields, [&](u32 number) {
        const PackedField field = packing.fields[number % fields];
        const u32 repeat = number / fields;
        u32 combination = 0;
        for (u32 position = field.first_position; position < field.first_position + field.positions; position++) {
            combination *= packing.radices[position];
            // Zero digits fill the last pattern.
            if (repeat * positions + position >= count) continue;
            const u32 byte = symbols[repeat * positions + position];
            const AlphabetWord word = alphabet_word(packing, position, byte);
            combination += word.before + __popc(word.members & ((1u << byte % 32) - 1));
        }
        // The fraction is rounded up, so that it is the least one that has these digits.
        set_bits(target.data + target.codes, u64(repeat) * bits + field.first_bit, high_half(combination * field.scale + ~0u));
    });
    threads.copy(target.data + target.misfits, misfit_entries(part), shape.misfits);
    threads.copy(target.data + target.misfit_bytes, symbols + count, shape.misfit_len);
}

// Codes the rising `positions` of a bitmap's rarer bit. The twin of `EliasFano::write` in gfsst-strings.
DEVICE void write_sparse_bitmap(const Part& target, const RankBitmap bitmap, const u32* positions, Threads threads) {
    const u32 count = listed_count(bitmap), low_bits = bitmap.low_bits;
    const u64 start = target.data + bitmap.start;
    const auto chunk_of = [=](u32 member) { return (positions[member] >> low_bits) / CHUNK_BUCKETS; };
    const auto members_before = [&](u32 chunk) { return u32(partition_point(count, [&](u32 member) { return chunk_of(member) < chunk; })); };
    threads.for_each(bitmap.sparse_chunks + 1, [&](u32 chunk) { at<u32>(start)[chunk] = members_before(chunk); });
    threads.for_each(count, [&](u32 member) {
        const u32 position = positions[member], chunk = chunk_of(member), before = members_before(chunk);
        const u32 counts_start = 32 * (bitmap.sparse_chunks + 1) + CHUNK_BUCKETS * chunk + (low_bits + 1) * before;
        const u32 lows_start = counts_start + CHUNK_BUCKETS + members_before(chunk + 1) - before;
        set_bits(start, counts_start + (position >> low_bits) % CHUNK_BUCKETS + member - before, 1);
        set_bits(start, lows_start + (member - before) * low_bits, position & ((1u << low_bits) - 1));
    });
}

extern "C" __global__ void __launch_bounds__(GROUP_THREADS) write_shapes(const BuildParams p) {
    const auto groups_of = [](const Draft& draft) { return draft.shape.writing_groups; };
    for_each_share(p, groups_of, [&](const DraftPart& part, u32 group) {
        const Shape& shape = part.draft.shape;
        const Part& target = part.draft.target;
        const Threads threads = {group * GROUP_THREADS + threadIdx.x, shape.writing_groups * GROUP_THREADS};
        if (shape.kind == SHAPE_EDITS) write_blocks(part, target, threads);
        if (shape.kind == SHAPE_PACKED) write_packed(part, target, threads);
        if (target.index_groups != 0) {
            const u32 groups = divide_up(target.runs.ones - target.firsts.ones, GROUP_INDICES);
            threads.copy(target.data + target.index_groups, index_groups(part), groups + 1);
        }
#pragma unroll 1
        for (u32 kind = 0; kind < PLANES; kind++) {
            const RankBitmap bitmap = bitmap_of(target, kind);
            if (bitmap.sparse_chunks != 0) write_sparse_bitmap(target, bitmap, at<const u32>(shape.lists[kind]), threads);
        }
    });
}
