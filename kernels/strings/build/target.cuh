// What the kernels that write a placed part share.
#pragma once
#include "strings/build/batch.cuh"
#include "strings/part.cuh"

// The rank bitmap of the rows of a `kind`.
DEVICE const RankBitmap& bitmap_of(const Part& target, u32 kind) {
    return kind == VALID ? target.valid : kind == RUNS ? target.runs : target.firsts;
}

// Sets the bits of `value` from `bit` on, among the words at `address`. Words that get no set bit are not touched.
DEVICE void set_bits(u64 address, u64 bit, u32 value) {
    const u64 bits = u64(value) << bit % 32;
    u32* words = at<u32>(address) + bit / 32;
    if (low_half(bits) != 0) atomicOr(words, low_half(bits));
    if (high_half(bits) != 0) atomicOr(words + 1, high_half(bits));
}
