//! The sizes in which our writers cut their input.

/// Base-two logarithm of [`TILE_LEN`]. Readers take other values from the header.
pub const TILE_LOG: u8 = 11;
/// Input bytes in a tile. No symbol crosses a tile's edge.
pub const TILE_LEN: usize = 1 << TILE_LOG;
/// Tiles in a block, whatever their size.
pub const BLOCK_TILES: usize = 32;
/// Input bytes in a block.
pub const BLOCK_LEN: usize = TILE_LEN * BLOCK_TILES;
/// The most input bytes in a segment.
pub const MAX_SEGMENT_LEN: usize = 256 << 20;
/// No segment made by a cut is shorter, which keeps incompressible input within 0.2%.
pub const MIN_CUT_LEN: usize = 2 * BLOCK_LEN;
/// Records and blocks start at multiples of this.
pub const ALIGNMENT: usize = 16;
/// A row is parsed in pieces of this length, counted from its start, so that lanes can share it.
pub const ROW_PIECE_LEN: usize = 2048;

/// `len` rounded up to the format's alignment.
#[inline]
pub const fn padded(len: usize) -> usize {
    len.next_multiple_of(ALIGNMENT)
}

/// The stored size of a block of `raw_len` bytes whose tiles are all raw: the most it can be.
#[inline]
pub const fn max_block_len(raw_len: usize, tile_log: u8) -> usize {
    padded(2 * raw_len.div_ceil(1 << tile_log) + raw_len)
}
