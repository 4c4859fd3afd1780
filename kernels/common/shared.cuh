// Shared memory by 32-bit address, for the inner loops.
//
// NVRTC makes pointers to shared memory 64 bits wide, and adds the variable's base at every access. Here the base is
// part of a 32-bit address, so it can be folded into a sum that is needed anyway.
#pragma once
#include "common/intrinsics.cuh"

#ifdef __CUDA_ARCH__

#define SHARED_LOAD(type, constraint, Type)                                                              \
    Type value;                                                                                          \
    asm volatile("ld.shared." type " %0, [%1+%2];" : "=" constraint(value) : "r"(address), "n"(OFFSET)); \
    return value

#define SHARED_LOAD_IF_LONGER(type, constraint, Type)                                             \
    Type value = 0;                                                                               \
    asm volatile("{ .reg .pred p; setp.gt.u32 p, %2, %3; @p ld.shared." type " %0, [%1+%4]; }"    \
                 : "+" constraint(value)                                                          \
                 : "r"(address), "r"(len), "n"(SKIPPED), "n"(OFFSET));                            \
    return value

// One variable in shared memory. Its accesses stay in order with each other and with barriers.
struct Shared {
    const u32 start;

    DEVICE explicit Shared(const void* variable) : start(__cvta_generic_to_shared(variable)) {}

    template <u32 OFFSET = 0>
    DEVICE u32 load8(u32 address) const { SHARED_LOAD("u8", "r", u32); }
    template <u32 OFFSET = 0>
    DEVICE u32 load16(u32 address) const { SHARED_LOAD("u16", "r", u32); }
    template <u32 OFFSET = 0>
    DEVICE u32 load32(u32 address) const { SHARED_LOAD("u32", "r", u32); }
    template <u32 OFFSET = 0>
    DEVICE u64 load64(u32 address) const { SHARED_LOAD("u64", "l", u64); }

    // Predicated loads. Unless `len` is over `SKIPPED`, the lane takes no part in the access and gets zero.
    template <u32 SKIPPED, u32 OFFSET = 0>
    DEVICE u32 load32_if_longer(u32 address, u32 len) const { SHARED_LOAD_IF_LONGER("u32", "r", u32); }
    template <u32 SKIPPED, u32 OFFSET = 0>
    DEVICE u64 load64_if_longer(u32 address, u32 len) const { SHARED_LOAD_IF_LONGER("u64", "l", u64); }

    // Unless `condition` is nonzero, the lane takes no part in the access and gets `otherwise`.
    DEVICE u32 load8_if(u32 address, u32 condition, u32 otherwise) const {
        asm volatile("{ .reg .pred p; setp.ne.u32 p, %2, 0; @p ld.shared.u8 %0, [%1]; }" : "+r"(otherwise) : "r"(address), "r"(condition));
        return otherwise;
    }

    // If `condition` is nonzero, moves `address` on to the next item of 64 bits and loads that to `value`.
    DEVICE void load_next64_if(u32 condition, u32& address, u64& value) const {
        asm volatile("{ .reg .pred p; setp.ne.u32 p, %2, 0; @p add.u32 %0, %0, 8; @p ld.shared.u64 %1, [%0]; }"
                     : "+r"(address), "+l"(value)
                     : "r"(condition));
    }

    template <u32 OFFSET = 0>
    DEVICE void store32(u32 address, u32 value) const {
        asm volatile("st.shared.u32 [%0+%1], %2;" ::"r"(address), "n"(OFFSET), "r"(value) : "memory");
    }

    // If `filled` has reached `BYTES`, stores `word` and returns `next`; otherwise returns `word`.
    template <u32 BYTES>
    DEVICE u32 store_if_filled(u32 address, u32 filled, u32 word, u32 next) const {
        asm volatile("{ .reg .pred p; setp.ge.u32 p, %2, %3; @p st.shared.u32 [%1+%4], %0; selp.b32 %0, %5, %0, p; }"
                     : "+r"(word)
                     : "r"(address), "r"(filled), "n"(BYTES), "n"(BYTES - 4), "r"(next)
                     : "memory");
        return word;
    }

    DEVICE void store8(u32 address, u32 value) const {
        asm volatile("st.shared.u8 [%0], %1;" ::"r"(address), "r"(value) : "memory");
    }
};

#else

// The plain twin, for the emulator.
struct Shared {
    const u32 start = 0;

    explicit Shared(const void* variable) : bytes((u8*)variable) {}

    template <u32 OFFSET = 0>
    u32 load8(u32 address) const { return bytes[address + OFFSET]; }
    template <u32 OFFSET = 0>
    u32 load16(u32 address) const { return *(u16*)(bytes + address + OFFSET); }
    template <u32 OFFSET = 0>
    u32 load32(u32 address) const { return *(u32*)(bytes + address + OFFSET); }
    template <u32 OFFSET = 0>
    u64 load64(u32 address) const { return *(u64*)(bytes + address + OFFSET); }

    template <u32 SKIPPED, u32 OFFSET = 0>
    u32 load32_if_longer(u32 address, u32 len) const { return len > SKIPPED ? load32<OFFSET>(address) : 0; }
    template <u32 SKIPPED, u32 OFFSET = 0>
    u64 load64_if_longer(u32 address, u32 len) const { return len > SKIPPED ? load64<OFFSET>(address) : 0; }

    u32 load8_if(u32 address, u32 condition, u32 otherwise) const { return condition != 0 ? load8(address) : otherwise; }

    void load_next64_if(u32 condition, u32& address, u64& value) const {
        if (condition != 0) value = load64(address += 8);
    }

    template <u32 OFFSET = 0>
    void store32(u32 address, u32 value) const { *(u32*)(bytes + address + OFFSET) = value; }

    template <u32 BYTES>
    u32 store_if_filled(u32 address, u32 filled, u32 word, u32 next) const {
        if (filled < BYTES) return word;
        store32<BYTES - 4>(address, word);
        return next;
    }

    void store8(u32 address, u32 value) const { bytes[address] = value; }

private:
    u8* const bytes;
};

#endif
