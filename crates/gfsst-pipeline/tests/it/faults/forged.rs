//! Files with right checksums that our writer did not make: valid ones, and ones that lie.

use fastrand::Rng;
use gfsst_pipeline::{Corruption, Error, RangeReader, SymbolTable};
use gfsst_testkit::{
    Example, Index, Item, Segment, forge, mutate, reseal_frames, reseal_header, split_records,
    text, unusual_files,
};

use super::Readers;
use crate::samples::{frame, segments_of};

const SYMBOLS: [&[u8]; 3] = [b"a", b"bc", b"01234567"];
/// The code of the eight-byte symbol.
const LONG: u8 = 2;
const ESCAPE: u8 = 255;

/// A frame of one segment under [`SYMBOLS`], in tiles of 256 bytes unless there is only one.
fn frame_of(tiles: Vec<Vec<u8>>, raw_len: usize) -> Vec<u8> {
    let (tile_log, symbols) = (if tiles.len() > 1 { 8 } else { 11 }, SYMBOLS.map(Vec::from).into());
    forge(&[Item::Data(Segment { tile_log, symbols, raw_len, tiles })])
}

fn cause(readers: &mut Readers, file: &[u8]) -> Corruption {
    match readers.read(file).map(drop) {
        Err(Error::Corrupt { cause, .. }) => cause,
        other => panic!("expected corruption, found {other:?}"),
    }
}

#[test]
fn valid_frames_that_we_never_write_decode() {
    let mut readers = Readers::new(1);
    for Example { name, file, decoded } in unusual_files() {
        println!("{name}");
        readers.accept(&file, &decoded);
    }
}

#[test]
fn mutations_with_right_checksums_are_judged_as_the_specification_says() {
    let Example { file: forged, .. } = Example::small();
    let files = [
        frame(&text(1, 2100), &segments_of(1024)),
        frame_of(vec![vec![LONG; 9]], 72).repeat(2),
        forged,
    ];
    let (mut readers, mut rng) = (Readers::new(20), Rng::with_seed(1));
    let (mut accepted, mut causes) = (0, Vec::new());
    for case in 0..12_000 {
        let mut file = files[case % files.len()].clone();
        mutate(&mut rng, &mut file);
        reseal_frames(&mut file, if rng.u8(..4) == 0 { Index::Keep } else { Index::Rebuild });
        match readers.read(&file) {
            Ok(decoded) => {
                readers.accept(&file, &decoded);
                accepted += 1;
            }
            Err(error) => {
                if let Error::Corrupt { cause, .. } = error {
                    causes.push(cause);
                }
                // A range may decode to anything now, but only within its buffer.
                drop(RangeReader::open(&file[..]).map(|reader| readers.ranges(&reader)));
            }
        }
    }
    // Resealing must let mutations reach every layer.
    use Corruption::{
        DanglingEscape, DecodedLength, Header, Offsets, Padding, Sequence, Table, TileSizes,
    };
    assert!(accepted > 500, "{accepted}");
    for cause in
        [Header, Sequence, Table, Offsets, TileSizes, Padding, DanglingEscape, DecodedLength]
    {
        assert!(causes.contains(&cause), "{cause:?}");
    }
}

#[test]
fn a_tail_is_neither_dropped_nor_overrun() {
    let mut readers = Readers::new(12);
    for (long, short, after) in (0..5 * 9 * 41).map(|case| (case % 5, case / 5 % 9, case / 45)) {
        // The first code keeps the tile shorter than its input, as one with codes must be.
        let codes = [vec![LONG; 1 + long], vec![0; short], vec![ESCAPE, b'!'], vec![0; after]];
        let decoded =
            [SYMBOLS[2].repeat(1 + long), vec![b'a'; short], vec![b'!'], vec![b'a'; after]];
        let decoded = decoded.concat();
        readers.accept(&frame_of(vec![codes.concat()], decoded.len()), &decoded);
    }
}

#[test]
fn an_unknown_code_is_an_error_at_any_position() {
    let mut readers = Readers::new(3);
    for (position, code) in (0..130).flat_map(|position| [3, 200, 254].map(|code| (position, code)))
    {
        let mut codes = vec![1; 130];
        codes[position] = code;
        // Whether the code is taken for no bytes or for two, the length must not hide it.
        let file = frame_of(vec![codes], 258 + 2 * (position % 2));
        assert_eq!(cause(&mut readers, &file), Corruption::UnknownCode(code));
    }
}

#[test]
fn a_tile_may_not_end_after_an_escape_marker() {
    let mut readers = Readers::new(1);
    let whole = vec![LONG; 32];
    for place in [0, 1, 31, 32, 33] {
        let with_ending = |ending: &[u8]| {
            let mut tiles = vec![whole.clone(); 34];
            tiles[place] = [&[LONG; 31][..], &[0; 7], ending].concat();
            frame_of(tiles, 34 * 256)
        };
        assert_eq!(cause(&mut readers, &with_ending(&[ESCAPE])), Corruption::DanglingEscape);
        assert_eq!(cause(&mut readers, &with_ending(&[ESCAPE; 3])), Corruption::DanglingEscape);
        assert_eq!(readers.read(&with_ending(&[ESCAPE; 2])).unwrap()[place * 256 + 255], 0xFF);
    }
}

#[test]
fn a_tile_must_decode_to_its_own_length() {
    let mut readers = Readers::new(1);
    let whole = vec![LONG; 32];
    let (short, long) = ([&[LONG; 31][..], &[0; 7]].concat(), [&whole[..], &[0]].concat());
    for place in [0, 31, 33] {
        for wrong in [short.clone(), long.clone(), vec![LONG; 20], vec![LONG; 255]] {
            let mut tiles = vec![whole.clone(); 34];
            tiles[place] = wrong;
            assert_eq!(cause(&mut readers, &frame_of(tiles, 34 * 256)), Corruption::DecodedLength);
        }
    }
    // Two wrongs that add up are still wrong.
    assert_eq!(cause(&mut readers, &frame_of(vec![short, long], 512)), Corruption::DecodedLength);
    for wrong in [Vec::new(), vec![0; 257]] {
        let file = frame_of(vec![wrong, vec![1; 128]], 512);
        assert_eq!(cause(&mut readers, &file), Corruption::TileSizes);
    }
}

#[test]
fn stored_lengths_and_offsets_are_not_trusted() {
    const TILE_LOG: usize = 6;
    const RAW_LEN: usize = 12;
    const TABLE: usize = 32;
    const DIRECTORY: usize = TABLE + 32;
    const BLOCK_LEN: u32 = 32 * (2 + 32);
    let valid = frame_of(vec![vec![LONG; 32]; 96], 96 * 256);
    let word = |value: u32| value.to_le_bytes().to_vec();
    let mut readers = Readers::new(1);
    for (at, bytes, expected) in [
        (TILE_LOG, vec![7], Corruption::Header),
        (TILE_LOG, vec![16], Corruption::Header),
        (TILE_LOG, vec![255], Corruption::Header),
        (RAW_LEN, word(0), Corruption::Header),
        (RAW_LEN, word(1 << 28), Corruption::Header),
        (RAW_LEN, word(u32::MAX), Corruption::Header),
        (RAW_LEN, word(96 * 256 - 1), Corruption::DecodedLength),
        (TABLE, vec![255], Corruption::Table),
        (TABLE, vec![255; 8], Corruption::Table),
        (DIRECTORY - 1, vec![1], Corruption::Padding),
        (DIRECTORY, word(0), Corruption::Offsets),
        (DIRECTORY, word(BLOCK_LEN + 1), Corruption::Offsets),
        (DIRECTORY, word(BLOCK_LEN + 16), Corruption::TileSizes),
        (DIRECTORY + 8, word(BLOCK_LEN - 16), Corruption::Offsets),
        (DIRECTORY + 16, word(3 * BLOCK_LEN + 16), Corruption::Offsets),
        (DIRECTORY + 16, word(u32::MAX - 15), Corruption::Offsets),
        (DIRECTORY + 32, vec![255; 64], Corruption::TileSizes),
    ] {
        let mut file = valid.clone();
        file[at..][..bytes.len()].copy_from_slice(&bytes);
        reseal_frames(&mut file, Index::Rebuild);
        assert_eq!(cause(&mut readers, &file), expected, "{bytes:?} at {at}");
    }
}

#[test]
fn an_index_may_not_list_too_many_records() {
    let file = forge(&vec![Item::Other(128, Vec::new()); 32_769]);
    assert_eq!(cause(&mut Readers::new(1), &file), Corruption::Sequence);
}

#[test]
fn a_newer_version_or_kind_is_unsupported_and_not_corrupt() {
    let mut readers = Readers::new(1);
    let mut assert_refused = |file: &[u8], expected: Error| {
        assert_eq!(readers.read(file).unwrap_err(), expected);
        assert_eq!(RangeReader::open(file).and_then(|reader| reader.verify()), Err(expected));
    };
    let Example { file: valid, .. } = Example::small();
    let mut start = 0;
    for record in split_records(&valid) {
        let offset = start as u64;
        for (at, value, expected) in [
            (4, 0, Error::UnsupportedVersion { offset, version: 0 }),
            (4, 2, Error::UnsupportedVersion { offset, version: 2 }),
            (5, 0, Error::UnsupportedRecord { offset, kind: 0 }),
            (5, 127, Error::UnsupportedRecord { offset, kind: 127 }),
        ] {
            let mut file = valid.clone();
            file[start + at] = value;
            reseal_header(&mut file[start..]);
            assert_refused(&file, expected);
        }
        start += record.len();
    }
    let indexed = forge(&[Item::Other(7, vec![1; 16])]);
    assert_refused(&indexed, Error::UnsupportedRecord { offset: 0, kind: 7 });
    let table = SymbolTable::from_symbols(SYMBOLS).unwrap().to_bytes();
    assert_refused(&table, Error::UnsupportedRecord { offset: 0, kind: 5 });
}
