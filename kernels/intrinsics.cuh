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
    T* pointer = reinterpret_cast<T*>(address);
#ifdef __CUDA_ARCH__
    // Spares every access the test for shared and local memory.
    __builtin_assume(__isGlobal(pointer));
#endif
    return pointer;
}

// The element that starts `offset` bytes into `array`, for offsets that come ready scaled.
template <class T>
DEVICE T& at_byte(T* array, u32 offset) {
    return *(T*)((const u8*)array + offset);
}

DEVICE u32 low_half(u64 value) { return u32(value); }

DEVICE u32 high_half(u64 value) { return u32(value >> 32); }

DEVICE u64 join_halves(u32 low, u32 high) { return u64(high) << 32 | low; }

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
