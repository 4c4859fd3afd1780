//! Turns bytes into codes and back, for tiles and for rows.

pub mod naive;

use crate::Corruption;
use crate::codebook::Codebook;
use crate::geometry::{ROW_PIECE_LEN, TILE_LEN};

/// Working memory for one encoding thread.
#[derive(Default)]
pub struct EncodeScratch {
    codes: Vec<u8>,
}

/// A table's look-up structures for encoding, shared by threads.
pub struct Encoder {
    book: Codebook,
}

impl Encoder {
    /// Prepares to encode under `book`.
    pub fn new(book: &Codebook) -> Self {
        Self { book: book.clone() }
    }

    /// Switches to `book` without allocating.
    pub fn load(&mut self, book: &Codebook) {
        self.book.clone_from(book);
    }

    /// Encodes one block's `input` to the start of `output`, tile after tile, and returns the total.
    ///
    /// A tile whose codes would not be shorter than its input is copied instead. `sizes` gets each
    /// tile's stored size. `output` must hold `BLOCK_LEN` bytes; what follows the total is junk.
    pub fn encode_tiles(
        &self,
        scratch: &mut EncodeScratch,
        input: &[u8],
        sizes: &mut [u16],
        output: &mut [u8],
    ) -> usize {
        let mut total = 0;
        for (tile, size) in input.chunks(TILE_LEN).zip(sizes) {
            scratch.codes.clear();
            naive::encode(&self.book, tile, &mut scratch.codes);
            let stored = if scratch.codes.len() < tile.len() { &scratch.codes } else { tile };
            output[total..][..stored.len()].copy_from_slice(stored);
            *size = stored.len() as u16;
            total += stored.len();
        }
        total
    }

    /// Appends the codes of the rows between consecutive `bounds`, which rise within `bytes`.
    ///
    /// Pushes the length of `codes` to `ends` after each row.
    pub fn encode_rows(
        &self,
        _scratch: &mut EncodeScratch,
        bytes: &[u8],
        bounds: &[usize],
        codes: &mut Vec<u8>,
        ends: &mut Vec<usize>,
    ) {
        for row in bounds.windows(2) {
            for piece in bytes[row[0]..row[1]].chunks(ROW_PIECE_LEN) {
                naive::encode(&self.book, piece, codes);
            }
            ends.push(codes.len());
        }
    }
}

/// A table prepared for decoding. Making one allocates nothing.
#[derive(Clone)]
pub struct Decoder {
    book: Codebook,
}

impl Decoder {
    /// Prepares to decode under `book`.
    pub fn new(book: &Codebook) -> Self {
        Self { book: book.clone() }
    }

    /// Fills `output` from one block's tiles, which lie end to end in `stored`.
    ///
    /// The caller has checked that there is one of `sizes` for each `tile_len` of `output`, that
    /// none exceeds its tile, and that they add up to `stored`. The error is the first bad tile's:
    /// what the naive decoder says of it, or else the wrong length.
    pub fn decode_tiles(
        &self,
        mut stored: &[u8],
        sizes: &[u16],
        tile_len: usize,
        output: &mut [u8],
    ) -> Result<(), Corruption> {
        for (tile, &size) in output.chunks_mut(tile_len).zip(sizes) {
            let codes;
            (codes, stored) = stored.split_at(size.into());
            let mut decoded = Vec::new();
            if codes.len() == tile.len() {
                decoded.extend(codes);
            } else {
                self.decode(codes, &mut decoded)?;
            }
            if decoded.len() != tile.len() {
                return Err(Corruption::DecodedLength);
            }
            tile.copy_from_slice(&decoded);
        }
        Ok(())
    }

    /// Appends the expansion of one string's `codes`, or nothing on an error.
    pub fn decode(&self, codes: &[u8], output: &mut Vec<u8>) -> Result<(), Corruption> {
        let start = output.len();
        naive::decode(&self.book, codes, output).inspect_err(|_| output.truncate(start))
    }

    /// Appends the rows whose codes lie between consecutive `bounds`, which rise within `codes`.
    ///
    /// Pushes the length of `output` to `ends` after each row. The error is the first bad row's.
    pub fn decode_rows(
        &self,
        codes: &[u8],
        bounds: &[usize],
        output: &mut Vec<u8>,
        ends: &mut Vec<usize>,
    ) -> Result<(), Corruption> {
        for row in bounds.windows(2) {
            self.decode(&codes[row[0]..row[1]], output)?;
            ends.push(output.len());
        }
        Ok(())
    }
}
