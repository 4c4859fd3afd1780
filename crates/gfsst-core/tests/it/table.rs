//! Symbol tables: building, saving, and exchange with libfsst and fsst-rs.

use gfsst_codec::fsst::naive;
use gfsst_codec::table::codebook_of;
use gfsst_core::{Corruption, Error, Level, SymbolTable};

use crate::rows::{Fixture, LIBFSST_FIXTURES, random_table, reseal};

fn encode(table: &SymbolTable, input: &[u8]) -> Vec<u8> {
    let mut codes = Vec::new();
    table.encode(input, &mut codes);
    codes
}

fn decode(table: &SymbolTable, codes: &[u8]) -> Result<Vec<u8>, Error> {
    let mut output = Vec::new();
    table.decode(codes, &mut output).map(|()| output)
}

#[test]
fn symbols_keep_their_order() {
    let symbols: [&[u8]; 5] = [b"12345678", b"a", b"\0\0", b"a", b"\xFFxy"];
    let table = SymbolTable::from_symbols(symbols).unwrap();
    assert_eq!((table.len(), table.is_empty()), (5, false));
    assert!(table.symbols().eq(symbols));
    assert_eq!(encode(&table, b"a\xFFxy\0\0\0"), [1, 4, 2, 255, 0]);
    let (mut words, lengths) = table.to_words();
    assert_eq!((words[4], &lengths[..]), (0x79_78_FF, &[8, 1, 2, 1, 3][..]));
    words[1] |= 0xAB00;
    assert_eq!(SymbolTable::from_words(&words, &lengths).unwrap(), table);
}

#[test]
fn malformed_symbols_are_errors() {
    for result in [
        SymbolTable::from_symbols([""]),
        SymbolTable::from_symbols(["123456789"]),
        SymbolTable::from_symbols(std::iter::repeat("a")),
        SymbolTable::from_words(&[1], &[0]),
        SymbolTable::from_words(&[1], &[9]),
        SymbolTable::from_words(&[1, 2], &[1]),
        SymbolTable::from_words(&[1; 256], &[1; 256]),
    ] {
        assert!(matches!(result, Err(Error::InvalidTable(_))), "{result:?}");
    }
}

#[test]
fn bad_codes_append_nothing() {
    let table = SymbolTable::from_symbols(["a", "b", "c"]).unwrap();
    let mut output = b"kept".to_vec();
    let unknown = Error::InvalidCodes(Corruption::UnknownCode(200));
    assert_eq!(table.decode(&[0, 1, 200], &mut output), Err(unknown));
    let dangling = Error::InvalidCodes(Corruption::DanglingEscape);
    assert_eq!(table.decode(&[0, 255, 255, 255], &mut output), Err(dangling));
    assert_eq!(output, b"kept");
}

#[test]
fn the_ratio_shows_drift() {
    let table = SymbolTable::from_symbols(["01234567"]).unwrap();
    assert_eq!(table.estimate_ratio(&b"01234567".repeat(200_000)), 8.0);
    assert_eq!(table.estimate_ratio(b"other text"), 0.5);
    assert_eq!(table.estimate_ratio(b""), 1.0);
}

#[test]
fn a_reloaded_table_gives_the_same_codes() {
    let mut rng = fastrand::Rng::with_seed(1);
    let text = LIBFSST_FIXTURES[1].text;
    let largest = SymbolTable::from_symbols(["12345678"; 255]).unwrap();
    assert_eq!(largest.to_bytes().len(), 2336);
    let fixed =
        [SymbolTable::train(text, Level::Default), SymbolTable::train(b"", Level::Fast), largest];
    for table in fixed.into_iter().chain((0..20).map(|_| random_table(&mut rng, b"north g"))) {
        let loaded = SymbolTable::from_bytes(&table.to_bytes()).unwrap();
        assert_eq!(loaded, table);
        let mut expected = Vec::new();
        naive::encode(codebook_of(&table), &text[..500], &mut expected);
        assert_eq!(encode(&loaded, &text[..500]), expected);
    }
}

#[test]
fn any_damage_to_a_saved_table_is_an_error() {
    let saved = SymbolTable::from_libfsst(LIBFSST_FIXTURES[1].table).unwrap().to_bytes();
    for bit in 0..saved.len() * 8 {
        let mut flipped = saved.clone();
        flipped[bit / 8] ^= 1 << (bit % 8);
        assert!(SymbolTable::from_bytes(&flipped).is_err(), "bit {bit}");
        // With right checksums it may be another table, but never another form of this one.
        reseal(&mut flipped);
        if let Ok(table) = SymbolTable::from_bytes(&flipped) {
            assert_eq!(table.to_bytes(), flipped, "bit {bit}");
        }
    }
    for len in 0..saved.len() {
        let offset = len as u64;
        assert_eq!(SymbolTable::from_bytes(&saved[..len]), Err(Error::Truncated { offset }));
    }
    let offset = saved.len() as u64;
    assert_eq!(SymbolTable::from_bytes(&saved.repeat(2)), Err(Error::NotGfsst { offset }));
}

#[test]
fn a_saved_symbol_length_of_0_or_9_is_an_error() {
    for len in [0, 9] {
        let mut saved = SymbolTable::from_symbols(["a"]).unwrap().to_bytes();
        saved[32] = len;
        reseal(&mut saved);
        let error = Error::Corrupt { offset: 0, cause: Corruption::Table };
        assert_eq!(SymbolTable::from_bytes(&saved), Err(error));
    }
}

#[test]
fn libfsst_codes_decode_and_its_tables_export_again() {
    for fixture in LIBFSST_FIXTURES {
        let table = SymbolTable::from_libfsst(fixture.table).unwrap();
        assert_eq!(fixture.rows().len(), fixture.codes().len());
        for (row, codes) in fixture.rows().into_iter().zip(fixture.codes()) {
            assert_eq!(decode(&table, &codes).unwrap(), row);
            assert_eq!(decode(&table, &encode(&table, row)).unwrap(), row);
        }
        assert_eq!(table.in_libfsst_order(), table);
        // Byte 2 is the terminator, which libfsst picks from its sample.
        let mut exported = table.to_libfsst();
        exported[2] = fixture.table[2];
        assert_eq!(exported, fixture.table);
    }
}

#[test]
fn libfsst_zero_terminated_mode_implies_code_0() {
    let mut bytes = SymbolTable::from_symbols(["ab", "c"]).unwrap().to_libfsst();
    (bytes[1], bytes[8], bytes[9]) = (3, 1, 2);
    let table = SymbolTable::from_libfsst(&bytes).unwrap();
    assert!(table.symbols().eq([&b"\0"[..], b"ab", b"c"]));
    let exported = SymbolTable::from_bytes(&table.to_bytes()).unwrap().to_libfsst();
    assert_eq!(
        decode(&SymbolTable::from_libfsst(&exported).unwrap(), &[1, 2, 0]).unwrap(),
        b"abc\0"
    );
    // libfsst counts code 0 among those that no longer symbol extends.
    bytes[3] += 1;
    assert_eq!(exported, bytes);
    (bytes[1], bytes[9]) = (1, 0);
    assert!(SymbolTable::from_libfsst(&bytes[..19]).is_err());
}

#[test]
fn an_export_always_has_the_codes_of_the_libfsst_order() {
    let mut rng = fastrand::Rng::with_seed(2);
    for round in 0..200 {
        let others = random_table(&mut rng, if round % 4 == 0 { b"ab\0" } else { b"abc" });
        let others = if round % 3 == 0 { others } else { others.in_libfsst_order() };
        let symbols = [&b"\0"[..]].into_iter().chain(others.symbols().take(254));
        let table = SymbolTable::from_symbols(symbols).unwrap();
        let ordered = table.in_libfsst_order();
        assert!(ordered == table || round % 4 == 0 || round % 3 == 0);
        assert_eq!(SymbolTable::from_libfsst(&table.to_libfsst()).unwrap(), ordered);
        assert_eq!(ordered.in_libfsst_order(), ordered);
    }
}

#[test]
fn a_libfsst_table_is_read_from_a_longer_buffer() {
    for Fixture { table, .. } in LIBFSST_FIXTURES {
        let expected = (SymbolTable::from_libfsst(table).unwrap(), table.len());
        for unused in [&[][..], &[0; 900], &[0xAB; 900]] {
            assert_eq!(
                SymbolTable::from_libfsst_prefix(&[table, unused].concat()).unwrap(),
                expected
            );
        }
    }
}

#[test]
fn the_padded_parts_of_fsst_rs_are_read() {
    for symbols in [&["ab", "cde", "f"][..], &[]] {
        let table = SymbolTable::from_symbols(symbols).unwrap();
        let (words, lengths) = table.to_words();
        let theirs = words.iter().map(|word| fsst::Symbol::from_slice(&word.to_le_bytes()));
        let mut parts =
            fsst::Compressor::rebuild_from(Vec::from_iter(theirs), lengths).into_parts();
        let words = parts.symbols.map(fsst::Symbol::to_u64);
        assert_eq!(SymbolTable::from_words(&words, &parts.lengths).unwrap(), table);
        parts.lengths[200] = 1;
        assert!(SymbolTable::from_words(&words, &parts.lengths).is_err(), "a gap is not padding");
    }
}

#[test]
fn malformed_libfsst_tables_are_errors() {
    let good = LIBFSST_FIXTURES[1].table;
    let mut bad: Vec<Vec<u8>> = (0..good.len()).map(|len| good[..len].to_vec()).collect();
    bad.push([good, &[0]].concat());
    for at in [0, 1].into_iter().chain(4..17) {
        bad.push(good.to_vec());
        bad.last_mut().unwrap()[at] ^= 1;
    }
    for bytes in bad {
        assert!(matches!(SymbolTable::from_libfsst(&bytes), Err(Error::InvalidTable(_))));
    }
}

#[test]
fn fsst_rs_decodes_our_codes() {
    for fixture in LIBFSST_FIXTURES {
        let rows = fixture.rows();
        let trained = SymbolTable::train_rows(rows.len(), |row| rows[row], Level::Default);
        let table = trained.in_libfsst_order();
        assert_eq!(SymbolTable::from_libfsst(&trained.to_libfsst()).unwrap(), table);
        let (mut symbols, mut lengths) = ([fsst::Symbol::ZERO; 255], [0; 255]);
        let (words, lens) = table.to_words();
        lengths[..lens.len()].copy_from_slice(&lens);
        for (symbol, word) in symbols.iter_mut().zip(words) {
            *symbol = fsst::Symbol::from_slice(&word.to_le_bytes());
        }
        let theirs = fsst::Decompressor::new(&symbols, &lengths);
        for row in rows.into_iter().chain([&b"\x01 unseen \xFF"[..]]) {
            assert_eq!(theirs.decompress(&encode(&table, row)), row);
        }
    }
}

#[test]
fn we_decode_the_codes_of_fsst_rs() {
    for fixture in LIBFSST_FIXTURES {
        let theirs = fsst::Compressor::train(&fixture.rows());
        let words: Vec<u64> = theirs.symbol_table().iter().map(|symbol| symbol.to_u64()).collect();
        let table = SymbolTable::from_words(&words, theirs.symbol_lengths()).unwrap();
        for row in fixture.rows().into_iter().chain([&b"\x01 unseen \xFF"[..]]) {
            assert_eq!(decode(&table, &theirs.compress(row)).unwrap(), row);
            assert_eq!(theirs.decompressor().decompress(&encode(&table, row)), row);
        }
    }
}
