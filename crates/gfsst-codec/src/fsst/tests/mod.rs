//! Compares every path that this CPU supports with the naive codec.

mod faults;
mod properties;

use std::io::Write;

use super::{Decoder, EncodeScratch, Encoder, naive};
use crate::arch::Isa;
use crate::codebook::{Codebook, Symbol};
use crate::geometry::{BLOCK_LEN, BLOCK_TILES, ROW_PIECE_LEN, TILE_LEN};
use crate::{Corruption, Error};

/// Fills what a decoder must not touch.
const GUARD: u8 = 0xA5;

fn book_of(symbols: &[&[u8]]) -> Codebook {
    Codebook::from_symbols(symbols.iter().map(|bytes| Symbol::from_bytes(bytes).unwrap())).unwrap()
}

fn codes_of(book: &Codebook, input: &[u8]) -> Vec<u8> {
    let mut codes = Vec::new();
    input.chunks(ROW_PIECE_LEN).for_each(|piece| naive::encode(book, piece, &mut codes));
    codes
}

/// `rows` end to end after some other bytes, and their bounds.
fn joined(rows: &[Vec<u8>]) -> (Vec<u8>, Vec<usize>) {
    let mut bytes = b"\xFF\xFFa".to_vec();
    let mut bounds = vec![bytes.len()];
    for row in rows {
        bytes.extend(row);
        bounds.push(bytes.len());
    }
    (bytes, bounds)
}

/// The tiles of `input` as a block stores them.
fn stored_tiles(book: &Codebook, input: &[u8], tile_len: usize) -> Vec<Vec<u8>> {
    let store = |tile: &[u8]| {
        let mut codes = Vec::new();
        naive::encode(book, tile, &mut codes);
        if codes.len() < tile.len() { codes } else { tile.to_vec() }
    };
    input.chunks(tile_len).map(store).collect()
}

fn sizes_of(tiles: &[Vec<u8>]) -> Vec<u16> {
    tiles.iter().map(|tile| tile.len() as u16).collect()
}

/// The encoders and decoders of one table, on every path.
struct Paths {
    book: Codebook,
    paths: Vec<(Isa, Encoder, Decoder)>,
    scratch: EncodeScratch,
}

impl Paths {
    fn new(book: &Codebook) -> Self {
        let path = |isa| (isa, Encoder::with_isa(book, isa), Decoder::with_isa(book, isa));
        let paths = Isa::supported().map(path).collect();
        Self { book: book.clone(), paths, scratch: EncodeScratch::default() }
    }

    fn load(&mut self, book: &Codebook) {
        self.book = book.clone();
        for (isa, encoder, decoder) in &mut self.paths {
            encoder.load(book);
            if book.len().is_multiple_of(2) {
                *decoder = Decoder::with_isa(book, *isa);
            } else {
                decoder.load(book);
            }
        }
    }

    fn round_trip_tiles(&mut self, input: &[u8]) {
        let tiles = stored_tiles(&self.book, input, TILE_LEN);
        for (isa, encoder, _) in &self.paths {
            let (sizes, mut output) = (&mut [0; BLOCK_TILES][..tiles.len()], vec![0; BLOCK_LEN]);
            let len = encoder.encode_tiles(&mut self.scratch, input, sizes, &mut output);
            assert_eq!(sizes, sizes_of(&tiles), "{isa:?}");
            assert_eq!(output[..len], tiles.concat(), "{isa:?}");
        }
        assert_eq!(self.decode_tiles(&tiles, TILE_LEN, input.len()).as_deref(), Ok(input));
    }

    fn round_trip_rows(&mut self, rows: &[Vec<u8>]) {
        let encoded: Vec<_> = rows.iter().map(|row| codes_of(&self.book, row)).collect();
        let ((bytes, bounds), expected) = (joined(rows), joined(&encoded));
        for (isa, encoder, _) in &self.paths {
            let (mut codes, mut ends) = joined(&[]);
            encoder.encode_rows(&mut self.scratch, &bytes, &bounds, &mut codes, &mut ends).unwrap();
            assert_eq!((&codes, &ends), (&expected.0, &expected.1), "{isa:?}");
        }
        assert_eq!(self.decode_rows(&encoded).as_deref(), Ok(rows));
    }

    /// What the naive decoder makes of `tiles`, having checked that every path agrees.
    fn decode_tiles(
        &self,
        tiles: &[Vec<u8>],
        tile_len: usize,
        len: usize,
    ) -> Result<Vec<u8>, Corruption> {
        let expected = tiles.iter().try_fold(Vec::new(), |mut bytes, codes| {
            let end = len.min(bytes.len() + tile_len);
            if bytes.len() + codes.len() == end {
                bytes.extend(codes);
            } else {
                naive::decode(&self.book, codes, &mut bytes)?;
            }
            if bytes.len() == end { Ok(bytes) } else { Err(Corruption::DecodedLength) }
        });
        for (isa, _, decoder) in &self.paths {
            let mut buffer = vec![GUARD; len + 600];
            let (output, beyond) = buffer.split_at_mut(len);
            let result = decoder.decode_tiles(&tiles.concat(), &sizes_of(tiles), tile_len, output);
            assert_eq!(result.map(|()| output.to_vec()), expected, "{isa:?}");
            assert!(beyond.iter().all(|&byte| byte == GUARD), "{isa:?} wrote past the end");
        }
        expected
    }

    /// What the naive decoder makes of `rows`, having checked that every path agrees.
    fn decode_rows(&self, rows: &[Vec<u8>]) -> Result<Vec<Vec<u8>>, Corruption> {
        let mut good = Vec::new();
        let expected = rows.iter().try_for_each(|codes| {
            let mut row = Vec::new();
            naive::decode(&self.book, codes, &mut row).map(|()| good.push(row))
        });
        let ((codes, bounds), decoded) = (joined(rows), joined(&good));
        let verdict = expected.map_err(Error::InvalidCodes);
        for (isa, _, decoder) in &self.paths {
            // Exact room takes the careful path, and plenty the direct one.
            for room in [decoded.0.len(), 8 * codes.len() + 600] {
                let (mut output, mut ends) = joined(&[]);
                output.reserve_exact(room - output.len());
                let capacity = output.capacity();
                let result = decoder.decode_rows(&codes, &bounds, &mut output, &mut ends);
                assert_eq!(
                    (&result, &output, &ends),
                    (&verdict, &decoded.0, &decoded.1),
                    "{isa:?}"
                );
                assert!(result.is_err() || output.capacity() == capacity, "{isa:?} grew");

                output.truncate(decoded.1[0]);
                let result = rows.iter().try_for_each(|row| decoder.decode(row, &mut output));
                assert_eq!((&result, &output), (&verdict, &decoded.0), "{isa:?}");
            }
        }
        expected.map(|()| good)
    }
}

/// Says which paths this run covers. `GFSST_TEST_PATHS=avx512,avx2` fails it unless those are among them.
#[test]
fn the_run_says_which_cpu_paths_it_covers() {
    let covered: Vec<_> =
        Paths::new(&Codebook::EMPTY).paths.iter().map(|path| path.0.name()).collect();
    let missed: Vec<_> = Isa::NAMES.iter().filter(|name| !covered.contains(name)).collect();
    // Unlike `eprintln!`, this gets past the harness, which hides what passing tests print.
    let report = format!(
        "CPU paths covered: {covered:?}; not covered, as this CPU lacks them: {missed:?}\n"
    );
    std::io::stderr().write_all(report.as_bytes()).unwrap();

    assert!(covered.iter().all(|name| Isa::NAMES.contains(name)), "{covered:?}");
    let required = std::env::var("GFSST_TEST_PATHS").unwrap_or("portable".into());
    assert!(required.split(',').all(|name| covered.contains(&name)), "{required} must be covered");
}
