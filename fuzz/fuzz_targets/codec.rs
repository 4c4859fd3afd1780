//! Every encoder and decoder that this CPU can run agrees with the naive one, under any table.
//!
//! The input is three bytes of settings, some symbols, and a text that also serves as codes.

#![no_main]

use gfsst_codec::arch::Isa;
use gfsst_codec::codebook::{Codebook, Symbol};
use gfsst_codec::fsst::{Decoder, EncodeScratch, Encoder, naive};
use gfsst_codec::geometry::{BLOCK_LEN, ROW_PIECE_LEN, TILE_LEN};
use gfsst_codec::train::Trainer;
use gfsst_core::{Corruption, Error, Level};

/// What surrounds an output, since the sanitizer sees into neither assembly nor every intrinsic.
const CANARY: u8 = 0xA5;

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let Some((&[symbols, repeats, row_end], mut rest)) = input.split_first_chunk() else { return };
    let mut book = Codebook::EMPTY;
    for _ in 0..symbols {
        let len = rest.split_off_first().map_or(1, |len| usize::from(len % 8) + 1);
        rest.split_off(..len).and_then(Symbol::from_bytes).map(|symbol| book.push(symbol));
    }
    // The naive encoder tries every symbol at every place, so only small tables get a whole block.
    let most = if (1..=8).contains(&symbols) { BLOCK_LEN } else { 3 * TILE_LEN };
    let len = (rest.len() << repeats.trailing_ones()).min(most);
    let text: Vec<u8> = rest.iter().copied().cycle().take(len).collect();
    let ends = (0..len).filter(|&at| text[at] == row_end || text[at] == b'\n');
    let bounds: Vec<usize> = [0].into_iter().chain(ends).chain([len]).collect();
    if symbols == 0 {
        let (mut trainer, row) = (Trainer::default(), |row| &text[bounds[row]..bounds[row + 1]]);
        book = match row_end % 3 {
            0 => trainer.train_rows(bounds.len() - 1, row, Level::Default),
            1 => trainer.train(&text, len, Level::Default),
            _ => trainer.train(&text, len, Level::Fast),
        };
    }
    check_tiles(&book, &text);
    check_rows(&book, &text, &bounds);
});

fn check_tiles(book: &Codebook, text: &[u8]) {
    let stored_tile = |tile: &[u8]| {
        let mut codes = Vec::new();
        naive::encode(book, tile, &mut codes);
        if codes.len() < tile.len() { codes } else { tile.to_vec() }
    };
    let tiles: Vec<_> = text.chunks(TILE_LEN).map(stored_tile).collect();
    let (stored, sizes) = (tiles.concat(), Vec::from_iter(tiles.iter().map(|t| t.len() as u16)));
    for isa in Isa::supported() {
        let (mut output, mut found_sizes) = (vec![0; BLOCK_LEN], vec![0; sizes.len()]);
        let (encoder, scratch) = (Encoder::with_isa(book, isa), &mut EncodeScratch::default());
        let len = encoder.encode_tiles(scratch, text, &mut found_sizes, &mut output);
        assert_eq!((&output[..len], &found_sizes), (&stored[..], &sizes), "{isa:?}");
        assert_eq!(decode_tiles(book, isa, &stored, &sizes, text.len()).unwrap(), text, "{isa:?}");

        // The text as one tile's codes, with the room that they need, a little less and some more.
        let (codes, mut decoded) = (&text[..text.len().min(TILE_LEN / 4)], Vec::new());
        let verdict = naive::decode(book, codes, &mut decoded);
        for len in [decoded.len(), decoded.len().saturating_sub(1), decoded.len() + 9] {
            if !codes.is_empty() && (codes.len() + 1..=TILE_LEN).contains(&len) {
                let whole = (len == decoded.len()).then(|| decoded.clone());
                let expected = verdict.and(whole.ok_or(Corruption::DecodedLength));
                assert_eq!(decode_tiles(book, isa, codes, &[codes.len() as u16], len), expected);
            }
        }
    }
}

fn decode_tiles(
    book: &Codebook,
    isa: Isa,
    stored: &[u8],
    sizes: &[u16],
    len: usize,
) -> Result<Vec<u8>, Corruption> {
    let mut output = vec![CANARY; len + 256];
    let result =
        Decoder::with_isa(book, isa).decode_tiles(stored, sizes, TILE_LEN, &mut output[..len]);
    assert_eq!(output.split_off(len), [CANARY; 256], "{isa:?}");
    result.map(|()| output)
}

fn check_rows(book: &Codebook, text: &[u8], bounds: &[usize]) {
    let (mut codes, mut code_bounds) = (Vec::new(), vec![0]);
    let mut text_as_codes = Ok((Vec::new(), vec![0]));
    for row in bounds.windows(2).map(|row| &text[row[0]..row[1]]) {
        row.chunks(ROW_PIECE_LEN).for_each(|piece| naive::encode(book, piece, &mut codes));
        code_bounds.push(codes.len());
        text_as_codes = text_as_codes.and_then(|(mut decoded, mut ends)| {
            naive::decode(book, row, &mut decoded).map_err(Error::InvalidCodes)?;
            ends.push(decoded.len());
            Ok((decoded, ends))
        });
    }
    for isa in Isa::supported() {
        let (mut found, mut ends) = (Vec::new(), vec![0]);
        let (encoder, scratch) = (Encoder::with_isa(book, isa), &mut EncodeScratch::default());
        encoder.encode_rows(scratch, text, bounds, &mut found, &mut ends).unwrap();
        assert_eq!((&found, &ends), (&codes, &code_bounds), "{isa:?}");

        let decode = |codes, bounds| {
            let (mut decoded, mut ends) = (Vec::new(), vec![0]);
            Decoder::with_isa(book, isa).decode_rows(codes, bounds, &mut decoded, &mut ends)?;
            Ok::<_, Error>((decoded, ends))
        };
        assert_eq!(decode(&codes, &code_bounds), Ok((text.to_vec(), bounds.to_vec())), "{isa:?}");
        assert_eq!(decode(text, bounds), text_as_codes, "{isa:?}");
    }
}
