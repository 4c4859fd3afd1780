//! Writes frames from their parts, with right checksums whether or not the parts make sense.

use crc32c::crc32c;
use fastrand::Rng;

use crate::record::{BLOCK_TILES, DATA, END, ESCAPE, Header, Ledger, MORE, padded};

/// The contents of a `DATA` record.
#[derive(Clone, Debug)]
pub struct Segment {
    /// Base-two logarithm of the tile length.
    pub tile_log: u8,
    /// The symbols in code order, which is shortest first.
    pub symbols: Vec<Vec<u8>>,
    /// The decoded length that the header gives.
    pub raw_len: usize,
    /// The stored bytes of each tile.
    pub tiles: Vec<Vec<u8>>,
}

impl Segment {
    /// Encodes `data` by a parse that is mostly greedy, but takes any valid step now and then.
    pub fn encode(rng: &mut Rng, mut symbols: Vec<Vec<u8>>, tile_log: u8, data: &[u8]) -> Self {
        symbols.sort_by_key(Vec::len);
        let mut starting_with = vec![Vec::new(); 256];
        for (code, symbol) in symbols.iter().enumerate() {
            starting_with[usize::from(symbol[0])].push((code as u8, symbol));
        }
        let mut encode_tile = |tile: &[u8]| {
            let (mut rest, mut codes) = (tile, Vec::new());
            while let Some(&first) = rest.first() {
                let candidates = starting_with[usize::from(first)].iter().rev();
                let mut matches = candidates.filter(|(_, symbol)| rest.starts_with(symbol));
                let step = matches.nth(if rng.u8(..8) == 0 { rng.usize(..4) } else { 0 });
                codes.extend(step.map_or(vec![ESCAPE, first], |&(code, _)| vec![code]));
                rest = &rest[step.map_or(1, |(_, symbol)| symbol.len())..];
            }
            if codes.len() < tile.len() && rng.u8(..16) > 0 { codes } else { tile.to_vec() }
        };
        let tiles = data.chunks(1 << tile_log).map(&mut encode_tile).collect();
        Self { tile_log, symbols, raw_len: data.len(), tiles }
    }

    fn to_record(&self) -> (Header, Vec<u8>) {
        let pad = |bytes: &mut Vec<u8>| bytes.resize(padded(bytes.len()), 0);
        let count = |len| self.symbols.iter().filter(|symbol| symbol.len() == len).count() as u8;
        let mut meta: Vec<u8> = (1..=8).map(count).chain(self.symbols.concat()).collect();
        pad(&mut meta);
        let mut blocks = Vec::new();
        for tiles in self.tiles.chunks(BLOCK_TILES) {
            let start = blocks.len();
            blocks.extend(tiles.iter().flat_map(|tile| (tile.len() as u16).to_le_bytes()));
            blocks.extend(tiles.concat());
            pad(&mut blocks);
            meta.extend((blocks.len() as u32).to_le_bytes());
            meta.extend(crc32c(&blocks[start..]).to_le_bytes());
        }
        pad(&mut meta);
        let (tile_log, raw_len, meta_crc) = (self.tile_log, self.raw_len, crc32c(&meta));
        let header = Header { kind: DATA, tile_log, raw_len, meta_crc, ..Header::default() };
        (header, [meta, blocks].concat())
    }
}

/// A part of a frame.
#[derive(Clone, Debug)]
pub enum Item {
    /// A segment.
    Data(Segment),
    /// A record of this kind and body, which is padded. Kinds from 128 are skippable.
    Other(u8, Vec<u8>),
    /// An index of the items since the last one, and a `MORE`.
    More,
}

/// The frame of `items`, closed by an index and an `END`.
pub fn forge(items: &[Item]) -> Vec<u8> {
    let (mut frame, mut ledger) = (Vec::new(), Ledger::default());
    for item in items {
        let (header, body) = match item {
            Item::Data(segment) => segment.to_record(),
            Item::Other(kind, body) => {
                let mut body = body.clone();
                body.resize(padded(body.len()), 0);
                (Header { kind: *kind, meta_crc: crc32c(&body), ..Header::default() }, body)
            }
            Item::More => {
                frame.extend(ledger.close(MORE));
                continue;
            }
        };
        let header = Header { body_len: body.len(), raw_pos: ledger.raw_pos, ..header }.to_bytes();
        ledger.add(&header);
        frame.extend(header.into_iter().chain(body));
    }
    frame.extend(ledger.close(END));
    frame
}
