//! Accidents, which checksums must catch.

use gfsst_pipeline::{Error, RangeReader};
use gfsst_testkit::{Example, split_records, text};

use super::Readers;
use crate::samples::{frame, segments_of};

/// Three segments from our writer.
fn written(decoded: Vec<u8>) -> Example {
    Example { name: "written".into(), file: frame(&decoded, &segments_of(1024)), decoded }
}

fn examples() -> [Example; 2] {
    [written(text(1, 2100)), Example::small()]
}

#[test]
fn every_bit_flip_is_an_error() {
    let mut readers = Readers::new(100);
    for Example { mut file, decoded, .. } in examples() {
        for bit in 0..8 * file.len() {
            file[bit / 8] ^= 1 << (bit % 8);
            let error = readers.refuse(&file, &decoded);
            assert!(matches!(error, Error::Corrupt { .. } | Error::NotGfsst { .. }), "{error}");
            file[bit / 8] ^= 1 << (bit % 8);
        }
        readers.accept(&file, &decoded);
    }
}

#[test]
fn every_truncation_is_an_error() {
    let mut readers = Readers::new(20);
    for Example { file, decoded, .. } in examples() {
        for len in 0..file.len() {
            let truncated = Error::Truncated { offset: len as u64 };
            assert_eq!(readers.refuse(&file[..len], &decoded), truncated);
            assert_eq!(RangeReader::open(&file[..len]).unwrap_err(), truncated);
        }
    }
}

#[test]
fn junk_before_or_after_a_frame_is_an_error() {
    let mut readers = Readers::new(1);
    for Example { file, decoded, .. } in examples() {
        for junk in [&b"\n"[..], &[0; 16], &[0; 32], &[0xFF; 64]] {
            let offset = file.len() as u64;
            assert_eq!(
                readers.refuse(&[&file, junk].concat(), &decoded),
                Error::NotGfsst { offset }
            );
            assert_eq!(
                readers.refuse(&[junk, &file].concat(), &decoded),
                Error::NotGfsst { offset: 0 }
            );
        }
    }
}

#[test]
fn a_dropped_repeated_or_moved_record_is_an_error() {
    let mut readers = Readers::new(4);
    // Segments that are alike differ only in their positions.
    for Example { file, decoded, .. } in examples().into_iter().chain([written(vec![b'a'; 3072])]) {
        let records = split_records(&file);
        for from in 0..records.len() {
            let mut dropped = records.clone();
            dropped.remove(from);
            readers.refuse(&dropped.concat(), &decoded);
            for to in 0..records.len() {
                let (mut repeated, mut swapped) = (records.clone(), records.clone());
                repeated.insert(to, records[from]);
                swapped.swap(from, to);
                readers.refuse(&repeated.concat(), &decoded);
                if from != to {
                    readers.refuse(&swapped.concat(), &decoded);
                }
            }
        }
    }
}

#[test]
fn a_record_from_a_file_of_the_same_shape_is_an_error() {
    let mut readers = Readers::new(4);
    let ours = written(vec![b'a'; 3072]);
    let records = split_records(&ours.file);
    for byte in b'b'..=b'z' {
        let theirs = written(vec![byte; 3072]).file;
        assert_eq!(theirs.len(), ours.file.len());
        for (place, foreign) in split_records(&theirs).into_iter().enumerate() {
            let mut spliced = records.clone();
            spliced[place] = foreign;
            readers.refuse(&spliced.concat(), &ours.decoded);
        }
    }
}

#[test]
fn a_lost_part_of_a_frame_with_two_indexes_is_an_error() {
    let Example { file, decoded, .. } = Example::small();
    let records = split_records(&file);
    let mut readers = Readers::new(2);
    for end in 1..=records.len() {
        for start in 0..end {
            readers.refuse(&[&records[..start], &records[end..]].concat().concat(), &decoded);
        }
    }
}
