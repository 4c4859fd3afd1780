//! One stored block: a size per tile, the tiles, then padding.
//!
//! The block of a `NAMED` record is *bare*: it lacks the last size, and the padding.

use super::header::HEADER_LEN;
use super::named::{self, Label};
use super::segment::BlockEntry;
use crate::fsst::{Decoder, EncodeScratch, Encoder};
use crate::geometry::{BLOCK_LEN, BLOCK_TILES, TILE_LEN, TILE_LOG, max_block_len, padded};
use crate::{Corruption, Result};

/// The room that [`write_block`] or [`write_named_record`] needs, whatever its input.
pub const BLOCK_ROOM: usize = HEADER_LEN + max_block_len(BLOCK_LEN, TILE_LOG);

/// Stores `input` as one block at the start of `output`, and returns the length.
///
/// With no encoder every tile is raw.
pub fn write_block(
    encoder: Option<&Encoder>,
    scratch: &mut EncodeScratch,
    input: &[u8],
    output: &mut [u8],
) -> usize {
    let len = write_tiles(encoder, scratch, input, 2 * input.len().div_ceil(TILE_LEN), output);
    output[len..padded(len)].fill(0);
    padded(len)
}

/// As [`write_block`], but as a whole `NAMED` record.
pub fn write_named_record(
    label: Label,
    encoder: Option<&Encoder>,
    scratch: &mut EncodeScratch,
    input: &[u8],
    output: &mut [u8],
) -> usize {
    let (header, body) = output.split_at_mut(HEADER_LEN);
    let len = write_tiles(encoder, scratch, input, named::sizes_len(input.len()), body);
    let crc = crc32c::crc32c(&body[..len]);
    header.copy_from_slice(&label.header(input.len(), len, crc).to_bytes());
    HEADER_LEN + len
}

/// Writes as many tile sizes as take `sizes_len` bytes, and then the tiles. Returns the length.
fn write_tiles(
    encoder: Option<&Encoder>,
    scratch: &mut EncodeScratch,
    input: &[u8],
    sizes_len: usize,
    output: &mut [u8],
) -> usize {
    let sizes = &mut [0; BLOCK_TILES][..input.len().div_ceil(TILE_LEN)];
    let (stored_sizes, tiles) = output.split_at_mut(sizes_len);
    let tiles_len = match encoder {
        Some(encoder) => encoder.encode_tiles(scratch, input, sizes, tiles),
        None => {
            for (size, tile) in sizes.iter_mut().zip(input.chunks(TILE_LEN)) {
                *size = tile.len() as u16;
            }
            tiles[..input.len()].copy_from_slice(input);
            input.len()
        }
    };
    for (stored, size) in stored_sizes.as_chunks_mut().0.iter_mut().zip(&*sizes) {
        *stored = size.to_le_bytes();
    }
    sizes_len + tiles_len
}

/// A block whose tile sizes and padding have been checked.
pub struct Block<'a> {
    entry: BlockEntry,
    sizes: [u16; BLOCK_TILES],
    tiles: &'a [u8],
}

impl<'a> Block<'a> {
    /// Checks `stored`, which is exactly the block that `entry` describes.
    pub fn parse(entry: BlockEntry, stored: &'a [u8], verify_checksum: bool) -> Result<Self> {
        if verify_checksum && crc32c::crc32c(stored) != entry.crc {
            return Err(Corruption::BlockChecksum.at(entry.offset));
        }
        let bad_sizes = || Corruption::TileSizes.at(entry.offset);
        let (raw_len, tile_len) = (entry.raw.len(), 1 << entry.tile_log);
        let count = (raw_len + tile_len - 1) >> entry.tile_log;
        let sizes_len = 2 * (count - usize::from(entry.is_bare));
        let (stored_sizes, rest) = stored.split_at_checked(sizes_len).ok_or_else(bad_sizes)?;
        let mut sizes = [0; BLOCK_TILES];
        let mut tiles_len = 0;
        for (tile, checked) in sizes[..count].iter_mut().enumerate() {
            let size = match stored_sizes.as_chunks().0.get(tile) {
                Some(&size) => u16::from_le_bytes(size).into(),
                None => rest.len().saturating_sub(tiles_len),
            };
            if size == 0 || size > tile_len.min(raw_len - tile * tile_len) {
                return Err(bad_sizes());
            }
            *checked = size as u16;
            tiles_len += size;
        }
        if !entry.is_bare && padded(sizes_len + tiles_len) != stored.len() {
            return Err(bad_sizes());
        }
        let (tiles, padding) = rest.split_at(tiles_len);
        if padding.iter().any(|&byte| byte != 0) {
            return Err(Corruption::Padding.at(entry.offset));
        }
        Ok(Self { entry, sizes, tiles })
    }

    /// Fills `output` with the tiles from `first_tile` on. It ends where a tile of the block does.
    pub fn decode(&self, decoder: &Decoder, first_tile: usize, output: &mut [u8]) -> Result<()> {
        let tile_len = 1 << self.entry.tile_log;
        let sizes = &self.sizes[first_tile..][..output.len().div_ceil(tile_len)];
        let total = |sizes: &[u16]| sizes.iter().map(|&size| usize::from(size)).sum::<usize>();
        let stored = &self.tiles[total(&self.sizes[..first_tile])..][..total(sizes)];
        let decoded = decoder.decode_tiles(stored, sizes, tile_len, output);
        decoded.map_err(|cause| cause.at(self.entry.offset))
    }
}
