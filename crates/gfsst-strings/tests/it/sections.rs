//! What a later release may add to a part, and what this one does with it.

use gfsst_strings::{Error, Options, Reader, Strings};
use gfsst_testkit::{Outline, noise, reseal_strings};

use crate::faults::faults;
use crate::rows::*;

fn sample() -> (Rows, Outline) {
    let rows = sentences(1, 300, 30);
    let saved = encode(&rows, &Options::default()).to_bytes().unwrap();
    let part = Outline::of_part(&saved);
    assert!(part.to_file() == saved);
    (rows, part)
}

fn with_section(mut part: Outline, tag: u8, bytes: Vec<u8>) -> Outline {
    part.sections.insert(tag, bytes);
    part
}

#[track_caller]
fn assert_unsupported(file: &[u8], feature: &str) {
    for fault in faults(file) {
        let is_named = |what: &str| what.ends_with(feature);
        assert!(matches!(&fault, Err(Error::Unsupported { what }) if is_named(what)), "{fault:?}");
    }
}

#[test]
fn what_is_required_and_unknown_is_unsupported() {
    let (_, part) = sample();
    assert_unsupported(&Outline { codec: 5, ..part.clone() }.to_file(), "codec 5");
    assert_unsupported(&Outline { flags: 0x201, ..part.clone() }.to_file(), "flags 0x200");
    for tag in [13, 63, 64, 127] {
        // A new section may stand in for one of today's, so the others need not add up.
        let mut part = with_section(part.clone(), tag, vec![7; 40]);
        part.sections.remove(&2);
        assert_unsupported(&part.to_file(), &format!("section {tag}"));
    }
    for (at, feature) in [(64, "codec 4"), (68, "flags 0x4"), (72, "reserved count")] {
        let mut version_1 = include_bytes!("../fixtures/v1/fsst.strings").to_vec();
        version_1[at] = 4;
        assert_unsupported(&reseal_strings(&version_1), feature);
    }
}

#[test]
fn a_later_version_is_named() {
    let mut file = sample().1.to_file();
    file[4] = 3;
    let file = reseal_strings(&file);
    let fault = Reader::new(&file[..]).next().unwrap().unwrap_err();
    assert_eq!(fault, Error::UnsupportedVersion { offset: 0, version: 3 });
}

#[test]
fn what_is_skippable_is_skipped_and_saved_again() {
    let (rows, mut part) = sample();
    for (tag, len) in [(128, 20_001), (191, 1), (193, 300), (255, 1)] {
        part = with_section(part, tag, noise(1, len));
    }
    let file = part.to_file();
    let streamed = Reader::new(&file[..]).next().unwrap();
    for strings in [Strings::from_bytes(file.clone()), Strings::open(file.clone()), streamed] {
        let strings = strings.unwrap();
        assert_holds(&strings, &rows);
        assert!(strings.to_bytes().unwrap() == file);
        assert_eq!(strings.compressed_len(), file.len() as u64);
        // A section may describe the rows, so a part with other rows must not keep it.
        let taken = strings.take([Some(0), Some(5)]).unwrap().to_bytes().unwrap();
        assert!(Outline::of_part(&taken).sections.range(128..).map(|(&tag, _)| tag).eq([192]));
    }
}

#[test]
fn a_directory_that_disagrees_with_the_counts_is_damage() {
    let (_, part) = sample();
    let mut lacking = part.clone();
    lacking.sections.remove(&4);
    let forgeries = [
        lacking,
        with_section(part.clone(), 4, vec![0; 12]),
        with_section(part.clone(), 8, vec![0; 4]),
        with_section(part.clone(), 130, Vec::new()),
        with_section(part.clone(), 200, vec![0; 70_000]),
        Outline { nulls: part.rows + 1, ..part.clone() },
        Outline { values_len: u32::MAX as usize, ..part },
    ];
    for (number, forgery) in forgeries.iter().enumerate() {
        for fault in faults(&forgery.to_file()) {
            assert!(matches!(fault, Err(Error::Corrupt { .. })), "{number}: {fault:?}");
        }
    }
}

#[test]
fn a_part_from_another_file_is_found_even_if_its_outline_is_the_same() {
    let saved = |middle: &str| {
        let rows = ["a", middle, "z"].map(|row| Some(row.into())).to_vec();
        encode(&rows, &Options::default()).to_bytes().unwrap()
    };
    let (mut file, other) = (saved("m"), saved("n"));
    let part = gfsst_testkit::split_records(&other)[0];
    file[..part.len()].copy_from_slice(part);
    assert!(faults(&file).iter().all(Result::is_err));
}
