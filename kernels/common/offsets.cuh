// A column's offsets, which are 32 or 64 bits wide and aligned.
#pragma once
#include "common/warp.cuh"

// A negative offset is sign-extended, so that it fails any check against a buffer's length.
DEVICE u64 load_offset(const Offsets& offsets, u64 index) {
    return offsets.width == 8 ? at<const u64>(offsets.address)[index] : u64(i64(at<const i32>(offsets.address)[index]));
}

DEVICE void store_offset(const Offsets& offsets, u64 index, u64 value) {
    if (offsets.width == 8) {
        at<u64>(offsets.address)[index] = value;
    } else {
        at<u32>(offsets.address)[index] = low_half(value);
    }
}

// Binary search: the first of `count` indices for which `is_before` is false. It must be false for all later ones too.
template <class IsBefore>
DEVICE u64 partition_point(u64 count, IsBefore is_before) {
    u64 low = 0;
    while (count > 0) {
        const u64 half = count / 2;
        const bool before = is_before(low + half);
        low += before ? half + 1 : 0;
        count = before ? count - half - 1 : half;
    }
    return low;
}

// Whether any of the `rows` that this thread checks ends before it starts. The threads of the grid share them.
DEVICE bool any_offset_falls(const Offsets& offsets, u64 rows) {
    bool falls = false;
#pragma unroll 4
    for (u64 row = u64(blockIdx.x) * GROUP_THREADS + threadIdx.x; row < rows; row += u64(gridDim.x) * GROUP_THREADS) {
        falls |= load_offset(offsets, row) > load_offset(offsets, row + 1);
    }
    return falls;
}
