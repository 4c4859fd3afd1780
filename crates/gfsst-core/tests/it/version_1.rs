//! Files that the first release wrote, which must always read the same.

use gfsst_core::{Column, DecompressOptions, Decompressor, RangeReader, SymbolTable, decompress};

macro_rules! fixture {
    ($name:literal) => {
        include_bytes!(concat!("../fixtures/v1/", $name)).as_slice()
    };
}

const TEXT: &[u8] = fixture!("rows.txt");

#[test]
fn frames_decode() {
    for (file, segments, expected) in [
        (fixture!("segments.gfsst"), 5, TEXT.to_vec()),
        (fixture!("blocks.gfsst"), 1, [&b"01234567".repeat(8300), TEXT].concat()),
        (fixture!("unusual.gfsst"), 2, TEXT.to_vec()),
    ] {
        assert!(decompress(file).unwrap() == expected);
        let reader = RangeReader::open(file).unwrap();
        assert_eq!((reader.segments().len(), reader.verify()), (segments, Ok(())));
        let mut tail = [0; 3000];
        assert_eq!(reader.read_at(expected.len() as u64 - 3000, &mut tail), Ok(3000));
        assert!(expected.ends_with(&tail));
    }
}

#[test]
fn frames_that_name_their_table_decode() {
    let table = SymbolTable::from_bytes(fixture!("rows.table")).unwrap();
    assert_eq!(table.id(), 0x0A3C_089A);
    let options = DecompressOptions::default().with_table(table.clone());
    let named = |name| Decompressor::new(&options).unwrap().decompress(name).unwrap();
    assert!(named(fixture!("named.gfsst")) == [&TEXT[..1024], TEXT].concat());
    let blocks = b"harbour ".repeat(8192);
    assert!(named(fixture!("named-blocks.gfsst")) == blocks);
    let reader = RangeReader::open_with_table(fixture!("named.gfsst"), table).unwrap();
    assert_eq!((reader.frame_count(), reader.segments().len(), reader.verify()), (3, 2, Ok(())));
}

#[test]
fn a_table_loads_with_its_codes_in_order() {
    let table = SymbolTable::from_bytes(fixture!("rows.table")).unwrap();
    let symbols = ["harbour ", "o", "north ", "\0\0", "gate", " ", "pier", "é", "berth 1", "e"];
    assert_eq!(table, SymbolTable::from_symbols(symbols).unwrap());
}

#[test]
fn a_column_loads() {
    let column = Column::from_bytes(fixture!("rows.column")).unwrap();
    assert_eq!(column.table(), &SymbolTable::from_bytes(fixture!("rows.table")).unwrap());
    let expected =
        TEXT.split(|&byte| byte == b'\n').map(|row| (row != b"NULL").then(|| row.to_vec()));
    assert!((0..column.len()).map(|row| column.get(row).unwrap()).eq(expected));
}
