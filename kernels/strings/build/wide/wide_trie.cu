// Lays out the trie of a draft. gfsst-codec's `wide/trie.rs` explains the trie, but places its nodes one by one.
//
// Here all threads look for room at once, at random places, and claim it with atomics. So the layout differs from run
// to run, while every walk gives the same result.
//
// A symbol *owns* the nodes of its prefixes that no smaller symbol has: those deeper than `Link::shared`. A later symbol
// *forks* from the last node that it shares with the one before it.
#include "common/dynamic_shared.cuh"
#include "strings/build/wide/trainee.cuh"

// The base of every node with no children.
constexpr u32 LEAF_BASE = 1;
// A node with more children than this would rarely find room among others, so it takes a stretch of its own.
constexpr u32 FEW_CHILDREN = 16;

// The labels of a node's children. Only the last `FEW_CHILDREN` are kept.
struct Labels {
    u32 count = 0, first = 0;
    u64 newer = 0, older = 0;

    DEVICE void add(u32 label) {
        first = count++ == 0 ? label : first;
        older = older << 8 | newer >> 56, newer = newer << 8 | label;
    }

    // The label that is `index` from the last.
    DEVICE u32 operator[](u32 index) const { return u8((index < 8 ? newer : older) >> index % 8 * 8); }
};

// Which cells and bases are in use, in shared memory.
struct Room {
    u32 cells[MOST_CELLS / 32], bases[MOST_CELLS / 32];
    // Where the stretches of nodes with many children end, and the highest base so far.
    u32 stretch_end, last_base;

    static DEVICE bool claim(u32* bits, u32 bit) { return (atomicOr(&bits[bit / 32], 1u << bit % 32) >> bit % 32 & 1) == 0; }
    static DEVICE void release(u32* bits, u32 bit) { atomicAnd(&bits[bit / 32], ~(1u << bit % 32)); }

    // Leaves only the root's children and the bases that no node may have. All threads must call.
    DEVICE void clear() {
        for (u32 word = threadIdx.x; word < MOST_CELLS / 32; word += MAX_GROUP_THREADS) {
            cells[word] = word < 256 / 32 ? ~0u : 0;
            bases[word] = word == 0 ? 1 | 1 << LEAF_BASE : word % (256 / 32) == UNUSED_BASE / 32 ? 1u << UNUSED_BASE % 32 : 0;
        }
        if (threadIdx.x == 0) stretch_end = 256, last_base = LEAF_BASE;
    }

    // A base whose cells from the first of `labels` to the last are free. The caller must claim those that it needs.
    DEVICE u32 take_stretch(const Labels& labels) {
        for (;;) {
            const u32 base = atomicAdd(&stretch_end, labels[0] - labels.first + 1) - labels.first;
            if (claim(bases, base)) return base;
        }
    }

    // Tries 32 neighbouring bases below `range` for a few `labels`. Claims one with its cells and returns it, or else zero.
    DEVICE u32 try_base(const Labels& labels, u32 range, u32 random) {
        const u32 word = __umulhi(random, min(range, MOST_CELLS - 256 - 32) / 32);
        u32 blocked = load_latest(bases[word]);
        for (u32 index = 0; index < labels.count; index++) {
            const u32* near = &cells[word + labels[index] / 32];
            blocked |= __funnelshift_r(load_latest(near[0]), load_latest(near[1]), labels[index]);
        }
        if (blocked == ~0u) return 0;
        // Threads that try the same bases start from different ones.
        const u32 base = 32 * word + (__ffs(__funnelshift_r(~blocked, ~blocked, random)) - 1 + random) % 32;
        if (!claim(bases, base)) return 0;
        u32 claimed = 0;
        while (claimed < labels.count && claim(cells, base + labels[claimed])) claimed++;
        if (claimed == labels.count) return base;
        while (claimed-- > 0) release(cells, base + labels[claimed]);
        release(bases, base);
        return 0;
    }
};
static_assert(sizeof(Room) <= TRIE_SHARED_LEN, "the launch gives no more");

// One thread's share of the work.
struct TrieBuilder {
    const Trainee& part;
    Room& room;
    const u32 count = part.state.symbols;
    const WideSymbol* const symbols = part.symbols();
    const Link* const links = part.own<const Link>(part.p.links);
    u32 random = scramble(part.p.seeds, threadIdx.x, 0);
    u32 last_base = 0;

    // The base of the node that symbol `number` owns at `depth`.
    DEVICE u32& base_of(u32 number, u32 depth) const { return part.own<u32>(part.p.bases)[(depth - 1) * MOST_SYMBOLS + number]; }

    // Calls `visit` with the number of each symbol that this thread takes.
    template <class Visit>
    DEVICE void for_each_symbol(Visit visit) const {
#pragma unroll 1
        for (u32 number = threadIdx.x; number < count; number += MAX_GROUP_THREADS) visit(number);
    }

    DEVICE u32 fork_depth(u32 number) const { return number < count ? links[number].shared : 0; }

    // Calls `visit` with the label of each child of the node that symbol `number` owns at `depth`, in order. `fork` is the
    // first symbol that forks from that node. Returns the first symbol after those below the node.
    template <class Visit>
    DEVICE u32 for_each_child(u32 number, u32 depth, u32 fork, Visit visit) const {
        if (depth < symbols[number].len) visit(symbols[number].byte(depth));
        for (; fork_depth(fork) == depth; fork = links[fork].after) visit(links[fork].label);
        return fork;
    }

    // Calls `visit(depth, labels, fork)` for each node that symbol `number` owns and that others fork from.
    template <class Visit>
    DEVICE void for_each_fork(u32 number, Visit visit) const {
        for (u32 fork = number + 1, depth; (depth = fork_depth(fork)) > links[number].shared;) {
            Labels labels;
            const u32 after = for_each_child(number, depth, fork, [&](u32 label) { labels.add(label); });
            visit(depth, labels, fork);
            fork = after;
        }
    }

    DEVICE void set_base(u32 number, u32 depth, u32 base) { base_of(number, depth) = base, last_base = max(last_base, base); }

    // A base for a few `labels`. The search stays below `range` at first, which keeps the trie compact.
    DEVICE u32 find_base(const Labels& labels, u32 range) {
        for (;; range += 16) {
            random = random * 0x2C9277B5u + 0xAC564B05u;
            const u32 base = room.try_base(labels, range, random ^ random >> 16);
            if (base != 0) return base;
        }
    }

    DEVICE void place_large_nodes(u32 number) {
        for_each_fork(number, [&](u32 depth, const Labels& labels, u32 fork) {
            if (labels.count <= FEW_CHILDREN) return;
            const u32 base = room.take_stretch(labels);
            for_each_child(number, depth, fork, [&](u32 label) { Room::claim(room.cells, base + label); });
            set_base(number, depth, base);
        });
    }

    // Returns a bit for each depth at which others fork from the symbol.
    DEVICE u32 place_small_nodes(u32 number, u32 range) {
        u32 depths = 0;
        for_each_fork(number, [&](u32 depth, const Labels& labels, u32) {
            if (labels.count <= FEW_CHILDREN) set_base(number, depth, find_base(labels, range));
            depths |= 1 << depth;
        });
        return depths;
    }

    // Places the nodes of a symbol from which no other forks. They have one child or none, and fill the gaps.
    DEVICE void place_other_nodes(u32 number, u32 fork_depths, u32 range) {
        const WideSymbol symbol = symbols[number];
        for (u32 depth = links[number].shared + 1; depth <= symbol.len; depth++) {
            if (fork_depths >> depth & 1) continue;
            Labels labels;
            labels.add(symbol.byte(depth % MAX_WIDE_LEN));
            set_base(number, depth, depth == symbol.len ? LEAF_BASE : find_base(labels, range));
        }
    }

    // A draft's trie keeps each symbol's number, and the last one its code.
    DEVICE u32 tag_of(u32 number) const { return part.p.is_last ? part.own<const u16>(part.p.codes)[number] : number; }

    DEVICE void write_nodes(u32 number) const {
        const WideSymbol symbol = symbols[number];
        const Link link = links[number];
        const u32 prefix = symbol.len == 1 ? number : link.prefix;
        const Match own = {symbol.len, tag_of(number)}, shorter = {symbols[prefix].len, tag_of(prefix)};
        u32 parent_base = link.shared == 0 ? 0 : base_of(link.parent, link.shared);
        for (u32 depth = link.shared + 1; depth <= symbol.len; depth++) {
            const Match match = depth == symbol.len ? own : shorter;
            const u32 label = symbol.byte(depth - 1), base = base_of(number, depth);
            const u32 fields = match.tag << 16 | u32(u8(8 * (match.len - depth))) << 8 | label;
            at<uint2>(part.cells())[parent_base + label] = make_uint2(fields, base);
            parent_base = base;
        }
    }
};

// A group for each part. The nodes that are hardest to place go first.
extern "C" __global__ void __launch_bounds__(MAX_GROUP_THREADS) lay_out_trie(const WideParams p) {
    const Trainee part(p);
    if (!part.is_trained()) return;
    Room& room = dynamic_shared<Room>();
    TrieBuilder builder{part, room};
    room.clear();
    u32 own_nodes = 0, nodes = 0;
    builder.for_each_symbol([&](u32 number) { own_nodes += builder.symbols[number].len - builder.links[number].shared; });
    group_running_sum(own_nodes, nodes);

    builder.for_each_symbol([&](u32 number) { builder.place_large_nodes(number); });
    __syncthreads();
    // Only the encoder's trie must be small, so that it fits shared memory. The others are placed sooner with more room.
    const u32 range = max(nodes + nodes / (p.is_last ? 8 : 1), room.stretch_end + 256);
    u32* fork_depths = part.own<u32>(p.gains);
    builder.for_each_symbol([&](u32 number) { fork_depths[number] = builder.place_small_nodes(number, range); });
    __syncthreads();
    builder.for_each_symbol([&](u32 number) { builder.place_other_nodes(number, fork_depths[number], range); });
    const u32 last_base = warp_reduce(builder.last_base, [](u32 a, u32 b) { return max(a, b); });
    if (lane_id() == 0) atomicMax(&room.last_base, last_base);
    __syncthreads();

    const u32 cells = room.last_base + 256;
    for (u32 cell = threadIdx.x; cell < cells; cell += MAX_GROUP_THREADS) {
        if ((room.cells[cell / 32] >> cell % 32 & 1) == 0) at<uint2>(part.cells())[cell] = make_uint2(u8(cell - UNUSED_BASE), LEAF_BASE);
    }
    builder.for_each_symbol([&](u32 number) { builder.write_nodes(number); });
    if (threadIdx.x == 0) part.draft.job.cells = cells;
}
