//! The constants and structs that the host shares with all kernels for strings.

use gfsst_codec::edits;
use gfsst_strings::format;

use crate::common::shared::shared;

shared! {
    header "strings/layout.cuh" includes "common/layout.cuh";
    constants {
        const GROUP_VALUES = format::GROUP_VALUES;
        const STRIPE_VALUES = format::STRIPE_VALUES;
        const RANK_BLOCK_BITS = format::RANK_BLOCK_BITS;
        const RANK_BLOCK_LEN = format::RANK_BLOCK_LEN;
        const MAX_VALUES_LEN = format::MAX_VALUES_LEN;
        const MAX_WIDE_LEN = 16;
        const MAX_BLOCK_VALUES = edits::MAX_BLOCK_VALUES;
        const MAX_BLOCK_LEN = edits::MAX_BLOCK_LEN;
        /// The buckets in a chunk of an Elias–Fano coded list.
        const CHUNK_BUCKETS = 64;

        // How a part stores its values. Plain text, FSST and wide tables all give each value codes of its own.
        const CODED_CODEC = 0;
        const PACKED_CODEC = 1;
        const EDITS_CODEC = 2;

        /// The length in a [`PagedTable`] of an FSST code that has no symbol.
        const UNKNOWN_ENTRY_LEN = 255;
    }

    /// A bitmap in which row 0 has bit `first`. A null address stands for all ones.
    struct Bits {
        address: u64,
        first: u64,
    }

    /// A decoding table in the form of a wide table, so that one decoder serves every codec.
    ///
    /// Each byte of the codes is first XORed with `flip`. A byte that is then below `pages` starts a
    /// code of two bytes, whose *entry* in the table is `256 * (first + 1) + second`. Any other byte
    /// is a whole code, and is its own entry.
    ///
    /// Plain text has no pages. FSST has one, for the escaped bytes: its `flip` of 255 turns the
    /// escape into 0.
    ///
    /// A packed part has the room of a table with no pages, and keeps its pattern there instead.
    struct PagedTable {
        /// For each entry, its symbol padded to sixteen bytes, and the symbol's length.
        symbols: u64,
        lens: u64,
        /// The number of entries in the column's earlier tables.
        first_entry: u64,
        pages: u32,
        flip: u32,
    }

    /// A bitmap that can tell how many set bits come before any position, as the format stores it.
    struct RankBitmap {
        /// Where it starts in its part's data.
        start: u32,
        /// How many bits it has, and how many of them are set.
        bits: u32,
        ones: u32,
        /// If it is Elias–Fano coded, its chunks and the low bits of each position. Otherwise zeros.
        sparse_chunks: u32,
        low_bits: u32,
    }

    /// A part whose layout has been checked. A sentinel follows the last part of a column. It has only
    /// the `first_` fields, so that `part[1]` tells where any part ends.
    struct Part {
        data: u64,
        /// Its offset in the saved column, for error messages.
        offset: u64,
        first_row: u64,
        first_byte: u64,
        first_stripe: u64,
        /// The values of all earlier parts, their decoded length, and the length of their codes.
        first_value: u64,
        first_value_byte: u64,
        first_code: u64,
        table: PagedTable,
        /// Whether it is the first part to use `table`, which is then filled from its saved one.
        owns_table: u32,
        /// The length of the saved table, with which the data starts.
        table_len: u32,
        /// Where these sections start in the data.
        codes: u32,
        groups: u32,
        planes: u32,
        stripes: u32,
        /// The dictionary indices, and the bits in each.
        indices: u32,
        index_width: u32,
        /// Where the entries of groups of indices start, or zero if all indices have that width.
        index_groups: u32,
        values: u32,
        codec: u32,
        /// The base-two logarithm of the values in a stripe, or in a block of edits, which counts as one.
        stripe_log: u32,
        /// Where the entries of blocks start, those of the values that fit no packing, and their bytes.
        blocks: u32,
        misfits: u32,
        misfit_bytes: u32,
        misfit_count: u32,
        unused: u32,
        valid: RankBitmap,
        runs: RankBitmap,
        firsts: RankBitmap,
    }
}
