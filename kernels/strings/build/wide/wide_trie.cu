// Lays out the trie of a draft. gfsst-codec's `wide/trie.rs` explains the trie, but places its nodes one by one.
//
// Here all threads look for room at once, at random places, and claim it with atomics. So the layout differs from run
// to run, while every walk gives the same result. The nodes that are hardest to place go first, a kernel for each kind.
//
// A symbol *owns* the nodes of its prefixes that no smaller symbol has: those deeper than `Link::shared`. A later symbol
// *forks* from the last node that it shares with the one before it.
#include "strings/build/wide/trainee.cuh"

// A node with more children than this would rarely find room among others, so it takes a stretch of its own.
constexpr u32 FEW_CHILDREN = 16;

// The labels of a node's children.
struct Labels {
    static constexpr u32 WORDS = 256 / 32;
    u32 bits[WORDS] = {};
    u32 count = 0, first = 0, last = 0;

    // Labels must come in rising order.
    DEVICE void add(u32 label) {
        first = count++ == 0 ? label : first, last = label;
#pragma unroll
        for (u32 word = 0; word < WORDS; word++) bits[word] |= word == label / 32 ? 1u << label % 32 : 0;
    }

    // The cells that they take under `base`, in the `word` that many after the base's own.
    DEVICE u32 cells(u32 base, u32 word) const { return __funnelshift_l(word == 0 ? 0 : bits[word - 1], word == WORDS ? 0 : bits[word], base); }
};

// One thread's share of the work.
struct TrieBuilder {
    const Trainee part;
    TrieRoom& room = *part.own<TrieRoom>(part.p.room);
    const u32 count = part.is_trained() ? part.state.symbols : 0;
    u32 random = scramble(part.p.seeds, part.thread(), 0);
    u32 last_base = 0;

    DEVICE explicit TrieBuilder(const WideParams& p) : part(p) {}

    DEVICE Link link(u32 number) const {
        const uint2 words = __ldg(part.own<const uint2>(part.p.links) + number);
        return {u16(words.x), u16(words.x >> 16), u16(words.y), u8(words.y >> 16), u8(words.y >> 24)};
    }

    // The base of the node that symbol `number` owns at `depth`.
    DEVICE u32& base_of(u32 number, u32 depth) const { return part.own<u32>(part.p.bases)[(depth - 1) * MOST_SYMBOLS + number]; }

    DEVICE void set_base(u32 number, u32 depth, u32 base) { base_of(number, depth) = base, last_base = max(last_base, base); }

    // For each symbol, a bit for each depth at which others fork from it. The gains are no longer needed.
    DEVICE u32& fork_depths(u32 number) const { return part.own<u32>(part.p.gains)[number]; }

    // Calls `visit(depth, labels)` for each node that symbol `number` owns and that others fork from.
    template <class Visit>
    DEVICE void for_each_fork(u32 number, Visit visit) const {
        const WideSymbol symbol = part.symbols()[number];
        const auto fork_at = [&](u32 later) { return later < count ? link(later) : Link{}; };
        const u32 shared = link(number).shared;
        for (Link fork = fork_at(number + 1); fork.shared > shared;) {
            const u32 depth = fork.shared;
            Labels labels;
            if (depth < symbol.len) labels.add(symbol.byte(depth));
            for (; fork.shared == depth; fork = fork_at(fork.after)) labels.add(fork.label);
            visit(depth, labels);
        }
    }

    // Calls `visit(number, symbol, depth)` for this thread's share of all nodes.
    template <class Visit>
    DEVICE void for_each_node(Visit visit) const {
        for (u32 index = part.thread(); index < count * MAX_WIDE_LEN; index += part.threads()) {
            const u32 number = index / MAX_WIDE_LEN, depth = index % MAX_WIDE_LEN + 1;
            const WideSymbol symbol = part.symbols()[number];
            if (depth > link(number).shared && depth <= symbol.len) visit(number, symbol, depth);
        }
    }

    // Claims `base` and the cells of `labels` under it, unless another thread has any of them.
    DEVICE bool claim(u32 base, const Labels& labels) const {
        const u32 base_bit = 1u << base % 32;
        if ((atomicOr(&room.bases[base / 32], base_bit) & base_bit) != 0) return false;
        u32 lost[Labels::WORDS + 1], any_lost = 0;
#pragma unroll
        for (u32 word = 0; word <= Labels::WORDS; word++) {
            const u32 wanted = labels.cells(base, word);
            any_lost |= lost[word] = wanted != 0 ? atomicOr(&room.cells[base / 32 + word], wanted) & wanted : 0;
        }
        if (any_lost == 0) return true;
#pragma unroll
        for (u32 word = 0; word <= Labels::WORDS; word++) {
            const u32 won = labels.cells(base, word) & ~lost[word];
            if (won != 0) atomicAnd(&room.cells[base / 32 + word], ~won);
        }
        atomicAnd(&room.bases[base / 32], ~base_bit);
        return false;
    }

    // Claims a base for `labels`, in a stretch after those of all earlier such nodes.
    DEVICE u32 take_stretch(const Labels& labels) const {
        for (;;) {
            const u32 base = atomicAdd(&room.stretch_end, labels.last - labels.first + 1) - labels.first;
            if (claim(base, labels)) return base;
        }
    }

    // Claims a base for a few `labels`. It tries 32 neighbouring bases at a time, in a range that slowly grows.
    DEVICE u32 find_base(const Labels& labels) {
        // Only the encoder's trie must be small, so that it fits shared memory. The others are placed sooner with more room.
        u32 range = max(room.nodes + room.nodes / (part.p.is_last ? 8 : 1), room.stretch_end + 256);
        for (;; range += 32) {
            random = random * 0x2C9277B5u + 0xAC564B05u;
            const u32 first = __umulhi(random, min(range, MOST_CELLS - 256 - 32) / 32);
            u32 blocked = load_latest(room.bases[first]), near[Labels::WORDS + 1];
#pragma unroll
            for (u32 word = 0; word <= Labels::WORDS; word++) {
                near[word] = word >= labels.first / 32 && word <= labels.last / 32 + 1 ? load_latest(room.cells[first + word]) : 0;
            }
#pragma unroll
            for (u32 word = 0; word < Labels::WORDS; word++) {
#pragma unroll 1
                for (u32 left = labels.bits[word]; left != 0; left &= left - 1) blocked |= __funnelshift_r(near[word], near[word + 1], __ffs(left) - 1);
            }
            if (blocked == ~0u) continue;
            // Threads that try the same bases start from different ones.
            const u32 turn = random >> 8, base = 32 * first + (__ffs(__funnelshift_r(~blocked, ~blocked, turn)) - 1 + turn) % 32;
            if (claim(base, labels)) return base;
        }
    }

    // All lanes must call.
    DEVICE void finish() const {
        const u32 highest = warp_reduce(last_base, [](u32 a, u32 b) { return max(a, b); });
        if (lane_id() == 0 && highest != 0) atomicMax(&room.last_base, highest);
    }

    // A draft's trie keeps each symbol's number, and the last one its code.
    DEVICE u32 tag_of(u32 number) const { return part.p.is_last ? part.own<const u16>(part.p.codes)[number] : number; }
};

// A thread for each symbol.
extern "C" __global__ void __launch_bounds__(GROUP_THREADS) place_large_nodes(const WideParams p) {
    TrieBuilder trie(p);
    for (u32 number = trie.part.thread(); number < trie.count; number += trie.part.threads()) {
        u32 depths = 0;
        trie.for_each_fork(number, [&](u32 depth, const Labels& labels) {
            if (labels.count > FEW_CHILDREN) trie.set_base(number, depth, trie.take_stretch(labels));
            depths |= 1 << depth;
        });
        trie.fork_depths(number) = depths;
    }
    trie.finish();
}

// A thread for each symbol.
extern "C" __global__ void __launch_bounds__(GROUP_THREADS) place_small_nodes(const WideParams p) {
    TrieBuilder trie(p);
    for (u32 number = trie.part.thread(); number < trie.count; number += trie.part.threads()) {
        trie.for_each_fork(number, [&](u32 depth, const Labels& labels) {
            if (labels.count <= FEW_CHILDREN) trie.set_base(number, depth, trie.find_base(labels));
        });
    }
    trie.finish();
}

// A thread for each node from which no symbol forks. It has one child or none, and so fills the gaps.
extern "C" __global__ void __launch_bounds__(GROUP_THREADS) place_other_nodes(const WideParams p) {
    TrieBuilder trie(p);
    trie.for_each_node([&](u32 number, const WideSymbol& symbol, u32 depth) {
        if (trie.fork_depths(number) >> depth & 1) return;
        Labels labels;
        labels.add(symbol.byte(depth % MAX_WIDE_LEN));
        trie.set_base(number, depth, depth == symbol.len ? LEAF_BASE : trie.find_base(labels));
    });
    trie.finish();
}

// A thread for each node, and for each cell that stays free.
extern "C" __global__ void __launch_bounds__(GROUP_THREADS) write_trie(const WideParams p) {
    const TrieBuilder trie(p);
    const Trainee& part = trie.part;
    if (!part.is_trained()) return;
    uint2* cells = at<uint2>(part.cells());
    const u32 cell_count = trie.room.last_base + 256;
    if (part.thread() == 0) part.draft.job.cells = cell_count;
    for (u32 cell = part.thread(); cell < cell_count; cell += part.threads()) {
        if ((trie.room.cells[cell / 32] >> cell % 32 & 1) == 0) cells[cell] = make_uint2(u8(cell - UNUSED_BASE), LEAF_BASE);
    }
    trie.for_each_node([&](u32 number, const WideSymbol& symbol, u32 depth) {
        const Link link = trie.link(number);
        const u32 longest = depth == symbol.len ? number : link.prefix, label = symbol.byte(depth - 1);
        const u32 parent_base = depth == 1 ? 0 : trie.base_of(depth - 1 == link.shared ? link.parent : number, depth - 1);
        const u32 rewind = u8(8 * (part.symbols()[longest].len - depth));
        cells[parent_base + label] = make_uint2(trie.tag_of(longest) << 16 | rewind << 8 | label, trie.base_of(number, depth));
    });
}
