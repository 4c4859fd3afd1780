//! What the other gfsst crates build on. Not part of the API: it changes without notice.

use crate::SymbolTable;
pub use crate::codebook::*;
pub use crate::codec::{Decoder, EncodeScratch, Encoder, Isa, naive};
pub use crate::compress::engine::CompressEngine;
pub use crate::compress::parts as compressor_parts;
pub use crate::compress::plan::{HostPlanner, Recipe};
pub use crate::decompress::engine::{RunDecoder, decode_runs};
pub use crate::decompress::{
    block_runs, decode_with, decompressor_pool, exact_output, settings as decode_settings,
};
pub use crate::frame::*;
pub use crate::geometry::*;
pub use crate::memory::{write_to_vec, zeroed, zeroed_items};
pub use crate::pool::{Pool, lock};
pub use crate::range::load_every_table;
pub use crate::stats::Stopwatch;
pub use crate::train::{CHUNK_LEN, Trainer, probe_ranges, sample_ranges};

/// The symbols of `table`.
pub fn codebook_of(table: &SymbolTable) -> &Codebook {
    table.codebook()
}

/// The table with the symbols of `book`.
pub fn table_of(book: Codebook) -> SymbolTable {
    SymbolTable::from_codebook(book)
}

/// Whether `options` verify block checksums.
pub fn verifies_blocks(options: &crate::DecompressOptions) -> bool {
    options.block_checksums
}
