//! Saved tables and columns as inputs.

use gfsst_core::{Column, SymbolTable};
use serde_json::{Value, json};

use crate::folder::Folder;

fn files() -> [(&'static str, Vec<u8>); 2] {
    let table = SymbolTable::from_symbols(["north", "\n"]).unwrap();
    let column = Column::encode_iter(&table, (0..56_000).map(|_| Some("north"))).unwrap();
    [("table", table.to_bytes()), ("column", column.to_bytes().unwrap())]
}

#[test]
fn they_are_listed() {
    let [(_, table), (_, column)] = files();
    let folder = Folder::with(&[("table", &table), ("column", &column)]);
    let id = SymbolTable::from_bytes(&table).unwrap().id();
    let listing = format!("  Frames  Segments     Compressed   Decompressed   Ratio  File
       0         0             48              0   0.000  table (table of 2 symbols, named {id:08x})
       0         0         120128         280000   2.331  column (column of 56000 rows, with a table of 2 symbols)
");
    assert_eq!(folder.run("-l table column").prints(), listing);
    assert!(folder.pipe("-lv", &column).prints().ends_with("\n  0:\"north\" 1:\"\\n\"\n"));

    let listed: Value =
        serde_json::from_slice(&folder.run("-lv --json column table").succeeds()).unwrap();
    let expected = json!({
        "file": "column", "kind": "column", "frames": 0, "segments": 0, "rows": 56_000,
        "compressed_bytes": 120_128, "decompressed_bytes": 280_000, "ratio": listed[0]["ratio"],
        "symbol_count": 2, "symbols": ["north", "\\n"],
    });
    assert_eq!((&listed[0], &listed[1]["kind"]), (&expected, &json!("table")));
}

#[test]
fn they_are_tested_and_not_decompressed() {
    for (kind, bytes) in files() {
        let len = bytes.len();
        let mut flipped = bytes.clone();
        flipped[len - 1] ^= 1;
        let (cut, long) = (&bytes[..len - 1], &[&bytes[..], b"\n"].concat());
        let folder = Folder::with(&[("a.gfsst", &bytes), ("cut", cut), ("long", long)]);
        folder.run("-t a.gfsst").succeeds();
        folder.pipe("-tv", &bytes).exits(0, &[kind]);
        folder.pipe("-t", &flipped).exits(1, &["checksum mismatch"]);
        for args in ["-t", "-l"] {
            let faults =
                [format!("truncated at byte {}", len - 1), format!("not gfsst data at byte {len}")];
            folder.run(&format!("{args} cut long")).exits(1, &[&faults[0], &faults[1]]);
            folder.pipe(args, cut).exits(1, &[&faults[0]]);
        }
        for args in ["-d --rm a.gfsst", "-d --range 0:1 a.gfsst"] {
            folder.run(args).exits(1, &["is a s", kind]);
        }
        assert_eq!(folder.names(), ["a.gfsst", "cut", "long"]);
    }
}
