// The part of CUDA C++ that the kernels use, for a host compiler.
#pragma once

#include "scheduler.h"

#define __global__
#define __device__
#define __forceinline__ inline
#define __noinline__
#define __launch_bounds__(...)
#define __align__(bytes) __attribute__((aligned(bytes)))
// One block runs at a time, so one copy is enough.
#define __shared__ static

#define threadIdx emulator::position.thread
#define blockIdx emulator::position.block
#define blockDim emulator::position.block_size
#define gridDim emulator::position.grid_size

namespace emulator {

template <class Parameter>
void call(void (*kernel)(Parameter), const void* parameter) {
    kernel(*static_cast<const Parameter*>(parameter));
}

constexpr unsigned max_threads(unsigned threads, unsigned = 0) { return threads; }

inline unsigned lane() { return position.thread.x % WARP_LANES; }

inline const Exchange& whole_warp(unsigned mask, Stop reason, Word value) {
    if (mask != ~0u) fault("only the full mask is emulated");
    return rendezvous(reason, value);
}

template <class T>
T shuffle(unsigned mask, T value, unsigned source) {
    return T(whole_warp(mask, Stop::Shuffle, Word(value)).values[source % WARP_LANES]);
}

template <class Byte>
int byte_at(unsigned word, unsigned index) {
    return Byte(word >> 8 * index);
}

template <class Byte>
unsigned dot4(unsigned a, unsigned b, unsigned sum) {
    for (unsigned i = 0; i < 4; i++) sum += byte_at<Byte>(a, i) * byte_at<Byte>(b, i);
    return sum;
}

}  // namespace emulator

#define EMULATOR_REGISTER(name, bounds)                                                \
    __attribute__((constructor)) void register_##name() {                              \
        emulator::register_kernel({#name, emulator::max_threads bounds,                \
                                   [](const void* p) { emulator::call(name, p); }});   \
    }

struct alignas(8) uint2 {
    unsigned x, y;
};
struct alignas(16) uint4 {
    unsigned x, y, z, w;
};
inline uint2 make_uint2(unsigned x, unsigned y) { return {x, y}; }
inline uint4 make_uint4(unsigned x, unsigned y, unsigned z, unsigned w) { return {x, y, z, w}; }

template <class A, class B>
auto min(A a, B b) -> decltype(a + b) {
    return b < a ? b : a;
}
template <class A, class B>
auto max(A a, B b) -> decltype(a + b) {
    return a < b ? b : a;
}

inline void __syncthreads() { emulator::rendezvous(emulator::Stop::BlockBarrier, 0); }
inline int __syncthreads_count(int vote) {
    emulator::rendezvous(emulator::Stop::BlockBarrier, vote != 0);
    return emulator::barrier_votes;
}
inline int __syncthreads_or(int vote) { return __syncthreads_count(vote) != 0; }
inline int __syncthreads_and(int vote) { return __syncthreads_count(!vote) == 0; }
inline void __threadfence() {}
inline void __threadfence_block() {}
inline void __syncwarp(unsigned mask = ~0u) {
    emulator::whole_warp(mask, emulator::Stop::WarpBarrier, 0);
}

inline unsigned __ballot_sync(unsigned mask, int vote) {
    return emulator::whole_warp(mask, emulator::Stop::Vote, vote).nonzero_lanes;
}
inline int __any_sync(unsigned mask, int vote) { return __ballot_sync(mask, vote) != 0; }
inline int __all_sync(unsigned mask, int vote) { return __ballot_sync(mask, vote) == ~0u; }

template <class T>
T __shfl_sync(unsigned mask, T value, int source) {
    return emulator::shuffle(mask, value, source);
}
template <class T>
T __shfl_up_sync(unsigned mask, T value, unsigned delta) {
    const unsigned lane = emulator::lane();
    return emulator::shuffle(mask, value, delta <= lane ? lane - delta : lane);
}
template <class T>
T __shfl_down_sync(unsigned mask, T value, unsigned delta) {
    const unsigned lane = emulator::lane();
    return emulator::shuffle(mask, value, lane + delta < emulator::WARP_LANES ? lane + delta : lane);
}
template <class T>
T __shfl_xor_sync(unsigned mask, T value, int flip) {
    return emulator::shuffle(mask, value, emulator::lane() ^ flip);
}

inline int __popc(unsigned word) { return __builtin_popcount(word); }
inline int __clz(int word) { return word ? __builtin_clz(word) : 32; }
inline int __ffs(int word) { return __builtin_ffs(word); }
inline int __popcll(unsigned long long word) { return __builtin_popcountll(word); }
inline int __clzll(long long word) { return word ? __builtin_clzll(word) : 64; }
inline int __ffsll(long long word) { return __builtin_ffsll(word); }
inline unsigned __brev(unsigned word) {
    unsigned reversed = 0;
    for (unsigned bit = 0; bit < 32; bit++) reversed |= (word >> bit & 1) << (31 - bit);
    return reversed;
}
inline unsigned __umulhi(unsigned a, unsigned b) { return emulator::Word(a) * b >> 32; }
inline unsigned long long __umul64hi(unsigned long long a, unsigned long long b) {
    return (unsigned __int128)a * b >> 64;
}

inline unsigned __byte_perm(unsigned low, unsigned high, unsigned selector) {
    const emulator::Word bytes = emulator::Word(high) << 32 | low;
    unsigned result = 0;
    for (unsigned i = 0; i < 4; i++) result |= (bytes >> 8 * (selector >> 4 * i & 7) & 0xFF) << 8 * i;
    return result;
}
inline unsigned __funnelshift_l(unsigned low, unsigned high, unsigned shift) {
    return (emulator::Word(high) << 32 | low) << shift % 32 >> 32;
}
inline unsigned __funnelshift_r(unsigned low, unsigned high, unsigned shift) {
    return (emulator::Word(high) << 32 | low) >> shift % 32;
}
inline unsigned __funnelshift_lc(unsigned low, unsigned high, unsigned shift) {
    return shift < 32 ? __funnelshift_l(low, high, shift) : low;
}
inline unsigned __funnelshift_rc(unsigned low, unsigned high, unsigned shift) {
    return shift < 32 ? __funnelshift_r(low, high, shift) : high;
}

inline unsigned __dp4a(unsigned a, unsigned b, unsigned sum) {
    return emulator::dot4<unsigned char>(a, b, sum);
}
inline int __dp4a(int a, int b, int sum) { return emulator::dot4<signed char>(a, b, sum); }
inline unsigned __dp2a_lo(unsigned halves, unsigned bytes, unsigned sum) {
    return sum + (halves & 0xFFFF) * (bytes & 0xFF) + (halves >> 16) * (bytes >> 8 & 0xFF);
}
inline unsigned __dp2a_hi(unsigned halves, unsigned bytes, unsigned sum) {
    return __dp2a_lo(halves, bytes >> 16, sum);
}

template <class T>
T __ldg(const T* address) {
    return *address;
}
template <class T>
T __ldcg(const T* address) {
    return *address;
}
template <class T>
T __ldcs(const T* address) {
    return *address;
}
template <class T>
void __stcs(T* address, T value) {
    *address = value;
}

// Fibers yield only at a rendezvous, so plain updates are atomic.
#define EMULATOR_ATOMIC(name, update) \
    template <class T, class U>       \
    T name(T* address, U operand) {   \
        const T old = *address;       \
        const T value = operand;      \
        *address = update;            \
        return old;                   \
    }
EMULATOR_ATOMIC(atomicAdd, old + value)
EMULATOR_ATOMIC(atomicSub, old - value)
EMULATOR_ATOMIC(atomicMin, min(old, value))
EMULATOR_ATOMIC(atomicMax, max(old, value))
EMULATOR_ATOMIC(atomicAnd, old & value)
EMULATOR_ATOMIC(atomicOr, old | value)
EMULATOR_ATOMIC(atomicXor, old ^ value)
EMULATOR_ATOMIC(atomicExch, value)

template <class T, class U, class V>
T atomicCAS(T* address, U expected, V value) {
    const T old = *address;
    if (old == T(expected)) *address = value;
    return old;
}
