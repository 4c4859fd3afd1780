//! Files of format version 2, which must open for ever, alone or joined to those of version 1.

use gfsst_strings::{Options, Reader, Strings, lines};
use gfsst_testkit::{reference_rows, split_records};

use crate::faults::faults;
use crate::rows::*;
use crate::version_1::expected;

macro_rules! fixture {
    ($name:literal) => {
        include_bytes!(concat!("../fixtures/", $name)).as_slice()
    };
}

#[test]
fn every_encoding_opens_and_is_saved_as_it_was() {
    let files = [
        (fixture!("v2/plain.strings"), "dictionary+runs+plain"),
        (fixture!("v2/fsst.strings"), "fsst"),
        (fixture!("v2/wide.strings"), "wide"),
        (fixture!("v2/parts.strings"), "dictionary+wide all-null constant dictionary+runs+fsst"),
        (fixture!("v2/skippable.strings"), "dictionary+runs+plain"),
    ];
    for (file, names) in files {
        let strings = Strings::from_bytes(file).unwrap();
        assert_holds(&strings, &expected());
        assert!(encodings(&strings).iter().map(ToString::to_string).eq(names.split(' ')));
        assert!(reference_rows(file) == expected() && faults(file) == [Ok(()), Ok(()), Ok(())]);
        assert!(strings.to_bytes().unwrap() == file);
    }
}

#[test]
fn lines_open() {
    let mut text = Vec::new();
    lines::write(&Strings::from_bytes(fixture!("v2/lines.gfsst")).unwrap(), &mut text).unwrap();
    assert!(text == fixture!("v1/rows.txt"));
}

#[test]
fn files_of_both_versions_join() {
    let (old, new) = (fixture!("v1/parts.strings"), fixture!("v2/wide.strings"));
    let file = [old, new, old].concat();
    let rows = [expected(), expected(), expected()].concat();
    let strings = Strings::open(file.clone()).unwrap();
    assert_holds(&strings, &rows);
    assert!(reference_rows(&file) == rows && faults(&file) == [Ok(()), Ok(()), Ok(())]);

    let saved = strings.to_bytes().unwrap();
    assert!(split_records(&saved).iter().all(|record| record[4] == 2));
    assert!(saved.len() as u64 == strings.compressed_len() && saved.len() < file.len());
    assert_holds(&Strings::from_bytes(saved).unwrap(), &rows);

    // One column has one version, so a file that was cut cannot be completed by the other.
    let cut = [split_records(old)[0], new].concat();
    assert!(Reader::new(&cut[..]).any(|part| part.is_err()) && Strings::open(cut).is_err());
}

#[test]
fn the_example_in_the_specification_is_what_is_written() {
    let rows = ["quay", "quay", "", "pier", "quay", "pier", "pier"];
    let rows: Rows = rows.map(|row| (!row.is_empty()).then(|| row.into())).into();
    let file = fixture!("v2/example.strings");
    assert_holds(&Strings::from_bytes(file).unwrap(), &rows);
    assert!(encode(&rows, &Options::default().with_dictionary(true)).to_bytes().unwrap() == file);
}

#[test]
fn edits_packings_and_compact_maps_open() {
    // Each has the checksum of its rows as lines, with `NULL` for null.
    let files = [
        (fixture!("v2/edits.strings"), "edits", 0x10DA_5F7C),
        (fixture!("v2/numbers.strings"), "packed", 0x5F23_475C),
        (fixture!("v2/tokens.strings"), "packed", 0x3E0A_C9E0),
        (fixture!("v2/compact.strings"), "dictionary+runs+packed", 0xA224_5D37),
    ];
    for (file, name, checksum) in files {
        let rows = reference_rows(file);
        let lines = rows.iter().flat_map(|row| [row.as_deref().unwrap_or(b"NULL"), b"\n"]);
        assert_eq!(lines.fold(0, crc32c::crc32c_append), checksum);
        let strings = Strings::open(file.to_vec()).unwrap();
        assert_holds(&strings, &rows);
        assert_eq!(encodings(&strings)[0].to_string(), name);
        assert!(faults(file) == [Ok(()), Ok(()), Ok(())] && strings.to_bytes().unwrap() == file);
    }
}
