// The encoder's inner loop, for tiles and for rows: each lane parses a span of its own.
//
// Each lane has two ring buffers in shared memory, for its input and for its codes. The warp votes on when to refill
// and flush them, so that global memory moves in whole 32-byte sectors. Positions count bits, not bytes, because funnel
// shifts do.
#pragma once
#include "common/match.cuh"
#include "common/warp.cuh"

constexpr u32 SECTOR_BITS = SECTOR_LEN * 8;
constexpr u32 HALF_SECTOR_BITS = SECTOR_BITS / 2;
constexpr u32 INPUT_WORDS = 32;
constexpr u32 OUTPUT_WORDS = 16;
// A *round* is the symbols that each lane encodes between two votes. These are its length, and the most that it can
// consume and produce.
constexpr u32 ROUND_STEPS = 8;
constexpr u32 ROUND_INPUT_BITS = ROUND_STEPS * 64;
constexpr u32 ROUND_OUTPUT_BITS = ROUND_STEPS * 16;

// One warp's ring buffers. Each lane's words are in a bank of their own, so lanes never conflict.
struct Rings {
    // The first two words repeat after the end, so that any eight bytes are three words in a row.
    u32 input[INPUT_WORDS + 2][WARP_LANES];
    u32 output[OUTPUT_WORDS][WARP_LANES];
};

constexpr u32 RING_ROW = WARP_LANES * sizeof(u32);

// One lane's share of a ring of `WORDS`.
template <u32 WORDS>
struct LaneRing : Shared {
    DEVICE LaneRing(u32 (*ring)[WARP_LANES], u32 lane) : Shared(&ring[0][lane]) {}

    // The address of the word that holds bit `position`.
    DEVICE u32 word(u32 position) const { return start + (position & (WORDS - 1) * 32) * (RING_ROW / 32); }
};

// Two neighbouring lanes load and store each other's sectors together, so that one access touches half as many cache
// lines. The even lane moves the first half of both sectors, and the odd lane the second half. In shared memory each
// lane accesses its own ring first, since both on one ring would be a bank conflict.
DEVICE bool is_odd() { return lane_id() % 2; }

DEVICE u32 my_half_of(u32 sector) { return sector + is_odd() * HALF_SECTOR_BITS; }

template <class T>
DEVICE T of_even_lane(T value) { return __shfl_sync(ALL_LANES, value, lane_id() & ~1); }

template <class T>
DEVICE T of_odd_lane(T value) { return __shfl_sync(ALL_LANES, value, lane_id() | 1); }

// Loads a span by halves of sectors. Position zero is the start of its first sector.
struct HalfLoader {
    u64 origin;
    u32 begin, end;

    // The 16 bytes at `position`, reading only those within the span.
    DEVICE uint4 load(u32 position) const {
        if (position >= begin && position + HALF_SECTOR_BITS <= end) {
            return __ldg(at<const uint4>(origin + position / 8));
        }
        uint4 v = {};
#pragma unroll 1
        for (u32 bit = position; position < end && bit < position + HALF_SECTOR_BITS; bit += 8) {
            const u32 byte = bit >= begin && bit < end ? *at<const u8>(origin + bit / 8) : 0;
            v = make_uint4(__funnelshift_r(v.x, v.y, 8), __funnelshift_r(v.y, v.z, 8),
                           __funnelshift_r(v.z, v.w, 8), __funnelshift_r(v.w, byte, 8));
        }
        return v;
    }
};

// Feeds a lane's span to its input ring.
class SpanReader {
public:
    const u32 begin, end;

    // Loads may go past the span, but stay within `readable`, which must contain it. Only near the ends of `readable`
    // are bytes read one at a time. All lanes must call.
    DEVICE SpanReader(Rings& rings, u64 address, u32 len, Span readable)
        : begin(address % SECTOR_LEN * 8), end(begin + len * 8), ring(rings.input, lane_id()),
          neighbours_ring(rings.input, lane_id() ^ 1) {
        const u64 origin = address - begin / 8;
        const u32 padded_end = round_up(end, HALF_SECTOR_BITS);
        const u32 from = origin >= readable.address ? 0 : begin;
        const u32 to = origin + padded_end / 8 <= readable.address + readable.len ? padded_end : end;
        even = {of_even_lane(origin), of_even_lane(from), of_even_lane(to)};
        odd = {of_odd_lane(origin), of_odd_lane(from), of_odd_lane(to)};
        prefetch();
#pragma unroll 1
        while (loaded < INPUT_WORDS * 32) refill();
    }

    // The three words that hold the eight bytes at some position.
    struct Words {
        u32 a, b, c;

        DEVICE u64 bytes(u32 position) const {
            return join_halves(__funnelshift_r(a, b, position), __funnelshift_r(b, c, position));
        }
    };

    DEVICE Words words_at(u32 position) const {
        const u32 word = ring.word(position);
        return {ring.load32(word), ring.load32<RING_ROW>(word), ring.load32<2 * RING_ROW>(word)};
    }

    // The two words that follow `words_at(position)`. With these five, the next symbol's input is always in registers.
    DEVICE uint2 words_after(u32 position) const {
        const u32 word = ring.word(position + 3 * 32);
        return make_uint2(ring.load32(word), ring.load32<RING_ROW>(word));
    }

    // The byte at `position`, and garbage above it.
    DEVICE u32 peek_byte(u32 position) const { return __funnelshift_r(ring.load32(ring.word(position)), 0, position); }

    // Whether the ring has `bits` bits from `position`. If not, the lane is ahead of the others and skips a round. That
    // costs nothing, since the warp takes as long as its slowest lane.
    DEVICE bool holds(u32 position, u32 bits) const { return position + bits <= loaded; }

    // Whether the lane has no more use for the `count` oldest sectors.
    DEVICE bool has_left_sectors(u32 position, u32 count) const {
        return position == end || position + INPUT_WORDS * 32 >= loaded + count * SECTOR_BITS;
    }

    // Replaces the oldest sector. All lanes refill together.
    DEVICE void refill() {
        __syncwarp();
        store_half(ring, is_odd() ? of_odd : of_even);
        store_half(neighbours_ring, is_odd() ? of_even : of_odd);
        __syncwarp();
        loaded += SECTOR_BITS;
        prefetch();
    }

private:
    const LaneRing<INPUT_WORDS> ring, neighbours_ring;
    HalfLoader even, odd;
    u32 loaded = 0;
    // The next halves are loaded into registers one refill early, which hides the latency of their loads.
    uint4 of_even, of_odd;

    DEVICE void store_half(const LaneRing<INPUT_WORDS>& to, uint4 half) const {
        const u32 word = to.word(my_half_of(loaded));
        to.store32(word, half.x);
        to.store32<RING_ROW>(word, half.y);
        to.store32<2 * RING_ROW>(word, half.z);
        to.store32<3 * RING_ROW>(word, half.w);
        if (my_half_of(loaded) % (INPUT_WORDS * 32) == 0) {
            to.store32<INPUT_WORDS * RING_ROW>(word, half.x);
            to.store32<(INPUT_WORDS + 1) * RING_ROW>(word, half.y);
        }
    }

    DEVICE void prefetch() {
        of_even = even.load(my_half_of(loaded));
        of_odd = odd.load(my_half_of(loaded));
    }
};

// Collects a lane's codes, and writes them to its *slot* in scratch. Codes that do not fit are counted but not written.
class SlotWriter {
public:
    u32 position = 0;

    // `slot` and `capacity` are multiples of the sector size. All lanes must call.
    DEVICE SlotWriter(Rings& rings, u64 slot, u32 capacity)
        : ring(rings.output, lane_id()), neighbours_ring(rings.output, lane_id() ^ 1), even_slot(of_even_lane(slot)),
          odd_slot(of_odd_lane(slot)), capacity(capacity * 8) {}

    // Appends the low `bits` of `value`. Call `store` at least every 32 bits.
    DEVICE void push(u32 value, u32 bits) {
        older = __funnelshift_r(older, newest, bits);
        newest = __funnelshift_r(newest, value, bits);
        position += bits;
    }

    // Stores the last whole word to the ring. If there is no new one it stores the same again, which is cheaper than a
    // test. Word `n` goes to index `n + 1` of the ring, which saves a subtraction.
    DEVICE void store() { ring.store32(ring.word(position), __funnelshift_l(older, newest, position)); }

    DEVICE bool is_nearly_full() const { return position + ROUND_OUTPUT_BITS > flushed + OUTPUT_WORDS * 32; }

    // All lanes must call.
    DEVICE void flush_whole_sector() { flush_if(position >= flushed + SECTOR_BITS); }

    // Writes the rest, and returns the length in bytes. All lanes must call.
    DEVICE u32 finish() {
        const u32 len = position / 8;
        if (position % 32 != 0) {
            push(0, -position % 32);
            store();
        }
#pragma unroll 1
        while (__any_sync(ALL_LANES, flushed < position)) flush_if(flushed < position);
        return len;
    }

private:
    static constexpr u32 NO_SECTOR = ~0u << 8;
    const LaneRing<OUTPUT_WORDS> ring, neighbours_ring;
    const u64 even_slot, odd_slot;
    const u32 capacity;
    u32 flushed = 0;
    // The last 64 bits pushed.
    u32 older = 0, newest = 0;

    static DEVICE uint4 load_half(const LaneRing<OUTPUT_WORDS>& from, u32 sector) {
        const u32 word = from.word(my_half_of(sector)), wrapped = from.word(my_half_of(sector) + HALF_SECTOR_BITS);
        return make_uint4(from.load32<RING_ROW>(word), from.load32<2 * RING_ROW>(word),
                          from.load32<3 * RING_ROW>(word), from.load32(wrapped));
    }

    static DEVICE void write_half(u64 slot, u32 sector, uint4 half) {
        if (sector != NO_SECTOR) *at<uint4>(slot + my_half_of(sector) / 8) = half;
    }

    DEVICE void flush_if(bool is_due) {
        const u32 mine = is_due && flushed < capacity ? flushed : NO_SECTOR;
        const u32 neighbours = __shfl_xor_sync(ALL_LANES, mine, 1);
        __syncwarp();
        const uint4 my_codes = load_half(ring, mine), neighbours_codes = load_half(neighbours_ring, neighbours);
        __syncwarp();
        write_half(even_slot, is_odd() ? neighbours : mine, is_odd() ? neighbours_codes : my_codes);
        write_half(odd_slot, is_odd() ? mine : neighbours, is_odd() ? my_codes : neighbours_codes);
        if (is_due) flushed += SECTOR_BITS;
    }
};

// Encodes one round of symbols. If `BOUNDED`, it also keeps them from crossing the next edge.
template <bool BOUNDED, class Matcher, class Edges>
DEVICE void encode_round(Matcher matcher, const SpanReader& input, SlotWriter& output, Edges& edges, u32& position,
                         SpanReader::Words words) {
#pragma unroll
    for (u32 step = 0; step < ROUND_STEPS; step++) {
        // These words load while the symbol is matched, so that the next step need not wait for the ring. That takes
        // extra registers and instructions, so it is done only where edges are rare.
        const uint2 after = Edges::RARE && step + 1 < ROUND_STEPS ? input.words_after(position) : uint2{};
        const u64 bytes = words.bytes(position);
        const u32 room = edges.next - position;
        u32 token = matcher.template match<BOUNDED>(bytes, room);
        u32 bits = token_code(token) == ESCAPE ? 16 : 8;
        if (BOUNDED && room == 0) token = bits = 0;
        // The code, then the literal that an escape needs.
        output.push(__byte_perm(token, low_half(bytes), 0x40), bits);
        if (step % 2 == 1) output.store();
        const u32 passed = add_token_bits(token, position % 32);
        const auto pick = [=](u32 none, u32 one, u32 two) { return passed >= 64 ? two : passed >= 32 ? one : none; };
        words = {pick(words.a, words.b, words.c), pick(words.b, words.c, after.x), pick(words.c, after.x, after.y)};
        position = add_token_bits(token, position);
        if (!Edges::RARE && step + 1 < ROUND_STEPS) words = input.words_at(position);
        if (BOUNDED) edges.reach(position, output.position);
    }
}

// Encodes each lane's span, and returns the length of its codes. All lanes must call.
//
// An *edge* is a position that no symbol may cross, such as the end of a tile or a row. `edges.next` is the next one.
// Near it, `edges.reach(input, output)` is called after each symbol, and must advance `next` once it is reached, up to
// the span's end. If `Edges::RARE`, rounds with no edge in reach run without those checks. If `edges.gives_up(input)`
// returns true, all lanes stop and leave their spans unfinished.
template <class Matcher, class Edges>
DEVICE u32 encode_span_with(Matcher matcher, SpanReader& input, SlotWriter& output, Edges& edges) {
    u32 position = input.begin;
    edges.reach(position, output.position);
    const auto is_in_open = [&] {
        return Edges::RARE && __all_sync(ALL_LANES, position + ROUND_INPUT_BITS <= edges.next || position == input.end);
    };
    for (bool is_open = is_in_open();;) {
        const SpanReader::Words words = input.words_at(position);
        if (position < input.end && input.holds(position, ROUND_INPUT_BITS)) {
            if (is_open) {
                encode_round<false>(matcher, input, output, edges, position, words);
            } else {
                encode_round<true>(matcher, input, output, edges, position, words);
            }
        }
        // The votes come together, so that the warp waits for them only once.
        is_open = is_in_open();
        const bool is_done = __all_sync(ALL_LANES, position == input.end);
        const bool is_full = __any_sync(ALL_LANES, output.is_nearly_full());
        // A round consumes at most two sectors.
        const bool has_left_one = __all_sync(ALL_LANES, input.has_left_sectors(position, 1));
        const bool has_left_two = __all_sync(ALL_LANES, input.has_left_sectors(position, 2));
        if (is_full) output.flush_whole_sector();
        if (is_done || edges.gives_up(position)) break;
#pragma unroll(Edges::RARE ? 2 : 1)
        for (u32 refills = 0; refills < 2; refills++) {
            if (!(refills == 0 ? has_left_one : has_left_two)) break;
            input.refill();
        }
    }
    return output.finish();
}

// As above, with the matcher that `table` is laid out for.
template <class Edges>
DEVICE u32 encode_span(const EncodeTable& table, SpanReader& input, SlotWriter& output, Edges& edges) {
    return table.is_chained ? encode_span_with(ChainMatcher{Shared(&table)}, input, output, edges)
                            : encode_span_with(ProbeMatcher{Shared(&table)}, input, output, edges);
}
