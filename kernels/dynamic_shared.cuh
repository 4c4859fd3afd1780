// Shared memory whose size the launch gives, which may pass the 48 KiB of `__shared__` variables.
#pragma once
#include "intrinsics.cuh"

// All of the group's dynamic shared memory, as a `T`. The launch must give `sizeof(T)` bytes.
template <class T>
DEVICE T& dynamic_shared() {
    static_assert(sizeof(T) <= 64 << 10, "compute capability 7.5 has no more");
#ifdef __CUDA_ARCH__
    extern __shared__ __align__(16) u8 dynamic_shared_bytes[];
    return *reinterpret_cast<T*>(dynamic_shared_bytes);
#else
    return *static_cast<T*>(emulator::dynamic_shared(sizeof(T)));
#endif
}
