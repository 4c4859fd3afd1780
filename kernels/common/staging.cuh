// Writes the decoder's output. Each lane assembles whole words from its symbols in registers, and stores them to a
// staging area in shared memory. From there the warp writes whole cache lines to global memory.
#pragma once
#include "common/codes.cuh"
#include "common/shared.cuh"

constexpr u32 LINE_LEN = 128;
constexpr u32 LINE_VECTORS = LINE_LEN / sizeof(uint4);

// The bytes of a symbol, and zeros after them.
template <u32 COUNT>
struct SymbolWords {
    static constexpr u32 WORDS = COUNT;
    static constexpr u32 MAX_LANE_BYTES = LANE_CODES * 4 * WORDS;
    u32 words[WORDS];
};

// One warp's staging area. Its first byte stands for the first byte of a cache line of the output.
struct __align__(16) Staging {
    u32 words[STAGING_LEN / 4];
};

// Writes a run of output through a `Staging`. All lanes must call each function.
class StagedWriter {
public:
    // The most that one `append` takes. Less than a line stays behind when the staging area is flushed.
    static constexpr u32 ROOM = STAGING_LEN - LINE_LEN;

    DEVICE StagedWriter(Staging& staging, u64 output)
        : staging(staging), unwritten(output), staged(skip()) {
        __syncwarp();
        if (lane_id() == 0) staging.words[staged / 4] = 0;
    }

    // Appends `len` bytes from the whole warp. This lane's begin at byte `start` of them, and are `symbol(code)`, of
    // `lens[code]` bytes, for each of its codes.
    template <class LoadSymbol>
    DEVICE void append(LoadSymbol symbol, const u32 (&lens)[LANE_CODES], u32 start, u32 len) {
        if (staged + len >= STAGING_LEN) flush();
        // Neighbouring lanes can share a word. The lane that has its last byte stores it, and the others OR theirs in.
        const u32 carry = lane_id() == 0 ? staging.words[staged / 4] : 0;
        if (lane_id() == 0) staging.words[(staged + len) / 4] = 0;
        __syncwarp();
        const Rest rest = store_words(symbol, lens, staged + start, carry);
        __syncwarp();
        if (rest.bytes != 0) atomicOr(&staging.words[rest.word], rest.bytes);
        __syncwarp();
        staged += len;
    }

    DEVICE void finish() {
        flush();
        write_bytes(staged);
    }

private:
    Staging& staging;
    // The address of the first byte that has not been written. The staging area starts at that byte's cache line.
    u64 unwritten;
    u32 staged;

    DEVICE u64 line() const { return unwritten - skip(); }

    // The staged bytes that lie before the output, and are never written.
    DEVICE u32 skip() const { return unwritten % LINE_LEN; }

    // A lane's last bytes, which do not fill a word, and the index of the staged word that they belong in.
    struct Rest {
        u32 bytes, word;
    };

    // Stores each word that this lane's symbols complete, from staged byte `start`. `carry` has the earlier bytes of
    // the first word.
    template <class LoadSymbol>
    DEVICE Rest store_words(LoadSymbol load, const u32 (&lens)[LANE_CODES], u32 start, u32 carry) const {
        typedef decltype(load(0)) Symbol;
        // Symbols are loaded only a little ahead, as all at once would take too many registers.
        constexpr u32 WORDS = Symbol::WORDS, AHEAD = WORDS == 2 ? 4 : 1;
        Symbol symbols[LANE_CODES];
#pragma unroll
        for (u32 code = 0; code < AHEAD; code++) symbols[code] = load(code);
        const Shared area(&staging);
        u32 byte = area.start + start;
#pragma unroll
        for (u32 code = 0; code < LANE_CODES; code++) {
            if (code + AHEAD < LANE_CODES) symbols[code + AHEAD] = load(code + AHEAD);
            const u32* words = symbols[code].words;
            // Funnel shifts count modulo 32.
            const u32 address = byte & ~3, bit = 8 * byte;
            const auto shifted = [&](u32 word) {
                return __funnelshift_l(word > 0 ? words[word - 1] : 0, word < WORDS ? words[word] : 0, bit);
            };
            byte += lens[code];
            const u32 filled = byte - address;
            carry = area.store_if_filled<4>(address, filled, carry + shifted(0), shifted(1));
            carry = area.store_if_filled<8>(address, filled, carry, shifted(2));
            if constexpr (WORDS == 4) {
                carry = area.store_if_filled<12>(address, filled, carry, shifted(3));
                carry = area.store_if_filled<16>(address, filled, carry, shifted(4));
            }
        }
        return {carry, (byte - area.start) / 4};
    }

    // Writes the whole lines, and moves the rest to the front.
    DEVICE void flush() {
        uint4* vectors = reinterpret_cast<uint4*>(staging.words);
        const u32 whole = staged / LINE_LEN * LINE_VECTORS;
        if (whole == 0) return;
        if (skip() != 0) write_bytes(LINE_LEN);
        const u32 vector = lane_id() + (skip() != 0 ? LINE_VECTORS : 0);
        uint4* to = at<uint4>(line()) + vector;
        const i32 left = whole - vector;
#pragma unroll
        for (i32 first = 0; first < i32(ROOM / sizeof(uint4)); first += WARP_LANES) {
            if (first < left) to[first] = (vectors + vector)[first];
        }
        __syncwarp();
        if (lane_id() < LINE_VECTORS) vectors[lane_id()] = vectors[whole + lane_id()];
        __syncwarp();
        unwritten = line() + sizeof(uint4) * whole;
        staged %= LINE_LEN;
    }

    // Writes the staged bytes from `skip()` to `end` one by one.
    DEVICE void write_bytes(u32 end) const {
#pragma unroll 1
        for (u32 byte = skip() + lane_id(); byte < end; byte += WARP_LANES) {
            at<u8>(line())[byte] = reinterpret_cast<const u8*>(staging.words)[byte];
        }
    }
};
