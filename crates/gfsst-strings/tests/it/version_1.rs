//! Files that an earlier release wrote. They must open for ever.

use gfsst_strings::{Options, Strings, WideTable, lines};

use crate::rows::*;

macro_rules! fixture {
    ($name:literal) => {
        include_bytes!(concat!("../fixtures/v1/", $name)).as_slice()
    };
}

pub fn expected() -> Rows {
    let lines = fixture!("rows.txt").split(|&byte| byte == b'\n');
    lines.map(|line| (line != b"NULL").then(|| line.to_vec())).collect()
}

#[test]
fn every_encoding_opens() {
    let files = [
        (fixture!("plain.strings"), "dictionary+runs+plain"),
        (fixture!("fsst.strings"), "fsst"),
        (fixture!("wide.strings"), "wide"),
        (fixture!("parts.strings"), "dictionary+wide all-null constant dictionary+runs+fsst"),
    ];
    for (file, names) in files {
        let strings = Strings::from_bytes(file).unwrap();
        assert_holds(&strings, &expected());
        assert!(encodings(&strings).iter().map(ToString::to_string).eq(names.split(' ')));
    }
}

#[test]
fn lines_and_a_wide_table_open() {
    let mut text = Vec::new();
    lines::write(&Strings::from_bytes(fixture!("lines.gfsst")).unwrap(), &mut text).unwrap();
    assert!(text == fixture!("rows.txt"));

    let table = WideTable::from_bytes(fixture!("wide.table")).unwrap();
    assert!(table.to_bytes() == fixture!("wide.table") && table.len() > 512);
    assert_holds(&encode(&expected(), &Options::default().with_wide_table(table)), &expected());
}
