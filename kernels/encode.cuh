// The encoder's inner loop, for tiles and for rows: each lane parses a span of its own.
//
// Bytes pass through two rings in shared memory. The warp votes on when to refill the one and flush
// the other, so global memory moves in whole sectors. Positions count bits, as funnel shifts do.
#pragma once
#include "match.cuh"
#include "warp.cuh"

constexpr u32 SECTOR_BITS = SECTOR_LEN * 8;
constexpr u32 INPUT_WORDS = 32;
constexpr u32 OUTPUT_WORDS = 16;
// Symbols between votes, and the most that they can consume and produce.
constexpr u32 ROUND_STEPS = 8;
constexpr u32 ROUND_INPUT_BITS = ROUND_STEPS * 64;
constexpr u32 ROUND_OUTPUT_BITS = ROUND_STEPS * 16;

// One warp's rings. A lane has a bank to itself, so they never conflict.
struct Rings {
    // The first two words repeat after the end, so that any eight bytes are three words in a row.
    u32 input[INPUT_WORDS + 2][WARP_LANES];
    u32 output[OUTPUT_WORDS][WARP_LANES];
};

constexpr u32 RING_ROW = WARP_LANES * sizeof(u32);

// This lane's share of a ring of `WORDS`.
template <u32 WORDS>
struct LaneRing : Shared {
    DEVICE explicit LaneRing(u32 (*ring)[WARP_LANES]) : Shared(&ring[0][lane_id()]) {}

    // The address of the word that holds bit `position`.
    DEVICE u32 word(u32 position) const { return start + (position & (WORDS - 1) * 32) * (RING_ROW / 32); }
};

// Feeds a lane's span to its input ring. Position zero is the start of the span's first sector.
class SpanReader {
public:
    const u32 begin, end;

    DEVICE SpanReader(Rings& rings, u64 address, u32 len)
        : begin(address % SECTOR_LEN * 8), end(begin + len * 8), ring(rings.input),
          origin(address - address % SECTOR_LEN) {
        prefetch();
#pragma unroll 1
        while (loaded < INPUT_WORDS * 32) refill();
    }

    DEVICE u64 peek(u32 position) const {
        const u32 word = ring.word(position);
        const u32 a = ring.load32(word), b = ring.load32<RING_ROW>(word), c = ring.load32<2 * RING_ROW>(word);
        return join_halves(__funnelshift_r(a, b, position), __funnelshift_r(b, c, position));
    }

    // A lane that has run ahead sits a round out. That is free: the slowest lane sets the time.
    DEVICE bool holds_round_from(u32 position) const { return position + ROUND_INPUT_BITS <= loaded; }

    DEVICE bool has_left_oldest_sector(u32 position) const {
        return position == end || position + INPUT_WORDS * 32 >= loaded + SECTOR_BITS;
    }

    // Replaces the oldest sector. All lanes refill together.
    DEVICE void refill() {
        const u32 word = ring.word(loaded);
        store_vector<0>(word, low);
        store_vector<4>(word, high);
        if (loaded % (INPUT_WORDS * 32) == 0) {
            ring.store32<INPUT_WORDS * RING_ROW>(word, low.x);
            ring.store32<(INPUT_WORDS + 1) * RING_ROW>(word, low.y);
        }
        loaded += SECTOR_BITS;
        prefetch();
    }

private:
    const LaneRing<INPUT_WORDS> ring;
    const u64 origin;
    u32 loaded = 0;
    // The next sector waits in registers, a refill early, which hides the latency of its load.
    uint4 low = {}, high = {};

    template <u32 FIRST>
    DEVICE void store_vector(u32 word, uint4 vector) {
        ring.store32<FIRST * RING_ROW>(word, vector.x);
        ring.store32<(FIRST + 1) * RING_ROW>(word, vector.y);
        ring.store32<(FIRST + 2) * RING_ROW>(word, vector.z);
        ring.store32<(FIRST + 3) * RING_ROW>(word, vector.w);
    }

    DEVICE void prefetch() {
        if (loaded >= begin && loaded + SECTOR_BITS <= end) {
            const uint4* sector = at<const uint4>(origin + loaded / 8);
            low = __ldg(sector);
            high = __ldg(sector + 1);
        } else if (loaded < end) {
            low = load_edge(loaded);
            high = load_edge(loaded + SECTOR_BITS / 2);
        }
    }

    // The 16 bytes at `position`, reading only those within the span.
    DEVICE uint4 load_edge(u32 position) const {
        uint4 v = {};
#pragma unroll 1
        for (u32 bit = position; bit < position + 128; bit += 8) {
            const u32 byte = bit >= begin && bit < end ? *at<const u8>(origin + bit / 8) : 0;
            v = make_uint4(__funnelshift_r(v.x, v.y, 8), __funnelshift_r(v.y, v.z, 8),
                           __funnelshift_r(v.z, v.w, 8), __funnelshift_r(v.w, byte, 8));
        }
        return v;
    }
};

// Collects a lane's codes and writes them to its slot in scratch. What does not fit is only counted.
class SlotWriter {
public:
    u32 position = 0;

    // `slot` and `capacity` are multiples of the sector size.
    DEVICE SlotWriter(Rings& rings, u64 slot, u32 capacity)
        : ring(rings.output), slot(slot), capacity(capacity * 8) {}

    // Appends the low `bits` of `value`. Call `store` at least every 32 bits.
    DEVICE void push(u32 value, u32 bits) {
        older = __funnelshift_r(older, newest, bits);
        newest = __funnelshift_r(newest, value, bits);
        position += bits;
    }

    // Stores the last whole word, again if there is no new one, which is cheaper than asking.
    // A word lies one place later in the ring than its number, which saves a subtraction.
    DEVICE void store() { ring.store32(ring.word(position), __funnelshift_l(older, newest, position)); }

    DEVICE bool is_nearly_full() const { return position + ROUND_OUTPUT_BITS > flushed + OUTPUT_WORDS * 32; }

    DEVICE void flush_whole_sector() {
        if (position >= flushed + SECTOR_BITS) flush();
    }

    // Writes the rest, and returns the length in bytes.
    DEVICE u32 finish() {
        const u32 len = position / 8;
        if (position % 32 != 0) {
            push(0, -position % 32);
            store();
        }
#pragma unroll 1
        while (flushed < position) flush();
        return len;
    }

private:
    const LaneRing<OUTPUT_WORDS> ring;
    const u64 slot;
    const u32 capacity;
    u32 flushed = 0;
    // The last 64 bits pushed.
    u32 older = 0, newest = 0;

    DEVICE void flush() {
        if (flushed < capacity) {
            const u32 word = ring.word(flushed), wrapped = ring.word(flushed + SECTOR_BITS);
            uint4* sector = at<uint4>(slot + flushed / 8);
            sector[0] = make_uint4(ring.load32<RING_ROW>(word), ring.load32<2 * RING_ROW>(word),
                                   ring.load32<3 * RING_ROW>(word), ring.load32<4 * RING_ROW>(word));
            sector[1] = make_uint4(ring.load32<5 * RING_ROW>(word), ring.load32<6 * RING_ROW>(word),
                                   ring.load32<7 * RING_ROW>(word), ring.load32(wrapped));
        }
        flushed += SECTOR_BITS;
    }
};

template <bool BOUNDED, class Matcher, class Edges>
DEVICE void encode_round(Matcher matcher, const SpanReader& input, SlotWriter& output, Edges& edges, u32& position) {
#pragma unroll
    for (u32 step = 0; step < ROUND_STEPS; step++) {
        const u64 bytes = input.peek(position);
        const u32 room = edges.next - position;
        u32 token = matcher.template match<BOUNDED>(bytes, room);
        u32 bits = token_code(token) == ESCAPE ? 16 : 8;
        if (BOUNDED && room == 0) token = bits = 0;
        // The code, then the literal that an escape needs.
        output.push(__byte_perm(token, low_half(bytes), 0x40), bits);
        if (step % 2 == 1) output.store();
        position = add_token_bits(token, position);
        if (BOUNDED) edges.reach(position, output.position);
    }
}

// Encodes each lane's span, and returns the length of its codes. All lanes must call.
//
// `edges.next` is the position that no symbol may cross. `edges.reach(input, output)` is told of
// positions near it and must move it on, up to the span's end. `Edges::RARE` adds a loop for the
// stretches with no edge in sight.
template <class Matcher, class Edges>
DEVICE u32 encode_span_with(Matcher matcher, SpanReader& input, SlotWriter& output, Edges& edges) {
    u32 position = input.begin;
    edges.reach(position, output.position);
    while (true) {
        const bool runs = position < input.end && input.holds_round_from(position);
        if (Edges::RARE && __all_sync(ALL_LANES, position + ROUND_INPUT_BITS <= edges.next)) {
            if (runs) encode_round<false>(matcher, input, output, edges, position);
        } else {
            if (__all_sync(ALL_LANES, position == input.end)) return output.finish();
            if (runs) encode_round<true>(matcher, input, output, edges, position);
        }
        if (__any_sync(ALL_LANES, output.is_nearly_full())) output.flush_whole_sector();
        // A round consumes at most two sectors.
#pragma unroll
        for (u32 refills = 0; refills < 2; refills++) {
            if (!__all_sync(ALL_LANES, input.has_left_oldest_sector(position))) break;
            input.refill();
        }
    }
}

// As above, with the matcher that `table` is laid out for.
template <class Edges>
DEVICE u32 encode_span(const EncodeTable& table, SpanReader& input, SlotWriter& output, Edges& edges) {
    return table.is_chained ? encode_span_with(ChainMatcher{Shared(&table)}, input, output, edges)
                            : encode_span_with(ProbeMatcher{Shared(&table)}, input, output, edges);
}
