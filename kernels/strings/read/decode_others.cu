// Decodes the values that have no codes of their own: those of edits, and those that are packed.
#include "strings/packing.cuh"
#include "strings/read/edits.cuh"
#include "strings/read/paged_table.cuh"

// Makes the values of the block that is `stripe`, from the scripts that `decode_stripes` has left in scratch, if it is
// of the length that teams of this size take. All threads of the team must call.
template <u32 WARPS>
DEVICE void apply_block(const DecodeParams& p, u64 stripe, typename BlockApplier<WARPS>::Memory& memory) {
    if (stripe >= p.stripes) return;
    const Part& part = *part_of_stripe(p.call, stripe);
    if (part.codec != EDITS_CODEC) return;
    const u32 block = stripe - part.first_stripe, first = block << part.stripe_log,
              values = values_in_stripe(part, block);
    const u32 start = block_entry(part, block).y, len = block_entry(part, block + 1).y - start;
    if ((len >= p.long_block_len) != (WARPS > 1)) return;
    const Text scripts = {scripts_of(p, part, block), at<const u32>(p.script_lens)[stripe]};
    if (!BlockApplier<WARPS>(memory, scripts, output_of(p, part) + start, len, values).apply(values))
        return note_bad_value(p.call, part, first);
    for (u32 value = Team<WARPS>::rank(); value < values; value += Team<WARPS>::THREADS) {
        store_offset(p.values.offsets, part.first_value + first + value + 1,
                     part.first_value_byte + start + memory.bounds[value + 1]);
    }
}

// A long block takes a whole group, and any other a warp. The groups for long blocks come first, so that they start
// early: one for each block, which ends at once unless that is long.
extern "C" __global__ void __launch_bounds__(EDITS_WARPS* WARP_LANES, 32 / EDITS_WARPS)
    apply_edits(const DecodeParams p) {
    __shared__ union {
        BlockApplier<EDITS_WARPS>::Memory of_group;
        BlockApplier<1>::Memory of_warps[EDITS_WARPS];
    } memory;
    if (blockIdx.x < p.long_block_groups) return apply_block<EDITS_WARPS>(p, blockIdx.x, memory.of_group);
    apply_block<1>(p, u64(blockIdx.x - p.long_block_groups) * EDITS_WARPS + warp_in_group(),
                   memory.of_warps[warp_in_group()]);
}

// Writes the bytes from `begin` to `end` of `output`, which lie within one aligned vector. `next` gives each in turn.
template <class Next>
DEVICE void write_vector(u64 output, u32 begin, u32 end, Next next) {
    if (end - begin < sizeof(uint4)) {
#pragma unroll 1
        for (u32 byte = begin; byte < end; byte++) at<u8>(output)[byte] = next();
        return;
    }
    uint4 vector = {};
#pragma unroll 1
    for (u32 word = 0; word < 4; word++) {
        u32 bytes = 0;
#pragma unroll
        for (u32 byte = 0; byte < 4; byte++) bytes += next() << 8 * byte;
        vector = make_uint4(vector.y, vector.z, vector.w, bytes);
    }
    *at<uint4>(output + begin) = vector;
}

// Has threads share the `len` bytes of `output`, an aligned vector at a time. This one takes every `step`th vector
// from its `first`, and calls `write(begin, end)` with the bytes of each that lie within the output.
template <class Write>
DEVICE void for_each_vector(u64 output, u32 len, u32 first, u32 step, Write write) {
    for (i32 start = first * sizeof(uint4) - output % sizeof(uint4); start < i32(len); start += step * sizeof(uint4)) {
        const u32 begin = max(start, 0), end = min(start + i32(sizeof(uint4)), i32(len));
        if (begin < end) write(begin, end);
    }
}

// A group finds the values of one stripe, a value to a thread, and its threads then share the bytes evenly. Several
// groups do so for each stripe if some are long.
extern "C" __global__ void __launch_bounds__(STRIPE_VALUES) unpack_stripes(const DecodeParams p) {
    __shared__ PackedValue values[STRIPE_VALUES];
    __shared__ u32 ends[STRIPE_VALUES];
    const Stamper stamper(p.call.stamps);
    const Part& part = *part_of_stripe(p.call, blockIdx.x / p.unpacking_groups);
    if (part.codec != PACKED_CODEC) return;
    const u32 stripe = blockIdx.x / p.unpacking_groups - part.first_stripe, share = blockIdx.x % p.unpacking_groups;
    const u32 start = start_of_stripe(part, stripe), len = start_of_stripe(part, stripe + 1) - start;
    if (share > 0 && share * STRIPE_VALUES * sizeof(uint4) >= len + sizeof(uint4)) return;

    const Packing packing(part);
    const u32 value = stripe * STRIPE_VALUES + threadIdx.x;
    values[threadIdx.x] = value < part.values ? find_packed_value(part, packing, value) : PackedValue{};
    // The layout bounds the symbols and the misfits of a whole part, so this cannot overflow.
    u32 total = 0;
    ends[threadIdx.x] = group_running_sum(values[threadIdx.x].len, total);
    __syncthreads();
    if (total != len) return note_bad_value(p.call, part, stripe * STRIPE_VALUES);
    if (share == 0 && value < part.values) {
        store_offset(p.values.offsets, part.first_value + value + 1, part.first_value_byte + start + ends[threadIdx.x]);
    }

    const u64 output = output_of(p, part) + start;
    Unpacker unpacker(part, packing);
    for_each_vector(output, len, share * STRIPE_VALUES + threadIdx.x, p.unpacking_groups * STRIPE_VALUES,
                    [&](u32 begin, u32 end) {
                        u32 current = 0;
#pragma unroll
                        for (u32 step = STRIPE_VALUES / 2; step > 0; step /= 2)
                            current += ends[current + step - 1] <= begin ? step : 0;
                        u32 left = ends[current] - begin;
                        unpacker.seek(values[current], values[current].len - left);
                        write_vector(output, begin, end, [&] {
                            while (left == 0) {
                                left = values[++current].len;
                                unpacker.seek(values[current], 0);
                            }
                            left--;
                            return unpacker.next();
                        });
                    });
}

// Decodes the codes in `span` to `output` unless they are bad or come to more than `room`. Returns their length, or
// `NO_VALUE` if they are. All lanes must call.
DEVICE u32 decode_within(const Part& part, CodeSpan span, Staging& staging, u64 output, u64 room) {
    const Measured measured = measure_span(part, span);
    if (measured.fault != 0 || measured.len > room) return NO_VALUE;
    decode_span(part, span, staging, output, measured.len);
    __syncwarp();
    return measured.len;
}

// What a warp of `decode_to_slots` keeps in shared memory, at different times.
union SlotMemory {
    Staging staging;
    BlockApplier<1>::Memory edits;
};

// Decodes `value` into `slot`, and returns where it starts there and its length, or `NO_VALUE` for that if it is bad.
// A slot has room for any sound value, or for any block and its scripts. All lanes must call.
DEVICE uint2 decode_to_slot(const Part& part, u32 value, SlotMemory& memory, u64 slot, u64 slot_len) {
    if (part.codec == PACKED_CODEC) {
        const Packing packing(part);
        const PackedValue packed = find_packed_value(part, packing, value);
        if (packed.len > slot_len) return make_uint2(0, NO_VALUE);
        Unpacker unpacker(part, packing);
        for (u32 byte = lane_id(); byte < packed.len; byte += WARP_LANES) {
            unpacker.seek(packed, byte);
            at<u8>(slot)[byte] = unpacker.next();
        }
        return make_uint2(0, packed.len);
    }
    const bool is_edits = part.codec == EDITS_CODEC;
    const u32 block = value >> part.stripe_log, place = value - (block << part.stripe_log);
    const u32 len = is_edits ? block_entry(part, block + 1).y - block_entry(part, block).y : 0;
    const CodeSpan span =
        is_edits ? CodeSpan{block_entry(part, block).x, block_entry(part, block + 1).x} : span_of_value(part, value);
    const u32 decoded = decode_within(part, span, memory.staging, slot + len, slot_len - len);
    if (!is_edits || decoded == NO_VALUE) return make_uint2(0, decoded);
    if (!BlockApplier<1>(memory.edits, {slot + len, decoded}, slot, len, values_in_stripe(part, block))
             .apply(place + 1))
        return make_uint2(0, NO_VALUE);
    return make_uint2(memory.edits.bounds[place], memory.edits.bounds[place + 1] - memory.edits.bounds[place]);
}

// Each warp decodes one row of a result by itself, whatever its codec.
extern "C" __global__ void __launch_bounds__(GROUP_THREADS) decode_to_slots(const RowsParams p) {
    __shared__ SlotMemory memories[GROUP_WARPS];
    const Stamper stamper(p.call.stamps);
    const u64 row = warp_in_grid();
    if (row >= rows_to_read(p.picker)) return;
    RowFinder finder(p.call, p.picker);
    const u32 value = finder.find_value(row);
    if (value == NO_VALUE) return;
    const uint2 span =
        decode_to_slot(*finder.part, value, memories[warp_in_group()], p.slots + row * p.slot_len, p.slot_len);
    if (span.y == NO_VALUE) note_bad_value(p.call, *finder.part, value);
    if (lane_id() == 0) at<uint2>(p.slot_spans)[row] = span;
}
