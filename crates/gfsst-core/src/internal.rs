//! What the other gfsst crates build on. Not part of the API: it changes without notice.
//!
//! Each module is a layer, and stands only on those listed before it.

/// Symbols by their codes. `gfsst-gpu` lays out its tables from them.
pub mod symbols {
    use crate::SymbolTable;
    pub use crate::codebook::{
        Codebook, ESCAPE, HASH_MULTIPLIER, HASH_SLOTS, MAX_SYMBOL_LEN, MAX_SYMBOLS, Symbol,
        hash_slot,
    };

    /// The symbols of `table`.
    pub fn codebook_of(table: &SymbolTable) -> &Codebook {
        table.codebook()
    }

    /// The table with the symbols of `book`.
    pub fn table_of(book: Codebook) -> SymbolTable {
        SymbolTable::from_codebook(book)
    }
}

/// The bare encoders and decoders. Benchmarks time them, and tests hold kernels to them.
pub mod codec {
    pub use crate::codec::{Decoder, EncodeScratch, Encoder, Isa, naive, planes, vectorised};

    /// The decoder that `table` holds.
    pub fn decoder_of(table: &crate::SymbolTable) -> &Decoder {
        table.decoder()
    }
}

/// Cuts, samples and training. `gfsst-gpu` uses them to choose the tables that the CPU does.
pub mod train {
    pub use crate::train::{
        CHUNK_LEN, Effort, HostPlanner, RowChunk, Trainer, constants, may_cut, piece_len,
        probe_ranges, sample_ranges,
    };
}

/// Wide tables on batches of rows. `gfsst-strings` encodes and decodes its values with them.
pub mod wide {
    pub use crate::wide::{
        ByteCell, NaiveWide, Parse, SLOT_LEN, Sample, Sampler, SlotOrder, WideDecoder, WideEncoder,
        codec_with_isa, decoder_of, encoder_of, sampled_len, train_wide,
    };
}

/// The records and sizes of the frame format. `gfsst-gpu` and `gfsst-pipeline` write and check
/// frames with them.
pub mod format {
    pub use crate::decompress::{block_runs, exact_output};
    pub use crate::frame::{
        Block, BlockEntry, BlockRun, DIRECTORY_ENTRY_LEN, EMPTY_TABLE_LEN, FrameBuilder,
        HEADER_LEN, Header, Kind, MAGIC, MAX_INDEX_ENTRIES, MAX_TABLE_LEN, Output, Record, Scanner,
        Segment, Sequence, VERSION, check_body, check_capacity, directory_len, raw_segment_len,
        read_table, records, table_len, write_table,
    };
    pub use crate::geometry::{
        ALIGNMENT, BLOCK_LEN, BLOCK_TILES, MAX_SEGMENT_LEN, MIN_CUT_LEN, ROW_PIECE_LEN, TILE_LEN,
        TILE_LOG, padded,
    };
}

/// Tests of rows in any codec, and the words of bits that they work on. `gfsst-strings` runs its
/// queries with them.
pub mod filter {
    pub use crate::filter::{
        Alphabet, Batch, Batches, Filter, Fold, Plain, Prepared, Scratch, Token,
        continues_character, like_tokens,
    };

    /// Sets of bits in 64-bit words.
    pub mod bits {
        pub use crate::bits::{all_places, count, deposit, ones, pack, places, unpack, zeros};
    }
}

/// A column's offsets, validity, filters and saved form, for any codec. `gfsst-cli` lists saved
/// columns with it, and `gfsst-strings` uses FSST as its codec.
pub mod container {
    pub use crate::container::{
        BATCH_ROWS, Container, RowCodec, SavedOutline, bitmap_of, check_fits, words_of,
    };
}

/// Checked options, the plan, threads, clocks and allocation that can fail: what the contexts of
/// `gfsst-gpu` and `gfsst-pipeline` are made of.
pub mod context {
    pub use crate::compress::plan::{Plan, PlannedSegment, Recipe};
    pub use crate::memory::{
        append, concat, or_panic, refused, reserve, resize, write_to_vec, zeroed, zeroed_items,
    };
    pub use crate::pool::{Pool, lock};
    pub use crate::prefetch::prefetch;
    pub use crate::stats::Stopwatch;

    /// Whether `options` verify block checksums.
    pub fn verifies_blocks(options: &crate::DecompressOptions) -> bool {
        options.block_checksums
    }

    /// The GPU that `options` choose.
    pub fn compress_device(options: &crate::CompressOptions) -> usize {
        options.device
    }

    /// The GPU that `options` choose.
    pub fn decompress_device(options: &crate::DecompressOptions) -> usize {
        options.device
    }
}

/// The rules for writing to a named file, which the command, `Strings::save` and the bindings share.
pub mod output {
    pub use crate::output::{OutputFile, OutputOptions, open_descriptor, replace_file};
}

/// Parts of the CPU's calls. `gfsst-pipeline` builds streams of them, and benchmarks time them.
pub mod cpu {
    pub use crate::compress::parts as compressor_parts;
    pub use crate::decompress::{decode_with, decompressor_pool};
    pub use crate::range::{load_every_table, with_blocks};
}
