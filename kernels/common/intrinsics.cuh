// Integer types and small helpers that every kernel uses.
#pragma once

typedef unsigned char u8;
typedef unsigned short u16;
typedef unsigned int u32;
typedef unsigned long long u64;
typedef int i32;
typedef long long i64;

#define DEVICE __device__ __forceinline__

// The device memory at `address`.
template <class T>
DEVICE T* at(u64 address) {
#ifdef __CUDA_ARCH__
    // Hides where the address came from. NVRTC 12.0 can hang when it follows one that was loaded.
    asm("" : "+l"(address));
    // Spares every access the test for shared and local memory.
    return static_cast<T*>(__cvta_global_to_generic(address));
#else
    return reinterpret_cast<T*>(address);
#endif
}

DEVICE u32 low_half(u64 value) { return u32(value); }

// A pair of registers splits and joins for free, which shifts would hide from the compiler.
DEVICE u32 high_half(u64 value) {
    u32 high = value >> 32;
#ifdef __CUDA_ARCH__
    asm("{ .reg .b32 low; mov.b64 {low, %0}, %1; }" : "=r"(high) : "l"(value));
#endif
    return high;
}

DEVICE u64 join_halves(u32 low, u32 high) {
    u64 value = u64(high) << 32 | low;
#ifdef __CUDA_ARCH__
    asm("mov.b64 %0, {%1, %2};" : "=l"(value) : "r"(low), "r"(high));
#endif
    return value;
}

DEVICE u32 round_up(u32 value, u32 power_of_two) { return (value + power_of_two - 1) & -power_of_two; }

DEVICE u32 divide_up(u32 value, u32 divisor) { return (value + divisor - 1) / divisor; }

// Dot products pick and scale bytes on the multiplier's pipe, which these kernels otherwise leave
// idle. NVRTC has no built-ins for them.
#ifdef __CUDA_ARCH__
#define DOT_PRODUCT(instruction, built_in, Type)                                    \
    Type result;                                                                    \
    asm(instruction " %0, %1, %2, %3;" : "=r"(result) : "r"(a), "r"(b), "r"(sum)); \
    return result
#else
#define DOT_PRODUCT(instruction, built_in, Type) return built_in(a, b, sum)
#endif

// `sum` plus the products of the four bytes of `a` and `b`.
DEVICE u32 dot_bytes(u32 a, u32 b, u32 sum) { DOT_PRODUCT("dp4a.u32.u32", __dp4a, u32); }

DEVICE i32 dot_signed_bytes(i32 a, i32 b, i32 sum) { DOT_PRODUCT("dp4a.s32.s32", __dp4a, i32); }

// `sum` plus the products of the two halves of `a` and the low or high two bytes of `b`.
DEVICE u32 dot_low_bytes(u32 a, u32 b, u32 sum) { DOT_PRODUCT("dp2a.lo.u32.u32", __dp2a_lo, u32); }

DEVICE u32 dot_high_bytes(u32 a, u32 b, u32 sum) { DOT_PRODUCT("dp2a.hi.u32.u32", __dp2a_hi, u32); }

// `a * b + sum` on the multiplier's pipe. Given a power of two, the compiler would use a shift and an addition.
DEVICE u32 multiply_add(u32 a, u32 b, u32 sum) {
#ifdef __CUDA_ARCH__
    asm("mad.lo.u32 %0, %1, %2, %0;" : "+r"(sum) : "r"(a), "r"(b));
    return sum;
#else
    return a * b + sum;
#endif
}

// One instruction, which the compiler does not always find in a long chain of XORs.
DEVICE u32 xor3(u32 a, u32 b, u32 c) {
#ifdef __CUDA_ARCH__
    asm("lop3.b32 %0, %0, %1, %2, 0x96;" : "+r"(a) : "r"(b), "r"(c));
    return a;
#else
    return a ^ b ^ c;
#endif
}

// The device's clock. The emulator's only counts its readings.
DEVICE u64 nanoseconds() {
#ifdef __CUDA_ARCH__
    u64 time;
    asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(time));
    return time;
#else
    static u64 readings = 1;
    return readings++;
#endif
}

// Orders this thread's accesses for every observer, the host included.
DEVICE void fence_system() {
#ifdef __CUDA_ARCH__
    __threadfence_system();
#endif
}

// The word at any `address`.
DEVICE u32 load_word(u64 address) {
    if (address % 4 == 0) return *at<const u32>(address);
    const u8* bytes = at<const u8>(address);
    return bytes[0] | bytes[1] << 8 | bytes[2] << 16 | u32(bytes[3]) << 24;
}

// As `load_word`, with no branch, so that many can be under way at once. The three bytes on either side
// of a word that is not aligned must be readable, and the kernel must not write the word.
DEVICE u32 load_inner_word(u64 address) {
    const u64 aligned = address - address % 4;
    const u32 shift = 8 * low_half(address) % 32;
    u32 high = 0;
#ifdef __CUDA_ARCH__
    asm("{ .reg .pred p; setp.ne.u32 p, %2, 0; @p ld.global.u32 %0, [%1+4]; }" : "+r"(high) : "l"(aligned), "r"(shift));
#else
    if (shift != 0) high = at<const u32>(aligned)[1];
#endif
    return __funnelshift_r(*at<const u32>(aligned), high, shift);
}

DEVICE void store_word(u64 address, u32 word) {
    if (address % 4 == 0) {
        *at<u32>(address) = word;
        return;
    }
#pragma unroll
    for (u32 byte = 0; byte < 4; byte++) at<u8>(address)[byte] = word >> 8 * byte;
}
