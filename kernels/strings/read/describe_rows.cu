// Gives each row an item of fixed size that stands for its decoded value: a length, a hash, a dictionary index or a view.
#include "strings/read/reading.cuh"
#include "strings/read/xxh3.cuh"

// Hashes each value once, however many rows have it: a lane to a short value, and the whole warp to a long one.
extern "C" __global__ void __launch_bounds__(GROUP_THREADS) hash_values(const RowsParams p) {
    if (has_fault(p.call)) return;
    const u64 values = at<const Part>(p.call.parts)[p.call.part_count].first_value;
    const u64 number = u64(blockIdx.x) * GROUP_THREADS + threadIdx.x;
    const Text value = number < values ? decoded_value(p.values, number) : Text{};
    const bool is_long = value.len > XXH3_MAX_SHORT_LEN;
    u64 hash = is_long ? 0 : xxh3_of_short(value.address, value.len, p.output.seed);
    for_each_lane(is_long, [&](u32 lane) {
        const Text theirs = text_of_lane(value, lane);
        const u64 found = xxh3_of_long(theirs.address, theirs.len, p.output.seed);
        if (lane == lane_id()) hash = found;
    });
    if (number < values) at<u64>(p.findings)[number] = hash;
}

// Arrow's view of `value`: its length, and then either all of its bytes, or its first four and where it lies.
DEVICE uint4 view_of(const Values& values, Text value) {
    constexpr u32 MAX_INLINE_LEN = 12;
    const bool is_inline = value.len <= MAX_INLINE_LEN;
    u32 words[3] = {};
#pragma unroll
    for (u32 byte = 0; byte < MAX_INLINE_LEN; byte++) {
        if (byte < (is_inline ? value.len : 4))
            words[byte / 4] |= u32(__ldg(at<const u8>(value.address) + byte)) << byte % 4 * 8;
    }
    const u64 start = value.address - values.bytes;
    if (!is_inline) words[1] = start / VIEW_BUFFER_STEP, words[2] = start % VIEW_BUFFER_STEP;
    return make_uint4(value.len, words[0], words[1], words[2]);
}

// A null row gets an item of zeros.
extern "C" __global__ void __launch_bounds__(GROUP_THREADS) describe_rows(const RowsParams p) {
    const Stamper stamper(p.call.stamps);
    if (state_of(p.call).first_bad_stripe != NO_FAULT) return;
    RowFinder finder(p.call, p.picker);
    measure_share(p.call, p.output, p.lens, rows_to_read(p.picker), [&](u64 row, bool is_row) {
        if (!is_row) return RowSize{0, true};
        const u32 value = finder.find_value(row);
        const bool is_null = value == NO_VALUE;
        const u64 number = finder.part->first_value + value;
        if (p.output.form == DICTIONARY_FORM) {
            at<u32>(p.output.items)[row] = is_null ? 0 : number;
        } else if (p.output.form == HASHES_FORM) {
            at<u64>(p.output.items)[row] = is_null ? 0 : at<const u64>(p.findings)[number];
        } else if (p.output.form == LENGTHS_FORM) {
            at<u32>(p.output.items)[row] = decoded_value(p.values, *finder.part, value).len;
        } else {
            at<uint4>(p.output.items)[row] = view_of(p.values, decoded_value(p.values, *finder.part, value));
        }
        return RowSize{0, is_null};
    });
}
