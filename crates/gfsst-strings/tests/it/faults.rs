//! Damaged and forged files.

use fastrand::Rng;
use gfsst_strings::{Corruption, Error, Options, Reader, Result, Strings};
use gfsst_testkit::{Outline, forge_strings, reference_rows, split_records};

use crate::rows::*;

/// The faults that opening and checking `file` meets, from its end and from its start.
pub fn faults(file: &[u8]) -> [Result<()>; 3] {
    let streamed = Reader::new(file).try_for_each(|part| part?.check());
    let [shared, lazy] = [Strings::from_bytes(file.to_vec()), Strings::open(file.to_vec())];
    [shared.and_then(|strings| strings.check()), lazy.and_then(|strings| strings.check()), streamed]
}

/// One column of two parts.
fn two_parts() -> Vec<u8> {
    let saved = |seed| encode(&sentences(seed, 9, 20), &Options::default()).to_bytes().unwrap();
    Strings::from_bytes([saved(1), saved(2)].concat()).unwrap().to_bytes().unwrap()
}

#[test]
fn any_flipped_bit_is_found() {
    let mut file = two_parts();
    for bit in 0..8 * file.len() {
        file[bit / 8] ^= 1 << (bit % 8);
        for fault in faults(&file) {
            assert!(
                matches!(fault, Err(Error::Corrupt { .. } | Error::NotGfsst { .. })),
                "bit {bit}: {fault:?}"
            );
        }
        file[bit / 8] ^= 1 << (bit % 8);
    }
}

#[test]
fn a_cut_junk_and_other_formats_are_named() {
    let file = two_parts();
    let assert_fault =
        |file: &[u8], fault: Error| assert_eq!(faults(file), [(); 3].map(|()| Err(fault.clone())));
    for len in 0..file.len() {
        assert_fault(&file[..len], Error::Truncated { offset: len as u64 });
    }
    assert_fault(&[&file[..], b"\n"].concat(), Error::NotGfsst { offset: file.len() as u64 });
    assert_fault(&[b"\n", &file[..]].concat(), Error::NotGfsst { offset: 0 });
    assert_fault(
        &gfsst_core::compress(b"north").unwrap(),
        Error::UnsupportedRecord { offset: 0, kind: 1 },
    );
}

#[test]
fn records_that_were_lost_or_moved_are_found() {
    let file = two_parts();
    let records = split_records(&file);
    for order in
        [&[1, 0, 2, 3][..], &[0, 2, 3], &[0, 0, 1, 2, 3], &[2, 3], &[0, 1, 3], &[0, 1, 2, 3, 3]]
    {
        let file = order.iter().map(|&record| records[record]).collect::<Vec<_>>().concat();
        assert!(faults(&file).iter().all(Result::is_err), "{order:?}");
    }
}

#[test]
fn a_false_length_is_corruption() {
    let file =
        encode(&vec![Some(b"north".to_vec()); 1000], &Options::default()).to_bytes().unwrap();
    let file = Outline { decoded_len: 4999, ..Outline::of_part(&file) }.to_file();
    let fault = Error::Corrupt { offset: 0, cause: Corruption::DecodedLength };
    assert_eq!(faults(&file), [(); 3].map(|()| Err(fault.clone())));
    assert_eq!(Strings::from_bytes(file).unwrap().decode::<u32>(), Err(fault));
}

#[test]
fn a_forgery_is_refused_or_reads_the_same_in_every_way() {
    let (mut refused, mut read) = (0, 0);
    for seed in 0..100 {
        let mut rng = Rng::with_seed(seed);
        let (rows, codec) = random_column(&mut rng, [3, 140, 700, 3000][seed as usize % 4]);
        let options = Options::default().with_dictionary(rng.bool()).with_codec(codec);
        let saved = encode(&rows, &options).to_bytes().unwrap();
        let part = split_records(&saved)[0];
        for _ in 0..100 {
            let forged = forge_strings(&mut rng, part);
            let Ok(strings) = Strings::from_bytes(forged.clone()) else { continue };
            let strings = strings.with_limit(1 << 20);
            let all: Vec<_> = (0..strings.len().min(1000)).collect();
            let (gathered, checked) = (strings.gather::<u32>(&all), strings.check());
            match strings.decode::<u32>() {
                Ok(decoded) => {
                    let rows = rows_of(&decoded);
                    // Decoding does not use the bounds, so only `check` finds that they are false.
                    let has_false_bounds =
                        matches!(checked, Err(Error::Corrupt { cause: Corruption::Bounds, .. }));
                    assert!(
                        (checked.is_ok() || has_false_bounds)
                            && rows_of(&gathered.unwrap()) == rows[..all.len()],
                        "seed {seed}"
                    );
                    assert!(reference_rows(&forged) == rows, "seed {seed}");
                    read += 1;
                }
                Err(Error::LimitExceeded { .. }) => {}
                Err(error) => {
                    assert!(matches!(error, Error::Corrupt { .. }) && checked.is_err(), "{error}");
                    refused += 1;
                }
            }
        }
    }
    assert!(refused > 1000 && read > 1000, "{refused} and {read}");
}
