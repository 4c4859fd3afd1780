//! What the kernels for edits, packing and the compact map share with the host.

use gfsst_codec::geometry::padded;
use gfsst_codec::packed::constants::MAX_PATTERN_LEN;
use gfsst_codec::{edits, packed};
use gfsst_strings::backend::shapes;

use crate::common::shared::shared;

shared! {
    header "strings/build/shapes/layout.cuh" includes "strings/layout.cuh";
    constants {
        /// The threads of a thread block that takes a batch or a part.
        const SHAPING_THREADS = 512;
        /// Those of one that scripts a line of a sample.
        const SAMPLING_THREADS = 256;
        /// The most bytes by which edits can pass twice their value's length, before they are given up.
        const SCRIPT_SLACK = 3;
        /// A warp writes the scripts of a *strip* of this many values.
        const STRIP_VALUES = 8;
        /// The most lines in the sample that decides on edits.
        const MOST_LINES = 2 * MOST_SQUARES * MOST_SIDE;
        /// The room for the saved form of a packing.
        const SAVED_PACKING_LEN = padded(4 + MAX_PREFIX_LEN + 3 * MAX_PATTERN_LEN);

        // The values of `Shape::kind`, and of `Rules::shape`, which may also leave the choice open.
        const SHAPE_NONE = 0;
        const SHAPE_EDITS = 1;
        const SHAPE_PACKED = 2;
        const SHAPE_OPEN = 3;

        // gfsst-codec and gfsst-strings explain the rest.
        const BASE_REACH = edits::constants::REACH;
        const SIGNED_LEN = edits::constants::SIGNED_LEN;
        const GRAM_LEN = edits::constants::GRAM_LEN;
        const GRAM_MULTIPLIER = edits::constants::GRAM_MULTIPLIER as usize;
        const SIGNATURE_BITS = edits::constants::SIGNATURE_BITS;
        const MISSING_COST = edits::constants::MISSING_COST as usize;
        const NAMING_COST = edits::constants::NAMING_COST as usize;
        const MIN_COPY_LEN = edits::constants::MIN_COPY_LEN;
        const MIN_SUFFIX_LEN = edits::constants::MIN_SUFFIX_LEN;
        const COPY_WINDOW = edits::constants::WINDOW;
        const MIN_BLOCK_VALUES = shapes::MIN_BLOCK_VALUES;
        const EDITED_BLOCK_LEN = shapes::BLOCK_LEN;
        const MOST_SIDE = shapes::MOST_SIDE;
        const VALUES_PER_SAMPLED = shapes::VALUES_PER_SAMPLED;
        const MOST_SQUARES = shapes::MOST_SQUARES;
        const LEAST_EDITED_VALUES = shapes::LEAST_VALUES;
        const SAMPLED_VALUE_LEN = shapes::SAMPLED_LEN;
        const COST_UNITS = shapes::COST_UNITS as usize;
        const LITERAL_COST = shapes::LITERAL_COST as usize;
        const COMMON_COST = shapes::COMMON_COST as usize;
        const START_COST = shapes::START_COST as usize;
        const COPY_COST = shapes::COPY_COST as usize;
        const VALUES_PER_EFFORT = shapes::VALUES_PER_EFFORT;
        const WORTH_EDITING = shapes::WORTH_EDITING;

        const RARITY = packed::constants::RARITY;
        const ODD_BYTES = packed::constants::ODD_BYTES;
        const MAX_PREFIX_LEN = packed::constants::MAX_PREFIX_LEN;
        const COUNTED_LEN = packed::constants::COUNTED_LEN;
        const MAX_RADIX = packed::constants::MAX_RADIX;
        const GLANCED_VALUES = shapes::GLANCED_VALUES;
        const TRAINED_VALUES = shapes::TRAINED_VALUES;
        const TRIED_VALUES = shapes::TRIED_VALUES;
        const TRIED_LEN = shapes::TRIED_LEN;
        const WORD_PLACES = shapes::WORD_PLACES;
        const WORD_SEARCH_LEN = shapes::WORD_SEARCH_LEN;
        const WORD_HASH_BITS = shapes::WORD_HASH_BITS as usize;
        const WORD_SHORTFALL = shapes::WORD_SHORTFALL;
        const MISFIT_ENTRY_LEN = shapes::MISFIT_ENTRY_LEN;
        const WORTH_PACKING = shapes::WORTH_PACKING;

        const GROUP_INDICES = shapes::GROUP_INDICES;
    }

    /// The bytes of some sampled values, and what their scripts consist of.
    struct ScriptSample {
        len: u32,
        literals: u32,
        edited: u32,
        copies: u32,
    }

    /// Which of 32 consecutive bytes an alphabet has, and how many of its bytes are below them.
    struct AlphabetWord {
        members: u32,
        before: u32,
    }

    /// Consecutive positions of a pattern whose digits are stored together.
    struct PackedField {
        /// The factor that turns their number into a fraction with 32 bits to spare.
        scale: u64,
        first_position: u16,
        positions: u16,
        first_bit: u32,
    }

    /// A packing, as the part stores it and as kernels apply it.
    struct Packing {
        saved: u8[SAVED_PACKING_LEN],
        /// For each 32 bytes, an entry for each position.
        alphabets: AlphabetWord[8 * MAX_PATTERN_LEN],
        fields: PackedField[MAX_PATTERN_LEN],
        radices: u8[MAX_PATTERN_LEN],
        saved_len: u32,
        prefix_len: u32,
        positions: u32,
        field_count: u32,
        /// The bits of all fields.
        bits: u32,
        has_one_length: u32,
        is_padded: u32,
        unused: u32,
    }

    /// What a batch of values comes to.
    struct BatchTotal {
        /// The count of its misfits in the low half, and their bytes in the high one.
        misfits: u64,
        /// The bytes of its scripts, or its symbols.
        len: u32,
        unused: u32,
    }

    /// What is known of a part's edits, its packing and its map. It starts as zeros.
    struct Shape {
        /// Its sample along runs of neighbours, and across those runs.
        samples: ScriptSample[2],
        /// The sizes of block that would be too long, joined by OR: without its dictionary, and with it.
        oversized: u32[2],
        /// The [`Packing`] that suits it, if any does, and the bytes that its values are expected to take with that.
        packing: u64,
        packed_len: u32,
        /// The values in each block, if scripts are to be written.
        block_values: u32,
        /// How its values are stored in the end.
        kind: u32,
        /// If they are packed, their symbols, the bytes of those, the misfits, and the bytes of those.
        symbols: u32,
        code_len: u32,
        misfits: u32,
        misfit_len: u32,
        /// Whether its dictionary indices have been measured in groups, and the sum of those groups' widths.
        has_index_groups: u32,
        index_planes: u32,
        /// The thread blocks that write what only these encodings have. The host sets this and the rest.
        writing_groups: u32,
        /// For each of its rank bitmaps that is Elias–Fano coded, room for the plain list of positions.
        lists: u64[3],
    }

    /// The scratch of all parts.
    struct ShapeScratch {
        /// Two [`Packing`]s for each part.
        packings: u64,
        /// A [`BatchTotal`] for each batch.
        batch_totals: u64,
        /// For each value, how far back its base lies.
        distances: u64,
        /// The scripts of each strip before they are joined, and their length.
        staged: u64,
        strip_lens: u64,
        /// Each part's joined scripts, or its symbols and then the bytes of its misfits.
        reshaped: u64,
        /// Where each block of edits starts, among the scripts and among the values.
        script_starts: u64,
        value_starts: u64,
        misfit_entries: u64,
        index_groups: u64,
    }
}

// The saved form is copied in whole vectors.
const _: () = assert!(size_of::<Packing>() == padded(size_of::<Packing>()));
