// Kernels for the emulator's own tests.

#include "common/call.cuh"

struct SelfTest {
    unsigned long long words;
    unsigned long long choice;
};

constexpr unsigned ALL = ~0u;

// Writes eight results for each thread. The last warp leaves before the barrier.
extern "C" __global__ void __launch_bounds__(96) selftest_collectives(const SelfTest p) {
    __shared__ unsigned mirror[64];
    const unsigned thread = threadIdx.x;
    if (thread >= 64) return;
    unsigned* out = (unsigned*)p.words + 8 * (64 * blockIdx.x + thread);
    out[0] = mirror[thread];
    mirror[thread] = thread + blockIdx.x;
    __syncthreads();
    out[1] = mirror[63 - thread];
    out[2] = __ballot_sync(ALL, thread % 4 == 1);
    out[3] = 2 * __any_sync(ALL, thread == 40) + __all_sync(ALL, thread < 63);
    out[4] = __shfl_sync(ALL, (unsigned long long)thread << 32, 35) >> 32;
    out[5] = __shfl_up_sync(ALL, thread, 2);
    out[6] = __shfl_down_sync(ALL, thread, 2);
    out[7] = __shfl_xor_sync(ALL, thread, 5);
}

extern "C" __global__ void __launch_bounds__(32) selftest_arithmetic(const SelfTest p) {
    const unsigned results[] = {
        __byte_perm(0x33221100, 0x77665544, 0x0572), __funnelshift_l(0xAB000000, 0x12, 40),
        __funnelshift_r(0xAB000000, 0x12, 8),        __dp4a(0xFF010203u, 0x02010101u, 1u),
        (unsigned)__dp4a(int(0xFF010203), 0x02010101, 1), __dp2a_lo(0x01000002, 0x05040302, 1),
        __dp2a_hi(0x01000002, 0x05040302, 1),        unsigned(__clz(0) + __ffs(8) + __popc(7)),
    };
    if (threadIdx.x < 8) ((unsigned*)p.words)[threadIdx.x] = results[threadIdx.x];
}

// Each choice is a bug, given an allocation of five words.
extern "C" __global__ void __launch_bounds__(32) selftest_bugs(const SelfTest p) {
    __shared__ unsigned small[4];
    volatile unsigned* words = (unsigned*)p.words;
    switch (p.choice) {
        case 0: words[0] = words[8]; break;
        case 1: words[5] = 0; break;
        case 2: *(uint2*)(p.words + 4) = make_uint2(1, 2); break;
        case 3: small[threadIdx.x] = 1; break;
        case 4: if (threadIdx.x < 16) __syncwarp(); break;
    }
}

// The first two 64-bit words get the stamps. Only the blocks below `choice` have work, in which their
// second warp reads the clock, and the third word gets the latest of those readings.
extern "C" __global__ void __launch_bounds__(64) selftest_stamps(const SelfTest p) {
    const Stamper stamper({p.words, p.words + 8});
    if (blockIdx.x >= p.choice || threadIdx.x < 32) return;
    __syncwarp();
    atomicMax(at<u64>(p.words) + 2, nanoseconds());
    __syncwarp();
}
