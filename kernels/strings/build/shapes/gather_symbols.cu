// Gathers the symbols and the misfits of packed parts, so that they can be written once the rows are gone. The twin of
// `EncodedValues::packed` in gfsst-strings. A thread block takes a batch at a time, with a thread for each value.
#include "strings/build/shapes/packing.cuh"
#include "strings/build/shapes/scratch.cuh"

static_assert(SHAPING_THREADS == BATCH_ROWS, "a thread takes one value of a batch");

DEVICE u32 packed_batches(const Draft& draft) { return draft.shape.kind == SHAPE_PACKED ? batches_of(values_of(draft).count) : 0; }

// A misfit's count and bytes as one number, whose halves cannot overflow when they are summed.
DEVICE u64 misfit_tally(Row row, u32 symbols) { return symbols == 0 && row.len != 0 ? join_halves(1, row.len) : 0; }

// Leaves each value's count of symbols where its end will be, and totals each batch.
extern "C" __global__ void __launch_bounds__(SHAPING_THREADS) fit_values(const BuildParams p) {
    for_each_share(p, packed_batches, [&](const DraftPart& part, u32 batch) {
        const TextReader text(part.values());
        const u32 value = batch * BATCH_ROWS + threadIdx.x;
        const Row row = text.row(value);
        const u32 symbols = fitting_symbols(*at<const Packing>(part.draft.shape.packing), text, row).len;
        if (value < text.count) at<u32>(part.share_of(p.ends))[value + 1] = symbols;
        BatchTotal total = {};
        group_running_sum(symbols, total.len);
        group_running_sum(misfit_tally(row, symbols), total.misfits);
        if (threadIdx.x == 0) batch_totals(part)[batch] = total;
    });
}

// Puts the symbols of all values end to end, and the bytes of the misfits after them.
extern "C" __global__ void __launch_bounds__(SHAPING_THREADS) gather_symbols(const BuildParams p) {
    for_each_share(p, packed_batches, [&](const DraftPart& part, u32 batch) {
        const TextReader text(part.values());
        Shape& shape = part.draft.shape;
        const Packing& packing = *at<const Packing>(shape.packing);
        const BatchTotal* totals = batch_totals(part);
        auto symbols = sum_around(batch, batches_of(text.count), [=](u32 other) { return totals[other].len; });
        auto misfits = sum_around(batch, batches_of(text.count), [=](u32 other) { return totals[other].misfits; });

        u32* ends = at<u32>(part.share_of(p.ends));
        const u32 value = batch * BATCH_ROWS + threadIdx.x, own = value < text.count ? ends[value + 1] : 0;
        const Row row = text.row(value);
        const u64 own_misfit = misfit_tally(row, own);
        const u32 end = group_running_sum(u64(own), symbols.before);
        const u64 through = group_running_sum(own_misfit, misfits.before);
        if (value < text.count) ends[value + 1] = end / unit_len(packing);
        if (own_misfit != 0) misfit_entries(part)[low_half(through) - 1] = make_uint2(value, high_half(through));
        if (value == 0) {
            ends[0] = 0;
            shape.symbols = symbols.all, shape.code_len = stream_len(packing, symbols.all);
            shape.misfits = low_half(misfits.all), shape.misfit_len = high_half(misfits.all);
        }

        const Row from = own != 0 ? Row{row.address + packing.prefix_len, own} : row;
        const u32 to = own != 0 ? end - own : symbols.all + high_half(through) - row.len;
        sum_words(from, {p.shaping.reshaped + first_coded_byte(part) + to, 0}, [&](Row from, Row to, u32 place) {
            const u64 word = text.word(from, place);
#pragma unroll
            for (u32 next = 0; next < 8; next++) {
                if (place + next < from.len) at<u8>(to.address)[place + next] = word >> 8 * next;
            }
            return 0ull;
        });
    });
}
