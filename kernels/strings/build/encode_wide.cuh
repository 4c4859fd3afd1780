// Encodes each lane's span under a wide table, by walking its trie a byte at a time.
#pragma once
#include "common/encode.cuh"
#include "common/pieces.cuh"
#include "strings/build/trie.cuh"

// A word for each cell, with the base in its high half, and then each cell's code. `rest` is the word's address.
struct SharedTrie : Shared {
    static constexpr u32 CELL_LEN = sizeof(u32) + sizeof(u16);
    const u32 codes;

    // All threads of the group must call, and then wait for each other.
    DEVICE SharedTrie(u32* words, const uint2* cells, u32 count)
        : Shared(words), codes(start / 2 + count * sizeof(u32)) {
#pragma unroll 8
        for (u32 index = threadIdx.x; index < count; index += blockDim.x) {
            const uint2 cell = __ldg(cells + index);
            words[index] = __byte_perm(cell.x, cell.y, 0x5410);
            reinterpret_cast<u16*>(words + count)[index] = cell.x >> 16;
        }
    }

    DEVICE Node child(Node parent, u32 byte) const {
        const u32 address = dot_low_bytes(parent.fields, sizeof(u32) << 8, add_byte<0, sizeof(u32)>(byte, start));
        return {load32(address), address};
    }

    static DEVICE Node root_unless(bool keeps, Node node) { return {keeps ? node.fields : 0, node.rest}; }

    // Lanes that need no code all read the same one, which conflicts with few.
    DEVICE u32 code(Node node, bool is_needed) const { return load16(codes + (is_needed ? node.rest : start) / 2); }
};

// Steps between two checks for the end of a row. A lane that reaches one idles until the next check.
constexpr u32 WALK_STEPS = 8;
// Steps between the warp's votes on refilling and flushing. A symbol takes at least two.
constexpr u32 WALK_ROUND_STEPS = 2 * ROUND_STEPS;

template <class Trie>
struct Walk {
    const Trie trie;
    const SpanReader& input;
    u32 position;
    Node node = {};
    // Whether the walk has left the root.
    bool is_open = false;

    // Goes down by a byte, or else back to the root and to the end of the longest symbol.
    DEVICE void step(u32 edge) {
        const u32 byte = input.peek_byte(position);
        const Node child = trie.child(node, byte);
        const u32 symbol_end = node.rewound(position);
        is_open = child.has_label(byte) & (position != edge);
        position = is_open ? position + 8 : symbol_end;
        node = Trie::root_unless(is_open, child);
    }

    // At most one symbol ends in two steps.
    DEVICE void step_twice(u32 edge, u32 pages, SlotWriter& output) {
        const Node start = node;
        const bool was_open = is_open;
        step(edge);
        const Node last = is_open ? node : start;
        const bool is_open_between = is_open;
        step(edge);
        const bool ends = (was_open & !is_open_between) | (is_open_between & !is_open);
        const u32 code = trie.code(last, ends);
        output.push(code, ends ? 8 * wide_code_len(code, pages) : 0);
    }
};

// Takes the longest symbol at each place, and returns the length of the codes. All lanes must call.
template <class Trie>
DEVICE u32 encode_greedily(Trie trie, u32 pages, SpanReader& input, SlotWriter& output, RowEdges& edges) {
    Walk<Trie> walk{trie, input, input.begin};
    edges.reach(walk.position, output.position);
    while (__any_sync(ALL_LANES, walk.is_open || walk.position != input.end)) {
        if (input.holds(walk.position, 8 * WALK_ROUND_STEPS)) {
#pragma unroll
            for (u32 steps = 2; steps <= WALK_ROUND_STEPS; steps += 2) {
                walk.step_twice(edges.next, pages, output);
                if (steps % 4 == 0) output.store();
                if (steps % WALK_STEPS == 0 && !walk.is_open) edges.reach(walk.position, output.position);
            }
        }
        if (__any_sync(ALL_LANES, output.is_nearly_full())) output.flush_whole_sector();
        if (__all_sync(ALL_LANES, input.has_left_sectors(walk.node.rewound(walk.position), 1))) input.refill();
    }
    return output.finish();
}

// Takes the longest symbol that leads to the fewest bytes of codes, and returns their length.
//
// `edges` start at zero. A backward pass finds the best symbol at each byte, and stores its length in the odd
// bytes of the output slot. The forward pass reads each length before its codes overwrite it.
DEVICE u32 encode_shortest(GlobalTrie trie, u32 pages, Rings& rings, const u8* text, u8* slot, RowEdges& edges) {
    // The bytes of codes from each of the next places on.
    const auto cost_from = [&](u32 place) -> u32& { return rings.input[place % INPUT_WORDS][lane_id()]; };
    u32 written = 0;
    for (u32 begin = 0; edges.reach(8 * begin, 8 * written), 8 * begin != edges.span_end;) {
        const u32 end = edges.next / 8;
        cost_from(end) = 0;
        for (u32 place = end; place-- > begin;) {
            u32 least = ~0u, best = 0;
            Node node = {};
            for (u32 next = place; next < end;) {
                const u32 byte = __ldg(text + next++);
                node = trie.child(node, byte);
                if (!node.has_label(byte)) break;
                const u32 cost = wide_code_len(trie.code(node, true), pages) + cost_from(next);
                if (node.rewound(0) == 0 && cost <= least) least = cost, best = next - place;
            }
            cost_from(place) = least;
            slot[2 * place + 1] = best;
        }
        while (begin < end) {
            Node node = {};
            for (u32 left = slot[2 * begin + 1]; left > 0; left--) node = trie.child(node, __ldg(text + begin++));
            const u32 code = trie.code(node, true);
            slot[written] = code, slot[written + 1] = code >> 8;
            written += wide_code_len(code, pages);
        }
    }
    return written;
}
