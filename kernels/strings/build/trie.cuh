// The trie of a wide table, as kernels walk it. gfsst-codec's `wide/trie.rs` explains it.
#pragma once
#include "common/match.cuh"
#include "strings/build/layout.cuh"

// A symbol that starts a text: its length, and its code or whatever else its table keeps with it.
struct Match {
    u32 len, tag;
};

// A node of a trie. All zeros is the root.
struct Node {
    // The label in bits 0-7, and the rewind in bits 8-15. It counts bits, and is zero or negative.
    u32 fields;
    u32 rest;

    // Only the low eight bits of `byte` count.
    DEVICE bool has_label(u32 byte) const { return ((fields ^ byte) & 0xff) == 0; }

    // Where the longest symbol on the way ends, if the walk has come to `position`.
    DEVICE u32 rewound(u32 position) const { return dot_signed_bytes(fields, 0x100, position); }
};

// The cells in global memory. `rest` is the base.
struct GlobalTrie {
    const uint2* const cells;

    // The cell where `parent` would have its child.
    DEVICE Node child(Node parent, u32 byte) const {
        const uint2 cell = __ldg(cells + add_byte<0, 1>(byte, parent.rest));
        return {cell.x, cell.y};
    }

    static DEVICE Node root_unless(bool keeps, Node node) { return {keeps ? node.fields : 0, keeps ? node.rest : 0}; }

    DEVICE u32 code(Node node, bool) const { return node.fields >> 16; }

    // The longest symbol within the first `len` bytes, which `byte_at` gives. There is at least one.
    template <class ByteAt>
    DEVICE Match longest(u32 len, ByteAt byte_at) const {
        Node node = {};
        u32 depth = 0;
#pragma unroll 1
        for (; depth < len; depth++) {
            const u32 byte = byte_at(depth);
            const Node next = child(node, byte);
            if (!next.has_label(byte)) break;
            node = next;
        }
        return {node.rewound(8 * depth) / 8, code(node, true)};
    }
};

DEVICE u32 wide_code_len(u32 code, u32 pages) { return (code & 0xff) < pages ? 2 : 1; }
