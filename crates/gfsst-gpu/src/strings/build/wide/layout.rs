//! What the kernels that train wide tables share with the host.

use gfsst_codec::frame::HEADER_LEN;
use gfsst_codec::geometry::padded;
use gfsst_codec::wide::{Effort, Parse, constants};
use gfsst_core::Level;

use super::super::layout::{SLOT_ROOM, TrieCell};
use crate::common::shared::shared;
use crate::strings::layout::MAX_WIDE_LEN;

/// The only effort that the device trains with. Level fast has the same.
pub const EFFORT: Effort = Effort::of(Level::Default);

shared! {
    header "strings/build/wide/layout.cuh" includes "strings/build/layout.cuh";
    constants {
        /// The cells that a trie may take. Its symbols have at most two thirds as many bytes.
        const MOST_CELLS = 192 << 10;
        /// The room for a part's table: its trie, and then its saved form.
        const WIDE_TABLE_LEN = MOST_CELLS * size_of::<TrieCell>() + HEADER_LEN + padded(4 + MOST_SYMBOLS * (1 + MAX_WIDE_LEN));
        /// The size of the kernels' `WideSymbol`.
        const WIDE_SYMBOL_LEN = 24;
        /// The `Link::prefix` of a single byte.
        const NO_SYMBOL = u16::MAX as usize;

        // gfsst-codec explains the rest.
        const USUAL_SYMBOLS = EFFORT.symbol_limits[0];
        const MOST_SYMBOLS = EFFORT.symbol_limits[1];
        const MERGE_ROUNDS = EFFORT.merge_rounds;
        const LEAST_SAMPLED_LEN = constants::LEAST_LEN;
        const MOST_SAMPLED_LEN = EFFORT.most_len;
        const SHARES = constants::SHARES;
        const CHARACTER_ROUNDS = constants::CHARACTER_ROUNDS;
        const LEAST_PAIR_COUNT = constants::LEAST_PAIR_COUNT as usize;
        const SLOT_BUCKETS = constants::SLOT_BUCKETS;
        const GAIN_SCALE = constants::SCALE as usize;
        const MOST_GAIN = constants::MOST_GAIN as usize;
        const USES_PER_SAVED_BYTE = constants::USES_PER_SAVED_BYTE as usize;
        const UNUSED_BASE = gfsst_codec::wide::UNUSED_BASE as usize;
    }

    /// How far a part's training has come. It starts as zeros.
    struct Training {
        /// The symbols in the draft, and the entries of the counter that may join them.
        symbols: u32,
        listed: u32,
        /// The first turn of the next sample.
        turn: u32,
        /// The uses of all symbols in the last sample, and those of the most used with a long code.
        uses: u32,
        short_count: u32,
        /// For each first byte, where its symbols end in the draft.
        group_ends: u32[256],
    }

    /// A slot of the seed's sample, between two rounds of merging.
    struct MergedSlot {
        /// Where its bytes are.
        address: u64,
        /// Its tokens. One more marks the end.
        count: u32,
        unused: u32,
        starts: u16[SLOT_ROOM],
        hashes: u32[SLOT_ROOM],
    }

    /// An entry of a part's counter of tokens or pairs. A key of zero marks a free one.
    struct Counted {
        key: u32,
        count: u32,
    }

    /// How a symbol is related to the others of a draft, which it names by their numbers.
    struct Link {
        /// The first later symbol that shares no more than `shared` bytes with it.
        after: u16,
        /// The first symbol that has those bytes.
        parent: u16,
        /// The longest other symbol that it starts with.
        prefix: u16,
        /// The bytes that it shares with the symbol before it, and its next byte.
        shared: u8,
        label: u8,
    }

    /// Which cells and bases of a trie are taken, while it is laid out.
    struct TrieRoom {
        cells: u32[MOST_CELLS / 32],
        bases: u32[MOST_CELLS / 32],
        /// The nodes to be placed, and where the stretches of those with many children end.
        nodes: u32,
        stretch_end: u32,
        /// The highest base so far.
        last_base: u32,
    }

    /// One step for some consecutive parts. Each address is that of the first part's share.
    struct WideParams {
        drafts: u64,
        /// [`WIDE_TABLE_LEN`] bytes for each part, which last until it is written.
        tables: u64,
        /// Random, so that no input can be crafted to collide. No byte of the result depends on it.
        seeds: u64[2],
        /// The thread blocks for each part.
        groups: u32,
        /// The size of the step's sample, and its round's reward for a use that is avoided.
        shares: u32,
        bonus: u32,
        /// The round of merging.
        round: u32,
        /// Whether the step makes the last draft.
        is_last: u32,
        unused: u32,

        // These must be cleared: a `Training` for each part, `bucket_len` counts for each round of
        // merging, and a counter of `counted_len` entries.
        states: u64,
        buckets: u64,
        counted: u64,
        bucket_len: u32,
        counted_len: u32,

        /// The bytes from one part's copy of each array below to the next part's.
        scratch_len: u64,
        slots: u64,
        /// The entries of the counter that may become symbols, and the harm of each entry.
        listed: u64,
        harms: u64,
        /// The gain of each symbol, and then of each listed entry.
        gains: u64,
        /// The draft's symbols before they are sorted and after, and for each its link and its code.
        picked: u64,
        symbols: u64,
        links: u64,
        codes: u64,
        /// The base of each node of the trie, by its depth and the symbol that owns it.
        bases: u64,
        room: u64,
    }
}

// The kernels know only these forms of a round.
const _: () = {
    assert!(
        EFFORT.word_rounds == MERGE_ROUNDS && MOST_SYMBOLS * MAX_WIDE_LEN <= MOST_CELLS / 3 * 2
    );
    let mut number = 0;
    while number < EFFORT.rounds.len() {
        assert!(
            EFFORT.rounds[number].grows && matches!(EFFORT.rounds[number].parse, Parse::Greedy)
        );
        number += 1;
    }
};
