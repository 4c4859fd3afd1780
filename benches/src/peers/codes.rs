//! The operations `train`, `encode` and `decode`: one table, one thread, and no frame.

use anyhow::{Result, anyhow};
use gfsst_codec::codebook::Codebook;
use gfsst_codec::fsst::{Decoder, EncodeScratch, Encoder};
use gfsst_codec::geometry::{BLOCK_LEN, BLOCK_TILES, MAX_SEGMENT_LEN, TILE_LEN};
use gfsst_codec::train::HostPlanner;
use gfsst_core::Level;

use super::Settings;
use crate::data::Dataset;
use crate::harness::{Contender, ensure_same};

/// Both tables are charged as libfsst exports them: this, and the symbols' bytes.
pub(super) const TABLE_HEADER_LEN: usize = 17;
/// fsst-rs interleaves the strings of a bulk call, so it gets its input in pieces.
const PIECE_LEN: usize = 4096;

/// An FSST codec on one input. Each step uses what the one before it made.
pub trait Codes {
    /// Trains a table and builds the encoder's look-up structures.
    fn train(&mut self);
    /// Returns the size of the codes and the table.
    fn encode(&mut self) -> usize;
    /// Returns the decoded input.
    fn decode(&mut self) -> Result<&[u8]>;
}

pub(super) fn contenders<'a>(data: &'a Dataset, settings: &Settings) -> Result<Vec<Contender<'a>>> {
    let input = data.bytes();
    let ours = |&level| contender("gfsst-cpu", input, Gfsst::new(input, level)).with_level(level);
    let theirs = contender("fsst-rs", input, FsstRs::new(input));
    Ok(settings.levels.iter().map(ours).chain([theirs]).collect())
}

fn contender<'a>(name: &str, input: &'a [u8], mut codec: impl Codes + 'a) -> Contender<'a> {
    Contender::new(name, move |round| {
        round.time("train", input.len(), || codec.train());
        let size = round.time("encode", input.len(), || codec.encode());
        round.set_ratio(input.len(), size);
        let output = round.time("decode", input.len(), || codec.decode())?;
        round.check(|| ensure_same(input, output))
    })
}

/// gfsst's tile codec, which validates all that it decodes.
pub struct Gfsst<'a> {
    input: &'a [u8],
    level: Level,
    planner: HostPlanner,
    book: Codebook,
    encoder: Encoder,
    scratch: EncodeScratch,
    sizes: Vec<u16>,
    codes: Vec<u8>,
    output: Vec<u8>,
}

impl<'a> Gfsst<'a> {
    /// Makes the buffers for `input`.
    pub fn new(input: &'a [u8], level: Level) -> Self {
        Self {
            input,
            level,
            planner: HostPlanner::default(),
            book: Codebook::EMPTY,
            encoder: Encoder::new(&Codebook::EMPTY),
            scratch: EncodeScratch::default(),
            sizes: vec![0; input.len().div_ceil(TILE_LEN)],
            codes: vec![0; input.len() + BLOCK_LEN],
            output: vec![0; input.len()],
        }
    }
}

impl Codes for Gfsst<'_> {
    fn train(&mut self) {
        let segment = &self.input[..self.input.len().min(MAX_SEGMENT_LEN)];
        self.book = self.planner.train(segment, self.level);
        self.encoder.load(&self.book);
    }

    fn encode(&mut self) -> usize {
        let mut end = 0;
        for (block, sizes) in self.input.chunks(BLOCK_LEN).zip(self.sizes.chunks_mut(BLOCK_TILES)) {
            end +=
                self.encoder.encode_tiles(&mut self.scratch, block, sizes, &mut self.codes[end..]);
        }
        end + TABLE_HEADER_LEN + self.book.symbols().map(|symbol| symbol.len()).sum::<usize>()
    }

    fn decode(&mut self) -> Result<&[u8]> {
        let decoder = Decoder::new(&self.book);
        let mut rest = &self.codes[..];
        for (block, sizes) in self.output.chunks_mut(BLOCK_LEN).zip(self.sizes.chunks(BLOCK_TILES))
        {
            let stored;
            (stored, rest) = rest.split_at(sizes.iter().copied().map(usize::from).sum());
            decoder.decode_tiles(stored, sizes, TILE_LEN, block).map_err(|why| anyhow!("{why}"))?;
        }
        Ok(&self.output)
    }
}

/// fsst-rs through its bulk call, decoding everything in one call that validates nothing.
pub struct FsstRs<'a> {
    pieces: Vec<&'a [u8]>,
    compressor: fsst::Compressor,
    codes: Vec<u8>,
    ends: Vec<u64>,
    output: Vec<u8>,
}

impl<'a> FsstRs<'a> {
    /// Makes the buffers for `input`.
    pub fn new(input: &'a [u8]) -> Self {
        Self {
            pieces: input.chunks(PIECE_LEN).collect(),
            compressor: fsst::CompressorBuilder::new().build(),
            codes: Vec::new(),
            ends: Vec::new(),
            output: Vec::with_capacity(input.len() + 8),
        }
    }
}

impl Codes for FsstRs<'_> {
    fn train(&mut self) {
        self.compressor = fsst::Compressor::train(&self.pieces);
    }

    fn encode(&mut self) -> usize {
        const LANES: usize = fsst::Compressor::DEFAULT_BULK_LANES;
        self.codes.clear();
        self.ends.clear();
        self.compressor.compress_bulk_into::<LANES>(&self.pieces, &mut self.codes, &mut self.ends);
        let symbol_bytes = self.compressor.symbol_lengths().iter().copied().map(usize::from);
        self.codes.len() + TABLE_HEADER_LEN + symbol_bytes.sum::<usize>()
    }

    fn decode(&mut self) -> Result<&[u8]> {
        self.output.clear();
        let room = self.output.spare_capacity_mut();
        let len = self.compressor.decompressor().decompress_into(&self.codes, room);
        // SAFETY: `decompress_into` has written the first `len` bytes.
        unsafe { self.output.set_len(len) };
        Ok(&self.output)
    }
}
